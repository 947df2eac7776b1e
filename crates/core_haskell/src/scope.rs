//! The global scope, and the lowering of type syntax in it.

use core_ir::{CrateId, Db, DefId, Symbol, TraitRef, Ty, ensure_sufficient_stack};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Result, unsupported_error};
use crate::eval::Primitive;
use crate::syntax::{Assertion, Associativity, Fixity, Name, Signature, Tree, Type, TypeId};
use crate::types::{self, INT, Scheme, TyCon};
use crate::{Error, ErrorKind};

/// The declarations of all loaded sources. A later name shadows an earlier one.
#[derive(Clone, Default)]
pub(crate) struct GlobalScope {
    pub values: FxHashMap<Symbol, Global>,
    pub types: FxHashMap<Symbol, TypeName>,
    /// The impl for each class and type constructor.
    pub instances: FxHashMap<(DefId, TyCon), DefId>,
    /// The type of each method of each class. Its first parameter and constraint are the class's.
    pub methods: FxHashMap<(DefId, Symbol), Scheme>,
    /// The crates that contain the IR items.
    pub crates: Vec<CrateId>,
}

#[derive(Clone)]
pub(crate) struct Global {
    pub scheme: Scheme,
    pub fixity: Fixity,
    pub kind: GlobalKind,
}

#[derive(Clone, Copy)]
pub(crate) enum GlobalKind {
    /// A top-level binding: the index of its module, and its de Bruijn level there.
    Binding {
        module: usize,
        level: u32,
    },
    Constructor {
        arity: usize,
    },
    Method {
        class: DefId,
    },
    Primitive(Primitive),
}

/// Types and classes share a namespace.
#[derive(Clone, Copy)]
pub(crate) enum TypeName {
    /// A type constructor applied to its own parameters, and its arity.
    Type(Ty, usize),
    Class(DefId),
}

impl GlobalScope {
    /// The primitives and built-in types, which the prelude cannot define.
    pub(crate) fn built_in(db: &Db) -> Self {
        use Associativity::{Left, NonAssociative, Right};
        use Primitive::{Add, Divide, Equal, Less, Modulo, Multiply, Raise, Subtract};
        let a = types::make_param(db, 0, db.symbol("a"));
        let (list, string) = (types::make_list_type(db, a), types::make_list_type(db, Ty::CHAR));
        let arithmetic = types::make_function_type(db, &[INT, INT], INT);
        let comparison = types::make_function_type(db, &[INT, INT], Ty::BOOL);
        let (primitive, constructor) =
            (GlobalKind::Primitive, |arity| GlobalKind::Constructor { arity });
        let values = [
            ("False", Ty::BOOL, Fixity::default(), constructor(0)),
            ("True", Ty::BOOL, Fixity::default(), constructor(0)),
            (
                ":",
                types::make_function_type(db, &[a, list], list),
                Fixity(Right, 5),
                constructor(2),
            ),
            ("+", arithmetic, Fixity(Left, 6), primitive(Add)),
            ("-", arithmetic, Fixity(Left, 6), primitive(Subtract)),
            ("*", arithmetic, Fixity(Left, 7), primitive(Multiply)),
            ("div", arithmetic, Fixity(Left, 7), primitive(Divide)),
            ("mod", arithmetic, Fixity(Left, 7), primitive(Modulo)),
            ("==", comparison, Fixity(NonAssociative, 4), primitive(Equal)),
            ("<", comparison, Fixity(NonAssociative, 4), primitive(Less)),
            (
                "error",
                types::make_function_type(db, &[string], a),
                Fixity::default(),
                primitive(Raise),
            ),
        ];
        let values = values.map(|(name, ty, fixity, kind)| {
            let scheme = Scheme { params: 0..1, context: Vec::new(), ty };
            (db.symbol(name), Global { scheme, fixity, kind })
        });
        let types = [("Int", INT), ("Bool", Ty::BOOL), ("Char", Ty::CHAR), ("String", string)];
        let types = types.map(|(name, ty)| (db.symbol(name), TypeName::Type(ty, 0)));
        Self {
            values: values.into_iter().collect(),
            types: types.into_iter().collect(),
            ..Self::default()
        }
    }

    /// The instance whose head matches `constraint`, and its instantiated context.
    pub(crate) fn find_instance(
        &self,
        db: &Db,
        constraint: TraitRef,
    ) -> Option<(DefId, Vec<TraitRef>)> {
        let (head, args) = types::split_ty_con(db, constraint.self_ty(db))?;
        let instance = *self.instances.get(&(constraint.def, head))?;
        let context = db[instance].clauses.iter().filter_map(|it| it.predicate.as_trait(db));
        Some((instance, context.map(|premise| types::substitute(db, premise, &args)).collect()))
    }
}

/// Lowers type syntax to IR types. Each new type variable becomes the next parameter.
pub(crate) struct TypeLowerer<'a> {
    db: &'a Db,
    scope: &'a GlobalScope,
    tree: &'a Tree,
    first_param: u32,
    pub variables: Vec<Symbol>,
}

impl<'a> TypeLowerer<'a> {
    pub(crate) fn new(
        db: &'a Db,
        scope: &'a GlobalScope,
        tree: &'a Tree,
        first_param: u32,
    ) -> Self {
        Self { db, scope, tree, first_param, variables: Vec::new() }
    }

    /// The scheme of `signature`, with `implied` at the start of its context.
    pub(crate) fn lower_scheme(
        mut self,
        implied: Option<Assertion>,
        signature: &Signature,
    ) -> Result<Scheme> {
        let assertions: Vec<_> = implied.iter().chain(&signature.context).copied().collect();
        let context = self.lower_context(&assertions)?;
        let ty = self.lower_type(signature.ty)?;
        let is_ambiguous = |it: &TraitRef| !types::contains_param(self.db, ty, it.self_ty(self.db));
        if let Some(index) = context.iter().position(is_ambiguous) {
            let class = &self.db[assertions[index].class.node];
            let message =
                format!("this type is ambiguous: it lacks the variable that `{class}` constrains");
            return Err(ErrorKind::Ambiguous.into_error(self.tree[signature.ty].span, message));
        }
        let params = self.first_param..self.first_param + self.variables.len() as u32;
        Ok(Scheme { params, context, ty })
    }

    pub(crate) fn lower_context(&mut self, assertions: &[Assertion]) -> Result<Vec<TraitRef>> {
        let lower = |&assertion: &Assertion| match self.tree[assertion.ty].node {
            Type::Variable(_) => self.lower_assertion(assertion),
            _ => Err(unsupported_error(
                assertion.class.span,
                "constraints on anything but a variable",
            )),
        };
        assertions.iter().map(lower).collect()
    }

    pub(crate) fn lower_assertion(
        &mut self,
        Assertion { class, ty }: Assertion,
    ) -> Result<TraitRef> {
        match self.scope.types.get(&class.node) {
            Some(&TypeName::Class(def)) => Ok(TraitRef::new(self.db, def, &[self.lower_type(ty)?])),
            _ => Err(not_in_scope_error(self.db, "the class ", class)),
        }
    }

    pub(crate) fn lower_type(&mut self, id: TypeId) -> Result<Ty> {
        let (db, syntax) = (self.db, &self.tree[id]);
        Ok(match &syntax.node {
            Type::Variable(name) => self.lower_variable(*name),
            Type::List(element) => types::make_list_type(db, self.lower_types(&[*element])?[0]),
            Type::Tuple(parts) => db.tuple(&self.lower_types(parts)?),
            Type::Function(from, to) => {
                types::make_data_type(db, types::ARROW, &self.lower_types(&[*from, *to])?)
            }
            Type::Named(name, args) => match self.scope.types.get(name) {
                Some(&TypeName::Type(ty, arity)) if arity == args.len() => {
                    types::substitute(db, ty, &self.lower_types(args)?)
                }
                Some(&TypeName::Type(_, arity)) => {
                    return Err(arity_error(
                        db,
                        Name { node: *name, span: syntax.span },
                        arity,
                        args.len(),
                    ));
                }
                _ => {
                    return Err(not_in_scope_error(
                        db,
                        "the type ",
                        Name { node: *name, span: syntax.span },
                    ));
                }
            },
        })
    }

    pub(crate) fn lower_types(&mut self, ids: &[TypeId]) -> Result<Vec<Ty>> {
        ensure_sufficient_stack(|| ids.iter().map(|&id| self.lower_type(id)).collect())
    }

    pub(crate) fn lower_variable(&mut self, name: Symbol) -> Ty {
        let index = self.variables.iter().position(|&known| known == name).unwrap_or_else(|| {
            self.variables.push(name);
            self.variables.len() - 1
        });
        types::make_param(self.db, self.first_param + index as u32, name)
    }
}

pub(crate) fn not_in_scope_error(db: &Db, prefix: &str, name: Name) -> Error {
    ErrorKind::Unbound
        .into_error(name.span, format!("{prefix}`{}` is not in scope", &db[name.node]))
}

pub(crate) fn arity_error(db: &Db, name: Name, arity: usize, argument_count: usize) -> Error {
    let noun = if arity == 1 { "argument" } else { "arguments" };
    let message = format!("`{}` takes {arity} {noun}, but has {argument_count}", &db[name.node]);
    ErrorKind::Mismatch.into_error(name.span, message)
}

/// Checks that `names`, which are bound in the same scope, are pairwise distinct.
pub(crate) fn check_distinct(db: &Db, names: impl IntoIterator<Item = Name>) -> Result<()> {
    let mut seen = FxHashSet::default();
    names.into_iter().find(|name| !seen.insert(name.node)).map_or(Ok(()), |name| {
        Err(ErrorKind::Declaration
            .into_error(name.span, format!("`{}` is defined twice", &db[name.node])))
    })
}

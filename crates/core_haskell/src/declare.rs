//! Lowers a file's declarations to a crate of IR items.
//!
//! A data type is an enum, a class is a trait with its superclasses as supertraits, and an instance
//! is an impl with its context as where-clauses.

use core_ir::{
    Adt, AdtKind, Clause, CrateData, CrateHeader, CrateId, DEFAULT_RECURSION_LIMIT, Db, DefId,
    Edition, Field, FileId, GenericParam, GenericParamKind, Generics, Impl, Item, ItemFlags,
    ItemKind, MAX_PER_CRATE, Module, ObjectLifetimeDefault, OnUnimplemented, Polarity,
    StableCrateId, Symbol, Trait, TraitRef, Ty, Variant, VariantShape, Visibility, sym,
};
use core_solve::elaborate;

use crate::error::{Result, unsupported_error};
use crate::scope::{
    Global, GlobalKind, GlobalScope, TypeLowerer, TypeName, check_distinct, not_in_scope_error,
};
use crate::syntax::{Class, DataType, Fixity, Name, Program, Tree};
use crate::types::{self, Scheme};
use crate::{Error, ErrorKind, Span};

/// The ids of a file's classes and instances, in source order.
#[derive(Default)]
pub(crate) struct DeclaredItems {
    pub classes: Vec<DefId>,
    pub instances: Vec<DefId>,
}

/// Defines the first crate of `db`, which holds [`types::ARROW`].
pub(crate) fn declare_arrow(db: &Db, scope: &mut GlobalScope) -> Result<()> {
    let mut krate = CrateBuilder::reserve(db, scope)?;
    krate.add_item(db.symbol("->"), &[db.symbol("a"), db.symbol("b")], &[], build_enum(Vec::new()));
    krate.define(db, scope);
    Ok(())
}

/// Adds the types, constructors, classes, methods and instances of `program` to `scope`.
pub(crate) fn declare_program(
    db: &Db,
    scope: &mut GlobalScope,
    tree: &Tree,
    program: &Program,
) -> Result<DeclaredItems> {
    let Program { data_types, classes, instances, block } = program;
    let type_names = data_types.iter().map(|data| data.name);
    check_distinct(db, type_names.chain(classes.iter().map(|class| class.head.class)))?;
    let constructors = data_types.iter().flat_map(|data| &data.constructors).map(|it| it.0);
    let methods = classes.iter().flat_map(|class| &class.signatures).map(|it| it.0);
    check_distinct(db, constructors.chain(methods).chain(block.bindings.iter().map(|it| it.name)))?;
    match data_types.len() + classes.len() + instances.len() {
        0 => return Ok(DeclaredItems::default()),
        count if count + 1 >= MAX_PER_CRATE => return Err(too_many_items_error()),
        _ => {}
    }

    // Declarations can refer to each other in any order, so all names are bound first.
    let mut declarer = Declarer { db, tree, krate: CrateBuilder::reserve(db, scope)?, scope };
    declarer.declare_type_names(program);
    data_types.iter().try_for_each(|data| declarer.declare_data_type(data))?;
    let declared = DeclaredItems {
        classes: classes.iter().map(|it| declarer.declare_class(it)).collect::<Result<_>>()?,
        instances: instances
            .iter()
            .map(|it| declarer.declare_instance(it))
            .collect::<Result<_>>()?,
    };
    declarer.krate.define(db, scope);

    for (class, &def) in classes.iter().zip(&declared.classes) {
        let implied = elaborate(db, db[def].supertraits().iter().map(|it| it.predicate));
        if implied.iter().any(|superclass| superclass.def_id(db) == Some(def)) {
            let message = format!("`{}` is its own superclass", &db[db[def].name]);
            return Err(ErrorKind::Declaration.into_error(class.head.class.span, message));
        }
    }
    Ok(declared)
}

struct Declarer<'a> {
    db: &'a Db,
    tree: &'a Tree,
    scope: &'a mut GlobalScope,
    krate: CrateBuilder,
}

impl Declarer<'_> {
    fn declare_type_names(&mut self, program: &Program) {
        let db = self.db;
        let mut defs = (1..).map(|index| DefId::new(self.krate.id, index));
        for (data, def) in program.data_types.iter().zip(&mut defs) {
            let params = data.params.iter().zip(0..);
            let params: Vec<_> =
                params.map(|(name, index)| types::make_param(db, index, name.node)).collect();
            let name = TypeName::Type(types::make_data_type(db, def, &params), params.len());
            self.scope.types.insert(data.name.node, name);
        }
        for (class, def) in program.classes.iter().zip(defs) {
            self.scope.types.insert(class.head.class.node, TypeName::Class(def));
        }
    }

    fn declare_data_type(&mut self, data: &DataType) -> Result<()> {
        let (db, def) = (self.db, self.krate.next_def());
        check_distinct(db, data.params.iter().copied())?;
        let mut variants = Vec::new();
        for (name, fields) in &data.constructors {
            let mut lowerer = self.type_lowerer();
            let params: Vec<_> =
                data.params.iter().map(|it| lowerer.lower_variable(it.node)).collect();
            let fields = lowerer.lower_types(fields)?;
            self.check_no_free_variables(&lowerer, params.len(), name.span)?;
            let ty =
                types::make_function_type(db, &fields, types::make_data_type(db, def, &params));
            let scheme = Scheme { params: 0..params.len() as u32, context: Vec::new(), ty };
            self.add_value(*name, scheme, GlobalKind::Constructor { arity: fields.len() });
            variants.push(self.krate.build_variant(name.node, &fields));
        }
        let params: Vec<_> = data.params.iter().map(|param| param.node).collect();
        self.krate.add_item(data.name.node, &params, &[], build_enum(variants));
        Ok(())
    }

    fn declare_class(&mut self, class: &Class) -> Result<DefId> {
        let def = self.krate.next_def();
        let mut lowerer = self.type_lowerer();
        lowerer.lower_context(&[class.head])?;
        let superclasses = lowerer.lower_context(&class.context)?;
        self.check_no_free_variables(&lowerer, 1, class.head.class.span)?;
        let params = lowerer.variables;
        for (name, signature) in &class.signatures {
            let scheme = self.type_lowerer().lower_scheme(Some(class.head), signature)?;
            self.scope.methods.insert((def, name.node), scheme.clone());
            self.add_value(*name, scheme, GlobalKind::Method { class: def });
        }
        let kind = ItemKind::Trait(Trait {
            supertraits: self.krate.build_clauses(self.db, &superclasses),
            assoc_items: Box::default(),
            on_unimplemented: OnUnimplemented::default(),
        });
        let clauses = self.krate.build_clauses(self.db, &superclasses);
        Ok(self.krate.add_item(class.head.class.node, &params, &clauses, kind))
    }

    fn declare_instance(&mut self, instance: &Class) -> Result<DefId> {
        let (db, span) = (self.db, instance.head.class.span);
        if let Some((name, _)) = instance.signatures.first() {
            return Err(unsupported_error(name.span, "signatures in an instance"));
        }
        let mut lowerer = self.type_lowerer();
        let trait_ref = lowerer.lower_assertion(instance.head)?;
        let self_ty = trait_ref.self_ty(db);
        let params = lowerer.variables.clone();
        let variable_args: Vec<_> =
            params.iter().map(|&name| lowerer.lower_variable(name)).collect();
        let Some((head, _)) =
            types::split_ty_con(db, self_ty).filter(|(_, args)| *args == variable_args)
        else {
            let feature = "instances for anything but a type constructor with distinct variables";
            return Err(unsupported_error(span, feature));
        };
        let context = lowerer.lower_context(&instance.context)?;
        self.check_no_free_variables(&lowerer, params.len(), span)?;
        if self.scope.instances.insert((trait_ref.def, head), self.krate.next_def()).is_some() {
            let class = &db[instance.head.class.node];
            let message = format!("this type already has an instance of `{class}`");
            return Err(ErrorKind::Declaration.into_error(span, message));
        }
        let (trait_ref, polarity) = (Some(trait_ref), Polarity::Positive);
        let kind =
            ItemKind::Impl(Impl { self_ty, trait_ref, polarity, assoc_items: Box::default() });
        let clauses = self.krate.build_clauses(db, &context);
        Ok(self.krate.add_item(sym::empty, &params, &clauses, kind))
    }

    fn type_lowerer(&self) -> TypeLowerer<'_> {
        TypeLowerer::new(self.db, self.scope, self.tree, 0)
    }

    /// Checks that `lowerer` found only the `bound_count` type variables of the declaration's head.
    fn check_no_free_variables(
        &self,
        lowerer: &TypeLowerer<'_>,
        bound_count: usize,
        span: Span,
    ) -> Result<()> {
        let unbound =
            |&node| Err(not_in_scope_error(self.db, "the type variable ", Name { node, span }));
        lowerer.variables.get(bound_count).map_or(Ok(()), unbound)
    }

    fn add_value(&mut self, name: Name, scheme: Scheme, meaning: GlobalKind) {
        self.scope
            .values
            .insert(name.node, Global { scheme, fixity: Fixity::default(), kind: meaning });
    }
}

/// A crate under construction. Its items have empty spans, because errors use those of the syntax
/// tree.
struct CrateBuilder {
    id: CrateId,
    items: Vec<Item>,
}

impl CrateBuilder {
    fn reserve(db: &Db, scope: &GlobalScope) -> Result<Self> {
        let stable_id = StableCrateId(scope.crates.len() as u64);
        let id = db.reserve_crate(stable_id).map_err(|_| too_many_items_error())?;
        let mut krate = Self { id, items: Vec::new() };
        krate.add_item(sym::empty, &[], &[], ItemKind::Module(Module::default()));
        Ok(krate)
    }

    fn define(self, db: &Db, scope: &mut GlobalScope) {
        let header = CrateHeader {
            name: sym::empty,
            edition: Edition::E2024,
            dependencies: scope.crates.last().copied().into_iter().collect(),
            extern_prelude: Box::default(),
            prelude: None,
            recursion_limit: DEFAULT_RECURSION_LIMIT,
            features: Box::default(),
            unanalyzed_sources: Box::default(),
        };
        db.define_crate(self.id, CrateData { header, items: self.items, files: Vec::new() });
        scope.crates.push(self.id);
    }

    fn next_def(&self) -> DefId {
        DefId::new(self.id, self.items.len())
    }

    fn add_item(
        &mut self,
        name: Symbol,
        params: &[Symbol],
        clauses: &[Clause],
        kind: ItemKind,
    ) -> DefId {
        let (def, span) = (self.next_def(), self.dummy_span());
        let object_lifetime = ObjectLifetimeDefault::Unbounded;
        let type_param_kind = GenericParamKind::Type { default: None, object_lifetime };
        let own_params = params
            .iter()
            .map(|&name| GenericParam { name, span, kind: type_param_kind, may_dangle: false })
            .collect();
        self.items.push(Item {
            name,
            parent: (def != self.id.root()).then_some(self.id.root()),
            visibility: Visibility::Public,
            span,
            flags: ItemFlags::empty(),
            lang_item: None,
            generics: Generics { own: own_params, ..Generics::default() },
            clauses: clauses.into(),
            kind,
        });
        def
    }

    /// Creates a variant of the next enum to be added.
    fn build_variant(&self, name: Symbol, fields: &[Ty]) -> Variant {
        let field = |&ty| Field {
            name: sym::empty,
            visibility: Visibility::Public,
            span: self.dummy_span(),
            ty,
        };
        let fields = fields.iter().map(field).collect();
        Variant {
            def: self.next_def(),
            name,
            shape: VariantShape::Tuple,
            fields,
            discriminant: None,
        }
    }

    fn build_clauses(&self, db: &Db, context: &[TraitRef]) -> Box<[Clause]> {
        context
            .iter()
            .map(|it| Clause { predicate: it.predicate(db), span: self.dummy_span() })
            .collect()
    }

    fn dummy_span(&self) -> core_ir::Span {
        core_ir::Span { file: FileId::new(self.id, 0), start: 0, end: 0 }
    }
}

fn build_enum(variants: Vec<Variant>) -> ItemKind {
    ItemKind::Adt(Adt {
        kind: AdtKind::Enum,
        variants: variants.into(),
        repr_int: None,
        representation: Default::default(),
    })
}

fn too_many_items_error() -> Error {
    ErrorKind::Limit
        .into_error(Span::default(), "too many types, classes and instances have been loaded")
}

//! The public API: an environment of definitions, and the terms that are type-checked in it.

use std::sync::Arc;

use core_ir::{Db, DefId, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::declare::{DeclaredItems, declare_arrow, declare_program};
use crate::error::Result;
use crate::infer::{self, InferenceResult};
use crate::print::Printer;
use crate::resolve::Resolver;
use crate::scope::{Global, GlobalKind, GlobalScope};
use crate::syntax::{Block, ExprId, Fixity, Parser, PatternId, Program, Tree, parse};
use crate::types::Scheme;
use crate::{Derivation, Error, ErrorKind, EvalError, derivation, eval};

/// The prelude and the sources loaded after it. It is immutable and cheap to clone.
#[derive(Clone)]
pub struct Environment {
    pub(crate) db: Arc<Db>,
    pub(crate) scope: Arc<GlobalScope>,
    pub(crate) modules: Vec<Arc<Module>>,
}

/// The concrete syntax of an expression.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Notation {
    #[default]
    Haskell,
    /// Arithmetic with each operator before its operands: `if < 1 2 then + 3 4 else 0`.
    Prefix,
}

/// A well-typed expression. Only [`Environment::check`] creates one, and nothing else can be
/// evaluated.
pub struct TypedTerm {
    pub(crate) environment: Environment,
    pub(crate) source: Box<str>,
    pub(crate) module: Module,
    pub(crate) root: ExprId,
    pub(crate) scheme: Scheme,
}

/// A type-checked source text.
pub(crate) struct Module {
    pub tree: Tree,
    pub typing: InferenceResult,
    /// The global scope in which the text was checked.
    pub scope: Arc<GlobalScope>,
    pub block: Block,
    /// The binder and the body of each method, keyed by its class or instance and its name.
    pub methods: FxHashMap<(DefId, Symbol), (PatternId, ExprId)>,
}

impl Environment {
    /// The prelude alone, which has no classes.
    pub fn prelude() -> Self {
        let db = Arc::new(Db::default());
        let mut scope = GlobalScope::built_in(&db);
        declare_arrow(&db, &mut scope).expect("a new database has room");
        let built_in = Self { db, scope: Arc::new(scope), modules: Vec::new() };
        let mut prelude = built_in.load(include_str!("prelude.hs")).expect("the prelude is valid");
        let values = &mut Arc::make_mut(&mut prelude.scope).values;
        for (name, global) in values.clone() {
            if matches!(global.kind, GlobalKind::Binding { .. } | GlobalKind::Primitive(_)) {
                values.insert(prelude.db.symbol(&format!("Prelude.{}", &prelude.db[name])), global);
            }
        }
        prelude
    }

    /// Returns this environment extended with the declarations of `source`, which shadow earlier
    /// ones of the same names. Errors are returned in source order.
    pub fn load(&self, source: &str) -> Result<Self, Vec<Error>> {
        let mut scope = GlobalScope::clone(&self.scope);
        let (tree, program, declared) =
            self.parse_and_resolve(source, &mut scope).map_err(|error| vec![error])?;
        let classes = program.classes.iter().zip(declared.classes);
        let owners: Vec<_> =
            classes.chain(program.instances.iter().zip(declared.instances)).collect();

        let (errors, typing) = infer::run_type_checker(&self.db, &scope, &tree, |checker| {
            let mut errors = checker.check_top_level(&program.block)?;
            errors.extend(owners.iter().flat_map(|&(class, def)| checker.check_class(class, def)));
            Ok(errors)
        });
        let mut errors = errors.unwrap_or_else(|error: Error| vec![error]);
        if !errors.is_empty() {
            errors.sort_by_key(|error| error.span);
            // Once the work limit is exceeded, every later binding exceeds it too.
            errors.dedup_by(|a, b| a.kind == ErrorKind::Limit && b.kind == ErrorKind::Limit);
            return Err(errors);
        }

        let mut methods = FxHashMap::default();
        for (class, def) in owners {
            methods
                .extend(class.methods.iter().map(|it| ((def, it.name.node), (it.binder, it.body))));
        }
        Ok(self.with_module(Module {
            tree,
            typing,
            scope: Arc::new(scope),
            block: program.block,
            methods,
        }))
    }

    /// Infers the type of an expression.
    pub fn check(&self, source: &str, notation: Notation) -> Result<TypedTerm> {
        let (db, scope) = (&*self.db, self.scope.clone());
        let (mut tree, root) = match notation {
            Notation::Haskell => parse(db, source, Parser::parse_expression),
            Notation::Prefix => parse(db, source, Parser::parse_prefix_expression),
        }?;
        Resolver::new(db, &scope, &mut tree).resolve_expr(root)?;
        let (scheme, typing) = infer::run_type_checker(db, &scope, &tree, |checker| {
            checker.infer_principal_type(root)
        });
        let (block, methods) = Default::default();
        let module = Module { tree, typing, scope, block, methods };
        Ok(TypedTerm {
            environment: self.clone(),
            source: source.into(),
            module,
            root,
            scheme: scheme?,
        })
    }

    /// Parses `source`, adds its declarations to `scope`, and resolves its names.
    fn parse_and_resolve(
        &self,
        source: &str,
        scope: &mut GlobalScope,
    ) -> Result<(Tree, Program, DeclaredItems)> {
        let (mut tree, mut program) = parse(&self.db, source, Parser::parse_program)?;
        let declared = declare_program(&self.db, scope, &tree, &program)?;
        // The fixity of a method or a constructor belongs to its global name.
        let methods =
            program.classes.iter().flat_map(|class| &class.signatures).map(|it| it.0.node);
        let constructors = program.data_types.iter().flat_map(|data| &data.constructors);
        let globals: FxHashSet<_> = methods.chain(constructors.map(|it| it.0.node)).collect();
        for (name, fixity) in
            program.block.fixities.extract_if(.., |it| globals.contains(&it.0.node))
        {
            scope.values.entry(name.node).and_modify(|global| global.fixity = fixity);
        }
        Resolver::new(&self.db, scope, &mut tree).resolve_program(&mut program)?;
        Ok((tree, program, declared))
    }

    /// Returns this environment with the top-level bindings of `module` added to the global scope.
    fn with_module(&self, module: Module) -> Self {
        let mut scope = GlobalScope::clone(&module.scope);
        for (binding, level) in module.block.bindings.iter().zip(0..) {
            let scheme = module.typing.binders[binding.binder].clone();
            let meaning = GlobalKind::Binding { module: self.modules.len(), level };
            scope.values.insert(
                binding.name.node,
                Global { scheme, fixity: Fixity::default(), kind: meaning },
            );
        }
        for &(name, fixity) in &module.block.fixities {
            scope.values.entry(name.node).and_modify(|global| global.fixity = fixity);
        }
        let modules = self.modules.iter().cloned().chain([Arc::new(module)]).collect();
        Self { db: self.db.clone(), scope: Arc::new(scope), modules }
    }
}

impl TypedTerm {
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Its most general type, such as `Eq a => a -> [a] -> Bool`. Fails if that is too long to print.
    pub fn principal_type(&self) -> Result<String> {
        let Scheme { context, ty, .. } = &self.scheme;
        Printer::new(&self.environment.db).print_qualified_type(
            context,
            *ty,
            self.module.tree[self.root].span,
        )
    }

    /// Its typing derivation. Fails if that is too long to print.
    pub fn derivation(&self) -> Result<Derivation> {
        derivation::build_derivation(self)
    }

    /// Its value, as Haskell's `show` writes it.
    pub fn evaluate(&self) -> Result<String, EvalError> {
        eval::evaluate(self)
    }
}

//! Parses and lowers queries (goals, types and traits) against the crates in a [`Db`].

use core_ir::{
    CrateId, Db, DefId, FileId, GenericArg, GenericParam, MAX_CRATES, MAX_PER_CRATE, Span, Symbol,
    TraitRef, Ty,
};
use smallvec::SmallVec;

use crate::body::{ConstContainer, QueryConstEvaluator};
use crate::bounds::Clauses;
use crate::defs::Definitions;
use crate::generics::{GenericsSource, WherePredicate};
use crate::lowerer::{Lowerer, LoweringContext};
use crate::region::Elision;
use core_ir::Diagnostic;
use core_resolve::Scope;
use core_syntax::{DocComments, Edition, Goal, GoalForm, SyntaxKind, T, ast, lex};

/// The file id of spans in the text of a query. No [`Db`] contains this file.
pub const QUERY_FILE: FileId = FileId::new(CrateId::from_index(MAX_CRATES - 1), MAX_PER_CRATE - 1);

/// The scope in which the names of a query are resolved.
#[derive(Clone, Copy)]
pub struct QueryScope<'a> {
    pub names: Scope<'a>,
    /// The item whose generic parameters and `Self` are in scope.
    pub item: Option<DefId>,
    pub edition: Edition,
    pub pointer_bits: u32,
    /// If `None`, a constant that is not plain arithmetic is unknown.
    pub const_evaluator: Option<&'a dyn QueryConstEvaluator>,
}

/// `for<PARAMETERS> SUBJECT where ASSUMPTIONS`, lowered.
#[derive(Clone, Debug)]
pub struct Query<T> {
    /// The index of the first of `params`, which follow the parameters of the scope's item.
    pub first_param: u32,
    /// Lifetimes among them are early-bound, and so stand for any region.
    pub params: Vec<GenericParam>,
    /// The parameters' bounds, including implicit `Sized` bounds, and the trailing `where`. The
    /// clauses of the scope's item are not repeated.
    pub assumptions: Clauses,
    /// Element `n` is inference variable `n`.
    pub infer_vars: Vec<InferVar>,
    /// The types in the text that are outside higher-ranked binders, innermost first, and the type
    /// of each function in a `function(..)`.
    pub user_types: Vec<(Ty, Span)>,
    pub subject: T,
}

/// An inference variable of a query or a body: a `_`, a `'_` or an elided lifetime.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct InferVar {
    /// The variable as a type, a region or a constant.
    pub var: GenericArg,
    pub span: Span,
}

/// The subject of `entail impls`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum TypeOrTrait {
    Type(Ty),
    /// The self type is an inference variable.
    Trait(TraitRef),
}

/// Lowers a where-clause predicate to the clauses that must all hold.
pub fn lower_goal(
    db: &Db,
    scope: QueryScope<'_>,
    text: &str,
) -> Result<Query<Clauses>, Diagnostic> {
    lower_query(db, scope, text, GoalForm::Predicate, |lowerer, goal| {
        let mut clauses = Clauses::new();
        lowerer.lower_where_predicate(
            WherePredicate { binder: goal.own_binder(), ..goal.predicate().into() },
            &mut clauses,
        );
        clauses
    })
}

/// Lowers a type, which may have parameters and assumptions like a goal.
pub fn lower_type(db: &Db, scope: QueryScope<'_>, text: &str) -> Result<Query<Ty>, Diagnostic> {
    lower_query(db, scope, text, GoalForm::Type, |lowerer, goal| {
        lowerer.lower_subject_ty(goal.predicate())
    })
}

/// Lowers a type or a trait. If the last path segment has no arguments, they become inference
/// variables.
pub fn lower_type_or_trait(
    db: &Db,
    scope: QueryScope<'_>,
    text: &str,
) -> Result<Query<TypeOrTrait>, Diagnostic> {
    lower_query(db, scope, text, GoalForm::Type, |lowerer, goal| {
        let predicate = goal.predicate();
        let path = match predicate.ty() {
            Some(ast::Type::Path(ty)) => ty.path(),
            _ => None,
        };
        let path = path.filter(|&path| !lowerer.is_return_type(path));
        let named = path.and_then(|path| lowerer.lower_type_or_trait_with_infer_args(path));
        named.unwrap_or_else(|| TypeOrTrait::Type(lowerer.lower_subject_ty(predicate)))
    })
}

/// The first segment of each path in `text`, with whether more segments follow it. This only lexes,
/// so the result includes the names of parameters and of constrained associated types.
pub fn first_path_segments(db: &Db, text: &str, edition: Edition) -> SmallVec<(Symbol, bool), 8> {
    let tokens = lex(text, QUERY_FILE, edition, DocComments::InMacroCalls, &db.symbols).tokens;
    let is_separator = |index: usize| {
        matches!(tokens.get(index..index + 2), Some([first, second])
            if first.kind == T![:] && first.is_joint() && second.kind == T![:])
    };
    let mut names = SmallVec::new();
    for (index, token) in tokens.iter().enumerate() {
        let continues_path = index >= 3
            && is_separator(index - 2)
            && matches!(
                tokens[index - 3].kind,
                SyntaxKind::IDENT | T![>] | T![crate] | T![self] | T![super] | T![Self]
            )
            && !(index >= 4 && tokens[index - 4].kind == T![-]);
        let entry = (token.symbol, is_separator(index + 1));
        let is_name = matches!(token.kind, SyntaxKind::IDENT | T![crate] | T![self] | T![super]);
        if is_name && !continues_path && !names.contains(&entry) {
            names.push(entry);
        }
    }
    names
}

fn lower_query<T>(
    db: &Db,
    scope: QueryScope<'_>,
    text: &str,
    form: GoalForm,
    lower_subject: impl FnOnce(&mut Lowerer<'_>, &Goal) -> T,
) -> Result<Query<T>, Diagnostic> {
    let goal = Goal::parse(text, form, QUERY_FILE, scope.edition, &db.symbols)?;
    let defs = Definitions { db, local: None, source: None, pointer_bits: scope.pointer_bits };
    let mut lowerer = Lowerer::new(defs, scope.names, scope.item);
    if let Some(item) = scope.item {
        lowerer.enter_loaded_generics(item);
    }
    lowerer.const_container =
        scope.const_evaluator.map_or(ConstContainer::None, ConstContainer::Query);
    lowerer.user_types = Some(Vec::with_capacity(8));
    let first_param = lowerer.params.len() as u32;
    let mut assumptions = Clauses::new();
    if goal.parameters().is_some() || goal.assumptions().next().is_some() {
        lowerer.declare_generic_params(GenericsSource::Goal(&goal), |_| false);
        lowerer.lower_clauses(GenericsSource::Goal(&goal), &mut assumptions);
    }
    lowerer.impl_trait_bounds = assumptions;
    let context =
        LoweringContext { elision: Elision::Infer, allows_infer: true, ..lowerer.context };
    let subject = lowerer.with_context(context, |lowerer| lower_subject(lowerer, &goal));

    let Lowerer {
        own_params: params,
        impl_trait_bounds: assumptions,
        infer_vars,
        user_types,
        diagnostics,
        ..
    } = lowerer;
    let user_types = user_types.unwrap_or_default();
    match diagnostics.into_iter().min_by_key(|error| error.span) {
        Some(error) => Err(error),
        None => Ok(Query { first_param, params, assumptions, infer_vars, user_types, subject }),
    }
}

impl Lowerer<'_> {
    fn lower_subject_ty(&mut self, predicate: ast::WherePred<'_>) -> Ty {
        match predicate.ty() {
            Some(ty) => self.lower_ty(ty),
            None => self.report_as_unknown_ty(Diagnostic::without_code(
                "expected a type",
                predicate.span(),
            )),
        }
    }
}

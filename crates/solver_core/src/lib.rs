//! The facade over Entail's core: one [`Context`] whose methods take and return raw constructs.
//!
//! Tools depend on `stable_api`, which this crate does not know about. This crate exports, by name,
//! the items that `stable_api` needs, and any release may change them: the latest minor release of
//! each supported `stable_api` line adapts, with a gate for each difference. `cargo xtask matrix`
//! checks that.

mod baseline;
mod check;
pub mod coherence;
mod const_checks;
mod const_eval;
mod const_values;
mod context;
mod declaration;
mod entry_point;
mod eval;
mod explain;
mod inference;
mod instance_name;
mod items;
mod library_source;
mod load;
mod mentioned_defs;
mod mir;
mod mir_built;
mod mir_checks;
mod parse;
mod pool;
mod project;
mod provider;
mod queries;
mod query_consts;
mod scope;
mod solve;
mod sources;
mod terms;
mod transform;
mod typed;
mod unit_checker;

pub use check::{CheckOptions, CheckedUnit, Report};
pub use const_eval::ConstError;
pub use context::Context;
pub use core_check::TaitRules;
pub use core_eval::{Allocation, ConstValue, GlobalAlloc, Instance, InstanceKind, TyAndLayout};
pub use core_explain::{Alternative, Conditions, describe_dyn_violation, describe_seal};
pub use core_lower::TypeOrTrait;
pub use core_resolve::{Attribute, DeclarationSyntax, WrittenTy};
pub use core_resolve::{MacroOutline, MatcherPart, outline_macro, select_macro_rule};
pub use core_solve::{Answer, CandidateSource, Stats, Verdict};
pub use core_solve::{Constraint, Variance};
pub use eval::{EvalError, EvalErrorKind, restrict_assumptions};
pub use inference::InferenceProblem;
pub use load::{Input, LoadError};
pub use mir::MirView;
pub use mir_built::MirError;
pub use parse::{MAX_QUERY_LENGTH, QueryError, QueryErrorKind};
pub use project::SharedProjectError;
pub use solve::{Goal, NormalizeError};
pub use terms::{Argument, TermError, TermErrorKind};
pub use transform::AnyTerm;
pub use typed::{TypedNode, TypedNodeKind};

/// The parts of the IR that `stable_api` converts.
pub mod ir {
    pub use core_ir::VariantShape;
    pub use core_ir::body::{BinaryOp, Literal, UnaryOp};
    pub use core_ir::{
        AdtKind, AliasKind, AliasTy, Applicability, Binder, Binding, BindingTarget, Clause, Const,
        ConstKind, CrateId, Db, DefId, Diagnostic, DiagnosticKind, Edit, Edition, Field, FloatTy,
        FnSig, GenericArg, GenericArgKind, GenericArgs, GenericParam, GenericParamKind, Impl,
        IntTy, Item, ItemFlags, ItemKind, LineColumn, List, Mutability, Namespace, Note, Polarity,
        Predicate, PredicateKind, Print, Region, RegionKind, Safety, Span, Suggestion, Symbol,
        TraitRef, Ty, TyKind, TypeFlags, Visibility, Walk,
    };
    pub use core_ir::{ClosureArgsParts, ClosureId, CoroutineArgsParts, PathStyle, mir};
}

/// The parts of a layout that `stable_api` converts.
pub mod abi {
    pub use core_eval::abi::{FieldsShape, Size, TagEncoding, Variants};
}

/// The options of [`Input::Project`].
pub mod cargo {
    pub use core_cargo::{
        Cache, Options, Progress, ProgressReporter, Project, ProjectCode, TargetFilter, Unit,
        UnitGraph, UnitId,
    };
}

/// The Haskell subset. It has its own environment, and needs no [`Context`].
pub mod haskell {
    pub use core_haskell::{
        Derivation, Environment, Error, ErrorKind, EvalError, Judgment, MAX_SOURCE_BYTES, Notation,
        Span, TypedTerm, starts_declaration,
    };
}

/// The result of [`Context::explain`].
pub mod explanation {
    pub use core_explain::{
        Explanation, MAX_PROOF_SIZE, Note, ReportedCandidate, ReportedGoal, ReportedNestedGoal,
        RootCause,
    };
    pub use core_solve::CandidateSource;
}

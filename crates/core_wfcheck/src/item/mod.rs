//! Item checking: well-formedness of signatures, comparison of impls with their traits, and
//! coherence.
//!
//! Each definition is checked independently. A check returns `ErrorReported` if its error would
//! cause follow-on errors in the later checks, so that one mistake gives one error.

mod adt;
mod builtin_impls;
mod coherence;
mod compare_impl_item;
mod impls;
mod params;
mod privacy;
mod prove;
mod representability;
mod rpitit;
mod signature;
mod traits;
mod wfcheck;

use core_ir::body::BodySource;
use core_ir::{
    Db, DefId, Diagnostic, FnSig, Item, ItemFlags, ItemKind, Param, RegionKind, Span, TyKind,
    TypeFlags, TypeFoldable,
};
use core_solve::{ParamEnv, Solver};

use self::prove::Assumptions;
pub use self::prove::assumed_wf_types;
pub use self::representability::RecursiveAdts;
use crate::const_params::ConstParams;
use crate::type_privacy::TypePrivacyCache;
pub use core_solve::InferredOutlives;

/// The read-only inputs for checking the items of one crate.
#[derive(Clone, Copy)]
pub struct ItemInputs<'a> {
    pub source: &'a dyn BodySource,
    pub recursive_adts: &'a RecursiveAdts,
}

/// Appends the diagnostics of `def` to `out`, except those of its body.
pub fn check_item(
    db: &Db,
    ItemInputs { source, recursive_adts }: ItemInputs<'_>,
    solver: &mut Solver,
    inferred_outlives: &mut InferredOutlives,
    privacy: &mut TypePrivacyCache,
    def: DefId,
    out: &mut Vec<Diagnostic>,
) {
    let item = &db[def];
    if let ItemKind::Module(_) | ItemKind::Variant(_) | ItemKind::Macro(_) = item.kind {
        return;
    }
    if !item.flags.contains(ItemFlags::DERIVED) {
        out.extend(source.validate_item_syntax(db, def));
    }
    let assumptions = Assumptions::for_item(db, solver, def);
    let (const_params, diagnostics) = (ConstParams::in_scope(db, def), Vec::new());
    let mut wfcx = WfCheckingCtxt {
        db,
        source,
        recursive_adts,
        solver,
        inferred_outlives,
        privacy,
        def,
        item,
        assumptions,
        const_params,
        diagnostics,
    };
    let (Ok(()) | Err(ErrorReported)) = wfcx.check_item_kind();
    out.append(&mut wfcx.diagnostics);
}

/// The `ParamEnv` of `def`, extended with the implied bounds of its signature.
pub fn env_with_implied_bounds(db: &Db, solver: &mut Solver, def: DefId) -> ParamEnv {
    let mut assumptions = Assumptions::for_item(db, solver, def);
    assumptions
        .with_implied_bounds(db, solver, &mut InferredOutlives::default())
        .unwrap_or(assumptions.env)
}

/// An error has been reported for the item, by this module or by the front end.
#[derive(Clone, Copy)]
struct ErrorReported;

type CheckResult<T = ()> = Result<T, ErrorReported>;

/// The context for checking one definition.
struct WfCheckingCtxt<'a> {
    db: &'a Db,
    source: &'a dyn BodySource,
    solver: &'a mut Solver,
    inferred_outlives: &'a mut InferredOutlives,
    privacy: &'a mut TypePrivacyCache,
    recursive_adts: &'a RecursiveAdts,
    def: DefId,
    item: &'a Item,
    assumptions: Assumptions,
    const_params: ConstParams,
    diagnostics: Vec<Diagnostic>,
}

impl WfCheckingCtxt<'_> {
    fn check_item_kind(&mut self) -> CheckResult {
        self.check_const_param_types();
        self.check_clauses_privacy();
        match &self.item.kind {
            ItemKind::Adt(adt) => self.check_type_defn(adt),
            ItemKind::Trait(_) | ItemKind::TraitAlias => self.check_trait(),
            ItemKind::Impl(details) => self.check_impl(details),
            ItemKind::Function(function) => self.check_fn(function),
            ItemKind::Const(_) if self.item.is_anon_const() => Ok(()),
            ItemKind::Const(constant) => self.check_const(constant.ty),
            &ItemKind::Static(ty, mutability) => self.check_static(ty, mutability),
            ItemKind::AssocType(details) => self.check_assoc_type(details),
            ItemKind::Opaque(opaque) => self.check_opaque_bounds(opaque),
            &ItemKind::TypeAlias(ty) => self.check_type_alias(ty),
            ItemKind::ForeignType
            | ItemKind::Module(_)
            | ItemKind::Variant(_)
            | ItemKind::Macro(_) => Ok(()),
        }
    }

    /// Runs `rule`, and narrows each diagnostic that spans the whole item to the type at `position`
    /// in its header. Finding that span needs the syntax tree, so it is done only on error.
    fn with_type_span<T>(&mut self, type_index: usize, check: impl FnOnce(&mut Self) -> T) -> T {
        let earlier = std::mem::take(&mut self.diagnostics);
        let result = check(self);
        for mut diagnostic in std::mem::replace(&mut self.diagnostics, earlier) {
            if diagnostic.span == self.item.span {
                let spans = self.source.type_spans(self.db, self.def);
                diagnostic.span = spans.get(type_index).copied().unwrap_or(diagnostic.span);
            }
            self.report(diagnostic);
        }
        result
    }

    fn report(&mut self, diagnostic: Diagnostic) -> ErrorReported {
        // Goals with the same span tend to fail for the same reason.
        if !self
            .diagnostics
            .iter()
            .any(|other| (other.span, other.code) == (diagnostic.span, diagnostic.code))
        {
            self.diagnostics.push(diagnostic);
        }
        ErrorReported
    }

    fn emit_error(
        &mut self,
        code: &'static str,
        message: impl Into<String>,
        span: Span,
    ) -> ErrorReported {
        self.report(Diagnostic::new(code, message, span))
    }

    /// Reports an error for the whole item, and returns `Err` to skip its remaining checks.
    fn reject_item(&mut self, code: &'static str, message: impl Into<String>) -> CheckResult {
        Err(self.emit_error(code, message, self.item.span))
    }

    fn has_feature(&self, name: &str) -> bool {
        self.db[self.def.krate()].has_feature(self.db, name)
    }

    /// Reports that `description` is unstable, unless the crate enables one of `features`.
    fn require_feature(&mut self, description: &str, features: &[&str]) {
        if !features.iter().any(|name| self.has_feature(name)) {
            let message =
                format!("{description} are unstable, and need `#![feature({})]`", features[0]);
            self.emit_error("E0658", message, self.item.span);
        }
    }

    fn uses_fast_paths(&self) -> bool {
        self.solver.limits().use_fast_paths
    }

    fn is_local(&self, def: DefId) -> bool {
        def.krate() == self.def.krate()
    }

    fn name(&self) -> &str {
        &self.db[self.item.name]
    }
}

/// The signature of the function `def` as its body sees it: late-bound lifetimes become free.
pub fn liberated_fn_sig(db: &Db, def: DefId) -> Option<FnSig> {
    let function = db[def].as_function()?;
    Some(function.signature.instantiate_bound_regions(db, |index| {
        db.region(RegionKind::Late(Param { index, name: function.late_lifetimes[index as usize] }))
    }))
}

/// Whether `value` contains an unknown or error type. Its cause has already been reported.
fn references_unknown_type(db: &Db, value: impl TypeFoldable) -> bool {
    db.any(value, TypeFlags::UNKNOWN, |arg| {
        arg.as_ty().is_some_and(|ty| matches!(db[ty], TyKind::Unknown(_) | TyKind::Error(_)))
    })
}

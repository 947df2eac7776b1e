//! Evaluates constants where `cargo check` does, and reports their errors.
//!
//! | Item | Evaluated |
//! |---|---|
//! | A free constant, a static or an explicit discriminant | Always |
//! | An array length or a const argument | Always, except in a type alias that nothing uses |
//! | An associated constant | Where a pattern or an evaluated item uses it, and where a `const fn` or an associated constant always does, with concrete arguments |

use core_eval::InstanceKind;
use core_ir::mir::{ConstValue, ItemMir, START_BLOCK};
use core_ir::{DefId, Diagnostic, GenericArgs, ItemFlags, ItemKind, Span, TypeFlags, TypeFoldable};
use core_solve::PatternResult;
use rustc_hash::FxHashSet;

use crate::const_eval::{ConstError, ConstEvaluator};

impl ConstEvaluator<'_> {
    /// The errors from evaluating what `mir` requires. It is the MIR of an error-free body.
    pub(crate) fn check_consts(self, mir: ItemMir) -> Vec<Diagnostic> {
        let (db, def) = (self.db, mir.root.owner);
        let (item, parent) = (&db[def], db[def].parent.map(|parent| &db[parent].kind));
        let is_evaluated = match (&item.kind, parent) {
            (ItemKind::Function(_), _) if !item.flags.contains(ItemFlags::CONST) => false,
            // One in a body is also evaluated when that body is inferred.
            (ItemKind::Const(_), Some(ItemKind::TypeAlias(_))) => false,
            (ItemKind::Const(_), _) if item.is_anon_const() => true,
            (ItemKind::Function(_), _)
            | (ItemKind::Const(_), Some(ItemKind::Impl(_) | ItemKind::Trait(_))) => {
                return self.check_used_assoc_consts(&mir);
            }
            (ItemKind::Const(constant), _) => {
                constant.value.is_none() && item.generics.count() == 0
            }
            (ItemKind::Variant(_), _) => {
                db.variant(def).is_some_and(|it| it.1.discriminant.is_none())
            }
            _ => true,
        };
        if !is_evaluated {
            return Vec::new();
        }
        let result = self.krate.with_mir(mir, || self.const_eval_poly(def));
        Vec::from_iter(result.err().and_then(|error| error.to_diagnostic(db, item.span)))
    }

    /// The value of `constant`, a pattern at `span`.
    pub(crate) fn const_pattern(
        self,
        (def, args): (DefId, GenericArgs),
        span: Span,
    ) -> PatternResult {
        let value = self
            .resolve_const(def, args)
            .and_then(|(def, args)| self.eval_to_valtree(def, args, span));
        value.map_err(|error| {
            let generic_error =
                || Diagnostic::new("E0158", "a pattern cannot depend on a generic parameter", span);
            match error {
                ConstError::TooGeneric => Some(generic_error()),
                _ => error.to_diagnostic(self.db, span),
            }
            .map(Box::new)
        })
    }

    /// rustc evaluates these when it propagates constants, which skips a branch that it knows is
    /// not taken. So only the blocks before the first branch count. The constants of other crates
    /// are left out, since evaluating them would load those crates.
    fn check_used_assoc_consts(self, mir: &ItemMir) -> Vec<Diagnostic> {
        let (db, body) = (self.db, &mir.root);
        if !db[body.owner].clauses.iter().all(|it| it.predicate.has_flags(db, TypeFlags::PARAM)) {
            // A body whose where-clauses cannot hold is exempt.
            return Vec::new();
        }
        let mut visited = FxHashSet::default();
        let blocks = std::iter::successors(Some(START_BLOCK), |&block| {
            let mut successors = body[block].terminator.kind.successors();
            successors.next().filter(|&next| successors.next().is_none() && visited.insert(next))
        });
        let check = |constant: &core_ir::mir::ConstOperand| {
            let ConstValue::Unevaluated(def, args) = constant.value else { return None };
            let is_assoc =
                matches!(db[db[def].parent?].kind, ItemKind::Impl(_) | ItemKind::Trait(_));
            let is_concrete = !args.has_flags(db, TypeFlags::TY_PARAM);
            let (def, args) =
                (is_assoc && is_concrete).then(|| self.resolve_const(def, args))?.ok()?;
            let error =
                (def.krate() == self.krate.id).then(|| self.const_eval(def, args))?.err()?;
            error.to_diagnostic(db, constant.span)
        };
        blocks.flat_map(|block| body[block].constants()).filter_map(check).collect()
    }

    /// The constant of an impl that `def` with `args` stands for.
    fn resolve_const(
        self,
        def: DefId,
        args: GenericArgs,
    ) -> Result<(DefId, GenericArgs), ConstError> {
        let instance = self.with_tcx(|tcx| tcx.resolve_instance(def, args));
        match instance.map_err(|error| self.convert_type_error(def, error))? {
            core_eval::Instance { kind: InstanceKind::Item(def), args } => Ok((def, args)),
            _ => Err(self.build_unknown_error(def, "it belongs to a built-in impl")),
        }
    }
}

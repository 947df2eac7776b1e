//! Writeback: replaces the inference variables in the results with their final values.

use core_ir::{Region, Span, Ty, TypeFlags, TypeFoldable};

use super::{CaptureProjection, FnCtxt};

impl FnCtxt<'_> {
    /// Resolves every type in the results, and reports the first unresolved inference variable.
    pub(super) fn resolve_type_vars_in_body(&mut self) {
        let (db, body) = (self.db, self.body);
        let mut results = std::mem::take(&mut self.results);
        let (mut unresolved, mut unresolved_const) = (None, None);
        let mut resolve = |ty: &mut Ty, span: Span| {
            *ty = self.resolve_and_erase_regions(*ty);
            if ty.has_flags(db, TypeFlags::TY_INFER) {
                unresolved.get_or_insert(span);
                *ty = self.error_ty();
            }
        };
        let owner = db[body.owner].span;
        results
            .local_types
            .iter_mut()
            .zip(&body.locals)
            .for_each(|(ty, local)| resolve(ty, local.span));
        results
            .expr_types
            .iter_mut()
            .zip(&body.exprs)
            .for_each(|(ty, expr)| resolve(ty, expr.span));
        results.pat_types.iter_mut().zip(&body.pats).for_each(|(ty, pat)| resolve(ty, pat.span));
        results
            .adjustments
            .values_mut()
            .flatten()
            .for_each(|step| resolve(&mut step.target, owner));
        results.pat_adjustments.values_mut().flatten().for_each(|ty| resolve(ty, owner));
        results.offset_of_data.values_mut().for_each(|(ty, _)| resolve(ty, owner));
        for capture in results.captures.iter_mut().flatten() {
            resolve(&mut capture.ty, capture.span);
            for projection in &mut capture.projections {
                if let CaptureProjection::Field(_, ty) = projection {
                    resolve(ty, capture.span);
                }
            }
        }
        resolve(&mut results.return_ty, owner);
        results.hidden_types.iter_mut().for_each(|(_, ty)| resolve(ty, owner));
        for (node, callee) in &mut results.callees {
            callee.args = self.resolve_and_erase_regions(callee.args);
            if callee.args.has_flags(db, TypeFlags::TY_INFER) {
                let span = node.span(body);
                if db[callee.args]
                    .iter()
                    .all(|it| it.as_const().is_some() || !it.has_flags(db, TypeFlags::TY_INFER))
                {
                    unresolved_const =
                        Some(unresolved_const.map_or(span, |other: Span| other.min(span)));
                }
                unresolved = Some(unresolved.map_or(span, |earlier: Span| earlier.min(span)));
                callee.args = core_ir::List::EMPTY;
            }
        }
        self.results = results;
        if let Some(span) = unresolved_const.filter(|_| !self.has_errors()) {
            self.emit_error("E0284", "the value of a const parameter cannot be inferred", span);
        }
        unresolved.into_iter().for_each(|span| _ = self.report_cannot_infer(span));
    }

    /// Resolves the inference variables in `value`, and erases its free regions.
    pub(super) fn resolve_and_erase_regions<T: TypeFoldable>(&self, value: T) -> T {
        let flags = TypeFlags::FREE_REGION.difference(TypeFlags::ERASED_REGION);
        self.infcx.table.resolve_with(self.db, value, flags, |arg, _| {
            arg.as_region().map_or(arg, |_| Region::ERASED.into())
        })
    }
}

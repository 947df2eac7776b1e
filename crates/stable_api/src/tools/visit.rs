//! Visits the types nested in a type.

use solver_core::ir;

use crate::convert::Converter;
use crate::{Analysis, Error, Ty};

/// Controls how [`Ty::visit`] continues after a type.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Visit {
    /// Visit the types nested in it.
    Descend,
    /// Skip the types nested in it.
    Skip,
    /// End the traversal.
    Stop,
}

impl Ty {
    /// Calls `visitor` on this type and the types nested in it, in preorder. Field types are not
    /// visited. Repeated occurrences of a large subterm may be skipped, so the traversal is fast
    /// even if the printed type is exponentially long.
    ///
    /// ```
    /// use stable_api::{Analysis, TyKind, Visit};
    ///
    /// let analysis = Analysis::std()?;
    /// let mut integers = 0;
    /// analysis.parse_type("(u8, fn(i32) -> [u64; 2], &str)")?.ty.visit(&analysis, |ty| {
    ///     integers += usize::from(matches!(ty.kind(&analysis)?, TyKind::Int(_)));
    ///     Ok(Visit::Descend)
    /// })?;
    /// assert_eq!(integers, 3);
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The first error of `visitor` ends the walk, and is returned.
    pub fn visit(
        self,
        analysis: &Analysis,
        mut visitor: impl FnMut(Ty) -> Result<Visit, Error>,
    ) -> Result<(), Error> {
        let mut last = Ok(Visit::Descend);
        analysis.context.db().walk(
            analysis.owner.resolve(self.0)?,
            ir::TypeFlags::empty(),
            |arg, _| {
                let should_continue = matches!(last, Ok(Visit::Descend | Visit::Skip));
                match arg.as_ty().filter(|&ty| should_continue && ty != ir::Ty::DYN_SELF) {
                    Some(ty) => last = visitor(Converter::new(analysis).ty(ty)),
                    None => return ir::Walk::Skip,
                }
                if matches!(last, Ok(Visit::Descend)) { ir::Walk::Descend } else { ir::Walk::Skip }
            },
        );
        last.map(drop)
    }
}

//! Resolves `#[define_opaque(..)]`, which lists the aliases whose hidden types a body may define.

use core_ir::{BindingTarget, Db, DefId, Namespace, TypeFlags, TypeFoldable};

use super::{BodyLowerer, CrateBodies};
use core_ir::Diagnostic;
use core_syntax::Meta;

impl CrateBodies {
    /// Resolves each path in the `define_opaque` attributes of `owner`.
    pub(super) fn resolve_define_opaque_paths(
        &self,
        db: &Db,
        owner: DefId,
    ) -> Vec<Result<DefId, Diagnostic>> {
        let attrs = self.krate.attrs(db, owner);
        let lists = attrs.iter().filter(|&meta| is_define_opaque(db, meta));
        lists
            .flat_map(Meta::list)
            .map(|entry| self.resolve_define_opaque_path(db, owner, entry))
            .collect()
    }

    fn resolve_define_opaque_path(
        &self,
        db: &Db,
        owner: DefId,
        entry: Meta<'_>,
    ) -> Result<DefId, Diagnostic> {
        let error = |message| Diagnostic::without_code(message, entry.span());
        let path = entry.path().filter(|_| entry.is_word());
        let path = path.ok_or_else(|| error("expected the path of a type alias"))?;
        let scope = self.krate.scope(db, owner);
        let found = scope.resolve_segments(path.is_global, &path.segments, Namespace::Type);
        let found = found
            .map_err(|unresolved| scope.unresolved_error(&unresolved, "E0425", "type alias"))?;
        match (found.error, found.target) {
            (Some(error), _) => Err(*error),
            (None, BindingTarget::Def(def)) if def.krate() != owner.krate() => {
                Err(error("only the opaque types of this crate can be defined"))
            }
            (None, BindingTarget::Def(def))
                if found.resolved_segment_count == path.segments.len()
                    && may_have_opaques(db, def) =>
            {
                Ok(def)
            }
            _ => Err(error("this item does not contain any opaque types")),
        }
    }
}

impl BodyLowerer<'_> {
    pub(super) fn check_define_opaque(&mut self) {
        let (db, owner) = (self.db, self.body.owner);
        let attrs = self.bodies.krate.attrs(db, owner);
        let Some(attribute) = attrs.iter().find(|&meta| is_define_opaque(db, meta)) else { return };
        self.require_feature(
            "type_alias_impl_trait",
            "`define_opaque` attributes",
            attribute.span(),
        );
        let errors =
            self.bodies.resolve_define_opaque_paths(db, owner).into_iter().filter_map(Result::err);
        self.ty_lowerer.diagnostics.extend(errors);
    }
}

fn is_define_opaque(db: &Db, meta: Meta<'_>) -> bool {
    meta.name().is_some_and(|name| &db[name] == "define_opaque")
}

/// Whether the type of `def` may contain opaque types. A local ADT may have them in its fields,
/// which the type checker searches.
fn may_have_opaques(db: &Db, def: DefId) -> bool {
    db.type_of(def).is_some_and(|ty| {
        ty.has_flags(db, TypeFlags::OPAQUE | TypeFlags::UNKNOWN)
            || matches!(db[ty], core_ir::TyKind::Adt(adt, _) if adt.krate() == def.krate())
    })
}

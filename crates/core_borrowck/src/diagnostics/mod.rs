//! The wording of the borrow checker's errors. Each analysis has its own module here.

mod borrowed_content;
pub(crate) mod conflict_errors;
pub(crate) mod move_errors;
pub(crate) mod mutability_errors;
pub(crate) mod regions;

use core_ir::Db;
use core_ir::mir::{Body, LocalInfo, PlaceRef, ProjectionElem};

/// The description of `place` in backticks, or "value" for a temporary.
pub(crate) fn describe_any_place(db: &Db, body: &Body, place: PlaceRef<'_>) -> String {
    describe_place(db, body, place).map_or_else(|| "value".to_owned(), |text| format!("`{text}`"))
}

/// `place` as the user would write it, such as `self.items[_]` or `*pointer`. `None` if it is part
/// of a temporary.
pub(crate) fn describe_place(db: &Db, body: &Body, place: PlaceRef<'_>) -> Option<String> {
    let (root, name) = find_named_prefix(db, body, place)?;
    let (mut text, mut ty) = (name.to_owned(), root.ty(db, body));
    // A field access or an index dereferences implicitly, so only trailing `*`s are written.
    let (mut deref_count, mut variant_index) = (0, 0);
    for &element in &place.projection[root.projection.len()..] {
        match element {
            ProjectionElem::Deref | ProjectionElem::Downcast(_) => {}
            ProjectionElem::Field(index, _) => {
                let field =
                    db.variant_at(ty, variant_index).and_then(|it| it.fields.get(index as usize));
                text.push('.');
                text += &field.map_or_else(|| index.to_string(), |field| db[field.name].to_owned());
            }
            ProjectionElem::Index(_) => text += "[_]",
            ProjectionElem::ConstantIndex { .. } | ProjectionElem::Subslice { .. } => {
                text += "[..]"
            }
        }
        deref_count = if element == ProjectionElem::Deref { deref_count + 1 } else { 0 };
        variant_index = if let ProjectionElem::Downcast(index) = element { index } else { 0 };
        ty = element.project_ty(db, ty);
    }
    Some("*".repeat(deref_count) + &text)
}

/// The prefix of `place` that is a variable, an upvar or a static, and its name.
fn find_named_prefix<'a, 'p>(
    db: &'a Db,
    body: &Body,
    place: PlaceRef<'p>,
) -> Option<(PlaceRef<'p>, &'a str)> {
    let prefix = |length: usize| PlaceRef {
        projection: &place.projection[..length.min(place.projection.len())],
        ..place
    };
    let (root, name) = match body[place.local].info {
        LocalInfo::User { name, .. } => (prefix(0), name),
        LocalInfo::RefForGuard { name, .. } => (prefix(1), name),
        LocalInfo::StaticRef { def } => (prefix(1), db[def].name),
        _ => (1..=3).map(prefix).find_map(|it| Some((it, body.upvars[it.as_upvar(body)?].name)))?,
    };
    Some((root, &db[name])).filter(|(_, name)| !name.is_empty())
}

//! The conversion of overlaps and orphans.

use solver_core::{coherence as raw, ir};

use super::Converter;
use crate::{Analysis, Orphan, Overlap, OverlapKind};

pub(crate) fn overlap(analysis: &Analysis, overlap: raw::Overlap) -> Overlap {
    let converter = Converter::new(analysis);
    let db = converter.db;
    let kind = match overlap.kind {
        raw::OverlapKind::PositiveAndNegative => OverlapKind::PositiveAndNegative,
        raw::OverlapKind::DuplicateItem(name) => OverlapKind::DuplicateItem(db[name].to_owned()),
        raw::OverlapKind::Unknown(reason) => OverlapKind::Unknown(db[reason].to_owned()),
        _ => OverlapKind::Conflicting,
    };
    let (first, second) = (converter.item(overlap.first), converter.item(overlap.second));
    Overlap { first, second, kind, witness: converter.args(&db[overlap.witness]) }
}

pub(crate) fn orphan(analysis: &Analysis, def: ir::DefId, error: raw::OrphanError) -> Orphan {
    let converter = Converter::new(analysis);
    let uncovered = match error {
        raw::OrphanError::UncoveredParam(ty) => Some(converter.ty(ty)),
        _ => None,
    };
    Orphan { item: converter.item(def), uncovered }
}

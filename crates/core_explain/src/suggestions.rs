//! Notes for a root cause: `on_unimplemented` text, suggested fixes, and impls that nearly apply.

use std::cmp::Reverse;

use core_ir::{Db, DefId, GenericArg, ItemFlags, Polarity, TraitRef, Ty, TyKind};
use core_solve::CandidateSource;

use crate::explainer::Explainer;
use crate::root_cause::FixKind;
use crate::shorten::shorten_sentence;
use crate::wording::{Renderer, is_boilerplate, on_unimplemented};
use crate::{CauseChain, CauseKind, Note, RenderOptions};

/// The maximum number of impls or candidates listed for one cause.
const MAX_LISTED_CANDIDATES: usize = 4;

/// The minimum similarity of self types for an impl to be a near miss.
const SIMILARITY_THRESHOLD: u32 = 2;

impl CauseChain {
    /// The label and the notes of the `on_unimplemented` attribute that is nearest to the leaf.
    pub fn on_unimplemented_notes(&self, db: &Db, options: RenderOptions<'_>) -> Vec<String> {
        let annotated = self.path.iter().rev().filter_map(|it| on_unimplemented(db, it.goal));
        let mut annotated = annotated.filter(|_| self.is_unimplemented());
        let Some((bound, texts)) = annotated.find(|(_, texts)| **texts != Default::default())
        else {
            return Vec::new();
        };
        // The standard library's labels repeat its messages.
        let is_std = db[bound.def.krate()].has_feature(db, "staged_api");
        let first = if is_std { &texts.message } else { &texts.label };
        let templates = first.iter().chain(&texts.notes).filter(|text| !is_boilerplate(text));
        templates.map(|text| Renderer::new(db, options).format_template(text, bound)).collect()
    }

    fn is_unimplemented(&self) -> bool {
        matches!(
            self.kind,
            CauseKind::Unimplemented
                | CauseKind::NegativeImpl(_)
                | CauseKind::PrivateField(_)
                | CauseKind::ProjectionMismatch { .. }
        )
    }
}

impl Explainer<'_> {
    pub(crate) fn collect_notes(&mut self, cause: &CauseChain) -> Vec<Note> {
        let (db, renderer) = (self.db, self.renderer());
        let mut notes = Vec::new();
        let mut note = |text: String, span| notes.push(Note { text, span });
        if let Some(saved_local) = cause.saved_local(self.options) {
            note(
                format!("{} is held across this `.await`", saved_local.describe(db)),
                Some(saved_local.await_span),
            );
        }
        match cause.kind {
            CauseKind::NegativeImpl(def) => {
                note(
                    format!(
                        "{} rules it out",
                        renderer.describe_candidate(CandidateSource::Impl(def))
                    ),
                    Some(db[def].span),
                );
            }
            CauseKind::Ambiguous(ref sources) if sources.len() > 1 => {
                for &source in sources.iter().take(MAX_LISTED_CANDIDATES) {
                    note(
                        format!("{} could apply", renderer.describe_candidate(source)),
                        self.span_of(source),
                    );
                }
            }
            CauseKind::RecursionLimit => {
                let limit = self.solver.limits().recursion_limit.saturating_mul(2);
                note(
                    format!(
                        "if the recursion is finite, `#![recursion_limit = \"{limit}\"]` may be enough"
                    ),
                    None,
                );
            }
            CauseKind::Unknown(_, span @ Some(_)) => {
                note("this source could not be analyzed".to_owned(), span)
            }
            _ => {}
        }
        if cause.is_unimplemented() {
            let texts = cause.on_unimplemented_notes(db, self.options);
            notes.extend(texts.into_iter().map(|text| Note { text, span: None }));
            notes.extend(self.suggest_fix(cause, renderer));
        }
        notes
    }

    fn suggest_fix(&mut self, cause: &CauseChain, renderer: Renderer<'_>) -> Option<Note> {
        let db = self.db;
        let bound = cause.leaf_goal().as_trait(db)?;
        let (text, span) = match (self.classify_fix(cause), db[bound.self_ty(db)]) {
            (FixKind::AddWhereClause, _) => {
                (format!("add `where {}`", renderer.print_term(cause.leaf_goal())), None)
            }
            // If the trait has type arguments, those are as likely to be wrong.
            (FixKind::AddImpl, TyKind::Adt(def, _))
                if self.is_local(def)
                    && db[bound.args].iter().filter_map(|it| it.as_ty()).count() == 1 =>
            {
                let impls = self.solver.impls(db, Some(bound.def)).all(db);
                let is_derived = |&def: &DefId| db[def].flags.contains(ItemFlags::DERIVED);
                let verb = if impls.iter().any(is_derived) { "derive" } else { "implement" };
                let text = format!(
                    "{verb} `{}` for `{}`",
                    renderer.print_term(bound),
                    renderer.print_term(def)
                );
                (text, Some(db[def].span))
            }
            _ => return None,
        };
        Some(Note { text: format!("to fix it, {}", shorten_sentence(&text)), span })
    }

    /// The impls whose headers match and whose bounds fail, then those for similar types.
    pub(crate) fn find_near_misses(&mut self, cause: &CauseChain) -> Vec<Note> {
        let (db, renderer) = (self.db, self.renderer());
        let (CauseKind::Unimplemented, Some(expected)) =
            (&cause.kind, cause.leaf_goal().as_trait(db))
        else {
            return Vec::new();
        };
        let mut found = Vec::new();
        for (source, failed) in self.failed_candidates(cause.leaf().node) {
            let required = self.proof[failed[0].1].goal;
            let is_unstable = |def: DefId| db[def].flags.contains(ItemFlags::UNSTABLE);
            if let (CandidateSource::Impl(def), false) =
                (source, required.def_id(db).is_some_and(is_unstable))
            {
                let required = renderer.print_term(required);
                found.push((def, format!("`{}` needs `{required}`", renderer.print_term(def))));
            }
        }
        let mut similar = self.find_similar_impls(expected);
        similar.retain(|&def| found.iter().all(|&(other, _)| other != def));
        // Shorten it together with the goal, so that items with the same name stay distinct.
        let goal = renderer.print_term(cause.leaf_goal());
        let shorten_with_goal = |def| {
            let both = shorten_sentence(&format!("`{goal}`\n`{}`", renderer.print_term(def)));
            both.lines().last().unwrap_or_default().to_owned()
        };
        let found = found.into_iter().map(|(def, text)| (def, shorten_sentence(&text)));
        let all = found.chain(similar.into_iter().map(|def| (def, shorten_with_goal(def))));
        all.take(MAX_LISTED_CANDIDATES)
            .map(|(def, text)| Note { text, span: Some(db[def].span) })
            .collect()
    }

    fn find_similar_impls(&mut self, expected: TraitRef) -> Vec<DefId> {
        let db = self.db;
        let impls = self.solver.impls(db, Some(expected.def)).all(db);
        let are_few = impls.len() <= MAX_LISTED_CANDIDATES;
        let scored = impls.into_iter().filter_map(|def| {
            let details = db[def].as_impl().filter(|it| it.polarity == Polarity::Positive)?;
            let (actual, expected) = (&db[details.trait_ref?.args], &db[expected.args]);
            let of_self = args_similarity(db, &actual[..1], &expected[..1], 3);
            let is_hidden = db[def].flags.contains(ItemFlags::DO_NOT_RECOMMEND);
            let score = of_self * 4 + args_similarity(db, &actual[1..], &expected[1..], 3);
            (!is_hidden && (are_few || of_self >= SIMILARITY_THRESHOLD))
                .then_some((Reverse(score), def))
        });
        let mut scored: Vec<_> = scored.collect();
        scored.sort_by_key(|&(score, def)| (score, db.stable_id(def.krate()), def.index()));
        scored.into_iter().map(|(_, def)| def).collect()
    }
}

fn args_similarity(db: &Db, actual: &[GenericArg], expected: &[GenericArg], depth: u32) -> u32 {
    let pairs = actual.iter().zip(expected).filter_map(|(a, b)| a.as_ty().zip(b.as_ty()));
    pairs.map(|(actual, expected)| type_similarity(db, actual, expected, depth)).sum()
}

/// A similarity score for two types, comparing at most `depth` levels.
fn type_similarity(db: &Db, actual: Ty, expected: Ty, depth: u32) -> u32 {
    use TyKind::*;
    let Some(depth) = depth.checked_sub(1) else { return 0 };
    match (db[actual], db[expected]) {
        (Param(_), _) => 1,
        _ if actual == expected => 8,
        (Adt(a, a_args), Adt(b, b_args)) if a == b => {
            4 + args_similarity(db, &db[a_args], &db[b_args], depth).min(3)
        }
        (Adt(a, _), Adt(b, _)) if db[a].name == db[b].name => SIMILARITY_THRESHOLD,
        (Ref(_, a, _), Ref(_, b, _)) => type_similarity(db, a, b, depth),
        (Ref(_, a, _), _) => type_similarity(db, a, expected, depth).saturating_sub(1),
        (_, Ref(_, b, _)) => type_similarity(db, actual, b, depth).saturating_sub(1),
        (Int(_), Int(_)) | (Float(_), Float(_)) => SIMILARITY_THRESHOLD,
        (Slice(_) | Array(..), Slice(_) | Array(..)) => SIMILARITY_THRESHOLD,
        (Tuple(a), Tuple(b)) if db[a].len().abs_diff(db[b].len()) <= 1 => SIMILARITY_THRESHOLD,
        _ => 0,
    }
}

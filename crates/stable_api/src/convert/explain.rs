//! The conversion of explanations.

use solver_core::explanation as raw;

use super::{position, verdict};
use crate::explain::{
    Candidate, CandidateKind, Cause, Explanation, Node, Note, Premise, ProofTree,
};
use crate::{Analysis, Item};

pub(crate) fn explanation(analysis: &Analysis, raw: raw::Explanation) -> Explanation {
    Explanation {
        verdict: verdict(raw.verdict),
        summary: raw.summary,
        causes: convert_each(analysis, raw.root_causes, cause),
        proof: ProofTree { roots: raw.roots, nodes: convert_each(analysis, raw.nodes, node) },
    }
}

fn cause(analysis: &Analysis, raw: raw::RootCause) -> Cause {
    Cause {
        summary: raw.summary,
        path: convert_each(analysis, raw.path, premise),
        notes: convert_each(analysis, raw.notes, note),
        near_misses: convert_each(analysis, raw.near_misses, note),
    }
}

fn node(analysis: &Analysis, raw: raw::ReportedGoal) -> Node {
    Node {
        goal: raw.short,
        full_goal: raw.full,
        verdict: verdict(raw.verdict),
        candidates: raw.candidates.map(|candidates| convert_each(analysis, candidates, candidate)),
    }
}

fn candidate(analysis: &Analysis, raw: raw::ReportedCandidate) -> Candidate {
    let (kind, def) = match raw.source {
        raw::CandidateSource::Impl(def) => (CandidateKind::Impl, Some(def)),
        raw::CandidateSource::AliasBound(def) => (CandidateKind::AliasBound, Some(def)),
        raw::CandidateSource::ParamEnv(_) => (CandidateKind::WhereClause, None),
        raw::CandidateSource::Object => (CandidateKind::Object, None),
        raw::CandidateSource::AutoImpl => (CandidateKind::AutoTrait, None),
        _ => (CandidateKind::BuiltIn, None),
    };
    let Note { text, position } = note(analysis, raw.description);
    Candidate {
        kind,
        description: text,
        item: def.map(|def| Item(analysis.owner.wrap(def))),
        position,
        verdict: verdict(raw.verdict),
        is_chosen: raw.is_selected,
        premises: convert_each(analysis, raw.nested_goals, premise),
    }
}

fn premise(analysis: &Analysis, raw: raw::ReportedNestedGoal) -> Premise {
    let position = raw.span.map(|span| position(analysis, span));
    Premise { node: raw.node, reason: raw.reason, position }
}

fn note(analysis: &Analysis, raw: raw::Note) -> Note {
    Note { text: raw.text, position: raw.span.map(|span| position(analysis, span)) }
}

fn convert_each<T, U>(analysis: &Analysis, raw: Vec<T>, convert: fn(&Analysis, T) -> U) -> Vec<U> {
    raw.into_iter().map(|value| convert(analysis, value)).collect()
}

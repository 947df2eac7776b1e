//! Converts an explanation to the tree of an HTML page.

use stable_api::Verdict;
use stable_api::explain::{Candidate, Explanation, Premise};

use crate::location::append_location;
use crate::page::{Edge, Node, NodeStatus, Page};

/// A goal with one candidate is one node. With several, each is a node between the goal and its
/// premises.
pub(super) fn build_page(goal: &str, explanation: &Explanation) -> Page {
    let Explanation { verdict, summary, causes, proof, .. } = explanation;
    let mut nodes = Vec::new();
    let mut candidate_nodes = Vec::new();
    for goal in &proof.nodes {
        let (note, children) = match goal.candidates.as_deref() {
            None => ("not looked into".to_owned(), Vec::new()),
            Some([]) if goal.verdict == Verdict::No => ("no impl applies".to_owned(), Vec::new()),
            Some([only]) => (
                append_location(&format!("by {}", only.description), &only.position),
                build_edges(only),
            ),
            Some(several) => {
                let first = proof.nodes.len() + candidate_nodes.len();
                candidate_nodes.extend(several.iter().map(build_candidate_node));
                (String::new(), (first..first + several.len()).map(Edge::to).collect())
            }
        };
        let (label, detail) = (goal.goal.clone(), goal.full_goal.clone());
        nodes.push(Node { label, detail, note, status: node_status(goal.verdict), children });
    }
    nodes.extend(candidate_nodes);
    let mut notes = Vec::new();
    if let [first, others @ ..] = &causes[..] {
        for (label, entries) in [("Note", &first.notes), ("Near miss", &first.near_misses)] {
            let texts = entries.iter().map(|note| append_location(&note.text, &note.position));
            notes.extend(texts.map(|text| format!("{label}: {text}")));
        }
        notes.extend(others.iter().map(|cause| format!("Also: {}", cause.summary)));
    }
    Page {
        title: goal.to_owned(),
        summary: format!("{verdict}: {summary}"),
        status: node_status(*verdict),
        notes,
        roots: proof.roots.clone(),
        leaves: causes.iter().filter_map(|cause| Some(cause.path.last()?.node)).collect(),
        nodes,
    }
}

fn build_candidate_node(candidate: &Candidate) -> Node {
    let is_outranked = candidate.verdict != Verdict::No && !candidate.is_chosen;
    Node {
        label: candidate.description.replace('`', ""),
        detail: String::new(),
        note: append_location(if is_outranked { "outranked" } else { "" }, &candidate.position),
        status: node_status(candidate.verdict),
        children: build_edges(candidate),
    }
}

fn build_edges(candidate: &Candidate) -> Vec<Edge> {
    let edge = |Premise { node, reason, position, .. }: &Premise| Edge {
        node: *node,
        note: reason
            .as_ref()
            .map(|it| append_location(&format!("for {it}"), position))
            .unwrap_or_default(),
    };
    candidate.premises.iter().map(edge).collect()
}

fn node_status(verdict: Verdict) -> NodeStatus {
    match verdict {
        Verdict::Yes => NodeStatus::Holds,
        Verdict::No => NodeStatus::Fails,
        _ => NodeStatus::Undecided,
    }
}

//! Renders an explanation for the terminal: the root cause, then the path from the goal to it.

use stable_api::Verdict;
use stable_api::check::Finding;
use stable_api::explain::{Candidate, Cause, Explanation, Premise, ProofTree};

use crate::location::append_location;

/// The maximum number of lines in a brief explanation.
const MAX_LINES: usize = 25;

/// The limits on each part of a brief explanation. Together they stay within [`MAX_LINES`].
const BRIEF_LIMITS: Limits = Limits { steps: 9, notes: 4, near_misses: 3 };
const BRIEF_OTHER_CAUSES: usize = 3;
const BRIEF_LEVELS: usize = 4;

const FULL_LIMITS: Limits =
    Limits { steps: usize::MAX, notes: usize::MAX, near_misses: usize::MAX };

/// Deeper goals are not indented any further.
const MAX_INDENT: usize = 40;

#[derive(Clone, Copy)]
struct Limits {
    steps: usize,
    notes: usize,
    near_misses: usize,
}

pub(super) fn render_brief(verdict: &str, values: &[String], explanation: &Explanation) -> String {
    let proof = &explanation.proof;
    let mut lines = render_values(values);
    if let [first, others @ ..] = &explanation.causes[..] {
        lines.extend(render_cause(first, proof, BRIEF_LIMITS));
        let shown = others.iter().take(BRIEF_OTHER_CAUSES);
        lines.extend(shown.map(|cause| format!("also: {}", cause.summary)));
        if others.len() > BRIEF_OTHER_CAUSES {
            lines.push("`--full` lists more causes".to_owned());
        }
    } else {
        // Show as many complete levels as fit, leaving two lines for the header and the footer.
        let is_within_limit = |outline: &Vec<String>| lines.len() + outline.len() + 2 <= MAX_LINES;
        let outlines = (2..=BRIEF_LEVELS).map(|levels| render_outline(proof, levels));
        let shown =
            outlines.take_while(is_within_limit).last().unwrap_or_else(|| render_outline(proof, 1));
        let is_truncated = shown.len() < render_outline(proof, usize::MAX).len();
        lines.extend(shown);
        lines.extend(is_truncated.then(|| "`--full` shows the rest".to_owned()));
    }
    if lines.len() >= MAX_LINES {
        lines.truncate(MAX_LINES - 2);
        lines.push("`--full` shows the rest".to_owned());
    }
    join_lines(verdict, &explanation.summary, &lines)
}

pub(super) fn render_full(verdict: &str, values: &[String], explanation: &Explanation) -> String {
    let proof = &explanation.proof;
    let mut lines = render_values(values);
    for (index, cause) in explanation.causes.iter().enumerate() {
        lines.extend((index > 0).then(|| format!("also: {}", cause.summary)));
        lines.extend(render_cause(cause, proof, FULL_LIMITS));
    }
    lines.extend((!explanation.causes.is_empty()).then(|| "the whole proof:".to_owned()));
    lines.extend(render_outline(proof, usize::MAX));
    join_lines(verdict, &explanation.summary, &lines)
}

/// Renders an `error` of `check` that has no goal.
pub(super) fn render_error(error: &Finding) -> String {
    let notes = error.notes.iter().map(|note| {
        let position = note.place.as_ref().map(|place| place.position.clone());
        format!("note: {}", append_location(&note.message, &position))
    });
    let suggestions = error.suggestions.iter().map(|it| format!("help: {}", it.message));
    let lines: Vec<_> = notes.chain(suggestions).collect();
    join_lines(error.code.as_deref().unwrap_or("error"), &error.message, &lines)
}

fn render_values(values: &[String]) -> Vec<String> {
    let any_is_known = values.iter().any(|value| value != "_");
    values.iter().filter(|_| any_is_known).map(|value| format!("_ = {value}")).collect()
}

/// Joins the lines, replacing control characters so that text from the source cannot add lines or
/// terminal escape sequences.
fn join_lines(verdict: &str, summary: &str, lines: &[String]) -> String {
    let mut text = format!("{verdict}: {}", summary.replace(char::is_control, " "));
    for line in lines {
        text += "\n  ";
        text += &line.replace(char::is_control, " ");
    }
    text
}

fn render_cause(cause: &Cause, proof: &ProofTree, limit: Limits) -> Vec<String> {
    let step = |premise: &Premise| {
        let goal = &proof.nodes[premise.node].goal;
        match &premise.reason {
            Some(reason) => {
                append_location(&format!("needs `{goal}`, for {reason}"), &premise.position)
            }
            None => format!("`{goal}`"),
        }
    };
    let mut lines: Vec<_> = cause.path.iter().map(step).collect();
    if lines.len() == 1 {
        // A path of one step repeats the summary.
        lines.clear();
    } else if lines.len() > limit.steps {
        let skipped = 3..lines.len() + 4 - limit.steps;
        lines.splice(skipped.clone(), [format!("... {} more steps", skipped.len())]);
    }
    for (label, notes, limit) in
        [("note", &cause.notes, limit.notes), ("near miss", &cause.near_misses, limit.near_misses)]
    {
        let shown = notes.iter().take(limit);
        lines.extend(
            shown.map(|note| format!("{label}: {}", append_location(&note.text, &note.position))),
        );
    }
    lines
}

/// Renders the first `levels` levels of `proof`, with one goal or candidate per line.
fn render_outline(proof: &ProofTree, levels: usize) -> Vec<String> {
    enum Entry<'a> {
        Goal(usize),
        Candidate(&'a Candidate),
    }
    let mut lines = Vec::new();
    let mut is_shown = vec![false; proof.nodes.len()];
    let mut pending: Vec<_> = proof.roots.iter().rev().map(|&id| (Entry::Goal(id), 0)).collect();
    let verdict_prefix =
        |verdict| if verdict == Verdict::Yes { String::new() } else { format!("[{verdict}] ") };
    let describe_candidate =
        |it: &Candidate| append_location(&format!("by {}", it.description), &it.position);
    while let Some((entry, level)) = pending.pop() {
        let premises = |it: &Candidate| it.premises.iter().map(|it| Entry::Goal(it.node)).collect();
        let (line, children): (_, Vec<_>) = match entry {
            Entry::Candidate(it) => {
                (verdict_prefix(it.verdict) + &describe_candidate(it), premises(it))
            }
            Entry::Goal(id) => {
                let node = &proof.nodes[id];
                let goal = format!("{}`{}`", verdict_prefix(node.verdict), node.goal);
                let candidates = node.candidates.iter().flatten();
                let candidates =
                    candidates.filter(|it| it.is_chosen || node.verdict != Verdict::Yes);
                match &candidates.collect::<Vec<_>>()[..] {
                    [] => (goal, Vec::new()),
                    _ if std::mem::replace(&mut is_shown[id], true) => {
                        (goal + ", as above", Vec::new())
                    }
                    [only] => (format!("{goal}, {}", describe_candidate(only)), premises(only)),
                    several => (goal, several.iter().map(|it| Entry::Candidate(it)).collect()),
                }
            }
        };
        lines.push("  ".repeat(MAX_INDENT.min(level)) + &line);
        if level + 1 < levels {
            pending.extend(children.into_iter().rev().map(|entry| (entry, level + 1)));
        }
    }
    lines
}

//! Explanations of verdicts: root causes, and the proof tree that they are derived from.
//!
//! All types here are plain serializable data. The texts are human-readable, and their wording may
//! change. The shape of a proof tree follows the solver, and may also change.

use serde::{Deserialize, Serialize};

use crate::{Analysis, Error, Goal, Item, Position, Verdict, convert};

/// The result of [`Analysis::explain`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The verdict that [`Analysis::prove`] returns.
    pub verdict: Verdict,
    /// A one-line summary: the first cause, or the reason why the goal holds.
    pub summary: String,
    /// At most 16 root causes, with the easiest to fix first. Empty if the verdict is `Yes`.
    pub causes: Vec<Cause>,
    /// The goals that the solver evaluated.
    pub proof: ProofTree,
}

/// A root cause: a leaf goal that fails or is undecided.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cause {
    /// A one-line description of the error and its location.
    pub summary: String,
    /// The path from a root to the leaf goal. It skips the private fields of other crates' types.
    pub path: Vec<Premise>,
    /// The notes of the trait's `#[diagnostic::on_unimplemented]`, and other hints.
    pub notes: Vec<Note>,
    /// The impls that come closest to applying.
    pub near_misses: Vec<Note>,
}

/// A message with an optional source position.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Note {
    /// The message.
    pub text: String,
    /// The related position, if it is in a file.
    pub position: Option<Position>,
}

/// The goals that a verdict depends on. Each goal appears once, however many others depend on it,
/// so this is a graph, and it has a cycle where a goal depends on itself.
///
/// It is built breadth-first, and no more goals are expanded once it has
/// [`MAX_SIZE`](Self::MAX_SIZE) nodes. An overflowing branch is expanded only until its pattern
/// repeats.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ProofTree {
    /// The conjuncts of the goal, as indices into `nodes`.
    pub roots: Vec<usize>,
    /// All the goals.
    pub nodes: Vec<Node>,
}

/// A goal in a [`ProofTree`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Node {
    /// The goal with unqualified names. If it is long, its deepest subterms are printed as `..`.
    pub goal: String,
    /// The goal with full paths, truncated after 2,000 bytes.
    pub full_goal: String,
    /// The verdict on this goal alone.
    pub verdict: Verdict,
    /// The candidates that were tried. `None` if this goal was not expanded.
    pub candidates: Option<Vec<Candidate>>,
}

/// One way to prove a goal.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Candidate {
    /// The source of the candidate.
    pub kind: CandidateKind,
    /// A short description, such as an impl header.
    pub description: String,
    /// The impl, or the type that declares the bound. It is not serialized.
    #[serde(skip)]
    pub item: Option<Item>,
    /// The position of its declaration, if that is in a file.
    pub position: Option<Position>,
    /// The verdict of this candidate alone.
    pub verdict: Verdict,
    /// Whether the goal's verdict is based on this candidate. A candidate can hold while another is
    /// preferred.
    pub is_chosen: bool,
    /// The nested goals, without the `Sized` bounds that hold.
    pub premises: Vec<Premise>,
}

/// The kind of a [`Candidate`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CandidateKind {
    /// An impl.
    Impl,
    /// An assumption, or a clause elaborated from one.
    WhereClause,
    /// A bound declared on an associated type or an `impl Trait` type.
    AliasBound,
    /// A bound of a trait object.
    Object,
    /// The auto trait impl that applies if all constituent types implement the trait.
    AutoTrait,
    /// Any other built-in impl.
    BuiltIn,
}

/// A nested goal.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Premise {
    /// The index of the goal in [`ProofTree::nodes`].
    pub node: usize,
    /// Why the goal is required, such as "the field `Session.cache`". `None` for a root.
    pub reason: Option<String>,
    /// The position of that field or bound.
    pub position: Option<Position>,
}

impl Analysis {
    /// Explains the verdict of `goal`. This is slower than [`prove`](Self::prove).
    ///
    /// ```
    /// let source = "struct Session { id: u32, cache: Vec<std::rc::Rc<str>> }";
    /// let analysis = stable_api::Analysis::builder().source("a.rs", source).load()?;
    /// let explanation = analysis.explain(analysis.parse_goal("Session: Send")?)?;
    /// let path = &explanation.causes[0].path;
    /// let goals: Vec<_> = path.iter().map(|step| &explanation.proof.nodes[step.node].goal).collect();
    /// assert_eq!(goals, ["Session: Send", "Vec<Rc<str>>: Send", "Rc<str>: Send"]);
    /// assert_eq!(path[1].position.as_ref().unwrap().to_string(), "a.rs:1:27");
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn explain(&self, goal: Goal) -> Result<Explanation, Error> {
        Ok(convert::explain::explanation(self, self.context.explain(self.owner.resolve(goal.0)?)))
    }

    /// The innermost error of [`check`](Self::check) at the 1-based `line` and `column` of `file`,
    /// or else the first that starts on that line. If it is an unsatisfied goal, its explanation
    /// comes with it.
    #[doc = since!("explain_at")]
    ///
    /// # Errors
    ///
    /// [`Error::Load`] if a project's packages cannot be read.
    #[cfg(core_feature = "explain_at")]
    pub fn explain_at(
        &self,
        file: impl AsRef<std::path::Path>,
        line: u32,
        column: u32,
    ) -> Result<Option<(crate::check::Finding, Option<Explanation>)>, Error> {
        let found =
            self.context.explain_at(file.as_ref(), line, column).map_err(convert::check::error)?;
        Ok(found.map(|(error, explanation)| {
            let explanation = explanation.map(|it| convert::explain::explanation(self, it));
            (convert::check::finding(self, &error), explanation)
        }))
    }
}

impl ProofTree {
    /// The number of goals after which no more are expanded.
    pub const MAX_SIZE: usize = solver_core::explanation::MAX_PROOF_SIZE;

    /// Whether every goal was expanded.
    pub fn is_complete(&self) -> bool {
        self.nodes.iter().all(|node| node.candidates.is_some())
    }
}

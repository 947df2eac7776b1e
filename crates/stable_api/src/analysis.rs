//! [`Analysis`]: the loaded crates and the basic queries.

use solver_core::{Context, ir};

use crate::handle::AnalysisId;
use crate::{
    AnalysisBuilder, Answer, Diagnostic, Environment, Error, Goal, Normalized, ParsedTy, Ty,
    convert,
};

/// A set of loaded crates, with cached query results.
///
/// Reuse one analysis for many queries, from any number of threads. No result depends on earlier
/// queries.
///
/// Interned types are never freed, because a handle may refer to them. A typical goal adds under 1
/// KB. To reclaim that memory, drop the analysis and load a new one.
///
/// ```
/// let analysis = stable_api::Analysis::std()?;
/// let goal = analysis.parse_goal("String: Send")?;
/// let answer = std::thread::scope(|scope| scope.spawn(|| analysis.prove(goal)).join().unwrap())?;
/// assert!(answer.holds());
/// # Ok::<(), stable_api::Error>(())
/// ```
pub struct Analysis {
    pub(crate) owner: AnalysisId,
    pub(crate) context: Context,
}

impl Analysis {
    /// The maximum length in bytes of the text of a goal or a type.
    pub const MAX_QUESTION_LENGTH: usize = solver_core::MAX_QUERY_LENGTH;

    pub(crate) fn new(context: Context) -> Self {
        Self { owner: AnalysisId::unique(), context }
    }

    /// Loads only the standard library. It is built in, so nothing is read from disk.
    pub fn std() -> Result<Self, Error> {
        Self::builder().load()
    }

    /// Returns a builder that selects the crates to load.
    pub fn builder() -> AnalysisBuilder {
        AnalysisBuilder::default()
    }

    /// The diagnostics from loading the source. Goals that they can affect are
    /// [`Unknown`](crate::Verdict::Unknown). This does not type-check. In a project, diagnostics
    /// are appended as queries load more crates.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::builder().source("a.rs", "struct A(B);").load()?;
    /// assert_eq!(analysis.diagnostics()[0].position.to_string(), "a.rs:1:10");
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let diagnostics = self.context.diagnostics().iter();
        let in_project = self.context.project_diagnostics();
        let diagnostics = diagnostics.chain(&in_project);
        diagnostics.map(|diagnostic| convert::diagnostic(self, diagnostic)).collect()
    }

    /// Whether a file that this analysis has read has changed since, or a build script that it
    /// depends on would run again. An analysis never rereads its source, so load a new one if this
    /// returns `true`.
    ///
    /// This costs about one `stat` call for each loaded file of the user's crates.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// assert!(!analysis.is_stale());
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn is_stale(&self) -> bool {
        self.context.is_stale()
    }

    /// Parses `for<PARAMETERS> TYPE: BOUNDS where ASSUMPTIONS`, where the `for` and `where` parts
    /// are optional. Each `_` is an inference variable.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let goal = analysis.parse_goal("for<T> Option<T>: Copy where T: Copy")?;
    /// assert!(analysis.prove(goal)?.holds());
    /// assert!(analysis.parse_goal("Vec<str>: Clone").is_err());
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Question`] if `text` is malformed, has an unresolved name or contains an ill-formed
    /// type. [`Error::Load`] if it names a crate of a project that cargo cannot resolve.
    pub fn parse_goal(&self, text: &str) -> Result<Goal, Error> {
        let goal = self.context.parse_goal(text).map_err(convert::query_error)?;
        Ok(Goal(self.owner.wrap(goal)))
    }

    /// Parses `for<PARAMETERS> TYPE where ASSUMPTIONS`, where the `for` and `where` parts are
    /// optional.
    ///
    /// # Errors
    ///
    /// As for [`parse_goal`](Self::parse_goal).
    pub fn parse_type(&self, text: &str) -> Result<ParsedTy, Error> {
        let (ty, assumptions) = self.context.parse_type(text).map_err(convert::query_error)?;
        let environment = Environment(self.owner.wrap(assumptions));
        Ok(ParsedTy { ty: Ty(self.owner.wrap(ty)), environment })
    }

    /// The environment without assumptions.
    pub fn empty_environment(&self) -> Environment {
        Environment(self.owner.wrap(ir::List::EMPTY))
    }

    /// Whether `goal` holds, and for which values of its `_`s.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let answer = analysis.prove(analysis.parse_goal("String: std::ops::Deref<Target = _>")?)?;
    /// assert!(answer.holds());
    /// assert_eq!(answer.values[0].display(&analysis)?, "str");
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn prove(&self, goal: Goal) -> Result<Answer, Error> {
        Ok(convert::answer(self, self.context.prove(self.owner.resolve(goal.0)?)))
    }

    /// A one-line reason why `goal` fails or is undecided, or `None` if it holds. The text is
    /// human-readable, and its wording may change. This is slower than [`prove`](Self::prove).
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let reason = analysis.reason(analysis.parse_goal("(u8, f32): Eq")?)?;
    /// assert!(reason.is_some_and(|reason| reason.contains("f32")));
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn reason(&self, goal: Goal) -> Result<Option<String>, Error> {
        Ok(self.context.summarize_failure(self.owner.resolve(goal.0)?))
    }

    /// Normalizes the projections in `ty`, as far as `environment` allows.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let parsed = analysis.parse_type("for<T> <Vec<T> as std::ops::Deref>::Target")?;
    /// let ty = analysis.normalize(parsed.ty, parsed.environment)?.ty().unwrap();
    /// assert_eq!(ty.display(&analysis)?, "[T]");
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn normalize(&self, ty: Ty, environment: Environment) -> Result<Normalized, Error> {
        let (ty, assumptions) = (self.owner.resolve(ty.0)?, self.owner.resolve(environment.0)?);
        Ok(convert::normalized(self, self.context.normalize(ty, assumptions)))
    }
}

// Explicit impls, so that these auto traits do not depend on the fields of the linked core. A
// solver that panics is dropped, and leaves no inconsistent state.
impl Unpin for Analysis {}
impl std::panic::UnwindSafe for Analysis {}
impl std::panic::RefUnwindSafe for Analysis {}

impl std::fmt::Debug for Analysis {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Analysis").finish_non_exhaustive()
    }
}

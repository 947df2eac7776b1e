//! Renders causes, candidate sources and goal sources as text.

use std::ops::Range;

use core_ir::{
    Db, DefId, OnUnimplemented, Predicate, PredicateKind, Print, PrintOptions, Span, TraitRef,
    TypeFlags, TypeFoldable, Variant, format_paths,
};
use core_solve::{CandidateSource, GoalSource};

use crate::shorten::{shorten_sentence, shorten_term};
use crate::{CauseChain, CauseKind, CauseLink, RenderOptions};

/// The length in bytes above which even a fully printed term is truncated with `..`.
const MAX_TERM_LENGTH: usize = 2000;

/// For a field chain longer than this, a summary names only the last field.
const MAX_FIELDS: usize = 6;

/// Prints terms in full. Complete sentences are shortened afterwards.
#[derive(Clone, Copy)]
pub(crate) struct Renderer<'a> {
    db: &'a Db,
    options: PrintOptions,
}

impl CauseChain {
    /// The cause and its location, in one line.
    pub fn render_summary(&self, db: &Db, options: RenderOptions<'_>) -> String {
        let (text, path_ranges) = self.summary_with_path_ranges(db, options);
        format_paths(&text, &path_ranges, options.path_formatter)
    }

    /// The summary with unformatted file paths, and their byte ranges in it.
    pub fn summary_with_path_ranges(
        &self,
        db: &Db,
        options: RenderOptions<'_>,
    ) -> (String, Box<[Range<usize>]>) {
        let renderer = Renderer::new(db, options);
        let custom = self.custom_message(renderer);
        let mut text = renderer.describe_cause(self);
        // Each is a phrase, and the span whose file and line follow it.
        let mut locations = Vec::new();
        if let Some((fields, span)) = self.field_chain(db) {
            text += &format!(", in `{fields}`");
            locations.push((" at ".to_owned(), span));
        } else if let (
            [_, .., parent, _],
            CauseKind::Unimplemented | CauseKind::ProjectionMismatch { .. },
            None,
        ) = (&self.path[..], &self.kind, &custom)
            && self.saved_local(options).is_none()
        {
            text += &match parent.source {
                GoalSource::Upvars => ", and a closure or a future captures it".to_owned(),
                _ => format!(", as `{}` requires", renderer.print_term(parent.goal)),
            };
        }
        if let Some(saved_local) = self.saved_local(options) {
            let mut phrase = format!("; {}", saved_local.describe(db));
            if saved_local.span.file == saved_local.await_span.file {
                phrase += &format!(
                    " of line {}",
                    db[saved_local.span.file].line_column(saved_local.span.start).line
                );
            }
            locations.push((phrase + " is held across the `.await` at ", saved_local.await_span));
        }
        let custom = custom.map_or_else(String::new, |message| message + ": ");
        let sanitize = |text: &str| text.replace(char::is_control, " ");
        let mut summary = sanitize(&(custom + &shorten_sentence(&text)));
        let mut path_ranges = Vec::new();
        for (phrase, span) in locations {
            let file = &db[span.file];
            summary += &sanitize(&phrase);
            let start = summary.len();
            summary += &sanitize(&file.path);
            path_ranges.push(start..summary.len());
            summary += &format!(":{}", file.line_column(span.start).line);
        }
        (summary, path_ranges.into())
    }

    /// The `#[diagnostic::on_unimplemented]` message nearest to the leaf. Those of the standard
    /// library, and those that imitate rustc's default, add nothing to the default wording.
    fn custom_message(&self, renderer: Renderer<'_>) -> Option<String> {
        let db = renderer.db;
        if !matches!(
            self.kind,
            CauseKind::Unimplemented
                | CauseKind::ProjectionMismatch { .. }
                | CauseKind::NegativeImpl(_)
        ) {
            return None;
        }
        self.path.iter().rev().find_map(|link| {
            let (bound, texts) = on_unimplemented(db, link.goal)?;
            let message = texts.message.as_ref().filter(|text| !is_boilerplate(text))?;
            let is_std = db[bound.def.krate()].has_feature(db, "staged_api");
            (!is_std).then(|| renderer.format_template(message, bound))
        })
    }

    /// The fields on the path as `Type.field.field`, and the span of the last one.
    fn field_chain(&self, db: &Db) -> Option<(String, Span)> {
        if let CauseKind::Cycle(_) | CauseKind::GrowingTypes(_) | CauseKind::RecursionLimit =
            self.kind
        {
            return None;
        }
        let field_of = |link: &CauseLink| match link.source {
            GoalSource::Field(owner, field_index) => {
                Some((db.variant(owner)?, field_index as usize))
            }
            _ => None,
        };
        let mut fields: Vec<_> = self.path.iter().filter_map(field_of).collect();
        // Omit the standard library's fields, such as `Some.0` of `Option`.
        fields.retain(|&((adt, _), _)| !db[adt.krate()].has_feature(db, "staged_api"));
        let &((_, last), field_index) = fields.last()?;
        let shown = if fields.len() > MAX_FIELDS { &fields[fields.len() - 1..] } else { &fields };
        let ((first, _), _) = shown[0];
        let names =
            shown.iter().map(|&((adt, variant), index)| field_name(db, adt, variant, index));
        let chain = names.fold(db[db[first].name].to_owned(), |chain, name| chain + &name);
        Some((chain, last.fields[field_index].span))
    }
}

impl<'a> Renderer<'a> {
    pub(crate) fn new(db: &'a Db, audience: RenderOptions<'_>) -> Self {
        let options = PrintOptions {
            max_length: MAX_TERM_LENGTH,
            local_crate: audience.local_crate,
            ..PrintOptions::FULL
        };
        Self { db, options }
    }

    pub(crate) fn print_term(self, term: impl Print) -> String {
        self.db.print(term, self.options)
    }

    fn describe_cause(self, cause: &CauseChain) -> String {
        let db = self.db;
        let goal = || self.print_term(cause.leaf_goal());
        match &cause.kind {
            CauseKind::Unimplemented | CauseKind::NegativeImpl(_) => {
                self.describe_failed_goal(cause.leaf_goal())
            }
            CauseKind::PrivateField(part) => {
                format!(
                    "{}, as it holds `{}`",
                    self.describe_failed_goal(cause.leaf_goal()),
                    self.print_term(*part)
                )
            }
            &CauseKind::ProjectionMismatch { alias, actual, expected } => {
                let (actual, expected) = (self.print_term(actual), self.print_term(expected));
                format!("`{}` is `{actual}`, not `{expected}`", self.print_term(alias))
            }
            CauseKind::NotGeneralEnough => {
                format!("`{}` holds for some lifetimes, but not for all", goal())
            }
            &CauseKind::Outlives(long, short) => {
                format!("`{}` may not outlive `{}`", self.print_term(long), self.print_term(short))
            }
            CauseKind::NotDynCompatible(def, reason) => {
                format!("`{}` is not dyn compatible: {reason}", self.print_term(*def))
            }
            CauseKind::Ambiguous(sources) => {
                let has_infer_var =
                    cause.path.iter().any(|link| link.goal.has_flags(db, TypeFlags::TY_INFER));
                let start = if has_infer_var { "it depends on what `_` stands for: " } else { "" };
                match sources.len() {
                    0 | 1 => format!("{start}type annotations are needed to decide `{}`", goal()),
                    count => format!("{start}`{}` could hold in {count} ways", goal()),
                }
            }
            &CauseKind::Cycle(start) => match &cause.path[start + 1..] {
                [next, _, ..] => {
                    format!("`{}` needs itself, by way of `{}`", goal(), self.print_term(next.goal))
                }
                _ => format!("`{}` needs itself", goal()),
            },
            &CauseKind::GrowingTypes(start) => {
                let middle = start.midpoint(cause.path.len() - 1);
                let [first, second] =
                    [start, middle].map(|index| self.print_term(cause.path[index].goal));
                format!("`{first}` needs `{second}`, which needs `{}`, and so on", goal())
            }
            CauseKind::RecursionLimit => format!(
                "the proof of `{}` is deeper than the recursion limit allows",
                self.print_term(cause.path[0].goal)
            ),
            CauseKind::BudgetExhausted => {
                "the work budget ran out, or the work was cancelled".to_owned()
            }
            CauseKind::Unknown(reason, _) => db[*reason].to_owned(),
        }
    }

    fn describe_failed_goal(self, goal: Predicate) -> String {
        let db = self.db;
        match db[goal] {
            PredicateKind::Trait(bound) if !bound.has_escaping_regions(db) => {
                let ty = self.print_term(bound.self_ty(db));
                format!("`{ty}` does not implement `{}`", self.print_term(bound))
            }
            PredicateKind::Trait(bound) if !bound.self_ty(db).has_escaping_regions(db) => {
                let ty = self.print_term(bound.self_ty(db));
                format!("`{ty}` does not implement `{}`", self.print_term(bound.def))
            }
            _ => format!("`{}` does not hold", self.print_term(goal)),
        }
    }

    /// A candidate as a noun phrase.
    pub(crate) fn describe_candidate(self, source: CandidateSource) -> String {
        shorten_sentence(&match source {
            CandidateSource::Impl(def) => format!("`{}`", self.print_term(def)),
            CandidateSource::ParamEnv(clause) => {
                format!("the assumption `{}`", self.print_term(clause))
            }
            CandidateSource::AliasBound(def) if self.db[def].as_opaque().is_some() => {
                "a bound of the `impl Trait` type".to_owned()
            }
            CandidateSource::AliasBound(def) => {
                format!("a bound declared on `{}`", self.db.print_short(def))
            }
            CandidateSource::Object => "a bound of the trait object".to_owned(),
            CandidateSource::AutoImpl => "the rule for auto traits".to_owned(),
            CandidateSource::BuiltinImpl => "a built-in impl".to_owned(),
            CandidateSource::CoherenceUnknowable => {
                "an impl that another crate could add".to_owned()
            }
        })
    }

    /// Describes a goal source as a noun phrase, with the span of its declaration.
    pub(crate) fn describe_goal_source(self, source: GoalSource) -> (Option<String>, Option<Span>) {
        let db = self.db;
        let phrase = match source {
            GoalSource::Root => return (None, None),
            GoalSource::WhereClause(def, span) => {
                let phrase = format!("a bound of `{}`", shorten_term(&self.print_term(def)));
                return (Some(phrase), Some(span));
            }
            GoalSource::Field(owner, field_index) => {
                let Some((adt, variant)) = db.variant(owner) else { return (None, None) };
                let name = field_name(db, adt, variant, field_index as usize);
                let phrase = format!("the field `{}{name}`", &db[db[adt].name]);
                return (Some(phrase), Some(variant.fields[field_index as usize].span));
            }
            GoalSource::Constituent => "a part of the type",
            GoalSource::StructTail => "the last field",
            GoalSource::Upvars => "the captured values",
            GoalSource::CoroutineSavedLocal(..) => "a value held across an `.await`",
            GoalSource::HiddenType(def) => {
                return (Some("the hidden type".to_owned()), Some(db[def].span));
            }
            GoalSource::ReturnType => "the return type",
            GoalSource::WellFormed(_) => "a well-formedness requirement",
            GoalSource::Normalization => "an associated type",
        };
        (Some(phrase.to_owned()), None)
    }

    /// Formats an `on_unimplemented` `template`, substituting the arguments of `bound` for `{Self}`
    /// and the other parameters.
    pub(crate) fn format_template(self, template: &str, bound: TraitRef) -> String {
        let db = self.db;
        let value_of = |name: &str| {
            let mut params = db.all_params_of(bound.def);
            match params.find(|(_, param)| &db[param.name] == name) {
                Some((index, _)) => Some(self.print_term(*db[bound.args].get(index as usize)?)),
                None => matches!(name, "This" | "Trait").then(|| self.print_term(bound.def)),
            }
        };
        let mut text = String::new();
        let mut rest = template;
        while let Some(offset) = rest.find(['{', '}']) {
            text += &rest[..offset];
            let (brace, after) = rest[offset..].split_at(1);
            let placeholder = after.split_once('}').filter(|_| brace == "{");
            let (filled, after) =
                match placeholder.and_then(|(name, after)| Some((value_of(name)?, after))) {
                    Some((value, after)) => (shorten_term(&value), after),
                    None => (brace.to_owned(), after.strip_prefix(brace).unwrap_or(after)),
                };
            text += &filled;
            rest = after;
        }
        text + rest
    }
}

pub(crate) fn on_unimplemented(db: &Db, goal: Predicate) -> Option<(TraitRef, &OnUnimplemented)> {
    let bound = goal.as_trait(db)?;
    Some((bound, &db[bound.def].as_trait()?.on_unimplemented))
}

pub(crate) fn is_boilerplate(message: &str) -> bool {
    message.starts_with("the trait bound `")
}

/// `.name`, after the variant's name if the field is an enum's.
fn field_name(db: &Db, adt: DefId, variant: &Variant, field_index: usize) -> String {
    let name = &db[variant.fields[field_index].name];
    if variant.def == adt { format!(".{name}") } else { format!(".{}.{name}", &db[variant.name]) }
}

//! The responses of the `conditions` and `impls` commands, which are lists.

use std::fmt;

use serde::Serialize;
use stable_api::{Alternative, Analysis, Doubt, Error, Item, Position, Source, Subject, Verdict};

use crate::status::Status;

/// The response to one `conditions` or `impls` query.
pub(crate) struct Listing {
    pub(crate) status: Status,
    /// Each is one object in JSON.
    pub(crate) entries: Vec<Entry>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Entry {
    Conditions {
        /// `always`, `never`, `conditional`, or the verdict if the goal is undecided.
        holds: &'static str,
        alternatives: Vec<Condition>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    Implemented {
        #[serde(rename = "trait")]
        bound: String,
        #[serde(flatten)]
        condition: Condition,
        source: &'static str,
        #[serde(flatten)]
        position: Option<Position>,
    },
    Undecided {
        #[serde(rename = "trait")]
        path: String,
        verdict: Verdict,
        reason: String,
    },
    Impl {
        #[serde(rename = "impl")]
        header: String,
        #[serde(flatten)]
        position: Position,
    },
}

/// An [`Alternative`], rendered as strings.
#[derive(Serialize)]
pub(crate) struct Condition {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    fresh: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    equalities: Vec<Equality>,
    bounds: Vec<String>,
}

#[derive(Serialize)]
struct Equality {
    parameter: String,
    value: String,
}

pub(crate) fn list_conditions(analysis: &Analysis, text: &str) -> Result<Listing, Error> {
    let conditions = analysis.conditions(analysis.parse_open_goal(text)?)?;
    let (holds, status) = match &conditions.doubt {
        Some(doubt) => (doubt.verdict.as_str(), Status::Undecided),
        None if conditions.is_always() => ("always", Status::Yes),
        None if conditions.is_never() => ("never", Status::No),
        None => ("conditional", Status::Yes),
    };
    let alternatives = conditions.alternatives.iter().map(|it| Condition::new(analysis, it));
    let alternatives = alternatives.collect::<Result<_, _>>()?;
    let reason = conditions.doubt.map(|doubt| doubt.reason);
    Ok(Listing { status, entries: vec![Entry::Conditions { holds, alternatives, reason }] })
}

pub(crate) fn list_impls(analysis: &Analysis, text: &str) -> Result<Listing, Error> {
    let mut entries = Vec::new();
    let mut status = Status::Yes;
    match analysis.parse_subject(text)? {
        Subject::Trait(pattern) => {
            for item in analysis.impls_matching(pattern)? {
                let (header, position) = (item.display(analysis)?, item.position(analysis)?);
                entries.push(Entry::Impl { header, position });
            }
            if let Some(doubt) = analysis.missing_impls(pattern.item(analysis)?)? {
                status = Status::Undecided;
                entries.push(Entry::undecided(analysis, pattern.item(analysis)?, doubt)?);
            }
        }
        Subject::Type(parsed) => {
            let traits = analysis.traits_of(parsed.ty, parsed.environment)?;
            for found in &traits.implemented {
                let (source, item) = describe_source(found.source);
                entries.push(Entry::Implemented {
                    bound: found.display_trait(analysis)?,
                    condition: Condition::new(analysis, &found.condition)?,
                    source,
                    position: item.map(|item| item.position(analysis)).transpose()?,
                });
            }
            entries.sort_by_cached_key(ToString::to_string);
            for (item, doubt) in traits.undecided {
                status = Status::Undecided;
                entries.push(Entry::undecided(analysis, item, doubt)?);
            }
        }
        _ => status = Status::Undecided,
    }
    Ok(Listing { status, entries })
}

/// The JSON name of `source`, and the item that declares it.
fn describe_source(source: Source) -> (&'static str, Option<Item>) {
    match source {
        Source::Impl(item) => ("impl", Some(item)),
        Source::AliasBound(item) => ("alias_bound", Some(item)),
        Source::WhereClause(_) => ("where_clause", None),
        Source::Object => ("object", None),
        Source::AutoImpl => ("auto_impl", None),
        _ => ("built_in", None),
    }
}

impl Entry {
    fn undecided(analysis: &Analysis, item: Item, doubt: Doubt) -> Result<Self, Error> {
        let Doubt { verdict, reason, .. } = doubt;
        Ok(Self::Undecided { path: item.path(analysis)?, verdict, reason })
    }
}

impl Condition {
    fn new(analysis: &Analysis, alternative: &Alternative) -> Result<Self, Error> {
        let equality = |it: &stable_api::Equality| {
            let (parameter, value) = (it.parameter.display(analysis)?, it.value.display(analysis)?);
            Ok(Equality { parameter, value })
        };
        let fresh = alternative.fresh.iter().map(|param| param.display(analysis));
        Ok(Self {
            fresh: fresh.collect::<Result<_, _>>()?,
            equalities: alternative
                .equalities
                .iter()
                .map(equality)
                .collect::<Result<_, Error>>()?,
            bounds: analysis.display_clauses(&alternative.bounds)?,
        })
    }

    fn requirements(&self) -> String {
        let equalities =
            self.equalities.iter().map(|it| format!("{} = {}", it.parameter, it.value));
        equalities.chain(self.bounds.iter().cloned()).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Conditions { holds: word @ ("always" | "never"), .. } => f.write_str(word),
            Self::Conditions { holds, alternatives, reason } => {
                let line = |condition: &Condition| match &condition.fresh[..] {
                    [] => condition.requirements(),
                    fresh => format!("{} for some {}", condition.requirements(), fresh.join(", ")),
                };
                let doubt = reason.iter().map(|reason| format!("{holds}: {reason}"));
                let lines: Vec<_> = alternatives.iter().map(line).chain(doubt).collect();
                f.write_str(&lines.join("\nor "))
            }
            Self::Implemented { bound, condition, .. } => match &*condition.requirements() {
                "" => f.write_str(bound),
                requirements => write!(f, "{bound} where {requirements}"),
            },
            Self::Undecided { path, verdict, reason } => write!(f, "{verdict}: {path}: {reason}"),
            Self::Impl { header, .. } => f.write_str(header),
        }
    }
}

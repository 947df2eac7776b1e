//! Compares the public APIs of two crates of one analysis.
//!
//! Every rule asks whether code that was valid for the old item is valid for the new one. Types are
//! first translated, by replacing each old item with its *counterpart*. Take these versions:
//!
//! ```text
//! old   pub struct Reader;       pub fn open<P: Display>(path: P) -> Reader
//! new   pub struct FileReader;   pub fn open<Q: ToString>(path: Q) -> FileReader
//!       pub use FileReader as Reader;
//! ```
//!
//! 1. `names` walks both module trees. The path `Reader` makes `FileReader` the counterpart of the
//!    old `Reader`, and both pairs of items are queued.
//! 2. `signature` takes any `P` with `P: Display`, and infers `Q = P`. The solver proves
//!    `P: ToString`, and that the result is a subtype of the translated `Reader`.
//! 3. A type that a signature exposes is queued too, even if it has no public path.
//! 4. `impls` requires each impl whose header has only compared or foreign items to hold still.
//!
//! Steps 2 to 4 repeat until no item is queued.

mod adt;
mod attributes;
mod auto_traits;
mod counterparts;
mod generics;
mod impls;
mod inherent;
mod layout;
mod macros;
mod names;
mod new_impls;
mod obligations;
mod signature;
mod traits;
mod values;
mod variants;

use std::collections::{HashMap, HashSet, VecDeque};

use stable_api::{Analysis, Crate, Item, ItemKind, Predicate, Ty};

use self::counterparts::Counterparts;
use crate::error::QueryResult;
use crate::known_items::KnownItems;
use crate::render::{Printer, Usage};
use crate::surface::{Surface, join_path};
use crate::{Change, ChangeKind, Declaration, Error};

/// The changes from the crate `old` to the crate `new`, sorted by the size of the release that they
/// need and then by item. See [`AnalysisBuilder::baseline`](stable_api::AnalysisBuilder::baseline).
///
/// # Errors
///
/// [`Error::InvalidSource`] if the items of a version have an error.
pub fn compare_crates(analysis: &Analysis, old: Crate, new: Crate) -> Result<Vec<Change>, Error> {
    let mut changes = Vec::new();
    if old == new {
        return Ok(changes);
    }
    for (version, krate) in [("baseline", old), ("current", new)] {
        // A Cargo feature that needs a nightly toolchain has an API all the same.
        let is_invalid = |error: &stable_api::Diagnostic| error.code.as_deref() != Some("E0554");
        if let Some(error) = krate.load_errors(analysis)?.into_iter().find(is_invalid) {
            return Err(Error::InvalidSource { version, error });
        }
        for source in krate.unanalyzed_sources(analysis)? {
            let message =
                format!("the {version} version has unanalyzed source at {}", source.position);
            let change = Change::new(ChangeKind::UnanalyzedSource, krate.name(analysis)?, message);
            changes.push(Change { undecided: Some(source.message), ..change });
        }
    }
    let versions = Versions {
        known: KnownItems::find(analysis)?,
        old: Surface::collect(analysis, old, new)?,
        new: Surface::collect(analysis, new, old)?,
    };
    let mut comparison = Comparison {
        analysis,
        known: &versions.known,
        old: &versions.old,
        new: &versions.new,
        is_new_complete: new.unanalyzed_sources(analysis)?.is_empty(),
        counterparts: Counterparts::default(),
        compared: HashSet::new(),
        compared_new: HashSet::new(),
        queue: VecDeque::new(),
        impls_by_crate: HashMap::new(),
        changes,
    };
    comparison.compare_all()?;
    let mut changes = comparison.changes;
    changes.sort_by(|a, b| {
        (b.required_update, &a.item, a.kind, &a.message).cmp(&(
            a.required_update,
            &b.item,
            b.kind,
            &b.message,
        ))
    });
    changes.dedup_by(|a, b| (a.kind, &a.item, &a.message) == (b.kind, &b.item, &b.message));
    Ok(changes)
}

struct Versions {
    known: KnownItems,
    old: Surface,
    new: Surface,
}

struct Comparison<'a> {
    analysis: &'a Analysis,
    known: &'a KnownItems,
    old: &'a Surface,
    new: &'a Surface,
    /// Whether an item that is not found in the new version is certainly not there.
    is_new_complete: bool,
    counterparts: Counterparts,
    /// The old items of the public API that have been queued, and their counterparts.
    compared: HashSet<Item>,
    compared_new: HashSet<Item>,
    queue: VecDeque<Pair>,
    impls_by_crate: HashMap<Crate, Vec<Item>>,
    changes: Vec<Change>,
}

/// An item in both versions.
#[derive(Clone)]
struct Pair {
    old: Item,
    new: Item,
    /// Its public path, or else the path of its definition.
    path: String,
}

/// The item that a change is about, in the versions that have it.
struct Subject<'p> {
    path: &'p str,
    old: Option<Item>,
    new: Option<Item>,
}

/// A change before its declarations and its witness are printed.
struct Finding {
    kind: ChangeKind,
    message: String,
    usage: Option<Usage>,
    undecided: Option<String>,
}

impl Pair {
    fn select_member(&self, analysis: &Analysis, old: Item, new: Item) -> QueryResult<Self> {
        Ok(Self { old, new, path: join_path(&self.path, old.name(analysis)?) })
    }
}

impl<'p> From<&'p Pair> for Subject<'p> {
    fn from(pair: &'p Pair) -> Self {
        Self { path: &pair.path, old: Some(pair.old), new: Some(pair.new) }
    }
}

impl Finding {
    fn new(kind: ChangeKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), usage: None, undecided: None }
    }

    fn with_usage(self, usage: Usage) -> Self {
        Self { usage: Some(usage), ..self }
    }
}

impl Comparison<'_> {
    fn compare_all(&mut self) -> QueryResult<()> {
        self.compare_names()?;
        let mut checked_impls = HashSet::new();
        loop {
            while let Some(pair) = self.queue.pop_front() {
                let result = self.compare_pair(&pair);
                self.recover(&pair, result)?;
            }
            if !self.compare_public_impls(&mut checked_impls)? {
                break;
            }
        }
        self.find_new_impls()?;
        self.compare_link_names()
    }

    fn compare_pair(&mut self, pair: &Pair) -> QueryResult<()> {
        self.compare_attributes(pair)?;
        match pair.old.kind(self.analysis)? {
            ItemKind::Struct | ItemKind::Enum | ItemKind::Union => self.compare_adts(pair),
            ItemKind::TypeAlias => self.compare_aliases(pair),
            ItemKind::Trait => self.compare_traits(pair),
            ItemKind::Function | ItemKind::Const | ItemKind::Static => self.compare_values(pair),
            ItemKind::Macro => self.compare_macros(pair),
            _ => Ok(()),
        }
    }

    /// Reports a comparison as undecided if the analysis rejected one of its terms.
    fn recover<'p>(
        &mut self,
        subject: impl Into<Subject<'p>>,
        result: QueryResult<()>,
    ) -> QueryResult<()> {
        let Err(stable_api::Error::Build(error)) = result else { return result };
        let finding =
            Finding::new(ChangeKind::TypeChanged, "the two versions could not be compared");
        self.report(subject, Finding { undecided: Some(error.message), ..finding })
    }

    fn report<'p>(&mut self, subject: impl Into<Subject<'p>>, finding: Finding) -> QueryResult<()> {
        let (Subject { path, old, new }, analysis) = (subject.into(), self.analysis);
        let declare = |item: Item| -> QueryResult<Declaration> {
            let signature = Printer::new(analysis, self.known, None).print_declaration(item)?;
            Ok(Declaration { signature, position: item.position(analysis)? })
        };
        let Finding { kind, message, usage, mut undecided } = finding;
        if kind == ChangeKind::ItemRemoved && !self.is_new_complete {
            undecided = Some("unanalyzed source may declare it".to_owned());
        }
        let witness = match (&usage, old, new) {
            (Some(usage @ Usage::Overlap { .. }), _, Some(item)) => {
                Printer::new(analysis, self.known, Some(self.new))
                    .write_witness(item, path, usage)?
            }
            (Some(usage), Some(item), _) => Printer::new(analysis, self.known, Some(self.old))
                .write_witness(item, path, usage)?,
            _ => None,
        };
        let (old, new) = (old.map(declare).transpose()?, new.map(declare).transpose()?);
        self.changes.push(Change {
            undecided,
            old,
            new,
            witness,
            ..Change::new(kind, path, message)
        });
        Ok(())
    }

    /// The public path of an old item, or else the path of its definition.
    fn describe_path(&self, item: Item) -> QueryResult<String> {
        self.old.path(item).map_or_else(|| item.path(self.analysis), |path| Ok(path.text.clone()))
    }

    fn describe_predicate(&self, predicate: Predicate) -> QueryResult<String> {
        Printer::new(self.analysis, self.known, None).print_predicate(predicate)
    }

    /// ``from `old` to `new` ``, with full paths if the names do not tell the types apart.
    fn describe_transition(&self, old: Ty, new: Ty) -> QueryResult<String> {
        let analysis = self.analysis;
        let print = |ty, surface| Printer::new(analysis, self.known, surface).print_ty(ty);
        let mut texts = (print(old, None)?, print(new, None)?);
        if texts.0 == texts.1 {
            texts = (print(old, Some(self.old))?, print(new, Some(self.new))?);
        }
        let note = if texts.0 == texts.1 { " of another version of a dependency" } else { "" };
        Ok(format!("from `{}` to `{}`{note}", texts.0, texts.1))
    }
}

//! Parses a crate's files and bodies speculatively on a second thread.
//!
//! The collector still reads each file itself, and uses a prefetched tree only if the text is
//! identical, so no result depends on timing.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};

use core_ir::{CrateId, Db, DefId, FileId};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::CrateInput;
use crate::source_file::ParsedSource;
use core_syntax::{Node, SyntaxTree, ast};

/// The batch size for bodies. Waking a thread costs more than parsing one body.
const BODIES_PER_REQUEST: usize = 128;

/// The prefetched files and bodies that have not been taken yet.
#[derive(Default)]
pub(crate) struct ParseCache {
    /// A slot is locked while its file is being parsed.
    files: Mutex<FxHashMap<PathBuf, Arc<Mutex<Slot>>>>,
    bodies: Mutex<FxHashMap<DefId, SyntaxTree>>,
}

#[derive(Default)]
enum Slot {
    #[default]
    Empty,
    Ready(String, ParsedSource),
    Taken,
}

/// The collector's end of the channel. Dropping it stops the `Prefetcher`.
pub(crate) struct PrefetchSender<'t> {
    sender: Sender<PrefetchRequest<'t>>,
    bodies: Vec<(DefId, ast::Body<'t>)>,
}

/// The prefetch thread's end of the channel.
pub(crate) struct Prefetcher<'t>(Receiver<PrefetchRequest<'t>>);

enum PrefetchRequest<'t> {
    /// The directories of modules, in the order in which the collector will need them.
    Modules(Vec<PathBuf>),
    Bodies(Vec<(DefId, ast::Body<'t>)>),
}

impl ParseCache {
    /// Takes the tree of `path` if it was parsed from `text`, and assigns it the id `file`. The
    /// file is not prefetched after this call.
    pub(crate) fn take_file(&self, path: &Path, text: &str, file: FileId) -> Option<ParsedSource> {
        let slot = std::mem::replace(&mut *self.slot(path).lock(), Slot::Taken);
        let Slot::Ready(prefetched_text, mut parsed) = slot else { return None };
        parsed.tree.set_file(file);
        parsed.lexer_errors.iter_mut().for_each(|error| error.span.file = file);
        (prefetched_text == text).then_some(parsed)
    }

    pub(crate) fn take_body(&self, function: DefId) -> Option<SyntaxTree> {
        self.bodies.lock().remove(&function)
    }

    fn slot(&self, path: &Path) -> Arc<Mutex<Slot>> {
        self.files.lock().entry(path.to_owned()).or_default().clone()
    }

    /// Parses the file of the module that owns `directory`, and returns the directories of its
    /// submodules.
    fn prefetch_module(
        &self,
        db: &Db,
        input: &CrateInput,
        krate: CrateId,
        directory: &Path,
    ) -> Vec<PathBuf> {
        for path in [directory.with_extension("rs"), directory.join("mod.rs")] {
            let slot = self.slot(&path);
            let mut slot = slot.lock();
            let Slot::Empty = *slot else { break };
            // Bypasses `input.files`, which may record each read as a dependency of the crate. Only
            // regular files are opened, because opening a pipe can block indefinitely.
            let text = path.is_file().then(|| std::fs::read_to_string(&path));
            let Some(Ok(text)) = text else { continue };
            let parsed = ParsedSource::new(db, input, &path, &text, FileId::new(krate, 0));
            let names = declared_modules(db, input, parsed.tree.root());
            let directories = names.map(|name| directory.join(name)).collect();
            *slot = Slot::Ready(text, parsed);
            return directories;
        }
        Vec::new()
    }
}

impl<'t> PrefetchSender<'t> {
    pub(crate) fn new() -> (Self, Prefetcher<'t>) {
        let (sender, receiver) = channel();
        (Self { sender, bodies: Vec::new() }, Prefetcher(receiver))
    }

    /// Requests the files of the modules that are declared in `list`.
    pub(crate) fn request_modules(
        &self,
        db: &Db,
        input: &CrateInput,
        list: Node<'t>,
        directory: impl Fn() -> PathBuf,
    ) {
        let directories = declared_modules(db, input, list).map(|name| directory().join(name));
        let directories: Vec<_> = directories.collect();
        if !directories.is_empty() {
            self.send(PrefetchRequest::Modules(directories));
        }
    }

    pub(crate) fn request_body(&mut self, function: DefId, body: ast::Body<'t>) {
        self.bodies.push((function, body));
        if self.bodies.len() == BODIES_PER_REQUEST {
            let bodies = std::mem::take(&mut self.bodies);
            self.send(PrefetchRequest::Bodies(bodies));
        }
    }

    fn send(&self, request: PrefetchRequest<'t>) {
        // The receiver is gone if no thread was available, or if it panicked. A panic is propagated
        // later.
        self.sender.send(request).ok();
    }
}

impl Prefetcher<'_> {
    /// Parses files in reverse order, to avoid duplicating the collector's work, and parses bodies
    /// whenever no file is queued.
    pub(crate) fn run(self, db: &Db, input: &CrateInput, krate: CrateId, parse_cache: &ParseCache) {
        let (mut directories, mut bodies) = (VecDeque::new(), VecDeque::new());
        loop {
            let request = match directories.is_empty() && bodies.is_empty() {
                true => self.0.recv().map_err(TryRecvError::from),
                false => self.0.try_recv(),
            };
            match request {
                Ok(PrefetchRequest::Modules(requested)) => {
                    requested
                        .into_iter()
                        .rev()
                        .for_each(|directory| directories.push_front(directory));
                }
                Ok(PrefetchRequest::Bodies(requested)) => bodies.extend(requested),
                Err(TryRecvError::Disconnected) => return,
                Err(TryRecvError::Empty) => {
                    if let Some(directory) = directories.pop_back() {
                        directories
                            .extend(parse_cache.prefetch_module(db, input, krate, &directory));
                    } else if let Some((function, body)) = bodies.pop_front() {
                        let tree = body.parse(&db.symbols);
                        parse_cache.bodies.lock().insert(function, tree);
                    }
                }
            }
        }
    }
}

/// The name of each enabled `mod name;` among the children of `list`.
fn declared_modules<'a>(
    db: &'a Db,
    input: &'a CrateInput,
    list: Node<'a>,
) -> impl Iterator<Item = &'a str> {
    list.children()
        .filter_map(Node::cast::<ast::Module<'_>>)
        .filter(|it| it.item_list().is_none() && input.cfg.is_enabled(it.node(), &db.symbols))
        .filter_map(|module| Some(&db[module.name()?.symbol]))
}

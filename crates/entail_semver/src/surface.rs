//! The items that another crate can name through one version of a crate.

use std::collections::{HashMap, HashSet, VecDeque};

use stable_api::{Analysis, Crate, Item, ItemKind, Visibility};

use crate::error::QueryResult;
use crate::inspect::{are_hiding, as_adt, has_attribute, has_doc_argument, is_hidden};

/// One version of a crate.
pub(crate) struct Surface {
    pub(crate) krate: Crate,
    /// The crate and its transitive dependencies.
    pub(crate) crates: HashSet<Crate>,
    /// The shortest path of each item, preferring those of the public API.
    paths: HashMap<Item, PublicPath>,
}

#[derive(Clone)]
pub(crate) struct PublicPath {
    pub(crate) text: String,
    /// Whether the item or a segment of the path is hidden.
    pub(crate) is_hidden: bool,
}

/// A `pub` name of a module.
pub(crate) struct Export {
    pub(crate) name: String,
    pub(crate) namespace: Namespace,
    pub(crate) item: Item,
    pub(crate) is_hidden: bool,
    /// Whether the import, as opposed to the item, is deprecated.
    pub(crate) is_deprecated: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Namespace {
    Type,
    Value,
    Macro,
}

impl Surface {
    /// Does not enter the modules of the crates that `other` also depends on, which cannot differ.
    pub(crate) fn collect(analysis: &Analysis, krate: Crate, other: Crate) -> QueryResult<Self> {
        let (root, other_crates) = (krate.root(analysis)?, list_crates(analysis, other)?);
        let mut paths = HashMap::new();
        let root_path =
            PublicPath { text: escape_keyword(krate.name(analysis)?), is_hidden: false };
        let (mut visible, mut hidden) = (VecDeque::from([(root, root_path)]), VecDeque::new());
        let mut aliases = Vec::new();
        while let Some((item, path)) = visible.pop_front().or_else(|| hidden.pop_front()) {
            if paths.contains_key(&item) {
                continue;
            }
            match item.kind(analysis)? {
                ItemKind::Module if !other_crates.contains(&item.krate(analysis)?) => {
                    for export in list_exports(analysis, item)? {
                        let is_hidden = path.is_hidden || export.is_hidden;
                        let text = join_path(&path.text, &export.name);
                        let queue = if is_hidden { &mut hidden } else { &mut visible };
                        queue.push_back((export.item, PublicPath { text, is_hidden }));
                    }
                }
                ItemKind::TypeAlias => aliases.push((item, path.clone())),
                _ => {}
            }
            paths.insert(item, path);
        }
        for (alias, path) in aliases {
            if let Some(adt) = find_renamed_adt(analysis, alias)?
                && adt.public_path(analysis)?.is_none()
            {
                paths.entry(adt).or_insert(path);
            }
        }
        Ok(Self { krate, crates: list_crates(analysis, krate)?, paths })
    }

    pub(crate) fn path(&self, item: Item) -> Option<&PublicPath> {
        self.paths.get(&item)
    }

    /// The items whose shortest path is `text`.
    pub(crate) fn find_items(&self, text: &str) -> impl Iterator<Item = Item> {
        self.paths.iter().filter(move |(_, path)| path.text == text).map(|(&item, _)| item)
    }

    /// Whether the public API of this crate, or of the dependency that defines `item`, names it.
    pub(crate) fn is_public(&self, analysis: &Analysis, item: Item) -> QueryResult<bool> {
        if self.path(item).is_some_and(|path| !path.is_hidden) {
            return Ok(true);
        }
        Ok(item.krate(analysis)? != self.krate
            && item.public_path(analysis)?.is_some()
            && !is_hidden(analysis, item)?
            && !item.is_unstable(analysis)?)
    }
}

impl Namespace {
    pub(crate) fn from_kind(kind: ItemKind) -> Self {
        match kind {
            ItemKind::Macro => Self::Macro,
            ItemKind::Function | ItemKind::Const | ItemKind::Static => Self::Value,
            _ => Self::Type,
        }
    }
}

pub(crate) fn list_exports(analysis: &Analysis, module: Item) -> QueryResult<Vec<Export>> {
    let mut exports = Vec::new();
    for name in module.names(analysis)? {
        if name.visibility != Visibility::Public || name.item.is_unstable(analysis)? {
            continue;
        }
        let attributes = module.import_attributes(analysis, &name)?;
        let is_deprecated = has_attribute(&attributes, "deprecated");
        let shows_item = is_deprecated || has_doc_argument(&attributes, "inline");
        exports.push(Export {
            namespace: Namespace::from_kind(name.item.kind(analysis)?),
            is_hidden: are_hiding(&attributes) || !shows_item && is_hidden(analysis, name.item)?,
            is_deprecated,
            item: name.item,
            name: name.name,
        });
    }
    exports.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(exports)
}

pub(crate) fn join_path(parent: &str, name: &str) -> String {
    format!("{parent}::{}", escape_keyword(name))
}

/// `name` as an identifier of edition 2024.
pub(crate) fn escape_keyword(name: &str) -> String {
    const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else \
        enum extern false final fn for gen if impl in let loop macro match mod move mut override \
        priv pub ref return static struct trait true try type typeof unsafe unsized use virtual \
        where while yield";
    if KEYWORDS.split(' ').any(|it| it == name) { format!("r#{name}") } else { name.to_owned() }
}

fn list_crates(analysis: &Analysis, root: Crate) -> QueryResult<HashSet<Crate>> {
    let (mut crates, mut pending) = (HashSet::new(), vec![root]);
    while let Some(krate) = pending.pop() {
        if crates.insert(krate) {
            pending.extend(krate.dependencies(analysis)?);
        }
    }
    Ok(crates)
}

/// The type that `alias` is another name of: one that takes exactly the parameters of `alias`.
fn find_renamed_adt(analysis: &Analysis, alias: Item) -> QueryResult<Option<Item>> {
    let Some(ty) = alias.ty(analysis)? else { return Ok(None) };
    let Some((adt, args)) = as_adt(analysis, ty)? else { return Ok(None) };
    let args = args.iter().map(|arg| arg.display(analysis)).collect::<QueryResult<Vec<_>>>()?;
    Ok(alias.generics(analysis)?.iter().map(|param| &param.name).eq(&args).then_some(adt))
}

//! A crate after macro expansion and name resolution.

use std::path::PathBuf;
use std::sync::Arc;

use core_ir::{
    CrateHeader, CrateId, Db, DefId, Item, ItemKind, SourceFile, Span, Symbol, Visibility, sym,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::CrateInput;
use crate::CrateKind;
use crate::expander::Expanders;
use crate::item_scope::ItemScope;
use crate::prefetch::ParseCache;
use crate::textual::{TextualScope, TextualScopes};
use core_expand::{DefinitionSite, Hygiene};
use core_ir::Diagnostic;
use core_syntax::cfg::Attrs;
use core_syntax::{Entry, Node, NodeId, ShapeCache, SyntaxTree, Token, ast};

/// Every definition of a crate with its syntax, and the names in each module. It is `Sync`.
pub struct ResolvedCrate {
    pub id: CrateId,
    pub input: CrateInput,
    /// The crate-wide data that its index stores: dependencies, preludes and features.
    pub header: CrateHeader,
    /// The line table of each source file, by file index.
    pub files: Vec<SourceFile>,
    /// The path of each of `files`.
    pub paths: Vec<PathBuf>,
    /// The errors found by parsing, expansion and import resolution.
    pub diagnostics: Vec<Diagnostic>,
    /// The syntax contexts of the macros that were expanded during item collection.
    pub hygiene: Hygiene,
    pub(crate) defs: Vec<Def>,
    pub(crate) trees: Arc<SyntaxTrees>,
    /// The names in each module, block and enum.
    pub(crate) item_scopes: FxHashMap<DefId, ItemScope>,
    pub(crate) textual_scopes: TextualScopes,
    pub(crate) expanders: Expanders,
    pub(crate) definition_sites: FxHashMap<NodeKey, DefinitionSite>,
    /// The range of syntax contexts that each expansion of a local `macro` item created, in
    /// ascending order.
    pub(crate) macro_contexts: Vec<(std::ops::Range<u32>, DefId)>,
    /// The macros of `#[macro_use] extern crate`.
    pub(crate) macro_prelude: FxHashMap<Symbol, DefId>,
    /// The tool names that can start an inert attribute.
    pub(crate) tools: FxHashSet<Symbol>,
    /// The helper attributes of all derives resolved so far.
    pub(crate) derive_helpers: FxHashSet<Symbol>,
    /// For each file whose delimiters are unbalanced, the span of its first error.
    pub(crate) delimiter_errors: Vec<Span>,
    /// The modules of other crates in which to look for an unresolved name.
    pub(crate) public_modules: std::sync::OnceLock<crate::suggest::PublicModules>,
    /// The modules under `#![no_implicit_prelude]`.
    pub(crate) no_prelude_modules: FxHashSet<DefId>,
    /// The file of each out-of-line module, and the body of each function that has been parsed.
    pub(crate) parsed_contents: FxHashMap<DefId, NodePtr>,
    pub(crate) shapes: ShapeCache,
    /// The files and bodies that the prefetch thread has parsed.
    pub(crate) parse_cache: Arc<ParseCache>,
    /// The syntax of the anonymous constants in signatures, which lowering numbers.
    pub(crate) anon_consts: FxHashMap<DefId, NodePtr>,
    pub(crate) blocks: FxHashMap<NodeKey, DefId>,
    /// The output of each macro call in the bodies and initializers that were searched for items.
    pub(crate) expansions: FxHashMap<NodeKey, Result<NodePtr, Box<Diagnostic>>>,
    /// The `use` and `extern crate` items, in the order of their collection.
    pub(crate) import_syntax: Vec<crate::declaration::ImportSyntax>,
    /// The module that each resolved glob import reads, by the index of the import.
    pub(crate) glob_sources: FxHashMap<u32, DefId>,
    /// See [`ResolvedCrate::with_doc_comments`].
    pub(crate) documented: std::sync::OnceLock<Option<Box<ResolvedCrate>>>,
}

/// A definition before lowering. Those that `cfg` removes are not here.
#[derive(Clone, Debug)]
pub struct Def {
    pub kind: DefKind,
    /// Empty for an impl and a block, and `_` for an unnamed constant.
    pub name: Symbol,
    /// The parent of an item in a body is a block, whose parent is another block or the body's
    /// owner. An `extern` block is not a definition.
    pub parent: Option<DefId>,
    /// Variants and trait items inherit their parent's visibility. The items of a trait impl are
    /// public.
    pub visibility: Visibility,
    /// The span of the whole item, including its attributes.
    pub span: Span,
    /// The variants of an enum, or the items of a trait or an impl.
    pub children: Vec<DefId>,
    pub(crate) syntax: NodePtr,
    pub(crate) extern_block: Option<NodePtr>,
    pub(crate) textual_scope: TextualScope,
    pub(crate) expansion: ExpansionId,
}

/// The kind of a [`Def`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum DefKind {
    Module,
    /// A block that may declare items.
    Block,
    Struct,
    Union,
    Enum,
    Variant,
    ForeignType,
    Trait,
    TraitAlias,
    Impl,
    /// Free, associated or foreign.
    Function,
    /// Free or associated.
    Const,
    Static,
    TypeAlias,
    AssocType,
    Macro,
}

/// Identifies one macro expansion.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct ExpansionId(pub(crate) u32);

impl ExpansionId {
    /// The pseudo-expansion of source that no macro produced.
    pub(crate) const ROOT: Self = Self(u32::MAX);
}

/// Syntax trees whose addresses are stable while more are added.
pub(crate) type SyntaxTrees = boxcar::Vec<Box<SyntaxTree>>;

/// A node of one of the crate's trees.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NodePtr {
    pub(crate) tree_index: u32,
    pub(crate) node: NodeId,
}

/// Identifies a node across trees, by the address of its tree and its id.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct NodeKey(usize, NodeId);

impl ResolvedCrate {
    /// All definitions, in the order of their ids. A parent comes before its children.
    pub fn defs(&self) -> impl ExactSizeIterator<Item = (DefId, &Def)> {
        self.defs.iter().enumerate().map(|(index, def)| (DefId::new(self.id, index), def))
    }

    /// One of this crate's definitions.
    pub fn def(&self, def: DefId) -> &Def {
        &self.defs[def.index()]
    }

    /// The syntax of `def`: an [`ast::Item`], an [`ast::Variant`], an [`ast::BlockExpr`], or the
    /// root's [`ast::ItemList`].
    pub fn node(&self, def: DefId) -> Node<'_> {
        self.def(def).syntax.to_node(&self.trees)
    }

    /// Records the ids that lowering gave to the anonymous constants at these nodes.
    pub fn record_anon_consts(&mut self, ids: FxHashMap<NodeKey, DefId>) {
        let trees = self.trees.iter().take_while(|_| !ids.is_empty());
        let tree_indices: FxHashMap<usize, u32> =
            trees.map(|(index, tree)| (NodeKey::new(tree.root()).0, index as u32)).collect();
        self.anon_consts.extend(ids.into_iter().filter_map(|(NodeKey(tree, node), def)| {
            Some((def, NodePtr { tree_index: *tree_indices.get(&tree)?, node }))
        }));
    }

    /// The expression or the path of `def`, if it is an anonymous constant in a signature.
    pub fn anon_const_node(&self, def: DefId) -> Option<Node<'_>> {
        Some(self.anon_consts.get(&def)?.to_node(&self.trees))
    }

    /// The `extern` block that declares `def`.
    pub fn extern_block(&self, def: DefId) -> Option<ast::ExternBlock<'_>> {
        self.def(def).extern_block?.to_node(&self.trees).cast()
    }

    /// The attributes of `def`, with `cfg_attr` expanded.
    pub fn attrs(&self, db: &Db, def: DefId) -> Attrs<'_> {
        self.input.cfg.attrs(self.node(def), &db.symbols)
    }

    /// The inner attributes at the top of the file of a `mod name;`.
    pub fn file_attrs(&self, db: &Db, module: DefId) -> Option<Attrs<'_>> {
        let file =
            self.parsed_contents.get(&module).filter(|_| self.def(module).kind == DefKind::Module);
        Some(self.input.cfg.attrs(file?.to_node(&self.trees), &db.symbols))
    }

    /// Whether the root has `#![allow(lint)]`.
    pub fn allows_lint(&self, db: &Db, lint: &str) -> bool {
        let has_name = |meta: core_syntax::Meta<'_>, text: &str| {
            meta.name().is_some_and(|name| db[name] == *text)
        };
        let attrs = self.attrs(db, self.id.root());
        attrs
            .iter()
            .any(|meta| has_name(meta, "allow") && meta.list().any(|entry| has_name(entry, lint)))
    }

    /// The body of `function`, if it was parsed during item collection. Callers must then use this
    /// tree, because blocks and macro calls are keyed by its nodes.
    pub fn parsed_body(&self, function: DefId) -> Option<ast::BlockExpr<'_>> {
        self.parsed_contents.get(&function)?.to_node(&self.trees).cast()
    }

    /// Parses `body`, or takes the prefetched tree of `function`.
    pub fn parse_body(&self, db: &Db, function: DefId, body: ast::Body<'_>) -> SyntaxTree {
        self.parse_cache.take_body(function).unwrap_or_else(|| body.parse(&db.symbols))
    }

    /// Parses `tokens`, the output of the macro call at `span`.
    pub(crate) fn parse_expansion(
        &self,
        db: &Db,
        tokens: Vec<Token>,
        entry: Entry,
        span: Span,
    ) -> SyntaxTree {
        if self.input.use_fast_paths {
            self.shapes.parse(tokens, entry, span, &db.symbols)
        } else {
            SyntaxTree::parse(tokens, entry, span, &db.symbols)
        }
    }

    /// The hygiene definition site of the `macro_rules!` statement `rules`, which determines the
    /// locals that it can see.
    pub fn statement_definition_site(&self, rules: ast::MacroRules<'_>) -> Option<DefinitionSite> {
        self.definition_sites.get(&NodeKey::new(rules.node())).copied()
    }

    /// Like `statement_definition_site`, for a macro `def` of any crate.
    pub(crate) fn definition_site(&self, def: DefId) -> Option<DefinitionSite> {
        self.statement_definition_site((def.krate() == self.id).then(|| self.node(def))?.cast()?)
    }

    /// The IR of `def` if it is a module, a block or a macro. The other kinds need lowering.
    pub fn item_kind(&self, db: &Db, def: DefId) -> Option<ItemKind> {
        let is_standard = self.input.kind == CrateKind::Standard;
        match self.def(def).kind {
            DefKind::Module | DefKind::Block => {
                let table = &self.item_scopes[&def];
                Some(ItemKind::Module(
                    table.to_module(|binding| {
                        !is_standard || binding.visibility == Visibility::Public
                    }),
                ))
            }
            DefKind::Macro => Some(ItemKind::Macro(self.encode_macro(db, def))),
            _ => None,
        }
    }
}

impl DefKind {
    /// The kind of a lowered item. An opaque type has none, as no path names it.
    pub fn from_item(item: &Item) -> Option<Self> {
        Some(match &item.kind {
            ItemKind::Module(_) if item.name == sym::empty => Self::Block,
            ItemKind::Module(_) => Self::Module,
            ItemKind::Adt(adt) => match adt.kind {
                core_ir::AdtKind::Struct => Self::Struct,
                core_ir::AdtKind::Enum => Self::Enum,
                core_ir::AdtKind::Union => Self::Union,
            },
            ItemKind::Variant(_) => Self::Variant,
            ItemKind::ForeignType => Self::ForeignType,
            ItemKind::Trait(_) => Self::Trait,
            ItemKind::TraitAlias => Self::TraitAlias,
            ItemKind::Impl(_) => Self::Impl,
            ItemKind::Function(_) => Self::Function,
            ItemKind::Const(_) => Self::Const,
            ItemKind::Static(..) => Self::Static,
            ItemKind::TypeAlias(_) => Self::TypeAlias,
            ItemKind::AssocType(_) => Self::AssocType,
            ItemKind::Macro(_) => Self::Macro,
            ItemKind::Opaque(_) => return None,
        })
    }
}

impl NodePtr {
    pub(crate) fn to_node(self, trees: &SyntaxTrees) -> Node<'_> {
        trees[self.tree_index as usize].node(self.node)
    }
}

impl NodeKey {
    pub fn new(node: Node<'_>) -> Self {
        Self(std::ptr::from_ref(node.tree()).addr(), node.id())
    }
}

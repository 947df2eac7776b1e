//! Hashes a crate's expanded tokens, so that a later check can tell what an edit has changed.
//!
//! Every token goes into the *interface* hash unless a rule here leaves it out, so a new kind of
//! syntax is covered by default. Each definition also has a hash of its own tokens. No hash depends
//! on positions, other than through the output of a macro such as `line!`.
//!
//! ```text
//! /// Docs.                                   not in the interface
//! pub const LIMIT: usize = env!("N").len();   interface, with the output of `env!`
//! pub fn run() {                              header: interface. Body: the hash of `run`
//!     static CALLS: u32 = line!();            the hash of `run`, as nothing else can name it
//! }
//! pub fn register() {                         interface and the hash of `register`, since
//!     impl Copy for Unit {}                   an impl applies outside the body
//! }
//! ```
//!
//! The body of a `const fn` is in the interface too. That of a function with an opaque return type
//! is not: others depend on its hidden type, which the checker hashes.

use std::ops::Range;

use core_ir::{Db, DefId, ItemFlags, ensure_sufficient_stack};
use core_syntax::{Node, SyntaxContext, SyntaxKind, T, Token, ast};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use xxhash_rust::xxh3::xxh3_128;

use crate::declared_inputs::InputReader;
use crate::krate::NodeKey;
use crate::{DefKind, ResolvedCrate, Scope};

/// The result of [`ResolvedCrate::hash_source`].
#[derive(Debug)]
pub struct SourceHashes {
    /// Covers the source that the check of any other item or crate can depend on.
    pub interface: u128,
    /// For each definition: covers the rest of the source that its check reads.
    pub defs: Vec<u128>,
}

struct SourceHasher<'a> {
    db: &'a Db,
    krate: &'a ResolvedCrate,
    inputs: InputReader,
    /// Whether each of the crate's trees is a function's body, or an expansion inside one.
    is_body_tree: Vec<bool>,
}

/// The bytes to hash.
struct TokenBuffer<'a> {
    db: &'a Db,
    bytes: Vec<u8>,
    /// A syntax context is hashed as its index here, since any earlier expansion shifts its number.
    contexts: IndexSet<SyntaxContext, FxBuildHasher>,
}

impl ResolvedCrate {
    /// Hashes the source of this crate, whose items must be in `db`. This reads every file and
    /// variable that a built-in macro call names. Returns `None` if that exceeds the expansion limit.
    pub fn hash_source(&self, db: &Db) -> Option<SourceHashes> {
        let (inputs, is_body_tree) =
            (InputReader::including_positions(), vec![false; self.trees.count()]);
        let mut hasher = SourceHasher { db, krate: self, inputs, is_body_tree };
        let (mut interface, mut scratch) = (TokenBuffer::new(db), TokenBuffer::new(db));
        let mut defs = Vec::with_capacity(self.defs.len());
        let mut is_exposed = vec![false; self.defs.len()];
        let mut last_macro = (None, None);
        for (id, def) in self.defs() {
            // The macros in textual scope form a chain, which its first link determines.
            if last_macro.0 != Some(def.textual_scope) {
                let mut macros = self.textual_scopes.definitions(def.textual_scope);
                last_macro =
                    (Some(def.textual_scope), macros.next().map(|it| it.1.index() as u128));
            }
            interface.add_hash(last_macro.1.unwrap_or_default());

            let enclosing_functions =
                || db.ancestors(id).skip(1).filter(|&it| self.is_function(it));
            if !is_confined_to_body(db, self, id) {
                enclosing_functions().for_each(|it| is_exposed[it.index()] = true);
            }
            if def.kind == DefKind::Function {
                is_exposed[id.index()] = is_const(db, id);
                hasher.add_function(id, &mut interface, &mut scratch);
            } else {
                let tokens = self.find_own_tokens(id);
                scratch.add_tokens(tokens);
                if !hasher.is_body_tree[def.syntax.tree_index as usize] {
                    hasher.add_inputs(self.scope(db, id), tokens, &mut interface);
                }
            }
            scratch.add_hash(enclosing_functions().next().map_or(0, |it| defs[it.index()]));
            scratch.add_hash(id.index() as u128);
            defs.push(scratch.finish());
        }
        let exposed = defs.iter().zip(is_exposed).filter(|(_, is_exposed)| *is_exposed);
        exposed.for_each(|(&hash, _)| interface.add_hash(hash));
        for (_, tree) in self.trees.iter().filter(|(index, _)| !hasher.is_body_tree[*index]) {
            hasher.add_items(tree.root(), &mut scratch);
            interface.add_hash(scratch.finish());
        }
        hasher.inputs.is_complete().then(|| SourceHashes { interface: interface.finish(), defs })
    }

    /// The tokens of `def` whose macro calls are expanded in its scope, and not in a child's.
    fn find_own_tokens(&self, def: DefId) -> &[Token] {
        let node = self.node(def);
        let tokens = node.raw_tokens();
        match self.def(def).kind {
            DefKind::Module | DefKind::Block | DefKind::Variant | DefKind::Macro => &[],
            _ => {
                let items = node.child::<ast::ItemList<'_>>().map(|it| it.node().raw_tokens());
                &tokens[..tokens.len().saturating_sub(items.map_or(0, <[Token]>::len))]
            }
        }
    }

    fn is_function(&self, def: DefId) -> bool {
        self.def(def).kind == DefKind::Function
    }
}

/// Whether only a body that encloses `def` can depend on its source.
fn is_confined_to_body(db: &Db, krate: &ResolvedCrate, def: DefId) -> bool {
    use DefKind::{Block, Const, Function, Macro, Static};
    matches!(krate.def(def).kind, Block | Const | Function | Macro | Static) && !is_const(db, def)
}

fn is_const(db: &Db, def: DefId) -> bool {
    db.ancestors(def).take(2).any(|it| db[it].flags.contains(ItemFlags::CONST))
}

impl SourceHasher<'_> {
    fn add_function(
        &mut self,
        id: DefId,
        interface: &mut TokenBuffer<'_>,
        out: &mut TokenBuffer<'_>,
    ) {
        let (node, scope) = (self.krate.node(id), self.krate.scope(self.db, id));
        let tokens = node.raw_tokens();
        let body = node.child::<ast::Body<'_>>().map_or(&[][..], ast::Body::tokens);
        self.add_inputs(scope, &tokens[..tokens.len().saturating_sub(body.len())], interface);
        out.add_tokens(tokens);
        match self.krate.parsed_contents.get(&id) {
            Some(&root) => {
                self.is_body_tree[root.tree_index as usize] = true;
                self.add_expansions(scope, root.to_node(&self.krate.trees), out);
            }
            None => self.add_inputs(scope, body, out),
        }
    }

    /// Adds the output of the macro calls below `root`, which were expanded to search for items.
    fn add_expansions(&mut self, scope: Scope<'_>, root: Node<'_>, out: &mut TokenBuffer<'_>) {
        for call in root.descendants().filter(|node| node.kind() == SyntaxKind::MACRO_CALL) {
            match self.krate.expansions.get(&NodeKey::new(call)) {
                Some(Ok(output)) => {
                    self.is_body_tree[output.tree_index as usize] = true;
                    let output = output.to_node(&self.krate.trees);
                    out.add_tokens(output.raw_tokens());
                    ensure_sufficient_stack(|| self.add_expansions(scope, output, out));
                }
                Some(Err(error)) => out.add_text(&error.message),
                None => self.add_inputs(scope, call.raw_tokens(), out),
            }
        }
    }

    /// Adds the output of the macro calls in `tokens` that depend on more than their own tokens.
    fn add_inputs(&mut self, scope: Scope<'_>, tokens: &[Token], out: &mut TokenBuffer<'_>) {
        self.inputs.visit_tokens(scope, tokens, |output| out.add_tokens(output));
    }

    /// Adds the tokens of a tree, other than doc comments and the nodes that `find_ignored_tokens`
    /// selects.
    fn add_items(&self, root: Node<'_>, out: &mut TokenBuffer<'_>) {
        let all = root.raw_tokens();
        let to_range = |part: &[Token]| {
            let start = all.element_offset(part.first()?)?;
            Some(start..start + part.len())
        };
        let ignored = root.descendants().flat_map(|node| self.find_ignored_tokens(node));
        let mut ignored: Vec<Range<usize>> = ignored.filter_map(to_range).collect();
        ignored.sort_unstable_by_key(|range| range.start);
        let mut start = 0;
        for range in ignored.into_iter().chain(std::iter::once(all.len()..all.len())) {
            if start < range.start {
                out.add_tokens_without_docs(&all[start..range.start]);
            }
            start = start.max(range.end);
        }
    }

    /// Iterates over the children of `node` that are not part of the interface: a function's body,
    /// an item that `cfg` removes, and a macro call among items, whose output is a tree of its own.
    fn find_ignored_tokens<'t>(&self, node: Node<'t>) -> impl Iterator<Item = &'t [Token]> {
        let (cfg, kind) = (&self.krate.input.cfg, node.kind());
        let parent = matches!(kind, SyntaxKind::FN | SyntaxKind::ITEM_LIST).then_some(node);
        let is_ignored = move |child: &Node<'t>| match (kind, child.kind()) {
            (SyntaxKind::FN, _) => child.cast::<ast::Body<'t>>().is_some(),
            (_, SyntaxKind::MACRO_CALL) => true,
            (_, SyntaxKind::ATTR) => false,
            _ => !cfg.is_enabled(*child, &self.db.symbols),
        };
        Node::children_of(parent).filter(is_ignored).map(Node::raw_tokens)
    }
}

impl<'a> TokenBuffer<'a> {
    fn new(db: &'a Db) -> Self {
        Self { db, bytes: Vec::new(), contexts: IndexSet::default() }
    }

    /// Returns the hash, and empties the buffer.
    fn finish(&mut self) -> u128 {
        let hash = xxh3_128(&self.bytes);
        self.bytes.clear();
        self.contexts.clear();
        hash
    }

    fn add_hash(&mut self, hash: u128) {
        self.bytes.extend_from_slice(&hash.to_le_bytes());
    }

    fn add_text(&mut self, text: &str) {
        self.bytes.extend_from_slice(text.as_bytes());
        // No UTF-8 text has this byte.
        self.bytes.push(0xff);
    }

    fn add_tokens(&mut self, tokens: &[Token]) {
        self.bytes.extend_from_slice(&tokens.len().to_le_bytes());
        tokens.iter().for_each(|token| self.add_token(token));
    }

    /// A doc comment in the arguments of a macro call is kept, as the macro can read it.
    fn add_tokens_without_docs(&mut self, mut tokens: &[Token]) {
        while let [first, rest @ ..] = tokens {
            let group = rest.iter().take(2).position(Token::is_open);
            let group_end =
                group.map(|index| tokens.len().min(1 + index + rest[index].group_len()));
            let taken = match group_end {
                Some(end) if first.starts_doc_comment() || first.kind == T![!] => end,
                _ => 1,
            };
            if !first.starts_doc_comment() {
                tokens[..taken].iter().for_each(|token| self.add_token(token));
            }
            tokens = &tokens[taken..];
        }
    }

    fn add_token(&mut self, token: &Token) {
        // A new field must be added here, unless it is a position.
        let &Token { kind, detail, flags, symbol, span: _, link: _ } = token;
        let [low, high] = (kind as u16).to_le_bytes();
        self.bytes.extend_from_slice(&[low, high, detail, flags]);
        if let Some(krate) = token.macro_crate() {
            self.bytes.extend_from_slice(&self.db.stable_id(krate).0.to_le_bytes());
        } else if !token.has_context() {
            return;
        } else if token.context() != SyntaxContext::ROOT {
            let index = self.contexts.insert_full(token.context()).0 as u32;
            self.bytes.push(0xfe);
            self.bytes.extend_from_slice(&index.to_le_bytes());
        }
        self.add_text(&self.db[symbol]);
    }
}

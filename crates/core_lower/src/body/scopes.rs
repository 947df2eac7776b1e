//! The variables and labels in scope, with `macro_rules!` hygiene.

use core_ir::body::LocalId;
use core_ir::{DefId, Namespace, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::lowerer::Lowerer;
use core_expand::DefinitionSite;
use core_syntax::{SyntaxContext, Token};

/// The resolution of a variable of an enclosing body, which an anonymous constant cannot use.
pub(super) const OUTER_VARIABLE: LocalId = LocalId(u32::MAX);

/// A stack of declarations. Each links to the one that it shadows, so a lookup visits only
/// declarations of one name.
#[derive(Default)]
pub(crate) struct LocalScopes {
    declarations: Vec<Declaration>,
    innermost: FxHashMap<Symbol, u32>,
    /// Each boundary, with the number of declarations before it.
    boundaries: Vec<(u32, Boundary)>,
    /// The number of declarations that are outside the anonymous constant being lowered.
    outer_count: usize,
    /// Set when a macro failed to expand or a `let` was misplaced, so variables may be missing.
    pub(super) is_incomplete: bool,
    /// The names in the input of each invalid macro call. Hygiene lets it declare no others.
    pub(super) possible_variables: FxHashSet<Symbol>,
}

struct Declaration {
    name: Symbol,
    context: SyntaxContext,
    res: LocalRes,
    shadowed: Option<u32>,
}

#[derive(Clone, Copy)]
pub(super) enum LocalRes {
    Variable(LocalId),
    /// The index of the labelled loop or block in `BodyLowerer::frames`.
    Label(usize),
}

/// A point in the scope stack that affects lookups passing outwards through it.
#[derive(Clone, Copy)]
pub(super) enum Boundary {
    /// The start of a block, whose items shadow outer variables and generic parameters.
    Block(DefId),
    /// A `macro_rules!` statement. An identifier from that macro takes its definition-site context
    /// here.
    Macro(DefinitionSite),
}

/// A state of the scope stack that `restore` returns to.
#[derive(Clone, Copy)]
pub(super) struct Snapshot {
    declarations: usize,
    boundaries: usize,
}

impl LocalScopes {
    pub(super) fn declare(&mut self, name: Token, res: LocalRes) {
        let (context, name) = (name.context(), name.symbol);
        let shadowed = self.innermost.insert(name, self.declarations.len() as u32);
        self.declarations.push(Declaration { name, context, res, shadowed });
    }

    /// The names of the variables and labels in scope, innermost first.
    pub(super) fn names(&self) -> impl Iterator<Item = Symbol> {
        self.declarations.iter().rev().map(|declaration| declaration.name)
    }

    pub(super) fn add_boundary(&mut self, boundary: Boundary) {
        self.boundaries.push((self.declarations.len() as u32, boundary));
    }

    /// Starts the body of an anonymous constant. Returns the argument for `exit_const`.
    pub(super) fn enter_const(&mut self) -> usize {
        std::mem::replace(&mut self.outer_count, self.declarations.len())
    }

    pub(super) fn exit_const(&mut self, outer_count: usize) {
        self.outer_count = outer_count;
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        Snapshot { declarations: self.declarations.len(), boundaries: self.boundaries.len() }
    }

    pub(super) fn restore(&mut self, snapshot: Snapshot) {
        for Declaration { name, shadowed, .. } in
            self.declarations.drain(snapshot.declarations..).rev()
        {
            match shadowed {
                Some(index) => self.innermost.insert(name, index),
                None => self.innermost.remove(&name),
            };
        }
        self.boundaries.truncate(snapshot.boundaries);
    }
}

impl Lowerer<'_> {
    /// Resolves `name` to a local variable.
    pub(crate) fn resolve_local(&self, name: Token) -> Option<LocalId> {
        match self.resolve_in_local_scopes(name)? {
            LocalRes::Variable(local) => Some(local),
            LocalRes::Label(_) => None,
        }
    }

    /// Whether a block of the body declares an item called `name`.
    pub(crate) fn is_block_item(&self, name: Symbol, namespace: Namespace) -> bool {
        self.local_scopes.boundaries.iter().any(|&(_, boundary)| {
            matches!(boundary, Boundary::Block(block) if self.scope.declares_name(block, name, namespace))
        })
    }

    pub(super) fn resolve_in_local_scopes(&self, name: Token) -> Option<LocalRes> {
        let mut index = *self.local_scopes.innermost.get(&name.symbol)?;
        let hygiene = &self.defs.source?.hygiene;
        let mut boundaries = self.local_scopes.boundaries.iter().rev().peekable();
        let mut context = name.context();
        loop {
            while let Some(&(_, boundary)) = boundaries.next_if(|entry| entry.0 > index) {
                match boundary {
                    Boundary::Macro(site) => context = hygiene.remove_mark(context, site),
                    Boundary::Block(it)
                        if self.scope.declares_name(it, name.symbol, Namespace::Value) =>
                    {
                        return None;
                    }
                    Boundary::Block(_) => {}
                }
            }
            let declaration = &self.local_scopes.declarations[index as usize];
            if declaration.context == context {
                return match declaration.res {
                    res if index as usize >= self.local_scopes.outer_count => Some(res),
                    LocalRes::Variable(_) => Some(LocalRes::Variable(OUTER_VARIABLE)),
                    LocalRes::Label(_) => None,
                };
            }
            index = declaration.shadowed?;
        }
    }
}

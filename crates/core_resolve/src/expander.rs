//! The implementation of each kind of macro, and its encoding in an index.

use std::sync::Arc;

use core_ir::{CrateId, Db, DefId, Macro, Symbol, Visibility};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use crate::CrateKind;
use crate::ResolvedCrate;
use core_expand::{Builtin, MacroRules};

#[derive(Clone)]
pub(crate) enum Expander {
    Rules(Arc<MacroRules>),
    /// A built-in macro, and its name for [`Builtin::from_name`].
    Builtin(Builtin, Symbol),
    /// A procedural macro, and its helper attributes if it is a derive.
    Procedural(MacroKind, Arc<[Symbol]>),
    /// A macro whose definition is malformed or is not in the index.
    Unavailable,
}

/// The syntactic form in which a macro is invoked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MacroKind {
    Function,
    Derive,
    Attribute,
}

/// The expanders of the local crate's macros, and a cache of those decoded from other crates.
#[derive(Default)]
pub struct Expanders(RwLock<FxHashMap<DefId, Expander>>);

const RULES: u8 = 0;
const BUILTIN: u8 = 1;
/// Followed by one tag for each of `MacroKind::ALL`.
const PROCEDURAL: u8 = 2;

impl Expanders {
    pub(crate) fn insert(&mut self, def: DefId, expander: Expander) {
        self.0.get_mut().insert(def, expander);
    }

    /// The expander of `def`, which must have been inserted or belong to a crate in `db`.
    pub(crate) fn get(&self, db: &Db, def: DefId) -> Expander {
        if let Some(cached) = self.0.read().get(&def) {
            return cached.clone();
        }
        let decoded = db[def].as_macro().and_then(|stored| Expander::decode(db, stored));
        self.0.write().entry(def).or_insert(decoded.unwrap_or(Expander::Unavailable)).clone()
    }
}

impl ResolvedCrate {
    pub(crate) fn encode_macro(&self, db: &Db, def: DefId) -> Macro {
        let expander = self.expanders.get(db, def);
        let definition = self.def(def);
        let expander = match expander {
            // `std` is read again for its bodies without the source of `cfg_if`, which no user can name.
            Expander::Rules(_)
                if self.input.kind == CrateKind::Standard && &db[self.input.name] != "cfg_if" =>
            {
                let is_public = definition.visibility == Visibility::Public;
                let substitute = is_public.then(|| self.substitute_macro(db, definition.name));
                substitute.flatten().unwrap_or(Expander::Unavailable)
            }
            expander => expander,
        };
        expander.to_macro(db)
    }

    /// The substitute macro for the standard library's public macro `name`.
    pub(crate) fn substitute_macro(&self, db: &Db, name: Symbol) -> Option<Expander> {
        Expander::substitute(db, self.id, &db[self.input.name], &db[name])
    }

    /// The macros with their original transcribers, for resolving the other crates of the standard
    /// library.
    pub fn clone_expanders(&self) -> Expanders {
        Expanders(RwLock::new(self.expanders.0.read().clone()))
    }
}

/// The definition that an index stores for the standard library's macro `name`, given no source.
/// `builtin_name` is the name by which the compiler knows a `#[rustc_builtin_macro]`.
pub fn define_library_macro(
    db: &Db,
    krate: CrateId,
    crate_name: &str,
    name: &str,
    builtin_name: Option<&str>,
) -> Macro {
    let expander = Expander::substitute(db, krate, crate_name, name)
        .or_else(|| Expander::from_builtin_name(db, builtin_name?));
    expander.unwrap_or(Expander::Unavailable).to_macro(db)
}

impl Expander {
    fn substitute(db: &Db, krate: CrateId, crate_name: &str, name: &str) -> Option<Self> {
        let name = match name {
            "pin" if !db.release().prevents_deref_coercion_in_pin() => "pin_with_deref_coercion",
            name => name,
        };
        Some(Self::Rules(Arc::new(MacroRules::compile_substitute(
            crate_name,
            name,
            krate,
            &db.symbols,
        )?)))
    }

    fn to_macro(&self, db: &Db) -> Macro {
        let (definition, crates) = self.encode(db);
        Macro { definition: definition.into(), crates: crates.into() }
    }

    /// Returns `None` if the macro is unavailable.
    pub(crate) fn kind(&self) -> Option<MacroKind> {
        match self {
            Self::Rules(_) | Self::Builtin(Builtin::Function(_), _) => Some(MacroKind::Function),
            Self::Builtin(Builtin::Derive(_), _) => Some(MacroKind::Derive),
            Self::Builtin(Builtin::Attribute(_), _) => Some(MacroKind::Attribute),
            Self::Procedural(kind, _) => Some(*kind),
            Self::Unavailable => None,
        }
    }

    pub(crate) fn from_builtin_name(db: &Db, name: &str) -> Option<Self> {
        Some(Self::Builtin(Builtin::from_name(name)?, db.symbol(name)))
    }

    fn encode(&self, db: &Db) -> (Vec<u8>, Vec<CrateId>) {
        let prepend_tag = |tag: u8, bytes: &[u8]| [&[tag], bytes].concat();
        match self {
            Self::Rules(rules) => {
                let (bytes, crates) = rules.encode(&db.symbols);
                (prepend_tag(RULES, &bytes), crates)
            }
            Self::Builtin(_, name) => (prepend_tag(BUILTIN, db[*name].as_bytes()), Vec::new()),
            Self::Procedural(kind, helpers) => {
                let helpers: Vec<&str> = helpers.iter().map(|&helper| &db[helper]).collect();
                (prepend_tag(PROCEDURAL + *kind as u8, helpers.join(" ").as_bytes()), Vec::new())
            }
            Self::Unavailable => Default::default(),
        }
    }

    fn decode(db: &Db, stored: &Macro) -> Option<Self> {
        let (&tag, bytes) = stored.definition.split_first()?;
        match tag {
            RULES => {
                Some(Self::Rules(MacroRules::decode(bytes, &stored.crates, &db.symbols)?.into()))
            }
            BUILTIN => Self::from_builtin_name(db, str::from_utf8(bytes).ok()?),
            _ => {
                let kind = *MacroKind::ALL.get(usize::from(tag - PROCEDURAL))?;
                let helpers = str::from_utf8(bytes).ok()?.split_whitespace();
                Some(Self::Procedural(kind, helpers.map(|helper| db.symbol(helper)).collect()))
            }
        }
    }
}

impl MacroKind {
    const ALL: [Self; 3] = [Self::Function, Self::Derive, Self::Attribute];

    pub(crate) fn descr(self) -> &'static str {
        match self {
            Self::Function => "macro",
            Self::Derive => "derive macro",
            Self::Attribute => "attribute",
        }
    }
}

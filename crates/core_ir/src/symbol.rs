//! Interned strings.

use std::ops::Index;

use smol_str::SmolStr;

use crate::intern::Interner;

/// An interned string. Never sort results by symbol index: it depends on the order in which threads
/// interned the strings.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Symbol(pub(crate) u32);

impl Symbol {
    /// A dense index, for side tables.
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// The strings of one [`Db`](crate::Db). Index it with a [`Symbol`] to get the text.
pub struct Symbols(Interner<SmolStr>);

impl Symbols {
    /// The symbol for `text`.
    pub fn intern(&self, text: &str) -> Symbol {
        Symbol(self.0.intern(text, |stored| stored == text, |_| text.into()))
    }
}

impl Default for Symbols {
    fn default() -> Self {
        let symbols = Self(Interner::default());
        for (position, text) in sym::TEXTS.iter().enumerate() {
            let symbol = symbols.intern(text);
            debug_assert_eq!(symbol.index(), position, "a pre-interned symbol is listed twice");
        }
        symbols
    }
}

impl Index<Symbol> for Symbols {
    type Output = str;

    #[inline]
    fn index(&self, symbol: Symbol) -> &str {
        self.0.get(symbol.0)
    }
}

macro_rules! pre_interned_symbols {
    ($($name:ident $(= $text:literal)?,)*) => {
        /// Pre-interned symbols, which can be used in patterns.
        #[allow(non_upper_case_globals, non_camel_case_types, clippy::upper_case_acronyms)]
        pub mod sym {
            enum Position { $($name,)* }
            $(pub const $name: super::Symbol = super::Symbol(Position::$name as u32);)*
            pub(super) const TEXTS: &[&str] = &[$(pre_interned_symbols!(@text $name $($text)?),)*];
        }
    };
    (@text $name:ident) => { stringify!($name) };
    (@text $name:ident $text:literal) => { $text };
}

pre_interned_symbols! {
    empty = "",
    underscore = "_",
    self_type = "Self",
    self_value = "self",
    super_ = "super",
    crate_ = "crate",
    dollar_crate = "$crate",
    static_lifetime = "'static",
    elided_lifetime = "'_",
    returned = "(..)",
    C,
    Rust,
    alloc,
    core,
    std,
}

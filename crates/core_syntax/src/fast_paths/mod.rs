//! The switch that disables fast paths, so that tests can compare them with the general code.
//!
//! | Fast path | Switch |
//! |---|---|
//! | ASCII scanning and the keyword filter in the lexer | `lex_with` |
//! | Parsing long item lists in chunks | `SyntaxTree::parse_with` |
//! | The shape cache | `ShapeCache::new` |
//! | Single-token fragments, and eliding nested groups | `Specifier::parse_with` |
//! | The goal parser | `Goal::parse_with` |
//! | Skipping nodes without attributes | `CfgOptions::set_fast_paths` |
//! | Skipping nodes without direct tokens | `Node::find_token_with` |
//! | The leading-token filter and tail forwarding | `core_expand::MacroRules::set_fast_paths` |

#[cfg(test)]
mod tests;

/// Whether an operation may use its fast paths.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum FastPaths {
    #[default]
    Enabled,
    /// Only the general algorithm runs.
    Disabled,
}

impl FastPaths {
    /// Whether this is [`Self::Enabled`].
    #[inline]
    pub fn is_enabled(self) -> bool {
        self == Self::Enabled
    }
}

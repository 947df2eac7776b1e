//! Serializes macro definitions and other tokens for a crate's index. Spans are omitted.

use core_ir::{CrateId, FileId, Span, Symbol, Symbols, sym};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Dialect, MacroRules, SpanMode};
use core_syntax::{Edition, SyntaxContext, SyntaxKind, Token, TokenWriter};

#[derive(serde::Serialize, serde::Deserialize)]
struct EncodedTokens<'a> {
    tag: u8,
    /// The string table.
    #[serde(borrow)]
    strings: Vec<&'a str>,
    tokens: Vec<EncodedToken>,
}

/// `(kind, detail, flags, index into the string table, syntax context or index into the crates)`.
type EncodedToken = (u16, u8, u8, u32, u32);

const DIALECTS: [Dialect; 3] =
    [Dialect::Standard, Dialect::LocalInnerMacros, Dialect::CallSiteEdition];

impl MacroRules {
    /// Serializes the macro. Also returns the crates that the bytes refer to by index.
    pub fn encode(&self, symbols: &Symbols) -> (Vec<u8>, Vec<CrateId>) {
        encode_tokens(self.dialect as u8, &self.source, self.krate, symbols)
    }

    /// The inverse of [`Self::encode`]. The decoded macro gives its tokens the span of each call.
    /// Returns `None` if `bytes` is corrupt.
    pub fn decode(bytes: &[u8], crates: &[CrateId], symbols: &Symbols) -> Option<Self> {
        let (dialect, tokens) = decode_tokens(bytes, crates, symbols)?;
        let dialect = *DIALECTS.get(usize::from(dialect))?;
        Self::compile(tokens, *crates.first()?, dialect, SpanMode::CallSite, symbols).ok()
    }
}

/// Serializes `tokens` of `krate`, preceded by the caller-defined `tag`. Also returns the crates
/// that the bytes refer to by index.
pub fn encode_tokens(
    tag: u8,
    tokens: &[Token],
    krate: CrateId,
    symbols: &Symbols,
) -> (Vec<u8>, Vec<CrateId>) {
    let mut crates = IndexSet::<CrateId, FxBuildHasher>::from_iter([krate]);
    let mut strings = IndexSet::<Symbol, FxBuildHasher>::from_iter([sym::empty]);
    let encode = |token: &Token| {
        let krate = token.macro_crate().map(|krate| crates.insert_full(krate).0 as u32);
        let text = match token.symbol {
            sym::empty => 0,
            symbol => strings.insert_full(symbol).0 as u32,
        };
        (token.kind as u16, token.detail, token.flags, text, krate.unwrap_or(token.context().0))
    };
    let tokens = tokens.iter().map(encode).collect();
    let strings = strings.into_iter().map(|symbol| &symbols[symbol]).collect();
    let encoded = EncodedTokens { tag, strings, tokens };
    let bytes = postcard::to_vec(&encoded).expect("numbers and strings can be encoded");
    (bytes, crates.into_iter().collect())
}

/// The inverse of [`encode_tokens`]. Returns `None` if `bytes` is corrupt.
pub fn decode_tokens(
    bytes: &[u8],
    crates: &[CrateId],
    symbols: &Symbols,
) -> Option<(u8, Vec<Token>)> {
    let EncodedTokens { tag, strings, tokens } = postcard::from_bytes(bytes).ok()?;
    let krate = *crates.first()?;
    let span = Span { file: FileId::new(krate, 0), start: 0, end: 0 };
    let strings: Vec<Symbol> = strings.into_iter().map(|text| symbols.intern(text)).collect();
    let mut out = TokenWriter::with_capacity(tokens.len());
    for (kind, detail, flags, text, link) in tokens {
        let kind = (kind < SyntaxKind::__LAST as u16).then(|| SyntaxKind::from(kind))?;
        let token = match *strings.get(text as usize)? {
            sym::dollar_crate => {
                Token::dollar_crate(*crates.get(link as usize)?, Edition::LATEST, span)
            }
            symbol => {
                Token::new(kind, symbol, Edition::LATEST, span).with_context(SyntaxContext(link))
            }
        };
        if token.is_open() && token.symbol != sym::empty {
            return None;
        }
        let mut token = Token { detail, flags, ..token };
        if token.macro_crate().is_some() {
            token.link = crates.get(link as usize)?.index() as u32;
        }
        out.push(token);
    }
    Some((tag, out.finish()))
}

//! Patterns.

use super::{BlockExpr, FieldName, Literal, MacroCall, Path, node_enum, nodes};
use crate::{T, Token};

node_enum! {
    /// A pattern. A single identifier is an `Ident`, whatever it resolves to.
    Pat {
        Ident(IdentPat),
        Wildcard(WildcardPat),
        Path(PathPat),
        TupleStruct(TupleStructPat),
        Record(RecordPat),
        Tuple(TuplePat),
        Slice(SlicePat),
        Ref(RefPat),
        Or(OrPat),
        Literal(LiteralPat),
        Range(RangePat),
        Rest(RestPat),
        Paren(ParenPat),
        Macro(MacroPat),
        Box(BoxPat),
        ConstBlock(ConstBlockPat),
        NotNull(NotNullPat),
    }
}

nodes! {
    IdentPat = IDENT_PAT {
        name: child_token(NAME),
        is_ref: has(T![ref]),
        is_mut: has(T![mut]),
        /// The pattern after `@`.
        subpattern: child(Pat),
    }
    WildcardPat = WILDCARD_PAT {}
    PathPat = PATH_PAT { path: child(Path), }
    TupleStructPat = TUPLE_STRUCT_PAT { path: child(Path), fields: children(Pat), }
    RecordPat = RECORD_PAT {
        path: child(Path),
        fields: all_within(RECORD_PAT_FIELD_LIST, RecordPatField),
        rest: within(RECORD_PAT_FIELD_LIST, RestPat),
    }
    RecordPatField = RECORD_PAT_FIELD {
        /// `None` for shorthand, where the pattern's name is the field's.
        name: child(FieldName),
        pat: child(Pat),
    }
    TuplePat = TUPLE_PAT { fields: children(Pat), }
    SlicePat = SLICE_PAT { elements: children(Pat), }
    RefPat = REF_PAT { is_mut: has(T![mut]), pat: child(Pat), }
    OrPat = OR_PAT { alternatives: children(Pat), }
    LiteralPat = LITERAL_PAT { is_negative: has(T![-]), literal: child(Literal), }
    RangePat = RANGE_PAT { start: before(T![.], Pat), end: after(T![.], Pat), }
    /// `..`
    RestPat = REST_PAT {}
    ParenPat = PAREN_PAT { pat: child(Pat), }
    MacroPat = MACRO_PAT { call: child(MacroCall), }
    /// `box pattern`, or what `deref!(pattern)` expands to.
    BoxPat = BOX_PAT | DEREF_PAT { pat: child(Pat), }
    ConstBlockPat = CONST_BLOCK_PAT { block: child(BlockExpr), }
    /// The `!null` of a pattern type.
    NotNullPat = NOT_NULL {}
}

impl RangePat<'_> {
    /// Whether the operator is `..=` or `...`.
    pub fn is_inclusive(self) -> bool {
        self.0.operator() != T![..]
    }

    /// The first dot of the operator, if that is `...`.
    pub fn obsolete_operator(self) -> Option<Token> {
        self.0.token(T![.]).copied().filter(|_| self.0.operator() == T![...])
    }
}

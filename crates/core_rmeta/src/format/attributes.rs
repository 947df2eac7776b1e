//! Attributes (`rustc_attr_ir`). They have no length, so each must be decoded to reach the next.

use super::{Ident, Span, Symbol};
use crate::reader::{Zero, layout};

type RustcVersion = [u16; 3];

layout! {
    enum Attribute {
        0 => Parsed(AttributeKind),
        1 => Unparsed { path: (Vec<Symbol>, Span), args: Zero, style: u8, span: Span },
    }

    /// The attributes that are not used are grouped by their payloads.
    enum AttributeKind {
        3 => AutomaticallyDerived,
        19 => DoNotRecommend,
        63 => OnUnimplemented(Option<Directive>),
        93 => RustcBuiltinMacro { name: Option<Symbol>, helper_attributes: Vec<Symbol> },
        102 => RustcConstStability { stability: Stability, is_promotable: bool, span: Span },
        108 => RustcDeprecatedSafe2024(Symbol),

        2 | 29 | 52 | 66 | 90 | 104 | 110 | 131 | 134 | 135 | 139..=141 | 147 | 148 | 150 | 151
            | 153 | 158 | 160 | 168 | 176 => WithoutPayload,
        0 | 57 | 59 | 72 | 146 | 164 | 173 | 179 | 184 => WithSpan(Span),
        6 | 38 | 86 | 109 => WithSymbol(Symbol),
        8 | 34 | 142 => WithByte(u8),
        24 | 36 => WithIdent(Ident),
        61 | 64 | 65 => WithDirective(Option<Directive>),
        60 | 62 => WithSpanAndDirective(Span, Option<Directive>),
        1 => AllowInternalUnstable(Vec<Ident>, Span),
        4 | 5 => CfgTrace(Vec<(CfgEntry, Span)>),
        18 => Deprecated(Deprecation, Span),
        20 => Doc(Box<DocAttribute>),
        21 => DocComment { style: u8, kind: DocFragmentKind, span: Span, text: Symbol },
        42 => MacroExport(Span, bool),
        47 => MustNotSuspend(Option<Symbol>),
        48 => MustUse(Span, Option<Symbol>),
        101 => RustcConfusables(Vec<Symbol>),
        111 => RustcDocPrimitive(Span, Symbol),
        137 => RustcLegacyConstGenerics(Vec<(usize, Span)>, Span),
        167 => RustcScalableVector(Option<u16>),
        169 => RustcSimdMonomorphizeLaneLimit(usize),
        180 => Stability(Stability, Span),
        188 => UnstableRemoved(Vec<([Symbol; 3], RustcVersion)>),
    }

    struct Stability { level: StabilityLevel, feature: Symbol }

    enum StabilityLevel {
        0 => Unstable {
            reason: UnstableReason,
            issue: Option<u32>,
            implied_by: Option<Symbol>,
            old_name: Option<Symbol>,
        },
        1 => Stable { since: StableSince, through_unstable_modules: Option<(Symbol, Symbol)> },
    }

    enum UnstableReason { 0 | 1 => Unspecified, 2 => Text(Symbol) }

    enum StableSince { 0 => Version(RustcVersion), 1 => Current }

    struct Deprecation { since: DeprecatedSince, note: Option<Ident>, suggestion: Option<Symbol> }

    enum DeprecatedSince { 0 => Version(RustcVersion), 1 | 3 => Unspecified, 2 => Text(Symbol) }

    enum CfgEntry {
        0 | 1 => List(Vec<CfgEntry>, Span),
        2 => Not(Box<CfgEntry>, Span),
        3 => Bool(bool, Span),
        4 => NameValue(Symbol, Option<Symbol>, Span),
        5 => Version(Option<RustcVersion>, Span),
    }

    enum DocFragmentKind { 0 => Sugared(u8), 1 => Raw(Span) }

    struct DocAttribute {
        first_span: Span,
        aliases: Vec<Ident>,
        hidden: Option<Span>,
        inline: Vec<(u8, Span)>,
        cfg: Vec<CfgEntry>,
        auto_cfg: Vec<(CfgHideShow, Span)>,
        auto_cfg_change: Vec<(bool, Span)>,
        fake_variadic: Option<Span>,
        keyword_and_attribute: [Option<Ident>; 2],
        flags: [Option<Span>; 3],
        html_urls: [Option<Ident>; 4],
        html_no_source: Option<Span>,
        issue_tracker_url: Option<Ident>,
        rust_logo: Option<Span>,
        test_attributes: Vec<Span>,
        no_crate_inject: Option<Span>,
    }

    struct CfgHideShow { kind: u8, values: Vec<(Symbol, DocCfgHideShow)> }

    enum DocCfgHideShow { 0 => Any(Span), 1 => List(Vec<(Span, Option<Symbol>)>) }

    /// The texts of a `#[diagnostic::..]` attribute.
    struct Directive {
        is_rustc_attribute: bool,
        conditional: Vec<(Span, Filter, Directive)>,
        message: Option<(Span, FormatString)>,
        label: Option<(Span, FormatString)>,
        notes: Vec<FormatString>,
        parent_label: Option<(Span, FormatString)>,
    }

    struct FormatString { input: Symbol, span: Span, pieces: Vec<Piece> }

    enum Piece { 0 => Literal(Symbol), 1 => Argument(FormatArg) }

    enum FormatArg { 0 => GenericParam(Ident), 6 => AsIs(Symbol), 1..=5 | 7..=9 => Keyword }

    enum Filter {
        0 => Flag(u8),
        1 => Match(FilterName, Vec<(u8, Symbol)>),
        2 => Not(Box<Filter>),
        3 | 4 => List(Vec<Filter>),
    }

    enum FilterName { 0..=2 => Keyword, 3 => GenericArg(Symbol) }
}

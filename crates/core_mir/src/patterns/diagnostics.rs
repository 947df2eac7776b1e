//! The wording of the errors in patterns.

use core_ir::{
    Db, Diagnostic, LangItem, Mutability, Span, Ty, TyKind, VariantShape, ensure_sufficient_stack,
};
use ra_ap_rustc_pattern_analysis::constructor::{Constructor, SliceKind};
use ra_ap_rustc_pattern_analysis::pat::WitnessPat;

use super::bindings::Access;
use super::constructors::{MatchCtxt, select_variant};
use super::scalars::Domain;

const MAX_LISTED_WITNESSES: usize = 3;
const WILDCARD: &str = "_";

type Witness<'a, 'db> = WitnessPat<MatchCtxt<'a, 'db>>;

/// The construct that requires a pattern to be irrefutable.
#[derive(Clone, Copy)]
pub(super) enum PatternSource {
    Let,
    Assignment,
    ForLoop,
    FunctionParam,
    ClosureParam,
}

/// The values that a list of patterns does not match, as text.
pub(super) struct MissingPatterns {
    list: String,
    notes: Vec<String>,
}

impl MissingPatterns {
    pub(super) fn new(db: &Db, matched_ty: Ty, witnesses: &[Witness<'_, '_>]) -> Self {
        let listed = witnesses.iter().take(MAX_LISTED_WITNESSES);
        let mut parts: Vec<_> = listed.map(|it| format!("`{}`", format_witness(db, it))).collect();
        if witnesses.len() > parts.len() {
            parts.push(format!("{} more", witnesses.len() - parts.len()));
        }
        let last = parts.pop().unwrap_or_default();
        let list = if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) };
        let mut notes =
            vec![format!("the matched value has type `{}`", db.print_short(matched_ty))];
        notes.extend(witnesses.first().and_then(|witness| explain_witness(db, witness)));
        Self { list, notes }
    }

    pub(super) fn into_match_error(mut self, has_guard: bool, span: Span) -> Diagnostic {
        if has_guard {
            self.notes.push("an arm with a guard does not count towards exhaustiveness".to_owned());
        }
        self.into_error("E0004", "non-exhaustive patterns", span)
    }

    pub(super) fn into_refutable_error(mut self, source: PatternSource, span: Span) -> Diagnostic {
        let construct = match source {
            PatternSource::Let => {
                self.notes.push("use `let .. else` or `if let` for the other values".to_owned());
                "a `let` statement"
            }
            PatternSource::Assignment => "an assignment",
            PatternSource::ForLoop => "a `for` loop",
            PatternSource::FunctionParam => "a function parameter",
            PatternSource::ClosureParam => "a closure parameter",
        };
        self.into_error("E0005", &format!("refutable pattern in {construct}"), span)
    }

    fn into_error(self, code: &'static str, summary: &str, span: Span) -> Diagnostic {
        let error = Diagnostic::new(code, format!("{summary}: {} not covered", self.list), span);
        self.notes.into_iter().fold(error, |error, note| error.with_note(note, None))
    }
}

/// Why `witness` is reported, if it contains a value that no pattern can name.
fn explain_witness(db: &Db, witness: &Witness<'_, '_>) -> Option<String> {
    let mut pending = vec![witness];
    while let Some(witness) = pending.pop() {
        let ty = *witness.ty();
        let reason = match (witness.ctor(), db[ty]) {
            (Constructor::NonExhaustive, TyKind::Adt(..)) => "is `#[non_exhaustive]`",
            (Constructor::Hidden, _) => "has a hidden or unstable variant",
            (Constructor::Never, _) => "is empty, but the matched place may hold an invalid value",
            (Constructor::IntRange(range), _)
                if Domain::from_ty(db, ty).is_some_and(|it| it.is_beyond_limits(*range)) =>
            {
                "has a range that depends on the target"
            }
            _ => {
                pending.extend(witness.iter_fields());
                continue;
            }
        };
        return Some(format!("`{}` {reason}, so a wildcard is required", db.print_short(ty)));
    }
    None
}

fn format_witness(db: &Db, witness: &Witness<'_, '_>) -> String {
    let ty = *witness.ty();
    let format_field = |field| ensure_sufficient_stack(|| format_witness(db, field));
    let mut fields: Vec<String> = witness.iter_fields().map(format_field).collect();
    match (witness.ctor(), db[ty]) {
        (Constructor::Bool(value), _) => value.to_string(),
        (&Constructor::IntRange(range), _) if let Some(domain) = Domain::from_ty(db, ty) => {
            domain.format_range(range)
        }
        (Constructor::Ref, TyKind::Ref(_, _, Mutability::Not)) => format!("&{}", fields.concat()),
        (Constructor::Ref, _) => format!("&mut {}", fields.concat()),
        (Constructor::Slice(slice), _) => {
            if let SliceKind::VarLen(prefix_length, _) = slice.kind() {
                fields.insert(prefix_length.min(fields.len()), "..".to_owned());
            }
            format!("[{}]", fields.join(", "))
        }
        (Constructor::Struct, TyKind::Tuple(_)) if let [field] = &fields[..] => {
            format!("({field},)")
        }
        (Constructor::Struct, TyKind::Tuple(_)) => format!("({})", fields.join(", ")),
        (constructor, TyKind::Adt(def, _))
            if let Some(variant) = select_variant(db, constructor, ty) =>
        {
            let is_in_prelude =
                matches!(db[def].lang_item, Some(LangItem::Option | LangItem::Result));
            let path = match variant.def == def || is_in_prelude {
                true => db[variant.name].to_owned(),
                false => format!("{}::{}", &db[db[def].name], &db[variant.name]),
            };
            match variant.shape {
                VariantShape::Unit => path,
                VariantShape::Tuple => format!("{path}({})", fields.join(", ")),
                VariantShape::Record => {
                    let named = variant.fields.iter().zip(fields).filter(|it| it.1 != WILDCARD);
                    let mut named: Vec<_> =
                        named.map(|(field, text)| format!("{}: {text}", &db[field.name])).collect();
                    if named.len() < variant.fields.len() || named.is_empty() {
                        named.push("..".to_owned());
                    }
                    format!("{path} {{ {} }}", named.join(", "))
                }
            }
        }
        _ => WILDCARD.to_owned(),
    }
}

pub(super) fn complexity_error(span: Span) -> Diagnostic {
    Diagnostic::unsupported("the exhaustiveness check exceeds its complexity limit", span)
}

pub(super) fn empty_range_error(is_inclusive: bool, span: Span) -> Diagnostic {
    match is_inclusive {
        true => Diagnostic::new("E0030", "the start of this range is greater than its end", span),
        false => Diagnostic::new("E0579", "the start of this range is not less than its end", span),
    }
}

pub(super) fn literal_out_of_range_error(db: &Db, ty: Ty, span: Span) -> Diagnostic {
    Diagnostic::without_code(
        format!("this literal is out of range for `{}`", db.print_short(ty)),
        span,
    )
}

/// The error for an `@` binding with the access `outer`, whose subpattern has `conflicts`.
pub(super) fn binding_conflict_error(
    outer: Access,
    span: Span,
    conflicts: &[(Access, Span)],
) -> Diagnostic {
    let describe = |access| match access {
        Access::Move => "moves",
        Access::Borrow(Mutability::Not) => "borrows",
        Access::Borrow(Mutability::Mut) => "mutably borrows",
    };
    let message =
        format!("this binding {} a value that its subpattern also binds", describe(outer));
    conflicts.iter().fold(Diagnostic::without_code(message, span), |error, &(inner, span)| {
        error.with_note(format!("this binding {} the value", describe(inner)), Some(span))
    })
}

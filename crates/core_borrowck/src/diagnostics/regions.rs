//! The wording and the error codes of lifetime errors.

use core_ir::mir::{Body, BodyKind, Local, LocalInfo};
use core_ir::{Db, Diagnostic, GenericArg, RegionKind, Span, Ty, TyKind, TypeFlags, sym};
use core_solve::RegionGoal;

use crate::constraints::{ConstraintCategory, OutlivesConstraint, RegionVid};
use crate::region_infer::RegionError;
use crate::universal_regions::UniversalRegions;

pub(crate) fn describe_region_error(
    db: &Db,
    body: &Body,
    universal: &UniversalRegions,
    error: RegionError,
) -> Diagnostic {
    let reporter = RegionReporter { db, body, universal };
    match error {
        RegionError::Outlives { long, short, blame } => {
            reporter.describe_outlives(long, short, blame)
        }
        RegionError::TypeOutlives { subject, short, span } => {
            reporter.describe_type_outlives(subject, short, span)
        }
        RegionError::HigherRanked { actual, expected, span } => {
            let [actual, expected] =
                [actual, expected].map(|ty| db.print_short(db.erase_regions(ty)));
            Diagnostic::new(
                "E0308",
                "mismatched types: one type is more general than the other",
                span,
            )
            .with_note(format!("expected `{expected}`, found `{actual}`"), None)
        }
        RegionError::ConflictingHiddenTypes { first, second, span } => {
            let [first, second] = [first, second].map(|ty| db.print_short(ty));
            let message =
                format!("the hidden type is `{second}` here, but another use makes it `{first}`");
            Diagnostic::without_code(message, span)
        }
        RegionError::NotGeneralEnough { goal, span } => {
            let requirement = match db.erase_regions(goal) {
                RegionGoal::Prove(predicate) => format!("`{}`", db.print_short(predicate)),
                RegionGoal::Clauses(def, _) => format!("a bound of `{}`", db.print_short(def)),
                RegionGoal::Normalize(ty) | RegionGoal::WellFormed(ty) | RegionGoal::Call(ty) => {
                    format!("a bound in the type `{}`", db.print_short(ty))
                }
            };
            Diagnostic::without_code("higher-ranked lifetime error", span)
                .with_note(format!("{requirement} holds for some lifetimes, but not for all"), None)
        }
        RegionError::UncapturedRegion { region, span } => {
            let message = "the hidden type captures a lifetime that does not appear in the bounds of its opaque type";
            let (name, declaration) = reporter.describe_region(region);
            Diagnostic::new("E0700", message, span)
                .with_note(format!("it captures {name}"), declaration)
                .with_note("add that lifetime to a `use<..>` bound", None)
        }
    }
}

struct RegionReporter<'a> {
    db: &'a Db,
    body: &'a Body,
    universal: &'a UniversalRegions,
}

impl RegionReporter<'_> {
    fn describe_outlives(
        &self,
        long: RegionVid,
        short: RegionVid,
        blame: OutlivesConstraint,
    ) -> Diagnostic {
        let (body, span) = (self.body, blame.span);
        let is_item = body.kind == BodyKind::Item;
        let is_escaping = self.universal.is_local(long)
            && !self.universal.is_local(short)
            && match blame.category {
                ConstraintCategory::CallArgument => !is_item || self.find_argument(long).is_some(),
                ConstraintCategory::Assignment => !is_item,
                _ => false,
            };
        let elided = self
            .find_elided_argument(long, short)
            .or_else(|| self.find_elided_argument(short, long));
        let diagnostic = if let Some(argument) = elided {
            let message = format!(
                "explicit lifetime required in the type of {}",
                self.describe_argument(argument)
            );
            Diagnostic::new("E0621", message, span)
        } else if is_escaping {
            let kind = if is_item { "function" } else { "closure" };
            Diagnostic::new("E0521", format!("borrowed data escapes outside of {kind}"), span)
        } else {
            Diagnostic::without_code("lifetime may not live long enough", span)
        };
        let ((long, declaration), (short, _)) =
            (self.describe_region(long), self.describe_region(short));
        let cause = describe_category(blame.category);
        diagnostic.with_note(format!("{cause} requires that {long} outlives {short}"), declaration)
    }

    fn describe_type_outlives(&self, subject: Ty, short: RegionVid, span: Span) -> Diagnostic {
        let code = match self.find_name(short) {
            _ if short == RegionVid::STATIC => "E0310",
            Some(_) => "E0309",
            None => "E0311",
        };
        let kind = if let TyKind::Param(_) = self.db[subject] { "parameter" } else { "associated" };
        let (subject, (region, declaration)) =
            (self.db.print_short(subject), self.describe_region(short));
        Diagnostic::new(code, format!("the {kind} type `{subject}` may not live long enough"), span)
            .with_note(format!("`{subject}` must outlive {region}"), declaration)
    }

    /// The argument whose type elides `elided`, if writing the lifetime `named` there would fix
    /// the error. That is not an option for `self`, nor where a trait dictates the signature.
    fn find_elided_argument(&self, elided: RegionVid, named: RegionVid) -> Option<Local> {
        let (db, item) = (self.db, &self.db[self.body.owner]);
        let is_in_trait_impl = item.parent.and_then(|it| db[it].as_impl()?.trait_ref).is_some();
        let is_elided = matches!(db[self.universal.named_region(elided)?], RegionKind::Late(it) if it.name == sym::elided_lifetime);
        let is_named = named != RegionVid::STATIC && self.find_name(named).is_some();
        let argument = self.find_argument(elided)?;
        let is_self = argument.index() == 1 && item.as_function()?.has_self;
        (self.body.kind == BodyKind::Item && is_elided && is_named && !is_self && !is_in_trait_impl)
            .then_some(argument)
    }

    /// The first argument whose declared type mentions `region`.
    fn find_argument(&self, region: RegionVid) -> Option<Local> {
        let db = self.db;
        let is_region = |arg: GenericArg| {
            arg.as_region().and_then(|it| self.universal.to_region_vid(db, it)) == Some(region)
        };
        let mut arguments = self.body.args().zip(&self.universal.inputs_and_output);
        arguments
            .find(|&(_, &ty)| db.any(ty, TypeFlags::FREE_REGION, is_region))
            .map(|(local, _)| local)
    }

    fn find_name(&self, region: RegionVid) -> Option<&str> {
        let name = match self.db[self.universal.named_region(region)?] {
            RegionKind::Param(param) | RegionKind::Late(param) => param.name,
            _ => sym::static_lifetime,
        };
        (name != sym::elided_lifetime).then(|| &self.db[name])
    }

    /// A noun phrase for the universal `region`, and the argument that introduces it if it has no name.
    fn describe_region(&self, region: RegionVid) -> (String, Option<Span>) {
        let is_closure = self.body.kind != BodyKind::Item;
        match (self.find_name(region), self.find_argument(region)) {
            (Some(name), _) => (format!("`{name}`"), None),
            _ if is_closure && !self.universal.is_local(region) => {
                ("a lifetime from outside the closure".to_owned(), None)
            }
            (_, Some(argument)) if is_closure && argument.index() == 1 => {
                ("the borrow of the closure by its call".to_owned(), None)
            }
            (_, Some(argument)) => (
                format!("the lifetime in the type of {}", self.describe_argument(argument)),
                Some(self.body[argument].span),
            ),
            (None, None) => ("an elided lifetime".to_owned(), None),
        }
    }

    fn describe_argument(&self, argument: Local) -> String {
        match self.body[argument].info {
            LocalInfo::User { name } => format!("`{}`", &self.db[name]),
            _ => "a parameter".to_owned(),
        }
    }
}

fn describe_category(category: ConstraintCategory) -> &'static str {
    match category {
        ConstraintCategory::Return => "returning this value",
        ConstraintCategory::UseAsConst => "using this value as a constant",
        ConstraintCategory::TypeAnnotation => "the type annotation",
        ConstraintCategory::GenericArgument => "the generic argument",
        ConstraintCategory::Cast => "the coercion",
        ConstraintCategory::CallArgument => "the argument",
        ConstraintCategory::CopyBound => "copying this value",
        ConstraintCategory::Assignment => "the assignment",
        ConstraintCategory::ClosureCapture => "the capture",
        ConstraintCategory::Predicate => "a where-clause",
        ConstraintCategory::OpaqueType | ConstraintCategory::MemberChoice => "the opaque type",
        ConstraintCategory::Boring | ConstraintCategory::Internal => "this use",
    }
}

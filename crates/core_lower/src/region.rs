//! Lowers named and elided lifetimes, and the binders of higher-ranked ones.
//!
//! Inside a `for<..>`, its lifetimes are placeholders whose universe identifies the binder. They
//! become bound regions when the predicate or the signature is complete, so no De Bruijn index has
//! to be shifted while it is built.
//!
//! In `for<'a> fn(fn(&'a u8, &u8))`, `'a` is a placeholder in universe 1 and the elided lifetime is
//! one in universe 2. `bind_placeholders` on the inner signature binds only the elided lifetime. On
//! the outer signature it binds `'a`, at the depth where it occurs.

use core_ir::{
    Db, GenericArg, GenericParamKind, Param, Region, RegionKind, Span, Symbol, TyKind, TypeFlags,
    TypeFoldable, UniverseIndex, Walk, sym,
};
use smallvec::SmallVec;

use crate::lowerer::{Lowerer, LoweringContext};
use core_ir::Diagnostic;
use core_syntax::{Token, ast};

pub(crate) type Regions = SmallVec<Region, 4>;

/// What an elided lifetime resolves to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Elision {
    /// An error (E0106): elision is possible in this kind of position, but there is no candidate.
    NoCandidate,
    /// An error (E0637 for `&` and `'_`): the position, such as a where-clause, never allows
    /// elision.
    Disallowed,
    /// A feature gate error, in the bounds of an argument-position `impl Trait`.
    FeatureGated,
    /// This region, as in a return type or the type of a static.
    Resolved(Region),
    /// A fresh early-bound parameter of the item, as in the header of an impl.
    FreshEarlyBound,
    /// A fresh late-bound lifetime of the function.
    FreshLateBound,
    /// A fresh late-bound lifetime of an `async fn`, where a path may not omit its lifetimes.
    FreshLateBoundInAsync,
    /// A fresh lifetime of this binder, as in the parameters of a function pointer.
    FreshInBinder(UniverseIndex),
    /// An inference variable.
    Infer,
}

/// The syntax of an elided lifetime.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ElisionSyntax {
    /// `&T` or `'_`
    Explicit,
    /// `Formatter` for `Formatter<'_>`
    ImplicitInPath,
}

impl Lowerer<'_> {
    pub(crate) fn lower_lifetime(&mut self, lower_lifetime: Token) -> Region {
        let region = match lower_lifetime.symbol {
            sym::elided_lifetime => {
                return self.lower_elided_lifetime(ElisionSyntax::Explicit, lower_lifetime.span);
            }
            sym::static_lifetime => Region::STATIC,
            name => self.resolve_lifetime(name).unwrap_or_else(|| {
                let message = format!("use of undeclared lifetime name `{}`", &self.db[name]);
                let error = self.outer_param_error(lower_lifetime);
                self.report(error.unwrap_or(Diagnostic::new(
                    "E0261",
                    message,
                    lower_lifetime.span,
                )));
                Region::ERASED
            }),
        };
        self.record_elision_candidate(region)
    }

    /// Lowers the lifetime of a reference type, whose `&` is at the start of `span`.
    pub(crate) fn lower_reference_lifetime(
        &mut self,
        lifetime: Option<Token>,
        span: Span,
    ) -> Region {
        match lifetime {
            Some(lifetime) => self.lower_lifetime(lifetime),
            None => self.lower_elided_lifetime(
                ElisionSyntax::Explicit,
                Span { end: span.start + 1, ..span },
            ),
        }
    }

    pub(crate) fn lower_elided_lifetime(&mut self, syntax: ElisionSyntax, span: Span) -> Region {
        let elision = self.context.elision;
        if syntax == ElisionSyntax::ImplicitInPath
            && matches!(elision, Elision::FreshEarlyBound | Elision::FreshLateBoundInAsync)
        {
            self.report_error("E0726", "implicit elided lifetime not allowed here", span);
        }
        let region = match elision {
            Elision::Disallowed if syntax == ElisionSyntax::Explicit => {
                self.report_error("E0637", "an elided lifetime cannot be used here", span);
                Region::ERASED
            }
            Elision::NoCandidate | Elision::Disallowed => {
                self.report_error("E0106", "missing lifetime specifier", span);
                Region::ERASED
            }
            Elision::FeatureGated => {
                self.report_error(
                    "E0658",
                    "anonymous lifetimes in `impl Trait` are unstable",
                    span,
                );
                Region::ERASED
            }
            Elision::Resolved(region) => region,
            Elision::FreshEarlyBound => {
                let kind = GenericParamKind::Lifetime;
                self.add_param(sym::elided_lifetime, span, kind).expect_region()
            }
            Elision::FreshLateBound | Elision::FreshLateBoundInAsync => {
                self.late_bound_lifetimes.push(sym::elided_lifetime);
                self.late_region(self.late_bound_lifetimes.len() - 1)
            }
            Elision::FreshInBinder(binder) => self.next_placeholder(binder),
            Elision::Infer => {
                self.next_infer_var(span, |db, var| db.region(RegionKind::Infer(var)))
            }
        };
        self.record_elision_candidate(region)
    }

    pub(crate) fn resolve_lifetime(&self, name: Symbol) -> Option<Region> {
        let higher_ranked = self.higher_ranked_lifetimes.iter().rfind(|entry| entry.0 == name);
        let late = || {
            let index = self.late_bound_lifetimes.iter().position(|&late| late == name)?;
            self.used_param.set(Some(name));
            Some(self.late_region(index))
        };
        let early = || self.find_param(name, GenericArg::as_region);
        higher_ranked.map(|entry| entry.1).or_else(late).or_else(early)
    }

    pub(crate) fn late_region(&self, index: usize) -> Region {
        self.db.region(RegionKind::Late(Param {
            index: index as u32,
            name: self.late_bound_lifetimes[index],
        }))
    }

    /// Runs `f` inside a new binder that declares the lifetimes of `list`.
    pub(crate) fn with_binder<T>(
        &mut self,
        list: Option<ast::GenericParamList<'_>>,
        f: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let binder = UniverseIndex(self.context.binder.0 + 1);
        self.with_context(LoweringContext { binder, ..self.context }, |this| {
            this.with_extended_binder(list, f)
        })
    }

    /// Runs `f` with the lifetimes of `list` added to the innermost binder.
    pub(crate) fn with_extended_binder<T>(
        &mut self,
        list: Option<ast::GenericParamList<'_>>,
        f: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.higher_ranked_lifetimes.len();
        for param in list.into_iter().flat_map(ast::GenericParamList::params) {
            let Some(name) = param.name() else { continue };
            let ast::GenericParam::Lifetime(param) = param else {
                self.report_error("E0658", "only lifetime parameters can be used here", name.span);
                continue;
            };
            if let Some(bound) = param.bounds().next() {
                self.report(Diagnostic::without_code("bounds cannot be used here", bound.span()));
            }
            let is_duplicate =
                self.higher_ranked_lifetimes[outer..].iter().any(|it| it.0 == name.symbol);
            self.check_lifetime_name(name, is_duplicate);
            let region = self.next_placeholder(self.context.binder);
            self.higher_ranked_lifetimes.push((name.symbol, region));
        }
        let result = f(self);
        self.higher_ranked_lifetimes.truncate(outer);
        result
    }

    /// Checks the name of a lifetime that is about to be declared.
    pub(crate) fn check_lifetime_name(&mut self, name: Token, is_duplicate: bool) {
        let (code, problem) = match name.symbol {
            sym::static_lifetime => ("E0262", "is a reserved lifetime name"),
            sym::elided_lifetime => ("E0637", "is a reserved lifetime name"),
            _ if is_duplicate => ("E0403", "is already used for a generic parameter"),
            name if !self.is_relowering_bounds && self.resolve_lifetime(name).is_some() => {
                ("E0496", "shadows a lifetime name that is already in scope")
            }
            _ => return,
        };
        self.report_error(code, format!("`{}` {problem}", &self.db[name.symbol]), name.span);
    }

    /// Replaces the placeholders of the innermost binder in `value` with escaping bound regions.
    /// They are numbered by first occurrence, so alpha-equivalent types are equal.
    pub(crate) fn bind_placeholders<T: TypeFoldable>(&self, value: T) -> T {
        let mut seen = Regions::new();
        self.db.replace(value, TypeFlags::PLACEHOLDER, |arg, depth| {
            let region = arg.as_region().filter(|&region| self.is_in_innermost_binder(region))?;
            let index = seen.iter().position(|&seen| seen == region).unwrap_or_else(|| {
                seen.push(region);
                seen.len() - 1
            });
            Some(self.db.region(RegionKind::Bound(depth, index as u32)).into())
        })
    }

    /// Instantiates the binder of `predicate` with fresh placeholders of the innermost binder.
    pub(crate) fn instantiate_with_placeholders(
        &mut self,
        predicate: core_ir::Predicate,
    ) -> core_ir::PredicateKind {
        let (db, binder, first) = (self.db, self.context.binder, self.placeholder_count);
        predicate.binder(db).instantiate_bound_regions(db, |index| {
            self.placeholder_count = self.placeholder_count.max(first + index + 1);
            db.region(RegionKind::Placeholder(binder, first + index))
        })
    }

    /// Whether `region` is a lifetime of the innermost binder.
    pub(crate) fn is_in_innermost_binder(&self, region: Region) -> bool {
        matches!(self.db[region], RegionKind::Placeholder(it, _) if it == self.context.binder)
    }

    /// Whether `output` has a lifetime of the innermost binder that `inputs` do not constrain.
    pub(crate) fn has_unconstrained_region(
        &self,
        inputs: impl TypeFoldable,
        output: impl TypeFoldable,
    ) -> bool {
        output.has_flags(self.db, TypeFlags::PLACEHOLDER)
            && !inputs.has_flags(self.db, TypeFlags::UNKNOWN)
            && {
                let constrained =
                    collect_constrained_regions(self.db, inputs, TypeFlags::PLACEHOLDER);
                let used = collect_regions(self.db, output, TypeFlags::PLACEHOLDER);
                used.iter().any(|region| {
                    self.is_in_innermost_binder(*region) && !constrained.contains(region)
                })
            }
    }

    fn next_placeholder(&mut self, binder: UniverseIndex) -> Region {
        self.placeholder_count += 1;
        self.db.region(RegionKind::Placeholder(binder, self.placeholder_count - 1))
    }

    fn record_elision_candidate(&mut self, region: Region) -> Region {
        if !self.elision_candidates.contains(&region) {
            self.elision_candidates.push(region);
        }
        region
    }
}

/// The distinct regions in `value` that are of one of the kinds in `flags`.
pub(crate) fn collect_regions(db: &Db, value: impl TypeFoldable, flags: TypeFlags) -> Regions {
    collect_regions_skipping(db, value, flags, |_| false)
}

/// Like `collect_regions`, but skips aliases, whose arguments normalization may remove.
pub(crate) fn collect_constrained_regions(
    db: &Db,
    value: impl TypeFoldable,
    flags: TypeFlags,
) -> Regions {
    collect_regions_skipping(db, value, flags, |kind| matches!(kind, TyKind::Alias(_)))
}

fn collect_regions_skipping(
    db: &Db,
    value: impl TypeFoldable,
    flags: TypeFlags,
    is_skipped: impl Fn(&TyKind) -> bool,
) -> Regions {
    let mut found = Regions::new();
    db.walk(value, flags, |arg, _| {
        found.extend(arg.as_region().filter(|region| !found.contains(region)));
        if arg.as_ty().is_some_and(|ty| is_skipped(&db[ty])) { Walk::Skip } else { Walk::Descend }
    });
    found
}

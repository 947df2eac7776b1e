//! Unused generic parameters (E0392, E0091) and unconstrained impl parameters (E0207).

use core_ir::{
    Adt, AssocItem, Db, Diagnostic, GenericParamKind, Impl, Item, PredicateKind, TraitRef, Ty,
    TyKind, TypeFlags, TypeFoldable, Walk,
};
use core_solve::Variance;
use smallvec::SmallVec;

use super::impls::find_matching_assoc_item;
use super::rpitit::returns_impl_trait;
use super::{CheckResult, WfCheckingCtxt};

/// A set of the generic parameters of one item, by index.
struct ParamSet(SmallVec<bool, 16>);

impl ParamSet {
    fn empty(item: &Item) -> Self {
        Self(std::iter::repeat_n(false, item.generics.count()).collect())
    }

    fn mentioned_in(db: &Db, item: &Item, value: impl TypeFoldable) -> Self {
        let mut params = Self::empty(item);
        params.add(db, value, Walk::Descend);
        params
    }

    fn contains(&self, index: u32) -> bool {
        self.0[index as usize]
    }

    /// Adds the parameters in `value`. An alias does not constrain its arguments, so pass
    /// `Walk::Skip` as `at_alias` to collect only constrained parameters.
    fn add(&mut self, db: &Db, value: impl TypeFoldable, at_alias: Walk) {
        // An unknown type may mention any parameter.
        if value.has_flags(db, TypeFlags::UNKNOWN) && super::references_unknown_type(db, value) {
            self.0.fill(true);
        }
        db.walk(value, TypeFlags::PARAM, |arg, _| {
            if let Some(slot) = db.as_param(arg).and_then(|it| self.0.get_mut(it.index as usize)) {
                *slot = true;
            }
            let is_alias = arg.as_ty().is_some_and(|ty| matches!(db[ty], TyKind::Alias(_)));
            if is_alias { at_alias } else { Walk::Descend }
        });
    }

    /// Adds the parameters that projection clauses such as `I: Iterator<Item = T>` constrain. A
    /// projection of `implemented`, the impl's own trait reference, constrains nothing.
    fn add_constrained_by_projections(
        &mut self,
        db: &Db,
        item: &Item,
        implemented: Option<TraitRef>,
    ) {
        while self.0.contains(&false) {
            let before = self.0.clone();
            for clause in &item.clauses {
                match db[clause.predicate] {
                    PredicateKind::Projection(alias, value) => {
                        let inputs = Self::mentioned_in(db, item, alias);
                        let are_constrained = inputs
                            .0
                            .iter()
                            .zip(&self.0)
                            .all(|(&is_input, &is_constrained)| is_constrained || !is_input);
                        if are_constrained && Some(alias.trait_ref(db)) != implemented {
                            self.add(db, value, Walk::Skip);
                        }
                    }
                    PredicateKind::WellFormed(ty) if ty.has_flags(db, TypeFlags::UNKNOWN) => {
                        self.0.fill(true)
                    }
                    _ => {}
                }
            }
            if before == self.0 {
                break;
            }
        }
    }
}

/// The value of the impl's associated type `member`, or its return type if the trait method returns
/// `impl Trait`.
fn assoc_item_value(db: &Db, impl_data: &Impl, assoc_item: &AssocItem) -> Option<Ty> {
    let output = |def| Some(db.signature_of(def)?.skip_binder().output(db));
    db[assoc_item.def].as_assoc_type().map(|it| it.value).unwrap_or_else(|| {
        let trait_item =
            find_matching_assoc_item(db[impl_data.trait_ref?.def].assoc_items(), assoc_item)?.def;
        output(assoc_item.def).filter(|_| returns_impl_trait(db, trait_item))
    })
}

impl WfCheckingCtxt<'_> {
    pub(super) fn check_adt_params_are_used(&mut self, adt: &Adt) {
        let (db, item) = (self.db, self.item);
        if item.generics.own.is_empty() {
            return;
        }
        let variances = self.solver.variances(db, self.def).iter();
        let mut used = ParamSet(variances.map(|&it| it != Variance::Bivariant).collect());
        used.add_constrained_by_projections(db, item, None);
        for (index, param) in item.generics.own_params().filter(|&(index, _)| !used.contains(index))
        {
            let name = &db[param.name];
            let fields = db.list_from(adt.fields().map(|field| field.ty));
            let error = if ParamSet::mentioned_in(db, item, fields).contains(index) {
                Diagnostic::without_code(format!("`{name}` is only used recursively"), param.span)
            } else {
                Diagnostic::new("E0392", format!("parameter `{name}` is never used"), param.span)
            };
            self.report(error.with_note("remove it, or mention it in a `PhantomData`", None));
        }
    }

    pub(super) fn check_alias_params_are_used(&mut self, value: Ty) -> CheckResult {
        let used = ParamSet::mentioned_in(self.db, self.item, value);
        for (index, param) in self.item.generics.own_params() {
            if matches!(param.kind, GenericParamKind::Type { .. }) && !used.contains(index) {
                let message = format!("parameter `{}` is never used", &self.db[param.name]);
                self.emit_error("E0091", message, param.span);
            }
        }
        Ok(())
    }

    /// Checks that the impl header constrains each parameter. A lifetime is exempt unless it occurs
    /// in an associated type.
    pub(super) fn check_impl_params_are_constrained(&mut self, impl_data: &Impl) -> CheckResult {
        let (db, item) = (self.db, self.item);
        let mut constrained = ParamSet::empty(item);
        constrained.add(db, (impl_data.self_ty, impl_data.trait_ref), Walk::Skip);
        constrained.add_constrained_by_projections(db, item, impl_data.trait_ref);
        let mut result = Ok(());
        for (index, param) in
            item.generics.own_params().filter(|&(index, _)| !constrained.contains(index))
        {
            let mut values =
                item.assoc_items().iter().filter_map(|it| assoc_item_value(db, impl_data, it));
            if param.kind != GenericParamKind::Lifetime
                || values.any(|value| {
                    db.any(value, TypeFlags::PARAM, |it| it == param.to_arg(db, index))
                })
            {
                let name = &db[param.name];
                let message =
                    format!("`{name}` is not constrained by the impl's header or clauses");
                result = Err(self.emit_error("E0207", message, param.span));
            }
        }
        result
    }
}

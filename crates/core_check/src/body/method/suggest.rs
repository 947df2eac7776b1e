//! Suggestions for a method or an associated item that is not found (E0599).

use std::collections::VecDeque;
use std::sync::Arc;

use core_ir::Applicability::{MachineApplicable, MaybeIncorrect};
use core_ir::body::{ExprId, ExprKind, PathSegment};
use core_ir::{
    AssocKind, BindingTarget, Db, DefId, Edit, ItemFlags, LangItem, Namespace, Span, Suggestion,
    Symbol, TraitRef, Ty, TyKind, Visibility,
};
use core_solve::InherentLookup;
use core_wfcheck::suggestions::{insert_import, suggest_for_goal};
use rustc_hash::FxHashSet;

use super::candidates::find_assoc_value;
use super::probe::{DerefSteps, ProbeContext};
use super::{Candidate, CandidateKind, ProbeMode};
use crate::body::autoderef::Autoderef;
use crate::body::fn_ctxt::FnCtxt;
use crate::body::suggest::MAX_DEREF_STEPS;

/// The maximum number of imports or bounds that one error suggests.
const MAX_SUGGESTED_TRAITS: usize = 4;

impl FnCtxt<'_> {
    pub(super) fn suggest_for_missing_item(
        &mut self,
        ty: Ty,
        name: &PathSegment,
        mode: ProbeMode,
        static_candidate: Option<DefId>,
    ) -> Vec<Suggestion> {
        if !self.can_suggest() {
            return Vec::new();
        }
        let traits = self.find_traits_with_item(name.name);
        let imports = self.suggest_imports(ty, name, mode, &traits);
        if !imports.is_empty() {
            return imports;
        }
        let call_fix = self.find_method_call(name).and_then(|(call, receiver)| {
            self.suggest_associated_call(call, ty, static_candidate)
                .or_else(|| self.suggest_field_access(call, ty, name))
                .or_else(|| self.suggest_other_receiver(receiver, ty, name))
        });
        if let Some(fix) = call_fix {
            return vec![fix];
        }
        let mut fixes = self.suggest_bounds(ty, &traits);
        if fixes.is_empty() {
            fixes.extend(self.suggest_similar_item(ty, name, mode));
        }
        fixes
    }

    /// The method call whose name is `name`, and its receiver.
    fn find_method_call(&self, name: &PathSegment) -> Option<(ExprId, ExprId)> {
        (0..).map(ExprId).zip(&self.body.exprs).find_map(|(id, expr)| match &expr.kind {
            ExprKind::MethodCall { receiver, method, .. } if std::ptr::eq(&**method, name) => {
                Some((id, *receiver))
            }
            _ => None,
        })
    }

    /// The traits that this body can import and that have an item called `name`, with their paths.
    fn find_traits_with_item(&mut self, name: Symbol) -> Vec<(DefId, String)> {
        let (db, owner) = (self.db, self.body.owner);
        let has_item =
            |def: DefId| db[def].as_trait().is_some() && find_assoc_value(db, def, name).is_some();
        let local = db.defs_of(owner.krate()).filter(|&def| has_item(def)).filter_map(|def| {
            // The crate root is omitted, and a trait in a block has no path.
            let segments = db.ancestors(def).filter(|&it| db[it].parent.is_some());
            let mut names = segments
                .map(|it| {
                    (db.is_visible(db[it].visibility, owner) && !db[db[it].name].is_empty())
                        .then(|| &db[db[it].name])
                })
                .collect::<Option<Vec<_>>>()?;
            names.reverse();
            Some((def, format!("crate::{}", names.join("::"))))
        });
        let external = self
            .cache
            .methods
            .extern_traits
            .get_or_insert_with(|| collect_extern_traits(db, owner));
        local.chain(external.iter().filter(|it| has_item(it.0)).cloned()).collect()
    }

    fn suggest_imports(
        &mut self,
        ty: Ty,
        name: &PathSegment,
        mode: ProbeMode,
        traits: &[(DefId, String)],
    ) -> Vec<Suggestion> {
        let (db, body) = (self.db, self.body);
        let applicable = traits.iter().filter(|&&(def, _)| {
            let Some((container, item)) = find_assoc_value(db, def, name.name) else {
                return false;
            };
            let candidate = Candidate { item: item.def, container, kind: CandidateKind::Trait };
            (mode == ProbeMode::Path || item.kind == AssocKind::Method)
                && !self.is_unstable(item.def)
                && self
                    .probe(|this| {
                        let probe = ProbeContext::new(
                            this,
                            ty,
                            name,
                            mode,
                            InherentLookup::MatchingType,
                            DerefSteps::All,
                        )?;
                        probe.with_only_candidate(candidate).pick(this)
                    })
                    .is_ok()
        });
        let suggestions = applicable.filter_map(|(_, path)| {
            let edit = insert_import(db, body.owner, path).or_else(|| {
                let block = Span { end: body[body.value].span.start, ..body[body.value].span };
                Some(Edit::insert_after(db.find_token_after(block, "{")?, format!(" use {path};")))
            })?;
            Some(Suggestion::new(
                format!("import the trait `{path}`, which provides it"),
                [edit],
                MaybeIncorrect,
            ))
        });
        suggestions.take(MAX_SUGGESTED_TRAITS).collect()
    }

    /// Bounds or derives by which the referent of `ty` would implement one of `traits`.
    fn suggest_bounds(&mut self, mut ty: Ty, traits: &[(DefId, String)]) -> Vec<Suggestion> {
        let db = self.db;
        while let TyKind::Ref(_, pointee, _) = db[ty] {
            ty = pointee;
        }
        let suggestions =
            traits.iter().filter(|it| db[it.0].generics.count() == 1).filter_map(|&(def, _)| {
                let fix = suggest_for_goal(
                    db,
                    self.body.owner,
                    TraitRef::new(db, def, &[ty]).predicate(db),
                )?;
                Some(Suggestion { applicability: MaybeIncorrect, ..fix })
            });
        suggestions.take(MAX_SUGGESTED_TRAITS).collect()
    }

    /// Replaces `value.function(..)` with `Type::function(..)`.
    fn suggest_associated_call(
        &self,
        call: ExprId,
        ty: Ty,
        function: Option<DefId>,
    ) -> Option<Suggestion> {
        let db = self.db;
        let ExprKind::MethodCall { method, args, .. } = &self.body[call].kind else { return None };
        let inputs = db[function?].as_function()?.signature.skip_binder().inputs(db);
        let self_ty = db[db[function?].parent?].as_impl().map_or(ty, |it| it.self_ty);
        let TyKind::Adt(adt, _) = db[self_ty] else { return None };
        let span = Span { end: method.span.start, ..self.body[call].span };
        db.span_text(span).filter(|text| text.ends_with('.') && inputs.len() == args.len())?;
        let edit = Edit::replace(span, format!("{}::", db.print_short(adt)));
        Some(Suggestion::new(
            "call the associated function through its type",
            [edit],
            MachineApplicable,
        ))
    }

    fn suggest_other_receiver(
        &mut self,
        receiver: ExprId,
        ty: Ty,
        name: &PathSegment,
    ) -> Option<Suggestion> {
        let db = self.db;
        self.suggest_unwrapping(receiver, |this, inner| this.has_method(inner, name)).or_else(
            || {
                find_assoc_value(db, db.lang_item(LangItem::Iterator)?, name.name)?;
                let goal = self.lang_trait_goal(LangItem::IntoIterator, &[ty])?;
                self.predicate_must_hold(goal)
                    .then(|| self.suggest_suffix(receiver, ".into_iter()", MaybeIncorrect))?
            },
        )
    }

    fn suggest_similar_item(
        &mut self,
        ty: Ty,
        name: &PathSegment,
        mode: ProbeMode,
    ) -> Option<Suggestion> {
        let db = self.db;
        if let (ProbeMode::Path, Some((variants, _))) = (mode, self.variants_of(ty))
            && let Some(similar) =
                self.find_similar_name(name.name, variants.iter().map(|it| it.name), |_, _| true)
        {
            return self.suggest_renaming("variant", name.name, similar, name.span);
        }
        let mut containers = self.body[name.traits].to_vec();
        containers
            .extend(self.infcx.env.clauses(db).iter().filter_map(|it| Some(it.as_trait(db)?.def)));
        let mut autoderef = Autoderef::new(ty, name.span);
        self.probe(|this| {
            for _ in 0..MAX_DEREF_STEPS {
                let Some(mut step) = autoderef.next(this) else { break };
                match db[step] {
                    TyKind::Array(element, _) => step = db.ty(TyKind::Slice(element)),
                    TyKind::Dyn(bounds, _) => {
                        containers.extend(db.principal(bounds).and_then(|it| it.def_id(db)))
                    }
                    _ => {}
                }
                this.infcx
                    .solver
                    .impls(db, None)
                    .for_each_candidate(db, &[step.into()], |def| containers.push(def));
            }
        });
        let names =
            containers.into_iter().flat_map(|def| db[def].assoc_items()).map(|item| item.name);
        let similar = self.find_similar_name(name.name, names, |this, similar| {
            let pick =
                this.probe_for_name(ty, &PathSegment { name: similar, args: None, ..*name }, mode);
            pick.is_ok_and(|pick| !this.is_unstable(pick.candidate.item))
        })?;
        let kind = if mode == ProbeMode::MethodCall { "method" } else { "associated item" };
        self.suggest_renaming(kind, name.name, similar, name.span)
    }
}

/// The stable, documented traits of the crates that `owner` can name, each with its shortest path.
fn collect_extern_traits(db: &Db, owner: DefId) -> Arc<[(DefId, String)]> {
    let mut roots = db[owner.krate()].extern_prelude.to_vec();
    let has_std = roots.iter().any(|it| &db[it.0] == "std");
    roots.retain(|it| it.1 != owner.krate() && !(has_std && matches!(&db[it.0], "core" | "alloc")));
    roots.sort_by_key(|it| &db[it.0]);
    let mut pending: VecDeque<_> =
        roots.iter().map(|&(name, krate)| (krate.root(), db[name].to_owned())).collect();
    let (mut visited, mut traits) = (FxHashSet::default(), Vec::new());
    while let Some((module, path)) = pending.pop_front() {
        for (&(name, namespace), binding) in
            db[module].as_module().into_iter().flat_map(|it| &it.bindings)
        {
            if let (Namespace::Type, Visibility::Public, BindingTarget::Def(def)) =
                (namespace, binding.visibility, binding.target)
                && &db[name] != "prelude"
                && !db[def].flags.intersects(ItemFlags::HIDDEN | ItemFlags::UNSTABLE)
                && visited.insert(def)
            {
                let path = format!("{path}::{}", &db[name]);
                if db[def].as_trait().is_some() {
                    traits.push((def, path));
                } else if db[def].as_module().is_some() {
                    pending.push_back((def, path));
                }
            }
        }
    }
    traits.into()
}

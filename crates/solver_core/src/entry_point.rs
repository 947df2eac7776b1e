//! Checks the `main` function of an executable.

use core_ir::body::BodySource;
use core_ir::{
    BindingTarget, Db, DefId, Diagnostic, ItemFlags, LangItem, Namespace, Safety, Span, TraitRef,
    Ty,
};
use core_solve::{Query, Verdict};

use crate::check::SourceCrate;

impl SourceCrate {
    /// Returns the first error in the crate's `main`, if it needs one.
    pub(crate) fn check_entry_point(&self, db: &Db) -> Option<Diagnostic> {
        let (source, root) = (self.bodies.source(), self.id.root());
        let is_no_main = |meta: core_syntax::Meta<'_>| meta.name() == Some(db.symbol("no_main"));
        if source.attrs(db, root).iter().any(is_no_main) {
            return None;
        }
        let module = db[root].as_module()?;
        match module.get(db.symbol("main"), Namespace::Value).map(|binding| binding.target) {
            Some(BindingTarget::Def(main)) if db[main].as_function().is_some() => {
                self.check_main_signature(db, main)
            }
            Some(BindingTarget::Unknown(_)) => None,
            None if module.incomplete_reason.is_some() => None,
            _ => {
                let message =
                    format!("`main` function not found in crate `{}`", &db[db[root].name]);
                let span = source.def(root).span;
                Some(Diagnostic::new("E0601", message, Span { start: span.end, ..span }))
            }
        }
    }

    fn check_main_signature(&self, db: &Db, main: DefId) -> Option<Diagnostic> {
        let (item, function) = (&db[main], db[main].as_function()?);
        let signature = function.signature.skip_binder();
        let report = |code, message: &str| Some(Diagnostic::new(code, message, item.span));
        if item.flags.contains(ItemFlags::ASYNC) {
            report("E0752", "`main` function is not allowed to be `async`")
        } else if !signature.inputs(db).is_empty()
            || signature.safety == Safety::Unsafe
            || signature.abi != core_ir::sym::Rust
        {
            report("E0308", "`main` function has wrong type: expected a safe `fn()`")
        } else if item.generics.count() > 0 || !function.late_lifetimes.is_empty() {
            report("E0131", "`main` function is not allowed to have generic parameters")
        } else if !item.clauses.is_empty() {
            report("E0646", "`main` function is not allowed to have a `where` clause")
        } else {
            self.check_main_return_type(db, main, signature.output(db))
        }
    }

    fn check_main_return_type(&self, db: &Db, main: DefId, ty: Ty) -> Option<Diagnostic> {
        let def = db.lang_item(LangItem::Termination).filter(|_| ty != Ty::UNIT)?;
        let goal = TraitRef { def, args: db.list(&[ty.into()]) }.predicate(db);
        let query = Query { assumptions: &[], goals: &[goal], infer_vars: &[] };
        let answer =
            self.checker.with_body_solver(db, main, |solver, _| solver.solve_query(db, &query));
        let span = self.bodies.type_spans(db, main).pop().unwrap_or(db[main].span);
        match answer.verdict {
            Verdict::No => {
                let ty = db.print_short(ty);
                let message = format!(
                    "`main` has invalid return type `{ty}`: it does not implement `Termination`"
                );
                Some(Diagnostic::new("E0277", message, span))
            }
            Verdict::Unknown(reason) => Some(Diagnostic::unchecked(&db[reason], span)),
            _ => None,
        }
    }
}

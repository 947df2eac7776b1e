//! Solves class constraints as trait goals, and checks classes, instances and their methods.

use core_ir::{DefId, TraitRef, TyKind, TypeFlags, TypeFoldable};
use core_solve::{Certainty, elaborate};
use rustc_hash::FxHashSet;

use super::{Obligation, TypeChecker};
use crate::error::Result;
use crate::print::Printer;
use crate::syntax::{Binding, Class};
use crate::types::{self, Scheme};
use crate::{Error, ErrorKind};

/// The maximum work that is counted for one goal. The size of a type overestimates it if subterms
/// are shared.
const MAX_GOAL_WORK: u32 = 10_000;

impl TypeChecker<'_> {
    /// Checks the class or instance `class`, whose IR item is `owner`.
    pub(crate) fn check_class(&mut self, class: &Class, owner: DefId) -> Vec<Error> {
        let db = self.db;
        let (head, context) = match db[owner].as_impl().and_then(|it| it.trait_ref) {
            Some(head) => (
                head,
                db[owner].clauses.iter().filter_map(|it| it.predicate.as_trait(db)).collect(),
            ),
            None => {
                let head = TraitRef { def: owner, args: db.identity_args(owner) };
                (head, vec![head])
            }
        };
        let outer =
            Scheme { params: 0..db[owner].generics.count() as u32, context, ty: head.self_ty(db) };

        let superclasses =
            db[head.def].supertraits().iter().filter_map(|it| it.predicate.as_trait(db));
        let superclasses = superclasses.map(|superclass| Obligation {
            constraint: TraitRef { def: superclass.def, ..head },
            span: class.head.class.span,
        });
        let superclass_error = self
            .with_givens(&outer.context, |this| this.reduce_context(superclasses.collect()))
            .err();
        let errors =
            class.methods.iter().filter_map(|it| self.check_method(it, head.def, &outer).err());
        superclass_error.into_iter().chain(errors).collect()
    }

    /// Checks `method` against its signature in `class`, instantiated at `outer`, the head of the
    /// enclosing class or instance.
    fn check_method(&mut self, method: &Binding, class: DefId, outer: &Scheme) -> Result<()> {
        let db = self.db;
        let Some(declared) = self.scope.methods.get(&(class, method.name.node)) else {
            let message =
                format!("`{}` is not a method of `{}`", &db[method.name.node], &db[db[class].name]);
            return Err(ErrorKind::Declaration.into_error(method.name.span, message));
        };
        // The method's own parameters are renumbered to follow those of `outer`.
        let rename = |arg, _| {
            let param = types::as_param(db, arg)?;
            let own = |index| types::make_param(db, outer.params.end + index, param.name);
            Some(param.index.checked_sub(1).map_or(outer.ty, own).into())
        };
        let own_context =
            declared.context[1..].iter().map(|&it| db.replace(it, TypeFlags::TY_PARAM, rename));
        let scheme = Scheme {
            params: 0..outer.params.end + declared.params.end - 1,
            context: outer.context.iter().copied().chain(own_context).collect(),
            ty: db.replace(declared.ty, TypeFlags::TY_PARAM, rename),
        };
        self.next_param = self.next_param.max(scheme.params.end);
        self.typing.binders.insert(method.binder, scheme);
        self.check_annotated_binding(method)
    }

    /// Runs `action` with `context`, and therefore its superclasses, as given constraints.
    pub(super) fn with_givens<T>(
        &mut self,
        context: &[TraitRef],
        action: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (db, outer) = (self.db, self.infcx.env);
        let mut assumptions = outer.clauses(db).to_vec();
        assumptions.extend(context.iter().map(|constraint| constraint.predicate(db)));
        self.infcx.env = self.infcx.solver.param_env(db, &assumptions);
        let result = action(self);
        self.infcx.env = outer;
        result
    }

    /// Context reduction: drops the constraints that the solver proves, and reduces the others to
    /// constraints on variables, such as `Eq [a]` to `Eq a`. An irreducible constraint is an error.
    pub(super) fn reduce_context(
        &mut self,
        mut pending: Vec<Obligation>,
    ) -> Result<Vec<Obligation>> {
        let db = self.db;
        let (mut residual, mut seen) = (Vec::new(), FxHashSet::default());
        pending.reverse();
        while let Some(Obligation { constraint, span }) = pending.pop() {
            let constraint = self.resolve_vars(constraint);
            if !seen.insert(constraint) {
                continue;
            }
            let obligation = Obligation { constraint, span };
            if let TyKind::Infer(..) = db[constraint.self_ty(db)] {
                residual.push(obligation);
            } else if self.infcx.probe_all([constraint.predicate(db)]) != Ok(Certainty::Yes) {
                let (_, premises) = self
                    .scope
                    .find_instance(db, constraint)
                    .ok_or_else(|| self.no_instance_error(obligation))?;
                pending
                    .extend(premises.into_iter().map(|constraint| Obligation { constraint, span }));
                // The solver will visit the premises again.
                self.work_count += u64::from(constraint.type_info(db).size.min(MAX_GOAL_WORK));
                self.check_work_limit(span)?;
            }
        }
        Ok(residual)
    }

    /// The context for `constraints`, without those that superclasses imply: `(Eq a, Ord a)`
    /// becomes `Ord a`.
    pub(super) fn minimize_context(&self, constraints: &[Obligation]) -> Vec<TraitRef> {
        let db = self.db;
        let mut context: Vec<_> =
            constraints.iter().map(|it| self.resolve_vars(it.constraint)).collect();
        let superclasses = |it: &TraitRef| elaborate(db, [it.predicate(db)]).into_iter().skip(1);
        let implied: FxHashSet<_> = context.iter().flat_map(superclasses).collect();
        context.retain(|constraint| !implied.contains(&constraint.predicate(db)));
        context
    }

    pub(super) fn ambiguity_error(&self, obligation: Obligation) -> Error {
        let message = format!(
            "ambiguous type variable in the constraint `{}`",
            self.format_constraint(obligation)
        );
        ErrorKind::Ambiguous.into_error(obligation.span, message)
    }

    fn no_instance_error(&self, obligation: Obligation) -> Error {
        let hint = match self.db[obligation.constraint.self_ty(self.db)] {
            TyKind::Param(_) => ": add it to the context",
            _ => "",
        };
        ErrorKind::NoInstance.into_error(
            obligation.span,
            format!("no instance for `{}`{hint}", self.format_constraint(obligation)),
        )
    }

    fn format_constraint(&self, obligation: Obligation) -> String {
        let constraint = self.resolve_vars(obligation.constraint);
        Printer::for_message(self.db, &[constraint.self_ty(self.db)]).print_constraint(constraint)
    }
}

//! The typing rules of bindings: generalizing an inferred type, and checking a declared one.

use core_ir::{Ty, TyKind, TypeFlags, UniverseIndex, Walk, sym};
use core_solve::Snapshot;

use super::{Obligation, TypeChecker};
use crate::error::Result;
use crate::scope::TypeLowerer;
use crate::syntax::{Binding, Block, ExprId};
use crate::types::{self, Scheme};
use crate::{Error, ErrorKind, Span};

impl TypeChecker<'_> {
    /// Infers the principal type of the top-level expression `id`.
    pub(crate) fn infer_principal_type(&mut self, id: ExprId) -> Result<Scheme> {
        let (ty, residual) = self.with_deeper_level(|this| {
            let ty = this.fresh_type_variable();
            this.check_expr(id, ty).map(|()| ty)
        })?;
        Ok(self.generalize(&[ty], &residual, self.tree[id].span)?.remove(0))
    }

    /// Checks a file's bindings and returns their errors. An ill-typed binding gets the type
    /// `forall a. a`, which prevents follow-on errors. Only an invalid signature aborts the check.
    pub(crate) fn check_top_level(&mut self, block: &Block) -> Result<Vec<Error>> {
        self.declare_signatures(block)?;
        let mut errors = Vec::new();
        for group in &block.groups {
            let Err(error) = self.check_binding_group(block, group) else { continue };
            errors.push(error);
            let bottom_scheme = Scheme {
                params: 0..1,
                ..Scheme::monomorphic(types::make_param(self.db, 0, sym::empty))
            };
            let bindings = group.iter().map(|&index| &block.bindings[index]);
            for binding in bindings.filter(|binding| binding.signature.is_none()) {
                self.typing.binders.insert(binding.binder, bottom_scheme.clone());
            }
        }
        Ok(errors)
    }

    pub(super) fn check_block(&mut self, block: &Block) -> Result<()> {
        self.declare_signatures(block)?;
        block.groups.iter().try_for_each(|group| self.check_binding_group(block, group))
    }

    fn declare_signatures(&mut self, block: &Block) -> Result<()> {
        for binding in &block.bindings {
            let Some(signature) = &binding.signature else { continue };
            let lowerer = TypeLowerer::new(self.db, self.scope, self.tree, self.next_param);
            let scheme = lowerer.lower_scheme(None, signature)?;
            self.next_param = scheme.params.end;
            self.typing.binders.insert(binding.binder, scheme);
        }
        Ok(())
    }

    fn check_binding_group(&mut self, block: &Block, indices: &[usize]) -> Result<()> {
        let group: Vec<_> = indices.iter().map(|&index| &block.bindings[index]).collect();
        match group[..] {
            [only] if only.signature.is_some() => self.check_annotated_binding(only),
            _ => self.infer_bindings(&group),
        }
    }

    /// Infers a recursive binding group. Its bindings are monomorphic inside the group, and are
    /// generalized afterwards.
    fn infer_bindings(&mut self, group: &[&Binding]) -> Result<()> {
        let (types, residual) = self.with_deeper_level(|this| {
            let types: Vec<_> = group.iter().map(|_| this.fresh_type_variable()).collect();
            for (binding, &ty) in group.iter().zip(&types) {
                this.typing.binders.insert(binding.binder, Scheme::monomorphic(ty));
            }
            group
                .iter()
                .zip(&types)
                .try_for_each(|(binding, &ty)| this.check_expr(binding.body, ty))?;
            Ok(types)
        })?;
        for (binding, scheme) in
            group.iter().zip(self.generalize(&types, &residual, group[0].name.span)?)
        {
            self.typing.binders.insert(binding.binder, scheme);
        }
        Ok(())
    }

    /// Checks `binding` against its signature, with the signature's variables as skolems and its
    /// context as the given constraints.
    pub(super) fn check_annotated_binding(&mut self, binding: &Binding) -> Result<()> {
        let scheme = self.typing.binders[binding.binder].clone();
        let snapshot = self.infcx.table.snapshot();
        let ((), residual) = self.with_givens(&scheme.context, |this| {
            this.with_deeper_level(|this| this.check_expr(binding.body, scheme.ty))
        })?;
        if let Some(&ambiguous) = residual.first() {
            return Err(self.ambiguity_error(ambiguous));
        }
        self.check_skolem_escape(&scheme, snapshot, self.tree[binding.body].span)
    }

    /// Runs `action` one level deeper. Also returns the residual constraints on the variables of
    /// that level. Those on outer variables stay in `self.constraints`.
    fn with_deeper_level<T>(
        &mut self,
        action: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Vec<Obligation>)> {
        let (level, outer_count) = (self.infcx.table.universe, self.constraints.len());
        self.infcx.table.create_next_universe();
        let result = action(self);
        self.infcx.table.universe = level;
        let (constraints, result) = (self.constraints.split_off(outer_count), result?);
        let (residual, outer): (_, Vec<_>) = (self.reduce_context(constraints)?.into_iter())
            .partition(|it| self.is_deeper_than(level, it.constraint.self_ty(self.db)));
        self.constraints.extend(outer);
        Ok((result, residual))
    }

    fn is_deeper_than(&self, level: UniverseIndex, ty: Ty) -> bool {
        matches!(self.db[ty], TyKind::Infer(var, _) if self.infcx.table.universe_of(var) > level)
    }

    /// Generalizes `types` by binding each variable that is deeper than the current level to a new
    /// parameter.
    fn generalize(
        &mut self,
        types: &[Ty],
        residual: &[Obligation],
        span: Span,
    ) -> Result<Vec<Scheme>> {
        let (db, level, first) = (self.db, self.infcx.table.universe, self.next_param);
        let mut variables = Vec::new();
        db.walk(self.resolve_vars(db.list(types)), TypeFlags::INFER, |arg, _| {
            self.work_count += 1;
            variables.extend(arg.as_ty().filter(|&ty| self.is_deeper_than(level, ty)));
            Walk::Descend
        });
        for variable in variables {
            if self.resolve_vars(variable) == variable {
                self.unify(span, variable, types::make_param(db, self.next_param, sym::empty))?;
                self.next_param += 1;
            }
        }
        let context = self.minimize_context(residual);
        let scheme = |&ty: &Ty| {
            let ty = self.resolve_vars(ty);
            let is_ambiguous = |it: &&Obligation| {
                !types::contains_param(db, ty, self.resolve_vars(it.constraint).self_ty(db))
            };
            match residual.iter().find(is_ambiguous) {
                Some(&ambiguous) => Err(self.ambiguity_error(ambiguous)),
                None => Ok(Scheme { params: first..self.next_param, context: context.clone(), ty }),
            }
        };
        types.iter().map(scheme).collect()
    }

    /// The skolem escape check. It rejects `\y -> let f :: a -> a; f x = y in f`, where the `a` of
    /// `f` escapes into the type of `y`.
    fn check_skolem_escape(
        &mut self,
        scheme: &Scheme,
        snapshot: Snapshot,
        span: Span,
    ) -> Result<()> {
        let (db, table) = (self.db, &self.infcx.table);
        let is_skolem =
            |arg| types::as_param(db, arg).is_some_and(|it| scheme.params.contains(&it.index));
        let escapes = table.vars_bound_since(snapshot).any(|var| {
            self.work_count += 1;
            table.universe_of(var) <= table.universe
                && db.any(table.value_of(var), TypeFlags::TY_PARAM, is_skolem)
        });
        if escapes {
            let message = "this is less general than its signature: it depends on the type of an outer variable";
            return Err(ErrorKind::Mismatch.into_error(span, message));
        }
        Ok(())
    }
}

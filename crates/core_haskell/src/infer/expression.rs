//! The typing rules of expressions and patterns.

use core_ir::{Symbol, Ty, TyKind, ensure_sufficient_stack};

use super::{Obligation, TypeChecker};
use crate::error::Result;
use crate::scope::{GlobalKind, arity_error, not_in_scope_error};
use crate::syntax::{Clause, Expr, ExprId, Literal, Name, Pattern, PatternId};
use crate::types::{self, INT, Scheme};
use crate::{ErrorKind, Span};

impl TypeChecker<'_> {
    fn infer_expr(&mut self, id: ExprId) -> Result<Ty> {
        let ty = self.fresh_type_variable();
        self.check_expr(id, ty).map(|()| ty)
    }

    /// Checks the expression `id` against the type `expected`.
    pub(super) fn check_expr(&mut self, id: ExprId, expected: Ty) -> Result<()> {
        self.typing.exprs.insert(id, expected);
        ensure_sufficient_stack(|| self.check_expr_kind(id, expected))
    }

    /// Applies the typing rule of `id`. `expected` is pushed into branches, so that an error is
    /// reported at the branch.
    fn check_expr_kind(&mut self, id: ExprId, expected: Ty) -> Result<()> {
        let (db, tree) = (self.db, self.tree);
        let span = tree[id].span;
        let found = match &tree[id].node {
            Expr::Literal(literal) => self.literal_type(*literal),
            Expr::Name(name) => {
                let global = self.scope.values.get(name);
                let global =
                    global.ok_or_else(|| not_in_scope_error(db, "", Name { node: *name, span }))?;
                self.instantiate_variable(id, &global.scheme)
            }
            Expr::Local { binder, .. } => {
                self.instantiate_variable(id, &self.typing.binders[*binder].clone())
            }
            Expr::Apply(function, argument) => {
                self.infer_application(*function, &[Some(*argument)])?
            }
            Expr::Infix(Some(left), operator, None) => {
                self.infer_application(*operator, &[Some(*left)])?
            }
            Expr::Infix(left, operator, right) => {
                self.infer_application(*operator, &[*left, *right])?
            }
            Expr::Negate(operand) => self.check_expr(*operand, INT).map(|()| INT)?,
            Expr::Tuple(parts) => db.tuple(
                &parts.iter().map(|&part| self.infer_expr(part)).collect::<Result<Vec<_>>>()?,
            ),
            Expr::List(elements) => {
                let element = self.fresh_type_variable();
                elements.iter().try_for_each(|&it| self.check_expr(it, element))?;
                types::make_list_type(db, element)
            }
            Expr::Function(_, clauses) => {
                let arguments: Vec<_> =
                    clauses[0].patterns.iter().map(|_| self.fresh_type_variable()).collect();
                let result = self.fresh_type_variable();
                self.unify(span, expected, types::make_function_type(db, &arguments, result))?;
                return self.check_clauses(clauses, &arguments, result);
            }
            Expr::Case(scrutinee, clauses) => {
                let scrutinee = self.infer_expr(*scrutinee)?;
                return self.check_clauses(clauses, &[scrutinee], expected);
            }
            Expr::If(condition, then, otherwise) => {
                self.check_expr(*condition, Ty::BOOL)?;
                self.check_expr(*then, expected)?;
                return self.check_expr(*otherwise, expected);
            }
            Expr::Let(block, body) => {
                self.check_block(block)?;
                return self.check_expr(*body, expected);
            }
            Expr::Chain(..) => unreachable!("name resolution groups every chain"),
        };
        self.unify(span, expected, found)
    }

    fn literal_type(&self, literal: Literal) -> Ty {
        match literal {
            Literal::Int(_) => INT,
            Literal::Char(_) => Ty::CHAR,
            Literal::String(_) => types::make_list_type(self.db, Ty::CHAR),
        }
    }

    /// Instantiates `scheme` for the occurrence `id`, and emits the constraints of its context.
    fn instantiate_variable(&mut self, id: ExprId, scheme: &Scheme) -> Ty {
        let (ty, context) = self.instantiate(scheme);
        if !context.is_empty() {
            let span = self.tree[id].span;
            self.constraints
                .extend(context.iter().map(|&constraint| Obligation { constraint, span }));
            self.typing
                .overloads
                .insert(id, context.iter().map(|it| it.self_ty(self.db)).collect());
        }
        ty
    }

    /// Infers the type of `function` applied to `arguments`. The missing operand of a section is
    /// `None`, and becomes a parameter of the result.
    fn infer_application(&mut self, function: ExprId, arguments: &[Option<ExprId>]) -> Result<Ty> {
        let (mut ty, mut missing_parameters) = (self.infer_expr(function)?, Vec::new());
        for &argument in arguments {
            let (parameter, result) = self.match_function_type(self.tree[function].span, ty)?;
            match argument {
                Some(argument) => self.check_expr(argument, parameter)?,
                None => missing_parameters.push(parameter),
            }
            ty = result;
        }
        Ok(types::make_function_type(self.db, &missing_parameters, ty))
    }

    fn match_function_type(&mut self, span: Span, ty: Ty) -> Result<(Ty, Ty)> {
        let ty = self.infcx.table.shallow_resolve(self.db, ty);
        if let Some(parts) = types::as_function(self.db, ty) {
            return Ok(parts);
        }
        let (parameter, result) = (self.fresh_type_variable(), self.fresh_type_variable());
        let function = types::make_function_type(self.db, &[parameter], result);
        match self.db[ty] {
            TyKind::Infer(..) => self.unify(span, function, ty).map(|()| (parameter, result)),
            _ => Err(self.mismatch_error(ErrorKind::NotAFunction, span, function, ty)),
        }
    }

    fn check_clauses(&mut self, clauses: &[Clause], arguments: &[Ty], result: Ty) -> Result<()> {
        for clause in clauses {
            self.check_patterns(&clause.patterns, arguments)?;
            self.check_block(&clause.block)?;
            for branch in &clause.branches {
                branch.guards.iter().try_for_each(|&guard| self.check_expr(guard, Ty::BOOL))?;
                self.check_expr(branch.result, result)?;
            }
        }
        Ok(())
    }

    fn check_patterns(&mut self, ids: &[PatternId], types: &[Ty]) -> Result<()> {
        ensure_sufficient_stack(|| {
            ids.iter().zip(types).try_for_each(|(&id, &ty)| self.check_pattern(id, ty))
        })
    }

    /// Checks the pattern `id` against the type `expected`, and records the types of its variables.
    fn check_pattern(&mut self, id: PatternId, expected: Ty) -> Result<()> {
        let (db, pattern) = (self.db, &self.tree[id]);
        let (found, parts, part_types) = match &pattern.node {
            Pattern::Wildcard => return Ok(()),
            Pattern::Variable(_, inner) => {
                self.typing.binders.insert(id, Scheme::monomorphic(expected));
                return self.check_patterns(inner.as_slice(), &[expected]);
            }
            Pattern::Literal(literal) => (self.literal_type(*literal), &[][..], Vec::new()),
            Pattern::Tuple(parts) => {
                let types: Vec<_> = parts.iter().map(|_| self.fresh_type_variable()).collect();
                (db.tuple(&types), &parts[..], types)
            }
            Pattern::List(parts) => {
                let element = self.fresh_type_variable();
                (types::make_list_type(db, element), &parts[..], vec![element; parts.len()])
            }
            Pattern::Constructor(name, parts) => {
                let (fields, ty) =
                    self.instantiate_constructor(*name, pattern.span, parts.len())?;
                (ty, &parts[..], fields)
            }
        };
        self.unify(pattern.span, expected, found)?;
        self.check_patterns(parts, &part_types)
    }

    /// The instantiated field types and result type of the constructor `name`, in a pattern with
    /// `argument_count` arguments.
    fn instantiate_constructor(
        &mut self,
        name: Symbol,
        span: Span,
        argument_count: usize,
    ) -> Result<(Vec<Ty>, Ty)> {
        let name = Name { node: name, span };
        let global = self
            .scope
            .values
            .get(&name.node)
            .ok_or_else(|| not_in_scope_error(self.db, "", name))?;
        if let GlobalKind::Constructor { arity } = global.kind
            && arity != argument_count
        {
            return Err(arity_error(self.db, name, arity, argument_count));
        }
        let (mut fields, mut ty) = (Vec::new(), self.instantiate(&global.scheme).0);
        while let Some((field, rest)) = types::as_function(self.db, ty) {
            fields.push(field);
            ty = rest;
        }
        Ok((fields, ty))
    }
}

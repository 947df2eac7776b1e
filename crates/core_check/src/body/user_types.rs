//! Collects the type annotations that name a lifetime, for the borrow checker to enforce.
//!
//! Inference erases the regions of an annotation, so this pass reads them again from the body. For
//! `let x: Vec<(&'a _, &str)> = ..` it records `Vec<(&'a u8, &'erased str)>`: the named lifetime is
//! kept, the `_` has its inferred value, and the elided lifetime constrains nothing.

use core_ir::body::{
    ExprId, ExprKind, PatId, PatKind, Path, PathSegment, Statement, UserGenericArg,
};
use core_ir::mir::UserType;
use core_ir::{
    GenericArg, GenericArgs, GenericParamKind, InferVarId, RegionKind, Ty, TyKind, TypeFlags,
    TypeFoldable, Walk,
};
use smallvec::SmallVec;

use super::{Callee, FnCtxt, Node};

/// The regions that the user can name: parameters and `'static`.
const NAMED_REGIONS: TypeFlags =
    TypeFlags::REGION_PARAM.union(TypeFlags::LATE_REGION).union(TypeFlags::STATIC_REGION);

impl FnCtxt<'_> {
    /// Fills `TypeckResults::user_types`. Must run after writeback.
    pub(super) fn collect_user_types(&mut self) {
        if self.has_errors() {
            return;
        }
        let (db, body) = (self.db, self.body);
        for (id, expr) in (0..).map(ExprId).zip(&body.exprs) {
            let node = Node::Expr(id);
            match &expr.kind {
                ExprKind::Block(block) => {
                    for statement in &block.statements {
                        if let &Statement::Let { pattern, ty: Some(annotation), .. } = statement {
                            self.record_declared_type(pattern, annotation.ty);
                        }
                    }
                }
                ExprKind::Cast(_, target) => self.record_user_ty(node, target.ty),
                ExprKind::Closure(closure) => {
                    for (index, &ty) in db[closure.signature.skip_binder()].iter().enumerate() {
                        match closure.params.get(index) {
                            _ if ty.has_escaping_regions(db) => {}
                            Some(&param) => self.record_declared_type(param, ty),
                            None => self.record_user_ty(node, ty),
                        }
                    }
                }
                ExprKind::Path(path) => self.record_user_path(node, path),
                ExprKind::Struct(literal) => self.record_user_path(node, &literal.path),
                ExprKind::MethodCall { method, .. } if method.args.is_some() => {
                    self.record_user_segment(node, None, method);
                }
                _ => {}
            }
        }
        for (id, pat) in (0..).map(PatId).zip(&body.pats) {
            if let PatKind::Path(path)
            | PatKind::TupleStruct { path, .. }
            | PatKind::Struct { path, .. } = &pat.kind
            {
                self.record_user_path(Node::Pat(id), path);
            }
        }
    }

    fn record_declared_type(&mut self, pattern: PatId, ty: Ty) {
        // The parts of a value that a pattern ignores are not coupled with its variables.
        let is_binding = matches!(self.body[pattern].kind, PatKind::Binding { .. });
        let ty = if is_binding { self.couple_repeated_vars(ty) } else { ty };
        if ty.has_flags(self.db, NAMED_REGIONS | TypeFlags::REGION_INFER)
            && let Some(ty) = self.resolve_annotation(ty)
        {
            self.results.declared_types.insert(pattern, ty);
        }
    }

    /// With `type Pair<T> = (T, T)`, both fields of `Pair<_>` have the same regions. Replaces each
    /// variable that occurs twice in `annotation` with its value, whose regions become variables.
    fn couple_repeated_vars(&self, annotation: Ty) -> Ty {
        let db = self.db;
        let (mut seen, mut repeated) = (SmallVec::<GenericArg, 4>::new(), SmallVec::<_, 2>::new());
        db.walk(annotation, TypeFlags::TY_INFER, |arg, _| {
            if core_solve::as_var(db, arg).is_some() {
                if seen.contains(&arg) { repeated.push(arg) } else { seen.push(arg) }
            }
            Walk::Descend
        });
        let mut region_count = 0;
        repeated.into_iter().fold(annotation, |annotation, var| {
            let value = self.resolve_and_erase_regions(var);
            let value = db.replace_erased_regions(value, |_| {
                region_count += 1;
                db.region(RegionKind::Infer(InferVarId(region_count - 1)))
            });
            db.replace(annotation, TypeFlags::TY_INFER, |arg, _| (arg == var).then_some(value))
        })
    }

    fn record_user_ty(&mut self, node: Node, ty: Ty) {
        if ty.has_flags(self.db, NAMED_REGIONS)
            && let Some(ty) = self.resolve_annotation(ty)
        {
            self.results.user_types.insert(node, UserType::Ty(ty));
        }
    }

    fn record_user_path(&mut self, node: Node, path: &Path) {
        match *path {
            Path::Item(_, args) => self.record_user_args(node, args, None),
            Path::Type(ty) => self.record_user_adt(node, ty),
            Path::TypeRelative(ty, ref name) => self.record_user_segment(node, Some(ty), name),
            Path::Local(_) | Path::ConstParam(..) | Path::Error => {}
        }
    }

    /// Records a constructor that is named through `ty`. An associated type is not recorded,
    /// because its normalized arguments have no named lifetimes.
    fn record_user_adt(&mut self, node: Node, ty: Ty) {
        if let TyKind::Adt(_, args) = self.db[ty] {
            self.record_user_args(node, args, None);
        }
    }

    /// Records the path `self_ty::name`, or a method call if `self_ty` is `None`.
    fn record_user_segment(&mut self, node: Node, self_ty: Option<Ty>, name: &PathSegment) {
        let db = self.db;
        let mut self_ty = self_ty.filter(|ty| ty.has_flags(db, NAMED_REGIONS));
        if self_ty.is_none() && name.args.is_none() {
            return;
        }
        let Some(&callee) = self.results.callees.get(&node) else { return };
        if db.variant(callee.def).is_some() {
            return self_ty.into_iter().for_each(|ty| self.record_user_adt(node, ty));
        }
        let mut args = self.apply_turbofish(callee, name.args.as_deref().unwrap_or_default());
        let is_trait_item = db[callee.def].parent.is_some_and(|it| db[it].as_trait().is_some());
        if let Some(ty) = self_ty.take_if(|_| is_trait_item) {
            args[0] = ty.into();
        }
        self.record_user_args(node, db.list(&args), self_ty);
    }

    /// The inferred arguments of `callee`, with those that `turbofish` specifies in their place.
    fn apply_turbofish(
        &self,
        callee: Callee,
        turbofish: &[UserGenericArg],
    ) -> SmallVec<GenericArg, 8> {
        let generics = &self.db[callee.def].generics;
        let mut args = SmallVec::from(&self.db[callee.args]);
        let is_lifetime = |arg: &&UserGenericArg| matches!(arg, UserGenericArg::Lifetime(_));
        let mut lifetimes = turbofish.iter().filter(is_lifetime);
        let mut others = turbofish.iter().filter(|arg| !is_lifetime(arg));
        for (param, arg) in generics.own.iter().zip(&mut args[generics.parent_count as usize..]) {
            let provided = match param.kind {
                GenericParamKind::Lifetime => lifetimes.next(),
                GenericParamKind::Type { .. } | GenericParamKind::Const { .. } => others.next(),
                GenericParamKind::ImplTrait => None,
            };
            match provided {
                Some(&UserGenericArg::Lifetime(region)) => *arg = region.into(),
                Some(UserGenericArg::Type(annotation)) => *arg = annotation.ty.into(),
                Some(UserGenericArg::Const(_) | UserGenericArg::Inferred) | None => {}
            }
        }
        args
    }

    fn record_user_args(&mut self, node: Node, args: GenericArgs, self_ty: Option<Ty>) {
        if (self_ty.is_some() || args.has_flags(self.db, NAMED_REGIONS))
            && let Some(&Callee { def, .. }) = self.results.callees.get(&node)
            && let Some(args) = self.resolve_annotation(args)
        {
            let self_ty = self_ty.and_then(|ty| self.resolve_annotation(ty));
            self.results.user_types.insert(node, UserType::TypeOf { def, args, self_ty });
        }
    }

    /// Replaces each `_` of `annotation` with its erased value. Returns `None` if one is unresolved.
    fn resolve_annotation<T: TypeFoldable>(&self, annotation: T) -> Option<T> {
        let db = self.db;
        let resolved = db.replace(annotation, TypeFlags::TY_INFER, |arg, _| {
            core_solve::as_var(db, arg).map(|_| self.resolve_and_erase_regions(arg))
        });
        (!resolved.has_flags(db, TypeFlags::TY_INFER | TypeFlags::UNKNOWN)).then_some(resolved)
    }
}

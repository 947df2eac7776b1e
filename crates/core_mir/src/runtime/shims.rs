//! Shims: the bodies of functions that have no source, such as drop glue and built-in `Clone`.

use core_ir::mir::*;
use core_ir::{
    ClosureArgsParts, DefId, GenericArgs, LangItem, Mutability, Region, Span, Ty, TyKind,
};

use super::drop_builder::DropBuilder;
use crate::TypeQueries;
use crate::build::simplify_cfg;

/// Builds one shim. Its types are final: they need no instantiation.
pub struct ShimBuilder<'a, 'q> {
    pub(super) types: &'a mut TypeQueries<'q>,
    /// Statements are appended to the last block.
    pub(super) body: Body,
    span: Span,
}

impl<'a, 'q> ShimBuilder<'a, 'q> {
    /// Starts a shim with the parameter types `inputs`, which has the name and the span of `owner`.
    pub fn new(types: &'a mut TypeQueries<'q>, owner: DefId, inputs: &[Ty], output: Ty) -> Self {
        let span = types.db[owner].span;
        let body = Body {
            owner,
            kind: BodyKind::Item,
            basic_blocks: Vec::new(),
            local_decls: Vec::new(),
            arg_count: inputs.len(),
            upvars: Box::default(),
            user_type_annotations: Vec::new(),
            span,
        };
        let mut builder = Self { types, body, span };
        for &ty in [output].iter().chain(inputs) {
            builder.new_local(ty);
        }
        builder.start_block();
        builder
    }

    /// Drops the value that the first argument points to.
    pub fn build_drop_glue(mut self) -> Body {
        let Self { types, body, span } = &mut self;
        let mut builder = DropBuilder { types, body, state: None, span: *span };
        let exit = builder.push_block(TerminatorKind::Return);
        let target = builder.open_drop(argument(0).project(ProjectionElem::Deref), None, exit);
        body.basic_blocks[START_BLOCK.index()].terminator.kind = TerminatorKind::Goto { target };
        body.basic_blocks = simplify_cfg(std::mem::take(&mut body.basic_blocks));
        self.body
    }

    /// Returns the variant with the index `variant`, whose fields are the arguments.
    pub fn build_constructor(mut self, variant: u32) -> Body {
        let ty = self.body[RETURN_PLACE].ty;
        let kind = AggregateKind::Adt { ty, variant, user_ty: None, union_field: None };
        let fields = self.body.args().map(|arg| Operand::Move(arg.into())).collect();
        self.push_assign(RETURN_PLACE, Rvalue::Aggregate(kind, fields));
        self.body
    }

    /// Clones a tuple or a closure field by field with `Clone::clone`, and copies any other value.
    pub fn build_clone(mut self) -> Body {
        let (db, ty) = (self.types.db, self.body[RETURN_PLACE].ty);
        let source = argument(0).project(ProjectionElem::Deref);
        let (kind, tuple) = match db[ty] {
            TyKind::Closure(_, args) => {
                (AggregateKind::Closure(ty), ClosureArgsParts::from_args(db, args).tupled_upvars)
            }
            _ => (AggregateKind::Tuple, ty),
        };
        let value = match db[tuple] {
            TyKind::Tuple(fields) => {
                let clones = (0..).zip(&db[fields]).map(|(index, &ty)| {
                    let field = source.clone().project(ProjectionElem::Field(index, ty));
                    let (reference, clone) =
                        (self.borrow(field, ty, Mutability::Not), self.new_local(ty));
                    let func = self.function(self.body.owner, db.list(&[ty.into()]));
                    self.push_call(clone, func, [reference].into());
                    Operand::Move(clone.into())
                });
                Rvalue::Aggregate(kind, clones.collect())
            }
            _ => Rvalue::Use(Operand::Copy(source)),
        };
        self.push_assign(RETURN_PLACE, value);
        self.body
    }

    /// Calls the function item or pointer in the first argument, or behind it if that is a
    /// reference, with the elements of the second.
    pub fn build_fn_ptr_call(mut self) -> Body {
        let db = self.types.db;
        let mut callee = argument(0);
        if let TyKind::Ref(..) = db[self.body[callee.local].ty] {
            callee = callee.project(ProjectionElem::Deref);
        }
        let func = match db[callee.as_ref().ty(db, &self.body)] {
            TyKind::FnDef(def, args) => self.function(def, args),
            _ => Operand::Copy(callee),
        };
        let fields = match db[self.body[argument(1).local].ty] {
            TyKind::Tuple(fields) => &db[fields],
            _ => &[][..],
        };
        let args = (0..).zip(fields).map(|(index, &ty)| {
            Operand::Move(argument(1).project(ProjectionElem::Field(index, ty)))
        });
        self.push_call(RETURN_PLACE, func, args.collect());
        self.body
    }

    /// Calls the closure in the first argument through `FnMut`, and then drops it.
    pub fn build_call_once(mut self) -> Option<Body> {
        let method = self.types.lang_method(LangItem::FnMut, "call_mut");
        let [closure, tuple] = [0, 1].map(|index| self.body[argument(index).local].ty);
        let func = self.function(method?, self.types.db.list(&[closure, tuple]).into());
        let reference = self.borrow(argument(0), closure, Mutability::Mut);
        self.push_call(RETURN_PLACE, func, [reference, Operand::Move(argument(1))].into());
        if self.types.needs_drop(closure) {
            let place = argument(0);
            self.terminate(|target| TerminatorKind::Drop { place, target, is_replace: false });
        }
        Some(self.body)
    }

    pub(super) fn function(&self, def: DefId, args: GenericArgs) -> Operand {
        let (ty, span) = (self.types.db.ty(TyKind::FnDef(def, args)), self.span);
        Operand::Constant(ConstOperand { value: ConstValue::ZeroSized, ty, user_ty: None, span })
    }

    pub(super) fn borrow(&mut self, place: Place, ty: Ty, mutability: Mutability) -> Operand {
        let local = self.new_local(self.types.db.ty(TyKind::Ref(Region::ERASED, ty, mutability)));
        self.push_assign(local, Rvalue::Ref(mutability.into(), place));
        Operand::Move(local.into())
    }

    pub(super) fn new_local(&mut self, ty: Ty) -> Local {
        let (mutability, info) = (Mutability::Mut, LocalInfo::Temp);
        self.body.local_decls.push(LocalDecl { ty, mutability, info, span: self.span });
        Local::new(self.body.local_decls.len() - 1)
    }

    pub(super) fn push_assign(&mut self, local: Local, value: Rvalue) {
        let (kind, span) = (StatementKind::Assign(local.into(), value), self.span);
        self.current_block().statements.push(Statement { kind, span });
    }

    pub(super) fn push_call(&mut self, destination: Local, func: Operand, args: Box<[Operand]>) {
        let (destination, source) = (destination.into(), CallSource::Desugaring);
        self.terminate(|next| {
            let call = Call { func, args, destination, target: Some(next), source };
            TerminatorKind::Call(Box::new(call))
        });
    }

    /// Ends the current block with `terminator(next)`, and continues in the new block `next`.
    pub(super) fn terminate(&mut self, terminator: impl FnOnce(BasicBlock) -> TerminatorKind) {
        let next = BasicBlock::new(self.body.basic_blocks.len());
        self.current_block().terminator.kind = terminator(next);
        self.start_block();
    }

    pub(super) fn start_block(&mut self) {
        let terminator = Terminator { kind: TerminatorKind::Return, span: self.span };
        self.body.basic_blocks.push(BasicBlockData { statements: Vec::new(), terminator });
    }

    pub(super) fn current_block(&mut self) -> &mut BasicBlockData {
        self.body.basic_blocks.last_mut().expect("`new` starts a block")
    }
}

pub(super) fn argument(index: usize) -> Place {
    Local::new(index + 1).into()
}

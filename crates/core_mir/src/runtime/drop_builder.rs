//! Builds the blocks that drop a place part by part, for open drops and for drop glue.
//!
//! Blocks are built backwards: each method takes the block to continue in, and returns the first
//! block of its drop.

use std::collections::BTreeMap;

use core_ir::body::{BinaryOp, Literal};
use core_ir::mir::*;
use core_ir::{
    AdtKind, ClosureArgsParts, ConstKind, CoroutineArgsParts, GenericArgs, LangItem, Mutability,
    Region, Span, Ty, TyKind, Variant, ensure_sufficient_stack,
};

use crate::TypeQueries;
use crate::dataflow::ChunkedBitSet;
use crate::move_paths::{MoveData, MovePathIndex};

/// The local that records whether a path is initialized, for the paths that need one.
pub(super) type DropFlags = BTreeMap<MovePathIndex, Local>;

/// What is known about initialization at one drop.
pub(super) struct InitState<'a> {
    pub(super) move_data: &'a MoveData,
    pub(super) maybe_initialized: ChunkedBitSet,
    pub(super) maybe_uninitialized: ChunkedBitSet,
    pub(super) flags: &'a mut DropFlags,
}

pub(super) struct DropBuilder<'a, 'q> {
    pub(super) types: &'a mut TypeQueries<'q>,
    pub(super) body: &'a mut Body,
    /// `None` in drop glue, where everything is initialized and no place has a path.
    pub(super) state: Option<InitState<'a>>,
    pub(super) span: Span,
}

impl DropBuilder<'_, '_> {
    /// Drops the initialized parts of `place`, whose move path is `path`.
    pub(super) fn drop_path(
        &mut self,
        place: Place,
        path: MovePathIndex,
        next: BasicBlock,
    ) -> BasicBlock {
        let Some(state) = &self.state else { return self.drop_whole(place, next) };
        let move_data = state.move_data;
        if move_data.find_in_subtree(path, &state.maybe_initialized).is_none() {
            next
        } else if move_data.find_in_subtree(path, &state.maybe_uninitialized).is_none() {
            self.drop_whole(place, next)
        } else if move_data.subtree(path).len() == 1 {
            self.drop_part(place, Some(path), next)
        } else {
            ensure_sufficient_stack(|| self.open_drop(place, Some(path), next))
        }
    }

    /// Runs the destructor of `place`, if it has one, and drops its parts.
    pub(super) fn open_drop(
        &mut self,
        place: Place,
        path: Option<MovePathIndex>,
        next: BasicBlock,
    ) -> BasicBlock {
        let db = self.types.db;
        let ty = place.as_ref().ty(db, self.body);
        let tuple_fields = |tuple: Ty| match db[tuple] {
            TyKind::Tuple(fields) => db[fields].to_vec(),
            _ => Vec::new(),
        };
        match db[ty] {
            _ if !self.types.needs_drop(ty) => next,
            TyKind::Tuple(_) => self.drop_fields(&place, path, &tuple_fields(ty), next),
            TyKind::Closure(_, args) => {
                let upvars = tuple_fields(ClosureArgsParts::from_args(db, args).tupled_upvars);
                self.drop_fields(&place, path, &upvars, next)
            }
            TyKind::Coroutine(_, args) => {
                let upvars = tuple_fields(CoroutineArgsParts::from_args(db, args).tupled_upvars);
                // The arguments of an `async fn`, which come first, are moved out on entry.
                let argument_count = self.body.upvars.len().saturating_sub(upvars.len());
                let fields = [vec![Ty::UNIT; argument_count], upvars].concat();
                self.drop_fields(&place, path, &fields, next)
            }
            TyKind::Array(_, length)
                if let (Some(path), ConstKind::Value(_, length)) = (path, db[length]) =>
            {
                self.drop_elements(&place, path, length as u32, next)
            }
            TyKind::Array(..) | TyKind::Slice(_) if path.is_none() => {
                self.drop_in_loop(place, next)
            }
            TyKind::Adt(def, args) if let Some(adt) = db[def].as_adt() => {
                let mut entry = match adt.kind {
                    AdtKind::Union => next,
                    AdtKind::Struct => {
                        self.drop_variant(&place, path, &adt.variants[0], args, next)
                    }
                    AdtKind::Enum => self.drop_enum(&place, path, &adt.variants, args, next),
                };
                if self.types.has_destructor(ty) {
                    entry = self.run_if_initialized(path, entry, |this| {
                        this.call_destructor(place.clone(), ty, entry)
                    });
                }
                // The destructor of a box frees the allocation, and does not drop its contents.
                if db[def].lang_item == Some(LangItem::Box) {
                    entry = self.drop_projection(&place, path, ProjectionElem::Deref, entry);
                }
                entry
            }
            _ => self.drop_part(place, path, next),
        }
    }

    fn drop_enum(
        &mut self,
        place: &Place,
        path: Option<MovePathIndex>,
        variants: &[Variant],
        args: GenericArgs,
        next: BasicBlock,
    ) -> BasicBlock {
        let (mut targets, mut has_whole_variant) = (Vec::new(), false);
        for (index, variant) in (0..).zip(variants) {
            let downcast = ProjectionElem::Downcast(index);
            let child = self.find_child(path, downcast);
            if child.is_some() || path.is_none() {
                let place = place.clone().project(downcast);
                targets.push((
                    u128::from(index),
                    self.drop_variant(&place, child, variant, args, next),
                ));
            } else if !has_whole_variant {
                let fields = self.instantiate_fields(variant, args);
                has_whole_variant = fields.into_iter().any(|ty| self.types.needs_drop(ty));
            }
        }
        // The variants that nothing is moved out of share one drop of the whole enum.
        let otherwise = if has_whole_variant { self.drop_whole(place.clone(), next) } else { next };
        targets.retain(|&(_, target)| target != otherwise);
        self.run_if_initialized(path, next, |this| {
            if targets.is_empty() {
                return otherwise;
            }
            let discriminant = this.new_temp(Ty::USIZE);
            let targets = SwitchTargets { branches: targets.into(), otherwise };
            let switch = this.push_switch(discriminant, targets);
            this.prepend_assignment(switch, discriminant, Rvalue::Discriminant(place.clone()))
        })
    }

    fn drop_variant(
        &mut self,
        place: &Place,
        path: Option<MovePathIndex>,
        variant: &Variant,
        args: GenericArgs,
        next: BasicBlock,
    ) -> BasicBlock {
        let fields = self.instantiate_fields(variant, args);
        self.drop_fields(place, path, &fields, next)
    }

    fn instantiate_fields(&mut self, variant: &Variant, args: GenericArgs) -> Vec<Ty> {
        let db = self.types.db;
        let instantiate = |field: &core_ir::Field| {
            let unnormalized = || db.erase_regions(db.instantiate(field.ty, &db[args]));
            self.types.instantiate(field.ty, args).unwrap_or_else(unnormalized)
        };
        variant.fields.iter().map(instantiate).collect()
    }

    fn drop_fields(
        &mut self,
        place: &Place,
        path: Option<MovePathIndex>,
        fields: &[Ty],
        next: BasicBlock,
    ) -> BasicBlock {
        fields.iter().enumerate().rfold(next, |next, (index, &ty)| {
            self.drop_projection(place, path, ProjectionElem::Field(index as u32, ty), next)
        })
    }

    /// Drops each element of an array that has a path, and the ranges between those.
    fn drop_elements(
        &mut self,
        place: &Place,
        path: MovePathIndex,
        length: u32,
        mut next: BasicBlock,
    ) -> BasicBlock {
        let move_data = self.state.as_ref().map(|state| state.move_data);
        let children =
            move_data.into_iter().flat_map(|data| data.children(path).map(|it| &data[it]));
        let mut offsets: Vec<_> = children
            .filter_map(|child| match child.place.projection.last()? {
                &ProjectionElem::ConstantIndex { offset, .. } => Some(Some(offset)),
                _ => None,
            })
            .chain([None])
            .collect();
        offsets.sort_unstable();
        let mut end = length;
        for offset in offsets.into_iter().rev() {
            let from = offset.map_or(0, |offset| offset + 1);
            if from < end {
                let range = ProjectionElem::Subslice { from, to: end, from_end: false };
                next = self.drop_part(place.clone().project(range), Some(path), next);
            }
            if let Some(offset) = offset {
                let element =
                    ProjectionElem::ConstantIndex { offset, min_length: length, from_end: false };
                (next, end) = (self.drop_projection(place, Some(path), element, next), offset);
            }
        }
        next
    }

    /// Drops every element of an array or a slice.
    fn drop_in_loop(&mut self, place: Place, next: BasicBlock) -> BasicBlock {
        let span = self.span;
        let [index, length, is_done] = [Ty::USIZE, Ty::USIZE, Ty::BOOL].map(|ty| self.new_temp(ty));
        let copy = |local: Local| Operand::Copy(local.into());
        let constant = |value| {
            let value = ConstValue::Literal(Literal::Int(value, None));
            Operand::Constant(ConstOperand { value, ty: Ty::USIZE, user_ty: None, span })
        };
        let step = self.push_block(TerminatorKind::Unreachable);
        let sum = Rvalue::BinaryOp(BinaryOp::Add, Box::new((copy(index), constant(1))));
        self.prepend_assignment(step, index, sum);
        let element = self.drop_whole(place.clone().project(ProjectionElem::Index(index)), step);
        let head = self.push_switch(is_done, SwitchTargets::static_if(0, element, next));
        let comparison = Rvalue::BinaryOp(BinaryOp::Eq, Box::new((copy(index), copy(length))));
        self.prepend_assignment(head, is_done, comparison);
        self.body.basic_blocks[step.index()].terminator.kind =
            TerminatorKind::Goto { target: head };
        let entry = self.push_block(TerminatorKind::Goto { target: head });
        self.prepend_assignment(entry, index, Rvalue::Use(constant(0)));
        self.prepend_assignment(entry, length, Rvalue::Len(place))
    }

    fn drop_projection(
        &mut self,
        base: &Place,
        base_path: Option<MovePathIndex>,
        element: ProjectionElem,
        next: BasicBlock,
    ) -> BasicBlock {
        let place = base.clone().project(element);
        match self.find_child(base_path, element) {
            Some(path) => self.drop_path(place, path, next),
            None => self.drop_part(place, base_path, next),
        }
    }

    /// Drops all of `place`, which is initialized exactly if `path` itself is.
    fn drop_part(
        &mut self,
        place: Place,
        path: Option<MovePathIndex>,
        next: BasicBlock,
    ) -> BasicBlock {
        self.run_if_initialized(path, next, |this| this.drop_whole(place, next))
    }

    fn drop_whole(&mut self, place: Place, target: BasicBlock) -> BasicBlock {
        if !self.types.needs_drop(place.as_ref().ty(self.types.db, self.body)) {
            return target;
        }
        self.push_block(TerminatorKind::Drop { place, target, is_replace: false })
    }

    /// Runs the blocks of `build` if `path` is initialized, whatever its descendants are.
    fn run_if_initialized(
        &mut self,
        path: Option<MovePathIndex>,
        next: BasicBlock,
        build: impl FnOnce(&mut Self) -> BasicBlock,
    ) -> BasicBlock {
        let (Some(state), Some(path)) = (&self.state, path) else { return build(self) };
        if !state.maybe_initialized.contains(path.index()) {
            return next;
        }
        let needs_flag = state.maybe_uninitialized.contains(path.index());
        let existing_flag = state.flags.get(&path).copied();
        let entry = build(self);
        if !needs_flag || entry == next {
            return entry;
        }
        let flag = existing_flag.unwrap_or_else(|| self.new_temp(Ty::BOOL));
        if let Some(state) = &mut self.state {
            state.flags.insert(path, flag);
        }
        self.push_switch(flag, SwitchTargets::static_if(0, next, entry))
    }

    fn call_destructor(&mut self, place: Place, ty: Ty, next: BasicBlock) -> BasicBlock {
        let (db, span) = (self.types.db, self.span);
        let Some(method) = self.types.lang_method(LangItem::Drop, "drop") else { return next };
        let reference = self.new_temp(db.ty(TyKind::Ref(Region::ERASED, ty, Mutability::Mut)));
        let ty = db.ty(TyKind::FnDef(method, db.list(&[ty.into()])));
        let value = ConstValue::ZeroSized;
        let call = Call {
            func: Operand::Constant(ConstOperand { value, ty, user_ty: None, span }),
            args: [Operand::Move(reference.into())].into(),
            destination: self.new_temp(Ty::UNIT).into(),
            target: Some(next),
            source: CallSource::Desugaring,
        };
        let block = self.push_block(TerminatorKind::Call(Box::new(call)));
        self.prepend_assignment(block, reference, Rvalue::Ref(Mutability::Mut.into(), place))
    }

    fn find_child(
        &self,
        parent: Option<MovePathIndex>,
        element: ProjectionElem,
    ) -> Option<MovePathIndex> {
        let move_data = self.state.as_ref()?.move_data;
        move_data.find_exact(move_data[parent?].place.clone().project(element).as_ref())
    }

    fn new_temp(&mut self, ty: Ty) -> Local {
        let (info, span) = (LocalInfo::Temp, self.span);
        self.body.local_decls.push(LocalDecl { ty, mutability: Mutability::Mut, info, span });
        Local::new(self.body.local_decls.len() - 1)
    }

    fn push_switch(&mut self, local: Local, targets: SwitchTargets) -> BasicBlock {
        let discriminant = Operand::Copy(local.into());
        self.push_block(TerminatorKind::SwitchInt { discriminant, targets })
    }

    fn prepend_assignment(&mut self, block: BasicBlock, local: Local, value: Rvalue) -> BasicBlock {
        let statement =
            Statement { kind: StatementKind::Assign(local.into(), value), span: self.span };
        self.body.basic_blocks[block.index()].statements.insert(0, statement);
        block
    }

    pub(super) fn push_block(&mut self, kind: TerminatorKind) -> BasicBlock {
        let terminator = Terminator { kind, span: self.span };
        self.body.basic_blocks.push(BasicBlockData { statements: Vec::new(), terminator });
        BasicBlock::new(self.body.basic_blocks.len() - 1)
    }
}

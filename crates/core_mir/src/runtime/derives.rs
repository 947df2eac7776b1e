//! The methods of the impls that built-in derives generate.
//!
//! Such an impl has only a header, so that a check and an index pay nothing for it. A tool that asks
//! for `<Point as PartialEq>::eq` gets a shim that makes the calls of rustc's expansion:
//!
//! ```text
//! bb0: _3 = &(*_1).0;  _4 = &(*_2).0;  _0 = <X as PartialEq>::eq(move _3, move _4) -> bb1
//! bb1: switchInt(copy _0) -> [1: bb3, otherwise: bb2]
//! bb2: return
//! bb3: _5 = &(*_1).1;  _6 = &(*_2).1;  _0 = <Y as PartialEq>::eq(move _5, move _6) -> bb4
//! ```

use core_ir::body::Literal;
use core_ir::mir::*;
use core_ir::{
    Adt, AdtKind, BindingTarget, DefId, GenericArg, GenericArgs, ItemFlags, LangItem, Mutability,
    Namespace, Region, Symbol, Ty, TyKind, Variant, VariantShape,
};
use core_solve::InherentLookup;

use super::shims::{ShimBuilder, argument};

/// The variant indices of `Ordering::Equal` and `Option::Some`.
const EQUAL: u32 = 1;
const SOME: u32 = 1;

/// Builds one derived method of the ADT `self_ty`.
struct DeriveBuilder<'a, 'q> {
    shim: ShimBuilder<'a, 'q>,
    /// The method of the trait, which the shim calls on each field.
    method: DefId,
    method_args: GenericArgs,
    self_ty: Ty,
    adt: &'q Adt,
    adt_args: GenericArgs,
    is_packed: bool,
}

impl ShimBuilder<'_, '_> {
    /// Builds the trait method that this shim was created for, with the arguments `method_args`, as
    /// its built-in derive does. `None` if a type cannot be normalized, or if no derive has it.
    pub fn build_derived_method(self, method_args: GenericArgs) -> Option<Body> {
        let (db, method) = (self.types.db, self.body.owner);
        let self_ty = db[method_args].first()?.as_ty()?;
        let TyKind::Adt(def, adt_args) = db[self_ty] else { return None };
        let (adt, is_packed) = (db[def].as_adt()?, db[def].flags.contains(ItemFlags::PACKED));
        let mut builder =
            DeriveBuilder { shim: self, method, method_args, self_ty, adt, adt_args, is_packed };
        match &db[db[method].name] {
            "clone" => builder.build_clone(),
            "default" => builder.build_default(),
            "eq" | "cmp" | "partial_cmp" => builder.build_comparison(),
            "fmt" => builder.build_debug(),
            "hash" => builder.build_hash(),
            _ => None,
        }?;
        Some(builder.shim.body)
    }
}

impl DeriveBuilder<'_, '_> {
    fn build_clone(&mut self) -> Option<()> {
        let is_bitwise = self.shim.types.may_implement(LangItem::TrivialClone, &[self.self_ty]);
        if is_bitwise || self.adt.kind == AdtKind::Union {
            let value = Operand::Copy(argument(0).project(ProjectionElem::Deref));
            self.shim.push_assign(RETURN_PLACE, Rvalue::Use(value));
            return Some(());
        }
        self.match_self(|this, index| {
            this.construct(index, |this, field, ty| vec![this.borrow_field(0, index, field, ty)])
        })
    }

    fn build_default(&mut self) -> Option<()> {
        let db = self.shim.types.db;
        let is_default = |variant: &Variant| {
            self.adt.kind != AdtKind::Enum || db[variant.def].flags.contains(ItemFlags::DEFAULT)
        };
        let index = self.adt.variants.iter().position(is_default)?;
        self.construct(index as u32, |_, _, _| Vec::new())
    }

    /// Returns the variant `variant`, each of whose fields is the result of the method on the
    /// operands that `build_args` gives for its index and its type.
    fn construct(
        &mut self,
        variant: u32,
        build_args: impl Fn(&mut Self, u32, Ty) -> Vec<Operand>,
    ) -> Option<()> {
        let fields = self.field_types(variant)?.into_iter().map(|(field, ty)| {
            let (args, value) = (build_args(self, field, ty), self.shim.new_local(ty));
            self.call_method(value, ty, args);
            Operand::Move(value.into())
        });
        let fields = fields.collect();
        self.shim.push_assign(RETURN_PLACE, aggregate(self.self_ty, variant, fields));
        Some(())
    }

    /// Compares the discriminants and then the fields, and returns the first result that differs.
    fn build_comparison(&mut self) -> Option<()> {
        self.assign_equal();
        if self.adt.variants.len() > 1 {
            let (left, ty) = self.borrow_discriminant(0)?;
            let (right, _) = self.borrow_discriminant(1)?;
            self.compare(ty, left, right);
        }
        self.match_self(|this, variant| {
            for (field, ty) in this.field_types(variant)? {
                let [left, right] = [0, 1].map(|arg| this.borrow_field(arg, variant, field, ty));
                this.compare(ty, left, right);
            }
            Some(())
        })
    }

    /// Stores `true`, `Equal` or `Some(Equal)` in the return place.
    fn assign_equal(&mut self) {
        let ty = self.shim.body[RETURN_PLACE].ty;
        let value = match self.option_payload(ty) {
            _ if ty == Ty::BOOL => Rvalue::Use(self.literal(Literal::Bool(true), ty)),
            Some(ordering) => {
                let equal = self.assign_temp(ordering, aggregate(ordering, EQUAL, Box::default()));
                aggregate(ty, SOME, [equal].into())
            }
            None => aggregate(ty, EQUAL, Box::default()),
        };
        self.shim.push_assign(RETURN_PLACE, value);
    }

    /// Compares two references to `ty`, and returns the result unless they are equal.
    fn compare(&mut self, ty: Ty, left: Operand, right: Operand) {
        self.call_method(RETURN_PLACE, ty, vec![left, right]);
        let (mut result, result_ty) = (Place::from(RETURN_PLACE), self.shim.body[RETURN_PLACE].ty);
        if result_ty == Ty::BOOL {
            return self.return_unless(Operand::Copy(result), 1);
        }
        if let Some(ordering) = self.option_payload(result_ty) {
            let discriminant = self.assign_temp(Ty::USIZE, Rvalue::Discriminant(result.clone()));
            self.return_unless(discriminant, SOME);
            result = result
                .project(ProjectionElem::Downcast(SOME))
                .project(ProjectionElem::Field(0, ordering));
        }
        let discriminant = self.assign_temp(Ty::USIZE, Rvalue::Discriminant(result));
        self.return_unless(discriminant, EQUAL);
    }

    fn return_unless(&mut self, discriminant: Operand, value: u32) {
        self.shim.terminate(|exit| {
            let targets =
                SwitchTargets::static_if(value.into(), BasicBlock::new(exit.index() + 1), exit);
            TerminatorKind::SwitchInt { discriminant, targets }
        });
        self.shim.start_block();
    }

    fn build_hash(&mut self) -> Option<()> {
        let hash = |this: &mut Self, ty, value| {
            let state = this.reborrow(argument(1));
            this.call_method(RETURN_PLACE, ty, vec![value, state]);
        };
        if self.adt.variants.len() > 1 {
            let (discriminant, ty) = self.borrow_discriminant(0)?;
            hash(self, ty, discriminant);
        }
        self.match_self(|this, variant| {
            for (field, ty) in this.field_types(variant)? {
                let value = this.borrow_field(0, variant, field, ty);
                hash(this, ty, value);
            }
            Some(())
        })
    }

    /// `formatter.debug_struct(name).field(..).finish()`, or the same with `debug_tuple`.
    fn build_debug(&mut self) -> Option<()> {
        let db = self.shim.types.db;
        let text_ty = db.ty(TyKind::Ref(Region::ERASED, db.ty(TyKind::Str), Mutability::Not));
        self.match_self(|this, index| {
            let variant = &this.adt.variants[index as usize];
            let text =
                |this: &Self, name: Symbol| this.literal(Literal::Str(db[name].into()), text_ty);
            let is_record = variant.shape == VariantShape::Record;
            let start = match is_record {
                _ if variant.fields.is_empty() => "write_str",
                true => "debug_struct",
                false => "debug_tuple",
            };
            let formatter = argument(1).project(ProjectionElem::Deref);
            let name = text(this, variant.name);
            let mut result = this.call_inherent(formatter, start, vec![name])?;
            for (field, ty) in this.field_types(index)? {
                // The last field may be unsized, so a reference to it becomes the trait object.
                let reference = this.borrow_field(0, index, field, ty);
                let reference_ty = db.ty(TyKind::Ref(Region::ERASED, ty, Mutability::Not));
                let value =
                    this.shim.borrow(reference.place()?.clone(), reference_ty, Mutability::Not);
                let name = is_record.then(|| text(this, variant.fields[field as usize].name));
                this.call_inherent(
                    result.into(),
                    "field",
                    name.into_iter().chain([value]).collect(),
                )?;
            }
            if !variant.fields.is_empty() {
                result = this.call_inherent(result.into(), "finish", Vec::new())?;
            }
            this.shim.push_assign(RETURN_PLACE, Rvalue::Use(Operand::Move(result.into())));
            Some(())
        })
    }

    /// Calls the inherent method `name` on `&mut receiver`, and unsizes `args` where it requires.
    fn call_inherent(&mut self, receiver: Place, name: &str, args: Vec<Operand>) -> Option<Local> {
        let db = self.shim.types.db;
        let ty = receiver.as_ref().ty(db, &self.shim.body);
        let found = self.shim.types.solver.find_inherent_items(
            db,
            ty,
            db.symbol(name),
            InherentLookup::SameConstructor,
        );
        let def = found?.first()?.1.def;
        let generic_args = db.erase_regions(db.identity_args(def));
        let signature = db.erase_regions(db.signature_of(def)?.instantiate_with_erased(db));
        let mut operands = vec![self.shim.borrow(receiver, ty, Mutability::Mut)];
        for (arg, &expected) in args.into_iter().zip(signature.inputs(db).get(1..)?) {
            operands.push(match arg {
                Operand::Constant(_) => arg,
                _ => self.assign_temp(expected, Rvalue::Cast(CastKind::Unsize, arg, expected)),
            });
        }
        let (result, func) =
            (self.shim.new_local(signature.output(db)), self.shim.function(def, generic_args));
        self.shim.push_call(result, func, operands.into());
        Some(result)
    }

    /// Runs `build_arm` for the index of each variant that `self` can be. Each arm returns.
    fn match_self(&mut self, build_arm: impl Fn(&mut Self, u32) -> Option<()>) -> Option<()> {
        if self.adt.kind != AdtKind::Enum {
            return build_arm(self, 0);
        }
        let scrutinee = Rvalue::Discriminant(argument(0).project(ProjectionElem::Deref));
        let discriminant = self.assign_temp(Ty::USIZE, scrutinee);
        let next_block = |this: &Self| BasicBlock::new(this.shim.body.basic_blocks.len());
        let switch_index = next_block(self).index() - 1;
        let mut targets = SwitchTargets { branches: Default::default(), otherwise: START_BLOCK };
        for variant in 0..self.adt.variants.len() as u32 {
            targets.branches.push((variant.into(), next_block(self)));
            self.shim.start_block();
            build_arm(self, variant)?;
        }
        targets.otherwise = next_block(self);
        self.shim.start_block();
        self.shim.current_block().terminator.kind = TerminatorKind::Unreachable;
        self.shim.body.basic_blocks[switch_index].terminator.kind =
            TerminatorKind::SwitchInt { discriminant, targets };
        Some(())
    }

    /// Calls the trait's method with `ty` in place of the self type.
    fn call_method(&mut self, destination: Local, ty: Ty, args: Vec<Operand>) {
        let db = self.shim.types.db;
        let trait_arg_count = db[self.method].generics.parent_count as usize;
        let own_args = db[self.method_args][trait_arg_count..].iter().copied();
        let generic_args =
            std::iter::repeat_n(GenericArg::from(ty), trait_arg_count).chain(own_args);
        let func = self.shim.function(self.method, db.list_from(generic_args));
        self.shim.push_call(destination, func, args.into());
    }

    fn field_types(&mut self, variant: u32) -> Option<Vec<(u32, Ty)>> {
        let fields = (0..).zip(&self.adt.variants[variant as usize].fields);
        fields
            .map(|(index, field)| {
                Some((index, self.shim.types.instantiate(field.ty, self.adt_args)?))
            })
            .collect()
    }

    /// Borrows a field of the value that the argument `arg` refers to. A packed one is copied first.
    fn borrow_field(&mut self, arg: usize, variant: u32, field: u32, ty: Ty) -> Operand {
        let mut place = argument(arg).project(ProjectionElem::Deref);
        if self.adt.kind == AdtKind::Enum {
            place = place.project(ProjectionElem::Downcast(variant));
        }
        place = place.project(ProjectionElem::Field(field, ty));
        if self.is_packed {
            let copy = self.shim.new_local(ty);
            self.shim.push_assign(copy, Rvalue::Use(Operand::Copy(place)));
            place = copy.into();
        }
        self.shim.borrow(place, ty, Mutability::Not)
    }

    /// A reference to the declared discriminant of the argument `arg`, and the type of that.
    fn borrow_discriminant(&mut self, arg: usize) -> Option<(Operand, Ty)> {
        let db = self.shim.types.db;
        let find_child = |module: DefId, name, namespace| match db[module]
            .as_module()?
            .get(db.symbol(name), namespace)?
            .target
        {
            BindingTarget::Def(def) => Some(def),
            _ => None,
        };
        let intrinsics = find_child(self.method.krate().root(), "intrinsics", Namespace::Type)?;
        let def = find_child(intrinsics, "discriminant_value", Namespace::Value)?;
        let generic_args = db.list(&[self.self_ty.into()]);
        let output = db.signature_of(def)?.instantiate_with_erased(db).output(db);
        let ty = self.shim.types.instantiate(output, generic_args)?;
        let (value, func) = (self.shim.new_local(ty), self.shim.function(def, generic_args));
        self.shim.push_call(value, func, [Operand::Copy(argument(arg))].into());
        Some((self.shim.borrow(value.into(), ty, Mutability::Not), ty))
    }

    fn reborrow(&mut self, reference: Place) -> Operand {
        let pointee = reference.project(ProjectionElem::Deref);
        let ty = pointee.as_ref().ty(self.shim.types.db, &self.shim.body);
        self.shim.borrow(pointee, ty, Mutability::Mut)
    }

    fn option_payload(&self, ty: Ty) -> Option<Ty> {
        let db = self.shim.types.db;
        let TyKind::Adt(def, args) = db[ty] else { return None };
        db[args].first().filter(|_| db[def].lang_item == Some(LangItem::Option))?.as_ty()
    }

    fn assign_temp(&mut self, ty: Ty, value: Rvalue) -> Operand {
        let temp = self.shim.new_local(ty);
        self.shim.push_assign(temp, value);
        Operand::Move(temp.into())
    }

    fn literal(&self, literal: Literal, ty: Ty) -> Operand {
        let (value, span) = (ConstValue::Literal(literal), self.shim.body.span);
        Operand::Constant(ConstOperand { value, ty, user_ty: None, span })
    }
}

fn aggregate(ty: Ty, variant: u32, fields: Box<[Operand]>) -> Rvalue {
    Rvalue::Aggregate(AggregateKind::Adt { ty, variant, user_ty: None, union_field: None }, fields)
}

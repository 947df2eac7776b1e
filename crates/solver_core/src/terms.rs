//! Constructs types and predicates from components, and validates the components.

use core_ir::{
    ConstKind, DefId, GenericArg, GenericArgKind, GenericArgs, GenericParam, GenericParamKind,
    ItemKind, Param, Predicate, PredicateKind, Region, RegionKind, TraitRef, Ty, TyKind, TypeFlags,
    TypeFoldable,
};

use crate::Context;

/// The reason why a type or a predicate cannot be constructed.
#[derive(Clone, Debug)]
pub struct TermError {
    pub kind: TermErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum TermErrorKind {
    WrongItem,
    ArgumentCount,
    ArgumentKind,
    UnknownParameter,
    Incomplete,
    IllFormed,
}

/// A generic argument supplied by a caller. The type of a constant comes from its parameter.
#[derive(Clone, Copy, Debug)]
pub enum Argument {
    Term(GenericArg),
    Unsigned(u128),
    Signed(i128),
    Bool(bool),
    Char(char),
}

impl TermError {
    fn new(kind: TermErrorKind, message: String) -> Self {
        Self { kind, message }
    }
}

impl Context {
    /// The struct, enum, union, type alias or associated type `def` applied to `args`.
    pub fn apply_type(&self, def: DefId, args: &[Argument]) -> Result<Ty, TermError> {
        let db = &self.db;
        match db[def].kind {
            ItemKind::AssocType(_) if db.trait_of(def).is_some() => {
                Ok(db.ty(TyKind::Alias(db.alias(def, self.complete_arguments(def, args)?))))
            }
            ItemKind::Adt(_) | ItemKind::TypeAlias(_) | ItemKind::ForeignType
                if let Some(ty) = db.type_of(def) =>
            {
                Ok(db.instantiate(ty, &db[self.complete_arguments(def, args)?]))
            }
            _ => Err(self.wrong_item_error(def, "a type")),
        }
    }

    /// `args[0]: Trait<args[1..]>`
    pub fn apply_trait(&self, def: DefId, args: &[Argument]) -> Result<Predicate, TermError> {
        self.expect_trait(def)?;
        Ok(TraitRef { def, args: self.complete_arguments(def, args)? }.predicate(&self.db))
    }

    /// The predicate `alias == value`, where `alias` must be a projection.
    pub fn projection_predicate(&self, alias: Ty, value: Ty) -> Result<Predicate, TermError> {
        match self.db[self.validate_term(alias)?] {
            TyKind::Alias(alias) if self.db.trait_of(alias.def).is_some() => {
                Ok(self.db.predicate(PredicateKind::Projection(alias, self.validate_term(value)?)))
            }
            _ => {
                let message = format!("`{}` is not an associated type", self.print(alias));
                Err(TermError::new(TermErrorKind::WrongItem, message))
            }
        }
    }

    pub fn array_type(&self, element: Ty, length: Argument) -> Result<Ty, TermError> {
        let length = self.convert_argument(length, Some(Ty::USIZE)).and_then(GenericArg::as_const);
        let message = || "the length of an array is a `usize`".to_owned();
        let length =
            length.ok_or_else(|| TermError::new(TermErrorKind::ArgumentKind, message()))?;
        Ok(self.db.ty(TyKind::Array(self.validate_term(element)?, length)))
    }

    /// Replaces each type parameter called `name` in `predicate` with `ty`.
    pub fn substitute(&self, predicate: Predicate, name: &str, ty: Ty) -> Predicate {
        let db = &self.db;
        db.replace(db.unnormalize(predicate), TypeFlags::TY_PARAM, |arg, _| {
            match db[arg.as_ty()?] {
                TyKind::Param(param) if db[param.name] == *name => Some(ty.into()),
                _ => None,
            }
        })
    }

    /// The generic parameter called `name` that is in scope in the item `scope`.
    pub fn find_parameter(
        &self,
        scope: Option<DefId>,
        name: &str,
    ) -> Result<GenericArg, TermError> {
        let db = &self.db;
        let early = |def| {
            let (index, param) =
                db.all_params_of(def).filter(|(_, it)| db[it.name] == *name).last()?;
            Some(param.to_arg(db, index))
        };
        let late = |def: DefId| {
            let mut names = (0..).zip(&db[def].as_function()?.late_lifetimes);
            let (index, &name) = names.find(|&(_, &other)| db[other] == *name)?;
            Some(db.region(RegionKind::Late(Param { index, name })).into())
        };
        scope.and_then(|def| late(def).or_else(|| early(def))).ok_or_else(|| {
            let message = format!("no generic parameter `{name}` is in scope");
            TermError::new(TermErrorKind::UnknownParameter, message)
        })
    }

    /// Validates `value` for use in a new query, and erases its region variables.
    pub fn validate_term<T: TypeFoldable>(&self, value: T) -> Result<T, TermError> {
        let db = &self.db;
        self.expect_no_escaping_regions(value)?;
        if value.has_flags(db, TypeFlags::TY_INFER) {
            return Err(TermError::new(TermErrorKind::Incomplete, "a type contains `_`".into()));
        }
        let erase = |arg: GenericArg, _| arg.as_region().map(|_| Region::ERASED.into());
        Ok(db.replace(db.unnormalize(value), TypeFlags::REGION_INFER, erase))
    }

    /// Returns an error if `value` has escaping bound regions.
    pub fn expect_no_escaping_regions(&self, value: impl TypeFoldable) -> Result<(), TermError> {
        if value.has_escaping_regions(&self.db) {
            let message = "a type contains a bound lifetime that escapes its `for<..>` binder";
            return Err(TermError::new(TermErrorKind::Incomplete, message.into()));
        }
        Ok(())
    }

    /// Returns an error if `goal` contains an ill-formed type.
    pub fn check_goal(&self, goal: crate::Goal) -> Result<(), TermError> {
        let new_error = |message| Err(TermError::new(TermErrorKind::IllFormed, message));
        self.find_ill_formed_in_goal(goal, None).map_or(Ok(()), new_error)
    }

    pub fn expect_trait(&self, def: DefId) -> Result<(), TermError> {
        match self.db[def].kind {
            ItemKind::Trait(_) | ItemKind::TraitAlias => Ok(()),
            _ => Err(self.wrong_item_error(def, "a trait")),
        }
    }

    pub(crate) fn wrong_item_error(&self, def: DefId, expected: &str) -> TermError {
        TermError::new(TermErrorKind::WrongItem, format!("`{}` is not {expected}", self.print(def)))
    }

    /// The generic arguments of `def`: `given`, followed by the defaults of the remaining
    /// parameters.
    pub(crate) fn complete_arguments(
        &self,
        def: DefId,
        given: &[Argument],
    ) -> Result<GenericArgs, TermError> {
        let db = &self.db;
        let params: Vec<&GenericParam> = db.all_params_of(def).map(|(_, param)| param).collect();
        let min_count =
            params.iter().rposition(|it| it.default().is_none()).map_or(0, |last| last + 1);
        if !(min_count..=params.len()).contains(&given.len()) {
            let names: Vec<_> = params.iter().map(|param| &db[param.name]).collect();
            let (path, names, count) = (self.print(def), names.join(", "), given.len());
            let message = format!("`{path}` has the parameters <{names}>, but {count} were given");
            return Err(TermError::new(TermErrorKind::ArgumentCount, message));
        }
        let mut args = Vec::new();
        for (&argument, param) in given.iter().zip(&params) {
            let (ty, expected_kind) = match param.kind {
                GenericParamKind::Const { ty, .. } => (Some(ty), format!("a `{}`", self.print(ty))),
                GenericParamKind::Lifetime => (None, "a lifetime".to_owned()),
                _ => (None, "a type".to_owned()),
            };
            let arg = self
                .convert_argument(argument, ty)
                .filter(|it| it.has_same_kind(param.to_arg(db, 0)));
            args.push(self.validate_term(arg.ok_or_else(|| {
                let message =
                    format!("`{}` of `{}` takes {expected_kind}", &db[param.name], self.print(def));
                TermError::new(TermErrorKind::ArgumentKind, message)
            })?)?);
        }
        for default in params[given.len()..].iter().filter_map(|param| param.default()) {
            args.push(db.instantiate(default, &args));
        }
        Ok(db.list(&args))
    }

    /// Converts `argument` to a term. `None` if it does not match `const_ty`, the type of a const
    /// parameter.
    fn convert_argument(&self, argument: Argument, const_ty: Option<Ty>) -> Option<GenericArg> {
        let db = &self.db;
        if let Argument::Term(term) = argument {
            return (matches!(term.kind(), GenericArgKind::Const(_)) == const_ty.is_some())
                .then_some(term);
        }
        let ty = const_ty?;
        let bits = match (argument, db[ty]) {
            (Argument::Bool(value), TyKind::Bool) => value.into(),
            (Argument::Char(value), TyKind::Char) => value.into(),
            (Argument::Unsigned(value), TyKind::Int(int)) => {
                self.check_int_range(int, value, false)?
            }
            (Argument::Signed(value), TyKind::Int(int)) => {
                self.check_int_range(int, value.cast_unsigned(), value < 0)?
            }
            _ => return None,
        };
        Some(db.constant(ConstKind::Value(ty, bits)).into())
    }

    /// Returns the sign-extended `bits` if the value is in the range of `int`.
    fn check_int_range(&self, int: core_ir::IntTy, bits: u128, is_negative: bool) -> Option<u128> {
        let sign_bit_count = if is_negative { bits.leading_ones() } else { bits.leading_zeros() };
        let required_bits = u128::BITS - sign_bit_count + u32::from(int.is_signed());
        let is_in_range =
            required_bits <= int.bits(self.scope.pointer_bits) && (int.is_signed() || !is_negative);
        is_in_range.then_some(bits)
    }
}

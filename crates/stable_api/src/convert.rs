//! Conversions between the core's types and the stable types.
//!
//! A `match` on a core enum ends with a `_` arm, and a pattern of a core struct has `..`, so that a
//! variant or a field added by a later core needs no gate.

#![allow(unreachable_patterns, reason = "a newer core may have more variants")]

/// Defines `$function`, which maps the listed variants of a core enum to those of a stable one.
macro_rules! same_variants {
    ($function:ident: $name:ident { $($variant:ident)* }) => {
        same_variants!($function: $name => $name { $($variant)* });
    };
    ($function:ident: $raw:ident => $name:ident { $($variant:ident)* }) => {
        fn $function(raw: ir::$raw) -> Option<$name> {
            match raw { $(ir::$raw::$variant => Some($name::$variant),)* _ => None }
        }
    };
}

pub(crate) mod check;
pub(crate) mod coherence;
#[cfg(core_feature = "compare")]
pub(crate) mod compare;
#[cfg(core_feature = "item_details")]
pub(crate) mod declaration;
#[cfg(core_feature = "mir")]
pub(crate) mod eval;
pub(crate) mod explain;
#[cfg(core_feature = "mir")]
pub(crate) mod mir;
pub(crate) mod tools;
#[cfg(core_feature = "workspaces")]
pub(crate) mod workspace;

use solver_core::{self as core, ir};

use crate::{
    Analysis, Answer, Const, Diagnostic, Edition, Error, FloatTy, GenericArg, IntTy, Item,
    Lifetime, Mutability, Normalized, ObjectBound, Opaque, Position, QuestionError,
    QuestionErrorKind, Signature, Ty, TyKind, Verdict,
};

pub(crate) fn edition(edition: Edition) -> ir::Edition {
    match edition {
        Edition::E2015 => ir::Edition::E2015,
        Edition::E2018 => ir::Edition::E2018,
        Edition::E2021 => ir::Edition::E2021,
        Edition::E2024 => ir::Edition::E2024,
    }
}

pub(crate) fn query_error(error: core::QueryError) -> Error {
    let kind = match error.kind {
        core::QueryErrorKind::Project => return Error::Load(error.message),
        core::QueryErrorKind::UnknownName => QuestionErrorKind::UnknownName,
        core::QueryErrorKind::IllFormed => QuestionErrorKind::IllFormed,
        _ => QuestionErrorKind::Malformed,
    };
    Error::Question(QuestionError { kind, message: error.message, range: error.range })
}

pub(crate) fn progress(progress: core::cargo::Progress<'_>) -> Option<crate::Progress<'_>> {
    use core::cargo::Progress as Raw;
    Some(match progress {
        Raw::Resolving => crate::Progress::Resolving,
        Raw::Built { name, .. } => crate::Progress::Built { name },
        Raw::Indexed { name, done, total, .. } => crate::Progress::Indexed { name, done, total },
        Raw::Waiting { lock, .. } => crate::Progress::Waiting { lock },
        Raw::Idle => crate::Progress::Idle,
        _ => return None,
    })
}

pub(crate) fn diagnostic(analysis: &Analysis, diagnostic: &ir::Diagnostic) -> Diagnostic {
    Diagnostic {
        code: diagnostic.code.map(str::to_owned),
        message: diagnostic.message.clone(),
        position: position(analysis, diagnostic.span),
    }
}

fn position(analysis: &Analysis, span: ir::Span) -> Position {
    let file = &analysis.context.db()[span.file];
    let ir::LineColumn { line, column, .. } = file.line_column(span.start);
    Position { file: file.path.to_string(), line, column }
}

pub(crate) fn stats(stats: core::Stats) -> crate::Stats {
    let core::Stats { overflows, cache_hits, cycles, computed, .. } = stats;
    crate::Stats { overflows, cache_hits, cycles, computed }
}

pub(crate) fn answer(analysis: &Analysis, mut answer: core::Answer) -> Answer {
    // Elided lifetimes are also inference variables, but the caller did not write them.
    answer.values.retain(|value| value.as_region().is_none());
    let verdict = verdict(answer.verdict);
    let values = match verdict {
        Verdict::Yes | Verdict::Ambiguous => Converter::new(analysis).args(&answer.values),
        Verdict::No | Verdict::Overflow | Verdict::Unknown => Vec::new(),
    };
    Answer { verdict, values }
}

pub(crate) fn normalized(
    analysis: &Analysis,
    result: Result<ir::Ty, core::NormalizeError>,
) -> Normalized {
    match result {
        Ok(ty) => Normalized::Ty(Converter::new(analysis).ty(ty)),
        Err(failure) => {
            Normalized::Failed { verdict: verdict(failure.verdict), reason: failure.reason }
        }
    }
}

pub(crate) fn ty_kind(analysis: &Analysis, ty: ir::Ty) -> TyKind {
    Converter::new(analysis).ty_kind(ty)
}

pub(crate) struct Converter<'a> {
    analysis: &'a Analysis,
    db: &'a ir::Db,
}

impl<'a> Converter<'a> {
    pub(crate) fn new(analysis: &'a Analysis) -> Self {
        Self { analysis, db: analysis.context.db() }
    }

    fn ty_kind(&self, ty: ir::Ty) -> TyKind {
        self.known_ty_kind(ty).unwrap_or_else(|| TyKind::Other(self.opaque(ty)))
    }

    fn known_ty_kind(&self, ty: ir::Ty) -> Option<TyKind> {
        let db = self.db;
        Some(match db[ty] {
            ir::TyKind::Bool => TyKind::Bool,
            ir::TyKind::Char => TyKind::Char,
            ir::TyKind::Int(int) => TyKind::Int(int_ty(int)?),
            ir::TyKind::Float(float) => TyKind::Float(float_ty(float)?),
            ir::TyKind::Str => TyKind::Str,
            ir::TyKind::Never => TyKind::Never,
            ir::TyKind::Adt(def, args) => {
                TyKind::Adt { item: self.item(def), args: self.args(&db[args]) }
            }
            ir::TyKind::Foreign(def) => TyKind::Foreign(self.item(def)),
            ir::TyKind::Ref(region, pointee, access) => TyKind::Ref {
                lifetime: self.lifetime(region),
                pointee: self.ty(pointee),
                mutability: mutability(access)?,
            },
            ir::TyKind::RawPtr(pointee, access) => {
                TyKind::RawPtr { pointee: self.ty(pointee), mutability: mutability(access)? }
            }
            ir::TyKind::Slice(element) => TyKind::Slice(self.ty(element)),
            ir::TyKind::Array(element, length) => {
                TyKind::Array { element: self.ty(element), length: self.constant(length) }
            }
            ir::TyKind::Tuple(fields) => TyKind::Tuple(self.types(&db[fields])),
            ir::TyKind::FnDef(def, args) => {
                TyKind::FnDef { item: self.item(def), args: self.args(&db[args]) }
            }
            ir::TyKind::FnPtr(signature) => TyKind::FnPtr(self.signature(signature.skip_binder())),
            ir::TyKind::Dyn(bounds, region) => TyKind::Dyn {
                bounds: db[bounds].iter().map(|&bound| self.object_bound(bound)).collect(),
                lifetime: self.lifetime(region),
            },
            ir::TyKind::Alias(alias) | ir::TyKind::Rigid(alias) => {
                let (item, args) = (self.item(alias.def), self.args(&db[alias.args]));
                match alias.kind {
                    ir::AliasKind::Projection => TyKind::Projection { item, args },
                    ir::AliasKind::Opaque => TyKind::ImplTrait { item, args },
                    _ => return None,
                }
            }
            #[cfg(core_feature = "mir")]
            ir::TyKind::Closure(id, args) => {
                let (def, parts) = (self.closure(id), ir::ClosureArgsParts::from_args(db, args));
                let ir::TyKind::FnPtr(signature) = db[parts.signature] else { return None };
                let signature = self.signature(signature.skip_binder());
                TyKind::Closure { def, signature, captures: self.ty(parts.tupled_upvars) }
            }
            #[cfg(core_feature = "mir")]
            ir::TyKind::Coroutine(id, args) => TyKind::Coroutine {
                def: self.closure(id),
                output: self.ty(ir::CoroutineArgsParts::from_args(db, args).output),
            },
            ir::TyKind::Param(param) => TyKind::Param(db[param.name].to_owned()),
            ir::TyKind::Infer(..) => TyKind::Infer,
            ir::TyKind::Unknown(reason) | ir::TyKind::Error(reason) => {
                TyKind::Unknown(db[reason].to_owned())
            }
            _ => return None,
        })
    }

    pub(crate) fn signature(&self, signature: ir::FnSig) -> Signature {
        Signature {
            inputs: self.types(signature.inputs(self.db)),
            output: self.ty(signature.output(self.db)),
            abi: self.db[signature.abi].to_owned(),
            is_unsafe: signature.safety == ir::Safety::Unsafe,
            is_variadic: signature.is_variadic,
        }
    }

    fn object_bound(&self, bound: ir::Predicate) -> ObjectBound {
        let after_self = |args: ir::GenericArgs| self.args(&self.db[args][1..]);
        match self.db[bound] {
            ir::PredicateKind::Trait(ir::TraitRef { def, args, .. }) => {
                ObjectBound::Trait { item: self.item(def), args: after_self(args) }
            }
            ir::PredicateKind::Projection(alias, value) => ObjectBound::AssocType {
                item: self.item(alias.def),
                args: after_self(alias.args),
                value: self.ty(value),
            },
            _ => ObjectBound::Other(self.opaque(bound)),
        }
    }

    fn lifetime(&self, region: ir::Region) -> Lifetime {
        match self.db[region] {
            ir::RegionKind::Static => Lifetime::Static,
            ir::RegionKind::Param(param) | ir::RegionKind::Late(param) => {
                Lifetime::Param(self.db[param.name].to_owned())
            }
            ir::RegionKind::Bound(binder, index) => {
                Lifetime::Bound { binder: binder.0.into(), index }
            }
            _ => Lifetime::Infer,
        }
    }

    pub(crate) fn constant(&self, constant: ir::Const) -> Const {
        match self.db[constant] {
            ir::ConstKind::Value(ty, bits) => match self.db[ty] {
                ir::TyKind::Bool => Const::Bool(bits != 0),
                ir::TyKind::Char => {
                    Const::Char(char::from_u32(bits as u32).unwrap_or(char::REPLACEMENT_CHARACTER))
                }
                ir::TyKind::Int(int) if int.is_signed() => Const::Signed(bits.cast_signed()),
                ir::TyKind::Int(_) => Const::Unsigned(bits),
                _ => Const::Other(self.opaque(constant)),
            },
            ir::ConstKind::Param(param) => Const::Param(self.db[param.name].to_owned()),
            #[cfg(core_feature = "anon_consts")]
            ir::ConstKind::Unevaluated(def) => {
                self.constant(self.analysis.context.evaluate_anon_const(def))
            }
            ir::ConstKind::Infer(_) => Const::Infer,
            ir::ConstKind::Unknown(reason) | ir::ConstKind::Error(reason) => {
                Const::Unknown(self.db[reason].to_owned())
            }
            _ => Const::Other(self.opaque(constant)),
        }
    }

    pub(crate) fn args(&self, args: &[ir::GenericArg]) -> Vec<GenericArg> {
        let convert = |arg: &ir::GenericArg| match arg.kind() {
            ir::GenericArgKind::Region(region) => GenericArg::Lifetime(self.lifetime(region)),
            ir::GenericArgKind::Ty(ty) => GenericArg::Ty(self.ty(ty)),
            ir::GenericArgKind::Const(constant) => GenericArg::Const(self.constant(constant)),
        };
        args.iter().map(convert).collect()
    }

    fn opaque(&self, construct: impl ir::Print) -> Opaque {
        Opaque(self.analysis.context.print(construct))
    }

    pub(crate) fn types(&self, types: &[ir::Ty]) -> Vec<Ty> {
        types.iter().map(|&ty| self.ty(ty)).collect()
    }

    pub(crate) fn ty(&self, ty: ir::Ty) -> Ty {
        Ty(self.analysis.owner.wrap(ty))
    }

    pub(crate) fn item(&self, def: ir::DefId) -> Item {
        Item(self.analysis.owner.wrap(def))
    }
}

pub(crate) fn verdict(verdict: core::Verdict) -> Verdict {
    match verdict {
        core::Verdict::Yes => Verdict::Yes,
        core::Verdict::No => Verdict::No,
        core::Verdict::Ambiguous => Verdict::Ambiguous,
        core::Verdict::Overflow => Verdict::Overflow,
        _ => Verdict::Unknown,
    }
}

same_variants!(mutability: Mutability { Not Mut });
same_variants!(int_ty: IntTy { I8 I16 I32 I64 I128 Isize U8 U16 U32 U64 U128 Usize });
same_variants!(float_ty: FloatTy { F16 F32 F64 F128 });

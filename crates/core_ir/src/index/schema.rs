//! The `Codec` impls of the IR types.

use smallvec::SmallVec;

use super::codec::{Codec, codec_enum, codec_struct, codec_via};
use super::read::Decoder;
use super::write::Encoder;
use crate::term::tag_of;
use crate::*;

codec_struct!(CrateHeader {
    name,
    edition,
    dependencies,
    extern_prelude,
    prelude,
    recursion_limit,
    features,
    unanalyzed_sources
});
codec_struct!(UnanalyzedSource { reason, span, scope });
codec_enum!(UnanalyzedScope {
    Crate, MacroOnType(def), TraitImpl { trait_def, self_adt }, InherentImpl { self_adt },
    AssocItem { owner, name }, Trait, NoImpl,
});
codec_enum!(Edition { E2015, E2018, E2021, E2024 });

codec_struct!(Item { name, parent, visibility, span, flags, lang_item, generics, clauses, kind });
codec_enum!(ItemKind {
    Module(module), Adt(adt), Variant(position), ForeignType, Trait(details), TraitAlias,
    Impl(details), Function(function), Const(constant), Static(ty, mutability), TypeAlias(ty),
    AssocType(details), Opaque(opaque), Macro(definition),
});
codec_struct!(Export { module, name });
codec_struct!(Clause { predicate, span });
codec_enum!(Visibility { Public, Restricted(module) });
codec_via!(ItemFlags => u32, |flags| flags.bits(), ItemFlags::from_bits_retain);
codec_via!(LangItem => u32, |item| item as u32, |position| LangItem::ALL[position as usize]);

codec_struct!(Generics { parent, parent_count, own });
codec_struct!(GenericParam { name, span, kind, may_dangle });
codec_enum!(GenericParamKind { Lifetime, Type { default, object_lifetime }, ImplTrait, Const { ty, default } });
codec_enum!(ObjectLifetimeDefault { Unbounded, Bound(region), Ambiguous });

codec_struct!(Module { bindings, unnamed_traits, incomplete_reason });
codec_struct!(Binding { target, visibility });
codec_enum!(BindingTarget { Def(def), Primitive(ty), Unknown(reason) });
codec_enum!(Namespace { Type, Value, Macro });

codec_struct!(Adt { kind, variants, repr_int, representation });
codec_struct!(Representation { align, pack, is_simd, niche_count, niche_start });
codec_enum!(AdtKind { Struct, Enum, Union });
codec_struct!(Variant { def, name, shape, fields, discriminant });
codec_enum!(VariantShape { Record, Tuple, Unit });
codec_struct!(Field { name, visibility, span, ty });
codec_struct!(Trait { supertraits, assoc_items, on_unimplemented });
codec_struct!(OnUnimplemented { message, label, notes });
codec_struct!(Impl { self_ty, trait_ref, polarity, assoc_items });
codec_enum!(Polarity { Positive, Negative, Reservation });
codec_struct!(AssocItem { name, kind, def });
codec_enum!(AssocKind { Type, Const, Function, Method });
codec_struct!(Function { signature, late_lifetimes, has_self });
codec_struct!(Constant { ty, value });
codec_struct!(AssocType { bounds, value });
codec_struct!(Opaque { origin, bounds, hidden_ty });
codec_enum!(OpaqueOrigin { Return, AsyncFn, Alias });
codec_struct!(Macro { definition, crates });

codec_enum!(TyKind {
    Bool, Char, Int(int), Float(float), Str, Never, Adt(def, args), Foreign(def),
    Ref(region, ty, mutability), RawPtr(ty, mutability), Slice(ty), Array(ty, length), Tuple(fields),
    FnDef(def, args), FnPtr(signature), Dyn(bounds, region), DynSelf, Closure(id, args),
    Coroutine(id, args), Alias(alias), Rigid(alias), Param(param), Infer(var, kind), Unknown(reason),
    Pattern(base), Error(reason),
});
codec_enum!(RegionKind {
    Static, Erased, Param(param), Late(param), Bound(binder, number), Placeholder(universe, number),
    Leaked, Infer(var),
});
codec_enum!(ConstKind { Value(ty, bits), Param(param), Infer(var), Unknown(reason), Error(reason), Unevaluated(def) });
codec_enum!(PredicateKind {
    Trait(trait_ref), Projection(alias, ty), RegionOutlives(long, short), TypeOutlives(ty, region),
    ConstHasType(value, ty), WellFormed(ty), DynCompatible(def),
});
codec_struct!(TraitRef { def, args });
codec_struct!(AliasTy { kind, def, args });
codec_struct!(FnSig { inputs_and_output, abi, safety, is_variadic });
codec_struct!(Param { index, name });
codec_struct!(ClosureId { owner, index });
codec_enum!(AliasKind { Projection, Opaque });
codec_enum!(Mutability { Not, Mut });
codec_enum!(Safety { Safe, Unsafe });
codec_enum!(InferVarKind { General, Int, Float });
codec_via!(IntTy => u32, |int| int as u32, |position| IntTy::ALL[position as usize]);
codec_via!(FloatTy => u32, |float| float as u32, |position| FloatTy::ALL[position as usize]);
codec_via!(InferVarId => u32, |var| var.0, InferVarId);
codec_via!(UniverseIndex => u32, |universe| universe.0, UniverseIndex);
codec_via!(DebruijnIndex => u16, |binder| binder.0, DebruijnIndex);
codec_via!(Binder<FnSig> => FnSig, Binder::skip_binder, Binder::bind);

codec_via!(DefId => (CrateId, u32), |def| (def.krate(), def.index() as u32), |(krate, index)| {
    DefId::new(krate, index as usize)
});
codec_via!(FileId => (CrateId, u32), |file| (file.krate(), file.index() as u32), |(krate, index)| {
    FileId::new(krate, index as usize)
});

impl Codec for Span {
    fn encode(&self, out: &mut Encoder<'_>) {
        match &mut out.located_crates {
            Some(crates) if crates.contains(&self.file.krate()) => {}
            Some(crates) => crates.push(self.file.krate()),
            None => (self.file, (self.start, self.end.wrapping_sub(self.start))).encode(out),
        }
    }

    fn decode(input: &mut Decoder<'_>) -> Self {
        let (file, (start, length)): (FileId, (u32, u32)) = Codec::decode(input);
        Self { file, start, end: start.wrapping_add(length) }
    }
}

impl Codec for SourceFile {
    fn encode(&self, out: &mut Encoder<'_>) {
        // Delta encoding: most differences between ascending offsets fit in one byte.
        let deltas = |offsets: &[u32]| -> Box<[u32]> {
            let delta = |last: &mut u32, &offset| Some(offset - std::mem::replace(last, offset));
            offsets.iter().scan(0, delta).collect()
        };
        self.path.encode(out);
        if out.located_crates.is_none() {
            (deltas(&self.line_starts), deltas(&self.continuation_bytes)).encode(out);
        }
    }

    fn decode(input: &mut Decoder<'_>) -> Self {
        let path = Codec::decode(input);
        let mut offsets = || {
            let mut offsets = Box::<[u32]>::decode(input);
            (1..offsets.len()).for_each(|position| offsets[position] += offsets[position - 1]);
            offsets
        };
        Self { path, line_starts: offsets(), continuation_bytes: offsets() }
    }
}

impl Codec for CrateId {
    fn encode(&self, out: &mut Encoder<'_>) {
        out.write_crate(*self);
    }

    fn decode(input: &mut Decoder<'_>) -> Self {
        input.read_crate()
    }
}

impl Codec for Symbol {
    fn encode(&self, out: &mut Encoder<'_>) {
        out.write_symbol(*self);
    }

    fn decode(input: &mut Decoder<'_>) -> Self {
        input.read_symbol()
    }
}

/// The raw id of a term of any kind, as stored in a list.
#[derive(Clone, Copy)]
struct AnyTerm(u32);

impl Codec for AnyTerm {
    fn encode(&self, out: &mut Encoder<'_>) {
        let (db, raw) = (out.db, self.0);
        out.write_term(raw.into(), |out| {
            tag_of(raw).encode(out);
            match tag_of(raw) {
                Ty::TAG => db[Ty(raw)].encode(out),
                Region::TAG => db[Region(raw)].encode(out),
                Const::TAG => db[Const(raw)].encode(out),
                _ => db[Predicate(raw)].encode(out),
            }
        });
    }

    fn decode(input: &mut Decoder<'_>) -> Self {
        let db = input.db;
        Self(input.read_term(|input| match u32::decode(input) {
            Ty::TAG => db.ty(Codec::decode(input)).0,
            Region::TAG => db.region(Codec::decode(input)).0,
            Const::TAG => db.constant(Codec::decode(input)).0,
            _ => db.predicate(Codec::decode(input)).0,
        }))
    }
}

codec_via!(Ty => AnyTerm, |ty| AnyTerm(ty.0), |term| Ty(term.0));
codec_via!(Region => AnyTerm, |region| AnyTerm(region.0), |term| Region(term.0));
codec_via!(Const => AnyTerm, |constant| AnyTerm(constant.0), |term| Const(term.0));
codec_via!(Predicate => AnyTerm, |predicate| AnyTerm(predicate.0), |term| Predicate(term.0));

impl<T: Term> Codec for List<T> {
    fn encode(&self, out: &mut Encoder<'_>) {
        let terms: &[u32] = bytemuck::cast_slice(&out.db[*self]);
        // List ids overlap term ids, so bit 32 of the key distinguishes them.
        out.write_term(1 << 32 | u64::from(self.0), |out| {
            out.write_usize(terms.len());
            terms.iter().for_each(|&raw| AnyTerm(raw).encode(out));
        });
    }

    fn decode(input: &mut Decoder<'_>) -> Self {
        Self::from_index(input.read_term(|input| {
            let terms: SmallVec<u32, 8> =
                (0..input.read_usize()).map(|_| AnyTerm::decode(input).0).collect();
            input.db.intern_raw_list(&terms)
        }))
    }
}

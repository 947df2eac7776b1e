//! Lang items: the standard library items that have built-in semantics.

use crate::scalar::named_variants;
use crate::{Db, DefId};

named_variants! {
    /// An item with a `#[lang]` attribute, or a `#[rustc_diagnostic_item]` that a checker needs.
    LangItem {
        Sized = "sized", MetaSized = "meta_sized", PointeeSized = "pointee_sized",
        Copy = "copy", Clone = "clone", TrivialClone = "trivial_clone",
        Send = "Send", Sync = "sync", Unpin = "unpin", UnsafeUnpin = "unsafe_unpin",
        Freeze = "freeze", Drop = "drop", Destruct = "destruct", Tuple = "tuple_trait",
        Unsize = "unsize", CoerceUnsized = "coerce_unsized", DispatchFromDyn = "dispatch_from_dyn",
        StructuralPartialEq = "structural_peq", Transmute = "transmute_trait",
        BikeshedGuaranteedNoDrop = "bikeshed_guaranteed_no_drop",
        Pointee = "pointee_trait", Metadata = "metadata_type", DynMetadata = "dyn_metadata",
        DiscriminantKind = "discriminant_kind", Discriminant = "discriminant_type",
        FnPtr = "fn_ptr_trait", Fn = "fn", FnMut = "fn_mut", FnOnce = "fn_once",
        FnOnceOutput = "fn_once_output",
        AsyncFn = "async_fn", AsyncFnMut = "async_fn_mut", AsyncFnOnce = "async_fn_once",
        AsyncFnOnceOutput = "async_fn_once_output", CallOnceFuture = "call_once_future",
        CallRefFuture = "call_ref_future",
        Future = "future_trait", FutureOutput = "future_output", IntoFuture = "IntoFuture",
        Iterator = "iterator", IntoIterator = "IntoIterator", Coroutine = "coroutine",
        Deref = "deref", DerefMut = "deref_mut", DerefTarget = "deref_target",
        Receiver = "receiver", LegacyReceiver = "legacy_receiver",
        Index = "index", IndexMut = "index_mut", Neg = "neg", Not = "not",
        Add = "add", Sub = "sub", Mul = "mul", Div = "div", Rem = "rem",
        BitAnd = "bitand", BitOr = "bitor", BitXor = "bitxor", Shl = "shl", Shr = "shr",
        AddAssign = "add_assign", SubAssign = "sub_assign", MulAssign = "mul_assign",
        DivAssign = "div_assign", RemAssign = "rem_assign", BitAndAssign = "bitand_assign",
        BitOrAssign = "bitor_assign", BitXorAssign = "bitxor_assign",
        ShlAssign = "shl_assign", ShrAssign = "shr_assign",
        PartialEq = "eq", PartialOrd = "partial_ord",
        Try = "Try", FromResidual = "FromResidual", Termination = "termination",
        Box = "owned_box", Pin = "pin", PhantomData = "phantom_data", UnsafeCell = "unsafe_cell",
        ManuallyDrop = "manually_drop", MaybeUninit = "maybe_uninit",
        Option = "Option", Result = "Result", String = "String", Vec = "Vec",
        CStr = "CStr", VaList = "va_list", FormatArguments = "format_arguments",
        Range = "Range", RangeFrom = "RangeFrom", RangeFull = "RangeFull", RangeTo = "RangeTo",
        RangeInclusive = "RangeInclusive", RangeToInclusive = "RangeToInclusive",
        DropGlue = "drop_glue",
    }
}

impl LangItem {
    /// The item with `#[rustc_diagnostic_item = name]`. Lowercase names belong to lang items, but
    /// are also the diagnostic names of some unrelated functions.
    pub fn from_diagnostic_name(name: &str) -> Option<Self> {
        Self::from_name(name).filter(|_| name.starts_with(char::is_uppercase))
    }
}

impl Db {
    /// The definition of `item`, if a loaded crate has it.
    #[inline]
    pub fn lang_item(&self, item: LangItem) -> Option<DefId> {
        self.lang_items[item as usize].get().copied()
    }
}

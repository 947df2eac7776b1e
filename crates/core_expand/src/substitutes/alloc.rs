// Substitutes for the macros of `alloc`: see `core.rs`.

macro_rules! vec {
    () => { $crate::vec::Vec::new() };
    ($element:expr; $count:expr) => { $crate::vec::from_elem($element, $count) };
    // The expected element type reaches the array through this call, so that elements coerce.
    ($($element:expr),+ $(,)?) => {
        $crate::boxed::box_assume_init_into_vec_unsafe($crate::intrinsics::write_box_via_move(
            $crate::boxed::Box::new_uninit(),
            [$($element),+],
        ))
    };
}

macro_rules! format {
    ($($format:tt)*) => {{
        let __text = $crate::fmt::format($crate::__export::format_args!($($format)*));
        __text
    }};
}

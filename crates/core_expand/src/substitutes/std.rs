// Substitutes for the macros of `std`: see `core.rs`.

macro_rules! print {
    ($($format:tt)*) => {{ $crate::io::_print($crate::format_args!($($format)*)); }};
}

macro_rules! println {
    () => { $crate::print!("\n") };
    ($($format:tt)*) => {{ $crate::io::_print($crate::format_args_nl!($($format)*)); }};
}

macro_rules! eprint {
    ($($format:tt)*) => {{ $crate::io::_eprint($crate::format_args!($($format)*)); }};
}

macro_rules! eprintln {
    () => { $crate::eprint!("\n") };
    ($($format:tt)*) => {{ $crate::io::_eprint($crate::format_args_nl!($($format)*)); }};
}

macro_rules! dbg {
    () => { $crate::eprintln!("[{}:{}:{}]", $crate::file!(), $crate::line!(), $crate::column!()) };
    ($value:expr $(,)?) => {
        match $value {
            __value => {
                $crate::eprintln!(
                    "[{}:{}:{}] {} = {:#?}",
                    $crate::file!(), $crate::line!(), $crate::column!(), $crate::stringify!($value),
                    &&__value as &dyn $crate::fmt::Debug,
                );
                __value
            }
        }
    };
    ($($value:expr),+ $(,)?) => { ($($crate::dbg!($value),)+) };
}

// The storage of the original depends on the target. This one has the same initialization, but
// does not register a destructor.
macro_rules! thread_local {
    () => {};
    (@key $ty:ty, $initialize:expr) => {{
        #[thread_local]
        static mut __STORAGE: $crate::option::Option<$ty> = $crate::option::Option::None;
        unsafe {
            $crate::thread::LocalKey::new(|__provided| {
                let __storage = &raw mut __STORAGE;
                if (*__storage).is_none() {
                    let __value = __provided.and_then($crate::option::Option::take);
                    *__storage = $crate::option::Option::Some(__value.unwrap_or_else($initialize));
                }
                (*__storage).as_ref().unwrap_unchecked()
            })
        }
    }};
    ($(#[$attr:meta])* $vis:vis static $name:ident: $ty:ty = const $value:block $(; $($rest:tt)*)?) => {
        $(#[$attr])*
        $vis const $name: $crate::thread::LocalKey<$ty> = {
            const __INITIAL_VALUE: $ty = $value;
            $crate::thread_local!(@key $ty, || __INITIAL_VALUE)
        };
        $($crate::thread_local! { $($rest)* })?
    };
    ($(#[$attr:meta])* $vis:vis static $name:ident: $ty:ty = $value:expr $(; $($rest:tt)*)?) => {
        $(#[$attr])*
        $vis const $name: $crate::thread::LocalKey<$ty> = {
            fn __initialize() -> $ty { $value }
            $crate::thread_local!(@key $ty, __initialize)
        };
        $($crate::thread_local! { $($rest)* })?
    };
}

// Replaces `is_x86_feature_detected` and its equivalents for other architectures.
macro_rules! is_feature_detected {
    ($feature:tt $(,)?) => { false };
}

// Substitutes for the macros of `core`. This file is data: it is lexed, and never compiled. Each
// macro accepts the same input as the original, and has the same borrows, moves, temporaries and
// calls. No input is expanded inside an `unsafe` block.
//
// A binding starts with `__`, because a constant of the same name at the call site would turn it into
// a constant pattern.

macro_rules! assert_eq {
    ($a:expr, $b:expr $(,)?) => {{
        match (&$a, &$b) {
            (__left, __right) => if !(*__left == *__right) {
                $crate::panicking::assert_failed(
                    $crate::panicking::AssertKind::Eq, &*__left, &*__right,
                    $crate::option::Option::None,
                );
            }
        }
    }};
    ($a:expr, $b:expr, $($message:tt)+) => {{
        match (&$a, &$b) {
            (__left, __right) => if !(*__left == *__right) {
                $crate::panicking::assert_failed(
                    $crate::panicking::AssertKind::Eq, &*__left, &*__right,
                    $crate::option::Option::Some($crate::format_args!($($message)+)),
                );
            }
        }
    }};
}

macro_rules! assert_ne {
    ($a:expr, $b:expr $(,)?) => {{
        match (&$a, &$b) {
            (__left, __right) => if *__left == *__right {
                $crate::panicking::assert_failed(
                    $crate::panicking::AssertKind::Ne, &*__left, &*__right,
                    $crate::option::Option::None,
                );
            }
        }
    }};
    ($a:expr, $b:expr, $($message:tt)+) => {{
        match (&$a, &$b) {
            (__left, __right) => if *__left == *__right {
                $crate::panicking::assert_failed(
                    $crate::panicking::AssertKind::Ne, &*__left, &*__right,
                    $crate::option::Option::Some($crate::format_args!($($message)+)),
                );
            }
        }
    }};
}

macro_rules! assert_matches {
    ($value:expr, $pattern:pat $(if $guard:expr)? $(,)?) => {{
        match $value {
            $pattern $(if $guard)? => {}
            ref __other => $crate::panicking::assert_matches_failed(
                __other, $crate::stringify!($pattern $(if $guard)?),
                $crate::option::Option::None,
            ),
        }
    }};
    ($value:expr, $pattern:pat $(if $guard:expr)?, $($message:tt)+) => {{
        match $value {
            $pattern $(if $guard)? => {}
            ref __other => $crate::panicking::assert_matches_failed(
                __other, $crate::stringify!($pattern $(if $guard)?),
                $crate::option::Option::Some($crate::format_args!($($message)+)),
            ),
        }
    }};
}

macro_rules! debug_assert {
    ($($input:tt)*) => { if $crate::cfg!(debug_assertions) { $crate::assert!($($input)*); } };
}

macro_rules! debug_assert_eq {
    ($($input:tt)*) => { if $crate::cfg!(debug_assertions) { $crate::assert_eq!($($input)*); } };
}

macro_rules! debug_assert_ne {
    ($($input:tt)*) => { if $crate::cfg!(debug_assertions) { $crate::assert_ne!($($input)*); } };
}

// Older libraries do not have `assert_matches` at their root, so this cannot call it.
macro_rules! debug_assert_matches {
    ($value:expr, $pattern:pat $(if $guard:expr)? $(,)?) => { if $crate::cfg!(debug_assertions) {
        match $value {
            $pattern $(if $guard)? => {}
            ref __other => $crate::panicking::assert_matches_failed(
                __other, $crate::stringify!($pattern $(if $guard)?),
                $crate::option::Option::None,
            ),
        }
    }};
    ($value:expr, $pattern:pat $(if $guard:expr)?, $($message:tt)+) => { if $crate::cfg!(debug_assertions) {
        match $value {
            $pattern $(if $guard)? => {}
            ref __other => $crate::panicking::assert_matches_failed(
                __other, $crate::stringify!($pattern $(if $guard)?),
                $crate::option::Option::Some($crate::format_args!($($message)+)),
            ),
        }
    }};
}

macro_rules! todo {
    () => { $crate::panicking::panic("not yet implemented") };
    ($($message:tt)+) => {
        $crate::panic!("not yet implemented: {}", $crate::format_args!($($message)+))
    };
}

macro_rules! unimplemented {
    () => { $crate::panicking::panic("not implemented") };
    ($($message:tt)+) => {
        $crate::panic!("not implemented: {}", $crate::format_args!($($message)+))
    };
}

macro_rules! matches {
    ($value:expr, $pattern:pat $(if $guard:expr)? $(,)?) => {
        match $value { $pattern $(if $guard)? => true, _ => false }
    };
}

macro_rules! r#try {
    ($result:expr $(,)?) => {
        match $result {
            $crate::result::Result::Ok(__value) => __value,
            $crate::result::Result::Err(__error) => {
                return $crate::result::Result::Err($crate::convert::From::from(__error));
            }
        }
    };
}

macro_rules! write {
    ($sink:expr, $($format:tt)*) => { $sink.write_fmt($crate::format_args!($($format)*)) };
}

macro_rules! writeln {
    ($sink:expr $(,)?) => { $crate::write!($sink, "\n") };
    ($sink:expr, $($format:tt)*) => { $sink.write_fmt($crate::format_args_nl!($($format)*)) };
}

// The variable `pinned` keeps the expected type from coercing `&mut place`.
macro_rules! pin {
    ($value:expr $(,)?) => {{
        super let mut place = $value;
        let pinned = unsafe { $crate::pin::Pin::new_unchecked(&mut place) };
        pinned
    }};
}

// Replaces `pin` in the releases that allow deref coercions in it.
macro_rules! pin_with_deref_coercion {
    ($value:expr $(,)?) => {{
        super let mut place = $value;
        unsafe { $crate::pin::Pin::new_unchecked(&mut place) }
    }};
}

macro_rules! ready {
    ($poll:expr) => {
        match $poll {
            $crate::task::Poll::Ready(__value) => __value,
            $crate::task::Poll::Pending => return $crate::task::Poll::Pending,
        }
    };
}

macro_rules! addr_of {
    ($place:expr) => { &raw const $place };
}

macro_rules! addr_of_mut {
    ($place:expr) => { &raw mut $place };
}

macro_rules! offset_of {
    ($container:ty, $($field:expr)+ $(,)?) => { builtin # offset_of($container, $($field)+) };
}

macro_rules! deref {
    ($pattern:pat) => { builtin # deref($pattern) };
}

// Test data for `tests.rs`. It is not a module of this crate.
#![no_std]

pub const ALL_ONES: u8 = u8::MAX;
//= ALL_ONES | Some(255) | HAS_BODY
pub const NEGATIVE: i16 = (-300 / 7) >> 1;
//= NEGATIVE | Some(-21) | HAS_BODY
pub const FACTORIAL: u64 = factorial(u8::BITS as u64);
//= FACTORIAL | Some(40320) | HAS_BODY
pub const FLOAT_CAST: u8 = 1.5_f32 as u8;
//= FLOAT_CAST | None | HAS_BODY
const fn factorial(n: u64) -> u64 { if n == 0 { 1 } else { n * factorial(n - 1) } }
//= factorial | fn(u64) -> u64 | CONST | HAS_BODY
pub type Bytes = [u8; size_of::<u32>() + 1];
//= Bytes | [u8; 5]
pub type Callback = for<'a, 'b> unsafe extern "C" fn(&'b u8, &'a u8, ...) -> &'a u8;
//= Callback | for<'x, 'y> unsafe extern "C" fn(&'x u8, &'y u8, ...) -> &'y u8
pub type Object<'a> = &'a (dyn Source<Item = u8> + Send);
//= Object | &'a (dyn Source<Item = u8> + Send + 'a)

#[repr(i8)] #[non_exhaustive] pub enum Sign { Minus = -1, Zero, Large = 1 << 6 }
//= Sign | [-1, 0, 64] | NON_EXHAUSTIVE
//= Minus
//= Zero
//= Large
#[repr(C, packed)] pub struct Packed<T: ?Sized + Send, const N: usize = 2>(*const T);
//= Packed | [] | T: Send | PACKED | REPR_C

pub trait Source {
//= Source
    type Item: Copy;
    //= Item | <Self as Source>::Item: Sized | <Self as Source>::Item: Copy
    fn next(&mut self) -> Option<Self::Item>;
    //= next | for<'x> fn(&'x mut Self) -> Option<<Self as Source>::Item>
    fn all(self) -> impl Copy where Self: Sized;
    //= all | fn(Self) -> impl Copy | Self: Sized
    //= no hidden type | impl Copy: Sized | impl Copy: Copy
}
#[diagnostic::do_not_recommend] unsafe impl Sync for Sign {}
//= Sign | UNSAFE | DO_NOT_RECOMMEND

pub fn capture<'a, T: Copy + 'a>(value: &'a T) -> impl Send + 'a where T: Sync { (value, 0_u8) }
//= capture | fn(&'a T) -> impl Send | T: Sized | T: Copy | T: 'a | T: Sync | HAS_BODY
//= (&'a T, u8) | impl Send: Sized | impl Send: Send | impl Send: 'a
pub async fn wait() {}
//= wait | fn() -> impl Future<Output = ()> | ASYNC | HAS_BODY
//= no hidden type | impl Future<Output = ()>: Sized | impl Future<Output = ()>: Future | <impl Future<Output = ()> as Future>::Output == ()
unsafe extern "C" { pub safe static VERSION: u32; }
//= VERSION | u32 | FOREIGN

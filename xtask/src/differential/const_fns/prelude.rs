// The items that every generated program starts with. This file is data: it is not a module.
#![allow(warnings)]
use std::cell::Cell;
use std::mem::{self, ManuallyDrop, MaybeUninit};
use std::num::NonZero;
use std::ptr::{self, NonNull};
use std::time::Duration;

#[derive(Clone, Copy, PartialEq)]
struct Point { x: u32, y: i8, tail: [u16; 2] }
#[derive(Clone, Copy, PartialEq)]
enum Shape { Empty, Circle(u32), Rect { width: u32, height: i8 }, Nested(Option<bool>, char) }
#[derive(Clone, Copy, PartialEq)]
#[repr(i16)]
enum Level { Low = -300, Middle, High = 7, Top }
#[derive(Clone, Copy)]
union Bits { word: u32, bytes: [u8; 4], halves: [u16; 2] }
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Packed(u8, u32);
struct Tailed<T: ?Sized> { head: u8, tail: T }
struct Meters<T>(T);
trait Width { const BITS: u32; const BYTES: u32 = Self::BITS / 8; }
impl Width for u8 { const BITS: u32 = 8; }
impl<T: Width, const N: usize> Width for [T; N] { const BITS: u32 = T::BITS * N as u32; }

const LIMIT: u32 = 1 << 31;
const ORIGIN: Point = Point { x: 0, y: 0, tail: [0; 2] };
const UNIT_CIRCLE: Shape = Shape::Circle(1);
const PRIMES: &[u32] = &[2, 3, 5, 7, 11];
static TABLE: [u32; 4] = [10, 20, 30, 40];

impl Point {
    const fn sum(&self) -> u32 { self.x.wrapping_add(self.y as u32) ^ self.tail[1] as u32 }
    const fn shift(&mut self, by: u32) -> &mut Self { self.x = self.x.wrapping_add(by); self }
}
const fn identity<T>(value: T) -> T { value }
const fn bytes_of<T: Width>() -> u32 { T::BYTES }
const fn last<const N: usize>(items: [u32; N]) -> u32 { items[N - 1] ^ N as u32 }
const fn gcd(a: u32, b: u32) -> u32 { if b == 0 { a } else { gcd(b, a % b) } }
const fn unpack((a, _): (u32, i8), Point { x, tail: [_, b], .. }: Point) -> u32 { a ^ x ^ b as u32 }
const fn sum(mut items: &[u32]) -> u32 {
    let mut total = 0_u32;
    while let [first, rest @ ..] = items { total = total.wrapping_mul(3).wrapping_add(*first); items = rest; }
    total
}
const fn hash(bytes: &[u8]) -> u32 {
    let (mut index, mut state) = (0, 17_u32);
    while index < bytes.len() { state = state.wrapping_mul(31) ^ bytes[index] as u32; index += 1; }
    state
}

//! Compares the layouts of seeded random types with rustc's.
//!
//! Each batch is one program that declares its types. Entail's answers become constant assertions,
//! one line for each type, so that one run of rustc checks a batch and needs no linker.

use std::fmt::Write;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use stable_api::{Analysis, Item, ItemKind, Ty, TyKind};

/// Compare the sizes, alignments and field offsets of random types with rustc's
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The number of types
    #[arg(long, default_value_t = 10_000)]
    count: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

const BATCH_SIZE: usize = 2_500;
/// The most leaves in a type that is used as a field, which bounds the sizes.
const MAX_LEAF_COUNT: usize = 24;
const PRELUDE: &str = "#![allow(warnings)] use std::{cell::*, mem::*, num::*};";

#[rustfmt::skip]
const LEAVES: &[&str] = &[
    "u8", "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "u128", "usize", "f32", "f64",
    "bool", "bool", "char", "()", "std::convert::Infallible", "std::marker::PhantomData<u64>",
    "&'static u8", "&'static str", "&'static mut [u16]", "&'static dyn Send", "*const u8",
    "*mut [u8]", "fn(u8)", "Box<u8>", "Box<dyn Fn()>", "String", "Vec<u32>", "std::rc::Rc<str>",
    "NonZero<u8>", "NonZero<i32>", "NonZero<u128>", "NonZero<char>", "std::ptr::NonNull<u8>",
    "std::time::Duration", "std::cmp::Ordering", "std::net::IpAddr", "std::net::SocketAddr",
    "std::borrow::Cow<'static, str>", "std::alloc::Layout", "std::io::ErrorKind", "std::io::Error",
    "std::collections::HashMap<u8, u8>", "std::ops::RangeInclusive<u16>", "std::fs::File",
    "std::any::TypeId", "&'static std::path::Path", "<Vec<u8> as IntoIterator>::IntoIter",
];
const WRAPPERS: &[&str] = &["Option", "Option", "Cell", "RefCell", "MaybeUninit", "ManuallyDrop"];
const INTEGERS: &[&str] = &["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "isize", "u128"];

pub(crate) fn run(args: Args) -> Result<()> {
    let mut rng = Rng::with_seed(args.seed);
    let mut disagreements = Vec::new();
    for start in (0..args.count).step_by(BATCH_SIZE) {
        disagreements.extend(compare_batch(&mut rng, BATCH_SIZE.min(args.count - start))?);
    }
    disagreements.iter().for_each(|text| println!("{text}\n"));
    println!("{} types, {} disagreements", args.count, disagreements.len());
    ensure!(disagreements.is_empty(), "the layouts differ from rustc's");
    Ok(())
}

/// Returns the declaration and the failed assertion of each type that rustc lays out differently.
fn compare_batch(rng: &mut Rng, count: usize) -> Result<Vec<String>> {
    let mut generator = Generator { rng, types: Vec::new(), fields: TypeSummary::default() };
    let declarations: Vec<_> = (0..count).map(|_| generator.declare_type()).collect();
    let mut program = format!("{PRELUDE}\n{}\n", declarations.join("\n"));
    let analysis = Analysis::builder().source("types.rs", &program).load()?;
    for (index, declaration) in declarations.iter().enumerate() {
        let assertion = format_assertion(&analysis, analysis.item(&format!("T{index}"))?);
        writeln!(program, "{}", assertion.with_context(|| declaration.clone())?)?;
    }

    let directory = tempfile::tempdir()?;
    std::fs::write(directory.path().join("types.rs"), &program)?;
    let mut rustc = Command::new(conformance::find_rustc()?);
    rustc.args(["--edition=2024", "--crate-type=lib", "--emit=metadata", "--error-format=short"]);
    rustc.args(["-Zcrate-attr=feature(offset_of_enum)", "types.rs"]).env("RUSTC_BOOTSTRAP", "1");
    let output = rustc.current_dir(directory.path()).output()?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<_> = program.lines().collect();
    let describe = |error: &str| {
        let line: usize = error.strip_prefix("types.rs:")?.split(':').next()?.parse().ok()?;
        let declaration = &declarations[line.checked_sub(2)? % count];
        Some(format!("{declaration}\n{}\n{error}", lines[line - 1]))
    };
    let disagreements: Vec<_> = stderr.lines().filter_map(describe).collect();
    ensure!(output.status.success() || !disagreements.is_empty(), "rustc failed:\n{stderr}");
    Ok(disagreements)
}

/// A constant that fails to compile unless rustc gives `item` the layout that Entail does.
fn format_assertion(analysis: &Analysis, item: Item) -> Result<String> {
    let name = item.name(analysis)?;
    let ty = item.ty(analysis)?.context("the item is not a type")?;
    let layout = ty.layout(analysis)?;
    let mut facts = vec![
        format!("size_of::<{name}>() == {}", layout.size),
        format!("align_of::<{name}>() == {}", layout.abi_align),
    ];
    for (variant, fields) in list_field_paths(analysis, ty)?.iter().enumerate() {
        for (field, path) in fields.iter().enumerate() {
            let fact = |offset| format!("offset_of!({name}, {path}) == {offset}");
            facts.extend(layout.field_offset(variant, field).map(fact));
        }
    }
    Ok(format!("const _: () = assert!({});", facts.join(" && ")))
}

/// For each variant of a tuple or a generated type, the names of its fields in `offset_of!`.
fn list_field_paths(analysis: &Analysis, ty: Ty) -> Result<Vec<Vec<String>>> {
    let list = |item: Item, prefix: &str| {
        Ok(item.fields(analysis)?.iter().map(|it| format!("{prefix}{}", it.name)).collect())
    };
    match ty.kind(analysis)? {
        TyKind::Tuple(fields) => Ok(vec![(0..fields.len()).map(|it| it.to_string()).collect()]),
        TyKind::Adt { item, .. } if item.kind(analysis)? == ItemKind::Enum => {
            let variants = item.members(analysis)?.into_iter();
            variants.map(|it| list(it, &format!("{}.", it.name(analysis)?))).collect()
        }
        TyKind::Adt { item, .. } if analysis.local_crates()?.contains(&item.krate(analysis)?) => {
            Ok(vec![list(item, "")?])
        }
        _ => Ok(Vec::new()),
    }
}

#[derive(Clone, Copy, Default)]
struct TypeSummary {
    leaf_count: usize,
    /// A packed type cannot contain one with `repr(align)`.
    has_align: bool,
}

/// Declares the types `T0`, `T1` and so on, each from leaves and earlier types.
struct Generator<'a> {
    rng: &'a mut Rng,
    types: Vec<TypeSummary>,
    /// The summary of the fields of the current declaration.
    fields: TypeSummary,
}

impl Generator<'_> {
    fn declare_type(&mut self) -> String {
        let name = format!("T{}", self.types.len());
        let declaration = match self.rng.u8(..12) {
            0..3 => {
                let fields = self.generate_fields(0..7, |ty| ty);
                format!("{}pub struct {name} {{ {fields} }}", self.generate_repr())
            }
            3 => {
                let fields = self.generate_fields(1..4, |ty| format!("ManuallyDrop<{ty}>"));
                format!("{}pub union {name} {{ {fields} }}", self.generate_repr())
            }
            4 => {
                let fields: String =
                    (0..self.rng.u8(1..6)).map(|_| self.generate_type() + ",").collect();
                format!("pub type {name} = ({fields});")
            }
            5 => format!("pub type {name} = {};", self.generate_type()),
            // The last field of a struct that may be unsized is not reordered.
            6 => {
                let (fields, tail) = (self.generate_fields(1..5, |ty| ty), self.generate_type());
                let generic = format!("pub struct G{name}<T: ?Sized> {{ {fields}, tail: T }}");
                format!("{generic} pub type {name} = G{name}<{tail}>;")
            }
            7 => self.declare_fieldless_enum(&name),
            _ => self.declare_enum(&name),
        };
        self.types.push(std::mem::take(&mut self.fields));
        declaration
    }

    fn declare_enum(&mut self, name: &str) -> String {
        let count = self.rng.usize(..6);
        let variants =
            (0..count).map(|it| format!("V{it} {{ {} }}", self.generate_fields(0..4, |ty| ty)));
        let variants = variants.collect::<Vec<_>>().join(", ");
        let integer = self.choose(INTEGERS);
        let repr = match self.rng.u8(..12) {
            _ if count == 0 => String::new(),
            0 => "#[repr(C)] ".into(),
            1 => format!("#[repr({integer})] "),
            2 => format!("#[repr(C, {integer})] "),
            3 => self.generate_align(""),
            _ => String::new(),
        };
        format!("{repr}pub enum {name} {{ {variants} }}")
    }

    fn declare_fieldless_enum(&mut self, name: &str) -> String {
        let integer = self.choose(INTEGERS);
        let (repr, range) = match self.rng.u8(..4) {
            0 => (
                format!("#[repr({integer})] "),
                if integer.starts_with('u') { 0..120 } else { -128..0 },
            ),
            1 => ("#[repr(C)] ".into(), -70_000..70_000),
            _ => (String::new(), -(1 << self.rng.u8(..40))..1_i64 << self.rng.u8(..40)),
        };
        let mut values: Vec<_> =
            (0..self.rng.u8(1..6)).map(|_| self.rng.i64(range.clone())).collect();
        values.sort_unstable();
        values.dedup();
        self.rng.shuffle(&mut values);
        let variants =
            values.iter().enumerate().map(|(index, value)| format!("V{index} = {value}"));
        self.fields.leaf_count = 1;
        format!("{repr}pub enum {name} {{ {} }}", variants.collect::<Vec<_>>().join(", "))
    }

    fn generate_repr(&mut self) -> String {
        let order = if self.rng.u8(..4) == 0 { "C, " } else { "Rust, " };
        match self.rng.u8(..8) {
            0 if !self.fields.has_align => {
                format!("#[repr({order}packed({}))] ", 1 << self.rng.u8(..4))
            }
            1 => self.generate_align(order),
            _ => format!("#[repr({order})] "),
        }
    }

    fn generate_align(&mut self, order: &str) -> String {
        self.fields.has_align = true;
        format!("#[repr({order}align({}))] ", 1 << self.rng.u8(..7))
    }

    fn generate_fields(
        &mut self,
        count: std::ops::Range<u8>,
        wrap: fn(String) -> String,
    ) -> String {
        let fields =
            (0..self.rng.u8(count)).map(|it| format!("f{it}: {}", wrap(self.generate_type())));
        fields.collect::<Vec<_>>().join(", ")
    }

    fn generate_type(&mut self) -> String {
        let earlier = self.rng.usize(..=self.types.len());
        match self.rng.u8(..12) {
            0..4 if let Some(&summary) = self.types.get(earlier)
                && summary.leaf_count <= MAX_LEAF_COUNT =>
            {
                self.fields.leaf_count += summary.leaf_count;
                self.fields.has_align |= summary.has_align;
                format!("T{earlier}")
            }
            4 => format!("[{}; {}]", self.generate_type(), self.rng.u8(..4)),
            5 => format!("{}<{}>", self.choose(WRAPPERS), self.generate_type()),
            6 if self.rng.bool() => {
                format!("Result<{}, {}>", self.generate_type(), self.generate_type())
            }
            _ => {
                self.fields.leaf_count += 1;
                self.choose(LEAVES).into()
            }
        }
    }

    fn choose(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }
}

#[test]
fn random_layouts_agree_with_rustc() {
    assert_eq!(compare_batch(&mut Rng::with_seed(7), 300).unwrap(), Vec::<String>::new());
}

//! Generates a C header for the `extern "C"` functions, the statics and the constants of a crate.
//!
//! ```text
//! cargo run --example c_header -- Cargo.toml > library.h
//! ```
//!
//! The header asserts the size, the alignment and the offsets of each type, so a C compiler that lays
//! one out differently rejects it. A type without a C representation is opaque.

mod common;

use std::collections::HashMap;
use std::fmt::Write;

use stable_api::{Analysis, Const, Item, ItemKind, Mutability, Signature, Ty, TyKind};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let [_, root] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: c_header Cargo.toml|FILE.rs".into());
    };
    print!("{}", generate_header(&common::load_analysis(root)?)?);
    Ok(())
}

fn generate_header(analysis: &Analysis) -> Result<String> {
    let mut header =
        Header { analysis, names: HashMap::new(), pending: Vec::new(), text: Default::default() };
    for krate in analysis.local_crates()? {
        for item in krate.items(analysis)? {
            header.declare_item(item)?;
        }
    }
    while let Some(ty) = header.pending.pop() {
        header.define_type(ty)?;
    }
    let includes = "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n";
    let Sections { typedefs, definitions, symbols } = header.text;
    Ok(format!("#pragma once\n{includes}\n{typedefs}\n{definitions}{symbols}"))
}

struct Header<'a> {
    analysis: &'a Analysis,
    /// The name in C of each type that has been used, and whether its definition has been started.
    names: HashMap<Ty, (String, bool)>,
    /// The types that have been used behind a pointer, which can be defined last.
    pending: Vec<Ty>,
    text: Sections,
}

#[derive(Default)]
struct Sections {
    typedefs: String,
    definitions: String,
    symbols: String,
}

impl Header<'_> {
    fn declare_item(&mut self, item: Item) -> Result<()> {
        let analysis = self.analysis;
        if item.kind(analysis)? == ItemKind::Const {
            return self.define_constant(item);
        }
        let name = item.link_name(analysis)?;
        let Some(name) = name.filter(|_| !item.is_foreign(analysis).unwrap_or(true)) else {
            return Ok(());
        };
        let declaration = match (item.signature(analysis)?, item.ty(analysis)?) {
            (Some(signature), _) if signature.abi == "C" => {
                let names = item.parameters(analysis)?.into_iter().map(|it| it.name);
                self.format_function(&signature, &name, names)?
            }
            (None, Some(ty)) => {
                let is_mutable = item.static_mutability(analysis)? == Some(Mutability::Mut);
                let name = if is_mutable { name } else { format!("const {name}") };
                format!("extern {}", self.format_declaration(ty, &name, true)?)
            }
            _ => return Ok(()),
        };
        Ok(writeln!(self.text.symbols, "{declaration};")?)
    }

    fn define_constant(&mut self, item: Item) -> Result<()> {
        let analysis = self.analysis;
        let is_free = item.parent(analysis)?.map(|it| it.kind(analysis)).transpose()?
            == Some(ItemKind::Module);
        if is_free
            && item.is_exported(analysis)?
            && let Some(ty) = item.ty(analysis)?
            && let TyKind::Int(_) | TyKind::Bool = ty.kind(analysis)?
            && let Some(value) = item.const_value(analysis)?.and_then(|it| it.as_const().cloned())
        {
            let suffix = if let Const::Unsigned(_) = value { "u" } else { "" };
            writeln!(self.text.symbols, "#define {} ({value}{suffix})", item.name(analysis)?)?;
        }
        Ok(())
    }

    fn format_function(
        &mut self,
        signature: &Signature,
        declarator: &str,
        mut names: impl Iterator<Item = Option<String>>,
    ) -> Result<String> {
        let mut parameters = Vec::new();
        for &ty in &signature.inputs {
            parameters.push(self.format_declaration(
                ty,
                &names.next().flatten().unwrap_or_default(),
                true,
            )?);
        }
        let parameters = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
        self.format_declaration(signature.output, &format!("{declarator}({parameters})"), true)
    }

    /// Declares `declarator` with the type `ty`. If it is used `by_value`, `ty` is defined first.
    fn format_declaration(&mut self, ty: Ty, declarator: &str, by_value: bool) -> Result<String> {
        let analysis = self.analysis;
        let environment = analysis.empty_environment();
        let base = match ty.kind(analysis)? {
            TyKind::Bool => "bool".into(),
            TyKind::Char => "uint32_t".into(),
            TyKind::Never => "void".into(),
            TyKind::Tuple(fields) if fields.is_empty() => "void".into(),
            TyKind::Int(_) | TyKind::Float(_) => name_number_type(&ty.display(analysis)?)?,
            TyKind::Array { element, length, .. } => {
                let is_pointer = declarator.contains('*');
                let inner = if is_pointer { format!("({declarator})") } else { declarator.into() };
                return self.format_declaration(element, &format!("{inner}[{length}]"), true);
            }
            TyKind::FnPtr(signature) if signature.abi == "C" => {
                return self.format_function(
                    &signature,
                    &format!("(*{declarator})"),
                    std::iter::empty(),
                );
            }
            TyKind::Ref { pointee, mutability, .. }
            | TyKind::RawPtr { pointee, mutability, .. }
                if pointee.layout(analysis)?.is_sized() =>
            {
                let qualifier = if mutability == Mutability::Mut { "" } else { "const " };
                return self.format_declaration(
                    pointee,
                    &format!("{qualifier}*{declarator}"),
                    false,
                );
            }
            TyKind::Adt { item, args, .. } => {
                let argument = args.first().and_then(|arg| arg.as_ty());
                match (&*item.path(analysis)?, argument) {
                    ("std::ffi::c_void", _) => "void".into(),
                    ("std::boxed::Box" | "std::ptr::NonNull", Some(pointee)) => {
                        let pointer = analysis.terms().pointer(pointee, Mutability::Mut)?;
                        return self.format_declaration(pointer, declarator, by_value);
                    }
                    // `None` is the null pointer.
                    ("std::option::Option", Some(inner))
                        if ty.layout(analysis)?.size == inner.layout(analysis)?.size =>
                    {
                        return self.format_declaration(inner, declarator, by_value);
                    }
                    _ if item.repr(analysis)?.is_some_and(|repr| repr.is_transparent) => {
                        let fields = ty.field_tys(analysis, 0, environment)?.unwrap_or_default();
                        let has_size = |it: &Ty| it.layout(analysis).is_ok_and(|it| it.size > 0);
                        let field =
                            fields.into_iter().find(has_size).ok_or("a type has no size")?;
                        return self.format_declaration(field, declarator, by_value);
                    }
                    _ => self.use_type(ty, item, by_value)?,
                }
            }
            _ => return Err(format!("`{}` has no equivalent in C", ty.display(analysis)?).into()),
        };
        Ok(format!("{base} {declarator}").trim_end().into())
    }

    /// Returns the name of `ty`, an instance of the ADT `item`, and declares it at its first use.
    fn use_type(&mut self, ty: Ty, item: Item, by_value: bool) -> Result<String> {
        let analysis = self.analysis;
        if !self.names.contains_key(&ty) {
            let path = ty.display(analysis)?;
            let words = path.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
            let name = words.collect::<Vec<_>>().join("_");
            let base = match item.kind(analysis)? {
                ItemKind::Union => format!("union {name}"),
                ItemKind::Enum if has_c_layout(analysis, item)? => {
                    let is_signed =
                        |it: Item| matches!(it.discriminant(analysis), Ok(Some(Const::Signed(_))));
                    let prefix =
                        if item.members(analysis)?.into_iter().any(is_signed) { "" } else { "u" };
                    format!("{prefix}int{}_t", ty.layout(analysis)?.size * 8)
                }
                _ => format!("struct {name}"),
            };
            writeln!(self.text.typedefs, "typedef {base} {name};")?;
            self.names.insert(ty, (name, false));
            self.pending.push(ty);
        }
        if by_value && !self.define_type(ty)? {
            return Err(format!(
                "`{}` is used by value, but has no C layout",
                ty.display(analysis)?
            )
            .into());
        }
        Ok(self.names[&ty].0.clone())
    }

    /// Defines the used ADT `ty`, unless that is done. Returns `false` if it is opaque.
    fn define_type(&mut self, ty: Ty) -> Result<bool> {
        let analysis = self.analysis;
        let TyKind::Adt { item, .. } = ty.kind(analysis)? else { return Ok(false) };
        let (name, is_defined) =
            self.names.get_mut(&ty).ok_or("a type is defined before its use")?;
        let (name, has_layout) = (name.clone(), has_c_layout(analysis, item)?);
        if !has_layout || std::mem::replace(is_defined, true) {
            return Ok(has_layout);
        }
        let (layout, mut text) = (ty.layout(analysis)?, String::new());
        let mut facts = vec![format!("sizeof({name}) == {}", layout.size)];
        facts.push(format!("_Alignof({name}) == {}", layout.abi_align));
        if item.kind(analysis)? == ItemKind::Enum {
            for variant in item.members(analysis)? {
                let value =
                    variant.discriminant(analysis)?.ok_or("a variant has no discriminant")?;
                writeln!(text, "#define {name}_{} ({value})", variant.name(analysis)?)?;
            }
        } else {
            let repr = item.repr(analysis)?.unwrap_or_default();
            let keyword = if item.kind(analysis)? == ItemKind::Union { "union" } else { "struct" };
            let types =
                ty.field_tys(analysis, 0, analysis.empty_environment())?.unwrap_or_default();
            let mut alignment = repr.align.map(|_| format!("_Alignas({}) ", layout.abi_align));
            writeln!(text, "{keyword} {name} {{")?;
            for (index, (field, ty)) in item.fields(analysis)?.into_iter().zip(types).enumerate() {
                // C has no empty fields, and no field names that start with a digit.
                if ty.layout(analysis)?.size > 0 {
                    let prefix = if field.name.starts_with(char::is_numeric) { "_" } else { "" };
                    let field = format!("{prefix}{}", field.name);
                    let declaration = self.format_declaration(ty, &field, true)?;
                    writeln!(text, "    {}{declaration};", alignment.take().unwrap_or_default())?;
                    let offset = layout.field_offset(0, index).ok_or("a field has no offset")?;
                    facts.push(format!("offsetof({name}, {field}) == {offset}"));
                }
            }
            text += "};\n";
            if let Some(pack) = repr.pack {
                text = format!("#pragma pack(push, {pack})\n{text}#pragma pack(pop)\n");
            }
        }
        for fact in facts {
            writeln!(text, "_Static_assert({fact}, \"the layout differs from Rust's\");")?;
        }
        writeln!(self.text.definitions, "{text}")?;
        Ok(true)
    }
}

/// Whether `item` is a `repr(C)` struct or union, or a fieldless enum with a `repr`.
fn has_c_layout(analysis: &Analysis, item: Item) -> Result<bool> {
    let mut variant_field_count = 0;
    for variant in item.members(analysis)? {
        variant_field_count += variant.fields(analysis)?.len();
    }
    let repr = item.repr(analysis)?.unwrap_or_default();
    Ok((repr.is_c || repr.int.is_some()) && variant_field_count == 0)
}

fn name_number_type(name: &str) -> Result<String> {
    Ok(match name.split_at(1) {
        ("f", "32") => "float".into(),
        ("f", "64") => "double".into(),
        ("i", "size") => "intptr_t".into(),
        ("u", "size") => "uintptr_t".into(),
        ("i", bits @ ("8" | "16" | "32" | "64")) => format!("int{bits}_t"),
        ("u", bits @ ("8" | "16" | "32" | "64")) => format!("uint{bits}_t"),
        _ => return Err(format!("`{name}` has no equivalent in standard C").into()),
    })
}

#[cfg(test)]
fn generate_header_of(source: &str) -> Result<String> {
    generate_header(&Analysis::builder().source("lib.rs", source).load()?)
}

/// The layouts are those of the built-in target, so the host's C compiler must have the same.
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
#[test]
fn a_c_compiler_confirms_the_layouts() {
    let source = r#"pub const CAPACITY: usize = size_of::<Pair<u16>>() * 2;
#[repr(i8)] pub enum Level { Low = -1, High = 5 }
#[repr(C)] pub enum Mode { Read, Write }
#[repr(transparent)] pub struct Meters(f64);
#[repr(C)] pub struct Pair<T>(u8, T);
#[repr(C, packed(2))] pub struct Packed { tag: u8, value: u64 }
#[repr(C, align(32))] pub union Aligned { small: u8, large: [u32; 3] }
pub struct Private(String);
#[repr(C)] pub struct Node {
    level: Level, next: Option<Box<Node>>, mode: Mode, pairs: [Pair<u16>; CAPACITY], packed: Packed,
    aligned: Aligned, length: Meters, state: *mut Private, visit: Option<extern "C" fn(&Node) -> bool>,
}
#[unsafe(no_mangle)] pub extern "C" fn node_length(node: &Node, scale: f32) -> Meters { todo!() }
#[unsafe(no_mangle)] pub static VERSION: u32 = 1;"#;
    let header = generate_header_of(source).unwrap();
    for expected in [
        "#define CAPACITY (8u)",
        "#define Level_Low (-1)",
        "typedef struct Private Private;",
        "    Pair_u16 pairs[8];",
        "    bool (*visit)(Node const *);",
        "offsetof(Node, aligned) == 64",
        "double node_length(Node const *node, float scale);",
        "extern uint32_t const VERSION;",
    ] {
        assert!(header.contains(expected), "`{expected}` is not in:\n{header}");
    }
    let compiles = |header: &str| {
        let file = tempfile::Builder::new().suffix(".h").tempfile().unwrap();
        std::fs::write(&file, header).unwrap();
        let mut compiler = std::process::Command::new("cc");
        compiler
            .args(["-std=c11", "-fsyntax-only"])
            .arg(file.path())
            .output()
            .unwrap()
            .status
            .success()
    };
    assert!(compiles(&header), "{header}");
    assert!(!compiles(&header.replace("#pragma pack(push, 2)", "#pragma pack(push, 4)")));
}

#[test]
fn rejects_a_rust_type_that_is_passed_by_value() {
    let source = r#"#[unsafe(no_mangle)] pub extern "C" fn take(name: String) {}"#;
    let error = generate_header_of(source).unwrap_err().to_string();
    assert_eq!(error, "`std::string::String` is used by value, but has no C layout");
}

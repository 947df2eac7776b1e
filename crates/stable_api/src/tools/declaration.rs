//! The parts of a declaration that are read from source: attributes, documentation, parameter names
//! and written type aliases.

use serde::Serialize;
use solver_core::{DeclarationSyntax, ir};

use crate::convert::Converter;
use crate::convert::declaration::{attributes, namespace_of};
use crate::{Analysis, Error, Item, Name};

/// An attribute, or an entry in the list of one. See [`Item::attributes`].
#[doc = since!("item_details")]
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Attribute {
    /// The path, such as `repr` or `rustfmt::skip`, without `unsafe(..)`. Empty for a literal in a
    /// list, such as the `8` of `align(8)`.
    pub path: String,
    /// The entries of `path(a, b = "c")`.
    pub arguments: Vec<Attribute>,
    /// The string of `path = "string"`. A macro call such as `concat!(..)` is expanded.
    pub value: Option<String>,
    /// The whole attribute without `#[` and `]`, on one line.
    pub text: String,
}

/// The contents of `#[deprecated]`. See [`Item::deprecation`].
#[doc = since!("item_details")]
#[derive(Clone, PartialEq, Eq, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Deprecation {
    /// The version in `since = ".."`.
    pub since: Option<String>,
    /// The text in `note = ".."`, or in `#[deprecated = ".."]`.
    pub note: Option<String>,
}

/// A parameter of a function. See [`Item::parameters`].
#[doc = since!("item_details")]
#[derive(Clone, PartialEq, Eq, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Parameter {
    /// `None` if its pattern is not a binding.
    pub name: Option<String>,
    /// The aliases that its type was written with.
    pub written_ty: WrittenTy,
}

/// The type aliases that a type was written with, which a [`Ty`](crate::Ty) has expanded.
///
/// ```
/// let source = "pub static NAME: *const std::ffi::c_char = std::ptr::null();";
/// let analysis = stable_api::Analysis::builder().source("lib.rs", source).load()?;
/// let pointer = analysis.item("NAME")?.written_ty(&analysis)?;
/// assert_eq!(pointer.alias, None);
/// assert_eq!(pointer.components[0].alias, Some(analysis.item("std::ffi::c_char")?));
/// # Ok::<(), stable_api::Error>(())
/// ```
#[doc = since!("item_details")]
#[derive(Clone, PartialEq, Eq, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct WrittenTy {
    /// The type alias that the whole type names.
    pub alias: Option<Item>,
    /// The directly nested types: the pointee or the element, the fields of a tuple, the parameters
    /// and then the result of a function pointer, or the type arguments of a path. Empty for a
    /// macro call.
    pub components: Vec<WrittenTy>,
}

/// What only the source has. The first of these queries about a crate reads its source again, and
/// gives [`Error::Load`] if that fails. The standard library has no source, so its items have no
/// attributes, documentation, parameter names or written aliases.
///
/// ```
/// let source = r#"
///     /// Adds one.
///     #[unsafe(export_name = "add_one")]
///     pub extern "C" fn increment(value: u32) -> u32 { value + 1 }"#;
/// let analysis = stable_api::Analysis::builder().source("lib.rs", source).load()?;
/// let item = analysis.item("increment")?;
/// assert_eq!(item.docs(&analysis)?.as_deref(), Some("Adds one."));
/// assert_eq!(item.attributes(&analysis)?[0].path, "export_name");
/// assert_eq!(item.link_name(&analysis)?.as_deref(), Some("add_one"));
/// assert_eq!(item.parameters(&analysis)?[0].name.as_deref(), Some("value"));
/// # Ok::<(), stable_api::Error>(())
/// ```
#[doc = since!("item_details")]
impl Item {
    /// Its outer and inner attributes, with `cfg_attr` expanded, without `cfg` and documentation.
    pub fn attributes(self, analysis: &Analysis) -> Result<Vec<Attribute>, Error> {
        self.read_syntax(analysis, |item| Some(attributes(item.attributes())))
    }

    /// The attributes of the field at `index` in [`fields`](Self::fields).
    pub fn field_attributes(
        self,
        analysis: &Analysis,
        index: usize,
    ) -> Result<Vec<Attribute>, Error> {
        self.read_syntax(analysis, |item| Some(attributes(item.field(index)?.attributes())))
    }

    /// The attributes of the `use` or `extern crate` item that binds `name`, one of this module's
    /// [`names`](Self::names). For a glob import, those of the import that it takes the name from
    /// follow its own.
    pub fn import_attributes(
        self,
        analysis: &Analysis,
        name: &Name,
    ) -> Result<Vec<Attribute>, Error> {
        let namespace = namespace_of(name.item.data(analysis)?);
        let found = analysis.context.import_attributes(self.def(analysis)?, &name.name, namespace);
        Ok(attributes(found.map_err(to_load_error)?))
    }

    /// Its doc comments and `#[doc = ".."]` attributes as Markdown, without their common
    /// indentation.
    pub fn docs(self, analysis: &Analysis) -> Result<Option<String>, Error> {
        let fragments = analysis.context.doc_fragments(self.def(analysis)?, None);
        Ok(join_doc_fragments(&fragments.map_err(to_load_error)?))
    }

    /// The documentation of the field at `index` in [`fields`](Self::fields).
    pub fn field_docs(self, analysis: &Analysis, index: usize) -> Result<Option<String>, Error> {
        let fragments = analysis.context.doc_fragments(self.def(analysis)?, Some(index));
        Ok(join_doc_fragments(&fragments.map_err(to_load_error)?))
    }

    /// Its own `#[deprecated]`, or else that of the nearest enclosing item. For the standard
    /// library, both fields are `None`.
    pub fn deprecation(self, analysis: &Analysis) -> Result<Option<Deprecation>, Error> {
        let Some(item) = self.find_deprecated_ancestor(analysis)? else { return Ok(None) };
        let attributes = item.attributes(analysis)?;
        let attribute = attributes.iter().find(|it| it.path == "deprecated");
        Ok(Some(attribute.map_or_else(Deprecation::default, |attribute| {
            let find = |key| attribute.arguments.iter().find(|it| it.path == key)?.value.clone();
            Deprecation { since: find("since"), note: attribute.value.clone().or(find("note")) }
        })))
    }

    /// The unmangled symbol of a function or a static: one that is declared in an `extern` block,
    /// or that has `#[no_mangle]` or `#[export_name]`.
    pub fn link_name(self, analysis: &Analysis) -> Result<Option<String>, Error> {
        let item = self.data(analysis)?;
        if !matches!(item.kind, ir::ItemKind::Function(_) | ir::ItemKind::Static(..)) {
            return Ok(None);
        }
        let (attributes, is_foreign) = (self.attributes(analysis)?, self.is_foreign(analysis)?);
        let find = |path| attributes.iter().find(|it| it.path == path);
        Ok(match find(if is_foreign { "link_name" } else { "export_name" }) {
            Some(attribute) => attribute.value.clone(),
            None if is_foreign || find("no_mangle").is_some() => Some(self.name(analysis)?.into()),
            None => None,
        })
    }

    /// One parameter for each input of its [`signature`](Self::signature).
    pub fn parameters(self, analysis: &Analysis) -> Result<Vec<Parameter>, Error> {
        let convert = |syntax: DeclarationSyntax<'_>| Parameter {
            name: syntax.parameter_name().map(str::to_owned),
            written_ty: Converter::new(analysis).written_ty(&syntax.written_ty()),
        };
        let mut parameters: Vec<_> = self.read_syntax(analysis, |item| {
            Some(item.parameters().into_iter().map(convert).collect())
        })?;
        let count = self.signature(analysis)?.map_or(0, |signature| signature.inputs.len());
        parameters.resize(count, Parameter::default());
        Ok(parameters)
    }

    /// The aliases in the type of a constant or a static, in the value of a type alias, or in the
    /// return type of a function.
    pub fn written_ty(self, analysis: &Analysis) -> Result<WrittenTy, Error> {
        let converter = Converter::new(analysis);
        self.read_syntax(analysis, |item| Some(converter.written_ty(&item.written_ty())))
    }

    /// The aliases in the type of the field at `index` in [`fields`](Self::fields).
    pub fn field_written_ty(self, analysis: &Analysis, index: usize) -> Result<WrittenTy, Error> {
        let converter = Converter::new(analysis);
        self.read_syntax(analysis, |it| Some(converter.written_ty(&it.field(index)?.written_ty())))
    }

    fn read_syntax<T: Default>(
        self,
        analysis: &Analysis,
        read: impl FnOnce(DeclarationSyntax<'_>) -> Option<T>,
    ) -> Result<T, Error> {
        let value = analysis.context.read_declaration(self.def(analysis)?, read);
        Ok(value.map_err(to_load_error)?.unwrap_or_default())
    }
}

fn to_load_error(error: impl ToString) -> Error {
    Error::Load(error.to_string())
}

fn join_doc_fragments(fragments: &[String]) -> Option<String> {
    let lines = || fragments.iter().flat_map(|fragment| fragment.split('\n'));
    let measure_indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let indent = lines().filter(|line| !line.trim().is_empty()).map(measure_indent).min()?;
    let unindented = lines().map(|line| &line[indent.min(measure_indent(line))..]);
    Some(unindented.collect::<Vec<_>>().join("\n"))
}

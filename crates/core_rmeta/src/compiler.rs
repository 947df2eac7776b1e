//! Asks the installed compiler for the names that metadata stores only as numbers.

use std::fmt::{Display, Write as _};
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use memchr::memmem;

use crate::MetadataError;
use crate::format::{RAW_STRING_TOKEN_PREFIX, Symbol};

/// More than the number of predefined symbols, which is about 2,400.
const PLACEHOLDER_COUNT: usize = 4000;
/// The length of an inline symbol of three bytes: its tag, length, text and sentinel.
const PLACEHOLDER_SIZE: usize = 6;
const START_MARKER: &str = "entail-predefined-symbols";
const END_MARKER: &str = "entail-end-of-symbols";
const SEPARATOR: char = '\u{1}';

#[derive(Clone, Copy)]
pub(crate) struct Compiler<'a> {
    pub(crate) rustc: &'a Path,
    pub(crate) target: &'a str,
}

impl Compiler<'_> {
    /// Returns the text of each predefined symbol, by index.
    ///
    /// No option prints them, so the compiler is made to concatenate them. A scratch crate exports
    /// a macro that expands to `concat!` of placeholder strings. In its metadata, placeholder `i`
    /// is overwritten with a reference to predefined symbol `i`. A second crate uses the macro as
    /// a doc string, which ends up as plain text in that crate's metadata.
    pub(crate) fn list_predefined_symbols(self) -> Result<Vec<String>, MetadataError> {
        let directory = tempfile::tempdir().map_err(|cause| self.error(cause))?;
        let directory = directory.path();
        let version = self.run(Command::new(self.rustc).arg("--version"))?;
        let release = version.split(' ').nth(1).unwrap_or_default();

        let mut metadata = self.compile(directory, "symbols", &write_macro_source(release), &[])?;
        let unexpected = || self.error("its metadata does not have the expected layout");
        let count = patch_placeholders(&mut metadata).ok_or_else(unexpected)?;
        fs::write(directory.join("libsymbols.rmeta"), metadata).map_err(|it| self.error(it))?;

        let source = "#![no_std] #[doc = symbols::list!()] pub struct Documented;";
        let metadata =
            self.compile(directory, "user", source, &["--extern=symbols=libsymbols.rmeta"])?;
        let start = memmem::find(&metadata, START_MARKER.as_bytes()).ok_or_else(unexpected)?;
        let length =
            memmem::find(&metadata[start..], END_MARKER.as_bytes()).ok_or_else(unexpected)?;
        let text = String::from_utf8_lossy(&metadata[start..start + length]);
        Ok(text.split(SEPARATOR).skip(1).take(count).map(str::to_owned).collect())
    }

    /// Returns the names of the lang items that the crate at `path` defines, in stored order.
    pub(crate) fn list_lang_items(self, path: &Path) -> Result<Vec<String>, MetadataError> {
        let mut command = Command::new(self.rustc);
        let listing =
            self.run(command.env("RUSTC_BOOTSTRAP", "1").arg("-Zls=lang_items").arg(path))?;
        let entries = listing.lines().filter_map(|line| line.split_once(" = "));
        let defined = entries.filter(|&(_, path)| path != "<missing>");
        Ok(defined.map(|(name, _)| name.to_owned()).collect())
    }

    pub(crate) fn query_pointer_bits(self) -> Result<u32, MetadataError> {
        let cfg =
            self.run(Command::new(self.rustc).args(["--print=cfg", "--target", self.target]))?;
        let has_width = |bits: &u32| cfg.contains(&format!("target_pointer_width=\"{bits}\""));
        [16, 32, 64].into_iter().find(has_width).ok_or_else(|| self.error("no pointer width"))
    }

    /// Compiles `source` as the library `name` in `directory`, and returns its metadata.
    fn compile(
        self,
        directory: &Path,
        name: &str,
        source: &str,
        options: &[&str],
    ) -> Result<Vec<u8>, MetadataError> {
        let source_path = directory.join(format!("{name}.rs"));
        fs::write(&source_path, source).map_err(|cause| self.error(cause))?;
        let mut command = Command::new(self.rustc);
        command.args(["--crate-type=lib", "--emit=metadata", "--edition=2024"]).args(options);
        self.run(command.args(["--target", self.target]).arg(source_path).current_dir(directory))?;
        fs::read(directory.join(format!("lib{name}.rmeta"))).map_err(|cause| self.error(cause))
    }

    fn run(self, command: &mut Command) -> Result<String, MetadataError> {
        let output = command.stdin(Stdio::null()).output().map_err(|cause| self.error(cause))?;
        if !output.status.success() {
            return Err(self.error(String::from_utf8_lossy(&output.stderr).trim()));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    fn error(self, message: impl Display) -> MetadataError {
        MetadataError::Compiler { rustc: self.rustc.to_owned(), message: message.to_string() }
    }
}

/// Three bytes that start with a digit, so that they are not a predefined symbol themselves.
fn placeholder_text(index: usize) -> String {
    let digit = |value: usize, base: u8| char::from(base + value as u8);
    String::from_iter([
        digit(index / 676, b'0'),
        digit(index / 26 % 26, b'a'),
        digit(index % 26, b'a'),
    ])
}

/// The compiler's `release` is its last predefined symbol, so its index gives their number.
fn write_macro_source(release: &str) -> String {
    let mut source = format!(
        r#"#![no_std] #[macro_export] macro_rules! list {{ () => {{ concat!(r"{START_MARKER}", r"{release}""#
    );
    for index in 0..PLACEHOLDER_COUNT {
        _ = write!(source, r#", r"{SEPARATOR}", r"{}""#, placeholder_text(index));
    }
    source + &format!(r#", r"{END_MARKER}") }} }}"#)
}

/// Turns the placeholders into predefined symbols without moving any byte. Returns their number.
fn patch_placeholders(metadata: &mut [u8]) -> Option<usize> {
    let mut offset = memmem::find(metadata, START_MARKER.as_bytes())?;
    let release_prefix = [&RAW_STRING_TOKEN_PREFIX[..], &[Symbol::PREDEFINED_TAG]].concat();
    offset += memmem::find(&metadata[offset..], &release_prefix)? + release_prefix.len();
    let &[low @ 0x80..=0xFF, high @ 0..=0x7F] = metadata.get(offset..offset + 2)? else {
        return None;
    };
    let count = (usize::from(high) << 7 | usize::from(low & 0x7F)) + 1;

    for index in 0..count {
        let inline = [&[Symbol::INLINE_TAG, 3], placeholder_text(index).as_bytes()].concat();
        offset += memmem::find(&metadata[offset..], &inline)?;
        let padded_leb128 = [index as u8 | 0x80, (index >> 7) as u8 | 0x80, 0x80, 0x80, 0];
        let placeholder = metadata.get_mut(offset..offset + PLACEHOLDER_SIZE)?;
        placeholder[0] = Symbol::PREDEFINED_TAG;
        placeholder[1..].copy_from_slice(&padded_leb128);
    }
    Some(count)
}

//! The diagnostics of a crate, serialized as a small file in the index format.

use std::ops::Range;

use super::IndexError;
use super::codec::{Codec, codec_enum, codec_struct};
use super::read::Decoder;
use super::write::Encoder;
use crate::{Applicability, CrateId, Db, Diagnostic, DiagnosticKind, Edit, Note, Suggestion};

// A goal can have inference variables, which are valid only in the `Db` that reported it.
codec_struct!(
    Diagnostic { kind, code, message, path_ranges, span, notes, suggestions }
    skip { unsatisfied_goal }
);
codec_enum!(DiagnosticKind { Error, Unsupported, Warning, Unchecked });
codec_struct!(Note { message, span });
codec_struct!(Suggestion { message, edits, applicability });
codec_struct!(Edit { span, replacement });
codec_enum!(Applicability { MachineApplicable, MaybeIncorrect, HasPlaceholders, Unspecified });

/// Every code from `E0000` to `E0999`, so that a decoded one has a static lifetime.
static ERROR_CODES: [[u8; 5]; 1000] = {
    let (mut codes, mut number) = ([*b"E0000"; 1000], 0);
    while number < codes.len() {
        codes[number][2] += (number / 100) as u8;
        codes[number][3] += (number / 10 % 10) as u8;
        codes[number][4] += (number % 10) as u8;
        number += 1;
    }
    codes
};

impl Codec for &'static str {
    fn encode(&self, out: &mut Encoder<'_>) {
        out.write_bytes(self.as_bytes());
    }

    fn decode(input: &mut Decoder<'_>) -> Self {
        let bytes = input.read_bytes();
        let code = ERROR_CODES.iter().map(|code| &code[..]).find(|&code| code == bytes);
        str::from_utf8(code.unwrap_or_else(|| bytes.to_vec().leak())).unwrap_or_default()
    }
}

impl Codec for Range<usize> {
    fn encode(&self, out: &mut Encoder<'_>) {
        out.write_usize(self.start);
        out.write_usize(self.end);
    }

    fn decode(input: &mut Decoder<'_>) -> Self {
        input.read_usize()..input.read_usize()
    }
}

impl Db {
    /// Serializes diagnostics of `krate`. Any `Db` with the same crates can read them.
    pub fn write_diagnostics(&self, krate: CrateId, diagnostics: &Vec<Diagnostic>) -> Vec<u8> {
        self.write_record(krate, diagnostics)
    }

    pub fn read_diagnostics(&self, bytes: Vec<u8>) -> Result<Vec<Diagnostic>, IndexError> {
        self.read_record(bytes)
    }
}

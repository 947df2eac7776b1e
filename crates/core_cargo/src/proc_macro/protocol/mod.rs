//! The messages of the macro server, and the choice of a wire format for them.

mod json;
mod postcard;

use std::ops::RangeInclusive;
use std::path::Path;

use serde::{Deserialize, Serialize};

use self::postcard::Layout;
use super::MacroError;
use super::tables::{FlatTree, WireSpan};

/// These two differ only in the meaning of a span's anchor, which is opaque to the server.
pub(super) const VERSIONS: RangeInclusive<u32> = 5..=6;

/// A wire format.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Protocol {
    /// Self-describing, and has no callbacks.
    Json,
    Postcard(Layout),
}

pub(super) enum Request<'a> {
    ApiVersion,
    /// In the default mode spans are opaque, and `resolved_at` and `located_at` lose both the
    /// position and the hygiene.
    EnableFullSpans,
    Expand(&'a ExpandMacro<'a>),
}

/// A message from the server.
pub(super) enum Message {
    ApiVersion(u32),
    Configured,
    /// The output, or the panic message.
    Expanded(Result<Box<Expansion>, String>),
    Callback(Callback),
}

/// The field names are the JSON format's, and the field order is the postcard format's.
#[derive(Serialize)]
pub(super) struct ExpandMacro<'a> {
    pub lib: &'a Path,
    /// Set for this call only. The process has the rest of the crate's environment already.
    pub env: &'a [(&'a str, &'a str)],
    pub current_dir: Option<&'a str>,
    pub macro_body: FlatTree<&'a str>,
    pub macro_name: &'a str,
    pub attributes: Option<FlatTree<&'a str>>,
    pub has_global_spans: GlobalSpans,
    pub span_data_table: Vec<u32>,
}

/// Indexes into the table of spans.
#[derive(Serialize)]
pub(super) struct GlobalSpans {
    pub def_site: u32,
    pub call_site: u32,
    pub mixed_site: u32,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Expansion {
    pub tree: FlatTree<String>,
    /// Concatenated [`WireSpan`]s.
    pub span_data_table: Vec<u32>,
    #[serde(skip)]
    pub tracked: TrackedInputs,
}

/// What the macro has passed to `proc_macro::tracked`.
#[derive(Default, Deserialize)]
pub(super) struct TrackedInputs {
    pub variables: Vec<(String, Option<String>)>,
    pub paths: Vec<String>,
}

/// A `Span` method that the server cannot evaluate itself. The variants are in wire order, and
/// each array holds the leading fields of a [`WireSpan`].
#[derive(Clone, Copy, Deserialize)]
pub(super) enum Callback {
    File(u32),
    SourceText([u32; 4]),
    LocalFile(u32),
    LineColumn([u32; 3]),
    ByteRange([u32; 4]),
    Source(WireSpan),
    Parent(WireSpan),
    /// The second span has no file, as it must be the first one's.
    Join(WireSpan, [u32; 4]),
}

/// The result of the [`Callback`] of the same name.
#[derive(Serialize)]
pub(super) enum Reply {
    File(String),
    SourceText(Option<String>),
    LocalFile(Option<String>),
    LineColumn(u32, u32),
    ByteRange(usize, usize),
    Source(WireSpan),
    Parent(Option<WireSpan>),
    Join(Option<[u32; 4]>),
}

impl Protocol {
    /// Returns the most capable format supported for `release`, such as `1.100.1` or
    /// `1.97.0-nightly`.
    pub(super) fn for_release(release: &str) -> Self {
        Layout::for_release(release).map_or(Self::Json, Self::Postcard)
    }

    /// The server's command-line arguments that select this format.
    pub(super) fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Json => &[],
            Self::Postcard(_) => &["--format", "bidirectional-postcard-prototype"],
        }
    }

    /// Whether a response lists the inputs that the macro has tracked.
    pub(super) fn reports_tracked_inputs(self) -> bool {
        self == Self::Postcard(Layout::WithTrackedInputs)
    }

    /// The byte that ends each message.
    pub(super) fn terminator(self) -> u8 {
        if self == Self::Json { b'\n' } else { 0 }
    }

    pub(super) fn encode_request(self, request: &Request<'_>) -> Result<Vec<u8>, MacroError> {
        match self {
            Self::Json => json::encode_request(request),
            Self::Postcard(_) => postcard::encode_request(request),
        }
    }

    /// Decodes the message at the end of `frame`, or returns `None` if there is none. Macros share
    /// the server's standard output, so anything that they print precedes the message.
    pub(super) fn decode_message(self, frame: &[u8]) -> Option<Result<Message, MacroError>> {
        match self {
            Self::Json => json::decode_message(frame),
            Self::Postcard(layout) => layout.decode_message(frame),
        }
    }
}

/// The minor version of `release`: 100 for `1.100.1`.
pub(super) fn parse_minor_version(release: &str) -> Option<u32> {
    release.strip_prefix("1.")?.split('.').next()?.parse().ok()
}

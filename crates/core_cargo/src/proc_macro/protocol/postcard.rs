//! The postcard format, in COBS frames that end with a zero byte.
//!
//! It is not self-describing, and its layout has changed without a new API version, so it is used
//! only with the releases in [`Layout::for_minor_version`]. To add one, compare
//! `proc-macro-api/src/bidirectional_protocol/msg.rs` in its rust-analyzer with the previous one's.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Expansion, MacroError, Message, Reply, Request, TrackedInputs, parse_minor_version};

// The first byte of a message.
const REQUEST: u8 = 0;
const RESPONSE: u8 = 1;
const CALLBACK: u8 = 2;
const REPLY: u8 = 3;

// The second byte of a request.
const EXPAND_MACRO: u8 = 1;
const API_VERSION_CHECK: u8 = 2;
const SET_CONFIG: u8 = 3;

const FULL_SPAN_MODE: u8 = 1;

/// The number of offsets to try in one frame, which bounds the time spent on an invalid one.
const MAX_START_COUNT: usize = 256;

/// The layout of responses. Requests are the same in both, and callbacks were only appended.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(in crate::proc_macro) enum Layout {
    Original,
    WithTrackedInputs,
}

impl Layout {
    pub(super) fn for_release(release: &str) -> Option<Self> {
        let minor = parse_minor_version(release)?;
        let layout = Self::for_minor_version(minor)?;
        // A nightly build lies anywhere between the previous release and its own.
        let is_branched = !release.contains('-') || release.contains("-beta");
        (is_branched || Self::for_minor_version(minor - 1) == Some(layout)).then_some(layout)
    }

    fn for_minor_version(minor: u32) -> Option<Self> {
        match minor {
            95..=97 => Some(Self::Original),
            98..=102 => Some(Self::WithTrackedInputs),
            _ => None,
        }
    }

    /// A message can start wherever a COBS length byte is followed by a message tag.
    pub(super) fn decode_message(self, frame: &[u8]) -> Option<Result<Message, MacroError>> {
        let mut starts = memchr::memchr2_iter(RESPONSE, CALLBACK, frame.get(1..)?).peekable();
        starts.peek()?;
        let message = starts
            .take(MAX_START_COUNT)
            .find_map(|start| self.decode_payload(&cobs::decode_vec(&frame[start..]).ok()?));
        Some(message.ok_or(MacroError::MalformedResponse))
    }

    fn decode_payload(self, payload: &[u8]) -> Option<Message> {
        use Layout::{Original, WithTrackedInputs};
        Some(match (self, payload) {
            (_, [CALLBACK, body @ ..]) => Message::Callback(decode_exact(body)?),
            (Original, [RESPONSE, 2, body @ ..])
            | (WithTrackedInputs, [RESPONSE, 1, body @ ..]) => {
                Message::ApiVersion(decode_exact(body)?)
            }
            (Original, [RESPONSE, 3, FULL_SPAN_MODE])
            | (WithTrackedInputs, [RESPONSE, 2, FULL_SPAN_MODE]) => Message::Configured,
            (Original, [RESPONSE, 4, body @ ..]) => Message::Expanded(decode_exact(body)?),
            (WithTrackedInputs, [RESPONSE, 3, body @ ..]) => {
                let result: Result<(Expansion, TrackedInputs), String> = decode_exact(body)?;
                Message::Expanded(result.map(|(it, tracked)| Box::new(Expansion { tracked, ..it })))
            }
            _ => return None,
        })
    }
}

impl Reply {
    pub(in crate::proc_macro) fn encode(&self) -> Result<Vec<u8>, MacroError> {
        encode_frame(&(REPLY, self))
    }
}

pub(super) fn encode_request(request: &Request<'_>) -> Result<Vec<u8>, MacroError> {
    match request {
        Request::ApiVersion => encode_frame(&(REQUEST, API_VERSION_CHECK)),
        Request::EnableFullSpans => encode_frame(&(REQUEST, SET_CONFIG, FULL_SPAN_MODE)),
        Request::Expand(call) => encode_frame(&(REQUEST, EXPAND_MACRO, call)),
    }
}

fn encode_frame(message: &impl Serialize) -> Result<Vec<u8>, MacroError> {
    let payload = postcard::to_vec(message).map_err(|it| MacroError::Failed(it.to_string()))?;
    let mut frame = cobs::encode_vec(&payload);
    frame.push(0);
    Ok(frame)
}

/// `None` unless `bytes` hold one `T` and nothing else.
fn decode_exact<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (value, rest) = postcard::take_from_bytes(bytes).ok()?;
    rest.is_empty().then_some(value)
}

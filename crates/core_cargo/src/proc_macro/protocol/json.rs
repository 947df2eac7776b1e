//! The JSON format: one value per line.

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::{ExpandMacro, Expansion, MacroError, Message, Request};

const RESPONSE_PREFIXES: [&str; 3] =
    [r#"{"ExpandMacro"#, r#"{"ApiVersionCheck""#, r#"{"SetConfig""#];

#[derive(Serialize)]
enum JsonRequest<'a> {
    ApiVersionCheck {},
    SetConfig { span_mode: &'static str },
    ExpandMacro(&'a ExpandMacro<'a>),
}

#[derive(Deserialize)]
enum JsonResponse {
    ApiVersionCheck(u32),
    SetConfig {},
    ExpandMacroExtended(Result<Box<Expansion>, String>),
}

pub(super) fn encode_request(request: &Request<'_>) -> Result<Vec<u8>, MacroError> {
    let request = match request {
        Request::ApiVersion => JsonRequest::ApiVersionCheck {},
        Request::EnableFullSpans => JsonRequest::SetConfig { span_mode: "RustAnalyzer" },
        Request::Expand(call) => JsonRequest::ExpandMacro(call),
    };
    let mut line =
        serde_json::to_vec(&request).map_err(|error| MacroError::Failed(error.to_string()))?;
    line.push(b'\n');
    Ok(line)
}

pub(super) fn decode_message(line: &[u8]) -> Option<Result<Message, MacroError>> {
    let start = RESPONSE_PREFIXES.iter().find_map(|it| memmem::find(line, it.as_bytes()))?;
    Some(match serde_json::from_slice(&line[start..]) {
        Ok(JsonResponse::ApiVersionCheck(version)) => Ok(Message::ApiVersion(version)),
        Ok(JsonResponse::SetConfig {}) => Ok(Message::Configured),
        Ok(JsonResponse::ExpandMacroExtended(result)) => Ok(Message::Expanded(result)),
        Err(_) => Err(MacroError::MalformedResponse),
    })
}

//! The `cache` command.

use std::io::{self, Write};

use anyhow::Context;
use clap::ValueEnum;
use indicatif::HumanBytes;
use serde_json::json;
use stable_api::Cache;

use crate::arguments::Format;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Action {
    /// Print the cache directory and its size
    Show,
    /// Delete the cached files
    Clear,
}

pub(crate) fn run(action: Action, format: Format) -> anyhow::Result<()> {
    let cache = Cache::default();
    let (directory, bytes) = (cache.folder().display().to_string(), cache.size());
    let is_json = format == Format::Json;
    let line = match action {
        Action::Show if is_json => json!({"folder": directory, "bytes": bytes}).to_string(),
        Action::Show => format!("{directory}\n{}", HumanBytes(bytes)),
        Action::Clear => {
            cache.clear().with_context(|| format!("cannot clear `{directory}`"))?;
            let kept = cache.size();
            let removed = bytes.saturating_sub(kept);
            let text = format!("removed {} from {directory}", HumanBytes(removed));
            match kept {
                _ if is_json => {
                    json!({"folder": directory, "bytes": kept, "removed": removed}).to_string()
                }
                0 => text,
                _ => format!("{text}\nkept {}, which another run is using", HumanBytes(kept)),
            }
        }
    };
    Ok(writeln!(io::stdout(), "{line}")?)
}

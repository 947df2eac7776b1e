//! Reports the progress of indexing a project on standard error.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use stable_api::Progress;

/// Returns a callback that prints each wait for a lock and, on a terminal, draws a progress bar.
pub(crate) fn create_reporter() -> impl Fn(Progress<'_>) + Send + Sync {
    let (active_bar, is_terminal) = (Mutex::new(None::<ProgressBar>), io::stderr().is_terminal());
    move |progress| {
        let mut active_bar = active_bar.lock().unwrap_or_else(PoisonError::into_inner);
        let message = match progress {
            Progress::Waiting { lock, .. } => {
                let note = format!("note: waiting for another process to release {lock}");
                let print = || _ = writeln!(io::stderr(), "{note}");
                return active_bar.as_ref().map_or_else(print, |bar| bar.suspend(print));
            }
            _ if !is_terminal => return,
            Progress::Resolving => "resolving dependencies".to_owned(),
            Progress::Built { name, .. } => format!("built {name}"),
            Progress::Indexed { name, .. } => format!("indexed {name}"),
            _ => return active_bar.take().iter().for_each(ProgressBar::finish_and_clear),
        };
        let bar = active_bar.get_or_insert_with(|| {
            let bar = ProgressBar::new_spinner();
            bar.enable_steady_tick(Duration::from_millis(100));
            bar
        });
        if let Progress::Indexed { done, total, .. } = progress
            && let Ok(style) =
                ProgressStyle::with_template("{spinner} [{bar:24}] {pos}/{len} {wide_msg}")
        {
            bar.set_style(style.progress_chars("=> "));
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        }
        bar.set_message(message);
    }
}

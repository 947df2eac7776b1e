//! One running macro server.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};
use std::{env, thread};

use tempfile::TempDir;

use super::protocol::{Callback, Message, Protocol, Reply, Request, VERSIONS};
use super::{DEFAULT_TIMEOUT, MacroError, MacroServers};
use crate::process::{ChildProcess, KillScope};

/// The longest message that is held in memory. The largest real expansions take a few megabytes.
const MAX_MESSAGE_LEN: u64 = 1 << 28;

/// The environment variable that sets the temporary directory.
pub(super) const TEMP_VARIABLE: &str = if cfg!(windows) { "TMP" } else { "TMPDIR" };

/// The process and its descendants are killed when this is dropped or Entail exits.
pub(super) struct Server {
    child: ChildProcess,
    requests: ChildStdin,
    protocol: Protocol,
    messages: Receiver<Result<Message, MacroError>>,
    /// Contains the directory that the server creates at start-up, and leaks if it is killed.
    scratch: Option<TempDir>,
}

impl Server {
    pub(super) fn start(
        servers: &MacroServers,
        variables: &[(String, String)],
        directory: &Path,
    ) -> Result<Self, MacroError> {
        let program = servers.find_program()?;
        let cannot_start = |cause| MacroError::CannotStart { program: program.clone(), cause };
        let scratch = servers.creates_temp_directory.then(|| TempDir::with_prefix("entail-"));
        let (scratch, protocol) = (scratch.transpose().map_err(cannot_start)?, servers.protocol);
        let mut command = Command::new(&program);
        command
            .args(protocol.arguments())
            .envs(variables.iter().map(|(name, value)| (name, value)))
            .env("RUST_ANALYZER_INTERNALS_DO_NOT_USE", "this is unstable")
            .envs(scratch.as_ref().map(|scratch| (TEMP_VARIABLE, scratch.path())))
            .current_dir(directory)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        if cfg!(windows) {
            // The compiler's libraries, which the server links to, are beside rustc.
            let mut path = servers.sysroot.join("bin").into_os_string();
            path.extend([";".into(), env::var_os("PATH").unwrap_or_default()]);
            command.env("PATH", path);
        }
        let mut child =
            ChildProcess::spawn(&mut command, KillScope::ProcessTree).map_err(cannot_start)?;
        let requests = child.stdin.take().expect("standard input is piped");
        let output = child.stdout.take().expect("standard output is piped");
        let (sender, messages) = channel();
        thread::spawn(move || forward_messages(output, protocol, &sender));
        let mut server = Self { child, requests, protocol, messages, scratch };
        server.negotiate_protocol()?;
        // The server uses the directory only on Windows. Elsewhere it is deleted now, so that it
        // cannot leak however Entail exits.
        server.scratch.take_if(|_| !cfg!(windows));
        Ok(server)
    }

    /// Sends `request` and returns its response. After an error the server must not be reused.
    pub(super) fn send_request(
        &mut self,
        request: &Request<'_>,
        timeout: Duration,
        mut handle_callback: impl FnMut(Callback) -> Result<Reply, MacroError>,
    ) -> Result<Message, MacroError> {
        let start = Instant::now();
        let mut frame = self.protocol.encode_request(request)?;
        loop {
            if self.requests.write_all(&frame).is_err() {
                return Err(self.kill_after_crash());
            }
            // A macro that loops over callbacks never lets the channel time out.
            let remaining = timeout.checked_sub(start.elapsed()).ok_or(RecvTimeoutError::Timeout);
            match remaining.and_then(|remaining| self.messages.recv_timeout(remaining)) {
                Ok(Ok(Message::Callback(callback))) => {
                    frame = handle_callback(callback)?.encode()?
                }
                Ok(response) => return response,
                Err(RecvTimeoutError::Timeout) => return Err(MacroError::TimedOut(timeout)),
                Err(RecvTimeoutError::Disconnected) => return Err(self.kill_after_crash()),
            }
        }
    }

    fn negotiate_protocol(&mut self) -> Result<(), MacroError> {
        let mut send = |request| {
            self.send_request(request, DEFAULT_TIMEOUT, |_| Err(MacroError::MalformedResponse))
        };
        match send(&Request::ApiVersion)? {
            Message::ApiVersion(version) if VERSIONS.contains(&version) => {}
            Message::ApiVersion(version) => return Err(MacroError::UnknownProtocol(version)),
            _ => return Err(MacroError::MalformedResponse),
        }
        match send(&Request::EnableFullSpans)? {
            Message::Configured => Ok(()),
            _ => Err(MacroError::MalformedResponse),
        }
    }

    fn kill_after_crash(&mut self) -> MacroError {
        let status = self.child.kill();
        MacroError::Crashed(status.map_or_else(|error| error.to_string(), |it| it.to_string()))
    }
}

/// Decodes the server's `output` until it ends or the receiver of `messages` is dropped.
fn forward_messages(
    output: ChildStdout,
    protocol: Protocol,
    messages: &Sender<Result<Message, MacroError>>,
) {
    let mut output = BufReader::with_capacity(1 << 16, output);
    let (mut frame, terminator) = (Vec::new(), protocol.terminator());
    while output
        .by_ref()
        .take(MAX_MESSAGE_LEN)
        .read_until(terminator, &mut frame)
        .is_ok_and(|len| len > 0)
    {
        if let Some(message) = protocol.decode_message(&frame)
            && messages.send(message).is_err()
        {
            return;
        }
        frame.clear();
    }
}

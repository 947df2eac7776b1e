//! The program that cargo runs as `RUSTC_WRAPPER`. It is not a module: the project's own toolchain
//! compiles it, so that a tool which embeds Entail has no second binary to ship.
//!
//! | Started as | In a dry run (`ENTAIL_RECORD`) | In a build (`ENTAIL_BUILD`) |
//! |---|---|---|
//! | cargo's wrapper | Records the command line | Compiles the listed crates, and fails others |
//! | a build script | Does nothing | Runs the real script, and saves its output |
//! | `rustc`, by the user's wrappers | Records the command line that they pass on | |

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant, UNIX_EPOCH};
use std::{env, io, thread};

/// The directory that a dry run writes its records to.
const RECORD_DIRECTORY: &str = "ENTAIL_RECORD";
/// A copy of this program that is named `rustc`.
const RECORDER: &str = "ENTAIL_RECORDER_PROGRAM";
/// The real compiler, for the recorder.
const REAL_RUSTC: &str = "ENTAIL_REAL_RUSTC";
/// The outputs of the compilation that the recorder expects.
const EXPECTED_OUTPUTS: &str = "ENTAIL_EXPECTED_OUTPUTS";
/// A file with the `-C metadata` of each crate to compile.
const BUILD_LIST: &str = "ENTAIL_BUILD";
const TARGET_DIRECTORY: &str = "ENTAIL_TARGET_DIRECTORY";
const SCRIPT_TIMEOUT: &str = "ENTAIL_SCRIPT_SECONDS";
/// The `RUSTC_WRAPPER` that this program replaces, or the empty string.
const USER_WRAPPER: &str = "ENTAIL_USER_WRAPPER";

/// Project code must not inherit these: it can run cargo or Entail itself.
const PRIVATE_VARIABLES: [&str; 8] = [
    RECORD_DIRECTORY,
    RECORDER,
    REAL_RUSTC,
    EXPECTED_OUTPUTS,
    BUILD_LIST,
    TARGET_DIRECTORY,
    SCRIPT_TIMEOUT,
    USER_WRAPPER,
];

/// One invocation of the compiler by cargo.
struct Compilation {
    /// The user's `RUSTC_WRAPPER` and `RUSTC_WORKSPACE_WRAPPER`, as far as they apply.
    wrappers: Vec<OsString>,
    rustc: OsString,
    raw_arguments: Vec<OsString>,
    arguments: Arguments,
}

/// The arguments of rustc, with each `@file` expanded.
struct Arguments(Vec<String>);

fn main() -> io::Result<()> {
    let command_line: Vec<_> = env::args_os().skip(1).collect();
    if env::current_exe()?.file_stem() == Some("rustc".as_ref()) {
        return run_recorder(&command_line);
    }
    if command_line.is_empty() {
        return run_script();
    }
    let compilation = Compilation::parse(command_line)?;
    // Cargo also queries the compiler through its wrapper.
    if env::var_os("CARGO_CRATE_NAME").is_none() {
        let mut command = compilation.create_command(&compilation.rustc);
        let (result, program) = (command.status(), Path::new(command.get_program()).display());
        match result {
            Ok(status) if status.success() => return Ok(()),
            Ok(status) => eprintln!("`{program}` failed ({status})"),
            Err(error) => eprintln!("cannot run `{program}`: {error}"),
        }
        process::exit(1);
    }
    match env::var_os(RECORD_DIRECTORY) {
        Some(directory) => compilation.record(Path::new(&directory)),
        None => compilation.compile_if_listed(),
    }
}

impl Compilation {
    /// `command_line` is `[WORKSPACE_WRAPPER] RUSTC ARGUMENTS..`. Cargo's first argument is always
    /// an option or an `@file`.
    fn parse(mut command_line: Vec<OsString>) -> io::Result<Self> {
        let is_program = |word: &OsString| !word.to_string_lossy().starts_with(['-', '@']);
        let rustc_index = usize::from(command_line.get(1).is_some_and(is_program));
        let raw_arguments = command_line.split_off(rustc_index + 1);
        let rustc = command_line.remove(rustc_index);
        let wrappers = get_user_wrapper().into_iter().chain(command_line).collect();
        Ok(Self { wrappers, rustc, arguments: Arguments::expand(&raw_arguments)?, raw_arguments })
    }

    /// Creates the command that cargo would run without Entail, with `compiler` as rustc.
    fn create_command(&self, compiler: &OsStr) -> Command {
        let mut programs = self.wrappers.iter().map(OsString::as_os_str).chain([compiler]);
        let mut command = create_user_command(programs.next().unwrap_or(compiler));
        command.args(programs).args(&self.raw_arguments);
        command
    }

    fn compile_if_listed(&self) -> io::Result<()> {
        let list = fs::read_to_string(get_variable(BUILD_LIST)?)?;
        if !list.lines().any(|line| line == self.arguments.get_metadata()) {
            process::exit(1);
        }
        let status = self.create_command(&self.rustc).status()?;
        // The name of a build dependency can start as that of a script does.
        let script = self.arguments.get_script_path().filter(|script| script.is_file());
        if let Some(script) = script.filter(|_| status.success()) {
            fs::rename(&script, get_real_script_path(&script))?;
            fs::copy(env::current_exe()?, script)?;
        }
        exit_with(status)
    }

    fn record(&self, directory: &Path) -> io::Result<()> {
        let record = directory.join(self.arguments.get_metadata());
        write_record(&record, &self.rustc, &self.arguments)?;
        if !self.wrappers.is_empty() {
            self.create_command(&get_variable(RECORDER)?)
                .env(RECORD_DIRECTORY, directory)
                .env(REAL_RUSTC, &self.rustc)
                .env(EXPECTED_OUTPUTS, self.arguments.describe_outputs())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .status()?;
            if !record.with_extension("wrapped").exists() {
                self.record_printed_cfg(&record.with_extension("cfg"))?;
            }
        }
        if let Some(script) = self.arguments.get_script_path() {
            fs::copy(env::current_exe()?, script)?;
        }
        Ok(())
    }

    /// Writes the output of `--print=cfg` to `path`, for wrappers that did not call the recorder.
    fn record_printed_cfg(&self, path: &Path) -> io::Result<()> {
        // They may have compiled the crate, and a dry run must not load any macro.
        if let Some(library) = self.arguments.get_output_path(DLL_PREFIX, DLL_SUFFIX) {
            let _ = fs::remove_file(library);
        }
        let mut command = self.create_command(&self.rustc);
        let mut output = command.arg("--print=cfg").stderr(Stdio::inherit()).output()?;
        if !output.status.success() {
            exit_with(output.status);
        }
        // Clippy sets its `cfg` only when it compiles.
        let is_clippy = |it: &OsString| Path::new(it).file_stem() == Some("clippy-driver".as_ref());
        if self.wrappers.iter().any(is_clippy) {
            output.stdout.extend(b"clippy\n");
        }
        fs::write(path, output.stdout)
    }
}

impl Arguments {
    fn expand(raw_arguments: &[OsString]) -> io::Result<Self> {
        let mut arguments = Vec::new();
        for argument in raw_arguments.iter().map(|argument| argument.to_string_lossy()) {
            match argument.strip_prefix('@') {
                Some(file) => arguments.extend(fs::read_to_string(file)?.lines().map(String::from)),
                None => arguments.push(argument.into_owned()),
            }
        }
        Ok(Self(arguments))
    }

    fn get_suffix(&self, prefix: &str) -> &str {
        self.0.iter().find_map(|argument| argument.strip_prefix(prefix)).unwrap_or_default()
    }

    fn get_metadata(&self) -> &str {
        self.get_suffix("metadata=")
    }

    fn get_output_directory(&self) -> Option<&String> {
        self.0.iter().skip_while(|argument| *argument != "--out-dir").nth(1)
    }

    fn describe_outputs(&self) -> String {
        format!(
            "{:?}",
            (self.get_metadata(), self.get_suffix("--emit="), self.get_output_directory())
        )
    }

    fn get_output_path(&self, prefix: &str, suffix: &str) -> Option<PathBuf> {
        let name = env::var("CARGO_CRATE_NAME").ok()?;
        let file = [prefix, &name, self.get_suffix("extra-filename="), suffix].concat();
        Some(Path::new(self.get_output_directory()?).join(file))
    }

    /// Returns the executable that rustc writes, if the crate is a build script.
    fn get_script_path(&self) -> Option<PathBuf> {
        env::var("CARGO_CRATE_NAME").ok().filter(|name| name.starts_with("build_script_"))?;
        self.get_output_path("", EXE_SUFFIX)
    }
}

fn run_recorder(command_line: &[OsString]) -> io::Result<()> {
    let (rustc, arguments) = (get_variable(REAL_RUSTC)?, Arguments::expand(command_line)?);
    if arguments.get_metadata().is_empty() {
        exit_with(Command::new(rustc).args(command_line).status()?);
    }
    if get_variable(EXPECTED_OUTPUTS)? == *arguments.describe_outputs() {
        let record = Path::new(&get_variable(RECORD_DIRECTORY)?).join(arguments.get_metadata());
        write_record(&record.with_extension("wrapped"), &rustc, &arguments)?;
    }
    // A caching wrapper must not store the absent outputs.
    process::exit(1)
}

/// Writes the working directory, the word count and words of the command line, and the names and
/// values of the environment, separated by zero bytes.
fn write_record(path: &Path, rustc: &OsStr, arguments: &Arguments) -> io::Result<()> {
    let mut fields = vec![
        env::current_dir()?.display().to_string(),
        (arguments.0.len() + 1).to_string(),
        rustc.to_string_lossy().into_owned(),
    ];
    fields.extend_from_slice(&arguments.0);
    for (name, value) in env::vars_os() {
        if !PRIVATE_VARIABLES.iter().any(|private| name == *private) {
            fields.extend([name, value].map(|text| text.to_string_lossy().into_owned()));
        }
    }
    fs::write(path, fields.join("\0"))
}

/// Runs the real build script, and leaves `transcript` and `marker` in its run directory.
///
/// Cargo compares only modification times, so Entail watches the script's files itself. Cargo is
/// told to watch only the marker, which Entail deletes to have the script run again.
fn run_script() -> io::Result<()> {
    let Some(target) = env::var_os(TARGET_DIRECTORY).map(PathBuf::from) else { return Ok(()) };
    let out_dir = PathBuf::from(get_variable("OUT_DIR")?);
    let relative_out_dir = out_dir.strip_prefix(&target).map_err(io::Error::other)?;
    let directory = target.join("entail-scripts").join(relative_out_dir);
    fs::create_dir_all(&directory)?;
    let [stdout, stderr, transcript, marker] =
        ["stdout", "stderr", "transcript", "marker"].map(|name| directory.join(name));
    for outdated in [&marker, &transcript] {
        let _ = fs::remove_file(outdated);
    }

    // Cargo would wait for any process that the script starts, if that inherited cargo's pipes.
    let mut command = create_user_command(get_real_script_path(&env::current_exe()?).as_ref());
    let status =
        run_with_timeout(command.stdout(File::create(&stdout)?).stderr(File::create(&stderr)?))?;
    io::copy(&mut File::open(stderr)?, &mut io::stderr())?;
    let (printed, mut to_cargo) = (fs::read(stdout)?, io::stdout().lock());
    for line in printed.split(|&byte| byte == b'\n') {
        let text = String::from_utf8_lossy(line);
        let prefixes = ["cargo::rerun-if-changed=", "cargo:rerun-if-changed="];
        if !prefixes.iter().any(|prefix| text.trim_start().starts_with(prefix)) {
            to_cargo.write_all(&[line, b"\n"].concat())?;
        }
    }
    if !status.success() {
        exit_with(status);
    }
    fs::write(transcript, printed)?;
    // Cargo would treat a marker that is newer than the start of this run as modified.
    let year_2000 = UNIX_EPOCH + Duration::from_secs(946_684_800);
    File::create(&marker)?.set_modified(year_2000)?;
    writeln!(to_cargo, "cargo:rerun-if-changed={}", marker.display())
}

fn run_with_timeout(command: &mut Command) -> io::Result<ExitStatus> {
    let timeout =
        get_variable(SCRIPT_TIMEOUT)?.to_string_lossy().parse().map_err(io::Error::other)?;
    let (mut script, start) = (command.spawn()?, Instant::now());
    loop {
        match script.try_wait()? {
            Some(status) => return Ok(status),
            None if start.elapsed().as_secs() >= timeout => {
                eprintln!("it ran for longer than the limit of {timeout} seconds");
                script.kill()?;
                return script.wait();
            }
            None => thread::sleep((start.elapsed() / 16).min(Duration::from_millis(100))),
        }
    }
}

fn get_real_script_path(stub: &Path) -> PathBuf {
    stub.with_file_name(format!("real-script{EXE_SUFFIX}"))
}

/// Creates a command with the environment that it would have without Entail.
fn create_user_command(program: &OsStr) -> Command {
    let mut command = Command::new(program);
    for name in PRIVATE_VARIABLES.iter().chain(&["RUSTC_WRAPPER"]) {
        command.env_remove(name);
    }
    command.envs(get_user_wrapper().map(|wrapper| ("RUSTC_WRAPPER", wrapper)));
    command
}

fn get_user_wrapper() -> Option<OsString> {
    env::var_os(USER_WRAPPER).filter(|wrapper| !wrapper.is_empty())
}

fn get_variable(name: &str) -> io::Result<OsString> {
    env::var_os(name).ok_or_else(|| io::Error::other(format!("the variable `{name}` is not set")))
}

fn exit_with(status: ExitStatus) -> ! {
    process::exit(status.code().unwrap_or(1))
}

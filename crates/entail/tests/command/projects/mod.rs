//! Tests on Cargo projects in temporary directories, without registry dependencies.

mod bodies;
mod cache;
mod configuration;
mod constants;
mod edit_sequences;
mod errors;
mod graph;
mod incremental;
mod live_batches;
mod macros;
mod messages;
mod names;
mod processes;
mod scripts;
mod selection;
mod semver;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::CommandOutput;

/// A procedural macro crate: `#[derive(Marked)]` implements `Copy`, and `#[derive(Panics)]` panics.
const MACROS: &str = r#"
--- macros/Cargo.toml
package = { name = "macros", edition = "2024" }
lib.proc-macro = true
--- macros/src/lib.rs
use proc_macro::TokenStream;
#[proc_macro_derive(Marked)]
pub fn marked(item: TokenStream) -> TokenStream {
    let name = item.into_iter().skip_while(|it| it.to_string() != "struct").nth(1).unwrap();
    format!("impl Copy for {name} {{}}").parse().unwrap()
}
#[proc_macro_derive(Panics)]
pub fn panics(_: TokenStream) -> TokenStream { panic!("out of order") }
"#;

/// A temporary project with its own cache directory.
struct Project {
    directory: TempDir,
}

impl Project {
    /// Creates a project from `files`, in which each file starts with a line `--- PATH`.
    fn new(files: &str) -> Self {
        let project = Self { directory: TempDir::with_prefix("mon café ").unwrap() };
        for file in files.split("\n--- ").skip(1) {
            let (path, text) = file.split_once('\n').unwrap_or((file, ""));
            project.write_file(path, text);
        }
        project
    }

    fn path(&self, file: &str) -> PathBuf {
        self.directory.path().join("project").join(file)
    }

    fn cache_directory(&self) -> PathBuf {
        self.directory.path().join("cache")
    }

    fn write_file(&self, file: &str, text: &str) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), text).unwrap();
    }

    /// Replaces `old` with `new` in `file`, preserving its inode and modification time.
    fn edit_file(&self, file: &str, old: &str, new: &str) {
        let path = self.path(file);
        let modified = fs::metadata(&path).unwrap().modified().unwrap();
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.contains(old));
        fs::write(&path, text.replace(old, new)).unwrap();
        fs::File::options().write(true).open(path).unwrap().set_modified(modified).unwrap();
    }

    /// Commits `directory` to a new git repository, and returns its URL.
    fn commit_to_repository(&self, directory: &str) -> String {
        let repository = std::path::absolute(self.path(directory)).unwrap();
        for step in
            ["init", "add .", "-c user.name=test -c user.email=test@localhost commit -m all"]
        {
            let git = Command::new("git").args(step.split(' ')).current_dir(&repository).output();
            assert!(git.unwrap().status.success());
        }
        format!("file://{}", repository.display())
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = crate::create_command(arguments);
        command.current_dir(self.path("")).env("ENTAIL_CACHE_DIR", self.cache_directory());
        command.env("CARGO_NET_OFFLINE", "true").env_remove("RUSTFLAGS");
        command
    }

    fn load_analysis(&self) -> stable_api::Analysis {
        let options = stable_api::Project::new(self.path("Cargo.toml")).offline(true);
        let options = options.cache(stable_api::Cache::at(self.cache_directory()));
        stable_api::Analysis::builder().project(options).load().unwrap()
    }

    fn run(&self, arguments: &[&str]) -> CommandOutput {
        CommandOutput::capture(&mut self.command(arguments))
    }

    /// Runs `entail check`, and returns `FILE:LINE` for each diagnostic, in sorted order.
    #[track_caller]
    fn locate_errors(&self, arguments: &[&str]) -> Vec<String> {
        let run = self.run(&[&["check", "--format=json"], arguments].concat());
        assert_eq!(run.status, i32::from(!run.stdout.is_empty()), "{}{}", run.stdout, run.stderr);
        let root = self.path("").canonicalize().unwrap();
        let location = |record: &serde_json::Value| {
            let file = std::path::Path::new(record["file"].as_str().unwrap());
            let file = file.strip_prefix(&root).unwrap().display().to_string().replace('\\', "/");
            format!("{file}:{}", record["line"])
        };
        let mut locations: Vec<_> = run.records().iter().map(location).collect();
        locations.sort();
        locations
    }

    /// Checks lines of the form `VERDICT GOAL`, all in one run.
    #[track_caller]
    fn assert_verdicts(&self, options: &[&str], lines: &str) -> CommandOutput {
        assert_command_verdicts(self.command(options), lines)
    }

    /// Every file in the cache.
    fn cached_files(&self) -> Vec<PathBuf> {
        list_files(self.cache_directory())
    }

    /// The names of the crates that `f` indexes from source.
    fn crates_indexed_by<T>(&self, f: impl FnOnce() -> T) -> Vec<String> {
        let before = self.cached_files();
        f();
        let new = self.cached_files().into_iter().filter(|file| !before.contains(file));
        let names = new.filter_map(|file| {
            Some(file.file_name()?.to_str()?.strip_suffix(".index")?.to_owned())
        });
        names.map(|name| name.split('-').next().unwrap().to_owned()).collect()
    }
}

fn list_files(directory: PathBuf) -> Vec<PathBuf> {
    let (mut files, mut pending) = (Vec::new(), vec![directory]);
    while let Some(path) = pending.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => files.extend(path.exists().then_some(path)),
        }
    }
    files.sort();
    files
}

#[track_caller]
fn assert_command_verdicts(mut command: Command, lines: &str) -> CommandOutput {
    let (verdicts, goals): (Vec<_>, Vec<_>) =
        lines.lines().filter_map(|line| line.trim().split_once(' ')).unzip();
    let run = CommandOutput::capture(command.args(["prove", "--format=json"]).args(goals));
    assert_eq!(run.verdicts(), verdicts, "{}{}", run.stdout, run.stderr);
    run
}

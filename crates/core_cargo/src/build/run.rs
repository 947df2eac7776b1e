//! One run of cargo, which builds a batch of artifacts and nothing else.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{Artifact, BuildScript, CompilerMessage, Message};
use rustc_hash::FxHashMap;
use walkdir::WalkDir;

use super::inputs::BuildInputs;
use super::lock::{LockMode, acquire_lock};
use super::{BuildArtifact, BuildError, BuildRunner, ScriptOutput};
use crate::cache::{CacheKey, LEDGER_LABEL};
use crate::cargo::stream_output;
use crate::digest::Digest;
use crate::fingerprint::{Fingerprint, Freshness};
use crate::process::KillScope;
use crate::unit_graph::{Unit, UnitId, UnitKind};
use crate::{Progress, ProjectError};

/// The default timeout of one build script. Some compile a large C++ library.
const DEFAULT_SCRIPT_TIMEOUT: Duration = Duration::from_secs(60 * 60);

/// The messages with which operating systems report a full disk.
const DISK_FULL_MESSAGES: [&str; 3] =
    ["No space left on device", "quota exceeded", "not enough space on the disk"];

struct CargoRun<'a> {
    runner: &'a BuildRunner,
    target_directory: &'a Path,
    start: SystemTime,
    missing: Vec<(UnitId, BuildInputs<'a>)>,
    /// The state of each required script's transcript before this run, by `OUT_DIR`.
    previous_transcripts: FxHashMap<PathBuf, Fingerprint>,
    /// The outputs that cargo has reported so far.
    script_outputs: Vec<ScriptOutput>,
    /// rustc's errors, each with the root file of its crate.
    errors: Vec<(PathBuf, String)>,
}

/// Builds `batch` and sets the result of each of its units.
pub(super) fn build_batch(runner: &BuildRunner, batch: &[UnitId]) {
    let directory = runner.cargo.prepare_build_directory().map_err(ProjectError::from);
    let mut result = directory.and_then(|directory| build_in_directory(&directory, runner, batch));
    if result.is_err() {
        let directory = runner.cargo.switch_to_temp_directory().map_err(ProjectError::from);
        result = directory.and_then(|directory| build_in_directory(&directory, runner, batch));
    }
    if let Err(error) = result {
        for &unit in batch {
            let _ = runner.set_result(unit, Err(BuildError::Environment(error.to_string())));
        }
    }
}

/// Builds `batch` under `directory`. Returns an error only if another directory might succeed.
fn build_in_directory(
    directory: &Path,
    runner: &BuildRunner,
    batch: &[UnitId],
) -> Result<(), ProjectError> {
    let cache = &runner.cargo.options.cache;
    let target_directory = directory.join(Digest::of(runner.build_owner()).to_string());
    let lock = acquire_lock(
        &target_directory,
        LockMode::Exclusive,
        &runner.cargo.options.progress,
        || false,
    )?;
    // Another process may have built the artifacts while this one waited for the lock.
    if batch.iter().all(|&unit| runner.try_get_result(unit).is_some()) {
        return Ok(());
    }
    // Cargo assumes that its target directory is intact, so one that anything else has modified is
    // deleted.
    let state_key = CacheKey::shared(LEDGER_LABEL, &target_directory);
    let wrappers = runner.cargo.digest_wrappers();
    if cache.load_fresh(&state_key) != Some(wrappers) && target_directory.exists() {
        fs::remove_dir_all(&target_directory)?;
    }
    let missing = batch.iter().filter(|&&unit| runner.try_get_result(unit).is_none());
    let missing = missing
        .map(|&unit| (unit, BuildInputs::collect(&runner.graph, &target_directory, unit)))
        .collect();
    let run = CargoRun {
        runner,
        target_directory: &target_directory,
        start: SystemTime::now(),
        missing,
        previous_transcripts: FxHashMap::default(),
        script_outputs: Vec::new(),
        errors: Vec::new(),
    };
    let inherited_lock = lock.try_clone()?;
    runner.state.lock().holds_lock = true;
    let result = run.run_cargo(inherited_lock);
    runner.state.lock().holds_lock = false;
    cache.store(&state_key, &fingerprint_metadata(WalkDir::new(&target_directory)), &wrappers);
    lock.unlock()?;
    result
}

impl CargoRun<'_> {
    fn run_cargo(mut self, lock: File) -> Result<(), ProjectError> {
        let BuildRunner { cargo, graph, .. } = self.runner;
        let mut listed_crates = String::new();
        for (unit, inputs) in &self.missing {
            if cargo
                .options
                .cache
                .load_fresh::<()>(&self.runner.cache_key("sources", *unit))
                .is_none()
            {
                inputs.remove_editable_artifacts();
            }
            listed_crates.extend(
                inputs.compiled_units.iter().flat_map(|&id| [&*graph[id].output.metadata, "\n"]),
            );
        }
        self.invalidate_stale_scripts();
        let list = self.target_directory.with_extension("list");
        fs::write(&list, listed_crates)?;

        let mut command = cargo.create_check_command(&graph.selection, self.target_directory)?;
        command.args(["--keep-going", "--message-format=json"]).env("ENTAIL_BUILD", list);
        let timeout = cargo.options.script_timeout.unwrap_or(DEFAULT_SCRIPT_TIMEOUT);
        command.env("ENTAIL_SCRIPT_SECONDS", timeout.as_secs().to_string());
        command.env("ENTAIL_TARGET_DIRECTORY", self.target_directory);
        // If this process is killed, cargo holds the lock until it has stopped too.
        command.stdin(lock);
        // A line that is not a message is the output of a macro.
        let on_line =
            |line: &str| _ = serde_json::from_str(line).map(|it| self.receive_message(it));
        let (mut child, stderr) =
            stream_output(&mut command, KillScope::ProcessTree, &cargo.options.progress, on_line)?;
        // The exit status is meaningless: cargo counts each crate that the wrapper skipped as a
        // failure. A script that timed out can have left processes behind.
        _ = if self.missing.is_empty() { child.wait()? } else { child.kill()? };
        self.report_failures(&stderr)
    }

    /// Makes cargo rerun each required build script whose inputs have changed.
    fn invalidate_stale_scripts(&mut self) {
        let mut script_fingerprints = self.runner.script_fingerprints.lock();
        for script in self.missing.iter().flat_map(|(_, inputs)| &inputs.script_runs) {
            self.previous_transcripts
                .insert(script.out_dir.clone(), script.fingerprint_transcript());
            match self.runner.cargo.options.cache.load_with_fingerprint(&script.cache_key()) {
                Some((fingerprint, ())) => {
                    _ = script_fingerprints.insert(script.out_dir.clone(), fingerprint)
                }
                None if script_fingerprints.contains_key(&script.out_dir) => {}
                None => script.invalidate(),
            }
        }
    }

    fn receive_message(&mut self, message: Message) {
        match message {
            Message::CompilerArtifact(artifact) => self.receive_artifact(&artifact),
            Message::BuildScriptExecuted(script) => self.receive_script_output(script),
            Message::CompilerMessage(CompilerMessage { target: cargo_target, message, .. })
                if message.level == DiagnosticLevel::Error =>
            {
                self.errors.push((cargo_target.src_path.into(), message.message));
            }
            _ => {}
        }
    }

    fn receive_artifact(&mut self, artifact: &Artifact) {
        let BuildRunner { cargo, graph, .. } = self.runner;
        if !artifact.fresh {
            cargo.options.progress.report(Progress::Built { name: &artifact.target.name });
        }
        self.publish_artifacts(|run, unit, inputs| {
            let library = inputs.artifact_path(&graph[unit]);
            let mut names = artifact.filenames.iter().map(|file| file.as_std_path().file_name());
            if graph[unit].kind != UnitKind::ProcMacro
                || !names.any(|name| name == library.file_name())
            {
                return None;
            }
            let contents = Digest::of_bytes(&fs::read(&library).ok()?);
            Some(BuildArtifact::ProcMacro {
                library,
                contents,
                script: run.find_script_output(unit),
            })
        });
    }

    /// Cargo reports the output of a script whether or not it had to run it.
    fn receive_script_output(&mut self, BuildScript { cfgs, env, out_dir, .. }: BuildScript) {
        let BuildRunner { cargo, graph, script_fingerprints, .. } = self.runner;
        let out_dir = PathBuf::from(out_dir);
        let previous_transcript = self.previous_transcripts.get_mut(&out_dir);
        let has_run = previous_transcript.is_some_and(|it| it.check() == Freshness::Stale);
        let mut scripts = self.missing.iter().flat_map(|(_, inputs)| &inputs.script_runs);
        if has_run && let Some(script) = scripts.find(|script| script.out_dir == out_dir) {
            let fingerprint = script.compute_fingerprint(self.start);
            cargo.options.cache.store(&script.cache_key(), &fingerprint, &());
            script_fingerprints.lock().insert(out_dir.clone(), fingerprint);
        }
        self.script_outputs.push(ScriptOutput { cfg: cfgs, env, out_dir });
        self.publish_artifacts(|run, unit, _| {
            (graph[unit].kind != UnitKind::ProcMacro)
                .then(|| run.find_script_output(unit))?
                .map(BuildArtifact::Script)
        });
    }

    fn find_script_output(&self, unit: UnitId) -> Option<ScriptOutput> {
        let script = self.runner.graph[unit].script.as_ref()?;
        self.script_outputs.iter().find(|it| it.out_dir.ends_with(&script.out_dir)).cloned()
    }

    /// Stores and publishes the artifact of each missing unit for which `find_artifact` returns
    /// one.
    fn publish_artifacts(
        &mut self,
        find_artifact: impl Fn(&Self, UnitId, &BuildInputs<'_>) -> Option<BuildArtifact>,
    ) {
        for (unit, inputs) in std::mem::take(&mut self.missing) {
            match find_artifact(self, unit, &inputs) {
                Some(artifact) => self.store_artifact(unit, &inputs, artifact),
                None => self.missing.push((unit, inputs)),
            }
        }
    }

    fn store_artifact(&self, unit: UnitId, inputs: &BuildInputs<'_>, artifact: BuildArtifact) {
        let Self { runner, start, .. } = *self;
        let mut fingerprint = fingerprint_metadata(WalkDir::new(artifact.path()));
        fingerprint.add_existence(artifact.path());
        for script in &inputs.script_runs {
            // Without a transcript, nothing is known about what the script watches.
            let stale = Fingerprint::create_stale();
            fingerprint
                .extend(runner.script_fingerprints.lock().get(&script.out_dir).unwrap_or(&stale));
        }
        let (sources, cache) = (inputs.fingerprint_sources(start), &runner.cargo.options.cache);
        // With this order, a process that is killed in between leaves no outdated artifact that
        // appears fresh.
        cache.remove(&runner.cache_key("product", unit));
        cache.store(&runner.cache_key("sources", unit), &sources, &());
        cache.store(&runner.cache_key("product", unit), &fingerprint, &artifact);
        runner.cargo.inputs.track(&sources);
        runner.cargo.inputs.track(&fingerprint);
        let _ = runner.set_result(unit, Ok(artifact));
    }

    fn report_failures(&self, stderr: &str) -> Result<(), ProjectError> {
        let mut reports = self.errors.iter().map(|error| &*error.1).chain([stderr]);
        if !self.missing.is_empty()
            && reports.any(|text| DISK_FULL_MESSAGES.iter().any(|it| text.contains(it)))
        {
            return Err(std::io::Error::from(std::io::ErrorKind::StorageFull).into());
        }
        for (unit, inputs) in &self.missing {
            let graph = &self.runner.graph;
            let own_script = graph[*unit].script.as_ref().map(|script| &graph[script.unit]);
            let cause = own_script
                .into_iter()
                .chain(inputs.iterate_compiled_units())
                .find_map(|it| self.find_unit_error(it, stderr));
            self.runner.cargo.inputs.track(&inputs.fingerprint_packages(self.start));
            let _ = self
                .runner
                .set_result(*unit, Err(cause.unwrap_or_else(|| find_cargo_error(stderr))));
        }
        Ok(())
    }

    fn find_unit_error(&self, unit: &Unit, stderr: &str) -> Option<BuildError> {
        let package = unit.package.clone();
        if let Some((_, message)) = self.errors.iter().find(|(file, _)| *file == unit.root_file) {
            let message = message.lines().next().unwrap_or_default().to_owned();
            return Some(match unit.kind {
                UnitKind::BuildScript => BuildError::CompileScript { package, message },
                _ => BuildError::CompileCrate { package, message },
            });
        }
        let heading =
            format!("failed to run custom build command for `{} v{}", unit.package, unit.version);
        let report = stderr.split("\nerror: ").find(|report| report.starts_with(&heading))?;
        let printed = report.split_once("--- stderr").map_or("", |(_, printed)| printed);
        let mut lines = printed.lines().map(str::trim);
        let line = lines.find(|line| !line.is_empty() && !line.starts_with("thread '"));
        Some(BuildError::RunScript { package, stderr: line.map(str::to_owned) })
    }
}

/// Returns the first of cargo's errors in `stderr` that is not about a crate which the wrapper
/// skipped.
fn find_cargo_error(stderr: &str) -> BuildError {
    let mut errors = stderr.lines().filter_map(|line| line.strip_prefix("error: "));
    let error = errors.find(|error| !error.starts_with("could not compile"));
    BuildError::Cargo(error.unwrap_or("it exited before the build finished").to_owned())
}

fn fingerprint_metadata(files: WalkDir) -> Fingerprint {
    let mut fingerprint = Fingerprint::default();
    for file in files.into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        fingerprint.add_metadata(file.path());
    }
    fingerprint
}

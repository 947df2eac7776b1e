//! Builds the unit graph from the recorded command lines of rustc.

use std::path::{Path, PathBuf};
use std::process::Command;

use rustc_hash::FxHashMap;

use super::environment::AddedVariables;
use super::invocation::Invocation;
use super::target::ReportedArtifacts;
use super::{BuildScript, Unit, UnitId, UnitKind};
use crate::cargo::read_output;
use crate::config::cargo_home;
use crate::digest::Digest;
use crate::{ProgressReporter, ProjectError};

/// Converts the invocations of a dry run into units.
pub(super) struct GraphBuilder<'a> {
    invocations: &'a [Invocation],
    artifacts: &'a ReportedArtifacts,
    target_directory: &'a Path,
    /// The index of the invocation that produces each library, by its directory and file stem.
    producers: FxHashMap<PathBuf, usize>,
    ids: Vec<Option<UnitId>>,
    /// The keys of cargo's `[env]` table.
    configured_variables: &'a [String],
    /// The index in `compiler_cfgs` for each set of flags.
    cfg_indexes: FxHashMap<Vec<String>, usize>,
    pub(super) compiler_cfgs: Vec<String>,
    pub(super) units: Vec<Unit>,
    /// The units that are checked because their package was selected.
    pub(super) primary: Vec<UnitId>,
}

impl<'a> GraphBuilder<'a> {
    /// The dry run wrote to `target_directory`.
    pub(super) fn new(
        invocations: &'a [Invocation],
        artifacts: &'a ReportedArtifacts,
        target_directory: &'a Path,
        configured_variables: &'a [String],
    ) -> Result<Self, ProjectError> {
        let to_entry = |(index, invocation): (usize, &Invocation)| {
            let output = invocation.output(target_directory);
            (target_directory.join(output.directory).join(output.stem), index)
        };
        let mut builder = Self {
            invocations,
            artifacts,
            target_directory,
            producers: invocations.iter().enumerate().map(to_entry).collect(),
            ids: vec![None; invocations.len()],
            configured_variables,
            cfg_indexes: FxHashMap::default(),
            compiler_cfgs: Vec::new(),
            units: Vec::new(),
            primary: Vec::new(),
        };
        for (index, invocation) in invocations.iter().enumerate() {
            let id = builder.add_unit(index)?;
            if invocation.variable("CARGO_PRIMARY_PACKAGE").is_some() && !invocation.is_for_host() {
                builder.primary.push(id);
            }
        }
        Ok(builder)
    }

    /// Adds the unit for the invocation at `index`, after its dependencies.
    fn add_unit(&mut self, index: usize) -> Result<UnitId, ProjectError> {
        if let Some(id) = self.ids[index] {
            return Ok(id);
        }
        let invocation = &self.invocations[index];
        let mut externs = Vec::new();
        for (name, file) in invocation.externs() {
            if let Some(producer) = self.find_producer(file) {
                externs.push((
                    name.to_owned(),
                    core_ir::ensure_sufficient_stack(|| self.add_unit(producer))?,
                ));
            }
        }
        let script = match self.find_script(invocation) {
            Some((script, out_dir)) => Some(BuildScript {
                unit: self.add_unit(script)?,
                out_dir,
                has_links: has_links(invocation),
            }),
            None => None,
        };
        let mut unit = self.create_unit(invocation, externs, script)?;
        if unit.kind == UnitKind::ProcMacro && !unit.is_downloaded {
            self.units.push(unit.to_source_unit());
            unit.source_unit = Some(UnitId(self.units.len() as u32 - 1));
        }
        let id = UnitId(self.units.len() as u32);
        self.units.push(unit);
        Ok(*self.ids[index].insert(id))
    }

    fn create_unit(
        &mut self,
        invocation: &Invocation,
        externs: Vec<(String, UnitId)>,
        script: Option<BuildScript>,
    ) -> Result<Unit, ProjectError> {
        let variable = |name| invocation.variable(name).unwrap_or_default().to_owned();
        let package_directory = PathBuf::from(variable("CARGO_MANIFEST_DIR"));
        let (compiler_cfg, kind) = (self.intern_compiler_cfg(invocation)?, invocation.unit_kind());
        // The output of `--print=cfg` already includes the `--cfg` arguments.
        let cfg = invocation.option_values("--cfg").filter(|_| invocation.printed_cfg.is_none());
        let has_harness = invocation.option_values("--test").next().is_some();
        let cfg: Vec<_> = cfg.chain(has_harness.then_some("test")).map(String::from).collect();
        let AddedVariables { stable: env, run_specific } = AddedVariables::select(
            &invocation.env,
            self.configured_variables,
            self.target_directory,
        );
        let output = invocation.output(self.target_directory);
        let edition = invocation.option_values("--edition").next().unwrap_or("2015").to_owned();
        let dependencies = externs.iter().map(|(name, id)| (&**name, *id));
        let dependencies = dependencies.chain(script.as_ref().map(|script| ("", script.unit)));
        let dependencies: Vec<_> =
            dependencies.map(|(name, id)| (name, self.units[id.index()].identity)).collect();
        let has_overflow_checks = invocation.has_overflow_checks(&self.compiler_cfgs[compiler_cfg]);
        let needs_main = matches!(kind, UnitKind::Binary | UnitKind::BuildScript) && !has_harness;
        let flags = (has_overflow_checks, needs_main);
        let options = (kind, flags, &edition, &self.compiler_cfgs[compiler_cfg], &cfg, &env);
        Ok(Unit {
            identity: Digest::of((&invocation.root_file, &output.metadata, options, dependencies)),
            name: invocation.crate_name().to_owned(),
            package: variable("CARGO_PKG_NAME"),
            version: variable("CARGO_PKG_VERSION"),
            kind,
            target: self.artifacts.find_target(invocation),
            has_proc_macro_api: invocation.option_values("--extern").any(|it| it == "proc_macro"),
            needs_main,
            source_unit: None,
            is_optimized: invocation.is_optimized(),
            root_file: invocation.root_file.clone(),
            is_downloaded: is_downloaded(&package_directory),
            package_directory,
            working_directory: invocation.working_directory.clone(),
            edition,
            has_overflow_checks,
            compiler_cfg,
            cfg,
            env,
            run_specific_env: run_specific,
            externs,
            script,
            output,
        })
    }

    fn find_producer(&self, file: &Path) -> Option<usize> {
        let stem = file.file_stem()?.to_str()?;
        // Only a dynamic library on Windows has no prefix.
        let stems = [stem.strip_prefix("lib"), Some(stem)].into_iter().flatten();
        stems.filter_map(|stem| self.producers.get(&file.with_file_name(stem))).copied().next()
    }

    /// Returns the index of the invocation that compiles the crate's build script, and the crate's
    /// `OUT_DIR`.
    fn find_script(&self, invocation: &Invocation) -> Option<(usize, PathBuf)> {
        let out_dir =
            Path::new(invocation.variable("OUT_DIR")?).strip_prefix(self.target_directory).ok()?;
        let is_own_script = |other: &Invocation| {
            other.variable("CARGO_MANIFEST_DIR") == invocation.variable("CARGO_MANIFEST_DIR")
                && other.unit_kind() == UnitKind::BuildScript
                && other.features == invocation.features
        };
        let script = self.invocations.iter().position(is_own_script)?;
        (invocation.unit_kind() != UnitKind::BuildScript).then(|| (script, out_dir.to_owned()))
    }

    fn intern_compiler_cfg(&mut self, invocation: &Invocation) -> Result<usize, ProjectError> {
        let flags = invocation.cfg_flags();
        let cfg = match (&invocation.printed_cfg, self.cfg_indexes.get(&flags)) {
            (Some(printed), _) => printed.clone(),
            (None, Some(&index)) => return Ok(index),
            (None, None) => {
                let mut rustc = Command::new(&invocation.rustc);
                rustc.arg("--print=cfg").args(&flags).current_dir(&invocation.working_directory);
                // In a downloaded package, rustup would otherwise obey that package's toolchain
                // file.
                rustc.envs(
                    invocation.variable("RUSTUP_TOOLCHAIN").map(|it| ("RUSTUP_TOOLCHAIN", it)),
                );
                self.cfg_indexes.insert(flags, self.compiler_cfgs.len());
                read_output(&mut rustc, &ProgressReporter::default())?
            }
        };
        self.compiler_cfgs.push(cfg);
        Ok(self.compiler_cfgs.len() - 1)
    }
}

/// Returns whether the manifest of the package that `invocation` compiles has a `links` key.
fn has_links(invocation: &Invocation) -> bool {
    let directory = Path::new(invocation.variable("CARGO_MANIFEST_DIR").unwrap_or_default());
    let text = std::fs::read(directory.join("Cargo.toml")).unwrap_or_default();
    let manifest: toml::Table = toml::from_slice(&text).unwrap_or_default();
    // `project` is the former name of `package`.
    ["package", "project"]
        .iter()
        .any(|&name| manifest.get(name).is_some_and(|it| it.get("links").is_some()))
}

fn is_downloaded(package_directory: &Path) -> bool {
    let is_in = |home: PathBuf| {
        ["registry/src", "git/checkouts"]
            .iter()
            .any(|it| package_directory.starts_with(home.join(it)))
    };
    cargo_home().is_some_and(is_in)
}

//! Reads one unit from source.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use core_ir::{Db, StableCrateId};
use core_lower::LoadError;
use core_lower::load_crate;
use core_resolve::CrateInput;
use core_resolve::CrateKind;
use core_syntax::cfg::CfgOptions;

use super::host::{CrateHost, InputLog};
use super::{IndexedCrate, Indexer, stub};
use crate::ProjectError;
use crate::build::{BuildResult, ScriptOutput};
use crate::cache::CacheDirectory;
use crate::proc_macro::{CompilerEnvironment, CrateMacros};
use crate::unit_graph::{UnitId, UnitKind};

/// The `cfg` names that no build script sets, because rustc forbids it or they identify a tool.
const RESERVED_CFGS: &[&str] = &[
    "clippy",
    "debug_assertions",
    "doc",
    "docsrs",
    "doctest",
    "miri",
    "panic",
    "proc_macro",
    "rustfmt",
    "test",
    "unix",
    "windows",
];

impl Indexer {
    /// Returns the compiler input for `unit`, whose dependencies must be loaded.
    pub(crate) fn create_input(&self, db: &Db, unit: UnitId) -> CrateInput {
        let build_result = self.needs_artifact(unit).then(|| self.runner.wait_for_result(unit));
        self.create_input_and_host(db, unit, build_result.as_ref()).0
    }

    /// Waits for any build that reading the result of `create_input` has started.
    pub(crate) fn finish_builds(&self) {
        self.runner.wait_for_cargo();
    }

    /// Loads `unit` from source.
    pub(super) fn index_source(
        &self,
        db: &Db,
        unit: UnitId,
        build_result: Option<BuildResult>,
    ) -> Result<IndexedCrate, ProjectError> {
        let (mut input, host) = self.create_input_and_host(db, unit, build_result.as_ref());
        let is_proc_macro = self.graph()[unit].kind == UnitKind::ProcMacro;
        let script_error = build_result.and_then(Result::err).filter(|_| !is_proc_macro);
        let unset_options = input.cfg.track_unset_options();
        let other_id = StableCrateId(!input.stable_id.0);
        let stub = stub::StubCrate::new(&input, other_id);
        let result = load_crate(db, input);
        // The errors of the macro calls that `record_macro_inputs` makes are discarded.
        let mut reports_script_error =
            result.is_ok() && host.has_reported_script_error.load(Ordering::Relaxed);
        let result = result.inspect(|it| host.record_macro_inputs(db, &it.source));
        let mut own_source = None;
        let krate = match result {
            Err(LoadError::TooManyCrates(error)) => return Err(error.into()),
            Err(error) => stub.define_unanalyzed(db, &error.to_string())?,
            Ok(loaded) if is_proc_macro => stub.define_with_macros(db, loaded.id)?,
            Ok(loaded) => {
                let is_settable =
                    |name: &&str| !RESERVED_CFGS.contains(name) && !name.starts_with("target_");
                let unknown_cfg =
                    unset_options.lock().iter().map(|&name| &db[name]).filter(is_settable).min();
                match script_error.zip(unknown_cfg) {
                    // Any item may depend on the unknown `cfg`, so the whole crate is treated as
                    // unanalyzed.
                    Some((error, option)) => {
                        let name = &self.graph()[unit].name;
                        let reason = format!(
                            "`{name}` tests `cfg({option})`, which its build script can set, but {error}"
                        );
                        reports_script_error = true;
                        stub.define_unanalyzed(db, &reason)?
                    }
                    None => own_source.insert(loaded).id,
                }
            }
        };
        let contents =
            self.hash_contents(db, unit, &host, own_source.as_ref().map(|it| &it.source));
        Ok(IndexedCrate {
            krate,
            contents,
            fingerprint: host.complete_fingerprint(),
            reports_script_error,
        })
    }

    /// Whether rustc accepts `#![feature]` in `unit`.
    pub(super) fn allows_features(&self, unit: UnitId) -> bool {
        const VARIABLE: &str = "RUSTC_BOOTSTRAP";
        let release = self.runner.cargo.setup.toolchain.release();
        ["-nightly", "-dev"].iter().any(|channel| release.contains(channel))
            || self.graph()[unit].env.iter().any(|(name, _)| name == VARIABLE)
            || std::env::var_os(VARIABLE).is_some()
    }

    pub(super) fn create_input_and_host(
        &self,
        db: &Db,
        id: UnitId,
        build_result: Option<&BuildResult>,
    ) -> (CrateInput, Arc<CrateHost>) {
        let (graph, unit) = (self.graph(), &self.graph()[id]);
        let (mut cfg, mut env) = (CfgOptions::default(), unit.collect_variables());
        let mut lines: Vec<&str> = graph.compiler_cfgs[unit.compiler_cfg].lines().collect();
        lines.extend(unit.cfg.iter().map(String::as_str));
        if let Some(Ok(artifact)) = build_result
            && let Some(ScriptOutput { cfg: script_cfg, env: script_env, out_dir }) =
                artifact.script_output()
        {
            lines.extend(script_cfg.iter().map(String::as_str));
            env.push(("OUT_DIR".to_owned(), out_dir.display().to_string()));
            env.extend_from_slice(script_env);
        }
        lines.iter().for_each(|line| cfg.insert_line(line, &db.symbols));

        let macro_units = graph
            .with_dependencies([id])
            .into_iter()
            .filter(|&it| graph[it].kind == UnitKind::ProcMacro);
        let reaches_macros = macro_units.clone().any(|it| it != id);
        let environment = CompilerEnvironment {
            env: env.clone(),
            working_directory: unit.working_directory.clone(),
            // Cargo runs rustc in the workspace root exactly when it passes a relative path.
            has_relative_paths: unit.working_directory == graph.workspace_root,
        };
        let host = Arc::new(CrateHost {
            runner: self.runner.clone(),
            unit: id,
            macro_crates: macro_units.filter_map(|it| Some((self.crate_of(it)?, it))).collect(),
            macros: CrateMacros::new(self.servers.clone(), environment).into(),
            expansions_key: (!unit.is_downloaded)
                .then(|| self.cache_key(id).related_key(CacheDirectory::Checks, "macros")),
            script_error: build_result.and_then(|it| it.as_ref().err()).cloned(),
            has_reported_script_error: AtomicBool::new(false),
            log: InputLog::new(&self.runner.cargo.inputs),
        });
        let externs = unit.indexed_externs().iter();
        let stable_id = StableCrateId(unit.identity.low_u64());
        let input = CrateInput {
            kind: if unit.has_proc_macro_api { CrateKind::ProcMacro } else { CrateKind::Ordinary },
            cfg,
            env: env.into_iter().collect(),
            externs: externs
                .filter_map(|(name, it)| Some((db.symbol(name), self.crate_of(*it)?)))
                .collect(),
            sysroot: self.library.sysroot(),
            pointer_bits: self.runner.cargo.setup.target_spec.pointer_bits,
            allows_features: self.allows_features(id),
            files: host.clone(),
            // Doc comments need to be kept only if a procedural macro could receive them.
            proc_macros: reaches_macros.then(|| host.clone() as _),
            ..CrateInput::new(
                db.symbol(&unit.name),
                stable_id,
                unit.edition(),
                unit.root_file.clone(),
            )
        };
        (input, host)
    }
}

//! Compares the built MIR of each program in `mir/` with the `.mir` file beside it. For a
//! program whose name starts with `runtime`, that is its runtime MIR.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::ensure;
use core_check::{AnalysisFactory, BodyAnalysis, Options, TypeckResults};
use core_ir::body::Body;
use core_ir::{Db, Diagnostic};
use core_mir::{TypeCache, TypeQueries, build_mir, lower_to_runtime_mir, validate_body};
use core_solve::{ParamEnv, Solver};
use libtest_mimic::Trial;

use crate::core_checker::LoadedProgram;
use crate::programs::Program;

pub(crate) fn build_trials() -> anyhow::Result<Vec<Trial>> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR")).join("mir").read_dir()?;
    let paths: Vec<PathBuf> =
        entries.map(|entry| Ok(entry?.path())).collect::<anyhow::Result<_>>()?;
    let programs = paths.into_iter().filter(|path| path.extension().is_some_and(|it| it == "rs"));
    let build_trial = |path: PathBuf| {
        let name = format!("mir::{}", path.file_stem().unwrap_or_default().display());
        Trial::test(name, move || Ok(check_snapshot(&path)?))
    };
    Ok(programs.map(build_trial).collect())
}

fn check_snapshot(path: &Path) -> anyhow::Result<()> {
    let program = Program::new(String::new(), "rust", std::fs::read_to_string(path)?)?;
    let loaded = LoadedProgram::load(&program)?;
    ensure!(loaded.diagnostics.is_empty(), "the program has errors: {:#?}", loaded.diagnostics);
    let mut options = Options::default();
    if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"runtime")) {
        options.analysis_factory = Some(Arc::new(MirDump::Runtime));
    } else {
        options.analysis_factory = Some(Arc::new(MirDump::Built));
    }
    let mut dumps = loaded.create_checker(options).check_all(&loaded.db).diagnostics;
    dumps.sort_by_key(|dump| dump.span.start);
    let actual = dumps.iter().map(|dump| &*dump.message).collect::<Vec<_>>().join("\n");
    let snapshot_path = path.with_extension("mir");
    if std::env::var_os("ENTAIL_UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(&snapshot_path, &actual)?;
    }
    let expected = std::fs::read_to_string(&snapshot_path)?;
    ensure!(
        actual.lines().eq(expected.lines()),
        "the MIR differs from {}:\n{actual}",
        snapshot_path.display()
    );
    Ok(())
}

/// Returns the MIR of each body as the message of a diagnostic.
#[derive(Clone, Copy, Debug)]
enum MirDump {
    Built,
    Runtime,
}

impl AnalysisFactory for MirDump {
    fn create_analysis(&self) -> Box<dyn BodyAnalysis> {
        Box::new(*self)
    }
}

impl BodyAnalysis for MirDump {
    fn check_body(
        &mut self,
        db: &Db,
        solver: &mut Solver,
        param_env: ParamEnv,
        body: &Body,
        results: &TypeckResults,
    ) -> Vec<Diagnostic> {
        let cache = &mut TypeCache::default();
        let mut types = TypeQueries { db, solver, cache, owner: body.owner, param_env };
        let mir = build_mir(&mut types, body, results).and_then(|mut mir| {
            if let Self::Runtime = self {
                lower_to_runtime_mir(&mut types, &mut mir);
                validate_body(db, &mir.root)?;
            }
            Ok(mir)
        });
        vec![match mir {
            Ok(mir) => Diagnostic::without_code(mir.display(db).to_string(), mir.root.span),
            Err(error) => Diagnostic::without_code(error.reason, error.span),
        }]
    }
}

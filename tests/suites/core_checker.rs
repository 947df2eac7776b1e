//! Loads an annotated program with the core crates, for options that `stable_api` does not expose.

use std::sync::Arc;

use core_check::{CrateChecker, Options, TaitRules};
use core_ir::{CrateId, Db, Diagnostic, Edition, StableCrateId};
use core_lower::{CrateBodies, load_crate};
use core_resolve::{CrateInput, Purpose};
use stable_api::check::Tait;
use tempfile::TempDir;

use crate::programs::Program;

/// A program that has been resolved and lowered against the built-in standard library.
pub(crate) struct LoadedProgram {
    pub(crate) db: Db,
    pub(crate) krate: CrateId,
    /// The diagnostics of name resolution and lowering.
    pub(crate) diagnostics: Vec<Diagnostic>,
    bodies: Arc<CrateBodies>,
    tait: TaitRules,
    _directory: TempDir,
}

/// The options of a program, in the types of the core.
pub(crate) struct LoadOptions {
    pub(crate) edition: Edition,
    pub(crate) tait: TaitRules,
}

impl LoadOptions {
    pub(crate) fn from_program(program: &Program) -> Self {
        let edition = match &*program.edition {
            "2015" => Edition::E2015,
            "2018" => Edition::E2018,
            "2021" => Edition::E2021,
            _ => Edition::E2024,
        };
        let tait = match program.tait {
            Tait::Signature => TaitRules::Signature,
            Tait::Unleashed => TaitRules::Unleashed,
            _ => TaitRules::Attribute,
        };
        Self { edition, tait }
    }
}

impl LoadedProgram {
    /// Loads `program` with the language rules of `program.release`.
    pub(crate) fn load(program: &Program) -> anyhow::Result<Self> {
        let directory = tempfile::tempdir()?;
        let path = directory.path().join("case.rs");
        std::fs::write(&path, &program.text)?;
        let LoadOptions { edition, tait } = LoadOptions::from_program(program);
        let db = Db::default();
        if let Some(release) = program.release {
            db.select_release(release);
        }
        let (sysroot, cfg) = (core_std::load(&db)?.sysroot(), core_std::cfg(&db));
        let input = CrateInput::new(db.symbol("case"), StableCrateId(1), edition, path);
        let krate = load_crate(&db, CrateInput { cfg, sysroot, purpose: Purpose::Check, ..input })?;
        Ok(Self {
            db,
            krate: krate.id,
            diagnostics: krate.diagnostics,
            bodies: Arc::new(CrateBodies::new(krate.source)),
            tait,
            _directory: directory,
        })
    }

    /// Creates a checker with empty caches. The program's `--tait` mode overrides that in `options`.
    pub(crate) fn create_checker(&self, options: Options) -> Arc<CrateChecker> {
        let options = Options { tait: self.tait, ..options };
        CrateChecker::new(&self.db, self.krate, self.bodies.clone(), options, None)
    }
}

//! Evaluates the array lengths and const arguments in the text of a goal or a type.
//!
//! Such a constant is checked like one in source. It belongs to the crate of the query's scope, so
//! that it can use private items, or else to an empty crate that depends on all visible crates.

use std::path::PathBuf;
use std::sync::Arc;

use core_ir::{Const, ConstKind, DefId, Diagnostic, Span, StableCrateId};
use core_lower::{CrateBodies, QueryConstEvaluator, load_crate};
use core_resolve::CrateInput;
use rustc_hash::FxHashMap;

use crate::Context;
use crate::check::SourceCrate;
use crate::const_eval::ConstError;

impl QueryConstEvaluator for Context {
    fn evaluate_query_const(
        &self,
        module: Option<DefId>,
        span: Span,
        lower: &mut dyn FnMut(&CrateBodies, DefId) -> Option<DefId>,
    ) -> Result<Const, Diagnostic> {
        let db = &self.db;
        let unknown = |cause: &str| {
            let reason = format!("cannot evaluate a constant in the query: {cause}");
            Ok(db.constant(ConstKind::Unknown(db.symbol(&reason))))
        };
        let (krate, parent) = match self.load_query_crate(module) {
            Ok(found) => found,
            Err(cause) => return unknown(&cause),
        };
        let Some(def) = lower(&krate.bodies, parent) else {
            return unknown("the analysis has too many definitions");
        };
        let evaluator = self.source_crates.evaluator(db, &krate);
        let result = evaluator.const_eval_poly(def).and_then(|value| {
            krate
                .find_mir_error(db, def)
                .map_or(Ok(value), |it| Err(ConstError::Invalid(Arc::new(it))))
        });
        krate.evict_query_const(def);
        match result {
            Ok(value) if let Some(bits) = value.try_to_scalar(db) => {
                Ok(db.constant(ConstKind::Value(value.ty, bits)))
            }
            Ok(_) => unknown("it is not an integer, a `bool` or a `char`"),
            // An error elsewhere is in the crate, and not in the query.
            Err(ConstError::Invalid(error)) if error.span.file == span.file => {
                Err(Diagnostic::clone(&error))
            }
            Err(error) => {
                Ok(db.constant(ConstKind::Unknown(evaluator.describe_error(def, &error))))
            }
        }
    }
}

impl Context {
    /// The crate and the parent for a constant in `module`, or the reason why there are none.
    fn load_query_crate(&self, module: Option<DefId>) -> Result<(Arc<SourceCrate>, DefId), String> {
        let (db, crates) = (&self.db, &self.source_crates);
        if let Some(module) = module
            && let Some(krate) =
                crates.load_by_id(db, module.krate()).map_err(|it| it.to_string())?
        {
            return Ok((krate, module));
        }
        let krate = self.load_synthetic_crate()?;
        let root = krate.id.root();
        Ok((krate, root))
    }

    /// An empty crate that depends on all visible crates.
    pub(crate) fn load_synthetic_crate(&self) -> Result<Arc<SourceCrate>, String> {
        let (db, visible) = (&self.db, self.visible_crates.read().clone());
        let mut crates = self.source_crates.synthetic.lock();
        let covers = |krate: &&Arc<SourceCrate>| {
            visible.iter().all(|it| db[krate.id].dependencies.contains(it))
        };
        if let Some(krate) = crates.last().filter(covers) {
            return Ok(krate.clone());
        }
        let (root, stable_id) = (PathBuf::from("query"), StableCrateId(1 + crates.len() as u64));
        let input = CrateInput {
            externs: visible
                .iter()
                .map(|&it| (db.symbol(&format!("crate{}", it.index())), it))
                .collect(),
            sysroot: core_std::StandardLibrary::find_in(db, &visible)
                .map(|it| it.sysroot())
                .unwrap_or_default(),
            pointer_bits: self.scope.pointer_bits,
            files: Arc::new(FxHashMap::from_iter([(root.clone(), "#![no_std]".to_owned())])),
            ..CrateInput::new(db.symbol("query"), stable_id, self.scope.edition, root)
        };
        let loaded = load_crate(db, input).map_err(|error| error.to_string())?;
        let krate = self.source_crates.new_source_crate(db, loaded);
        crates.push(krate.clone());
        Ok(krate)
    }
}

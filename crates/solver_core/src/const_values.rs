//! The values of constants and statics for tools.

use core_eval::{ConstValue, Instance, InstanceKind};
use core_ir::{CrateId, DefId, GenericArgs, ItemFlags, ItemKind, TypeFlags, TypeFoldable};

use crate::const_eval::ConstError;
use crate::mentioned_defs::MentionedDefs;
use crate::{Context, EvalError, EvalErrorKind};

impl Context {
    /// The value of the resolved constant or static `def` with `args`, or else with its own
    /// parameters. `None` if `def` is another kind of item, or has no body.
    pub fn const_value_of(
        &self,
        def: DefId,
        args: Option<GenericArgs>,
    ) -> Result<Option<ConstValue>, EvalError> {
        let (db, item) = (&self.db, &self.db[def]);
        let has_value = match item.kind {
            ItemKind::Static(..) => !item.flags.contains(ItemFlags::FOREIGN),
            ItemKind::Const(_) => {
                db.trait_of(def).is_none() || item.flags.contains(ItemFlags::HAS_BODY)
            }
            _ => false,
        };
        if !has_value {
            return Ok(None);
        }
        let owner = self.find_common_dependent(def, args.unwrap_or_default());
        let krate = match owner.map(|owner| self.source_crate(owner)).transpose()?.flatten() {
            Some(krate) => krate,
            None => self
                .load_synthetic_crate()
                .map_err(|message| EvalError { kind: EvalErrorKind::Load, message })?,
        };
        let evaluator = self.source_crates.evaluator(db, &krate);
        let result = match args {
            Some(args) if args.has_flags(db, TypeFlags::TY_PARAM) => Err(ConstError::TooGeneric),
            Some(args) => evaluator.const_eval(def, args),
            None => evaluator.const_eval_poly(def),
        };
        result.map(Some).map_err(|error| EvalError {
            kind: match error {
                ConstError::Invalid(_) | ConstError::Reported => EvalErrorKind::Invalid,
                ConstError::TooGeneric => EvalErrorKind::TooGeneric,
                ConstError::Unknown(_) => EvalErrorKind::Unknown,
            },
            message: db[evaluator.describe_error(def, &error)].to_owned(),
        })
    }

    /// The crate of `def` or of a type in `args` that depends on the others, and so sees their impls.
    fn find_common_dependent(&self, def: DefId, args: GenericArgs) -> Option<CrateId> {
        let mut crates = Vec::new();
        let instance = Instance { kind: InstanceKind::Item(def), args };
        instance.for_each_def(&self.db, &mut |def| crates.push(def.krate()));
        crates.sort_unstable();
        crates.dedup();
        crates.iter().copied().find(|&krate| {
            let visible = self.db.with_dependencies(&[krate]);
            crates.iter().all(|it| visible.contains(it))
        })
    }
}

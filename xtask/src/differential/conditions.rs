//! `cargo xtask conditions`: checks Entail's conditions against rustc.
//!
//! Some types in a random goal are replaced by parameters, and Entail computes the conditions on
//! those. The parameters are then instantiated. rustc must accept the instantiated goal if and only
//! if it accepts every bound of some alternative whose equalities hold.

use std::path::PathBuf;

use anyhow::{anyhow, ensure};
use conformance::OracleVerdict;
use core_ir::{
    Db, GenericArg, GenericArgKind, List, Param, Predicate, RegionKind, Ty, TyKind, TypeFlags,
    TypeFoldable,
};
use core_solve::{InferenceTable, ParamEnv};
use solver_core::{Alternative, Conditions, Context};

use super::Harness;
use super::case::Case;
use super::generate::Generator;
use super::item_pool::is_writable;

const PARAMETERS: [(&str, &str); 2] = [("A", "A: ?Sized"), ("B", "B: ?Sized")];

/// Types that implement different sets of the common traits, to instantiate parameters with.
const SAMPLE_TYPES: &[&str] = &[
    "u8",
    "f32",
    "String",
    "std::rc::Rc<u8>",
    "std::cell::Cell<u8>",
    "&'static mut u8",
    "std::marker::PhantomPinned",
    "std::sync::MutexGuard<'static, u8>",
    "std::vec::IntoIter<*const u8>",
    "std::ops::Range<usize>",
];

/// Check the conditions of random goals, instantiated, against rustc
#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many distinct cases to generate
    #[arg(long, default_value_t = 1000)]
    count: usize,

    /// The same seed generates the same cases
    #[arg(long, default_value_t = 0)]
    seed: u64,

    /// Also use the public items of this file, a crate of edition 2024 with inline modules
    #[arg(long, value_name = "FILE.rs")]
    file: Option<PathBuf>,
}

/// A generic goal, and one instance of it.
struct Trial {
    generic: String,
    instance: String,
    /// The bounds, as goals, of each alternative whose equalities hold for `instance`.
    alternatives: Vec<Vec<String>>,
    is_conditional: bool,
}

#[derive(Default, Debug)]
struct Statistics {
    /// The cases whose conditions are neither trivially true nor trivially false, by rustc's
    /// verdict.
    conditional_yes: usize,
    conditional_no: usize,
    unconditional: usize,
    /// The cases whose conditions are uncertain, or that have a bound on which rustc is
    /// inconclusive.
    unchecked: usize,
    disagreements: Vec<String>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let statistics = Harness::new(args.file)?.check_conditions(args.seed, args.count)?;
    statistics.disagreements.iter().for_each(|disagreement| println!("{disagreement}"));
    let Statistics { conditional_yes: yes, conditional_no: no, unconditional, unchecked, .. } =
        statistics;
    let disagreement_count = statistics.disagreements.len();
    println!(
        "{yes} cases meet their conditions, {no} do not, {unconditional} are always or never, \
         {unchecked} could not be checked; {disagreement_count} disagreements"
    );
    ensure!(disagreement_count == 0, "Entail and rustc disagree");
    Ok(())
}

impl Harness {
    fn check_conditions(&self, seed: u64, count: usize) -> anyhow::Result<Statistics> {
        let mut generator = Generator::new(&self.context, &self.crates, seed);
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut statistics = Statistics::default();
        let mut trials = Vec::new();
        let mut seen = std::collections::HashSet::new();
        while trials.len() < count {
            let Some(case) = generator.generate_case() else { continue };
            let Some((case, values)) = generalize(&self.context, case, &mut rng) else {
                continue;
            };
            let Ok(goal) = self.context.parse_open_goal(&case.render(&self.context)) else {
                continue;
            };
            let conditions =
                self.context.conditions(goal).map_err(|error| anyhow!(error.message))?;
            match Trial::new(&self.context, &case, &values, &conditions) {
                // Most random goals never hold, and such cases test little.
                Some(trial) if !trial.is_conditional && rng.u32(..100) < 80 => {}
                Some(trial) if !seen.insert((trial.generic.clone(), trial.instance.clone())) => {}
                Some(trial) => trials.push(trial),
                None => statistics.unchecked += 1,
            }
        }
        let goals =
            trials.iter().flat_map(|it| it.alternatives.iter().flatten().chain([&it.instance]));
        let mut goals: Vec<_> = goals.collect();
        goals.sort();
        goals.dedup();
        let judgements = self.oracle.evaluate_goals(&goals)?;
        let holds = |goal: &String| match judgements[goals.binary_search(&goal).ok()?] {
            OracleVerdict::Yes => Some(true),
            OracleVerdict::No | OracleVerdict::IllFormed => Some(false),
            OracleVerdict::Overflow | OracleVerdict::Unsupported(_) => None,
        };
        for trial in &trials {
            let all = |bounds: &Vec<_>| fold_three_valued(bounds.iter().map(holds), false);
            let predicted = fold_three_valued(trial.alternatives.iter().map(all), true);
            match (predicted, holds(&trial.instance)) {
                (None, _) | (_, None) => statistics.unchecked += 1,
                (predicted, Some(actual)) if predicted != Some(actual) => {
                    let Trial { generic, instance, alternatives, .. } = trial;
                    statistics.disagreements.push(format!(
                        "{generic}\n  rustc says {actual} of {instance}\n  but not of {alternatives:?}"
                    ));
                }
                _ if !trial.is_conditional => statistics.unconditional += 1,
                (_, Some(true)) => statistics.conditional_yes += 1,
                (_, Some(false)) => statistics.conditional_no += 1,
            }
        }
        Ok(statistics)
    }
}

/// Three-valued `any` (if `dominant` is true) or `all`: returns `dominant` if it is among `values`,
/// and otherwise its negation if no value is `None`.
fn fold_three_valued(values: impl Iterator<Item = Option<bool>>, dominant: bool) -> Option<bool> {
    let values: Vec<_> = values.collect();
    if values.contains(&Some(dominant)) {
        return Some(dominant);
    }
    (!values.contains(&None)).then_some(!dominant)
}

/// Replaces some types in `case` with parameters. Also returns each parameter's name and the type
/// to instantiate it with.
fn generalize(
    context: &Context,
    mut case: Case,
    rng: &mut fastrand::Rng,
) -> Option<(Case, Vec<(&'static str, Ty)>)> {
    let db = context.db();
    case.assumptions.clear();
    if case.terms(db).iter().any(|term| term.has_flags(db, TypeFlags::TY_PARAM)) {
        return None;
    }
    let mut values = Vec::new();
    for (index, &(name, unsized_declaration)) in (100..).zip(&PARAMETERS[..rng.usize(1..=2)]) {
        let is_part = |term: &GenericArg| {
            *term != case.goal.subject
                && !term.has_flags(db, TypeFlags::TY_PARAM | TypeFlags::ALIAS | TypeFlags::RIGID)
                && is_writable(db, *term)
        };
        let parts = case.terms(db).into_iter().filter(is_part).filter_map(GenericArg::as_ty);
        let Some(old) = rng.choice(parts.collect::<Vec<_>>()) else { break };
        let sample = context.parse_type(rng.choice(SAMPLE_TYPES)?).ok()?.0;
        let value = if rng.bool() { old } else { sample };
        let sized = format!("for<'p, 'q> ({}): Sized", context.print(value));
        let is_sized = context.prove(context.parse_goal(&sized).ok()?).verdict;
        let may_be_unsized = is_sized != solver_core::Verdict::Yes || rng.u32(..100) < 20;
        let param = db.ty(TyKind::Param(Param { index, name: db.symbol(name) })).into();
        case.replace(db, old.into(), param);
        let declaration = if may_be_unsized { unsized_declaration } else { name };
        case.parameters.push((param, declaration));
        values.push((name, value));
    }
    (!values.is_empty()).then_some((case, values))
}

impl Trial {
    /// Returns `None` if `conditions` are uncertain or cannot be written as goals for rustc.
    fn new(
        context: &Context,
        case: &Case,
        values: &[(&str, Ty)],
        conditions: &Conditions,
    ) -> Option<Self> {
        let db = context.db();
        let mut instance = case.clone();
        for term in case.terms(db) {
            instance.replace(db, term, substitute_params(db, term, values));
        }
        let mut alternatives = Vec::new();
        for alternative in &conditions.alternatives {
            let Some(bounds) = instantiate(db, alternative, values) else { continue };
            if bounds.has_flags(db, TypeFlags::TY_INFER) || !is_writable(db, bounds) {
                return None;
            }
            let as_goal = |clause: String| match clause.split_once(": ") {
                // Without parentheses, the binder of a function pointer would be parsed as the
                // predicate's.
                Some((subject, rest)) if subject.starts_with("for<") && subject.contains("fn(") => {
                    format!("for<'p, 'q> ({subject}): {rest}")
                }
                _ if let Some(rest) = clause.strip_prefix("for<") => format!("for<'p, 'q, {rest}"),
                _ => format!("for<'p, 'q> {clause}"),
            };
            let clause = |bound| as_goal(context.print_clauses(&[bound]).concat());
            alternatives.push(db[bounds].iter().copied().map(clause).collect());
        }
        conditions.maybe_cause.is_none().then(|| Self {
            generic: case.render(context),
            instance: instance.render(context),
            alternatives,
            is_conditional: conditions.alternatives.iter().any(|it| !it.is_unconditional()),
        })
    }
}

/// Instantiates the bounds of `alternative` with `values`. Returns `None` if its equalities do not
/// hold for them.
fn instantiate(
    db: &Db,
    alternative: &Alternative,
    values: &[(&str, Ty)],
) -> Option<List<Predicate>> {
    let mut table = InferenceTable::default();
    let var = |&param: &GenericArg| match param.kind() {
        GenericArgKind::Ty(_) => (param, GenericArg::from(table.next_ty_var(db))),
        GenericArgKind::Region(_) => (param, table.next_region_var(db).into()),
        GenericArgKind::Const(_) => (param, table.next_const_var(db).into()),
    };
    let vars: Vec<_> = alternative.fresh_params.iter().map(var).collect();
    let to_infer_var = |arg, _| vars.iter().find(|&&(param, _)| param == arg).map(|&(_, var)| var);
    for &pair in &alternative.equalities {
        let (param, value) =
            substitute_params(db, db.replace(pair, TypeFlags::PARAM, to_infer_var), values);
        let (param, value) = erase_region_indexes(db, (param, value));
        table.unify(db, param, value).ok()?;
    }
    let bounds = db.replace(db.list(&alternative.bounds), TypeFlags::PARAM, to_infer_var);
    let bounds = table.resolve_equal_regions(db, substitute_params(db, bounds, values));
    table.find_unmet_outlives(db, ParamEnv::default()).is_none().then_some(bounds)
}

/// Sets the index of each lifetime parameter in `value` to zero, so that they compare by name. The
/// generator and the parser number them differently.
fn erase_region_indexes<T: TypeFoldable>(db: &Db, value: T) -> T {
    db.replace(value, TypeFlags::REGION_PARAM, |arg, _| {
        let param = Param { index: 0, ..db.as_param(arg)? };
        Some(db.region(RegionKind::Param(param)).into())
    })
}

fn substitute_params<T: TypeFoldable>(db: &Db, value: T, values: &[(&str, Ty)]) -> T {
    db.replace(value, TypeFlags::TY_PARAM, |arg, _| {
        let name = &db[db.as_param(arg)?.name];
        values.iter().find(|(other, _)| *other == name).map(|&(_, ty)| ty.into())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_run_agrees_with_rustc() {
        let statistics = Harness::new(None).unwrap().check_conditions(1, 200).unwrap();
        assert_eq!(statistics.disagreements, [""; 0]);
        assert!(
            statistics.conditional_yes > 30 && statistics.conditional_no > 30,
            "{statistics:?}"
        );
    }
}

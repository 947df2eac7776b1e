//! Scores Entail's agreement with rustc, and checks it against the required rate.

use std::fmt;

use anyhow::{Result, ensure};

use super::mutant::Mutant;
use super::package::Error;

const REQUIRED_PERCENT: usize = 98;

/// The codes of the errors that rustc reports after type checking: those about borrows, moves, the
/// regions in a body, exhaustiveness and unsafety.
const POST_TYPECK_CODES: &str = "E0004 E0005 E0133 E0373 E0381 E0382 E0384 E0499 \
    E0500 E0501 E0502 E0503 E0505 E0506 E0507 E0508 E0509 E0510 E0515 E0521 E0524 E0594 E0596 E0597 \
    E0621 E0713 E0716";
const POST_TYPECK_MESSAGES: [&str; 2] =
    ["may not live long enough", "captured variable cannot escape"];
/// The errors of const checking and evaluation, which Entail does not perform.
const CONST_CHECK_CODES: &str = "E0015 E0080 E0492 E0493";
const CONST_CHECK_MESSAGES: [&str; 2] =
    ["cannot call conditionally-const", "not yet stable as a const trait"];

/// The phase of rustc that reports an error, in the order in which they run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Typeck,
    PostTypeck,
    ConstCheck,
}

impl Phase {
    fn from_error(error: &Error) -> Self {
        let is_among = |codes: &str, messages: &[&str]| {
            error.code.as_ref().is_some_and(|code| codes.contains(code))
                || messages.iter().any(|text| error.message.contains(text))
        };
        if is_among(CONST_CHECK_CODES, &CONST_CHECK_MESSAGES) {
            Self::ConstCheck
        } else if is_among(POST_TYPECK_CODES, &POST_TYPECK_MESSAGES) {
            Self::PostTypeck
        } else {
            Self::Typeck
        }
    }
}

/// The errors that rustc and Entail report for one mutant.
pub(super) struct Outcome {
    pub(super) mutant: Mutant,
    pub(super) rustc: Vec<Error>,
    pub(super) entail: Vec<Error>,
}

/// Prints the statistics, and fails on a false error or an agreement below [`REQUIRED_PERCENT`].
pub(super) fn check_agreement(outcomes: &[Outcome]) -> Result<()> {
    let select = |phase: Option<Phase>| -> Vec<&Outcome> {
        let first_phase = |outcome: &Outcome| outcome.rustc.iter().map(Phase::from_error).min();
        outcomes.iter().filter(|outcome| first_phase(outcome) == phase).collect()
    };
    let count = |among: &[&Outcome], test: fn(&Outcome) -> bool| {
        among.iter().filter(|outcome| test(outcome)).count()
    };
    let has_entail_error = |outcome: &Outcome| !outcome.entail.is_empty();
    let groups = [
        ("type errors", select(Some(Phase::Typeck))),
        ("borrow, pattern or unsafety errors", select(Some(Phase::PostTypeck))),
    ];
    for (description, rejected) in &groups {
        println!("{} mutants have {description}. Entail", rejected.len());
        println!("  rejects {}", count(rejected, has_entail_error));
        println!(
            "  rejects {} on the line of rustc's first error",
            count(rejected, Outcome::is_on_first_line)
        );
        println!(
            "  gives {} that error's code too, and no error that rustc does not give",
            count(rejected, Outcome::is_exact)
        );
    }
    let valid = select(None);
    let false_errors = count(&valid, has_entail_error);
    println!("{} are valid. Entail rejects {false_errors}", valid.len());
    println!("{} fail only const checking", select(Some(Phase::ConstCheck)).len());

    ensure!(
        groups.iter().any(|(_, rejected)| !rejected.is_empty()) && !valid.is_empty(),
        "too few mutants: both valid and invalid ones are needed"
    );
    ensure!(false_errors == 0, "Entail rejects valid code");
    for (description, rejected) in &groups {
        ensure!(
            count(rejected, Outcome::is_on_first_line) * 100 >= rejected.len() * REQUIRED_PERCENT,
            "fewer than {REQUIRED_PERCENT}% of the {description} are found on rustc's line"
        );
    }
    Ok(())
}

impl Outcome {
    /// Whether Entail has rustc's first error, by line and code, and none that rustc does not have.
    pub(super) fn is_exact(&self) -> bool {
        self.first_error().is_none_or(|first| first.is_among(&self.entail))
            && self.entail.iter().all(|error| error.is_among(&self.rustc))
    }

    fn is_on_first_line(&self) -> bool {
        let first = self.first_error();
        first.is_some_and(|first| self.entail.iter().any(|error| first.is_on_line_of(error)))
    }

    /// The first error of the earliest phase of rustc that fails, unless that is const checking.
    fn first_error(&self) -> Option<&Error> {
        let first = self.rustc.iter().min_by_key(|error| Phase::from_error(error));
        first.filter(|error| Phase::from_error(error) != Phase::ConstCheck)
    }
}

impl fmt::Display for Outcome {
    /// The mutant, and the first few errors that only one side has.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let category = match self.first_error() {
            None => "false error",
            Some(_) if self.is_on_first_line() => "inexact",
            Some(_) => "missed",
        };
        write!(f, "{} ({category})", self.mutant)?;
        let sides = [("rustc", &self.rustc, &self.entail), ("Entail", &self.entail, &self.rustc)];
        for (side, errors, others) in sides {
            for error in errors.iter().filter(|error| !error.is_among(others)).take(3) {
                write!(f, "\n    only {side}, of {}: {error}", errors.len())?;
            }
        }
        Ok(())
    }
}

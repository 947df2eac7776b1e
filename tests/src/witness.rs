//! Generates the witness of a goal: functions that compile only if the goal holds.

/// The lines of a witness. The line of an error determines its meaning.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum WitnessLine {
    /// A function that requires the goal.
    Requirement,
    /// The start of a function that has only the assumptions.
    Assumptions,
    /// Its call of the first function.
    Call,
    /// The start of a second such function, since in one body a type error would suppress a
    /// lifetime error. It calls the previous function, since rustc cannot prove every assumption
    /// from an identical assumption.
    AssumptionsAgain,
    /// Its mention of the goal's self type.
    SelfType,
}

impl WitnessLine {
    pub(crate) const ALL: [Self; 5] =
        [Self::Requirement, Self::Assumptions, Self::Call, Self::AssumptionsAgain, Self::SelfType];
}

/// How the first function states the goal. rustc also checks that function, with the goal as an
/// assumption, so each form is rejected for some goals.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum WitnessForm {
    /// As a where-clause, which can be ambiguous with an assumption about the same type.
    WhereClause,
    /// As the bounds of an additional, otherwise unconstrained type parameter.
    Parameter,
}

/// The witness of `goal`, with a line for each of [`Line::ALL`] and `id` in its names.
pub(crate) fn generate_witness(goal: &str, id: usize, form: WitnessForm) -> String {
    let (parameters, rest) = match goal.strip_prefix("for<") {
        Some(rest) => split_outside_brackets(rest, ">"),
        None => ("", goal),
    };
    let (predicate, assumptions) = split_outside_brackets(rest, " where ");
    let (bounded, bounds) = split_outside_brackets(predicate.trim(), ": ");
    // A type that uses the predicate's bound lifetimes cannot be written outside its binder.
    let is_type = !bounded.starts_with('\'') && !bounded.starts_with("for<");
    let self_type = if is_type { bounded } else { "()" };

    let names = parameter_names(parameters);
    // Only an early-bound lifetime can be passed explicitly, and a where-clause makes it
    // early-bound.
    let lifetimes = names.iter().filter(|name| name.starts_with('\''));
    let early: String = lifetimes.map(|name| format!("{name}: {name}, ")).collect();
    let signature = format!("<{parameters}>() where {early}");
    let names = names.join(", ");
    let mut arguments = names.clone();
    let requirement = if form == WitnessForm::Parameter && is_type {
        let comma = if names.is_empty() { "" } else { ", " };
        arguments = format!("{arguments}{comma}{bounded}");
        format!("<{parameters}{comma}__Self: ?Sized + {bounds}>() where {early}")
    } else {
        format!("{signature}{predicate}, ")
    };
    format!(
        "fn __require{id}{requirement}{assumptions} {{}}\n\
         fn __call{id}{signature}{assumptions} {{\n\
         __require{id}::<{arguments}>() }}\n\
         fn __mention{id}{signature}{assumptions} {{ __call{id}::<{names}>();\n\
         let _: std::marker::PhantomData<{self_type}>; }}\n"
    )
}

fn parameter_names(mut parameters: &str) -> Vec<&str> {
    let mut names = Vec::new();
    while !parameters.trim().is_empty() {
        let (parameter, rest) = split_outside_brackets(parameters, ",");
        names.push(split_outside_brackets(parameter, ":").0.trim().trim_start_matches("const "));
        parameters = rest;
    }
    names
}

/// Splits `text` at the first `separator` outside brackets. Returns `(text, "")` if there is none.
fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> (&'a str, &'a str) {
    let mut depth = 0;
    for (offset, character) in text.char_indices() {
        if character == '>' && text[..offset].ends_with('-') {
            continue;
        }
        if depth == 0 && text[offset..].starts_with(separator) {
            return (&text[..offset], &text[offset + separator.len()..]);
        }
        match character {
            '<' | '(' | '[' | '{' => depth += 1,
            '>' | ')' | ']' | '}' => depth -= 1,
            _ => {}
        }
    }
    (text, "")
}

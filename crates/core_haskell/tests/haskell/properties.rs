//! Seeded property tests on random terms: progress, preservation, and no panic on malformed input.

use core_haskell::{Environment, EvalError, Notation};
use fastrand::Rng;

const CLASSES: &str = "
class Size a where size :: a -> Int
instance Size Int where size n = n
instance Size Bool where size _ = 1
instance Size a => Size [a] where size = foldr ((+) . size) 0
instance (Size a, Size b) => Size (a, b) where size (a, b) = size a + size b
instance Size (a -> b) where size _ = 0
";

#[derive(Clone, PartialEq)]
enum Type {
    Int,
    Bool,
    List(Box<Type>),
    Pair(Box<Type>, Box<Type>),
    Function(Box<Type>, Box<Type>),
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Int => write!(f, "Int"),
            Self::Bool => write!(f, "Bool"),
            Self::List(element) => write!(f, "[{element}]"),
            Self::Pair(a, b) => write!(f, "({a}, {b})"),
            Self::Function(a, b) => write!(f, "({a} -> {b})"),
        }
    }
}

/// Generates terms of a given type. None is recursive, so all of them terminate.
struct Generator {
    rng: Rng,
    /// The probability, in percent, that a subterm is generated with a random type.
    mutation_percent: u32,
    variables: Vec<Type>,
}

impl Generator {
    fn generate_type(&mut self, depth: u32) -> Type {
        match self.rng.u32(..if depth == 0 { 2 } else { 5 }) {
            0 => Type::Int,
            1 => Type::Bool,
            2 => Type::List(self.generate_type(depth - 1).into()),
            3 => Type::Pair(
                self.generate_type(depth - 1).into(),
                self.generate_type(depth - 1).into(),
            ),
            _ => Type::Function(
                self.generate_type(depth - 1).into(),
                self.generate_type(depth - 1).into(),
            ),
        }
    }

    fn generate_term(&mut self, ty: &Type, depth: u32) -> String {
        let other = self.generate_type(1);
        let ty = if self.rng.u32(..100) < self.mutation_percent { &other } else { ty };
        let Some(depth) = depth.checked_sub(1) else { return self.generate_leaf(ty) };
        let list = |ty: &Type| Type::List(ty.clone().into());
        let text = match self.rng.u32(..10) {
            0 => format!(
                "if {} then {} else {}",
                self.generate_term(&Type::Bool, depth),
                self.generate_term(ty, depth),
                self.generate_term(ty, depth)
            ),
            1 => format!(
                "{} {}",
                self.generate_lambda(&other, ty, depth),
                self.generate_term(&other, depth)
            ),
            2 => {
                let (value, (name, body)) = (
                    self.generate_term(&other, depth),
                    self.generate_with_variable(&other, ty, depth),
                );
                format!("let w = {value} in let {name} = w in {body}")
            }
            3 => {
                let (name, body) = self.generate_with_variable(&other, ty, depth);
                let (scrutinee, empty) =
                    (self.generate_term(&list(&other), depth), self.generate_term(ty, depth));
                format!("case {scrutinee} of {{ {name} : _ -> {body}; [] -> {empty} }}")
            }
            4 => format!(
                "let i x = x in fst (i {}, i {})",
                self.generate_term(ty, depth),
                self.generate_term(&other, depth)
            ),
            5 => format!("head {}", self.generate_term(&list(ty), depth)),
            6 if *ty == Type::Int => {
                format!(
                    "let s x = size [x] in s ({} :: {other})",
                    self.generate_term(&other, depth)
                )
            }
            _ => self.generate_introduction(ty, depth),
        };
        format!("({text})")
    }

    fn generate_leaf(&mut self, ty: &Type) -> String {
        let candidates: Vec<_> =
            (0..self.variables.len()).filter(|&n| self.variables[n] == *ty).collect();
        match (self.rng.choice(candidates), ty) {
            (Some(level), _) => format!("v{level}"),
            (None, Type::Int) => self.rng.u32(..9).to_string(),
            (None, Type::Bool) => ["False", "True"][self.rng.usize(..2)].to_owned(),
            (None, _) => format!("({})", self.generate_introduction(ty, 0)),
        }
    }

    fn generate_introduction(&mut self, ty: &Type, depth: u32) -> String {
        let operator = match ty {
            Type::Int => ["+", "-", "*", "`div`"][self.rng.usize(..4)],
            Type::Bool => ["==", "<"][self.rng.usize(..2)],
            Type::List(_) if self.rng.u32(..4) == 0 => return "[]".to_owned(),
            Type::List(element) => {
                return format!(
                    "{} : {}",
                    self.generate_term(element, depth),
                    self.generate_term(ty, depth)
                );
            }
            Type::Pair(a, b) => {
                return format!(
                    "{}, {}",
                    self.generate_term(a, depth),
                    self.generate_term(b, depth)
                );
            }
            Type::Function(a, b) => return self.generate_lambda(a, b, depth),
        };
        format!(
            "{} {operator} {}",
            self.generate_term(&Type::Int, depth),
            self.generate_term(&Type::Int, depth)
        )
    }

    fn generate_lambda(&mut self, argument: &Type, result: &Type, depth: u32) -> String {
        let (name, body) = self.generate_with_variable(argument, result, depth);
        format!("(\\{name} -> {body})")
    }

    /// Returns a fresh variable of type `variable`, and a term of type `ty` that may use it.
    fn generate_with_variable(
        &mut self,
        variable: &Type,
        ty: &Type,
        depth: u32,
    ) -> (String, String) {
        self.variables.push(variable.clone());
        let body = self.generate_term(ty, depth);
        self.variables.pop();
        (format!("v{}", self.variables.len()), body)
    }
}

fn generate_random_term(seed: u64, mutation_percent: u32) -> (String, Type) {
    let mut generator =
        Generator { rng: Rng::with_seed(seed), mutation_percent, variables: Vec::new() };
    let ty = generator.generate_type(2);
    (generator.generate_term(&ty, 4), ty)
}

#[test]
fn a_well_typed_term_is_accepted() {
    let environment = Environment::prelude().load(CLASSES).unwrap();
    for (term, ty) in (0..1000).map(|seed| generate_random_term(seed, 0)) {
        let error = environment.check(&format!("{term} :: {ty}"), Notation::Haskell).err();
        assert_eq!(error, None, "{term} :: {ty}");
    }
}

#[test]
fn an_accepted_term_is_never_stuck_and_its_value_has_its_type() {
    let environment = Environment::prelude().load(CLASSES).unwrap();
    let (mut rejected_count, mut value_count) = (0, 0);
    for (source, _) in (0..4000).map(|seed| generate_random_term(seed, 4)) {
        let Ok(term) = environment.check(&source, Notation::Haskell) else {
            rejected_count += 1;
            continue;
        };
        let ty = term.principal_type().unwrap();
        assert_eq!(term.derivation().unwrap().judgments[0].ty, ty);
        match term.evaluate() {
            Ok(value) => {
                let annotated =
                    format!("{} :: {ty}", value.replace("<function>", "(\\_ -> (head []))"));
                assert_eq!(
                    environment.check(&annotated, Notation::Haskell).err(),
                    None,
                    "{source}"
                );
                value_count += 1;
            }
            Err(EvalError::DivisionByZero | EvalError::NoMatch(_) | EvalError::Overloaded(_)) => {}
            Err(failure) => panic!("{source}: {failure}"),
        }
    }
    assert!(
        rejected_count > 500 && value_count > 500,
        "{rejected_count} rejected, {value_count} values"
    );
}

#[test]
fn error_spans_of_a_mutated_file_are_in_bounds() {
    let prelude = Environment::prelude();
    let mut rng = Rng::with_seed(0);
    for source in
        [include_str!("programs/monoid.hs"), include_str!("programs/rose_tree.hs")].repeat(1000)
    {
        let mut words: Vec<_> = source.split_inclusive([' ', '(', '\n']).collect();
        let (target, origin) = (rng.usize(..words.len()), rng.usize(..words.len()));
        words[target] = if rng.bool() { words[origin] } else { "" };
        let mutated = words.concat();
        for error in prelude.load(&mutated).err().unwrap_or_default() {
            assert!(
                mutated.get(error.span.start as usize..error.span.end as usize).is_some(),
                "{mutated}"
            );
        }
    }
}

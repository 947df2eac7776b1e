//! Generates the bodies of `const fn`s from `grammar.txt`.

use std::collections::BTreeMap;

use fastrand::Rng;

/// The nesting of productions below which only leaves are chosen.
const MAX_DEPTH: u32 = 3;
const STATEMENT: char = 'S';

pub(super) struct Generator {
    rng: Rng,
    productions: BTreeMap<char, Vec<Production>>,
}

struct Production {
    text: &'static str,
    is_leaf: bool,
    is_used: bool,
}

impl Generator {
    pub(super) fn new(seed: u64) -> Self {
        let (mut productions, mut nonterminal) = (BTreeMap::<_, Vec<_>>::new(), STATEMENT);
        for text in include_str!("grammar.txt").lines() {
            match *text.as_bytes() {
                [] | [b'#', ..] => {}
                [b'[', name, b']'] => nonterminal = name.into(),
                _ => {
                    let is_leaf = text.split('$').skip(1).all(|rest| rest.starts_with('0'));
                    productions.entry(nonterminal).or_default().push(Production {
                        text,
                        is_leaf,
                        is_used: false,
                    });
                }
            }
        }
        Self { rng: Rng::with_seed(seed), productions }
    }

    /// A `const fn` without parameters that returns a `u64`, on one line.
    pub(super) fn generate_function(&mut self, name: &str) -> String {
        let rng = &mut self.rng;
        let (a, b, small, flag) =
            (rng.u32(..) >> rng.u32(..32), rng.u32(..100), rng.i8(..), rng.bool());
        let mut source = format!(
            "const fn {name}() -> u64 {{ \
             let (mut a, mut b, mut small, mut flag) = identity(({a}_u32, {b}_u32, {small}_i8, {flag})); \
             let (mut point, mut array, mut trace) = (Point {{ x: b, y: small, tail: [1, 2] }}, [a, 1, b, 60], 0_u32); "
        );
        self.expand("$S $S let result = $u;", 0, &mut source);
        source
            + " (result as u64) << 32 | sum(&[a, b, small as u32, flag as u32, point.sum(), sum(&array), trace]) as u64 }"
    }

    /// The number of productions that have been used, and of all productions.
    pub(super) fn count_productions(&self) -> (usize, usize) {
        let all = self.productions.values().flatten();
        (all.clone().filter(|production| production.is_used).count(), all.count())
    }

    /// Appends `text` to `source`, with each nonterminal replaced.
    fn expand(&mut self, text: &str, depth: u32, source: &mut String) {
        let mut pieces = text.split('$');
        source.extend(pieces.next());
        for piece in pieces {
            let (name, rest) = piece.split_at(1);
            match char::from(name.as_bytes()[0]) {
                '0' => *source += &self.rng.u8(..40).to_string(),
                nonterminal => {
                    let (open, close) =
                        if nonterminal == STATEMENT { ("", "") } else { ("(", ")") };
                    let production = self.choose_production(nonterminal, depth);
                    *source += open;
                    self.expand(production, depth + 1, source);
                    *source += close;
                }
            }
            *source += rest;
        }
    }

    fn choose_production(&mut self, nonterminal: char, depth: u32) -> &'static str {
        let needs_leaf = self.rng.u32(1..=MAX_DEPTH) < depth || depth >= MAX_DEPTH;
        let productions =
            self.productions.get_mut(&nonterminal).expect("each nonterminal has productions");
        let mut candidates: Vec<_> =
            productions.iter_mut().filter(|it| it.is_leaf || !needs_leaf).collect();
        let chosen = candidates.swap_remove(self.rng.usize(..candidates.len()));
        chosen.is_used = true;
        chosen.text
    }
}

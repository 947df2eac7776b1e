//! A word counter: the size of a program in a tutorial.

use std::collections::HashMap;
use std::fmt;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    counts: HashMap<String, usize>,
}

impl Tally {
    pub fn add(&mut self, text: &str) {
        for word in text.split_whitespace().map(str::to_lowercase) {
            *self.counts.entry(word).or_default() += 1;
        }
    }

    pub fn commonest(&self, limit: usize) -> impl Iterator<Item = (&str, usize)> {
        let mut words: Vec<_> = self.counts.iter().map(|(word, &n)| (word.as_str(), n)).collect();
        words.sort_by_key(|&(word, n)| (std::cmp::Reverse(n), word));
        words.into_iter().take(limit)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.commonest(10).try_for_each(|(word, n)| writeln!(f, "{n:5} {word}"))
    }
}

pub fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut tally = Tally::default();
    for path in std::env::args().skip(1) {
        tally.add(&std::fs::read_to_string(path)?);
    }
    print!("{tally}");
    Ok(())
}

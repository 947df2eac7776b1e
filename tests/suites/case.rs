//! Parses the cases of a Markdown suite of goals.

use anyhow::{Context, bail, ensure};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Parser, Tag, TagEnd};

/// The contents of one second-level section.
#[derive(Clone, Default)]
pub(crate) struct Case {
    pub(crate) title: String,
    pub(crate) program: String,
    pub(crate) expectations: Vec<Expectation>,
    pub(crate) rustc_flags: Vec<String>,
}

/// `LABEL GOAL`, or `LABEL GOAL => DETAILS`.
#[derive(Clone)]
pub(crate) struct Expectation {
    pub(crate) label: String,
    pub(crate) goal: String,
    pub(crate) details: String,
}

impl Case {
    pub(crate) fn parse_all(markdown: &str) -> anyhow::Result<Vec<Self>> {
        let mut cases = Vec::new();
        let mut events = Parser::new(markdown);
        while let Some(event) = events.next() {
            match event {
                Event::Start(Tag::Heading { level: HeadingLevel::H2, .. }) => {
                    cases.push(Self { title: read_block_text(&mut events), ..Self::default() });
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                    let case = cases.last_mut().context("a block comes before any case")?;
                    case.add_block(&info, &read_block_text(&mut events))?;
                }
                _ => {}
            }
        }
        for case in &cases {
            ensure!(!case.expectations.is_empty(), "the case `{}` has no goals", case.title);
        }
        Ok(cases)
    }

    fn add_block(&mut self, info: &str, text: &str) -> anyhow::Result<()> {
        let mut words = info.split_whitespace();
        match words.next() {
            Some("rust") => self.program.push_str(text),
            Some("goals") => {
                self.rustc_flags.extend(words.map(str::to_owned));
                for line in text.lines().filter(|line| !line.is_empty()) {
                    let (label, rest) = line.split_once(' ').context("a label needs a goal")?;
                    let (goal, details) = rest.split_once(" => ").unwrap_or((rest, ""));
                    let [label, goal, details] = [label, goal, details].map(|s| s.trim().into());
                    self.expectations.push(Expectation { label, goal, details });
                }
            }
            _ => bail!("the case `{}` has a block of the unknown kind `{info}`", self.title),
        }
        Ok(())
    }
}

impl Expectation {
    /// The goal with each `_` replaced by its expected value, or `None` if one has no value. A
    /// witness cannot contain `_`.
    pub(crate) fn instantiate_goal(&self) -> Option<String> {
        let mut values = self.details.split("; ").filter(|_| self.label == "yes");
        let is_in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '\'';
        let pieces = self.goal.split_inclusive(|c| !is_in_word(c));
        let filled = pieces.map(|piece| match piece.strip_prefix('_') {
            Some(rest) if !rest.starts_with(is_in_word) => {
                Some(format!("{}{rest}", values.next()?))
            }
            _ => Some(piece.to_owned()),
        });
        filled.collect()
    }
}

fn read_block_text(events: &mut Parser<'_>) -> String {
    let is_end =
        |event: &Event<'_>| matches!(event, Event::End(TagEnd::Heading(_) | TagEnd::CodeBlock));
    let texts = events.take_while(|event| !is_end(event)).filter_map(|event| match event {
        Event::Text(text) | Event::Code(text) => Some(text.into_string()),
        _ => None,
    });
    texts.collect()
}

/// The title, the info string and the text of each fenced block. The title is the preceding heading,
/// with a number for each block after the first.
pub(crate) fn read_code_blocks(markdown: &str) -> Vec<(String, String, String)> {
    let (mut blocks, mut heading, mut number) = (Vec::new(), String::new(), 0);
    let mut events = Parser::new(markdown);
    while let Some(event) = events.next() {
        match event {
            Event::Start(Tag::Heading { level: HeadingLevel::H2, .. }) => {
                (heading, number) = (read_block_text(&mut events), 0);
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                number += 1;
                let title =
                    if number == 1 { heading.clone() } else { format!("{heading} ({number})") };
                blocks.push((title, info.to_string(), read_block_text(&mut events)));
            }
            _ => {}
        }
    }
    blocks
}

//! Times each API call at a typical input size and at ten times that size, then measures the peak
//! memory of an `Analysis` that has proved a million distinct goals.
//!
//! `cargo bench --bench calls -- FILTER` runs only the benchmarks whose name contains `FILTER`.

use std::hint::black_box;
use std::num::NonZeroUsize;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use stable_api::haskell::{Notation, Scope};
use stable_api::{Analysis, GenericArg, Ty};

/// A benchmark of size `n`. In `program` and `query`, `«..»` is repeated `n` times, with `#`
/// replaced by the index of the repetition and `@` by that index plus one.
struct Benchmark {
    name: &'static str,
    size: usize,
    program: &'static str,
    query: &'static str,
    call: fn(&Analysis, &str, usize) -> Result<()>,
}

const STRUCTS: &str = "«pub struct S#<A = u8>(Vec<A>); impl Tr for S# {}» pub trait Tr {}
    pub struct All<A = u8> { «f#: S#<A>,» last: *const A }";
const TRAITS: &str = "pub struct S; «pub trait T# { fn m#(&self) {} } impl T# for S {}
    pub struct A#; impl From<A#> for S { fn from(_: A#) -> S { S.m#(); S } }»";
const BODY: &str = "pub fn f() { let x0 = vec![1];
    «let x@: Vec<_> = x#.iter().map(|x| x + 1).collect();» }";

#[rustfmt::skip]
const BENCHMARKS: &[Benchmark] = &[
    Benchmark { name: "`prove`, goals as text", size: 2000, program: "", query: "", call: prove_parsed_goals },
    Benchmark { name: "`prove`, goals without strings", size: 2000, program: "", query: "", call: prove_built_goals },
    Benchmark { name: "`normalize`, projections in a tuple", size: 500, program: "", query: "(«<Vec<[u8; #]> as IntoIterator>::Item,»)", call: normalize },
    Benchmark { name: "`explain`, fields", size: 1000, program: STRUCTS, query: "All: Send", call: explain },
    Benchmark { name: "`explain`, impls that could apply", size: 1000, program: TRAITS, query: "S: From<_>", call: explain },
    Benchmark { name: "`conditions`, fields", size: 1000, program: STRUCTS, query: "for<A> All<A>: Unpin", call: conditions },
    Benchmark { name: "`traits_of`, traits", size: 1000, program: TRAITS, query: "S", call: traits_of },
    Benchmark { name: "`impls`, impls", size: 1000, program: STRUCTS, query: "Tr", call: impls },
    Benchmark { name: "Walking all items, structs", size: 1000, program: STRUCTS, query: "", call: walk_items },
    Benchmark { name: "`check`, traits", size: 1000, program: TRAITS, query: "", call: check },
    Benchmark { name: "`node_at`, statements", size: 200, program: BODY, query: "", call: node_at },
    Benchmark { name: "Haskell, definitions", size: 1000, program: "", query: "f0 x = x\n«f@ x = f# x\n»", call: check_haskell },
];

const RUN_COUNT: usize = 5;
const MEMORY_GOAL_COUNT: usize = 1_000_000;

fn main() -> Result<()> {
    let filter = std::env::args().skip(1).find(|it| !it.starts_with('-')).unwrap_or_default();
    println!("| Call, and what is counted | Count | ms | At ten times | Growth |");
    println!("|---|--:|--:|--:|--:|");
    for benchmark in BENCHMARKS.iter().filter(|benchmark| benchmark.name.contains(&filter)) {
        let (usual, large) = (
            benchmark.measure_median(benchmark.size)?,
            benchmark.measure_median(benchmark.size * 10)?,
        );
        println!(
            "| {} | {} | {usual:.1} | {large:.0} | {:.0}x |",
            benchmark.name,
            benchmark.size,
            large / usual
        );
    }
    if "memory".contains(&filter) {
        let (analysis, start) = (Analysis::std()?, Instant::now());
        prove_parsed_goals(&analysis, "", MEMORY_GOAL_COUNT)?;
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        let peak = peak.unwrap_or("unknown").trim();
        println!("\n{MEMORY_GOAL_COUNT} goals: {:.1?}, peak memory {peak}", start.elapsed());
    }
    Ok(())
}

impl Benchmark {
    /// The median time in milliseconds. Each run includes loading a new `Analysis`.
    fn measure_median(&self, size: usize) -> Result<f64> {
        let (program, query) =
            (expand_template(self.program, size), expand_template(self.query, size));
        let builder = Analysis::builder().source("bench.rs", program).jobs(NonZeroUsize::MIN);
        let mut times = Vec::new();
        for _ in 0..RUN_COUNT {
            let start = Instant::now();
            let analysis = builder.clone().load()?;
            (self.call)(&analysis, &query, size).context(self.name)?;
            times.push(start.elapsed());
        }
        times.sort();
        Ok(times[RUN_COUNT / 2].as_secs_f64() * 1e3)
    }
}

fn expand_template(template: &str, count: usize) -> String {
    let copy =
        |part: &str, n: usize| part.replace('#', &n.to_string()).replace('@', &(n + 1).to_string());
    let expand = |(index, part): (usize, &str)| match index % 2 {
        0 => part.to_owned(),
        _ => (0..count).map(|n| copy(part, n)).collect(),
    };
    template.split(['«', '»']).enumerate().map(expand).collect()
}

const LEAVES: [&str; 10] = ["u8", "i16", "u32", "i64", "usize", "f32", "f64", "bool", "char", "i8"];
const WRAPPERS: [&str; 10] = [
    "Vec",
    "Option",
    "Box",
    "std::rc::Rc",
    "std::sync::Arc",
    "std::cell::RefCell",
    "std::sync::Mutex",
    "std::collections::VecDeque",
    "std::cmp::Reverse",
    "std::ops::Range",
];
const BOUNDS: [&str; 4] = ["Send", "Clone", "Default", "std::fmt::Debug"];

/// The six decimal digits of `number`, which select a distinct type: a pair of two leaves, each
/// inside two wrappers.
fn decimal_digits(number: usize) -> [[usize; 3]; 2] {
    [0, 3].map(|half| [0, 1, 2].map(|digit| number / 10_usize.pow(half + digit) % 10))
}

fn prove_parsed_goals(analysis: &Analysis, _: &str, count: usize) -> Result<()> {
    for number in 0..count {
        let format_type =
            |[a, b, c]: [usize; 3]| format!("{}<{}<{}>>", WRAPPERS[a], WRAPPERS[b], LEAVES[c]);
        let [first, second] = decimal_digits(number).map(format_type);
        let goal = format!("Result<{first}, {second}>: {}", BOUNDS[number % BOUNDS.len()]);
        black_box(analysis.prove(analysis.parse_goal(&goal)?)?);
    }
    Ok(())
}

fn prove_built_goals(analysis: &Analysis, _: &str, count: usize) -> Result<()> {
    let terms = analysis.terms();
    let items =
        |paths: &[&str]| paths.iter().map(|it| analysis.item(it)).collect::<Result<Vec<_>, _>>();
    let (wrappers, bounds, result) = (items(&WRAPPERS)?, items(&BOUNDS)?, analysis.item("Result")?);
    let wrap = |wrapper: usize, ty: Ty| terms.apply(wrappers[wrapper], &[GenericArg::Ty(ty)]);
    let build =
        |[a, b, c]: [usize; 3]| wrap(a, wrap(b, terms.primitive(LEAVES[c])?)?).map(GenericArg::Ty);
    for number in 0..count {
        let [first, second] = decimal_digits(number).map(build);
        let (ty, bound) = (terms.apply(result, &[first?, second?])?, bounds[number % bounds.len()]);
        black_box(analysis.implements(ty, bound, &[], analysis.empty_environment())?);
    }
    Ok(())
}

fn normalize(analysis: &Analysis, text: &str, _: usize) -> Result<()> {
    let parsed = analysis.parse_type(text)?;
    black_box(analysis.normalize(parsed.ty, parsed.environment)?);
    Ok(())
}

fn explain(analysis: &Analysis, text: &str, _: usize) -> Result<()> {
    black_box(analysis.explain(analysis.parse_goal(text)?)?);
    Ok(())
}

fn conditions(analysis: &Analysis, text: &str, _: usize) -> Result<()> {
    ensure!(!analysis.conditions(analysis.parse_open_goal(text)?)?.is_never());
    Ok(())
}

fn traits_of(analysis: &Analysis, text: &str, _: usize) -> Result<()> {
    let parsed = analysis.parse_type(text)?;
    black_box(analysis.traits_of(parsed.ty, parsed.environment)?);
    Ok(())
}

fn impls(analysis: &Analysis, path: &str, count: usize) -> Result<()> {
    ensure!(analysis.item(path)?.impls(analysis)?.len() == count);
    Ok(())
}

fn walk_items(analysis: &Analysis, _: &str, _: usize) -> Result<()> {
    for item in analysis.local_crates()?[0].items(analysis)? {
        black_box((item.path(analysis)?, item.position(analysis)?, item.is_exported(analysis)?));
        black_box((item.generics(analysis)?, item.fields(analysis)?, item.members(analysis)?));
    }
    Ok(())
}

fn check(analysis: &Analysis, _: &str, _: usize) -> Result<()> {
    ensure!(analysis.check()?.findings.is_empty());
    Ok(())
}

fn node_at(analysis: &Analysis, _: &str, _: usize) -> Result<()> {
    ensure!(analysis.node_at("bench.rs", 1, 18)?.is_some());
    Ok(())
}

fn check_haskell(_: &Analysis, source: &str, count: usize) -> Result<()> {
    let scope = Scope::prelude().load(source).ok().context("the definitions are rejected")?;
    let term = scope.check(&format!("f{count} True"), Notation::Haskell)?;
    black_box((term.principal_type()?, term.derivation()?, term.evaluate()?));
    Ok(())
}

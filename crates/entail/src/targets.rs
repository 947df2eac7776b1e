//! Cargo's flags that select the targets of a package.

use stable_api::TargetFilter;

// Not a doc comment, which clap would show as the command's.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Cargo targets")]
pub(crate) struct TargetOptions {
    /// The library
    #[arg(long, global = true)]
    lib: bool,

    /// This binary
    #[arg(long, global = true, value_name = "NAME")]
    bin: Vec<String>,

    /// All binaries
    #[arg(long, global = true)]
    bins: bool,

    /// This example
    #[arg(long, global = true, value_name = "NAME")]
    example: Vec<String>,

    /// All examples
    #[arg(long, global = true)]
    examples: bool,

    /// This integration test
    #[arg(long, global = true, value_name = "NAME")]
    test: Vec<String>,

    /// All unit tests and integration tests
    #[arg(long, global = true)]
    tests: bool,

    /// This benchmark
    #[arg(long, global = true, value_name = "NAME")]
    bench: Vec<String>,

    /// All benchmarks
    #[arg(long, global = true)]
    benches: bool,

    /// All targets
    #[arg(long, global = true)]
    all_targets: bool,
}

impl TargetOptions {
    pub(crate) fn select_all() -> Self {
        Self { all_targets: true, ..Self::default() }
    }

    pub(crate) fn to_filters(&self) -> Vec<TargetFilter> {
        let flags = [
            (self.lib, TargetFilter::Lib),
            (self.bins, TargetFilter::Bins),
            (self.examples, TargetFilter::Examples),
            (self.tests, TargetFilter::Tests),
            (self.benches, TargetFilter::Benches),
            (self.all_targets, TargetFilter::All),
        ];
        (flags.into_iter().filter_map(|(is_set, filter)| is_set.then_some(filter)))
            .chain(self.bin.iter().cloned().map(TargetFilter::Bin))
            .chain(self.example.iter().cloned().map(TargetFilter::Example))
            .chain(self.test.iter().cloned().map(TargetFilter::Test))
            .chain(self.bench.iter().cloned().map(TargetFilter::Bench))
            .collect()
    }
}

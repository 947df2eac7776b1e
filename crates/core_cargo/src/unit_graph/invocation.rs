//! One invocation of rustc that the wrapper recorded.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{UnitKind, UnitOutput};

/// The options of rustc that can be followed by their value as another argument.
const OPTIONS_WITH_VALUES: &[&str] = &[
    "--allow",
    "--cap-lints",
    "--cfg",
    "--check-cfg",
    "--codegen",
    "--color",
    "--crate-name",
    "--crate-type",
    "--deny",
    "--edition",
    "--emit",
    "--extern",
    "--forbid",
    "--out-dir",
    "--remap-path-prefix",
    "--sysroot",
    "--target",
    "--warn",
    "-A",
    "-C",
    "-D",
    "-F",
    "-L",
    "-W",
    "-Z",
    "-l",
];

/// The codegen options that turn a `cfg` on or off.
const CFG_CODEGEN_OPTIONS: &[&str] = &[
    "debug-assertions",
    "opt-level",
    "overflow-checks",
    "panic",
    "relocation-model",
    "target-cpu",
    "target-feature",
];

#[derive(Debug)]
pub(super) struct Invocation {
    pub(super) rustc: PathBuf,
    pub(super) working_directory: PathBuf,
    pub(super) root_file: PathBuf,
    options: Vec<(String, String)>,
    pub(super) env: BTreeMap<String, String>,
    /// The `--cfg feature=..` arguments from cargo, before any wrapper of the user's changed them.
    pub(super) features: Vec<String>,
    /// The output of `--print=cfg` through wrappers that did not reveal their arguments.
    pub(super) printed_cfg: Option<String>,
}

impl Invocation {
    /// Reads the files that the wrapper recorded at `path` and beside it.
    pub(super) fn read(path: &Path) -> io::Result<Self> {
        let read_record = |path: &Path| {
            let invocation = Self::parse(&fs::read_to_string(path)?);
            invocation.ok_or_else(|| io::Error::other("the arguments of rustc are malformed"))
        };
        let [wrapped, printed_cfg] = ["wrapped", "cfg"].map(|it| path.with_extension(it));
        let original = read_record(path)?;
        let features = original.option_values("--cfg").filter(|cfg| cfg.starts_with("feature="));
        Ok(Self {
            features: features.map(String::from).collect(),
            printed_cfg: printed_cfg
                .exists()
                .then(|| fs::read_to_string(printed_cfg))
                .transpose()?,
            ..if wrapped.exists() { read_record(&wrapped)? } else { original }
        })
    }

    fn parse(record: &str) -> Option<Self> {
        let mut fields = record.split('\0');
        let working_directory = PathBuf::from(fields.next()?);
        let count = fields.next()?.parse().ok()?;
        let mut arguments = fields.by_ref().take(count);
        let rustc = arguments.next()?.into();
        let (mut options, mut root_file) = (Vec::new(), None);
        while let Some(argument) = arguments.next() {
            let (name, value) = if OPTIONS_WITH_VALUES.contains(&argument) {
                (argument, arguments.next()?)
            } else if argument.starts_with("--") {
                argument.split_once('=').unwrap_or((argument, ""))
            } else if argument.starts_with('-') {
                argument.split_at_checked(2)?
            } else {
                root_file.get_or_insert(working_directory.join(argument));
                continue;
            };
            options.push((name.replace("--codegen", "-C"), value.to_owned()));
        }
        let pairs = std::iter::from_fn(|| Some((fields.next()?.into(), fields.next()?.into())));
        Some(Self {
            rustc,
            root_file: root_file?,
            working_directory,
            options,
            env: pairs.collect(),
            features: Vec::new(),
            printed_cfg: None,
        })
    }

    pub(super) fn option_values<'a>(&'a self, option: &'a str) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter(move |entry| entry.0 == option).map(|entry| &*entry.1)
    }

    /// Overflow checks default to debug assertions, which `printed_cfg` shows.
    pub(super) fn has_overflow_checks(&self, printed_cfg: &str) -> bool {
        let options = self.option_values("-C").map(|option| option.replace('_', "-"));
        match options.filter(|option| option.starts_with("overflow-checks")).last() {
            Some(option) => !matches!(option.split('=').nth(1), Some("n" | "no" | "off" | "false")),
            None => printed_cfg.lines().any(|line| line == "debug_assertions"),
        }
    }

    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str)
    }

    pub(super) fn crate_name(&self) -> &str {
        self.option_values("--crate-name").next().unwrap_or_default()
    }

    /// Whether the unit is compiled to run on the host during the build, rather than only checked.
    pub(super) fn is_for_host(&self) -> bool {
        self.option_values("--emit").any(|kinds| kinds.split(',').any(|kind| kind == "link"))
    }

    /// A test without the default harness has only the `cfg`.
    pub(super) fn is_test_build(&self) -> bool {
        self.option_values("--test").next().is_some()
            || self.option_values("--cfg").any(|cfg| cfg == "test")
    }

    pub(super) fn is_optimized(&self) -> bool {
        let sets_level = |option: &str| {
            option.replace('_', "-").starts_with("opt-level=") && !option.ends_with("=0")
        };
        self.option_values("-O").next().is_some() || self.option_values("-C").any(sets_level)
    }

    pub(super) fn unit_kind(&self) -> UnitKind {
        let has_crate_type =
            |kind| self.option_values("--crate-type").any(|crate_type| crate_type == kind);
        // A test is an executable, and has no `--crate-type`.
        let is_executable =
            has_crate_type("bin") || self.option_values("--crate-type").next().is_none();
        match (has_crate_type("proc-macro"), is_executable, self.is_for_host()) {
            (true, _, true) => UnitKind::ProcMacro,
            (true, _, false) => UnitKind::ProcMacroSource,
            (_, true, true) => UnitKind::BuildScript,
            (_, true, false) => UnitKind::Binary,
            _ => UnitKind::Library,
        }
    }

    pub(super) fn output(&self, target_directory: &Path) -> UnitOutput {
        let codegen =
            |prefix| self.option_values("-C").find_map(|option| option.strip_prefix(prefix));
        let directory = Path::new(self.option_values("--out-dir").next().unwrap_or_default());
        UnitOutput {
            metadata: codegen("metadata=").unwrap_or_default().to_owned(),
            directory: directory.strip_prefix(target_directory).unwrap_or(directory).to_owned(),
            stem: [self.crate_name(), codegen("extra-filename=").unwrap_or_default()].concat(),
        }
    }

    /// Iterates over the name and the artifact path of each dependency.
    pub(super) fn externs(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.option_values("--extern").filter_map(|argument| {
            let (name, file) = argument.split_once('=')?;
            Some((name.rsplit(':').next()?, Path::new(file)))
        })
    }

    /// Returns the arguments that affect the output of `rustc --print cfg`, other than `--cfg`.
    pub(super) fn cfg_flags(&self) -> Vec<String> {
        let affects_cfg = |(name, value): &&(String, String)| match &**name {
            "--target" | "-O" | "-Z" => true,
            "--crate-type" => value == "proc-macro",
            "-C" => {
                let option = value.split('=').next().unwrap_or_default().replace('_', "-");
                CFG_CODEGEN_OPTIONS.contains(&&*option)
            }
            _ => false,
        };
        let arguments =
            self.options.iter().filter(affects_cfg).flat_map(|(name, value)| [name, value]);
        arguments.filter(|argument| !argument.is_empty()).cloned().collect()
    }
}

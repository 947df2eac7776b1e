//! The arguments of `#[target_feature]`. The names of features are checked on x86 only.

use super::super::Validator;
use super::{AttributeTarget as Target, AttributeUse};
use crate::ast;

#[rustfmt::skip]
const STABLE_X86_FEATURES: &[&str] = &[
    "adx", "aes", "avx", "avx2", "avx512bf16", "avx512bitalg", "avx512bw", "avx512cd", "avx512dq",
    "avx512f", "avx512fp16", "avx512ifma", "avx512vbmi", "avx512vbmi2", "avx512vl", "avx512vnni",
    "avx512vp2intersect", "avx512vpopcntdq", "avxifma", "avxneconvert", "avxvnni", "avxvnniint16",
    "avxvnniint8", "bmi1", "bmi2", "cmpxchg16b", "f16c", "fma", "fxsr", "gfni", "kl", "lzcnt",
    "movbe", "pclmulqdq", "popcnt", "rdrand", "rdseed", "sha", "sha512", "sm3", "sm4", "sse", "sse2",
    "sse3", "sse4.1", "sse4.2", "sse4a", "ssse3", "tbm", "vaes", "vpclmulqdq", "widekl", "xsave",
    "xsavec", "xsaveopt", "xsaves",
];

#[rustfmt::skip]
const UNSTABLE_X86_FEATURES: &[&str] = &[
    "amx-avx512", "amx-bf16", "amx-complex", "amx-fp16", "amx-fp8", "amx-int8", "amx-movrs",
    "amx-tile", "apxf", "avx10.1", "avx10.2", "clflushopt", "ermsb", "fma4", "lahfsahf", "movrs",
    "prfchw", "rtm", "x87", "xop",
];

impl<'t> Validator<'_, 't> {
    pub(super) fn check_target_features(&mut self, usage: AttributeUse<'_, 't>) {
        let symbols = &self.db.symbols;
        if usage.target == Target::TRAIT_METHOD
            && usage.node.cast().is_some_and(|it: ast::Fn<'t>| !it.is_unsafe())
            && !self.cfg.contains("target_family", Some("wasm"), symbols)
        {
            let message = "a trait's function with `#[target_feature]` must be `unsafe`";
            self.report_uncoded(message, usage.meta.span());
        }
        // Each unstable feature has its own gate, so a crate with any gate may use them all.
        let checks_names = self.cfg.excludes_architectures(&["x86", "x86_64"], symbols)
            == Some(false)
            && self.header.features.is_empty()
            && Target::FUNCTION_WITH_BODY.contains(usage.target);
        for entry in usage.meta.list() {
            let parsed = self.parse_string_entries(usage.name, [entry].into_iter(), &["enable"]);
            let names = parsed.iter().filter(|_| checks_names).flat_map(|it| it.1.split(','));
            for name in names.filter(|name| !STABLE_X86_FEATURES.contains(name)) {
                if UNSTABLE_X86_FEATURES.contains(&name) {
                    let message = format!("the target feature `{name}` is unstable");
                    self.report_error("E0658", message, entry.span());
                } else {
                    let message = format!("`{name}` is not a feature of this target");
                    self.report_uncoded(message, entry.span());
                }
            }
        }
    }
}

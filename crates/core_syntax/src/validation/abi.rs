//! The ABIs that `extern` can name: their features, and the architectures that have them.

use super::Validator;
use crate::ast;

/// An ABI: its name without `-unwind`, its feature if it is unstable, and the values of
/// `target_arch` that support it. An empty list is every architecture.
type AbiInfo = (&'static str, Option<&'static str>, &'static [&'static str]);

const X86_FAMILY: &[&str] = &["x86", "x86_64"];
const RISCV_FAMILY: &[&str] = &["riscv32", "riscv64"];

const ABIS: &[AbiInfo] = &[
    ("C", None, &[]),
    ("Rust", None, &[]),
    ("system", None, &[]),
    ("cdecl", None, &[]),
    ("efiapi", None, &[]),
    ("stdcall", None, &["x86"]),
    ("fastcall", None, &["x86"]),
    ("thiscall", None, &["x86"]),
    ("win64", None, &["x86_64"]),
    ("sysv64", None, &["x86_64"]),
    ("aapcs", None, &["arm"]),
    ("custom", Some("abi_custom"), &[]),
    ("Swift", Some("abi_swift"), &[]),
    ("llvm-intrinsic", Some("link_llvm_intrinsics"), &[]),
    ("unadjusted", Some("abi_unadjusted"), &[]),
    ("rust-call", Some("unboxed_closures"), &[]),
    ("rust-cold", Some("rust_cold_cc"), &[]),
    ("rust-invalid", Some("rustc_attrs"), &[]),
    ("rust-preserve-none", Some("rust_preserve_none_cc"), &[]),
    ("tail", Some("rust_tail_cc"), &[]),
    ("vectorcall", Some("abi_vectorcall"), X86_FAMILY),
    ("x86-interrupt", Some("abi_x86_interrupt"), X86_FAMILY),
    ("avr-interrupt", Some("abi_avr_interrupt"), &["avr"]),
    ("avr-non-blocking-interrupt", Some("abi_avr_interrupt"), &["avr"]),
    ("cmse-nonsecure-call", Some("abi_cmse_nonsecure_call"), &["arm"]),
    ("cmse-nonsecure-entry", Some("cmse_nonsecure_entry"), &["arm"]),
    ("gpu-kernel", Some("abi_gpu_kernel"), &["amdgpu", "nvptx64"]),
    ("ptx-kernel", Some("abi_ptx"), &["nvptx64"]),
    ("msp430-interrupt", Some("abi_msp430_interrupt"), &["msp430"]),
    ("riscv-interrupt-m", Some("abi_riscv_interrupt"), RISCV_FAMILY),
    ("riscv-interrupt-s", Some("abi_riscv_interrupt"), RISCV_FAMILY),
];

impl Validator<'_, '_> {
    pub(super) fn check_abi(&mut self, abi: ast::Abi<'_>) {
        let symbols = &self.db.symbols;
        let Some(token) = abi.name() else { return };
        let Some(name) = token.string(symbols) else {
            return self.report_uncoded("the name of an ABI cannot have a suffix", token.span);
        };
        let base_name = name.strip_suffix("-unwind").filter(|&it| it != "Rust").unwrap_or(&name);
        let Some(&(_, feature, architectures)) = ABIS.iter().find(|it| it.0 == base_name) else {
            return self.report_error("E0703", format!("`{name}` is not an ABI"), token.span);
        };
        if let Some(feature) = feature {
            self.gate_feature(feature, &format!("`extern {name:?}` functions"), &token, token.span);
        }
        // Windows accepts the ABIs of x86 on every architecture.
        let is_supported = architectures.is_empty()
            || self.cfg.contains("windows", None, symbols)
            || self.cfg.excludes_architectures(architectures, symbols) != Some(true);
        if !is_supported {
            let message = format!("the ABI `{name}` is not supported on this target");
            self.report_error("E0570", message, token.span);
        }
    }
}

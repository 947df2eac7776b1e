//! The registers and register classes that inline assembly can name on x86-64.

/// How an operand uses an explicit register.
#[derive(Clone, Copy)]
pub(super) struct RegisterUse {
    /// Whether it occupies the register when the assembly starts.
    pub(super) is_early: bool,
    /// Whether it occupies the register when the assembly ends.
    pub(super) is_late: bool,
    /// Whether it is an output that is discarded.
    pub(super) is_clobber: bool,
}

/// A register, independent of the width by which it is named.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct PhysicalRegister {
    family: &'static str,
    number: u32,
}

pub(super) fn is_clobber_abi(abi: &str) -> bool {
    let abi = abi.strip_suffix("-unwind").unwrap_or(abi);
    matches!(abi, "C" | "system" | "efiapi" | "win64" | "sysv64")
}

pub(super) fn check_class(class: &str) -> Result<(), String> {
    match class {
        "reg" | "reg_abcd" | "reg_byte" | "xmm_reg" | "ymm_reg" | "zmm_reg" | "kreg" => Ok(()),
        "kreg0" | "x87_reg" | "mmx_reg" | "tmm_reg" => {
            Err(format!("the registers of `{class}` can only be clobbered, by name"))
        }
        _ => Err(format!("`{class}` is not a register class")),
    }
}

/// Whether `{:modifier}` applies to the registers of `class`.
pub(super) fn has_modifier(class: &str, modifier: &str) -> bool {
    let modifiers = match class {
        "reg" => "lxer",
        "reg_abcd" => "lhxer",
        "xmm_reg" | "ymm_reg" | "zmm_reg" => "xyz",
        _ => "",
    };
    modifiers.contains(modifier)
}

/// Adds the register called `name` to `used`, unless it is invalid or conflicts with one there.
pub(super) fn reserve_register(
    name: &str,
    usage: RegisterUse,
    used: &mut Vec<(PhysicalRegister, RegisterUse)>,
) -> Result<(), String> {
    let register = parse_register(name)
        .ok_or_else(|| format!("`{name}` is not a register that an operand can use"))?;
    let is_clobber_only = matches!(register.family, "mm" | "st" | "tmm") || name == "k0";
    if is_clobber_only && !usage.is_clobber {
        return Err(format!("the register `{name}` can only be clobbered"));
    }
    let conflicts = |&(other, earlier): &(PhysicalRegister, RegisterUse)| {
        other == register
            && (usage.is_early && earlier.is_early || usage.is_late && earlier.is_late)
    };
    if used.iter().any(conflicts) {
        return Err(format!("the register `{name}` conflicts with an earlier operand"));
    }
    used.push((register, usage));
    Ok(())
}

fn parse_register(name: &str) -> Option<PhysicalRegister> {
    // `rbx`, `rbp` and `rsp` are reserved, but the low byte of `rbx` is not.
    const LEGACY_NAMES: [&[&str]; 6] = [
        &["al", "ax", "eax", "rax"],
        &["cl", "cx", "ecx", "rcx"],
        &["dl", "dx", "edx", "rdx"],
        &["bl"],
        &["sil", "si", "esi", "rsi"],
        &["dil", "di", "edi", "rdi"],
    ];
    if let Some(number) = LEGACY_NAMES.iter().position(|names| names.contains(&name)) {
        return Some(PhysicalRegister { family: "r", number: number as u32 });
    }
    let name = if name == "st" { "st(0)" } else { name };
    let (prefix, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let suffix = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = rest[..rest.len() - suffix.len()].parse().ok()?;
    let (family, numbers) = match (prefix, suffix) {
        ("r", "" | "b" | "w" | "d") => ("r", 8..32),
        ("xmm" | "ymm" | "zmm", "") => ("xmm", 0..32),
        ("k", "") => ("k", 0..8),
        ("mm", "") => ("mm", 0..8),
        ("tmm", "") => ("tmm", 0..8),
        ("st(", ")") => ("st", 0..8),
        _ => return None,
    };
    numbers.contains(&number).then_some(PhysicalRegister { family, number })
}

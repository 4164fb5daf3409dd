//! What a compiler is, and what it builds for, from its predefined macros.

use std::collections::HashMap;

use itertools::Itertools;

use crate::base::{Arch, Os, Version};
use crate::knowledge::catalog::isa;
use crate::machine::{Dialect, Family, Identity};

const CLANG: &[&str] = &["__clang_major__", "__clang_minor__", "__clang_patchlevel__"];
/// Most compilers also define the macros of the one that they imitate, so the order matters.
const FAMILIES: [(&str, Family, &[&str]); 7] = [
    ("__INTEL_LLVM_COMPILER", Family::Intel, CLANG),
    ("__INTEL_COMPILER", Family::Other, &[]),
    ("__NVCOMPILER", Family::Other, &[]),
    ("__apple_build_version__", Family::AppleClang, CLANG),
    ("__clang__", Family::Clang, CLANG),
    ("_MSC_VER", Family::Msvc, &["_MSC_VER"]),
    ("__GNUC__", Family::Gcc, &["__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"]),
];
const ARCHES: [(&str, Arch); 6] = [
    ("__aarch64__", Arch::Aarch64),
    ("_M_ARM64", Arch::Aarch64),
    ("__x86_64__", Arch::X86_64),
    ("_M_X64", Arch::X86_64),
    ("__i386__", Arch::X86),
    ("_M_IX86", Arch::X86),
];
const SYSTEMS: [(&str, Os); 3] =
    [("__linux__", Os::Linux), ("_WIN32", Os::Windows), ("__APPLE__", Os::Macos)];

/// A source file, and the flags with which it makes the compiler print its macros.
pub fn macro_dump(dialect: Dialect) -> (String, [&'static str; 2]) {
    if dialect == Dialect::Gnu {
        return (String::new(), ["-dM", "-E"]);
    }
    // MSVC cannot list its macros, so each is asked for by name.
    let families = FAMILIES.iter().flat_map(|(marker, _, numbers)| numbers.iter().chain([marker]).copied());
    let targets = ARCHES.iter().map(|(marker, _)| *marker).chain(SYSTEMS.iter().map(|(marker, _)| *marker));
    let names =
        families.chain(targets).chain(isa::all().iter().map(|extension| extension.predefined_macro.as_str()));
    let source = names.unique().map(|name| format!("#ifdef {name}\n\"{name}\" {name}\n#endif\n")).join("");
    (source, ["-nologo", "-EP"])
}

pub fn from_macros(output: &str, dialect: Dialect) -> Identity {
    let lines = output.lines().filter_map(|line| line.strip_prefix("#define ").or(line.strip_prefix('"')));
    let pairs = lines.filter_map(|line| line.split_once(' '));
    let macros: HashMap<_, _> = pairs.map(|(name, text)| (name.trim_end_matches('"'), text.trim())).collect();
    let defined = |name: &str| macros.contains_key(name);
    let (_, family, names) =
        FAMILIES.into_iter().find(|(marker, ..)| defined(marker)).unwrap_or(("", Family::Other, &[]));
    let numbers = names.iter().map_while(|name| macros.get(name)?.parse::<u64>().ok());
    let enabled = isa::all().iter().filter(|extension| defined(&extension.predefined_macro));
    Identity {
        family: if (family, dialect) == (Family::Clang, Dialect::Msvc) { Family::ClangCl } else { family },
        version: Version::new(match family {
            Family::Msvc => numbers.flat_map(|packed| [packed / 100, packed % 100]).collect(),
            _ => numbers.collect(),
        }),
        arch: ARCHES.into_iter().find(|(marker, _)| defined(marker)).map_or(Arch::Other, |(_, arch)| arch),
        os: SYSTEMS.into_iter().find(|(marker, _)| defined(marker)).map_or(Os::Other, |(_, os)| os),
        baseline: enabled.map(|extension| extension.name.clone()).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn msvc_packs_its_version_and_has_its_own_names_for_targets() {
        let output =
            "probe.c\r\n\r\n\"_MSC_VER\" 1941\r\n\"_M_X64\" 100\r\n\"_WIN32\" 1\r\n\"__AVX2__\" 1\r\n";
        let identity = from_macros(output, Dialect::Msvc);
        assert_eq!(identity.label().unwrap(), "msvc 19.41");
        assert_eq!((identity.arch, identity.os), (Arch::X86_64, Os::Windows));
        assert_eq!(Vec::from_iter(identity.baseline), ["avx2"]);
    }

    #[test]
    fn apple_clang_is_not_the_clang_that_it_also_claims_to_be() {
        let output = "#define __clang__ 1\n#define __clang_major__ 15\n#define __clang_minor__ 0\n#define __GNUC__ 4\n\
                      #define __apple_build_version__ 15000309\n#define __APPLE__ 1\n#define __aarch64__ 1\n";
        let identity = from_macros(output, Dialect::Gnu);
        assert_eq!((identity.label().unwrap().as_str(), identity.os), ("apple-clang 15.0", Os::Macos));
    }
}

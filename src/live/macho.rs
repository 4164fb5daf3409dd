//! The architectures in a Mach-O file.

use camino::Utf8Path;
use object::read::macho::{FatArch, MachHeader, MachOFatFile32};
use object::{Endianness, FileKind, ReadCache, macho};

use super::read_binary;
use crate::base::{Arch, Known};

/// Empty for any other file, such as a script.
pub fn architectures(program: &Utf8Path) -> Known<Vec<Arch>> {
    let read = |data: &ReadCache<std::fs::File>| {
        let kinds = match FileKind::parse(data).ok()? {
            FileKind::MachOFat32 => {
                MachOFatFile32::parse(data).ok()?.arches().iter().map(FatArch::cputype).collect()
            }
            FileKind::MachO64 => {
                let header = macho::MachHeader64::<Endianness>::parse(data, 0).ok()?;
                vec![header.cputype(header.endian().ok()?)]
            }
            _ => return None,
        };
        let arch = |kind| match kind {
            macho::CPU_TYPE_X86_64 => Arch::X86_64,
            macho::CPU_TYPE_ARM64 => Arch::Aarch64,
            _ => Arch::Other,
        };
        Some(kinds.into_iter().map(arch).collect())
    };
    read_binary(program, |data| Ok(read(data).unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The two are an empty file, compiled by Clang 19 and joined by llvm-lipo.
    #[test]
    fn thin_universal_and_neither() {
        let of = |name: &str| architectures(&Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap();
        assert_eq!(of("tests/binaries/x86_64.macho"), [Arch::X86_64]);
        assert_eq!(of("tests/binaries/universal.macho"), [Arch::X86_64, Arch::Aarch64]);
        assert_eq!(of("Cargo.toml"), []);
    }
}

//! The user's flags for a compiler, one by one.

use crate::base::Os;

/// Parts of the flags with which nvcc is given architectures. Apple's compilers have an `-arch` too, with no `=`.
pub const NVCC_ARCHITECTURE_FLAGS: [&str; 4] = ["gencode", "generate-code", "-arch=", "gpu-architecture"];

/// One of the user's flags, with its argument if that is a separate word.
#[derive(Clone, Debug, PartialEq)]
pub struct Flag {
    pub words: Vec<String>,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Compile,
    /// A compile flag from `CMAKE_<LANG>_FLAGS_<CONFIG>`.
    BuildType,
    Link,
}

impl Flag {
    pub fn split(text: &str, role: Role, os: Os) -> Vec<Self> {
        Self::of_words(os.split_words(text).into_iter(), role)
    }

    pub fn of_words(mut words: impl Iterator<Item = String>, role: Role) -> Vec<Self> {
        const TAKE_A_WORD: &str = "/D /FI /I /U -B -D -F -I -L -U -Xassembler -Xclang -Xlinker -Xpreprocessor -arch -framework \
            -idirafter -imacros -include -iquote -isysroot -isystem -mllvm -target --param --sysroot \
            -Xcompiler -Xptxas -Xcudafe -Xfatbin -ccbin -gencode -t --compiler-options --generate-code --threads";
        let mut flags = Vec::new();
        while let Some(word) = words.next() {
            let argument = if TAKE_A_WORD.split(' ').any(|flag| flag == word) { words.next() } else { None };
            flags.push(Self { words: [word].into_iter().chain(argument).collect(), role });
        }
        flags
    }

    /// Whether it may enable or disable ISA extensions.
    pub fn selects_isa(&self) -> bool {
        ["-m", "/arch:", "-arch:"].iter().any(|start| self.words[0].starts_with(start))
    }

    /// Whether it chooses the target, assembler or host compiler, or turns off nvcc's check of that compiler.
    /// If a compile fails with such a flag, the tool is to blame and not the flag.
    pub fn selects_toolchain(&self) -> bool {
        ["-B", "-ccbin", "--target", "-target", "-allow-unsupported", "--allow-unsupported"]
            .iter()
            .any(|start| self.words[0].starts_with(start))
    }
}

impl std::fmt::Display for Flag {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.pad(&itertools::join(self.words.iter().map(|word| crate::base::shell_word(word)), " "))
    }
}

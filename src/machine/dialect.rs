//! The two styles of compiler command line: GCC's and MSVC's.

use super::Goal;
use crate::base::program_name;

/// In an MSVC command, everything after this goes to the linker.
pub const LINK_MARK: &str = "-link";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Gnu,
    Msvc,
}

impl Dialect {
    /// Decided by the name of the program, which may follow a launcher.
    pub fn of(command: &[String]) -> Self {
        let mut programs = command.iter().take(2).take_while(|word| !word.starts_with('-'));
        let is_msvc =
            programs.any(|word| is_msvc_name(word)) || command.iter().any(|word| word == "--driver-mode=cl");
        if is_msvc { Self::Msvc } else { Self::Gnu }
    }

    /// Translates one of buildprobe's own flags from GCC's spelling. `None` if there is no equivalent.
    pub fn spell(self, flag: &str) -> Option<String> {
        match flag {
            _ if self == Self::Gnu => Some(flag.into()),
            "-fopenmp" => Some("-openmp".into()),
            "-g" | "-shared" | "-fPIC" | "-lm" | "-ldl" | "-pthread" => None,
            _ if flag.starts_with("-Wl,") => None,
            // MSVC's oldest standard is C++14.
            "-std=c++98" | "-std=c++11" => None,
            _ => Some(flag.replace("-std=", "-std:")),
        }
    }

    /// The whole command that compiles `sources` as far as `goal`.
    pub fn command(self, command: &[String], sources: &[&str], goal: Goal) -> Vec<String> {
        let output: &[&str] = match (self, goal) {
            (Self::Gnu, Goal::Assembly) => &["-S", "-o", "probe.s"],
            (Self::Gnu, Goal::Object) => &["-c", "-o", "probe.o"],
            (Self::Gnu, Goal::Executable | Goal::Run) => &["-o", "probe.exe"],
            // MSVC has no separate assembler, so there is no need to stop before it.
            (Self::Msvc, Goal::Assembly | Goal::Object) => &["-nologo", "-c", "-Foprobe.obj"],
            (Self::Msvc, Goal::Executable | Goal::Run) => &["-nologo", "-Feprobe.exe"],
        };
        // Sources go before libraries, because a linker takes from a library only what earlier files need.
        let libraries = command.len() - command.iter().rev().take_while(|word| is_library(word)).count();
        let (before, after) =
            command.split_at(command.iter().position(|word| word == LINK_MARK).unwrap_or(libraries));
        let middle = output.iter().chain(sources).map(ToString::to_string);
        before.iter().cloned().chain(middle).chain(after.iter().cloned()).collect()
    }
}

pub fn is_msvc_name(program: &str) -> bool {
    let name = program_name(program);
    matches!(name.as_str(), "cl" | "icl" | "icx-cl") || name.starts_with("clang-cl")
}

pub fn is_library_file(word: &str) -> bool {
    let bare = word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    !word.starts_with('-')
        && [".so", ".a", ".dylib", ".tbd", ".lib"].iter().any(|ending| bare.ends_with(ending))
}

pub fn is_library(word: &str) -> bool {
    is_library_file(word) || word.starts_with("-l") && word != "-lineinfo"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_source_goes_before_what_is_for_the_linker() {
        let whole = |line: &str| {
            let command = Vec::from_iter(line.split(' ').map(String::from));
            Dialect::of(&command).command(&command, &["a.c"], Goal::Executable).join(" ")
        };
        assert_eq!(whole("cc -O2 /lib/libblas.so.3 -lm"), "cc -O2 -o probe.exe a.c /lib/libblas.so.3 -lm");
        assert_eq!(
            whole(r"ccache C:\VC\CL.EXE /O2 -link /DEBUG"),
            r"ccache C:\VC\CL.EXE /O2 -nologo -Feprobe.exe a.c -link /DEBUG"
        );
        assert_eq!(whole("nvcc -ccbin cl.exe"), "nvcc -ccbin cl.exe -o probe.exe a.c");
    }
}

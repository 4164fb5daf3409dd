//! The files and folders that a run of a tool rests on. `None` where they cannot all be named.

use std::collections::BTreeSet;
use std::io::Read;
use std::sync::Mutex;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::{Witnesses, optional_headers, stamp};
use crate::base::locked;
use crate::base::paths::with_origin;
use crate::base::setting::Overlay;
use crate::host;
use crate::host::files;
use crate::live::elf;

/// The loader's and the linker's, which no compiler prints.
const SEARCH_VARIABLES: [&str; 4] = ["PATH", "LD_LIBRARY_PATH", "LD_RUN_PATH", "LD_PRELOAD"];
/// GCC's collect2 chooses among these by itself. nvcc reads the last.
const UNPRINTED: [&str; 7] = ["ld", "real-ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold", "nvcc.profile"];

/// What a script calls cannot be known without running it.
fn is_script(program: &Utf8Path) -> bool {
    let mut start = [0; 2];
    let read = files::with_file(program, |mut file| file.read_exact(&mut start));
    read.is_err() || &start == b"#!"
}

/// Drivers that have turned out to start another, as ccache's links and Apple's /usr/bin/cc do.
static LAUNCHERS: Mutex<Witnesses> = Mutex::new(Witnesses::new());

pub fn is_launcher(program: &Utf8Path) -> bool {
    let is_known = locked(&LAUNCHERS).contains(program);
    is_known || is_script(program)
}

fn real(path: &Utf8Path) -> Option<Utf8PathBuf> {
    Some(files::entry(path).ok()??.real)
}

/// A shim of snap, mise or Scoop is small, or has another name behind its link.
pub fn of_program(program: &Utf8Path) -> Option<Witnesses> {
    let is_itself = real(program)?.file_stem()?.starts_with(program.file_stem()?);
    (is_itself && stamp(program)??.bytes > 1 << 20 && !is_script(program)).then(|| [program.into()].into())
}

/// What a compiler says of one run.
#[derive(Default)]
pub struct Account {
    /// The drivers that gave it. Each must show that it is no launcher, by naming itself in `plan`.
    pub drivers: Vec<Utf8PathBuf>,
    /// The text that was compiled.
    pub program: Vec<u8>,
    /// The output of `-###` or `--dryrun`.
    pub plan: String,
    /// The output of `-E -v`, which lists the folders of headers.
    pub search: String,
    /// The output of `-MD`.
    pub dependencies: String,
}

/// The words of each command in a plan.
pub fn steps(plan: &str) -> impl Iterator<Item = Vec<String>> {
    let commands = plan.lines().filter_map(|line| line.strip_prefix("#$ ").or(line.strip_prefix(' ')));
    let commands = commands.filter_map(shlex::split);
    commands.filter(|words| words.first().is_some_and(|program| !program.contains('=')))
}

/// Whatever could be a path: whole lines, words, and the parts of flags and lists.
fn paths_in(text: &str) -> impl Iterator<Item = Utf8PathBuf> {
    let words = text.lines().flat_map(|line| {
        let line = line.trim().trim_end_matches('\\');
        let words = shlex::split(line).unwrap_or_default();
        let is_list = words.first().is_some_and(|word| word.contains("PATH=")) || words.get(1).is_none();
        let whole =
            (is_list || Utf8Path::new(line).is_absolute() && !line.contains(" -")).then(|| line.into());
        words.into_iter().chain(whole)
    });
    let parts = words.flat_map(|word| {
        let parts = word.split(['=', ',', '@', ':']).map(String::from).collect_vec();
        [word].into_iter().chain(parts)
    });
    let bare = parts.map(|part| match part.get(..2) {
        Some("-I" | "-L" | "-B" | "-F") => part[2..].into(),
        _ => Utf8PathBuf::from(part),
    });
    bare.filter(|path| path.is_absolute())
}

/// The libraries that `program` loads from outside the system's folders.
fn own_libraries(program: &Utf8Path, library_path: &str) -> Option<Vec<Utf8PathBuf>> {
    let Some(tables) = elf::library(program).ok()? else { return Some(Vec::new()) };
    let program = real(program)?;
    let lists = tables.rpath.iter().chain(&tables.runpath).map(String::as_str).chain([library_path]);
    let folders = lists.flat_map(|list| list.split(':')).map(|folder| with_origin(folder, &program));
    let folders = folders.filter(|folder| folder.is_absolute());
    Some(folders.cartesian_product(&tables.needed).map(|(folder, name)| folder.join(name)).collect())
}

impl Account {
    /// Clang does not name what its configuration includes.
    fn hides_a_file(&self) -> bool {
        let mut files = self.plan.lines().filter_map(|line| line.strip_prefix("Configuration file: "));
        files.any(|file| files::read(file.into()).map_or(true, |text| text.contains(&b'@')))
    }

    /// Clang takes the newest GCC in a folder, and GCC prints a sysroot's folders without their links.
    fn chosen_from(&self) -> Vec<Utf8PathBuf> {
        let gcc = self.search.lines().filter_map(|line| line.strip_prefix("Selected GCC installation: "));
        let roots = steps(&self.plan).flatten().tuple_windows().filter_map(|(flag, folder)| {
            (flag == "-isysroot").then(|| Utf8Path::new(&folder).join("usr/include"))
        });
        gcc.flat_map(|folder| Utf8Path::new(folder).ancestors().take(3).map(Into::into))
            .chain(roots)
            .collect()
    }

    /// Each place where a header that `__has_include` asked for would count.
    fn optional(&self, headers: &Witnesses, folders: &[Utf8PathBuf]) -> Option<Witnesses> {
        let mut names = optional_headers::in_text(&[&self.program, self.plan.as_bytes()].concat())?;
        let mut places = Witnesses::new();
        // Some are only parts of a name with spaces.
        for header in
            headers.iter().filter(|header| stamp(header).flatten().is_some_and(|stamp| !stamp.is_folder))
        {
            let asked = optional_headers::in_text(&files::read(header).ok()?)?;
            places.extend(asked.iter().map(|name| header.with_file_name(name)));
            names.extend(asked);
        }
        places.extend(folders.iter().cartesian_product(&names).map(|(folder, name)| folder.join(name)));
        Some(places)
    }

    pub fn witnesses(&self, environment: &Overlay, scratch: &Utf8Path) -> Option<Witnesses> {
        let (scratch_name, is_folder) = (scratch.file_name()?, |path: &&Utf8PathBuf| {
            stamp(path).flatten().is_some_and(|stamp| stamp.is_folder)
        });
        let of = |text: &str| {
            Witnesses::from_iter(paths_in(text).filter(|path| !path.as_str().contains(scratch_name)))
        };
        let variable = |name: &str| environment.get(name).cloned().unwrap_or(host::variable(name));
        let variables = SEARCH_VARIABLES.iter().filter_map(|name| Some(format!("PATH={}", variable(name)?)));
        let (planned, headers) = (of(&self.plan), of(&self.dependencies));
        let mut all = &(&planned | &of(&self.search)) | &of(&variables.into_iter().join("\n"));
        let folders = all.iter().filter(is_folder).cloned().collect_vec();

        let homes = self
            .plan
            .lines()
            .filter_map(|line| Some(Utf8Path::new(line.strip_prefix("#$ _HERE_=")?).join("nvcc")));
        let named: Witnesses = planned.iter().cloned().chain(homes).filter_map(|path| real(&path)).collect();
        if let Some(launcher) =
            self.drivers.iter().find(|driver| real(driver).is_none_or(|real| !named.contains(&real)))
        {
            locked(&LAUNCHERS).insert(launcher.clone());
            return None;
        }
        all.extend(self.drivers.iter().cloned());

        // A program or a library may come from any of the folders. Their own stamps cover what is absent.
        let words = steps(&self.plan).collect_vec();
        let programs = words.iter().filter_map(|words| Utf8Path::new(&words[0]).file_name()).chain(UNPRINTED);
        let programs = programs.map(String::from);
        let present = |folders: &[Utf8PathBuf], names: BTreeSet<String>| {
            let paths = folders.iter().cartesian_product(&names).map(|(folder, name)| folder.join(name));
            paths.filter(|path| stamp(path).is_none_or(|stamp| stamp.is_some())).collect_vec()
        };
        let run =
            words.iter().map(|words| Utf8PathBuf::from(&words[0])).filter(|path| planned.contains(path));
        let programs = [present(&folders, programs.collect()), run.collect()].concat();
        let library_path = variable("LD_LIBRARY_PATH").unwrap_or_default();
        for program in programs.iter().chain(&self.drivers).filter(|program| !is_folder(program)).unique() {
            if is_script(program) {
                return None;
            }
            all.extend(own_libraries(program, &library_path)?);
        }
        let libraries = words.iter().flatten().filter_map(|word| word.strip_prefix("-l"));
        let libraries =
            libraries.flat_map(|name| ["so", "a", "dylib"].map(|ending| format!("lib{name}.{ending}")));

        // A new `sys/types.h` in an earlier folder changes only that folder's `sys`.
        let parents = headers.iter().filter_map(|header| header.parent()).unique().map(Into::into);
        let parents: Vec<Utf8PathBuf> = parents.collect();
        let relative = parents.iter().flat_map(|parent| {
            folders
                .iter()
                .filter_map(move |folder| parent.strip_prefix(folder).ok())
                .flat_map(Utf8Path::ancestors)
        });
        all.extend(present(&folders, libraries.collect()));
        // A name in quotes is first sought beside the header that includes it.
        all.extend(present(&[&folders[..], &parents].concat(), relative.map(ToString::to_string).collect()));
        all.extend(parents.into_iter().chain(self.optional(&headers, &folders)?));
        all.extend(programs.into_iter().chain(headers).chain(self.chosen_from()));
        all.insert("/etc/ld.so.cache".into());
        (!self.hides_a_file()).then_some(all)
    }
}

//! The libraries of a link line, and which library defines a symbol.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, ObjectSymbol, ReadCache};

use super::command::Command;
use super::graph::Graph;
use super::workspace::{Deadline, Workspace};
use crate::host::{files, tree};
use crate::knowledge::catalog::hints::HINTS;
use crate::machine::is_library_file;

pub fn real(path: &Utf8Path) -> Utf8PathBuf {
    files::entry(path).ok().flatten().map_or(path.into(), |entry| entry.real)
}

/// The symbols that a library defines and that hold `part`, as they are mangled.
pub fn symbols_with(library: &Utf8Path, part: &str) -> Vec<String> {
    let holds = |bytes: &[u8]| memchr::memmem::find(bytes, part.as_bytes()).is_some();
    let wanted = |name: &[u8]| holds(name).then(|| String::from_utf8_lossy(name).into_owned());
    let Ok(data) = tree::open(library).map(ReadCache::new) else { return Vec::new() };
    if let Ok(archive) = ArchiveFile::parse(&data) {
        return archive
            .symbols()
            .into_iter()
            .flatten()
            .flatten()
            .flatten()
            .filter_map(|symbol| wanted(symbol.name()))
            .collect();
    }
    // Reading each symbol's name costs a read of its own, so most libraries are ruled out by their strings.
    let may_hold = |file: &object::File<_>| {
        file.section_by_name(".dynstr").is_some_and(|strings| strings.data().is_ok_and(holds))
    };
    let Some(file) = object::File::parse(&data).ok().filter(may_hold) else { return Vec::new() };
    file.dynamic_symbols()
        .filter(|symbol| !symbol.is_undefined())
        .filter_map(|symbol| wanted(symbol.name_bytes().ok()?))
        .collect()
}

/// `symbol` is as the linker prints it without demangling.
fn defines(library: &Utf8Path, symbol: &str) -> bool {
    let name = symbol.split('@').next().unwrap_or_default();
    symbols_with(library, name).iter().any(|own| own == name)
}

/// The files that a link line names by their path, also inside `-Wl,`.
pub fn named(command: &Command) -> Vec<Utf8PathBuf> {
    let parts = command.words.iter().flat_map(|word| word.split(',')).map(|part| part.trim_matches('"'));
    parts.filter(|part| is_library_file(part)).map(|part| command.path(part)).unique().collect()
}

/// If an outside archive on the line defines it, a real link may have taken that member for an earlier object.
pub fn is_defined_on_line(command: &Command, symbol: &str, graph: &Graph) -> bool {
    let folders = command.values("-L").map(|folder| command.path(folder)).collect_vec();
    let by_name = command
        .values("-l")
        .cartesian_product(&folders)
        .map(|(name, folder)| folder.join(format!("lib{name}.a")));
    let mut archives = named(command).into_iter().chain(by_name).filter(|path| path.extension() == Some("a"));
    archives.any(|archive| graph.producer(&archive).is_none() && defines(&archive, symbol))
}

/// The folders in which the link looks for a `-l`, in their order.
pub fn search_path(command: &Command, workspace: &Workspace, deadline: Deadline) -> Vec<Utf8PathBuf> {
    let ask = Command {
        folder: command.folder.clone(),
        words: vec![command.program().into(), "-print-search-dirs".into()],
    };
    let output = workspace.run(&ask, deadline).map(|outcome| outcome.output).unwrap_or_default();
    let own =
        output.lines().filter_map(|line| line.strip_prefix("libraries: =")).flat_map(|list| list.split(':'));
    let folders =
        command.values("-L").map(|folder| command.path(folder)).chain(own.map(|folder| real(folder.into())));
    folders.filter(|folder| tree::exists(folder)).unique().collect()
}

/// The libraries that the linker really takes, as it lists them itself.
pub fn linked(command: &Command, workspace: &Workspace, deadline: Deadline) -> Vec<Utf8PathBuf> {
    let output = workspace.own_file("linked");
    let traced =
        workspace.run(&command.without(&["-o"]).with(["-Wl,--trace", "-o", output.as_str()]), deadline);
    let text = traced.map(|outcome| outcome.output).unwrap_or_default();
    // An older GNU ld writes `-lz (/usr/lib/libz.so)`.
    let files = text.lines().map(|line| {
        line.strip_suffix(')').and_then(|rest| rest.split_once(" (")).map_or(line, |(_, file)| file)
    });
    files
        .filter(|file| is_library_file(file) && !file.contains(": "))
        .map(|file| command.folder.join(file))
        .collect()
}

/// The libraries in these folders that define the symbol, each file once.
pub fn definers(
    folders: &[Utf8PathBuf],
    symbol: &str,
    deadline: Deadline,
) -> impl Iterator<Item = Utf8PathBuf> {
    let files = folders.iter().flat_map(|folder| {
        let names =
            tree::names(folder).into_iter().filter(|name| name.starts_with("lib") && is_library_file(name));
        names
            .sorted_by_key(|name| (name.ends_with(".a"), name.len(), name.clone()))
            .map(move |name| folder.join(name))
    });
    let files = files.filter(|file| !HINTS.wrapper_libraries.iter().any(|name| name == stem(file)));
    files
        .take_while(move |_| !deadline.has_passed())
        .unique_by(|file| real(file))
        .filter(move |file| defines(file, symbol))
}

/// `z` for `libz.so.1`.
pub fn stem(library: &Utf8Path) -> &str {
    let name = library.file_name().unwrap_or_default();
    let name = name.strip_prefix("lib").unwrap_or(name);
    name.split_once(".so").map(|(stem, _)| stem).or(name.strip_suffix(".a")).unwrap_or(name)
}

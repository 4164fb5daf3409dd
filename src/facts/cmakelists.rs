//! `cmakelists.`: what the project's own CMake files do.

use itertools::Itertools;

use super::Facts;
use crate::base::{Evidence, Known, Version, abridged, is_true};

use crate::model::{Build, Reading};
use crate::syntax::cmake::{CallPattern, Event, HasCxx, MissingDependency};

pub fn declare(facts: &mut Facts) {
    facts! { facts, "cmakelists";
        /// There are files to read.
        "is_read": Bool = |build| Reading::new(!build.cmakelists.outline()?.files.is_empty());
        /// All that the configure loads was read, but for CMake's own modules.
        "is_whole": Bool = |build| Reading::new(build.cmakelists.is_whole()?);
        /// They declare that option or cache variable.
        "declares('NAME')": Bool = |build, name| Reading::new(build.cmakelists.outline()?.declared.contains_key(name));
        /// That word stands in one of them, in any branch.
        "mentions('WORD')": Bool = |build, word| Reading::new(build.cmakelists.mentions(false)?.has(word));
        /// Its value at the end of the top folder, else as declared or given.
        "value('NAME')": Setting = |build, name| build.cmakelists.value(name)?;
        /// Such a command is certain.
        "calls('REGEX')": Bool = |build, pattern| calls(build, pattern, Certainty::Certain)?;
        /// Such a command is at least possible.
        "may_call('REGEX')": Bool = |build, pattern| calls(build, pattern, Certainty::Possible)?;
        /// The first language that is enabled, such as `CXX`.
        "first_language": Text = |build| {
            let outline = build.cmakelists.outline()?;
            Reading::new(outline.calls_to("enable_language").next().map(|event| event.what.arguments[0].to_string()).as_deref())
        };
        /// The highest `cmake_minimum_required` that is certain.
        "minimum": Version = |build| minimum(build)?;
        /// Demands for what CMake 4 removed that are certain.
        "needs_removed": List = |build| removed(build, Certainty::Certain)?;
        /// Those that are at least possible.
        "may_need_removed": List = |build| removed(build, Certainty::Possible)?;
        /// A fatal message that the configure is certain to reach; `''` if none.
        "refusal": Text = |build| fatal_error(build)?;
        /// A malformed condition or an undefined command that the configure is certain to reach; `''` if none.
        "invalid_command": Text = |build| invalid_command(build)?;
        /// Files that the project is certain to load or to compile, that the source lacks and that no command could make.
        "absent_files": List = |build| {
            let (outline, is_updated) = (build.configure.outline()?, build.request.command.updates_submodules);
            missing(build, "needed at", Certainty::Certain.among(&outline.missing_files).filter(|_| !is_updated).collect())?
        };
        /// What a `REQUIRED` search that is certain [will not find](commands.md#what-it-requires).
        "lacks": List = |build| dependencies(build, Certainty::Certain)?;
        /// How the configure's error about the first of those starts; `''` if that is not known.
        "lack_symptom": Text = |build| {
            let outline = build.configure.outline()?;
            let events = unwaived(build, Certainty::Certain.among(&outline.missing_dependencies).collect());
            Reading::new(events.first().and_then(|event| event.what.symptom.as_deref()))
        };
        /// The same, also where an earlier package could change that.
        "may_lack": List = |build| dependencies(build, Certainty::Possible)?;
        /// A syntax error in a file that is certain to be loaded; `''` if none.
        "syntax_error": Text = |build| syntax_error(build)?;
        /// The highest release of CUDA that a `REQUIRED` search is certain to ask for.
        "minimum_cuda": Version = |build| minimum_version(build, "CUDA(Toolkit)?")?;
        /// The same for Python.
        "minimum_python": Version = |build| minimum_version(build, "Python3?")?;
        /// False if all was read, no target has a source in C++, and no other project is built.
        "may_compile_cxx": Bool = |build| {
            let outline = build.cmakelists.outline()?;
            Reading::new(outline.calls_to("externalproject_add").next().is_some()
                || outline.targets.iter().any(|target| target.what.has_cxx != HasCxx::No) || !build.cmakelists.is_whole()?)
        };
        /// The first such command is certain, and no possible command of the second kind comes before it.
        "calls_before('REGEX', 'REGEX')": Bool = |build, first, second| calls_before(build, first, second)?;
        /// Empty submodules that hold one of the build's include folders.
        "searched_submodules": List = |build| super::submodules::on_include_path(build)?;
        /// Empty submodules from which a source of the build includes a header.
        "included_submodules": List = |build| super::submodules::included(build)?;
        /// Nothing that the configure loads could choose GPU architectures.
        "leaves_architectures": Bool = |build| Reading::new(leaves_architectures(build)?);
        /// The C++ standard that a target is certain to insist on, and the compiler lacks.
        "standard_lacking": List = |build| super::standard::lacking(build, Certainty::Certain)?;
        /// The same for a target that is at least possible, or that may be in a file which was not read.
        "may_lack_standard": List = |build| super::standard::lacking(build, Certainty::Possible)?;
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Certainty {
    Certain,
    Possible,
}

impl Certainty {
    pub fn among<T>(self, events: &[Event<T>]) -> impl Iterator<Item = &Event<T>> + Clone {
        events.iter().filter(move |event| event.is_certain || self == Self::Possible)
    }
}

fn calls(build: &Build, pattern: &str, certainty: Certainty) -> Known<Reading> {
    let outline = build.cmakelists.outline()?;
    let pattern = CallPattern::new(pattern);
    let event = certainty.among(&outline.calls).find(|event| pattern.fits(&event.what));
    let Some(event) = event else { return Ok(Reading::new(false)) };
    let subject = format!("{} {}", event.what.name, event.what.arguments.iter().take(1).join(""));
    let causes = build.cmakelists.causes_of(event)?.into_iter().filter(|(_, set)| is_true(&set.value));
    let reading = Reading::new(true).because(causes.map(|(name, setting)| setting.evidence(&name)));
    Ok(reading.because([build.cmakelists.locate(&subject, event)]))
}

fn minimum(build: &Build) -> Known<Reading> {
    let outline = build.cmakelists.outline()?;
    let highest = Certainty::Certain.among(&outline.minimum_versions).max_by_key(|event| &event.what);
    let evidence = highest.map(|event| build.cmakelists.locate("cmake_minimum_required", event));
    Ok(Reading::new(highest.map(|event| event.what.clone())).because(evidence))
}

fn removed(build: &Build, certainty: Certainty) -> Known<Reading> {
    let outline = build.cmakelists.outline()?;
    let events = certainty.among(&outline.removed_features);
    let evidence = events.clone().take(3).map(|event| build.cmakelists.locate(&event.what, event));
    Ok(Reading::list(events.map(|event| &event.what).unique()).because(evidence))
}

fn fatal_error(build: &Build) -> Known<Reading> {
    let outline = build.configure.outline()?;
    let mut events =
        outline.fatal_errors.iter().filter(|event| build.configure.is_sure_to_stop(event) == Ok(true));
    let Some(event) = build.configure.stop_in_settings()?.or(events.next().cloned()) else {
        return Ok(Reading::absent());
    };
    let text = Some(abridged(&event.what.to_string()))
        .filter(|text| !text.is_empty())
        .unwrap_or("(no message)".into());
    let mut reading = build.cmakelists.explain("FATAL_ERROR", &event)?;
    let detected = event.causes.iter().filter_map(|name| Some((name, build.configure.detected(name)?)));
    reading.evidence.extend(detected.map(|(name, value)| Evidence::new(name, value)));
    Ok(reading.with_value(text.as_str()))
}

fn syntax_error(build: &Build) -> Known<Reading> {
    let outline = build.configure.outline()?;
    let events = Certainty::Certain
        .among(&outline.syntax_errors)
        .unique_by(|event| &event.location.file)
        .collect_vec();
    let evidence = events.iter().map(|event| build.cmakelists.locate(event.what.as_str(), event));
    Ok(Reading::new(events.first().map(|event| event.what.as_str())).because(evidence))
}

fn invalid_command(build: &Build) -> Known<Reading> {
    let outline = build.configure.outline()?;
    let mut events = outline.invalid_commands.iter();
    match events.find(|event| build.configure.is_sure_to_stop(event) == Ok(true)) {
        Some(event) => {
            Ok(build.cmakelists.explain("reached at", event)?.with_value(abridged(&event.what).as_str()))
        }
        None => Ok(Reading::absent()),
    }
}

fn minimum_version(build: &Build, package: &str) -> Known<Reading> {
    let outline = build.configure.outline()?;
    let pattern = format!("find_package {package} .*REQUIRED");
    let pattern = CallPattern::new(&pattern);
    let required = outline.calls.iter().filter(|event| event.is_certain && pattern.fits(&event.what));
    let versions =
        required.filter_map(|event| Some((Version::leading(event.what.arguments[1].known()?)?, event)));
    let Some((version, event)) = versions.max_by_key(|(version, _)| version.clone()) else {
        return Ok(Reading::absent());
    };
    Ok(build.cmakelists.explain("required at", event)?.with_value(version))
}

fn calls_before(build: &Build, first: &str, second: &str) -> Known<Reading> {
    let outline = build.cmakelists.outline()?;
    let (first, second) = (CallPattern::new(first), CallPattern::new(second));
    let mut earlier = outline.calls.iter().take_while(|event| !second.fits(&event.what));
    Ok(Reading::new(earlier.any(|event| event.is_certain && first.fits(&event.what))))
}

fn leaves_architectures(build: &Build) -> Known<bool> {
    const CHOOSES: &str =
        r"(?i)CUDA_?ARCH|gencode|generate-code|-arch[ =]|gpu-architecture|arch_flags|(sm|compute)_[\d$]";
    let outline = build.cmakelists.outline()?;
    // Another project's package, such as Torch, may bring flags of its own.
    if !build.cmakelists.is_whole()? {
        return Ok(false);
    }
    let mut found = outline.files.iter().map(|file| build.checkout.files.matches(file, CHOOSES));
    found.try_fold(true, |leaves, found| Ok(leaves && found?.is_empty()))
}

fn dependencies(build: &Build, certainty: Certainty) -> Known<Reading> {
    let outline = build.configure.outline()?;
    let events = certainty.among(&outline.missing_dependencies);
    Ok(missing(build, "required at", unwaived(build, events.clone().collect()))?
        .lacking(events.map(|event| event.what.dependency.clone())))
}

/// Leaves out those that a waiver names, unless that is all of them and so the finding itself is waived.
fn unwaived<'e>(
    build: &Build,
    events: Vec<&'e Event<MissingDependency>>,
) -> Vec<&'e Event<MissingDependency>> {
    let is_left =
        |event: &&Event<MissingDependency>| !build.request.policy.names(event.what.dependency.name());
    let left = events.iter().copied().filter(is_left).collect_vec();
    if left.is_empty() { events } else { left }
}

/// Things that are not there, with where and why each is needed.
fn missing<T: ToString>(build: &Build, subject: &str, events: Vec<&Event<T>>) -> Known<Reading> {
    let events = events.into_iter().unique_by(|event| event.what.to_string()).collect_vec();
    let list = Reading::list(events.iter().map(|event| event.what.to_string()));
    events.iter().try_fold(list, |all, event| Ok(all.supported_by(build.cmakelists.explain(subject, event)?)))
}

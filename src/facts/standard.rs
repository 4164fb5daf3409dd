//! Whether the compiler has the C++ standard that a project's targets insist on.

use super::cmakelists::Certainty;
use crate::base::{Evidence, Known, Language, Setting};
use crate::machine::Dialect;
use crate::model::{Build, Reading};
use crate::syntax::cmake::{HasCxx, Outline, Value};

/// A standard's number, and where it is asked for.
type Demand = (String, Vec<Evidence>);

fn by_property(build: &Build, outline: &Outline, certainty: Certainty) -> Known<Vec<Demand>> {
    const NAME: &str = "CMAKE_CXX_STANDARD";
    let mut demands = Vec::new();
    let least = if certainty == Certainty::Certain { HasCxx::Yes } else { HasCxx::Maybe };
    for target in certainty
        .among(&outline.targets)
        .filter(|target| target.what.has_cxx >= least && target.what.is_standard_required)
    {
        let Some((number, location)) = &target.what.standard else { continue };
        if demands.iter().all(|(own, _)| own != number) {
            let own = location
                .as_ref()
                .map(|at| Setting { value: number.clone(), origin: build.project.origin_at(at) });
            let setting = own.or(build.settings.requested(NAME)?).map(|setting| setting.evidence(NAME));
            let place = build.cmakelists.locate(&format!("target {}", target.what.name), target);
            demands.push((number.clone(), setting.into_iter().chain([place]).collect()));
        }
    }
    if certainty == Certainty::Possible
        && !build.cmakelists.is_whole()?
        && build.cmakelists.value("CMAKE_CXX_STANDARD_REQUIRED")?.is_true()
    {
        let standard = build.cmakelists.value(NAME)?;
        demands.push((standard.text(), standard.evidence));
    }
    Ok(demands)
}

/// The newest of them, if the compiler accepts neither its final nor its draft name.
pub fn lacking(build: &Build, certainty: Certainty) -> Known<Reading> {
    let outline = build.cmakelists.outline()?;
    let insisted = by_property(build, &outline, certainty)?;
    // A header-only library asks nothing of the compiler until a target links it.
    let is_linked = |target: &Value| {
        outline
            .calls_to("target_link_libraries")
            .any(|call| call.what.arguments.iter().skip(1).any(|one| one == target))
    };
    let calls = outline.calls_to("target_compile_features").filter(|event| match &event.what.arguments[..] {
        [target, scope, ..] => event.is_certain && (scope != "INTERFACE" || is_linked(target)),
        _ => false,
    });
    let by_feature = calls.filter_map(|event| {
        let number = event.what.arguments.iter().find_map(|word| word.known()?.strip_prefix("cxx_std_"))?;
        Some((number.to_owned(), vec![build.cmakelists.locate(&event.what.name, event)]))
    });
    let drafts = [("17", "1z"), ("20", "2a"), ("23", "2b"), ("26", "2c")];
    let named = |(number, evidence)| Some((drafts.iter().find(|names| names.0 == number)?, evidence));
    let newest = insisted.into_iter().chain(by_feature).filter_map(named).max_by_key(|(names, _)| names.0);
    let Some(((names, evidence), compiler)) = newest.zip(build.toolchain.usable_compilers()?.pop()) else {
        return Ok(Reading::absent());
    };
    for name in [names.0, names.1] {
        // CMake falls back on /std:c++latest, and MSVC only warns about a standard that it lacks.
        if compiler.language != Language::Cxx
            || Dialect::of(&compiler.command) == Dialect::Msvc
            || compiler.compile_failure(&build.machine, "", &[format!("-std=c++{name}")])?.is_none()
        {
            return Ok(Reading::absent());
        }
    }
    let evidence = [evidence, vec![build.toolchain.evidence(Language::Cxx)?]].concat();
    Ok(Reading::list([format!("C++{}", names.0)]).because(evidence))
}

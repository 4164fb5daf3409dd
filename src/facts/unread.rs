//! Options that nothing will read, and what the user may have meant.

use itertools::Itertools;

use crate::base::pattern::matches;
use crate::base::{Fix, Known, Origin};
use crate::model::{Build, Reading};

pub fn unread_options(build: &Build) -> Known<Reading> {
    let outline = build.cmakelists.outline()?;
    let listed = build.profile.options.iter().filter(|(_, spec)| build.options.is_in_release(spec));
    let declared = outline.declared.keys().chain(listed.map(|(name, _)| name)).collect_vec();
    let exported = build
        .request
        .environment
        .iter()
        .filter(|(name, variable)| variable.value.is_some() && build.driver.forwards(name));
    let (mut names, mut reading) = (Vec::new(), Reading::new(false));
    for name in build.request.variables.names().chain(exported.map(|(name, _)| name)).unique() {
        let is_declared = build.profile.options.contains_key(name) || outline.declared.contains_key(name);
        let Some(setting) = build.settings.requested(name)?.filter(|_| !is_declared) else { continue };
        let distance =
            |other: &&&String| strsim::damerau_levenshtein(&name.to_uppercase(), &other.to_uppercase());
        let nearest = declared.iter().min_by_key(distance);
        let is_typo = nearest.is_some_and(|nearest| match name.starts_with("CMAKE_") {
            // Real names of CMake's differ by only a letter or two, as CMAKE_C_FLAGS and CMAKE_CXX_FLAGS do.
            true => {
                distance(&nearest) == 0
                    || distance(&nearest) == 1
                        && (nearest.starts_with(name.as_str()) || name.starts_with(nearest.as_str()))
            }
            false => distance(&nearest) <= 1 + usize::from(name.len() > 11),
        });
        let is_read_by_cmake = build.profile.read_by_cmake.iter().any(|pattern| {
            matches(name, &format!("^(?:{})$", pattern.0)).is_ok_and(|found| !found.is_empty())
        });
        let is_unread = match outline.files.is_empty() {
            _ if is_read_by_cmake && !is_typo => false,
            // A profile lists only some options, and a driver's own variables are in no CMake file.
            true => is_typo && build.profile.project.is_some() && !may_be_distinct_option(name, nearest),
            false
                if build.cmakelists.mentions(false)?.has(name)
                    || build.cmakelists.mentions(true)?.has(name) =>
            {
                false
            }
            // A computed name such as GGML_${backend} fits every typo too.
            false if build.cmakelists.mentions(true)?.may_read(name) => {
                is_typo && !may_be_distinct_option(name, nearest)
            }
            false => {
                is_typo
                    || !build.cmakelists.mentions(true)?.has_downloads(&outline)
                        && !matches!(setting.origin, Origin::Environment { .. })
                        && build.driver.flags.is_empty()
            }
        };
        if is_unread {
            let likely = nearest.filter(|nearest| {
                is_typo
                    || distance(nearest) * 3 <= name.len()
                        && is_read_by_cmake == nearest.starts_with("CMAKE_")
            });
            let text = likely.map(|meant| format!("did you mean {meant}?"));
            reading.fixes.extend(text.map(Fix::advice));
            reading.evidence.push(setting.evidence(name));
            names.push(name.clone());
        }
    }
    Ok(reading.with_value(names))
}

/// Real options often differ by a short last word or a digit, as USE_XPU and USE_MPS or WITH_AVX and WITH_AVX2 do.
fn may_be_distinct_option(name: &str, nearest: Option<&&String>) -> bool {
    let is_short = |name: &str| name.rsplit('_').next().is_some_and(|word| word.len() <= 3);
    nearest.is_some_and(|nearest| {
        !nearest.eq_ignore_ascii_case(name)
            && (is_short(name) && is_short(nearest) || name.contains(|c: char| c.is_ascii_digit()))
    })
}

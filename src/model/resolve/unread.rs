//! Options that nothing will read, and what the user may have meant.

use itertools::Itertools;

use super::{Build, Reading};
use crate::base::error::Known;
use crate::base::finding::{Cost, Fix};
use crate::base::setting::Origin;

impl Build<'_> {
    /// Names that the user gave, and that nothing will read.
    pub(super) fn unread_options(&self) -> Known<Reading> {
        let outline = self.outline()?;
        let declared = self
            .profile
            .content
            .options
            .iter()
            .filter(|(_, spec)| self.is_in_release(spec))
            .map(|(name, _)| name);
        let declared = outline.declared.keys().chain(declared).collect_vec();
        let exported = self
            .request
            .environment
            .iter()
            .filter(|(name, variable)| variable.value.is_some() && self.is_forwarded(name));
        let (mut names, mut reading) = (Vec::new(), Reading::new(false));
        for name in self
            .request
            .defines
            .keys()
            .chain(self.request.stored.keys())
            .chain(exported.map(|(name, _)| name))
            .unique()
        {
            let Some(setting) = self.requested(name)?.filter(|_| {
                !self.profile.content.options.contains_key(name) && !outline.declared.contains_key(name)
            }) else {
                continue;
            };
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
            let is_read_by_cmake = self.profile.content.read_by_cmake.iter().any(|pattern| {
                crate::base::pattern::matches(name, &format!("^(?:{})$", pattern.0))
                    .is_ok_and(|found| !found.is_empty())
            });
            let is_unread = match outline.files.is_empty() {
                _ if is_read_by_cmake && !is_typo => false,
                // A profile lists only some options, and a driver's own variables are in no CMake file.
                true => {
                    is_typo
                        && self.profile.content.project.is_some()
                        && !self.may_be_distinct_option(name, nearest)
                }
                false if self.mentions(false)?.has(name) || self.mentions(true)?.has(name) => false,
                // A computed name such as GGML_${backend} fits every typo too.
                false if self.mentions(true)?.may_read(name) => {
                    is_typo && !self.may_be_distinct_option(name, nearest)
                }
                false => {
                    is_typo
                        || !self.mentions(true)?.has_downloads(&outline)
                            && !matches!(setting.origin, Origin::Environment { .. })
                            && self.driver.flags.is_empty()
                }
            };
            if is_unread {
                let likely = nearest.filter(|nearest| {
                    is_typo
                        || distance(nearest) * 3 <= name.len()
                            && is_read_by_cmake == nearest.starts_with("CMAKE_")
                });
                let text = likely.map(|meant| format!("did you mean {meant}?"));
                reading.fixes.extend(text.map(|text| Fix { text, changes: Vec::new(), cost: Cost::Nothing }));
                reading.evidence.push(setting.evidence(name));
                names.push(name.clone());
            }
        }
        Ok(Reading { value: names.into(), ..reading })
    }

    /// Real options often differ by a short last word or a digit, as USE_XPU and USE_MPS or WITH_AVX and WITH_AVX2 do.
    fn may_be_distinct_option(&self, name: &str, nearest: Option<&&String>) -> bool {
        let is_short = |name: &str| name.rsplit('_').next().is_some_and(|word| word.len() <= 3);
        nearest.is_some_and(|nearest| {
            !nearest.eq_ignore_ascii_case(name)
                && (is_short(name) && is_short(nearest) || name.contains(|c: char| c.is_ascii_digit()))
        })
    }
}

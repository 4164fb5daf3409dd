//! What the linked libraries need in turn, and whether the linker and the loader will find it.

use camino::Utf8Path;
use itertools::Itertools;

use super::linking::{LOADER_PATH, Link, Linked, Place};
use super::trials::{declaration, flags_for};
use super::{Build, Reading, Selection};
use crate::base::error::Known;
use crate::base::finding::{Change, Cost, Evidence, Fix};
use crate::base::text::counted;
use crate::base::version::Version;
use crate::knowledge::catalog::sdks::Sdk;
use crate::knowledge::profile::condition::fact::Resolver;
use crate::machine::Library;

/// Every link has these, and glibc moves symbols between its own.
const ALWAYS_THERE: [&str; 8] =
    ["libc.", "libm.", "libdl.", "librt.", "libpthread.", "libutil.", "ld-", "libgcc_s."];

impl Build<'_> {
    /// The copy of a linked library whose needs are looked into at this stage.
    pub(super) fn taken(
        &self,
        link: &Link,
        stage: Resolver,
        item: &Linked,
    ) -> Known<Option<(Place, Library)>> {
        match stage {
            Resolver::Linker => Ok(link.checks_dependencies.then(|| (item.place(), item.library.clone()))),
            Resolver::Loader => self.first_library(&link.loader_order(), item.soname(), &item.library.abi),
        }
    }

    /// The file that is taken for `soname`, which the library at `consumer` needs.
    pub(super) fn provider(
        &self,
        link: &Link,
        stage: Resolver,
        consumer: &Utf8Path,
        library: &Library,
        soname: &str,
    ) -> Known<Option<Place>> {
        let folders = match (stage, link.linked.iter().find(|item| item.soname() == soname)) {
            (Resolver::Linker, Some(named)) => return Ok(Some(named.place())),
            (Resolver::Linker, None) => link.linker_order(consumer, library),
            (Resolver::Loader, Some(_)) => link.loader_order(),
            (Resolver::Loader, None) => link.loader_order_for(consumer, library),
        };
        Ok(self.first_library(&folders, soname, &library.abi)?.map(|(place, _)| place))
    }

    /// A stub has no file under its soname, and a toolkit's own run-time library is mostly linked statically.
    fn may_be_absent(&self, item: &Linked) -> Known<bool> {
        let real = self.machine.real(&item.hit.path)?;
        Ok(item.sdk.program.is_some() || real.file_name().is_some_and(|name| name.ends_with(".so")))
    }

    /// Needed libraries that are not found, or are found without the symbols that are needed of them.
    pub(super) fn unmet(&self, stage: Resolver) -> Known<Reading> {
        let (mut faults, mut reading) = (Vec::new(), Reading::new(false));
        let Some(link) = self.link()? else { return Ok(reading) };
        for item in &link.linked {
            let Some((consumer, library)) = self.taken(&link, stage, item)? else {
                if stage == Resolver::Loader && item.library.soname.is_some() && !self.may_be_absent(item)? {
                    faults.push(item.soname().into());
                    reading =
                        reading.because([item.place().evidence(), Evidence::new(item.soname(), "not found")]);
                }
                continue;
            };
            for soname in
                library.needed.iter().filter(|name| !ALWAYS_THERE.iter().any(|start| name.starts_with(start)))
            {
                let provider = match (soname.split('.').next(), stage) {
                    (Some("libstdc++"), Resolver::Linker) => match self.own_runtime()? {
                        Some((own, _)) => Some(own),
                        None => continue,
                    },
                    // The program's own libstdc++ is judged apart, and a build machine needs no driver.
                    (Some("libstdc++" | "libcuda"), Resolver::Loader) => continue,
                    _ => self.provider(&link, stage, &consumer.path, &library, soname)?,
                };
                let grounds = match &provider {
                    None => vec![Evidence::new(soname, "not found")],
                    Some(provider) => {
                        match &self.machine.missing_symbols(&consumer.path, soname, &provider.path)?[..] {
                            [] => continue,
                            missing => {
                                let text = format!(
                                    "that copy lacks {}, such as {}",
                                    counted(missing.len(), "symbol"),
                                    missing[0]
                                );
                                vec![provider.evidence(), Evidence::new("symbols", text)]
                            }
                        }
                    }
                };
                faults.push(format!("the {soname} that {} needs", item.sdk.title));
                reading = reading.because([consumer.evidence()]).because(grounds);
                reading.fixes.push(self.searching_first(&link, item.folder())?);
                reading.fixes.extend(self.selecting_fixes(item.sdk)?);
            }
        }
        Ok(Reading { value: faults.into(), ..reading })
    }

    /// The real file that is taken for `soname` when one of the project's own libraries needs it.
    pub(super) fn found_by(&self, stage: Resolver, soname: &str) -> Known<Reading> {
        let nothing = Ok(Reading::new(None::<bool>));
        let Some(link) = self.link()? else { return nothing };
        let abi = link.linked.first().map(|item| item.library.abi.clone()).unwrap_or_default();
        let folders = match stage {
            Resolver::Linker if !link.checks_dependencies => return Ok(Reading::new("not looked for")),
            Resolver::Linker => link.linker_order("".into(), &Library::default()),
            Resolver::Loader => link.loader_order(),
        };
        let Some((place, _)) = self.first_library(&folders, soname, &abi)? else { return nothing };
        let (listed, folder) = (self.path_list(LOADER_PATH)?, place.path.parent());
        let others = listed.iter().filter(|other| Some(Utf8Path::new(other)) != folder).collect_vec();
        let fix = (others.len() < listed.len()).then(|| Fix {
            text: format!("take {} out of it", folder.unwrap_or(&place.path)),
            changes: vec![Change::Env { name: LOADER_PATH.into(), value: others.iter().join(":") }],
            cost: Cost::Nothing,
        });
        Ok(Reading::new(self.machine.real(&place.path)?.as_str()).because([place.evidence()]).fixed_by(fix))
    }

    /// What the library says when asked for its CUDA. It opens its own parts for that, and they cuBLAS.
    fn answer_on_cuda(&self, sdk: &Sdk, selection: &Selection) -> Known<String> {
        let (Some(function), Some(compiler)) = (&sdk.cuda_function, self.usable_compilers()?.pop()) else {
            return Ok(String::new());
        };
        if selection.library.is_none() || self.is_cross()? {
            return Ok(String::new());
        }
        let program = format!(
            "#include <stdio.h>\n{}int main(void) {{ printf(\"%lu\\n\", (unsigned long){function}()); return 0; }}\n",
            declaration("size_t", function)
        );
        Ok(compiler.execute(self.machine, &program, &flags_for(sdk, selection, true))?.output)
    }

    /// The major release of CUDA that a library was built for, if it will say.
    pub(super) fn built_for(&self, sdk: &Sdk, selection: &Selection) -> Known<Option<Version>> {
        let library =
            selection.library.as_ref().map(|hit| self.machine.library(&hit.path)).transpose()?.flatten();
        let clues = library.map(|library| library.needed.join("\n")).unwrap_or_default()
            + "\n"
            + &self.answer_on_cuda(sdk, selection)?;
        let found = crate::base::pattern::matches(
            &clues,
            r"(?m)libcu(?:dart|blas|blasLt)\.so\.(\d+)|^(\d{1,2})\d{3}$",
        )?;
        Ok(found.first().and_then(|found| Version::leading(&found.groups.concat())))
    }

    pub(super) fn misses_its_cuda(&self, sdk: &Sdk, selection: &Selection) -> Known<Reading> {
        let found = crate::base::pattern::matches(
            &self.answer_on_cuda(sdk, selection)?,
            r"(libcublas\S*: cannot open shared object file)",
        )?;
        Ok(Reading::new(!found.is_empty())
            .because(found.iter().map(|found| Evidence::new("it says", &found.groups[0]))))
    }
}

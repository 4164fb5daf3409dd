//! An older libstdc++ in the way of the compiler's own. Where there is one, a real program is tried.

use camino::Utf8Path;

use super::linking::{Link, Place, own_places};
use super::{Build, Reading};
use crate::base::error::Known;
use crate::base::finding::{Cost, Evidence, Fix};
use crate::base::language::Language;
use crate::knowledge::catalog;
use crate::knowledge::profile::condition::fact::RuntimeFact;
use crate::machine::Library;
use crate::machine::trial::complaint;
use crate::model::compiler::Compiler;
use crate::syntax::flag::{Flag, Role};

pub const LINK_NAME: &str = "libstdc++.so";
const SONAME: &str = "libstdc++.so.6";

fn evidence(place: &Place, library: &Library) -> Evidence {
    let level = library.glibcxx.as_ref().map(|level| format!("GLIBCXX_{level}"));
    Evidence { subject: level.unwrap_or_default(), ..place.evidence() }
}

impl Build<'_> {
    fn cxx(&self) -> Known<Option<Compiler>> {
        Ok(self.usable_compilers()?.pop().filter(|compiler| compiler.language == Language::Cxx))
    }

    /// `None` too where it is a linker script, which links the newer parts in statically.
    pub(super) fn own_runtime(&self) -> Known<Option<(Place, Library)>> {
        let Some(compiler) = self.cxx()? else { return Ok(None) };
        let Some(file) = compiler.own_file(self.machine, LINK_NAME)? else { return Ok(None) };
        let place = Place { path: self.machine.real(&file)?, why: "the C++ compiler's own".into() };
        Ok(self.machine.library(&file)?.map(|library| (place, library)))
    }

    /// The RPATH of a Python that will load the result. It serves every module, and beats all else.
    fn python_run_path(&self) -> Known<Vec<Place>> {
        if !self.holds_if_given(&self.profile.content.python_module)? {
            return Ok(Vec::new());
        }
        let Some(python) = self.python()? else { return Ok(Vec::new()) };
        let program = self.machine.real(&python.executable)?;
        Ok(own_places(&self.machine.library(&program)?.unwrap_or_default().rpath, &program))
    }

    pub(super) fn runtime_fact(&self, fact: RuntimeFact) -> Known<Reading> {
        let healthy =
            Ok(Reading::new(matches!(fact, RuntimeFact::Links | RuntimeFact::Loads).then_some(true)));
        if !self.request.run_on.is_empty() || self.link()?.is_none() {
            return healthy;
        }
        let (Some(link), Some(mut compiler), Some((own, newest))) =
            (self.link()?, self.cxx()?, self.own_runtime()?)
        else {
            return healthy;
        };
        let older = |folders: &[Place], name: &str| {
            Known::Ok(
                self.first_library(folders, name, &newest.abi)?
                    .filter(|(_, found)| found.glibcxx < newest.glibcxx),
            )
        };
        let of_python =
            self.first_library(&self.python_run_path()?, SONAME, &newest.abi)?.map(|(place, _)| place);
        let python_folder = of_python
            .as_ref()
            .and_then(|place| Some(Place { path: place.path.parent()?.into(), ..place.clone() }));
        let order = [Vec::from_iter(python_folder.clone()), link.loader_order()].concat();
        let (linked, loaded) = (older(&link.searched, LINK_NAME)?, older(&order, SONAME)?);
        if linked.is_none() && loaded.is_none() {
            return healthy;
        }

        // Only a run shows what the compiler's own run path, LD_PRELOAD or a static link change.
        if let Some(folder) = &python_folder {
            let words = vec![format!("-Wl,--disable-new-dtags,-rpath,{}", folder.path)];
            compiler.flags.insert(0, Flag { words, role: Role::Link });
        }
        let flags = link.run_path.iter().map(|place| format!("-Wl,-rpath,{}", place.path));
        let flags: Vec<String> = flags.chain(["-pthread", "-ldl"].map(Into::into)).collect();
        let outcome = compiler.execute(self.machine, catalog::embedded("runtime.cpp"), &flags)?;
        let Some((place, library)) = (if outcome.ran { loaded } else { linked }) else { return healthy };
        let is_taken = match outcome.output.lines().last().filter(|_| outcome.succeeded) {
            Some(printed) => self.machine.real(printed.into())? == self.machine.real(&place.path)?,
            None => outcome.output.contains(if outcome.ran { SONAME } else { "undefined" }),
        };
        if !is_taken {
            return healthy;
        }
        let reading = match fact {
            RuntimeFact::IsOlder => Reading::new(true),
            RuntimeFact::Links => Reading::new(outcome.ran),
            RuntimeFact::Loads => Reading::new(outcome.succeeded),
        };
        let complaint =
            (!outcome.succeeded).then(|| Evidence::new("a small program", complaint(&outcome.output)));
        let fix = self.own_runtime_first(&link, &own.path, outcome.ran, python_folder.is_some())?;
        Ok(reading
            .because([evidence(&own, &newest), evidence(&place, &library)])
            .because(complaint)
            .fixed_by([fix]))
    }

    fn own_runtime_first(&self, link: &Link, own: &Utf8Path, links: bool, in_python: bool) -> Known<Fix> {
        let folder = own.parent().unwrap_or(own);
        let changes = match (links, in_python) {
            (true, false) => return self.searching_first(link, folder),
            // Not a change: exported for the build too, it would break conda's own tools.
            (true, true) => {
                let text = format!("run Python with LD_PRELOAD={own}");
                return Ok(Fix { text, changes: Vec::new(), cost: Cost::Nothing });
            }
            (false, _) => {
                let file = self
                    .cxx()?
                    .map(|compiler| compiler.own_file(self.machine, LINK_NAME))
                    .transpose()?
                    .flatten();
                let folder = file.as_deref().and_then(Utf8Path::parent).unwrap_or(folder);
                vec![self.adding_linker_flags(&crate::base::text::shell_word(&format!("-L{folder}")))?]
            }
        };
        Ok(Fix { text: "take the compiler's own copy".into(), changes, cost: Cost::Nothing })
    }
}

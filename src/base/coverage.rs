//! How far a deep check looked. It is the JSON key `deep`, whose keys are never renamed or removed.

use super::{Stage, json_types};

json_types! {
    #[derive(Clone, Debug, Default)]
    pub struct Coverage {
        pub configure: Configured,
        /// Why there is no verdict on the build, if there is none.
        pub incomplete: Option<String>,
        /// Why nothing was tried after a configure that passed, if nothing was.
        pub not_built: Option<String>,
        /// What else the user's command would do.
        pub left_out: Vec<String>,
        /// The compilers in the build's real commands.
        pub compilers: Vec<String>,
        pub flag_sets: Tally,
        /// The project's own commands. Those that a compile or a link waits for are run.
        pub generators: Tally,
        pub files: Tally,
        pub links: Tally,
        /// The linked programs and libraries that were shown to the loader.
        pub loads: Tally,
        /// The sources that were compiled, in the order in which they were chosen.
        pub compiled: Vec<String>,
        pub skipped: Vec<Skipped>,
        pub enforced: Confinement,
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[serde(rename_all = "lowercase")]
    pub enum Configured { Passed, Failed, #[default] Undecided }

    #[derive(Clone, Copy, Debug, Default)]
    pub struct Tally {
        pub tried: usize,
        pub total: usize,
    }

    #[derive(Clone, Debug)]
    pub struct Skipped {
        pub of: Work,
        pub count: usize,
        pub reason: String,
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    #[serde(rename_all = "snake_case")]
    pub enum Work { FlagSets, Files, Links, Loads }

    /// What the system kept the project's commands from doing.
    #[derive(Clone, Copy, Debug, Default)]
    pub struct Confinement {
        /// Writing outside the scratch folder.
        pub writes: bool,
        pub network: bool,
    }
}

impl Coverage {
    /// Whether anything was tried that could fail at this stage.
    pub fn has_tried(&self, stage: Stage) -> bool {
        match stage {
            Stage::Configure => self.configure == Configured::Passed,
            Stage::Silent => self.configure == Configured::Passed && self.incomplete.is_none(),
            Stage::Compile => self.files.tried > 0,
            Stage::Link => self.links.tried > 0,
            Stage::Run => self.loads.tried > 0,
        }
    }

    /// A sentence to follow another, or nothing.
    pub fn remark_on_left_out(&self) -> String {
        if self.left_out.is_empty() {
            String::new()
        } else {
            format!(" Not tried: {}.", self.left_out.join("; "))
        }
    }

    pub fn skip(&mut self, work: Work, reason: &str) {
        match self.skipped.iter_mut().find(|skipped| skipped.of == work && skipped.reason == reason) {
            Some(skipped) => skipped.count += 1,
            None => self.skipped.push(Skipped { of: work, count: 1, reason: reason.into() }),
        }
    }
}

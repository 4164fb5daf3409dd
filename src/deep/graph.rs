//! The steps that the build would run, and what each needs first.

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::base::{Known, Unknown, tidy};
use crate::host::tree;
use crate::syntax::build_file::{Action, BuildFile, Source, Step, makefile, ninja};
use crate::syntax::command::Goal;

use super::workspace::Workspace;

/// An index into `Graph::steps`.
pub type StepId = usize;

pub struct Graph {
    /// Each comes after all that it needs.
    pub steps: Vec<Step>,
    /// For each step, those that make its inputs.
    pub inputs: Vec<Vec<StepId>>,
    /// For each step, those that are only ordered before it.
    pub after: Vec<Vec<StepId>>,
    producers: HashMap<Utf8PathBuf, StepId>,
    /// Ninja refuses to start while an input is missing. Make looks only when it gets there.
    pub checks_inputs_first: bool,
}

impl Graph {
    pub fn load(workspace: &Workspace, generator: &str, goal: &Goal) -> Known<Self> {
        let read = |path: &Utf8Path| {
            tree::read_text(path).map_err(|error| Unknown(format!("cannot read {path}: {error}")))
        };
        let (folder, os) = (&workspace.build, workspace.os);
        // An editor's generator, such as `CodeBlocks - Ninja`, is cached without its first part.
        let file = match (generator, &goal.configuration) {
            ("Ninja Multi-Config", Some(name)) => {
                ninja::parse(folder, &format!("build-{name}.ninja"), os, &read)?
            }
            ("Ninja" | "Ninja Multi-Config", _) => ninja::parse(folder, "build.ninja", os, &read)?,
            ("Unix Makefiles", _) if cfg!(unix) => makefile::parse(folder, &read)?,
            _ => {
                return Err(Unknown(format!(
                    "the build files of {generator} are not read; those of Ninja are"
                )));
            }
        };
        // Installing, testing and packaging are never tried, but each first builds the default target.
        let means_default =
            |name: &String| ["all", "install", "install/strip", "test", "package"].contains(&name.as_str());
        let named =
            goal.targets.iter().filter(|name| !means_default(name)).map(|name| tidy(&folder.join(name)));
        let has_defaults = goal.targets.is_empty() || goal.targets.iter().any(means_default);
        let goals = named.chain(file.defaults.iter().filter(|_| has_defaults).cloned()).collect_vec();
        Self::of(file, &goals, generator.starts_with("Ninja"))
    }

    pub fn of_whole(file: BuildFile) -> Known<Self> {
        let goals = file.defaults.clone();
        Self::of(file, &goals, false)
    }

    fn of(file: BuildFile, goals: &[Utf8PathBuf], checks_inputs_first: bool) -> Known<Self> {
        let all = producers(&file.steps);
        let find = |goal: &Utf8PathBuf| {
            let unknown =
                || Unknown(format!("the build has no target {}", goal.file_name().unwrap_or_default()));
            all.get(goal).copied().ok_or_else(unknown)
        };
        let order = in_order(&file.steps, &all, goals.iter().map(find).try_collect()?);
        let mut steps = file.steps.into_iter().map(Some).collect_vec();
        let steps = order.into_iter().filter_map(|id| steps[id].take()).collect_vec();
        let producers = producers(&steps);
        // Leaving out the edges to later steps breaks any cycle.
        let edges = |paths_of: fn(&Step) -> &Vec<Utf8PathBuf>| {
            let earlier = |(id, step)| {
                let makers = paths_of(step).iter().filter_map(|path| producers.get(path).copied());
                makers.filter(|maker| *maker < id).unique().collect()
            };
            steps.iter().enumerate().map(earlier).collect()
        };
        let (inputs, after) = (edges(|step| &step.inputs), edges(|step| &step.after));
        Ok(Self { steps, inputs, after, producers, checks_inputs_first })
    }

    pub fn producer(&self, path: &Utf8Path) -> Option<StepId> {
        self.producers.get(path).copied()
    }

    pub fn ids(&self, is_wanted: impl Fn(Action) -> bool) -> Vec<StepId> {
        self.steps.iter().positions(|step| is_wanted(step.action)).collect()
    }

    /// The compiles of the project's sources, without those of precompiled headers.
    pub fn compiles(&self) -> Vec<(StepId, Source)> {
        let compile = |(id, step): (StepId, &Step)| match (step.action, step.outputs[0].extension()) {
            (_, Some("gch" | "pch")) => None,
            (Action::Compile(source), _) if !step.inputs.is_empty() => Some((id, source)),
            _ => None,
        };
        self.steps.iter().enumerate().filter_map(compile).collect()
    }

    pub fn source(&self, compile: StepId) -> &Utf8Path {
        &self.steps[compile].inputs[0]
    }

    /// The steps that `edges` lead to from `start`, directly or not, in the order of the build.
    pub fn closure<I: IntoIterator<Item = StepId>>(
        &self,
        start: StepId,
        edges: impl Fn(StepId) -> I,
    ) -> Vec<StepId> {
        let (mut is_seen, mut open) = (vec![false; start + 1], vec![start]);
        while let Some(id) = open.pop() {
            open.extend(edges(id).into_iter().filter(|next| !std::mem::replace(&mut is_seen[*next], true)));
        }
        is_seen.into_iter().positions(|is_seen| is_seen).collect()
    }

    /// Whether a `PRE_LINK` or `POST_BUILD` command runs before or with the step. Those are never tried, and
    /// may write any file.
    pub fn follows_hook(&self, step: StepId) -> bool {
        let earlier = self.closure(step, |id| self.inputs[id].iter().chain(&self.after[id]).copied());
        earlier.into_iter().chain([step]).any(|id| self.steps[id].has_hooks)
    }

    /// The steps whose results go into a link: objects, libraries and what those are made of.
    pub fn linked_into(&self, link: StepId) -> Vec<StepId> {
        let is_container =
            |id: StepId| matches!(self.steps[id].action, Action::Phony | Action::Archive | Action::Link(_));
        self.closure(link, |id| self.inputs[id].iter().copied().filter(move |_| is_container(id)))
    }
}

fn producers(steps: &[Step]) -> HashMap<Utf8PathBuf, StepId> {
    let mut producers = HashMap::new();
    for (id, step) in steps.iter().enumerate() {
        step.outputs.iter().for_each(|output| _ = producers.entry(output.clone()).or_insert(id));
    }
    producers
}

/// All that the goals need, each step after its own prerequisites.
fn in_order(steps: &[Step], producers: &HashMap<Utf8PathBuf, StepId>, goals: Vec<StepId>) -> Vec<StepId> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; steps.len()]);
    let mut open = goals.into_iter().rev().map(|id| (id, false)).collect_vec();
    while let Some((id, is_expanded)) = open.pop() {
        if is_expanded {
            order.push(id);
        } else if !std::mem::replace(&mut is_seen[id], true) {
            let needed = steps[id].after.iter().chain(&steps[id].inputs).rev();
            open.push((id, true));
            open.extend(needed.filter_map(|path| Some((*producers.get(path)?, false))));
        }
    }
    order
}

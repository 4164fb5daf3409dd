//! The stages after a configure that passed: flags, generators, compiles, links and the loader.

use std::borrow::Borrow;
use std::time::Duration;

use camino::Utf8PathBuf;
use itertools::Itertools;

use super::compiles::Compiles;
use super::executor::Executor;
use super::flags::Flags;
use super::generators::{Generators, is_another_build};
use super::graph::StepId;
use super::links::Links;
use super::origins::Origins;
use super::reach::Survey;
use super::workspace::Deadline;
use super::{compile_cause, inputs, leads, link_cause, load, processors, sample};
use crate::base::{Coverage, Stage, Tally, Unknown, Work, counted};
use crate::host::progress;
use crate::model::{Fault, FaultKind, Observed};
use crate::syntax::build_file::{Action, Artifact};

/// The stages other than compiling have as long as the budget, but no less than this.
const LEAST_TIME: Duration = Duration::from_secs(10);
const MOST_ROUNDS: usize = 5;

#[derive(Clone, Copy)]
pub struct Budget {
    pub time: Duration,
    /// Time that the suspects and the cover leave is spent on the other files.
    pub is_spent_whole: bool,
}

impl Budget {
    fn for_other_stage(self) -> Deadline {
        Deadline::after(self.time.max(LEAST_TIME))
    }
}

pub fn run(executor: &Executor, origins: &Origins, budget: Budget, observed: &mut Observed) {
    let graph = executor.graph;
    observed.faults.extend(inputs::faults(graph, origins));
    let flags = Flags::try_all(executor, budget.for_other_stage());
    let (faults, refused): (Vec<_>, Vec<_>) =
        flags.faults(executor, origins, budget.for_other_stage()).into_iter().unzip();
    observed.faults.extend(faults);
    let generators = Generators::run(executor, budget.for_other_stage());

    progress::stage("choosing files".into());
    let survey = Survey::take(executor, &flags);
    let compiles = Compiles::new(executor, &generators, &flags, &survey, &refused.concat());
    let all = graph.compiles().into_iter().map(|(id, _)| id).collect_vec();
    let sample = sample::choose(
        &all.iter().copied().filter(|id| compiles.is_candidate(*id)).collect_vec(),
        graph,
        &flags,
        &survey,
    );
    let mut order =
        if budget.is_spent_whole { [sample.telling, sample.rest].concat() } else { sample.telling };
    let deadline = Deadline::after(budget.time);
    compiles.run("compiling", &order, deadline);

    let for_links = budget.for_other_stage();
    let dropped = observed.faults.iter().filter(|fault| fault.kind == FaultKind::LinkItem);
    let dropped = dropped.map(|fault| Utf8PathBuf::from(&fault.subject)).collect_vec();
    let links = link_and_follow_up(&compiles, &dropped, &mut order, for_links);
    progress::stage("looking for causes".into());
    observed.faults.extend(generators.faults(origins, budget.for_other_stage()));
    observed.faults.extend(inputs::missing_programs(executor, origins, budget.for_other_stage()));
    observed.faults.extend(compile_cause::faults(&compiles, &order, origins, budget.for_other_stage()));
    observed.faults.extend(link_cause::faults(&links, executor, origins, budget.for_other_stage()));
    observed.isa = processors::instruction_sets(executor, &flags, &survey, origins);
    observed.gpu_code = processors::gpu_code(executor, &flags, budget.for_other_stage());
    observed.gpu_leads = if observed.gpu_code.is_empty() { Vec::new() } else { leads::of_gpu_code(origins) };
    observed.has_other_build = graph.steps.iter().any(is_another_build);
    observed
        .coverage
        .left_out
        .extend(observed.has_other_build.then(|| "another build that this one starts".into()));
    observed.peak_memory =
        executor.peak_memory().map(|(bytes, id)| (bytes, executor.workspace.short(graph.source(id))));

    let coverage = &mut observed.coverage;
    let not_chosen = "it would show no new flags, header or call; --budget spends more time";
    coverage.compilers = flags.sets.iter().map(|set| set.evidence().to_string()).unique().collect();
    coverage.flag_sets = tally(coverage, Work::FlagSets, flags.sets.iter().map(|set| set.outcome.as_ref()));
    let custom = graph.ids(|action| action == Action::Custom);
    let has_run = |id: &&StepId| matches!(executor.result(**id), Some(Ok(_)));
    coverage.generators = Tally { tried: custom.iter().filter(has_run).count(), total: custom.len() };
    coverage.files = tally(coverage, Work::Files, all.iter().map(|id| compiles.was_tried(*id, not_chosen)));
    let compiled = order.iter().chain(&all).unique().filter(|id| compiles.was_tried(**id, "").is_ok());
    coverage.compiled = compiled.map(|id| executor.workspace.short(graph.source(*id))).collect();
    let linked = graph.ids(|action| matches!(action, Action::Link(_)));
    let is_alike = Unknown("another link has the same libraries".into());
    coverage.links = tally(
        coverage,
        Work::Links,
        linked.iter().map(|id| match links.result(*id) {
            Some(result) => result.as_ref(),
            None => Err(&is_alike),
        }),
    );
    try_loading(executor, &links, origins, budget.for_other_stage(), observed);

    if all.iter().all(|id| executor.is_built(*id)) {
        observed.cleared.push(Stage::Compile);
        observed.cleared.extend(linked.iter().all(|id| executor.is_built(*id)).then_some(Stage::Link));
    }
    let is_strict = |id: &&StepId| {
        flags.set_of(**id).is_some_and(|set| {
            set.command.words.iter().any(|word| word.starts_with("-Werror") || word == "/WX")
        })
    };
    let untried = all.iter().filter(is_strict).filter(|id| compiles.was_tried(**id, "").is_err()).count();
    let note = || {
        Fault::new(FaultKind::UntriedWerror, counted(untried, "file"), "")
            .because(origins.source_of("-Werror"))
    };
    observed.faults.extend((untried > 0).then(note));
}

/// A link may ask for a few more files to settle a complaint. Those are added to `order`.
fn link_and_follow_up<'a>(
    compiles: &'a Compiles<'a>,
    dropped: &'a [Utf8PathBuf],
    order: &mut Vec<StepId>,
    deadline: Deadline,
) -> Links<'a> {
    let mut links = Links::run(compiles, dropped, deadline);
    for _ in 1..MOST_ROUNDS {
        let asked = links.tried().flat_map(|(_, linked)| linked.follow_ups.iter().copied());
        let more = asked.unique().filter(|id| compiles.is_candidate(*id)).collect_vec();
        if more.is_empty() || deadline.has_passed() || links.tried().any(|(_, linked)| linked.fails()) {
            break;
        }
        compiles.run("compiling for a link", &more, deadline);
        order.extend(more);
        if !deadline.has_passed() {
            links = Links::run(compiles, dropped, deadline);
        }
    }
    links
}

fn try_loading(
    executor: &Executor,
    links: &Links,
    origins: &Origins,
    deadline: Deadline,
    observed: &mut Observed,
) {
    let is_loaded = |id: &StepId| {
        matches!(executor.graph.steps[*id].action, Action::Link(Artifact::Executable | Artifact::Shared))
    };
    let linked = links
        .tried()
        .filter(|(_, linked)| linked.exists && !linked.fails())
        .map(|(id, _)| id)
        .filter(is_loaded)
        .collect_vec();
    let (build, run_on) = (origins.build, &origins.build.request.run_on);
    let is_for_elsewhere =
        build.target.is_cross() != Ok(false) || !run_on.cpus.is_empty() || !run_on.gpus.is_empty();
    let results = executor.side_by_side("loading", &linked, |id| match is_for_elsewhere {
        true => Err(Unknown("it is for another machine".into())),
        false => load::problems(executor, *id, deadline),
    });
    let coverage = &mut observed.coverage;
    coverage.loads = tally(coverage, Work::Loads, results.iter().map(|result| result.as_ref()));
    let found = linked
        .into_iter()
        .zip(results)
        .flat_map(|(id, problems)| problems.into_iter().flatten().map(move |one| (id, one)));
    observed.faults.extend(load::faults(found.collect(), executor, origins));
}

fn tally<T>(
    coverage: &mut Coverage,
    work: Work,
    results: impl Iterator<Item = Result<T, impl Borrow<Unknown>>>,
) -> Tally {
    let mut tally = Tally::default();
    for result in results {
        tally.total += 1;
        match result {
            Ok(_) => tally.tried += 1,
            Err(reason) => coverage.skip(work, &reason.borrow().0),
        }
    }
    tally
}

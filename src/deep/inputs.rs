//! Finds the files that a step needs, which do not exist and which no step makes.

use itertools::Itertools;

use super::graph::Graph;
use super::origins::Origins;
use crate::base::Evidence;
use crate::host::tree;
use crate::model::{Fault, FaultKind};
use crate::syntax::build_file::Action;

const MOST_FAULTS: usize = 5;

pub fn faults(graph: &Graph, origins: &Origins) -> Vec<Fault> {
    let workspace = origins.workspace;
    let steps = graph.steps.iter().filter(|step| step.action != Action::Phony);
    let inputs = steps
        .flat_map(|step| step.inputs.iter().map(move |input| (input, step)))
        .unique_by(|(input, _)| *input);
    // By the time that Make gets to it, some command may have written it without saying so.
    let may_appear = |path| !graph.checks_inputs_first && workspace.mirror.holds(path);
    let missing = inputs
        .filter(|(input, _)| graph.producer(input).is_none() && !may_appear(input) && !tree::exists(input));
    let fault = |(input, step): (&camino::Utf8PathBuf, &crate::syntax::build_file::Step)| {
        let fault = Fault::new(FaultKind::Input, input.as_str(), workspace.short(&step.outputs[0]));
        let has_folder = input.parent().is_some_and(tree::exists);
        origins.explain_flag(
            fault.because((!has_folder).then(|| Evidence::new("its folder", "does not exist either"))),
            input.as_str(),
        )
    };
    missing.take(MOST_FAULTS).map(fault).collect()
}

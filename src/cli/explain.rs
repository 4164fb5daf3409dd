use camino::Utf8PathBuf;
use clap::Args;
use itertools::Itertools;

use super::input::{load_profile, read_layer};
use super::output;
use crate::base::error::{Error, Result};
use crate::base::text::suggestion;
use crate::check::diagnosis::diagnose;
use crate::host::files;
use crate::knowledge::profile::built_in_layers;
use crate::live::ThisMachine;
use crate::machine::Machine;
use crate::report::{diagnosis, manual};

#[derive(Args)]
pub struct Arguments {
    /// A finding's code, such as cublas-cublaslt-mismatch
    #[arg(required_unless_present = "log", conflicts_with = "log")]
    code: Option<String>,
    /// Find the cause of a failed build in its log; - reads standard input
    #[arg(long, value_name = "FILE")]
    log: Option<Utf8PathBuf>,
    /// Look only in this profile [default: in every built-in one]
    #[arg(long, value_name = "NAME|FILE.toml")]
    profile: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let layers = match &arguments.profile {
        Some(name) => load_profile(vec![read_layer(&Machine::new(ThisMachine), name)?], None)?.layers,
        None => built_in_layers().cloned().collect(),
    };
    if let Some(path) = &arguments.log {
        let diagnosis = files::stream(path).and_then(|stream| diagnose(stream, &layers));
        let diagnosis = diagnosis.map_err(|error| Error::new(format!("cannot read {path}: {error}")))?;
        return output::print(&diagnosis::diagnosis(&diagnosis, &layers))
            .map(|()| !diagnosis.causes.is_empty());
    }
    let rules = layers.iter().flat_map(|layer| layer.content.rules.iter().map(move |rule| (layer, rule)));
    let code = arguments.code.as_deref().unwrap_or_default().to_lowercase();
    let variants = rules.clone().filter(|(_, rule)| *rule.code.get_ref() == code).collect_vec();
    if variants.is_empty() {
        let advice = suggestion(&code, rules.map(|(_, rule)| rule.code.get_ref()));
        return Err(Error::new(format!("unknown finding code `{code}`")).help(advice));
    }
    output::print(&manual::rule(&code, &variants)).map(|()| true)
}

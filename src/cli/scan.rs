use camino::Utf8PathBuf;
use clap::{Args, ValueEnum};

use super::input::RequestArguments;
use super::output;
use crate::base::error::Result;
use crate::check::inventory::Inventory;
use crate::check::recommend::recommend;
use crate::check::repair::Repairer;
use crate::report::human::Detail;
use crate::report::{human, json, scan};

#[derive(Args)]
pub struct Arguments {
    /// As JSON it is a snapshot
    #[arg(long, default_value = "human")]
    format: Format,
    /// Write to a file
    #[arg(short, long, value_name = "FILE")]
    output: Option<Utf8PathBuf>,
    #[command(flatten)]
    request: RequestArguments,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Human,
    Json,
}

pub fn run(arguments: &Arguments, detail: Detail) -> Result<()> {
    let inputs = arguments.request.load()?;
    let build = inputs.build()?;
    let inventory = Inventory::take(&build, detail == Detail::Verbose)?;
    let file = arguments.output.as_deref();
    match arguments.format {
        Format::Human => output::deliver_styled(&scan::scan(&inventory), file),
        Format::Json => {
            // A rehearsal puts all that `check` and `recommend` ask into the record.
            let repairer = Repairer::new(inputs.build()?);
            human::check(&repairer.judge(&[]).build, &repairer.verdict(&[]), Detail::Verbose, false);
            recommend(&repairer);
            output::deliver(json::scan(&inventory, &build.machine.record()), file)
        }
    }
}

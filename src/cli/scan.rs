use camino::Utf8PathBuf;
use clap::{Args, ValueEnum};

use super::input::RequestArguments;
use super::output;
use crate::base::Result;
use crate::check::inputs::Depth;
use crate::check::inventory::Inventory;
use crate::check::recommend::find_repairs;
use crate::check::repair::Repairer;
use crate::check::report::{Parts, Report};
use crate::report::human::Detail;
use crate::report::{json, scan};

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
    let build = arguments.request.load(Depth::Quick)?;
    let inventory = Inventory::take(&build, detail == Detail::Verbose)?;
    let file = arguments.output.as_deref();
    match arguments.format {
        Format::Human => output::deliver_styled(&scan::scan(&inventory), file),
        Format::Json => {
            // Running `check` and `recommend` puts all the answers that they need into the snapshot.
            let repairer = Repairer::new(build.clone());
            Report::new(&repairer, Parts::VERBOSE, false);
            find_repairs(&repairer);
            output::deliver(json::scan(&inventory, &build.machine.record()), file)
        }
    }
}

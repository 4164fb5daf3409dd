use camino::Utf8PathBuf;
use clap::Subcommand;

use super::output;
use crate::base::{Result, counted, printable};
use crate::check::inputs::{load_profile, read_layer, stored_request};
use crate::check::manual::describe_profile;
use crate::knowledge::profile::{built_in_layers, parse_file};
use crate::live::ThisMachine;
use crate::machine::Machine;
use crate::model::Checkout;
use crate::report::manual;

#[derive(Subcommand)]
pub enum Command {
    /// List the built-in profiles
    List,
    /// Print a profile's file
    Show { name: String },
    /// Check a profile or a buildprobe.toml for mistakes
    Validate { file: Utf8PathBuf },
}

pub fn run(command: &Command) -> Result<()> {
    match command {
        Command::List => {
            output::print(&manual::profiles(&Vec::from_iter(built_in_layers().map(describe_profile))))
        }
        Command::Show { name } => output::deliver(&*read_layer(&Machine::new(ThisMachine), name)?.text, None),
        Command::Validate { file } => {
            let layer = parse_file(file, Machine::new(ThisMachine).strict_text(file)?)?;
            let beside = Checkout::new(layer.beside("."), Machine::new(ThisMachine), true);
            let profile = load_profile(vec![layer], Some(&beside), &beside.files)?;
            let request = stored_request(&profile, &beside.files, &beside.files)?;
            let (settings, rules) =
                (counted(request.variables.stored.len(), "setting"), counted(profile.rules.len(), "rule"));
            let text = format!("{file} is valid: {settings}, and {rules} of the profile {}", profile.name);
            output::print(&(printable(&text) + "\n"))
        }
    }
}

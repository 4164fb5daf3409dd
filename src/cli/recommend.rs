use camino::{Utf8Path, Utf8PathBuf};
use clap::{Args, ValueEnum};

use super::input::RequestArguments;
use super::output;
use crate::error::{Error, Result};
use crate::finding::Cost;
use crate::host::files;
use crate::profile::Severity;
use crate::repair::{recommend, repaired, verdict_with_fixes};
use crate::report::flags::{self, FlagsFile, SIGNATURE};
use crate::report::human::{self, Detail};
use crate::report::json;
use crate::resolve::Build;
use crate::text::{counted, printable};

#[derive(Args)]
pub struct Arguments {
    /// [default: by the name of --output, else by how the project is built]
    #[arg(long)]
    format: Option<Format>,
    /// Write to a file
    #[arg(short, long, value_name = "FILE")]
    output: Option<Utf8PathBuf>,
    /// Overwrite a file that buildprobe did not write
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    request: RequestArguments,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// For `cmake -C FILE`
    Cmake,
    /// For `. FILE`
    Sh,
    Json,
}

impl Arguments {
    fn format(&self, build: &Build) -> Format {
        let by_name = self
            .output
            .as_deref()
            .and_then(Utf8Path::extension)
            .and_then(|ending| Format::from_str(ending, true).ok());
        self.format.or(by_name).unwrap_or(if build.driver.environment_only {
            Format::Sh
        } else {
            Format::Cmake
        })
    }

    fn refuse_foreign_file(&self) -> Result<()> {
        let Some(file) = self.output.as_deref().filter(|_| !self.force) else { return Ok(()) };
        let old = files::read(file).unwrap_or_default();
        let start = String::from_utf8_lossy(&old[..old.len().min(80)]);
        if old.is_empty() || start.contains(SIGNATURE) || start.contains(r#""kind": "recommend""#) {
            return Ok(());
        }
        Err(Error::new(format!("{file} exists, and buildprobe did not write it"))
            .help("pass --force to overwrite it"))
    }
}

pub fn run(arguments: &Arguments, detail: Detail) -> Result<bool> {
    arguments.refuse_foreign_file()?;
    let inputs = arguments.request.load()?;
    let mut build = inputs.build()?;
    let format = arguments.format(&build);
    if matches!(format, Format::Sh) && build.driver.environment_only {
        build = build.with_request(build.exported_request());
    }
    let Some(repairs) = recommend(&build) else {
        output::remark(&human::check(&build, &verdict_with_fixes(&build), Detail::Quiet, false));
        output::remark("\nNo change of options makes this build work, so nothing was written.\n");
        return Ok(false);
    };
    let remaining = verdict_with_fixes(&repaired(&build, &repairs));
    let FlagsFile { mut text, mut cautions } = match format {
        Format::Cmake => flags::cmake(&build, &repairs),
        Format::Sh => flags::sh(&build, &repairs),
        Format::Json => FlagsFile { text: json::recommend(&repairs, &remaining), cautions: Vec::new() },
    };
    if !remaining.unchecked.is_empty() && !matches!(format, Format::Json) {
        text += &format!("\n# {} could not be checked.\n", counted(remaining.unchecked.len(), "rule"));
    }
    output::deliver(&text, arguments.output.as_deref())?;

    let overridden = repairs.iter().filter(|repair| repair.cost == Cost::Request);
    cautions.extend(
        overridden.map(|repair| format!("{} is not as you asked ({})", repair.change.name(), repair.why)),
    );
    human::unchecked(&remaining).for_each(|paragraph| output::remark(&paragraph));
    cautions.iter().for_each(|caution| output::remark(&format!("warning: {}\n", printable(caution))));
    if detail > Detail::Quiet {
        let warnings = remaining.findings.iter().filter(|finding| finding.counts_as(Severity::Warning));
        warnings.for_each(|finding| output::remark(&human::finding(finding)));
    }
    Ok(true)
}

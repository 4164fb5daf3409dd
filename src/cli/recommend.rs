use camino::{Utf8Path, Utf8PathBuf};
use clap::{Args, ValueEnum};

use super::input::RequestArguments;
use super::output;
use crate::base::error::{Error, Result};
use crate::base::finding::{Cost, Severity};
use crate::base::platform::Os;
use crate::base::text::{counted, printable, stray_byte};
use crate::check::recommend::{changes_of, recommend};
use crate::check::repair::Repairer;
use crate::host::files;
use crate::model::resolve::Build;
use crate::report::flags::{FlagsFile, SIGNATURE, Shell};
use crate::report::human::Detail;
use crate::report::{flags, human, json};

#[derive(Args)]
#[command(after_help = "Examples:
  buildprobe recommend -DWITH_GPU=ON -o flags.cmake
  buildprobe recommend --run-on node1.json --run-on node2.json -o CMakeUserPresets.json
  buildprobe recommend -- CMAKE_ARGS=-DGGML_CUDA=on pip install llama-cpp-python")]
pub struct Arguments {
    /// The kind of file [default: by the name of --output, else by how the project is built]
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

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// For `cmake -C FILE`
    Cmake,
    /// A CMakeUserPresets.json
    Presets,
    /// For `. FILE`
    Sh,
    #[value(alias = "ps1")]
    Powershell,
    /// CMake's arguments, or the whole command of any other driver
    #[value(alias = "txt")]
    Args,
    Json,
}

impl Arguments {
    fn format(&self, build: &Build) -> Format {
        let by_name = |file: &Utf8Path| match file.as_str().to_lowercase().ends_with("presets.json") {
            true => Some(Format::Presets),
            false => Format::from_str(file.extension()?, true).ok(),
        };
        self.format.or(self.output.as_deref().and_then(by_name)).unwrap_or(match &build.driver {
            driver
                if !driver.scripts.is_empty()
                    || build.driver_name == "pip" && build.request.tool.is_some() =>
            {
                Format::Args
            }
            driver if driver.python && build.machine.os() == Ok(Os::Windows) => Format::Powershell,
            driver if driver.python || driver.environment_only => Format::Sh,
            _ if build.request.preset.is_some() => Format::Presets,
            _ => Format::Cmake,
        })
    }

    /// Plain arguments have no room for a signature, so only the same text counts as ours.
    fn refuse_foreign_file(&self, text: &str) -> Result<()> {
        let Some(file) = self.output.as_deref().filter(|_| !self.force) else { return Ok(()) };
        let old = match files::read(file) {
            Err(error)
                if files::entry(file).is_ok_and(|entry| entry.is_some_and(|entry| entry.kind.is_file())) =>
            {
                return Err(Error::new(format!("cannot read {file} to see who wrote it: {error}"))
                    .help("pass --force to overwrite it"));
            }
            old => old.unwrap_or_default(),
        };
        let start = String::from_utf8_lossy(&old[..old.len().min(120)]);
        let has_other_presets = serde_json::from_slice::<serde_json::Value>(&old)
            .is_ok_and(|file| !file["configurePresets"][1].is_null());
        let is_signed =
            start.contains(SIGNATURE) && !has_other_presets || start.contains(r#""kind": "recommend""#);
        if old.is_empty() || is_signed || old == text.as_bytes() {
            return Ok(());
        }
        Err(Error::new(format!("{file} exists, and does not bear buildprobe's mark"))
            .help("pass --force to overwrite it"))
    }
}

pub fn run(arguments: &Arguments, detail: Detail) -> Result<bool> {
    let ending = arguments.output.as_deref().and_then(Utf8Path::extension).map(str::to_lowercase);
    if arguments.format.is_none() && matches!(ending.as_deref(), Some("bat" | "cmd")) {
        return Err(
            Error::new("there is no format for cmd").help("write a .ps1 or a .cmake file, or give --format")
        );
    }
    let inputs = arguments.request.load()?;
    let mut build = inputs.build()?;
    let format = arguments.format(&build);
    if matches!(format, Format::Sh | Format::Powershell | Format::Args) && build.driver.environment_only {
        build = build.with_request(build.exported_request());
    }
    let repairer = Repairer::new(build.with_request(build.request.clone()));
    let Some(mut recommendation) = recommend(&repairer) else {
        output::remark(&human::check(&build, &repairer.verdict(&[]), Detail::Quiet, false));
        output::remark("\nNo change of options makes this build work, so nothing was written.\n");
        return Ok(false);
    };
    let remaining = repairer.verdict(&changes_of(&recommendation.changes));
    let mut warnings = recommendation.remarks.clone();
    recommendation.remarks.extend(
        (!remaining.unchecked.is_empty())
            .then(|| format!("{} could not be checked.", counted(remaining.unchecked.len(), "rule"))),
    );
    let FlagsFile { text, cautions } = match format {
        Format::Cmake => flags::cmake(&build, &recommendation),
        Format::Presets => flags::presets(&build, &recommendation),
        Format::Sh => flags::script(Shell::Posix, &build, &recommendation),
        Format::Powershell => flags::script(Shell::PowerShell, &build, &recommendation),
        Format::Args => flags::arguments(&build, &recommendation),
        Format::Json => {
            FlagsFile { text: json::recommend(&build, &recommendation, &remaining), ..FlagsFile::default() }
        }
    };
    arguments.refuse_foreign_file(&text)?;
    let is_json = matches!(format, Format::Json | Format::Presets);
    output::deliver(
        if is_json { text.into_bytes() } else { stray_byte::restore(&text) },
        arguments.output.as_deref(),
    )?;

    for repair in &recommendation.changes {
        if repair.cost == Cost::Request {
            warnings.push(format!("{} is not as you asked ({})", repair.change.name(), repair.why));
        } else if format == Format::Args && detail > Detail::Quiet {
            output::remark(&format!("# {}: {}\n", printable(repair.change.name()), printable(&repair.why)));
        }
    }
    human::unchecked(&remaining).for_each(|paragraph| output::remark(&paragraph));
    warnings
        .iter()
        .chain(&cautions)
        .for_each(|warning| output::remark(&format!("warning: {}\n", printable(warning))));
    if detail > Detail::Quiet {
        let warnings = remaining.findings.iter().filter(|finding| finding.counts_as(Severity::Warning));
        warnings.for_each(|finding| output::remark(&human::finding(finding)));
    }
    Ok(true)
}

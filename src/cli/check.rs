use camino::Utf8PathBuf;
use clap::{Args, ValueEnum};

use super::input::RequestArguments;
use super::output;
use crate::base::error::Result;
use crate::check::repair::Repairer;
use crate::report::human::Detail;
use crate::report::{github, human, json, junit, markdown, sarif};

#[derive(Args)]
#[command(after_help = "Examples:
  buildprobe check -- cmake -B build -DGGML_CUDA=ON
  buildprobe check ~/src/Paddle -DWITH_GPU=ON
  USE_CUDA=1 buildprobe check --profile pytorch --project-version 2.4
  buildprobe check -DENABLE_AVX2=ON --run-on x86-64-v2")]
pub struct Arguments {
    /// Fail on warnings and unchecked rules too
    #[arg(long)]
    strict: bool,
    /// The form of the report
    #[arg(long, default_value = "human")]
    format: Format,
    /// Write the report to a file as well
    #[arg(short, long, value_name = "FILE")]
    output: Option<Utf8PathBuf>,
    #[command(flatten)]
    request: RequestArguments,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Human,
    Json,
    Sarif,
    Junit,
    Github,
    Markdown,
}

pub fn run(arguments: &Arguments, detail: Detail) -> Result<bool> {
    let strict = arguments.strict;
    let inputs = arguments.request.load()?;
    let repairer = Repairer::new(inputs.build()?);
    let (judged, verdict) = (repairer.judge(&[]), repairer.verdict(&[]));
    let build = &judged.build;
    let for_people = human::check(build, &verdict, detail, strict);
    let file = arguments.output.as_deref();
    if file.is_some() {
        output::print(&for_people)?;
    }
    let text = match arguments.format {
        Format::Human => return output::deliver_styled(&for_people, file).map(|()| verdict.passes(strict)),
        Format::Json => json::check(build, &verdict, strict),
        Format::Sarif => sarif::check(build, &verdict),
        Format::Junit => junit::check(build, &verdict, strict),
        Format::Github => github::check(build, &verdict, strict),
        Format::Markdown => markdown::check(build, &verdict, strict),
    };
    output::deliver(&text, file)?;
    Ok(verdict.passes(strict))
}

//! Turns the arguments that describe a build, and the files that they name, into a request.

use camino::{Utf8Path, Utf8PathBuf};
use clap::Args;
use serde::Deserialize;
use serde::de::IntoDeserializer;

use super::build_command::{BuildCommand, Source, profile_of};
use crate::base::error::{Error, Result};
use crate::base::finding::Severity;
use crate::base::paths::EntryKind;
use crate::base::platform::{Cpu, Gpu, Gpus};
use crate::base::setting::{Define, Origin, Setting, parse_define};
use crate::base::text::line_at;
use crate::base::version::Version;
use crate::host;
use crate::knowledge::catalog::cpus;
use crate::knowledge::profile;
use crate::knowledge::profile::{GENERIC, Layer, Profile, is_file_name};
use crate::live::ThisMachine;
use crate::machine::Machine;
use crate::machine::snapshot::Snapshot;
use crate::model::checkout::{Basis, Checkout, Release};
use crate::model::request::Request;
use crate::model::resolve::Build;
use crate::syntax::command::{Tool, unknown_program};

const TEAM_FILE: &str = "buildprobe.toml";

#[derive(Args)]
#[command(next_help_heading = "The build")]
pub struct RequestArguments {
    /// The project's source folder
    #[arg(default_value = ".")]
    source: Utf8PathBuf,
    /// Set an option, as with CMake
    #[arg(short = 'D', value_name = "NAME[:TYPE]=VALUE", value_parser = parse_define)]
    defines: Vec<Define>,
    /// The project's profile [default: detected from the source]
    #[arg(long, value_name = "NAME|FILE.toml")]
    profile: Option<String>,
    /// The project's release [default: read from the source]
    #[arg(long, value_name = "VERSION")]
    project_version: Option<Version>,
    /// How the build is started, such as cmake or setup.py [default: the project's own way]
    #[arg(long, value_name = "NAME")]
    driver: Option<String>,
    /// A configure preset of the source folder
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,
    /// The build folder, whose CMakeCache.txt may override the request
    #[arg(short = 'B', value_name = "BUILD_DIR")]
    build_folder: Option<Utf8PathBuf>,
    /// How many jobs the build will run
    #[arg(short = 'j', value_name = "JOBS", value_parser = clap::value_parser!(u64).range(1..))]
    jobs: Option<u64>,
    /// Where the result must run, such as x86-64-v2, haswell, sm_80 or gfx90a [default: the build machine]
    #[arg(long, value_name = "TARGET|FILE.json")]
    run_on: Vec<String>,
    /// Judge this snapshot from `scan`, not this machine
    #[arg(long, value_name = "FILE.json")]
    machine: Option<Utf8PathBuf>,
    /// List a finding without failing on it
    #[arg(long, value_name = "CODE")]
    allow: Vec<String>,
    /// Make a finding an error, a warning or a note
    #[arg(long, value_name = "CODE=LEVEL", value_parser = parse_severity)]
    severity: Vec<(String, Severity)>,
    /// The cmake, setup.py or pip command that you would run; it is only read
    #[arg(last = true, value_name = "BUILD COMMAND")]
    command: Vec<String>,
}

fn parse_severity(text: &str) -> Result<(String, Severity), String> {
    let (code, level) = text.split_once('=').ok_or("write CODE=error, CODE=warning or CODE=note")?;
    let severity = Severity::deserialize(level.to_lowercase().into_deserializer());
    Ok((code.into(), severity.map_err(|error: serde::de::value::Error| error.to_string())?))
}

pub struct Inputs {
    profile: Profile,
    checkout: Checkout,
    machine: Machine,
    release: Option<Release>,
    request: Request,
}

pub fn read_layer(files: &Machine, name: &str) -> Result<Layer> {
    if is_file_name(name, "toml") {
        profile::parse_file(name.into(), files.strict_text(name.into())?)
    } else {
        profile::built_in(name)
    }
}

fn read_snapshot(path: &Utf8Path) -> Result<Machine> {
    Ok(Machine::new(Snapshot::parse(path.as_str(), &Machine::new(ThisMachine).strict_text(path)?)?))
}

/// A file that names no parent extends the project of the checkout.
pub fn load_profile(mut tops: Vec<Layer>, checkout: Option<&Checkout>) -> Result<Profile> {
    if tops.first().is_none_or(|top| !top.is_built_in && top.content.extends.is_none()) {
        let is_own_project = tops.first().is_some_and(|top| top.content.project.is_some());
        let detected = checkout.filter(|_| !is_own_project).map(Checkout::project).transpose()?.flatten();
        tops.insert(0, detected.map_or_else(|| profile::built_in(GENERIC), Ok)?);
    }
    Profile::load(tops, &|path| {
        checkout.map_or(&Machine::new(ThisMachine), |checkout| &checkout.files).strict_text(path)
    })
}

/// The request that a profile's files hold.
pub fn stored_request(profile: &Profile, machine: &Machine) -> Result<Request> {
    let allow = profile.content.allow.iter().map(|code| code.get_ref().clone()).collect();
    let mut request = Request { allow, driver: profile.content.driver.clone(), ..Request::default() };
    request
        .severities
        .extend(profile.content.severity.iter().map(|(code, severity)| (code.get_ref().clone(), *severity)));
    for layer in &profile.layers {
        for (name, value) in &layer.content.set {
            let origin = Origin::File {
                path: layer.path.clone(),
                line: line_at(&layer.text, value.span().start),
                preset: None,
            };
            request.stored.insert(name.clone(), Setting { value: value.get_ref().for_cmake(), origin });
        }
        if let Some(targets) = &layer.content.run_on {
            let set = set_run_on(&mut request, &targets.get_ref().0, &layer.beside(""), machine);
            set.map_err(|error| layer.blame(error, targets.span()))?;
        }
    }
    Ok(request)
}

/// Snapshots are named from `folder`.
fn set_run_on(request: &mut Request, names: &[String], folder: &Utf8Path, machine: &Machine) -> Result<()> {
    (request.run_on, request.run_on_gpus) = (Vec::new(), Vec::new());
    for name in names {
        if is_file_name(name, "json") {
            let other = read_snapshot(&folder.join(name))?;
            let cpu = other.cpu().map_err(|unknown| Error::new(format!("{name}: {}", unknown.0)))?;
            request.run_on.push(Cpu { name: format!("{name}: {}", cpu.name), ..cpu });
            request.run_on_gpus.extend(other.gpus().map(|mut gpus| {
                gpus.devices.iter_mut().for_each(|gpu| gpu.name = format!("{name}: {}", gpu.name));
                Gpus { machine: Some(name.clone()), ..gpus }
            }));
        } else if name.eq_ignore_ascii_case("native") {
            request.run_on.push(machine.cpu()?);
            request.run_on_gpus.extend(machine.gpus());
        } else if let Some(gpu) = Gpu::named(name) {
            request.run_on_gpus.push(Gpus { devices: vec![gpu], ..Gpus::default() });
        } else {
            let refused = |advice| {
                Error::new(format!("unknown CPU `{name}`"))
                    .help(format!("{advice} (a GPU is written like sm_80 or gfx90a)"))
            };
            request.run_on.push(cpus::named(name).map_err(refused)?);
        }
    }
    Ok(())
}

impl RequestArguments {
    pub fn load(&self) -> Result<Inputs> {
        profile::parse_shared_ahead();
        let folder = host::current_folder()
            .map_err(|error| Error::new(format!("cannot read the current folder: {error}")))?;
        let machine = self.machine.as_deref().map_or_else(|| Ok(Machine::new(ThisMachine)), read_snapshot)?;
        self.load_on(machine, Machine::new(ThisMachine), folder)
    }

    pub fn load_on(&self, machine: Machine, files: Machine, folder: Utf8PathBuf) -> Result<Inputs> {
        if files.entry(&self.source)?.is_none_or(|entry| entry.kind != EntryKind::Folder) {
            let advice = match profile::built_in(self.source.as_str()) {
                Ok(layer) => format!("to check without a checkout, write --profile {}", layer.name),
                Err(_) => "SOURCE is the folder that holds the top CMakeLists.txt".into(),
            };
            return Err(Error::new(format!("{} is not a folder", self.source)).help(advice));
        }
        let command = (!self.command.is_empty())
            .then(|| BuildCommand::read(&self.command, &machine, &files, &folder, &self.source))
            .transpose()?;
        let (checkout, of_package, version) = self.checkout(command.as_ref(), files)?;
        let named = self.profile.as_deref().map(|name| read_layer(&checkout.files, name)).transpose()?;
        let layers = match named {
            Some(file) if !file.is_built_in => {
                [Vec::from_iter(of_package), self.layers(&checkout, Some(file))?].concat()
            }
            named => self.layers(&checkout, named.or(of_package))?,
        };
        let profile = load_profile(layers, Some(&checkout))?;
        let release =
            match self.project_version.clone().or(version).or(profile.content.project_version.clone()) {
                Some(version) => Some(Release { span: version.into(), basis: Basis::Given }),
                None => profile
                    .content
                    .project
                    .as_ref()
                    .map(|project| checkout.release(project))
                    .transpose()?
                    .flatten(),
            };

        let mut request =
            Request { started_in: folder.clone(), folder, ..stored_request(&profile, &machine)? };
        request.build_folder = self.build_folder.clone();
        request.driver =
            self.driver.clone().or(self.preset.as_ref().map(|_| "cmake".into())).or(request.driver);
        command.iter().try_for_each(|command| command.describe(&mut request, &profile))?;
        let later_preset = command.and_then(|command| command.invocation.later_preset);
        let mut inputs = Inputs { profile, checkout, machine, release, request };
        inputs.request = inputs.build()?.with_arguments(self.preset.as_deref(), later_preset.as_ref())?;
        self.override_with_own(&mut inputs)?;
        Ok(inputs)
    }

    /// The source tree; for a package that pip will download, its profile and release instead.
    fn checkout(
        &self,
        command: Option<&BuildCommand>,
        files: Machine,
    ) -> Result<(Checkout, Option<Layer>, Option<Version>)> {
        let root = match command.map(|command| (&command.source, command.has_project(&files))) {
            Some((Source::Package { name, version }, _)) => {
                let profile = profile_of(name);
                let version = version.clone().filter(|_| profile.is_some());
                return Ok((Checkout::new(".".into(), files, false), profile, version));
            }
            Some((Source::Folder(root), false)) if self.profile.is_none() => {
                let advice =
                    "run buildprobe where you would run the command; with no checkout, add --profile";
                return Err(match command.map(|command| &command.invocation.tool) {
                    Some(Tool::Script(script, _)) => unknown_program(script.as_str()),
                    _ => Error::new(format!("the command's source folder {root} holds no project"))
                        .help(advice),
                });
            }
            Some((Source::Folder(root), _)) => root.clone(),
            None => self.source.clone(),
        };
        Ok((Checkout::new(root, files, true).of_whole_project()?, None, None))
    }

    /// buildprobe's own arguments have the last word.
    fn override_with_own(&self, Inputs { request, profile, machine, .. }: &mut Inputs) -> Result<()> {
        self.defines.iter().for_each(|define| request.define(define.clone(), Origin::CommandLine));
        request.jobs = self.jobs.or(request.jobs);
        if !self.run_on.is_empty() {
            set_run_on(request, &self.run_on, "".into(), machine)?;
        }
        for code in self.allow.iter().chain(self.severity.iter().map(|(code, _)| code)) {
            profile
                .check_code(code)
                .map_err(|advice| Error::new(format!("unknown finding code `{code}`")).help(advice))?;
        }
        request.allow.extend_from_slice(&self.allow);
        request.severities.extend(self.severity.clone());
        Ok(())
    }

    fn layers(&self, checkout: &Checkout, named: Option<Layer>) -> Result<Vec<Layer>> {
        if !checkout.has(TEAM_FILE)? {
            return Ok(Vec::from_iter(named));
        }
        let path = checkout.root.join(TEAM_FILE);
        let mut team = read_layer(&checkout.files, path.strip_prefix(".").unwrap_or(&path).as_str())?;
        Ok(match named {
            None => vec![team],
            // The user's own file has the last word.
            Some(file) if !file.is_built_in => vec![team, file],
            Some(project) => {
                if let Some(extends) = &mut std::sync::Arc::make_mut(&mut team.content).extends {
                    extends.get_mut().0.retain(|name| is_file_name(name, "toml"));
                }
                vec![project, team]
            }
        })
    }
}

impl Inputs {
    pub fn build(&self) -> Result<Build<'_>> {
        Build::new(&self.profile, &self.checkout, &self.machine, self.release.clone(), self.request.clone())
    }
}

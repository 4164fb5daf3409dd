//! `check --deep` against the real build of the same small project.

mod causes;
mod configure;
mod drivers;
mod forms;
mod no_false_alarm;
mod no_trace;
mod packages;
mod recommend;
mod reports;

use std::process::{Command, Output};

use camino::Utf8PathBuf;
use regex::Regex;
use serde_json::Value;

use crate::world::{BUILDPROBE, Report, World, lab};

const GENERATORS: [&str; 3] = ["Ninja", "'Unix Makefiles'", "'Ninja Multi-Config'"];
const MAIN: &str = "int main(void) { return 0; }\n";

/// A checkout in `src`, the shell that it is built from, and the command that builds it.
pub struct Project {
    world: World,
    generator: &'static str,
    arguments: String,
    /// For buildprobe alone.
    flags: Vec<String>,
    /// What the command does after it has configured.
    then: String,
    /// The whole command, for a build that something other than CMake starts.
    driver: Option<String>,
}

impl Project {
    /// `body` may give `${UNRELATED}` to a target. It is empty until `with_unrelated` is called.
    fn new(languages: &str, body: &str) -> Self {
        let world = World::of("");
        let start = format!(
            "cmake_minimum_required(VERSION 3.18)\nproject(demo {languages})\nfile(GLOB UNRELATED other/*)"
        );

        let temporary = world.write("tmp/.keep", "").with_file_name("");
        let world = world.env("TMPDIR", temporary).env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        Self {
            world,
            generator: "Ninja",
            arguments: String::new(),
            flags: Vec::new(),
            then: "cmake --build out".into(),
            driver: None,
        }
        .file("src/CMakeLists.txt", &format!("{start}\n{body}\n"))
    }

    fn path(&self, name: &str) -> Utf8PathBuf {
        self.world.scratch().join(name)
    }

    /// In `text`, and in the arguments of the methods below, `@` stands for the folder that holds everything.
    fn file(self, name: &str, text: &str) -> Self {
        self.world.write(name, &self.expand(text));
        self
    }

    fn script(self, name: &str, body: &str) -> Self {
        self.world.script(name, &self.expand(body));
        self
    }

    fn expand(&self, text: &str) -> String {
        text.replace("@/", &format!("{}/", self.world.scratch()))
    }

    fn env(self, name: &str, value: &str) -> Self {
        Self { world: self.world.clone().env(name, self.expand(value)), ..self }
    }

    fn first_in_path(self, folder: impl ToString) -> Self {
        Self { world: self.world.clone().first_in_path(self.expand(&folder.to_string())), ..self }
    }

    fn with_gcc(self, prefix: &str) -> Self {
        let program = |name: &str| lab(&format!("{prefix}/bin/x86_64-conda-linux-gnu-{name}"));
        self.env("CC", program("gcc").as_str()).env("CXX", program("g++").as_str())
    }

    fn given(self, arguments: &str) -> Self {
        Self { arguments: self.expand(arguments), ..self }
    }

    fn started_by(self, line: &str) -> Self {
        Self { driver: Some(self.expand(line)), ..self }
    }

    /// With a Python environment of its own, which has pip, setuptools and scikit-build-core.
    fn with_python(self) -> Self {
        let venv = format!("{} -m venv --without-pip --system-site-packages venv", lab("python/bin/python"));
        let more = format!("echo {} > venv/lib/python3.11/site-packages/more.pth", lab("scikit-build"));
        let project = self.after(&format!("{venv} && {more} && ln -s {} venv/bin", lab("packaging/bin/uv")));
        project
            .first_in_path("@/venv/bin")
            .env("VIRTUAL_ENV", "@/venv")
            .env("HOME", "@/home")
            .env("PIP_NO_CACHE_DIR", "1")
    }

    /// The name, time and content of everything in these folders.
    fn state_of(&self, folders: &str) -> String {
        text(
            &self.shell(&format!(
                "find {folders} -printf '%p %T@ %m %l\\n' -type f -exec cksum {{}} \\; | sort"
            )),
        )
    }

    fn flags(self, flags: &str) -> Self {
        Self { flags: shlex::split(flags).unwrap(), ..self }
    }

    /// Sets part of the world up.
    #[track_caller]
    fn after(self, line: &str) -> Self {
        let output = self.shell(line);
        assert!(output.status.success(), "{line}\n{}", text(&output));
        self
    }

    /// Adds files that have nothing to do with the fault, and that sort before the others.
    fn with_unrelated(self, count: usize, ending: &str) -> Self {
        for number in 0..count {
            let code = format!(
                "#include <string.h>\nint other{number}(const char *name) {{ return strlen(name); }}\n"
            );
            self.world.write(&format!("src/other/{number}.{ending}"), &code);
        }
        self
    }

    fn shell(&self, line: &str) -> Output {
        self.world.command("sh").args(["-c", &self.expand(line)]).output().unwrap()
    }

    fn line(&self) -> String {
        let cmake = format!("cmake -S src -B out -G {} {} && {}", self.generator, self.arguments, self.then);
        self.driver.clone().unwrap_or(cmake)
    }

    fn command(&self, flags: &[&str]) -> Command {
        let mut command = self.world.command(BUILDPROBE);
        command.args(["check", "--deep"]).args(&self.flags).args(flags).args(["--", &self.line()]);
        command
    }

    /// Nothing may be left in `TMPDIR`.
    #[track_caller]
    fn check_with(&self, mut command: Command) -> (i32, Report) {
        let output = command.output().unwrap();
        let report = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", text(&output)));
        assert!(!text(&output).contains("tmp/buildprobe-"), "{}", text(&output));
        assert_eq!(self.path("tmp").read_dir().unwrap().count(), 1);
        (output.status.code().unwrap(), Report(report))
    }

    #[track_caller]
    fn check(&self) -> (i32, Report) {
        self.check_with(self.command(&["--format", "json"]))
    }

    /// There is one error, and it says all of `patterns`.
    #[track_caller]
    fn predicts(&self, code: &str, patterns: &[&str]) -> Report {
        let (exit, report) = self.check();
        assert_eq!(
            (exit, report.codes("error")),
            (1, vec![code]),
            "{}: {report}{}",
            self.generator,
            report.0["deep"]
        );
        patterns.iter().for_each(|pattern| assert_says(report.finding(code), &self.expand(pattern)));
        report
    }

    #[track_caller]
    fn predicts_success(&self) -> Report {
        let (exit, report) = self.check();
        let problems = [report.codes("error"), report.codes("warning")].concat();
        assert_eq!((exit, problems), (0, vec![]), "{}: {report}{}", self.generator, report.0["deep"]);
        report
    }

    /// The real build fails too, and prints `symptom`.
    #[track_caller]
    fn fails(&self, code: &str, patterns: &[&str], symptom: &str) -> Report {
        let (report, real) = (self.predicts(code, patterns), self.shell(&self.line()));
        assert!(!real.status.success() && text(&real).contains(symptom), "{}", text(&real));
        report
    }

    #[track_caller]
    fn works(&self) -> Report {
        let (report, real) = (self.predicts_success(), self.shell(&self.line()));
        assert!(real.status.success(), "{}", text(&real));
        report
    }
}

fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into()
}

#[track_caller]
fn assert_says(finding: &Value, pattern: &str) {
    assert!(Regex::new(pattern).unwrap().is_match(&finding.to_string()), "no {pattern:?} in {finding:#}");
}

/// How many were tried, and how many there are.
fn tally(report: &Report, key: &str) -> (u64, u64) {
    let count = |name: &str| report.0["deep"][key][name].as_u64().unwrap();
    (count("tried"), count("total"))
}

fn with_each_generator(project: impl Fn() -> Project) -> impl Iterator<Item = Project> {
    GENERATORS.into_iter().map(move |generator| Project { generator, ..project() })
}

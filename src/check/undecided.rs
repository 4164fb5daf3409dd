//! How far the quick check looked: what in the project it could not decide, and which rules applied at all.

use itertools::Itertools;

use crate::base::{Known, abridged, json_types};
use crate::knowledge::profile::condition::Expr;
use crate::model::{Build, Value, is_about_fault, variants};
use crate::syntax::cmake::Event;

json_types! {
    /// Something that may stop the build, and that only its real configure can decide.
    #[derive(Clone)]
    pub struct Undecided {
        pub kind: UndecidedKind,
        pub text: String,
        pub path: Option<String>,
        pub line: Option<usize>,
    }

    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    #[serde(rename_all = "kebab-case")]
    pub enum UndecidedKind {
        /// No CMake files were read.
        NoProject,
        /// A search that must succeed.
        Search,
        /// A fatal message, or a command that CMake may refuse.
        Stop,
        /// A file, a download or a limit at which the reading stopped.
        Unread,
    }
}

pub fn undecided(build: &Build) -> Known<Vec<Undecided>> {
    let outline = build.configure.outline()?;
    if outline.files.is_empty() && outline.unread.is_empty() {
        let text = match (
            &build.request.command.package,
            build.checkout.exists()? || build.checkout.has("pyproject.toml")?,
        ) {
            (Some(package), _) => format!("The source of {package} was not read"),
            (_, true) => "The project's build files were not read".into(),
            (_, false) => "There is no project here".into(),
        };
        return Ok(vec![Undecided { kind: UndecidedKind::NoProject, text, path: None, line: None }]);
    }
    fn entries<'e, T: ToString + 'e>(
        build: &Build,
        kind: UndecidedKind,
        events: impl IntoIterator<Item = &'e Event<T>>,
    ) -> Vec<Undecided> {
        let entry = |event: &Event<T>| Undecided {
            kind,
            text: abridged(&event.what.to_string()),
            path: Some(build.request.folders.shown(&event.location.file).into()),
            line: Some(event.location.line),
        };
        events
            .into_iter()
            .map(entry)
            .unique_by(|one| (one.path.clone(), one.line, one.text.clone()))
            .collect()
    }
    let stops =
        outline.fatal_errors.iter().filter(|event| build.configure.is_sure_to_stop(event) != Ok(true));
    Ok([
        entries(build, UndecidedKind::Search, &outline.undecided_searches),
        entries(
            build,
            UndecidedKind::Stop,
            stops.unique_by(|event| (&event.location.file, event.location.line)),
        ),
        entries(
            build,
            UndecidedKind::Stop,
            outline
                .invalid_commands
                .iter()
                .filter(|event| build.configure.is_sure_to_stop(event) != Ok(true)),
        ),
        entries(build, UndecidedKind::Unread, &outline.unread),
    ]
    .concat())
}

/// Whether a rule that found nothing had anything to look at. One about CUDA has not, in a build for the CPU.
pub fn applies(build: &Build, code: &str) -> bool {
    let mut in_release = variants(build, code).filter(|rule| build.in_releases(&rule.releases) != Ok(false));
    is_about_fault(build, code) || in_release.any(|rule| has_subject(build, &rule.when.expr))
}

fn has_subject(build: &Build, expr: &Expr) -> bool {
    match expr {
        Expr::Any(operands) => operands.iter().any(|operand| has_subject(build, operand)),
        Expr::All(operands) => {
            let premises = operands[..operands.len() - 1]
                .iter()
                .take_while(|operand| is_premise(build, operand))
                .count();
            let holds = |operand| build.evaluate(operand).is_ok_and(|reading| reading.is_true());
            operands[..premises].iter().all(holds) && has_subject(build, &operands[premises])
        }
        Expr::Not(operand) | Expr::Matches(operand, _) => has_subject(build, operand),
        Expr::Compare(_, sides) => sides.iter().rev().all(|side| has_subject(build, side)),
        Expr::Fact { name, .. } => match name.split('.').next().unwrap_or_default() {
            "cmakelists" => build.cmakelists.outline().is_ok_and(|outline| !outline.files.is_empty()),
            "checkout" => build.checkout.exists() == Ok(true),
            "cache" => build.cache.entries().is_ok_and(|entries| !entries.is_empty()),
            "options" => build.request.variables.names().next().is_some() || build.profile.project.is_some(),
            "waivers" => !build.request.policy.allow.is_empty(),
            start if ["bound", "estimate", "release"].contains(&start) || name == "command.minimum_cmake" => {
                build.evaluate(expr).is_ok_and(|reading| !matches!(reading.value, Value::Absent))
            }
            _ => true,
        },
        _ => true,
    }
}

/// Whether a condition is about what is being built, as opposed to what the machine offers.
fn is_premise(build: &Build, expr: &Expr) -> bool {
    const OF_REQUEST: &str = "wanted asked is_set given env driver generator release build.os build.arch target. pip. \
        command. cc.needed cxx.needed cmakelists.calls cmakelists.may_call checkout. visual_studio.generates deep.";
    !expr.names_fact(|name| {
        !build.profile.facts.contains_key(name) && !OF_REQUEST.split(' ').any(|start| name.starts_with(start))
    })
}

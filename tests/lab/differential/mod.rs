//! The reader of CMake files against real CMake, on generated projects.
//!
//! CMake first writes down the value that each variable ends with. The project is then made to stop unless the
//! variables have those values. So it configures, and any value that the reader gets wrong is a false error.

mod programs;

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use itertools::Itertools;

use self::programs::{VARIABLES, generate};
use crate::world::{BUILDPROBE, Report, World, is_full_tier, lab};

/// The codes that claim something about the project's files. An option may truly be forced off.
const OF_FILES: [&str; 6] = [
    "project-refuses",
    "cmake-command-invalid",
    "cmake-syntax-error",
    "source-file-missing",
    "dependency-not-found",
    "cmake-too-new",
];

enum Outcome {
    /// The generated program has a fault of its own.
    Refused,
    /// With the number of variables whose values the reader knew.
    Agreed(usize),
    FalseError(String),
}

fn compare(seed: u64) -> Outcome {
    let is_cmake_4 = seed % 2 == 1;
    let world = World::of("avx").first_in_path(lab(if is_cmake_4 {
        "cmake-4.1/cmake/data/bin"
    } else {
        "cmake-3.25/cmake/data/bin"
    }));
    let world = world.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    let program = generate(seed, is_cmake_4);
    program.files.iter().for_each(|(name, text)| drop(world.write(&format!("source/{name}"), text)));
    let words =
        [vec!["-S".into(), "source".into(), "-B".into(), "out".into(), "--fresh".into()], program.arguments]
            .concat();
    let configures = || world.command("cmake").args(&words).output().unwrap().status.success();

    let note = |name| format!("file(WRITE ${{CMAKE_BINARY_DIR}}/{name} \"${{{name}}}\")\n");
    world.write("source/end.cmake", &VARIABLES.map(note).concat());
    if !configures() || !world.scratch().join("out/E").exists() {
        return Outcome::Refused;
    }
    let test = |name| {
        let value = std::fs::read_to_string(world.scratch().join("out").join(name)).unwrap();
        format!(
            "if(NOT \"x${{{name}}}\" STREQUAL [==[x{value}]==])\nmessage(FATAL_ERROR \"{name} is '${{{name}}}'\")\nendif()\n"
        )
    };
    let tests = VARIABLES.map(test).concat();
    world.write("source/end.cmake", &tests);
    assert!(configures(), "seed {seed} does not configure a second time");

    let output = world
        .command(BUILDPROBE)
        .args(["check", "--format", "json", "--", "cmake"])
        .args(&words)
        .output()
        .unwrap();
    let report =
        Report(serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("seed {seed}: {output:?}")));
    if report.codes("error").iter().any(|code| OF_FILES.contains(code)) {
        let symptoms =
            report.0["findings"].as_array().unwrap().iter().map(|finding| &finding["symptom"]).join(" ");
        let files = program.files.iter().map(|(name, text)| format!("# {name}\n{text}")).join("");
        return Outcome::FalseError(format!("seed {seed}: {}\n{symptoms}\n{files}{tests}", words.join(" ")));
    }
    let undecided = report.0["undecided"].as_array().unwrap().iter().filter(|one| one["kind"] == "stop");
    Outcome::Agreed(VARIABLES.len() - undecided.count())
}

#[test]
fn no_project_that_cmake_configures_gets_an_error() {
    let wanted = std::env::var("BUILDPROBE_PROGRAMS")
        .map_or(if is_full_tier() { 5000 } else { 40 }, |count| count.parse().unwrap());
    let first = std::env::var("BUILDPROBE_FIRST_SEED").map_or(0, |seed| seed.parse::<u64>().unwrap());
    let (next, outcomes) = (AtomicU64::new(0), Mutex::new(Vec::new()));
    let configured =
        || outcomes.lock().unwrap().iter().filter(|outcome| !matches!(outcome, Outcome::Refused)).count();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while configured() < wanted && next.load(Ordering::Relaxed) < 2 * wanted as u64 {
                    let outcome = compare(first + next.fetch_add(1, Ordering::Relaxed));
                    outcomes.lock().unwrap().push(outcome);
                }
            });
        }
    });
    let (mut known, mut errors, count) = (0, Vec::new(), configured());
    for outcome in outcomes.into_inner().unwrap() {
        match outcome {
            Outcome::Refused => {}
            Outcome::Agreed(count) => known += count,
            Outcome::FalseError(text) => errors.push(text),
        }
    }
    let values = count * VARIABLES.len();
    println!(
        "{count} of {} programs configure; {} false errors; {known} of {values} values are known",
        next.into_inner(),
        errors.len()
    );
    assert!(
        errors.is_empty(),
        "the shortest first:\n{}",
        errors.iter().sorted_by_key(|text| text.len()).take(30).join("\n")
    );
    assert!(count >= wanted, "CMake refuses most of the programs");
    assert!(known * 2 > values, "a reader that knows nothing would pass too");
}

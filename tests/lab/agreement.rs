//! Many combinations, each judged by buildprobe and by the real tools. CI takes a sample, and
//! `BUILDPROBE_LAB_TIER=full` takes all.

use rayon::prelude::*;

use crate::world::{World, lab};

const TOOLKITS: [&str; 4] = ["cuda-12.0", "cuda-12.4", "cuda-12.9", "cuda-13.0"];

fn is_full() -> bool {
    std::env::var("BUILDPROBE_LAB_TIER").is_ok_and(|tier| tier == "full")
}

/// Each case is `None`, or how the two disagree.
fn report<const N: usize>(tallies: [(&str, Vec<Option<String>>); N]) {
    for (what, cases) in &tallies {
        println!("{what}: {} of {} agree", cases.iter().filter(|case| case.is_none()).count(), cases.len());
    }
    let wrong = Vec::from_iter(tallies.into_iter().flat_map(|(_, cases)| cases).flatten());
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// A world in which each way of naming a toolkit names a random one, or none.
fn random_world(seed: u64) -> World {
    let mut random = fastrand::Rng::with_seed(seed);
    let cmake = ["cmake-3.25", "cmake-4.1"][seed as usize % 2];
    let mut world = World::of("search").first_in_path(lab(cmake).join("cmake/data/bin"));
    type Way = fn(World, camino::Utf8PathBuf) -> World;
    let ways: [Way; 12] = [
        |world, _| world.env("CC", lab("cuda-12.4/bin/x86_64-conda-linux-gnu-gcc")),
        |world, root| world.first_in_path(root.join("bin")),
        |world, root| world.first_in_path(root.join("bin")),
        |world, root| world.env("CUDACXX", root.join("bin/nvcc")),
        |world, root| world.env("CUDA_PATH", root),
        |world, root| world.env("CUDA_HOME", root),
        |world, root| world.env("CUDAToolkit_ROOT", root),
        |world, root| world.env("CMAKE_PREFIX_PATH", root),
        |world, root| world.define("CUDAToolkit_ROOT", root),
        |world, root| world.define("CMAKE_PREFIX_PATH", root),
        |world, root| world.define("CUDA_TOOLKIT_ROOT_DIR", root),
        |world, root| world.define("CMAKE_CUDA_COMPILER", root.join("bin/nvcc")),
    ];
    for way in ways {
        if random.u8(..4) == 0 {
            world = way(world, lab(TOOLKITS[random.usize(1..4)]));
        }
    }
    world
}

#[test]
fn each_search_takes_the_predicted_toolkit() {
    let searches = ["cuda-language", "find-cuda-toolkit", "find-cuda"];
    let tallies = searches.map(|search| {
        let disagreement = |seed| {
            let world = random_world(seed).define("SEARCH", search);
            let profile = world.scratch().join("one-search.toml");
            let facts = "[facts]\nasks_for_cuda = 'true'\nuses_cuda = 'false'";
            // The shared profile's own choice is FindCUDAToolkit, as this CMake has it.
            let find = if search == "find-cuda-toolkit" {
                String::new()
            } else {
                format!("[find]\ncuda = ['{search}']")
            };
            std::fs::write(&profile, format!("extends = 'cuda'\n{facts}\n{find}")).unwrap();
            let minor = |version: &str| version.split('.').take(2).collect::<Vec<_>>().join(".");
            let predicted = world.clone().arguments(&["--profile", profile.as_str()]).check().0;
            let predicted = minor(predicted["selected"]["cuda"]["version"].as_str().unwrap_or(""));
            let log = world.build().log;
            let taken = minor(log.lines().find_map(|line| line.strip_prefix("-- taken: ")).unwrap_or(""));
            (predicted != taken)
                .then(|| format!("{search}, seed {seed}: {predicted:?} for {taken:?} with {world}"))
        };
        (search, (0..if is_full() { 100 } else { 4 }).into_par_iter().map(disagreement).collect())
    });
    report(tallies);
}

#[test]
fn nvcc_fails_with_a_host_compiler_exactly_when_predicted() {
    let conda = |name: &str| lab(name).join("bin/x86_64-conda-linux-gnu-g++");
    let hosts = [
        conda("gcc-7"),
        "/usr/bin/g++".into(),
        conda("cuda-12.4"),
        conda("cuda-12.9"),
        conda("gcc-15"),
        lab("clang-19/bin/clang++"),
    ];
    let cases = TOOLKITS.iter().flat_map(|toolkit| {
        hosts.iter().flat_map(move |host| ["70", "90a"].map(|target| (toolkit, host, target)))
    });
    let disagreement = |(toolkit, host, target): (&&str, &camino::Utf8PathBuf, &str)| {
        let world = World::of("cuda-language").define("CMAKE_CUDA_COMPILER", lab(toolkit).join("bin/nvcc"));
        let world = world.define("CMAKE_CUDA_HOST_COMPILER", host).define("CMAKE_CUDA_ARCHITECTURES", target);
        let (report, reality) = (world.check(), world.build());
        let errors = report.codes("error");
        (errors.is_empty() != reality.failed_at.is_none())
            .then(|| format!("{errors:?} with {world}\n{}", reality.log))
    };
    let cases: Vec<_> = cases.step_by(if is_full() { 1 } else { 13 }).collect();
    report([("nvcc, host compiler and architecture", cases.into_par_iter().map(disagreement).collect())]);
}

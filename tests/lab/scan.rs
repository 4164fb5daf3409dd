//! `scan` on the layouts of conda, wheels and Debian.

use serde_json::Value;

use crate::world::{World, lab};

fn installs(world: World, root: &str) -> Vec<Value> {
    let scan = world.env("CC", "none").env("CXX", "none").json(&["scan"]);
    let root = lab(root).canonicalize_utf8().unwrap();
    scan["installs"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|install| install["root"].as_str().unwrap().starts_with(root.as_str()))
        .cloned()
        .collect()
}

fn summary(installs: &[Value]) -> Vec<String> {
    installs
        .iter()
        .map(|install| format!("{} {}", install["kind"], install["version"]).replace('"', ""))
        .collect()
}

#[test]
fn a_conda_toolkit_is_one_install_by_any_route() {
    let world = World::of("avx");
    let link = world.folder_of_links("links", &[("cuda", lab("cuda-12.4"))]).join("cuda");
    let world = world
        .env("CUDA_HOME", link)
        .first_in_path(lab("cuda-12.4/targets/x86_64-linux/bin"))
        .env("CONDA_PREFIX", lab("cuda-12.4"));
    let found = installs(world, "cuda-12.4");
    assert_eq!(
        summary(&found),
        [
            "cuda 12.4.131",
            "cublas 12.4.5.8",
            "cublaslt 12.4.5.8",
            "cusparse 12.3.1.170",
            "nvtoolsext 2",
            "nvtx3 3"
        ]
    );
    assert_eq!(found[0]["found_by"], serde_json::json!(["CUDA_HOME", "CONDA_PREFIX", "PATH"]));
    assert_eq!([&found[0]["header_version"], &found[0]["library_version"]], ["12.4", "12.4.127"]);
}

#[test]
fn libraries_without_a_compiler() {
    let found =
        installs(World::of("avx").env("LD_LIBRARY_PATH", lab("cudatoolkit-11.0/lib")), "cudatoolkit-11.0");
    assert_eq!(
        summary(&found),
        [
            "cuda 11.0.221",
            "cublas 11.2.0.252",
            "cublaslt 11.2.0.252",
            "cusparse 11.1.1.245",
            "nvtoolsext 1.0.0"
        ]
    );
    assert_eq!(found[0]["program"], Value::Null);
}

#[test]
fn cudnn_keeps_its_version_in_one_header_or_another() {
    for (name, version) in [("cudnn-7.6", "7.6.5"), ("cudnn-8.0", "8.0.5")] {
        let found = installs(World::of("avx").env("CUDNN_ROOT", lab(name)), name);
        assert_eq!([&found[0]["header_version"], &found[0]["library_version"]], [version; 2]);
    }
}

#[test]
fn wheels() {
    let found = installs(World::of("avx").env("PYTHONPATH", lab("wheels")), "wheels");
    assert_eq!(summary(&found), ["cuda 13.0.88", "nccl 2.21.5", "nvtoolsext 2", "nvtx3 3"]);
}

#[test]
fn debians_hip() {
    let found = installs(World::of("avx").first_in_path(lab("hip/usr/bin")), "hip");
    let header = std::fs::read_to_string(lab("hip/usr/share/hip/version")).unwrap();
    let numbers =
        header.lines().filter_map(|line| line.strip_prefix("HIP_VERSION_")?.split_once('=')).take(3);
    assert_eq!(
        summary(&found),
        [format!("rocm {}", numbers.map(|(_, number)| number).collect::<Vec<_>>().join("."))]
    );
    assert!(found[0]["packages"].as_array().unwrap().contains(&"hsa-runtime64".into()));
}

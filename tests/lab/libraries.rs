//! Real cuBLAS and cuBLASLt of two releases, against CMake, GNU ld and the loader.

use camino::Utf8PathBuf;

use crate::world::{World, is_full_tier, lab};

const MISMATCH: &str = "cublas-cublaslt-mismatch";

fn library(release: &str, name: &str) -> Utf8PathBuf {
    lab(&format!("cudatoolkit-{release}/lib/{name}"))
}

/// conda has no CUDA 11 compiler, so this toolkit has 12.4's, and the libraries of `release`.
fn pytorch_with_libraries_of(pytorch: &str, release: &str) -> World {
    let world = World::of("torch-cuda")
        .with_cmake_of_pytorch(pytorch)
        .define("USE_CUDA", "ON")
        .define("USE_CUDNN", "OFF");
    let mut links = vec![
        ("bin/nvcc", lab("cuda-12.4/bin/nvcc")),
        ("include", lab("cuda-12.4/targets/x86_64-linux/include")),
    ];
    for link in [
        "lib64/libcudart.so",
        "lib64/libcudart.so.11.0",
        "lib64/libnvToolsExt.so",
        "lib64/libnvToolsExt.so.1",
        "lib64/libcusparse.so",
        "lib64/libcusparse.so.11",
        "lib64/libcublas.so",
        "lib64/libcublas.so.11",
        "lib64/libcublasLt.so",
        "lib64/libcublasLt.so.11",
    ] {
        links.push((link, library(release, link.trim_start_matches("lib64/"))));
    }
    for link in ["lib64/libcufft.so", "lib64/libcurand.so", "lib64/libcusolver.so", "lib64/libnvrtc.so"] {
        links.push((link, lab("cuda-12.9/lib").join(link.trim_start_matches("lib64/"))));
    }
    links.push(("lib64/stubs", lab("cuda-12.4/targets/x86_64-linux/lib/stubs")));
    let toolkit = world.folder_of_links("cuda", &links);
    world.define("CUDA_TOOLKIT_ROOT_DIR", toolkit).define("CMAKE_CUDA_COMPILER", lab("cuda-12.4/bin/nvcc"))
}

fn stale_cublaslt(world: &World, release: &str) -> Utf8PathBuf {
    world.folder_of_links("stale", &[("libcublasLt.so.11", library(release, "libcublasLt.so.11"))])
}

#[test]
fn a_conda_environment_in_the_prefix_path_breaks_the_link() {
    let pairs = [("11.2", "11.0"), ("11.0", "11.2")];
    for (toolkit, environment) in pairs.into_iter().take(if is_full_tier() { 2 } else { 1 }) {
        let healthy = pytorch_with_libraries_of("1.13", toolkit);
        let environment = lab(&format!("cudatoolkit-{environment}"));
        let broken = healthy.clone().define("CMAKE_PREFIX_PATH", &environment);
        let (reality, report) = broken.fails_as_predicted(MISMATCH);
        let undefined = reality.log.matches("undefined reference to").count();
        assert!(
            report.0.to_string().contains(&format!("lacks {undefined} symbols")),
            "ld misses {undefined}"
        );
        broken.is_mended_by_recommend();
        healthy.env("CONDA_PREFIX", environment).env("LIBRARY_PATH", stale_cublaslt(&broken, "11.0")).works();
    }
}

#[test]
fn the_same_environment_is_harmless_when_cublaslt_is_named() {
    pytorch_with_libraries_of("2.0", "11.2").define("CMAKE_PREFIX_PATH", lab("cudatoolkit-11.0")).works();
}

#[test]
#[ignore = "slow; in the full tier"]
fn the_users_own_rpath_comes_first() {
    let world = pytorch_with_libraries_of("1.13", "11.2");
    let flag = format!("-Wl,-rpath,{}", stale_cublaslt(&world, "11.0"));
    world.clone().env("LDFLAGS", &flag).fails_as_predicted(MISMATCH);
    let for_linking = world.clone().env("LDFLAGS", flag.replace("-rpath", "-rpath-link"));
    for_linking.fails_as_predicted(MISMATCH);
    assert!(for_linking.is_mended_by_recommend().says("Linking CXX executable"));
    // gold does not look, and at run time cuBLAS's own RUNPATH finds the right one.
    world.env("LDFLAGS", format!("-fuse-ld=gold {flag}")).env("LD_BIND_NOW", 1).works();
}

#[test]
fn ld_library_path_matters_only_when_it_moves_one_of_the_pair() {
    // Python binds every symbol on import; a plain program would fail at its first such call.
    let world = pytorch_with_libraries_of("1.13", "11.2").env("LD_BIND_NOW", 1);
    world.clone().env("LD_LIBRARY_PATH", lab("cudatoolkit-11.0/lib")).works();
    let stale = world.clone().env("LD_LIBRARY_PATH", stale_cublaslt(&world, "11.0"));
    stale.fails(MISMATCH, "undefined symbol: cublasLt");
    stale.is_mended_by_recommend();
}

#[test]
fn a_system_copy_is_hidden_by_the_toolkits() {
    for (copy, is_hidden) in [("11.0", true), ("11.2", false)] {
        let world = pytorch_with_libraries_of("1.13", "11.2");
        let links = ["libnvToolsExt.so", "libnvToolsExt.so.1"].map(|name| (name, library(copy, name)));
        let system = world.folder_of_links("system", &links);
        // LIBRARY_PATH makes a system folder without touching /usr.
        let (reality, report) = world.env("LIBRARY_PATH", &system).env("CMAKE_LIBRARY_PATH", &system).works();
        assert_eq!(reality.says("may be hidden by files in"), is_hidden, "{}", reality.log);
        assert_eq!(report.codes("warning").contains(&"library-shadowed"), is_hidden);
    }
}

#[test]
fn a_library_whose_own_needs_are_not_found() {
    let world = World::of("cublas").first_in_path(lab("cuda-12.4/bin"));
    world.works();
    let alone = world.folder_of_links("alone", &[("libcublas.so", library("11.0", "libcublas.so"))]);
    let broken = world.env("CMAKE_LIBRARY_PATH", &alone);
    broken.fails_as_predicted("library-dependency-unmet");
    broken.clone().define("CUDAToolkit_ROOT", lab("cuda-12.4")).works();
    broken
        .env("LDFLAGS", "-fuse-ld=gold")
        .fails("library-dependency-unmet", "cannot open shared object file");
}

#[test]
fn the_drivers_stub_links_a_library_but_no_executable() {
    let world = World::of("driver").define("CUDAToolkit_ROOT", lab("cuda-12.4"));
    assert_eq!(world.works().1.codes("warning"), [""; 0]);
    let world = world.first_in_path(lab("cmake-3.25/cmake/data/bin"));
    assert_eq!(world.check().codes("warning"), ["cuda-driver-stub-unlinkable"]);
    let profile = world.scratch().join("driver.toml");
    std::fs::write(&profile, "extends = 'cuda'\n[facts]\nwants_cuda = 'true'\nshares_driver = 'true'")
        .unwrap();
    let world = world.arguments(&["--profile", profile.as_str()]);
    world.fails_as_predicted("cuda-driver-stub-unlinkable");
    world.is_mended_by_recommend();
    world.clone().env("LDFLAGS", "-fuse-ld=gold").works();
    let links = world.folder_of_links("driver", &[("libcuda.so.1", lab("cuda-12.4/lib/stubs/libcuda.so"))]);
    world.env("LD_LIBRARY_PATH", links).works();
}

#[test]
fn a_toolkit_without_the_drivers_stub() {
    World::of("driver")
        .define("CUDAToolkit_ROOT", lab("cuda-12.0"))
        .fails_as_predicted("cuda-libraries-missing");
}

#[test]
fn a_cudnn_that_was_built_for_another_cuda() {
    const OTHER: &str = "cudnn-for-other-cuda";
    let world = World::of("cudnn").conda_cuda("cuda-12.4").define("USE_CUDA", 1).define("USE_CUDNN", 1);
    let for_cuda_11 = world.clone().define("CUDNN_ROOT", lab("cudnn-8.5/nvidia/cudnn"));
    for_cuda_11.fails_as_predicted(OTHER);
    let beside = for_cuda_11.env("LD_LIBRARY_PATH", lab("cudatoolkit-11.2/lib"));
    for (world, major) in [(beside, "CUDA 11,"), (world.define("CUDNN_ROOT", lab("cudnn-7.6")), "CUDA 10,")] {
        assert!(world.works().1.finding(OTHER)["message"].as_str().unwrap().contains(major));
    }
}

//! What a project requires of the machine, beside CMake's own searches.

use crate::world::{BUILDPROBE, Report, World, lab};

/// Whether real CMake configures a project of this text, and the errors and warnings predicted.
fn compare(world: &World, text: &str, arguments: &str) -> (bool, Vec<String>) {
    world.write(
        "source/CMakeLists.txt",
        &format!("cmake_minimum_required(VERSION 3.18)\nproject(p C)\n{text}"),
    );
    world.write("source/demo.c", "");
    let line = format!("cmake -S source -B out --fresh -G Ninja {arguments}");
    let output = world.command(BUILDPROBE).args(["check", "--format", "json", "--", &line]).output().unwrap();
    let report = Report(serde_json::from_slice(&output.stdout).unwrap());
    let works = world.command("sh").args(["-c", &line]).output().unwrap().status.success();
    (works, [report.codes("error"), report.codes("warning")].concat().into_iter().map(Into::into).collect())
}

#[test]
fn a_search_fails_without_its_file_and_works_with_it() {
    let module = "include(FindPackageHandleStandardArgs)\nfind_path(ODD_HEADERS odd.h PATH_SUFFIXES odd-2)\n\
        find_package_handle_standard_args(Odd DEFAULT_MSG ODD_HEADERS)";
    let package = "Name: odd\nDescription: odd\nVersion: 2\n";
    for (text, file, content) in [
        ("find_package(Odd REQUIRED)", "prefix/lib/x86_64-linux-gnu/cmake/odd-2/OddConfig.cmake", ""),
        ("find_package(Odd REQUIRED)", "prefix/ODD2/share/odd/cmake/odd-config.cmake", ""),
        ("find_package(Odd REQUIRED HINTS $ENV{HOME}/far)", "home/far/OddConfig.cmake", ""),
        ("set(Odd_DIR $ENV{HOME}/far)\nfind_package(Odd REQUIRED)", "home/far/OddConfig.cmake", ""),
        ("set(CMAKE_MODULE_PATH $ENV{HOME})\nfind_package(Odd REQUIRED)", "prefix/include/odd-2/odd.h", ""),
        ("find_library(ODD NAMES even odd REQUIRED)", "prefix/lib/libodd.a", ""),
        (
            "find_package(Odd)\nif(NOT Odd_FOUND)\nmessage(FATAL_ERROR no)\nendif()",
            "prefix/OddConfig.cmake",
            "",
        ),
        (
            "find_library(ODD odd)\nif(ODD)\nelse()\nmessage(SEND_ERROR no)\nendif()",
            "prefix/lib/libodd.a",
            "",
        ),
        (
            "find_package(PkgConfig)\npkg_check_modules(ODD odd)\nif(NOT ODD_FOUND)\nmessage(FATAL_ERROR no)\nendif()",
            "prefix/share/pkgconfig/odd.pc",
            package,
        ),
        (
            "find_library(ODD odd)\nadd_library(a demo.c)\ntarget_link_libraries(a ${ODD})",
            "prefix/lib/libodd.a",
            "",
        ),
        ("find_path(ODD odd/odd.h PATHS ENV HOME REQUIRED)", "home/odd/odd.h", ""),
        (
            "find_package(PkgConfig)\npkg_check_modules(ODD REQUIRED odd>=1)",
            "prefix/share/pkgconfig/odd.pc",
            package,
        ),
    ] {
        let world = World::of("avx");
        let home = world.write("home/FindOdd.cmake", module).with_file_name("");
        let world = world.clone().env("HOME", home).env("CMAKE_PREFIX_PATH", world.scratch().join("prefix"));
        assert_eq!(compare(&world, text, ""), (false, vec!["dependency-not-found".into()]), "{text}");
        world.write(file, content);
        assert_eq!(compare(&world, text, ""), (true, Vec::new()), "{text}");
    }
}

#[test]
fn what_the_project_provides_or_can_do_without_is_not_missed() {
    let world = World::of("avx");
    world.write("source/odd/CMakeLists.txt", "add_library(odd INTERFACE)");
    world.write("source/libfar.far", "");
    world.write(
        "source/FindWhole.cmake",
        "include(FindPackageHandleStandardArgs)\nfind_library(PART part)\n\
         find_package_handle_standard_args(Part NAME_MISMATCHED REQUIRED_VARS PART)",
    );
    for text in [
        "set(CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR})\nfind_package(Whole REQUIRED)",
        "set(CMAKE_FIND_LIBRARY_SUFFIXES .far)\nfind_library(FAR far PATHS ${CMAKE_SOURCE_DIR} REQUIRED)",
        "add_subdirectory(odd)\nif(NOT TARGET odd)\nfind_package(Odd REQUIRED)\nendif()",
        "cmake_minimum_required(VERSION 3.24)\ninclude(FetchContent)\n\
         FetchContent_Declare(Odd SOURCE_DIR ${CMAKE_SOURCE_DIR}/odd OVERRIDE_FIND_PACKAGE)\nfind_package(Odd REQUIRED)",
        "file(WRITE ${CMAKE_BINARY_DIR}/OddConfig.cmake \"\")\nfind_package(Odd REQUIRED PATHS ${CMAKE_BINARY_DIR})",
        "file(WRITE ${CMAKE_BINARY_DIR}/FindOdd.cmake \"\")\nset(CMAKE_MODULE_PATH ${CMAKE_BINARY_DIR})\nfind_package(Odd REQUIRED)",
        "find_package(Odd)\nif(NOT Odd_FOUND)\nset(Odd_FOUND ON)\nendif()\nif(NOT Odd_FOUND)\nmessage(FATAL_ERROR no)\nendif()",
        "find_library(ODD odd)\nif(NOT ODD)\nfind_library(ODD m)\nendif()\nif(NOT ODD)\nmessage(FATAL_ERROR no)\nendif()",
        "find_package(Odd)\nif(NOT Odd_FOUND AND WITH_ODD)\nmessage(FATAL_ERROR no)\nendif()",
        "find_package(Threads)\nif(NOT TARGET Threads::Threads)\nfind_package(Odd REQUIRED)\nendif()",
    ] {
        assert_eq!(compare(&world, text, ""), (true, Vec::new()), "{text}");
    }
}

#[test]
fn a_generator_or_a_launcher_that_does_not_exist() {
    let world = World::of("avx");
    world.clone().define("CMAKE_C_COMPILER_LAUNCHER", "gone").fails("launcher-not-found", "gone: not found");
    world
        .clone()
        .define("CMAKE_C_COMPILER_LAUNCHER", lab("tools/bin/ccache"))
        .env("CCACHE_DISABLE", 1)
        .works();
    for name in ["ninja", "Xcode"] {
        assert_eq!(compare(&world, "", &format!("-G {name}")), (false, vec!["generator-unknown".into()]));
    }
}

#[test]
#[ignore = "slow; in the full tier"]
fn no_module_of_cmakes_finds_what_is_said_to_be_missing() {
    let modules: toml::Table = toml::from_str(include_str!("../../probes/cmake-modules.toml")).unwrap();
    let mut missing = 0;
    for name in modules["signs"].as_table().unwrap().keys() {
        let (works, codes) = compare(&World::of("avx"), &format!("find_package({name} REQUIRED)"), "");
        assert!(!works || codes.is_empty(), "{name}");
        missing += codes.len();
    }
    assert!(missing > 0);
}

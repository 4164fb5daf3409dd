//! What the quick check says of a configure, beside what real CMake does with the same files.

use crate::world::{BUILDPROBE, Report, World, lab};

const START: &str = "cmake_minimum_required(VERSION 3.10)\nproject(p C)\n";

/// Whether real CMake configures `source` with these arguments, and what buildprobe says.
pub fn compare(world: &World, arguments: &str) -> (bool, Report) {
    let line = format!("cmake -S source -B out --fresh -G Ninja {arguments}");
    let output = world.command(BUILDPROBE).args(["check", "--format", "json", "--", &line]).output().unwrap();
    let report = Report(serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}")));
    (world.command("sh").args(["-c", &line]).output().unwrap().status.success(), report)
}

pub fn project(text: &str) -> World {
    let world = World::of("avx");
    world.write("source/CMakeLists.txt", &format!("{START}{text}\n"));
    world
}

#[track_caller]
pub fn configures(world: &World, arguments: &str) -> Report {
    let (works, report) = compare(world, arguments);
    assert!(works && report.codes("error").is_empty(), "CMake configures: {works}\n{report}");
    report
}

#[track_caller]
pub fn refuses(world: &World, arguments: &str, code: &str) -> Report {
    let (works, report) = compare(world, arguments);
    assert!(!works && report.codes("error") == [code], "CMake configures: {works}\n{report}");
    report
}

#[test]
fn what_cmake_configures_gets_no_error() {
    let unless = |condition: &str| format!("if(NOT ({condition}))\nmessage(FATAL_ERROR no)\nendif()");
    for (text, arguments) in [
        (format!("set(FOO OFF)\noption(FOO \"\" OFF)\n{}", unless("FOO")), "-DFOO=ON"),
        (unless("ARCH GREATER_EQUAL 80 AND CMAKE_VERSION GREATER 3.1"), "-DARCH=90a"),
        (unless(r#"WORD MATCHES "\\<a{2}\\d""#), "'-DWORD=<a{2}d'"),
        (format!("foreach(FOO a b)\nendforeach()\n{}", unless("FOO STREQUAL c")), "-DFOO=c"),
        (format!("set_property(CACHE FOO PROPERTY VALUE b)\n{}", unless("FOO STREQUAL b")), "-DFOO=a"),
        (unless("INJECTED"), "-DCMAKE_PROJECT_INCLUDE=$PWD/injected.cmake"),
        (format!("set(FOO b CACHE INTERNAL \"\")\n{}", unless("FOO STREQUAL a")), "-DFOO=a"),
        (format!("set(FOO /a/ CACHE PATH \"\")\n{}", unless("FOO STREQUAL /a")), ""),
        (format!("foreach(FOO)\nendforeach()\n{}", unless("NOT DEFINED FOO")), ""),
        (format!("find_program(FOO sh)\nunset(FOO)\n{}", unless("NOT FOO STREQUAL a")), "-DFOO=a"),
        (
            format!(
                "function(f)\nset(R 1 PARENT_SCOPE)\nendfunction()\nmacro(f)\n_f()\nendmacro()\nf()\n{}",
                unless("R")
            ),
            "",
        ),
        (unless("DEFINED ENV{CC}"), ""),
(format!("include(CheckIncludeFile)\ncheck_include_file(stdio.h stdio.h_OK)\n{}", unless("stdio.h_OK")), ""),
(format!("find_program(sh++ sh)\nstring(LENGTH a a.b_LENGTH)\n{}", unless("sh++ AND ${a.b_LENGTH}")), ""),
        (format!("include(CTest)\n{}", unless("DART_TESTING_TIMEOUT")), ""),
        (
            format!(
                "set(CMAKE_USE_PTHREADS_INIT FALSE)\nfind_package(Threads)\n{}",
                unless("CMAKE_USE_PTHREADS_INIT")
            ),
            "",
        ),
        (
            format!(
                "set(ZORK_LIBRARY_RELEASE m)\ninclude(SelectLibraryConfigurations)\nselect_library_configurations(ZORK)\n{}",
                unless("ZORK_LIBRARIES")
            ),
            "",
        ),
        (
            format!(
                "option(WITH_ZORK \"\" OFF)\nfind_package(Zork REQUIRED)\n{}",
                unless("WITH_ZORK AND DEFINED ENV{ZORK}")
            ),
            "-DZork_DIR=$PWD",
        ),
        (
            format!(
                "set(ENV{{PATH}} \"${{CMAKE_SOURCE_DIR}}/../own:$ENV{{PATH}}\")\nfind_program(Z zork REQUIRED)\n{}",
                unless("Z")
            ),
            "",
        ),
        (format!("find_package(Zork)\nset(A a)\nlist(APPEND A ${{WITH_ZORK}})\n{}", unless("ON IN_LIST A")), "-DZork_DIR=$PWD"),
(unless("DEFINED ENV{ZORK}"), "--toolchain $PWD/ZorkConfig.cmake"),
        // These options only sound as if they needed something.
        ("if(WITH_CUDA)\nadd_compile_definitions(LOAD_DRIVER)\nendif()".into(), "-DWITH_CUDA=ON"),
        ("option(USE_METAL \"\" OFF)\nif(APPLE AND USE_METAL)\nfind_library(METAL Metal REQUIRED)\nendif()".into(), "-DUSE_METAL=ON"),
        ("if(USE_BLAS)\nfind_package(BLAS QUIET)\nendif()".into(), "-DUSE_BLAS=ON"),
        (
            "option(USE_CUDA \"\" OFF)\nif(USE_CUDA)\nfind_package(CUDAToolkit QUIET)\nendif()".into(),
            "-DUSE_CUDA=AUTO",
        ),
        // These options have had their effect by the time that they are switched off.
        (
            "option(BUILD_SHARED_LIBS \"\" OFF)\nadd_library(a ../a.c)\nset(BUILD_SHARED_LIBS OFF)".into(),
            "-DBUILD_SHARED_LIBS=ON",
        ),
        ("option(USE_A \"\" OFF)\nconfigure_file(../a.c a.h)\nset(USE_A OFF)".into(), "-DUSE_A=ON"),
        // GROMACS does this with REGRESSIONTEST_DOWNLOAD.
        (
            "option(FETCH \"\" OFF)\nif(FETCH)\nfile(WRITE ${CMAKE_BINARY_DIR}/fetched \"\")\n\
             set(FETCH OFF CACHE BOOL \"\" FORCE)\nendif()"
                .into(),
            "-DFETCH=ON",
        ),
        (String::new(), "--sarif-output=out.sarif"),
    ] {
        let world = project(&text);
        let is_new = arguments.starts_with("--sarif");
        let world = if is_new { world.first_in_path(lab("cmake-4.1/cmake/data/bin")) } else { world };
        world.write("injected.cmake", "set(INJECTED ON)");
        world.write("ZorkConfig.cmake", "set(WITH_ZORK ON)\nset(ENV{ZORK} 1)");
        world.write("a.c", "#cmakedefine USE_A");
        world.script("own/zork", "");
        configures(&world, arguments);
    }
    let world = project("message(FATAL_ERROR no)").first_in_path(lab("cmake-4.1/cmake/data/bin"));
    world.write("source/Other.txt", START);
    configures(&world, "--project-file Other.txt");

    let world = project(&unless("PRELOADED"));
    world.write("source/PreLoad.cmake", "set(PRELOADED ON CACHE BOOL \"\")");
    configures(&world, "");

    let world = project("find_package(Zork REQUIRED)");
    world.write("prefix/lib/cmake/Zork/ZorkConfig.cmake", "");
    configures(&world.clone().first_in_path(world.scratch().join("prefix/bin")), "");
}

#[test]
fn a_refusal_that_is_certain_is_an_error() {
    let stop = |condition: &str| format!("if({condition})\nmessage(FATAL_ERROR no)\nendif()");
    for (text, code) in [
        ("<<<<<<< HEAD".into(), "cmake-syntax-error"),
        ("if(A)".into(), "cmake-syntax-error"),
        (stop("NOT DEFINED ENV{MY_SDK}"), "project-refuses"),
        (stop("CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_LESS 99"), "project-refuses"),
        ("find_package(MPI REQUIRED)".into(), "dependency-not-found"),
        ("find_package(SWIG REQUIRED)".into(), "dependency-not-found"),
        ("enable_language(Fortran)".into(), "fortran-not-found"),
        ("enable_language(ASM_NASM)".into(), "nasm-not-found"),
        // A recursion must not hide what comes after it.
        (
            "macro(down n)\nif(${n} GREATER 0)\nmath(EXPR m \"${n} - 1\")\ndown(${m} ${ARGN} ${ARGN})\nendif()\nendmacro()\n\
             down(3 a)\nmessage(FATAL_ERROR no)"
                .into(),
            "project-refuses",
        ),
    ] {
        refuses(&project(&text), "", code);
    }
    let world = project("");
    world.write("cross.cmake", &stop("NOT DEFINED ENV{MY_SDK}"));
    refuses(&world, "--toolchain $PWD/cross.cmake", "project-refuses");
    configures(&world.env("MY_SDK", "/opt"), "--toolchain $PWD/cross.cmake");
}

#[test]
fn what_cannot_be_decided_is_listed_and_fails_nothing() {
    let world = project(
        "include(CheckIncludeFile)\ncheck_include_file(odd.h ODD)\nif(NOT ODD)\nmessage(FATAL_ERROR \"no odd.h\")\nendif()\n\
         find_package(Git 99 REQUIRED)",
    );
    let (works, report) = compare(&world, "");
    let kinds = report.0["undecided"].as_array().unwrap().iter().map(|one| one["kind"].as_str().unwrap());
    assert_eq!((works, kinds.collect::<Vec<_>>()), (false, vec!["search", "stop"]));
    let strict = world.command(BUILDPROBE).args(["check", "--strict", "source"]).output().unwrap();
    assert!(
        strict.status.success() && String::from_utf8_lossy(&strict.stdout).contains("--deep decides them")
    );
}

#[test]
fn presets_as_each_cmake_takes_them() {
    let presets =
        |rest: &str| format!(r#"{{{rest}, "configurePresets": [{{"name": "p", "generator": "Ninja"}}]}}"#);
    let old = project("").first_in_path(lab("cmake-3.25/cmake/data/bin"));
    old.write("source/CMakePresets.json", &presets("// a comment\n\"version\": 3"));
    configures(&old, "--preset p");
    for rest in [
        r#""version": 9"#,
        r#""version": 3, "cmakeMinimumRequired": {"major": 4}"#,
        r#""version": 3, "odd": 1"#,
    ] {
        old.write("source/CMakePresets.json", &presets(rest));
        refuses(&old, "--preset p", "presets-refused");
    }
}

#[test]
fn a_tool_that_loses_a_library_is_not_remembered_as_working() {
    for (tool, library) in [("cmake", "librhash.so*"), ("ninja", "libstdc++.so.6")] {
        let world = project("");
        let world = world.clone().first_in_path(world.scratch().join("own/bin")).env("HOME", world.scratch());
        let tools = lab("tools");
        let copy = format!(
            "mkdir -p own/bin own/lib .cache && cp {tools}/bin/{tool} own/bin && ln -s {tools}/lib/* own/lib && ln -s {tools}/share own"
        );
        assert!(world.command("sh").args(["-c", &copy]).status().unwrap().success());
        configures(&world, "");
        configures(&world, "");
        // The loader would pass over a library that is absent, and take the system's.
        let damage = format!("for file in own/lib/{library}; do rm $file; echo > $file; done");
        assert!(world.command("sh").args(["-c", &damage]).status().unwrap().success());
        refuses(&world, "", "tool-cannot-start");
    }
}

#[test]
fn a_library_that_the_user_names_is_not_missing() {
    let blas = lab("openblas/lib/libopenblas.so");
    World::of("blas").define("BLAS_LIBRARIES", blas).works();

    let text = "find_package(CUDAToolkit REQUIRED)\nadd_library(a INTERFACE)\nadd_executable(b b.c)\ntarget_link_libraries(b CUDA::cusparse)";
    let world = project(text).first_in_path(lab("cuda-12.0/bin"));
    world.write("source/b.c", "");
    let (works, report) = compare(&world, "");
    assert!(!works && !report.codes("error").is_empty(), "{report}");
    configures(&world, &format!("-DCUDA_cusparse_LIBRARY={}", lab("cuda-12.4/lib/libcusparse.so")));
}

#[test]
fn cuda_as_the_project_asks_for_it() {
    let with_12_4 = |text| project(text).first_in_path(lab("cuda-12.4/bin"));
    refuses(&with_12_4("find_package(CUDAToolkit 12.9 REQUIRED)"), "", "cuda-too-old");
    configures(&with_12_4("find_package(CUDAToolkit 12.1 REQUIRED)"), "");

    let report =
        configures(&with_12_4("enable_language(CUDA)"), &format!("-DCUDAToolkit_ROOT={}", lab("cuda-12.9")));
    assert!(
        report.0["selected"]["cuda"]["version"].as_str().unwrap().starts_with("12.4"),
        "{}",
        report.0["selected"]
    );
}

#[test]
fn an_nvcc_that_cannot_link_or_has_no_temporary_folder() {
    let world = project("enable_language(CUDA)");
    let copy = format!(
        "cp -al {0} cuda 2>/dev/null || cp -a {0} cuda; find cuda -name libcudadevrt.a -delete",
        lab("cuda-12.0")
    );
    assert!(world.command("sh").args(["-c", &copy]).status().unwrap().success());
    refuses(&world.clone().first_in_path(world.scratch().join("cuda/bin")), "", "nvcc-fails");

    let world = world.first_in_path(lab("cuda-12.0/bin"));
    configures(&world, "");
    refuses(&world.env("TMPDIR", "/nonexistent"), "", "nvcc-fails");
    configures(&project("").env("TMPDIR", "/nonexistent"), "");
}

#[test]
fn an_old_libstdcxx_in_the_library_path() {
    let world = World::of("cxx-library").env("LIBRARY_PATH", lab("old-python/lib"));
    world.fails("libstdcxx-too-old", "undefined reference");
}

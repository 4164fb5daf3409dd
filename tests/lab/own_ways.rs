//! Projects that build in spite of what their options, flags or files seem to say, each beside one that does not.

use crate::configure::{compare, configures, project, refuses};
use crate::world::{BUILDPROBE, Report, World, lab};

const CONFIGURE: &str = "cmake -S source -B out -G Ninja";

/// `before` comes ahead of `project()`.
fn with_sources(before: &str, text: &str) -> World {
    let world = World::of("avx");
    let text = format!("cmake_minimum_required(VERSION 3.22)\n{before}\nproject(p C CXX)\n{text}\n");
    world.write("source/CMakeLists.txt", &text);
    for name in ["a.c", "k.c", "a.cpp"] {
        world.write(&format!("source/{name}"), "int main(void) { return 0; }");
    }
    world
}

#[track_caller]
fn builds(world: &World, arguments: &str) -> Report {
    let report = configures(world, arguments);
    assert!(world.command("cmake").args(["--build", "out"]).output().unwrap().status.success());
    report
}

#[test]
fn a_file_that_the_configure_rewrites_first() {
    let with = |text: &str| {
        let world =
            project(&format!("{text}\nadd_subdirectory(old)")).first_in_path(lab("cmake-4.1/cmake/data/bin"));
        world.write("source/old/CMakeLists.txt", "cmake_minimum_required(VERSION 2.8)\n");
        world.write("source/new.txt", "");
        world.write("source/edit.sh", "echo > old/CMakeLists.txt");
        let diff = "--- a/old/CMakeLists.txt\n+++ b/old/CMakeLists.txt\n@@ -1 +1 @@\n-cmake_minimum_required(VERSION 2.8)\n+#\n";
        world.write("source/new.patch", diff);
        world
    };
    let run =
        |command: &str| format!("execute_process(COMMAND {command} WORKING_DIRECTORY ${{CMAKE_SOURCE_DIR}})");
    for text in [
        run("sed -i s/2.8/3.10/ old/CMakeLists.txt"),
        run("patch -p1 -i new.patch"),
        run("sh edit.sh"),
        "configure_file(new.txt ${CMAKE_SOURCE_DIR}/old/CMakeLists.txt COPYONLY)".into(),
        "file(WRITE old/CMakeLists.txt \"\")".into(),
    ] {
        configures(&with(&text), "");
    }
    for text in [
        run("ls CMakeLists.txt"),
        "configure_file(new.txt other/CMakeLists.txt)".into(),
        "set(ENV{CMAKE_POLICY_VERSION_MINIMUM} 3.5)".into(),
    ] {
        refuses(&with(&text), "", "cmake-too-new");
    }
}

#[test]
fn a_toolchain_file_that_the_project_supplies() {
    for before in [
        "file(WRITE ${CMAKE_SOURCE_DIR}/own \"\")",
        "set(CMAKE_TOOLCHAIN_FILE ${CMAKE_SOURCE_DIR}/cmake/${CMAKE_TOOLCHAIN_FILE}.cmake)",
        "list(APPEND CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR}/cmake)",
    ] {
        let world = with_sources(before, "");
        world.write("source/cmake/own.cmake", "");
        configures(&world, "-DCMAKE_TOOLCHAIN_FILE=own");
    }
    let own_modules = with_sources("list(APPEND CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR}/cmake)", "");
    refuses(&own_modules, "-DCMAKE_TOOLCHAIN_FILE=cmake/slip.cmake", "toolchain-file-unreadable");
    refuses(
        &with_sources("", "file(WRITE own \"\")"),
        "-DCMAKE_TOOLCHAIN_FILE=own",
        "toolchain-file-unreadable",
    );
}

#[test]
fn flags_that_work_in_the_project_alone() {
    let (library, no_link) = ("add_library(a STATIC a.c)", "-DCMAKE_EXE_LINKER_FLAGS=-Tabsent.ld");
    let only_compile = "set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)";
    builds(&with_sources(only_compile, library), no_link);
    builds(&with_sources("set(CMAKE_C_COMPILER_WORKS 1)\nset(CMAKE_CXX_COMPILER_WORKS 1)", library), no_link);
    let (works, report) = compare(&with_sources("", &format!("{only_compile}\n{library}")), no_link);
    assert!(!works && report.codes("error") == ["c-flag-rejected", "cxx-flag-rejected"], "{report}");

    let own_flags = "set(CMAKE_C_FLAGS -O2 CACHE STRING \"\")";
    builds(&with_sources(own_flags, library).env("CFLAGS", "-fno-such"), "");
    refuses(&with_sources("", own_flags).env("CFLAGS", "-fno-such"), "", "c-flag-rejected");

    let world = with_sources("", "include_directories(include)\nadd_executable(a a.c)");
    world.write("source/include/own.h", "");
    builds(&world, "-DCMAKE_BUILD_TYPE=Release '-DCMAKE_C_FLAGS_RELEASE=-include own.h'");
    refuses(&world, "'-DCMAKE_C_FLAGS=-include own.h'", "c-flag-rejected");

    let report = builds(&with_sources("", "add_executable(a a.cpp)"), "-DCMAKE_CXX_FLAGS=-nostdinc++");
    assert_eq!(report.codes("warning"), ["cxx-library-missing"]);
}

#[test]
fn a_standard_counts_only_for_a_target_that_takes_it() {
    let needs_20 = "set(CMAKE_CXX_STANDARD 20)\nset(CMAKE_CXX_STANDARD_REQUIRED ON)";
    let with_gcc_7 =
        |text: String| with_sources("", &text).env("CXX", lab("gcc-7/bin/x86_64-conda-linux-gnu-g++"));
    for text in [
        format!("{needs_20}\nadd_library(a a.c)"),
        format!("{needs_20}\nadd_library(a a.cpp)\nset_target_properties(a PROPERTIES CXX_STANDARD 17)"),
        format!("add_library(a a.cpp)\n{needs_20}"),
        format!("{needs_20}\nfile(GLOB all *.c)\nadd_library(a ${{all}} CMakeLists.txt)"),
        format!(
            "{needs_20}\nadd_library(a a.cpp)\nset(own CXX_STANDARD 14)\nset_target_properties(a PROPERTIES ${{own}})"
        ),
    ] {
        builds(&with_gcc_7(text), "");
    }
    for text in [
        "add_library(a a.cpp)\nset_target_properties(a PROPERTIES CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON)"
            .into(),
        format!("{needs_20}\nadd_library(a a.c)\ntarget_sources(a PRIVATE a.cpp)"),
        format!("{needs_20}\nfile(GLOB all *.cpp)\nadd_library(a ${{all}})\nset(CMAKE_CXX_STANDARD 11)"),
    ] {
        refuses(&with_gcc_7(text), "", "cxx-standard-unsupported");
    }
}

#[test]
fn a_project_with_no_cxx_source_needs_no_libstdcxx() {
    let with = |source| {
        with_sources("", &format!("add_executable(a {source})")).env("CXX", lab("clang-19/bin/clang++"))
    };
    builds(&with("a.c"), "");
    assert_eq!(compare(&with("a.cpp"), "").1.codes("error"), ["libstdcxx-too-old"]);
}

/// The real command of the main program says whether all code gets the flag.
#[test]
fn an_instruction_set_for_some_kernels_is_only_a_warning() {
    for (text, is_everywhere) in [
        ("set_source_files_properties(k.c PROPERTIES COMPILE_OPTIONS -mavx2)", false),
        ("target_compile_options(k PRIVATE -mavx2)", false),
        (
            "set(old ${CMAKE_C_FLAGS})\nstring(APPEND CMAKE_C_FLAGS \" -mavx2\")\nset(CMAKE_C_FLAGS ${old})\ntarget_compile_options(k PRIVATE -mavx2)",
            false,
        ),
        ("target_compile_options(a PRIVATE -mavx2)", true),
        (
            "add_library(classes k.c)\ntarget_compile_options(classes PUBLIC -mavx2)\ntarget_link_libraries(a classes)",
            true,
        ),
        ("string(APPEND CMAKE_C_FLAGS \" -march=haswell\")", true),
        ("set(own -mavx2)\nset_target_properties(a PROPERTIES COMPILE_FLAGS ${own})", true),
    ] {
        let targets = "add_library(k OBJECT k.c)\nadd_executable(a a.c)";
        let world = with_sources(
            "",
            &format!("option(WITH_AVX2 \"\" OFF)\n{targets}\nif(WITH_AVX2)\n{text}\nendif()"),
        );
        let line = format!("{CONFIGURE} -DWITH_AVX2=ON");
        let check = ["check", "--format", "json", "--run-on", "nehalem", "--", &line];
        let report = Report(
            serde_json::from_slice(&world.command(BUILDPROBE).args(check).output().unwrap().stdout).unwrap(),
        );
        let script = format!("{line} && ninja -C out -t commands a | grep -E 'mavx2|haswell'");
        assert_eq!(
            world.command("sh").args(["-c", &script]).output().unwrap().status.success(),
            is_everywhere,
            "{text}"
        );
        assert_eq!(
            report.codes(if is_everywhere { "error" } else { "warning" }),
            ["cpu-lacks-isa"],
            "{text}"
        );
    }
    builds(&with_sources("", "option(ENABLE_NEON \"\" OFF)\nadd_library(a a.c)"), "-DENABLE_NEON=ON");
}

#[test]
fn an_sdk_that_the_project_does_without_or_finds_by_its_own_hint() {
    let world = project("if(USE_HIP AND NOT RUNTIME STREQUAL CPU)\nfind_package(hip REQUIRED)\nendif()");
    configures(&world, "-DUSE_HIP=ON -DRUNTIME=CPU");
    assert!(compare(&world, "-DUSE_HIP=ON").1.codes("error").contains(&"rocm-not-found"));

    let text = "if(USE_CUDNN)\nfind_path(I cudnn.h HINTS ${OWN} PATH_SUFFIXES include REQUIRED)\n\
        find_library(L cudnn HINTS ${OWN}/lib REQUIRED)\nendif()";
    let world = project(text).first_in_path(lab("cuda-12.4/bin"));
    configures(&world, &format!("-DUSE_CUDNN=ON -DOWN={}", lab("cudnn-8.1")));
    let by_glob = "file(GLOB_RECURSE H ${OWN}/*/cudnn.h)\nget_filename_component(D ${H} DIRECTORY)\n\
        find_path(I cudnn.h HINTS ${OWN} ${D} REQUIRED)";
    let by_glob = project(&format!("if(USE_CUDNN)\n{by_glob}\nendif()")).first_in_path(lab("cuda-12.4/bin"));
    configures(&by_glob, &format!("-DUSE_CUDNN=ON -DOWN={}", lab("cudnn-8.5")));
    let (works, report) = compare(&world, "-DUSE_CUDNN=ON -DOWN=/absent");
    assert!(!works && report.codes("error").contains(&"cudnn-not-found"), "{report}");
}

#[test]
fn a_python_without_headers_that_the_search_passes_over() {
    let with = |version: &str| {
        let text =
            format!("find_package(Python3 {version} REQUIRED COMPONENTS Interpreter Development.Module)");
        let world = with_sources("", &format!("{text}\nadd_library(a a.c)"));
        let copy = format!(
            "mkdir -p old/bin && cp {0}/bin/python3.8 old/bin/python3 && ln -s {0}/lib old",
            lab("old-python")
        );
        assert!(world.command("sh").args(["-c", &copy]).status().unwrap().success());
        world.clone().first_in_path(lab("python/bin")).first_in_path(world.scratch().join("old/bin"))
    };
    refuses(&with(""), "", "python-headers-missing");
    assert_eq!(configures(&with("3.11"), "").codes("warning"), ["python-headers-missing"]);
}

#[test]
fn a_find_module_that_reports_under_another_name_stops_nothing() {
    let with = |name: &str| {
        let world = project("set(CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR})\nfind_package(odd REQUIRED)");
        let module =
            "include(FindPackageHandleStandardArgs)\nfind_path(ODD odd.h)\nfind_package_handle_standard_args";
        world.write("source/Findodd.cmake", &format!("{module}({name} DEFAULT_MSG ODD)"));
        world
    };
    configures(&with("ODD"), "");
    refuses(&with("odd"), "", "dependency-not-found");
}

#[test]
fn an_empty_submodule_whose_headers_are_also_installed() {
    let with = |name: &str, header: &str| {
        let world = with_sources("", &format!("include_directories({name})\nadd_library(a a.c)"));
        world.write("source/.gitmodules", &format!("[submodule \"{name}\"]\npath = {name}\n"));
        std::fs::create_dir(world.scratch().join("source").join(name)).unwrap();
        world.write("source/a.c", &format!("#include \"{name}/{header}\""));
        world
    };
    builds(&with("linux", "limits.h"), "");
    assert_eq!(compare(&with("odd", "odd.h"), "").1.codes("error"), ["submodules-empty"]);
}

//! Builds that work, although a part of them, tried alone, would fail.

use super::{MAIN, Project, tally, with_each_generator};
use crate::world::lab;

const USES_VERSION: &str = "#include \"version.h\"\nint main(void) { return VERSION; }";

#[test]
fn a_header_from_a_generator_that_the_build_compiles_is_made_first() {
    let body = "add_executable(writer writer.c)\nadd_custom_target(header COMMAND writer > version.h)\n\
        add_executable(app main.c)\nadd_dependencies(app header)\ntarget_include_directories(app PRIVATE ${PROJECT_BINARY_DIR})";
    let writer = "#include <stdio.h>\nint main(void) { puts(\"#define VERSION 0\"); }";
    for project in with_each_generator(|| {
        Project::new("C", body).file("src/writer.c", writer).file("src/main.c", USES_VERSION)
    }) {
        let report = project.works();
        assert_eq!(
            [tally(&report, "generators"), tally(&report, "files"), tally(&report, "links")],
            [(1, 1), (2, 2), (2, 2)]
        );
    }
}

#[test]
fn a_file_that_waits_for_what_is_never_run_is_not_tried() {
    let external = "include(ExternalProject)\nExternalProject_Add(first SOURCE_DIR @/src CONFIGURE_COMMAND \"\" BUILD_COMMAND @/write \
        ${PROJECT_BINARY_DIR} INSTALL_COMMAND \"\")";
    let hook = "add_executable(first first.c)\nadd_custom_command(TARGET first POST_BUILD COMMAND @/write ${PROJECT_BINARY_DIR})";
    let rest = "add_executable(app main.c)\nadd_dependencies(app first)\ntarget_include_directories(app PRIVATE ${PROJECT_BINARY_DIR})";
    for (first, reason) in [(external, "ExternalProject"), (hook, "another step")] {
        let project = || {
            let project = Project::new("C", &format!("{first}\n{rest}"))
                .file("src/main.c", USES_VERSION)
                .file("src/first.c", MAIN);
            project.script("write", "echo '#define VERSION 0' > $1/version.h")
        };
        for project in with_each_generator(project).take(2) {
            let skipped = project.works().0["deep"]["skipped"].to_string();
            assert!(skipped.contains(reason), "{skipped}");
        }
    }
}

#[test]
fn a_slow_generator_is_stopped_and_its_files_are_counted() {
    let body = "add_custom_command(OUTPUT slow.c COMMAND sleep 600)\nadd_library(slow slow.c)\nadd_executable(app main.c)";
    let report = Project::new("C", body).file("src/main.c", MAIN).flags("--budget 1").predicts_success();
    assert_eq!(tally(&report, "files"), (1, 2));
    assert!(report.0["deep"]["skipped"].to_string().contains("ran out of time"));
}

#[test]
fn a_symbol_that_an_untried_file_defines_in_any_way_is_no_error() {
    let main = "#include <pack.h>\n#include \"own.h\"\nint main(void) { return pack() + plain() + pasted_1() + wrapped() + hook(); }";
    let project = || {
        Project::new("C", "file(GLOB LATE late/*)\nadd_executable(app ${UNRELATED} ${LATE} main.c)")
            .file("outside/pack.h", "int pack(void);\nint hook(void);\n#ifdef PACK_IMPLEMENTATION\nint pack(void) { return 0; }\n#endif")
            .file("src/own.h", "int plain(void), pasted_1(void), wrapped(void);\n#define KERNEL(n) int pasted_##n(void) { return 0; }\n#define WRAP(name) int name(void) { return 0; }")
            .file("src/late/pack.c", "#define PACK_IMPLEMENTATION\n#include <pack.h>")
            .file("src/late/plain.c", "int\nplain(void)\n{ return 0; }")
            .file("src/late/pasted.c", "#include \"../own.h\"\nKERNEL(1)")
            .file("src/late/wrapped.c", "#include \"../own.h\"\nWRAP(wrapped)")
            .file("src/late/hook.c", "int hook(void) { return 0; }")
            .file("src/main.c", main)
            .with_unrelated(30, "c")
            .env("CPATH", "@/outside")
    };
    for project in with_each_generator(project) {
        let report = project.works();
        assert!(tally(&report, "files").0 < 10 && tally(&report, "links") == (1, 1), "{}", report.0["deep"]);
    }
}

#[test]
fn partial_libraries_with_versions_hidden_symbols_and_strict_flags_link() {
    let body = "add_library(objects OBJECT ${UNRELATED})\nset_target_properties(objects PROPERTIES POSITION_INDEPENDENT_CODE ON)\n\
        add_subdirectory(lib)\nadd_executable(app main.cpp)\ntarget_link_libraries(app shapes)\ntarget_link_options(app PRIVATE -Wl,--fatal-warnings)\n\
        target_precompile_headers(app PRIVATE <vector>)";
    let library = "add_library(shapes SHARED area.cpp shape.cpp $<TARGET_OBJECTS:objects>)\ntarget_link_options(shapes PRIVATE -Wl,-z,defs)\n\
        set_target_properties(shapes PROPERTIES VERSION 1.2 SOVERSION 1)";
    let project = || {
        Project::new("CXX", body)
            .file("src/lib/CMakeLists.txt", library)
            .file("src/lib/shape.h", "#include <string>\nnamespace s { struct Shape { virtual ~Shape(); std::string name() const; static int count; }; int area(); }")
            .file("src/lib/area.cpp", "#include \"shape.h\"\n#include <map>\nint s::area() { return Shape().name().size() + Shape::count; }")
            .file("src/lib/shape.cpp", "#include \"shape.h\"\ns::Shape::~Shape() {}\nstd::string s::Shape::name() const { return {}; }\nint s::Shape::count;")
            .file("src/main.cpp", "#include \"lib/shape.h\"\nint main() { return std::vector<s::Shape>(s::area()).size(); }")
            .with_unrelated(30, "cpp")
            .given("-DCMAKE_NINJA_FORCE_RESPONSE_FILE=ON --no-warn-unused-cli")
    };
    for project in with_each_generator(project).take(2) {
        let report = project.works();
        assert_eq!(
            [tally(&report, "links"), tally(&report, "loads")],
            [(2, 2), (2, 2)],
            "{}",
            report.0["deep"]
        );
    }
}

#[test]
fn only_what_the_command_builds_is_tried() {
    let body = "add_executable(good main.c)\nadd_library(bad bad.c)\nadd_library(never EXCLUDE_FROM_ALL never.c)\n\
        install(CODE \"message(FATAL_ERROR installed)\")";
    for project in with_each_generator(|| {
        Project::new("C", body)
            .file("src/main.c", MAIN)
            .file("src/bad.c", "#error bad")
            .file("src/never.c", "#error never")
    }) {
        let project = Project { then: "cmake --build out --target good".into(), ..project };
        assert_eq!(tally(&project.works(), "files"), (1, 1));
        Project { then: "cmake --build out".into(), ..project }.fails(
            "compile-fails",
            &["#error bad"],
            "#error bad",
        );
    }
}

#[test]
fn the_configuration_that_the_command_builds_is_tried() {
    let project = |configuration| {
        let project = Project::new("C", "add_library(x x.c)")
            .file("src/x.c", "#ifdef NDEBUG\n#error only in a release\n#endif\nint x;");
        Project {
            generator: "'Ninja Multi-Config'",
            then: format!("cmake --build out --config {configuration}"),
            ..project
        }
    };
    project("Debug").works();
    project("Release").fails("compile-fails", &["only in a release"], "only in a release");
}

#[test]
fn an_extension_for_a_few_files_or_for_one_variant_is_no_baseline() {
    let body = "add_executable(app main.c wide.c)\nset_source_files_properties(wide.c PROPERTIES COMPILE_OPTIONS -mavx512f)\n\
        add_library(plain MODULE kernel.c)\nadd_library(newer MODULE kernel.c)\ntarget_compile_options(newer PRIVATE -mavx2)\n\
        add_library(fast STATIC fast.c)\ntarget_compile_options(fast PRIVATE -mfma)\ntarget_link_libraries(app fast)";
    let project = |main| {
        let project = Project::new("C", body).file("src/main.c", main).flags("--run-on x86-64-v2");
        ["wide", "kernel", "fast"].into_iter().fold(project, |project, name| {
            project.file(&format!("src/{name}.c"), &format!("int {name}(void) {{ return 0; }}"))
        })
    };
    project("int fast(void);\nint main(void) { return __builtin_cpu_supports(\"fma\") && fast(); }").works();
    project("int fast(void);\nint main(void) { return fast(); }")
        .predicts("cpu-lacks-isa", &["will use avx and fma,", "libfast.a"]);
}

#[test]
fn a_scan_for_cxx_modules_does_not_hinder_the_files_that_use_none() {
    let body = "cmake_policy(SET CMP0155 NEW)\nset(CMAKE_CXX_STANDARD 20)\nadd_executable(app main.cpp plain.cpp)\n\
        target_sources(app PRIVATE FILE_SET CXX_MODULES FILES part.cppm)";
    let project = Project::new("CXX", body)
        .file("src/part.cppm", "export module part;\nexport int part() { return 0; }")
        .file("src/main.cpp", "import part;\nint main() { return part(); }")
        .file("src/plain.cpp", "int plain;");
    assert_eq!(tally(&project.with_gcc("gcc-15").works(), "files"), (1, 3));
}

#[test]
fn cuda_with_separable_compilation_and_the_drivers_stub_links() {
    let body = "find_package(CUDAToolkit REQUIRED)\nadd_executable(app ${UNRELATED} main.cu)\ntarget_link_libraries(app CUDA::cuda_driver)\n\
        set_target_properties(app PROPERTIES CUDA_SEPARABLE_COMPILATION ON)";
    let code =
        "#include <cuda.h>\n__global__ void none() {}\nint main() { none<<<1, 1>>>(); return cuInit(0); }";
    for (unrelated, generator) in [(0, "Ninja"), (30, "'Unix Makefiles'")] {
        let project =
            Project::new("CXX CUDA", body).file("src/main.cu", code).with_unrelated(unrelated, "cpp");
        let report = Project { generator, ..project }.first_in_path(lab("cuda-12.4/bin")).works();
        assert!(tally(&report, "links").0 > 0, "{}", report.0["deep"]);
    }
}

#[test]
fn a_name_that_no_file_spells_is_settled_by_compiling_more() {
    for (body, main, late) in [
        (
            "",
            "extern int FLAGS_port;\nint main(void) { return FLAGS_port; }",
            "#include <flags.h>\nDEFINE(port)",
        ),
        (
            "add_compile_definitions(ENTRY=start)",
            "#include <flags.h>\nint main(void) { return start(); }",
            "int ENTRY(void) { return 0; }",
        ),
        (
            "",
            "extern char model[];\nint main(void) { return model[0]; }",
            "__asm__(\".data\\n.global model\\nmodel: .byte 0\");",
        ),
        (
            "add_compile_definitions(PART=\"start.inc\")",
            "#include <flags.h>\nint main(void) { return start(); }",
            "#include PART",
        ),
    ] {
        Project::new("C", &format!("{body}\nadd_executable(app ${{UNRELATED}} main.c)"))
            .with_unrelated(30, "c")
            .file("outside/flags.h", "#define DEFINE(name) int FLAGS_##name;\nint start(void);")
            .file("src/other/start.inc", "int start(void) { return 0; }")
            .file("src/other/9.c", late)
            .file("src/main.c", main)
            .env("CPATH", "@/outside")
            .works();
    }
}

#[test]
fn what_a_hook_or_an_unordered_command_writes_is_not_missed() {
    let hook = "add_library(x SHARED main.c)\ntarget_link_options(x PRIVATE -Wl,--version-script=${PROJECT_BINARY_DIR}/x.map)\n\
        add_custom_command(TARGET x PRE_LINK COMMAND @/write ${PROJECT_BINARY_DIR})";
    let unordered = "add_custom_target(a_first ALL COMMAND @/write ${PROJECT_BINARY_DIR})\nadd_executable(app uses.c)\n\
        target_include_directories(app PRIVATE ${PROJECT_BINARY_DIR})";
    for body in [hook, unordered] {
        let project = Project::new("C", body).file("src/main.c", MAIN).file("src/uses.c", USES_VERSION);
        let project = project
            .script("write", "echo '{ global: *; };' > $1/x.map; echo '#define VERSION 0' > $1/version.h");
        Project { generator: "'Unix Makefiles'", ..project }.works();
    }
}

#[test]
fn a_generator_that_an_earlier_build_has_run_need_not_work_twice() {
    let body = "add_custom_command(OUTPUT made/x.c COMMAND mkdir once COMMAND touch made/x.c)\nadd_library(x made/x.c)";
    let project = Project::new("C", body);
    let line = project.line();
    assert_eq!(tally(&project.after(&line).works(), "files"), (1, 1));
}

#[test]
fn an_option_that_is_used_and_then_reset_for_a_bundled_project_is_no_error() {
    let body = "option(EXAMPLES \"\")\nif(EXAMPLES)\nadd_executable(app main.c)\nendif()\n\
        if(NOT SYSTEM_DEP)\nset(EXAMPLES OFF)\nadd_subdirectory(dep)\nendif()";
    let project = Project::new("C", body)
        .file("src/main.c", MAIN)
        .file("src/dep/CMakeLists.txt", "option(EXAMPLES \"\")");
    assert_eq!(tally(&project.given("-DEXAMPLES=ON").works(), "links"), (1, 1));
}

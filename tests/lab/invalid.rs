//! Commands that CMake cannot run and files that it cannot find, each beside a twin that it takes.

use crate::configure::{compare, configures, project, refuses};
use crate::world::lab;

#[test]
fn an_argument_that_cmake_cannot_expand() {
    for (broken, twin) in [
        (r#"set(a "${b")"#, r#"set(a "${b}")"#),
        ("add_compile_options(${b)", "add_compile_options([[${b]])"),
        ("if(${b)\nendif()", "if(ON)\nelseif(${b)\nendif()"),
        ("foreach(a ${b)\nendforeach()", "if(OFF)\nset(a ${b)\nendif()"),
        ("function(f)\nset(a ${b)\nendfunction()\nf()", "function(f)\nset(a ${b)\nendfunction()"),
        (r#"set(a "$env{HOME}")"#, r#"set(a "\$env{HOME}")"#),
        (r#"set(a "C:\Users")"#, r#"set(a "C:\\Users\t")"#),
        (r#"set(a "$ENV{ProgramFiles(x86)}")"#, r#"set(a "$ENV{ProgramFiles\(x86\)}")"#),
        (
            "function(f a:b)\nset(c ${a:b})\nendfunction()\nf(1)",
            "macro(f a:b)\nset(c ${a:b})\nendmacro()\nf(1)",
        ),
    ] {
        refuses(&project(broken), "", "cmake-syntax-error");
        configures(&project(twin), "");
    }
    let old = "cmake_policy(SET CMP0053 OLD)\nset(a \"$ENV{ProgramFiles(x86)}\")";
    configures(&project(old).first_in_path(lab("cmake-3.25/cmake/data/bin")), "");
}

#[test]
fn a_condition_that_is_a_word_short() {
    let world = project("if(${CMAKE_BUILD_TYPE} STREQUAL \"Debug\")\nendif()");
    let report = refuses(&world, "", "cmake-command-invalid");
    assert!(
        report.finding("cmake-command-invalid")["message"].to_string().contains("CMAKE_BUILD_TYPE is empty")
    );
    configures(&world, "-DCMAKE_BUILD_TYPE=Release");
    for broken in ["A == B", "ON OR (A B)", "A AND ${B}"] {
        refuses(&project(&format!("if({broken})\nendif()")), "", "cmake-command-invalid");
    }
    for odd in ["NOT ${A} STREQUAL x", "${A} MATCHES x", "DEFINED ${A}", "${CMAKE_C_COMPILER} STREQUAL x"] {
        configures(&project(&format!("if({odd})\nendif()")), "");
    }
}

#[test]
fn a_command_or_a_module_that_the_installed_cmake_lacks() {
    refuses(&project("add_excutable(a)"), "", "cmake-command-invalid");
    refuses(&project("find_package(Qt5Widgets QUIET)\nqt5_wrap_cpp(a)"), "", "cmake-command-invalid");
    refuses(&project("include(Zork)\nzork()"), "", "source-file-missing");
    configures(
        &project("include(Zork OPTIONAL)\ninclude(ProcessorCount)\nProcessorCount(a)\nsite_name(b)"),
        "",
    );

    for (text, arguments) in [
        ("find_package(Zork REQUIRED)\nzork()", "-DZork_DIR=$PWD"),
        ("zork()", "--toolchain $PWD/ZorkConfig.cmake"),
        ("include(ZorkConfig)\nzork()", "-DCMAKE_MODULE_PATH=$PWD"),
        (
            "configure_file(../ZorkConfig.cmake CMakeRC.cmake)\nset(CMAKE_MODULE_PATH ${CMAKE_BINARY_DIR})\ninclude(CMakeRC)\nzork()",
            "",
        ),
    ] {
        let world = project(text);
        world.write("ZorkConfig.cmake", "function(zork)\nendfunction()");
        configures(&world, arguments);
    }
}

#[test]
fn a_command_of_a_package_that_was_not_found_is_undecided() {
    let (works, report) = compare(&project("find_package(FLEX)\nflex_target(a a.l a.c)"), "");
    assert!(
        !works && report.0["undecided"][0]["text"].to_string().contains("FLEX was not found"),
        "{report}"
    );
}

#[test]
fn a_source_that_nothing_makes() {
    let with = |rest: &str| project(&format!("add_library(a gone.c)\n{rest}"));
    refuses(&with(""), "", "source-file-missing");
    refuses(&project("configure_file(gone.in gone)"), "", "source-file-missing");
    configures(&project("file(WRITE gone.in \"\")\nconfigure_file(gone.in gone)"), "");
    for maker in [
        "add_custom_command(OUTPUT gone.c COMMAND touch gone.c)",
        "string(REGEX REPLACE x gone.c name x)\nadd_custom_command(OUTPUT ${name} COMMAND touch ${name})",
        "add_custom_target(b COMMAND touch gone.c BYPRODUCTS gone.c)",
        "set_source_files_properties(gone.c PROPERTIES GENERATED ON)",
        "file(WRITE ${CMAKE_BINARY_DIR}/gone.c \"\")",
        "add_custom_command(OUTPUT $<1:gone.c> COMMAND touch gone.c)",
        "set(marks GENERATED ON)\nset_source_files_properties(gone.c PROPERTIES ${marks})",
        "file(WRITE b.c \"\")\nset_target_properties(a PROPERTIES SOURCES b.c)",
        "execute_process(COMMAND git --version OUTPUT_FILE ${CMAKE_SOURCE_DIR}/gone.c)",
        "file(GENERATE OUTPUT gone.c CONTENT \"\")",
        "execute_process(COMMAND touch ${CMAKE_BINARY_DIR}/gone.c)",
    ] {
        configures(&with(maker), "");
    }
}

#[test]
fn a_word_that_only_looks_like_an_absent_source() {
    for text in [
        "target_sources(a PRIVATE $<$<BOOL:${WIN32}>:\ngone.c\nlost.c\n>)",
        "set(both a.c sub/b.c)\ntarget_sources(a PRIVATE $<BUILD_INTERFACE:${both}>)",
        "add_library(named.cpp a.c)\nadd_library(other ALIAS named.cpp)",
        "target_sources(a PRIVATE config.h)",
        "target_sources(a PRIVATE built.c)",
        "add_subdirectory(sub)",
    ] {
        let world = project(&format!("add_library(a a.c)\n{text}"));
        for file in ["source/a.c", "source/sub/b.c", "source/config.h.in", "out/built.c"] {
            world.write(file, "");
        }
        world.write("source/sub/CMakeLists.txt", "target_sources(a PRIVATE sub/b.c)");
        configures(&world, "");
    }
}

#[test]
fn what_project_loads_may_define_commands_and_the_build_type() {
    let world = project("own()\nif(${OWN} STREQUAL a)\nendif()");
    world.write("source/rules.cmake", "set(OWN a)\nfunction(own)\nendfunction()");
    configures(&world, "-DCMAKE_USER_MAKE_RULES_OVERRIDE=$PWD/source/rules.cmake");
    configures(
        &project("if(${CMAKE_BUILD_TYPE} STREQUAL Debug)\nendif()"),
        "-DCMAKE_BUILD_TYPE_INIT=Release",
    );
}

#[test]
fn a_library_that_was_not_found_and_is_never_linked() {
    for text in [
        "add_library(a INTERFACE)\ntarget_link_libraries(a INTERFACE ${ODD})",
        "add_library(a ../a.c)\ntarget_link_libraries(a INTERFACE ${ODD})",
        "add_library(a ../a.c)\nif(ODD)\ntarget_link_libraries(a ${ODD})\nendif()",
    ] {
        let world = project(&format!("find_library(ODD odd)\n{text}"));
        world.write("a.c", "");
        configures(&world, "");
    }
}

#[test]
fn an_option_of_a_later_cmake() {
    let with = |cmake: &str| project("").first_in_path(lab(&format!("{cmake}/cmake/data/bin")));
    for option in ["--sarif-output=out.sarif", "--project-file CMakeLists.txt", "--link-no-warning-as-error"]
    {
        refuses(&with("cmake-3.25"), option, "cmake-too-old");
        configures(&with("cmake-4.1"), option);
    }
    configures(&with("cmake-3.25"), "--compile-no-warning-as-error --debug-find-pkg=A --install-prefix /a");
}

#[test]
fn a_language_with_no_compiler() {
    for language in ["Swift", "ISPC", "OBJC", "OBJCXX"] {
        refuses(&project(&format!("enable_language({language})")), "", "language-compiler-not-found");
    }
    let clang = project("enable_language(OBJC)").env("CC", lab("clang-19/bin/clang"));
    let report = configures(&clang, "");
    assert_eq!(report.0["undecided"][0]["text"], "a working compiler for OBJC");
}

#[test]
fn lapack_needs_a_blas() {
    let world = project("find_package(LAPACK REQUIRED)");
    refuses(&world, "", "blas-not-found");
    configures(&world, &format!("-DCMAKE_PREFIX_PATH={}", lab("openblas")));
}

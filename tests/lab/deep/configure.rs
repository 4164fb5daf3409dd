//! The real configure: its refusals, and what it does with the options.

use super::{MAIN, Project, assert_says};
use crate::world::lab;

const CMAKES: [&str; 2] = ["cmake-3.25/cmake/data/bin", "cmake-4.1/cmake/data/bin"];

#[test]
fn a_refusal_has_the_whole_message_its_line_and_the_options_that_led_there() {
    let inner = "set(MODE ${BACKEND})\nexecute_process(COMMAND false RESULT_VARIABLE failed)\nif(failed AND MODE STREQUAL fast)\n\
        message(FATAL_ERROR \"The fast backend needs a tool.\\nA second paragraph says where it is sold.\")\nendif()";
    for cmake in CMAKES {
        let project = Project::new("NONE", "if(WITH_ENGINE)\nadd_subdirectory(engine)\nendif()")
            .file("src/engine/CMakeLists.txt", inner);
        let patterns = [
            "needs a tool.*where it is sold",
            "src/engine/CMakeLists.txt:4",
            "BACKEND=fast: command line",
            "WITH_ENGINE=ON",
        ];
        let project = project.first_in_path(lab(cmake)).given("-DWITH_ENGINE=ON -DBACKEND=fast");
        project.fails("configure-fails", &patterns, "needs a tool");
    }
}

#[test]
fn one_run_lists_every_missing_package() {
    let body = "find_package(Threads REQUIRED)\nfind_package(SWIG 99 REQUIRED)\nfind_package(Absent 2 REQUIRED core)\nfind_package(Optional QUIET)\n\
        find_package(PkgConfig REQUIRED)\npkg_check_modules(BOTH REQUIRED present absent-too)\nfind_package(Last CONFIG REQUIRED)\n\
        add_library(x x.c)\ntarget_link_libraries(x Absent::core)";
    for cmake in CMAKES {
        let project = Project::new("C", body)
            .file("pc/present.pc", "Name: p\nDescription: p\nVersion: 1\n")
            .file("src/x.c", "")
            .env("PKG_CONFIG_PATH", "@/pc");
        let (exit, report) = project.first_in_path(lab(cmake)).check();
        let errors = report.codes("error");
        assert_eq!((exit, errors.len()), (1, 1), "{report}");
        assert_says(report.finding(errors[0]), "no usable SWIG, Absent, absent-too and Last");
    }
}

#[test]
fn two_rules_that_each_know_one_missing_package_leave_none_out() {
    let body = "find_package(BLAS REQUIRED)\nfind_package(Absent REQUIRED)\nfind_package(Git 99 REQUIRED)";
    let (exit, report) = Project::new("C", body).check();
    let errors = report.codes("error");
    assert_eq!((exit, errors.len()), (1, 1), "{report}");
    assert_says(&report.finding(errors[0])["message"], "BLAS, Absent and Git");
}

#[test]
fn a_quick_rule_and_the_real_refusal_are_one_finding_with_the_rules_fix() {
    let project =
        Project::new("NONE", "option(OLD \"\")\nif(OLD)\nmessage(FATAL_ERROR \"OLD is gone\")\nendif()")
            .given("-DOLD=ON");
    let report = project.fails("project-refuses", &["CMake says: OLD is gone"], "OLD is gone");
    assert_says(&report.finding("project-refuses")["fixes"], r#""name":"OLD","value":"OFF""#);
}

#[test]
fn a_quick_error_that_the_real_configure_disproves_is_dropped() {
    // A file that is not read might search for CUDA, so the quick check goes by the option's name.
    let project = Project::new(
        "C",
        "include(${CMAKE_CURRENT_BINARY_DIR}/local.cmake OPTIONAL)\nif(WITH_CUDA)\nadd_compile_definitions(SHIM)\nendif()\nadd_executable(app main.c)",
    );
    let project = project.file("src/main.c", MAIN).given("-DWITH_CUDA=ON");
    let quick = project.shell(&format!("{} check -- '{}'", crate::world::BUILDPROBE, project.line()));
    assert!(super::text(&quick).contains("error[cuda-not-found]"));
    project.works();
}

#[test]
fn an_option_that_ends_off_or_unused_or_dropped_is_reported() {
    let body = "find_path(JOY joy.h)\nexecute_process(COMMAND false RESULT_VARIABLE failed)\n\
        if(WITH_JOY AND failed)\nmessage(STATUS \"no joy.h, disabling joysticks\")\nset(WITH_JOY OFF)\nendif()\n\
        if(WITH_SOUND AND failed)\nmessage(WARNING \"ALSA not found, building without sound\")\nendif()\n\
        if(FETCH_ONCE)\nset(FETCH_ONCE OFF CACHE BOOL \"\" FORCE)\nendif()\n\
        function(bundle)\nset(WITH_TESTS OFF)\nendfunction()\nbundle()\nif(WITH_TESTS)\nendif()\nif(FALSE)\nif(NEVER_READ)\nendif()\nendif()";
    let project = Project::new("NONE", body)
        .given("-DWITH_JOY=ON -DWITH_SOUND=ON -DFETCH_ONCE=ON -DWITH_TESTS=ON -DNEVER_READ=ON");
    let report =
        project.predicts("option-ends-off", &["WITH_JOY", "CMakeLists.txt:8", "disabling joysticks"]);
    let mut warnings = report.codes("warning");
    warnings.sort();
    assert_eq!(warnings, ["feature-dropped", "option-ends-off", "option-unknown"], "{report}");
    assert_says(report.finding("feature-dropped"), "you asked for WITH_SOUND.*without sound");
    assert_says(report.finding("option-unknown"), "reads NEVER_READ\"");
    assert!(!report.0["findings"].to_string().contains("WITH_TESTS"));
}

#[test]
fn a_secret_stays_out_of_what_is_quoted() {
    let body = "execute_process(COMMAND false RESULT_VARIABLE failed)\nif(failed)\n\
        message(FATAL_ERROR \"no licence for $ENV{VENDOR_TOKEN} at https://me:hunter22@example.invalid\")\nendif()";
    let report = Project::new("NONE", body)
        .env("VENDOR_TOKEN", "s3cr3t-value")
        .predicts("configure-fails", &["no licence for"]);
    assert!(
        !report.0.to_string().contains("s3cr3t") && !report.0.to_string().contains("hunter22"),
        "{report}"
    );
}

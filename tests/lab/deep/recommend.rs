//! Real CMake builds with the file that `recommend` writes, and the result fits `--run-on`.

use super::{MAIN, Project, text};
use crate::world::{BUILDPROBE, lab};

const KERNEL: &str = "__global__ void zero(int *n) { *n = 0; }";

/// The exit code and all that it printed. The file is `flags.cmake`.
fn recommend(project: &Project, flags: &str) -> (i32, String) {
    let output = project.shell(&format!(
        "rm -f flags.cmake; {BUILDPROBE} recommend {flags} -o flags.cmake -- \"{}\"",
        project.line()
    ));
    assert_eq!(project.path("flags.cmake").exists(), output.status.success(), "{}", text(&output));
    (output.status.code().unwrap(), text(&output))
}

/// The file holds each of `settings`. Returns it, and the real commands of a build with nothing but that file.
#[track_caller]
fn builds_with(project: &Project, flags: &str, settings: &[&str]) -> (String, String) {
    let (exit, said) = recommend(project, flags);
    assert_eq!(exit, 0, "{said}");
    let file = std::fs::read_to_string(project.path("flags.cmake")).unwrap();
    for (name, value) in settings.iter().map(|setting| setting.split_once('=').unwrap()) {
        assert!(file.contains(&format!("set({name} \"{value}\"")), "{file}");
    }
    assert_eq!(file.contains("The deep check passes"), flags.contains("--deep"), "{file}");
    assert_eq!(file.contains("not tried against the real configure"), !flags.contains("--deep"), "{file}");
    let real = project.shell("rm -rf out && cmake -C flags.cmake -S src -B out && cmake --build out -v");
    assert!(real.status.success(), "{file}\n{}", text(&real));
    (file, text(&real))
}

#[test]
fn the_projects_own_list_of_gpus_is_set() {
    let direct = "list(TRANSFORM COMPUTE_CAPABILITY APPEND -real OUTPUT_VARIABLE CMAKE_CUDA_ARCHITECTURES)";
    let by_flags = "foreach(one ${COMPUTE_CAPABILITY})\nstring(APPEND CMAKE_CUDA_FLAGS \" -gencode arch=compute_${one},code=sm_${one}\")\nendforeach()\n\
        set(CMAKE_CUDA_ARCHITECTURES OFF)";
    for (flags, default, usage) in
        [("", "35;50", direct), ("--deep", "35;50", by_flags), ("--deep", "90", by_flags)]
    {
        let body = format!(
            "set(COMPUTE_CAPABILITY \"{default}\" CACHE STRING \"\")\n{usage}\nadd_library(ops ops.cu)"
        );
        let project =
            Project::new("CXX CUDA", &body).file("src/ops.cu", KERNEL).first_in_path(lab("cuda-12.4/bin"));
        let (_, commands) =
            builds_with(&project, &format!("{flags} --run-on sm_80"), &["COMPUTE_CAPABILITY=80"]);
        assert!(commands.contains("compute_80") && !commands.contains("compute_35"), "{commands}");
    }
}

#[test]
fn a_level_of_instruction_sets_is_chosen_from_the_projects_list() {
    // The quick check cannot work out the list that `string(REGEX)` makes.
    for (flags, list) in [
        ("", "set(levels AUTO None SSE4.1 AVX2_256)"),
        ("--deep", "string(REGEX MATCHALL [^/]+ levels AUTO/None/SSE4.1/AVX2_256)"),
    ] {
        let body = format!(
            "{list}\nset(MD_SIMD AUTO CACHE STRING \"\")\nset_property(CACHE MD_SIMD PROPERTY STRINGS ${{levels}})\nset(active ${{MD_SIMD}})\n\
            if(active STREQUAL AUTO)\nset(active AVX2_256)\nendif()\nif(active STREQUAL AVX2_256)\nset(simd -mavx2 -mfma)\n\
            elseif(active STREQUAL SSE4.1)\nset(simd -msse4.1)\nendif()\nadd_executable(md main.c)\ntarget_compile_options(md PRIVATE ${{simd}})"
        );
        let project = Project::new("C", &body).file("src/main.c", MAIN);
        let (_, commands) =
            builds_with(&project, &format!("{flags} --run-on x86-64-v2"), &["MD_SIMD=SSE4.1"]);
        assert!(commands.contains("-msse4.1") && !commands.contains("-mavx2"), "{commands}");
    }
}

#[test]
fn a_default_that_needs_cuda_is_switched_off() {
    let body = "option(INDEX_ENABLE_GPU \"\" ON)\nif(INDEX_ENABLE_GPU)\nenable_language(CUDA)\nendif()\nadd_executable(app main.c)";
    for flags in ["", "--deep"] {
        builds_with(&Project::new("C", body).file("src/main.c", MAIN), flags, &["INDEX_ENABLE_GPU=OFF"]);
    }
}

#[test]
fn the_part_that_holds_a_request_is_not_switched_off() {
    let body = "option(EXAMPLES \"\" ON)\noption(WITH_SDL \"\")\nadd_executable(app main.c)\nif(EXAMPLES)\nif(WITH_SDL)\nfind_package(Absent REQUIRED)\nendif()\nendif()";
    for flags in ["", "--deep"] {
        let project = Project::new("C", body).file("src/main.c", MAIN).given("-DWITH_SDL=ON");
        let (file, _) = builds_with(&project, flags, &["WITH_SDL=OFF"]);
        assert!(
            !file.contains("set(EXAMPLES")
                && file.contains("NOT AS YOU ASKED")
                && file.contains("to keep it, install Absent"),
            "{file}"
        );
    }
}

#[test]
fn failures_of_three_stages_are_mended_one_after_another() {
    let body = "set(FFT fftw CACHE STRING \"\")\nset_property(CACHE FFT PROPERTY STRINGS fftw vendor own)\nexecute_process(COMMAND test ${FFT} = own RESULT_VARIABLE lacks)\n\
        if(lacks)\nmessage(FATAL_ERROR \"no FFT; try -DFFT=own\")\nendif()\noption(TOOLS \"\" ON)\noption(COMPRESS \"\" ON)\noption(HARMLESS \"\" ON)\nadd_executable(app main.c)\n\
        if(TOOLS)\nadd_executable(tool tool.c)\nendif()\nif(COMPRESS)\ntarget_link_libraries(app absent)\nendif()";
    let project = Project::new("C", body).file("src/main.c", MAIN).file("src/tool.c", "#include <absent.h>");
    let (file, _) = builds_with(&project, "--deep", &["FFT=own", "TOOLS=OFF", "COMPRESS=OFF"]);
    assert!(!file.contains("HARMLESS"), "{file}");
}

#[test]
fn an_option_whose_name_the_project_computes_is_switched_on() {
    let body = "option(PKG_A \"\")\noption(PKG_B \"\")\nmacro(needs one other)\nexecute_process(COMMAND false RESULT_VARIABLE strict)\n\
        if(strict AND PKG_${one} AND NOT PKG_${other})\nmessage(FATAL_ERROR no)\nendif()\nendmacro()\nneeds(A B)\nadd_executable(app main.c)";
    builds_with(
        &Project::new("C", body).file("src/main.c", MAIN).given("-DPKG_A=ON"),
        "--deep",
        &["PKG_A=ON", "PKG_B=ON"],
    );
}

#[test]
fn a_change_that_only_hides_a_failure_is_not_taken() {
    let body = "option(OWN_FFT \"\")\noption(SLOW_FFT \"\")\nexecute_process(COMMAND false RESULT_VARIABLE lacks)\nadd_executable(app main.c)\n\
        if(OWN_FFT)\ninclude(ExternalProject)\nExternalProject_Add(fft SOURCE_DIR ${PROJECT_SOURCE_DIR} CONFIGURE_COMMAND false)\n\
        elseif(lacks AND NOT SLOW_FFT)\nmessage(FATAL_ERROR \"set -DOWN_FFT=ON or -DSLOW_FFT=ON\")\nendif()";
    builds_with(&Project::new("C", body).file("src/main.c", MAIN), "--deep", &["SLOW_FFT=ON"]);
    let body = "option(TESTS \"\" ON)\nadd_library(core core.c)\nif(TESTS)\nadd_executable(check check.c)\ntarget_link_libraries(check core)\nendif()";
    let project = Project::new("C", body)
        .file("src/core.c", "int sgemm_(void);\nint core(void) { return sgemm_(); }")
        .file("src/check.c", "int core(void);\nint main(void) { return core(); }");
    let (exit, said) = recommend(&project, "--deep");
    assert!(exit == 1 && said.contains("sgemm_"), "{said}");
}

#[test]
fn nothing_is_written_when_no_change_helps_or_the_configures_run_out() {
    let broken = Project::new("C", "add_library(x x.c)").file("src/x.c", "#include <absent.h>");
    let (exit, said) = recommend(&broken, "--deep");
    assert!(exit == 1 && said.contains("absent.h") && said.contains("None of the changes"), "{said}");
    let body = "set(KIND a CACHE STRING \"\")\nset_property(CACHE KIND PROPERTY STRINGS a b c d e f g h i j)\nif(NOT KIND STREQUAL j)\nmessage(FATAL_ERROR no)\nendif()";
    let (exit, said) = recommend(&Project::new("NONE", body), "--deep");
    assert!(exit == 1 && said.contains("gave up after 8 configures"), "{said}");
}

#[test]
fn a_gpu_that_this_cuda_has_dropped_is_named_and_not_offered() {
    let project = Project::new("CXX CUDA", "add_library(ops ops.cu)")
        .file("src/ops.cu", KERNEL)
        .first_in_path(lab("cuda-13.0/bin"));
    let (exit, said) = recommend(&project, "--run-on sm_70");
    assert!(
        exit == 1 && said.contains("cannot build for sm_70") && !said.contains("ARCHITECTURES=70"),
        "{said}"
    );
}

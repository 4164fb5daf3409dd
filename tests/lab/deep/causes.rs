//! Failures after the configure, each with its cause named.

use super::{MAIN, Project, assert_says, tally, text, with_each_generator};
use crate::world::lab;

#[test]
fn a_header_that_cpath_puts_first_is_named_with_the_copy_that_works() {
    let body = "add_library(net ${UNRELATED} net.c)\ntarget_include_directories(net SYSTEM PRIVATE ${NEW})";
    let project = Project::new("C", body)
        .with_unrelated(30, "c")
        .env(
            "CPATH",
            &format!("{}:{}", lab("cudnn-8.0/include"), lab("cuda-12.4/targets/x86_64-linux/include")),
        )
        .given(&format!("-DNEW={}", lab("cudnn-8.5/nvidia/cudnn/include")));
    let patterns = ["it takes: .*cudnn-8.0/include", "it compiles with: .*cudnn-8.5", "CPATH="];
    project.file("src/net.c", "#include <cudnn.h>\nint mode = CUDNN_POINTWISE_GELU_FWD;").fails(
        "header-shadowed",
        &patterns,
        "undeclared",
    );
}

#[test]
fn one_file_among_hundreds_calls_what_the_toolkit_has_dropped() {
    let body = "find_package(CUDAToolkit REQUIRED)\noption(WITH_SPARSE \"\" ON)\nset(SOURCES ${UNRELATED} a.cpp)\n\
        if(WITH_SPARSE)\nlist(APPEND SOURCES z.cpp)\nendif()\nadd_library(ops ${SOURCES})\ntarget_link_libraries(ops CUDA::cusparse)";
    let project = Project::new("CXX", body)
        .file("src/a.cpp", "#include <cusparse.h>\nint a(cusparseHandle_t *h) { return cusparseCreate(h); }")
        .file("src/z.cpp", "#include <cusparse.h>\nint z(cusparseHandle_t h) { return cusparseScsrmm2(h); }")
        .with_unrelated(300, "cpp")
        .first_in_path(lab("cuda-12.4/bin"));
    let report = project.predicts(
        "compile-fails",
        &["cusparseScsrmm2: is not in the release that .*cusparse.h", "-DWITH_SPARSE=OFF"],
    );
    assert_eq!(report.0["deep"]["compiled"][0], "z.cpp");
    // The command that is shown fails in the same way when it is pasted.
    let verbose = text(&project.command(&["-v"]).output().unwrap());
    let pasted = project.shell(verbose.lines().find_map(|line| line.strip_prefix("  command: ")).unwrap());
    assert!(!pasted.status.success() && text(&pasted).contains("cusparseScsrmm2"), "{}", text(&pasted));
}

#[test]
fn four_hundred_files_that_share_a_cause_give_one_finding() {
    for mut project in with_each_generator(|| {
        Project::new("C", "add_library(all_of_them ${UNRELATED})").flags("--budget 20")
    }) {
        project = project.file("src/common.h", "#include <absent/api.h>");
        project = (0..400).fold(project, |project, number| {
            project.file(&format!("src/other/{number}.c"), "#include \"../common.h\"")
        });
        let report = project.fails("header-missing", &["absent/api.h", "400 files"], "absent/api.h");
        assert!(tally(&report, "files").0 < 10);
    }
}

#[test]
fn a_header_that_a_newer_standard_library_no_longer_brings_is_suspected() {
    let project = || {
        let project =
            Project::new("CXX", "add_library(text ${UNRELATED} a.cpp z.cpp)").with_unrelated(40, "cpp");
        project
            .file("src/a.cpp", "#include <string>\nstd::string a;")
            .file("src/z.cpp", "#include <string>\nstd::string z; uint32_t count;")
    };
    project().with_gcc("gcc-15").fails("compile-fails", &["uint32_t", "<cstdint>", "gcc 15"], "uint32_t");
    project().works();
}

#[test]
fn a_warning_under_werror_is_an_error_and_untried_files_are_mentioned() {
    let project = |code| {
        let project = Project::new(
            "C",
            "add_compile_options(-Wall -Werror -pedantic)\nadd_executable(strict ${UNRELATED} main.c)",
        );
        project.file("src/main.c", code).with_unrelated(30, "c")
    };
    project("int main(void) { int idle; return 0; }\n").fails(
        "warning-is-error",
        &["-Wno-error=unused-variable", "CMakeLists.txt:4"],
        "idle",
    );
    assert_says(project(MAIN).works().finding("werror-untried"), "-Werror is on for 29 files");
    assert!(project(MAIN).flags("--budget 60").predicts_success().codes("note").is_empty());
}

#[test]
fn a_library_that_is_absent_is_found_with_every_generator() {
    let body =
        "add_executable(app ${UNRELATED} main.c)\nif(WITH_X)\ntarget_link_libraries(app ${X})\nendif()";
    for project in
        with_each_generator(|| Project::new("C", body).file("src/main.c", MAIN).with_unrelated(30, "c"))
    {
        let project = project.given("-DWITH_X=ON -DX=absent");
        project.fails("library-missing", &["-labsent", "WITH_X=ON", "X=absent"], "-labsent");
        project.given("-DWITH_X=ON -DX=/opt/absent/libx.so").fails(
            "input-missing",
            &["X=/opt/absent/libx.so"],
            "libx.so",
        );
    }
}

/// `libnew.so` needs a symbol version that GCC 12's libstdc++ lacks.
fn with_library_of_newer_gcc(body: &str) -> Project {
    let compiler = lab("gcc-15/bin/x86_64-conda-linux-gnu-g++");
    Project::new("CXX", body)
        .file("new/new.cpp", "#include <iostream>\nvoid greet() { std::cout << 1; }")
        .after(&format!(
            "{compiler} -c -fPIC new/new.cpp -o new/new.o && ld -shared new/new.o {} -o new/libnew.so",
            lab("gcc-15/lib/libstdc++.so.6")
        ))
        .file("src/main.cpp", "void greet();\nint main() { greet(); }")
        .with_unrelated(30, "cpp")
}

#[test]
fn a_library_that_needs_a_newer_libstdcxx_fails_the_link_or_the_load() {
    let body =
        "add_executable(app ${UNRELATED} main.cpp)\ntarget_link_libraries(app @/new/libnew.so ${MORE})";
    let patterns = ["libnew.so needs .*GLIBCXX_3.4.32", r"libstdc\+\+.so.6.0.30: is the copy"];
    with_library_of_newer_gcc(body).fails("library-needs-another", &patterns, "GLIBCXX_3.4.32");
    let project = with_library_of_newer_gcc(body).given("-DMORE=-Wl,--allow-shlib-undefined");
    let project = Project { then: "cmake --build out && out/app".into(), ..project };
    project.fails(
        "load-fails",
        &[r"libstdc\+\+.so.6 is too old", "needed by @/new/libnew.so"],
        "GLIBCXX_3.4.32",
    );
}

#[test]
fn a_library_that_only_the_linker_finds_fails_the_load() {
    let project = Project::new("C", "add_executable(app main.c)\ntarget_link_libraries(app far)")
        .file("src/main.c", "int far(void);\nint main(void) { return far(); }")
        .file("far/far.c", "int far(void) { return 0; }")
        .after("cc -shared far/far.c -o far/libfar.so")
        .env("LIBRARY_PATH", "@/far");
    let project = Project { then: "cmake --build out && out/app".into(), ..project };
    project.fails("load-fails", &["does not find libfar.so"], "libfar.so");
    project.env("LD_LIBRARY_PATH", "@/far").works();
}

#[test]
fn the_callers_of_an_archives_member_are_compiled_until_the_link_takes_it() {
    let body = "add_library(core STATIC ${UNRELATED} first.c second.c third.c)\nadd_executable(app main.c)\ntarget_link_libraries(app core)";
    let project = |main| {
        Project::new("C", body)
            .file("src/main.c", main)
            .file("src/first.c", "int second(double);\nint first(double x) { return second(x); }")
            .file("src/second.c", "int third(double);\nint second(double x) { return third(x); }")
            .file("src/third.c", "#include <math.h>\nint third(double x) { return lgamma(x); }")
            .with_unrelated(30, "c")
    };
    for project in with_each_generator(|| {
        project("int first(double);\nint main(int count, char **words) { return first(count); }")
    }) {
        project.fails("symbol-undefined", &["lgamma", "link -lm too"], "lgamma");
    }
    let (unused, (exit, report)) = (project(MAIN), project(MAIN).check());
    assert_eq!((exit, report.codes("warning")), (0, vec!["link-fails"]), "{report}");
    assert!(unused.shell(&unused.line()).status.success());
}

#[test]
fn a_generator_that_fails_is_an_error() {
    let body = "add_custom_command(OUTPUT table.c COMMAND python3 -c \"import absent_module\" VERBATIM)\nadd_library(table table.c)";
    for project in with_each_generator(|| Project::new("C", body)) {
        project.fails("generator-fails", &["No module named 'absent_module'"], "absent_module");
    }
}

#[test]
fn generators_that_fail_for_one_reason_give_one_error() {
    let by_find_cuda = "find_package(CUDA REQUIRED)\nforeach(name a b c)\nfile(WRITE ${PROJECT_BINARY_DIR}/${name}.cu \"\")\n\
        cuda_compile_fatbin(made ${PROJECT_BINARY_DIR}/${name}.cu OPTIONS -arch=sm_20)\nlist(APPEND all ${made})\nendforeach()\nadd_library(x x.c ${all})";
    let project =
        Project::new("C CXX", by_find_cuda).file("src/x.c", "int x;").first_in_path(lab("cuda-12.4/bin"));
    let project = project.given(&format!("-DCUDA_NVCC_EXECUTABLE={}", lab("cuda-12.4/bin/nvcc")));
    project.fails("generator-fails", &["fails: nvcc fatal.*sm_20"], "sm_20");
    let by_name = "foreach(name a b c)\nadd_custom_command(OUTPUT ${name}.c COMMAND @/translate ${name}.c)\nendforeach()\nadd_library(x a.c b.c c.c)";
    let project = Project::new("C", by_name).script("translate", "echo \"no license to write $1\"; exit 1");
    project.fails("generator-fails", &["no license to write"], "no license");
}

#[test]
fn the_architectures_of_a_projects_own_flags_are_judged_against_the_gpu() {
    let body = "add_library(ops ops.cu)\nset_target_properties(ops PROPERTIES CUDA_ARCHITECTURES OFF)\n\
        target_compile_options(ops PRIVATE -gencode=arch=compute_${GPU},code=sm_${GPU})";
    let project = |arguments| {
        let project =
            Project::new("CXX CUDA", body).file("src/ops.cu", "__global__ void zero(int *n) { *n = 0; }");
        project.first_in_path(lab("cuda-12.4/bin")).flags("--run-on sm_86").given(arguments)
    };
    project("-DGPU=70")
        .predicts("cuda-architecture-misses-gpu", &["no code for sm_86", "sm_70: is what the real commands"]);
    // The quick check goes by CMake's variable, which this project overrides.
    project("-DGPU=80 -DCMAKE_CUDA_ARCHITECTURES=70-real").predicts_success();
}

#[test]
fn jobs_are_judged_by_the_memory_of_the_largest_trial() {
    let hog = "case \"$*\" in *main.c) python3 -c \"bytearray(b'x') * (900 << 20)\" ;; esac\nexec \"$@\"";
    let project = |jobs| {
        let project = Project::new("C", "add_executable(app ${UNRELATED} main.c)")
            .file("src/main.c", MAIN)
            .script("hog", hog);
        let project = project.with_unrelated(3000, "c").given("-DCMAKE_C_COMPILER_LAUNCHER=@/hog");
        Project { then: format!("cmake --build out -j {jobs}"), ..project }.check().1
    };
    assert_says(project(2900).finding("jobs-exceed-memory"), "compiling main.c took 0.9 GB");
    assert!(!project(1).0["findings"].to_string().contains("jobs-exceed-memory"));
}

#[test]
fn a_function_that_the_project_only_declares_is_looked_for() {
    let project = |body: &str| {
        let project = Project::new("C", body).with_unrelated(30, "c").file("src/main.c", MAIN);
        project.file("src/other/9.c", "void sgeqrf_(void);\nvoid solve(void) { sgeqrf_(); }")
    };
    project("add_executable(app ${UNRELATED} main.c)").fails("symbol-undefined", &["sgeqrf_"], "sgeqrf_");
}

#[test]
fn a_module_takes_no_archive_without_pic_and_may_lack_a_symbol_when_it_is_loaded() {
    let body = "add_library(core STATIC ${UNRELATED})\nadd_library(plugin MODULE plugin.c)\ntarget_link_libraries(plugin core)";
    let project = |code| {
        let project = Project::new("C", body).with_unrelated(30, "c").file("src/other/9.c", code);
        project.file("src/plugin.c", "int count(void);\nint run(void) { return count(); }")
    };
    project("int calls;\nint count(void) { return calls++; }").fails(
        "library-not-pic",
        &["libcore.a", "POSITION_INDEPENDENT"],
        "-fPIC",
    );
    let project = project("#include <profiler.h>\nint count(void) { return notify(); }")
        .file("sdk/profiler.h", "int notify(void);");
    let project = project.env("CPATH", "@/sdk").given("-DCMAKE_POSITION_INDEPENDENT_CODE=ON");
    assert_says(project.check().1.finding("load-fails"), "none of its libraries defines notify");
    let real = project.shell(&format!(
        "{} && python3 -c 'import ctypes; ctypes.CDLL(\"out/libplugin.so\")'",
        project.line()
    ));
    assert!(text(&real).contains("undefined symbol: notify"), "{}", text(&real));
}

#[test]
fn a_library_for_the_other_abi_of_libstdcxx_is_named() {
    Project::new(
        "CXX",
        "add_executable(app ${UNRELATED} main.cpp)\ntarget_link_libraries(app @/sdk/libsdk.so)",
    )
    .file("sdk/sdk.h", "#include <string>\nnamespace sdk { int parse(std::string); }")
    .file("sdk/sdk.cpp", "#include \"sdk.h\"\nint sdk::parse(std::string) { return 0; }")
    .after("c++ -shared -fPIC -D_GLIBCXX_USE_CXX11_ABI=0 sdk/sdk.cpp -o sdk/libsdk.so")
    .file("src/main.cpp", "#include <sdk.h>\nint main() { return sdk::parse(\"\"); }")
    .with_unrelated(30, "cpp")
    .env("CPATH", "@/sdk")
    .fails(
        "symbol-undefined",
        &["-D_GLIBCXX_USE_CXX11_ABI=0, as @/sdk/libsdk.so was"],
        "undefined reference",
    );
}

#[test]
fn a_target_a_program_or_a_linker_that_does_not_exist_is_an_error() {
    let body = "add_library(x SHARED main.c)\nif(SHADERS)\nadd_custom_target(shaders ALL COMMAND absent-compiler a.comp)\nendif()\n\
        target_link_options(x PRIVATE ${MORE})";
    for project in with_each_generator(|| Project::new("C", body).file("src/main.c", MAIN)).take(2) {
        let project = project.given("-DSHADERS=ON");
        project.fails("input-missing", &["absent-compiler: is not in PATH", "SHADERS=ON"], "absent-compiler");
        let project = project.given("-DSHADERS=OFF -DMORE=-fuse-ld=mold");
        project.fails("link-fails", &["MORE=-fuse-ld=mold"], "cannot find");
        let project = Project { then: "cmake --build out --target server".into(), ..project };
        project.fails("target-unknown", &["no target server"], "server");
    }
}

//! The Windows binary under wine, beside the real CMake, Ninja, MinGW and NVIDIA's wheels for Windows.

use std::process::{Command, Output};

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use crate::world::{Report, cross_built, is_full_tier, lab};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A folder on drive C, and the variables of a prompt in it.
struct Prompt {
    folder: tempfile::TempDir,
    lines: Vec<String>,
}

fn on_z(path: impl std::fmt::Display) -> String {
    format!("Z:{path}").replace('/', "\\")
}

impl Prompt {
    fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("a b ").tempdir_in(lab("wine/drive_c")).unwrap();
        let tools =
            ["windows-tools/cmake/data/bin", "windows-tools/bin"].map(|folder| on_z(lab(folder))).join(";");
        Self { folder, lines: Vec::new() }
            .set("Path", &tools)
            .set("ProgramW6432", "%CD%")
            .set("LOCALAPPDATA", "%CD%")
    }

    fn with_mingw(self) -> Self {
        let folder = on_z(lab("windows-mingw/Library/mingw-w64/bin"));
        self.set("Path", &format!("{folder};%Path%")).set("CMAKE_GENERATOR", "Ninja")
    }

    fn set(mut self, name: &str, value: &str) -> Self {
        self.lines.push(format!("set \"{name}={value}\""));
        self
    }

    fn path(&self, name: &str) -> Utf8PathBuf {
        let path = Utf8Path::from_path(self.folder.path()).unwrap().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn copy(&self, from: &str, name: &str) {
        assert!(
            Command::new("cp").arg("-rflT").arg(lab(from)).arg(self.path(name)).status().unwrap().success()
        );
    }

    fn run(&self, line: &str) -> Output {
        let script = ["@echo off", &self.lines.join("\r\n"), line, "exit /b %ERRORLEVEL%"].join("\r\n");
        std::fs::write(self.path("run.bat"), script).unwrap();
        let mut wine = Command::new("wine");
        wine.env_clear().env("PATH", "/usr/bin:/bin").env("WINEPREFIX", lab("wine")).env("WINEDEBUG", "-all");
        // Wine's server would hold a pipe open for seconds after each command.
        let [out, err] = ["out.txt", "err.txt"].map(|name| self.path(name));
        wine.stdout(std::fs::File::create(&out).unwrap()).stderr(std::fs::File::create(&err).unwrap());
        let status = wine.current_dir(self.folder.path()).args(["cmd", "/c", "run.bat"]).status().unwrap();
        Output { status, stdout: std::fs::read(out).unwrap(), stderr: std::fs::read(err).unwrap() }
    }

    fn buildprobe(&self, arguments: &str) -> Output {
        self.run(&format!("{} {arguments}", on_z(cross_built("x86_64-pc-windows-gnu/debug/buildprobe.exe"))))
    }

    fn json(&self, command: &str, arguments: &str) -> Value {
        let output = self.buildprobe(&format!("{command} --format json {arguments}"));
        serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
    }

    fn check(&self, arguments: &str) -> Report {
        let report = Report(self.json("check", arguments));
        assert_eq!(report.0["unchecked"], serde_json::json!([]));
        report
    }

    /// The installer's layout of CUDA 12.0, from its wheels. They have no nvcc and no import libraries,
    /// so its ptxas, which prints the same version, and those of 13.0 stand in.
    fn with_cuda_12(self) -> Self {
        let root = "NVIDIA GPU Computing Toolkit/CUDA/v12.0";
        for wheel in ["cuda_runtime", "cuda_nvcc", "nvtx"] {
            self.copy(&format!("windows-cuda-12.0/nvidia/{wheel}"), root);
        }
        self.copy("windows-cuda-12.0/nvidia/cuda_nvcc/bin/ptxas.exe", &format!("{root}/bin/NVCC.EXE"));
        for name in ["cudart", "cuda", "cublas", "cufft", "curand", "cusparse", "cusolver", "nvrtc"] {
            self.copy(
                "windows-cuda-13.0/nvidia/cu13/lib/x64/cudart.lib",
                &format!("{root}/lib/x64/{name}.lib"),
            );
        }
        self.set("Cuda_Path", &format!("%CD%\\{}", root.replace('/', "\\")))
    }

    /// No MSVC can be had here. One program stands in for vswhere and for the cl of each toolset.
    fn with_visual_studio(self, toolsets: &[&str]) -> Self {
        let vswhere = self.path("Microsoft Visual Studio/Installer/vswhere.exe");
        let mut compile = Command::new("x86_64-w64-mingw32-gcc");
        assert!(
            compile
                .arg(format!("{ROOT}/tests/lab/visual-studio.c"))
                .arg("-o")
                .arg(&vswhere)
                .status()
                .unwrap()
                .success()
        );
        for toolset in toolsets {
            std::fs::copy(
                &vswhere,
                self.path(&format!("Own Studio/VC/Tools/MSVC/{toolset}/bin/HostX64/x64/cl.exe")),
            )
            .unwrap();
        }
        self.path("Windows Kits/10/Include/10.0.22621.0/um/Windows.h");
        self.set("ProgramFiles(x86)", "%CD%")
    }
}

fn installs(scan: &Value) -> Vec<String> {
    let summary = |install: &Value| {
        format!("{} {} {}", install["kind"], install["version"], install["library_version"])
    };
    scan["installs"].as_array().unwrap().iter().map(|install| summary(install).replace('"', "")).collect()
}

#[test]
fn scan_finds_nvidias_wheels_and_reads_their_dlls() {
    let wheels = ["windows-cuda-12.0", "windows-cuda-13.0"].map(|name| on_z(lab(name)));
    let scan = Prompt::new().set("PYTHONPATH", &wheels.join(";")).json("scan", "");
    assert_eq!(scan["os"], "windows");
    assert_eq!(installs(&scan), ["cuda 12.0.146 12.0.146", "cuda 13.0.88 null", "nvtx3 3 null"]);
    if is_full_tier() {
        let scan = Prompt::new().set("PYTHONPATH", &on_z(lab("windows-cudnn"))).json("scan", "");
        assert_eq!(installs(&scan), ["cudnn 9.1.0.70 9.1.0.70"]);
    }
}

#[test]
fn pytorch_2_0_with_cuda_12_needs_the_nvtoolsext_folder() {
    const CODE: &str = "nvtoolsext-not-found";
    const REQUEST: &str = "--profile pytorch --project-version 2.0";
    let prompt = Prompt::new()
        .with_cuda_12()
        .with_visual_studio(&["14.36.32532"])
        .set("use_cuda", "1")
        .set("USE_CUDNN", "0");
    // As in the failure: a conda environment with NVTX's headers, which PyTorch never looks at.
    prompt.copy("windows-cuda-12.0/nvidia/nvtx", "conda/Library");
    let prompt = prompt.set("CONDA_PREFIX", "%CD%\\conda").set("CMAKE_PREFIX_PATH", "%CD%\\conda\\Library");
    let report = prompt.check(REQUEST);
    // The stand-in for nvcc compiles nothing.
    assert_eq!(report.codes("error"), ["nvcc-fails", CODE], "{report}");
    let finding = report.finding(CODE).to_string();
    assert!(
        finding.contains("conda's nvtx does not help")
            && finding.contains("'Nsight NVTX' from the CUDA 11.8"),
        "{finding}"
    );
    assert_eq!(report.0["selected"]["cuda"]["version"], "12.0.140");

    // The snapshot of a Windows machine gives the same on Linux.
    assert!(prompt.buildprobe(&format!("scan --format json -o machine.json {REQUEST}")).status.success());
    let mut replay = Command::new(crate::world::BUILDPROBE);
    replay.current_dir(prompt.folder.path()).args(["check", "--format", "json", "--machine", "machine.json"]);
    let replayed =
        Report(serde_json::from_slice(&replay.args(REQUEST.split(' ')).output().unwrap().stdout).unwrap());
    assert_eq!(
        (replayed.codes("error"), &replayed.0["unchecked"]),
        (report.codes("error"), &report.0["unchecked"])
    );

    prompt.copy("windows-cuda-12.0/nvidia/nvtx/include/nvtx3", "NvToolsExt/Include");
    prompt.copy("windows-cuda-13.0/nvidia/cu13/lib/x64/cuda.lib", "NvToolsExt/lib/x64/nvToolsExt64_1.lib");
    assert_eq!(
        prompt.set("NVTOOLSEXT_PATH", "%CD%\\NvToolsExt\\").check(REQUEST).codes("error"),
        ["nvcc-fails"]
    );
}

#[test]
fn the_toolkits_header_bounds_msvc() {
    let prompt = Prompt::new().with_cuda_12().with_visual_studio(&["14.39.33519", "14.40.33807"]);
    prompt.path("Own Studio/MSBuild/Microsoft/VC/v170/BuildCustomizations/CUDA 12.0.props/x");
    let prompt = prompt.set("CUDA_PATH_V12_0", "%CUDA_PATH%").set("CUDA_PATH", "");
    let report = prompt.check("-DWITH_CUDA=ON");
    assert_eq!(report.0["selected"]["cxx"]["version"], "19.40");
    assert!(
        report.finding("nvcc-refuses-host-compiler")["message"].as_str().unwrap().ends_with("before 19.40")
    );
    assert_eq!(
        prompt.check("-DWITH_CUDA=ON -DCMAKE_GENERATOR_TOOLSET=version=14.39").codes("error"),
        ["nvcc-fails"]
    );
}

#[test]
fn mingw_is_found_and_judged_as_cmake_does() {
    let (prompt, project) = (Prompt::new().with_mingw(), on_z(format!("{ROOT}/tests/lab/projects/avx")));
    let builds = |prompt: &Prompt, folder: &str, option: &str| {
        prompt.run(&format!("cmake -S {project} -B {folder} -D{option}=ON && cmake --build {folder}"));
        prompt.path(&format!("{folder}/demo.exe")).exists()
    };
    assert!(builds(&prompt, "good", "WITH_AVX2") && !builds(&prompt, "bad", "WITH_AVXVNNI"));
    let report = prompt.check(&format!("--run-on alderlake -- \"cmake -S {project} -B new -DWITH_AVX2=ON\""));
    assert_eq!(report.codes("error"), [""; 0]);
    let cache = std::fs::read_to_string(prompt.path("good/CMakeCache.txt")).unwrap();
    assert!(cache.contains(&format!(
        "CMAKE_C_COMPILER:FILEPATH={}",
        report.0["selected"]["cc"]["path"].as_str().unwrap()
    )));
    assert_eq!(
        prompt.check(&format!("{project} -DWITH_AVXVNNI=ON --run-on alderlake")).codes("error"),
        ["compiler-lacks-isa"]
    );

    // With no generator and no Visual Studio, CMake takes NMake and does not look for GCC.
    let plain = prompt.set("CMAKE_GENERATOR", "");
    assert!(!builds(&plain, "plain", "WITH_AVX2"));
    assert_eq!(plain.check(&project).codes("error"), ["compiler-not-found"]);
}

#[test]
fn a_compiler_may_have_a_space_in_its_path_but_needs_its_ending() {
    let (prompt, project) = (Prompt::new(), on_z(format!("{ROOT}/tests/lab/projects/avx")));
    prompt.copy("windows-mingw/Library/mingw-w64", "Min GW");
    let prompt = prompt.set("Path", "%CD%\\Min GW\\bin;%Path%");
    for (name, errors) in [("gcc.exe", &[][..]), ("gcc", &["compiler-not-found"])] {
        let command =
            format!("cmake -G Ninja -S {project} -B {name} \"-DCMAKE_C_COMPILER=%CD%\\Min GW\\bin\\{name}\"");
        assert_eq!(prompt.check(&format!("-- {command}")).codes("error"), errors);
        assert_eq!(prompt.run(&command).status.success(), errors.is_empty());
    }
}

#[test]
fn arguments_are_written_for_cmd() {
    let prompt = Prompt::new().with_mingw();
    let written = |arguments| {
        String::from_utf8(prompt.buildprobe(&format!("recommend --format args {arguments}")).stdout).unwrap()
    };
    assert_eq!(written(r#""-DA=C:\a b" -DB=C:\b"#), "\"-DA=C:\\a b\" -DB=C:\\b\n");
    let command = written("--driver pip -DA=1");
    assert!(command.starts_with("set \"CMAKE_ARGS=-DA=1\" && pip install ."), "{command}");
    assert_eq!(prompt.buildprobe("recommend -o flags.BAT").status.code(), Some(2));
}

#[test]
fn nvcc_will_not_work_with_mingw() {
    let prompt = Prompt::new().with_mingw().set("Path", "%Path%;%CD%\\cuda\\bin");
    prompt.copy("windows-cuda-13.0/nvidia/cu13", "cuda");
    // CMake knows a toolkit by this folder, which is in another wheel.
    prompt.path("cuda/nvvm/libdevice/x");
    let project = on_z(format!("{ROOT}/tests/lab/projects/cuda-language"));
    let (reality, report) = (prompt.run(&format!("cmake -S {project} -B build")), prompt.check(&project));
    assert_eq!(report.codes("error"), ["nvcc-needs-msvc"]);
    let symptom = report.finding("nvcc-needs-msvc")["symptom"].as_str().unwrap();
    assert!(
        !reality.status.success() && String::from_utf8_lossy(&reality.stderr).contains(symptom),
        "{reality:?}"
    );
}

#[test]
fn a_snapshot_from_linux_reads_the_same() {
    let request = "--profile paddle --project-version 1.7.2 -DWITH_GPU=OFF -DWITH_XBYAK=OFF";
    let report = Prompt::new()
        .check(&format!("{request} --machine {}", on_z(format!("{ROOT}/tests/formats/snapshot-1.json"))));
    assert_eq!(report.codes("error"), ["paddle-avx-needs-xbyak"]);
}

#[test]
fn a_deep_check_configures_a_copy_and_compiles_with_ninjas_commands() {
    let prompt = Prompt::new().with_mingw();
    let lists = "cmake_minimum_required(VERSION 3.18)\nproject(demo C)\nfile(WRITE ${PROJECT_SOURCE_DIR}/config.h \"\")\n\
        add_custom_command(OUTPUT made.c COMMAND ${CMAKE_COMMAND} -E touch made.c)\nadd_executable(app main.c made.c)\n\
        if(EXTRA)\ntarget_sources(app PRIVATE extra.c)\nendif()";
    for (name, text) in [
        ("CMakeLists.txt", lists),
        ("main.c", "#include \"config.h\"\nint main(void) { return 0; }"),
        ("extra.c", "#include <absent.h>"),
    ] {
        std::fs::write(prompt.path(&format!("src/{name}")), text).unwrap();
    }
    let healthy = Report(prompt.json("check", "--deep src -B out"));
    let deep = &healthy.0["deep"];
    assert_eq!(
        (&healthy.0["verdict"], &deep["files"]["tried"], &deep["links"]["tried"]),
        (&"pass".into(), &2.into(), &0.into()),
        "{healthy}{deep}"
    );
    let broken = Report(prompt.json("check", "--deep src -B out -DEXTRA=ON"));
    assert_eq!(broken.codes("error"), ["header-missing"], "{broken}");
    assert!(
        broken.to_string().contains("EXTRA=ON") && !broken.0.to_string().contains("/fs/"),
        "{:#}",
        broken.0
    );
    assert!(!prompt.path("src/config.h").exists() && !prompt.path("out").exists());
    let real = prompt.run("cmake -S src -B out -DEXTRA=ON && cmake --build out");
    assert!(!real.status.success() && String::from_utf8_lossy(&real.stdout).contains("absent.h"));
}

//! Builds that pip, uv, `setup.py` or a script starts. Every index here is a folder, or a server of the test's own.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use camino::Utf8PathBuf;

use super::{MAIN, Project, assert_says, tally, text};
use crate::world::{BUILDPROBE, lab};

const PIP: &str = "python -m pip install --no-index --no-build-isolation";
const UV: &str = "uv pip install --no-index --no-build-isolation";
const MODULE: &str = "#include <Python.h>\n#ifdef WITH_CODEC\n#include <codec_absent.h>\n#endif\nPyObject *PyInit_fast(void) { return PyLong_FromLong(1); }";

fn pyproject(package: &str, backend: &str) -> String {
    format!(
        "[build-system]\nrequires = ['{package}']\nbuild-backend = '{backend}'\n[project]\nname = 'demo'\nversion = '1'\n"
    )
}

/// Its second extension needs a header that does not exist if `WITH_CODEC` is set.
fn extensions(last_line: &str) -> Project {
    let setup = "import os\nfrom setuptools import Extension, setup\n\
        macros = [('WITH_CODEC', None)] if 'WITH_CODEC' in os.environ else []\n\
        modules = [Extension('first', ['first.c'], libraries=['shared']), Extension('fast', ['fast.c'], define_macros=macros)]\n\
        plain = dict(name='demo', version='1', packages=[])\nwhole = dict(plain, ext_modules=modules, libraries=[('shared', {'sources': ['shared.c']})])";
    Project::new("C", "")
        .after("rm src/CMakeLists.txt")
        .with_python()
        .file("src/setup.py", &format!("{setup}\n{last_line}\n"))
        .file("src/first.c", "int shared(void);\nint PyInit_first(void) { return shared(); }")
        .file("src/shared.c", "int shared(void) { return 1; }")
        .file("src/fast.c", MODULE)
}

fn scikit_build() -> Project {
    let body = "option(WITH_CODEC \"\")\noption(WITH_ABSENT \"\")\nadd_library(core core.c)\nif(WITH_CODEC)\ntarget_sources(core PRIVATE codec.c)\nendif()\n\
        if(WITH_ABSENT)\nfind_package(Absent REQUIRED)\nfind_package(Gone REQUIRED)\nendif()\nadd_library(unbuilt codec.c)";
    let settings = "[tool.scikit-build]\nbuild.targets = ['core']";
    Project::new("C", body)
        .with_python()
        .file("src/pyproject.toml", &(pyproject("scikit-build-core", "scikit_build_core.build") + settings))
        .file("src/core.c", "int core;")
        .file("src/codec.c", "#include <codec_absent.h>")
}

#[test]
fn no_form_of_install_leaves_anything_in_python_or_the_checkout() {
    let lines = [
        "cd src && python setup.py install --user --record @/files.txt".into(),
        format!("cd src && PYTHONPATH={} python setup.py build_clib develop", lab("setuptools-75")),
        // A newer setuptools hands `develop` to pip, which would download an environment for the build.
        "cd src && PIP_NO_BUILD_ISOLATION=0 python setup.py develop".into(),
        "cd src && python setup.py build_clib build_ext --inplace".into(),
        format!("{PIP} --force-reinstall -e ./src"),
        format!("{UV} ./src"),
    ];
    let mut project = extensions("setup(**whole)").file("home/.keep", "");
    for line in lines {
        project = project.started_by(&line);
        let before = project.state_of("src venv home");
        let report = project.predicts_success();
        assert_eq!((tally(&report, "files"), tally(&report, "links")), ((3, 3), (2, 2)), "{line}");
        assert_eq!(project.state_of("src venv home"), before, "{line}");
    }
    project.works();
}

#[test]
fn an_old_develop_does_not_build_the_library_that_an_extension_needs() {
    let line = format!("cd src && PYTHONPATH={} python setup.py develop", lab("setuptools-75"));
    extensions("setup(**whole)").started_by(&line).fails("library-missing", &["shared"], "-lshared");
}

#[test]
fn a_later_extension_lacks_a_header() {
    let project = extensions("setup(**whole)").started_by(&format!("WITH_CODEC=1 {PIP} ./src"));
    project.fails("header-missing", &["fast.c needs the header codec_absent.h"], "codec_absent.h");
}

#[test]
fn an_extension_that_the_project_can_do_without_is_a_warning() {
    let project = extensions("try: setup(**whole)\nexcept SystemExit: setup(**plain)");
    let project = project.started_by("cd src && WITH_CODEC=1 python setup.py build");
    let (exit, report) = project.check();
    assert_eq!((exit, report.codes("warning")), (0, vec!["extension-dropped"]), "{report}");
    assert!(project.shell(&project.line()).status.success());
}

#[test]
fn a_second_try_with_other_flags_and_a_temporary_header_are_no_errors() {
    let retries = "try: setup(**whole)\nexcept SystemExit: modules[1].define_macros.clear(); setup(**whole)";
    let temporary = "import tempfile\nwith tempfile.TemporaryDirectory() as folder:\n \
        open(folder + '/codec_absent.h', 'w'); modules[1].include_dirs.append(folder); setup(**whole)";
    for (last_lines, warnings) in [(retries, vec!["extension-dropped"]), (temporary, vec![])] {
        let project = extensions(last_lines).started_by("cd src && WITH_CODEC=1 python setup.py build");
        let (exit, report) = project.check();
        assert_eq!((exit, report.codes("warning")), (0, warnings), "{report}");
        assert!(project.shell(&project.line()).status.success());
    }
}

#[test]
fn what_follows_the_extensions_and_what_is_left_out_are_reported() {
    let project = extensions("setup(**whole, scripts=['absent.py'])").file("other/setup.py", "");
    let project = project.started_by(&format!("{PIP} ./other ./src"));
    let (exit, report) = project.check();
    assert_eq!((exit, report.codes("warning")), (0, vec!["driver-fails"]), "{report}");
    assert_says(&report.0["deep"]["left_out"], "the build of ./other.*dependencies");
    let missing =
        extensions("setup(**whole)").after("rm src/fast.c").started_by("cd src && python setup.py build");
    missing.fails("compile-fails", &["fast.c: No such file"], "fast.c");
}

/// With no `pyproject.toml`, pip runs `setup.py clean` after the failure.
#[test]
fn a_configure_in_setuptools_own_folder_keeps_its_cause() {
    let setup = "import os, subprocess\nfrom setuptools import Extension, setup\nfrom setuptools.command.build_ext import build_ext\n\
        class Build(build_ext):\n def build_extension(self, _):\n  os.makedirs(self.build_temp)\n  \
        for words in [[os.getcwd(), *os.environ['CMAKE_ARGS'].split()], ['--build', '.', '-t', 'core']]: subprocess.run(['cmake', *words], cwd=self.build_temp, check=True)\n\
        setup(name='demo', version='1', ext_modules=[Extension(name, []) for name in 'ab'], cmdclass={'build_ext': Build})";
    let project = |arguments| {
        let project = scikit_build().after("rm src/pyproject.toml").file("src/setup.py", setup);
        project
            .env("PYTHONPATH", lab("scikit-build").as_str())
            .started_by(&format!("CMAKE_ARGS={arguments} {PIP} ./src"))
    };
    assert_says(
        &project("-DWITH_CODEC=OFF").predicts_success().0["deep"]["left_out"],
        "others of its 2 extensions",
    );
    let broken = project("-DWITH_ABSENT=ON");
    let (exit, report) = broken.check();
    assert!(exit == 1 && report.to_string().contains("Gone"), "{report}");
    assert!(text(&broken.shell(&broken.line())).contains("Absent"));
}

#[test]
fn a_drivers_test_of_the_compiler_gets_the_real_answer() {
    let test = "import subprocess\nopen('test.c', 'w').write('#include <codec_absent.h>')\n\
        if subprocess.call(['cc', '-c', 'test.c', '-o', 'test.o']) == 0: modules[1].define_macros.append(('WITH_CODEC', None))\nsetup(**whole)";
    extensions(test).started_by("cd src && python setup.py build").works();
}

#[test]
fn a_driver_that_stops_is_quoted() {
    for driver in [PIP, UV] {
        let project =
            extensions("raise RuntimeError('set MOON_HOME first')").started_by(&format!("{driver} ./src"));
        project.fails(
            "driver-fails",
            &["anything: RuntimeError: set MOON_HOME first"],
            "set MOON_HOME first",
        );
    }
}

#[test]
fn a_driver_that_installs_or_starts_an_unknown_build_gets_no_verdict() {
    let installs = "import site\nopen(site.getsitepackages()[0] + '/left.py', 'w')";
    for (code, reason) in [(installs, "writes outside"), ("os.system('make')", "runs make")] {
        let project = extensions(code).started_by("cd src && python setup.py build");
        let (before, (exit, report)) = (project.state_of("src venv"), project.check());
        assert_eq!((exit, report.codes("error"), project.state_of("src venv")), (2, vec![], before));
        assert_says(&report.0["deep"]["incomplete"], reason);
    }
}

#[test]
fn a_driver_is_refused_where_writes_cannot_be_confined() {
    let project = extensions("setup(**whole)");
    let refuser = format!("{}/tests/lab/deep/refuse-confinement.c", env!("CARGO_MANIFEST_DIR"));
    let output = project
        .shell(&format!("cc {refuser} -o refuse && ./refuse {BUILDPROBE} check --deep -- {PIP} ./src"));
    assert!(
        output.status.code() == Some(2) && text(&output).contains("cannot keep pip from installing"),
        "{}",
        text(&output)
    );
}

#[test]
fn scikit_build_core_is_followed_to_its_own_targets_and_options() {
    for driver in [PIP, UV] {
        let report = scikit_build().started_by(&format!("{driver} ./src")).works();
        assert_eq!(tally(&report, "files"), (1, 1));
    }
    for line in [
        format!("CMAKE_ARGS=-DWITH_CODEC=ON {PIP} ./src"),
        format!("{PIP} -C cmake.define.WITH_CODEC=ON ./src"),
    ] {
        let project = scikit_build().started_by(&line);
        project.fails("header-missing", &["codec_absent.h", "WITH_CODEC=ON"], "codec_absent.h");
    }
    let added = scikit_build().flags("-DWITH_CODEC=ON").started_by(&format!("{PIP} ./src"));
    added.predicts("header-missing", &["WITH_CODEC=ON"]);
}

/// Serves the files of a folder, and a page that links to them.
fn index_of(folder: Utf8PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let request = Vec::from_iter(
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()),
            );
            let names = folder.read_dir_utf8().unwrap().map(|entry| entry.unwrap().file_name().to_owned());
            let page = String::from_iter(names.map(|name| format!("<a href=\"{name}\">{name}</a>")));
            let name = &request[0].split(' ').nth(1).unwrap()[1..];
            let (kind, body) = std::fs::read(folder.join(name))
                .map_or(("text/html", page.into()), |bytes| ("application/octet-stream", bytes));
            let _ = write!(
                stream,
                "HTTP/1.0 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {}\r\n\r\n",
                body.len()
            );
            let _ = stream.write_all(&body);
        }
    });
    url
}

#[test]
fn an_isolated_build_needs_online_and_keeps_its_own_cmake_for_the_search_of_causes() {
    let line = format!(
        "CMAKE_ARGS=-DWITH_ABSENT=ON python -m pip install --no-index -f {} ./src",
        index_of(lab("wheelhouse"))
    );
    let project = scikit_build().env("PATH", "@/venv/bin:/usr/bin:/bin").started_by(&line);
    let (exit, report) = project.check();
    assert_eq!(exit, 2, "{report}");
    assert_says(&report.0["deep"]["incomplete"], "--online.*--no-build-isolation");
    let (exit, report) = project.flags("--online").check();
    let errors =
        report.0["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] == "error");
    let [error] = Vec::from_iter(errors)[..] else { panic!("{report}") };
    assert_eq!(exit, 1);
    ["Absent", "Gone", "WITH_ABSENT=ON"].iter().for_each(|pattern| assert_says(error, pattern));
}

#[test]
fn a_package_by_name_is_downloaded_only_with_online() {
    let project = extensions("setup(**whole)").after("cd src && python setup.py -q sdist -d ../index");
    let line = format!("WITH_CODEC=1 {PIP} -f {} demo==1", index_of(project.path("index")));
    let project = project.started_by(&line);
    let (exit, report) = project.check();
    assert_eq!(exit, 2, "{report}");
    assert_says(&report.0["deep"]["incomplete"], "--online");
    project.flags("--online").fails("header-missing", &["fast.c", "codec_absent.h"], "codec_absent.h");
}

/// As PyTorch's does, it configures only a build folder that has no cache.
#[test]
fn a_setup_py_that_runs_cmake_itself_starts_from_its_old_build_folder() {
    let setup = "import os, subprocess\nos.makedirs('work/temp', exist_ok=True)\n\
        if not os.path.exists('work/temp/CMakeCache.txt'): subprocess.check_call(['cmake', '../..', '-DLEVEL=' + os.environ['LEVEL']], cwd='work/temp')\n\
        subprocess.check_call('make -j2 app', shell=True, cwd='work/temp')";
    let body = "add_executable(app main.c)\ntarget_compile_definitions(app PRIVATE LEVEL=${LEVEL})\nadd_library(unbuilt broken.c)";
    let project = Project::new("C", body)
        .with_python()
        .file("src/setup.py", setup)
        .file("src/broken.c", "broken")
        .file("src/main.c", &format!("#if LEVEL > 1\n#error too high\n#endif\n{MAIN}"))
        .started_by("cd src && LEVEL=1 python setup.py build");
    project.predicts_success();
    let project = project.after("cd src && ! LEVEL=2 python setup.py build");
    let before = project.state_of("src");
    project.predicts("compile-fails", &["too high"]);
    assert_eq!(project.state_of("src"), before);
    assert!(text(&project.shell(&project.line())).contains("too high"));
}

#[test]
fn a_script_that_a_profile_knows_is_stopped_before_it_builds() {
    let profile = "format = 1\n[[drivers]]\nnames = ['build.sh']\nscripts = ['build.sh']\nflags.--codec.set = { WITH_CODEC = true }\n[options]\nWITH_CODEC = {}";
    let script = "set -e\n[ \"$1\" = --codec ] && codec=ON\ncmake -B made -G Ninja -DWITH_CODEC=$codec\nninja -C made core\ntouch @/installed";
    let project = |line| {
        scikit_build().file("src/buildprobe.toml", profile).script("src/build.sh", script).started_by(line)
    };
    project("cd src && ./build.sh --codec").fails("header-missing", &["WITH_CODEC=ON"], "codec_absent.h");
    project("cd src && ./build.sh").flags("-DWITH_CODEC=ON").predicts("header-missing", &["codec_absent.h"]);
    let healthy = project("cd src && ./build.sh");
    healthy.predicts_success();
    assert!(!healthy.path("installed").exists() && !healthy.path("src/made").exists());
}

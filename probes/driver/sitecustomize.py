"""Loaded by every Python that a build's driver starts in a deep check.

It sends cmake, ninja and make to stand-in.sh, by whatever path they are called. The commands with which
setuptools compiles and links an extension are recorded and not run, for src/deep/calls.rs to read.
"""

import atexit
import glob
import importlib.machinery
import importlib.util
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile

HERE = os.path.dirname(os.path.abspath(__file__))
CALLS = os.environ.get("BUILDPROBE_CALLS")
# In a second run, the first step that compiles or links each of these files fails, as its real command did. The
# driver then runs to its end, which shows whether it can do without them.
failing = os.environ.get("BUILDPROBE_FAILING", "").splitlines()
IS_SECOND_RUN = bool(failing)

real_init = subprocess.Popen.__init__
steps = []
# The empty files that stand for the results of those steps.
placeholders = set()
# A copy of each temporary include folder, which the driver may remove.
copies = {}


def distribution():
    """Source: setuptools, _distutils/core.py."""
    modules = map(sys.modules.get, ["distutils.core", "setuptools._distutils.core"])
    return next(filter(None, (getattr(module, "_setup_distribution", None) for module in modules)), None)


def extensions():
    return getattr(distribution(), "ext_modules", None) or []


def declared_sources():
    """A compile of any other file is a test of the compiler."""
    project = distribution()
    lists = [getattr(extension, "sources", []) for extension in extensions()]
    lists += [details["sources"] for _, details in getattr(project, "libraries", None) or []]
    return {os.path.realpath(source) for sources in lists for source in sources}


def keep_include_folders(words, folder):
    temporary = os.environ.get("TMPDIR", CALLS)
    for path in (word[2:] for word in words if word.startswith("-I" + temporary)):
        if path not in copies and os.path.isdir(path) and "site-packages" not in path and not folder.startswith(path):
            copies[path] = shutil.copytree(path, tempfile.mkdtemp(dir=CALLS) + "/copy", True, copy_function=os.link)


def record(words, folder):
    """For a step of an extension's build, returns whether the driver is to see it succeed. Otherwise `None`."""
    paths = [os.path.normpath(os.path.join(folder, word)) for word in words]
    sources = declared_sources() if "-c" in words else ()
    source = next((path for path in paths if os.path.realpath(path) in sources), None)
    if not source and placeholders.isdisjoint(paths):
        return None
    archives = [path for path in paths if path.endswith(".a") and re.search(r"ar(-\d+)?$", words[0])]
    for output in [paths[words.index("-o") + 1]] if "-o" in words[:-1] else archives[:1]:
        name = os.path.basename(source or output)
        if name in failing:
            failing.remove(name)
            return False
        if not steps and not IS_SECOND_RUN:
            atexit.register(stop)
        steps.append({"folder": folder, "words": words, "source": source, "output": output})
        keep_include_folders(words, folder)
        os.makedirs(os.path.dirname(output), exist_ok=True)
        open(output, "w").close()
        placeholders.add(output)
    return True


def record_ninja_file(ninja, folder):
    """torch writes a Ninja file for each extension. Source: torch/utils/cpp_extension.py, _run_ninja_build."""
    if not declared_sources() or os.path.exists(os.path.join(folder, "CMakeCache.txt")):
        return None
    commands = json.loads(subprocess.check_output([ninja, "-t", "compdb"], cwd=folder).decode() or "[]")
    results = {record(shlex.split(command["command"]), folder) for command in commands} - {None}
    return all(results) if results else None


def stop():
    """Ends the whole driver, before pip can remove the folders that the steps need."""
    for path, copy in copies.items():
        if not os.path.exists(path):
            os.renames(copy, path)
    has_run = distribution().have_run
    unfinished = [command for command in getattr(distribution(), "commands", []) if not has_run.get(command)]
    progress = "among-extensions" if not has_run.get("build_ext") else "past-extensions" if unfinished else "end"
    with open(os.path.join(CALLS, "extensions.json"), "w", encoding="utf-8", errors="surrogateescape") as file:
        json.dump({"steps": steps, "progress": progress, "environment": dict(os.environ)}, file, ensure_ascii=False)
    os.killpg(0, signal.SIGKILL)


def replacement(words, folder, path):
    name = os.path.basename(words[0])
    # After a failure pip runs `setup.py clean`, which removes the build folder that the search for the cause needs.
    if "clean" in words and name.startswith("python") and glob.glob(glob.escape(CALLS) + "/*/failed"):
        os.killpg(0, signal.SIGKILL)
    if name == "ninja" and "-t" in words:
        return None
    is_build = name == "ninja" and "--version" not in words
    succeeds = record_ninja_file(words[0], folder) if is_build else record(words, folder)
    if succeeds is not None:
        return ["/bin/true" if succeeds else "/bin/false"]
    if name in ("cmake", "cmake3", "ninja", "make", "gmake") and shutil.which(words[0], path=path):
        return ["/bin/sh", os.path.join(HERE, "stand-in.sh"), *words]
    return None


def watched_init(self, args, *more, **options):
    options.update(zip(real_init.__code__.co_varnames[2:], more))
    environment = options.get("env")
    environment = dict(os.environ if environment is None else environment)
    words = []
    if isinstance(args, (list, tuple)) and not options.get("shell") and not options.get("executable"):
        words = [os.fsdecode(word) for word in args]
    folder = os.path.realpath(os.fsdecode(options.get("cwd") or "."))
    stand_in = words and replacement(words, folder, environment.get("PATH"))
    environment["BUILDPROBE_EXTENSIONS"] = str(len(extensions()))
    # pip gives an isolated build a PYTHONPATH of its own. Source: pip, _internal/build_env.py.
    others = [entry for entry in environment.get("PYTHONPATH", "").split(os.pathsep) if entry not in ("", HERE)]
    environment.update(PYTHONPATH=os.pathsep.join([HERE, *others]), BUILDPROBE_CALLS=CALLS)
    # What pip builds for that environment is not the project.
    if "install" in words and "--prefix" in words or words[1:2] == ["-t"]:
        environment["BUILDPROBE_CALLS"] = ""
    real_init(self, stand_in or args, **dict(options, env=environment))


if CALLS:
    subprocess.Popen.__init__ = watched_init

# This file hides the Python's own, or pip's.
hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != HERE])
if hidden:
    hidden.loader.exec_module(importlib.util.module_from_spec(hidden))

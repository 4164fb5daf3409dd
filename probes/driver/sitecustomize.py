"""Loaded by every Python that a build's driver starts in a deep check.

It sends cmake, ninja and make to stand-in.sh, by whatever path they are called. The commands with which
setuptools compiles and links an extension are recorded and not run, for src/deep/calls.rs to read.
"""

import atexit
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

HERE = os.path.dirname(os.path.abspath(__file__))
CALLS = os.environ.get("BUILDPROBE_CALLS")
# In this mode the recorded commands fail, which shows whether the driver can do without its extensions.
FAILS_COMPILES = "BUILDPROBE_FAIL_COMPILES" in os.environ

real_init = subprocess.Popen.__init__
steps = []
# The empty files that stand for the results of those steps.
placeholders = set()


def distribution():
    """Source: setuptools, _distutils/core.py."""
    modules = map(sys.modules.get, ["distutils.core", "setuptools._distutils.core"])
    return next(filter(None, (getattr(module, "_setup_distribution", None) for module in modules)), None)


def declared_sources():
    """A compile of any other file is a test of the compiler, or of an extension that may fail."""
    project = distribution()
    required = [one for one in getattr(project, "ext_modules", None) or [] if not getattr(one, "optional", False)]
    lists = [getattr(extension, "sources", []) for extension in required]
    lists += [details["sources"] for _, details in getattr(project, "libraries", None) or []]
    return {os.path.realpath(source) for sources in lists for source in sources}


def record(words, folder):
    """Returns whether the command is a step of an extension's build."""
    paths = [os.path.normpath(os.path.join(folder, word)) for word in words]
    sources = declared_sources() if "-c" in words else ()
    source = next((path for path in paths if os.path.realpath(path) in sources), None)
    if not source and placeholders.isdisjoint(paths):
        return False
    archives = [path for path in paths if path.endswith(".a") and re.search(r"ar(-\d+)?$", words[0])]
    outputs = [paths[words.index("-o") + 1]] if "-o" in words[:-1] else archives[:1]
    for output in outputs if not FAILS_COMPILES else []:
        if not steps:
            atexit.register(stop)
        steps.append({"folder": folder, "words": words, "source": source, "output": output})
        os.makedirs(os.path.dirname(output), exist_ok=True)
        open(output, "w").close()
        placeholders.add(output)
    return True


def record_ninja_file(ninja, folder):
    """torch writes a Ninja file for each extension. Source: torch/utils/cpp_extension.py, _run_ninja_build."""
    if not declared_sources() or os.path.exists(os.path.join(folder, "CMakeCache.txt")):
        return False
    commands = json.loads(subprocess.check_output([ninja, "-t", "compdb"], cwd=folder).decode() or "[]")
    return any([record(shlex.split(command["command"]), folder) for command in commands])


def stop():
    """Ends the whole driver, before pip can remove the folders that the steps need."""
    is_whole = bool(distribution().have_run.get("build_ext"))
    with open(os.path.join(CALLS, "extensions.json"), "w", encoding="utf-8", errors="surrogateescape") as file:
        json.dump({"steps": steps, "is_whole": is_whole, "environment": dict(os.environ)}, file, ensure_ascii=False)
    os.killpg(0, signal.SIGKILL)


def replacement(words, folder, path):
    name = os.path.basename(words[0])
    if name == "ninja" and "-t" in words:
        return None
    is_build = name == "ninja" and "--version" not in words
    if record_ninja_file(words[0], folder) if is_build else record(words, folder):
        return ["/bin/false" if FAILS_COMPILES else "/bin/true"]
    if name in ("cmake", "cmake3", "ninja", "make", "gmake") and shutil.which(words[0], path=path):
        return ["/bin/sh", os.path.join(HERE, "stand-in.sh"), *words]
    return None


def watched_init(self, args, *more, **options):
    environment = options.get("env")
    environment = dict(os.environ if environment is None else environment)
    words = []
    if isinstance(args, (list, tuple)) and not options.get("shell") and not options.get("executable"):
        words = [os.fsdecode(word) for word in args]
    folder = os.path.realpath(os.fsdecode(options.get("cwd") or "."))
    stand_in = words and replacement(words, folder, environment.get("PATH"))
    # pip gives an isolated build a PYTHONPATH of its own. Source: pip, _internal/build_env.py.
    others = [entry for entry in environment.get("PYTHONPATH", "").split(os.pathsep) if entry not in ("", HERE)]
    environment.update(PYTHONPATH=os.pathsep.join([HERE, *others]), BUILDPROBE_CALLS=CALLS)
    # What pip builds for that environment is not the project.
    if "install" in words and "--prefix" in words or words[1:2] == ["-t"]:
        environment["BUILDPROBE_CALLS"] = ""
    real_init(self, stand_in or args, *more, **dict(options, env=environment))


if CALLS:
    subprocess.Popen.__init__ = watched_init

# This file hides the Python's own, or pip's.
hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != HERE])
if hidden:
    hidden.loader.exec_module(importlib.util.module_from_spec(hidden))

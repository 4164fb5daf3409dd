"""Runs a configuration for real: configure, build, and then load whatever was built."""

import dataclasses
import re
import resource
import subprocess
import tempfile
import time
from pathlib import Path

from prepare import CORPUS

LINKER_ERROR = (
    r"undefined reference to|multiple definition of|recompile with -fPI[CE]|needed by .*missing and no known rule"
    r"|No rule to make target '[^']*\.(a|so)\b|\bld(\.\w+)?: (?!.*warning|.*in function)"
)
COMPILER_ERROR = r"\berror( #\S+)? ?:|\bError:|\bfatal\s+:|: not found$|\*\*\* "
# A Python module gets Python's own symbols from the interpreter.
UNDEFINED_SYMBOL = r"undefined symbol: (?!_?Py)"


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def first_line(pattern, text):
    return next((line.strip() for line in text.splitlines() if re.search(pattern, line)), None)


def last_line(text):
    return text.strip().rpartition("\n")[2]


def refusal(text):
    """CMake's first error, which it wraps over several lines, or the compiler's error that it quotes."""
    error = re.search(r"^CMake Error.*(\n+ .*)*", text, re.MULTILINE)
    if not error:
        return last_line(text)
    return first_line(r"\b(error|fatal) *:", error[0]) or error[0]


def binaries(build):
    for file in sorted(build.rglob("*")):
        if "CMakeFiles" not in file.parts and file.is_file() and not file.is_symlink() and file.stat().st_mode & 0o100:
            with file.open("rb") as stream:
                if stream.read(4) == b"\x7fELF":
                    yield file


def attempt(setup, scratch, log):
    """Returns the outcome, the first error and the CPU seconds of the step that runs two jobs."""

    def run(command):
        done = subprocess.run(
            command, cwd=scratch, env=setup.env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        text = re.sub(r"\x1b\[[0-9;]*[mK]", "", done.stdout.decode(errors="replace"))
        log.write(text)
        return done.returncode == 0, text

    configure, build = setup.commands()
    worked, text = run(configure)
    if not worked:
        return "refused", refusal(text), 0
    before = cpu_seconds()
    worked, text = run(build)
    parallel = cpu_seconds() - before
    if not worked:
        error = first_line(f"{LINKER_ERROR}|{COMPILER_ERROR}", text) or last_line(text)
        return "link" if re.search(LINKER_ERROR, error) else "compile", error, parallel
    text = "".join(run(["ldd", "-r", file])[1] for file in binaries(scratch / "build"))
    if error := first_line("not found", text) or first_line(UNDEFINED_SYMBOL, text):
        return "load", error, parallel
    return "builds", "", parallel


def build_for_real(setup, log_file):
    """Returns what the manifest records of a real build."""
    with tempfile.TemporaryDirectory(dir=CORPUS) as folder, log_file.open("w") as log:
        scratch = Path(folder)
        # Projects write into their source, and scoring must see it as it was unpacked.
        subprocess.run(["cp", "-a", "--reflink=auto", setup.tree, scratch / "source"], check=True)
        start, cpu_before = time.monotonic(), cpu_seconds()
        outcome, error, parallel = attempt(dataclasses.replace(setup, tree=scratch / "source"), scratch, log)
        wall, cpu = time.monotonic() - start, cpu_seconds() - cpu_before
    # Keep this machine's folders out of the manifest.
    error = re.sub(r"(?<![\w.+/-])/(?:[^\s/:;'\"`()]+/)+", "", error)
    return {
        "outcome": outcome,
        "seconds": round(min(wall, cpu - parallel / 2), 1),
        "wall_seconds": round(wall, 1),
        "cpu_seconds": round(cpu, 1),
        "error": " ".join(error.split())[:300],
    }

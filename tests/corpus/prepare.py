"""Reads the manifest, and fetches the sources and toolchains that a configuration names."""

import functools
import hashlib
import html
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import urllib.error
import urllib.parse
import urllib.request
from dataclasses import dataclass
from pathlib import Path

MANIFEST = tomllib.loads(Path(__file__).with_name("manifest.toml").read_text())
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
LAB = Path(os.environ.get("BUILDPROBE_LAB") or CACHE / "buildprobe-lab").resolve()
CORPUS = LAB / "corpus"
PIP = [sys.executable, "-m", "pip"]


class Unavailable(Exception):
    """A source or a toolchain could not be had."""


@dataclass
class Setup:
    """A configuration with everything installed and every placeholder filled in."""

    tree: Path
    folder: str
    arguments: list[str]
    env: dict[str, str]

    @property
    def source(self):
        return self.tree / self.folder

    def commands(self):
        """The configure and the build, for an empty current folder."""
        configure = ["cmake", "-S", str(self.source), "-B", "build", *self.arguments]
        return configure, ["cmake", "--build", "build", "-j2"]


def pypi_url(source):
    # The help text shows the index in force, whether that is configured or pip's default.
    usage = subprocess.check_output([*PIP, "download", "--help"], text=True, env=os.environ | {"COLUMNS": "999"})
    index = re.search(r"--index-url.*?\(default\s+(\S+?)/?\)", usage, re.DOTALL)[1]
    page = f"{index}/{source['pypi']}/"
    with urllib.request.urlopen(page, timeout=180) as reply:
        links = re.findall(r'href="([^"#]+)', reply.read().decode())
    for link in links:
        if link.endswith(source["file"]):
            return urllib.parse.urljoin(page, html.unescape(link))
    raise Unavailable(f"pip's index does not list {source['file']}")


def debian_mirror():
    apt = Path("/etc/apt")
    lists = "\n".join(file.read_text() for file in [*apt.glob("sources.list"), *apt.glob("sources.list.d/*")])
    mirror = re.search(r"^[^#\n]*?(https?://\S+/debian)/?(\s|$)", lists, re.MULTILINE)
    if not mirror:
        raise Unavailable("apt's sources name no Debian mirror")
    return mirror[1]


def debian_url(source):
    package = source["package"]
    shelf = package[:4] if package.startswith("lib") else package[0]
    return f"{debian_mirror()}/pool/main/{shelf}/{package}/{source['file']}"


def sha256(file):
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def archive(source):
    file = CORPUS / "archives" / source["file"]
    if file.exists() and sha256(file) == source["sha256"]:
        return file
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        url = pypi_url(source) if "pypi" in source else debian_url(source)
        with urllib.request.urlopen(url, timeout=180) as reply, file.open("wb") as stream:
            shutil.copyfileobj(reply, stream)
    except (urllib.error.URLError, TimeoutError) as error:
        raise Unavailable(f"cannot fetch {file.name}: {error}") from error
    if (found := sha256(file)) != source["sha256"]:
        raise Unavailable(f"{file.name} has sha256 {found}, not {source['sha256']}")
    return file


def once(folder, recipe, make):
    """Calls `make` unless `recipe` is what made the folder."""
    mark = folder / ".made-by"
    if not mark.exists() or mark.read_text().strip() != recipe:
        print(f"installing {folder.name}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            make()
        except (subprocess.CalledProcessError, FileNotFoundError) as error:
            raise Unavailable(f"cannot install {folder.name}: {error}") from error
        mark.write_text(recipe + "\n")
    return folder


def source_tree(name):
    source, folder = MANIFEST["sources"][name], CORPUS / "sources" / name

    def unpack():
        folder.mkdir()
        tar = ["tar", "--extract", "--no-same-owner", "--strip-components=1"]
        subprocess.run([*tar, "--file", archive(source), "--directory", folder], check=True)

    return once(folder, source["sha256"], unpack)


def install_conda(folder, specs):
    # A package cache of its own lets two installs run at once, and goes when this one is done.
    cache = f"{folder}.cache"
    create = ["micromamba", "create", "--quiet", "--yes", "--root-prefix", cache, "--prefix", folder]
    env = os.environ | {"CONDA_PKGS_DIRS": cache}
    subprocess.run([*create, "--override-channels", "--channel", "conda-forge", *specs], check=True, env=env)
    shutil.rmtree(cache)


def install_wheels(folder, specs):
    options = ["--quiet", "--no-deps", "--no-compile", "--only-binary", ":all:", "--root-user-action", "ignore"]
    subprocess.run([*PIP, "install", *options, "--target", folder, *specs], check=True)


@functools.cache
def prefix(name):
    """Where a toolchain is: the system's, the lab's if it is there, or else the corpus's own."""
    toolchain = MANIFEST["toolchains"][name]
    if "system" in toolchain:
        if not Path(toolchain["system"]).exists():
            raise Unavailable(f"{name} needs {toolchain['system']}")
        return Path("/usr")
    if "lab" in toolchain and (LAB / toolchain["lab"] / ".made-by").exists():
        return LAB / toolchain["lab"]
    folder = CORPUS / "toolchains" / name
    install, specs = (install_conda, toolchain["conda"]) if "conda" in toolchain else (install_wheels, toolchain["pip"])
    return once(folder, shlex.join(specs), lambda: install(folder, specs))


def lone_program(name, program):
    """A folder that offers one program of a prefix, so that CMake finds nothing else there."""
    link = CORPUS / "programs" / name / Path(program).name
    link.parent.mkdir(parents=True, exist_ok=True)
    if link.resolve() != (prefix(name) / program).resolve():
        link.unlink(missing_ok=True)
        link.symlink_to(prefix(name) / program)
    return link.parent


def expand(text):
    """Replaces each `{NAME}` with the folder of that toolchain or source."""

    def folder(match):
        return str(prefix(match[1]) if match[1] in MANIFEST["toolchains"] else source_tree(match[1]))

    return re.sub(r"\{([\w.-]+)\}", folder, text)


def build_binary():
    cargo = ["cargo", "build", "--release", "--locked", "--bin=buildprobe", "--message-format=json-render-diagnostics"]
    messages = subprocess.check_output(cargo, cwd=Path(__file__).resolve().parents[2], text=True)
    return next(path for line in messages.splitlines() if (path := json.loads(line).get("executable")))


def prepare(configuration):
    home = CORPUS / "home"
    home.mkdir(parents=True, exist_ok=True)
    path, arguments = [], []
    env = {"HOME": str(home), "LC_ALL": "C", "CCACHE_DISABLE": "1"}
    for name in configuration["toolchains"]:
        toolchain, root = MANIFEST["toolchains"][name], prefix(name)
        if "path" in toolchain:
            path.append(root / toolchain["path"])
        if "program" in toolchain:
            path.append(lone_program(name, toolchain["program"]))
        arguments += toolchain.get("arguments", [])
        env |= toolchain.get("env", {})
    env |= {"PATH": ":".join([*map(str, path), "/usr/bin", "/bin"])} | configuration.get("env", {})
    return Setup(
        tree=source_tree(configuration["source"]),
        folder=MANIFEST["sources"][configuration["source"]].get("folder", ""),
        arguments=[expand(argument) for argument in arguments + configuration["arguments"]],
        env={name: expand(value) for name, value in env.items()},
    )

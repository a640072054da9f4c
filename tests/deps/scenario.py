"""Builds upstream repositories and archives, and a checkout that depends on them."""

import hashlib
import io
import os
import random
import shutil
import subprocess
import tarfile

from support import need

from cindex.deps import DependencyManager
from cindex.deps.cache.store import DependencyCache


def git(directory, *arguments):
    finished = subprocess.run(
        ["git", *map(str, arguments)], cwd=directory, capture_output=True, text=True
    )
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.strip()


def commit(directory, files=(), tag=None):
    """Commits the files, creating the repository if necessary. Returns the commit's hash."""
    if not (directory / ".git").exists():
        directory.mkdir(parents=True, exist_ok=True)
        git(directory, "init", "-q", "-b", "main")
    for name, text in dict(files).items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
        git(directory, "add", name)
    git(directory, "commit", "-q", "--allow-empty", "-m", directory.name)
    if tag:
        git(directory, "tag", "-a", "-m", tag, tag)
    return git(directory, "rev-parse", "HEAD")


def link(directory, path, url, pin, extra_config=""):
    """Commits a submodule without checking it out. Returns the parent's new commit."""
    gitmodules = directory / ".gitmodules"
    text = gitmodules.read_text() if gitmodules.exists() else ""
    if f'"{path}"' not in text:
        text += f'[submodule "{path}"]\npath = {path}\nurl = {url}\n{extra_config}\n'
    commit(directory, {".gitmodules": text})
    (directory / path).mkdir(parents=True, exist_ok=True)
    git(directory, "update-index", "--add", "--cacheinfo", f"160000,{pin},{path}")
    return commit(directory)


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def write_archive(path, files):
    """Returns the SHA-256. Random padding keeps half a transfer from containing every file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz") as archive:
        for name, content in {**files, "top/noise": random.Random(1).randbytes(9000)}.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return sha256(path)


class Scenario:
    """A checkout, an upstream server and an empty mirror directory."""

    def __init__(self, project, server, directory):
        self.project, self.root, self.server = project, project.root, server
        self.mirror = directory / "a mirror"
        self.mirror.mkdir()
        self.build = self.root / ".cindex/build"
        self.cmake = need("cmake")

    def add_repository(self, name, **files):
        """Creates a repository with the tags v1 and v2. Returns its URL and the commit of v1."""
        directory = self.server.root / name
        pin = commit(directory, {f"{name}.h": "one", **files}, tag="v1")
        commit(directory, {f"{name}.h": "two"}, tag="v2")
        return f"{self.server.url}/{name}", pin

    def add_archive(self, name):
        """Puts an archive on the server. Returns its URL and its SHA-256."""
        digest = write_archive(self.server.root / f"{name}.tar.gz", {f"top/{name}.h": b"packed"})
        return f"{self.server.url}/{name}.tar.gz", digest

    def add_submodule(self, name):
        url, pin = self.add_repository(name)
        link(self.root, f"ext/{name}", url, pin)
        return pin

    def clone(self, name, destination, *options):
        git(self.root, "clone", "-q", *options, f"{self.server.url}/{name}", destination)
        self.server.requests.clear()
        return destination

    def write_cmakelists(self, text):
        head = "cmake_minimum_required(VERSION 3.24)\nproject(app NONE)\n"
        modules = "include(ExternalProject)\ninclude(FetchContent)\n"
        (self.root / "CMakeLists.txt").write_text(head + modules + text + "\n")

    def fetch(self, known=None, unneeded=(), mirror=(), **settings):
        context = self.project.context(mirror=tuple(map(str, mirror)), **settings)
        manager = DependencyManager(context, known or {}, unneeded)
        manager.fetch()
        return manager

    def configure(self, succeeds=True, **options):
        """Returns the DependencyManager, and leaves what CMake printed in `output`."""
        manager = self.fetch(**options)
        with manager.serve_configure(options.get("define", {})) as setup:
            arguments = ["-S", self.root, "-B", self.build, "-GNinja", *setup.arguments]
            self.run_cmake(arguments, setup.environment, succeeds)
        return manager

    def run_steps(self, manager, succeeds=True):
        self.run_cmake(["--build", self.build], manager.cmake_setup().environment, succeeds)

    def run_cmake(self, arguments, environment, succeeds=True):
        command, variables = [self.cmake, *arguments], os.environ | environment
        finished = subprocess.run(command, env=variables, capture_output=True, text=True)
        self.output = finished.stdout + finished.stderr
        assert (finished.returncode == 0) == succeeds, self.output

    def reset_machine(self):
        """Removes the build state and the cache, as on a machine that has built nothing."""
        for directory in (self.root / ".cindex", DependencyCache().root):
            shutil.rmtree(directory, ignore_errors=True)
        self.server.requests.clear()


def states(manager):
    return {each.dependency.name: each.state for each in manager.results}


def result_of(manager, name):
    return next(each for each in manager.results if each.dependency.name == name)

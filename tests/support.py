"""Helpers for all tests: a checkout to run cindex on, required programs, and waiting."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import time
from textwrap import dedent

import pytest
from fork_server import run_forked

from cindex.base.report import Reporter
from cindex.context import Context
from cindex.hosts import LocalHost
from cindex.libclang.locate import find_libclang
from cindex.libclang.pool import WorkerPool
from cindex.workspace.checkout import Workspace
from cindex.workspace.settings import Settings

CINDEX = [sys.executable, "-m", "cindex"]

# The quick tier skips a test that needs any other program, even if that program is installed.
QUICK_TIER_PROGRAMS = {"cc", "c++", "gcc", "g++", "cmake", "ninja", "git", "make"}
_HAS_MAKE = bool(shutil.which("make"))  # Asked early, because some tests change PATH.


def need(*names, path=None):
    """Return the path of the first installed program of `names`, or else skip the test.

    In CI's full run the test fails instead, so that a failed installation cannot go unnoticed.
    """
    is_quick_tier = bool(os.environ.get("CINDEX_QUICK_TESTS"))
    if is_quick_tier and names[0] not in QUICK_TIER_PROGRAMS:
        pytest.skip(f"the quick tier does not use {names[0]}")
    for name in names:
        if found := shutil.which(name, path=path):
            return found
    if os.environ.get("CI") and not is_quick_tier:
        pytest.fail(f"{names[0]} is not installed")
    pytest.skip(f"{names[0]} is not installed")


def need_python_headers():
    """Without them, pip builds no compiled binding. In CI the test then fails, as with `need`."""
    if not os.path.isfile(f"{sysconfig.get_path('include')}/Python.h"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Python.h is not installed")


def wait_until(condition, pause=0.05):
    """Wait until `condition()` is true. The time limit only guards against a hang."""
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, "the condition was still false after 180 seconds"
        time.sleep(pause)


def write_script(path, text):
    """Write a shell script that stands in for a program, and return its path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


class Project:
    """A checkout in a temporary directory, to write files into and to run cindex on."""

    def __init__(self, root):
        self.root = root
        self._pools = []
        root.mkdir(parents=True, exist_ok=True)

    def write(self, fixture):
        """Write several files. A line `//- PATH` starts each, and `@ROOT@` is the checkout."""
        parts = re.split(r"^//- (.+)\n", dedent(fixture), flags=re.MULTILINE)
        for name, text in zip(parts[1::2], parts[2::2], strict=True):
            if os.path.basename(name) == "Makefile" and not _HAS_MAKE:
                need("make")
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text.replace("@ROOT@", str(self.root)))
        return self

    def run(self, *arguments, status=0, **options):
        """Run cindex in the checkout, and check its exit status.

        Any option of `subprocess.run` other than `cwd` gets a new interpreter, and not a fork.
        """
        directory, words = options.pop("cwd", self.root), list(map(str, arguments))
        if options:
            options |= {"capture_output": True, "text": True, "errors": "surrogateescape"}
            finished = subprocess.run([*CINDEX, *words], cwd=directory, **options)
        else:
            finished = run_forked(words, directory)
        assert "Traceback" not in finished.stderr, finished.stderr
        assert status is None or finished.returncode == status, finished.stderr + finished.stdout
        return finished

    def json(self, *arguments):
        """Run cindex with --json, and return the parsed output."""
        finished = self.run(*arguments, "--json", status=None)
        assert finished.returncode in (0, 1), finished.stderr
        return json.loads(finished.stdout)

    def git(self, *arguments):
        command = [need("git"), "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments]
        return subprocess.run(command, cwd=self.root, capture_output=True, check=True).stdout

    def call(self, *command):
        subprocess.run(command, cwd=self.root, capture_output=True, check=True)

    def commit(self):
        """Make the checkout a git repository that tracks all its files."""
        for arguments in (("init",), ("add", "--all"), ("commit", "--message", "All")):
            self.git(*arguments)
        return self

    def changed_files(self):
        """What `git status` shows, apart from the compilation database."""
        lines = self.git("status", "--porcelain").decode().splitlines()
        return [line for line in lines if line != "?? compile_commands.json"]

    def assert_builds_cleanly(self, *arguments, units):
        """Build a committed checkout, which must stay unchanged. Return cindex's messages."""
        said = self.run("build", "--clangd", "none", *arguments).stderr
        assert f"{units} unit{'s' * (units > 1)}: {units} clean" in said, self.run(
            "check", status=None
        )
        assert self.changed_files() == []
        return said

    def places(self, *query):
        """Run a query, and return its results as `file:line`."""
        return [f"{os.path.relpath(p['file'], self.root)}:{p['line']}" for p in self.json(*query)]

    def database(self):
        """The arguments of each entry of compile_commands.json, by file."""
        entries = json.loads((self.root / "compile_commands.json").read_bytes())
        return {os.path.relpath(e["file"], self.root): e["arguments"] for e in entries}

    def context(self, **settings):
        """Make a Context, for calling a stage of the build in the test's own process."""
        self._pools.append(WorkerPool(find_libclang(), jobs=settings.get("jobs", 2), timeout=120))
        workspace = Workspace(self.root)
        workspace.state.mkdir(exist_ok=True)
        return Context(workspace, Settings(**settings), LocalHost(), self._pools[-1], Reporter())

    def close(self):
        for pool in self._pools:
            pool.close()

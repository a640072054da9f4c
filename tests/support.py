"""A checkout to write files into and to run cindex on."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from textwrap import dedent

import pytest

from cindex.base.report import Reporter
from cindex.context import Context
from cindex.hosts import LocalHost
from cindex.libclang.locate import find_libclang
from cindex.libclang.pool import WorkerPool
from cindex.workspace.checkout import Workspace
from cindex.workspace.settings import Settings

CINDEX = [sys.executable, "-m", "cindex"]


def need(*names, path=None):
    """The path of the first of these programs. Its absence skips a test, but fails one in CI."""
    for name in names:
        if found := shutil.which(name, path=path):
            return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")


def until(condition, pause=0.05):
    """Wait for something that another process brings about. The limit is only against a hang."""
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(pause)


def write_script(path, text):
    """A stand-in for a program."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


class Project:
    def __init__(self, root):
        self.root = root
        self._pools = []
        root.mkdir(parents=True, exist_ok=True)

    def write(self, fixture):
        """Write the files of a fixture, in which a line `//- PATH` starts each."""
        parts = re.split(r"^//- (.+)\n", dedent(fixture), flags=re.MULTILINE)
        for name, text in zip(parts[1::2], parts[2::2], strict=True):
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text.replace("@ROOT@", str(self.root)))
        return self

    def run(self, *arguments, status=0, **options):
        """Run cindex in the checkout, and check its exit status."""
        options.setdefault("cwd", self.root)
        command = [*CINDEX, *map(str, arguments)]
        finished = subprocess.run(
            command, capture_output=True, text=True, errors="surrogateescape", **options
        )
        assert "Traceback" not in finished.stderr, finished.stderr
        assert status is None or finished.returncode == status, finished.stderr + finished.stdout
        return finished

    def json(self, *arguments):
        finished = self.run(*arguments, "--json", status=None)
        assert finished.returncode in (0, 1), finished.stderr
        return json.loads(finished.stdout)

    def git(self, *arguments):
        command = [need("git"), "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments]
        return subprocess.run(command, cwd=self.root, capture_output=True, check=True).stdout

    def places(self, *query):
        """A query's answers as `file:line`."""
        return [f"{os.path.relpath(p['file'], self.root)}:{p['line']}" for p in self.json(*query)]

    def database(self):
        """The arguments of each entry of compile_commands.json, by file."""
        entries = json.loads((self.root / "compile_commands.json").read_bytes())
        return {os.path.relpath(e["file"], self.root): e["arguments"] for e in entries}

    def context(self, **settings):
        """What a stage needs in order to be called directly."""
        self._pools.append(WorkerPool(find_libclang(), jobs=settings.get("jobs", 2), timeout=120))
        workspace = Workspace(self.root)
        workspace.state.mkdir(exist_ok=True)
        return Context(workspace, Settings(**settings), LocalHost(), self._pools[-1], Reporter())

    def close(self):
        for pool in self._pools:
            pool.close()

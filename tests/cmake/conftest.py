import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import need

from cindex.buildsystems.cmake.project import CMakeProject

GENERATORS = ["Ninja", "Unix Makefiles"]


class Checkout:
    """A CMake project, taken through configure and generation inside the test's process."""

    def __init__(self, project, capsys):
        self.root = project.root
        self.directory = project.root / ".cindex/build"

        self.settings = {}
        self._project = project
        self._capsys = capsys

    def write(self, fixture):
        self._project.write(fixture)
        return self

    def build(self, **settings):
        """Return what was said."""
        self._capsys.readouterr()
        cmake = CMakeProject(self._project.context(**self.settings | settings))
        cmake.supply.fetch()
        cmake.configure()
        cmake.generate()
        self.commands = {Path(each.file).name: each for each in cmake.build().commands}
        return self._capsys.readouterr().err

    def configures(self, **settings):
        return "Configuring with CMake" in self.build(**settings)

    def compiles(self, name):
        """Whether the build's own command for a source finds all that it needs."""
        command = self.commands[name]
        words = list(command.arguments)
        words[words.index("-o") + 1] = os.devnull
        return subprocess.run([*words, "-fsyntax-only"], cwd=command.directory).returncode == 0

    def seen(self):
        """What the project noted with `file(WRITE ${CMAKE_BINARY_DIR}/seen ...)`."""
        return (self.directory / "seen").read_text()

    def runs(self):
        """The words that commands appended to the file `runs` since this was last asked."""
        log = self.root / "runs"
        words = log.read_text().split() if log.exists() else []
        log.unlink(missing_ok=True)
        return sorted(words)

    def cmake(self, *arguments):
        """The user's own CMake."""
        finished = subprocess.run(["cmake", *arguments], cwd=self.root, capture_output=True)
        assert finished.returncode == 0, (finished.stdout + finished.stderr).decode()

    def use_directory(self, generator, *options):
        """Go on in a directory that the user has configured."""
        self.directory = self.root / "their build"
        self.cmake("-S", ".", "-B", self.directory, "-G", generator, *options)
        self.settings["build_dir"] = str(self.directory)


@pytest.fixture(autouse=True)
def named_host_compiler(monkeypatch):
    """Spares each configure the search for one, which has tests of its own."""
    monkeypatch.setenv("CUDAHOSTCXX", "g++")


@pytest.fixture
def checkout(project, capsys):
    for program in ("cmake", "ninja", "make", "cc"):
        need(program)
    return Checkout(project, capsys)


@pytest.fixture(params=GENERATORS)
def generator(request):
    return request.param


@pytest.fixture
def only_on_path(tmp_path, monkeypatch):
    """Leave on PATH just the named programs."""

    def restrict(*names):
        directory = tmp_path / "only"
        directory.mkdir()
        for name in names:
            (directory / name).symlink_to(need(name))
        monkeypatch.setenv("PATH", str(directory))
        assert not shutil.which("cmake") or "cmake" in names

    return restrict

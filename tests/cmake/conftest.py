import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import need

from cindex.buildsystems.cmake.project import CMakeProject

GENERATORS = ["Ninja", "Unix Makefiles"]


class Checkout:
    """A CMake project that is configured, and whose files are generated, in the test's process."""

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
        """Fetch, configure and generate. Return the messages on stderr."""
        self._capsys.readouterr()
        cmake = CMakeProject(self._project.context(**self.settings | settings))
        cmake.dependency_manager.fetch()
        cmake.configuration.update()
        cmake.generate()
        self.commands = {Path(each.file).name: each for each in cmake.read_commands().commands}
        return self._capsys.readouterr().err

    def configures(self, **settings):
        """Build, and return whether CMake's configure step ran."""
        return "Configuring with CMake" in self.build(**settings)

    def compiles(self, name):
        """Whether a source passes a syntax check with the build's own compile command."""
        command = self.commands[name]
        arguments = [*command.arguments, "-fsyntax-only"]
        arguments[arguments.index("-o") + 1] = os.devnull
        return subprocess.run(arguments, cwd=command.directory).returncode == 0

    def reported(self):
        """The text that the project wrote with `file(WRITE ${CMAKE_BINARY_DIR}/report ...)`."""
        return (self.directory / "report").read_text()

    def take_run_log(self):
        """Return the names that commands have appended to the file `runs`, and clear it."""
        log = self.root / "runs"
        names = log.read_text().split() if log.exists() else []
        log.unlink(missing_ok=True)
        return sorted(names)

    def cmake(self, *arguments):
        """Run CMake as the user would, without cindex."""
        finished = subprocess.run(["cmake", *arguments], cwd=self.root, capture_output=True)
        assert finished.returncode == 0, (finished.stdout + finished.stderr).decode()

    def use_user_directory(self, generator, *options):
        """Configure a build directory as the user would, and pass it to later builds as -B."""
        self.directory = self.root / "user build"
        self.cmake("-S", ".", "-B", self.directory, "-G", generator, *options)
        self.settings["build_dir"] = str(self.directory)


@pytest.fixture(autouse=True)
def named_host_compiler(monkeypatch):
    """Saves each configure the search for a CUDA host compiler, which has its own tests."""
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
    """A function that leaves only the named programs on PATH."""

    def restrict(*names):
        directory = tmp_path / "only"
        directory.mkdir()
        for name in names:
            (directory / name).symlink_to(need(name))
        monkeypatch.setenv("PATH", str(directory))
        assert not shutil.which("cmake") or "cmake" in names

    return restrict

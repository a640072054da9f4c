"""The wheel, its metadata, and tests/run."""

import json
import os
import pty
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import need, need_python_headers, write_script

REPOSITORY = Path(__file__).parents[1]


@pytest.mark.parametrize("compiler", ["c++", "absent-compiler"])
def test_a_wheel_builds_a_project_with_a_shipped_profile(project, tmp_path, compiler):
    if is_compiled := compiler == "c++":
        need_python_headers()
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    installed = tmp_path / "installed"
    local = ["--no-deps", "--no-index", "--no-build-isolation"]
    install = [*pip, "install", *local, "--target", installed, REPOSITORY]
    subprocess.run(install, check=True, env={**os.environ, "CXX": compiler})
    [wheel] = installed.glob("*.dist-info/WHEEL")
    assert ("Tag: cp311-abi3-linux" if is_compiled else "Tag: py3-none-any") in wheel.read_text()
    assert (installed / "cindex/py.typed").is_file()
    assert (installed / "cindex/editors/vscode/extension/extension.js").is_file()
    project.write("""
        //- CMakeLists.txt
        cmake_minimum_required(VERSION 3.18)
        project(small CXX)
        add_library(small a.cc)
        target_compile_definitions(small PRIVATE TESTS_ARE=tests_${WITH_TESTS})
        //- a.cc
        int TESTS_ARE;
        """)
    environment = {**os.environ, "PYTHONPATH": str(installed)}
    where = [sys.executable, "-c", "import cindex; print(cindex.__file__)"]
    found = subprocess.run(where, env=environment, cwd=project.root, capture_output=True, text=True)
    assert found.stdout.startswith(str(installed))
    project.run("build", "--project", "rocksdb", env=environment)
    assert project.places("def", "tests_OFF") == ["a.cc:1"]
    tools = json.loads(project.run("doctor", "--json", env=environment).stdout)
    [module] = [each["path"] for each in tools if each["name"] == "compiled binding"]
    assert module == (
        f"{installed}/cindex/libclang/compiled_binding.abi3.so" if is_compiled else None
    )


@pytest.mark.parametrize("damage", ["", "overwritten", "older than its sources"])
def test_a_compiled_binding_that_is_unusable_is_ignored(tmp_path, damage):
    need_python_headers()
    shutil.copytree(REPOSITORY / "cindex", tmp_path / "cindex")
    module = tmp_path / "cindex/libclang/compiled_binding.abi3.so"
    if damage == "overwritten":
        module.write_text("for another processor")
    elif damage:
        os.utime(module, (0, 0))
    script = "from cindex.libclang.binding import binding; print(binding.__file__)"
    found = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert found.strip() == str(module.with_name("ctypes_binding.py") if damage else module)


def test_loading_every_command_does_not_import_the_libraries_of_the_servers():
    script = "import sys, cindex.cli as c; c.create_parser(c.COMMANDS); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"cindex.cli.lsp", "cindex.cli.mcp"} <= set(modules)
    assert not {"pygls", "lsprotocol", "mcp", "pydantic"} & set(modules)


def test_the_declared_range_of_pythons_is_the_tested_range():
    metadata = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    declared = re.findall(r"Python :: (3\.\d+)", "\n".join(metadata["classifiers"]))
    tested = dict(re.findall(r"(\w+)_python=(3\.\d+)", (REPOSITORY / "tests/run").read_text()))
    assert tested == {"oldest": declared[0], "newest": declared[-1]}
    assert metadata["requires-python"] == f">={declared[0]}"


def test_the_quick_tier_lists_tests_that_exist():
    listed = (REPOSITORY / "tests/quick.txt").read_text().split()
    assert [path for path in listed if not (REPOSITORY / path).exists()] == []


@pytest.mark.parametrize(
    ("program", "quick", "outcome"),
    [
        ("absent-program", "", pytest.fail.Exception),
        ("git", "1", pytest.skip.Exception),
        ("gdb", "1", pytest.skip.Exception),
    ],
)
def test_a_needed_program_fails_ci_only_in_the_full_tier(
    tmp_path, monkeypatch, program, quick, outcome
):
    write_script(tmp_path / "gdb", "")
    monkeypatch.setenv("CI", "true")
    monkeypatch.setenv("CINDEX_QUICK_TESTS", quick)
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception)) as raised:
        need(program, path=tmp_path)
    assert raised.type is outcome


# Stands in for every program that tests/run starts, and logs how it was called.
STAND_IN = r"""
name=${0##*/}
echo "${0#"$ROOT"/} $*" >> "$ROOT/log"
case "$name $1" in
    "id -u") echo 1000 ;;
    "python3 --version") echo "Python 3.11.0" ;;
    "python --version") version=${0%/bin/python}; echo "Python ${version##*python}.0" ;;
    "micromamba create") mkdir -p "$5/bin"; cp "$0" "$5/bin/python" ;;
    python*" -m")
        mkdir -p "$3/bin"
        for each in python pip pytest ruff mypy lint-imports; do cp "$0" "$3/bin/$each"; done ;;
esac
"""


class BareMachine:
    """A copy of tests/run, on a machine that has only stand-ins for Python and the installers."""

    def __init__(self, root):
        self.root = root
        (root / "tests").mkdir()
        shutil.copy(REPOSITORY / "tests/run", root / "tests/run")
        for name in ("apt-get", "id", "micromamba", "python3", "sudo"):
            write_script(root / "bin" / name, STAND_IN)
        for name in ("bash", "cp", "dirname", "ln", "mkdir"):
            (root / "bin" / name).symlink_to(shutil.which(name))

    def run(self, *arguments, typed=None, **variables):
        """With `typed`, standard input is a terminal on which the user types that text."""
        keyboard, terminal = pty.openpty()
        try:
            os.write(keyboard, (typed or "").encode())
            return subprocess.run(
                [self.root / "tests/run", *arguments],
                env={"PATH": str(self.root / "bin"), "ROOT": str(self.root), **variables},
                stdin=subprocess.DEVNULL if typed is None else terminal,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=60,
            )
        finally:
            os.close(keyboard)
            os.close(terminal)

    def calls(self, program):
        lines = (self.root / "log").read_text().splitlines()
        return [line for line in lines if line.split()[0].endswith(f"/{program}")]


@pytest.fixture
def machine(tmp_path):
    return BareMachine(tmp_path.resolve())


@pytest.mark.parametrize("typed", ["n\n", "\n", "\x04"])
def test_run_lists_what_it_would_install_and_stops_without_a_yes(machine, typed):
    finished = machine.run(typed=typed)
    assert finished.returncode == 1
    assert re.search(r"with sudo apt-get: .*docker\.io", finished.stdout)
    assert re.search(r"from conda-forge: .*nvim", finished.stdout)
    assert "from conda-forge: python=3." in finished.stdout
    assert "Continue? [y/N]" in finished.stdout
    assert machine.calls("sudo") + machine.calls("apt-get") + machine.calls("micromamba") == []
    assert not (machine.root / ".venv").exists()


@pytest.mark.parametrize("typed", ["y\n", None])
def test_run_installs_and_tests_both_pythons_after_a_yes_or_without_a_terminal(machine, typed):
    finished = machine.run(typed=typed)
    assert finished.returncode == 0, finished.stdout
    assert "docker.io" in finished.stdout
    assert ("Continue?" in finished.stdout) == (typed is not None)
    assert "docker.io" in machine.calls("sudo")[-1]
    on_newest, on_oldest = machine.calls("pytest")
    assert re.fullmatch(r"\.venv/tests-3\.\d+/bin/pytest .* @tests/quick\.txt", on_newest)
    assert on_oldest.startswith(".venv/tests/bin/pytest") and "quick" not in on_oldest


def test_run_with_arguments_runs_only_pytest(machine):
    assert machine.run("tests/watch").returncode == 0
    assert machine.calls("pytest") == [".venv/tests/bin/pytest tests/watch"]
    assert machine.calls("mypy") == []


@pytest.mark.parametrize(("ci", "status"), [("", 0), ("true", 1)])
def test_only_ci_fails_without_the_newest_python(machine, ci, status):
    (machine.root / "bin/micromamba").unlink()
    finished = machine.run(CI=ci)
    assert "cannot be tested" in finished.stdout
    assert finished.returncode == status


def test_the_quick_tier_installs_only_with_pip_and_asks_nothing(machine):
    finished = machine.run("--quick", typed="")
    assert finished.returncode == 0, finished.stdout
    assert machine.calls("sudo") + machine.calls("apt-get") + machine.calls("micromamba") == []
    assert all(map(machine.calls, ("pip", "ruff", "mypy", "lint-imports")))
    assert machine.calls("pytest")[0].endswith("@tests/quick.txt")

"""Every command uses the build system that `detect` chooses."""

import json
import subprocess
import sys

import pytest

from cindex.buildsystems import detection
from cindex.buildsystems.detection import Registration, build_file_suffixes, detect, first_candidate
from cindex.cli import main
from cindex.workspace.settings import Settings

TINY_BUILD_SYSTEM = """
from cindex.buildsystems.protocol import BuildSystem, ExternalProgram
from cindex.model.commands import BuildCommands, RawCommand

class Tiny(BuildSystem):
    name = "tiny"
    programs = (ExternalProgram(("tiny-build",), "Tiny projects", "install Tiny"),)
    build_files = (".tiny",)

    def read_commands(self, context):
        root = context.workspace.root
        source = (root / "Tinyfile").read_text().strip()
        return BuildCommands([RawCommand(str(root), source, ("cc", "-DTINY", "-c", source))])
"""


@pytest.mark.parametrize(
    ("files", "settings", "expected"),
    [
        ("", {}, "none"),
        ("GNUmakefile", {}, "make"),
        ("configure", {}, "make"),
        ("GNUmakefile configure configure.ac", {}, "autotools"),
        ("Makefile configure configure.ac", {}, "make"),
        ("configure.ac meson.build setup.py", {}, "meson"),
        ("CMakeLists.txt setup.py", {"build_system": "python"}, "python"),
        ("CMakeLists.txt", {"build_system": "none"}, "none"),
        ("Makefile WORKSPACE", {}, "bazel"),
        ("Makefile MODULE.bazel CMakeLists.txt", {}, "cmake"),
        ("CMakeLists.txt", {"bazel_flag": ("-k",)}, "bazel"),
        ("CMakeLists.txt", {"bazel_target": ("//a",), "from_file": "/a.json"}, "from"),
    ],
)
def test_order_of_precedence(tmp_path, files, settings, expected):
    for name in files.split():
        (tmp_path / name).touch()
    assert detect(tmp_path, Settings(**settings)).name == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("llvm/CMakeLists.txt clang/CMakeLists.txt clang/a.cc", "llvm"),
        ("build/meson/meson.build build/cmake/CMakeLists.txt", "build/cmake"),
        ("cpp/CMakeLists.txt cpp/src/CMakeLists.txt python/setup.py", "cpp"),
        ("core/Makefile core/a.c core/b.c other/Makefile other/c.c", "core"),
        ("one/Makefile one/a.c two/Makefile two/b.c", "."),
        ("examples/CMakeLists.txt examples/a.c third_party/src/CMakeLists.txt", "."),
    ],
)
def test_the_subdirectory_that_builds_the_checkout(tmp_path, files, expected):
    root = tmp_path / "llvm-project"
    for name in files.split():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("project(a)\n")
    assert first_candidate(root, Settings()).directory == root / expected


def test_the_choice_is_announced_once_with_the_way_to_change_it(project):
    cmake = "cmake_minimum_required(VERSION 3.20)\nproject(a C)\nadd_library(a ../a.c)\n"
    makefile = "CFLAGS = -DBY_MAKE\nall: ../a.o\n"
    project.write(f"//- cpp/CMakeLists.txt\n{cmake}//- cpp/Makefile\n{makefile}//- a.c\n")
    said = project.run("build", "--no-index").stderr
    assert "from cpp/CMakeLists.txt. To use cpp/Makefile, give --build-system make." in said
    assert project.run("build", "--no-index").stderr.startswith(str(project.root))
    project.write(f"//- cpp/CMakeLists.txt\n{cmake}add_compile_definitions(EDITED)\n")
    project.run("build", "--no-index")
    assert "-DEDITED" in project.database()["a.c"]
    project.run("build", "--no-index", "--build-system", "make")
    assert "-DBY_MAKE" in project.database()["a.c"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--build-system", "scons"), "one of cmake, bazel, make"),
        (("--build-system", "meson"), "needs a meson.build"),
        (("-S", ".."), "not a directory in the checkout"),
    ],
)
def test_a_wrong_choice_is_refused(project, arguments, message):
    assert message in project.write("//- a.c\n").run("build", *arguments, status=2).stderr


def test_flags_are_guessed_aloud_if_a_subdirectorys_build_has_never_worked(project):
    project.write(
        "//- src/Makefile\n$(error unfinished)\n//- a.c\n//- pyproject.toml\n[tool.ruff]\n"
    )
    said = project.run("build", "--no-index").stderr
    assert "src/Makefile was not used" in said and "guessing" in said and "pyproject" not in said


def test_only_the_chosen_implementation_is_imported(project):
    project.write("//- Makefile\n")
    code = (
        "import sys, pathlib, cindex.services.build, cindex.buildsystems.detection as detection;"
        "detection.detect(pathlib.Path()); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=project.root, text=True)
    imported = {name.split(".")[2] for name in modules.split() if "cindex.buildsystems." in name}
    assert imported & set(detection.BUILD_SYSTEMS) == {"make"}


def test_a_new_build_system_needs_one_module_and_one_registration(
    project, tmp_path, monkeypatch, capsys
):
    (tmp_path / "tiny_build_system.py").write_text(TINY_BUILD_SYSTEM)
    monkeypatch.syspath_prepend(tmp_path)
    registration = Registration("tiny_build_system:Tiny", ("Tinyfile",))
    monkeypatch.setitem(detection.BUILD_SYSTEMS, "tiny", registration)
    monkeypatch.chdir(project.write("//- Tinyfile\na.c\n//- a.c\n").root)

    assert main(["build", "--no-index"]) == 0
    assert "-DTINY" in project.database()["a.c"]
    assert main(["deps", "list"]) == 0
    assert {".tiny", "/Tinyfile"} <= set(build_file_suffixes(project.root, Settings()))
    assert main(["doctor"]) == 1
    assert "MISSING   needed for Tiny projects: install Tiny" in capsys.readouterr().out


def test_doctor_requires_bazel_and_not_make_if_the_checkout_has_both(project):
    project.write("//- WORKSPACE\n//- Makefile\n")
    required = {tool["name"] for tool in project.json("doctor") if tool["required"]}
    assert required == {"libclang", "bazel"}


def test_deps_does_not_run_cmake_after_a_build_from_a_database(project):
    entries = [{"directory": str(project.root), "file": "a.c", "command": "cc -c a.c"}]
    project.write(f"""
        //- CMakeLists.txt
        file(WRITE @ROOT@/configured "")
        //- a.c
        //- saved.json
        {json.dumps(entries)}
    """)
    project.run("build", "--no-index", "--from", "saved.json")
    assert project.json("deps", "list") == []
    assert not (project.root / "configured").exists()

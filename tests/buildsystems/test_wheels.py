"""Sources get their flags from a made-up wheel. tests/frameworks tests the real frameworks."""

import json
import shutil

import pytest
from editors.samples import make_environment

DESCRIPTION = {
    "version": 1,
    "module": "flow",
    "requirement": "flow-cpu",
    "includes": ["flow/"],
    "cmakePackages": ["Flow"],
    "ask": ["import flow", "flags = flow.flags", "cmake_prefix = flow.home"],
}
PACKAGE = """\
import os
home = os.path.dirname(__file__)
flags = ["-I" + home + "/include", "-std=c++17", "-DABI={abi}"]
print("Loading...", file=open(home + "/imports", "a"))
"""


@pytest.fixture
def python(project, tmp_path):
    """An interpreter with the package `flow`, which the checkout describes and uses."""
    python, packages = make_environment(tmp_path / "my env")
    project.package = packages / "flow"
    (project.package / "include/flow").mkdir(parents=True)
    (project.package / "include/flow/tensor.h").write_text("struct Tensor { char size[ABI]; };\n")
    (project.package / "__init__.py").write_text(PACKAGE.format(abi=1))
    project.write(f"//- cmake_presets/wheels/flow.json\n{json.dumps(DESCRIPTION)}\n").write("""
        //- ops/add.h
        #include <flow/tensor.h>
        //- ops/add.cc
        #include "add.h"
        Tensor add;
        //- flow/__init__.py
        raise SystemExit("these are only sources")
        //- plain.cc
        int plain;
    """)
    return python


def test_flags_come_from_the_wheel_once_for_each_installation(project, python):
    project.run("build", "--python", python, "--strict")
    assert project.json("def", "Tensor")[0]["file"] == f"{project.package}/include/flow/tensor.h"
    assert "-DABI=1" not in project.database()["plain.cc"]
    project.run("build")
    assert len((project.package / "imports").read_text().splitlines()) == 1
    (project.package / "__init__.py").write_text(PACKAGE.format(abi=22))
    project.run("build", "--no-index")
    assert "-DABI=22" in project.database()["ops/add.cc"]


def test_flags_are_guessed_if_a_python_packages_makefile_compiles_nothing(project, python):
    project.write("//- setup.py\n//- Makefile\ndist:\n\tpython setup.py sdist\n")
    project.run("build", "--no-index", "--python", python)
    assert "-DABI=1" in project.database()["ops/add.cc"]


def test_cmake_finds_the_package_in_the_wheel(project, python):
    (project.package / "FlowConfig.cmake").write_text("add_compile_definitions(FOUND_FLOW)\n")
    project.write("""
        //- CMakeLists.txt
        cmake_minimum_required(VERSION 3.20)
        project(ops CXX)
        find_package(Flow REQUIRED)
        add_library(ops plain.cc)
    """)
    project.run("build", "--no-index", "--python", python)
    assert "-DFOUND_FLOW" in project.database()["plain.cc"]


def test_a_broken_or_absent_wheel_is_named_and_the_rest_is_built(project, python):
    (project.package / "__init__.py").write_text("raise ImportError('libflow.so is gone')")
    assert "libflow.so is gone" in project.run("build", "--no-index", "--python", python).stderr
    shutil.rmtree(project.package)
    assert "pip install flow-cpu" in project.run("build", "--no-index").stderr
    assert "plain.cc" in project.database()


def test_a_description_with_an_unknown_key_is_refused(project, python):
    misspelled = json.dumps(DESCRIPTION | {"include": []})
    project.write(f"//- cmake_presets/wheels/flow.json\n{misspelled}\n")
    assert "unknown field `include`" in project.run("build", status=2).stderr

"""Builds Python packages that have extension modules, with each kind of build backend."""

import sys

import pytest
from buildsystems import samples
from support import need


def build(project, *arguments, **options):
    options = {"status": 0, **options}
    command = ("build", "--no-index", "--offline", "--python", sys.executable, *arguments)
    return project.run(*command, **options).stderr


def test_setup_py_runs_on_a_copy_and_only_when_an_input_changes(project):
    project.write(samples.SETUPTOOLS + "    //- Makefile\n    lint:\n    \truff check\n").commit()
    project.assert_builds_cleanly("--python", sys.executable, units=1)
    assert project.json("status")["build_system"] == "python"
    assert not [path for path in project.root.rglob("*.o") if path.stat().st_size]
    assert "setup.py" not in build(project.write("//- src/a.c\nint edited;\n"))
    build(project.write("//- src/b.c\n"), "-D", "LEVEL=2")
    assert "-DFROM_BUILD=2" in project.database()["src/b.c"]


def test_a_feature_test_in_setup_py_really_compiles(project):
    project.write("""
        //- setup.py
        import subprocess, tempfile
        from setuptools import Extension, setup
        def compiles(text):
            with tempfile.NamedTemporaryFile("w", suffix=".c") as file:
                print(text, file=file, flush=True)
                return not subprocess.call(["cc", "-c", file.name, "-o", "/dev/null"])
        macros = [("GOOD", str(compiles("int a;"))), ("BAD", str(compiles("bad code")))]
        setup(name="a", ext_modules=[Extension("a", ["a.c"], define_macros=macros)])
        //- a.c
    """)
    build(project)
    assert {"-DGOOD=True", "-DBAD=False"} <= set(project.database()["a.c"])


def test_a_failed_setup_py_is_explained_before_flags_are_guessed(project):
    said = build(project.write("//- setup.py\nimport frobnicate\n//- a.c\n"))
    assert "Install the Python module frobnicate" in said and "guessing the flags" in said
    assert "frobnicate" in build(project, "--build-system", "python", status=2)


def test_scikit_build_core_passes_its_variables_to_cmake(project):
    need("cmake")
    project.write("""
        //- pyproject.toml
        build-system.requires = ["scikit-build-core"]
        build-system.build-backend = "scikit_build_core.build"
        project = { name = "my-app", version = "1.2rc1" }
        [tool.scikit-build]
        cmake = { source-dir = "native/code", define = { FAST = true } }
        //- native/code/CMakeLists.txt
        cmake_minimum_required(VERSION 3.20)
        project(${SKBUILD_PROJECT_NAME} VERSION ${SKBUILD_PROJECT_VERSION} LANGUAGES C)
        add_library(a a.c)
        add_compile_definitions(NAME=${PROJECT_NAME}-${PROJECT_VERSION}-${FAST})
        //- native/code/a.c
    """)
    assert "warning" not in build(project)
    assert "-DNAME=my_app-1.2-ON" in project.database()["native/code/a.c"]


def test_meson_python_builds_for_the_chosen_interpreter(project):
    need("meson")
    project.write("""
        //- pyproject.toml
        build-system = { requires = ["meson-python"], build-backend = "mesonpy" }
        tool.meson-python.args.setup = ["-Dc_args=-DFROM_PYPROJECT"]
        //- meson.build
        project('a', 'c')
        python = import('python').find_installation()
        static_library('a', 'a.c', c_args: '-DPYTHON=' + python.full_path())
        //- a.c
    """)
    build(project)
    assert {"-DFROM_PYPROJECT", f"-DPYTHON={sys.executable}"} <= set(project.database()["a.c"])


@pytest.mark.parametrize("text", ["[project", "build-system = 1\ntool = [2]\nproject.name = 3"])
def test_a_faulty_pyproject_does_not_stop_a_cmake_project(project, text):
    need("cmake")
    cmake = "cmake_minimum_required(VERSION 3.20)\nproject(a C)\nadd_library(a a.c)"
    build(project.write(f"//- pyproject.toml\n{text}\n//- CMakeLists.txt\n{cmake}\n//- a.c\n"))
    assert list(project.database()) == ["a.c"]


def test_an_unlisted_binding_finds_the_projects_headers_and_pythons(project):
    project.write("""
        //- Makefile
        all: src/model.o
        //- src/model.h
        int predict(void);
        //- src/model.c
        #include "model.h"
        //- python/binding.c
        #include <Python.h>
        #include <model.h>
        PyObject *wrap(void) { return PyLong_FromLong(predict()); }
    """).run("build", "--python", sys.executable)
    assert project.json("check") == []
    assert project.places("callers", "predict") == ["python/binding.c:3"]

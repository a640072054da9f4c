"""Several build configurations in one index."""

import shutil
from dataclasses import replace

import pytest
from support import Project, need, wait_until

from cindex.indexer.update import update_index

PROJECT = """
    //- CMakeLists.txt
    cmake_minimum_required(VERSION 3.20)
    project(sides C)
    configure_file(config.h.in config.h)
    include_directories(${CMAKE_BINARY_DIR})
    add_library(sides common.c ${SIDE}.c)
    //- config.h.in
    #define ON_@SIDE@ 1
    //- common.c
    #include "config.h"
    #ifdef ON_gpu
    int only_on_gpu;
    #endif
    //- cpu.c
    int add(void) { return 1; }
    //- gpu.c
    int add(void) { return 2; }
"""
MAKEFILE = "//- Makefile\nall:\n\tgcc -DON_$(SIDE) -c common.c $(SIDE).c\n//- config.h\n"


def configs(project, *query):
    found = project.json(*query)
    return {each["file"].rpartition("/")[2]: each["configs"] for each in found}


def editor_side(project):
    return next(flag for flag in project.database()["common.c"] if flag.startswith("-DON_"))


@pytest.fixture
def both(project):
    """make is quicker to ask than CMake."""
    project.write(PROJECT).write(MAKEFILE)
    flags = ("--build-system", "make", "--no-infer")
    project.run("build", *flags, "-D", "SIDE=cpu", "--clangd", "none")
    project.run("build", *flags, "-D", "SIDE=gpu", "--config", "gpu")
    return project


def test_each_configuration_has_its_own_flags_and_build_directory(project):
    need("cmake")
    project.write(PROJECT)
    for side in ("cpu", "gpu"):
        project.run("build", "--config", side, "-D", f"SIDE={side}", "--clangd", "none")
    assert configs(project, "def", "add") == {"cpu.c": ["cpu"], "gpu.c": ["gpu"]}
    assert configs(project, "def", "add", "--config", "gpu") == {"gpu.c": ["gpu"]}
    assert configs(project, "def", "only_on_gpu") == {"common.c": ["gpu"]}
    assert "cpu.c:1:5: function add (cpu)\n" in project.run("def", "add").stdout
    said = project.run("build").stderr
    assert "Parsed 0 units" in said and "  cpu: 2 units: 2 clean\n  gpu: 2 units: 2 clean\n" in said
    assert f"-I{project.root}/.cindex/configs/cpu/build" in project.database()["common.c"]


def test_one_configuration_is_the_editors(both):
    assert set(both.database()) >= {"common.c", "cpu.c", "gpu.c"}
    assert editor_side(both) == "-DON_cpu"
    both.run("build", "--config", "gpu", "--editor-config", "gpu")
    assert editor_side(both) == "-DON_gpu"
    both.run("build")
    assert editor_side(both) == "-DON_gpu" and not (both.root / ".cache").exists()


def test_a_named_build_refreshes_one_configuration_and_a_bare_build_all(both):
    both.write("//- common.c\nint edited;\n")
    assert "configuration default is out of date" in both.run("build", "--config", "gpu").stderr
    assert "still to be parsed" in both.run("def", "edited").stderr
    assert both.run("def", "edited", "--config", "gpu").stderr == ""
    both.run("build")
    assert configs(both, "def", "edited") == {"common.c": ["default", "gpu"]}


@pytest.mark.parametrize(
    ("removed", "kept", "side"), [("gpu", "default", "cpu"), ("default", "gpu", "gpu")]
)
def test_clean_removes_one_configuration(both, removed, kept, side):
    both.run("clean", "--config", removed)
    assert configs(both, "def", "add") == {f"{side}.c": [kept]}
    assert editor_side(both) == f"-DON_{side}"
    assert "Parsed 0 units" in both.run("build").stderr
    assert [each["name"] for each in both.json("status")["configs"]] == [kept]
    both.run("clean", "--config", kept)
    assert not (both.root / ".cindex").exists()


def test_a_failing_configuration_keeps_its_results_and_stops_no_other(both):
    both.write("//- cpu.c\nint edited;\n")
    both.write("//- Makefile\nifeq ($(SIDE),gpu)\n$(error no)\nendif\nall:\n\tgcc -c cpu.c\n")
    assert "configuration gpu failed" in both.run("build", status=2).stderr
    assert both.places("def", "edited") == ["cpu.c:1"]
    assert both.places("def", "add") == ["gpu.c:1"] and "gpu.c" in both.database()


def test_callees_gives_only_the_overrides_of_the_configuration(indexer):
    source = "struct A { virtual void f(); }; void g(A& a) { a.f(); }\n"
    source += "#ifdef GPU\nstruct B : A { void f(); };\n#endif\n"
    [cpu] = indexer.write("//- a.cc\n" + source).entries()
    update_index(
        indexer.context, {"cpu": [cpu], "gpu": [replace(cpu, flags=(*cpu.flags, "-DGPU"))]}
    )
    found = (indexer.project.json("callees", "g", "--config", name) for name in ("cpu", "gpu"))
    assert list(map(len, found)) == [1, 2]


def test_mistakes_are_refused(both):
    both.run("build", "--config", "gpu", "-B", "out", "--no-index")
    for arguments, cause in [
        (("build", "--config", "../up"), "cannot be named"),
        (("build", "-B", "out"), "build directory of the configuration gpu"),
        (("def", "add", "--config", "tpu"), "Name one of default, gpu"),
        (("clean", "--config", "tpu"), "no configuration tpu"),
    ]:
        assert cause in both.run(*arguments, status=2).stderr


def test_the_watcher_keeps_every_configuration_fresh(both):
    try:
        both.run("watch", "--daemon")
        both.write("//- common.c\nint edited;\n").write("//- gpu.c\nint on_gpu;\n")
        wait_until(
            lambda: not both.json("status", "--wait")["pending"] and both.json("def", "on_gpu")
        )
        assert configs(both, "def", "edited") == {"common.c": ["default", "gpu"]}
    finally:
        both.run("watch", "--stop")


def test_an_import_asks_for_the_flags_of_its_other_configurations(both, tmp_path):
    both.run("export", tmp_path / "export")
    shutil.copytree(
        both.root, tmp_path / "copy", ignore=shutil.ignore_patterns(".cindex", "*.json")
    )
    copy = Project(tmp_path.resolve() / "copy")
    flags = ("--build-system", "make", "-D", "SIDE=cpu", "--no-infer", "--clangd", "none")
    assert (
        "cindex build --config gpu FLAGS" in copy.run("import", tmp_path / "export", *flags).stderr
    )
    assert configs(copy, "def", "add") == {"cpu.c": ["default"], "gpu.c": ["gpu"]}

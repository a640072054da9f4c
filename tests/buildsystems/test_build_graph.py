"""Records the targets and tests of projects with the real CMake, Meson and make."""

import json
import shutil
import subprocess

import pytest
from buildsystems.graphs import recorded_targets
from support import need

from cindex.model.targets import BuildGraph, BuildTarget, BuildTest
from cindex.workspace.build_graph import read_build_graph, write_build_graph
from cindex.workspace.checkout import Workspace

CMAKE_PROJECT = r"""
    //- CMakeLists.txt
    cmake_minimum_required(VERSION 3.20)
    project(p C)
    add_library(objects OBJECT objects.c)
    add_library(base STATIC base.c)
    add_library(earlier STATIC base.c)
    add_library(core STATIC link.c $<TARGET_OBJECTS:objects>)
    target_link_libraries(core PRIVATE base)
    add_custom_target(generate)
    add_dependencies(core base earlier generate)
    add_library(shared SHARED shared.c)
    set_target_properties(shared PROPERTIES VERSION 1.2 UNITY_BUILD ON)
    add_library(interface INTERFACE)
    target_link_libraries(interface INTERFACE shared)
    add_executable(app app.c)
    target_link_libraries(app core interface)
    add_executable(cases cases.c)
    add_dependencies(app shared cases)
    if(NOT WITHOUT_TESTS)
      enable_testing()
      include(GoogleTest)
      add_test(NAME [=[odd "name" (é) ]] #]=] COMMAND app)
      add_test(old ${CMAKE_BINARY_DIR}/Debug/app)
      gtest_add_tests(TARGET cases)
      gtest_discover_tests(app)
      gtest_discover_tests(cases DISCOVERY_MODE PRE_TEST)
      add_subdirectory(sub "sub build")
    endif()
    //- sub/CMakeLists.txt
    add_test(NAME script COMMAND python3 check.py --library=$<TARGET_FILE:shared>
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    //- sub/check.py
    //- objects.c
    //- base.c
    //- core.c
    //- shared.c
    //- app.c
    //- cases.c
    TEST(Suite, Case) {}
"""


def build(project, *arguments):
    project.run("build", "--no-index", "--no-infer", *arguments)


def test_cmake(project, monkeypatch):
    need("cmake"), need("ninja")
    monkeypatch.setenv("CUDAHOSTCXX", "g++")  # Saves the search for one.
    root = project.write(CMAKE_PROJECT).root
    (root / "link.c").symlink_to("core.c")
    build(project, "-D", "CMAKE_RUNTIME_OUTPUT_DIRECTORY=Debug")
    targets, graph = recorded_targets(project)
    assert targets == {
        "app": (["app.c"], ["base", "core", "shared"]),
        "base": (["base.c"], []),
        "cases": (["cases.c"], []),
        "core": (["core.c"], ["base", "objects"]),
        "earlier": (["base.c"], []),
        "objects": (["objects.c"], []),
        "shared": (["shared.c"], []),
    }
    assert graph.tests == (
        BuildTest('odd "name" (é) ]] #', ("app",)),
        BuildTest("old", ("app",)),
        BuildTest("Suite.Case", ("cases",), (), "Suite.Case"),
        BuildTest("script", ("shared",), (f"{root}/sub/check.py",)),
    )
    assert (graph.test_runner, graph.discovering_targets) == ("ctest", ("app", "cases"))
    ctest = [need("ctest"), "--show-only=json-v1"]
    listed = json.loads(subprocess.check_output(ctest, cwd=root / ".cindex/build"))["tests"]
    names = {test["name"] for test in listed} - {"app_NOT_BUILT", "cases_NOT_BUILT"}
    assert names == {test.name for test in graph.tests}

    (root / ".cindex/build-graph").unlink()
    build(project)
    (root / ".cindex/build/CTestTestfile.cmake").write_text("add_test(unread app)")
    build(project)
    assert recorded_targets(project)[1] == graph

    build(project, "-D", "WITHOUT_TESTS=ON")
    assert recorded_targets(project)[1].tests == ()

    shutil.copy(root / ".cindex/cmake/commands.json", root / "commands.json")
    build(project, "--reset", "--from", "commands.json")
    assert recorded_targets(project)[0] == {name: (t[0], []) for name, t in targets.items()}

    project.call("cmake", "-S", ".", "-B", "multi", "-G", "Ninja Multi-Config")
    build(project, "--reset", "-B", "multi")
    assert recorded_targets(project)[1] == graph


def test_meson(project):
    need("meson")
    project.write("""
        //- meson.build
        project('p', 'c')
        base = static_library('base', 'base.c')
        both = both_libraries('both', 'both.c', link_whole: base, version: '1.2.0')
        app = executable('app', 'app.c', link_with: both, override_options: ['unity=on'])
        test('some cases', app, args: '--gtest_filter=A.*')
        test('script', find_program('sh'), args: files('check.sh'), depends: base)
        //- base.c
        //- both.c
        //- app.c
        //- check.sh
    """)
    build(project)
    targets, graph = recorded_targets(project)
    assert targets["app"] == (["app.c"], ["./both:shared_library"])
    assert targets["./both:shared_library"] == (["both.c"], ["base"])
    assert "./both:shared_library" in targets["./both:static_library"][1]
    assert graph.tests == (
        BuildTest("some cases", ("app",), (), "A.*"),
        BuildTest("script", ("base",), (f"{project.root}/check.sh",)),
    )


def test_make(project):
    project.write("""
        //- Makefile
        all: app tool
        app: main.o libraries
        \t$(CC) -o $@ main.o -Llib -lshared
        tool: tool.c libraries lib/libcore.a
        \t$(CC) -o $@ $< lib/libcore.a
        libraries:
        \t$(MAKE) -C lib
        //- lib/Makefile
        all: libcore.a libshared.so.1
        libcore.a: core.o
        \t$(AR) rcs $@ $^
        libshared.so.1: shared.o
        \t$(CC) -shared -o $@ $^
        //- main.c
        //- tool.c
        //- lib/core.c
        //- lib/shared.c
    """)
    build(project)
    assert recorded_targets(project)[0] == {
        "app": (["main.c"], ["lib/libshared.so.1"]),
        "tool": (["tool.c"], ["lib/libcore.a"]),
        "lib/libcore.a": (["lib/core.c"], []),
        "lib/libshared.so.1": (["lib/shared.c"], []),
    }

    build(project, "--config", "other")
    project.run("clean", "--config", "default")
    assert read_build_graph(Workspace(project.root)) is None
    assert read_build_graph(Workspace(project.root, "other"))
    build(project, "--config", "other", "--build-system", "none")
    assert read_build_graph(Workspace(project.root, "other")) is None


def test_a_graph_moves_with_the_checkout(tmp_path):
    def graph_in(root):
        return BuildGraph((BuildTarget("a", (f"{root}/\udcff.c", "/outside.c"), ()),))

    old = Workspace(tmp_path / "old")
    write_build_graph(old, graph_in(old.root))
    new = Workspace(old.root.rename(tmp_path / "new"))
    assert read_build_graph(new) == graph_in(new.root)


@pytest.mark.parametrize(
    ("old", "new"),
    [(b"1 ", b"2 "), (b"}", b""), (b'"a.c"', b"7"), (b"[0]", b"[9]"), (b"ctest", b"other")],
)
def test_a_damaged_or_newer_graph_is_not_read(tmp_path, old, new):
    workspace, target = Workspace(tmp_path), BuildTarget("a", ("a.c",), ())
    write_build_graph(workspace, BuildGraph((target,), (BuildTest("t", ("a",)),), "ctest"))
    assert read_build_graph(workspace)
    file = workspace.state / "build-graph"
    file.write_bytes(file.read_bytes().replace(old, new))
    assert read_build_graph(workspace) is None

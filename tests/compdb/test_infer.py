"""Sources that the build doesn't list."""

import json

import pytest
from support import need

from cindex.compdb.inference.sources import infer_entries
from cindex.compdb.inference.unlisted import MANY
from cindex.model.commands import BuildCommands, CompileCommand
from cindex.toolchain import cuda

LEFT_OUT = "".join(f"//- tests/t{number}.cc\nint t{number};\n" for number in range(MANY + 2))


def listing(project, *commands):
    """Write a database of commands, each of which ends in its source."""
    entries = [
        {"directory": str(project.root), "file": command.split()[-1], "command": command}
        for command in commands
    ]
    (project.root / "raw.json").write_text(json.dumps(entries))


def build(project, *arguments):
    project.run("build", "--no-index", "--from", "raw.json", *arguments)
    return project.database()


def test_flags_come_from_true_neighbours(project):
    project.write("""
        //- net/server.cc
        #include "server.h"
        //- net/tool.cc
        #include <getopt.h>
        //- disk/cache.cc
        //- disk/include/block.h
        //- net/cache.cc
        #include "server.h"
        //- net/other_tool.cc
        #include <getopt.h>
        //- net/uses_disk.cc
        #include "block.h"
        //- disk/deep/new.c
    """)
    listing(
        project,
        "g++ -DIN_SERVER -c net/server.cc",
        "g++ -DIN_TOOL -c net/tool.cc",
        "g++ -DIN_DISK -std=c++17 -Idisk/include -c disk/cache.cc",
    )
    database = build(project)
    assert "-DIN_SERVER" in database["net/cache.cc"]
    assert "-DIN_TOOL" in database["net/other_tool.cc"]
    assert "-DIN_DISK" in database["net/uses_disk.cc"]
    assert {"-DIN_DISK", "c"} <= set(database["disk/deep/new.c"])
    assert "-std=c++17" not in database["disk/deep/new.c"]


def test_they_are_indexed_and_counted_apart_and_never_fail_strict(project):
    project.write("//- a.cc\nint a;\n//- new.cc\nint fresh; broken!\n")
    listing(project, "g++ -c a.cc")
    project.run("build", "--from", "raw.json", "--strict")
    status = project.json("status")
    assert (status["units"], status["clean"], status["inferred"]) == (1, 1, 1)
    assert project.places("def", "fresh") == ["new.cc:1"]


def test_what_is_never_inferred(project):
    project.write("""
        //- a.c
        #include "parts/included.c"
        //- parts/included.c
        //- old/excluded.c
        //- ignored.c
        //- .gitignore
        ignored.c
        //- out/CMakeCache.txt
        //- out/probe.c
        //- new.c
    """)
    project.git("init")
    listing(project, "cc -c a.c")
    assert set(build(project, "--exclude", "old")) == {"a.c", "new.c"}
    assert set(build(project, "--no-infer")) == {"a.c"}


@pytest.mark.parametrize("in_git", [True, False])
def test_of_many_only_those_that_the_user_touched(project, in_git):
    project.write(f"//- a.cc\n{LEFT_OUT}")
    listing(project, "g++ -c a.cc")
    if in_git:
        for command in ("init", "add .", "commit -m all"):
            project.git(*command.split())
    said = project.run("build", "--no-index", "--from", "raw.json").stderr
    assert f"Leaving out {MANY + 2} sources" in said
    assert set(project.database()) == {"a.cc"}
    project.write("//- tests/t1.cc\nint edited;\n//- new.cc\n")
    assert set(build(project)) == {"a.cc", "new.cc", "tests/t1.cc"}
    assert set(build(project, "--infer", "t2.cc")) == {
        "a.cc",
        "new.cc",
        "tests/t1.cc",
        "tests/t2.cc",
    }


def test_a_custom_commands_cuda_file_is_taken_from_among_many(project):
    need("nvcc", "/usr/local/cuda/bin/nvcc")
    project.write(f"//- other_back_end.cu\n{LEFT_OUT}").write("""
        //- CMakeLists.txt
        cmake_minimum_required(VERSION 3.20)
        project(old CXX)
        add_custom_command(OUTPUT k.o COMMAND nvcc -c ${CMAKE_SOURCE_DIR}/k.cu DEPENDS k.cu)
        add_library(old a.cc k.o)
        target_compile_definitions(old PRIVATE STEP=2)
        //- a.cc
        int a;
        //- k.cu
        __global__ void add(int *v) { v[threadIdx.x] += STEP; }
    """)
    project.run("build")
    assert set(project.database()) == {"a.cc", "k.cu"}
    project.run("check", "k.cu")


def test_the_toolkit_of_the_named_python_serves_an_unlisted_cuda_file(project, monkeypatch):
    nvcc = need("nvcc", "/usr/local/cuda/bin/nvcc")
    monkeypatch.setattr(cuda, "_candidates", lambda host, python: [nvcc] if python else [])
    root = project.write("//- a.cc\n//- k.cu\n").root
    listed = CompileCommand(str(root), f"{root}/a.cc", "clang++", ("-x", "c++"))
    inferred = infer_entries(project.context(python="/env/bin/python"), BuildCommands([]), [listed])
    assert [entry.language for entry in inferred] == ["cuda"]

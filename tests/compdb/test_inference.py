"""Tests the entries that are inferred for sources that the build does not list."""

import json

import pytest
from support import need

from cindex.compdb.inference.sources import infer_entries
from cindex.compdb.inference.unlisted import MAX_UNLISTED_SOURCES
from cindex.model.commands import BuildCommands, CompileCommand
from cindex.toolchain import cuda

MANY_UNLISTED = "".join(
    f"//- tests/t{number}.cc\nint t{number};\n" for number in range(MAX_UNLISTED_SOURCES + 2)
)


def write_raw_database(project, *commands):
    """Write a database of commands, each of which ends in its source."""
    entries = [
        {"directory": str(project.root), "file": command.split()[-1], "command": command}
        for command in commands
    ]
    (project.root / "raw.json").write_text(json.dumps(entries))


def build(project, *arguments):
    project.run("build", "--no-index", "--from", "raw.json", *arguments)
    return project.database()


def test_flags_come_from_the_most_similar_unit(project):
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
    write_raw_database(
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


def test_inferred_units_are_indexed_counted_separately_and_exempt_from_strict(project):
    project.write("//- a.cc\nint a;\n//- new.cc\nint fresh; broken!\n")
    write_raw_database(project, "g++ -c a.cc")
    project.run("build", "--from", "raw.json", "--strict")
    status = project.json("status")
    assert (status["units"], status["clean"], status["inferred"]) == (1, 1, 1)
    assert project.places("def", "fresh") == ["new.cc:1"]


def test_included_excluded_ignored_and_generated_sources_are_not_inferred(project):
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
    write_raw_database(project, "cc -c a.c")
    assert set(build(project, "--exclude", "old")) == {"a.c", "new.c"}
    assert set(build(project, "--no-infer")) == {"a.c"}


def test_an_include_in_a_comment_does_not_hide_a_source(project):
    project.write('//- a.c\n// #include "new.c"\n//- new.c\n')
    write_raw_database(project, "cc -c a.c")
    assert set(build(project)) == {"a.c", "new.c"}


@pytest.mark.parametrize("in_git", [True, False])
def test_among_many_unlisted_sources_only_changed_ones_are_inferred(project, in_git):
    project.write(f"//- a.cc\n{MANY_UNLISTED}")
    write_raw_database(project, "g++ -c a.cc")
    if in_git:
        for command in ("init", "add .", "commit -m all"):
            project.git(*command.split())
    stderr = project.run("build", "--no-index", "--from", "raw.json").stderr
    assert f"Leaving out {MAX_UNLISTED_SOURCES + 2} sources" in stderr
    assert set(project.database()) == {"a.cc"}
    project.write("//- tests/t1.cc\nint edited;\n//- new.cc\n")
    assert set(build(project)) == {"a.cc", "new.cc", "tests/t1.cc"}
    database = build(project, "--infer", "t2.cc")
    assert set(database) == {"a.cc", "new.cc", "tests/t1.cc", "tests/t2.cc"}


def test_a_cuda_file_of_a_custom_command_is_inferred_among_many(project):
    need("nvcc", "/usr/local/cuda/bin/nvcc")
    project.write(f"//- other_back_end.cu\n{MANY_UNLISTED}").write("""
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


def test_an_unlisted_cuda_file_uses_the_toolkit_of_the_python_setting(project, monkeypatch):
    nvcc = need("nvcc", "/usr/local/cuda/bin/nvcc")
    monkeypatch.setattr(cuda, "_nvcc_candidates", lambda host, python: [nvcc] if python else [])
    root = project.write("//- a.cc\n//- k.cu\n").root
    listed = CompileCommand(str(root), f"{root}/a.cc", "clang++", ("-x", "c++"))
    inferred = infer_entries(project.context(python="/env/bin/python"), BuildCommands([]), [listed])
    assert [entry.language for entry in inferred] == ["cuda"]

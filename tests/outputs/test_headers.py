"""Entries for headers, judged by clang and clangd."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from indexing import Indexer
from support import Project, need

from cindex.indexer.update import IndexResult
from cindex.outputs.headers import header_contexts
from cindex.outputs.headers.context_builder import HeaderContextBuilder
from cindex.outputs.headers.missing_declarations import MissingDeclarations
from cindex.store.database import Store
from cindex.store.status import read_status

CLANGD_OPENS = Path(__file__).parents[2] / "benchmarks/clangd_opens.py"

FIXTURE = """
    //- net/server.cc
    #include "cache.h"
    //- net/cache.h
    #pragma once
    #include <options.h>
    static_assert(IN_NET == backlog, "");
    //- net/include/options.h
    const int backlog = 1;
    //- disk/cache.cc
    int disk;

    //- order.cc
    #include <stdint.h>
    #include "point.h"
    #include "by_name.h"
    #include "by_value.h"
    #include "by_pointer.h"
    #include "through.h"
    #include "too_late.h"
    //- point.h
    #pragma once
    struct Point { int x; };
    //- by_name.h
    #pragma once
    inline int32_t x_of(Point p) { return p.x; }
    //- by_value.h
    struct Point;
    struct Line { Point start; };
    //- by_pointer.h
    struct Point;
    struct Node { Point *at; };
    //- through.h
    #include "by_name.h"
    //- too_late.h
    #include "by_name.h"
    #include "point.h"

    //- text.cc
    #include "shape.h"
    #define TYPE int
    #include "typed.inc"
    enum Colour {
    #define COLOUR(name) name,
    #include "colours.inc"
    };
    //- typed.inc
    TYPE twice(TYPE);
    //- colours.inc
    COLOUR(red)
    //- shape.h
    #ifndef SHAPE_H
    #define SHAPE_H
    namespace geo {  // A stray { in a comment.
    struct Shape { int area() const; };
    #include "shape-inl.h"
    }
    #endif
    //- shape-inl.h
    inline int Shape::area() const { return 1; }

    //- plain.c
    #include <stdio.h>
    #include "if_libc.h"
    #include "ping.h"
    int use(void) { return forced(); }
    //- if_libc.h
    #ifdef EOF
    #include <stdio.h>
    #endif
    FILE *stream(void);
    //- ping.h
    #ifndef PING_H
    #define PING_H
    typedef int ping;
    #include "pong.h"
    #endif
    //- pong.h
    #ifndef PONG_H
    #define PONG_H
    #include "ping.h"
    ping pong(void);
    #endif
    //- forced.h
    #include "only_c.h"
    //- only_c.h
    #pragma once
    static inline int forced(void) { int class = 1; return class; }
    //- unused.h
"""
COMMANDS = (
    "g++ -DIN_NET=1 -Inet/include -c net/server.cc",
    "g++ -c disk/cache.cc",
    "g++ -c order.cc",
    "g++ -c text.cc",
    "gcc -include forced.h -c plain.c",
)


def build(project, *commands):
    entries = [{"directory": ".", "file": each.split()[-1], "command": each} for each in commands]
    (project.root / "raw.json").write_text(json.dumps(entries))
    project.run("build", "--from", "raw.json", "--strict")
    return project


def forced(project, header):
    words = project.database()[header]
    names = [words[at + 1] for at, word in enumerate(words) if word == "-include"]
    return [os.path.relpath(name, project.root) if name[0] == "/" else name for name in names]


def assert_opens(project, *arguments):
    clangd = need("clangd-22")
    command = [sys.executable, CLANGD_OPENS, project.root, "--clangd", clangd, *arguments]
    opened = subprocess.run(command, capture_output=True, text=True)
    assert opened.returncode == 0, opened.stdout + opened.stderr


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    directory = tmp_path_factory.mktemp("headers").resolve()
    with pytest.MonkeyPatch.context() as patch:
        for variable in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
            patch.setenv(variable, str(directory / "home"))
        return build(Project(directory / "a project").write(FIXTURE), *COMMANDS)


def test_every_included_header_has_an_entry_and_opens_in_clangd(built):
    headers = {path for path in built.root.rglob("*") if path.suffix in (".h", ".inc")}
    names = {os.path.relpath(path, built.root) for path in headers} - set(built.database())
    assert {name for name in names if not name.startswith(".")} == {"unused.h"}
    assert_opens(built, "--headers")


def test_flags_are_those_of_a_real_includer(built):
    assert "-DIN_NET=1" in built.database()["net/cache.h"]


@pytest.mark.parametrize(
    "header", ["net/cache.h", "point.h", "by_pointer.h", "shape.h", "only_c.h"]
)
def test_a_header_that_stands_alone_gets_nothing_before_it(built, header):
    assert forced(built, header) == []


def test_one_that_does_not_gets_what_came_before_it(built):
    assert forced(built, "by_name.h") == ["stdint.h", "point.h"]


def test_cuda_headers_borrow_from_cuda_units(project):
    need("nvcc", "/usr/local/cuda/bin/nvcc")
    project.write("""
        //- warp.cc
        #include "warp.cuh"
        //- k.cu
        #include "warp.cuh"
        //- warp.cuh
        #pragma once
        #ifdef __CUDACC__
        __device__ inline int lane() { return threadIdx.x % WARP; }
        #endif
    """)
    build(project, "g++ -c warp.cc", "nvcc -DWARP=32 -c k.cu")
    assert {"cuda", "-DWARP=32"} <= set(project.database()["warp.cuh"])
    assert_opens(project, "warp.cuh")


def test_entries_follow_edits(project):
    project.write("""
        //- a.cc
        #include "first.h"
        #include "second.h"
        //- first.h
        #pragma once
        struct First {};
        //- second.h
        First second();
    """)
    assert forced(build(project, "g++ -c a.cc"), "second.h") == ["first.h"]
    project.write('//- second.h\n#include "first.h"\nFirst second();\n').run("build")
    assert forced(project, "second.h") == []
    project.write('//- a.cc\n#include "first.h"\n').run("build")
    assert set(project.database()) == {"a.cc", "first.h"}


def test_an_unchanged_index_is_not_read_again(project):
    project.write('//- a.cc\n#include "a.h"\n//- a.h\nint a;\n')
    build(project, "g++ -c a.cc")
    context = project.context()
    with Store.reading(context.workspace) as store:
        unchanged = IndexResult([], read_status(store), store.get("generation"))
    context.workspace.index.unlink()
    assert [use.header for use in header_contexts(context, unchanged)] == [f"{project.root}/a.h"]


EDITED = """
    //- a.cc
    #define TYPE int
    #include "typed.inc"
    #include "point.h"
    #include "line.h"
    //- b.cc
    #include "outer.h"
    //- c.cc
    #include "other.h"
    //- typed.inc
    TYPE twice(TYPE);
    //- point.h
    #pragma once
    struct Point {};
    //- line.h
    #include "base.h"
    Point start();
    //- base.h
    //- outer.h
    #include "other.h"
    //- other.h
    struct Late;
    extern struct Late late;
"""
EDITS = (
    '//- a.cc\n#define TYPE long\n#include "typed.inc"\n#include "point.h"\n#include "line.h"\n',
    '//- base.h\n#include "point.h"\n',  # The view of line.h stays the same.
    "//- base.h\n\n",
    '//- line.cc\nstruct Point;\n#include "line.h"\n',
    '//- b.cc\n#include "late.h"\n#include "outer.h"\n//- late.h\nstruct Late {};\n',
    "//- c.cc\nint c;\n",
    "//- line.cc\nint line;\n",
)


def surveyed(indexer):
    indexer.build()
    uses = header_contexts(indexer.context, indexer.indexed)
    excerpts = indexer.context.workspace.state.glob("excerpts/*")
    return uses, {path.name: path.read_text() for path in excerpts}


def test_after_each_edit_the_survey_equals_a_first_one(project):
    indexer = Indexer(project).write(EDITED)
    last = surveyed(indexer)
    for edit in EDITS:
        found = surveyed(indexer.write(edit))
        assert found != last, edit
        for record in project.root.glob(".cindex/header-*"):
            record.write_text("damaged\n[]")
        assert found == (last := surveyed(indexer)), edit


def test_an_edit_leaves_other_headers_alone(project, monkeypatch):
    indexer = Indexer(project).write(EDITED)
    before = surveyed(indexer)
    monkeypatch.delattr(MissingDeclarations, "of")
    monkeypatch.delattr(HeaderContextBuilder, "_use")
    assert surveyed(indexer.write("//- d.cc\nint d;\n")) == before


def test_an_excerpt_that_was_changed_is_written_again(project):
    indexer = Indexer(project).write(EDITED)
    before = surveyed(indexer)
    next(project.root.glob(".cindex/excerpts/*")).write_text("changed")
    assert surveyed(indexer.write("//- d.cc\nint d;\n")) == before


def test_text_that_was_another_during_the_survey_is_not_remembered(project):
    indexer = Indexer(project).write(EDITED)
    indexer.build()
    header_contexts(indexer.write(EDITS[0]).context, indexer.indexed)
    _, excerpts = surveyed(indexer.write(EDITED))
    assert "#define TYPE int" in "".join(excerpts.values())

"""Tests the compile commands that headers get, by inspection and by opening them in clangd."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from indexing import Indexer
from support import Project, need

from cindex.outputs.headers import update_header_contexts
from cindex.outputs.headers.context_builder import HeaderContextBuilder
from cindex.outputs.headers.missing_declarations import MissingDeclarationFinder
from cindex.outputs.headers.preamble import SyntheticPreamble
from cindex.store.database import Store

CLANGD_OPENS = Path(__file__).parents[2] / "benchmarks/clangd_opens.py"

PROJECT = """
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


def forced_includes(project, header):
    arguments = project.database()[header]
    names = [arguments[at + 1] for at, argument in enumerate(arguments) if argument == "-include"]
    return [os.path.relpath(name, project.root) if name[0] == "/" else name for name in names]


def assert_opens_in_clangd(project, *arguments):
    clangd = need("clangd-22")
    command = [sys.executable, CLANGD_OPENS, project.root, "--clangd", clangd, *arguments]
    opened = subprocess.run(command, capture_output=True, text=True)
    assert opened.returncode == 0, opened.stdout + opened.stderr


@pytest.fixture(scope="module")
def built_project(tmp_path_factory):
    directory = tmp_path_factory.mktemp("headers").resolve()
    with pytest.MonkeyPatch.context() as patch:
        for variable in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
            patch.setenv(variable, str(directory / "home"))
        return build(Project(directory / "a project").write(PROJECT), *COMMANDS)


def test_every_included_header_has_an_entry_and_opens_in_clangd(built_project):
    headers = {path for path in built_project.root.rglob("*") if path.suffix in (".h", ".inc")}
    names = {os.path.relpath(path, built_project.root) for path in headers}
    names -= built_project.database().keys()
    assert {name for name in names if not name.startswith(".")} == {"unused.h"}
    assert_opens_in_clangd(built_project, "--headers")


def test_flags_are_those_of_a_real_includer(built_project):
    assert "-DIN_NET=1" in built_project.database()["net/cache.h"]


@pytest.mark.parametrize(
    "header", ["net/cache.h", "point.h", "by_pointer.h", "shape.h", "only_c.h"]
)
def test_a_self_contained_header_gets_no_forced_includes(built_project, header):
    assert forced_includes(built_project, header) == []


def test_a_header_that_is_not_self_contained_gets_the_earlier_includes_of_its_unit(built_project):
    assert forced_includes(built_project, "by_name.h") == ["stdint.h", "point.h"]


def test_a_cuda_header_gets_the_flags_of_a_cuda_unit(project):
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
    assert_opens_in_clangd(project, "warp.cuh")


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
    assert forced_includes(build(project, "g++ -c a.cc"), "second.h") == ["first.h"]
    project.write('//- second.h\n#include "first.h"\nFirst second();\n').run("build")
    assert forced_includes(project, "second.h") == []
    project.write('//- a.cc\n#include "first.h"\n').run("build")
    assert set(project.database()) == {"a.cc", "first.h"}


def test_an_unchanged_index_is_not_read_again(project):
    project.write('//- a.cc\n#include "a.h"\n//- a.h\nint a;\n')
    build(project, "g++ -c a.cc")
    context = project.context()
    with Store.reading(context.workspace) as store:
        unchanged = store.generation
    context.workspace.index.unlink()
    [cached] = update_header_contexts(context, [], unchanged)
    assert cached.header == f"{project.root}/a.h"


PROJECT_TO_EDIT = """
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
    '//- base.h\n#include "point.h"\n',  # line.h itself still parses the same way.
    "//- base.h\n\n",
    '//- line.cc\nstruct Point;\n#include "line.h"\n',
    '//- b.cc\n#include "late.h"\n#include "outer.h"\n//- late.h\nstruct Late {};\n',
    "//- c.cc\nint c;\n",
    "//- line.cc\nint line;\n",
)


def contexts_and_preambles(indexer):
    indexer.build()
    contexts = update_header_contexts(
        indexer.context, indexer.entries(), indexer.indexed.generation
    )
    preambles = indexer.context.workspace.state.glob("excerpts/*")
    return contexts, {path.name: path.read_text() for path in preambles}


def test_after_each_edit_the_incremental_result_equals_a_fresh_result(project):
    indexer = Indexer(project).write(PROJECT_TO_EDIT)
    last = contexts_and_preambles(indexer)
    for edit in EDITS:
        found = contexts_and_preambles(indexer.write(edit))
        assert found != last, edit
        for cache_file in project.root.glob(".cindex/header-*"):
            cache_file.write_text("damaged\n[]")
        last = contexts_and_preambles(indexer)
        assert found == last, edit


def test_headers_that_an_edit_does_not_affect_are_not_analyzed_again(project, monkeypatch):
    indexer = Indexer(project).write(PROJECT_TO_EDIT)
    before = contexts_and_preambles(indexer)
    monkeypatch.delattr(MissingDeclarationFinder, "find")
    monkeypatch.delattr(HeaderContextBuilder, "_make_context")
    assert contexts_and_preambles(indexer.write("//- d.cc\nint d;\n")) == before


def test_an_edit_below_the_includes_of_a_source_skips_the_analysis(project, monkeypatch):
    indexer = Indexer(project).write(PROJECT_TO_EDIT)
    before = contexts_and_preambles(indexer)
    monkeypatch.delattr(HeaderContextBuilder, "build")
    for code in ("Point origin;\n", "struct Added {};\nPoint start() { return {}; }\n"):
        with (project.root / "a.cc").open("a") as file:
            file.write(code)
        assert contexts_and_preambles(indexer) == before


@pytest.mark.parametrize(
    "edit",
    [
        '//- a.cc\nstruct Shape { long x; }; int scale();\n#include "shape.h"\n',
        '//- a.cc\nstruct Shape { int x; }; int scale();\n#include "shape.h"\nerror\n',
        "//- b.cc\nint b;\nint scale();\n",  # What a header lacks.
    ],
)
def test_an_edit_to_a_source_that_may_affect_a_header_is_analyzed(project, monkeypatch, edit):
    indexer = Indexer(project).write("""
        //- a.cc
        struct Shape { int x; }; int scale();
        #include "shape.h"
        //- shape.h
        extern Shape shape;
        inline int x() { return shape.x * scale(); }
        //- b.cc
        int b;
    """)
    contexts_and_preambles(indexer)
    monkeypatch.delattr(HeaderContextBuilder, "build")
    with pytest.raises(AttributeError, match="build"):
        contexts_and_preambles(indexer.write(edit))


def test_a_preamble_that_was_changed_is_written_again(project):
    indexer = Indexer(project).write(PROJECT_TO_EDIT)
    before = contexts_and_preambles(indexer)
    next(project.root.glob(".cindex/excerpts/*")).write_text("changed")
    assert contexts_and_preambles(indexer.write("//- d.cc\nint d;\n")) == before


def test_results_from_a_file_edited_after_indexing_are_not_reused(project):
    indexer = Indexer(project).write(PROJECT_TO_EDIT)
    indexer.build()
    update_header_contexts(
        indexer.write(EDITS[0]).context, indexer.entries(), indexer.indexed.generation
    )
    _, preambles = contexts_and_preambles(indexer.write(PROJECT_TO_EDIT))
    assert "#define TYPE int" in "".join(preambles.values())


def test_a_preamble_closes_what_is_open_at_the_include():
    complete = """#if A
extern "C" {
namespace /* a */ geo {
const char *brace = "{";
/*
#if IN_A_COMMENT
*/
int whole;"""
    text = f'#pragma once\n{complete}\nenum Open {{\n#define X(a) a,\n#include "x.inc"\n}};'
    preamble = SyntheticPreamble(text, text.count("\n"), {})
    assert preamble.text(with_code=False) == "\n#if A\n#define X(a) a,\n#endif\n"
    assert preamble.text(with_code=True) == (
        f"\n{complete}\n#define X(a) a,\n#endif\n"
        "#ifdef __cplusplus\n}}\nusing namespace geo;\n#endif\n"
    )
    assert preamble.empty_macro_definitions("X(red)\n") == "#undef X\n#define X(...)\n"


def test_the_source_of_the_same_name_is_preferred_and_then_the_nearest(project):
    includes = '#include "../lib/own.h"\n#include "../lib/shared.h"\n'
    sources = ("app/own.cc", "lib/near.cc", "tools/far.cc")
    project.write("//- lib/own.h\nint own();\n//- lib/shared.h\nint shared();\n")
    project.write("".join(f"//- {source}\n{includes}" for source in sources))
    build(project, *(f"g++ -DUNIT={n} -c {source}" for n, source in enumerate(sources)))
    assert "-DUNIT=0" in project.database()["lib/own.h"]
    assert "-DUNIT=1" in project.database()["lib/shared.h"]

"""The query commands, on small indexed projects."""

import json
import subprocess

import pytest
from indexing import Indexer
from support import CINDEX, Project, need

SHAPES = """
    //- shape.h
    #pragma once
    #define TWICE(x) ((x) + (x))
    namespace geo {
    struct Shape {
      Shape();
      virtual int area() const = 0;
      bool operator==(const Shape&) const;
    };
    using Figure = Shape;
    struct Box : Figure { int area() const override; };
    struct Cube : Box { int area() const override; };
    template <class T> struct Holder { virtual T get(); };
    struct IntHolder : Holder<int> { int get() override; };
    enum Colour { kRed };
    int total_area(const Shape& shape);
    int never_defined();
    }
    int total_area(int);
    //- shape.cc
    #include "shape.h"
    geo::Shape::Shape() {}
    int geo::Box::area() const { return TWICE(kRed); }
    int geo::total_area(const Shape& shape) { return shape.area(); }
    int total_area(int) { return 0; }
    //- main.cc
    #include "shape.h"
    int main() {
      struct Local : geo::Shape { int area() const override { return 1; } };
      auto pointer = &geo::total_area;
      auto lambda = [] { return geo::total_area(geo::Box()); };
      return lambda() + (geo::Box() == Local());
    }
    //- plain.c
    typedef struct { int field; } record;
    static int hidden(record r) { return r.field; }
    """


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("shapes").resolve())
    assert Indexer(project).write(SHAPES).build().clean == 3
    project.close()
    return project


@pytest.mark.parametrize(
    ("query", "places"),
    [
        ("def geo::total_area", "shape.cc:4"),
        ("def total_area", "shape.cc:4 shape.cc:5"),
        ("def ::total_area", "shape.cc:5"),
        ("def Shape", "shape.h:4"),
        ("def Shape::Shape", "shape.cc:2"),
        ("def Holder<int>", "shape.h:12"),
        ("def Box::area()", "shape.cc:3"),
        ("def TWICE", "shape.h:2"),
        ("def geo::kRed", "shape.h:14"),
        ("def Colour::kRed", "shape.h:14"),
        ("def record::field", "plain.c:1"),
        ("def never_defined", ""),
        ("def main.cc:5:40", "shape.cc:4"),
        ("def shape.cc:3:38", "shape.h:2"),
        ("decl geo::total_area", "shape.h:15"),
        ("decl hidden", "plain.c:2"),
        ("decl Shape::operator==", "shape.h:7"),
        ("decl Shape::operator==(const&Shape)const", "shape.h:7"),
        ("decl main.cc:6:33", "shape.h:7"),
        ("refs geo::total_area", "main.cc:4 main.cc:5"),
        ("refs TWICE", "shape.cc:3"),
        ("callers geo::total_area", "main.cc:5"),
        ("callees --direct geo::total_area", "shape.cc:4"),
        ("derived Shape", "main.cc:3 shape.h:10 shape.h:11"),
        ("derived Shape::area", "main.cc:3 shape.cc:3 shape.h:11"),
        ("derived Holder", "shape.h:13"),
        ("derived Holder::get", "shape.h:13"),
        ("includers shape.h", "main.cc:1 shape.cc:1"),
        ("outline shape.cc", "shape.cc:2 shape.cc:3 shape.cc:4 shape.cc:5"),
    ],
)
def test_places(shapes, query, places):
    assert shapes.places(*query.split()) == places.split()


def test_callers_names_the_caller_and_callees_the_callee(shapes):
    assert [each["name"] for each in shapes.json("callers", "Shape::area")] == ["geo::total_area"]
    callees = shapes.run("callees", "total_area").stdout
    assert ": method geo::Shape::area\n" in callees and " geo::Box::area [virtual]\n" in callees


def test_text_and_json(shapes):
    assert shapes.run("def", "geo::Box").stdout == "shape.h:10:8: struct geo::Box\n"
    assert shapes.run("includers", "shape.h").stdout.startswith('main.cc:1:1: #include "shape.h"\n')
    [box] = shapes.json("def", "Box")
    assert (box["name"], box["kind"], box["column"]) == ("geo::Box", "struct", 8)
    assert box["file"] == str(shapes.root / "shape.h")


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("holder", "geo::Holder"),
        ("ih", "geo::IntHolder"),
        ("::hidd", "hidden"),
        ("cube::ar", "geo::Cube::area"),
    ],
)
def test_search_ranks_the_closest_first(shapes, text, first):
    assert shapes.json("search", text)[0]["name"] == first


@pytest.mark.parametrize("text", ["%", "s_a_e", "'; DROP TABLE symbols; --", "\udcff", "(*"])
@pytest.mark.parametrize("query", ["def", "search"])
def test_special_characters_in_a_query_match_nothing(shapes, query, text):
    assert shapes.run(query, text, "--json", status=1).stdout == "[]\n"


@pytest.mark.parametrize("mistyped", ["geo::totl_area", "TotalArea", "goe::total_area"])
def test_a_mistyped_name_gets_suggestions(shapes, mistyped):
    assert "geo::total_area" in shapes.run("refs", mistyped, status=1).stderr.partition("mean")[2]


def test_an_unknown_file(shapes):
    assert "no file nothing.h" in shapes.run("outline", "nothing.h", status=2).stderr


def test_dump(shapes):
    rows = [json.loads(line) for line in shapes.run("dump").stdout.splitlines()]
    found = [
        (r["role"], r["line"], r["column"]) for r in rows if r["usr"] == "c:@N@geo@S@Box@F@area#1"
    ]
    assert found == [("definition", 3, 15), ("declaration", 10, 27)]


def test_a_closed_pipe_is_no_error(shapes):
    process = subprocess.Popen(
        [*CINDEX, "dump"], cwd=shapes.root, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdout.close()
    with process:
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("content", "line", "column"),
    [
        (b"\xef\xbb\xbfint target;\n", 1, 5),
        (b"// \xd6\xd0\xce\xc4\r\n\r\n  int target;\r\n", 3, 7),
        (b"/* caf\xe9 */ int target;", 1, 16),
        (b"\xef\xbb\xbf// \xe4\xb8\xad\r\n#define A \\\r\n 1\r\nint target;\r\n", 4, 5),
        ('auto s = "中文"; /* 注释 */ int target;'.encode("gbk"), 1, 33),
    ],
)
def test_columns_in_files_as_people_save_them(project, content, line, column):
    (project.root / "a.cc").write_bytes(content)
    Indexer(project).build()
    [found] = project.json("def", f"a.cc:{line}:{column}")
    assert (found["name"], found["line"], found["column"]) == ("target", line, column)


def test_cuda_launches_are_calls_and_device_code_is_indexed(project):
    need("nvcc", "/usr/local/cuda/bin/nvcc")
    project.write("""
        //- side.cuh
        #pragma once
        #ifdef __CUDA_ARCH__
        #define ON_DEVICE
        #endif
        //- math.cuh
        #pragma once
        #include "side.cuh"
        #ifdef ON_DEVICE
        __device__ inline int only_on_device() { return 1; }
        #endif
        //- a.cu
        #include "math.cuh"
        __global__ void kernel() {}
        void launch() { kernel<<<1, 1>>>(); }
        //- b.cu
        #include "math.cuh"
        """).run("build")
    assert [each["name"] for each in project.json("callers", "kernel")] == ["launch"]
    assert project.places("def", "only_on_device") == ["math.cuh:4"]
    assert [project.json("status")[key] for key in ("units", "clean")] == [2, 2]


def test_the_caller_in_a_local_class_is_the_method(project):
    project.write(
        """//- a.cc
        int target();
        int outer() {
          struct Local {
            int method() { return target(); }
          };
          return [] { return target(); }();
        }
        """
    ).run("build")
    callers = [each["name"].rpartition("::")[2] for each in project.json("callers", "target")]
    assert callers == ["method", "outer"]


def test_search_among_more_names_than_it_ranks(project):
    names = [f"Read{n:03}Long" for n in range(40)] + [f"xr{n:03}ead" for n in range(80)]
    variables = ", ".join([*names, "read", "unread"])
    project.write(f"//- a.cc\nint {variables};\nnamespace far {{ int rare_and_long_name_ead; }}")
    project.run("build")
    for text, first in [("read", "read"), ("nread", "unread"), ("far::read", "far::rare")]:
        assert project.json("search", text, "--limit", "1")[0]["name"].startswith(first)

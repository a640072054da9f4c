"""Symbol IDs, source ranges, roles and configurations."""

from dataclasses import replace
from functools import partial

import pytest
from indexing import TaskWithBrokenCallback

from cindex.indexer import scheduler
from cindex.indexer.update import update_index

UTIL = """
    #define LIMIT 1
    static int helper() { return LIMIT; }
    namespace { struct Base { virtual void run(); }; struct Worker : Base { void run(); }; }
    static int user() { return helper(); }
"""


def test_symbols_with_internal_linkage_are_distinct_per_file(project):
    project.write("    //- cpu/util.cc" + UTIL + "    //- gpu/util.cc" + UTIL).run("build")
    for query, position, line in [
        ("refs", "1:9", 2),
        ("callers", "2:12", 4),
        ("derived", "3:20", 3),
        ("derived", "3:40", 3),
        ("callees", "4:12", 4),
    ]:
        assert project.places(query, f"gpu/util.cc:{position}") == [f"gpu/util.cc:{line}"]
    assert len({each["id"] for each in project.json("def", "helper")}) == 2


def test_a_static_function_of_a_header_is_one_symbol(indexer):
    users = "".join(f'//- {name}.cc\n#include "h.h"\nint {name} = f();\n' for name in "abc")
    header = '//- h.h\n#pragma once\nstatic int f();\n#include "body.h"\n@BALLAST@\n'
    indexer.write(header + "//- body.h\n#pragma once\nint f() { return 0; }\n" + users).build()
    assert indexer.shared_units()
    assert indexer.project.places("callers", "body.h:2:5") == ["a.cc:2", "b.cc:2", "c.cc:2"]


def test_one_query_builds_on_the_id_of_another(indexer):
    source = "void f(int) {}\nvoid f(char) { f(1); }\nvoid g() { f('c'); }\nvoid h() { f(2); }\n"
    project = indexer.write("//- a.cc\n" + source).project
    indexer.build()
    caller = project.json("callers", "a.cc:1:6")[0]
    assert (caller["name"], project.places("callers", caller["id"])) == ("f", ["a.cc:3"])


@pytest.mark.parametrize("bom", [b"", b"\xef\xbb\xbf"])
def test_a_declaration_has_the_range_of_its_whole_text(indexer, bom):
    texts = {
        "one": "int one() { return 1; }",
        "Box": "struct Box {\n  int size;\n}",
        "size": "int size",
        "twice": "template <class T>\nT twice(T x) {\n  return x + x;\n}",
        "Pair": "template <class T> struct Pair { T first(); }",
        "first": "template <class T> T Pair<T>::first() { return {}; }",
        "wrapped": "int wrapped = ID(3)",
        "inside": "int inside",
        "HALF": "HALF(x) \\\n  (x / 2)",
    }
    source = "{one}\n#define ID(x) x\n{wrapped};\nID({inside});\n"
    source += "{Box};\n{twice}\n{Pair};\n{first}\n#define {HALF}\n"
    source = source.format(**texts)
    (indexer.project.root / "a.cc").write_bytes(bom + source.encode())
    indexer.build()
    lines = source.splitlines(keepends=True)
    for name, text in texts.items():
        [found] = indexer.project.json("def", name)
        start, end = (
            len("".join(lines[: found["range"][f"{side}_line"] - 1]))
            + found["range"][f"{side}_column"]
            - 1
            for side in ("start", "end")
        )
        assert (source[start:end], found["language"]) == (text, "cxx")


def test_a_reference_has_its_roles(indexer):
    uses = {
        "int y = x;": ["read"],
        "x = 1;": ["write"],
        "x += 1;": ["read", "write"],
        "int* p = &x;": ["address-of"],
    }
    indexer.write("//- a.cc\nint x; void f() {\n" + "\n".join(uses) + "\nf(); }\n").build()
    found = indexer.project.json("refs", "x") + indexer.project.json("refs", "f")
    assert [each["roles"] for each in found] == [
        ["reference", *r] for r in [*uses.values(), ["call"]]
    ]


CPU_OR_GPU = """
    //- side.h
    #pragma once
    #ifdef GPU
    int on_gpu;
    #else
    int on_cpu;
    #endif
    int on_both;
    @BALLAST@
    //- a.cc
    #include "side.h"
    //- b.cc
    #include "side.h"
    """


def for_gpu(entries):
    return [replace(entry, flags=(*entry.flags, "-DGPU")) for entry in entries]


def test_a_source_with_two_commands_has_the_facts_of_both(indexer):
    entries = indexer.write(CPU_OR_GPU).entries()
    indexer.build(entries + for_gpu(entries))
    assert indexer.names() == {"on_gpu", "on_cpu", "on_both"}
    indexer.build(entries)
    assert indexer.names() == {"on_cpu", "on_both"}


def test_configurations_share_an_index_and_are_built_separately(indexer):
    def configs():
        return {each["name"]: each["configs"] for each in indexer.project.json("outline", "side.h")}

    entries = indexer.write(CPU_OR_GPU).entries()
    indexer.build()
    assert configs() == {"on_cpu": ["default"], "on_both": ["default"]}
    update_index(indexer.context, {"gpu": for_gpu(entries)})
    assert configs() == {"on_gpu": ["gpu"], "on_cpu": ["default"], "on_both": ["default", "gpu"]}
    status = indexer.write("//- a.cc\nint edited;\n").build()
    assert (status.parsed_last_run, status.pending) == (1, 1)


@pytest.mark.parametrize("callback", ["_on_reference", "_on_declaration", "_on_preprocessing"])
@pytest.mark.parametrize("binding", ["compiled", "ctypes"])
def test_an_exception_in_a_libclang_callback_fails_the_unit(
    indexer, monkeypatch, callback, binding
):
    monkeypatch.setenv("CINDEX_BINDING", binding)
    monkeypatch.setattr(scheduler, "ParseTask", partial(TaskWithBrokenCallback, callback=callback))
    status = indexer.write("//- a.cc\n#define ONE 1\nint a = ONE, b = a;\n").build()
    assert (status.clean, status.with_errors) == (0, 1)
    [group] = indexer.project.json("check")
    assert "ZeroDivisionError" in group["cause"] and "bug in cindex" in group["fix"]

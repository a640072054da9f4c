"""Which CUDA units are parsed a second time, as device code."""

from dataclasses import replace

import pytest
from indexing import Indexer, header, source
from support import need

from cindex.compdb.flags.fallbacks import with_fallback
from cindex.indexer.cxx import device_conditions, device_pass
from cindex.indexer.cxx.parse_task import ParseTask
from cindex.indexer.units import units_of
from cindex.libclang.pool import WorkerPool
from cindex.store.database import Store

FIXTURE = """
    //- side.h
    //- math.h
    #include "side.h"
    #ifdef ON_DEVICE
    #endif
    //- a.cc
    #include "side.h"
    //- b.cc
    #include "math.h"
"""
DEVICE_SIDE_H = "//- side.h\n#ifdef __CUDA_ARCH__\n#define ON_DEVICE\n#endif\n"


def chosen(indexer):
    """The sources that get a device pass. That depends only on text, so no CUDA is needed."""
    entries = [replace(entry, flags=("-x", "cuda")) for entry in indexer.entries()]
    with Store.reading(indexer.context.workspace) as store:
        return [
            store.workspace.relative(unit.path)
            for unit in device_pass.device_units(store, units_of(entries, "default"))
        ]


def test_the_choice_follows_edits_and_scans_no_file_twice(project, monkeypatch):
    indexer = Indexer(project).write(FIXTURE)
    indexer.build()
    assert chosen(indexer) == []
    indexer.write(DEVICE_SIDE_H).build()
    assert chosen(indexer) == ["a.cc", "b.cc"]
    monkeypatch.delattr(device_conditions, "split_code")  # Any further scan now fails.
    assert chosen(indexer) == ["a.cc", "b.cc"]


def test_an_edit_after_the_parse_is_not_remembered(project):
    indexer = Indexer(project).write(FIXTURE)
    indexer.build()
    chosen(indexer.write(DEVICE_SIDE_H))
    assert chosen(indexer.write(FIXTURE)) == []


@pytest.mark.parametrize(("before", "sharing"), [("", 3), ("const int absent = 0;", 0)])
def test_the_device_pass_uses_a_pch_only_if_its_errors_are_genuine(project, before, sharing):
    """In the second case the PCH causes the error, because it leaves out the unguarded before.h."""
    on_device = "#ifdef __CUDA_ARCH__\n{}\n#endif\n".format
    fixture = f"//- before.h\n{before}\n"
    fixture += "//- big.h\n#pragma once\n@BALLAST@\n" + on_device("int x = absent, f();")
    for name in "abc":
        fixture += f'//- {name}.cc\n#include "before.h"\n#include "big.h"\n'
        fixture += on_device(f"int {name} = f();")
    indexer = Indexer(project).write(fixture)
    flags = ("-x", "cuda", "--cuda-host-only", "-nocudainc", "-nocudalib")
    entries = [replace(entry, flags=flags) for entry in indexer.entries()]
    indexer.entries = lambda: entries
    indexer.build()
    query = "SELECT count(parent) FROM units JOIN parses ON parses.id = parse WHERE is_device"
    assert indexer.rows(query) == [(sharing,)]
    assert indexer.names() >= {"a", "b", "c"}
    indexer.assert_equals_exact()


def as_nvcc_project(project, fixture):
    indexer = Indexer(project).write(fixture)
    flags = ("-x", "cuda", "--cuda-host-only", "-nocudainc", "-nocudalib", "-D__NVCC__")
    entries = [with_fallback(replace(entry, flags=flags)) for entry in indexer.entries()]
    indexer.entries = lambda: entries
    return indexer


@pytest.fixture
def parsed_alone(monkeypatch):
    """Counts the parses without a PCH, other than those of the pass for the other side."""
    tasks, start = [], WorkerPool.start

    def record(pool, task, on_result):
        tasks.append(task)
        start(pool, task, on_result)

    def count():
        parses = [each for each in tasks if isinstance(each, ParseTask) and not each.save_as]
        other_side = {"--cuda-host-only", "-fgpu-defer-diag"}
        return sum(not each.pch and not other_side <= set(each.command) for each in parses)

    monkeypatch.setattr(WorkerPool, "start", record)
    return count


@pytest.mark.parametrize(
    ("failure", "parses_alone"),
    [("throw 1", 0), ("on_host()", 0), ("Error(1)", 0), ("undeclared()", 6)],
)
def test_units_that_only_parse_as_device_code_share_a_pch(
    project, parsed_alone, failure, parses_alone
):
    """Only a plain parse can tell that the PCH has not caused an error of another kind."""
    checks = f"#ifdef __CUDA_ARCH__\n#define FAIL\n#else\n#define FAIL {failure}\n#endif"
    fixture = header("big.h", f"void on_host(); struct Error {{ Error(int); }};\n{checks}")
    for name in "abc":
        fixture += source(
            f"{name}.cc", "big.h", f"__attribute__((device)) void {name}() {{ FAIL; }}"
        )
    indexer = as_nvcc_project(project, fixture)
    assert indexer.build().clean == 3
    assert indexer.rows("SELECT DISTINCT choice FROM units WHERE NOT is_device") == [(1,)]
    assert parsed_alone() == parses_alone
    indexer.assert_equals_exact()


@pytest.mark.parametrize(("condition", "choice"), [("1", 0), ("!defined(__CUDA_ARCH__)", 1)])
def test_an_error_that_many_units_have_is_confirmed_without_a_pch_only_once(
    project, parsed_alone, condition, choice
):
    body = f"\n#if {condition}\nT::missing();\n#endif\n"
    fixture = header("big.h", f"struct Empty {{}}; template <class T> void run() {{{body}}}")
    fixture += "".join(
        source(f"{n}.cc", "big.h", f"void {n}() {{ run<Empty>(); }}") for n in "abcd"
    )
    indexer = as_nvcc_project(project, fixture)
    indexer.context = project.context(jobs=1)
    assert indexer.build().clean == 4 * choice
    assert indexer.rows("SELECT DISTINCT choice FROM units WHERE NOT is_device") == [(choice,)]
    assert parsed_alone() == 2  # One unit, with each of its commands.
    indexer.assert_equals_exact()


@pytest.mark.parametrize("sources", ["ab", "abc"])
def test_a_unit_that_fails_on_both_sides_keeps_its_host_errors(project, sources):
    fixture = header("big.h", "void on_host();")
    for name in "abcd":
        body = "on_host();" if name in sources else ""
        body += "missing();" if name == "a" else ""
        guarded = f"#ifndef __CUDA_ARCH__\n{body}\n#endif\n" + "missing();" * (name == "a")
        fixture += source(
            f"{name}.cc", "big.h", f"__attribute__((device)) void {name}() {{", guarded, "}"
        )
    indexer = as_nvcc_project(project, fixture)
    assert indexer.build().with_errors == 1
    choices = indexer.rows("SELECT choice FROM units WHERE NOT is_device ORDER BY path")
    assert choices == [(0,), (1,), (int("c" in sources),), (0,)]
    indexer.assert_equals_exact()


def test_eigens_use_of_a_global_arg_does_not_spoil_the_device_pass(project):
    project.write(f"""
        //- Makefile
        a.o:
        \t{need("nvcc")} -c a.cu
        //- a.cu
        #ifdef __CUDA_ARCH__
        template <class T> __device__ T angle(T x) {{ using ::arg; return arg(x); }}
        #else
        __device__ void fail() {{ throw 1; }}
        #endif
    """).run("build")
    assert project.json("check") == []


def test_code_that_nvcc_accepts_is_clean_on_both_sides(project):
    project.write(f"""
        //- Makefile
        a.o:
        \t{need("nvcc")} -c a.cu
        //- a.cu
        #ifdef __CUDA_ARCH__
        #define CHECK(ok) if (!(ok)) __trap()
        __device__ int helper() {{ return 1; }}
        #else
        #define CHECK(ok) if (!(ok)) throw on_host()
        int helper() {{ return 2; }}
        int on_host() {{ return 3; }}
        #endif
        __global__ void kernel() {{ CHECK(helper()); }}
        int launch() {{ return helper(); }}
    """).run("build")
    assert project.json("check") == []
    assert project.places("def", "helper") == ["a.cu:3", "a.cu:6"]
    assert project.places("def", "on_host") == ["a.cu:7"]
    check = [need("clangd-22"), "--check=a.cu", "--check-locations=false"]
    project.call(*check)

"""A second build parses just what a change affects, and gives the same index as a fresh build."""

import logging
import os
import shutil
from dataclasses import replace
from functools import partial

import pytest

from cindex.indexer.recorder import ResultRecorder
from cindex.indexer.units import units_of
from cindex.indexer.work_queue import WorkQueue

PROJECT = """
    //- late/common.h
    #pragma once
    int common();
    @BALLAST@
    //- late/rare.h
    int rare();
    //- a.cc
    #include "common.h"
    #include <rare.h>
    int a() { return common() + rare(); }
    //- b.cc
    #include "common.h"
    int b() { return common(); }
    //- c.cc
    #include "common.h"
    #if __has_include("maybe/optional.h")
    int has_optional;
    #endif
    //- d.cc
    int d;
    """


@pytest.fixture
def built(indexer):
    indexer.flags = ["-I@ROOT@/early", "-I@ROOT@/late"]
    assert indexer.write(PROJECT).build().parsed_last_run == 4
    return indexer


def test_no_change_and_a_touch_parse_nothing(built):
    generation = built.indexed.generation
    os.utime(built.project.root / "late/common.h")
    assert built.build().parsed_last_run == 0
    assert built.indexed.generation == generation


@pytest.mark.parametrize(
    ("change", "parsed"),
    [
        ("//- b.cc\n#include <common.h>\nint b2();\n", 1),
        ("//- late/rare.h\n\nlong rare();\n", 1),
        ("//- late/common.h\n#pragma once\n\nint common(int = 0);\n@BALLAST@\n", 3),
        ("//- early/rare.h\nint rare(int = 0);\n", 1),
        ("//- common.h\nint common(long = 0);\n", 3),
        ("//- late/maybe/optional.h\n", 1),
        ("//- early/unrelated.h\n", 0),
        ("//- e.cc\n#include <common.h>\nint e = common();\n", 1),
    ],
)
def test_a_change_parses_what_it_affects(built, change, parsed):
    assert built.write(change).build().parsed_last_run == parsed
    built.assert_equals_exact()


def test_a_file_appears_in_a_directory_that_appeared_earlier(built):
    assert built.write("//- late/maybe/other.h\n").build().parsed_last_run == 0
    assert built.write("//- late/maybe/optional.h\n").build().parsed_last_run == 1
    assert "has_optional" in built.names()
    (built.project.root / "late/maybe/optional.h").unlink()
    built.build()
    assert "has_optional" not in built.names()


def test_a_forced_include_appears(built):
    built.flags += ["-include", "config.h"]
    assert built.build().with_errors == 4
    assert built.write("//- late/config.h\n").build().clean == 4
    built.write("//- early/config.h\n#define d renamed\n").build()
    assert "renamed" in built.names()


def test_a_namespace_becomes_inline(built):
    for keyword in ("", "inline"):
        built.write(
            f"//- late/rare.h\n{keyword} namespace v1 {{ int rare(); }}\nusing namespace v1;\n"
        ).build()
    built.assert_equals_exact()


def test_a_source_that_clang_cannot_read_is_parsed_once(built):
    (built.project.root / "d.cc").write_text("int d;", encoding="utf-16")
    assert built.build().with_errors == 1
    assert built.build().parsed_last_run == 0


def test_an_edit_that_keeps_size_and_time(built):
    source = built.project.root / "d.cc"
    before = source.stat()
    source.write_text(source.read_text().replace("int d", "int z"))
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    built.build()
    assert "z" in built.names()


def test_edited_and_new_units_use_the_cached_pch(built):
    pchs = built.rows("SELECT parse FROM pch_files")
    built.write('//- b.cc\n#include "common.h"\n//- e.cc\n#include "common.h"\n').build()
    assert built.shared_units() == {"a.cc", "b.cc", "c.cc", "e.cc"}
    assert built.rows("SELECT parse FROM pch_files") == pchs


def test_a_deleted_header_and_its_return(built):
    (built.project.root / "late/rare.h").unlink()
    assert built.build().with_errors == 1
    assert "rare" not in built.names("declaration")
    status = built.write("//- late/rare.h\nint rare();\n").build()
    assert (status.with_errors, status.parsed_last_run) == (0, 1)


def test_absent_and_empty_sources_are_missing(built):
    entries = built.entries()
    (built.project.root / "a.cc").unlink()
    (built.project.root / "b.cc").write_text("")
    status = built.build(entries)
    assert (status.units, status.clean, status.missing, status.pending) == (4, 2, 2, 0)
    assert built.names() == {"d"}
    assert built.write(PROJECT).build().clean == 4


def test_a_unit_that_is_no_longer_listed_leaves_nothing(built):
    (built.project.root / "a.cc").unlink()
    assert built.build().parsed_last_run == 0
    built.assert_equals_exact()


def test_a_changed_flag_parses_its_unit_unless_it_is_a_warning(built):
    a, b, *rest = built.entries()
    changed = [replace(a, flags=(*a.flags, "-Da=renamed")), replace(b, flags=(*b.flags, "-Wall"))]
    assert built.build(changed + rest).parsed_last_run == 1
    assert "renamed" in built.names()


def test_a_link_that_gets_another_target(built):
    root = built.project.root
    built.write("//- one/rare.h\nint rare(int = 1);\n//- two/rare.h\nint rare(long = 2);\n")
    for target in ("one", "two"):
        (root / "early").unlink(missing_ok=True)
        (root / "early").symlink_to(target)
        built.build()
        assert {each["file"] for each in built.dump() if each["name"] == "rare"} == {
            str(root / target / "rare.h"),
            str(root / "a.cc"),
        }


def test_a_header_outside_the_checkout(built, tmp_path):
    (outside := tmp_path / "library.h").write_text(
        "int old();\ninline int user() { return old(); }"
    )
    built.write(f'//- d.cc\n#include "{outside}"\n').build()
    assert {e["role"] for e in built.dump() if e["file"] == str(outside)} == {
        "declaration",
        "definition",
    }
    outside.write_text("int fresh();")
    assert built.build().parsed_last_run == 1
    assert "fresh" in built.names("declaration")


def test_an_interrupted_build_resumes(indexer, monkeypatch):
    add_unit, stored = ResultRecorder.add_unit, []

    def interrupt_the_third(self, *arguments):
        if len(stored) == 2:
            raise KeyboardInterrupt
        stored.append(add_unit(self, *arguments))

    indexer.flags = ["-I@ROOT@/late"]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ResultRecorder, "add_unit", interrupt_the_third)
        patch.setattr(ResultRecorder, "commit_if_due", ResultRecorder.commit)
        indexer.write(PROJECT).build()
    indexer.context.pool.close()
    assert indexer.build().parsed_last_run == 2
    indexer.assert_equals_exact()


def test_a_file_that_changes_during_a_build(built, monkeypatch):
    add_unit = ResultRecorder.add_unit

    def edit_once(self, *arguments):
        monkeypatch.undo()
        built.write("//- d.cc\nint third;\n")
        add_unit(self, *arguments)

    monkeypatch.setattr(ResultRecorder, "add_unit", edit_once)
    assert built.write("//- d.cc\nint second;\n").build().pending == 0
    assert "third" in built.names()


@pytest.mark.parametrize("damage", [os.unlink, lambda path: os.truncate(path, 5000)])
def test_a_lost_or_damaged_pch(built, damage):
    for pch in built.project.root.glob(".cindex/pch/*.pch"):
        damage(pch)
    assert built.write('//- b.cc\n#include "common.h"\nint b2;\n').build().clean == 4
    built.assert_equals_exact()


def test_a_moved_checkout_parses_nothing(built, tmp_path):
    built.project.root = shutil.move(built.project.root, tmp_path.resolve() / "moved")
    built.context = built.project.context()
    assert built.build().parsed_last_run == 0
    assert built.write('//- b.cc\n#include "common.h"\nint b2;\n').build().clean == 4
    built.assert_equals_exact()


def test_the_first_alternative_that_parses_is_chosen(indexer):
    [entry] = indexer.write("//- a.cc\n#ifndef GOOD\n#error no\n#endif\nint a;\n").entries()
    bad, good = (replace(entry, flags=(*entry.flags, flag)) for flag in ("-DBAD", "-DGOOD"))
    for parsed in (1, 0):
        status = indexer.build([replace(entry, alternatives=(bad, good))])
        assert (status.clean, status.parsed_last_run) == (1, parsed)
        assert indexer.indexed.entries == {"default": [good]}


@pytest.mark.parametrize(
    ("trouble", "timeout", "cause"),
    [("#pragma clang __debug crash", 120, "signal"), ('#include "silent"', 10, "took over 10 s")],
)
def test_a_crash_or_a_hang_costs_one_unit(indexer, trouble, timeout, cause):
    os.mkfifo(indexer.project.root / "silent")
    indexer.context.pool.timeout = timeout
    status = indexer.write(f"//- bad.cc\n{trouble}\n//- good.cc\nint good;\n").build()
    assert (status.clean, status.with_errors, status.pending) == (1, 1, 0)
    assert cause in indexer.rows("SELECT message FROM errors")[0][0]


def test_a_unit_that_includes_dev_null_becomes_up_to_date(indexer):
    indexer.flags = ("-include", os.devnull)
    assert indexer.write("//- a.cc\nint a;\n").build().pending == 0
    assert indexer.build().parsed_last_run == 0


def test_a_unit_that_eats_memory_costs_one_unit(indexer):
    doublings = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40))
    source = f"#define M0 1,\n{doublings}int all[] = {{M40}};"
    indexer.context.pool.megabytes = 300
    status = indexer.write(f"//- bad.cc\n{source}\n//- good.cc\nint good;\n").build()
    assert (status.clean, status.with_errors) == (1, 1)
    assert indexer.rows("SELECT message FROM errors") == [("the parse needed over 300 MB",)]
    assert indexer.build().parsed_last_run == 0
    assert indexer.write("//- bad.cc\nint fixed;\n").build().clean == 2


def test_the_includers_that_were_edited_last_come_first(indexer, caplog):
    sources = "".join(f'//- s{n}.cc\n#include "a.h"\nint s{n};\n' for n in range(5))
    indexer.write("//- a.h\n#pragma once\n@BALLAST@\n" + sources).build()
    order = [3, 0, 4, 1, 2]
    for age, number in enumerate(order):
        os.utime(indexer.project.root / f"s{number}.cc", (0, 1000 - age))
    caplog.set_level(logging.DEBUG)
    indexer.context = indexer.project.context(jobs=1)
    indexer.write("//- a.h\n#pragma once\nint news();\n@BALLAST@\n").build()
    assert [int(line[-4]) for line in caplog.messages if line.endswith(".cc")] == order


def test_a_source_with_many_commands_leaves_priority_for_other_recent_sources(indexer):
    entries = indexer.write("//- a.cc\n//- b.cc\n//- c.cc\n").entries()
    for age, entry in enumerate(entries):
        os.utime(entry.file, (0, 1000 - age))
    units = units_of([entries[0]] * 20 + entries[1:], "default")
    queue, order = WorkQueue(units), []
    for unit in units[-2:]:
        queue.add(partial(order.append, unit.entry), [unit])
    queue.run_next()
    assert order == [entries[1]]


def test_a_worker_is_replaced_after_300_tasks(project):
    pool = project.context().pool
    assert len({pool.call(os.getpid) for _ in range(301)}) == 2


@pytest.mark.parametrize("start", ["static", "inline", "template <class T>"])
def test_local_classes_are_found_and_cached(indexer, start):
    header = start + " int f() { struct Local { int g() { return 1; } }; return Local().g(); }"
    indexer.write(f'//- a.h\n{header}\n//- a.cc\n#include "a.h"\n').build()
    assert {"Local", "g"} <= {name.rpartition("::")[2] for name in indexer.names()}
    indexer.assert_equals_exact()  # In the same workers, into an empty index.


def test_an_edit_elsewhere_reaches_a_local_class(indexer):
    indexer.write('//- a.cc\n#include "a.h"\nvoid f() { struct L : Base { void run() {} }; }\n')
    for keyword, relations in [("", 1), ("virtual", 2)]:
        indexer.write(f"//- a.h\nstruct Base {{ {keyword} void run(); }};\n").build()
        assert indexer.rows("SELECT count(*) FROM relations") == [(relations,)]


@pytest.mark.parametrize(
    ("flag", "test"),
    [
        ("-DX", '#define HAS(x) __has_include(x)\n#if HAS("extra.h")'),
        ("-DX", "#define HAS(x) __has_include(#x)\n#if HAS(extra.h)"),
        ("-DX", '#define NAME "extra.h"\n#if __has_include(NAME)'),
        ('-DNAME="extra.h"', "#if __has_include(NAME)"),
        ("-DX", '#define HAS(x) __has_include(x)\n#define HAVE HAS("extra.h")\n#if HAVE'),
        ("-DX", '#if __has_embed("extra.h")'),
    ],
)
def test_a_file_that_a_condition_tests_appears_and_goes(indexer, flag, test):
    indexer.flags = [flag]
    indexer.write(f"//- a.cc\n{test}\nint present;\n#endif\n").build()
    indexer.write("//- extra.h\n\n").build()
    assert "present" in indexer.names()
    (indexer.project.root / "extra.h").unlink()
    indexer.build()
    assert "present" not in indexer.names()


def test_a_command_with_errors_gives_way_until_its_header_appears(indexer):
    source = '//- a.cc\n#ifdef DEBUG\nint debug;\n#include "debug.h"\n#endif\nint both;\n'
    [release] = indexer.write(source).entries()
    entries = [replace(release, flags=(*release.flags, "-DDEBUG")), release]
    assert indexer.build(entries).clean == 1 and indexer.names() == {"both"}
    assert indexer.indexed.entries["default"][0] == release
    indexer.write("//- debug.h\n").build(entries)
    assert indexer.names() == {"both", "debug"}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32"])
def test_a_source_in_a_wide_encoding_is_named_as_such(indexer, encoding):
    (indexer.project.root / "a.cc").write_text("int a;\n", encoding)
    indexer.build()
    [group] = indexer.project.json("check")
    assert group["cause"].startswith(encoding[:6].upper()) and "UTF-8" in group["fix"]
    assert indexer.write("//- a.cc\nint a;\n").build().clean == 1

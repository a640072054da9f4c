"""Tests benchmarks/compare.py and targets.py. No speed is measured."""

import sys

from compare import run_with_projection
from indexers import ClangdIndexer, Indexer
from measure import Cost, measure_program
from support import need
from target_tables import Row, Tables
from targets import measure_all, parse_options


class InstantIndexer(Indexer):
    outputs = ()

    def index(self):
        return Cost(1, 1, 1, 1, 1)


def test_clangd_is_projected_even_if_cindex_is_done_within_a_second(tmp_path, capsys):
    (tmp_path / "a.c").write_text("int a;")
    entry = f'{{"directory": "{tmp_path}", "file": "a.c", "command": "cc -c a.c"}}'
    (tmp_path / "compile_commands.json").write_text(f"[{entry}]")
    arguments = tmp_path, tmp_path, 1, need("clangd-22")
    run_with_projection("cold", InstantIndexer(*arguments), ClangdIndexer(*arguments), units=1)
    assert "projected:" in capsys.readouterr().out


SOURCES = "".join(f'//- s{n}.cc\n#include "a.h"\nint f{n}() {{ return {n}; }}\n' for n in range(3))


def measure_targets(project, *arguments):
    tables = Tables()
    options = parse_options([*map(str, arguments), "--clangd", need("clangd-22")])
    return measure_all(options, tables), str(tables)


def contents(project):
    files = (*project.root.glob("*.*"), project.root / ".cindex/remembered.json")
    return {file: file.read_bytes() for file in files if file.is_file()}


def test_targets_measures_the_chosen_rows_and_restores_edited_files(project):
    project.write(f"//- a.h\n{SOURCES}").run("build", "-j1")
    before = contents(project)
    del before[project.root / "compile_commands.json"]
    checkouts = "--rocksdb", project.root, "--paddle", project.root
    sizes = "--header", "a.h", "--edits", 1, "--saves", 1, "--functions", 1
    rows = "--rows", "header", "paddle", "edit", "save"
    has_succeeded, tables = measure_targets(project, *checkouts, *sizes, *rows)
    missing = [line.split(" | ")[0][2:] for line in tables.splitlines() if "not measured" in line]
    assert has_succeeded
    assert missing == [row.value.title for row in (Row.CUDA, Row.SAMPLE, Row.C)]
    assert before.items() <= contents(project).items()


def test_a_sample_keeps_the_index_and_a_failed_row_costs_no_other(project, capsys):
    project.write(f"//- a.h\n{SOURCES}").run("build", "-j1")
    before = contents(project)
    checkouts = "--paddle", project.root, "--paddle-cuda", project.root
    rows = "--sample-units", 2, "--rows", "sample", "cuda"
    has_succeeded, tables = measure_targets(project, *checkouts, *rows)
    assert (has_succeeded, "2 units, 2 clean" in tables) == (False, True)
    assert "cuda failed" in capsys.readouterr().err
    assert contents(project) == before
    assert "Parsed 0 units" in project.run("build").stderr


def test_the_parents_time_is_known_for_a_program_that_ends_before_the_first_sample():
    busy = "import time\nwhile time.process_time() < 0.05: pass"
    assert measure_program([sys.executable, "-c", busy]).parent_cpu > 0

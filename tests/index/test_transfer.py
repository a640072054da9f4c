"""`cindex export` and `cindex import`."""

import gzip
import json
import shutil

import pytest
from support import Project

PROJECT = """
    //- Makefile
    all:
    \tg++ -Iearly -Iinclude -c a.cc b.cc c.cc
    \tg++ $(EXTRA) -c d.cc
    //- include/common.h
    #include <stddef.h>
    size_t common();
    //- a.cc
    #include <common.h>
    int a = common();
    //- b.cc
    #include <common.h>
    int b = common();
    //- c.cc
    int c;
    //- local.h
    //- d.cc
    #if __has_include("local.h")
    int with_local;
    #endif
    int d;
    """
PCH_ROW = b'["pch_files",[[1,"../../a.cc","1"]]]'


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    exporter = Project(tmp_path_factory.mktemp("exporter").resolve())
    exporter.write(PROJECT).run("build", "--clangd", "none")
    file = tmp_path_factory.mktemp("export") / "index.cindex"
    exporter.run("export", file)
    shutil.rmtree(exporter.root)
    return file


@pytest.mark.parametrize(
    ("change", "parsed"),
    [
        ("//- c.cc\nint edited;\n", 1),
        ("//- include/common.h\nint common();\n", 2),
        ("//- early/common.h\nint common(int = 0);\n", 2),
        ("//- GNUmakefile\nEXTRA = -Dd=renamed\ninclude Makefile\n", 1),
    ],
)
def test_an_import_parses_what_differs_and_equals_a_local_build(project, export, change, parsed):
    project.write(PROJECT).write(change).run("import", export)
    assert project.json("status")["parsed_last_run"] == parsed
    imported = project.run("dump").stdout, project.database()
    project.run("clean")
    project.run("build")
    assert imported == (project.run("dump").stdout, project.database())


def test_an_import_notices_a_file_that_only_the_exporter_had(project, export):
    (project.write(PROJECT).root / "local.h").unlink()
    project.run("import", export)
    assert "with_local" not in project.run("dump").stdout


def edited(export, table, edit):
    """The bytes of the export, with `edit` applied to each row of a table."""
    lines = [json.loads(line) for line in gzip.decompress(export.read_bytes()).splitlines()]
    for line in lines:
        if isinstance(line, list) and line[0] == table:
            line[1] = [edit(row) for row in line[1]]
    return gzip.compress("\n".join(map(json.dumps, lines)).encode())


def test_a_bad_file_changes_nothing(project, export, tmp_path):
    project.write(PROJECT).run("build")
    index = project.root / ".cindex/index.sqlite"
    before, whole = index.read_bytes(), export.read_bytes()
    text = gzip.decompress(whole)
    for content, cause in [
        (whole[:-9], "cut short"),
        (gzip.compress(text.rpartition(b'["end"')[0]), "cut short"),
        (b"", "not a valid export"),
        (before, "not an export"),
        (gzip.compress(b'{"format": "other"}\n'), "not an export"),
        (gzip.compress(text.replace(b'"version":', b'"version":1')), "newer cindex"),
        (gzip.compress(text.replace(b'["symbols"', b'["sqlite_master"')), "not a valid"),
        (edited(export, "occurrences", lambda row: [row[0], "x", *row[2:]]), "not a valid"),
        (edited(export, "symbols", lambda row: [row[0] ^ 1, *row[1:]]), "not a valid"),
        (edited(export, "parses", lambda row: [row[0], row[0], *row[2:]]), "not a valid"),
        (gzip.compress(text.replace(b'["end"', PCH_ROW + b'\n["end"')), "not a valid"),
    ]:
        (tmp_path / "bad").write_bytes(content)
        assert cause in project.run("import", tmp_path / "bad", status=2).stderr
        assert index.read_bytes() == before


def test_an_imported_choice_of_a_nonexistent_alternative_is_ignored(project, export, tmp_path):
    (tmp_path / "odd").write_bytes(edited(export, "units", lambda row: [*row[:7], 7, *row[8:]]))
    project.write(PROJECT).run("import", tmp_path / "odd")
    project.run("build", "--strict")


def test_no_command_of_an_export_reaches_clang(project, export, tmp_path):
    written = tmp_path / "written"
    arguments = json.dumps(["clang", "-x", "c++", "-MJ", str(written)])
    (tmp_path / "odd").write_bytes(
        edited(export, "commands", lambda r: [r[0], arguments + " " * r[0]])
    )
    project.write(PROJECT).run("import", tmp_path / "odd")
    assert not written.exists()
    assert project.json("status")["parsed_last_run"] == 4

"""The formats of the command line, and the public Python names."""

import json
import os
import pickle
import pty
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import pytest
from chains import indexed_project
from support import CINDEX, need

import cindex
from cindex.cli import main


@pytest.fixture
def run(kv, capsys, monkeypatch):
    """Runs a command in this process, and returns its stdout."""
    monkeypatch.chdir(kv.root)

    def run(*words, status=0):
        assert main(words) == status
        return capsys.readouterr().out

    return run


def at_terminal(directory, *words, **variables):
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    subprocess.run([*CINDEX, *words], cwd=directory, stdout=terminal, env=environment, check=True)
    os.close(terminal)
    output = b""
    with suppress(OSError), open(screen, "rb", buffering=0) as file:  # EIO ends the output.
        while chunk := file.read(4096):
            output += chunk
    return output.decode().replace("\r\n", "\n")


def test_a_terminal_gets_groups_colours_and_relative_paths(kv):
    coloured = at_terminal(kv.root / "db", "callers", "Sync", "--in", "tools")
    assert "\x1b[1;31mSync\x1b[0m" in coloured
    code = "int undeclared() { return kv::Sync(); /* ?[2J */ }"
    expected = f"../tools/other.cc\n  2:31  {code}  undeclared\n"
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == expected
    assert at_terminal(kv.root / "db", "callers", "Sync", "--in", "tools", NO_COLOR="1") == expected


def test_a_piped_tree_is_indented(run):
    assert run("callers", "Odd", "--depth", "2").splitlines() == [
        "db/db.cc:10:30: kv::Even: int Even(int n) { return n ? Odd(n - 1) : Sync(); }",
        "  db/db.cc:11:25: kv::Odd: int Odd(int n) { return Even(n - 1); } [cycle]",
    ]


def test_outline_has_types_and_marks_forward_declarations(run):
    assert "db/db.h:4:7: class kv::Options [forward declaration]\n" in run("outline", "db.h")
    assert "db/db.h:6:8: struct kv::Named\n" in run("outline", "db.h")
    assert "  11:7  int size_\n" in run(
        "outline", "slice.h", "--format", "grouped", "--kind", "field"
    )


def test_show_as_text(run):
    lines = run("show", "CachedDB::Write").splitlines()
    assert lines[:4] == [
        "db/db.cc:7:15: method kv::CachedDB::Write",
        "  signature: int Write(const Slice&, int) override",
        "  overrides: kv::DB::Write",
        "  overrides: kv::DiskDB::Write",
    ]
    assert lines[4].startswith("  1 caller; 0 overrides; id ")


def rendered(source):
    """The labels of the nodes, and the edges between them, as Graphviz draws them."""
    svg = subprocess.run(
        [need("dot"), "-Tsvg"], input=source.encode(), capture_output=True, check=True
    )
    assert svg.stderr == b""
    groups = ElementTree.fromstring(svg.stdout).findall(".//{*}g")
    titles = [(g.get("class"), g.findtext("{*}title"), g.findtext("{*}text")) for g in groups]
    labels = {title: text for kind, title, text in titles if kind == "node"}
    return {
        tuple(map(labels.get, title.split("->"))) for kind, title, _ in titles if kind == "edge"
    }


@pytest.mark.parametrize(
    ("query", "edge"),
    [
        ("callers Sync --depth 3", ('kv::operator""_kb', "kv::Sync")),
        ("callers Sync", ("kv::operator<<", "kv::Sync")),
        ("callees run --depth 3", ("kv::DB::Put", "kv::DiskDB::Write")),
        ("path run Append", ("kv::DiskDB::Write", "kv::Append")),
        ("includers slice.h --depth 2", ("tools/main.cc", "db/db.h")),
        ("bases CachedDB", ("kv::DB", "kv::Named")),
        ("derived Named", ("kv::DB", "kv::Named")),
        ("refs Append", ("kv::DiskDB::Write", "kv::Append")),
        ("impact Append", ("kv::DiskDB::Write", "kv::Append")),
    ],
)
def test_graphviz_renders_the_pictures(run, query, edge):
    assert edge in rendered(run(*query.split(), "--format", "dot"))


def test_mermaid_gets_punctuation_as_entity_codes(run):
    lines = run("callers", "Sync", "--depth", "2", "--format", "mermaid").splitlines()
    labels = {found[1] for line in lines if (found := re.fullmatch(r'  n\d+\["([^"]*)"\]', line))}
    assert {"kv::operator#60;#60;", "kv::operator#34;#34;#95;kb"} <= labels
    assert lines[0] == "flowchart LR" and any("-.->|virtual|" in line for line in lines)


@pytest.mark.parametrize(
    ("words", "method"),
    [
        ("def Sync", "definitions"),
        ("callers Sync", "callers"),
        ("members DB", "members"),
        ("show Sync", "show"),
    ],
)
def test_the_api_has_the_fields_of_the_json(run, index, words, method):
    printed, results = (
        json.loads(run(*words.split(), "--json")),
        getattr(index, method)(words.split()[1]),
    )
    for fields, result in zip(printed, results, strict=True):
        extent = fields.pop("range")
        assert extent == (result.range and result.range._asdict())
        assert fields == json.loads(json.dumps({key: getattr(result, key) for key in fields}))


def test_nothing_found(run, index):
    assert run("path", "Sync", "run", "--json", status=1) == "[]\n"
    assert index.definitions("absent") == []


def test_the_manual_has_every_public_name():
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    methods = [each for each in vars(cindex.Index) if not each.startswith("_")]
    assert [
        name for name in cindex.__all__ if not getattr(cindex, name) or name not in manual
    ] == []
    assert [name for name in methods if f"{name}(" not in manual] == []


def test_open_fails_at_once(kv, tmp_path):
    with pytest.raises(cindex.CindexError, match="no index yet"):
        cindex.open(tmp_path)
    with pytest.raises(cindex.CindexError, match="no configuration gpu"):
        cindex.open(kv.root, config="gpu")


def test_an_open_index_follows_builds_and_works_in_threads(tmp_path_factory):
    project = indexed_project(tmp_path_factory, "//- a.cc\nint before;\n").build()
    index = cindex.open(project.root)
    early = index.definitions("before")
    project.write("//- a.cc\nint after;\n")
    assert "a.cc has changed" in pickle.loads(pickle.dumps(index.definitions("before"))).notes[0]
    project.build()
    with ThreadPoolExecutor() as threads:
        assert list(map(len, threads.map(index.definitions, ["before", "after"]))) == [0, 1]
    assert early.notes == ["The index has been updated since this answer was given."]

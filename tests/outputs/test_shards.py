"""Real clangd answers from our shards, and indexes nothing."""

import os
from pathlib import Path
from urllib.parse import unquote

import pytest
from lsp import Clangd
from support import Project, need, write_script

from cindex.outputs.clangd.locate import dialect_of, find_clangd

PROJECT = """
    //- shape.h
    #pragma once
    #define SIDES 4
    namespace geo {
    struct Shape { virtual int area() const; };
    int total(const Shape& shape);
    }
    //- shape.cc
    #include "shape.h"
    // Told only here.
    int geo::Shape::area() const { return SIDES; }
    /* é😀 */ int geo::total(const Shape& shape) { return shape.area(); }
    //- box.cc
    #include "shape.h"
    #include "tools/measure.h"
    #include <library.h>
    struct Box : geo::Shape { int area() const override { return SIDES; } };
    int weigh() { return geo::total(Box()) + library_call(1); }
    namespace scales { using geo::measure_side; }
    using geo::SIDE; namespace { using geo::SIDE; }
    //- tools/measure.h
    #ifndef MEASURE_H
    #define MEASURE_H
    namespace geo {
    const int SIDE = 1;
    // Measures a side.
    double measure_side(int side, bool exact = true);
    }
    #endif
    //- main.cc
    #include "shape.h"
    int main() { geo::Shape shape; return geo::total(shape) + shape.area() + SIDES; }
    void scratch() { geo::measure_s; library_c; }
    """
LIBRARY = "#pragma once\n/// From outside.\nlong library_call(int times);\n"


def build(project, clangd, fixture=PROJECT):
    library = project.root.parent / "library"
    library.mkdir(exist_ok=True)
    (library / "library.h").write_text(LIBRARY)
    flags = f"-I{project.root} -isystem {library}"
    project.write(fixture.replace("geo::measure_s; library_c;", ""))
    (project.root / "Makefile").write_text(
        f"all:\n\tg++ {flags.replace(str(project.root), '.')} -c $(wildcard *.cc)\n"
    )
    return project.run("build", "--clangd", clangd)


@pytest.fixture(scope="module", params=["clangd-19", "clangd-22"])
def editor(request, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("shards").resolve() / "a project")
    build(project, need(request.param))
    with Clangd(request.param, project.root) as clangd:
        clangd.main = project.root / "main.cc"
        clangd.open(clangd.main, PROJECT.partition("//- main.cc\n")[2].replace("    ", ""))
        clangd.wait_until_indexed()
        yield clangd


def spots(locations):
    ranges = ((each["uri"], each.get("selectionRange", each["range"])) for each in locations)
    return sorted(
        (
            Path(unquote(uri)).name,
            at["start"]["line"],
            at["start"]["character"],
            at["end"]["character"],
        )
        for uri, at in ranges
    )


def test_nothing_is_indexed(editor):
    assert editor.indexed_units() == []


def test_definition_in_utf16_columns(editor):
    assert spots(editor.ask("definition", editor.main, 1, 44)) == [("shape.cc", 3, 19, 24)]


def test_references_have_containers(editor):
    found = editor.ask("references", editor.main, 1, 44, context={"includeDeclaration": False})
    assert sorted(each["containerName"] for each in found) == ["main", "weigh"]


def test_hover_shows_the_comment_of_a_definition(editor):
    assert "Told only here." in editor.ask("hover", editor.main, 1, 65)["contents"]["value"]


def test_macro_references(editor):
    found = editor.ask("references", editor.main, 1, 74, context={"includeDeclaration": False})
    assert [spot[0] for spot in spots(found)] == ["box.cc", "main.cc", "shape.cc"]


def test_workspace_symbols_have_their_kinds(editor):
    def kind(name):
        return {
            s["kind"] for s in editor.request("workspace/symbol", query=name) if s["name"] == name
        }

    assert [kind("weigh"), kind("library_call"), kind("MEASURE_H")] == [{12}, {12}, set()]
    assert kind("Box") == kind("Shape") != set()  # clangd has indexed the second one itself.


def test_a_using_declaration_is_a_symbol(editor):
    found = editor.request("workspace/symbol", query="scales::measure_side")
    assert spots(each["location"] for each in found) == [("box.cc", 5, 30, 42)]
    assert (
        sum(each["name"] == "SIDE" for each in editor.request("workspace/symbol", query="SIDE"))
        == 3
    )


def test_call_hierarchy(editor):
    [item] = editor.ask("prepareCallHierarchy", editor.main, 1, 44)
    callers = editor.request("callHierarchy/incomingCalls", item=item)
    assert sorted(call["from"]["name"] for call in callers) == ["main", "weigh"]
    callees = editor.request("callHierarchy/outgoingCalls", item=item)
    if callees is not None:  # New in release 20.
        assert [call["to"]["name"] for call in callees] == ["area"]


def test_type_hierarchy_and_overrides(editor):
    [item] = editor.ask("prepareTypeHierarchy", editor.main, 1, 19)
    assert spots(editor.request("typeHierarchy/subtypes", item=item)) == [("box.cc", 3, 7, 10)]
    assert spots(editor.ask("implementation", editor.main, 1, 65)) == [("box.cc", 3, 30, 34)]


@pytest.mark.parametrize(
    ("column", "label", "snippet", "detail", "documentation", "include"),
    [
        (
            31,
            "measure_side(int side, bool exact = true)",
            "measure_side(${1:int side})",
            "double",
            "Measures a side.",
            '"tools/measure.h"',
        ),
        (
            42,
            "library_call(int times)",
            "library_call(${1:int times})",
            "long",
            "From outside.",
            "<library.h>",
        ),
    ],
)
def test_completion_from_a_header_not_yet_included(
    editor, column, label, snippet, detail, documentation, include
):
    item = editor.ask("completion", editor.main, 2, column)["items"][0]
    assert (item["label"][1:], item["insertText"], item["detail"]) == (label, snippet, detail)
    assert documentation in item["documentation"]["value"]
    assert item["additionalTextEdits"][0]["newText"] == f"#include {include}\n"


def shards(project):
    found = (project.root / ".cache/clangd/index").glob("*.idx")
    return {path.name.rsplit(".", 2)[0]: (path.stat().st_ino, path.read_bytes()) for path in found}


def test_only_changed_shards_are_rewritten_and_they_equal_fresh_ones(project):
    build(project, need("clangd-22"))
    before = shards(project)
    (project.root / "main.cc").unlink()
    header = project.root / "shape.h"
    header.write_text(header.read_text().replace("int total", "\nint total"))
    project.run("build")
    after = shards(project)
    assert before.keys() - after.keys() == {"main.cc"}
    assert {name for name in after if after[name] != before[name]} == {"shape.h", "shape.cc"}
    project.run("clean")
    assert not (project.root / ".cache").exists()
    project.run("build", "--clangd", "clangd-22")
    assert {n: s[1] for n, s in shards(project).items()} == {n: s[1] for n, s in after.items()}


def test_shards_follow_a_moved_checkout(project, tmp_path):
    project.write("//- a.cc\nint a;\n").run("build", "--clangd", need("clangd-22"))
    project.root = project.root.rename(tmp_path.resolve() / "moved")
    project.run("build")
    assert b"/moved/a.cc" in shards(project)["a.cc"][1]


def test_clangd_tries_a_unit_with_errors_itself(project):
    build(project, need("clangd-22"), PROJECT + "//- broken.cc\n    int broken = ;\n")
    with Clangd("clangd-22", project.root) as clangd:
        clangd.open(project.root / "main.cc")
        clangd.wait_until_indexed()
        assert clangd.indexed_units() == [str(project.root / "broken.cc")]


def test_an_unknown_release_gets_no_shards(project, tmp_path):
    build(project, need("clangd-22"))
    future = write_script(tmp_path / "clangd", "echo clangd version 99.1.0")
    assert "will index by itself" in project.run("build", "--clangd", future).stderr
    assert shards(project) == {}


@pytest.mark.parametrize("version", ["clangd version 22.0.0git", "Apple clangd version 21.1.0", ""])
def test_a_release_that_could_be_of_either_dialect(version):
    assert dialect_of(version) is None


def test_the_order_in_which_clangd_is_found(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    downloads = ".config/Code/User/globalStorage/llvm-vs-code-extensions.vscode-clangd/install"
    assert find_clangd(None) is None
    for better in (
        "bin/clangd-19",
        "bin/clangd-22",
        f"{downloads}/9.0.0/clangd_9.0.0/bin/clangd",
        f"{downloads}/21.1.0/clangd_21.1.0/bin/clangd",
        "bin/clangd",
    ):
        write_script(tmp_path / better, "")
        assert find_clangd(None) == os.fspath(tmp_path / better)


def test_workers_make_the_same_shards(project):
    headers = "".join(f"//- h{n}.h\n#pragma once\nint f{n}();\n" for n in range(150))
    includes = "".join(f'#include "h{n}.h"\n' for n in range(150))
    project.write(f"{headers}//- a.cc\n{includes}").run("build", "--clangd", need("clangd-22"))
    by_workers = {name: shard[1] for name, shard in shards(project).items()}
    assert {f"h{n}.h" for n in range(150)} < by_workers.keys()
    for shard in project.root.glob(".cache/clangd/index/h?.h.*"):
        shard.unlink()
    project.run("build")
    assert {name: shard[1] for name, shard in shards(project).items()} == by_workers

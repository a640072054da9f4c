"""Tests that a real clangd answers from the shards (index files) that cindex writes for it."""

import json
import os
from pathlib import Path
from urllib.parse import unquote

import pytest
from lsp import Clangd
from support import Project, need, write_script

from cindex.outputs.clangd import encoding
from cindex.outputs.clangd.locate import find_clangd, shard_format_of
from cindex.outputs.clangd.update import update_shards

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
    // Documented only at the definition.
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
# Positions in main.cc, as LSP's line and column.
SHAPE, TOTAL, AREA, SIDES = (1, 19), (1, 44), (1, 65), (1, 74)
LIBRARY = "#pragma once\n/// From outside.\nlong library_call(int times);\n"


def build(project, clangd, fixture=PROJECT):
    library = project.root.parent / "library"
    library.mkdir(exist_ok=True)
    (library / "library.h").write_text(LIBRARY)
    flags = f"-I{project.root} -isystem {library}"
    # The unfinished names are for completion. Only the editor's copy of main.cc has them.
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


def name_ranges(locations):
    """The file name, line, start column and end column of each LSP location or item."""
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


def references(editor, *position):
    return editor.request_at("references", *position, context={"includeDeclaration": False})


def test_clangd_indexes_no_unit_by_itself(editor):
    assert editor.indexed_units() == []


def test_the_oldest_format_with_its_other_hash(project):
    build(project, need("clangd-14"))
    with Clangd("clangd-14", project.root) as clangd:
        clangd.open(main := project.root / "main.cc")
        clangd.wait_until_indexed()
        assert clangd.indexed_units() == []
        found = clangd.request_at("definition", main, *TOTAL)
        assert name_ranges(found) == [("shape.cc", 3, 19, 24)]


def test_definition_in_utf16_columns(editor):
    found = editor.request_at("definition", editor.main, *TOTAL)
    assert name_ranges(found) == [("shape.cc", 3, 19, 24)]


def test_references_have_containers(editor):
    found = references(editor, editor.main, *TOTAL)
    assert sorted(each["containerName"] for each in found) == ["main", "weigh"]


def test_hover_shows_the_comment_of_a_definition(editor):
    hover = editor.request_at("hover", editor.main, *AREA)
    assert "Documented only at the definition." in hover["contents"]["value"]


def test_macro_references(editor):
    found = references(editor, editor.main, *SIDES)
    assert [location[0] for location in name_ranges(found)] == ["box.cc", "main.cc", "shape.cc"]


def test_workspace_symbols_have_their_kinds(editor):
    def kinds(name):
        found = editor.request("workspace/symbol", query=name)
        return {each["kind"] for each in found if each["name"] == name}

    assert kinds("weigh") == kinds("library_call") == {12}  # LSP's SymbolKind.Function
    assert kinds("MEASURE_H") == set()
    assert kinds("Box") == kinds("Shape") != set()  # clangd saw Shape through the open file.


def test_a_using_declaration_is_a_symbol(editor):
    found = editor.request("workspace/symbol", query="scales::measure_side")
    assert name_ranges(each["location"] for each in found) == [("box.cc", 5, 30, 42)]
    found = editor.request("workspace/symbol", query="SIDE")
    assert [each["name"] for each in found].count("SIDE") == 3


def test_call_hierarchy(editor):
    [item] = editor.request_at("prepareCallHierarchy", editor.main, *TOTAL)
    callers = editor.request("callHierarchy/incomingCalls", item=item)
    assert sorted(call["from"]["name"] for call in callers) == ["main", "weigh"]
    callees = editor.request("callHierarchy/outgoingCalls", item=item)
    if callees is not None:  # New in release 20.
        assert [call["to"]["name"] for call in callees] == ["area"]


def test_type_hierarchy_and_overrides(editor):
    [item] = editor.request_at("prepareTypeHierarchy", editor.main, *SHAPE)
    subtypes = editor.request("typeHierarchy/subtypes", item=item)
    assert name_ranges(subtypes) == [("box.cc", 3, 7, 10)]
    overrides = editor.request_at("implementation", editor.main, *AREA)
    assert name_ranges(overrides) == [("box.cc", 3, 30, 34)]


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
    item = editor.request_at("completion", editor.main, 2, column)["items"][0]
    assert (item["label"][1:], item["insertText"], item["detail"]) == (label, snippet, detail)
    assert documentation in item["documentation"]["value"]
    assert item["additionalTextEdits"][0]["newText"] == f"#include {include}\n"


def read_shards(project):
    """The inode and the content of each shard, by the name of its source file."""
    found = (project.root / ".cache/clangd/index").glob("*.idx")
    return {path.name.rsplit(".", 2)[0]: (path.stat().st_ino, path.read_bytes()) for path in found}


def test_only_changed_shards_are_rewritten_and_they_equal_fresh_ones(project):
    build(project, need("clangd-22"))
    before = read_shards(project)
    (project.root / "main.cc").unlink()
    header = project.root / "shape.h"
    header.write_text(header.read_text().replace("int total", "\nint total"))
    project.run("build")
    after = read_shards(project)
    assert before.keys() - after.keys() == {"main.cc"}
    assert {name for name in after if after[name] != before[name]} == {"shape.h", "shape.cc"}
    project.run("clean")
    assert not (project.root / ".cache").exists()
    project.run("build", "--clangd", "clangd-22")
    assert {n: s[1] for n, s in read_shards(project).items()} == {n: s[1] for n, s in after.items()}


def test_shards_follow_a_moved_checkout(project, tmp_path):
    project.write("//- a.cc\nint a;\n").run("build", "--clangd", need("clangd-22"))
    project.root = project.root.rename(tmp_path.resolve() / "moved")
    project.run("build")
    assert b"/moved/a.cc" in read_shards(project)["a.cc"][1]


def test_clangd_indexes_a_unit_with_errors_by_itself(project):
    build(project, need("clangd-22"), PROJECT + "//- broken.cc\n    int broken = ;\n")
    with Clangd("clangd-22", project.root) as clangd:
        clangd.open(project.root / "main.cc")
        clangd.wait_until_indexed()
        assert clangd.indexed_units() == [str(project.root / "broken.cc")]


def test_an_unknown_release_gets_no_shards(project, tmp_path):
    build(project, need("clangd-22"))
    future = write_script(tmp_path / "clangd", "echo clangd version 99.1.0")
    assert "gets no index" in project.run("build", "--clangd", future).stderr
    assert read_shards(project) == {}


@pytest.mark.parametrize(
    "version",
    ["clangd version 22.0.0git", "clangd version 18.0.0", "Apple clangd version 21.1.0", ""],
)
def test_a_version_that_implies_no_shard_format(version):
    assert shard_format_of(version) is None


def test_the_order_in_which_clangd_is_found(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    downloads = ".config/Code/User/globalStorage/llvm-vs-code-extensions.vscode-clangd/install"
    assert find_clangd(None) is None
    for preferred in (
        "bin/clangd-19",
        "bin/clangd-22",
        f"{downloads}/9.0.0/clangd_9.0.0/bin/clangd",
        f"{downloads}/21.1.0/clangd_21.1.0/bin/clangd",
        "bin/clangd",
    ):
        write_script(tmp_path / preferred, "")
        assert find_clangd(None) == os.fspath(tmp_path / preferred)


def write_many_headers(project):
    headers = "".join(f"//- h{n}.h\n#pragma once\nint f{n}();\n" for n in range(150))
    includes = "".join(f'#include "h{n}.h"\n' for n in range(150))
    return project.write(f"{headers}//- a.cc\n{includes}")


def test_even_a_single_worker_encodes_many_shards(project, monkeypatch):
    write_many_headers(project).run("build", "--clangd", "none")
    monkeypatch.delattr(encoding, "SymbolCollector")  # Encoding in this process now fails.
    update_shards(project.context(jobs=1, clangd=need("clangd-22")), "generation")
    assert {f"h{n}.h" for n in range(150)} < read_shards(project).keys()


def test_workers_and_the_main_process_encode_the_same_shards(project):
    write_many_headers(project).run("build", "--clangd", need("clangd-22"))
    by_workers = {name: shard[1] for name, shard in read_shards(project).items()}
    assert {f"h{n}.h" for n in range(150)} < by_workers.keys()
    for shard in project.root.glob(".cache/clangd/index/h?.h.*"):
        shard.unlink()
    project.run("build")
    assert {name: shard[1] for name, shard in read_shards(project).items()} == by_workers


def test_clean_removes_the_shards_in_a_manifest_of_the_first_release(project):
    directory = project.root / ".cache/clangd/index"
    project.write("""
        //- .cache/clangd/index/a.cc.0123456789ABCDEF.idx
        //- .cache/clangd/index/cindex-carrier-0.h
        //- .cache/clangd/index/by_clangd.cc.0123456789ABCDEF.idx
        //- .cindex/shards.json
        {"version": 1, "clangd": "c", "clangd_version": "v", "generation": "g", "files": {},
         "shards": {"a.cc.0123456789ABCDEF.idx": "d"}, "borrowed": {}}
    """).run("clean")
    assert os.listdir(directory) == ["by_clangd.cc.0123456789ABCDEF.idx"]


def test_a_manifest_cannot_name_a_file_outside_the_shard_directory(project):
    project.write("//- a.cc\nint a;\n").run("build", "--clangd", need("clangd-22"))
    manifest = project.root / ".cindex/shards.json"
    content = json.loads(manifest.read_text())
    content["shards"]["../../../a.cc"] = ""
    manifest.write_text(json.dumps(content))
    project.run("clean")
    assert (project.root / "a.cc").exists()


# A symbol with internal linkage has an ID per file in the index. clangd derives its ID from the
# USR, which has only the file's base name, and the shards must use clangd's ID.
UTIL = """
    #include "../base.h"
    static int helper() { return shared() + in_header(); }
    static int SIDE_caller() { return helper() + shared(); }
    namespace {
    struct Common : Base {};
    struct SIDE_derived : Common { int run() override { return SIDE_caller() + shared(); } };
    }
"""
INTERNAL_LINKAGE = f"""
    //- base.h
    #pragma once
    struct Base {{ virtual int run(); }};
    int shared();
    static inline int in_header() {{ return 1; }}
    //- main.cc
    #include "base.h"
    int use(Base& base) {{ return shared() + in_header() + base.run(); }}
    //- left/util.cc{UTIL.replace("SIDE", "left")}
    //- right/util.cc{UTIL.replace("SIDE", "right")}
"""


@pytest.fixture(scope="module", params=["clangd-19", "clangd-22"])
def linkage_editor(request, tmp_path_factory):
    """Only main.cc is open, so all that clangd knows of the two util.cc comes from the shards."""
    project = Project(tmp_path_factory.mktemp("linkage").resolve() / "project")
    project.write(INTERNAL_LINKAGE).run("build", "--clangd", need(request.param))
    with Clangd(request.param, project.root) as clangd:
        clangd.main = project.root / "main.cc"
        clangd.open(clangd.main)
        clangd.wait_until_indexed()
        assert clangd.indexed_units() == []
        yield clangd


def references_with_containers(editor, file, line, column):
    found = references(editor, file, line, column)
    return sorted((each["uri"].partition("/project/")[2], each["containerName"]) for each in found)


def test_containers_with_internal_linkage(linkage_editor):
    assert references_with_containers(linkage_editor, linkage_editor.main, 1, 30) == [
        ("left/util.cc", "helper"),
        ("left/util.cc", "left_caller"),
        ("left/util.cc", "left_derived::run"),
        ("main.cc", "use"),
        ("right/util.cc", "helper"),
        ("right/util.cc", "right_caller"),
        ("right/util.cc", "right_derived::run"),
    ]


def test_references_to_a_static_function_in_a_header(linkage_editor):
    found = references_with_containers(linkage_editor, linkage_editor.main, 1, 41)
    assert found == [("left/util.cc", "helper"), ("main.cc", "use"), ("right/util.cc", "helper")]


def test_derived_classes_and_overrides_in_anonymous_namespaces(linkage_editor):
    [base] = linkage_editor.request_at("prepareTypeHierarchy", linkage_editor.main, 1, 9)
    [common] = linkage_editor.request("typeHierarchy/subtypes", item=base)
    derived = linkage_editor.request("typeHierarchy/subtypes", item=common)
    assert sorted(each["name"] for each in derived) == ["left_derived", "right_derived"]
    overrides = linkage_editor.request_at("implementation", linkage_editor.main, 1, 59)
    assert sorted(each["uri"].split("/")[-2] for each in overrides) == ["left", "right"]


def test_the_shards_have_the_ids_that_clangd_computes_for_an_open_file(linkage_editor):
    left = linkage_editor.main.parent / "left/util.cc"
    linkage_editor.open(left)
    try:
        callers = references_with_containers(linkage_editor, left, 1, 12)
        [common] = linkage_editor.request_at("prepareTypeHierarchy", left, 4, 8)
        derived = linkage_editor.request("typeHierarchy/subtypes", item=common)
    finally:
        linkage_editor.close(left)
    # clangd merges the two `helper` functions, and the two `Common`, as with its own shards.
    assert callers == [("left/util.cc", "left_caller"), ("right/util.cc", "right_caller")]
    assert sorted(each["name"] for each in derived) == ["left_derived", "right_derived"]


def test_calls_through_templates_are_references_but_are_not_renamed(project):
    fixture = """
        //- socket.h
        struct Socket { Socket(int port); void wait(); };
        //- open.cc
        #include "socket.h"
        template <class T, class... A> T make(A... a) { return T(a...); }
        template <class T> void await(T& any) { any.wait(); }
        void open() { Socket socket = make<Socket>(80); await(socket); }
        //- socket.cc
        #include "socket.h"
        Socket::Socket(int port) {}
        void Socket::wait() {}
        """
    build(project, need("clangd-22"), fixture)
    with Clangd("clangd-22", project.root) as clangd:
        clangd.open(source := project.root / "socket.cc")
        clangd.wait_until_indexed()
        assert ("open.cc", 3, 30, 34) in name_ranges(references(clangd, source, 1, 9))
        assert name_ranges(references(clangd, source, 2, 14)) == [("open.cc", 2, 44, 48)]
        edits = clangd.request_at("rename", source, 2, 14, newName="block")["changes"]
        assert {Path(uri).name for uri in edits} == {"socket.cc", "socket.h"}

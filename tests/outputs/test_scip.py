"""`cindex export --format scip`. The file is decoded by the field numbers of scip.proto."""

import os
import shutil
from collections import defaultdict
from contextlib import closing
from typing import NamedTuple

import pytest
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet
from indexing import Indexer
from scip_check import covers_name, parse_symbol
from support import Project

from cindex.cli import main

DEFINITION, WRITE, READ, FORWARD = 0x1, 0x4, 0x8, 0x40
SOURCES = """
    //- ../library.h
    /// From a library.
    struct Base { virtual int area(); };
    //- shape.h
    #include "../library.h"
    #define TWICE(x) (2 * (x))
    #define COUNTER int hidden = 0; hidden++
    namespace geo { inline namespace v1 { struct Point { int x; }; }
    struct Shape : Base {
      Shape(int side);
      ~Shape();
      /// In square metres.
      int area() override;
      bool operator == (const Shape&) const;
      int operator[](int) const;
      operator bool() const;
      struct { int same; } first;
      struct { int same; } second;
      int side;
    };
    template <class T> struct Box { int size; };
    template <> struct Box<int> { int size; };
    int scale(int), scale(double);
    }
    //- a.cc
    #include "shape.h"
    static int helper() { return 1; }
    int geo::Shape::area() {
      return side;
    }
    int by_hand(int count) {
      geo::Shape shape = 2;
      COUNTER;
      shape.side = TWICE(count);
      return shape == shape && shape ? shape[0] : helper();
    }
    auto lambda = [] { struct Local { int field; } local; return local; };
    //- b.cc
    #include "shape.h"
    #undef TWICE
    #define TWICE 2
    static int helper() { return geo::scale(1) + geo::scale(1.0); }
    int by_hand(int), twice(), all = by_hand(helper()) + twice();
    //- c.cc
    \ufeffint größe; /* 🚀 */ int twice() { return größe; }
    //- d.cc
    int twice() { return 2; }
"""


class Occurrence(NamedTuple):
    line: int
    start: int
    end: int
    text: str
    symbol: str
    roles: int
    enclosing_range: list


def fields(message):
    """The values of an encoded message, by field number."""
    values = defaultdict(list)
    parsed = Empty.FromString(message)
    for field in UnknownFieldSet(parsed):
        values[field.field_number].append(field.data)
    return values


def typed_range(message, length):
    values = fields(message)
    return [sum(values[number]) for number in range(1, length + 1)]


class Export:
    def __init__(self, root):
        self.file = root.parent / "index.scip"
        assert main(["-C", str(root), "export", "--format", "scip", str(self.file)]) == 0
        self.index = fields(self.file.read_bytes())
        self.documents = {each[1][0].decode(): each for each in map(fields, self.index[2])}
        self.lines = {path: (root / path).read_bytes().splitlines() for path in self.documents}
        self.occurrences = {path: list(self._occurrences(path)) for path in self.documents}
        self.external = {each[1][0].decode(): each for each in map(fields, self.index[3])}

    def _occurrences(self, path):
        for each in map(fields, self.documents[path][2]):
            # In a packed list, each number below 128 is one byte.
            (line, start, end), enclosing = each[1][0], list(b"".join(each[7]))
            assert typed_range(each[8][0], 3) == [line, start, end]
            typed = [typed_range(m, 3) for m in each[10]] + [typed_range(m, 4) for m in each[11]]
            assert typed == ([enclosing] if enclosing else [])
            text, symbol = self.lines[path][line][start:end].decode(), each[2][0].decode()
            yield Occurrence(line, start, end, text, symbol, sum(each[3]), enclosing)

    def information(self, path):
        return {each[1][0].decode(): each for each in map(fields, self.documents[path][3])}

    def named(self, path, text):
        return [each for each in self.occurrences[path] if each.text == text]

    def symbols(self, path, text):
        return {each.symbol for each in self.named(path, text)}


def export_new_checkout(directory):
    with closing(Project(directory.resolve() / "a project")) as project:
        Indexer(project).write(SOURCES).build()
        return Export(project.root)


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return export_new_checkout(tmp_path_factory.mktemp("scip"))


def relationships(information):
    """The numbers of the flags that are set, by related symbol."""
    return {each[1][0].decode(): set(each) - {1} for each in map(fields, information[4])}


def test_the_grammar_of_symbols():
    parsed = parse_symbol("s a  b . . n/`a``b`#f(+1).(p)")
    assert parsed == [("n", "/"), ("a`b", "#"), ("f", "(+1)."), ("p", ")")]
    invalid = ["", "local é", "locals . . . a.", "s . . a.", "s . . . ", "s . . . a", "s . . . é."]
    invalid += ["s . . . `a`.", "s . . . ``.", "s . . . f(a b).", "s . . . a#("]
    assert [each for each in invalid if parse_symbol(each) is not None] == []


def test_metadata_comes_first_and_documents_are_the_files_of_the_checkout(export):
    assert next(iter(export.index)) == 1
    (metadata,) = map(fields, export.index[1])
    assert metadata[3] == [f"file://{export.file.parent}/a%20project".encode()]
    assert fields(metadata[2][0])[1] == [b"cindex"]
    assert list(export.documents) == ["a.cc", "b.cc", "c.cc", "d.cc", "shape.h"]
    assert {(*each[4], *each[6]) for each in export.documents.values()} == {(b"CPP", 1)}


def test_each_symbol_is_valid_and_described_and_each_range_covers_its_name(export):
    described = export.external.copy()
    for path in export.documents:
        described |= export.information(path)
    assert [symbol for symbol in described if parse_symbol(symbol) is None] == []
    for path, occurrences in export.occurrences.items():
        known = described | export.information(path)  # Each document has its own locals.
        assert occurrences
        for each in occurrences:
            name = known[each.symbol][6][0].decode()
            assert covers_name(export.lines[path][each.line], each.start, each.end, name), each


def test_symbols_of_the_same_name_are_distinct(export):
    assert export.symbols("a.cc", "side") == {"cindex . . . geo/Shape#side."}
    for name in ("scale", "same", "size", "Box"):
        assert len(export.symbols("shape.h", name)) == 2, name
    assert export.symbols("b.cc", "scale") == export.symbols("shape.h", "scale")
    assert len(export.symbols("a.cc", "helper") | export.symbols("b.cc", "helper")) == 2
    assert len(export.symbols("a.cc", "TWICE") | export.symbols("b.cc", "TWICE")) == 2
    assert [each[6] for each in export.information("shape.h").values()].count([b"(anonymous)"]) == 2


def test_another_checkout_has_the_same_documents(export, tmp_path):
    other = export_new_checkout(tmp_path)
    assert (other.index[2], other.index[3]) == (export.index[2], export.index[3])


def test_only_written_names_are_occurrences(export):
    def texts(line):
        return [each.text for each in export.occurrences["a.cc"] if each.line == line]

    assert texts(6) == ["geo", "Shape", "shape"]
    assert texts(7) == ["COUNTER"]
    assert texts(9) == ["shape", "==", "shape", "shape", "shape", "[", "helper"]
    assert export.symbols("a.cc", "==") == export.symbols("shape.h", "operator ==")
    assert export.named("shape.h", "~Shape") and export.named("shape.h", "operator bool")


def test_roles_and_enclosing_ranges(export):
    assert [each.roles for each in export.named("a.cc", "side")] == [READ, WRITE]
    (declaration,), (definition,) = export.named("shape.h", "area"), export.named("a.cc", "area")
    assert (declaration.roles, definition.roles) == (FORWARD, DEFINITION)
    assert definition.enclosing_range == [2, 0, 4, 1]
    assert export.named("a.cc", "helper")[0].enclosing_range == [1, 0, 33]
    parameter, use = export.named("a.cc", "count")
    assert parameter.symbol == use.symbol and use.symbol.startswith("local ")
    assert (parameter.roles, use.roles) == (DEFINITION, 0)


def test_offsets_count_bytes_including_a_byte_order_mark(export):
    definition, use = export.named("c.cc", "größe")
    assert (definition.start, definition.end) == (7, 14)
    assert use.symbol == definition.symbol and use.symbol.endswith(":`größe`.")


def test_comments_kinds_and_relationships(export):
    (area,) = export.symbols("a.cc", "area")
    method, shape = (
        export.information("a.cc")[area],
        export.information("shape.h")["cindex . . . geo/Shape#"],
    )
    assert (method[3], method[5], shape[5]) == ([b"In square metres."], [26], [49])
    assert area not in export.information("shape.h")
    assert relationships(shape) == {"cindex . . . Base#": {3}}
    ((overridden, flags),) = relationships(method).items()
    assert flags == {2, 3} and export.external[overridden][6] == [b"area"]
    assert export.external["cindex . . . Base#"][3] == [b"From a library."]


def test_a_declaration_by_hand_leads_to_the_definitions(export):
    assert export.symbols("b.cc", "by_hand") == export.symbols("a.cc", "by_hand")
    (declared,) = export.symbols("b.cc", "twice")
    definitions = export.symbols("c.cc", "twice") | export.symbols("d.cc", "twice")
    assert relationships(export.information("b.cc")[declared]) == {d: {2, 5} for d in definitions}


def test_files_that_cannot_be_exported_are_named(indexer, capsys):
    root = indexer.write("//- a.c\nint a;\n//- b.c\nint b;\n").project.root
    shutil.copy(root / "a.c", root / os.fsdecode(b"\xff.c"))
    indexer.build()
    (root / "b.c").write_text("\nint b;\n")
    assert {path: each[4] for path, each in Export(root).documents.items()} == {"a.c": [b"C"]}
    said = capsys.readouterr().err
    assert "left out b.c, which changed" in said and r"left out \xff.c, because" in said


def test_a_failed_export_keeps_the_file_and_import_refuses_it(export, project, capsys):
    before = export.file.read_bytes()
    assert main(["-C", str(project.root), "export", "--format", "scip", str(export.file)]) == 2
    assert export.file.read_bytes() == before
    assert main(["-C", str(project.root), "import", str(export.file)]) == 2
    assert "is a SCIP index, which cindex cannot import" in capsys.readouterr().err

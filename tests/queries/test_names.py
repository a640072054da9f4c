"""`show`, the ways to name a symbol, and the filters."""

import pytest

import cindex


def test_show(index):
    [write] = index.show("DB::Write")
    assert write.documentation == "Writes one key.\nIt may block."
    assert (write.caller_count, write.override_count, write.overrides) == (1, 2, ())
    [override] = index.show("DiskDB::Write")
    assert override.signature == "int Write(const Slice& key, int flags) override"
    assert override.source.startswith("int DiskDB::Write(") and override.source.endswith(";\n}")
    assert (override.caller_count, override.overrides) == (2, ("kv::DB::Write",))
    [db] = index.show("DB")
    assert (db.signature, db.derived_count) == ("struct DB : Closable, Named", 2)


@pytest.mark.parametrize(
    ("name", "signature", "documentation"),
    [
        ("size_", "int size_", "In bytes."),
        ("TWICE", "#define TWICE(x)", "Doubles its argument."),
        ("operator<<", "Out& operator<<(Out& out, const Slice& slice)", ""),
        ("Pair", "template <class A, class B> struct Pair", ""),
        ("undeclared", "int undeclared()", ""),
        ("tools/main.cc:7:7", "int unused = 0;", ""),
    ],
)
def test_signatures(index, name, signature, documentation):
    assert [(e.signature, e.documentation) for e in index.show(name)] == [
        (signature, documentation)
    ]


def test_show_reads_a_library_header(index):
    [pause] = index.show("::pause")
    assert pause.signature.endswith("int pause (void)") and "signal" in pause.documentation


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("Slice::Slice(void)", [5]),
        ("Slice(const char *)", [6]),
        ("Slice::Slice(char const* other_name)", [6]),
        ("Slice::Slice(const char* const, unsigned long)", [7]),
        ("Slice::Slice(const Pair<int,char>&, void (*)(int))", [8]),
        ("Slice::at(int)", [9]),
        ("Slice::at(int) const", [10]),
        ("Slice::Slice()", [5, 6, 7, 8]),
    ],
)
def test_parameters_choose_an_overload(index, name, lines):
    found = index.declarations(name)
    assert ([each.line for each in found], found.notes) == (lines, [])


def test_show_takes_empty_parentheses_for_no_parameters_and_an_id_for_one_overload(index):
    [default] = index.show("Slice::Slice()")
    assert default.signature == "Slice()" and index.show(default.id) == [default]


def test_parameters_that_match_nothing_give_all_overloads_and_a_note(index):
    found = index.declarations("Slice::Slice(char*)")
    assert len(found) == 4 and "No overload is declared with (char*)" in found.notes[0]


def test_a_line_without_a_column(index):
    assert [each.name for each in index.show("db/db.cc:3")] == ["kv::DiskDB::Write"]
    assert [each.name for each in index.show("db/db.cc:4")] == ["kv::DiskDB::Write"]
    assert [each.name for each in index.definitions("db/db.cc:4")] == ["kv::Append"]
    assert index.show("db/db.cc:99").notes == ["No symbol is on line 99 of db/db.cc."]


def test_suggestions_prefer_the_checkout_and_the_scope(index):
    suggested = index.definitions("DiskDB::write").notes[0].partition("mean ")[2]
    assert suggested == "kv::DiskDB::Write?"
    suggested = index.definitions("Disk::write").notes[0].partition("mean ")[2]
    assert suggested.startswith("kv::DiskDB::Write, ") and "write" not in suggested


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("Write", "Write matches unrelated symbols: net::Write, kv::DB::Write."),
        ("helper", "helper matches unrelated symbols in 2 files."),
        ("Close", ""),
        ("Slice", ""),
        ("undeclared", ""),
    ],
)
def test_a_name_of_unrelated_symbols_is_pointed_out(index, name, note):
    notes = [each for each in index.declarations(name).notes if "unrelated" in each]
    assert [each[: len(note)] for each in notes] == ([note] if note else [])


def test_filters(index):
    def files(narrowed):
        return {each.file.rpartition("/")[2] for each in narrowed.references("Sync")}

    assert files(index) == {"db.cc", "other.cc"}
    assert files(index.filtered(include=".")) == files(index)
    assert files(index.filtered(include="tools/*")) == {"other.cc"}
    assert files(index.filtered(include=["*.cc"], exclude="db")) == {"other.cc"}
    assert {each.kind for each in index.filtered(kind="method,field").outline("slice.h")} == {
        "method",
        "field",
    }
    [found] = index.filtered(kind="function", include="tools").search("e", limit=1)
    assert "/tools/" in found.file
    assert "filters" in index.filtered(kind="macro").references("Sync").notes[0]
    with pytest.raises(cindex.CindexError, match="no kind 'func'"):
        index.filtered(kind="func")

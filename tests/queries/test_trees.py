"""Trees of calls and includes, chains of calls, and class hierarchies."""

import pytest

import cindex


def outline_of(results):
    """Each result as its name, indented by its depth, with its marks."""
    return [
        " ".join(filter(None, ["." * (each.depth - 1) + each.name, each.via, each.repeats]))
        for each in results
    ]


def test_a_tree_marks_cycles_and_expands_each_function_once(index):
    found = index.filtered(exclude="tools").callers("Sync", depth=4)
    assert outline_of(found) == [
        "kv::DiskDB::Write",
        ".kv::CachedDB::Write",
        "..kv::DB::Put virtual",
        ".kv::DB::Put virtual",
        "kv::Append",
        ".kv::DiskDB::Write subtree",
        "kv::Even",
        ".kv::Odd",
        "..kv::Even cycle",
        "kv::operator<<",
        'kv::operator""_kb',
    ]
    assert not found.is_cut


@pytest.mark.parametrize(
    ("query", "subject"), [("callers", "Sync"), ("callees", "run"), ("includers", "slice.h")]
)
def test_each_parent_is_the_nearest_result_above(index, query, subject):
    found = getattr(index, query)(subject, depth=5)
    above = [*found.roots]
    assert len(above) == 1 and max(each.depth for each in found) > 1
    for each in found:
        assert each.parent == above[each.depth - 1]
        above[each.depth :] = [each.id]


def test_the_parent_of_a_call_is_the_overload_that_it_calls(index):
    [call] = index.callers("Slice::Slice")
    assert call.parent == index.definitions("Slice::Slice(const char*)").roots.popitem()[0]


def test_a_limit_cuts_the_deepest_results_and_says_so(index):
    found = index.callers("Sync", depth=9, limit=7)
    assert [each.depth for each in found].count(1) == len(index.callers("Sync")) == 6
    assert (len(found), found.is_cut) == (7, True)
    assert "cut at 7" in found.notes[0]
    whole = index.callers("Sync", depth=9)
    assert not index.callers("Sync", depth=9, limit=len(whole)).is_cut
    assert index.references("Sync", limit=2).is_cut


def test_direct_holds_at_every_level(index):
    assert not any(each.via for each in index.callers("Sync", depth=5, direct=True))


def test_includers(index):
    found = outline_of(index.includers("util/slice.h", depth=2))
    assert found == ["db/db.h", ".db/db.cc", ".tools/main.cc"]


def test_path_is_the_shortest_chain(index):
    chain = index.path("DB::Put", "Sync")
    assert outline_of(chain) == ["kv::DB::Put", ".kv::DiskDB::Write virtual", "..kv::Sync"]
    assert [each.line for each in chain] == [12, 12, 5]
    assert [each.parent for each in chain] == [None, chain[0].id, chain[1].id]


def test_path_goes_through_a_function_that_no_header_declares(index):
    assert [each.name for each in index.path("run", "Sync")] == ["run", "undeclared", "kv::Sync"]
    assert index.path("run", "undeclared")[-1].name == "undeclared"


def test_all_chains_come_by_length(index):
    lengths = [
        each.depth for each in index.path("DB::Put", "Sync", all=True) if each.name == "kv::Sync"
    ]
    assert lengths == [3, 4, 4, 5]
    two = index.path("DB::Put", "Sync", all=True, limit=2)
    assert (len(two), two.is_cut) == (7, True)
    assert [each.name for each in index.path("Odd", "Sync", all=True)][1:] == [
        "kv::Even",
        "kv::Sync",
    ]


def test_no_path(index):
    assert index.path("Sync", "run").notes[0] == "No chain of calls leads from Sync to run."
    assert index.path("DB::Put", "Sync", direct=True) == []
    assert len(index.filtered(exclude="other.cc").path("run", "Sync")) == 4
    assert "Did you mean" in index.path("run", "Synk").notes[0]


def test_bases_come_nearest_first(index):
    found = outline_of(index.bases("CachedDB"))
    assert found == ["kv::DiskDB", ".kv::DB", "..kv::Closable", "..kv::Named"]
    assert outline_of(index.bases("CachedDB::Write")) == ["kv::DiskDB::Write", ".kv::DB::Write"]
    assert outline_of(index.derived("Closable", depth=2)) == ["kv::DB", ".kv::DiskDB"]


def test_members(index):
    found = {each.name.rpartition("::")[2]: each.signature for each in index.members("DB")}
    assert found["Write"] == "virtual int Write(const Slice& key, int flags = 1 < 2) = 0"
    assert (found["Put"], found["large"]) == ("int Put(const Slice& key)", "long large")
    assert "Close" not in found and "kRead" not in found
    assert [each.name for each in index.members("DB::Mode")] == ["kv::DB::kRead", "kv::DB::kWrite"]
    assert [each.name for each in index.filtered(kind="field").members("Slice")] == [
        "kv::Slice::size_"
    ]


@pytest.mark.parametrize("options", [{"depth": 0}, {"limit": 0}, {"limit": 10**7}])
def test_a_number_out_of_range_is_refused(index, options):
    with pytest.raises(cindex.CindexError, match="from 1 to"):
        index.callers("Sync", **options)

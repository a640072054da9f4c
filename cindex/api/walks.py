"""The queries that walk far through the index: `path` and `impact`."""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from cindex.api.snapshot import Snapshot
from cindex.model.symbols import SymbolID
from cindex.query import files, names, relations
from cindex.query.impact.analysis import ImpactAnalysis
from cindex.query.impact.result import Impact
from cindex.query.impact.touched import FileChange, Touched
from cindex.query.linked_symbols import linked_symbols
from cindex.query.paths import Call, PathFinder
from cindex.query.results import NothingFound, SymbolLocation, declaration_locations
from cindex.scan.suffixes import HEADER_SUFFIXES, SOURCE_SUFFIXES
from cindex.store.links import has_link_from_function
from cindex.store.symbols import declarations_of

if TYPE_CHECKING:
    from cindex.query.impact.python_tests import PythonReach

_FILE_SUFFIXES = (*SOURCE_SUFFIXES, *HEADER_SUFFIXES, ".py", ".yaml", ".yml")


def find_chains(
    snapshot: Snapshot, start: str, end: str, count: int, direct: bool
) -> tuple[list[list[SymbolLocation]], list[str]]:
    """Up to `count` chains of calls, the shortest first, and notes on the search."""
    store, subjects = snapshot.store, snapshot.subjects
    python_start, python_end = subjects.in_python(start), subjects.in_python(end)
    python = subjects.linked.paths(snapshot.filter) if python_start or python_end else None
    in_python = python.starts(python_start.objects) if python and python_start else {}
    starts = list(in_python) if python_start else [each.id for each in subjects.symbols(start)]
    if python and python_end:
        ends = python.ends(python_end.objects)
    else:
        ends = [each.id for each in subjects.symbols(end)]
    finder = PathFinder(store, set(ends), direct, snapshot.configuration, snapshot.filter)
    kernels = linked_symbols(store) if not python_start and has_link_from_function(store) else set()

    def linked_calls(level: Collection[SymbolID]) -> Iterable[Call]:
        found = kernels.intersection(level)
        return subjects.linked.calls_through_operators(found) if found else ()

    finder.search_callers(starts if count == 1 else (), linked_calls)
    is_sure = not (python and python_start) or python.search_callees(finder, starts, count > 1)

    def first_row(symbol: SymbolID) -> SymbolLocation:
        declared = relations.main_declarations(store, symbol) or declarations_of(store, symbol)
        return in_python.get(symbol) or declaration_locations(store, declared)[0]

    chains = [
        _numbered([first_row(s), *calls]) for s, calls in islice(finder.chains(starts), count)
    ]
    notes = [] if chains else [f"No chain of calls leads from {start} to {end}."]
    if not chains and not python_end:
        notes.append("Calls through pointers and `std::function` are not followed.")
    if not (is_sure and finder.is_exhaustive):
        notes.append("The search stopped at its limit, so it may have missed a chain.")
    return chains, notes


def _numbered(chain: list[SymbolLocation]) -> list[SymbolLocation]:
    parents = (None, *(each.id for each in chain))
    return [each._replace(depth=n, parent=parents[n - 1]) for n, each in enumerate(chain, 1)]


def find_impact(
    snapshot: Snapshot, changed: Sequence[str], revision: str | None, limit: int
) -> Impact:
    """Each of `changed` is a file, a directory or a symbol."""
    store, subjects = snapshot.store, snapshot.subjects
    touched, python_subjects, notes = Touched(store), [], []
    for text in changed:
        try:
            if paths := _files_named(snapshot, text):
                for path in paths:
                    touched.add_change(FileChange(path))
            elif python := subjects.in_python(text):
                python_subjects.append(python)
            else:
                touched.add_symbols(subjects.symbols(text))
        except NothingFound as reason:
            notes.append(str(reason))
    if revision is not None:
        from cindex.query.impact.git_changes import changes_since

        for change in changes_since(store, revision):
            touched.add_change(change)

    def new_python_reach() -> "PythonReach":
        return subjects.linked.reach(python_subjects)

    analysis = ImpactAnalysis(
        store, snapshot.sources, snapshot.configuration, snapshot.filter, touched, new_python_reach
    )
    impact = analysis.run(limit)
    return impact._replace(notes=[*notes, *subjects.notes, *impact.notes])


def _files_named(snapshot: Snapshot, text: str) -> list[str]:
    """Empty if the text is meant as a symbol. A symbol wins over a file of the same bare name."""
    store = snapshot.store
    if names.parse_position(text) or snapshot.subjects.symbols_if_any(text):
        return []
    for path in map(os.path.realpath, (text, store.workspace.absolute(text))):
        if os.path.isfile(path):
            return [path]
        if os.path.isdir(path) and (below := files.indexed_below(store, path)):
            return below
    if "::" in text or not ("/" in text or text.endswith(_FILE_SUFFIXES)):
        return []
    with suppress(NothingFound):
        if linked := files.find_linked(store, text):
            return [linked.path]
    return [files.resolve_file(store, text).path]

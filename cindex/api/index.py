"""The public class `Index`. docs/python.md describes it, and docs/queries.md its queries."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from pathlib import Path
from typing import TypeVar

from cindex.api.notes import Checks, find_notes
from cindex.api.results import Results
from cindex.api.snapshot import Snapshot
from cindex.base.errors import CindexError
from cindex.model.symbols import READ, WRITE
from cindex.query import files
from cindex.query.descriptions import SymbolDescription
from cindex.query.filters import ResultFilter
from cindex.query.hierarchy import Hierarchy
from cindex.query.impact.result import Impact
from cindex.query.operators.steps import OperatorStep
from cindex.query.results import NothingFound, SymbolLocation, format_id, id_of_text
from cindex.query.trees import grow_tree
from cindex.store.database import Store
from cindex.workspace.checkout import Workspace

MAX_LIMIT = 10**6
SEARCH_LIMIT, SHOW_LIMIT, CHAIN_LIMIT, TREE_LIMIT, IMPACT_LIMIT = 30, 20, 20, 500, 500

_Result = TypeVar("_Result", SymbolLocation, SymbolDescription, OperatorStep)
_Locations = Results[SymbolLocation]
_File = str | os.PathLike[str]


class Index:
    """The index of a checkout. Get one from `cindex.open`.

    It holds nothing open, and may be shared between threads. Each call reads the index as it is
    then. A `name` is anything that the command line takes: a name with or without its scope and
    its parameters, FILE:LINE, FILE:LINE:COLUMN, or the `id` of an earlier result.
    """

    def __init__(
        self, workspace: Workspace, config: str | None = None, is_confined: bool = False
    ) -> None:
        """Not public. If `is_confined`, no answer has text from a file outside the checkout."""
        self._workspace, self._config, self._is_confined = workspace, config, is_confined
        self._filter = ResultFilter(workspace.root)

    def __repr__(self) -> str:
        return f"<cindex.Index of {self._workspace.root}>"

    def filtered(
        self,
        *,
        include: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
        kind: str | Iterable[str] = (),
    ) -> "Index":
        """The same index, with the filters `--in`, `--exclude` and `--kind` in place of its own."""
        narrowed = copy(self)
        lists = ([each] if isinstance(each, str) else [*each] for each in (include, exclude, kind))
        narrowed._filter = ResultFilter(self._workspace.root, *lists)
        return narrowed

    def definitions(self, name: str, *, limit: int | None = None) -> _Locations:
        """Where a symbol is defined."""
        return self._ask(lambda s: s.definitions(name), Checks((name,), unindexed_code=True), limit)

    def declarations(self, name: str, *, limit: int | None = None) -> _Locations:
        """Where a symbol is declared, or else where it is defined."""
        return self._ask(
            lambda s: s.declarations(name), Checks((name,), unindexed_code=True), limit
        )

    def references(
        self,
        name: str,
        *,
        reads: bool = False,
        writes: bool = False,
        text: bool = False,
        limit: int | None = None,
    ) -> _Locations:
        """Where a symbol is used, or only where it is read or written.

        `text` adds the places where the name is written in code that is not indexed.
        """
        access = (READ if reads else 0) | (WRITE if writes else 0)
        checks = Checks((name,), unindexed_code=not text)
        return self._ask(lambda s: s.references(name, text, access), checks, limit)

    def callers(
        self, name: str, depth: int = 1, *, direct: bool = False, limit: int | None = None
    ) -> _Locations:
        """Each call of a function, named after the caller. `direct` leaves out virtual dispatch."""

        def query(snapshot: Snapshot) -> list[SymbolLocation]:
            def expand(caller: SymbolLocation) -> list[SymbolLocation]:
                return snapshot.callers(caller.id or "", direct)

            return _tree(snapshot.callers(name, direct), expand, depth, limit)

        return self._ask(query, Checks((name,), unindexed_code=True, pointer_calls=True), limit)

    def callees(
        self, name: str, depth: int = 1, *, direct: bool = False, limit: int | None = None
    ) -> _Locations:
        """Each call in a function, named after the callee. `direct` leaves out virtual dispatch."""

        def query(snapshot: Snapshot) -> list[SymbolLocation]:
            def identified(calls: list[SymbolLocation]) -> list[SymbolLocation]:
                """A binding has no ID of its own, but its kernels need a parent."""
                return [c._replace(id=c.id or format_id(id_of_text(c.name))) for c in calls]

            def expand(call: SymbolLocation) -> list[SymbolLocation]:
                if call.kind not in ("binding", "operator"):
                    return identified(snapshot.callees(call.id or "", direct))
                return snapshot.narrow(snapshot.subjects.linked.kernels_called_at(call))

            found = snapshot.callees(name, direct)
            return _tree(identified(found) if depth > 1 else found, expand, depth, limit)

        return self._ask(query, Checks((name,)), limit)

    def includers(self, file: _File, depth: int = 1, *, limit: int | None = None) -> _Locations:
        """Each `#include` of a file, named after the including file."""

        def query(snapshot: Snapshot) -> list[SymbolLocation]:
            first_level = snapshot.includers(os.fspath(file))
            found = _tree(first_level, lambda each: snapshot.includers(each.file), depth, limit)
            path = files.resolve_file(snapshot.store, os.fspath(file)).path
            root = files.file_symbol(snapshot.store, path)
            found.roots = {format_id(root.id): root.name}
            return found

        return self._ask(query, Checks(), limit)

    def derived(
        self, name: str, depth: int | None = None, *, limit: int | None = None
    ) -> _Locations:
        """The derived classes or the overriding methods, by default at any depth."""
        _check_number("depth", depth)
        checks = Checks((name,), unindexed_code=True)
        return self._ask(lambda s: _with_edges(s.derived(name, depth)), checks, limit)

    def bases(self, name: str, depth: int | None = None, *, limit: int | None = None) -> _Locations:
        """The base classes or the overridden methods, by default at any depth."""
        _check_number("depth", depth)
        return self._ask(lambda s: _with_edges(s.bases(name, depth)), Checks((name,)), limit)

    def members(self, name: str, *, limit: int | None = None) -> _Locations:
        """What a class, an enum or a namespace declares itself."""
        return self._ask(lambda s: s.members(name), Checks((name,)), limit)

    def outline(self, file: _File, *, limit: int | None = None) -> _Locations:
        """What a file declares."""
        return self._ask(lambda s: s.outline(os.fspath(file)), Checks(), limit)

    def search(self, text: str, *, limit: int | None = None) -> _Locations:
        """The symbols whose names have the letters of `text` in order, the best first."""
        count = SEARCH_LIMIT if limit is None else limit
        return self._ask(lambda s: s.search(text, count), Checks(), count)

    def show(self, name: str, *, limit: int | None = None) -> Results[SymbolDescription]:
        """The signature, the documentation and the source of each definition."""
        count = SHOW_LIMIT if limit is None else limit
        return self._ask(
            lambda s: s.descriptions(name, count), Checks((name,), unindexed_code=True), count
        )

    def path(
        self,
        start: str,
        end: str,
        *,
        all: bool = False,
        direct: bool = False,
        limit: int | None = None,
    ) -> _Locations:
        """The functions of the shortest chain of calls, `start` first and `end` last.

        With `all`, up to `limit` chains follow one another. Each starts with the `depth` 1.
        """
        from cindex.api.walks import find_chains

        _check_number("limit", limit)
        wanted = (limit or CHAIN_LIMIT) if all else 1

        def query(snapshot: Snapshot) -> list[SymbolLocation]:
            count = wanted + 1 if all else 1  # One more tells whether the list is cut.
            chains, notes = find_chains(snapshot, start, end, count, direct)
            found = Results((c for chain in chains[:wanted] for c in chain), len(chains) > wanted)
            found.add_notes(notes)
            if found.is_cut:
                found.add_notes([f"There are more than {wanted:,} chains. `--limit` shows more."])
            return found

        return self._ask(query, Checks((start, end)), None)

    def impact(self, *changed: _File, diff: str | None = None, limit: int | None = None) -> Impact:
        """What a change of these files, directories or symbols affects.

        `diff` adds the changes that `git diff` shows for this revision or range.
        """
        from cindex.api.walks import find_impact

        _check_number("limit", limit)
        if not changed and diff is None:
            raise CindexError("No change is named.", "Give a file, a symbol, or --diff REV.")
        with self._snapshot() as snapshot:
            texts = [os.fspath(each) for each in changed]
            snapshot.refuse_positions_outside(texts)
            impact = find_impact(snapshot, texts, diff, limit or IMPACT_LIMIT)
            checks = Checks(
                symbols=tuple(filter(snapshot.subjects.symbols_if_any, texts)),
                unindexed_code=True,
                has_read_python=snapshot.subjects.has_read_python,
                unread_python=True,
            )
            impact.notes.extend(filter(None, find_notes(snapshot, checks)))
        return impact

    def operator(
        self, name: str, *, backend: str | None = None, limit: int | None = None
    ) -> Results[OperatorStep]:
        """The steps from a Python function to its kernels. `name` may be any of those steps."""

        def query(snapshot: Snapshot) -> list[OperatorStep]:
            snapshot.refuse_positions_outside([name])
            steps, notes = snapshot.operator(name, backend)
            found = Results(steps)
            found.add_notes(notes)
            return found

        return self._ask(query, Checks(), limit)

    @contextmanager
    def _snapshot(self) -> Iterator[Snapshot]:
        with Store.reading(self._workspace) as store:
            yield Snapshot(store, self._config, self._filter, self._is_confined)

    def _ask(
        self, query: Callable[[Snapshot], list[_Result]], checks: Checks, limit: int | None
    ) -> Results[_Result]:
        _check_number("limit", limit)
        with self._snapshot() as snapshot:
            try:
                snapshot.refuse_positions_outside(checks.symbols)
                answer = query(snapshot)
            except NothingFound as reason:
                answer = Results()
                answer.add_notes([str(reason)])
            found = answer if isinstance(answer, Results) else Results(answer)
            if not found and not found.notes:
                hint = " The filters may have left something out." if self._filter else ""
                found.add_notes([f"Nothing found.{hint}"])
            if limit and len(found) > limit:
                found.is_cut, found[limit:] = True, []
                found.add_notes([_cut_note(limit)])
            found.roots = found.roots or snapshot.subjects.names_by_id(checks.symbols)
            checks = checks._replace(
                pointer_calls=checks.pointer_calls and not found,
                has_read_python=snapshot.subjects.has_read_python,
                unread_python=_may_lack_python(found),
            )
            generation = snapshot.store.generation
            found.add_notes(filter(None, map(snapshot.ask_build_for, checks.symbols)))
            found.add_notes(snapshot.subjects.notes, lambda: self._notes(checks, generation))
        return found

    def _notes(self, checks: Checks, generation: str | None) -> list[str]:
        with self._snapshot() as snapshot:
            notes = list(filter(None, find_notes(snapshot, checks)))
            if snapshot.store.generation not in (generation, None):
                notes.append("The index has been updated since this answer was given.")
        return notes


def open_checkout(root: _File | None, config: str | None) -> Index:
    workspace = Workspace.nearest(Path.cwd()) if root is None else Workspace.at(Path(root))
    index = Index(workspace, config)
    with index._snapshot():  # Fail now, and not at the first query.
        return index


def _tree(
    first_level: list[SymbolLocation],
    expand: Callable[[SymbolLocation], list[SymbolLocation]],
    depth: int,
    limit: int | None,
) -> _Locations:
    _check_number("depth", depth)
    if depth == 1:
        return Results(first_level)

    def children(result: SymbolLocation) -> list[SymbolLocation]:
        with suppress(NothingFound):
            return expand(result)
        return []

    found = Results(*grow_tree(first_level, children, depth, limit or TREE_LIMIT))
    found.add_notes([_cut_note(len(found))] if found.is_cut else [])
    return found


def _with_edges(hierarchy: Hierarchy) -> _Locations:
    found = Results(hierarchy.results)
    found.edges = hierarchy.edges
    return found


def _may_lack_python(found: Sequence[object]) -> bool:
    """Whether a Python file or a schema that could not be read may explain what is missing."""
    if steps := [each for each in found if isinstance(each, OperatorStep)]:
        return all(each.role != "kernel" for each in steps)
    uses = (
        each for each in found if isinstance(each, SymbolLocation) and "reference" in each.roles
    )
    return not found or any(each.language == "python" for each in uses)


def _cut_note(count: int) -> str:
    return f"The output is cut at {count:,} of the results. `--limit` shows more."


def _check_number(name: str, value: int | None) -> None:
    if value is not None and not 0 < value <= MAX_LIMIT:
        raise CindexError(f"The {name} cannot be {value}.", f"Give a number from 1 to {MAX_LIMIT}.")

"""What a header uses but doesn't include, read off the index with no parsing."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial, reduce
from operator import or_
from pathlib import Path
from typing import NamedTuple

from cindex.index.donors.graph import Files, Graph, as_set
from cindex.index.roles import DEFINES, REFERS
from cindex.index.store import Store

_RECORDS = ("class", "struct", "union")
# A forward declaration is not enough for a variable, a member, a base or `sizeof`.
_BY_VALUE = re.compile(
    r"(?:^|[{;])[ \t]*(?:(?:const|mutable|struct|union) +|\w+::)*(\w+) +\w+ *(?=[;,=\[{])"
    r"|\b(?:public|protected|private)[ \t]+(?:\w+::)*(\w+)"
    r"|\bsizeof ?\((?:struct )?(\w+)\)",
    re.MULTILINE,
)
# `friend class A;` and `struct A *a;` declare A if nothing else has.
_INTRODUCED = re.compile(r"\b(?:class|struct|union)\s+(\w+)")


class Need(NamedTuple):
    providers: Files
    """Any one of them will do."""
    is_macro: bool


class _Symbol(NamedTuple):
    name: str
    kind: str
    declared_in: Files
    defined_in: Files


class _Records(NamedTuple):
    """How a header's text names classes, which the index doesn't say."""

    by_value: set[str]
    introduced: set[str]


class Needs:
    def __init__(self, store: Store, graph: Graph, headers: set[int]) -> None:
        self._graph = graph
        self._records: dict[int, _Records] = {}
        self.of_view: dict[int, set[Need]] = {
            view: set() for view, file in graph.file_of.items() if file in headers
        }
        """What the header's own text uses, and nothing that it has included by then declares."""
        symbol = cache(partial(self._read_symbol, store))
        for view, needs in self.of_view.items():
            first_uses = store.rows(
                """SELECT min(line), symbol FROM occurrences WHERE view = ? AND role & ?
                   GROUP BY symbol ORDER BY 1""",
                *(view, REFERS),
            )
            needs.update(self._unmet(view, [(line, symbol(id)) for line, id in first_uses]))
        self._of_file: dict[int, set[Need]] = {}
        for view, needs in sorted(self.of_view.items(), key=lambda pair: -len(pair[1])):
            self._of_file[graph.file_of[view]] = needs  # Its most modest view comes last.
        self._needy = as_set(file for file, needs in self._of_file.items() if needs)

    def unmet(self, view: int, given: Files, before: Sequence[int] = ()) -> set[Need]:
        """What is still lacking if the header is parsed after the files `before`."""
        graph, header = self._graph, self._graph.file_of[view]
        lacking: set[Need] = set()
        pending = [header, *reversed(before)]
        while pending:
            file = pending.pop()
            if given >> file & 1:
                continue
            if file == header:
                needs, targets = self.of_view[view], [d.target for d in graph.directives[view]]
            elif graph.closure[file] & self._needy & ~given:
                needs, targets = self._of_file.get(file, set()), list(graph.targets[file])
            else:
                given |= graph.closure[file]
                continue
            lacking.update(need for need in needs if not need.providers & given)
            given |= 1 << file
            pending += reversed(targets)
        return lacking

    def _read_symbol(self, store: Store, id: int) -> _Symbol:
        name, kind = store.row("SELECT name, kind FROM symbols WHERE id = ?", id) or ("", "")
        files: dict[bool, set[int]] = defaultdict(set)
        for view, role in store.rows(
            "SELECT view, role FROM occurrences WHERE symbol = ? AND role < ?",
            id,
            REFERS,
        ):
            files[bool(role & DEFINES)].add(self._graph.file_of[view])
        return _Symbol(name, kind, as_set(files[False] | files[True]), as_set(files[True]))

    def _unmet(self, view: int, first_uses: list[tuple[int, _Symbol]]) -> Iterator[Need]:
        """Only includes above a use count: `#ifdef __GLIBC__` may guard the one that defines it."""
        file, below = self._graph.file_of[view], self._graph.directives[view][::-1]
        included = 1 << file
        # A call in a template refers to every overload in sight, and needs just one.
        by_name: dict[str, list[Files]] = defaultdict(list)
        for _, symbol in first_uses:
            if symbol.kind == "function":
                by_name[symbol.name].append(symbol.declared_in)
        for line, (name, kind, declared_in, defined_in) in first_uses:
            while below and below[-1].line < line:
                included |= self._graph.closure[below.pop().target]
            if kind == "function":
                declared_in = 0 if name.startswith("operator") else reduce(or_, by_name[name])
            if not declared_in or defined_in & included:
                continue
            if defined_in and kind in _RECORDS and name in self._records_in(file).by_value:
                yield Need(defined_in, is_macro=False)
            elif not declared_in & included and (
                kind not in _RECORDS or name not in self._records_in(file).introduced
            ):
                yield Need(declared_in, kind == "macro")

    def _records_in(self, file: int) -> _Records:
        if file not in self._records:
            try:
                text = Path(self._graph.paths[file]).read_text("latin-1")
            except OSError:
                text = ""
            by_value = set(map("".join, _BY_VALUE.findall(text)))
            self._records[file] = _Records(by_value, set(_INTRODUCED.findall(text)))
        return self._records[file]

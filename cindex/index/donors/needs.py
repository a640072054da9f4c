"""What a header uses but doesn't include, read off the index with no parsing."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from pathlib import Path
from typing import NamedTuple

from cindex.index.donors.graph import Files, Graph, as_set
from cindex.index.facts import Role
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
        """What the header's own text uses, and nothing that it includes declares."""
        used = {
            view: store.column(
                "SELECT DISTINCT symbol FROM occurrences WHERE view = ? AND role & ?",
                view,
                int(Role.REFERENCE),
            )
            for view in self.of_view
        }
        symbols = {id: self._read_symbol(store, id) for id in set().union(*used.values())}
        for view, ids in used.items():
            self.of_view[view].update(self._unmet(graph.file_of[view], [symbols[id] for id in ids]))
        self._of_file: dict[int, set[Need]] = {}
        for view, needs in sorted(self.of_view.items(), key=lambda pair: -len(pair[1])):
            self._of_file[graph.file_of[view]] = needs  # Its most modest view comes last.
        self._needy = as_set(file for file, needs in self._of_file.items() if needs)

    def unmet(self, view: int, given: Files, before: Sequence[int] = ()) -> set[Need]:
        """What is still lacking if the header is parsed after the files `before`."""
        header, closure = self._graph.file_of[view], self._graph.closure
        lacking: set[Need] = set()
        stack: list[tuple[int | None, Iterator[int]]] = [(None, iter([*before, header]))]
        while stack:
            file, rest = stack[-1]
            target = next(rest, None)
            if target is None:
                stack.pop()
                needs = self.of_view[view] if file == header else self._of_file.get(file or 0, ())
                lacking.update(need for need in needs if not need.providers & given)
            elif target == header and file is None:
                given |= 1 << header
                stack.append((header, (each.target for each in self._graph.directives[view])))
            elif not closure[target] & self._needy & ~given:
                given |= closure[target]
            elif not given >> target & 1:
                given |= 1 << target
                stack.append((target, iter(self._graph.targets[target])))
        return lacking

    def _read_symbol(self, store: Store, id: int) -> _Symbol:
        name, kind = store.row("SELECT name, kind FROM symbols WHERE id = ?", id) or ("", "")
        files: dict[bool, set[int]] = defaultdict(set)
        for view, role in store.rows(
            "SELECT view, role FROM occurrences WHERE symbol = ? AND role < ?",
            id,
            int(Role.REFERENCE),
        ):
            files[bool(role & Role.DEFINITION)].add(self._graph.file_of[view])
        return _Symbol(name, kind, as_set(files[False] | files[True]), as_set(files[True]))

    def _unmet(self, file: int, symbols: list[_Symbol]) -> Iterator[Need]:
        included = self._graph.closure[file]
        # A call in a template refers to every overload in sight, and needs just one.
        by_name: dict[str, list[Files]] = defaultdict(list)
        for symbol in symbols:
            if symbol.kind == "function":
                by_name[symbol.name].append(symbol.declared_in)
        for name, kind, declared_in, defined_in in symbols:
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

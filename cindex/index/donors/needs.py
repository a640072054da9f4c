"""What a header uses but doesn't include, read off the index with no parsing."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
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


class Need(NamedTuple):
    providers: Files
    """Any one of them will do."""
    is_macro: bool


class _Symbol(NamedTuple):
    name: str
    kind: str
    declared_in: Files
    defined_in: Files


class Needs:
    def __init__(self, store: Store, graph: Graph, headers: set[int]) -> None:
        self._graph = graph
        self._by_value: dict[int, set[str]] = {}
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
            if declared_in and not declared_in & included:
                yield Need(declared_in, kind == "macro")
            elif (
                kind in _RECORDS
                and defined_in
                and not defined_in & included
                and name in self._used_by_value(file)
            ):
                yield Need(defined_in, is_macro=False)

    def _used_by_value(self, file: int) -> set[str]:
        if file not in self._by_value:
            self._by_value[file] = set()
            with suppress(OSError):
                text = Path(self._graph.paths[file]).read_text("latin-1")
                self._by_value[file].update(map("".join, _BY_VALUE.findall(text)))
        return self._by_value[file]

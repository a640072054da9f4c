"""The units that could lend a header their flags, and the way by which one reaches it."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from cindex.commands import Entry
from cindex.index.donors.graph import Directive, Graph
from cindex.index.donors.needs import Needs
from cindex.index.store import Store
from cindex.sources import shared_depth


@dataclass(frozen=True)
class Unit:
    file: str
    folder: str
    stem: str
    parses: tuple[int, ...]
    """Its own, and then those of its prefixes."""
    roots: tuple[int, ...]
    """Its forced includes, and last its source."""
    is_cuda: bool
    trust: tuple[bool, bool, bool]
    """Whether it is the host's pass, is listed by the build, and parsed cleanly."""


class Step(NamedTuple):
    """A file that is open when a header is reached."""

    file: int
    line: int
    """That of the `#include` that leads on."""
    before: list[Directive]


class Units:
    def __init__(self, store: Store, graph: Graph, entries: Mapping[str, Entry]) -> None:
        self._graph = graph
        self._shared_depth = cache(shared_depth)
        self._views: dict[int, list[int]] = defaultdict(list)
        self._parses: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for parse, view in store.rows("SELECT parse, view FROM parse_views"):
            self._views[parse].append(view)
            self._parses[graph.file_of[view]].append((parse, view))
        self._by_stem: dict[str, list[Unit]] = defaultdict(list)
        self._best_of_parse: dict[int, Unit] = {}
        for unit in sorted(self._read(store, entries), key=lambda unit: unit.trust):
            self._by_stem[unit.stem].append(unit)
            self._best_of_parse.update(dict.fromkeys(unit.parses, unit))

    def donor(self, header: int, needs: Needs) -> tuple[Unit, int] | None:
        """The best of the units that include `header`, and the view that it has of it."""
        path = self._graph.paths[header]
        folder, stem, is_cuda = os.path.dirname(path), _stem(path), path.endswith((".cuh", ".cu.h"))
        views = dict(self._parses[header])
        choices = [
            (self._best_of_parse[p], v) for p, v in views.items() if p in self._best_of_parse
        ]
        choices += [(u, views[p]) for u in self._by_stem[stem] for p in u.parses if p in views]

        def rank(choice: tuple[Unit, int]) -> tuple[object, ...]:
            unit, view = choice
            suits = unit.is_cuda or not is_cuda, unit.trust, -len(needs.of_view[view])
            # CUDA takes longer to open, so it is the second choice for other headers.
            nearness = unit.stem == stem, not unit.is_cuda, self._shared_depth(unit.folder, folder)
            return *suits, *nearness, unit.file

        return max(choices, key=rank, default=None)

    def way_to(self, header: int, unit: Unit) -> list[Step]:
        """The files that are open when `unit` first enters `header`, outermost first."""
        graph = self._graph
        view_of = {graph.file_of[v]: v for parse in unit.parses for v in self._views[parse]}
        entered: set[int] = set()
        roots = [Directive(0, '"', root) for root in unit.roots]
        stack = [(0, roots, 0)]  # A file, its directives, and how many of them are done.
        while stack:
            file, directives, done = stack.pop()
            if done == len(directives):
                continue
            stack.append((file, directives, done + 1))
            target = directives[done].target
            if target == header:
                return [Step(at, all[n - 1].line, all[: n - 1]) for at, all, n in stack[1:]]
            if target not in entered and graph.reaches(target, header):
                entered.add(target)
                stack.append((target, graph.directives[view_of.get(target, 0)], 0))
        return []

    def _read(self, store: Store, entries: Mapping[str, Entry]) -> Iterator[Unit]:
        parents = dict(store.rows("SELECT id, parent FROM parses"))
        for path, is_device, is_inferred, parse, roots, has_errors in store.rows(
            """SELECT path, is_device, is_inferred, parse, roots,
                      parse IN (SELECT parse FROM errors)
               FROM units JOIN parses ON parse = parses.id ORDER BY path"""
        ):
            if not (entry := entries.get(store.absolute(path))):
                continue
            parses = [parse]
            while parents[parses[-1]]:
                parses.append(parents[parses[-1]])
            root_ids = (self._graph.ids.get(store.workspace.absolute(r)) for r in json.loads(roots))
            yield Unit(
                file=entry.file,
                folder=os.path.dirname(entry.file),
                stem=_stem(entry.file),
                parses=tuple(parses),
                roots=tuple(filter(None, root_ids)),
                is_cuda=entry.language == "cuda",
                trust=(not is_device, not is_inferred, not has_errors),
            )


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]

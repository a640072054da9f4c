"""The units that could lend a header their flags, and the way by which one reaches it."""

import os
from collections import ChainMap, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import NamedTuple

from cindex.model.commands import CompileCommand
from cindex.outputs.headers.include_graph import Directive, Graph
from cindex.outputs.headers.required_includes import Needs
from cindex.scan.source_files import shared_depth
from cindex.store.database import Store
from cindex.store.parses import parses_by_variant, variants_of_parse, with_ancestors
from cindex.store.units import all_units, roots_by_parse


@dataclass(frozen=True)
class Unit:
    file: str
    directory: str
    stem: str
    command: str
    """A digest of its commands, and which of them parsed."""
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
    def __init__(self, store: Store, graph: Graph, entries: Mapping[str, CompileCommand]) -> None:
        self._store, self._graph = store, graph
        self._shared_depth = cache(shared_depth)
        self._views_in = lru_cache(maxsize=256)(partial(variants_of_parse, store))
        self._by_stem: dict[str, list[Unit]] = defaultdict(list)
        self._best_of_parse: dict[int, Unit] = {}
        for unit in sorted(self._read(store, entries), key=lambda unit: unit.trust):
            self._by_stem[unit.stem].append(unit)
            self._best_of_parse.update(dict.fromkeys(unit.parses, unit))
        self._shortlist = _Shortlist(self._best_of_parse)

    def donor(self, header: int, needs: Needs) -> tuple[Unit, int] | None:
        """The best of the units that include `header`, and the view that it has of it."""
        path = self._graph.paths[header]
        directory, stem, is_cuda = (
            os.path.dirname(path),
            _stem(path),
            path.endswith((".cuh", ".cu.h")),
        )
        readers = parses_by_variant(self._store, header)
        best = [
            (parse, view)
            for view, parses in readers.items()
            for parse in self._shortlist.of(parses, directory, stem, is_cuda)
        ]
        choices = [(self._best_of_parse[parse], view) for parse, view in sorted(best)]
        choices += [
            (unit, view)
            for unit in self._by_stem[stem]
            for parse in unit.parses
            for view, parses in readers.items()
            if parse in parses
        ]

        def rank(choice: tuple[Unit, int]) -> tuple[object, ...]:
            unit, view = choice
            suits = unit.is_cuda or not is_cuda, unit.trust, -len(needs.of_view[view])
            # CUDA takes longer to open, so it is the second choice for other headers.
            nearness = (
                unit.stem == stem,
                not unit.is_cuda,
                self._shared_depth(unit.directory, directory),
            )
            return *suits, *nearness, unit.file

        return max(choices, key=rank, default=None)

    def way_to(self, header: int, unit: Unit) -> list[Step]:
        """The files that are open when `unit` first enters `header`, outermost first."""
        graph = self._graph
        view_of = ChainMap(*map(self._views_in, reversed(unit.parses)))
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
                stack.append((target, graph.directives(view_of.get(target, 0)), 0))
        return []

    def _read(self, store: Store, entries: Mapping[str, CompileCommand]) -> Iterator[Unit]:
        roots = roots_by_parse(store)
        for stored in all_units(store):
            if not stored.parse or not (entry := entries.get(stored.key.path)):
                continue
            root_ids = map(self._graph.ids.get, roots[stored.parse])
            yield Unit(
                file=entry.file,
                directory=os.path.dirname(entry.file),
                stem=_stem(entry.file),
                command=f"{stored.state.commands_digest} {stored.choice}",
                parses=tuple(with_ancestors(store, stored.parse)),
                roots=tuple(filter(None, root_ids)),
                is_cuda=entry.language == "cuda",
                trust=(
                    not stored.key.is_device,
                    not stored.state.is_inferred,
                    not stored.has_errors,
                ),
            )


class _Shortlist:
    """Narrows parses down in the order of `Units.donor`'s ranks, a whole set at a time.

    A common header is in thousands, and ranking each of them would take seconds.
    """

    def __init__(self, units: Mapping[int, Unit]) -> None:
        self._units = units
        self._all, self._cuda = set(units), {p for p, unit in units.items() if unit.is_cuda}
        self._not_cuda = self._all - self._cuda
        self._trusted = [{p for p, unit in units.items() if unit.trust[n]} for n in range(3)]
        self._named: dict[str, set[int]] = defaultdict(set)
        self._under: dict[str, set[int]] = defaultdict(set)
        for parse, unit in units.items():
            self._named[unit.stem].add(parse)
            for directory in _and_above(unit.directory):
                self._under[directory].add(parse)

    def of(self, parses: set[int], directory: str, stem: str, is_cuda: bool) -> list[int]:
        """Those of the best unit."""
        parses = parses & self._all
        suited = [self._cuda] if is_cuda else []
        near = [self._under[each] for each in _and_above(directory)]
        for preferred in (*suited, *self._trusted, self._named[stem], self._not_cuda, *near):
            parses = parses & preferred or parses
        last = max((self._units[parse].file for parse in parses), default=None)
        return [parse for parse in parses if self._units[parse].file == last]


@lru_cache(maxsize=4096)
def _and_above(directory: str) -> tuple[str, ...]:
    parent = os.path.dirname(directory)
    return () if parent == directory else (directory, *_and_above(parent))


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]

"""Picks the representative translation unit of a header: the includer whose flags it gets.

Macros can make a header parse differently in each unit. Each distinct result is a *variant*.
"""

import os
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import compress
from typing import NamedTuple

from cindex.model.commands import CompileCommand
from cindex.outputs.headers.include_graph import StoredIncludeGraph
from cindex.outputs.headers.required_includes import RequiredIncludes
from cindex.scan.suffixes import HEADER_LANGUAGES
from cindex.store.database import FileID, Store, VariantID
from cindex.store.includes import ResolvedInclude
from cindex.store.parses import parses_by_variant, variants_of_parse, with_ancestors
from cindex.store.units import all_units, roots_by_parse

_RELIABILITY_TRAITS = ("not a CUDA device pass", "listed by the build", "no errors")


class CandidateUnit(NamedTuple):
    path: str
    command_key: str  # Changes with the unit's flags, and so invalidates cached results.
    parses: list[int]
    """The id of the unit's own parse, then those of the precompiled headers (PCHs) that it used."""
    roots: list[FileID]  # The files that `-include` names, and last the source.
    is_cuda: bool
    reliability: tuple[bool, bool, bool]  # Whether the unit has each of `_RELIABILITY_TRAITS`.


class IncludeFrame(NamedTuple):
    """One file of the include stack at the point where a header is entered."""

    file: FileID
    line: int  # The line of the `#include` that leads to the header.
    earlier_includes: list[ResolvedInclude]


class RepresentativeUnits:
    """Numbers the units and groups them by trait, such as "no errors" or a directory above them.

    A choice then intersects sets of numbers. Ranking thousands of units would take seconds.
    """

    def __init__(
        self, store: Store, graph: StoredIncludeGraph, entries: list[CompileCommand]
    ) -> None:
        self._store, self._graph = store, graph
        self._variants_of_parse = lru_cache(maxsize=256)(partial(variants_of_parse, store))
        self._units = sorted(self._read_units(entries), key=lambda unit: unit.reliability)
        self._units_with_trait: dict[str, set[int]] = defaultdict(set)
        self._unit_of_parse: dict[int, int] = {}
        """Of the units that share a PCH, this keeps the last, which is the most reliable."""
        for number, unit in enumerate(self._units):
            self._unit_of_parse.update(dict.fromkeys(unit.parses, number))
            traits = [*compress(_RELIABILITY_TRAITS, unit.reliability), *_path_traits(unit.path)]
            for trait in (*traits, "CUDA" if unit.is_cuda else "not CUDA"):
                self._units_with_trait[trait].add(number)

    def choose(
        self, header: FileID, required: RequiredIncludes
    ) -> tuple[CandidateUnit, VariantID] | None:
        """Return the best unit that includes `header`, and the header's variant in that unit."""
        path, parses = self._graph.paths[header], parses_by_variant(self._store, header)
        stem, *directories = _path_traits(path)
        includers = {variant: self._units_of(each, stem) for variant, each in parses.items()}
        if not (best := set[int]().union(*includers.values())):
            return None
        if HEADER_LANGUAGES.get(os.path.splitext(path)[1]) == "cuda" or path.endswith(".cu.h"):
            best = self._prefer(best, ["CUDA"])
        best = self._prefer(best, _RELIABILITY_TRAITS)
        # Prefer the units in which the header relies least on files that were included earlier.
        variants = [variant for variant, units in includers.items() if not best.isdisjoint(units)]
        fewest = min(len(required.by_variant[variant]) for variant in variants)
        variants = [variant for variant in variants if len(required.by_variant[variant]) == fewest]
        best &= set[int]().union(*(includers[variant] for variant in variants))
        best = self._prefer(best, [stem, "not CUDA", *directories])  # CUDA is slower to open.
        unit = max((self._units[number] for number in sorted(best)), key=lambda unit: unit.path)
        return unit, min(each for each in variants if parses[each].intersection(unit.parses))

    def _units_of(self, parses: set[int], stem: str) -> set[int]:
        """Return a unit for each parse, plus all units with this stem that use any of `parses`."""
        units = set(map(self._unit_of_parse.__getitem__, self._unit_of_parse.keys() & parses))
        same_stem = self._units_with_trait[stem]
        return units | {each for each in same_stem if parses.intersection(self._units[each].parses)}

    def _prefer(self, units: set[int], traits: Iterable[str]) -> set[int]:
        """Keep the units that have each trait in turn. Skip a trait that none of them has."""
        for trait in traits:
            if narrowed := units & self._units_with_trait[trait]:
                units = narrowed
        return units

    def include_stack(self, header: FileID, unit: CandidateUnit) -> list[IncludeFrame]:
        """Return the files that are open when `unit` first enters `header`, outermost first."""
        graph = self._graph
        variants = ChainMap(*map(self._variants_of_parse, reversed(unit.parses)))
        entered: set[FileID] = set()
        # Each item has a file, its includes, and the position of the include being followed.
        # The first item stands for the command line: a file with id 0 that "includes" the roots.
        stack = [(0, [ResolvedInclude(0, '"', root) for root in unit.roots], -1)]
        while stack:
            file, includes, position = stack.pop()
            position += 1
            if position == len(includes):
                continue
            stack.append((file, includes, position))
            target = includes[position].target
            if target == header:
                return [IncludeFrame(id, each[at].line, each[:at]) for id, each, at in stack[1:]]
            if target not in entered and graph.reaches(target, header):
                entered.add(target)
                stack.append((target, graph.includes_in_variant(variants.get(target, 0)), -1))
        return []

    def _read_units(self, entries: list[CompileCommand]) -> Iterator[CandidateUnit]:
        entry_of_source = {entry.file: entry for entry in entries}
        roots, ids = roots_by_parse(self._store), self._graph.ids
        for unit in all_units(self._store):
            key, state = unit.key, unit.state
            if unit.parse and key.path in entry_of_source:
                yield CandidateUnit(
                    path=key.path,
                    command_key=f"{state.commands_digest} {unit.choice}",
                    parses=with_ancestors(self._store, unit.parse),
                    roots=[ids[root] for root in roots[unit.parse] if root in ids],
                    is_cuda=entry_of_source[key.path].language == "cuda",
                    reliability=(not key.is_device, not state.is_inferred, not unit.has_errors),
                )


def _path_traits(path: str) -> list[str]:
    """Return the file's stem (its name up to a dot), then its directories, the nearest first."""
    traits = [f"stem {os.path.basename(path).partition('.')[0]}"]
    while path := path.rpartition("/")[0]:
        traits.append(path)
    return traits

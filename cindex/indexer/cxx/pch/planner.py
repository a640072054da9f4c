"""Plans a tree of precompiled headers (PCHs). Each adds headers that all units below it can use.

The planner drafts a PCH for each cluster of units that shares more code than its parent cluster.
It keeps the drafts that save the most, and limits the length of a chain (a PCH and its ancestors).
Costs and savings are weights: 1 is about 2 ms of parsing, and is one bit of a `WeightedFileSet`.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from cindex.indexer.cxx.pch.clusters import Cluster, build_cluster_tree
from cindex.indexer.cxx.pch.include_order import IncludeOrder
from cindex.indexer.cxx.pch.scanned_file import ScannedFile
from cindex.indexer.cxx.pch.unit_includes import (
    UnitIncludes,
    UnitSet,
    WeightedFileSet,
    unit_indices,
)
from cindex.indexer.cxx.search_path import Origin
from cindex.model.facts import ParseResult

_MAX_CHAIN_LENGTH = 8  # Each level doubles clang's record of the ranges that `#if` skipped.
_MAX_DRAFT_DEPTH = 100
# The overhead of a PCH. Each unit pays too, because clang looks a name up in every PCH of a chain.
_COST_PER_PCH, _COST_PER_UNIT = 30, 5
_FAILURES_UNTIL_BROKEN = 6


@dataclass(eq=False)
class PlannedPch:
    units: UnitSet
    """The units that use this PCH or one of its descendants."""
    headers: list[ScannedFile] = field(default_factory=list)
    weight: int = 0
    """The cost of parsing what `headers` add to the parent PCH."""
    children: list["PlannedPch"] = field(default_factory=list)

    @property
    def direct_units(self) -> UnitSet:
        """The units that use none of the children."""
        return self.units - sum(child.units for child in self.children)  # Disjoint subsets.


class _PchDraft(NamedTuple):
    """A planned PCH with all files that it and its ancestors read, as a set and as a bit set."""

    pch: PlannedPch
    files: set[ScannedFile]
    bits: WeightedFileSet


class PchPlanner:
    def __init__(self, includes: UnitIncludes) -> None:
        self._includes, self._prediction = includes, includes.prediction
        self._graph = includes.prediction.graph
        self._includer_counts = Counter(e.target for edges in self._graph.values() for e in edges)
        self._failed_headers: set[ScannedFile] = set()
        self._failure_counts: Counter[str] = Counter()
        self._broken: WeightedFileSet = 0  # The files that no PCH may include, even indirectly.

    def plan(self, units: UnitSet, roots: Sequence[ScannedFile], chain_length: int) -> PlannedPch:
        """Plans PCHs on a chain that has read `roots`. The returned node stands for that chain."""
        start = [*self._prediction.forced_includes, *roots]
        files = set(IncludeOrder(self._graph, start).files)
        top = _PchDraft(PlannedPch(units), files, self._includes.closure_of_all(start))
        # The first PCH of a chain also saves its units from parsing the forced includes.
        forced_weight = 0 if chain_length else top.bits.bit_count()
        self._add_children(top, _MAX_CHAIN_LENGTH - chain_length, forced_weight)
        return top.pch

    def record_failure(self, pch: PlannedPch, result: ParseResult) -> bool:
        """Notes the errors of a PCH, and tells whether a new plan can avoid them.

        No PCH lists a failed header again, but one may include it indirectly, as it may just need
        another header first. A file that keeps failing, or has a missing include, counts as broken.
        """
        failed = [h for line, h in enumerate(pch.headers, 1) if line in result.includes_with_errors]
        self._failed_headers.update(failed)
        self._failure_counts.update({error.path for error in result.errors if error.path})
        for error in result.errors:
            keeps_failing = self._failure_counts[error.path] >= _FAILURES_UNTIL_BROKEN
            if error.path and (keeps_failing or error.is_missing_file):
                self._broken |= self._includes.bits(self._prediction.file(error.path))
        return bool(failed)

    def _add_children(self, parent: _PchDraft, levels: int, extra_weight: int = 0) -> None:
        """Adds up to `levels` of PCHs, until the units left over have too little to share."""
        while levels > 0 and (units := parent.pch.direct_units).bit_count() > 1:
            weights = self._includes.shared_weights(units, parent.files, self._broken)
            draft = self._draft(units, parent)
            draft.pch.weight += extra_weight
            self._draft_children(draft, build_cluster_tree(units, weights), _MAX_DRAFT_DEPTH)
            if not (children := _select_profitable(draft.pch, levels)):
                break
            parent.pch.children += children
            for child in children:
                self._extend_subtree(child, parent, levels - 1)

    def _extend_subtree(self, pch: PlannedPch, parent: _PchDraft, levels: int) -> None:
        """Plans more PCHs below a selected PCH, for the units whose drafts were not selected."""
        added = IncludeOrder(self._graph, pch.headers, already_read=parent.files).files
        bits = parent.bits | self._includes.closure_of_all(pch.headers)
        draft = _PchDraft(pch, parent.files.union(added), bits)
        for child in pch.children:
            self._extend_subtree(child, draft, levels - 1)
        self._add_children(draft, levels)

    def _draft_children(self, parent: _PchDraft, cluster: Cluster, levels: int) -> None:
        """Drafts a PCH for each subcluster that shares enough code beyond what `cluster` shares."""
        pending = list(cluster.children) if levels else []
        while pending:
            subcluster = pending.pop()
            extra_weight = subcluster.shared_code.bit_count() - cluster.shared_code.bit_count()
            if (subcluster.units.bit_count() - 1) * extra_weight > _COST_PER_PCH:
                child = self._draft(subcluster.units, parent)
                if child.pch.headers:
                    self._draft_children(child, subcluster, levels - 1)
                    parent.pch.children.append(child.pch)
                    continue
            pending += subcluster.children

    def _draft(self, units: UnitSet, parent: _PchDraft) -> _PchDraft:
        """Drafts a PCH with every header that all these units can use on top of the parent."""
        pch, read, visited = PlannedPch(units), set(parent.files), set()

        def add_includes_of(file: ScannedFile, is_source: bool = False) -> None:
            has_omitted = False  # Whether a header above was left out of the PCH.
            for index, header in self._graph.get(file, ()):
                if file.segments[index].ends_after_code:
                    return  # A header that is included after code is likely to depend on that code.
                # A header with one includer is likely to depend on the includes above it.
                is_blocked = has_omitted and not is_source and self._includer_counts[header] == 1
                if header not in read and header not in visited and not is_blocked:
                    visited.add(header)
                    if self._can_add(header, read, units):
                        pch.headers.append(header)
                        read.update(IncludeOrder(self._graph, [header], already_read=read).files)
                    elif header.origin is Origin.PROJECT:
                        add_includes_of(header)
                has_omitted |= header.is_guarded and header not in read

        # Take headers from both the first and the last unit's source: one alone may include a
        # header only after its own code, or in an order that conflicts with the other units.
        first, last = next(unit_indices(units)), units.bit_length() - 1
        for index in first, last:
            add_includes_of(self._includes.sources[index], is_source=True)
        bits = parent.bits | self._includes.closure_of_all(pch.headers)
        pch.weight = (bits ^ parent.bits).bit_count()
        return _PchDraft(pch, read, bits)

    def _can_add(self, header: ScannedFile, read: set[ScannedFile], units: UnitSet) -> bool:
        ineligible_units = units & ~self._includes.eligible_units.get(header, 0)
        return (
            not ineligible_units
            and header in self._prediction.spellings
            and header not in self._failed_headers
            and not self._includes.closure(header) & self._broken
            and not self._includes.conflicts(header, read, units)
        )


def _select_profitable(top: PlannedPch, levels: int) -> list[PlannedPch]:
    """Selects the drafts that save the most, in chains of at most `levels`.

    The children of a draft that is dropped inherit its headers and its weight.
    """

    @cache
    def best_saving(pch: PlannedPch, inherited: int, levels: int) -> tuple[int, bool]:
        """The most that a subtree can save, and whether that saving keeps `pch` itself."""
        if levels <= 0:
            return 0, False
        weight, users = inherited + pch.weight, pch.units.bit_count()
        if_dropped = sum(best_saving(child, weight, levels)[0] for child in pch.children)
        if_kept = (users - 1) * weight - _COST_PER_PCH - users * _COST_PER_UNIT
        if_kept += sum(best_saving(child, 0, levels - 1)[0] for child in pch.children)
        return max(if_kept, if_dropped), if_kept > if_dropped

    def select(
        pch: PlannedPch, headers: list[ScannedFile], inherited: int, levels: int
    ) -> list[PlannedPch]:
        headers, weight = headers + pch.headers, inherited + pch.weight
        _, is_kept = best_saving(pch, inherited, levels)
        if not is_kept:
            return [p for child in pch.children for p in select(child, headers, weight, levels)]
        children = [p for child in pch.children for p in select(child, [], 0, levels - 1)]
        return [PlannedPch(pch.units, headers, weight, children)]

    return select(top, [], 0, levels)

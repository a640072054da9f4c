"""Plans and checks precompiled headers (PCHs) for translation units with one compile command."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from cindex.indexer.cxx.header_names import decode_header_names
from cindex.indexer.cxx.pch.cache import CachedPch, PchCache, pchs_within
from cindex.indexer.cxx.pch.declarations import DeclarationOrder
from cindex.indexer.cxx.pch.include_order import IncludeEdge, IncludeGraph, IncludeOrder
from cindex.indexer.cxx.pch.planner import PchPlanner, PlannedPch
from cindex.indexer.cxx.pch.precompiled_header import PrecompiledHeader
from cindex.indexer.cxx.pch.predicted_includes import PredictedIncludeGraph, ScannedFiles
from cindex.indexer.cxx.pch.scanned_file import ScannedFile
from cindex.indexer.cxx.pch.unit_includes import UnitIncludes, UnitSet, unit_indices
from cindex.indexer.cxx.search_path import SearchPath
from cindex.indexer.units import Unit
from cindex.model.facts import FileVariant, ParseResult
from cindex.store.database import ParseID

# A unit keeps its last PCH, which is likely to be safe for it, unless another is this much larger.
_MIN_GROWTH_TO_CHANGE_PCH = 1.5


class CommandGroup:
    def __init__(
        self, units: list[Unit], choice: int, search: SearchPath, files: ScannedFiles
    ) -> None:
        """`choice` says which of their commands the units have in common."""
        self.units, self.choice, self.command = units, choice, units[0].commands[choice]
        self._prediction = PredictedIncludeGraph(search, files)
        self._sources = [self._prediction.add_source(unit.path) for unit in units]
        self._declarations = DeclarationOrder()
        self._restored: dict[ParseID, PrecompiledHeader | None] = {}
        self._edges_by_variant: dict[tuple[str, str], tuple[IncludeEdge, ...]] = {}

    @cached_property
    def planner(self) -> PchPlanner:
        return PchPlanner(UnitIncludes(self._prediction, self._sources))

    def units_by_cached_pch(self, cache: PchCache) -> dict[PrecompiledHeader | None, UnitSet]:
        """Groups the units by the best PCH that an earlier build left for each of them."""
        cached = cache.usable(self.command)
        groups: dict[PrecompiledHeader | None, UnitSet] = defaultdict(int)
        for index, source in enumerate(self._sources):
            last = cache.last_used_by(self.units[index].key) if cached else None
            best = self._best_cached_pch(source, last, cached, cache) if cached else None
            groups[best] |= 1 << index
        return groups

    def plan(self, units: UnitSet, base: PrecompiledHeader | None) -> PlannedPch:
        """Plans PCHs on top of `base`. The top node of the result stands for `base` itself."""
        if units.bit_count() < 2:
            return PlannedPch(units)
        roots, chain_length = (base.roots, len(base.with_ancestors())) if base else ([], 0)
        return self.planner.plan(units, roots, chain_length)

    def units_in(self, units: UnitSet) -> list[Unit]:
        return [self.units[index] for index in unit_indices(units)]

    def unit_set(self, units: Iterable[Unit]) -> UnitSet:
        keys = {unit.key for unit in units}
        return sum(1 << index for index, unit in enumerate(self.units) if unit.key in keys)

    def spellings(self, pch: PlannedPch) -> list[str]:
        return [self._prediction.spellings[header] for header in pch.headers]

    def describe_pch(
        self,
        parse: ParseID,
        parent: PrecompiledHeader | None,
        path: Path,
        roots: list[str],
        variants: list[FileVariant],
    ) -> PrecompiledHeader:
        """Describes a PCH by what clang read when it was built."""
        files = [*(parent.roots if parent else ()), *map(self._prediction.file, roots)]
        return PrecompiledHeader(parse, parent, path, files, self._actual_graph(parent, variants))

    def verify(self, pch: PrecompiledHeader, result: ParseResult) -> PrecompiledHeader | None:
        """Returns `pch` if it did not alter `result`, or else the ancestor to retry on, if any."""
        prediction, graph = self._prediction, self._actual_graph(pch, result.variants)
        prediction.macros.record_forced_files(IncludeOrder(graph, prediction.forced_includes).files)
        order = prediction.include_order(prediction.file(result.roots[-1]), graph)  # The source.
        return pch.longest_safe_for(order, prediction.constraints, self._declarations)

    def _best_cached_pch(
        self,
        source: ScannedFile,
        last: ParseID | None,
        cached: Sequence[CachedPch],
        cache: PchCache,
    ) -> PrecompiledHeader | None:
        order = self._prediction.include_order(source)
        if not (candidates := pchs_within(cached, {file.path for file in order.files})):
            return None
        chosen = max(
            candidates,
            key=lambda pch: pch.size * (_MIN_GROWTH_TO_CHANGE_PCH if pch.parse == last else 1),
        )
        restored = self._restore(chosen, cache)
        # Declarations are checked only after the parse. The prediction leaves out the includes that
        # it cannot decide, such as those of <stddef.h>, so it would make many seem to be missing.
        constraints = self._prediction.constraints
        return restored and restored.longest_safe_for(order, constraints, DeclarationOrder())

    def _restore(self, pch: CachedPch, cache: PchCache) -> PrecompiledHeader | None:
        """The PCH, or else its nearest ancestor whose files are intact."""
        if pch.parse not in self._restored:
            restored = self._restore(pch.parent, cache) if pch.parent else None
            has_parent = not pch.parent or (restored and restored.parse == pch.parent.parse)
            is_readable = has_parent and cache.unpack(pch)
            if is_readable and (variants := cache.variants(pch)) is not None:
                restored = self.describe_pch(pch.parse, restored, pch.path, pch.roots, variants)
            self._restored[pch.parse] = restored
        return self._restored[pch.parse]

    def _actual_graph(
        self, pch: PrecompiledHeader | None, variants: Iterable[FileVariant]
    ) -> IncludeGraph:
        """The includes that clang followed in a PCH and in a parse on top of it."""
        graph = dict(pch.graph) if pch else {}
        for variant in variants:
            file = self._prediction.file(variant.path)
            edges = self._record_variant(file, variant)
            # A file without a guard may be read both by the PCH and by the parse on top of it.
            graph[file] = _sorted_edges((*graph[file], *edges)) if file in graph else edges
        return graph

    def _record_variant(self, file: ScannedFile, variant: FileVariant) -> tuple[IncludeEdge, ...]:
        """Records the macros and names in one parse (`variant`) of a file. Returns its includes."""
        key = variant.path, variant.facts_digest
        if key not in self._edges_by_variant:
            self._prediction.macros.record_active_defines(file, variant.macro_lines)
            self._declarations.record(file, decode_header_names(variant.header_names))
            if file not in self._prediction.graph:  # Not predicted, so any line may be active.
                self._prediction.macros.record_skipped_lines(file, {})
            self._edges_by_variant[key] = _sorted_edges(
                IncludeEdge(file.segment_at(line).index, self._prediction.file(target))
                for line, _, target in variant.includes
                if target
            )
        return self._edges_by_variant[key]


def _sorted_edges(edges: Iterable[IncludeEdge]) -> tuple[IncludeEdge, ...]:
    return tuple(sorted(dict.fromkeys(edges), key=lambda edge: edge.segment_index))

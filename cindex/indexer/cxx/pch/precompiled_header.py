"""A built precompiled header (PCH), and the check that it does not change the meaning of a unit.

A segment is the text between two `#include` directives. A PCH moves its segments to the start of
the unit. A constraint is two segments that must not swap, such as a macro's definition and its use.
"""

import logging
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from cindex.indexer.cxx.pch.declarations import DeclarationOrder, Visibility
from cindex.indexer.cxx.pch.include_order import Constraint, IncludeGraph, IncludeOrder
from cindex.indexer.cxx.pch.order_constraints import OrderConstraints
from cindex.indexer.cxx.pch.pragmas import has_same_pragmas
from cindex.indexer.cxx.pch.scanned_file import ScannedFile
from cindex.store.database import ParseID

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class PrecompiledHeader:
    parse: ParseID
    parent: "PrecompiledHeader | None"
    path: Path
    roots: list[ScannedFile]
    """The forced includes and the headers of this PCH and of its ancestors, in order."""
    graph: IncludeGraph
    """The includes that clang followed while it built this PCH and its ancestors."""

    def with_ancestors(self) -> list["PrecompiledHeader"]:
        return [self, *self.parent.with_ancestors()] if self.parent else [self]

    def longest_safe_for(
        self, unit: IncludeOrder, constraints: OrderConstraints, declarations: DeclarationOrder
    ) -> "PrecompiledHeader | None":
        """This PCH, or else its nearest ancestor, that changes nothing for a unit.

        `unit` is the order in which the unit is read without a PCH.
        """
        macro_constraints = (constraints.for_file(file, unit.graph) for file in unit.files)
        positions = unit.positions
        relevant = [
            (first, second)
            for first, second in chain(*macro_constraints, unit.code_constraints)
            if second in positions and first in positions
        ]
        checks = [each for file in unit.files for each in declarations.for_file(file, unit.graph)]
        for pch in self.with_ancestors():
            if (
                unit.source not in pch._order.files
                and not pch._has_header_missing_from(unit)
                and not pch._swaps_any(chain(relevant, pch._order.code_constraints), unit)
                and not pch._changes_visibility(checks, unit)
                and has_same_pragmas(unit, pch.roots)
            ):
                return pch
        return None

    @cached_property
    def _order(self) -> IncludeOrder:
        return IncludeOrder(self.graph, self.roots)

    def _has_header_missing_from(self, unit: IncludeOrder) -> bool:
        if missing := next((root for root in self.roots if root not in unit.files), None):
            _log.debug("the unit does not include %s", missing.path)
        return missing is not None

    def _swaps_any(self, constraints: Iterable[Constraint], unit: IncludeOrder) -> bool:
        """Whether the PCH swaps a pair. Segments outside the PCH follow it, in their old order."""
        in_pch, in_unit, last = self._order.positions.get, unit.positions.get, math.inf
        for a, b in constraints:
            a_in_pch, b_in_pch = in_pch(a, last), in_pch(b, last)
            if a_in_pch == b_in_pch:  # Neither is in the PCH.
                continue
            if (a_in_pch < b_in_pch) != (in_unit(a, last) < in_unit(b, last)):
                parts = (a.index, a.file.path, b.index, b.file.path)
                _log.debug("the PCH swaps segment %d of %s with segment %d of %s", *parts)
                return True
        return False

    def _changes_visibility(self, checks: Iterable[Visibility], unit: IncludeOrder) -> bool:
        in_pch, in_unit, last = self._order.positions.get, unit.positions.get, math.inf
        for name, use, declarations in checks:
            use_in_pch, use_in_unit = in_pch(use, last), in_unit(use, last)
            is_visible = any(in_unit(each, last) < use_in_unit for each in declarations)
            # A use outside the PCH still sees all that it saw before.
            is_visible_with_pch = (is_visible and use_in_pch == last) or any(
                in_pch(each, last) < use_in_pch for each in declarations
            )
            if is_visible != is_visible_with_pch:
                declaring = min(each.file.path for each in declarations)
                _log.debug("in one order only, %s sees %s of %s", use.file.path, name, declaring)
                return True
        return False

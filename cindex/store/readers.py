"""Tells which units, and so which configurations, have a variant (one way that a file parsed)."""

import json
from collections import defaultdict
from functools import cache, cached_property, reduce
from operator import or_

from cindex.store.database import ParseID, Store, VariantID
from cindex.store.units import all_configurations

UnitSet = int
"""A bit set, with one bit for each unit."""


class VariantReaders:
    """Reads the units when first asked, and caches its answers."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.units = cache(self._units)
        self.configurations = cache(self._configurations)

    def _units(self, variant: VariantID) -> UnitSet:
        query = "SELECT json_group_array(parse) FROM parse_variants WHERE variant = ?"
        parses, by_parse = json.loads(self._store.fetch_value(query, variant)), self._unit_sets[0]
        return reduce(or_, (by_parse.get(parse, 0) for parse in parses), 0)

    def _configurations(self, variant: VariantID) -> tuple[str, ...]:
        if len(self._names) <= 1:
            return self._names
        units, by_name = self.units(variant), self._unit_sets[1]
        return tuple(name for name in self._names if by_name[name] & units)

    @cached_property
    def _names(self) -> tuple[str, ...]:
        return tuple(all_configurations(self._store))

    @cached_property
    def _unit_sets(self) -> tuple[dict[ParseID, UnitSet], dict[str, UnitSet]]:
        """The units that each parse belongs to, and those of each configuration."""
        by_parse: dict[ParseID, UnitSet] = defaultdict(int)
        by_name: dict[str, UnitSet] = defaultdict(int)
        rows = self._store.execute("SELECT parse, configuration FROM units")
        for number, (parse, configuration) in enumerate(rows):
            by_parse[parse] |= 1 << number
            by_name[configuration] |= 1 << number
        # A parent is the parse of a PCH, and has a lower ID than its children.
        query = "SELECT id, parent FROM parses WHERE parent NOT NULL ORDER BY id DESC"
        for parse, parent in self._store.execute(query):
            by_parse[parent] |= by_parse[parse]
        return by_parse, by_name

"""Tells which units, and so which configurations, have a variant (one way that a file parsed)."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property, reduce
from operator import or_

from cindex.store.database import FileID, ParseID, Store, VariantID
from cindex.store.units import all_configurations

_UNIT_ORDER = "ORDER BY path, configuration, ordinal, is_device"

UnitSet = int
"""A bit set, with one bit for each unit."""


class VariantReaders:
    """Reads the units when first asked, and caches its answers."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.units = cache(self._units)
        self.configurations = cache(self._configurations)

    @classmethod
    def of(cls, snapshot: Store) -> "VariantReaders":
        """The one instance that all queries on a snapshot share."""
        readers: VariantReaders = snapshot.cached.get(cls) or snapshot.cached.setdefault(
            cls, cls(snapshot)
        )
        return readers

    def sources_reading(self, files: Iterable[FileID], configuration: str | None) -> set[str]:
        """The sources of the units that read one of these files, themselves or through a PCH."""
        query = """SELECT json_group_array(DISTINCT parse) FROM json_each(?)
                   CROSS JOIN variants ON file = value AND NOT is_implicit
                   CROSS JOIN parse_variants ON variant = variants.id"""
        parses = json.loads(self._store.fetch_value(query, str(list(files))))
        by_parse, by_name = self._unit_sets
        units = reduce(or_, (by_parse.get(parse, 0) for parse in parses), 0)
        units &= by_name[configuration] if configuration else -1
        bits = f"{units:b}"[::-1]
        return {self._sources[each.start()] for each in re.finditer("1", bits)}

    @cached_property
    def _sources(self) -> list[str]:
        """In the order of the bits of a `UnitSet`."""
        paths = self._store.fetch_column(f"SELECT path FROM units {_UNIT_ORDER}")
        return list(map(self._store.decode_path, paths))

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
        rows = self._store.execute(f"SELECT parse, configuration FROM units {_UNIT_ORDER}")
        for number, (parse, configuration) in enumerate(rows):
            by_parse[parse] |= 1 << number
            by_name[configuration] |= 1 << number
        # A parent is the parse of a PCH, and has a lower ID than its children.
        query = "SELECT id, parent FROM parses WHERE parent NOT NULL ORDER BY id DESC"
        for parse, parent in self._store.execute(query):
            by_parse[parent] |= by_parse[parse]
        return by_parse, by_name

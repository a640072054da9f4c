"""Choosing the CUDA units that need a second pass, for code that only the device sees.

A pass for each unit would double the work for little. So there is one for each source that tests
`__CUDA_ARCH__`, and for each such header of the checkout, one for a unit that includes it.
"""

from functools import cache, partial

import orjson

from cindex.indexer.cxx.device_conditions import that_depend_on_the_side
from cindex.indexer.units import Unit
from cindex.model.commands import CompileCommand
from cindex.store.database import Store


def device_units(store: Store, entries: list[CompileCommand]) -> list[Unit]:
    cuda = sorted((e for e in entries if e.language == "cuda"), key=lambda e: (e.inferred, e.file))
    if not cuda:
        return []
    read_by = cache(partial(_read_by, store))
    chains = {entry.file: _parses_of(store, entry.file) for entry in cuda}
    read = set().union(*(read_by(parse) for chain in chains.values() for parse in chain))
    ours = {
        file: (path, content)
        for file, stored, content in store.rows("SELECT id, path, digest FROM files")
        if file in read
        and ((path := store.absolute(stored)) in chains or store.workspace.contains(path))
    }
    uncovered = that_depend_on_the_side(ours, store.workspace.state / "conditions")
    units = []
    for entry in cuda:
        if covered := set().union(*(uncovered & read_by(parse) for parse in chains[entry.file])):
            uncovered -= covered
            units.append(Unit(entry, is_device=True))
    return units


def _parses_of(store: Store, source: str) -> list[int]:
    """Its host's pass, and the prefixes under that."""
    return store.column(
        """WITH RECURSIVE chain (id) AS (
               SELECT parse FROM units WHERE path = ? AND NOT is_device
               UNION SELECT parent FROM parses JOIN chain USING (id)
           ) SELECT id FROM chain WHERE id NOT NULL""",
        store.stored(source),
    )


def _read_by(store: Store, parse: int) -> set[int]:
    query = """SELECT json_group_array(file) FROM parse_views JOIN views ON views.id = view
               WHERE parse = ?"""
    return set(orjson.loads(store.row(query, parse)[0]))

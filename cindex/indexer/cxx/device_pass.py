"""Selects the CUDA units to parse a second time, for code that depends on `__CUDA_ARCH__`.

A unit is a source with one compile command. Parsing all again would double the work and add little,
so this covers each source with such code, and one includer of each such header in the checkout.
"""

from collections import defaultdict
from functools import cache

from cindex.indexer.cxx.device_conditions import files_with_device_code
from cindex.indexer.units import Unit
from cindex.store.database import Store
from cindex.store.files import all_files
from cindex.store.parses import variants_of_parse, with_ancestors
from cindex.store.units import all_units


def device_units(store: Store, host_units: list[Unit]) -> list[Unit]:
    by_configuration = defaultdict(list)
    for unit in host_units:
        if unit.entry.language == "cuda":
            by_configuration[unit.key.configuration].append(unit)
    return [unit for units in by_configuration.values() for unit in _select(store, units)]


def _select(store: Store, cuda_units: list[Unit]) -> list[Unit]:
    cuda_units.sort(key=lambda unit: (unit.entry.inferred, unit.path))
    stored_parses = {unit.key: unit.parse for unit in all_units(store)}
    # A unit's files are those that its own parse read, and those that its precompiled headers read.
    parses = {unit.key: with_ancestors(store, stored_parses.get(unit.key)) for unit in cuda_units}
    files_read_by = cache(lambda parse: set(variants_of_parse(store, parse)))
    read_ids = set().union(*(files_read_by(parse) for chain in parses.values() for parse in chain))
    sources = {unit.path for unit in cuda_units}
    files = (file for file in all_files(store) if file.id in read_ids)
    candidates = [f for f in files if f.path in sources or store.workspace.contains(f.path)]
    uncovered = files_with_device_code(candidates, store.workspace.state / "conditions")
    selected = []
    for unit in cuda_units:
        if covered := set().union(*(uncovered & files_read_by(p) for p in parses[unit.key])):
            uncovered -= covered
            selected.append(Unit(unit.key._replace(is_device=True), unit.entry))
    return selected

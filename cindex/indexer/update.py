"""Bringing the index up to date with a list of entries."""

import os
from dataclasses import dataclass

from cindex.context import Context
from cindex.indexer import units
from cindex.indexer.cxx.device_pass import device_units
from cindex.indexer.cxx.pch.cache import PchCache
from cindex.indexer.cxx.search_path import SearchPaths
from cindex.indexer.scheduler import Scheduler
from cindex.indexer.staleness import distrust, mark_stale
from cindex.indexer.units import Unit
from cindex.model.commands import CompileCommand
from cindex.store.database import CorruptIndex, Store
from cindex.store.status import IndexStatus, read_status
from cindex.store.writer import Writer, settle

# Files may change while they are parsed. What changes for longer than this is left pending.
_MOST_ROUNDS = 3


@dataclass(frozen=True)
class IndexResult:
    entries: list[CompileCommand]
    """As given, but with the alternative that parsed in the place of an entry that did not."""
    status: IndexStatus
    generation: str
    """Changes whenever the stored facts do."""


def update_index(context: Context, entries: list[CompileCommand]) -> IndexResult:
    try:
        return _update(context, entries)
    except CorruptIndex as damage:
        context.report.warn(f"{damage.cause} It is built again.")
        context.pool.close()
        Store.discard(context.workspace)
        return _update(context, entries)


def _update(context: Context, entries: list[CompileCommand]) -> IndexResult:
    with Store.writing(context.workspace) as store:
        shelf = PchCache(store, context.settings.prefix_budget)
        distrust(store, context.pool, context.settings.exact)
        units.want(store, map(Unit, entries), is_device=False)
        commands = units.all_commands(entries)
        parsed: set[str] = set()
        for rounds_left in range(_MOST_ROUNDS, -1, -1):
            searches = SearchPaths(context.pool)
            mark_stale(store, searches, commands)
            store.connection.commit()
            if store.is_settled or not rounds_left:
                break
            shelf.sweep()
            batch = Scheduler(context, Writer(store, searches), shelf, searches)
            parsed |= _parse_pending(store, entries, batch)
            settle(store)
            shelf.sweep()
        shelf.keep_to_budget()
        store.put("parsed_last_run", len(parsed))
        store.connection.commit()
        generation = store.get("generation") or os.urandom(8).hex()
        return IndexResult(units.chosen(store, entries), read_status(store), generation)


def _parse_pending(store: Store, entries: list[CompileCommand], batch: Scheduler) -> set[str]:
    hosts = units.pending(store, map(Unit, entries))
    batch.run([unit for unit in hosts if not unit.entry.inferred], "Indexing")
    batch.run([unit for unit in hosts if unit.entry.inferred], "Indexing inferred sources")
    wanted = device_units(store, units.chosen(store, entries))
    units.want(store, wanted, is_device=True)
    devices = units.pending(store, wanted)
    batch.run(devices, "Indexing device code")
    return {unit.path for unit in hosts + devices}

"""Brings the index up to date with the compile commands of one configuration."""

import os
from dataclasses import dataclass

from cindex.context import Context
from cindex.indexer.cxx.device_pass import device_units
from cindex.indexer.cxx.pch.cache import PchCache
from cindex.indexer.cxx.pch.strategy import PchStrategy
from cindex.indexer.cxx.search_path import SearchPaths
from cindex.indexer.invalidation import invalidate_for_files, invalidate_for_tools
from cindex.indexer.recorder import ResultRecorder
from cindex.indexer.scheduler import ParseStrategy, Scheduler
from cindex.indexer.strategy import StandaloneStrategy
from cindex.indexer.units import Unit, all_commands, store_units, units_of, with_chosen_commands
from cindex.model.commands import CompileCommand
from cindex.store.database import CorruptIndex, Store
from cindex.store.parses import collect_garbage
from cindex.store.status import IndexStatus, read_status
from cindex.store.units import DEFAULT_CONFIGURATION, pending_units

# Files may change while they are parsed. Units whose files keep changing are left pending.
_MAX_ATTEMPTS = 3


@dataclass(frozen=True)
class IndexResult:
    entries: list[CompileCommand]
    """The given entries. One that had errors is replaced by an alternative that had none."""
    status: IndexStatus
    generation: str
    """Changes whenever the stored facts do."""


def update_index(
    context: Context, entries: list[CompileCommand], configuration: str = DEFAULT_CONFIGURATION
) -> IndexResult:
    try:
        return _update(context, entries, configuration)
    except CorruptIndex as corruption:
        context.report.warn(f"{corruption.cause} It is built again.")
        context.pool.close()
        Store.discard(context.workspace)
        return _update(context, entries, configuration)


def _update(context: Context, entries: list[CompileCommand], configuration: str) -> IndexResult:
    units, commands = units_of(entries, configuration), all_commands(entries)
    parsed: set[str] = set()
    with Store.writing(context.workspace) as store:
        pch_cache = PchCache(store, context.settings.pch_budget)
        invalidate_for_tools(store, context.pool, context.settings.exact)
        store_units(store, units, configuration, is_device=False)
        for attempt in range(_MAX_ATTEMPTS + 1):
            search_paths = SearchPaths(context.pool)
            invalidate_for_files(store, search_paths, commands)
            if pending_units(store, configuration):
                store.mark_changed()
            store.commit()
            if store.generation or attempt == _MAX_ATTEMPTS:
                break
            pch_cache.remove_unused()
            scheduler = Scheduler(context, ResultRecorder(store, search_paths))
            strategy: ParseStrategy = (
                StandaloneStrategy(scheduler, is_exact=True)
                if context.settings.exact
                else PchStrategy(scheduler, pch_cache, search_paths)
            )
            parsed |= _parse_pending(store, scheduler, strategy, units, configuration)
            collect_garbage(store)
            pch_cache.remove_unused()
        pch_cache.enforce_budget()
        store.put("parsed_last_run", len(parsed))
        store.commit()
        chosen = [unit.entry for unit in with_chosen_commands(store, units)]
        return IndexResult(chosen, read_status(store), store.generation or os.urandom(8).hex())


def _parse_pending(
    store: Store,
    scheduler: Scheduler,
    strategy: ParseStrategy,
    units: list[Unit],
    configuration: str,
) -> set[str]:
    """Returns the sources that were parsed."""

    def parse(candidates: list[Unit], title: str) -> set[str]:
        pending = pending_units(store, configuration)
        selected = [unit for unit in candidates if unit.key in pending]
        scheduler.run(strategy, selected, title)
        return {unit.path for unit in selected}

    parsed = parse([unit for unit in units if not unit.entry.inferred], "Indexing")
    parsed |= parse([unit for unit in units if unit.entry.inferred], "Indexing inferred sources")
    # Which units need a device pass follows from what they included in the host pass.
    for_device = device_units(store, with_chosen_commands(store, units))
    store_units(store, for_device, configuration, is_device=True)
    return parsed | parse(for_device, "Indexing device code")

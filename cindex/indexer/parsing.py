"""Parses the units that are out of date: listed sources, then inferred ones, then device code."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager

from cindex.context import Context
from cindex.indexer.cxx.device_pass import device_units
from cindex.indexer.cxx.pch.cache import PchCache
from cindex.indexer.cxx.pch.strategy import PchStrategy
from cindex.indexer.cxx.search_path import SearchPaths
from cindex.indexer.early_parses import EarlyParseRunner
from cindex.indexer.recorder import ResultRecorder
from cindex.indexer.scheduler import ParseRunner, ParseStrategy, Scheduler
from cindex.indexer.strategy import StandaloneStrategy
from cindex.indexer.units import Unit, store_units, with_chosen_commands
from cindex.store.database import Store
from cindex.store.units import pending_units

MAX_EDITED_SOURCES = 16  # A build that parses more is not taken to follow an edit.


def parse_pending(
    context: Context,
    store: Store,
    search_paths: SearchPaths,
    pch_cache: PchCache,
    units: list[Unit],
    configurations: Collection[str],
) -> set[str]:
    """Parses the units that are out of date, and returns their sources."""
    with _open_runner(context) as runner:
        scheduler = Scheduler(context, ResultRecorder(store, search_paths), runner)
        strategy: ParseStrategy = StandaloneStrategy(scheduler)
        if not context.settings.exact:
            strategy = PchStrategy(scheduler, pch_cache, search_paths)

        def parse(candidates: list[Unit], title: str) -> set[str]:
            pending = pending_units(store, configurations)
            selected = [unit for unit in candidates if unit.key in pending]
            is_edit = 0 < len(selected) <= MAX_EDITED_SOURCES and not context.settings.exact
            if is_edit and isinstance(runner, EarlyParseRunner):
                early = selected[: context.pool.jobs - 1]
                _start_early(runner, scheduler, pch_cache, search_paths, early)
            scheduler.run(strategy, selected, title)
            return {unit.path for unit in selected}

        parsed = parse([unit for unit in units if not unit.entry.inferred], "Indexing")
        parsed |= parse(
            [unit for unit in units if unit.entry.inferred], "Indexing inferred sources"
        )
        # What a CUDA unit included as host code decides whether it is also parsed as device code.
        for_device = device_units(store, with_chosen_commands(store, units))
        store_units(store, for_device, configurations, is_device=True)
        return parsed | parse(for_device, "Indexing device code")


@contextmanager
def _open_runner(context: Context) -> Iterator[ParseRunner]:
    if not context.settings.cluster:
        yield EarlyParseRunner(context.pool)
        return
    from cindex.indexer.cluster.runner import ClusterRunner  # Dask is optional, and slow to import.

    with closing(ClusterRunner(context)) as runner:
        yield runner
        context.report.say(runner.summary())


def _start_early(
    runner: EarlyParseRunner,
    scheduler: Scheduler,
    cache: PchCache,
    search_paths: SearchPaths,
    units: list[Unit],
) -> None:
    """Starts to parse each unit whose last PCH is still up to date."""
    for unit in units:
        command, last = unit.commands[0], cache.last_used_by(unit.key)
        if (pch := cache.longest_readable(command, last)) and pch.parse == last:
            search_paths.of(command)  # Later, this probe of clang would start a second worker.
            runner.start_early(scheduler.new_task(unit.path, command, pch=pch.path))

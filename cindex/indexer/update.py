"""Brings the index up to date with the compile commands ("entries") of build configurations."""

import os
import time
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace

from cindex.context import Context
from cindex.indexer.cxx.pch.cache import CachedPch, PchCache
from cindex.indexer.cxx.search_path import SearchPaths
from cindex.indexer.invalidation import (
    invalidate_for_files,
    invalidate_for_rules,
    invalidate_for_tools,
)
from cindex.indexer.linked_files import update_linked_files
from cindex.indexer.parsing import MAX_EDITED_SOURCES, parse_pending
from cindex.indexer.reuse import start_from_closest_index
from cindex.indexer.unindexed_code import update_unindexed_code
from cindex.indexer.units import allowed_commands, store_units, units_of, with_chosen_commands
from cindex.model.commands import CompileCommand
from cindex.model.facts import Command
from cindex.model.operator_rules import OperatorRules
from cindex.scan.source_files import project_files
from cindex.scan.suffixes import HEADER_SUFFIXES, SOURCE_SUFFIXES
from cindex.store.database import CorruptIndex, ParseID, Store
from cindex.store.parses import collect_garbage
from cindex.store.status import IndexStatus, read_status
from cindex.store.units import pending_units, remove_configuration, remove_needless_inferred_units
from cindex.workspace.operator_rules import read_operator_rules

# Files may change while they are parsed. Units whose files keep changing are left pending.
_MAX_ATTEMPTS = 3


@dataclass(frozen=True)
class IndexResult:
    entries: dict[str, list[CompileCommand]]
    """The given entries, those without errors first. An alternative replaces an entry if only the
    alternative has no errors."""
    status: IndexStatus
    generation: str
    """Changes whenever the contents of the index do."""


def update_index(context: Context, entries: Mapping[str, list[CompileCommand]]) -> IndexResult:
    """`entries` is by configuration. The units of any other configuration stay as they are."""
    try:
        return _update(context, entries)
    except CorruptIndex as corruption:
        context.report.warn(f"{corruption.cause} It is built again.")
        context.pool.close()
        Store.discard(context.workspace)
        # The damage may have come from another index.
        return _update(replace(context, settings=replace(context.settings, no_reuse=True)), entries)


def remove_from_index(context: Context, configuration: str) -> str:
    """Removes what only this configuration has. Returns the new `IndexResult.generation`."""
    with Store.writing(context.workspace) as store:
        remove_configuration(store, configuration)
        collect_garbage(store)
        PchCache(store, context.settings.pch_budget).remove_unused()
        store.commit()
        _update_unparsed_files(context, store, read_operator_rules(context.workspace.root))
        store.commit()
        return store.generation or ""


def _update(context: Context, entries: Mapping[str, list[CompileCommand]]) -> IndexResult:
    units = [unit for name, each in entries.items() for unit in units_of(each, name)]
    allowed = allowed_commands(unit.entry for unit in units)
    parsed: set[str] = set()
    rules = read_operator_rules(context.workspace.root)
    with Store.writing(context.workspace) as store:

        def check_files() -> SearchPaths:
            search_paths = SearchPaths(context.pool)  # It caches what it finds on disk.
            invalidate_for_files(store, search_paths, allowed)
            return search_paths

        def mark_out_of_date() -> SearchPaths:
            invalidate_for_tools(store, context.pool, context.settings.exact)
            invalidate_for_rules(store, rules)
            store_units(store, units, entries, is_device=False)
            remove_needless_inferred_units(store)
            return check_files()

        left_over = pending_units(store, entries)
        search_paths = mark_out_of_date()
        may_reuse = not context.settings.no_reuse
        if may_reuse and start_from_closest_index(context, store, entries, left_over):
            search_paths = mark_out_of_date()
        cache_type = _ClusterPchCache if context.settings.cluster else PchCache
        pch_cache = cache_type(store, context.settings.pch_budget)
        for attempt in range(_MAX_ATTEMPTS + 1):  # The extra round only checks for changes.
            if pending_units(store, entries):
                store.mark_changed()
            store.commit()
            is_up_to_date = bool(store.generation)  # Set by collect_garbage, cleared by a change.
            if is_up_to_date or attempt == _MAX_ATTEMPTS:
                break
            pch_cache.remove_unused()
            parsed |= parse_pending(context, store, search_paths, pch_cache, units, entries)
            collect_garbage(store)
            pch_cache.remove_unused()
            search_paths = check_files()
        pch_cache.compress(context.pool, is_editing=len(parsed) <= MAX_EDITED_SOURCES)
        pch_cache.enforce_budget()
        _update_unparsed_files(context, store, rules)
        store.put("parsed_last_run", len(parsed))
        store.commit()
        chosen: dict[str, list[CompileCommand]] = {name: [] for name in entries}
        for unit in with_chosen_commands(store, units):
            chosen[unit.key.configuration].append(unit.entry)
        return IndexResult(chosen, read_status(store), store.generation or os.urandom(8).hex())


class _ClusterPchCache(PchCache):
    def usable(self, command: Command, only: Container[ParseID] | None = None) -> list[CachedPch]:
        """None, because the workers do not have the PCHs of earlier builds."""
        return []


def _update_unparsed_files(context: Context, store: Store, rules: OperatorRules) -> None:
    """Updates what the index holds of the checkout's other code, which clang has not parsed."""
    store.put("scanned_ns", time.time_ns())
    paths = list(project_files(context.workspace.root, (*SOURCE_SUFFIXES, *HEADER_SUFFIXES, ".py")))
    update_unindexed_code(context, store, (each for each in paths if not each.endswith(".py")))
    update_linked_files(context, store, rules, [each for each in paths if each.endswith(".py")])

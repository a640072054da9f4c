"""Starts a build that has much to parse from another index, if that one is closer to the sources.

The candidates are the indexes that the checkout kept of earlier branches, and those of the
repository's other worktrees. The choice is an estimate. The chosen index is then checked and
updated like any other, so the finished index does not depend on the choice.
"""

import logging
import os
from collections.abc import Collection
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cindex.base.errors import CindexError
from cindex.base.files import content_digest
from cindex.base.report import pluralize
from cindex.context import Context
from cindex.indexer.cxx import EXTRACTOR_VERSION
from cindex.indexer.parsing import MAX_EDITED_SOURCES
from cindex.store.copies import replace_with_copy, write_copy
from cindex.store.database import Store
from cindex.store.files import all_files
from cindex.store.parses import unusable_parses
from cindex.store.units import StoredUnit, UnitKey, all_units, pending_units
from cindex.workspace.checkout import Workspace
from cindex.workspace.git_worktrees import current_branch, other_worktrees
from cindex.workspace.kept_indexes import KeptIndexes

_log = logging.getLogger(__name__)

# The other index comes with few of its PCHs or none, so it has to save a good part of the work.
_MIN_SHARE_SAVED = 0.5
_SETTINGS_OF_INDEX = ("libclang", "registration_rules")


class _Candidate(NamedTuple):
    owner: Workspace
    file: Path
    units_saved: int


def start_from_closest_index(
    context: Context, store: Store, configurations: Collection[str], left_over: set[UnitKey]
) -> bool:
    """Returns whether the index was replaced. Keeps the old one if it is of another branch.

    `store` has its out-of-date units marked, but not committed. `left_over` are the units that
    were pending before that.
    """
    if not (pending := pending_units(store, configurations)):
        return False
    branch = ascii(current_branch(context.workspace.root))
    is_new_branch = store.get("branch") not in (None, branch)
    # After a switch that changed little, the index serves the old branch until a large change.
    serves_other_branch = is_new_branch or bool(store.get("serves_other_branch"))
    is_replaced = False
    # A build that resumes on the same branch has made its choice already.
    if len(pending if is_new_branch else pending - left_over) > MAX_EDITED_SOURCES:
        closest = _closest_index(context, store, configurations)
        is_replaced = _exchange(context, store, closest, keeps_old_index=serves_other_branch)
        serves_other_branch = False
    store.put("branch", branch)
    store.put("serves_other_branch", serves_other_branch)
    return is_replaced


def _closest_index(
    context: Context, store: Store, configurations: Collection[str]
) -> _Candidate | None:
    workspace = context.workspace
    files = [(workspace, file) for file in KeptIndexes(workspace).files()]
    for other in other_worktrees(workspace):
        files += [(other, file) for file in (other.index, *KeptIndexes(other).files())]
    comparison, candidates = _Comparison(store, configurations, context.settings.exact), []
    for owner, file in files:
        try:
            with Store.reading_copy(workspace, file) as index:
                candidates.append(_Candidate(owner, file, comparison.units_saved_by(index)))
        except CindexError as error:
            _log.info("not reused: %s", error.cause)
    best = max(candidates, key=lambda each: each.units_saved, default=None)
    return best if best and best.units_saved > comparison.pending * _MIN_SHARE_SAVED else None


def _exchange(
    context: Context, store: Store, closest: _Candidate | None, keeps_old_index: bool
) -> bool:
    """Returns whether `closest` has replaced the index. A copy that fails only costs time."""
    if not (closest or keeps_old_index):
        return False
    workspace, kept = context.workspace, KeptIndexes(context.workspace)
    with kept.temporary_directory() as directory:
        incoming, outgoing = directory / "incoming", directory / "outgoing"
        if closest and not _try_copy(
            context, Store.reading_copy(workspace, closest.file), incoming
        ):
            closest = None
        is_kept = keeps_old_index and _try_copy(context, Store.reading(workspace), outgoing)
        if closest:
            is_own = closest.owner is workspace
            origin = "of an earlier branch" if is_own else f"of {closest.owner.root}"
            saved = pluralize(closest.units_saved, "unit")
            context.report.say(f"Reusing the index {origin}, which saves parsing {saved}")
            replace_with_copy(store, incoming, is_from_other_checkout=not is_own)
            if is_own:
                closest.file.unlink()
        if is_kept:
            kept.add(outgoing)
    return bool(closest)


def _try_copy(context: Context, source: AbstractContextManager[Store], file: Path) -> bool:
    try:
        with source as index:
            write_copy(index, file)
    except CindexError as error:
        context.report.warn(f"An index could not be copied for reuse. {error.cause}")
        return False
    return True


class _Comparison:
    """Estimates how many fewer units a build would parse if it started from another index."""

    def __init__(self, store: Store, configurations: Collection[str], wants_exact: bool) -> None:
        self._store, self._wants_exact = store, wants_exact
        units = [unit for unit in all_units(store) if not unit.state.is_missing]
        # Which units need a device pass is known only after their first parse.
        self._built = [
            unit
            for unit in units
            if unit.key.configuration in configurations and not unit.key.is_device
        ]
        self._not_built = [unit for unit in units if unit.key.configuration not in configurations]
        self.pending = sum(unit.is_pending for unit in self._built)
        # Reading a pipe or a device might never end.
        self._digest_on_disk = cache(lambda p: content_digest(p) if os.path.isfile(p) else None)

    def units_saved_by(self, other: Store) -> int:
        """0 if the other index cannot be used at all."""
        if any(other.get(key) != self._store.get(key) for key in _SETTINGS_OF_INDEX):
            return 0
        parsed = {unit.key: unit for unit in all_units(other) if unit.parse}

        def counterpart(unit: StoredUnit) -> StoredUnit | None:
            found = parsed.get(unit.key)
            return found if found and found.state == unit.state else None

        if not all(map(counterpart, self._not_built)):
            return 0  # This build would not parse those units, so queries would lose them.
        changed = [
            file.id
            for file in all_files(other)
            if file.digest and file.digest != self._digest_on_disk(file.path)
        ]
        unusable = unusable_parses(other, changed, EXTRACTOR_VERSION, self._wants_exact)
        return self.pending - sum(
            not found or found.is_pending or found.parse in unusable
            for found in map(counterpart, self._built)
        )

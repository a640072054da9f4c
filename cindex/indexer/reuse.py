"""Starts a build that has much to parse from another index, if that one is closer to the sources.

The candidates are the indexes that the checkout kept of earlier branches, and those of the
repository's other worktrees. The choice is an estimate. The chosen index is then checked and
updated like any other, so the finished index does not depend on the choice.
"""

import logging
from collections.abc import Collection
from contextlib import ExitStack
from functools import cache
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from cindex.base.errors import CindexError
from cindex.base.files import content_digest
from cindex.base.report import pluralize
from cindex.context import Context
from cindex.indexer.cxx import EXTRACTOR_VERSION
from cindex.indexer.invalidation import is_lookup_broken
from cindex.indexer.parsing import MAX_EDITED_SOURCES
from cindex.store.copies import replace_with_copy, write_copy
from cindex.store.database import Store
from cindex.store.files import all_files, all_lookups
from cindex.store.parses import unusable_parses
from cindex.store.units import UnitKey, all_configurations, all_units, pending_units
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
    branch = ascii(current_branch(context.workspace.root))  # SQLite refuses surrogates.
    is_new_branch = store.get("branch") not in (None, branch)
    # After a switch that changes little, the copy for the old branch waits for a large change.
    is_copy_due = is_new_branch or bool(store.get("is_copy_due"))
    is_replaced = False
    # A build that resumes on the same branch has made its choice already.
    if len(pending if is_new_branch else pending - left_over) > MAX_EDITED_SOURCES:
        closest = None
        # This build could not bring the other configurations of another index up to date.
        if set(all_configurations(store)) <= set(configurations):
            closest = _closest_index(context, store)
        is_replaced = _exchange(context, store, closest, is_copy_due)
        is_copy_due = False
    store.put("branch", branch)
    store.put("is_copy_due", is_copy_due)
    return is_replaced


def _closest_index(context: Context, store: Store) -> _Candidate | None:
    workspace = context.workspace
    files = [(workspace, file) for file in KeptIndexes(workspace).files()]
    for other in other_worktrees(workspace):
        own_index = [other.index] if other.index.is_file() else []
        files += [(other, file) for file in (*own_index, *KeptIndexes(other).files())]
    if not files:
        return None
    comparison, candidates = _Comparison(store, context.settings.exact), []
    for owner, file in files:
        try:
            with Store.reading_other(workspace, owner, file) as index:
                candidates.append(_Candidate(owner, file, comparison.units_saved_by(index)))
        except CindexError as error:
            _log.info("not reused: %s", error.cause)
    best = max(candidates, key=lambda each: each.units_saved, default=None)
    return best if best and best.units_saved > comparison.pending_count * _MIN_SHARE_SAVED else None


def _exchange(context: Context, store: Store, closest: _Candidate | None, keeps_copy: bool) -> bool:
    """Returns whether `closest` has replaced the index. A copy that fails only costs time."""
    if not (closest or keeps_copy):
        return False
    workspace, kept = context.workspace, KeptIndexes(context.workspace)
    with ExitStack() as cleanup:
        try:
            directory = cleanup.enter_context(kept.changing())
            if keeps_copy:
                with Store.reading(workspace) as committed:
                    write_copy(committed, directory / "outgoing")
                kept.add(directory / "outgoing")
            if not closest:
                return False
            with Store.reading_other(workspace, closest.owner, closest.file) as other:
                write_copy(other, directory / "incoming")
        except (CindexError, OSError) as error:
            cause = error.cause if isinstance(error, CindexError) else error
            context.report.warn(f"An index could not be copied for reuse: {cause}")
            return False
        is_own = closest.owner is workspace
        origin = "an earlier branch" if is_own else closest.owner.root
        saved = pluralize(closest.units_saved, "unit")
        context.report.say(f"Reusing the index of {origin}, which saves parsing about {saved}")
        replace_with_copy(store, directory / "incoming", is_from_other_checkout=not is_own)
        if is_own:
            closest.file.unlink(missing_ok=True)
    return True


class _Comparison:
    """Estimates how many fewer units a build would parse if it started from another index."""

    def __init__(self, store: Store, wants_exact: bool) -> None:
        self._store, self._wants_exact = store, wants_exact
        # Which units need a device pass is known only after their first parse.
        self._units = [u for u in all_units(store) if not (u.state.is_missing or u.key.is_device)]
        self.pending_count = sum(unit.is_pending for unit in self._units)
        self._digest_on_disk = cache(content_digest)

    def units_saved_by(self, other: Store) -> int:
        has_other_settings = any(other.get(k) != self._store.get(k) for k in _SETTINGS_OF_INDEX)
        if has_other_settings or any(starmap(is_lookup_broken, all_lookups(other))):
            return 0  # Either would invalidate every parse.
        changed = [
            file.id
            for file in all_files(other)
            if file.digest and file.digest != self._digest_on_disk(file.path)
        ]
        unusable = unusable_parses(other, changed, EXTRACTOR_VERSION, self._wants_exact)
        up_to_date = {
            (unit.key, unit.state)
            for unit in all_units(other)
            if not (unit.is_pending or unit.parse in unusable)
        }
        return self.pending_count - sum((u.key, u.state) not in up_to_date for u in self._units)

"""Finds the stored parses (runs of clang) that are out of date, and marks them to be redone."""

import os
import time

from cindex.base.files import change_time_ns, content_digest, digest, file_stamp
from cindex.base.state_files import dump_json
from cindex.indexer.cxx import EXTRACTOR_VERSION
from cindex.indexer.cxx.parse_task import failure_message
from cindex.indexer.cxx.search_path import Origin, SearchPath, SearchPaths
from cindex.libclang.pool import WorkerPool
from cindex.model.facts import Command
from cindex.model.operator_rules import OperatorRules
from cindex.model.symbols import CXX
from cindex.store import files, parses
from cindex.store.database import Store
from cindex.store.includes import includes_under_command

# The coarsest timestamps of any file system. A second edit within that time can go unnoticed,
# so a file's timestamps are not trusted until they are older.
_TIMESTAMP_RESOLUTION_SECONDS = 2.0


def invalidate_for_tools(store: Store, pool: WorkerPool, wants_exact: bool) -> None:
    """Invalidate what this cindex, libclang and these settings would index differently."""
    parses.invalidate_other_extractor_versions(store, CXX, EXTRACTOR_VERSION)
    library = pool.libclang.library
    if store.get("libclang") != (release := f"{library.name} {library.stat().st_size}"):
        store.put("libclang", release)
        parses.invalidate_all(store)
    if wants_exact:  # --exact forbids precompiled headers.
        parses.invalidate_inexact(store)
    # Nothing says which files a failed parse read, so every build tries it again, unless it hit the
    # current time or memory limit: repeating such a parse is expensive.
    over_limit = [failure_message(pool.timeout_failure), failure_message(pool.memory_failure)]
    parses.invalidate_failed(store, except_messages=over_limit)


def invalidate_for_rules(store: Store, rules: OperatorRules) -> None:
    """Any unit may have a registration that only the new rules match."""
    rules_digest = digest(dump_json((rules.registrations, rules.scope_types)))
    if store.get("registration_rules") != rules_digest:
        store.put("registration_rules", rules_digest)
        parses.invalidate_all(store)


def invalidate_for_files(store: Store, search_paths: SearchPaths, allowed: set[Command]) -> None:
    """Invalidate the parses that read a changed file, or would now find other files."""
    for file in files.all_files(store):
        if file.digest:
            _check_file(store, file)
    _check_include_searches(store, search_paths, allowed)
    parses.propagate_staleness(store)


def _check_file(store: Store, file: files.StoredFile) -> None:
    stamp = file_stamp(file.path)
    if stamp and stamp == file.stamp:
        return
    current = content_digest(file.path)
    if current is None:
        parses.replace_content(store, file.id, None)
    elif current != file.digest:
        parses.invalidate_readers_of_file(store, file.id)
    elif has_settled_timestamps(file.path):
        files.set_stamp(store, file.id, stamp)


def has_settled_timestamps(path: str) -> bool:
    """Whether another edit would change the file's timestamps."""
    return abs(time.time() - change_time_ns(path) / 1e9) >= _TIMESTAMP_RESOLUTION_SECONDS


def _check_include_searches(store: Store, search_paths: SearchPaths, allowed: set[Command]) -> None:
    """Invalidates the parses in which an `#include` would now find a new file instead."""
    appeared = _check_lookups(store)
    is_imported = store.get("is_imported")  # The index is from another checkout, so check all.
    if not (appeared or is_imported):
        return
    parses.invalidate_substituted(store)  # The header that was missing may be there now.
    new_paths = tuple(f"{form}/" for path in appeared for form in (path, os.path.realpath(path)))
    affects_any_name = is_imported or any(map(os.path.isdir, appeared))
    # Every name ends with "".
    names = ("",) if affects_any_name else tuple({os.path.basename(path) for path in appeared})
    for command_id, command in parses.stored_commands(store).items():
        if command not in allowed or _may_force_include(search_paths.of(command), new_paths):
            parses.invalidate_command(store, command_id)
            continue
        search_path = search_paths.of(command)
        for variant, includer, include in includes_under_command(store, command_id):
            if not include.spelling.endswith(names):
                continue
            earlier_files = search_path.earlier_matches(include, includer)
            is_shadowed = any(f"{path}/".startswith(new_paths) for path in earlier_files)
            # In an imported index, old files count too. `__has_include` (line 0) and the
            # toolchain's `#include_next` are exempt: they skipped files in the exported index too.
            is_directive = include.line > 0
            checks_old_files = is_imported and is_directive
            if checks_old_files and search_path.origin(includer) is not Origin.TOOLCHAIN:
                is_shadowed |= any(path != includer for path in earlier_files)
            if is_shadowed:
                parses.invalidate_readers_of_variant(store, variant, command_id)
    files.add_lookups(store, search_paths.file_system.take_lookups())
    store.put("is_imported", None)


def _check_lookups(store: Store) -> list[str]:
    """Rechecks the paths that include searches tried, and returns those that have appeared."""
    appeared = []
    for path, real_path in files.all_lookups(store):
        if real_path is None and os.access(path, os.F_OK):
            appeared.append(path)
            files.remove_lookup(store, path)
        elif is_lookup_broken(path, real_path):
            parses.invalidate_all(store)  # This is rare, and nothing says which parses it affects.
            files.remove_lookup(store, path)
    return appeared


def is_lookup_broken(path: str, real_path: str | None) -> bool:
    """Whether a path that an include search found has gone, or now leads to another file."""
    return bool(real_path) and not (os.path.exists(path) and os.path.realpath(path) == real_path)


def _may_force_include(search_path: SearchPath, new_paths: tuple[str, ...]) -> bool:
    """Whether a forced include could find a file at or below one of the new paths."""
    tried = (path for name in search_path.forced for path in search_path.candidates(name, None))
    is_file = search_path.file_system.find_file
    return any(f"{path}/".startswith(new_paths) and is_file(path) for path in tried)

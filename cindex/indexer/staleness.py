"""Finding the parses that the disk has outdated."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from cindex.base.files import digest, file_stamp
from cindex.indexer.cxx.search_path import Origin, SearchPath, SearchPaths
from cindex.indexer.units import Command
from cindex.libclang.pool import WorkerPool
from cindex.model.facts import IncludeDirective, failure_message
from cindex.store.database import Store
from cindex.store.writer import command_text, drop_views_of, mark_readers_stale, save_lookups

# A second change within a file system's tick would leave the same stamp.
_COARSEST_TICK = 2.0


def mark_stale(store: Store, searches: SearchPaths, commands: set[Command]) -> None:
    """Make pending each unit that a changed file, or a changed search for one, affects."""
    _check_files(store)
    _search_again(store, searches, commands)
    spread_staleness(store)


def spread_staleness(store: Store) -> None:
    """From stale prefixes to all that was parsed under them, and from parses to their units."""
    store.rows(
        """UPDATE parses SET is_stale = 1 WHERE NOT is_stale AND id IN (
               WITH RECURSIVE stale (id) AS (
                   SELECT id FROM parses WHERE is_stale
                   UNION SELECT parses.id FROM parses JOIN stale ON parent = stale.id
               ) SELECT id FROM stale)"""
    )
    store.rows(
        """UPDATE units SET is_pending = 1
           WHERE NOT is_pending AND parse IN (SELECT id FROM parses WHERE is_stale)"""
    )
    if store.row("SELECT 1 FROM units WHERE is_pending"):
        store.unsettle()


def distrust(store: Store, pool: WorkerPool, wants_exact: bool) -> None:
    """Outdate what another libclang made, what is not as exact as wanted, and lost parses."""
    libclang = pool.libclang.library
    release = f"{libclang.name} {libclang.stat().st_size}"
    is_other = store.get("libclang") != release
    store.put("libclang", release)
    # A lost parse has no roots. As nothing says which files it read, it is tried each time,
    # unless it went past a limit that still holds: that is costly.
    store.rows(
        """UPDATE parses SET is_stale = 1 WHERE ? OR (? AND NOT is_exact) OR (roots = '[]'
           AND id NOT IN (SELECT parse FROM errors WHERE message IN (?, ?)))""",
        *(is_other, wants_exact, *map(failure_message, (pool.too_slow, pool.too_large))),
    )


def _check_files(store: Store) -> None:
    query = "SELECT id, path, digest, stamp FROM files WHERE digest IS NOT NULL"
    for file, stored, known_digest, known_stamp in store.rows(query).fetchall():
        path = store.absolute(stored)
        current = file_stamp(path)
        if current and current == known_stamp:
            continue
        try:
            if not os.path.isfile(path):  # Reading a pipe or a device might never end.
                raise FileNotFoundError(path)
            is_same = digest(Path(path).read_bytes()) == known_digest
            is_young = abs(time.time() - os.stat(path).st_ctime) < _COARSEST_TICK
        except OSError:
            store.unsettle()
            drop_views_of(store, file)
            store.rows("UPDATE files SET digest = NULL WHERE id = ?", file)
            continue
        if not is_same:
            mark_readers_stale(store, file)  # Its old facts answer until there are new ones.
        elif not is_young:
            store.rows("UPDATE files SET stamp = ? WHERE id = ?", current, file)


def _appeared(store: Store) -> list[str]:
    """The paths that were absent and now exist."""
    appeared = []
    for stored, leads_to in store.rows("SELECT path, leads_to FROM lookups").fetchall():
        path = store.absolute(stored)
        if leads_to is None and os.access(path, os.F_OK):
            appeared.append(path)
        elif leads_to and not _leads_to(path, store.absolute(leads_to)):
            store.rows("UPDATE parses SET is_stale = 1")  # Rare, and it may affect any of them.
        else:
            continue
        store.rows("DELETE FROM lookups WHERE path = ?", stored)
    return appeared


def _leads_to(path: str, real: str) -> bool:
    return os.path.exists(path) and os.path.realpath(path) == real


def _forces_any(search: SearchPath, new: tuple[str, ...]) -> bool:
    """Whether a forced include could find one of the new paths."""
    tried = (path for spelling in search.forced for path in search.candidates(spelling, None))
    return any(f"{path}/".startswith(new) and search.disk.file(path) for path in tried)


def _search_again(store: Store, searches: SearchPaths, commands: set[Command]) -> None:
    """Outdate the parses with an include that now finds another file."""
    appeared, is_imported = _appeared(store), store.get("is_imported")
    if not (appeared or is_imported):
        return
    new = tuple(f"{form}/" for path in appeared for form in (path, os.path.realpath(path)))
    names = tuple({os.path.basename(path) for path in appeared})
    endings = ("",) if is_imported or any(map(os.path.isdir, appeared)) else names
    by_text = {command_text(store, command): command for command in commands}
    for command, text in store.rows("SELECT id, words FROM commands").fetchall():
        if text not in by_text or _forces_any(searches.of(by_text[text]), new):
            store.rows("UPDATE parses SET is_stale = 1 WHERE command = ?", command)
            continue
        for view, includer, directive in _directives(store, command, endings):
            search = searches.of(by_text[text])
            earlier = search.passed_over(directive, includer)
            # `#include_next` and `__has_include` pass over files too, and the exporter's did.
            is_plain = directive.line and search.origin(includer) is not Origin.TOOLCHAIN
            if any(
                f"{path}/".startswith(new) or (is_imported and is_plain and path != includer)
                for path in earlier
            ):
                store.rows(
                    """UPDATE parses SET is_stale = 1 WHERE command = ?
                       AND id IN (SELECT parse FROM parse_views WHERE view = ?)""",
                    *(command, view),
                )
    save_lookups(store, searches)
    store.put("is_imported", None)


def _directives(
    store: Store, command: int, endings: tuple[str, ...]
) -> Iterator[tuple[int, str, IncludeDirective]]:
    """Those of a command's fresh parses, with their view and file, that name such a file."""
    for view, includer, line, spelling, target in store.rows(
        """SELECT view, includer.path, line, spelling, found.path FROM includes
           JOIN views ON views.id = view JOIN files AS includer ON includer.id = file
           LEFT JOIN files AS found ON found.id = target
           WHERE view IN (SELECT view FROM parses JOIN parse_views ON parse = parses.id
                          WHERE command = ? AND NOT is_stale)""",
        command,
    ).fetchall():
        if (name := os.fsdecode(spelling)).endswith(endings):
            found = target and store.absolute(target)
            yield view, store.absolute(includer), IncludeDirective(line, name, found)

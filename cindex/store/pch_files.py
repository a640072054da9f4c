"""Records which parses were saved as precompiled headers (PCHs), and in which files."""

import json
import os
from collections import defaultdict
from typing import NamedTuple

from cindex.model.facts import Command, FileVariant, IncludeDirective
from cindex.store.database import ParseID, Store
from cindex.store.parses import encode_command


class StoredPch(NamedTuple):
    parse: ParseID
    parent: ParseID | None
    name: str  # Of the PCH's file.
    stamp: str | None  # Changes if that file is written or moved.
    roots: list[str]
    """The headers that the PCH adds to those of its parent."""


def add_pch(store: Store, parse: ParseID, name: str, stamp: str | None) -> None:
    store.execute("INSERT INTO pch_files VALUES (?, ?, ?)", parse, name, stamp)


def rename_pch(
    store: Store, name: str, stamp: str | None, new_name: str, new_stamp: str | None
) -> bool:
    """False if no PCH has this name and this stamp."""
    query = "UPDATE pch_files SET name = ?, stamp = ? WHERE name = ? AND stamp = ?"
    return store.execute(query, new_name, new_stamp, name, stamp).rowcount > 0


def pch_names(store: Store) -> list[str]:
    """The file names of the PCHs that are not stale, oldest first."""
    query = "SELECT name FROM pch_files JOIN parses ON id = parse WHERE NOT is_stale ORDER BY id"
    return store.fetch_column(query)


def pchs_of_command(store: Store, command: Command) -> list[StoredPch]:
    """The command's PCHs that are not stale, parents first."""
    rows = store.execute(
        """SELECT parse, parent, name, stamp, roots FROM pch_files
           JOIN parses ON parses.id = parse JOIN commands ON commands.id = command
           WHERE arguments = ? AND NOT is_stale ORDER BY parse""",
        encode_command(store, command),
    )
    return [
        StoredPch(parse, parent, name, stamp, [*map(store.workspace.absolute, json.loads(roots))])
        for parse, parent, name, stamp, roots in rows
    ]


def variants_in_pch(store: Store, parse: ParseID) -> list[FileVariant]:
    """Each file that a PCH read: its includes and `#define` lines, but no facts digest or rows."""
    includes = defaultdict(list)
    for variant, line, spelling, target in store.execute(
        """SELECT variant, line, spelling, path FROM parse_variants JOIN includes USING (variant)
           JOIN files ON files.id = target WHERE parse = ?""",
        parse,
    ):
        include = IncludeDirective(line, os.fsdecode(spelling), store.decode_path(target))
        includes[variant].append(include)
    rows = store.execute(
        """SELECT variant, path, variants.digest, macro_lines FROM parse_variants
           JOIN variants ON variants.id = variant JOIN files ON files.id = file
           WHERE parse = ? AND NOT is_implicit""",
        parse,
    )
    return [
        FileVariant(store.decode_path(path), "", digest, tuple(includes[id]), json.loads(lines))
        for id, path, digest, lines in rows
    ]

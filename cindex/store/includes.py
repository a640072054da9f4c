"""Reads the active `#include` directives from the index.

A header can preprocess differently under different macros. Each distinct result is a *variant*.
A row with line 0 is a `__has_include` test, and a row with a NULL target found no file.
"""

import os
from collections.abc import Iterator
from typing import NamedTuple

from cindex.model.facts import IncludeDirective
from cindex.store.database import FileID, Store, VariantID


class ResolvedInclude(NamedTuple):
    line: int
    spelling: str  # The file name with its opening quote or bracket.
    target: FileID


def include_edges(store: Store) -> list[tuple[FileID, FileID]]:
    """Each pair of an includer and an included file, in the order of the directives' lines."""
    return store.execute(
        """SELECT file, target FROM includes JOIN variants ON variants.id = variant
           WHERE line != 0 AND target IS NOT NULL ORDER BY line"""
    ).fetchall()


def includes_in_variant(store: Store, variant: VariantID) -> list[ResolvedInclude]:
    rows = store.execute(
        """SELECT line, spelling, target FROM includes
           WHERE variant = ? AND line != 0 AND target IS NOT NULL ORDER BY line""",
        variant,
    )
    return [ResolvedInclude(line, os.fsdecode(spelling), target) for line, spelling, target in rows]


def includes_under_command(
    store: Store, command: int
) -> Iterator[tuple[VariantID, str, IncludeDirective]]:
    """Yields (variant, includer, directive) for each include in a command's up-to-date parses."""
    for variant, includer, line, spelling, target in store.execute(
        """SELECT variant, includer.path, line, spelling, included.path FROM includes
           JOIN variants ON variants.id = variant JOIN files AS includer ON includer.id = file
           LEFT JOIN files AS included ON included.id = target
           WHERE variant IN (SELECT variant FROM parses JOIN parse_variants ON parse = parses.id
                             WHERE command = ? AND NOT is_stale)""",
        command,
    ).fetchall():
        found = store.decode_path(target) if target else None
        include = IncludeDirective(line, os.fsdecode(spelling), found)
        yield variant, store.decode_path(includer), include

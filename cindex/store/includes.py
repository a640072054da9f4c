"""The `#include` directives that were active in each file variant."""

import os
from collections.abc import Iterator

from cindex.model.facts import IncludeDirective
from cindex.store.database import Store


def include_edges(store: Store) -> list[tuple[int, int]]:
    """The ids of each including file and included file, in the order of the directives' lines."""
    return store.execute(
        """SELECT file, target FROM includes JOIN variants ON variants.id = variant
           WHERE line AND target ORDER BY line"""
    ).fetchall()


def includes_in_variant(store: Store, variant: int) -> list[tuple[int, str, int]]:
    """The line, the spelling and the target's id of each directive that found a file."""
    rows = store.execute(
        """SELECT line, spelling, target FROM includes
           WHERE variant = ? AND line AND target ORDER BY line""",
        variant,
    )
    return [(line, os.fsdecode(spelling), target) for line, spelling, target in rows]


def includes_under_command(
    store: Store, command: int
) -> Iterator[tuple[int, str, IncludeDirective]]:
    """The directives in a command's parses that are not stale, each after its variant and file."""
    for variant, includer, line, spelling, target in store.execute(
        """SELECT variant, includer.path, line, spelling, included.path FROM includes
           JOIN variants ON variants.id = variant JOIN files AS includer ON includer.id = file
           LEFT JOIN files AS included ON included.id = target
           WHERE variant IN (SELECT variant FROM parses JOIN parse_variants ON parse = parses.id
                             WHERE command = ? AND NOT is_stale)""",
        command,
    ).fetchall():
        include = IncludeDirective(
            line, os.fsdecode(spelling), target and store.decode_path(target)
        )
        yield variant, store.decode_path(includer), include

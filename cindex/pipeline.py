"""The stages of a build, in order. Each is imported when reached: a build with nothing to do
should not pay for the others."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cindex.commands import Build
from cindex.compdb.translate import translate
from cindex.compdb.write import write_database
from cindex.context import Context
from cindex.errors import CindexError

if TYPE_CHECKING:
    from cindex.index.store import Status


@dataclass(frozen=True)
class Outcome:
    entries: int
    """How many sources were written to the database."""
    status: "Status | None"
    """The index's, or None with --no-index."""


def build(context: Context) -> Outcome:
    """The caller holds the workspace's lock."""
    entries = translate(context, _read_build(context))
    if context.settings.no_index:
        write_database(context, entries)
        return Outcome(len(entries), None)
    from cindex.index.update import update_index

    indexed = update_index(context, entries)
    write_database(context, indexed.entries)
    return Outcome(len(entries), indexed.status)


def _read_build(context: Context) -> Build:
    root = context.workspace.root
    if context.settings.from_file:
        from cindex.buildsystems.existing import read_existing

        return read_existing(context, Path(context.settings.from_file))
    if (root / "CMakeLists.txt").is_file():
        from cindex.buildsystems.cmake import read_cmake

        return read_cmake(context)
    from cindex.buildsystems.make import has_makefile, read_make

    if has_makefile(root):
        return read_make(context)
    from cindex.buildsystems.loose import read_loose

    if loose := read_loose(context):
        return loose
    raise CindexError(
        f"{root} has no CMakeLists.txt, no Makefile, and no C, C++ or CUDA sources.",
        "Name the root of the checkout, or give a database or a make log with --from FILE.",
    )

"""Writes compile_commands.json."""

import io
import json
import os
from collections.abc import Iterable

import orjson

from cindex.base.files import digest
from cindex.context import Context
from cindex.model.commands import CompileCommand
from cindex.workspace.published_files import PublishedFiles

_MARK_LENGTH = 32  # The number of spaces and tabs that `notify_clangd` appends.


def write_database(context: Context, entries: Iterable[CompileCommand]) -> bool:
    """Write the database at the root of the checkout, and return whether the file changed."""
    path = context.workspace.database
    published = PublishedFiles(context.workspace)
    content = _serialize_database(entries)
    # The white space that `notify_clangd` appends does not count as a change.
    is_marked = path.is_file() and path.stat().st_size == len(content) + _MARK_LENGTH
    if is_marked and published.is_published(path) and path.read_bytes().startswith(content):
        return False
    return published.publish(path, content, context.report)


def notify_clangd(context: Context, mark: str) -> None:
    """End the database with white space that encodes `mark`, unless the user wrote the database.

    A running clangd reloads its index only when the bytes of the database change, so the caller
    passes a `mark` that changes with the index.
    """
    path = context.workspace.database
    published = PublishedFiles(context.workspace)
    if published.is_published(path):
        bits = f"{int(digest(os.fsencode(mark)), 16):064b}"[:_MARK_LENGTH]
        blanks = bits.replace("0", " ").replace("1", "\t").encode()
        published.publish(path, path.read_bytes().rstrip(b" \t") + blanks, context.report)


def _serialize_database(entries: Iterable[CompileCommand]) -> bytes:
    """One entry on each line, sorted by file, so that the order of the commands has no effect."""
    content = io.BytesIO()
    content.write(b"[")
    for number, entry in enumerate(sorted(entries, key=lambda entry: entry.file)):
        content.write(b",\n" if number else b"\n")
        content.write(_serialize_entry(entry))
    content.write(b"\n]\n")
    return content.getvalue()


def _serialize_entry(entry: CompileCommand) -> bytes:
    arguments = (entry.driver, *entry.flags, "-c", entry.file)
    fields = {"directory": entry.directory, "file": entry.file, "arguments": arguments}
    try:
        return orjson.dumps(fields)
    except orjson.JSONEncodeError:
        # A name is not UTF-8. JSON has no escape for its bytes, but clang accepts them raw.
        return os.fsencode(json.dumps(fields, ensure_ascii=False, separators=(",", ":")))

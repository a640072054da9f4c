"""Writes compile_commands.json."""

import io
import os
from collections.abc import Iterable

import orjson

from cindex.base.files import digest
from cindex.base.report import Reporter, pluralize
from cindex.context import Context
from cindex.model.commands import CompileCommand
from cindex.workspace.published_files import PublishedFiles

_MARK_LENGTH = 32  # The number of spaces and tabs that `notify_clangd` appends.


def write_database(context: Context, entries: Iterable[CompileCommand]) -> bool:
    """Write the database at the root of the checkout, and return whether the file changed."""
    path = context.workspace.database
    published = PublishedFiles(context.workspace)
    content = _serialize_database(entries, context.report)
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


def _serialize_database(entries: Iterable[CompileCommand], report: Reporter) -> bytes:
    """One entry on each line, sorted by file, so that the order of the commands has no effect."""
    content, omitted = io.BytesIO(), []
    content.write(b"[")
    for entry in sorted(entries, key=lambda entry: entry.file):
        arguments = (entry.driver, *entry.flags, "-c", entry.file)
        fields = {"directory": entry.directory, "file": entry.file, "arguments": arguments}
        try:
            line = orjson.dumps(fields)
        except (
            orjson.JSONEncodeError
        ):  # Bytes that are not UTF-8 would make the whole file invalid.
            omitted.append(entry.file)
        else:
            content.writelines((b",\n" if content.tell() > 1 else b"\n", line))
    content.write(b"\n]\n")
    if omitted:
        report.warn(
            f"compile_commands.json leaves out {pluralize(len(omitted), 'file')} whose name or"
            f" flags are not UTF-8, such as {omitted[0]}. Rename them to use them in an editor"
        )
    return content.getvalue()

"""Writing compile_commands.json."""

import io
import json
import os
from collections.abc import Iterable

import orjson

from cindex.base.files import digest
from cindex.context import Context
from cindex.model.commands import CompileCommand
from cindex.workspace.outputs import PublishedFiles

_MARK_LENGTH = 32


def write_database(context: Context, entries: Iterable[CompileCommand]) -> bool:
    """Publish the entries at the root of the checkout, and tell whether the file changed."""
    path, outputs = context.workspace.database, PublishedFiles(context.workspace)
    content = render(entries)
    is_marked = path.is_file() and path.stat().st_size == len(content) + _MARK_LENGTH
    if is_marked and outputs.is_ours(path) and path.read_bytes().startswith(content):
        return False
    return outputs.publish(path, content, context.report)


def notify_clangd(context: Context, mark: str) -> None:
    """End our database in white space that stands for `mark`.

    A running clangd reloads its index only when the database's bytes change.
    """
    path, outputs = context.workspace.database, PublishedFiles(context.workspace)
    if outputs.is_ours(path):
        bits = f"{int(digest(os.fsencode(mark)), 16):064b}"[:_MARK_LENGTH]
        blanks = bits.replace("0", " ").replace("1", "\t").encode()
        outputs.publish(path, path.read_bytes().rstrip(b" \t") + blanks, context.report)


def render(entries: Iterable[CompileCommand]) -> bytes:
    """One entry a line, sorted by file: the order of a build's commands is no change."""
    content = io.BytesIO()
    content.write(b"[")
    for number, entry in enumerate(sorted(entries, key=lambda entry: entry.file)):
        content.write(b",\n" if number else b"\n")
        content.write(_line(entry))
    content.write(b"\n]\n")
    return content.getvalue()


def _line(entry: CompileCommand) -> bytes:
    arguments = (entry.driver, *entry.flags, "-c", entry.file)
    fields = {"directory": entry.directory, "file": entry.file, "arguments": arguments}
    try:
        return orjson.dumps(fields)
    except orjson.JSONEncodeError:
        # A name that isn't UTF-8. No JSON escape stands for its bytes, and clang takes them raw.
        return os.fsencode(json.dumps(fields, ensure_ascii=False, separators=(",", ":")))

"""Writing compile_commands.json."""

import io
import json
import os
from collections.abc import Iterable

import orjson

from cindex.commands import Entry
from cindex.context import Context
from cindex.workspace.outputs import Outputs


def write_database(context: Context, entries: Iterable[Entry]) -> bool:
    """Publish the entries at the root of the checkout, and tell whether the file changed."""
    workspace = context.workspace
    return Outputs(workspace).publish(workspace.database, render(entries), context.report)


def render(entries: Iterable[Entry]) -> bytes:
    """One entry a line, sorted by file: the order of a build's commands is no change."""
    content = io.BytesIO()
    content.write(b"[")
    for number, entry in enumerate(sorted(entries, key=lambda entry: entry.file)):
        content.write(b",\n" if number else b"\n")
        content.write(_line(entry))
    content.write(b"\n]\n")
    return content.getvalue()


def _line(entry: Entry) -> bytes:
    arguments = (entry.driver, *entry.flags, "-c", entry.file)
    fields = {"directory": entry.directory, "file": entry.file, "arguments": arguments}
    try:
        return orjson.dumps(fields)
    except orjson.JSONEncodeError:
        # A name that isn't UTF-8. No JSON escape stands for its bytes, and clang takes them raw.
        return os.fsencode(json.dumps(fields, ensure_ascii=False, separators=(",", ":")))

"""Running compiledb, as a program, on a log that it can't be harmed by and can't misread.

Given a real log it runs every `$(...)`, drops `.cu` files, corrupts words that aren't ASCII, keeps
one command for each file, and spends 15 ms on a long line. So its log has one short line for each
command, of letters, digits and percent escapes, in which a number stands for the options.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote_from_bytes, unquote_to_bytes

import orjson

from cindex.base.errors import CindexError
from cindex.base.files import digest, write_if_changed
from cindex.context import Context
from cindex.model.commands import RawCommand

_VERSION = 1


def through_compiledb(context: Context, commands: Sequence[RawCommand]) -> list[RawCommand]:
    log = "".join(_safe_lines(number, each) for number, each in enumerate(commands)).encode()
    kept = context.workspace.state / "make" / "compiledb.json"
    key = [_VERSION, digest(log)]
    try:
        stored_key, entries = orjson.loads(kept.read_bytes())
        if stored_key == key:
            return [_restored(entry, commands) for entry in entries]
    except (OSError, ValueError, LookupError, TypeError):
        pass  # Absent or damaged: make it again.
    entries = _run(log)
    write_if_changed(kept, orjson.dumps([key, entries]))
    return [_restored(entry, commands) for entry in entries]


def _safe_lines(number: int, command: RawCommand) -> str:
    return (
        f"make[1]: Entering directory '{_escaped(command.directory)}'\n"
        f"cc -c {number}/{_escaped(command.file)}.c\n"
    )


def _restored(entry: dict[str, str], commands: Sequence[RawCommand]) -> RawCommand:
    number, _, file = entry["file"].removesuffix(".c").partition("/")
    arguments = commands[int(number)].arguments
    return RawCommand(_unescaped(entry["directory"]), _unescaped(file), arguments)


def _run(log: bytes) -> list[dict[str, str]]:
    # It empties its output when it fails, so that is never a file that matters.
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "make.log").write_bytes(log)
        options = ["--no-build", "--no-strict", "--parse", "make.log", "--output", "out.json"]
        finished = subprocess.run(
            [sys.executable, "-m", "compiledb", *options],
            cwd=scratch,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if finished.returncode:
            raise CindexError(
                f"compiledb failed: {os.fsdecode(finished.stderr).strip()[-500:]}",
                "Install cindex again, in an environment of its own; that brings compiledb.",
            )
        entries: list[dict[str, str]] = orjson.loads(Path(scratch, "out.json").read_bytes())
        return entries


def _escaped(text: str) -> str:
    return quote_from_bytes(os.fsencode(text))


def _unescaped(text: str) -> str:
    return os.fsdecode(unquote_to_bytes(text))

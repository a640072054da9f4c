"""Reading a compilation database, as build systems write it and as people save it."""

import json
import os
import re
import stat
import sys
from contextlib import suppress
from pathlib import Path

import orjson

from cindex.base.errors import CindexError
from cindex.base.files import decode_text
from cindex.base.report import Reporter, pluralize
from cindex.compdb.io.quoting import ShellSplitter, split_windows, without_colours
from cindex.compdb.paths.path_map import is_absolute, is_windows_path
from cindex.model.commands import RawCommand

MAX_BYTES = 2 * 2**30
_BAD_ENTRIES_NAMED = 5
_WRITE_IT_AGAIN = "Have the build system write it again, or correct it."

# Strings are matched only so that nothing inside them is.
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"?'
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*.*?(?:\*/|\Z))", re.S)
_STRING_OR_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[\]}}])", re.S)


class _BadEntry(Exception):
    pass


def read_database(path: Path, report: Reporter, directory: Path | None = None) -> list[RawCommand]:
    """The usable entries. Relative directories start from `directory`, by default the file's own."""
    entries = _load(path)
    if not isinstance(entries, list):
        raise CindexError(f"{path} holds no list of compile commands.", _WRITE_IT_AGAIN)
    start = os.path.abspath(directory or path.parent)
    commands, faults = [], []
    shell = ShellSplitter()
    for index, entry in enumerate(entries):
        entries[index] = None
        try:
            commands.append(_command(entry, start, shell))
        except _BadEntry as fault:
            faults.append(f"entry {index + 1} {fault}")
    if not commands:
        reason = faults[0] if faults else "its list is empty"
        raise CindexError(f"{path} has no usable entry: {reason}.", _WRITE_IT_AGAIN)
    for message in faults[:_BAD_ENTRIES_NAMED]:
        report.warn(f"{path}: {message}, and is left out")
    if unnamed := len(faults[_BAD_ENTRIES_NAMED:]):
        report.warn(f"{path}: left out {pluralize(unnamed, 'more bad entry', 'more bad entries')}")
    return commands


def _load(path: Path) -> object:
    content = _content(path)
    with suppress(orjson.JSONDecodeError):
        if isinstance(entries := orjson.loads(content), list):
            return entries
    try:
        text = without_colours(decode_text(content))
    except UnicodeError as error:
        raise CindexError(f"{path} is not text: {error}.", _WRITE_IT_AGAIN) from error
    del content
    return _load_leniently(path, text)


def _content(path: Path) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise CindexError(f"{path} is not a file.", "Name the compile_commands.json itself.")
        if status.st_size > MAX_BYTES:
            raise CindexError(
                f"{path} is larger than the limit of {MAX_BYTES // 2**30} GB.",
                "Check that it is a compilation database, or write one for fewer targets.",
            )
        return path.read_bytes()
    except OSError as error:
        raise CindexError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error


def _load_leniently(path: Path, text: str) -> object:
    """Allow comments, trailing commas, and the entries without brackets that `clang -MJ` writes."""
    text = _STRING_OR_COMMENT.sub(_blanked, text).rstrip()
    if not text:
        raise CindexError(f"{path} is empty.", _WRITE_IT_AGAIN)
    is_bare = text.lstrip().startswith("{")
    text = _STRING_OR_TRAILING_COMMA.sub(_blanked, f"[{text}]" if is_bare else text)
    try:
        return json.loads(text, strict=False, parse_int=float)  # int() refuses very long numbers.
    except RecursionError:
        raise CindexError(f"{path} is nested too deeply.", _WRITE_IT_AGAIN) from None
    except json.JSONDecodeError as error:
        column = error.colno - (is_bare and error.lineno == 1)
        is_cut = error.pos >= len(text) - is_bare or error.msg.startswith("Unterminated")
        fault = "the file is cut short" if is_cut else f"not JSON ({error.msg})"
        raise CindexError(f"{path}:{error.lineno}:{column}: {fault}.", _WRITE_IT_AGAIN) from error


def _blanked(match: re.Match[str]) -> str:
    """Spaces in place of what JSON forbids, so that errors keep their line and column."""
    return re.sub(r"[^\n]", " ", match[1]) if match[1] else match[0]


def _command(entry: object, start: str, shell: ShellSplitter) -> RawCommand:
    if not isinstance(entry, dict):
        raise _BadEntry("is not an object")
    file, directory = entry.get("file"), entry.get("directory") or "."
    if not file or not isinstance(file, str):
        raise _BadEntry('has no "file"')
    if not isinstance(directory, str):
        raise _BadEntry(f'({file!r}) has a "directory" that is not text')
    directory = without_colours(directory)
    if not is_absolute(directory):
        directory = os.path.normpath(os.path.join(start, directory))
    command = entry.get("arguments") or entry.get("command")
    text = _text(command)
    if not _can_be_passed(directory + file + text):
        raise _BadEntry(f"({file!r}) holds a character that no command can")
    if isinstance(command, list) and text:
        words = map(sys.intern, map(without_colours, command) if "\x1b" in text else command)
        arguments = tuple(words)  # Interned, as most words recur in every entry.
    else:
        split = split_windows if is_windows_path(directory) else shell.split
        arguments = tuple(split(without_colours(text)))
    if not arguments:
        raise _BadEntry(f'({file!r}) has neither a "command" nor a list of words as "arguments"')
    return RawCommand(sys.intern(directory), without_colours(file), arguments)


def _text(command: object) -> str:
    """A command's characters, whichever its form. Empty if it has neither."""
    if isinstance(command, list):
        with suppress(TypeError):
            return "".join(command)
    return command if isinstance(command, str) else ""


def _can_be_passed(text: str) -> bool:
    try:
        return b"\0" not in os.fsencode(text)
    except UnicodeEncodeError:
        return False

"""Reads a compilation database, including one that a person has edited or saved from a terminal."""

import json
import os
import re
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import orjson

from cindex.base.errors import CindexError
from cindex.base.files import decode_text
from cindex.base.report import Reporter, pluralize
from cindex.compdb.io.quoting import ShellSplitter, split_windows, strip_colour_codes
from cindex.compdb.paths.path_map import is_absolute, is_windows_path
from cindex.model.commands import RawCommand

MAX_BYTES = 2 * 2**30
_MAX_WARNINGS = 5
_NEXT_STEP = "Have the build system write it again, or correct it."

# These patterns match whole strings too, so that a comment or a comma inside a string is skipped.
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"?'
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*.*?(?:\*/|\Z))", re.S)
_STRING_OR_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[\]}}])", re.S)
_NO_BREAK_SPACE = "[\xa0\u2007\u202f]"


class _InvalidEntry(Exception):
    """The message continues the sentence "entry 3 ..."."""


def read_database(path: Path, report: Reporter, directory: Path | None = None) -> list[RawCommand]:
    """The valid entries. Relative directories start at `directory`, or else beside the file."""
    entries = _load_json(path)
    if not isinstance(entries, list):
        raise CindexError(f"{path} holds no list of compile commands.", _NEXT_STEP)
    base = os.path.abspath(directory or path.parent)
    commands, problems = [], []
    shell = ShellSplitter()
    on_no_break_space = partial(
        report.warn, f"{path} has no-break spaces, which are read as spaces"
    )
    for index, entry in enumerate(entries):
        entries[index] = None  # Frees each entry early, as a database can be very large.
        try:
            commands.append(_parse_entry(entry, base, shell, on_no_break_space))
        except _InvalidEntry as error:
            problems.append(f"entry {index + 1} {error}")
    if not commands:
        reason = problems[0] if problems else "its list is empty"
        raise CindexError(f"{path} has no usable entry: {reason}.", _NEXT_STEP)
    for message in problems[:_MAX_WARNINGS]:
        report.warn(f"{path}: {message}, and is left out")
    if remaining := len(problems[_MAX_WARNINGS:]):
        report.warn(f"{path}: left out {pluralize(remaining, 'more entry', 'more entries')}")
    return commands


def _load_json(path: Path) -> object:
    content = _read_bytes(path)
    with suppress(orjson.JSONDecodeError):
        if isinstance(entries := orjson.loads(content), list):
            return entries
    try:
        text = strip_colour_codes(decode_text(content))
    except UnicodeError as error:
        raise CindexError(f"{path} is not text: {error}.", _NEXT_STEP) from error
    del content
    return _load_lenient_json(path, text)


def _read_bytes(path: Path) -> bytes:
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


def _load_lenient_json(path: Path, text: str) -> object:
    """Allow comments, trailing commas, and the missing brackets in the output of `clang -MJ`."""
    text = _STRING_OR_COMMENT.sub(_blank_out, text).rstrip()
    if not text:
        raise CindexError(f"{path} is empty.", _NEXT_STEP)
    needs_brackets = text.lstrip().startswith("{")
    text = _STRING_OR_TRAILING_COMMA.sub(_blank_out, f"[{text}]" if needs_brackets else text)
    try:
        return json.loads(text, strict=False, parse_int=float)  # int() refuses very long numbers.
    except RecursionError:
        raise CindexError(f"{path} is nested too deeply.", _NEXT_STEP) from None
    except json.JSONDecodeError as error:
        added = 1 if needs_brackets else 0  # The characters that were added at each end.
        column = error.colno - added if error.lineno == 1 else error.colno
        is_truncated = error.pos >= len(text) - added or error.msg.startswith("Unterminated")
        problem = "the file is cut short" if is_truncated else f"not JSON ({error.msg})"
        raise CindexError(f"{path}:{error.lineno}:{column}: {problem}.", _NEXT_STEP) from error


def _blank_out(match: re.Match[str]) -> str:
    """Replace a comment or a comma with spaces, so that errors keep their line and column."""
    return re.sub(r"[^\n]", " ", match[1]) if match[1] else match[0]


def _parse_entry(
    entry: object, base: str, shell: ShellSplitter, on_no_break_space: Callable[[], None]
) -> RawCommand:
    if not isinstance(entry, dict):
        raise _InvalidEntry("is not an object")
    file, directory = entry.get("file"), entry.get("directory") or "."
    if not file or not isinstance(file, str):
        raise _InvalidEntry('has no "file"')
    if not isinstance(directory, str):
        raise _InvalidEntry(f'({file!r}) has a "directory" that is not text')
    directory = strip_colour_codes(directory)
    if not is_absolute(directory):
        directory = os.path.normpath(os.path.join(base, directory))
    command = entry.get("arguments") or entry.get("command")
    text = _command_text(command)
    if not _is_valid_for_exec(directory + file + text):
        raise _InvalidEntry(f"({file!r}) has a character that is invalid in a command")
    if isinstance(command, list) and text:
        plain = map(strip_colour_codes, command) if "\x1b" in text else command
        arguments = tuple(map(sys.intern, plain))  # Most arguments recur in every entry.
    else:
        if not text.isascii() and text != (text := _with_plain_spaces(text, directory, file)):
            on_no_break_space()
        split = split_windows if is_windows_path(directory) else shell.split
        arguments = tuple(split(strip_colour_codes(text)))
    if not arguments:
        raise _InvalidEntry(f'({file!r}) has neither a "command" nor strings as "arguments"')
    return RawCommand(sys.intern(directory), strip_colour_codes(file), arguments)


def _with_plain_spaces(command: str, directory: str, file: str) -> str:
    """Replaces the no-break spaces of text from a web page, except in quotes and in known names."""
    names = (name for name in f"{directory}/{file}".split("/") if re.search(_NO_BREAK_SPACE, name))
    kept = "|".join([_STRING, "'[^']*'", *map(re.escape, names)])
    return re.sub(f"({kept})|{_NO_BREAK_SPACE}", lambda match: match[1] or " ", command)


def _command_text(command: object) -> str:
    """The characters of a string or of a list of strings. Empty for any other JSON value."""
    if isinstance(command, list):
        with suppress(TypeError):
            return "".join(command)
    return command if isinstance(command, str) else ""


def _is_valid_for_exec(text: str) -> bool:
    try:
        return b"\0" not in os.fsencode(text)
    except UnicodeEncodeError:
        return False

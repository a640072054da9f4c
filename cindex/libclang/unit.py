"""A parsed translation unit."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from ctypes import (
    POINTER,
    byref,
    c_char_p,
    c_size_t,
    c_uint,
    c_void_p,
    create_string_buffer,
    string_at,
)
from enum import IntFlag
from struct import Struct, calcsize
from typing import NamedTuple

from cindex.libclang import api
from cindex.libclang.api import Cursor, Location, clang, take_string

File = int
"""libclang's handle for a file; 0 for the command line and built-in text."""

_PLACE = Struct("PII")  # A file, a line and a column, which are read in one step.
_LINE, _COLUMN = calcsize("P"), calcsize("PI")


class ParseOptions(IntFlag):
    PLAIN = 0
    RECORD_PREPROCESSING = 0x01
    INCOMPLETE = 0x02
    FOR_SERIALIZATION = 0x10
    KEEP_GOING = 0x200
    SINGLE_FILE = 0x400


class Diagnostic(NamedTuple):
    is_error: bool
    file: File
    line: int
    column: int
    text: str


class ParseFailed(Exception):
    """libclang gave no unit at all: it refused the command, or a prefix."""


@contextmanager
def parse(
    file: str, command: Sequence[str], options: ParseOptions, text: bytes | None = None
) -> Iterator["TranslationUnit"]:
    """Parse `file`, or `text` under its name. `command` is a driver's name and its flags."""
    words = [*command, "-resource-dir", clang.resource_directory, "-fno-spell-checking"]
    arguments = (c_char_p * len(words))(*map(os.fsencode, words))
    name, handle = os.fsencode(file), c_void_p()
    unsaved = None if text is None else byref(api.UnsavedFile(name, text, len(text)))
    status = clang.parseTranslationUnit2FullArgv(
        clang.index, name, arguments, len(words), unsaved, bool(unsaved), options, byref(handle)
    )
    if status:
        raise ParseFailed(f"libclang refused the command (error {status})")
    try:
        yield TranslationUnit(handle)
    finally:
        clang.disposeTranslationUnit(handle)


class TranslationUnit:
    def __init__(self, handle: c_void_p) -> None:
        self.handle = handle
        self._place = place = create_string_buffer(_PLACE.size)
        self._parts = (byref(place), byref(place, _LINE), byref(place, _COLUMN), None)

    def place(self, location: Location) -> tuple[File, int, int]:
        clang.getFileLocation(location, *self._parts)
        return _PLACE.unpack(self._place)

    def indexed_place(self, location: Location) -> tuple[File, int, int]:
        """The same for a location that an indexer's callback was given."""
        clang.indexLoc_getFileLocation(location, None, *self._parts)
        return _PLACE.unpack(self._place)

    def cursor_at(self, file: File, offset: int) -> Cursor:
        """The innermost one."""
        place = clang.getLocationForOffset(self.handle, file, offset)
        cursor: Cursor = clang.getCursor(self.handle, place)
        return cursor

    def messages(self) -> Iterator[Diagnostic]:
        for number in range(clang.getNumDiagnostics(self.handle)):
            diagnostic = clang.getDiagnostic(self.handle, number)
            yield Diagnostic(
                clang.getDiagnosticSeverity(diagnostic) >= api.SEVERITY_ERROR,
                *self.place(clang.getDiagnosticLocation(diagnostic)),
                take_string(clang.getDiagnosticSpelling(diagnostic)),
            )
            clang.disposeDiagnostic(diagnostic)

    def content(self, file: File) -> bytes:
        """The bytes that were parsed, whatever the disk holds by now. Slow for a prefix's file."""
        size = c_size_t()
        start = clang.getFileContents(self.handle, file, byref(size))
        return string_at(start, size.value) if start else b""

    def entered_files(self) -> dict[File, int]:
        """The files that this parse read itself, each with the main file's line that led to it."""
        entered: dict[File, int] = {}

        def note(file: File, stack: Sequence[Location], depth: int, _: object) -> None:
            if file and file not in entered:
                outermost, line, _column = self.place(stack[depth - 1]) if depth else (0, 0, 0)
                entered[file] = line if outermost else 0

        clang.getInclusions(self.handle, api.OnEnteredFile(note), None)
        return entered

    def visit_preprocessing(self, visit: Callable[[Cursor], None]) -> None:
        """Visit the macro definitions, expansions and directives that are not the prefix's."""

        def on_cursor(cursor: Cursor, _parent: Cursor, _: object) -> int:
            if not api.MACRO_DEFINITION <= cursor.kind <= api.INCLUSION_DIRECTIVE:
                return api.VISIT_BREAK  # Declarations come after all of them.
            visit(cursor)
            return api.VISIT_CONTINUE

        root = clang.getTranslationUnitCursor(self.handle)
        clang.visitChildren(root, api.OnCursor(on_cursor), None)

    def tokens(self, cursor: Cursor) -> list[str]:
        tokens, count = POINTER(api.Token)(), c_uint()
        clang.tokenize(self.handle, clang.getCursorExtent(cursor), byref(tokens), byref(count))
        words = [
            take_string(clang.getTokenSpelling(self.handle, tokens[i])) for i in range(count.value)
        ]
        clang.disposeTokens(self.handle, tokens, count)
        return words

    def save(self, path: str) -> bool:
        return not clang.saveTranslationUnit(self.handle, os.fsencode(path), 0)

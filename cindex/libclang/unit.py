"""Parses a translation unit, and wraps the libclang calls that read it."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from ctypes import (
    POINTER,
    byref,
    c_char_p,
    c_size_t,
    c_uint,
    c_void_p,
    create_string_buffer,
    sizeof,
    string_at,
)
from enum import IntFlag
from pathlib import Path
from struct import Struct, calcsize
from typing import Any, NamedTuple

from cindex.libclang import api
from cindex.libclang.api import Cursor, Location, clang, take_string
from cindex.libclang.cursors import children

FileHandle = int
"""A CXFile. 0 stands for the command line and for built-in text."""
IndexCallback = Callable[[object, Any], None]

_INDEX_FUNCTION_LOCAL_SYMBOLS = 0x2
_MACRO_LOCATION_BIT = 1 << 31  # In the raw encoding of a clang::SourceLocation.
_POSITION = Struct("PII")  # A file, a line and a column in one buffer, which is read in one call.
_POSITION_OFFSETS = (0, calcsize("P"), calcsize("PI"))


class ParseOptions(IntFlag):
    """CXTranslationUnit_Flags."""

    RECORD_PREPROCESSING = 0x01
    INCOMPLETE = 0x02
    FOR_SERIALIZATION = 0x10
    KEEP_GOING = 0x200
    SINGLE_FILE = 0x400


class Diagnostic(NamedTuple):
    is_error: bool
    file: FileHandle
    line: int
    column: int
    text: str
    location: Location
    notes: list["Diagnostic"]


class ParseFailed(Exception):
    """libclang returned no translation unit, because it refused the command or a PCH."""


@contextmanager
def parse(
    file: str, command: Sequence[str], options: ParseOptions, unsaved: Mapping[str, bytes] = {}
) -> Iterator["TranslationUnit"]:
    """`command` is a driver's name and its flags. `unsaved` replaces the contents of files."""
    arguments = [*command, "-resource-dir", clang.resource_directory, "-fno-spell-checking"]
    argv = (c_char_p * len(arguments))(*map(os.fsencode, arguments))
    name, handle = os.fsencode(file), c_void_p()
    files = [api.UnsavedFile(os.fsencode(path), text, len(text)) for path, text in unsaved.items()]
    array = (api.UnsavedFile * len(files))(*files)
    status = clang.parseTranslationUnit2FullArgv(
        clang.index, name, argv, len(argv), array, len(files), options, byref(handle)
    )
    if status:
        raise ParseFailed(f"libclang refused the command (error {status})")
    try:
        yield TranslationUnit(handle)
    finally:
        clang.disposeTranslationUnit(handle)


class TranslationUnit:
    def __init__(self, handle: c_void_p) -> None:
        self._handle = handle
        self._position = create_string_buffer(_POSITION.size)
        # libclang's output parameters for a location: the file, line, column and an unused offset.
        self._outputs = (*(byref(self._position, offset) for offset in _POSITION_OFFSETS), None)

    def position(self, location: Location) -> tuple[FileHandle, int, int]:
        """The file, line and column of a CXSourceLocation."""
        clang.getFileLocation(location, *self._outputs)
        return _POSITION.unpack(self._position)

    def index_position(self, location: Location) -> tuple[FileHandle, int, int]:
        """The file, line and column of a CXIdxLoc, which the callbacks of `index` receive."""
        clang.indexLoc_getFileLocation(location, None, *self._outputs)
        return _POSITION.unpack(self._position)

    def extent(
        self, file: FileHandle, cursor: Cursor, is_template: bool
    ) -> tuple[int, int, int, int] | None:
        """A cursor's start line and column, then its end line and column, if both are in `file`."""
        if is_template:  # The indexer's cursor leaves out `template <...>`.
            cursor = clang.getCursor(self._handle, clang.getCursorLocation(cursor))
        extent = clang.getCursorExtent(cursor)
        start_location, end_location = clang.getRangeStart(extent), clang.getRangeEnd(extent)
        start = self.position(start_location)
        if end_location.raw & _MACRO_LOCATION_BIT:
            # `int a = ID(3)` ends inside the macro's argument. Extend it to the end of the call.
            offset = c_uint()
            clang.getExpansionLocation(end_location, *self._outputs[:3], byref(offset))
            if (macro_position := _POSITION.unpack(self._position)) >= start:
                expansion = self.cursor_at(macro_position[0], offset.value)
                end_location = clang.getRangeEnd(clang.getCursorExtent(expansion))
        end = self.position(end_location)
        return (*start[1:], *end[1:]) if start[0] == end[0] == file else None

    def cursor_at(self, file: FileHandle, offset: int) -> Cursor:
        """The innermost cursor at a byte offset."""
        return self.cursor_at_location(clang.getLocationForOffset(self._handle, file, offset))

    def cursor_at_location(self, location: Location) -> Cursor:
        cursor: Cursor = clang.getCursor(self._handle, location)
        return cursor

    def diagnostics(self) -> Iterator[Diagnostic]:
        for number in range(clang.getNumDiagnostics(self._handle)):
            diagnostic = clang.getDiagnostic(self._handle, number)
            yield self._read_diagnostic(diagnostic)
            clang.disposeDiagnostic(diagnostic)

    def _read_diagnostic(self, diagnostic: int) -> Diagnostic:
        location, notes = (
            clang.getDiagnosticLocation(diagnostic),
            clang.getChildDiagnostics(diagnostic),
        )
        count = clang.getNumDiagnosticsInSet(notes)
        return Diagnostic(
            clang.getDiagnosticSeverity(diagnostic) >= api.SEVERITY_ERROR,
            *self.position(location),
            take_string(clang.getDiagnosticSpelling(diagnostic)),
            location,
            [self._read_diagnostic(clang.getDiagnosticInSet(notes, n)) for n in range(count)],
        )

    def content(self, file: FileHandle) -> bytes:
        """The bytes that were parsed, even if the file has changed. Slow for a file in the PCH."""
        size = c_size_t()
        start = clang.getFileContents(self._handle, file, byref(size))
        return string_at(start, size.value) if start else b""

    def entered_files(self) -> dict[FileHandle, int]:
        """Map each file read outside the PCH to the line of the main file that led to it, or 0."""
        entered: dict[FileHandle, int] = {}

        def on_file(file: FileHandle, stack: Sequence[Location], depth: int, _: object) -> None:
            if file and file not in entered:
                top_file, line, _column = self.position(stack[depth - 1]) if depth else (0, 0, 0)
                entered[file] = line if top_file else 0  # 0: the main file, or one from -include.

        with _propagating_callback_errors():
            clang.getInclusions(self._handle, api.OnEnteredFile(on_file), None)
        return entered

    def index(
        self,
        on_inclusion: IndexCallback,
        on_declaration: IndexCallback,
        on_reference: IndexCallback,
        with_locals: bool = False,
    ) -> None:
        """Run libclang's indexer over everything outside the PCH."""
        callbacks = api.IndexerCallbacks(
            inclusion=api.OnInclusion(on_inclusion),
            declaration=api.OnDeclaration(on_declaration),
            reference=api.OnReference(on_reference),
        )
        options = _INDEX_FUNCTION_LOCAL_SYMBOLS if with_locals else 0
        action = clang.IndexAction_create(clang.index)
        with _propagating_callback_errors():
            clang.indexTranslationUnit(
                action, None, byref(callbacks), sizeof(callbacks), options, self._handle
            )
            clang.IndexAction_dispose(action)

    def top_level_cursors(self) -> list[Cursor]:
        """The macro definitions, macro expansions, includes and declarations outside the PCH.

        The functions that this parse instantiated from templates are among them.
        """
        return children(clang.getTranslationUnitCursor(self._handle))

    def tokens(self, cursor: Cursor) -> list[str]:
        tokens, count = POINTER(api.Token)(), c_uint()
        clang.tokenize(self._handle, clang.getCursorExtent(cursor), byref(tokens), byref(count))
        strings = (clang.getTokenSpelling(self._handle, token) for token in tokens[: count.value])
        spellings = list(map(take_string, strings))
        clang.disposeTokens(self._handle, tokens, count)
        return spellings

    def save(self, path: Path) -> bool:
        """Write the unit as a PCH, and tell whether that succeeded."""
        return not clang.saveTranslationUnit(self._handle, os.fsencode(path), 0)


@contextmanager
def _propagating_callback_errors() -> Iterator[None]:
    """Raises the first exception of any ctypes callback in the block, once the block has ended.

    An exception cannot pass through C, so ctypes reports it to `sys.unraisablehook` and goes on.
    """
    errors: list[BaseException] = []

    def keep_first(report: "sys.UnraisableHookArgs") -> None:
        if not errors and report.exc_value:
            errors.append(report.exc_value)

    original_hook = sys.unraisablehook
    sys.unraisablehook = keep_first
    try:
        yield
    finally:
        sys.unraisablehook = original_hook
    if errors:
        raise errors[0]

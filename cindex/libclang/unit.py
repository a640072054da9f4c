"""Parses a translation unit, and wraps the libclang calls that read it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from ctypes import (
    POINTER,
    addressof,
    byref,
    c_char_p,
    c_size_t,
    c_uint,
    c_void_p,
    cast,
    sizeof,
    string_at,
)
from enum import IntFlag
from pathlib import Path
from typing import NamedTuple

from cindex.libclang import api, structures
from cindex.libclang.api import clang
from cindex.libclang.binding import Cursor, Location, binding
from cindex.libclang.callback_errors import propagating_callback_errors
from cindex.libclang.callbacks import Entity, FileHandle, OnDeclaration, OnInclusion, OnReference
from cindex.libclang.cursors import children

_INDEX_FUNCTION_LOCAL_SYMBOLS = 0x2
_MACRO_LOCATION_BIT = 1 << 31  # In the raw encoding of a clang::SourceLocation.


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
    files = [
        structures.UnsavedFile(os.fsencode(path), text, len(text)) for path, text in unsaved.items()
    ]
    array = (structures.UnsavedFile * len(files))(*files)
    status = clang.parseTranslationUnit2FullArgv(
        clang.index, name, argv, len(argv), array, len(files), options, byref(handle)
    )
    if status:
        raise ParseFailed(f"libclang refused the command (error {status})")
    try:
        yield TranslationUnit(handle.value or 0)
    finally:
        clang.disposeTranslationUnit(handle.value)


class TranslationUnit:
    def __init__(self, handle: int) -> None:
        self._handle = handle

    def extent(
        self, file: FileHandle, cursor: Cursor, is_template: bool
    ) -> tuple[int, int, int, int] | None:
        """A cursor's start line and column, then its end line and column, if both are in `file`."""
        if is_template:  # The indexer's cursor leaves out `template <...>`.
            cursor = clang.getCursor(self._handle, clang.getCursorLocation(cursor))
        extent = clang.getCursorExtent(cursor)
        start_location, end_location = clang.getRangeStart(extent), clang.getRangeEnd(extent)
        start = binding.position(start_location)
        if end_location.raw & _MACRO_LOCATION_BIT:
            # `int a = ID(3)` ends inside the macro's argument. Extend it to the end of the call.
            macro_file, line, column, offset = _expansion_position(end_location)
            if (macro_file, line, column) >= start:
                expansion = self.cursor_at(macro_file, offset)
                end_location = clang.getRangeEnd(clang.getCursorExtent(expansion))
        end = binding.position(end_location)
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
            *binding.position(location),
            os.fsdecode(clang.getDiagnosticSpelling(diagnostic)),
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

        def on_file(file: FileHandle, stack: int, depth: int, _: object) -> None:
            if file and file not in entered:
                entered[file] = 0  # For the main file, or one from -include.
                if depth:
                    outermost = stack + (depth - 1) * sizeof(structures.Location)
                    top_file, line, _column = binding.position(Location.from_address(outermost))
                    entered[file] = line if top_file else 0

        with propagating_callback_errors():
            clang.getInclusions(self._handle, structures.InclusionVisitor(on_file), None)
        return entered

    def index(
        self,
        on_inclusion: OnInclusion,
        on_declaration: OnDeclaration,
        on_reference: OnReference,
        with_locals: bool = False,
    ) -> None:
        """Run libclang's indexer over everything outside the PCH."""
        options = _INDEX_FUNCTION_LOCAL_SYMBOLS if with_locals else 0
        action = clang.IndexAction_create(clang.index)
        callbacks = on_inclusion, on_declaration, on_reference
        try:
            binding.run_indexer(action, self._handle, options, Entity, *callbacks)
        finally:
            clang.IndexAction_dispose(action)

    def top_level_cursors(self) -> list[Cursor]:
        """The macro definitions, macro expansions, includes and declarations outside the PCH.

        The functions that this parse instantiated from templates are among them.
        """
        return children(clang.getTranslationUnitCursor(self._handle))

    def tokens(self, cursor: Cursor) -> list[str]:
        array, count, extent = c_void_p(), c_uint(), clang.getCursorExtent(cursor)
        clang.tokenize(self._handle, extent, addressof(array), addressof(count))
        spellings = []
        for token in cast(array, POINTER(structures.Token))[: count.value]:
            string = clang.getTokenSpelling(self._handle, token)
            spellings.append(os.fsdecode(clang.getCString(string)))
            clang.disposeString(string)
        clang.disposeTokens(self._handle, array.value, count.value)
        return spellings

    def save(self, path: Path) -> bool:
        """Write the unit as a PCH, and tell whether that succeeded."""
        return not clang.saveTranslationUnit(self._handle, os.fsencode(path), 0)


def _expansion_position(location: Location) -> tuple[FileHandle, int, int, int]:
    """The file, line, column and offset at which the macro of a location is expanded."""
    file, line, column, offset = c_void_p(), c_uint(), c_uint(), c_uint()
    clang.getExpansionLocation(location, *map(addressof, (file, line, column, offset)))
    return file.value or 0, line.value, column.value, offset.value

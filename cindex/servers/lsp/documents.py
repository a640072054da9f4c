"""Converts between the editor's positions and the index's.

The editor counts from 0, in the encoding that it negotiated, in text that may be unsaved. The
index counts from 1, in UTF-8 bytes, in the saved file.
"""

import os
import re
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

from lsprotocol import types
from pygls.workspace import PositionCodec, Workspace

from cindex.api import source_lines
from cindex.servers.lsp.unsaved_edits import BytePosition, LineDiff

_IDENTIFIER = re.compile(rb"[\w\x80-\xff]*")


class Document:
    """One file, as it is saved and as the editor shows it."""

    def __init__(self, path: str, uri: str, open_text: str | None, codec: PositionCodec) -> None:
        self.path, self._uri, self._codec = path, uri, codec
        self._saved = source_lines(path)
        # Not pygls's `lines`, which also splits at form feeds, unlike LSP and the index.
        self._shown = (
            self._saved if open_text is None else open_text.encode(errors="replace").splitlines()
        )

    def index_position(self, position: types.Position) -> str | None:
        """The FILE:LINE:COLUMN of the name at the cursor. None if the saved file lacks it."""
        if position.line >= len(self._shown):
            return None
        line = self._shown[position.line]
        text = line.decode(errors="surrogateescape")
        on_line = types.Position(0, position.character)
        characters = self._codec.position_from_client_units([f"{text}\n"], on_line).character
        offset = len(text[:characters].encode(errors="surrogateescape"))
        if offset and _identifier_end(line, offset) == offset:
            offset -= 1  # A cursor just after a name means that name.
        if _identifier_end(line, offset) == offset:
            return None
        saved = LineDiff(self._shown, self._saved).translate(BytePosition(position.line, offset))
        return f"{self.path}:{saved.line + 1}:{saved.offset + 1}" if saved else None

    def location(self, line: int, column: int) -> types.Location | None:
        """Where the editor shows the index's position. None if an unsaved edit removed it."""
        shown = self._saved_to_shown.translate(BytePosition(line - 1, column - 1))
        return self._identifier_location(shown) if shown else None

    def nearest_location(self, line: int, column: int) -> types.Location:
        return self._identifier_location(
            self._saved_to_shown.nearest(BytePosition(line - 1, column - 1))
        )

    @cached_property
    def _saved_to_shown(self) -> LineDiff:
        return LineDiff(self._saved, self._shown)

    def _identifier_location(self, position: BytePosition) -> types.Location:
        line = b"".join(self._shown[position.line : position.line + 1])

        def at(offset: int) -> types.Position:
            units = self._codec.client_num_units(line[:offset].decode(errors="replace"))
            return types.Position(position.line, units)

        end = _identifier_end(line, position.offset)
        return types.Location(self._uri, types.Range(at(position.offset), at(end)))


class Documents:
    """The files of one request. Each is read once."""

    def __init__(self, editor: Workspace) -> None:
        self._codec = editor.position_codec
        self._open = {_real_path(each.uri): each for each in editor.text_documents.values()}
        self._by_path: dict[str, Document] = {}

    def at_uri(self, uri: str) -> Document | None:
        """None for a document that is not a file, such as an earlier version from git."""
        path = _real_path(uri)
        return self.at_path(path) if path else None

    def at_path(self, path: str) -> Document:
        if path not in self._by_path:
            # An open file keeps the editor's URI, which may lead through a symbolic link.
            opened = self._open.get(path)
            uri, text = (opened.uri, opened.source) if opened else (Path(path).as_uri(), None)
            self._by_path[path] = Document(path, uri, text, self._codec)
        return self._by_path[path]


def _real_path(uri: str) -> str | None:
    parts = urlsplit(uri)  # pygls's `to_fs_path` garbles file names that are not UTF-8.
    path = os.fsdecode(unquote_to_bytes(parts.path))
    return os.path.realpath(path) if parts.scheme == "file" and "\0" not in path else None


def _identifier_end(line: bytes, offset: int) -> int:
    match = _IDENTIFIER.match(line, offset)
    return max(match.end(), offset) if match else offset

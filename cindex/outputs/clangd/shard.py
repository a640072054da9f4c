"""Serializes a shard, one file of clangd's index, as clangd's index/Serialization.cpp reads it."""

import os
import struct
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote

import msgspec
import xxhash

from cindex.base.files import read_regular_file
from cindex.model.facts import NO_DETAILS, SymbolDetails
from cindex.model.symbols import SymbolID
from cindex.outputs.clangd.locate import ShardFormat

IS_TRANSLATION_UNIT, HAD_ERRORS = 1, 2  # IncludeGraphNode::SourceFlag
FOR_COMPLETION, DEPRECATED, IMPLEMENTATION_DETAIL, VISIBLE_OUTSIDE_FILE = 1, 2, 4, 8  # SymbolFlag
SPELLED, CALL = 8, 16  # RefKind. Lower bits mean declaration, definition and reference.

_SYMBOL_KINDS = {  # clang::index::SymbolKind, up to release 21.
    "namespace": 2,
    "namespace-alias": 3,
    "macro": 4,
    "enum": 5,
    "struct": 6,
    "class": 7,
    "protocol": 8,
    "category": 9,
    "union": 10,
    "typedef": 11,
    "type-alias": 11,
    "function": 12,
    "variable": 13,
    "field": 14,
    "enumerator": 15,
    "method": 16,
    "static-method": 18,
    "property": 19,
    "static-variable": 21,
    "constructor": 22,
    "destructor": 23,
    "conversion": 24,
    "using": 26,
    "concept": 30,
}
_LANGUAGE_C, _LANGUAGE_CXX = 0, 2
_INCLUDED_ONCE = bytes([(1 << 2) | 1])  # A reference count of 1, and the directive `#include`.
_ID = struct.Struct(">q")
_NO_LOCATION = bytes(5)
_BYTE = [bytes((value,)) for value in range(256)]

TokenRange = tuple[str, int, int, int]
"""A path, a line, and the start and end columns in UTF-16 code units. All count from 0."""
ShardReference = tuple[SymbolID, int, int, int, int, SymbolID]
"""A symbol, its RefKind, the line and columns of a `TokenRange`, and the containing symbol."""


class ShardSymbol(msgspec.Struct):
    id: SymbolID
    kind: str
    name: str
    scope: str
    declaration: TokenRange
    flags: int
    definition: TokenRange | None = None
    details: SymbolDetails = NO_DETAILS
    include_header: str | None = None
    """The header that code completion inserts an `#include` for: a URI, or `<name>`."""


def shard_name(path: str, format: ShardFormat) -> str:
    hash_of = xxhash.xxh64_digest if format.uses_xxh64 else xxhash.xxh3_64_digest
    digest = hash_of(os.fsencode(path))[::-1]  # Little-endian.
    return f"{os.path.basename(path)}.{digest.hex().upper()}.idx"


@lru_cache(maxsize=4096)
def file_uri(path: str) -> str:
    return "file://" + quote(os.fsencode(path), safe="/:")


class _StringTable(dict[str, bytes]):
    """Maps each string to its encoded index. Looking up a new string adds it."""

    def __missing__(self, text: str) -> bytes:
        index = self[text] = _varint(len(self))
        return index


class ShardWriter:
    def __init__(self, format: ShardFormat) -> None:
        self._format = format
        self._strings = _StringTable({"": _varint(0)})
        self._symbols: list[bytes] = []
        self._references: dict[SymbolID, dict[bytes, None]] = defaultdict(dict)  # Ordered sets.
        self._relations: list[bytes] = []

    def add_symbol(self, symbol: ShardSymbol) -> None:
        strings, details, header = self._strings, symbol.details, symbol.include_header
        kind = _SYMBOL_KINDS.get(symbol.kind, 0)
        if self._format.has_include_kind and kind > _SYMBOL_KINDS["macro"]:
            kind += 1
        if self._format.version < 18 and symbol.kind == "concept":  # clangd 14 has no such kind.
            kind = 0
        included_once = _INCLUDED_ONCE if self._format.version >= 18 else _BYTE[1]
        include_headers = _BYTE[1] + strings[header] + included_once if header else _BYTE[0]
        self._symbols += (
            _ID.pack(symbol.id),
            _BYTE[kind],
            _BYTE[_LANGUAGE_CXX if symbol.scope else _LANGUAGE_C],
            strings[symbol.name],
            strings[symbol.scope],
            strings[details.template_arguments],
            self._encode_range(symbol.definition) if symbol.definition else _NO_LOCATION,
            self._encode_range(symbol.declaration),
            b"\0",  # The number of references, which clangd counts by itself.
            _BYTE[symbol.flags],
            strings[details.signature],
            strings[details.snippet],
            strings[details.comment],
            strings[details.result_type],
            b"\0",  # The symbol's type, which clangd uses only to rank completions.
            include_headers,  # A list: its length, 0 or 1, and then its entry.
        )

    def add_references(self, path: str, references: Iterable[ShardReference]) -> None:
        """Add a file's references. For speed, a line or container is encoded only if it changes."""
        mask = 0xFF if self._format.version >= 20 else ~CALL  # Format 20 added that bit.
        file, by_symbol, join = self._strings[file_uri(path)], self._references, b"".join
        last_line, row = 0, _varint(0)
        last_container, container_id = 0, _ID.pack(0)
        for symbol, kind, line, start, end, container in references:
            if line != last_line:
                last_line, row = line, _varint(line)
            if container != last_container:
                last_container, container_id = container, _ID.pack(container)
            if end < 0x80:  # Both columns then fit in one byte.
                parts = _BYTE[kind & mask], file, row, _BYTE[start], row, _BYTE[end], container_id
            else:
                first, last = _varint(start), _varint(end)
                parts = _BYTE[kind & mask], file, row, first, row, last, container_id
            by_symbol[symbol][join(parts)] = None

    def add_relation(self, base: SymbolID, derived: SymbolID, is_override: bool) -> None:
        self._relations += _ID.pack(base), _BYTE[is_override], _ID.pack(derived)

    def finish(self, path: str, digest: str, flags: int, includes: Iterable[str]) -> bytes:
        """Return the shard. clangd treats it as stale unless `digest` matches the file `path`."""
        if self._format.uses_xxh64:
            digest = _xxh64_if_unchanged(path, digest)
        edges = [self._strings[file_uri(each)] for each in includes]
        node = [_BYTE[flags], self._strings[file_uri(path)], bytes.fromhex(digest)[::-1]]
        strings = "\0".join([text.replace("\0", " ") for text in self._strings]).encode()
        references: list[bytes] = []
        for symbol, encoded in self._references.items():
            references += _ID.pack(symbol), _varint(len(encoded))
            references += encoded
        chunks = {
            b"meta": [struct.pack("<I", self._format.version)],
            b"stri": [bytes(4), strings, b"\0"],  # A size of 0 means no compression.
            b"symb": self._symbols,
            b"refs": references,
            b"rela": self._relations,
            b"srcs": [*node, _varint(len(edges)), *edges],
        }
        body = b"".join(_chunk(name, b"".join(parts)) for name, parts in chunks.items())
        return _chunk(b"RIFF", b"CdIx" + body)

    def _encode_range(self, token: TokenRange) -> bytes:
        path, line, start, end = token
        row = _varint(line)
        return b"".join((self._strings[file_uri(path)], row, _varint(start), row, _varint(end)))


def is_well_formed(content: bytes) -> bool:
    """Whether the first 16 bytes are `RIFF`, the size and `CdIxmeta`, and no chunk is cut off."""
    end = len(b"RIFF....CdIx")
    while end < len(content):
        size = int.from_bytes(content[end + 4 : end + 8], "little")
        end += 8 + size + size % 2
    return end == len(content) and content == _chunk(b"RIFF", b"CdIxmeta" + content[16:])


def _xxh64_if_unchanged(path: str, xxh3_digest: str) -> str:
    """The other hash of the content that was indexed. If the file differs now, a wrong digest."""
    with suppress(OSError):
        if xxhash.xxh3_64_hexdigest(content := read_regular_file(path)) == xxh3_digest:
            return xxhash.xxh64_hexdigest(content)
    return xxh3_digest


def _chunk(name: bytes, content: bytes) -> bytes:
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


@lru_cache(maxsize=2**16)
def _varint(value: int) -> bytes:
    """Encode seven bits in each byte, the lowest first."""
    return _BYTE[value] if value < 0x80 else _BYTE[(value & 0x7F) | 0x80] + _varint(value >> 7)

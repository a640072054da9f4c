"""The bytes of one shard: a RIFF file of type `CdIx`, as clangd's index/Serialization.cpp reads."""

import os
import struct
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

import xxhash

from cindex.clangd.locate import Dialect
from cindex.index.facts import Details

IS_UNIT, HAD_ERRORS = 1, 2  # Of a file.
COMPLETED, DEPRECATED, IMPLEMENTATION_DETAIL, VISIBLE_OUTSIDE = 1, 2, 4, 8  # Of a symbol.
SPELLED, CALLABLE = 8, 16  # Of a reference, above the three bits of its role.

_MACRO = 4
_KINDS = {  # clang::index::SymbolKind, up to release 21.
    "namespace": 2,
    "namespace-alias": 3,
    "macro": _MACRO,
    "enum": 5,
    "struct": 6,
    "class": 7,
    "union": 10,
    "typedef": 11,
    "type-alias": 11,
    "function": 12,
    "variable": 13,
    "field": 14,
    "enumerator": 15,
    "method": 16,
    "static-method": 18,
    "static-variable": 21,
    "constructor": 22,
    "destructor": 23,
    "conversion": 24,
    "using": 26,
    "concept": 30,
}
_C, _CXX = 0, 2
_ONE_USE_OF_INCLUDE = bytes([1 << 2 | 1])
_ID = struct.Struct(">q")


Span = tuple[str, int, int, int]
"""A path, a line, and the UTF-16 columns of a start and an end, from 0."""
Reference = tuple[int, int, int, int, int, int]
"""A symbol, flags, a span without its path, and a container."""


class Symbol(NamedTuple):
    id: int
    kind: str
    name: str
    scope: str
    definition: Span | None
    declaration: Span
    flags: int
    details: Details
    header: str | None
    """What to include for it: a URI, or `<name>`."""


def shard_name(path: str) -> str:
    digest = xxhash.xxh3_64_digest(os.fsencode(path))[::-1]
    return f"{os.path.basename(path)}.{digest.hex().upper()}.idx"


@lru_cache(maxsize=4096)
def uri(path: str) -> str:
    return "file://" + quote(os.fsencode(path), safe="/:")


class _Strings(dict[str, bytes]):
    """The number of each, given as it is first asked for."""

    def __missing__(self, text: str) -> bytes:
        number = self[text] = _number(len(self))
        return number


class Shard:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._strings = _Strings({"": _number(0)})
        self._symbols: list[bytes] = []
        self._references: dict[int, dict[bytes, None]] = defaultdict(dict)
        self._relations: list[bytes] = []

    def add_symbol(self, symbol: Symbol) -> None:
        kind, details, text = _KINDS.get(symbol.kind, 0), symbol.details, self._strings
        kind += self._dialect.has_include_kind and kind > _MACRO
        headers = (
            _number(1) + text[symbol.header] + _ONE_USE_OF_INCLUDE if symbol.header else _number(0)
        )
        self._symbols += (
            _ID.pack(symbol.id),
            bytes((kind, _CXX if symbol.scope else _C)),
            text[symbol.name] + text[symbol.scope] + text[details.template_arguments],
            self._span(symbol.definition),
            self._span(symbol.declaration),
            bytes((0, symbol.flags)),  # clangd counts the references itself.
            text[details.signature] + text[details.snippet],
            text[details.comment] + text[details.result_type],
            text[""],  # The hash of its type, which only ranks completions.
            headers,
        )

    def add_references(self, path: str, references: Iterable[Reference]) -> None:
        known = 0xFF if self._dialect.version >= 20 else ~CALLABLE
        file, by_symbol = self._strings[uri(path)], self._references
        for symbol, flags, line, start, end, container in references:
            row = _number(line)
            parts = file, row, _number(start), row, _number(end), _ID.pack(container)
            by_symbol[symbol][_number(flags & known) + b"".join(parts)] = None

    def add_relation(self, base: int, derived: int, is_override: bool) -> None:
        self._relations += _ID.pack(base), bytes((is_override,)), _ID.pack(derived)

    def finish(self, path: str, digest: str, flags: int, includes: Iterable[str]) -> bytes:
        """`digest` is files.digest of the content, by which clangd tells if the shard is stale."""
        edges = [self._strings[uri(each)] for each in includes]
        node = [bytes((flags,)), self._strings[uri(path)], bytes.fromhex(digest)[::-1]]
        strings = b"".join(text.replace("\0", " ").encode() + b"\0" for text in self._strings)
        references = [
            part
            for symbol, each in self._references.items()
            for part in (_ID.pack(symbol), _number(len(each)), *each)
        ]
        chunks = {
            b"meta": [struct.pack("<I", self._dialect.version)],
            b"stri": [bytes(4), strings],  # A size of 0 means that they are not compressed.
            b"symb": self._symbols,
            b"refs": references,
            b"rela": self._relations,
            b"srcs": [*node, _number(len(edges)), *edges],
        }
        body = b"".join(_chunk(name, b"".join(parts)) for name, parts in chunks.items())
        return _chunk(b"RIFF", b"CdIx" + body)

    def _span(self, span: Span | None) -> bytes:
        if span is None:
            return bytes(5)
        path, line, start, end = span
        row = _number(line)
        return self._strings[uri(path)] + row + _number(start) + row + _number(end)


def _chunk(name: bytes, content: bytes) -> bytes:
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


@lru_cache(maxsize=2**16)
def _number(value: int) -> bytes:
    """Seven bits a byte, the lowest first."""
    return bytes((value,)) if value < 0x80 else bytes((value & 0x7F | 0x80,)) + _number(value >> 7)

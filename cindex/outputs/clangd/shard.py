"""The bytes of one shard: a RIFF file of type `CdIx`, as clangd's index/Serialization.cpp reads."""

import os
import struct
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

import xxhash

from cindex.model.facts import SymbolDetails
from cindex.outputs.clangd.locate import Dialect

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
_NOWHERE = bytes(5)
_BYTES = [bytes((value,)) for value in range(256)]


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
    details: SymbolDetails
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
        id, kind, name, scope, definition, declaration, flags, details, header = symbol
        template_arguments, signature, snippet, result_type, comment, _ = details
        code, text = _KINDS.get(kind, 0), self._strings
        headers = b"\1" + text[header] + _ONE_USE_OF_INCLUDE if header else b"\0"
        self._symbols += (
            _ID.pack(id),
            _BYTES[code + (self._dialect.has_include_kind and code > _MACRO)],
            _BYTES[_CXX if scope else _C],
            text[name],
            text[scope],
            text[template_arguments],
            self._span(definition) if definition else _NOWHERE,
            self._span(declaration),
            b"\0",  # clangd counts the references itself.
            _BYTES[flags],
            text[signature],
            text[snippet],
            text[comment],
            text[result_type],
            b"\0",  # The hash of its type, which only ranks completions.
            headers,
        )

    def add_references(self, path: str, references: Iterable[Reference]) -> None:
        """The hottest loop of the stage, so it encodes anew only what differs from the last."""
        known = 0xFF if self._dialect.version >= 20 else ~CALLABLE
        file, by_symbol, join = self._strings[uri(path)], self._references, b"".join
        last_line, row, last_container, around = 0, _number(0), 0, _ID.pack(0)
        for symbol, flags, line, start, end, container in references:
            if line != last_line:
                last_line, row = line, _number(line)
            if container != last_container:
                last_container, around = container, _ID.pack(container)
            if end < 0x80:
                parts = _BYTES[flags & known], file, row, _BYTES[start], row, _BYTES[end], around
            else:
                parts = _BYTES[flags & known], file, row, _number(start), row, _number(end), around
            by_symbol[symbol][join(parts)] = None

    def add_relation(self, base: int, derived: int, is_override: bool) -> None:
        self._relations += _ID.pack(base), bytes((is_override,)), _ID.pack(derived)

    def finish(self, path: str, digest: str, flags: int, includes: Iterable[str]) -> bytes:
        """`digest` is files.digest of the content, by which clangd tells if the shard is stale."""
        edges = [self._strings[uri(each)] for each in includes]
        node = [bytes((flags,)), self._strings[uri(path)], bytes.fromhex(digest)[::-1]]
        strings = "\0".join([text.replace("\0", " ") for text in self._strings]).encode()
        references: list[bytes] = []
        for symbol, each in self._references.items():
            references += _ID.pack(symbol), _number(len(each))
            references += each
        chunks = {
            b"meta": [struct.pack("<I", self._dialect.version)],
            b"stri": [bytes(4), strings, b"\0"],  # A size of 0 means no compression.
            b"symb": self._symbols,
            b"refs": references,
            b"rela": self._relations,
            b"srcs": [*node, _number(len(edges)), *edges],
        }
        body = b"".join(_chunk(name, b"".join(parts)) for name, parts in chunks.items())
        return _chunk(b"RIFF", b"CdIx" + body)

    def _span(self, span: Span) -> bytes:
        path, line, start, end = span
        row = _number(line)
        return b"".join((self._strings[uri(path)], row, _number(start), row, _number(end)))


def is_whole(content: bytes) -> bool:
    """Whether its chunks fill it, as they do whether we wrote it or clangd did."""
    end = len(b"RIFF....CdIx")
    while end < len(content):
        size = int.from_bytes(content[end + 4 : end + 8], "little")
        end += 8 + size + size % 2
    return end == len(content) and content == _chunk(b"RIFF", b"CdIxmeta" + content[16:])


def _chunk(name: bytes, content: bytes) -> bytes:
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


@lru_cache(maxsize=2**16)
def _number(value: int) -> bytes:
    """Seven bits a byte, the lowest first."""
    return _BYTES[value] if value < 0x80 else _BYTES[value & 0x7F | 0x80] + _number(value >> 7)

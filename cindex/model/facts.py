"""The facts that a worker extracts from one parse: symbols, occurrences, relations and includes.

Paths are absolute, with symbolic links resolved.
"""

import marshal
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha1
from typing import Any, NamedTuple

from cindex.model.symbols import RelationKind, SymbolID

MAX_ERRORS = 20  # How many errors of one parse are kept.
_RESERVED_NAME = re.compile(r"::_[_A-Z]")

Command = tuple[str, ...]
"""A compiler driver and its flags, without the input file."""

# Rows are plain tuples because workers make millions of them, and marshal takes nothing else.
SymbolRow = tuple[SymbolID, str, str, str, str, str, SymbolID | None]
"""The columns of the `symbols` table: id, usr, scope, name, kind, language and clangd_id."""
RelationRow = tuple[SymbolID, RelationKind, SymbolID]
"""The source, the kind and the target."""
NameReferenceRow = tuple[int, int, str, str, int, SymbolID]
"""The columns of `name_references`: line, column, name, place, role and container."""


class IncludeDirective(NamedTuple):
    line: int
    """The line of the `#include`, or 0 if the entry stands for a `__has_include` test."""
    spelling: str
    """The file name with its opening quote or bracket: `"a.h`, `<vector`."""
    target: str | None
    """The file that was found."""


class ParseError(NamedTuple):
    path: str
    """Empty for an error in the command line."""
    line: int
    column: int
    message: str

    @property
    def is_missing_file(self) -> bool:
        return self.message.endswith("file not found")


class SymbolDetails(NamedTuple):
    """What code completion shows of a symbol. A specialization has only template arguments."""

    template_arguments: str = ""
    signature: str = ""
    snippet: str = ""
    result_type: str = ""
    comment: str = ""
    is_deprecated: bool = False


NO_DETAILS = SymbolDetails()


class VariantRows(NamedTuple):
    """The table rows of a `FileVariant`. Workers prepare them to spare the one writing process."""

    occurrences: bytes = b""
    """Five 64-bit integers for each row: line, column, symbol, role and container."""
    relations: Sequence[RelationRow] = ()
    defined_symbols: Sequence[SymbolRow] = ()
    declared_symbols: Sequence[SymbolRow] = ()
    referenced_symbols: Sequence[SymbolRow] = ()
    """Each symbol is in the first of these three lists that applies to it."""
    details: Sequence[tuple[object, ...]] = ()
    source_ranges: Sequence[tuple[int, ...]] = ()
    name_references: Sequence[NameReferenceRow] = ()
    locals: str = ""
    """As in the table of that name. Empty if there are none."""
    links: Sequence[tuple[Any, ...]] = ()
    """Each has the fields of a `Link`."""

    def pack(self) -> bytes:
        return marshal.dumps(tuple[Any, ...](self))

    @classmethod
    def unpack(cls, packed: bytes) -> "VariantRows":
        return cls(*marshal.loads(packed))


class FileVariant(NamedTuple):
    """The facts of a file in one parse. Macros can make them differ between parses of a header."""

    path: str
    content_digest: str
    facts_digest: str
    includes: tuple[IncludeDirective, ...] = ()
    macro_lines: tuple[int, ...] = ()
    """The lines of the `#define` directives that were active."""
    packed_rows: bytes = VariantRows().pack()
    """Packed `VariantRows`. Most variants are in the store already, and are never unpacked."""
    header_names: bytes = b""
    """What `indexer/cxx/header_names.py` encodes. Only the checks of PCHs use it."""


@dataclass(frozen=True)
class ParseResult:
    roots: list[str]
    """The files that the parse started from: each `-include` file, and then the source or, for a
    precompiled header, the headers that it lists. Empty if the parse failed outright."""
    variants: list[FileVariant]
    errors: list[ParseError]
    includes_with_errors: set[int]
    """The lines of the main file whose includes led to errors."""
    implicit_variants: Sequence[FileVariant] = ()
    """The facts of code that the compiler supplies: implicit calls, implicit members, and the
    instantiations of templates. Their files may be in the PCH, and they have no content digest."""
    has_host_call_in_device_code: bool = False
    """Whether one of the errors is that CUDA device code calls a function of the host."""


@lru_cache(maxsize=2**16)
def symbol_id(usr: bytes, file: bytes = b"") -> SymbolID:
    """Without `file`, this is clangd's SymbolID: the first 8 bytes of the SHA-1 of the USR.

    For a symbol that belongs to one file, pass that file's path too. A USR has at most its base
    name, so `cpu/util.cc` and `gpu/util.cc` would share symbols, and so would two programs.
    """
    return int.from_bytes(sha1(usr + file).digest()[:8], "big", signed=True)


def python_symbol_id(name: str, relative_path: str) -> SymbolID:
    """The path is part of the ID, because scripts in different directories share module names."""
    return symbol_id(f"python:{name}".encode(), os.fsencode(relative_path))


@lru_cache(maxsize=2**16)
def is_reserved(qualified_name: str) -> bool:
    """Whether the language reserves the name, or one of its scopes, for the implementation."""
    return bool(_RESERVED_NAME.search(f"::{qualified_name}"))

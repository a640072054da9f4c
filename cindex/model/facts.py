"""What a worker learns from one parse. Paths are absolute, with links resolved."""

import marshal
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha1
from pathlib import Path
from typing import Any, NamedTuple

from cindex.base.files import digest
from cindex.libclang.pool import WorkerFailure

MAX_ERRORS = 20

_Row = tuple[object, ...]
# nvcc lets these pass, so CUDA code has many.
_IN_ANY_ORDER = re.compile(
    r"cannot use '(?:throw|try)' in __(?:global|device)__ function"
    r"|expected a for, while, or do-while loop to follow '#pragma"
)
_RESERVED = re.compile(r"::_[_A-Z]")


class IncludeDirective(NamedTuple):
    line: int
    """0 for a name that `__has_include` asks about."""
    spelling: str
    """With its opening quote or bracket: `"a.h`, `<vector`."""
    target: str | None


class ParseError(NamedTuple):
    path: str
    line: int
    column: int
    message: str

    @property
    def is_missing_file(self) -> bool:
        return self.message.endswith("file not found")


class SymbolDetails(NamedTuple):
    """Of a symbol that a header offers for completion, or of a specialization."""

    template_arguments: str
    signature: str = ""
    snippet: str = ""
    result_type: str = ""
    comment: str = ""
    is_deprecated: bool = False


NO_DETAILS = SymbolDetails("")


class FileVariant(NamedTuple):
    """One way in which a file parses."""

    path: str
    content_digest: str
    digest: str
    directives: tuple[IncludeDirective, ...]
    macro_lines: tuple[int, ...]
    """The lines of its active `#define`s."""
    packed: bytes
    """Its `VariantRows`. Most views are known already, and are never unpacked."""


class VariantRows(NamedTuple):
    """A view's rows for the store, made ready in a worker as there is just one writer."""

    occurrences: bytes = b""
    """One row after the other, as an array of type `q`."""
    relations: Sequence[_Row] = ()
    defined_symbols: Sequence[_Row] = ()
    declared_symbols: Sequence[_Row] = ()
    referred_symbols: Sequence[_Row] = ()
    """Each symbol is in the first of the three that fits."""
    details: Sequence[_Row] = ()

    def pack(self) -> bytes:
        return marshal.dumps(tuple[Any, ...](self))

    @classmethod
    def unpack(cls, packed: bytes) -> "VariantRows":
        return cls(*marshal.loads(packed))


@dataclass(frozen=True)
class ParseResult:
    roots: list[str]
    """The files entered from outside any file: forced includes, then the source or, for a prefix,
    its headers."""
    views: list[FileVariant]
    errors: list[ParseError]
    """The first `MAX_ERRORS`."""
    lines_with_errors: set[int]
    """The lines of the parsed file whose includes led to errors."""

    @property
    def order_may_explain_errors(self) -> bool:
        """A place that is wrong in any order of headers accounts for all the errors at it."""
        wrong = {error[:3] for error in self.errors if _IN_ANY_ORDER.match(error.message)}
        return len(self.errors) == MAX_ERRORS or any(e[:3] not in wrong for e in self.errors)


def failed_parse(source: str, lost: WorkerFailure) -> ParseResult:
    """No facts, but a view of the source, so that an edit to it is noticed."""
    views = []
    with suppress(OSError):
        content, packed = digest(Path(source).read_bytes()), VariantRows().pack()
        views.append(FileVariant(os.path.realpath(source), content, digest(packed), (), (), packed))
    return ParseResult([], views, [ParseError(source, 1, 1, failure_message(lost))], set())


def failure_message(lost: WorkerFailure) -> str:
    return f"the parse {lost.reason}"


@lru_cache(maxsize=2**16)
def symbol_id(usr: bytes) -> int:
    return int.from_bytes(sha1(usr).digest()[:8], "big", signed=True)


@lru_cache(maxsize=2**16)
def is_reserved(qualified_name: str) -> bool:
    """Whether the language keeps the name, or its scope's, for the implementation."""
    return bool(_RESERVED.search(f"::{qualified_name}"))

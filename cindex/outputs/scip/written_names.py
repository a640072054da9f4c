"""Tells whether a name is written at a position, and where it ends.

The index also has occurrences where no name is written: a constructor at its variable, a conversion
at its operand, and everything in a macro's expansion at the macro's name.
"""

import re
from functools import lru_cache

from cindex.outputs.source_file import TOKEN

_OPERATOR_NAME = re.compile(rb"operator(?![\w$\x80-\xff])\s*(.+)")
_IDENTIFIER = re.compile(rb"[A-Za-z_$\x80-\xff][\w$\x80-\xff]*")


def identifier_at(line: bytes, start: int) -> bytes:
    return match[0] if (match := _IDENTIFIER.match(line, start)) else b""


def end_of_name(line: bytes, start: int, name: bytes, kind: str) -> int | None:
    """The offset after the name, or None if something else is written at `start`."""
    token = match[0] if (match := TOKEN.match(line, start)) else b""
    if token == name:
        return start + len(token)
    operator = _OPERATOR_NAME.match(name)
    if not operator and kind != "destructor":
        return None
    if whole := _with_optional_spaces(name).match(line, start):
        return whole.end()
    if not operator:
        return None
    # A conversion can name its type by an alias, and a name can continue on the next line.
    tokens = [b"operator"]
    if kind != "conversion":  # An expression has only `+` of `operator+`, or `[` of `operator[]`.
        tokens += _tokens(operator[1])[:1]
    return start + len(token) if token in tokens else None


@lru_cache(maxsize=1024)
def _with_optional_spaces(name: bytes) -> re.Pattern[bytes]:
    tokens = _tokens(name)
    end = rb"(?![\w$\x80-\xff])" if _IDENTIFIER.match(tokens[-1]) else b""
    return re.compile(rb"\s*".join(map(re.escape, tokens)) + end)


def _tokens(text: bytes) -> list[bytes]:
    return [token for token in TOKEN.findall(text) if token.strip()]

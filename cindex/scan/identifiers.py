"""Finds the positions of identifiers in a file, outside its comments and literals."""

import re
from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import accumulate

from cindex.scan.directives import Directive, split_code
from cindex.scan.lexical import COMMENT, LITERAL

NAME = r"[\w$\x80-\xff]+"
_TOKEN = re.compile(f"{COMMENT}|{LITERAL}|(?P<name>{NAME})", re.DOTALL)


class SourceBytes:
    """A file's text with one character for each byte, so that columns are those of the index."""

    def __init__(self, content: bytes) -> None:
        lines = content.removeprefix(BOM_UTF8).splitlines()
        self.text = b"\n".join(lines).decode("latin-1")
        self._line_starts = [0, *accumulate(len(line) + 1 for line in lines)]

    def position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def offset(self, line: int, column: int = 1) -> int:
        return self._line_starts[min(line, len(self._line_starts)) - 1] + column - 1

    def identifiers(self, start: int = 0, end: int | None = None) -> Iterator[re.Match[str]]:
        tokens = _TOKEN.finditer(self.text, start, len(self.text) if end is None else end)
        return (each for each in tokens if each["name"] and not each["name"][0].isdecimal())

    def directives(self) -> Iterator[tuple[Directive, int, int]]:
        """Each directive, with the offsets of its start and its end."""
        previous_end = 0
        for code, directive, end in split_code(self.text):
            if directive:
                yield directive, previous_end + len(code), end
            previous_end = end


def decode_name(name: str) -> str:
    """Turns an identifier of a `SourceBytes` into text."""
    return name.encode("latin-1").decode(errors="replace")

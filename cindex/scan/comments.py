"""Finds the comment that documents a declaration, by clang's rules, and strips its markers.

libclang can do this too, but it would load every comment of a PCH again for each unit.
"""

import re
from bisect import bisect_left
from itertools import accumulate
from typing import NamedTuple

from cindex.scan.lexical import COMMENT, LITERAL

_LITERAL_OR_COMMENT = re.compile(f"{LITERAL}|{COMMENT}".encode(), re.DOTALL)
_MARKERS = re.compile(r"^[ \t]*(?://[/!]?<?|/\*[*!]?<?|\*(?!/))|\*+/[ \t]*$", re.MULTILINE)
_DECLARATION_BOUNDARY = re.compile(rb"[;{}#@]")
_TRAILING_MARKER = re.compile(rb"/(?:/[/!]|\*[*!])<")
_KINDS_WITH_TRAILING_COMMENT = frozenset({"variable", "enumerator", "field", "static-variable"})


class _Comment(NamedTuple):
    start: int
    end: int
    column: int
    is_trailing: bool
    """Whether the comment follows code on its line, or starts with a marker such as `///<`."""


class DocComments:
    """The comments of one file, which is scanned only as far as the lookups need."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._line_starts = [0, *accumulate(map(len, content.splitlines(keepends=True)))]
        self._comments: list[_Comment] = []
        self._matches = _LITERAL_OR_COMMENT.finditer(content)

    def for_declaration(self, line: int, column: int, kind: str) -> str:
        """The comment of the declaration whose name is at this position, or "" if it has none."""
        if kind == "macro" or line >= len(self._line_starts):
            return ""
        name_offset = self._line_starts[line - 1] + column - 1
        self._scan_past(self._line_starts[line])
        index = bisect_left(self._comments, (name_offset,))  # The first that starts after the name.
        if kind in _KINDS_WITH_TRAILING_COMMENT and index < len(self._comments):
            after = self._comments[index]
            if after.is_trailing and after.start < self._line_starts[line]:
                return self._text(after)
        if index == 0 or (before := self._comments[index - 1]).is_trailing:
            return ""
        is_separated = _DECLARATION_BOUNDARY.search(self._content, before.end, name_offset)
        return "" if is_separated else self._text(before)

    def _scan_past(self, offset: int) -> None:
        """Scans until a comment starts after the offset, so no earlier comment can still grow."""
        comments = self._comments
        while not (comments and comments[-1].start >= offset):
            if not (match := next(self._matches, None)):
                return
            start, end = match.span()
            if self._content.startswith(b"/", start):  # A comment, not a literal.
                self._add(start, end)

    def _add(self, start: int, end: int) -> None:
        """Adds a comment, or merges it with the comment on the line before, as clang does."""
        content = self._content
        line_start = content.rfind(b"\n", 0, start) + 1
        column = start - line_start
        follows_code = content[line_start:start].strip()
        is_trailing = bool(follows_code or _TRAILING_MARKER.match(content, start))
        if self._comments:
            last = self._comments[-1]
            between = content[last.end : start]
            is_adjacent = not between.strip() and between.count(b"\n") <= 1
            continues_trailing = last.is_trailing and last.column == column
            if is_adjacent and (last.is_trailing == is_trailing or continues_trailing):
                self._comments[-1] = _Comment(last.start, end, last.column, last.is_trailing)
                return
        self._comments.append(_Comment(start, end, column, is_trailing))

    def _text(self, comment: _Comment) -> str:
        """The text without comment markers, and without the indentation of its first line."""
        raw = self._content[comment.start : comment.end].decode(errors="replace")
        lines = _MARKERS.sub("", raw.replace("\r\n", "\n")).strip("\n").split("\n")
        indent = len(lines[0]) - len(lines[0].lstrip())
        text = "\n".join(line[:indent].lstrip() + line[indent:] for line in lines).rstrip()
        return text if text.strip("/*-= \t\n") else ""  # A separator line documents nothing.

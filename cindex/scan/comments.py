"""The comment that documents a declaration, chosen as clang does it, as an editor shows it.

clang could tell, but only by loading every comment of a prefix again for each unit.
"""

import re
from bisect import bisect_left
from itertools import accumulate
from typing import NamedTuple

from cindex.scan.lexical import COMMENT, LITERAL

_LITERAL_OR_COMMENT = re.compile(f"{LITERAL}|{COMMENT}".encode(), re.DOTALL)
_COMMENT_MARKS = re.compile(r"^[ \t]*(?://[/!]?<?|/\*[*!]?<?|\*(?!/))|\*+/[ \t]*$", re.MULTILINE)
_OTHER_DECLARATION = re.compile(rb"[;{}#@]")
_TRAILING_MARK = re.compile(rb"/(?:/[/!]|\*[*!])<")
_KINDS_WITH_TRAILING = frozenset({"variable", "enumerator", "field", "static-variable"})


class _Comment(NamedTuple):
    start: int
    end: int
    column: int
    is_trailing: bool


class Comments:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self._line_starts = [0, *accumulate(map(len, content.splitlines(keepends=True)))]
        self._comments: list[_Comment] = []
        self._unread = _LITERAL_OR_COMMENT.finditer(content)

    def of(self, line: int, column: int, kind: str) -> str:
        """That of the declaration whose name stands there."""
        if kind == "macro" or line >= len(self._line_starts):
            return ""
        name = self._line_starts[line - 1] + column - 1
        self._read_past(self._line_starts[line])
        number = bisect_left(self._comments, (name,))
        if kind in _KINDS_WITH_TRAILING and number < len(self._comments):
            after = self._comments[number]
            if after.is_trailing and after.start < self._line_starts[line]:
                return self._text(after)
        if not number or (before := self._comments[number - 1]).is_trailing:
            return ""
        is_anothers = _OTHER_DECLARATION.search(self._content, before.end, name)
        return "" if is_anothers else self._text(before)

    def _read_past(self, offset: int) -> None:
        """Until a comment starts after it, so that those before it are whole."""
        comments = self._comments
        while not (comments and comments[-1].start >= offset):
            if not (match := next(self._unread, None)):
                return
            start, end = match.span()
            if self._content.startswith(b"/", start):
                self._add(start, end)

    def _add(self, start: int, end: int) -> None:
        content = self._content
        line_start = content.rfind(b"\n", 0, start) + 1
        column = start - line_start
        is_trailing = bool(
            content[line_start:start].strip() or _TRAILING_MARK.match(content, start)
        )
        if self._comments:
            last = self._comments[-1]
            between = content[last.end : start]
            goes_on = last.is_trailing == is_trailing or (
                last.is_trailing and last.column == column
            )
            if goes_on and not between.strip() and between.count(b"\n") <= 1:
                self._comments[-1] = _Comment(last.start, end, last.column, last.is_trailing)
                return
        self._comments.append(_Comment(start, end, column, is_trailing))

    def _text(self, comment: _Comment) -> str:
        """Without its marks, and without the indentation of its first line."""
        raw = self._content[comment.start : comment.end].decode(errors="replace")
        lines = _COMMENT_MARKS.sub("", raw.replace("\r\n", "\n")).strip("\n").split("\n")
        indent = len(lines[0]) - len(lines[0].lstrip())
        text = "\n".join(line[:indent].lstrip() + line[indent:] for line in lines).rstrip()
        return text if text.strip("/*-= \t\n") else ""

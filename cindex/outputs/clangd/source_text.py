"""Reads from a file's text what clangd's index has and cindex's omits, such as token lengths."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate

from cindex.outputs.clangd.shard import TokenRange
from cindex.outputs.source_file import TOKEN, SourceFile, utf16_length
from cindex.store.file_facts import StoredOccurrence

# These two patterns run on every file. Parsing with scan/directives.py is several times slower.
_GUARD = re.compile(rb"\n#\s*(?:ifndef|if\s*!\s*defined)[\s(]*(\w+).*\s+#\s*define\s+\1\b")
_PRAGMA_ONCE = re.compile(rb"\n#\s*pragma\s+once")
# Matches within one line. The lookbehind replaces a leading `\b`, which would make `re` slow.
_USING = re.compile(rb"using(?<!\wusing)[^\S\n]+(?!namespace\b)[\w:<>, ]*::[^\S\n]*(\w+)[^\S\n]*;")
_PUBLIC_HEADER = re.compile(rb'@headername\{([^,}]+)|IWYU pragma: private, include (["<].*[">])')


class SourceText(SourceFile):
    """The methods take lines and byte columns that count from 1, as in the index."""

    def token_at(self, line: int, column: int) -> tuple[TokenRange, bytes]:
        text = self.line(line)
        start = column - 1
        token = match[0] if (match := TOKEN.match(text, start)) else b""
        if text.isascii():
            return (self.path, line - 1, start, start + len(token)), token
        start = utf16_length(text[:start])
        return (self.path, line - 1, start, start + utf16_length(token)), token

    def spellings(self, occurrences: Iterable[StoredOccurrence]) -> list[bytes]:
        """Return the token at each occurrence, at half the cost of calling `token_at` for each."""
        lines, count, match = [b"", *self.lines], len(self.lines), TOKEN.match  # 1-based lines.
        return [
            hit[0] if at.line <= count and (hit := match(lines[at.line], at.column - 1)) else b""
            for at in occurrences
        ]

    def non_ascii_lines(self) -> set[int]:
        lines = () if self.content.isascii() else self.lines
        return {number for number, text in enumerate(lines, 1) if not text.isascii()}

    def using_declarations(self) -> Iterator[tuple[int, int]]:
        """Yield the line and column of `b` wherever the text looks like `using a::b;`."""
        line, previous = 1, 0
        for match in _USING.finditer(self.content):
            offset = match.start(1)
            line += self.content.count(b"\n", previous, offset)
            previous = offset
            yield line, offset - self.content.rfind(b"\n", 0, offset)

    def is_in_anonymous_namespace(self, line: int, column: int) -> bool:
        """Decides by counting braces, as libclang reports no anonymous namespace as a container."""
        before = b"\n".join([*self.lines[: line - 1], self.lines[line - 1][: column - 1]])
        *outside, inside = re.split(rb"\bnamespace\s*\{", before)
        depths = accumulate(1 if brace == b"{" else -1 for brace in re.findall(rb"[{}]", inside))
        return len(outside) > 0 and -1 not in depths  # At depth -1, the namespace has closed.

    @cached_property
    def include_guard(self) -> str | None:
        match = _GUARD.search(self._first_lines)
        return match[1].decode() if match and not self.has_pragma_once else None

    @cached_property
    def has_pragma_once(self) -> bool:
        return bool(_PRAGMA_ONCE.search(self._first_lines))

    @cached_property
    def public_header(self) -> str | None:
        """The header that a private header says to include instead, as those of libstdc++ do."""
        if match := _PUBLIC_HEADER.search(self._first_lines):
            return (match[2] or b"<%s>" % match[1].strip()).decode(errors="replace")
        return None

    @cached_property
    def _first_lines(self) -> bytes:
        """The top of the file. Each line follows a newline, which `re` finds faster than `^`."""
        return b"\n" + b"\n".join(filter(None, map(bytes.strip, self.lines[:200])))

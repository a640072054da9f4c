"""What a shard needs from a file's own text: how long a token is, and how to include the file."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate

from cindex.outputs.clangd.shard import Span
from cindex.query.files import source_lines
from cindex.scan.comments import Comments

_TOKEN = re.compile(
    rb'[\w$\x80-\xff]+|"(?:[^"\\]|\\.)*"|<=>|->\*?|<<=?|>>=?|\+\+|--|&&|\|\||::|[-+*/%&|^!=<>]=|.?'
)
_GUARD = re.compile(rb"\n#\s*(?:ifndef|if\s*!\s*defined)[\s(]*(\w+).*\s+#\s*define\s+\1\b")
_PRAGMA_ONCE = re.compile(rb"\n#\s*pragma\s+once")
# Within a line. `re` skips ahead fast only to a plain word, so the boundary is tested after it.
_USING = re.compile(rb"using(?<!\wusing)[^\S\n]+(?!namespace\b)[\w:<>, ]*::[^\S\n]*(\w+)[^\S\n]*;")
_PUBLIC_NAME = re.compile(rb'@headername\{([^,}]+)|IWYU pragma: private, include (["<].*[">])')


class Text:
    def __init__(self, path: str) -> None:
        self.path = path
        self._lines = source_lines(path)
        self._whole = b"\n".join(self._lines)

    def token(self, line: int, column: int) -> tuple[Span, bytes]:
        """The token at one of our places, and where clangd would say that it is."""
        text = self._lines[line - 1] if 0 < line <= len(self._lines) else b""
        start = column - 1
        token = match[0] if (match := _TOKEN.match(text, start)) else b""
        if text.isascii():
            return (self.path, line - 1, start, start + len(token)), token
        start = _utf16_length(text[:start])
        return (self.path, line - 1, start, start + _utf16_length(token)), token

    def tokens(self, places: Iterable[tuple[int, ...]]) -> list[bytes]:
        """The token at each line and column, at half the cost of asking for one at a time."""
        lines, count, match = [b"", *self._lines], len(self._lines), _TOKEN.match
        return [
            found[0] if at[0] <= count and (found := match(lines[at[0]], at[1] - 1)) else b""
            for at in places
        ]

    def wide_lines(self) -> set[int]:
        """Those in which clangd's columns may not be counts of bytes."""
        lines = () if self._whole.isascii() else self._lines
        return {number for number, text in enumerate(lines, 1) if not text.isascii()}

    def using_declarations(self) -> Iterator[tuple[int, int]]:
        """The line and column of each name in what looks like one."""
        line, counted = 1, 0
        for match in _USING.finditer(self._whole):
            name = match.start(1)
            line, counted = line + self._whole.count(b"\n", counted, name), name
            yield line, name - self._whole.rfind(b"\n", 0, name)

    def is_in_anonymous_namespace(self, line: int, column: int) -> bool:
        """By its braces, as libclang names no such container."""
        before = b"\n".join([*self._lines[: line - 1], self._lines[line - 1][: column - 1]])
        *earlier, since = re.split(rb"\bnamespace\s*\{", before)
        steps = (1 if brace == b"{" else -1 for brace in re.findall(rb"[{}]", since))
        return bool(earlier) and -1 not in accumulate(steps)

    @cached_property
    def comments(self) -> Comments:
        return Comments(self._whole)

    @cached_property
    def guard(self) -> str | None:
        match = _GUARD.search(self._head)
        return match[1].decode() if match and not self.has_pragma_once else None

    @cached_property
    def has_pragma_once(self) -> bool:
        return bool(_PRAGMA_ONCE.search(self._head))

    @cached_property
    def public_name(self) -> str | None:
        """The header that an internal one says to include instead, as libstdc++'s do."""
        if match := _PUBLIC_NAME.search(self._head):
            return (match[2] or b"<%s>" % match[1].strip()).decode(errors="replace")
        return None

    @cached_property
    def _head(self) -> bytes:
        """Each line follows a break, which `re` finds much faster than `^`."""
        return b"\n" + b"\n".join(filter(None, map(bytes.strip, self._lines[:200])))


def _utf16_length(text: bytes) -> int:
    return len(text.decode(errors="replace").encode("utf-16-le")) // 2

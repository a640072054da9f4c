"""Writes results for a person at a terminal: under the name of their file, or as a tree."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from cindex.api import SourceText, SymbolLocation
from cindex.formats.plain import PlainFormat

_FILE, _NUMBER, _NAME, _MATCH, _MARK, _FAINT = "1;35", "32", "1", "1;31", "33", "2"  # ANSI styles.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")
_WITHOUT_NAME = ("refs", "includers", "outline", "members")  # The source line says enough.


def printable(text: str) -> str:
    """A source or a file name could otherwise send commands to the terminal."""
    return _CONTROL_CHARACTER.sub("?", text)


class GroupedFormat(PlainFormat):
    def __init__(
        self, sources: SourceText, directory: str, has_configs: bool, root: str, has_colour: bool
    ) -> None:
        super().__init__(sources, directory, has_configs)
        self._directory, self._has_colour = directory, has_colour
        self._root = os.path.join(root, "")

    def lines(self, query: str, results: Sequence[SymbolLocation]) -> Iterator[str]:
        is_tree = any(each.repeats or (each.depth or 0) > 1 for each in results)
        if query == "path" or (is_tree and query in ("callers", "callees", "includers")):
            return self._tree(query, results)
        return self._by_file(query, results)

    def path(self, file: str) -> str:
        """From a subdirectory too, the checkout's files get relative paths."""
        is_near = file.startswith(self._root) and f"{self._directory}/".startswith(self._root)
        return os.path.relpath(file, self._directory) if is_near else super().path(file)

    def _by_file(self, query: str, results: Sequence[SymbolLocation]) -> Iterator[str]:
        """Keeps the order of the results, so a ranked list may name a file twice."""
        for number, (file, group) in enumerate(groupby(results, lambda each: each.file)):
            in_file = list(group)
            width = max(len(f"{each.line}:{each.column}") for each in in_file)
            yield from [""] if number else []
            yield self._styled(_FILE, self.path(file))
            for each in in_file:
                position = self._styled(_NUMBER, f"{each.line}:{each.column}".ljust(width))
                name = each.container if query == "refs" else each.name
                is_named = name and (query == "refs" or query not in _WITHOUT_NAME)
                note = f"  {self._styled(_FAINT, name)}" if is_named else ""
                marks = self._styled(_MARK, self.marks(query, each))
                yield f"  {position}  {self._source(each)}{note}{marks}"

    def _tree(self, query: str, results: Sequence[SymbolLocation]) -> Iterator[str]:
        for number, each in enumerate(results):
            if query == "path" and number and each.depth == 1:
                yield ""
            indent = "" if query == "path" else self._styled(_FAINT, "│ " * ((each.depth or 1) - 1))
            parts = [] if query == "includers" else [self._styled(_NAME, each.name)]
            parts += [self._styled(_NUMBER, self.position(each)), self._source(each)]
            yield indent + "  ".join(parts) + self._styled(_MARK, self.marks(query, each))

    def _source(self, result: SymbolLocation) -> str:
        """The signature or else the source line, in which the name at the position stands out."""
        if result.signature:
            return printable(result.signature)
        code, line = (
            self.code(result),
            b"".join(self._sources.lines(result.file)[result.line - 1 :][:1]),
        )
        start = len(line[: result.column - 1].lstrip().decode(errors="replace"))
        name = re.compile(r"~?\w*").match(code, start)
        end = name.end() if name else start
        return (
            printable(code[:start]) + self._styled(_MATCH, code[start:end]) + printable(code[end:])
        )

    def _styled(self, style: str, text: str) -> str:
        text = printable(text)
        return f"\x1b[{style}m{text}\x1b[0m" if self._has_colour and text else text

"""How a header's text names classes, which the index doesn't say."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

# A forward declaration is not enough for a variable, a member, a base or `sizeof`.
_BY_VALUE = re.compile(
    r"(?:^|[{;])[ \t]*(?:(?:const|mutable|struct|union) +|\w+::)*(\w+) +\w+ *(?=[;,=\[{])"
    r"|\b(?:public|protected|private)[ \t]+(?:\w+::)*(\w+)"
    r"|\bsizeof ?\((?:struct )?(\w+)\)"
)
# `friend class A;` and `struct A *a;` declare A if nothing else has.
# A pattern that starts with `\b` is tried at every character, so the boundary is tested afterwards.
_INTRODUCED = re.compile(r"(?:class(?<!\w.{5})|struct(?<!\w.{6})|union(?<!\w.{5}))\s+(\w+)")


class Records:
    def __init__(self, path: str) -> None:
        try:
            self._text = Path(path).read_text("latin-1")
        except OSError:
            self._text = ""
        self._by_value_in = cache(_by_value_in)

    def is_used_by_value(self, name: str) -> bool:
        """The pattern is slow, so it sees only the lines that have the name."""
        return any(name in self._by_value_in(line) for line in self._lines_with(name))

    @cached_property
    def introduced(self) -> set[str]:
        return set(_INTRODUCED.findall(self._text))

    def _lines_with(self, name: str) -> Iterator[str]:
        text, end = self._text, 0
        while (found := text.find(name, end)) >= 0 and end < len(text):
            end = text.find("\n", found) + 1 or len(text)
            yield text[text.rfind("\n", 0, found) + 1 : end]


def _by_value_in(line: str) -> set[str]:
    return set(map("".join, _BY_VALUE.findall(line)))

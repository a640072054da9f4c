"""Tells from a header's text whether it needs a class's definition, which the index cannot tell."""

import re
from collections.abc import Iterator
from functools import cache, cached_property

from cindex.scan.directives import read_source

# A forward declaration is not enough for a variable, a member, a base class or `sizeof`.
_USE_BY_VALUE = re.compile(  # One group captures the type, and the other two stay empty.
    r"(?:^|[{;])[ \t]*(?:(?:const|mutable|struct|union) +|\w+::)*(\w+) +\w+ *(?=[;,=\[{])"
    r"|\b(?:public|protected|private)[ \t]+(?:\w+::)*(\w+)"
    r"|\bsizeof ?\((?:struct )?(\w+)\)"
)
# Equal to `\b(?:class|struct|union)\s+(\w+)`, which is slow: `re` tries `\b` at every character.
_ELABORATED_TYPE = re.compile(r"(?:class(?<!\w.{5})|struct(?<!\w.{6})|union(?<!\w.{5}))\s+(\w+)")


class ClassMentions:
    def __init__(self, path: str) -> None:
        self._text = read_source(path)
        self._value_types_in = cache(lambda line: set(map("".join, _USE_BY_VALUE.findall(line))))

    def is_used_by_value(self, name: str) -> bool:
        # The pattern is slow, so it is applied only to the lines that contain the name.
        return any(name in self._value_types_in(line) for line in self._lines_containing(name))

    @cached_property
    def elaborated_names(self) -> set[str]:
        """The classes that the text itself declares, as in `friend class A;` or `struct A *a;`."""
        return set(_ELABORATED_TYPE.findall(self._text))

    def _lines_containing(self, name: str) -> Iterator[str]:
        text, end = self._text, 0
        while (found := text.find(name, end)) >= 0 and end < len(text):
            end = text.find("\n", found) + 1 or len(text)  # The last line may lack a newline.
            yield text[text.rfind("\n", 0, found) + 1 : end]

"""Guesses from the text alone which sources to parse to find a name's definition.

A wrong guess only changes the order of a build, so this prefers speed to precision.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from cindex.base.files import read_regular_file
from cindex.scan.directives import find_includes
from cindex.scan.source_files import project_files
from cindex.scan.suffixes import HEADER_SUFFIXES

MAX_SOURCES = 4
_MAX_INCLUDE_LEVELS = 4
_MAX_MENTIONS = 200  # For each file.
_BEFORE_LENGTH, _AFTER_LENGTH = 100, 3000  # How much text around a mention is looked at.

_COMMENT = re.compile(r"//.*|/\*[^*]*\*/")
_QUALIFIERS = re.compile(r"(?:\b\w+\s*(?:<[^;(){}]*>)?\s*::\s*)*~?\Z")
_DEFINING_KEYWORD = re.compile(r"(?:#\s*define|\busing)\s+\Z")
_CLASS_KEYWORD = re.compile(r"\b(?:class|struct|union|enum)\s+(?:\w+\s+)?\Z")
_CLASS_BODY = re.compile(r"\s*(?:<[^;{}]*>\s*)?(?:final\s*)?(?::[^;{}]*)?\{")
_DECLARING_KEYWORD = re.compile(r'\b(?:class|struct|union|enum)\s+\Z|\bextern\s[^;{}"]*\Z')
_STATEMENT_OR_OPERATOR = re.compile(r"(?:[.(,=!|?+]|->|&&|\b(?:return|else|new|case))\s*\Z")
# Parameters, and then a body, a constructor's initializers or `= default`.
_FUNCTION_BODY = re.compile(
    r"\s*(?:<[^;(){}]*>\s*)?\((?:[^;{}]|\{\})*?\)[\w\s&]*(?:\{|:[^:]|->[^;{}(]*\{|=\s*default)"
)
_TYPE = re.compile(r"[\w>*&]\s+[*&]*\Z")
_INITIALIZER = re.compile(r"\s*(?:\[[^\]]*\]\s*)?(?:=[^=]|[;{])")


class _Evidence(NamedTuple):
    """How likely a file is to define a name. A greater value is more likely."""

    has_scope: bool
    """Whether the file mentions the innermost class or namespace of the name."""
    has_definition: bool
    is_in_scope: bool
    """Whether the definition is qualified with that scope, or the file opens the scope."""
    outer_scopes: int


class LikelySources:
    def __init__(self, root: Path) -> None:
        self._root = root

    def find(self, qualified_name: str, sources: Collection[str]) -> list[str]:
        """A few of `sources`, the most likely first."""
        *scopes, name = re.findall(r"\w+", qualified_name) or [""]
        in_sources, best_sources = _best_files(sources, scopes, name)
        if in_sources is None or not (in_sources.has_definition and in_sources.is_in_scope):
            in_headers, best_headers = _best_files(self._headers, scopes, name)
            is_better = in_headers and (in_sources is None or in_headers > in_sources)
            if is_better and (includers := self._includers(best_headers, sources)):
                # The header may only declare what a macro in a source defines.
                return list(dict.fromkeys(includers + best_sources))[:MAX_SOURCES]
        return best_sources

    @cached_property
    def _headers(self) -> list[str]:
        return list(project_files(self._root, HEADER_SUFFIXES))

    def _includers(self, headers: list[str], sources: Collection[str]) -> list[str]:
        """A source that includes one of the headers, through as few other headers as possible."""
        for _ in range(_MAX_INCLUDE_LEVELS):
            if found := sorted(_files_including(headers, sources)):
                return [found[0][1]]
            includers = islice(_files_including(headers, self._headers), MAX_SOURCES)
            if not (headers := [path for _, path in includers]):
                break
        return []


def _best_files(
    paths: Iterable[str], scopes: list[str], name: str
) -> tuple[_Evidence | None, list[str]]:
    """The files with the best evidence. Small ones come first, as they are parsed sooner."""
    found = [
        (evidence, len(text), path)
        for path, text in _files_containing([name] if name else [], paths)
        if (evidence := _evidence(text, scopes, name))
    ]
    best = max((evidence for evidence, _, _ in found), default=None)
    return best, [path for evidence, _, path in sorted(found) if evidence == best][:MAX_SOURCES]


def _evidence(text: str, scopes: list[str], name: str) -> _Evidence | None:
    if not (mentions := list(islice(_mentions(name, text), _MAX_MENTIONS))):
        return None
    qualifiers = [q for each in mentions if (q := _qualifiers_of_definition(each)) is not None]
    if not scopes:
        return _Evidence(True, bool(qualifiers), bool(qualifiers), 0)
    *outer, scope = scopes
    opening = (
        rf"\b(?:class|struct|union|namespace)\s(?:[\w\s]|::){{0,99}}?\b{scope}\b[^;(){{}}]*\{{"
    )
    is_in_scope = any(any(_mentions(scope, each)) for each in qualifiers) or (
        "" in qualifiers and bool(re.search(opening, text))
    )
    outer_scopes = sum(any(_mentions(each, text)) for each in outer)
    return _Evidence(any(_mentions(scope, text)), bool(qualifiers), is_in_scope, outer_scopes)


def _qualifiers_of_definition(mention: re.Match[str]) -> str | None:
    """The `A::B::` before a name that seems to be defined here. None if the name is only used."""
    text, (start, end) = mention.string, mention.span()
    before = _COMMENT.sub(" ", text[max(0, start - _BEFORE_LENGTH) : start] + "\0")
    if not before.endswith("\0"):  # The mention is in a comment.
        return None
    qualifiers = _QUALIFIERS.search(before[:-1])
    assert qualifiers
    before, after = before[: qualifiers.start()], _COMMENT.sub(" ", text[end : end + _AFTER_LENGTH])
    if _DEFINING_KEYWORD.search(before):
        is_definition = not qualifiers[0]  # `using a::b;` defines nothing.
    elif _CLASS_KEYWORD.search(before) and _CLASS_BODY.match(after):
        is_definition = True
    elif _STATEMENT_OR_OPERATOR.search(before) or _DECLARING_KEYWORD.search(before):
        is_definition = False
    else:
        is_variable = _TYPE.search(before) and _INITIALIZER.match(after)
        is_definition = bool(is_variable or _FUNCTION_BODY.match(after))
    return qualifiers[0].removesuffix("~") if is_definition else None


def _mentions(word: str, text: str) -> Iterator[re.Match[str]]:
    # With the word first in the pattern, `re` skips ahead quickly.
    return re.finditer(rf"{word}\b(?<!\w{word})", text)


def _files_including(headers: list[str], paths: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each file's size and path. An `#include` matches any header whose path ends with its name."""
    for path, text in _files_containing([os.path.basename(each) for each in headers], paths):
        endings = tuple(f"/{each.name.rpartition('./')[2]}" for each in find_includes(text))
        if any(header.endswith(endings) for header in headers):
            yield len(text), path


def _files_containing(words: list[str], paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each file with its text. Only those that contain one of the words are decoded."""
    encoded = list(map(os.fsencode, words))
    for path in paths:
        try:
            content = read_regular_file(path)
        except OSError:
            continue
        if any(word in content for word in encoded):
            yield path, content.decode(errors="replace")

"""The scanner for preprocessor directives. It evaluates no conditions and expands no macros."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cindex.base.files import decode_text, read_regular_file
from cindex.scan.lexical import COMMENT, LITERAL

INCLUDE_KEYWORDS = ("include", "include_next", "import")
IF_KEYWORDS = ("if", "ifdef", "ifndef")

# The rest of a directive is plain text, strings, escapes, block comments, and a lone `/` or `"`.
_DIRECTIVE = (
    r"""\#[ \t]*(?P<keyword>\w*)(?P<rest>(?:[^\n\\/"]+|"(?:[^"\\\n]|\\.)*"|\\.|/\*.*?\*/|[/"])*)"""
)
_NOT_CODE = re.compile(f"{COMMENT}|{LITERAL}|{_DIRECTIVE}", re.DOTALL)
# Matches "..." and <...> first, so that a `//` inside them is not taken for a comment.
_NAME_OR_COMMENT = re.compile(rf"""(?P<name>"[^"\n]*"|^\s*<[^>\n]*>)|{COMMENT}|\\\n""", re.DOTALL)
_HEADER_NAME = re.compile(r'"([^"\0]+)"|<([^>\0]+)>')


class Directive(NamedTuple):
    line: int
    keyword: str
    argument: str
    """The text after the keyword, without comments and line continuations."""


class Include(NamedTuple):
    line: int
    name: str
    is_quoted: bool


def read_source(path: str | Path) -> str:
    """The text of a file with `\\n` line endings. A file that cannot be read is empty."""
    try:
        return decode_text(read_regular_file(path)).replace("\r\n", "\n").replace("\r", "\n")
    except OSError:
        return ""


def split_code(text: str) -> Iterator[tuple[str, Directive | None, int]]:
    """Split a source at its comments, string literals and directives.

    For each of these, yields the code before it, its `Directive` (None for a comment or a literal)
    and the offset of its end. The last item holds the rest of the code.
    """
    line, counted_up_to, end = 1, 0, 0
    for match in _NOT_CODE.finditer(text):
        code, end, directive = text[end : match.start()], match.end(), None
        if keyword := match["keyword"]:
            line += text.count("\n", counted_up_to, match.start())
            counted_up_to = match.start()
            directive = Directive(line, keyword, _without_comments(match["rest"]))
        yield code, directive, end
    yield text[end:], None, len(text)


def find_directives(text: str) -> list[Directive]:
    return [directive for _, directive, _ in split_code(text) if directive]


def find_includes(text: str) -> list[Include]:
    """Every `#include` that spells out its file name, whatever the conditions around it."""
    includes = (each for each in find_directives(text) if each.keyword in INCLUDE_KEYWORDS)
    return list(filter(None, map(parse_include, includes)))


def parse_include(directive: Directive) -> Include | None:
    """The file that an `#include` or `#embed` names, or None if a macro supplies the name."""
    match = _HEADER_NAME.match(directive.argument)
    return Include(directive.line, match[1] or match[2], bool(match[1])) if match else None


def _without_comments(argument: str) -> str:
    if "/" in argument or "\\" in argument:
        argument = _NAME_OR_COMMENT.sub(lambda match: match["name"] or " ", argument)
    return argument.strip()

"""A file as the preprocessor sees it, whatever the flags."""

import re
import sys
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from cindex.indexer.cxx.search_path import Origin
from cindex.scan.lexical import COMMENT, LITERAL

_DIRECTIVE = (
    r"""\#[ \t]*(?P<keyword>\w*)(?P<rest>(?:[^\n\\/"]+|"(?:[^"\\\n]|\\.)*"|\\.|/\*.*?\*/|[/"])*)"""
)
_NOT_CODE = re.compile(f"{COMMENT}|{LITERAL}|{_DIRECTIVE}", re.DOTALL)
_DIRECTIVE_NOISE = re.compile(rf"""("[^"\n]*"|^\s*<[^>\n]*>)|{COMMENT}|\\\n""", re.DOTALL)
_DEFINITION = re.compile(r"(\w*)(.*)", re.DOTALL)
_DEFINED = re.compile(r"\bdefined[\s(]+(\w+)")
_ONLY_DEFINED = re.compile(r"defined[\s(]+(\w+)[\s)]*")
_GUARD = re.compile(r"!\s*defined[\s(]*\w+[\s)]*$")
_ONLY_WORDS = {code: " " for code in range(256) if not (chr(code).isalnum() or chr(code) == "_")}

PUSH_OR_POP = re.compile(r"(push|pop)_macro\W+(\w+)")
INCLUDES = ("include", "include_next", "import")
OPENERS = ("if", "ifdef", "ifndef")

_Branches = tuple[int, ...]
"""The lines at which the open branches of conditions start."""


class Line(NamedTuple):
    """A directive."""

    number: int
    keyword: str
    rest: str


@dataclass(eq=False, slots=True)
class Segment:
    """The text between two includes: the unit in which we reason about order."""

    file: "ScannedFile"
    index: int
    words: tuple[str, ...] = ()
    """What may be expanded here. The bodies of macros count where they are used."""
    tested: frozenset[str] = frozenset()
    """What is asked about with `#ifdef` or `defined`."""
    code_needs: frozenset[str] = frozenset()
    """For each stretch of its code, the macro whose `#ifdef` is outermost around it, or ""."""
    follows_code: bool = False
    """The file has had more than directives by this segment's end."""
    ends_in_braces: bool = False


class Definition(NamedTuple):
    segment: Segment
    name: str
    body: str
    is_local: bool = False
    """The same segment undefines it again."""


class ScannedFile:
    def __init__(self, path: str, origin: Origin) -> None:
        self.path = path
        self.origin = origin
        self.is_toolchain = origin is Origin.TOOLCHAIN
        self.lines: list[Line] = []
        self.definitions: dict[int, Definition] = {}
        self.undefinitions: dict[int, str] = {}
        self.segments = [Segment(self, 0)]
        self.size = 0
        """Bytes of code, which stand for the cost of parsing it."""
        self.is_guarded = False
        self._include_lines: list[int] = []
        self._scan(_read(path))

    def segment_at(self, line: int) -> Segment:
        """An include belongs to the segment that it ends."""
        return self.segments[bisect_left(self._include_lines, line)]

    @property
    def is_umbrella(self) -> bool:
        """Whether it only gathers other headers, so that reading it twice does no harm."""
        defaults = {line.number for test, line in pairwise(self.lines) if _is_default(test, line)}
        is_inert = not (self.size or self.undefinitions) and self.definitions.keys() <= defaults
        return is_inert and len(self.segments) > 1

    @property
    def has_optional_start(self) -> bool:
        """Whether its first code is above an include, and under an `#ifdef`."""
        first = next((each for each in self.segments[:-1] if each.code_needs), None)
        return first is not None and "" not in first.code_needs

    def find_code(self, may_be_defined: Callable[[str], bool]) -> None:
        follows_code = False
        for segment in self.segments:
            follows_code |= any(not name or may_be_defined(name) for name in segment.code_needs)
            segment.follows_code = follows_code

    def first_line_with(self, word: str) -> int:
        """Seldom asked, so the text is read again and not kept."""
        text = _read(self.path)
        found = re.search(rf"\b{re.escape(word)}\b", text)
        return text.count("\n", 0, found.start()) + 1 if found else 0

    def _scan(self, text: str) -> None:
        code: list[str] = []
        tested: list[str] = []
        open_macros: dict[str, tuple[int, _Branches]] = {}
        branches: _Branches = ()
        number, counted, end, depth, braces = 1, 0, 0, 0, 0
        outermost: list[Line] = []
        has_code_outside, needed = False, ""
        for match in _NOT_CODE.finditer(text):
            before, end = text[end : match.start()], match.end()
            code.append(before)
            if before and not before.isspace():
                has_code_outside |= not depth
                if needed not in self.segments[-1].code_needs:
                    self.segments[-1].code_needs |= {needed}
            if not (keyword := match["keyword"]):
                continue
            number += text.count("\n", counted, match.start())
            counted = match.start()
            line = Line(number, keyword, _without_noise(match["rest"]))
            self.lines.append(line)
            if not depth or (depth == 1 and keyword.startswith("el")):
                outermost.append(line)
                needed = _macro_required_by(line)
            depth += (keyword in OPENERS) - (keyword == "endif")
            needed = needed if depth else ""
            if keyword.startswith(("el", "endif")):
                branches = branches[:-1]
            if keyword in OPENERS or keyword.startswith("el"):
                branches = (*branches, number)
            tested.append(self._note(line, branches, open_macros))
            if keyword in INCLUDES:
                braces = self._close_segment(code, tested, braces)
                self._include_lines.append(number)
                self.segments.append(Segment(self, len(self.segments)))
                code, tested, open_macros = [], [], {}
        self._close_segment([*code, text[end:]], tested, braces)
        if text[end:].strip():
            has_code_outside = True
            self.segments[-1].code_needs |= {""}
        self.is_guarded |= not has_code_outside and _is_guard(outermost)
        self.find_code(lambda name: True)

    def _note(
        self, line: Line, branches: _Branches, open_macros: dict[str, tuple[int, _Branches]]
    ) -> str:
        """Record what a directive does to macros, and give the text in which it may use some."""
        segment = self.segments[-1]
        if line.keyword == "define":
            name, body = _DEFINITION.findall(line.rest)[0]
            self.definitions[line.number] = Definition(segment, name, body)
            open_macros[name] = line.number, branches
            return ""
        if line.keyword == "undef":
            self.undefinitions[line.number] = line.rest
            defined_at, defined_in = open_macros.pop(line.rest, (0, ()))
            if defined_at and defined_in[: len(branches)] == branches:
                self.definitions[defined_at] = self.definitions[defined_at]._replace(is_local=True)
            return ""
        if line.keyword == "pragma":
            self.is_guarded |= line.rest == "once"
            if pragma := PUSH_OR_POP.match(line.rest):
                if pragma[1] == "pop":
                    self.undefinitions[line.number] = pragma[2]
                return ""
        elif line.keyword.endswith("def"):
            return f"defined {line.rest}"
        elif line.keyword in ("error", "warning") or line.rest.startswith(("<", '"')):
            return ""
        return line.rest

    def _close_segment(self, pieces: list[str], tested: list[str], braces: int) -> int:
        segment, code = self.segments[-1], " ".join(pieces)
        braces += code.count("{") - code.count("}")
        self.size += len(code) - code.count(" ") - code.count("\n")
        directives = " ".join(tested)
        segment.tested = frozenset(_DEFINED.findall(directives))
        segment.words = tuple(map(sys.intern, words_in(f"{code} {_DEFINED.sub('', directives)}")))
        segment.ends_in_braces = braces > 0
        return braces


def words_in(text: str) -> set[str]:
    return set(text.translate(_ONLY_WORDS).split())


def _read(path: str) -> str:
    try:
        with open(path, encoding="latin-1") as file:  # Any encoding has ASCII's directives.
            return file.read().removeprefix("\xef\xbb\xbf")
    except OSError:
        return ""


def _without_noise(rest: str) -> str:
    if "/" in rest or "\\" in rest:
        rest = _DIRECTIVE_NOISE.sub(lambda match: match[1] or " ", rest)
    return rest.strip()


def _macro_required_by(line: Line) -> str:
    if line.keyword == "if" and (match := _ONLY_DEFINED.fullmatch(line.rest)):
        return match[1]
    return line.rest if line.keyword == "ifdef" and line.rest.isidentifier() else ""


def _is_default(test: Line, line: Line) -> bool:
    is_pair = (test.keyword, line.keyword) == ("ifndef", "define")
    return is_pair and _DEFINITION.findall(line.rest)[0][0] == test.rest


def _is_guard(outermost: list[Line]) -> bool:
    """Whether the directives outside any condition are just one `#ifndef`."""
    if len(outermost) != 1:
        return False
    _, keyword, rest = outermost[0]
    return keyword == "ifndef" or (keyword == "if" and bool(_GUARD.match(rest)))

"""Splits a file into segments and notes what each does with macros, without evaluating `#if`."""

import re
import sys
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from cindex.indexer.cxx.pch.pragmas import poisoned_names, pragma_change
from cindex.indexer.cxx.search_path import Origin
from cindex.scan.directives import IF_KEYWORDS, INCLUDE_KEYWORDS, Directive, read_source, split_code
from cindex.scan.lexical import IDENTIFIER, identifiers_in

PUSH_OR_POP_MACRO = re.compile(rf"(push|pop)_macro\W+({IDENTIFIER})")
_NAME_AND_BODY = re.compile(rf"({IDENTIFIER}|)(.*)", re.DOTALL)
_DEFINED = re.compile(rf"\bdefined[\s(]+({IDENTIFIER})")
_ONLY_DEFINED = re.compile(r"defined[\s(]+(\w+)[\s)]*")
_ONLY_NOT_DEFINED = re.compile(r"!\s*defined[\s(]*\w+[\s)]*")

_Branches = tuple[int, ...]
"""The line numbers of the `#if`, `#elif` and `#else` branches around a line, outermost first."""
_Place = tuple[int, _Branches]  # A line number, and the branches around that line.


@dataclass(eq=False, slots=True)
class Segment:
    """The text of a file up to its next `#include` directive, or up to its end."""

    file: "ScannedFile"
    index: int
    ends_in_braces: bool = False
    """Whether braces are open that can change the meaning of the file that is included next."""
    identifiers: tuple[str, ...] = ()
    """The names that may be expanded as macros. A macro's body counts where the macro is used."""
    tested_macros: frozenset[str] = frozenset()
    """The operands of `#ifdef` and `defined`, which are not expanded."""
    code_conditions: frozenset[str] = frozenset()
    """For each piece of code, the macro of the top-level `#ifdef` around it, or "" if none."""
    ends_after_code: bool = False
    """Whether the file has had code, and not just directives, by the end of the segment."""
    pragma_change: int = 0
    """How many more pragmas like `pack(push)` are in effect at its end than at its start."""
    poisoned: frozenset[str] = frozenset()
    """The names in its `#pragma GCC poison` directives, which `pragma_change` does not count."""


class MacroDefinition(NamedTuple):
    segment: Segment
    name: str
    body: str
    """All the text after the name. It starts with `(` if the macro is function-like."""
    is_local: bool = False
    """Whether the same segment undefines the macro again, so that no other file can see it."""


class ScannedFile:
    def __init__(self, path: str, origin: Origin) -> None:
        self.path, self.origin = path, origin
        self.is_toolchain = origin is Origin.TOOLCHAIN
        self.is_guarded = False
        self.size = 0
        """The number of characters of code, as an estimate of the cost of parsing the file."""
        self.segments = [Segment(self, 0)]
        self.directives: list[Directive] = []
        self.definitions: dict[int, MacroDefinition] = {}
        self.undefs: dict[int, str] = {}
        """The macro of each `#undef` and `pop_macro`. This and `definitions` are keyed by line."""
        self.pragma_macros: dict[str, int] = {}
        """The `pragma_change` of each macro whose expansion has such pragmas."""
        self._include_lines: list[int] = []
        self._scan(read_source(path))
        self.has_open_pragmas = any(each.pragma_change or each.poisoned for each in self.segments)

    def segment_at(self, line: int) -> Segment:
        """An `#include` directive belongs to the segment that it ends."""
        return self.segments[bisect_left(self._include_lines, line)]

    @property
    def is_umbrella(self) -> bool:
        """Whether the file only includes other headers, so that reading it twice does no harm."""
        if self.size or self.undefs or len(self.segments) == 1:
            return False
        # `#ifndef X` followed by `#define X` does nothing the second time.
        tested_before = {
            directive.line: previous.argument
            for previous, directive in pairwise(self.directives)
            if previous.keyword == "ifndef"
        }
        return all(tested_before.get(line) == each.name for line, each in self.definitions.items())

    @property
    def starts_with_conditional_code(self) -> bool:
        """Whether the file's first code is above an `#include` and inside an `#ifdef`."""
        first = next((each for each in self.segments[:-1] if each.code_conditions), None)
        return first is not None and "" not in first.code_conditions

    def mark_segments_after_code(self, may_be_defined: Callable[[str], bool]) -> None:
        """Sets `ends_after_code`, ignoring code inside the `#ifdef` of an undefined macro."""
        has_code = False
        for segment in self.segments:
            has_code |= any(not name or may_be_defined(name) for name in segment.code_conditions)
            segment.ends_after_code = has_code

    def first_line_with(self, identifier: str) -> int:
        """The line number, or 0. Reads the file again: calls are too rare to keep the text for."""
        text = read_source(self.path)
        found = re.search(rf"\b{re.escape(identifier)}\b", text)
        return text.count("\n", 0, found.start()) + 1 if found else 0

    def _scan(self, text: str) -> None:
        # The current segment's code, the text of its directives, and the places of its `#define`s.
        code: list[str] = []
        expressions: list[str] = []
        defined_at: dict[str, _Place] = {}
        branches: _Branches = ()
        top_level: list[Directive] = []  # The directives outside any `#if`.
        has_top_level_code = False
        condition = ""  # The macro of the top-level `#ifdef` that is open.
        braces, previous_end = _OpenBraces(), 0
        for piece, directive, end in split_code(text):
            code.append(piece)
            if "ragma" in piece:  # `_Pragma` has its text in the string that follows.
                self.segments[-1].pragma_change += pragma_change(text[previous_end:end])
            braces.read(piece, directive)
            piece_start, previous_end = previous_end, end
            if piece and not piece.isspace():
                has_top_level_code |= not branches
                if condition not in self.segments[-1].code_conditions:
                    self.segments[-1].code_conditions |= {condition}
            if not directive:
                continue
            self.directives.append(directive)
            if directive.keyword.startswith(("el", "endif")):  # "el" is `#else` or `#elif...`.
                branches = branches[:-1]
            if not branches:
                top_level.append(directive)
                condition = _macro_required_by(directive)
            if directive.keyword in IF_KEYWORDS or directive.keyword.startswith("el"):
                branches = (*branches, directive.line)
            expressions.append(self._record_directive(directive, branches, defined_at))
            if directive.keyword in INCLUDE_KEYWORDS:
                self._finish_segment(" ".join(code), " ".join(expressions))
                self._include_lines.append(directive.line)
                last = self.segments[-1]
                # C++ linkage is the default, so a block that restores it changes nothing.
                opens_cxx_linkage = piece.strip() == "{" and text.endswith('"C++"', 0, piece_start)
                last.ends_in_braces = braces.count > int(opens_cxx_linkage)
                self.segments.append(Segment(self, last.index + 1))
                code, expressions, defined_at = [], [], {}
        self._finish_segment(" ".join(code), " ".join(expressions))
        self.is_guarded |= not has_top_level_code and _is_include_guard(top_level)
        self.mark_segments_after_code(lambda name: True)

    def _record_directive(
        self, directive: Directive, branches: _Branches, defined_at: dict[str, _Place]
    ) -> str:
        """Records any change to a macro. Returns the text in which the directive may use macros."""
        line, keyword, argument = directive
        if keyword == "define":
            name, body = _NAME_AND_BODY.findall(argument)[0]
            self.definitions[line] = MacroDefinition(self.segments[-1], name, body)
            defined_at[name] = line, branches
            if "pragma" in body.lower() and (change := pragma_change(body)):
                self.pragma_macros[name] = change
        elif keyword == "undef":
            self.undefs[line] = argument
            start, start_branches = defined_at.pop(argument, (0, ()))
            # The macro is local only if the `#undef` is active whenever the `#define` is.
            if start and start_branches[: len(branches)] == branches:
                self.definitions[start] = self.definitions[start]._replace(is_local=True)
        elif keyword == "pragma":
            self.is_guarded |= argument == "once"
            if change := pragma_change(argument):
                poisoned = poisoned_names(argument)
                self.segments[-1].poisoned |= poisoned
                self.segments[-1].pragma_change += 0 if poisoned else change
                self.segments[-1].code_conditions |= {""}  # What follows is then not precompiled.
            if not (pragma := PUSH_OR_POP_MACRO.match(argument)):
                return argument
            if pragma[1] == "pop":
                self.undefs[line] = pragma[2]
        elif keyword.endswith("def"):  # `#ifdef`, `#ifndef`, `#elifdef` or `#elifndef`.
            return f"defined {argument}"
        elif keyword not in ("error", "warning") and not argument.startswith(("<", '"')):
            return argument
        return ""

    def _finish_segment(self, code: str, expressions: str) -> None:
        self.size += len(code) - code.count(" ") - code.count("\n")
        segment = self.segments[-1]
        segment.tested_macros = frozenset(_DEFINED.findall(expressions))
        identifiers = identifiers_in(f"{code} {_DEFINED.sub('', expressions)}")
        segment.identifiers = tuple(map(sys.intern, identifiers))


class _OpenBraces:
    """Counts the open braces. Of an `#if`'s branches, the one that leaves the most open counts."""

    def __init__(self) -> None:
        self.count = 0
        self._conditionals: list[list[int]] = []
        """For each open `#if`, the count before it, and then the count after each branch."""

    def read(self, code: str, directive: Directive | None) -> None:
        self.count += code.count("{") - code.count("}")
        keyword = directive.keyword if directive else ""
        if keyword in IF_KEYWORDS:
            self._conditionals.append([self.count])
        elif self._conditionals and keyword.startswith("el"):
            self._conditionals[-1].append(self.count)
            self.count = self._conditionals[-1][0]
        elif self._conditionals and keyword == "endif":
            self.count = max([self.count, *self._conditionals.pop()[1:]])


def _macro_required_by(directive: Directive) -> str:
    """X for `#ifdef X` and `#if defined(X)`, and "" for any other directive."""
    _, keyword, argument = directive
    if keyword == "if" and (match := _ONLY_DEFINED.fullmatch(argument)):
        return match[1]
    return argument if keyword == "ifdef" and argument.isidentifier() else ""


def _is_include_guard(top_level: list[Directive]) -> bool:
    keywords = [directive.keyword for directive in top_level]
    if keywords == ["if", "endif"]:
        return bool(_ONLY_NOT_DEFINED.fullmatch(top_level[0].argument))
    return keywords == ["ifndef", "endif"]

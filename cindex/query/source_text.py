"""Reads the text of declarations from the sources. The index holds only their positions."""

import os
import re
from functools import lru_cache
from itertools import accumulate

from cindex.model.symbols import CLASS_KINDS, FUNCTION_KINDS
from cindex.query.files import source_lines
from cindex.query.results import SymbolLocation
from cindex.scan.lexical import COMMENT, LITERAL
from cindex.workspace.checkout import Workspace

_MAX_SIGNATURE_LENGTH = 2000
_TOKEN = (
    f"{COMMENT}|{LITERAL}|::|->|[<>=!]=|\\boperator\\s*(?:\\(\\s*\\)|[^\\w\\s(]+)|[][(){{}}<>;:=,]"
)
_WITH_BODY = frozenset({*CLASS_KINDS, "enum", "namespace"})


class SourceText:
    """Reads each file once. Text has one character for each byte, as the index counts columns."""

    def __init__(self, workspace: Workspace, is_confined: bool = False) -> None:
        """If `is_confined`, the files outside the checkout read as if they were empty."""
        self._workspace, self._is_confined = workspace, is_confined
        self.lines = lru_cache(maxsize=32)(self._read_lines)
        self._text = lru_cache(maxsize=8)(self._read_text)

    def line(self, path: str, number: int) -> str:
        return b"".join(self.lines(path)[number - 1 : number]).decode(errors="replace")

    def source(self, declaration: SymbolLocation) -> str:
        """The whole declaration, with its body and with its first line's indentation."""
        text, start, _, end = self._offsets(declaration)
        before = text[text.rfind("\n", 0, start) + 1 : start]
        start -= len(before) if not before.strip() or declaration.kind == "macro" else 0
        return _decode(text[start:end])

    def signature(self, declaration: SymbolLocation) -> str:
        """The declaration on one line, without comments, a body or an initializer."""
        text, start, name, end = self._offsets(declaration)
        if declaration.kind == "macro":
            head = re.compile(r"[\w$\x80-\xff]+(?:\([^)]*\))?").match(text, name)
            return f"#define {_on_one_line(head[0])}" if head else ""
        stop = _end_of_head(text, name, end, declaration.kind)
        return _on_one_line(text[start:stop])[:_MAX_SIGNATURE_LENGTH]

    def parameters(self, function: SymbolLocation) -> str:
        """The text from the parenthesis after a function's name to the end of its signature."""
        text, _, name, end = self._offsets(function)
        head = text[name : _end_of_head(text, name, end, function.kind)]
        opening = (each for each in re.finditer(_TOKEN, head, re.DOTALL) if each[0] == "(")
        return next((_on_one_line(head[each.start() :]) for each in opening), "")

    def documentation(self, declaration: SymbolLocation) -> str:
        from cindex.scan.comments import DocComments

        content = b"\n".join(self.lines(declaration.file)) + b"\n"
        position = declaration.line, declaration.column
        if declaration.kind == "macro":  # clang gives a macro no comment, but people write one.
            return DocComments(content).for_declaration(declaration.line, 1, "function")
        if (extent := declaration.range) and declaration.kind in FUNCTION_KINDS:
            position = extent.start_line, extent.start_column
        return DocComments(content).for_declaration(*position, declaration.kind)

    def _offsets(self, declaration: SymbolLocation) -> tuple[str, int, int, int]:
        """The file's text, and the offsets of the declaration's start, its name and its end."""
        text, starts = self._text(declaration.file)

        def offset(line: int, column: int) -> int:
            return min(starts[min(line, len(starts)) - 1] + column - 1, len(text))

        name = offset(declaration.line, declaration.column)
        if extent := declaration.range:
            return text, min(offset(*extent[:2]), name), name, offset(*extent[2:])
        # A library's declaration has no stored range, so its text has to tell.
        return text, _start_before(text, name), name, _end_after(text, name, declaration.kind)

    def _read_lines(self, path: str) -> list[bytes]:
        is_refused = self._is_confined and not self._workspace.contains(os.path.realpath(path))
        return [] if is_refused else source_lines(path)

    def _read_text(self, path: str) -> tuple[str, list[int]]:
        lines = self.lines(path)
        starts = [0, *accumulate(len(line) + 1 for line in lines)]
        return b"\n".join(lines).decode("latin-1"), starts


def _end_of_head(text: str, name: int, end: int, kind: str) -> int:
    """Where the body, the member initializers or the initializer of a declaration starts."""
    if kind in FUNCTION_KINDS:
        stops = "{;:"
    elif kind in _WITH_BODY:
        stops = "{;"
    else:
        stops = ";" if kind in ("typedef", "type-alias", "namespace-alias", "concept") else "{;="
    depth = 0
    for token in re.compile(_TOKEN, re.DOTALL).finditer(text, name, end):
        if not depth and token[0] in tuple(stops):
            return token.start()
        depth += (token[0] in ("(", "[")) - (token[0] in (")", "]"))
    return end


def _start_before(text: str, name: int) -> int:
    """The start of the name's line, or of the lines above that can only belong to it."""
    start = text.rfind("\n", 0, name) + 1
    while start:
        above = text.rfind("\n", 0, start - 1) + 1
        if not re.fullmatch(r"\s*\w[^;{}#/]*[\w>*&]\s*", text[above : start - 1]):
            break
        start = above
    return start


def _end_after(text: str, name: int, kind: str) -> int:
    if kind == "macro":
        end = re.compile(r"(?<!\\)\n").search(text, name)
        return end.start() if end else len(text)
    depth = 0
    for token in re.compile(_TOKEN, re.DOTALL).finditer(text, name):
        depth += (token[0] in ("(", "{")) - (token[0] in (")", "}"))
        if depth < 0 or (not depth and token[0] == ("," if kind == "enumerator" else ";")):
            return token.start()
        if not depth and token[0] == "}":
            return token.end()
    return len(text)


def _on_one_line(text: str) -> str:
    code = re.sub(f"({LITERAL})|{COMMENT}", lambda each: each[1] or " ", text, flags=re.DOTALL)
    return re.sub(r"(?<=\() | (?=[),])", "", " ".join(_decode(code).replace("\\\n", " ").split()))


def _decode(text: str) -> str:
    return text.encode("latin-1").decode(errors="replace")

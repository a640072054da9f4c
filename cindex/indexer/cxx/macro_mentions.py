"""Finds the names that may be macros, in the places where clang records no use of a macro.

clang records an expansion only if the macro's name is written in code. It records nothing for a
name in another macro's body, for a name that is passed to another macro and called by that, or
for a condition that it does not evaluate. Such a name can mean another macro in each unit, so only
the name is stored, and a query finds the macro.
"""

import re
from collections.abc import Container, Iterable, Iterator, Mapping

from cindex.model.facts import NameReferenceRow
from cindex.model.symbols import REFERENCE, SymbolID
from cindex.scan.identifiers import NAME, SourceBytes, decode_name
from cindex.scan.lexical import COMMENT, LITERAL

_Position = tuple[int, int]

_CONDITIONS = ("if", "ifdef", "ifndef", "elif", "elifdef", "elifndef", "undef")
_HEADER_TEST = re.compile(r"__has_(?:include|embed)")
_MACRO_CALL = re.compile(rf"{NAME}\s*(?=\()")
_IN_ARGUMENTS = re.compile(
    rf"{COMMENT}|{LITERAL}|(?P<bracket>[()])|(?<=[(,])[\s\\]*(?P<name>(?!\d){NAME})(?=\s*[,)])",
    re.DOTALL,
)


def macro_mentions(
    content: bytes,
    definitions: Mapping[int, SymbolID],
    expansions: Iterable[_Position],
    indexed: Container[_Position],
) -> set[NameReferenceRow]:
    """`definitions` has the macros by line. At the `indexed` positions, clang found a symbol."""
    source, rows = SourceBytes(content), set[NameReferenceRow]()

    def add(offset: int, name: str, place: str, container: SymbolID = 0) -> None:
        if (position := source.position(offset)) not in indexed:
            rows.add((*position, decode_name(name), place, REFERENCE, container))

    for directive, start, end in source.directives():
        if directive.keyword in _CONDITIONS:
            for name in _names_in_condition(source, start, end):
                add(name.start(), name[0], "condition")
        elif directive.keyword == "define" and directive.line in definitions:
            for name in _names_in_body(source, start, end):
                add(name.start(), name[0], "macro", definitions[directive.line])
    end = 0
    for offset in sorted(source.offset(*each) for each in expansions):
        if offset >= end and (call := _MACRO_CALL.match(source.text, offset)):
            depth = 0
            for token in _IN_ARGUMENTS.finditer(source.text, call.end()):
                if token["name"]:
                    add(token.start("name"), token["name"], "macro")
                depth += {"(": 1, ")": -1}.get(token["bracket"], 0)
                if not depth:
                    end = token.end()
                    break
    return rows


def _names_in_condition(source: SourceBytes, start: int, end: int) -> Iterator[re.Match[str]]:
    _keyword, *names = source.identifiers(start, end)
    path_end = 0
    for name in names:
        if _HEADER_TEST.match(name[0]):
            path_end = source.text.find(")", name.end(), end)
        elif name.start() > path_end and name[0] != "defined":
            yield name


def _names_in_body(source: SourceBytes, start: int, end: int) -> Iterator[re.Match[str]]:
    """Leaves out the parameters, and the operands of `##`."""
    text = source.text
    _keyword, macro, *names = source.identifiers(start, end)
    body = text.find(")", macro.end(), end) if text.startswith("(", macro.end()) else 0
    parameters = {macro[0], "__VA_ARGS__", *(name[0] for name in names if name.start() < body)}
    for name in names:
        before, after = text[start : name.start()].rstrip(), text[name.end() : end].lstrip()
        if name[0] not in parameters and not before.endswith("##") and not after.startswith("##"):
            yield name

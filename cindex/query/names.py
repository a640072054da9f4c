"""Finds the symbols that a name, a position or an ID stands for."""

import re

from cindex.model.symbols import DEFINITION, Symbol
from cindex.query.files import resolve_file, source_lines
from cindex.query.results import NothingFound, parse_id
from cindex.store.database import Store
from cindex.store.symbols import (
    declarations_of,
    names_resembling,
    occurrences_on_line,
    symbols_by_id,
    symbols_named,
)

POSITION = re.compile(r"(.+):(\d{1,9}):(\d{1,9}):?")
_ID = re.compile(r"[0-9A-F]{16}")
_OPERATOR = re.compile(r"(.*?)\boperator\b\s*(.+)")
_PARAMETERS = re.compile(r"(?<!operator)\((?:[^()]|\([^()]*\))*\)[\w\s&]*$")
_MAX_SUGGESTIONS = 5


def resolve(store: Store, text: str) -> list[Symbol]:
    """The symbols for a name (qualified or not), FILE:LINE:COLUMN, or the ID of an earlier result.

    The name of a class also gives its constructors.
    """
    if position := POSITION.fullmatch(text):
        return _at_position(store, position[1], int(position[2]), int(position[3]))
    if _ID.fullmatch(text) and (by_id := symbols_by_id(store, [parse_id(text)])):
        return list(by_id.values())
    scope, name = split_name(text)
    same_name = symbols_named(store, name)
    found = _in_scope(same_name, scope) or _enumerators_in(store, same_name, scope)
    if not found:
        similar = _suggestions(store, same_name, scope, name)
        hint = f" Did you mean {', '.join(similar)}?" if similar else ""
        raise NothingFound(f"No symbol is named {text}.{hint}")
    return list(dict.fromkeys(found + _constructors_among(same_name, of=found)))


def without_constructors(symbols: list[Symbol]) -> list[Symbol]:
    """Drops the constructors whose class is among the symbols."""
    constructors = set(_constructors_among(symbols, of=symbols))
    return [symbol for symbol in symbols if symbol not in constructors]


def split_name(text: str) -> tuple[str, str]:
    """`a::B<int>::f(int)` gives `a::B::` and `f`."""
    text = _PARAMETERS.sub("", text.strip().encode(errors="replace").decode())
    operator = ""
    if match := _OPERATOR.fullmatch(text):
        space = " " if match[2][0].isalpha() else ""  # `operator bool`, but `operator+`.
        text, operator = match[1], f"operator{space}{match[2]}"
    while (shorter := re.sub(r"<[^<>]*>|\([^()]*\)", "", text)) != text:
        text = shorter
    scope, separator, name = text.rpartition("::")
    return scope + separator, operator or name


def _constructors_among(symbols: list[Symbol], of: list[Symbol]) -> list[Symbol]:
    scopes = {f"{symbol.qualified_name}::" for symbol in of}
    return [each for each in symbols if each.kind == "constructor" and each.scope in scopes]


def _in_scope(symbols: list[Symbol], scope: str) -> list[Symbol]:
    """The symbols in exactly this scope, or else those whose scope ends with it."""
    if not scope:
        return symbols
    exact = [symbol for symbol in symbols if symbol.scope == scope.removeprefix("::")]
    return exact or [symbol for symbol in symbols if symbol.scope.endswith(f"::{scope}")]


def _enumerators_in(store: Store, symbols: list[Symbol], scope: str) -> list[Symbol]:
    """The enumerators of the enum `scope`. People write `Colour::kRed` even if it is unscoped."""
    ending = "::" + scope.removeprefix("::")
    found = []
    for symbol in (each for each in symbols if each.kind == "enumerator"):
        definitions = (d for d in declarations_of(store, symbol.id) if d.role & DEFINITION)
        enums = symbols_by_id(store, {each.container for each in definitions}).values()
        if any(f"::{enum.qualified_name}::".endswith(ending) for enum in enums):
            found.append(symbol)
    return found


def _suggestions(store: Store, same_name: list[Symbol], scope: str, name: str) -> list[str]:
    symbols = same_name or _similarly_named(store, name)
    symbols = _in_scope(symbols, scope) or symbols
    names = dict.fromkeys(each.qualified_name for each in symbols if each.kind != "constructor")
    return list(names)[:_MAX_SUGGESTIONS]


def _similarly_named(store: Store, name: str) -> list[Symbol]:
    import difflib  # Most queries need no suggestions.

    by_lower_case: dict[str, list[str]] = {}
    for candidate in names_resembling(store, name):
        by_lower_case.setdefault(candidate.lower(), []).append(candidate)
    close = difflib.get_close_matches(name.lower(), by_lower_case, _MAX_SUGGESTIONS, cutoff=0.7)
    names = (candidate for each in close for candidate in by_lower_case[each])
    return [symbol for each in names for symbol in symbols_named(store, each)]


def _at_position(store: Store, file_name: str, line: int, column: int) -> list[Symbol]:
    file = resolve_file(store, file_name)
    text = b"".join(source_lines(file.path)[line - 1 : line])
    starts = {(each.column, each.symbol) for each in occurrences_on_line(store, file.id, line)}
    symbols = symbols_by_id(store, {id for _, id in starts})
    spelled, implicit = [], []
    for start, id in sorted((start, id) for start, id in starts if start <= column):
        rest, name = text[start - 1 :], symbols[id].name.encode()
        token = re.match(rb"\w+", rest)
        if rest.startswith(name) and column < start + len(name):
            spelled.append(symbols[id])
        elif column < start + (token.end() if token else 1):
            implicit.append(symbols[id])  # An operator, a constructor, or part of a macro's body.
    if not (spelled or implicit):
        raise NothingFound(f"No symbol is at {file_name}:{line}:{column}. Locals are not indexed.")
    return spelled or implicit

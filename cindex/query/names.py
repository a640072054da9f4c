"""Finds the symbols that a name, a position or an ID stands for."""

import re
from collections.abc import Container
from contextlib import suppress
from typing import NamedTuple

from cindex.model.symbols import (
    DECLARATION,
    DEFINITION,
    FORWARDED,
    IMPLICIT,
    REFERENCE,
    Occurrence,
    Symbol,
)
from cindex.query.by_name import NameResolver
from cindex.query.files import resolve_file, source_lines
from cindex.query.results import NothingFound, parse_id
from cindex.store.database import Store
from cindex.store.name_references import name_references_on_line
from cindex.store.symbols import (
    declarations_of,
    occurrences_in_file,
    occurrences_on_line,
    symbols_by_id,
    symbols_named,
    symbols_with_same_usr,
)

_POSITION = re.compile(r"(.*?[^:]):(\d{1,9})(?::(\d{1,9}))?:?")
_ID = re.compile(r"[0-9A-F]{16}")
_OPERATOR = re.compile(r"(.*?)\boperator\b\s*(.+)")
_PARAMETERS = re.compile(r"(?<!operator)\((?:[^()]|\([^()]*\))*\)[\w\s&]*$")
_REDECLARABLE_KINDS = ("function", "variable", "class", "struct", "union", "enum")


class Position(NamedTuple):
    file: str
    line: int
    column: int
    """0 for a whole line."""


def parse_position(text: str) -> Position | None:
    match = _POSITION.fullmatch(text)
    return Position(match[1], int(match[2]), int(match[3] or 0)) if match else None


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text))


def resolve(store: Store, text: str, suggest: bool = True) -> list[Symbol]:
    """The symbols for a name (qualified or not), a position, or the ID of an earlier result.

    The name of a class also gives its constructors. `suggest` puts similar names into the error.
    """
    if position := parse_position(text):
        return with_redeclarations(store, _at_position(store, position))
    if is_id(text) and (by_id := symbols_by_id(store, [parse_id(text)])):
        return with_redeclarations(store, list(by_id.values()))
    scope, name = split_name(text)
    same_name = symbols_named(store, name)
    found = _in_scope(same_name, scope) or _enumerators_in(store, same_name, scope)
    if not found:
        raise NothingFound(f"No symbol is named {text}.{_hint(store, text) if suggest else ''}")
    return list(dict.fromkeys(found + _constructors_among(same_name, of=found)))


def symbols_if_any(store: Store, text: str) -> list[Symbol]:
    with suppress(NothingFound):
        return resolve(store, text, suggest=False)
    return []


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


def parameters_in(text: str) -> str:
    """`f(int) const` gives `(int) const`."""
    found = None if parse_position(text) else _PARAMETERS.search(text.strip())
    return found[0] if found else ""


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


def _hint(store: Store, text: str) -> str:
    from cindex.query.suggestions import similar_names  # Most queries need no suggestions.

    similar = similar_names(store, *split_name(text))
    return f" Did you mean {', '.join(similar)}?" if similar else ""


def with_redeclarations(
    store: Store, symbols: list[Symbol], kinds: Container[str] = _REDECLARABLE_KINDS
) -> list[Symbol]:
    """Joins what a source defines without a header to the declarations in other files.

    Such a definition is a symbol of its own, as two programs may each have one. The declarations
    are taken to mean it unless they have a definition that includes their header.
    """
    found = dict.fromkeys(symbols)
    for symbol in (each for each in symbols if each.kind in kinds):
        namesakes = symbols_with_same_usr(store, symbol)
        shared = next((each for each, belongs_to_file in namesakes if not belongs_to_file), None)
        if shared and not any(d.role & DEFINITION for d in declarations_of(store, shared.id)):
            found |= dict.fromkeys([s for s, _ in namesakes] if symbol == shared else [shared])
    return list(found)


def with_other_definition(store: Store, symbols: list[Symbol]) -> Symbol | None:
    """A function among `symbols` for which a linker could take one that is not among them."""
    for symbol in (each for each in symbols if each.kind == "function"):
        namesakes = dict(symbols_with_same_usr(store, symbol))
        is_declared_in_header = not all(namesakes.values())
        if is_declared_in_header and not namesakes.keys() <= set(symbols):
            return symbol
    return None


def symbols_spelled_at(store: Store, position: Position) -> list[Symbol]:
    return _symbols_at(store, position)[0]


def _at_position(store: Store, position: Position) -> list[Symbol]:
    if not position.column:
        declared, named = declared_and_named_on_line(store, position)
        if found := declared or _enclosing_line(store, position) or named:
            return found
        raise NothingFound(f"No symbol is on line {position.line} of {position.file}.")
    if found := next(filter(None, _symbols_at(store, position)), []):
        return found
    raise NothingFound("No symbol is at {}:{}:{}.".format(*position))


def declared_and_named_on_line(store: Store, at: Position) -> tuple[list[Symbol], list[Symbol]]:
    """The symbols whose declarations have their names on a line, and those that it refers to."""
    on_line = occurrences_on_line(store, resolve_file(store, at.file).id, at.line)
    written = sorted((e for e in on_line if not e.role & (IMPLICIT | FORWARDED)), key=_column)
    symbols = symbols_by_id(store, {each.symbol for each in written})
    declared, named = (
        list(dict.fromkeys(symbols[each.symbol] for each in written if each.role & role))
        for role in (DECLARATION, REFERENCE)
    )
    return [each for each in declared if each.kind != "namespace"] or declared, named


def _column(occurrence: Occurrence) -> int:
    return occurrence.column


def _enclosing_line(store: Store, at: Position) -> list[Symbol]:
    """The innermost declaration around a line, other than a namespace."""
    declared = occurrences_in_file(store, resolve_file(store, at.file).id, DECLARATION)
    around = {
        each.symbol: each.range
        for each in declared
        if each.range and each.range.start_line <= at.line <= each.range.end_line
    }
    symbols = (s for s in symbols_by_id(store, around).values() if s.kind != "namespace")
    return sorted(symbols, key=lambda each: around[each.id][:2])[-1:]


def _symbols_at(store: Store, position: Position) -> tuple[list[Symbol], ...]:
    """The symbols whose name is written at a position; those that the token there stands for, as
    an operator or a macro does; and those that only the compiler's own code refers to there."""
    file, line, column = resolve_file(store, position.file), position.line, position.column
    text = b"".join(source_lines(file.path)[line - 1 : line])
    occurrences = occurrences_on_line(store, file.id, line)
    occurrences += NameResolver(store).resolve(name_references_on_line(store, file.id, line))
    symbols = symbols_by_id(store, {each.symbol for each in occurrences})
    found: tuple[dict[Symbol, None], ...] = {}, {}, {}
    spelled, unspelled, implied = found
    for each in sorted(occurrences, key=lambda each: (each.column, each.symbol)):
        symbol, start = symbols[each.symbol], each.column
        rest, name = text[start - 1 :], symbol.name.encode()
        token = re.match(rb"\w+", rest)
        is_implied = each.role & FORWARDED or (each.role & IMPLICIT and symbol.kind != "function")
        if not is_implied and rest.startswith(name) and 0 <= column - start < len(name):
            spelled[symbol] = None
        elif 0 <= column - start < (token.end() if token else 1):
            (implied if is_implied else unspelled)[symbol] = None
    return tuple(map(list, found))

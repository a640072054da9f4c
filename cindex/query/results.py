"""Turns occurrences (the places that declare or use a symbol) into the results of queries."""

import os
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Literal, NamedTuple, get_args

from cindex.base.files import digest
from cindex.model.symbols import (
    CXX,
    FORWARDED,
    ROLE_NAMES,
    UNRESOLVED,
    Occurrence,
    SourceRange,
    Symbol,
    SymbolID,
)
from cindex.store.database import Store
from cindex.store.readers import VariantReaders
from cindex.store.symbols import symbols_by_id

Via = Literal[
    "template", "implicit", "binding", "call", "virtual", "possible", "unresolved", "name", "text"
]
"""Why a result counts, if the code there does not simply name or call the symbol."""
_MOST_CERTAIN_FIRST = (None, *get_args(Via))

FILE_SYMBOL = Symbol(id=0, scope="", name="", kind="file", language=CXX)
"""Stands for a file, such as the container of an occurrence that is in no function or class."""


class NothingFound(Exception):
    """The question is valid, but the index has no answer. The message says why."""


class SymbolLocation(NamedTuple):
    """One result. The fields are the keys of a query's JSON, which docs/queries.md describes."""

    file: str
    line: int
    column: int
    name: str
    kind: str
    container: str
    id: str | None
    language: str
    roles: tuple[str, ...]
    configs: tuple[str, ...]
    range: SourceRange | None
    via: Via | None
    depth: int | None = None
    """In a tree, the distance from what was asked about."""
    parent: str | None = None
    """In a tree, the `id` of the symbol or file that this result is a child of."""
    repeats: Literal["cycle", "subtree"] | None = None
    """In a tree, why this result has no children although its symbol has some."""
    signature: str | None = None
    """For `outline` and `members`, the declaration without its body."""


class Match(NamedTuple):
    """An occurrence, with the symbol that its result is named after."""

    occurrence: Occurrence
    subject: Symbol
    container: str = ""
    via: Via | None = None
    parent: SymbolID = 0


def format_id(symbol: SymbolID) -> str:
    """16 hexadecimal digits, as clangd prints a SymbolID."""
    return symbol.to_bytes(8, "big", signed=True).hex().upper()


def parse_id(text: str) -> SymbolID:
    return int.from_bytes(bytes.fromhex(text), "big", signed=True)


def id_of_text(text: str) -> SymbolID:
    """An ID for what is no symbol but can be in a tree, such as a file."""
    return parse_id(digest(os.fsencode(text)))


def declaration_locations(store: Store, declarations: list[Occurrence]) -> list[SymbolLocation]:
    symbols = symbols_by_id(store, {each.symbol for each in declarations})
    return to_locations(store, (Match(each, symbols[each.symbol]) for each in declarations))


def reference_matches(
    store: Store,
    references: list[Occurrence],
    named_after_container: bool = False,
    via: Via | None = None,
    parents: Mapping[SymbolID, SymbolID] = {},
) -> list[Match]:
    """`parents` gives a result's parent, by the symbol that the result is not named after."""
    ids = {each.symbol for each in references} | {each.container for each in references}
    symbols, matches = symbols_by_id(store, ids), []
    for reference in references:
        container = symbols.get(reference.container, FILE_SYMBOL)
        if subject := container if named_after_container else symbols.get(reference.symbol):
            how = max(via, _via(reference.role), key=_MOST_CERTAIN_FIRST.index)
            parent = parents.get(reference.symbol if named_after_container else container.id, 0)
            matches.append(Match(reference, subject, container.qualified_name, how, parent))
    return matches


def to_locations(store: Store, matches: Iterable[Match]) -> list[SymbolLocation]:
    """The results for these matches, sorted by position, the checkout's files first.

    Matches that would print alike become one result, with the lowest ID. They come from different
    parses of a header, or from the overloads that a call in a template may mean.
    """
    configurations_of, role_names = VariantReaders.of(store).configurations, cache(_role_names)
    results: dict[tuple[object, ...], SymbolLocation] = {}
    for occurrence, subject, container, via, parent in sorted(
        matches, key=lambda match: match.subject.id
    ):
        position = occurrence.file, occurrence.line, occurrence.column
        printed = (*position, subject.qualified_name, subject.kind, container)
        roles = role_names(occurrence.role)
        configs = configurations_of(occurrence.variant) if occurrence.variant else ()
        if known := results.get(printed):
            results[printed] = known._replace(
                roles=tuple(name for name in ROLE_NAMES.values() if name in known.roles + roles),
                configs=tuple(sorted({*known.configs, *configs})),
                via=min(known.via, via, key=_MOST_CERTAIN_FIRST.index),
            )
        else:
            id = format_id(subject.id) if subject.id else None
            details = id, subject.language, roles, configs, occurrence.range, via
            in_tree = (1, format_id(parent)) if parent else (None, None)
            results[printed] = SymbolLocation._make((*printed, *details, *in_tree, None, None))
    is_inside = cache(store.workspace.contains)
    return sorted(results.values(), key=lambda each: (not is_inside(each.file), each[:6]))


def _role_names(role: int) -> tuple[str, ...]:
    return tuple(name for bit, name in ROLE_NAMES.items() if role & bit)


def _via(role: int) -> Via | None:
    return "unresolved" if role & UNRESOLVED else "template" if role & FORWARDED else None

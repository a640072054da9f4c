"""From what the user typed to the symbols that it means."""

import re

from cindex.model.roles import DEFINITION
from cindex.query.files import (
    PLACES,
    SYMBOL_COLUMNS,
    NothingFound,
    Symbol,
    indexed_file,
    source_lines,
)
from cindex.store.database import Store

_PLACE = re.compile(r"(.+):(\d{1,9}):(\d{1,9}):?")
_OPERATOR = re.compile(r"(.*?)\boperator\b\s*(.+)")
_PARAMETERS = re.compile(r"(?<!operator)\((?:[^()]|\([^()]*\))*\)[\w\s&]*$")
_MOST_SUGGESTIONS = 5


def resolve(store: Store, text: str) -> list[Symbol]:
    """A name, qualified or not, or FILE:LINE:COLUMN. A class comes with its constructors."""
    if place := _PLACE.fullmatch(text):
        return _at(store, place[1], int(place[2]), int(place[3]))
    scope, name = split_name(text)
    namesakes = _named(store, name)
    found = _in_scope(namesakes, scope) or _enumerators_of(store, namesakes, scope)
    if not found:
        close = namesakes or [s for each in _close_names(store, name) for s in _named(store, each)]
        close = _in_scope(close, scope) or close
        names = list(dict.fromkeys(s.qualified for s in close if s.kind != "constructor"))
        hint = f" Did you mean {', '.join(names[:_MOST_SUGGESTIONS])}?" if names else ""
        raise NothingFound(f"No symbol is named {text}.{hint}")
    classes = {f"{symbol.qualified}::" for symbol in found}
    made = [s for s in namesakes if s.kind == "constructor" and s.scope in classes]
    return list(dict.fromkeys(found + made))


def split_name(text: str) -> tuple[str, str]:
    """`a::B<int>::f(int)` gives `a::B::` and `f`."""
    text, operator = text.strip().encode(errors="replace").decode(), ""
    text = _PARAMETERS.sub("", text)
    if match := _OPERATOR.fullmatch(text):
        text, operator = match[1], "operator" + " " * match[2][0].isalpha() + match[2]
    while (shorter := re.sub(r"<[^<>]*>|\([^()]*\)", "", text)) != text:
        text = shorter
    scope, separator, name = text.rpartition("::")
    return scope + separator, operator or name


def _named(store: Store, name: str) -> list[Symbol]:
    query = f"SELECT {SYMBOL_COLUMNS} FROM symbols WHERE name = ? ORDER BY length(scope), scope"
    return list(map(Symbol._make, store.rows(query, name)))


def _in_scope(symbols: list[Symbol], scope: str) -> list[Symbol]:
    """A whole qualified name wins over those that merely end so."""
    if not scope:
        return symbols
    whole = [symbol for symbol in symbols if symbol.scope == scope.removeprefix("::")]
    return whole or [symbol for symbol in symbols if symbol.scope.endswith(f"::{scope}")]


def _enumerators_of(store: Store, symbols: list[Symbol], scope: str) -> list[Symbol]:
    """A plain enum is no part of its enumerators' names, but may be written so."""
    query = f"""SELECT 1 FROM occurrences JOIN symbols ON symbols.id = container
                WHERE symbol = ? AND role & {DEFINITION}
                AND substr('::' || scope || name || '::', -length(?2)) = ?2"""
    ending = "::" + scope.removeprefix("::")
    return [s for s in symbols if s.kind == "enumerator" and store.row(query, s.id, ending)]


def _close_names(store: Store, name: str) -> list[str]:
    import difflib

    # A slip or two leave one end of a name whole.
    candidates = store.column(
        """SELECT DISTINCT name FROM symbols WHERE length(name) BETWEEN ?1 - 2 AND ?1 + 2
           AND (lower(substr(name, 1, 2)) = ?2 OR lower(substr(name, -2)) = ?3)""",
        *(len(name), name[:2].lower(), name[-2:].lower()),
    )
    by_lower: dict[str, list[str]] = {}
    for candidate in candidates:
        by_lower.setdefault(candidate.lower(), []).append(candidate)
    close = difflib.get_close_matches(name.lower(), by_lower, _MOST_SUGGESTIONS, cutoff=0.7)
    return [candidate for lower in close for candidate in by_lower[lower]]


def _at(store: Store, named: str, line: int, column: int) -> list[Symbol]:
    file, path = indexed_file(store, named)
    text = b"".join(source_lines(path)[line - 1 : line])
    rows = store.rows(
        f"""SELECT DISTINCT col, {SYMBOL_COLUMNS} FROM {PLACES} JOIN symbols ON symbols.id = symbol
            WHERE file = ? AND line = ? AND col <= ?""",
        *(file, line, column),
    )
    written, implied = [], []
    for start, *fields in rows:
        symbol, rest = Symbol(*fields), text[start - 1 :]
        name, token = symbol.name.encode(), re.match(rb"\w+|.?", rest)
        if rest.startswith(name) and column < start + len(name):
            written.append(symbol)
        elif column == start or (token and column < start + token.end()):
            implied.append(symbol)  # An operator, a constructor, or something in a macro's body.
    if not (written or implied):
        raise NothingFound(f"No symbol is at {named}:{line}:{column}. Locals are not indexed.")
    return written or implied

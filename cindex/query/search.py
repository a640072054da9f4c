"""Fuzzy search by name."""

import re

from cindex.query.files import SYMBOL_COLUMNS, Symbol, SymbolLocation
from cindex.query.locations import homes
from cindex.query.names import split_name
from cindex.store.database import Store

_LONGEST_TEXT = 200
_CANDIDATES_FOR_EACH_ANSWER = 10
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_RANK_OF_KIND = dict.fromkeys(("class", "struct", "enum", "union", "concept"), 0) | {
    "constructor": 2,
    "destructor": 2,
}
# Both read just the index of names.
_STARTING = " UNION ".join(
    rf"""SELECT id FROM symbols WHERE name BETWEEN {first} AND {first} || char(0x10FFFF)
         AND name LIKE :start ESCAPE '\'"""
    for first in (":upper", ":lower")
)
_HOLDING = r"""SELECT id FROM symbols INDEXED BY symbols_by_name WHERE name LIKE :letters ESCAPE '\'
               ORDER BY name NOT LIKE :part ESCAPE '\', name NOT LIKE :start ESCAPE '\',
                        length(name)
               LIMIT CASE :scope WHEN '%' THEN 5 * :count ELSE -1 END"""
_BEST = rf"""SELECT {SYMBOL_COLUMNS} FROM symbols
             WHERE id IN ({{names}}) AND scope LIKE :scope ESCAPE '\'
             ORDER BY name NOT LIKE :start ESCAPE '\', name NOT LIKE :part ESCAPE '\', length(name),
                      kind = 'constructor', scope LIKE 'std::%', length(scope), usr
             LIMIT :count"""


def search(store: Store, text: str, limit: int) -> list[SymbolLocation]:
    """Symbols whose names hold the text's letters in order, the closest first."""
    scope, name = split_name(text[:_LONGEST_TEXT])
    name = "".join(name.split()) if not name.startswith("operator") else name
    ranked = {}
    for symbol in _candidates(store, scope, name, limit * _CANDIDATES_FOR_EACH_ANSWER):
        if places := homes(store, symbol):
            answer = min(places, key=lambda each: (not store.workspace.contains(each.file), each))
            ranked[answer] = (
                _distance(name, symbol.name),
                not store.workspace.contains(answer.file),
                symbol.name != name,
                _RANK_OF_KIND.get(symbol.kind, 1),
                len(symbol.name),
                answer,
            )
    return sorted(ranked, key=ranked.__getitem__)[:limit]


def _candidates(store: Store, scope: str, name: str, count: int) -> list[Symbol]:
    """Roughly the best. Names that start with the text are quick to find, and often enough."""
    letters, scope_letters = _escaped(name), _escaped(scope.removeprefix("::"))
    values = {
        "start": f"{''.join(letters)}%",
        "part": f"%{''.join(letters)}%",
        "letters": "%".join(["", *letters, ""]),
        "scope": "%".join(["", *scope_letters, ""]),
        "upper": name[:1].upper(),
        "lower": name[:1].lower(),
        "count": count,
    }
    for names in (_STARTING, _HOLDING):
        rows = store.connection.execute(_BEST.format(names=names), values).fetchall()
        if len(rows) == count:
            break
    return [Symbol(*row) for row in rows]


def _escaped(text: str) -> list[str]:
    return [f"\\{letter}" if letter in "%_\\" else letter for letter in text]


def _distance(text: str, name: str) -> int:
    text, lower = text.lower(), name.lower()
    tests = (
        lower == text,
        lower.startswith(text),
        text in lower,
        _abbreviates(text.replace("_", ""), [word.lower() for word in _WORD.findall(name)]),
        True,
    )
    return tests.index(True)


def _abbreviates(text: str, words: list[str]) -> bool:
    """Whether the text is the beginnings of some of the words, as `wrim` is of `WriteImpl`."""
    matched = {0}
    for word in words:
        matched |= {
            start + length
            for start in matched
            for length in range(1, len(word) + 1)
            if text.startswith(word[:length], start)
        }
    return len(text) in matched

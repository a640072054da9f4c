"""Fuzzy search by name."""

import re

from cindex.index.queries.answer import SYMBOL_COLUMNS, Answer, Symbol
from cindex.index.queries.names import split_name
from cindex.index.queries.places import homes
from cindex.index.store import Store

_LONGEST_TEXT = 200
_CANDIDATES_FOR_EACH_ANSWER = 10
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_RANK_OF_KIND = dict.fromkeys(("class", "struct", "enum", "union", "concept"), 0) | {
    "constructor": 2,
    "destructor": 2,
}


def search(store: Store, text: str, limit: int) -> list[Answer]:
    """Symbols whose names hold the text's letters in order, the closest first."""
    scope, name = split_name(text[:_LONGEST_TEXT])
    name = "".join(name.split()) if not name.startswith("operator") else name
    # The inner query reads just the index of names. SQLite sorts roughly, and we sort the best.
    rows = store.rows(
        rf"""SELECT {SYMBOL_COLUMNS} FROM symbols
             WHERE id IN (SELECT id FROM symbols INDEXED BY symbols_by_name
                          WHERE name LIKE ?1 ESCAPE '\')
             AND scope LIKE ?2 ESCAPE '\'
             ORDER BY instr(lower(name), ?3) != 1, instr(lower(name), ?3) = 0, length(name),
                      kind = 'constructor', scope LIKE 'std::%', length(scope), usr
             LIMIT ?4""",
        *(
            _pattern(name),
            _pattern(scope.removeprefix("::")),
            name.lower(),
            limit * _CANDIDATES_FOR_EACH_ANSWER,
        ),
    )
    ranked = {}
    for symbol in map(Symbol._make, rows):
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


def _pattern(text: str) -> str:
    return "%" + "".join(("\\" + c if c in "%_\\" else c) + "%" for c in text)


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

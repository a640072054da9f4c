"""Fuzzy search by name."""

import re
from functools import cache, partial
from itertools import groupby

from cindex.model.symbols import Occurrence, Symbol
from cindex.query.filters import ResultFilter
from cindex.query.names import split_name
from cindex.query.relations import main_declarations
from cindex.query.results import Match, SymbolLocation, to_locations
from cindex.store.database import Store
from cindex.store.readers import VariantReaders
from cindex.store.symbols import symbols_with_letters

_MAX_TEXT_LENGTH = 200
_CANDIDATES_PER_RESULT = 10
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_TYPE_KINDS = ("class", "struct", "enum", "union", "concept")
_RANK_OF_KIND = dict.fromkeys(_TYPE_KINDS, 0) | {"constructor": 2, "destructor": 2}  # Others: 1.


def search(
    store: Store, text: str, limit: int, configuration: str | None, filter: ResultFilter
) -> list[SymbolLocation]:
    """The symbols whose names contain the letters of the text in order, the closest first.

    If there are more than `limit`, so are the results.
    """
    scope, name = split_name(text[:_MAX_TEXT_LENGTH])
    if not name.startswith("operator"):
        name = "".join(name.split())
    symbols: dict[str, Symbol] = {}
    matches, configurations = list[Match](), VariantReaders.of(store).configurations

    distance_of_name = cache(partial(_distance, name))

    def distance(symbol: Symbol) -> int:
        return distance_of_name(symbol.name)

    def own_files_first(at: Occurrence) -> tuple[object, ...]:
        return not store.workspace.contains(at.file), at.file, at.line, at.column

    def add(symbol: Symbol) -> None:
        declared = [d for d in main_declarations(store, symbol.id) if filter.accepts_file(d.file)]
        if configuration:
            declared = [each for each in declared if configuration in configurations(each.variant)]
        if declared:
            symbols[symbol.qualified_name] = symbol
            first = min(declared, key=own_files_first)
            matches.extend(Match(each, symbol) for each in declared if each[:3] == first[:3])

    seen: set[Symbol] = set()
    count, has_more = limit, True
    while len(symbols) <= limit and has_more:  # A filter may reject most of the candidates.
        count *= _CANDIDATES_PER_RESULT
        candidates = symbols_with_letters(store, scope.removeprefix("::"), name, count)
        new = (each for each in candidates if each not in seen and filter.accepts_kind(each.kind))
        for _, equally_close in groupby(sorted(new, key=distance), key=distance):
            for symbol in equally_close if len(symbols) <= limit else ():
                add(symbol)
        seen.update(candidates)
        has_more = len(candidates) == count

    def rank(location: SymbolLocation) -> tuple[object, ...]:
        found_name = symbols[location.name].name
        return (
            distance_of_name(found_name),
            not store.workspace.contains(location.file),
            found_name != name,
            _RANK_OF_KIND.get(location.kind, 1),
            len(found_name),
        )

    return sorted(to_locations(store, matches), key=rank)


def _distance(text: str, name: str) -> int:
    """0 for the same name, 1 for a prefix, 2 for a substring, 3 for an abbreviation, else 4."""
    text, lower = text.lower(), name.lower()
    if text in lower:
        return 0 if lower == text else 1 if lower.startswith(text) else 2
    return 3 if _abbreviates(text.replace("_", ""), [w.lower() for w in _WORD.findall(name)]) else 4


def _abbreviates(text: str, words: list[str]) -> bool:
    """Whether the text joins the starts of some of the words, as `wrim` does for `WriteImpl`."""
    matched_lengths = {0}
    for word in words:
        matched_lengths |= {
            start + length
            for start in matched_lengths
            if text.startswith(word[0], start)
            for length in range(1, len(word) + 1)
            if text.startswith(word[:length], start)
        }
    return len(text) in matched_lengths

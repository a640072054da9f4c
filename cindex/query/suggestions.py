"""Suggests names for one that matches no symbol."""

from difflib import SequenceMatcher, get_close_matches

from cindex.model.symbols import Symbol
from cindex.store.database import Store
from cindex.store.symbols import declared_in_checkout, names_resembling, symbols_named

_MAX_SUGGESTIONS = 5
_MAX_SIMILAR_NAMES = 20


def similar_names(store: Store, scope: str, name: str) -> list[str]:
    """The checkout's symbols in the scope that was typed, or else any, the checkout's first."""
    by_lower_case: dict[str, list[str]] = {name.lower(): [name]}
    for candidate in names_resembling(store, name):
        by_lower_case.setdefault(candidate.lower(), []).append(candidate)
    close = get_close_matches(name.lower(), by_lower_case, _MAX_SIMILAR_NAMES, cutoff=0.7)
    names = {candidate for each in close for candidate in by_lower_case[each]}
    symbols = [s for each in names for s in symbols_named(store, each) if s.kind != "constructor"]
    own = declared_in_checkout(store, (each.id for each in symbols))
    ending = f"::{scope.removeprefix('::')}".lower()

    def is_in_scope(symbol: Symbol) -> bool:
        return bool(scope) and f"::{symbol.scope}".lower().endswith(ending)

    def rank(symbol: Symbol) -> tuple[object, ...]:
        typed_parts = symbol.scope.split("::")[-ending.count("::") :]
        return (
            symbol.id not in own,
            not is_in_scope(symbol),
            close.index(symbol.name.lower()),
            -SequenceMatcher(None, scope, "::".join(typed_parts)).quick_ratio() if scope else 0,
            len(symbol.scope),
            symbol.qualified_name,
        )

    symbols = [each for each in symbols if each.id in own and is_in_scope(each)] or symbols
    ranked = dict.fromkeys(each.qualified_name for each in sorted(symbols, key=rank))
    return list(ranked)[:_MAX_SUGGESTIONS]

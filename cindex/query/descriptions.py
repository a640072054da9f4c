"""Describes symbols for `cindex show`."""

from typing import NamedTuple

from cindex.model.symbols import CLASS_KINDS, DEFINITION, IMPLICIT, SourceRange, Symbol
from cindex.query.names import with_redeclarations
from cindex.query.relations import all_related
from cindex.query.results import SymbolLocation, Via, declaration_locations, parse_id
from cindex.query.source_text import SourceText
from cindex.store.database import Store
from cindex.store.symbols import declarations_of, relation_sources, relation_targets, symbols_by_id

_MAX_DECLARATIONS_READ = 5


class SymbolDescription(NamedTuple):
    """A result of `show`. It is at the symbol's definition, or else at its declaration."""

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
    signature: str
    documentation: str
    source: str
    overrides: tuple[str, ...] = ()
    """The names of the methods that this one overrides, at any depth."""
    override_count: int = 0
    derived_count: int = 0
    caller_count: int = 0
    """The number of functions that `callers` lists, each counted once."""


def main_locations(store: Store, symbols: list[Symbol]) -> list[SymbolLocation]:
    """The definitions of each symbol, or else its first declaration."""
    found = []
    for symbol in symbols:
        declared = sorted(declarations_of(store, symbol.id), key=lambda each: each[:3])
        written = [each for each in declared if not each.role & IMPLICIT] or declared
        if definitions := [each for each in written if each.role & DEFINITION]:
            found += definitions[: 1 if symbol.kind == "namespace" else None]
        elif len(with_redeclarations(store, [symbol])) == 1:  # Else a source defines it.
            found += [each for each in written if each[:3] == written[0][:3]]
    return declaration_locations(store, found)


def describe(
    store: Store, sources: SourceText, location: SymbolLocation, symbols: list[Symbol]
) -> SymbolDescription:
    """`symbols` has the location's symbol and its redeclarations. Callers are not counted here."""
    id = parse_id(location.id or "")
    declared = [each for symbol in symbols for each in declarations_of(store, symbol.id)]
    # Only a function's first declaration has `virtual`, `static` and the default arguments.
    is_type = location.kind in (*CLASS_KINDS, "enum")
    announcing = [] if is_type else [each for each in declared if not each.role & DEFINITION]
    texts = "", "", ""
    if "implicit" not in location.roles:
        places = *declaration_locations(store, announcing)[:_MAX_DECLARATIONS_READ], location
        signature = next(filter(None, map(sources.signature, places)), "")
        comment = next(filter(None, map(sources.documentation, places)), "")
        texts = signature, comment, sources.source(location)
    overridden = symbols_by_id(store, all_related(store, id, relation_targets, "override"))
    return description_at(location, *texts)._replace(
        overrides=tuple(sorted({each.qualified_name for each in overridden.values()})),
        override_count=len(all_related(store, id, relation_sources, "override")),
        derived_count=len(all_related(store, id, relation_sources, "base")),
    )


def description_at(
    location: SymbolLocation, signature: str, documentation: str, source: str
) -> SymbolDescription:
    shared = {name: getattr(location, name) for name in SymbolDescription._fields[:12]}
    return SymbolDescription(
        **shared, signature=signature, documentation=documentation, source=source
    )

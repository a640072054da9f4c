"""Lookups for walks over many symbols. They take a whole level of a walk, and return only IDs."""

import json
from collections.abc import Callable, Iterable
from itertools import compress

from cindex.model.symbols import CALL, DECLARATION, DEFINITION, REFERENCE, RelationKind, SymbolID
from cindex.store.database import FileID, Store, VariantID

_EACH = "json_each(?1) CROSS JOIN"


def users_of(
    store: Store,
    symbols: Iterable[SymbolID],
    roles: int,
    or_without_call: bool,
    accepts_variant: Callable[[VariantID], bool] | None,
) -> Iterable[tuple[SymbolID, SymbolID]]:
    """Each container that uses a symbol in one of these roles, with that symbol. Pairs repeat."""
    other_uses = f"OR role & {REFERENCE | CALL} = {REFERENCE}" if or_without_call else ""
    columns = ("container", "symbol", "variant")[: 3 if accepts_variant else 2]
    # One JSON value is fetched much faster than thousands of rows, and DISTINCT is slower still.
    query = f"""SELECT {", ".join(f"json_group_array({each})" for each in columns)}
                FROM {_EACH} occurrences ON symbol = value
                WHERE container AND (role & ?2 {other_uses})"""
    users, used, *variants = map(
        json.loads, store.execute(query, _as_json(symbols), roles).fetchone()
    )
    pairs = zip(users, used, strict=True)
    return compress(pairs, map(accepts_variant, variants[0])) if accepts_variant else pairs


def related_pairs(
    store: Store, kind: RelationKind, sources: Iterable[SymbolID]
) -> list[tuple[SymbolID, SymbolID]]:
    """Each source, with a base class or an overridden method at any depth."""
    query = f"""WITH RECURSIVE pairs (first, last) AS (
                    SELECT source, target FROM {_EACH} relations ON source = value AND kind = ?2
                    UNION SELECT first, target FROM pairs
                    CROSS JOIN relations ON source = last AND kind = ?2
                ) SELECT * FROM pairs"""
    return store.execute(query, _as_json(sources), kind).fetchall()


def separate_declarations(
    store: Store, symbols: Iterable[SymbolID]
) -> list[tuple[SymbolID, SymbolID]]:
    """Each symbol that a source defines without a header, with the symbol that other files
    declare in its place. See `query.names.with_redeclarations`."""
    query = f"""SELECT own.id, own.clangd_id FROM {_EACH} symbols AS own ON own.id = value
                CROSS JOIN symbols AS shared ON shared.id = own.clangd_id
                WHERE NOT EXISTS (SELECT 1 FROM occurrences WHERE symbol = shared.id
                                  AND role = {DECLARATION | DEFINITION})"""
    return store.execute(query, _as_json(symbols)).fetchall()


def kinds_of(
    store: Store, symbols: Iterable[SymbolID], skipped_scope: str | None = None
) -> dict[SymbolID, str]:
    """Leaves out the symbols in `skipped_scope`, such as `a::`, and in the scopes within it."""
    query = f"""SELECT symbols.id, kind FROM {_EACH} symbols ON symbols.id = value
                WHERE instr(scope, ?2) IS NOT 1"""
    return dict(store.execute(query, _as_json(symbols), skipped_scope))


def unreferenced_among(store: Store, symbols: Iterable[SymbolID]) -> set[SymbolID]:
    query = f"""SELECT value FROM json_each(?) WHERE NOT EXISTS (
                    SELECT 1 FROM occurrences WHERE symbol = value AND role >= {REFERENCE})"""
    return set(store.fetch_column(query, _as_json(symbols)))


def scopes_of(store: Store, symbols: Iterable[SymbolID]) -> list[tuple[SymbolID, SymbolID]]:
    """The class, the enum or the namespace that declares each symbol, with that symbol."""
    query = f"""SELECT DISTINCT container, symbol FROM {_EACH} occurrences
                ON symbol = value AND role < {REFERENCE} WHERE container"""
    return store.execute(query, _as_json(symbols)).fetchall()


def includes_in_declarations(store: Store, file: FileID) -> list[tuple[str, int]]:
    """The path and the line of each `#include` of a file that is inside a class or a function."""
    query = """SELECT DISTINCT path, includes.line FROM includes
               CROSS JOIN variants ON variants.id = includes.variant
               CROSS JOIN files ON files.id = file
               WHERE target = ? AND EXISTS (
                   SELECT 1 FROM source_ranges AS around CROSS JOIN symbols ON symbols.id = symbol
                   WHERE around.variant = includes.variant AND around.line < includes.line
                   AND end_line > includes.line AND kind != 'namespace')"""
    return [(store.decode_path(path), line) for path, line in store.execute(query, file)]


def symbols_with_names(store: Store, qualified_names: Iterable[str]) -> list[SymbolID]:
    parts = (each.rpartition("::") for each in qualified_names)
    query = f"""SELECT symbols.id FROM {_EACH} symbols
                ON name = json_extract(value, '$[1]') AND scope = json_extract(value, '$[0]')"""
    return store.fetch_column(query, json.dumps([(a + b, name) for a, b, name in parts]))


def expanding_declarations(
    store: Store, macros: Iterable[SymbolID]
) -> list[tuple[SymbolID, SymbolID]]:
    """Each macro, with a declaration that expands it. An expansion has no container, so this is
    the nearest declaration around its line, or the one that follows it, or that it declares."""
    query = f"""
        WITH uses AS MATERIALIZED (
            SELECT DISTINCT symbol AS macro, variant AS at, line AS used
            FROM {_EACH} occurrences ON symbol = value AND role = {REFERENCE})
        SELECT macro, (SELECT symbol FROM source_ranges
                       WHERE variant = at AND line <= used AND end_line >= used
                       ORDER BY line DESC LIMIT 1) AS found FROM uses WHERE found
        UNION SELECT macro, symbol FROM uses CROSS JOIN source_ranges
              ON variant = at AND line BETWEEN used AND used + 2 AND start_line <= used"""
    return store.execute(query, _as_json(macros)).fetchall()


def defining_files(store: Store, symbols: Iterable[SymbolID]) -> list[FileID]:
    query = f"""SELECT DISTINCT file FROM variants WHERE id IN (
                    SELECT variant FROM {_EACH} occurrences
                    ON symbol = value AND role = {DECLARATION | DEFINITION})"""
    return store.fetch_column(query, _as_json(symbols))


def paths_of_files(store: Store, files: Iterable[FileID]) -> list[str]:
    query = f"SELECT files.path FROM {_EACH} files ON files.id = value"
    return list(map(store.decode_path, store.fetch_column(query, _as_json(files))))


def path_of_variant(store: Store, variant: VariantID) -> str:
    query = "SELECT path FROM files WHERE id = (SELECT file FROM variants WHERE id = ?)"
    return store.decode_path(store.fetch_value(query, variant))


def _as_json(symbols: Iterable[SymbolID]) -> str:
    """Sorted, because SQLite then reads each page of an index only once."""
    return str(sorted(symbols))

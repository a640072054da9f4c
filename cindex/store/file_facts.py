"""Reads the facts of whole files, for the outputs that are derived from the index.

Facts are what a parse extracts, such as occurrences of symbols. A file has one *variant* for each
different set of facts, as macros can change how it parses. Rows are plain tuples, for speed.
"""

from collections.abc import Iterable

import msgspec
import orjson

from cindex.model.facts import SymbolDetails
from cindex.model.symbols import (
    DECLARATION,
    DEFINITION,
    REFERENCE,
    RelationKind,
    SourceRange,
    SymbolID,
)
from cindex.store.database import FileID, Store, VariantID


class StoredOccurrence(msgspec.Struct, order=True, gc=False):
    line: int
    column: int
    symbol: SymbolID
    role: int
    container: SymbolID  # The enclosing symbol, or 0.
    variant: VariantID


def occurrences_in_file(store: Store, file: FileID) -> list[StoredOccurrence]:
    """Leaves out the declarations of members that the compiler supplies."""
    # Fetch each column as one JSON array, because the sqlite3 module takes a lock for each value.
    row = store.execute(
        f"""SELECT json_group_array(line), json_group_array(col), json_group_array(symbol),
                   json_group_array(role), json_group_array(container), json_group_array(variant)
            FROM variants CROSS JOIN occurrences ON variant = variants.id
            WHERE file = ? AND (role & {REFERENCE} OR NOT is_implicit)""",
        file,
    )
    return list(map(StoredOccurrence, *map(orjson.loads, row.fetchone())))


def symbol_names(
    store: Store, symbols: Iterable[SymbolID]
) -> Iterable[tuple[SymbolID, str, str, str, SymbolID | None]]:
    """The id, scope, name and kind of each symbol, and clangd's ID if that differs."""
    return store.execute(
        """SELECT symbols.id, scope, name, kind, clangd_id
           FROM json_each(?) CROSS JOIN symbols ON symbols.id = value""",
        str(list(symbols)),
    )


def relations_in_file(store: Store, file: FileID) -> list[tuple[SymbolID, RelationKind, SymbolID]]:
    """The source, kind and target of each relation."""
    query = """SELECT DISTINCT source, kind, target FROM variants
               JOIN relations ON variant = variants.id WHERE file = ? AND NOT is_implicit
               ORDER BY target, source"""
    return store.execute(query, file).fetchall()


def details_in_variant(store: Store, variant: VariantID) -> dict[SymbolID, SymbolDetails]:
    rows = store.execute("SELECT * FROM details WHERE variant = ?", variant)
    return {row[1]: SymbolDetails._make(row[2:]) for row in rows}


def non_defining_declarations(
    store: Store, symbols: list[SymbolID]
) -> Iterable[tuple[SymbolID, FileID, int, int, VariantID]]:
    """The symbol, file, line, column and variant of each declaration that is not a definition."""
    return store.execute(
        f"""SELECT symbol, file, line, col, variant FROM json_each(?)
            CROSS JOIN occurrences ON symbol = value AND role = {DECLARATION}
            CROSS JOIN variants ON variants.id = variant""",
        str(symbols),
    )


def declaring_variants(store: Store, symbol: SymbolID) -> list[tuple[VariantID, bool]]:
    """The variant of each declaration of a symbol, and whether it is a definition."""
    query = f"""SELECT variant, role & {DEFINITION} != 0
                FROM occurrences CROSS JOIN variants ON variants.id = variant
                WHERE symbol = ? AND role < {REFERENCE} AND NOT is_implicit"""
    return store.execute(query, symbol).fetchall()


def files_with_definitions_for(store: Store, file: FileID) -> list[FileID]:
    """The files that define a symbol which `file` declares."""
    return store.fetch_column(
        f"""SELECT DISTINCT defining.file FROM variants AS declaring
            CROSS JOIN occurrences AS declared ON declared.variant = declaring.id
            CROSS JOIN occurrences AS defined ON defined.symbol = declared.symbol
            CROSS JOIN variants AS defining ON defining.id = defined.variant
            WHERE declaring.file = ? AND declared.role = {DECLARATION}
            AND defined.role = {DECLARATION | DEFINITION}""",
        file,
    )


def first_references(store: Store, variant: VariantID) -> Iterable[tuple[int, SymbolID, str, str]]:
    """The line of the first reference to each symbol, with the symbol's id, name and kind."""
    return store.execute(
        f"""SELECT line, symbol, name, kind FROM (
                SELECT min(line) AS line, symbol FROM occurrences
                WHERE variant = ? AND role & {REFERENCE} GROUP BY symbol
            ) CROSS JOIN symbols ON symbols.id = symbol ORDER BY line, symbol""",
        variant,
    )


def reference_outside_functions(
    store: Store, file: FileID, line: int, column: int
) -> tuple[str, str, str] | None:
    """Returns the name referenced at a position, and the USR and `a::b::` prefix of its scope.

    Returns None if the position has no reference, or is inside a function.
    """
    row: tuple[str, str, str] | None = store.execute(
        """SELECT referenced.name, coalesce(enclosing.usr, ''),
                  coalesce(enclosing.scope || enclosing.name || '::', '')
           FROM variants CROSS JOIN occurrences ON variant = variants.id
           CROSS JOIN symbols AS referenced ON referenced.id = symbol
           LEFT JOIN symbols AS enclosing ON enclosing.id = container
           WHERE file = ? AND line = ? AND col = ? AND NOT is_implicit
           AND referenced.kind != 'constructor'
           AND coalesce(enclosing.kind, 'namespace') IN ('namespace', 'class', 'struct', 'union')
        """,
        *(file, line, column),
    ).fetchone()
    return row


def symbols_with_usr(
    store: Store, symbols: Iterable[SymbolID]
) -> Iterable[tuple[SymbolID, str, str, str, str, bool]]:
    """The id, USR, scope, name and kind of each symbol, and whether it belongs to one file.

    Leaves out the members that the compiler supplies.
    """
    return store.execute(
        f"""SELECT symbols.id, usr, scope, name, kind, clangd_id NOT NULL
            FROM json_each(?) CROSS JOIN symbols ON symbols.id = value
            WHERE NOT (kind IN ('constructor', 'destructor') OR name = 'operator=') OR (
                SELECT min(is_implicit) FROM occurrences
                CROSS JOIN variants ON variants.id = variant
                WHERE symbol = symbols.id AND role < {REFERENCE}) IS NOT 1""",
        str(list(symbols)),
    )


def definitions_for_undefined_symbols(store: Store) -> Iterable[tuple[SymbolID, SymbolID]]:
    """Pairs a symbol that is only declared with each source's own symbol that defines it.

    A source that defines something with external linkage, without seeing a header that declares
    it, has its own symbol for it. Only such a symbol's USR starts with `c:@` and not with a file.
    """
    definitions = f"SELECT 1 FROM occurrences WHERE role = {DECLARATION | DEFINITION}"
    return store.execute(
        f"""SELECT declared.id, own.id FROM symbols AS own
            CROSS JOIN symbols AS declared ON declared.id = own.clangd_id
            WHERE own.usr GLOB 'c:@*' AND EXISTS ({definitions} AND symbol = own.id)
            AND NOT EXISTS ({definitions} AND symbol = declared.id)"""
    )


def declaration_sites(
    store: Store, symbols: Iterable[SymbolID], role: int
) -> Iterable[tuple[SymbolID, FileID, int, int]]:
    """The symbol, file, line and column of each written declaration with exactly this role."""
    return store.execute(
        """SELECT DISTINCT symbol, file, line, col FROM json_each(?)
           CROSS JOIN occurrences ON symbol = value AND role = ?
           CROSS JOIN variants ON variants.id = variant WHERE NOT is_implicit""",
        *(str(list(symbols)), role),
    )


def relations_of(
    store: Store, sources: Iterable[SymbolID]
) -> list[tuple[SymbolID, RelationKind, SymbolID]]:
    """The source, kind and target of each relation to a base class or an overridden method."""
    query = """SELECT DISTINCT source, kind, target FROM json_each(?)
               CROSS JOIN relations ON source = value WHERE kind IN ('base', 'override')"""
    return store.execute(query, str(list(sources))).fetchall()


def source_ranges_in_file(
    store: Store, file: FileID
) -> dict[tuple[int, int, SymbolID], SourceRange]:
    """By the line, column and symbol of a declaration. If variants differ, the last end wins."""
    rows = store.execute(
        """SELECT line, col, symbol, start_line, start_col, end_line, end_col
           FROM variants CROSS JOIN source_ranges ON variant = variants.id
           WHERE file = ? ORDER BY end_line, end_col, start_line, start_col""",
        file,
    )
    return {row[:3]: SourceRange._make(row[3:]) for row in rows}


def macros_named_in_file(
    store: Store, file: FileID
) -> Iterable[tuple[int, int, VariantID, SymbolID, VariantID | None]]:
    """For each name in a condition or in a macro, each macro of that name.

    A row has the line, column and variant of the name, the macro, and a variant that defines the
    macro, or None if a flag does.
    """
    return store.execute(
        f"""SELECT named.line, named.col, named.variant, symbols.id, defined.variant
            FROM variants CROSS JOIN name_references AS named ON named.variant = variants.id
            CROSS JOIN symbols ON symbols.name = named.name AND kind = 'macro'
            LEFT JOIN occurrences AS defined
                ON defined.symbol = symbols.id AND defined.role < {REFERENCE}
            WHERE file = ? AND place != 'attribute'""",
        file,
    )

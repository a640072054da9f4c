"""The lookups that queries are composed of: symbols, their occurrences and their relations."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from cindex.model.symbols import (
    CALL,
    DECLARATION,
    DEFINITION,
    IMPLICIT,
    REFERENCE,
    Occurrence,
    RelationKind,
    SourceRange,
    Symbol,
    SymbolID,
)
from cindex.store.database import FileID, Store, VariantID
from cindex.workspace.checkout import STATE_DIRECTORY

_SYMBOLS = "SELECT id, scope, name, kind, language FROM symbols"
_LISTED = "(SELECT value FROM json_each(?1))"

# The candidates of a search. Both statements read only the index of names. `INDEXED BY` needs the
# stored table, so `main.` bypasses the view through which an earlier format is read.
_NAMES_WITH_PREFIX = " UNION ".join(
    rf"""SELECT id FROM symbols WHERE name BETWEEN {first} AND {first} || char(0x10FFFF)
         AND name LIKE :prefix ESCAPE '\'"""
    for first in (":upper", ":lower")
)
_NAMES_WITH_LETTERS = r"""
    SELECT id FROM main.symbols INDEXED BY symbols_by_name WHERE name LIKE :letters ESCAPE '\'
    ORDER BY name NOT LIKE :substring ESCAPE '\', name NOT LIKE :prefix ESCAPE '\', length(name)
    LIMIT CASE :scope WHEN '%' THEN 5 * :count ELSE -1 END"""  # No limit if a scope is given.
_BEST_CANDIDATES = rf"""
    {_SYMBOLS} WHERE id IN ({{names}}) AND scope LIKE :scope ESCAPE '\'
    ORDER BY name NOT LIKE :prefix ESCAPE '\', name NOT LIKE :substring ESCAPE '\', length(name),
             kind = 'constructor', scope LIKE 'std::%', length(scope), usr
    LIMIT :count"""


def symbols_by_id(store: Store, ids: Iterable[SymbolID]) -> dict[SymbolID, Symbol]:
    query = f"{_SYMBOLS} WHERE id IN (SELECT value FROM json_each(?))"
    return {row[0]: Symbol._make(row) for row in store.execute(query, str(list(ids)))}


def symbols_named(store: Store, name: str) -> list[Symbol]:
    """The symbols with this unqualified name, the shortest scope first."""
    query = f"{_SYMBOLS} WHERE name = ? ORDER BY length(scope), scope"
    return list(map(Symbol._make, store.execute(query, name)))


class _Namesakes(dict[str, dict[SymbolID, list[tuple[Symbol, bool]]]]):
    """A cache by name, because thousands of symbols may have one name, and each is looked up."""


def symbols_with_same_usr(snapshot: Store, symbol: Symbol) -> list[tuple[Symbol, bool]]:
    """The symbol and its namesakes in other files, each with whether it belongs to a file."""
    by_name: _Namesakes = snapshot.cached.setdefault(_Namesakes, _Namesakes())
    if symbol.name not in by_name:
        by_usr = defaultdict(list)
        query = "SELECT id, scope, name, kind, language, clangd_id FROM symbols WHERE name = ?"
        for *row, usr_hash in snapshot.execute(query, symbol.name):
            by_usr[usr_hash or row[0]].append((Symbol._make(row), usr_hash is not None))
        by_name[symbol.name] = {each.id: group for group in by_usr.values() for each, _ in group}
    return by_name[symbol.name].get(symbol.id, [])


def file_local_among(store: Store, symbols: Iterable[SymbolID]) -> set[SymbolID]:
    """Those that belong to one file, such as a static function."""
    query = "SELECT id FROM symbols WHERE clangd_id AND id IN (SELECT value FROM json_each(?))"
    return set(store.fetch_column(query, str(list(symbols))))


def implicit_functions_among(store: Store, symbols: Iterable[SymbolID]) -> set[SymbolID]:
    """Those that the compiler declared, such as a destructor that is not written."""
    query = f"""SELECT value FROM json_each(?) WHERE EXISTS (
                    SELECT 1 FROM occurrences CROSS JOIN variants ON variants.id = variant
                    WHERE symbol = value AND role < {REFERENCE} AND is_implicit)"""
    return set(store.fetch_column(query, str(list(symbols))))


def names_resembling(store: Store, name: str) -> list[str]:
    """Names of about the same length that start or end alike, as a typo leaves one end intact."""
    return store.fetch_column(
        """SELECT DISTINCT name FROM symbols WHERE length(name) BETWEEN ?1 - 2 AND ?1 + 2
           AND (lower(substr(name, 1, 2)) = ?2 OR lower(substr(name, -2)) = ?3)""",
        *(len(name), name[:2].lower(), name[-2:].lower()),
    )


def symbols_with_letters(store: Store, scope: str, name: str, count: int) -> list[Symbol]:
    """Roughly the `count` best symbols whose scope and name contain the given letters in order."""
    letters, scope_letters = _escape_for_like(name), _escape_for_like(scope)
    values = {
        "prefix": f"{''.join(letters)}%",
        "substring": f"%{''.join(letters)}%",
        "letters": "%".join(["", *letters, ""]),
        "scope": "%".join(["", *scope_letters, ""]),
        "upper": name[:1].upper(),
        "lower": name[:1].lower(),
        "count": count,
    }
    # Names that start with the text are quick to find, and there are often enough of them.
    for names in (_NAMES_WITH_PREFIX, _NAMES_WITH_LETTERS):
        rows = store.connection.execute(_BEST_CANDIDATES.format(names=names), values).fetchall()
        if len(rows) == count:
            break
    return list(map(Symbol._make, rows))


def declarations_of(store: Store, symbol: SymbolID) -> list[Occurrence]:
    """A symbol's declarations and definitions, which are the two role bits below `REFERENCE`."""
    return _occurrences(store, f"symbol = ? AND role < {REFERENCE}", symbol)


def references_to(store: Store, symbol: SymbolID, roles: int) -> list[Occurrence]:
    """The occurrences of a symbol that have any of these role bits."""
    return _occurrences(store, "symbol = ? AND role & ?", symbol, roles)


def occurrences_in(store: Store, containers: Iterable[SymbolID], roles: int) -> list[Occurrence]:
    """The occurrences inside symbols: what functions refer to, or what classes declare."""
    # There is no index by container, so only the files that declare the containers are read.
    declaring = f"""SELECT id FROM variants WHERE file IN (
                        SELECT file FROM occurrences JOIN variants ON variants.id = variant
                        WHERE symbol IN {_LISTED} AND role < {REFERENCE})"""
    condition = f"variant IN ({declaring}) AND +container IN {_LISTED} AND role & ?2"
    return _occurrences(store, condition, str(list(containers)), roles)  # `+` means: use no index.


def declarations_in(store: Store, scopes: Iterable[SymbolID]) -> list[Occurrence]:
    """What classes or namespaces declare, in the files that define them."""
    defining = f"""SELECT variant FROM occurrences
                   WHERE symbol IN {_LISTED} AND role = {DECLARATION | DEFINITION}"""
    condition = f"variant IN ({defining}) AND +container IN {_LISTED} AND +role < {REFERENCE}"
    return _occurrences(store, condition, str(list(scopes)))


def references_from(
    store: Store, container: SymbolID, symbol: SymbolID, roles: int
) -> list[Occurrence]:
    """Where one container uses one symbol."""
    return _occurrences(
        store, "symbol = ? AND container = ? AND role & ?", symbol, container, roles
    )


def declared_in_checkout(store: Store, symbols: Iterable[SymbolID]) -> set[SymbolID]:
    """Leaves out the symbols of libraries, even if cindex has fetched those into the checkout."""
    query = f"""SELECT value FROM json_each(?) WHERE EXISTS (
                    SELECT 1 FROM occurrences CROSS JOIN variants ON variants.id = variant
                    CROSS JOIN files ON files.id = file WHERE symbol = value AND role < {REFERENCE}
                    AND CAST(path AS TEXT) NOT GLOB '/*' AND CAST(path AS TEXT) NOT GLOB ?)"""
    return set(store.fetch_column(query, str(list(symbols)), f"{STATE_DIRECTORY}/*"))


def occurrences_in_file(store: Store, file: FileID, roles: int) -> list[Occurrence]:
    return _occurrences(store, "file = ? AND role & ?", file, roles)


def occurrences_on_line(store: Store, file: FileID, line: int) -> list[Occurrence]:
    return _occurrences(store, "file = ? AND line = ?", file, line)


def positions_of_name(store: Store, file: FileID, name: str) -> list[tuple[int, int]]:
    """The lines and columns in a file at which any symbol with this name occurs."""
    return store.execute(
        """SELECT line, col FROM variants CROSS JOIN occurrences ON variant = variants.id
           WHERE file = ? AND +symbol IN (SELECT id FROM symbols WHERE name = ?)""",
        *(file, name),
    ).fetchall()


def relation_sources(store: Store, kind: RelationKind, target: SymbolID) -> list[SymbolID]:
    """The classes that derive directly from `target`, or the methods that override it."""
    query = "SELECT DISTINCT source FROM relations WHERE target = ? AND kind = ?"
    return store.fetch_column(query, target, kind)


def relation_targets(store: Store, kind: RelationKind, source: SymbolID) -> list[SymbolID]:
    """The direct bases of `source`, or the methods that it overrides."""
    query = "SELECT DISTINCT target FROM relations WHERE source = ? AND kind = ?"
    return store.fetch_column(query, source, kind)


def includers_of(store: Store, file: FileID) -> list[tuple[FileID, str, int, VariantID]]:
    """Each `#include` of a file: the includer's ID, path, line and variant (way of parsing)."""
    rows = store.execute(
        """SELECT file, path, line, variant FROM includes JOIN variants ON variants.id = variant
           JOIN files ON files.id = file WHERE target = ?""",
        file,
    )
    return [(id, store.decode_path(path), line, variant) for id, path, line, variant in rows]


def dump_occurrences(store: Store) -> Iterator[dict[str, object]]:
    """Every occurrence, in an order that does not depend on how the index was built."""
    for file, stored in store.execute("SELECT id, path FROM files ORDER BY path").fetchall():
        path = store.decode_path(stored)
        for line, column, usr, role, name, kind, is_call in store.execute(
            f"""SELECT line, col, usr,
                       CASE WHEN role & {DEFINITION} THEN 'definition'
                            WHEN role & {DECLARATION} THEN 'declaration' ELSE 'reference' END,
                       scope || name, kind, max(role & {CALL})
                FROM variants CROSS JOIN occurrences ON variant = variants.id
                CROSS JOIN symbols ON symbols.id = symbol
                WHERE file = ? GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4""",
            file,
        ):
            yield {
                "usr": usr,
                "name": name,
                "kind": kind,
                "role": role,
                "call": bool(is_call),
                "file": path,
                "line": line,
                "column": column,
            }


def _occurrences(store: Store, condition: str, *values: object) -> list[Occurrence]:
    decode_path = cache(store.decode_path)
    rows = store.execute(
        f"""SELECT path, line, col, symbol,
                   role | (is_implicit AND role < {REFERENCE}) * {IMPLICIT},
                   container, variant, start_line, start_col, end_line, end_col
            FROM occurrences JOIN variants ON variants.id = variant JOIN files ON files.id = file
            LEFT JOIN source_ranges USING (variant, line, col, symbol)
            WHERE {condition} AND EXISTS (SELECT 1 FROM symbols WHERE symbols.id = symbol)""",
        *values,
    )
    return [  # Columns 7 to 10 are the source range. If they are NULL, `and` gives None.
        Occurrence._make((decode_path(row[0]), *row[1:7], row[7] and SourceRange._make(row[7:])))
        for row in rows
    ]


def _escape_for_like(text: str) -> list[str]:
    return [f"\\{letter}" if letter in "%_\\" else letter for letter in text]

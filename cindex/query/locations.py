"""Where symbols are declared, used and derived from, and what files hold."""

from collections.abc import Iterable

from cindex.model.roles import CALL, DECLARATION, DEFINITION, REFERENCE
from cindex.query.files import (
    PLACES,
    SYMBOL_COLUMNS,
    NothingFound,
    Symbol,
    SymbolLocation,
    indexed_file,
)
from cindex.query.names import resolve
from cindex.store.database import Store


def definitions(store: Store, text: str) -> list[SymbolLocation]:
    symbols = _meant(store, text)
    answers = _sorted(
        store, (a for s in symbols for a in _with_role(store, s, DECLARATION | DEFINITION))
    )
    if not answers and any(_with_role(store, symbol, DECLARATION) for symbol in symbols):
        raise NothingFound(f"No indexed file defines {text}. `cindex decl` shows its declarations.")
    return answers


def declarations(store: Store, text: str) -> list[SymbolLocation]:
    """A definition stands in for a symbol that has no other declaration."""
    answers = []
    for symbol in _meant(store, text):
        declared = _with_role(store, symbol, DECLARATION)
        answers += declared or _with_role(store, symbol, DECLARATION | DEFINITION)
    return _sorted(store, answers)


def references(store: Store, text: str) -> list[SymbolLocation]:
    return _sorted(
        store,
        (
            SymbolLocation(
                store.absolute(path), line, column, symbol.qualified, symbol.kind, user or ""
            )
            for symbol in _meant(store, text)
            for path, line, column, user, _ in _uses(store, symbol, REFERENCE)
        ),
    )


def callers(store: Store, text: str) -> list[SymbolLocation]:
    """Each call, named after the symbol that makes it."""
    return _sorted(
        store,
        (
            SymbolLocation(
                store.absolute(path), line, column, user or "", kind or "file", user or ""
            )
            for symbol in resolve(store, text)
            for path, line, column, user, kind in _uses(store, symbol, CALL)
        ),
    )


def callees(store: Store, text: str) -> list[SymbolLocation]:
    """Each call, named after the symbol that it calls."""
    query = f"""SELECT path, line, col, scope || name, kind FROM {PLACES}
                JOIN symbols ON symbols.id = symbol
                WHERE view IN (SELECT view FROM occurrences WHERE symbol = ?1 AND role < {REFERENCE})
                AND +container = ?1 AND role & {CALL}"""
    return _sorted(
        store,
        (
            SymbolLocation(store.absolute(path), line, column, name, kind, symbol.qualified)
            for symbol in resolve(store, text)
            for path, line, column, name, kind in store.rows(query, symbol.id)
        ),
    )


def derived(store: Store, text: str) -> list[SymbolLocation]:
    """At any depth."""
    query = f"""WITH RECURSIVE heirs (id) AS (
                    SELECT derived FROM relations WHERE base = ?1
                    UNION SELECT derived FROM relations JOIN heirs ON base = heirs.id
                ) SELECT {SYMBOL_COLUMNS} FROM heirs JOIN symbols USING (id) WHERE id != ?1"""
    heirs = {Symbol(*row) for symbol in _meant(store, text) for row in store.rows(query, symbol.id)}
    return _sorted(store, (answer for heir in heirs for answer in homes(store, heir)))


def outline(store: Store, named: str) -> list[SymbolLocation]:
    file, path = indexed_file(store, named)
    rows = store.rows(
        f"""SELECT line, col, scope || name, kind FROM {PLACES} JOIN symbols ON symbols.id = symbol
            WHERE file = ? AND role & {DECLARATION}""",
        file,
    )
    return _sorted(store, (SymbolLocation(path, *row) for row in rows))


def includers(store: Store, named: str) -> list[SymbolLocation]:
    rows = store.rows(
        """SELECT path, line FROM includes JOIN views ON views.id = view
           JOIN files ON files.id = file WHERE target = ?""",
        indexed_file(store, named)[0],
    )
    places = ((store.absolute(path), line) for path, line in rows)
    relative = store.workspace.relative
    return _sorted(
        store, (SymbolLocation(path, line, 1, relative(path), "file") for path, line in places)
    )


def homes(store: Store, symbol: Symbol) -> list[SymbolLocation]:
    """Its definitions, or else its declarations."""
    return _with_role(store, symbol, DECLARATION | DEFINITION) or _with_role(
        store, symbol, DECLARATION
    )


def _meant(store: Store, text: str) -> list[Symbol]:
    """The name of a class means the class, and not its constructors."""
    symbols = resolve(store, text)
    classes = {f"{symbol.qualified}::" for symbol in symbols}
    return [s for s in symbols if not (s.kind == "constructor" and s.scope in classes)]


def _with_role(store: Store, symbol: Symbol, role: int) -> list[SymbolLocation]:
    query = f"SELECT DISTINCT path, line, col FROM {PLACES} WHERE symbol = ? AND role = ?"
    return [
        SymbolLocation(store.absolute(path), line, column, symbol.qualified, symbol.kind)
        for path, line, column in store.rows(query, symbol.id, role)
    ]


def _uses(store: Store, symbol: Symbol, role: int) -> Iterable[tuple[bytes, int, int, str, str]]:
    return store.rows(
        f"""SELECT path, line, col, scope || name, kind FROM {PLACES}
            LEFT JOIN symbols ON symbols.id = container WHERE symbol = ? AND role & ?""",
        *(symbol.id, role),
    )


def _sorted(store: Store, answers: Iterable[SymbolLocation]) -> list[SymbolLocation]:
    """Once each, and the checkout's own first."""
    return sorted(set(answers), key=lambda a: (not store.workspace.contains(a.file), a))

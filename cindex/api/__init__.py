"""The one interface to the index for front ends such as the command line.

It takes what users type and returns plain data. It is not a public Python interface yet.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from cindex.model.symbols import SymbolID
from cindex.query import files, names, relations
from cindex.query.files import source_lines
from cindex.query.results import NothingFound, SymbolLocation
from cindex.query.search import search
from cindex.services.watch.control import running_watcher
from cindex.store.database import Store
from cindex.store.status import IndexStatus, count_pending, read_status
from cindex.store.symbols import dump_occurrences
from cindex.workspace.checkout import Workspace

__all__ = ["Index", "IndexStatus", "NothingFound", "SymbolLocation", "open_index", "source_lines"]


class Index:
    """A snapshot of a checkout's index: all its answers agree, whatever a build does meanwhile.

    A `symbol` is a name, FILE:LINE:COLUMN, or the `id` of an earlier result. A query raises
    `NothingFound` where it can explain an empty answer.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def definitions(self, symbol: str) -> list[SymbolLocation]:
        ids = self._ids(symbol)
        found = relations.definitions(self._store, ids)
        if not found and relations.declarations(self._store, ids):
            hint = "`cindex decl` shows its declarations."
            raise NothingFound(f"No indexed file defines {symbol}. {hint}")
        return found

    def declarations(self, symbol: str) -> list[SymbolLocation]:
        return relations.declarations(self._store, self._ids(symbol))

    def references(self, symbol: str) -> list[SymbolLocation]:
        return relations.references(self._store, self._ids(symbol))

    def callers(self, symbol: str) -> list[SymbolLocation]:
        return relations.callers(self._store, self._ids(symbol, with_constructors=True))

    def callees(self, symbol: str) -> list[SymbolLocation]:
        return relations.callees(self._store, self._ids(symbol, with_constructors=True))

    def derived(self, symbol: str) -> list[SymbolLocation]:
        return relations.derived(self._store, self._ids(symbol))

    def search(self, text: str, limit: int) -> list[SymbolLocation]:
        return search(self._store, text, limit)

    def outline(self, file: str) -> list[SymbolLocation]:
        return files.outline(self._store, files.resolve_file(self._store, file).id)

    def includers(self, file: str) -> list[SymbolLocation]:
        return files.includers(self._store, files.resolve_file(self._store, file).id)

    def occurrences(self) -> Iterator[dict[str, object]]:
        return dump_occurrences(self._store)

    def status(self) -> IndexStatus:
        return read_status(self._store)

    def staleness_warning(self) -> str | None:
        if pending := count_pending(self._store):
            return f"Units still to be parsed: {pending:,}. Answers may be old."
        watcher = running_watcher(self._store.workspace)
        if watcher and watcher.is_busy:
            return "The watcher has work pending. Answers may be old."
        return None

    def _ids(self, symbol: str, with_constructors: bool = False) -> list[SymbolID]:
        found = names.resolve(self._store, symbol)
        kept = found if with_constructors else names.without_constructors(found)
        return [each.id for each in kept]


@contextmanager
def open_index(workspace: Workspace) -> Iterator[Index]:
    with Store.reading(workspace) as store:
        yield Index(store)

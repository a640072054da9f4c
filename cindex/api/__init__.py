"""The one interface to the index for front ends such as the command line.

It takes what users type and returns plain data. It is not a public Python interface yet.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec

from cindex.base.errors import CindexError
from cindex.model.python_facts import PYTHON
from cindex.model.symbols import Symbol, SymbolID
from cindex.query import calls, files, names, relations
from cindex.query.files import source_lines
from cindex.query.freshness import changed_files
from cindex.query.locals import local_at
from cindex.query.operators.steps import OperatorChain, OperatorStep
from cindex.query.results import NothingFound, SymbolLocation
from cindex.query.search import search
from cindex.query.unindexed import describe_unindexed_uses, text_matches
from cindex.services.watch.control import running_watcher
from cindex.store.database import Store
from cindex.store.linked_files import linked_files_with_errors
from cindex.store.status import ConfigurationStatus, IndexStatus, count_pending, read_status
from cindex.store.symbols import dump_occurrences
from cindex.store.units import all_configurations
from cindex.workspace.checkout import Workspace

if TYPE_CHECKING:
    from cindex.query.linked import LinkedQueries

__all__ = [
    "ConfigurationStatus",
    "Index",
    "IndexStatus",
    "NothingFound",
    "OperatorChain",
    "OperatorStep",
    "SymbolLocation",
    "open_index",
    "source_lines",
]


_Options = ParamSpec("_Options")
_Query = Callable[Concatenate["Index", str, _Options], list[SymbolLocation]]


def _or_in_python(name: str) -> Callable[[_Query[_Options]], _Query[_Options]]:
    """Extends a query about C++ with the query of this name about Python. C++ is asked first."""

    def decorate(in_cxx: _Query[_Options]) -> _Query[_Options]:
        @wraps(in_cxx)
        def query(
            index: "Index", symbol: str, /, *more: _Options.args, **options: _Options.kwargs
        ) -> list[SymbolLocation]:
            try:
                return in_cxx(index, symbol, *more, **options)
            except NothingFound:
                is_cxx = index._symbols_if_any(symbol)
                if is_cxx or (found := index._linked.about_python(name, symbol)) is None:
                    raise
                return found

        return query

    return decorate


class Index:
    """A snapshot of a checkout's index: all its answers agree, whatever a build does meanwhile.

    A `symbol` is a name, FILE:LINE:COLUMN, or the `id` of an earlier result. A query raises
    `NothingFound` where it can explain an empty answer.
    """

    def __init__(self, store: Store, configuration: str | None = None) -> None:
        """With a `configuration`, queries give only the results that it has."""
        self._store, self._configuration = store, configuration
        if configuration is not None and configuration not in (known := all_configurations(store)):
            raise CindexError(
                f"The index has no configuration {configuration}.",
                f"Name one of {', '.join(known)}, or add it with `cindex build --config NAME`.",
            )

    @_or_in_python("definitions")
    def definitions(self, symbol: str) -> list[SymbolLocation]:
        if local := local_at(self._store, symbol):
            return self._narrow(local.declarations)
        ids = self._ids(symbol)
        found = relations.definitions(self._store, ids)
        if not found and relations.declarations(self._store, ids):
            hint = "`cindex decl` shows its declarations."
            raise NothingFound(f"No indexed file defines {symbol}. {hint}")
        return self._narrow(found)

    @_or_in_python("definitions")
    def declarations(self, symbol: str) -> list[SymbolLocation]:
        if local := local_at(self._store, symbol):
            return self._narrow(local.declarations)
        return self._narrow(relations.declarations(self._store, self._ids(symbol)))

    @_or_in_python("references")
    def references(self, symbol: str, text: bool = False) -> list[SymbolLocation]:
        """`text` adds the places where the name is written in code that the index lacks."""
        if local := local_at(self._store, symbol):
            return self._narrow(local.references)
        symbols = names.without_constructors(self._symbols_if_any(symbol))
        found = relations.references(self._store, symbols)
        found = self._narrow(found + relations.conditions_on_macro(self._store, symbol, found))
        if text and (name := self._written_name(symbol)):
            known = {each[:3] for each in found}
            found += [m for m in text_matches(self._store, name, symbols) if m[:3] not in known]
        if not found:
            self._ids(symbol)  # Raises if the cause is that no such symbol exists.
        return found

    @_or_in_python("callers")
    def callers(self, symbol: str, direct: bool = False) -> list[SymbolLocation]:
        """The callers of a kernel or a bound function include those in Python."""
        symbols = names.resolve(self._store, symbol)
        found = calls.callers(self._store, [each.id for each in symbols], direct)
        if calls.may_be_linked(self._store, symbols, found):
            found += self._linked.python_callers(symbols)
        return self._narrow(found)

    @_or_in_python("callees")
    def callees(self, symbol: str, direct: bool = False) -> list[SymbolLocation]:
        ids = self._ids(symbol, with_constructors=True)
        return self._narrow(calls.callees(self._store, ids, direct, self._configuration))

    def derived(self, symbol: str) -> list[SymbolLocation]:
        return self._narrow(relations.derived(self._store, self._ids(symbol)))

    def operator(self, name: str, backend: str | None = None) -> OperatorChain:
        """`name` is a Python name, an operator, a kernel, or a position in Python, YAML or C++."""
        return self._linked.operator(name, backend)

    def search(self, text: str, limit: int) -> list[SymbolLocation]:
        return search(self._store, text, limit, self._configuration)

    def outline(self, file: str) -> list[SymbolLocation]:
        if (linked := files.find_linked(self._store, file)) and linked.language == PYTHON:
            return self._linked.outline(linked.path)
        return self._narrow(files.outline(self._store, files.resolve_file(self._store, file).id))

    def includers(self, file: str) -> list[SymbolLocation]:
        return self._narrow(files.includers(self._store, files.resolve_file(self._store, file).id))

    def occurrences(self) -> Iterator[dict[str, object]]:
        return dump_occurrences(self._store)

    def status(self) -> IndexStatus:
        return read_status(self._store)

    def configurations(self) -> list[str]:
        return all_configurations(self._store)

    def changed_files(self) -> list[str]:
        """The files that were edited, removed or added since the last build."""
        return list(changed_files(self._store, with_python=False))

    # What an answer may lack. Each method returns whole sentences, or None.

    def staleness_warning(self) -> str | None:
        watcher = running_watcher(self._store.workspace)
        next_step = "" if watcher else " Run `cindex build`."
        if pending := count_pending(self._store, self._configuration):
            return f"Units still to be parsed: {pending:,}. Answers may be old.{next_step}"
        if watcher:
            return "The watcher has work pending. Answers may be old." if watcher.is_busy else None
        if path := next(changed_files(self._store, self._has_read_python), None):
            name = self._store.workspace.relative(path)
            return f"{name} has changed since the last build. Answers may be old.{next_step}"
        return None

    def unread_file_warning(self) -> str | None:
        """For an answer that a Python file or a schema with errors could have added to."""
        if not (self._has_read_python and (unread := linked_files_with_errors(self._store))):
            return None
        first = f"{self._store.workspace.relative(unread[0].path)} ({unread[0].error})"
        if len(unread) == 1:
            return f"{first} could not be indexed."
        return f"{len(unread):,} files could not be indexed, such as {first}."

    def unindexed_code_warning(self, symbol: str) -> str | None:
        name = None if local_at(self._store, symbol) else self._written_name(symbol)
        places = name and describe_unindexed_uses(self._store, name)
        return f"{places}: see `cindex refs --text {name}`." if places else None

    def namesake_warning(self, symbol: str) -> str | None:
        """For a position or an ID that gives only some of the functions with one linker name."""
        if not (other := names.with_other_definition(self._store, self._symbols_if_any(symbol))):
            return None
        name = other.qualified_name
        return f"Another file defines {name} too. Ask by that name to get the uses of both."

    def pointer_call_warning(self, symbol: str) -> str | None:
        """For a function without callers."""
        if not (taken := relations.addresses_taken(self._store, self._symbols_if_any(symbol))):
            return None
        place = f"{self._store.workspace.relative(taken[0].file)}:{taken[0].line}"
        return f"Its address is taken at {place}, so it may be called through a pointer."

    @cached_property
    def _linked(self) -> "LinkedQueries":
        from cindex.query.linked import LinkedQueries

        return LinkedQueries(self._store, self._configuration)

    @property
    def _has_read_python(self) -> bool:
        return "_linked" in vars(self)

    def _ids(self, symbol: str, with_constructors: bool = False) -> list[SymbolID]:
        found = names.resolve(self._store, symbol)
        kept = found if with_constructors else names.without_constructors(found)
        return [each.id for each in kept]

    def _symbols_if_any(self, symbol: str) -> list[Symbol]:
        return names.symbols_if_any(self._store, symbol)

    def _written_name(self, symbol: str) -> str | None:
        """The identifier that code would use for a symbol, even for one that is not indexed."""
        known = self._symbols_if_any(symbol)
        name = (known[0].name if known else names.split_name(symbol)[1]).removeprefix("~")
        return name if name.isidentifier() else None

    def _narrow(self, results: list[SymbolLocation]) -> list[SymbolLocation]:
        if self._configuration is None:
            return results
        return [each for each in results if self._configuration in each.configs]


@contextmanager
def open_index(workspace: Workspace, configuration: str | None = None) -> Iterator[Index]:
    with Store.reading(workspace) as store:
        yield Index(store, configuration)

"""Takes what users type, and runs the queries on one state of the index."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from cindex.api.subjects import Subjects
from cindex.base.errors import CindexError
from cindex.model.symbols import Symbol
from cindex.query import calls, files, hierarchy, names, relations
from cindex.query.descriptions import SymbolDescription, describe, description_at, main_locations
from cindex.query.filters import ResultFilter
from cindex.query.freshness import changed_files
from cindex.query.hierarchy import Hierarchy
from cindex.query.locals import local_at
from cindex.query.operators.steps import OperatorChain
from cindex.query.results import NothingFound, SymbolLocation
from cindex.query.search import search
from cindex.query.source_text import SourceText
from cindex.query.unindexed import text_matches
from cindex.services.watch.control import running_watcher
from cindex.store.database import Store
from cindex.store.linked_files import linked_files_with_errors
from cindex.store.status import IndexStatus, count_pending, read_status
from cindex.store.symbols import dump_occurrences
from cindex.store.units import all_configurations
from cindex.workspace.checkout import Workspace
from cindex.workspace.wanted_names import WantedNames


class Snapshot:
    """All its answers agree, whatever a build does meanwhile.

    A `symbol` is a name, a position, or the `id` of an earlier result. A query raises
    `NothingFound` where it can explain an empty answer.
    """

    def __init__(
        self,
        store: Store,
        configuration: str | None = None,
        filter: ResultFilter | None = None,
        is_confined: bool = False,
    ) -> None:
        """Queries give only the results that `configuration` has and that `filter` accepts.

        If `is_confined`, no answer has text from a file outside the checkout.
        """
        if configuration is not None and configuration not in (known := all_configurations(store)):
            raise CindexError(
                f"The index has no configuration {configuration}.",
                f"Name one of {', '.join(known)}, or add it with `cindex build --config NAME`.",
            )
        self.store, self.configuration, self._is_confined = store, configuration, is_confined
        self.filter = ResultFilter(store.workspace.root) if filter is None else filter
        self.sources = SourceText(store.workspace, is_confined)
        self.subjects = Subjects(store, self.sources, configuration)

    def definitions(self, symbol: str) -> list[SymbolLocation]:
        if python := self.subjects.in_python(symbol):
            return self.narrow(self.subjects.linked.ask("definitions", python))
        if local := local_at(self.store, symbol):
            return self.narrow(local.declarations)
        ids = self.subjects.named_on_line(symbol) or self.subjects.ids(symbol)
        found = relations.definitions(self.store, ids)
        if not found and relations.declarations(self.store, ids):
            hint = "`cindex decl` shows its declarations."
            raise NothingFound(f"No indexed file defines {symbol}. {hint}")
        return self.narrow(found)

    def declarations(self, symbol: str) -> list[SymbolLocation]:
        if self.subjects.in_python(symbol) or local_at(self.store, symbol):
            return self.definitions(symbol)
        ids = self.subjects.named_on_line(symbol) or self.subjects.ids(symbol)
        return self.narrow(relations.declarations(self.store, ids))

    def references(self, symbol: str, text: bool = False, access: int = 0) -> list[SymbolLocation]:
        """`text` adds the places where the name is written in code that the index lacks.

        `access` has `READ`, `WRITE` or both, to get only such references.
        """
        python = self.subjects.in_python(symbol)
        if python and not relations.conditions_on_macro(self.store, symbol, []):
            return self._unclassified(self.subjects.linked.ask("references", python), access)
        if local := local_at(self.store, symbol):
            return self._unclassified(local.references, access)
        symbols = names.without_constructors(self.subjects.symbols_if_any(symbol))
        if access:
            found = relations.accesses(self.store, symbols, access)
        else:
            found = relations.references(self.store, symbols)
            found += relations.conditions_on_macro(self.store, symbol, found)
        found = self.narrow(found)
        if text and (name := self.written_name(symbol)):
            known = {each[:3] for each in found}
            matches = self.filter.apply(text_matches(self.store, name, symbols))
            found += [each for each in matches if each[:3] not in known]
        if not found:
            self.subjects.symbols(symbol)  # Raises if the cause is that no such symbol exists.
        return found

    def callers(self, symbol: str, direct: bool = False) -> list[SymbolLocation]:
        """The callers of a kernel or a bound function include those in Python."""
        if python := self.subjects.in_python(symbol):
            return self.narrow(self.subjects.linked.ask("callers", python))
        return self.narrow(self._callers(self.subjects.symbols(symbol), direct))

    def callees(self, symbol: str, direct: bool = False) -> list[SymbolLocation]:
        if python := self.subjects.in_python(symbol):
            return self.narrow(self.subjects.linked.ask("callees", python))
        ids = [each.id for each in self.subjects.symbols(symbol)]
        return self.narrow(calls.callees(self.store, ids, direct, self.configuration))

    def derived(self, symbol: str, depth: int | None = None) -> Hierarchy:
        results, edges = hierarchy.derived(self.store, self.subjects.ids(symbol), depth)
        return Hierarchy(self.narrow(results), edges)

    def bases(self, symbol: str, depth: int | None = None) -> Hierarchy:
        results, edges = hierarchy.bases(self.store, self.subjects.ids(symbol), depth)
        return Hierarchy(self.narrow(results), edges)

    def members(self, symbol: str) -> list[SymbolLocation]:
        found = hierarchy.members(self.store, self.subjects.ids(symbol))
        return self._with_signatures(self.narrow(found))

    def descriptions(self, symbol: str, limit: int) -> list[SymbolDescription]:
        """Gives more than `limit` results if there are more."""
        if python := self.subjects.in_python(symbol):
            return self.filter.apply(self.subjects.linked.describe(self.sources, python))
        if local := local_at(self.store, symbol):
            lines = (
                (e, self.sources.line(e.file, e.line)) for e in self.narrow(local.declarations)
            )
            return [description_at(each, line.strip(), "", line) for each, line in lines]
        symbols = names.without_constructors(self.subjects.symbols(symbol, is_exact=True))
        found = []
        for location in self.narrow(main_locations(self.store, symbols))[: limit + 1]:
            same = self.subjects.symbols(location.id or "")
            callers = self._callers(same, direct=False)
            count = len(
                {each.id for each in callers if self.configuration in (None, *each.configs)}
            )
            description = describe(self.store, self.sources, location, same)
            found.append(description._replace(caller_count=count))
        return found

    def operator(self, name: str, backend: str | None = None) -> OperatorChain:
        """`name` is a Python name, an operator, a kernel, or a position in Python, YAML or C++."""
        steps, notes = self.subjects.linked.operator(name, backend)
        return OperatorChain(self.filter.apply(steps), notes)

    def search(self, text: str, limit: int) -> list[SymbolLocation]:
        """Gives more than `limit` results if there are more."""
        return search(self.store, text, limit, self.configuration, self.filter)

    def outline(self, file: str) -> list[SymbolLocation]:
        if (linked := files.find_linked(self.store, file)) and linked.path.endswith(".py"):
            return self.filter.apply(self.subjects.linked.outline(linked.path))
        found = files.outline(self.store, files.resolve_file(self.store, file).id)
        return self._with_signatures(self.narrow(found))

    def includers(self, file: str) -> list[SymbolLocation]:
        return self.narrow(files.includers(self.store, files.resolve_file(self.store, file)))

    def occurrences(self) -> Iterator[dict[str, object]]:
        return dump_occurrences(self.store)

    def status(self) -> IndexStatus:
        return read_status(self.store)

    def configurations(self) -> list[str]:
        return all_configurations(self.store)

    def changed_files(self) -> list[str]:
        """The files that were edited, removed or added since the last build."""
        return list(changed_files(self.store, with_python=False))

    def staleness_warning(self, with_python: bool = False) -> str | None:
        """Python files are checked if this snapshot has used them, or with `with_python`."""
        watcher = running_watcher(self.store.workspace)
        is_building = watcher or WantedNames(self.store.workspace).has_listener()
        next_step = "" if is_building else " Run `cindex build`."
        if pending := count_pending(self.store, self.configuration):
            return f"Units still to be parsed: {pending:,}. Answers may be old.{next_step}"
        if watcher:
            return "The watcher has work pending. Answers may be old." if watcher.is_busy else None
        changed = changed_files(self.store, with_python or self.subjects.has_read_python)
        if path := next(changed, None):
            name = self.store.workspace.relative(path)
            return f"{name} has changed since the last build. Answers may be old.{next_step}"
        return None

    def ask_build_for(self, symbol: str) -> str | None:
        """Asks a running build to parse the symbol's sources first. If it could, returns a note."""
        wanted = WantedNames(self.store.workspace)
        if not wanted.has_listener():
            return None
        if names.parse_position(symbol) or names.is_id(symbol):
            known = self.subjects.symbols_if_any(symbol)
            symbol = known[0].qualified_name if known else ""
        scope, name = names.split_name(symbol)
        if not name.removeprefix("~").isidentifier() or not wanted.add(scope + name):
            return None
        return f"The running build will now parse any pending sources that seem to define {name}."

    def unread_file_warning(self) -> str | None:
        """For an answer that a Python file or a schema with errors could have added to."""
        if not (unread := linked_files_with_errors(self.store)):
            return None
        first = f"{self.store.workspace.relative(unread[0].path)} ({unread[0].error})"
        if len(unread) == 1:
            return f"{first} could not be indexed."
        return f"{len(unread):,} files could not be indexed, such as {first}."

    def written_name(self, symbol: str) -> str | None:
        """The identifier that code would use for a symbol, even for one that is not indexed."""
        known = self.subjects.symbols_if_any(symbol)
        name = (known[0].name if known else names.split_name(symbol)[1]).removeprefix("~")
        return name if name.isidentifier() else None

    def refuse_positions_outside(self, texts: Iterable[str]) -> None:
        """Finding the symbol at a position reads the file."""
        for position in filter(None, map(names.parse_position, texts if self._is_confined else ())):
            with suppress(NothingFound):
                linked = files.find_linked(self.store, position.file)
                path = (linked or files.resolve_file(self.store, position.file)).path
                if not self.store.workspace.contains(os.path.realpath(path)):
                    raise CindexError(f"{path} is outside the checkout.", "Ask by name instead.")

    def narrow(self, results: list[SymbolLocation]) -> list[SymbolLocation]:
        if self.configuration is not None:
            results = [each for each in results if self.configuration in each.configs]
        return self.filter.apply(results)

    def _callers(self, symbols: list[Symbol], direct: bool) -> list[SymbolLocation]:
        found = calls.callers(self.store, [each.id for each in symbols], direct)
        if calls.may_be_linked(self.store, symbols, found):
            found += self.subjects.linked.python_callers(symbols)
        return found

    def _unclassified(self, references: list[SymbolLocation], access: int) -> list[SymbolLocation]:
        """The index does not tell reads from writes for locals and for Python."""
        marked = (each._replace(via=each.via or "possible") for each in references)
        return self.narrow(list(marked) if access else references)

    def _with_signatures(self, declarations: list[SymbolLocation]) -> list[SymbolLocation]:
        return [each._replace(signature=self.sources.signature(each)) for each in declarations]


@contextmanager
def open_snapshot(workspace: Workspace, configuration: str | None = None) -> Iterator[Snapshot]:
    with Store.reading(workspace) as store:
        yield Snapshot(store, configuration)

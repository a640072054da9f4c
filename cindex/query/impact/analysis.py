"""Puts together the answer of `cindex impact`."""

from collections.abc import Callable, Iterator
from itertools import chain, islice, starmap
from typing import TYPE_CHECKING

from cindex.model.symbols import FUNCTION_KINDS, SymbolID
from cindex.query.filters import ResultFilter
from cindex.query.impact.limits import MAX_BOUND_FUNCTIONS
from cindex.query.impact.native_tests import NativeTests
from cindex.query.impact.reach import Reach
from cindex.query.impact.result import Impact
from cindex.query.impact.targets import Targets
from cindex.query.impact.touched import Touched
from cindex.query.linked_symbols import linked_symbols
from cindex.query.relations import main_declarations
from cindex.query.results import SymbolLocation, declaration_locations, format_id
from cindex.query.source_text import SourceText
from cindex.store.database import Store
from cindex.store.files import find_file
from cindex.store.linked_files import has_python_files
from cindex.store.readers import VariantReaders
from cindex.store.units import all_configurations
from cindex.workspace.build_graph import read_build_graph

if TYPE_CHECKING:
    from cindex.query.impact.python_tests import PythonImpact, PythonReach

_SYMBOLS_BEFORE_FIRST_CHECK = 5000


class ImpactAnalysis:
    def __init__(
        self,
        store: Store,
        sources: SourceText,
        configuration: str | None,
        filter: ResultFilter,
        touched: Touched,
        new_python_reach: Callable[[], "PythonReach"],
    ) -> None:
        self._store, self._configuration, self._filter = store, configuration, filter
        self._touched, self._new_python_reach = touched, new_python_reach
        readers = VariantReaders.of(store)
        self._units = readers.sources_reading(touched.files, configuration)
        names = [configuration] if configuration else all_configurations(store)
        graphs = (read_build_graph(store.workspace.with_configuration(each)) for each in names)
        self._builds = [Targets(each) for each in graphs if each and each.targets]
        self._tests = NativeTests(store, sources, self._builds, configuration)
        self._linked = linked_symbols(store) if has_python_files(store) else None
        self._python: PythonImpact | None = None

        def is_built(variant: int) -> bool:
            return configuration in readers.configurations(variant)

        self._reach = Reach(store, touched.symbols, is_built if configuration else None)

    def run(self, limit: int) -> Impact:
        reach, touched, next_check = self._reach, self._touched, _SYMBOLS_BEFORE_FIRST_CHECK
        while not reach.is_finished:
            reach.add_level()
            if len(reach.kinds) > next_check:
                next_check = 2 * len(reach.kinds)
                if self._cannot_grow(limit):
                    break
        python = self._follow_into_python()
        if touched.may_affect_any_test:
            tests = self._tests.everything()
        else:
            tests = self._tests.select(reach, self._units, python.files if python else ())
        tests = self._tests.with_new_cases(tests, self._changed_since_indexed())
        cases = list(dict.fromkeys(each.name for each in tests.cases))
        python_tests, definitions = (python.tests, python.definitions) if python else ([], [])
        located = chain.from_iterable(starmap(self._locate, self._listed_symbols()))
        symbols = [*islice(located, limit + 1), *self._filter.apply(definitions)]
        symbols.sort(key=lambda each: (each.depth, *each[:3]))
        return Impact(
            symbols=symbols[:limit],
            is_cut=len(symbols) > limit,
            units=sorted(filter(self._filter.accepts_file, self._units)),
            targets=sorted({t for build in self._builds for t in build.containing(self._units)}),
            tests=list(dict.fromkeys([*tests.registered, *cases, *python_tests])),
            registered_tests=tests.registered,
            gtest_cases=cases,
            python_tests=python_tests,
            ctest_regex=tests.ctest_regex,
            gtest_filter=tests.gtest_filter,
            notes=list(self._notes(tests.runs_at_start_up)),
        )

    def _cannot_grow(self, limit: int) -> bool:
        """Whether the list of symbols is full, and every test is affected already."""
        if self._filter.has_globs or not any(islice(self._listed_symbols(), limit, None)):
            return False
        if self._linked is not None and len(self._bound_functions()) <= MAX_BOUND_FUNCTIONS:
            return False
        python = self._follow_into_python()
        selection = self._tests.select(self._reach, self._units, python.files if python else ())
        return self._tests.has_all_known(selection)

    def _changed_since_indexed(self) -> Iterator[str]:
        stored = (find_file(self._store, path) for path in self._touched.regions)
        yield from (each.path for each in stored if each and each.differs_from_disk())
        yield from self._touched.unknown_files

    def _bound_functions(self) -> dict[SymbolID, int]:
        """The affected functions that a link leads to, each with its depth."""
        reach, linked = self._reach, self._linked or set()
        depths = dict.fromkeys(linked.intersection(reach.overridden), len(reach.levels))
        for depth, level in enumerate(reach.levels):
            depths |= dict.fromkeys(linked.intersection(level), depth)
        return depths

    def _follow_into_python(self) -> "PythonImpact | None":
        if self._linked is not None and not self._python:
            python = self._new_python_reach()
            python.add_functions(self._bound_functions())
            python.add_touched(self._touched)
            python.add_classes(self._reach.kinds)
            self._python = python.finish()
        return self._python

    def _listed_symbols(self) -> Iterator[tuple[SymbolID, int, SymbolID]]:
        """Each with its depth and its parent. By default, only functions count as users."""
        kinds = self._filter.kinds
        for depth, level in enumerate(self._reach.levels):
            for symbol, used in level.items():
                if self._reach.kinds[symbol] in (kinds or FUNCTION_KINDS) or not (depth or kinds):
                    yield symbol, depth, used

    def _locate(self, symbol: SymbolID, depth: int, used: SymbolID) -> list[SymbolLocation]:
        declared = declaration_locations(self._store, main_declarations(self._store, symbol))
        built = [each for each in declared if self._configuration in (None, *each.configs)]
        parent = format_id(used) if used else None
        return [e._replace(depth=depth, parent=parent) for e in self._filter.apply(built)[:1]]

    def _notes(self, runs_at_start_up: bool) -> Iterator[str]:
        if unknown := self._touched.unknown_files:
            first = self._store.workspace.relative(unknown[0])
            files = f"{first} and {len(unknown) - 1:,} more" if unknown[1:] else first
            is_all = self._touched.may_affect_any_test
            result = "all tests are listed" if is_all else "that change is not followed"
            yield f"The index lacks {files}, so {result}."
        if self._units and not self._builds:
            yield "The last build recorded no targets, so none is listed."
        if runs_at_start_up and not self._builds:
            yield "The change may run at start-up, so it may affect more gtest cases."
        if self._touched.may_affect_any_test:
            return
        if self._python and self._python.is_cut_short:
            yield "The change reaches too much Python code to follow, so all its tests are listed."
        elif self._python and (operators := self._python.uncalled_operators):
            names = ", ".join(operators[:3]) + (", ..." if operators[3:] else "")
            yield f"No Python code calls {names}. A test that names it in a string is not listed."

"""Puts together the answer of `cindex impact`."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING

from cindex.base.report import pluralize
from cindex.model.symbols import SymbolID
from cindex.query.filters import ResultFilter
from cindex.query.impact.gtest import GtestCase, GtestCases
from cindex.query.impact.reach import Reach, reach_of
from cindex.query.impact.result import Impact
from cindex.query.impact.targets import Targets, is_affected
from cindex.query.impact.touched import Touched
from cindex.query.linked_symbols import linked_symbols
from cindex.query.relations import main_declarations
from cindex.query.results import SymbolLocation, declaration_locations, format_id
from cindex.query.source_text import SourceText
from cindex.store.database import FileID, Store
from cindex.store.files import find_file
from cindex.store.graph import defining_files, paths_of_files
from cindex.store.linked_files import has_python_files
from cindex.store.readers import VariantReaders
from cindex.store.symbols import symbols_named
from cindex.store.units import all_configurations, all_units
from cindex.workspace.build_graph import read_build_graph

if TYPE_CHECKING:
    from cindex.query.impact.python_tests import PythonImpact, PythonReach

_REGEX_ESCAPES = str.maketrans({each: f"\\{each}" for each in "^$.[]|()?+*\\"})
_MAX_CTEST_REGEX_LENGTH = 20_000  # CMake refuses an expression that compiles to 64 kB.


class ImpactAnalysis:
    def __init__(
        self, store: Store, sources: SourceText, configuration: str | None, filter: ResultFilter
    ) -> None:
        self._store, self._configuration, self._filter = store, configuration, filter
        self._readers, self._gtest = VariantReaders(store), GtestCases(store, sources)
        names = [configuration] if configuration else all_configurations(store)
        graphs = (read_build_graph(store.workspace.with_configuration(each)) for each in names)
        self._builds = [Targets(each) for each in graphs if each and each.targets]
        self._units_with_file = cache(self._find_units_with_file)
        self._notes: list[str] = []

    def run(
        self, touched: Touched, python_reach: Callable[[], "PythonReach"], limit: int
    ) -> Impact:
        configuration, configurations = self._configuration, self._readers.configurations
        is_built = (lambda each: configuration in configurations(each)) if configuration else None
        reach = reach_of(self._store, touched.symbols, is_built)
        units = self._units_reading(touched.files)
        python = self._follow_into_python(touched, reach, python_reach)
        tests, cases, patterns = self._tests(reach, units, python.files if python else set())
        targets = {each for build in self._builds for each in build.containing(units)}
        case_names = list(dict.fromkeys(each.name for each in cases))
        python_tests, definitions = (python.tests, python.definitions) if python else ([], [])
        symbols = self._locations(reach, definitions, limit)
        self._add_notes(touched, units)
        return Impact(
            *(symbols, len(reach.kinds) + len(definitions)),
            *(sorted(filter(self._filter.accepts_file, units)), sorted(targets)),
            list(dict.fromkeys([*tests, *case_names, *python_tests])),
            *(tests, case_names, python_tests),
            self._ctest_regex(patterns),
            ":".join(dict.fromkeys(each.filter for each in cases)),
            self._notes,
        )

    def _units_reading(self, files: Iterable[FileID]) -> set[str]:
        return self._readers.sources_reading(files, self._configuration)

    def _find_units_with_file(self, path: str) -> set[str]:
        return self._units_reading(each.id for each in [find_file(self._store, path)] if each)

    def _follow_into_python(
        self, touched: Touched, reach: Reach, python_reach: Callable[[], "PythonReach"]
    ) -> "PythonImpact | None":
        if not has_python_files(self._store):
            return None
        linked, python = linked_symbols(self._store), python_reach()
        depths = dict.fromkeys(linked.intersection(reach.overridden), len(reach.levels))
        for depth, level in enumerate(reach.levels):
            depths |= dict.fromkeys(linked.intersection(level), depth)
        python.add_regions(touched.regions)
        python.add_functions(depths)
        if (found := python.finish()).is_cut_short:
            self._notes.append(
                "The change reaches too much Python code to follow, so all Python tests are listed."
            )
        return found

    def _tests(
        self, reach: Reach, recompiled: set[str], scripts: set[str]
    ) -> tuple[list[str], list[GtestCase], list[str]]:
        """The registered tests, the gtest cases, and the regular expressions for CTest."""
        builds, store = self._builds, self._store
        if not self._gtest.files and not any(each.graph.tests for each in builds):
            return [], [], []
        mains = {each.id for each in symbols_named(store, "main") if not each.scope}
        entry_points = reach.unused_variables | mains.intersection(reach.kinds)
        always_run = self._units_reading(defining_files(store, entry_points))
        indexed = {each.key.path for each in all_units(store) if each.parse and not each.has_errors}
        # Nothing tells what a program calls in a source that is not indexed, or that has errors.
        everywhere = [
            build.containing(always_run)
            | (build.containing(recompiled) & build.with_other_sources(indexed))
            for build in builds
        ]
        programs = {  # By file and build, the targets that have the file's gtest cases.
            path: [build.containing(self._units_with_file(path)) for build in builds]
            for path in self._gtest.files
        }
        whole_files = {
            path
            for path, targets in programs.items()
            if any(map(set.intersection, targets, everywhere))
            or self._units_with_file(path) & always_run
        }
        cases = self._gtest.affected(reach.kinds, whole_files)
        if always_run and self._gtest.files and not builds:
            self._notes.append("The change may run at start-up, so it may affect more gtest cases.")
        reached = recompiled.union(paths_of_files(store, defining_files(store, reach.kinds)))
        names, patterns = set[str](), list[str]()
        for number, build in enumerate(builds):
            by_target: dict[str, list[GtestCase]] = defaultdict(list)
            by_target.update((t, []) for targets in programs.values() for t in targets[number])
            for case in cases:
                for target in programs[case.file][number]:
                    by_target[target].append(case)
            somewhere = build.compiling(reached)
            names.update(
                test.name
                for test in build.graph.tests
                if is_affected(test, everywhere[number], somewhere, by_target)
                or not scripts.isdisjoint(test.scripts)
            )
            discovered = (by_target.get(each, ()) for each in build.graph.discovering_targets)
            patterns += [case.ctest_pattern for each in discovered for case in each]
        tests = sorted(names)
        return tests, cases, [f"^{each.translate(_REGEX_ESCAPES)}$" for each in tests] + patterns

    def _ctest_regex(self, patterns: list[str]) -> str:
        """Has no groups, as CMake allows only a few. An empty expression would select all."""
        regex = "|".join(dict.fromkeys(patterns)) or "^$"
        return regex if len(regex) <= _MAX_CTEST_REGEX_LENGTH else "."

    def _locations(
        self, reach: Reach, python: list[SymbolLocation], limit: int
    ) -> list[SymbolLocation]:
        found: list[SymbolLocation] = []
        for depth, level in enumerate(reach.levels):
            wanted = (each for each in level if self._filter.accepts_kind(reach.kinds[each]))
            located: list[SymbolLocation] = []
            for symbol in wanted:
                if len(found) + len(located) > limit:
                    break
                located += self._locate(symbol, depth, level[symbol])
            found += sorted(located, key=lambda each: each[:3])
        found = sorted(found + self._filter.apply(python), key=lambda each: each.depth or 0)
        if len(found) > limit:
            nearest = pluralize(limit, "symbol")
            self._notes.append(f"Only the nearest {nearest} are listed. `--limit` lists more.")
        return found[:limit]

    def _locate(self, symbol: SymbolID, depth: int, used: SymbolID) -> list[SymbolLocation]:
        declared = declaration_locations(self._store, main_declarations(self._store, symbol))
        built = [e for e in declared if not self._configuration or self._configuration in e.configs]
        parent = format_id(used) if used else None
        return [e._replace(depth=depth, parent=parent) for e in self._filter.apply(built)[:1]]

    def _add_notes(self, touched: Touched, units: set[str]) -> None:
        if unknown := touched.unknown_files:
            first = self._store.workspace.relative(unknown[0])
            files = f"{first} and {len(unknown) - 1:,} more" if unknown[1:] else first
            self._notes.append(f"The index lacks {files}, so that change is not followed.")
        if units and not self._builds:
            self._notes.append("The last build recorded no targets, so none is listed.")

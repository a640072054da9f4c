"""Finds GoogleTest's test cases. `TEST(Suite, Name)` defines `Suite_Name_Test::TestBody`."""

import re
from collections.abc import Collection, Container, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from cindex.model.symbols import DEFINITION, Occurrence, Symbol, SymbolID
from cindex.query.source_text import SourceText
from cindex.store.database import Store
from cindex.store.graph import related_pairs
from cindex.store.symbols import declarations_of, symbols_by_id, symbols_named

GTEST_NAMESPACE = "testing::"

_MACRO_CALL = re.compile(r"(\w+)\s*\(\s*(\w+)\s*,\s*(\w+)")
_CASE = re.compile(r"^\s*((?:TYPED_)?TEST(?:_[FP])?)\s*\(\s*(\w+)\s*,\s*(\w+)", re.MULTILINE)
_PLAIN_MACROS = ("TEST", "TEST_F", "GTEST_TEST", "GTEST_TEST_F")
_FIXTURE_METHODS = tuple(
    f"{step}{scope}" for step in ("SetUp", "TearDown") for scope in ("", "TestSuite", "TestCase")
)


class GtestCase(NamedTuple):
    suite: str
    test: str
    file: str
    is_plain: bool
    """False if its name gets a prefix or a suffix for each parameter or type."""

    @property
    def name(self) -> str:
        return f"{self.suite}.{self.test}"

    @property
    def filter(self) -> str:
        """A pattern for `--gtest_filter`."""
        return self.name if self.is_plain else f"*{self.suite}*.{self.test}*"

    @property
    def ctest_pattern(self) -> str:
        """Matches the names that `gtest_discover_tests` gives the case, with any prefix."""
        if self.is_plain:
            return rf"{self.suite}\.{self.test}$"
        return rf"{self.suite}[^.]*\.{self.test}"

    def may_match(self, gtest_filter: str) -> bool:
        """Ignores the patterns that exclude tests."""
        patterns = (gtest_filter.partition("-")[0] or "*").split(":")
        if not self.is_plain:  # Keep only what the pattern says of the suite and of the test.
            patterns = [re.sub(r"^[^./]*/(?![\d*]+\.)|/[^./]*", "", each) for each in patterns]
        return any(fnmatchcase(self.name, each) for each in patterns)


class GtestCases:
    def __init__(self, store: Store, sources: SourceText) -> None:
        self._store, self._sources = store, sources
        self._definitions = [
            (body, each)
            for body in symbols_named(store, "TestBody")
            for each in declarations_of(store, body.id)
            if each.role & DEFINITION and not body.scope.startswith(GTEST_NAMESPACE)
        ]
        self.files = {each.file for _, each in self._definitions}

    @cached_property
    def all(self) -> set[GtestCase]:
        return {self._case(*each) for each in self._definitions}

    def not_indexed(self, changed: Iterable[str]) -> list[GtestCase]:
        """The cases that these files have gained since they were indexed."""
        known = {each.name for each in self.all}
        return [
            GtestCase(suite, test, path, macro in _PLAIN_MACROS)
            for path in changed
            for macro, suite, test in _CASE.findall(
                b"\n".join(self._sources.lines(path)).decode("latin-1")
            )
            if f"{suite}.{test}" not in known
        ]

    def affected(
        self, reached: Container[SymbolID], whole_files: Container[str]
    ) -> list[GtestCase]:
        """The cases whose body or fixture is reached, and all those in `whole_files`."""
        classes = {each.container for _, each in self._definitions}
        pairs = related_pairs(self._store, "base", classes)
        fixtures = set(self._reached_fixtures({base for _, base in pairs}, reached))
        with_fixture = {test for test, base in pairs if base in fixtures}
        found = {
            self._case(body, each)
            for body, each in self._definitions
            if body.id in reached or each.container in with_fixture or each.file in whole_files
        }
        return sorted(found)

    def _reached_fixtures(
        self, classes: Collection[SymbolID], reached: Container[SymbolID]
    ) -> Iterator[SymbolID]:
        """GoogleTest itself calls a fixture's constructor, its destructor and `SetUp`."""
        named = (each for name in _FIXTURE_METHODS for each in symbols_named(self._store, name))
        scopes = {each.scope for each in named if each.id in reached}
        for id, fixture in symbols_by_id(self._store, classes).items():
            special = (fixture.name, f"~{fixture.name}")
            named = (each for name in special for each in symbols_named(self._store, name))
            own = scopes.union(each.scope for each in named if each.id in reached)
            if f"{fixture.qualified_name}::" in own:
                yield id

    def _case(self, body: Symbol, definition: Occurrence) -> GtestCase:
        """Only the source tells which underscore of the class's name follows the suite."""
        lines = range(definition.line, definition.line + 4)
        text = " ".join(self._sources.line(definition.file, each) for each in lines)
        record = body.scope.removesuffix("::").rpartition("::")[2]
        for macro, suite, test in _MACRO_CALL.findall(text):
            if record in (f"{suite}_{test}_Test", test):
                return GtestCase(suite, test, definition.file, macro in _PLAIN_MACROS)
        # A macro of the project's has made the names. These two parts are certain.
        parts = record.removesuffix("_Test").split("_")
        test = parts[1] if len(parts) == 2 else ""
        return GtestCase(parts[0], test, definition.file, is_plain=False)

"""Follows a change through bindings, operators and Python code, to the tests that pytest runs."""

import os
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from cindex.model.links import split_node
from cindex.model.python_facts import DEFINITION_KINDS
from cindex.model.symbols import SymbolID
from cindex.query.impact.limits import MAX_BOUND_FUNCTIONS, MAX_LIBRARY_DEFINITIONS
from cindex.query.impact.touched import WHOLE_FILE, LineRange, Touched
from cindex.query.operators.context import LinkContext
from cindex.query.python.code import ResolvedUse
from cindex.query.python.queries import as_definition, uses_of_links, uses_of_objects
from cindex.query.python.resolver import PythonObject
from cindex.query.results import SymbolLocation, format_id
from cindex.store.graph import scopes_of
from cindex.store.linked_files import python_files_with
from cindex.store.links import (
    StoredLink,
    bound_classes,
    last_line_with_operator,
    links_between_lines,
)
from cindex.store.python_names import StoredName
from cindex.store.symbols import symbols_by_id

_MEMBER_KINDS = ("constructor", "destructor", "method", "conversion", "field")


class PythonImpact(NamedTuple):
    definitions: list[SymbolLocation]
    tests: list[str]
    """pytest's node IDs, from the root of the checkout."""
    files: set[str]
    is_cut_short: bool
    uncalled_operators: list[str]
    """No Python code calls these, but some may name them in a string."""


class PythonReach:
    def __init__(self, context: LinkContext) -> None:
        self._context, self._code = context, context.python
        self._reached: dict[StoredName, tuple[int, SymbolID]] = {}
        """Each definition, with its distance from the change and with a symbol that it uses."""
        self._pending: deque[StoredName] = deque()
        self._tests: set[tuple[str, ...]] = set()
        self._is_cut_short = False
        self._uncalled: list[str] = []

    def add_functions(self, depths: Mapping[SymbolID, int]) -> None:
        """Adds the Python code that uses these C++ functions through links."""
        if len(depths) > MAX_BOUND_FUNCTIONS:
            self._is_cut_short = True
            return
        graph, functions = self._context.graph, symbols_by_id(self._context.store, depths)
        for id in sorted(functions, key=depths.__getitem__):
            nodes = f"symbol:{id}", f"function:{functions[id].qualified_name}"
            self._add_links([e for node in nodes for e in graph.incoming(node)], depths[id] + 1, id)

    def add_classes(self, reached: Mapping[SymbolID, str]) -> None:
        """Adds the users of a bound class with an affected member. Constructors, fields and
        operators have no links, and a method is often called on a value of unknown class."""
        store = self._context.store
        if self._is_cut_short or not (bound := bound_classes(store)):
            return
        members = (id for id, kind in reached.items() if kind in _MEMBER_KINDS)
        classes = {record for record, _ in scopes_of(store, members)}
        for path, line, record in bound:
            if record in classes or record in reached:
                links = self._context.graph.expand(links_between_lines(store, path, line, line))
                uses = uses_of_links(self._context, [e for e in links if e.role == "class"])
                self._add_uses(uses, 1, record)

    def add_touched(self, touched: Touched) -> None:
        """Adds the changed Python code, and the users of changed bindings and schemas."""
        names = touched.removed_names | self._imports_in_whole_files(touched.regions)
        self._is_cut_short |= touched.may_affect_any_test
        self._is_cut_short |= "*" in names or len(names) > MAX_BOUND_FUNCTIONS
        new_files = (each for each in touched.unknown_files if each.endswith(".py"))
        self._tests.update(
            (each,) for each in new_files if _is_test_file(each) and os.path.isfile(each)
        )
        self._add_regions(touched.regions)
        if names and not self._is_cut_short:
            self._add_uses(((use, None) for use in self._code.uses_of(names, lambda _: True)), 1, 0)

    def _imports_in_whole_files(self, regions: Mapping[str, list[LineRange]]) -> set[str]:
        """A package exports what its `__init__.py` imports."""
        packages = (p for p in regions if p.endswith("/__init__.py") and WHOLE_FILE in regions[p])
        names = (each for path in packages for each in self._code.names_in_file(path))
        return {each.name.rpartition(".")[2] for each in names if each.kind == "import"}

    def _add_regions(self, regions: Mapping[str, list[LineRange]]) -> None:
        store = self._context.store
        for path, ranges in regions.items():
            for first, last in set(ranges):
                if path.endswith(".py"):
                    self._add_changed_lines(path, first, last)
                if path.endswith(".py") or self._is_cut_short:
                    continue
                if path.endswith((".yaml", ".yml")):
                    first = last_line_with_operator(store, path, int(first))
                links = self._context.graph.expand(links_between_lines(store, path, first, last))
                if len({each.source for each in links}) > MAX_BOUND_FUNCTIONS:
                    self._is_cut_short = True
                else:
                    self._add_links([each for each in links if each.role != "scope"], 1, 0)

    def add_objects(self, objects: list[PythonObject]) -> None:
        for each in objects:
            if definition := each.alias or each.definition:
                self._add_changed_lines(definition.path, *_lines_of(definition), around=definition)
            else:
                self._add_uses(uses_of_objects(self._context, [each]), 1, 0)

    def finish(self) -> PythonImpact:
        """Follows what was added to its users."""
        in_libraries = 0
        while self._pending and not self._is_cut_short:
            self._follow(definition := self._pending.popleft())
            in_libraries += not _is_test_file(definition.path)
            self._is_cut_short = in_libraries > MAX_LIBRARY_DEFINITIONS
        if self._is_cut_short:
            self._add_files_below(str(self._context.store.workspace.root))
        tests = [e for e in self._tests if not any(e[:n] in self._tests for n in range(1, len(e)))]
        relative = self._context.store.workspace.relative
        return PythonImpact(
            [self._location(each) for each in self._reached],
            sorted("::".join((relative(path), *rest)) for path, *rest in tests),
            {each[0] for each in tests} | {each.path for each in self._reached},
            self._is_cut_short,
            list(dict.fromkeys(self._uncalled)),
        )

    def _add(self, definition: StoredName, depth: int, used: SymbolID) -> None:
        if definition not in self._reached:
            self._reached[definition] = depth, used
            self._pending.append(definition)

    def _add_changed_lines(
        self, path: str, first: float, last: float, around: StoredName | None = None
    ) -> None:
        """Code outside any function can change all of its class or module."""
        around = around or self._innermost(path, first if first == last else 0)
        for each in self._definitions_in(path):
            start, end = _lines_of(around)
            if around.kind == "module" or (each.kind != "module" and start <= each.line <= end):
                self._add(each, 0, 0)

    def _add_links(self, links: Collection[StoredLink], depth: int, used: SymbolID) -> None:
        reverse = self._context.reverse
        origins = reverse.of_links(links)
        for operator in origins.operators:  # The list grows: an operator's gradient runs after it.
            incoming = self._context.graph.incoming(operator)
            forward = (each.source for each in incoming if each.role == "backward")
            found = (each for node in forward for each in reverse.operators_of(node))
            origins.operators.extend(sorted(set(found).difference(origins.operators)))
        uses = uses_of_links(self._context, reverse.python_links(origins))
        if not self._add_uses(uses, depth, used):
            self._uncalled += [split_node(each)[1] for each in origins.operators[:1]]

    def _add_uses(
        self, uses: Iterable[tuple[ResolvedUse, object]], depth: int, used: SymbolID
    ) -> bool:
        """Returns whether there was any use other than an import."""
        found = [(use.path, self._user_at(use)) for use, _ in uses]
        using_files = {path for path, user in found if user}
        for path, user in found:
            if user:
                self._add(user, depth, used)
            elif path not in using_files and _is_for_pytest(path):  # It may import a fixture.
                self._add(self._innermost(path, 0), depth, used)
        return bool(using_files)

    def _user_at(self, use: ResolvedUse) -> StoredName | None:
        """A base class and an assigned value count for the definition that they are part of."""
        container, line = self._code.container_of(use), use.position.line
        if container.kind != "module":
            return container
        statements = self._code.names_in_file(use.path)
        imports = (each for each in statements if each.kind == "import")
        if any(each.range.start_line <= line <= each.range.end_line for each in imports):
            return None
        return self._innermost(use.path, line)

    def _follow(self, definition: StoredName) -> None:
        depth, symbol = self._reached[definition][0] + 1, definition.symbol or 0
        owner, is_in_test = self._class_of(definition), _is_test_file(definition.path)
        name = definition.name.rpartition(".")[2]
        if os.path.basename(definition.path) == "conftest.py":
            self._add_files_below(os.path.dirname(definition.path))
        if is_in_test and name.startswith("test") and definition.kind in ("function", "method"):
            self._tests.add(self._node(definition))
            if owner:  # Its subclasses inherit the test.
                self._add_uses(self._uses_of(owner), depth, symbol)
        elif owner:  # A method is often called on a value whose class is not known.
            self._add_uses(self._uses_of(definition), depth, symbol)
            self._add(owner, depth, symbol)
        elif definition.kind == "module":
            self._tests.update([(definition.path,)] if is_in_test else [])
        else:
            is_used = self._add_uses(self._uses_of(definition), depth, symbol)
            if is_in_test and self._has_tests(definition):
                self._tests.add(self._node(definition))
            elif is_in_test and (not is_used or name.startswith("Test")):  # It may be a fixture.
                self._tests.add((definition.path,))

    def _uses_of(self, definition: StoredName) -> Iterator[tuple[ResolvedUse, object]]:
        return uses_of_objects(self._context, self._code.objects_of(definition))

    def _definitions_in(self, path: str) -> list[StoredName]:
        return [each for each in self._code.names_in_file(path) if each.kind in DEFINITION_KINDS]

    def _innermost(self, path: str, line: float) -> StoredName:
        defined = self._definitions_in(path)
        around = (e for e in defined if e.kind == "module" or _contains(_lines_of(e), line))
        return max(around, key=lambda each: (each.kind != "module", each.line))

    def _class_of(self, member: StoredName) -> StoredName | None:
        name = member.name.rpartition(".")[0]
        classes = (each for each in self._code.names_in_file(member.path) if each.kind == "class")
        return next((each for each in classes if each.name == name), None)

    def _has_tests(self, record: StoredName) -> bool:
        methods = (each for each in self._code.names_in_file(record.path) if each.kind == "method")
        return any(each.name.startswith(f"{record.name}.test") for each in methods)

    def _node(self, test: StoredName) -> tuple[str, ...]:
        module = self._innermost(test.path, 0)
        return test.path, *test.name.removeprefix(f"{module.name}.").split(".")

    def _add_files_below(self, directory: str) -> None:
        paths = python_files_with(self._context.store, "test")
        self._tests.update(
            (p,) for p in paths if p.startswith(f"{directory}/") and _is_test_file(p)
        )

    def _location(self, definition: StoredName) -> SymbolLocation:
        depth, used = self._reached[definition]
        location = as_definition(self._context.steps.at_python(definition))
        return location._replace(depth=depth, parent=format_id(used) if used else None)


def _is_test_file(path: str) -> bool:
    """By pytest's default patterns."""
    name = path.rpartition("/")[2]
    return name.startswith("test_") or name.endswith("_test.py")


def _is_for_pytest(path: str) -> bool:
    return _is_test_file(path) or path.endswith("/conftest.py")


def _lines_of(definition: StoredName) -> LineRange:
    return definition.range.start_line, definition.range.end_line


def _contains(lines: LineRange, line: float) -> bool:
    return lines[0] <= line <= lines[1]

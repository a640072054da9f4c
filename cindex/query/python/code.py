"""Finds the Python objects that a name or a position stands for, and the uses of those objects."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

from cindex.model.operator_rules import OperatorRules
from cindex.model.python_facts import CALL_RESULT, DEFINITION_KINDS, PythonUse
from cindex.query.python.resolver import PythonObject, PythonResolver
from cindex.store import python_names
from cindex.store.database import Store
from cindex.store.python_names import StoredName, StoredUses


class ResolvedUse(NamedTuple):
    path: str
    position: PythonUse
    name: str
    """As it is stored, before imports are followed."""
    objects: list[PythonObject]


class PythonCode:
    def __init__(self, store: Store, rules: OperatorRules) -> None:
        self._store, self._rules = store, rules
        self.resolver = PythonResolver(store, rules)
        self.names_in_file = cache(partial(python_names.names_in_file, store))
        self._uses_in_file = cache(self._read_uses)
        self._uses_by_objects = cache(self._group_uses)
        self._containers = cache(self._containers_by_line)

    def definitions_ending_with(self, name: str) -> list[PythonObject]:
        same_key = python_names.names_with_key(self._store, name.rpartition(".")[2])
        defined = (each for each in same_key if each.kind in DEFINITION_KINDS)
        matching = [each for each in defined if f".{each.name}".endswith(f".{name}")]
        return [found for each in matching for found in self.objects_of(each)]

    def objects_of(self, definition: StoredName) -> list[PythonObject]:
        """An assignment also stands for its value."""
        if not definition.target:
            return [PythonObject(definition.name, definition)]
        values = self.resolver.resolve(definition.target, os.path.dirname(definition.path))
        aliased = [each._replace(alias=definition) for each in values]
        return aliased or [PythonObject(definition.name, definition)]

    def defined_at(self, path: str, line: int, column: int) -> list[PythonObject]:
        on_line = (each for each in self.names_in_file(path) if each.line == line and each.symbol)
        at = (each for each in on_line if each.kind != "module" and _covers(each, column))
        return [found for each in at for found in self.objects_of(each)]

    def defined_around(self, path: str, line: int) -> list[PythonObject]:
        """What a line defines, or else the innermost function, class or module around it."""
        defined = [each for each in self.names_in_file(path) if each.kind in DEFINITION_KINDS]
        on_line = [each for each in defined if each.line == line and each.kind != "module"]
        around = [e for e in defined if e.range.start_line <= line <= e.range.end_line]
        innermost = sorted(around, key=lambda each: (each.kind != "module", each.line))[-1:]
        return [found for each in on_line or innermost for found in self.objects_of(each)]

    def uses_at(self, path: str, line: int, column: int) -> list[ResolvedUse]:
        """The uses whose name starts nearest before the column. The caller checks its length."""
        before = self._select(path, lambda use: use.line == line and use.column <= column)
        nearest = max((each.position.column for each in before), default=0)
        return [each for each in before if each.position.column == nearest]

    def uses_in(self, function: PythonObject) -> list[ResolvedUse]:
        """In a method that was found in a subclass, `self` is an instance of that subclass."""
        if not (definition := function.definition):
            return []
        line = 0 if definition.kind == "module" else definition.line
        uses = self._select(definition.path, lambda use: use.container_line == line)
        if not (receiver := function.receiver):
            return uses
        on_self = f"{definition.name.rpartition('.')[0]}.{CALL_RESULT}."
        instance = [PythonObject(receiver.name, receiver, is_instance=True)]
        return [
            use._replace(objects=self.resolver.attributes(instance, rest.split(".")))
            if (rest := use.name.removeprefix(on_self)) != use.name
            else use
            for use in uses
        ]

    def uses_of(
        self, names: Iterable[str], is_wanted: Callable[[list[PythonObject]], object]
    ) -> Iterator[ResolvedUse]:
        """Looks at the uses that end as one of `names` does, or as one of their aliases does."""
        for key in self._keys_with_aliases({name.rpartition(".")[2] for name in names}):
            for objects, group in self._uses_by_objects(key).items():
                for uses in group if is_wanted([*objects]) else ():
                    for position in uses.positions():
                        yield ResolvedUse(uses.path, position, uses.name, [*objects])

    def container_of(self, use: ResolvedUse) -> StoredName:
        containers = self._containers(use.path)
        return containers.get(use.position.container_line) or containers[0]

    def _group_uses(self, key: str) -> dict[tuple[PythonObject, ...], list[StoredUses]]:
        groups = defaultdict(list)
        for uses in python_names.uses_with_key(self._store, key):
            groups[tuple(self._resolve(uses))].append(uses)
        return groups

    def _containers_by_line(self, path: str) -> dict[int, StoredName]:
        return {
            0 if each.kind == "module" else each.line: each
            for each in self.names_in_file(path)
            if each.kind in ("module", "class", "function", "method")
        }

    def _select(self, path: str, is_wanted: Callable[[PythonUse], bool]) -> list[ResolvedUse]:
        return [
            ResolvedUse(path, position, uses.name, self._resolve(uses))
            for position, uses in self._uses_in_file(path)
            if is_wanted(position)
        ]

    def _read_uses(self, path: str) -> list[tuple[PythonUse, StoredUses]]:
        in_file = python_names.uses_in_file(self._store, path)
        return sorted((position, uses) for uses in in_file for position in uses.positions())

    def _resolve(self, uses: StoredUses) -> list[PythonObject]:
        return self.resolver.resolve(uses.name, os.path.dirname(uses.path))

    def _keys_with_aliases(self, keys: set[str]) -> list[str]:
        found = sorted(keys)
        for key in found:  # The list grows during the loop.
            aliases = set(python_names.keys_of_aliases(self._store, key))
            aliases.update(name for name, to in self._rules.method_aliases.items() if key in to)
            found += sorted(aliases - {*found, CALL_RESULT})
        return found


def _covers(definition: StoredName, column: int) -> bool:
    return 0 <= column - definition.column < len(definition.name.rpartition(".")[2].encode())

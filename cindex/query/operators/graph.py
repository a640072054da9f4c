"""Looks up links by their ends, with the names of their scopes filled in."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from cindex.model.links import UNKNOWN_SCOPE, node_key, split_node
from cindex.model.operator_rules import OperatorRules, fill
from cindex.model.symbols import Symbol
from cindex.query.names import with_redeclarations
from cindex.query.python.resolver import LOADED_MODULE, PythonObject, PythonResolver
from cindex.query.results import Via
from cindex.store import links
from cindex.store.database import Store
from cindex.store.links import StoredLink
from cindex.store.readers import VariantReaders
from cindex.store.symbols import symbols_by_id

_SCOPE = re.compile(r"@(-?\d{1,19})")


class _ScopeName(NamedTuple):
    name: str
    backend: str = ""
    outermost: str = ""


NativeLinks = dict[StoredLink, Via | None]
"""The links from a Python name. The value is `name` for one whose module is not certain."""


class LinkGraph:
    def __init__(
        self,
        store: Store,
        rules: OperatorRules,
        python: PythonResolver,
        readers: VariantReaders,
        configuration: str | None,
    ) -> None:
        """With a `configuration`, the links that only others compile are left out."""
        self._store, self._rules, self._python = store, rules, python
        self._configuration, self._readers = configuration, readers
        self._scopes: dict[str, list[_ScopeName]] = {}
        self._links_of_name = cache(self._find_links_of_name)
        self._by_ending = cache(self._group_by_ending)
        self.with_source_key = cache(
            lambda key: self.expand(links.links_with_source_key(store, key))
        )
        self._with_target_key = cache(
            lambda key: self.expand(links.links_with_target_key(store, key))
        )

    def outgoing(self, node: str) -> list[StoredLink]:
        return [each for each in self.with_source_key(node_key(node)) if each.source == node]

    def incoming(self, node: str) -> list[StoredLink]:
        return [each for each in self._with_target_key(node_key(node)) if each.target == node]

    def from_python(self, objects: Iterable[PythonObject]) -> NativeLinks:
        """The bindings and operators of those objects that native code may provide."""
        found: NativeLinks = {}
        for each in (each for each in objects if not each.definition):
            name = f"{each.name}.__call__" if each.is_instance else each.name
            for link, via in self._links_of_name(name):
                found[link] = found.get(link, via) and via
        certain = [link for link, via in found.items() if not via]
        # Extension modules in different packages can have the same name, such as `_C`.
        is_ambiguous = len({each.module for each in certain if each.role == "binding"} - {""}) > 1
        return dict.fromkeys(certain, "name" if is_ambiguous else None) or found

    def _find_links_of_name(self, name: str) -> list[tuple[StoredLink, Via | None]]:
        """C++ code seldom tells the package of its module, and not always the module itself."""
        parts = name.split(".")
        package, by_ending = parts[0], self._by_ending(parts[-1])
        is_own = self._python.is_in_checkout(package)
        is_foreign = package in self._rules.packages or package in sys.stdlib_module_names
        found: list[tuple[StoredLink, Via | None]] = []
        for start in range(len(parts) if is_own or not is_foreign else 1):
            ending = ".".join(parts[start:])
            for link in by_ending.get(ending, ()):
                bound = split_node(link.source)[1]
                if bound == ending:
                    found.append((link, None if is_own or not start else "name"))
                elif start and (bound.startswith(UNKNOWN_SCOPE) or package == LOADED_MODULE):
                    found.append((link, "name"))
        return found

    def _group_by_ending(self, key: str) -> dict[str, list[StoredLink]]:
        """Each link from Python is under its name, and under its name without the module."""
        groups = defaultdict(list)
        for link in self.with_source_key(key):
            kind, bound = split_node(link.source)
            for ending in (bound, bound.partition(".")[2]) if kind == "python" else ():
                groups[ending].append(link)
        return groups

    def expand(self, stored: Iterable[StoredLink]) -> list[StoredLink]:
        """Replaces each scope. A function that fills two modules gives each link twice."""
        return [each for link in filter(self._is_built, stored) for each in self._expand_link(link)]

    def _is_built(self, link: StoredLink) -> bool:
        if not (self._configuration and link.variant):
            return True
        return self._configuration in self._readers.configurations(link.variant)

    def _expand_link(self, link: StoredLink) -> Iterator[StoredLink]:
        if link.role == "scope" or not (scope := _SCOPE.search(link.source)):
            yield link
            return
        for name, backend, outermost in self._scope_names(scope[0]):
            source, target = (each.replace(scope[0], name) for each in (link.source, link.target))
            backend = backend or link.backend  # A library with a backend allows no other.
            yield link._replace(source=source, target=target, backend=backend, module=outermost)

    def _scope_names(self, scope: str) -> list[_ScopeName]:
        """The names of a scope such as `@123`."""
        if (names := self._scopes.get(scope)) is None:
            self._scopes[scope] = []  # A function can pass its module to itself.
            symbols = list(symbols_by_id(self._store, [int(scope[1:])]).values())
            declared = (f"@{each.id}" for each in with_redeclarations(self._store, symbols))
            names = self._from_rules(scope, symbols) or self._from_links({scope, *declared})
            names = self._scopes[scope] = names or [_ScopeName(UNKNOWN_SCOPE)]
        return names

    def _from_rules(self, scope: str, symbols: list[Symbol]) -> list[_ScopeName]:
        names = (
            fill(template, {str(n): text for n, text in enumerate(found.groups(), 1)})
            for symbol in symbols
            for pattern, template in self._rules.scopes.items()
            if (found := re.fullmatch(pattern, symbol.qualified_name))
        )
        return [_outermost(each, "", scope) for each in names]

    def _from_links(self, scopes: set[str]) -> list[_ScopeName]:
        names = []
        for scope in scopes:
            for link in self.outgoing(f"scope:{scope}"):
                name = split_node(link.target)[1]
                if outer := _SCOPE.match(name):
                    rest = name[outer.end() :]
                    names += [e._replace(name=e.name + rest) for e in self._scope_names(outer[0])]
                else:
                    names.append(_outermost(name, link.backend, scope))
        return sorted(set(names))


def _outermost(name: str, backend: str, scope: str) -> _ScopeName:
    """A name with its package is unique, however many tables fill it."""
    return _ScopeName(name, backend, "" if "." in name else scope)

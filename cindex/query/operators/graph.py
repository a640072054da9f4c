"""Looks up links by their ends, with the names of their scopes filled in."""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache

from cindex.model.links import UNKNOWN_SCOPE, node_key, split_node
from cindex.model.operator_rules import OperatorRules, fill
from cindex.query.python.resolver import LOADED_MODULE, PythonObject
from cindex.query.results import Via
from cindex.store import links
from cindex.store.database import Store
from cindex.store.links import StoredLink
from cindex.store.python_names import bindings_of_name
from cindex.store.symbols import symbols_by_id

_SCOPE = re.compile(r"@(-?\d{1,19})")
_UNKNOWN = [(UNKNOWN_SCOPE, "")]

NativeLinks = dict[StoredLink, Via | None]
"""The links from a Python name. The value is `name` if only the end of the name matches."""


class LinkGraph:
    def __init__(self, store: Store, rules: OperatorRules) -> None:
        self._store, self._rules = store, rules
        self._scopes: dict[str, list[tuple[str, str]]] = {}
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
        for name in (each.name for each in objects if not each.definition):
            for link in self.with_source_key(name.rpartition(".")[2]):
                kind, bound = split_node(link.source)
                if kind == "python" and f".{name}".endswith(f".{bound}"):
                    found[link] = None
                elif kind == "python" and self._may_be(name, bound):
                    found.setdefault(link, "name")
        certain: NativeLinks = {link: via for link, via in found.items() if not via}
        return certain or found

    def _may_be(self, name: str, bound: str) -> bool:
        """Whether the names agree apart from a module that one of them does not tell."""
        package, (module, _, rest) = name.partition(".")[0], bound.partition(".")
        if module != UNKNOWN_SCOPE and package != LOADED_MODULE:
            return False
        return name.endswith(f".{rest}") and not self._is_installed_package(package)

    def _is_installed_package(self, name: str) -> bool:
        is_known = name in self._rules.packages or name in sys.stdlib_module_names
        return is_known and not bindings_of_name(self._store, name)

    def expand(self, stored: Iterable[StoredLink]) -> list[StoredLink]:
        """Replaces each scope. A function that fills two modules gives each link twice."""
        return [each for link in stored for each in self._expand_link(link)]

    def _expand_link(self, link: StoredLink) -> Iterator[StoredLink]:
        if link.role == "scope" or not (scope := _SCOPE.search(link.source)):
            yield link
            return
        for name, backend in self._scope_names(scope[0]):
            source, target = (each.replace(scope[0], name) for each in (link.source, link.target))
            yield link._replace(source=source, target=target, backend=link.backend or backend)

    def _scope_names(self, scope: str) -> list[tuple[str, str]]:
        """The names of a scope such as `@123`, each with its backend."""
        if (names := self._scopes.get(scope)) is None:
            self._scopes[scope] = []  # A function can pass its module to itself.
            names = self._scopes[scope] = self._named(scope) or self._passed(scope) or _UNKNOWN
        return names

    def _named(self, scope: str) -> list[tuple[str, str]]:
        symbols = symbols_by_id(self._store, [int(scope[1:])]).values()
        return [
            (fill(template, {str(n): text for n, text in enumerate(found.groups(), 1)}), "")
            for symbol in symbols
            for pattern, template in self._rules.scopes.items()
            if (found := re.fullmatch(pattern, symbol.qualified_name))
        ]

    def _passed(self, scope: str) -> list[tuple[str, str]]:
        names = []
        for link in self.outgoing(f"scope:{scope}"):
            name = split_node(link.target)[1]
            if outer := _SCOPE.match(name):
                rest = name[outer.end() :]
                names += [(each + rest, backend) for each, backend in self._scope_names(outer[0])]
            else:
                names.append((name, link.backend))
        return sorted(set(names))

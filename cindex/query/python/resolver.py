"""Finds what a dotted Python name means, through imports, assignments and base classes."""

import os
from collections.abc import Iterable
from functools import cache, partial
from typing import NamedTuple

from cindex.model.operator_rules import OperatorRules
from cindex.model.python_facts import CALL_RESULT, UNKNOWN_VALUE
from cindex.store.database import Store
from cindex.store.python_names import StoredName, bindings_of_name, names_with_key

LOADED_MODULE = "*"
"""The name of an extension module that a function such as `cpp_extension.load` has returned."""
_MAX_DEPTH = 50


class PythonObject(NamedTuple):
    name: str
    definition: StoredName | None = None
    """None if no Python file of the checkout defines it. Native code may."""
    is_instance: bool = False
    is_bound: bool = True
    """False if no statement binds the name, as for one that `import *` may bring from a library."""
    alias: StoredName | None = None
    """The assignment through which it was found."""

    @property
    def kind(self) -> str:
        return self.definition.kind if self.definition else ""


class PythonResolver:
    def __init__(self, store: Store, rules: OperatorRules) -> None:
        self._rules = rules
        self._bindings = cache(partial(bindings_of_name, store))
        self._modules = cache(
            lambda key: [each for each in names_with_key(store, key) if each.kind == "module"]
        )
        self._top_level = cache(self._find_top_level)
        self._attributes: dict[tuple[PythonObject, str], list[PythonObject]] = {}
        self._depth = 0

    def resolve(self, name: str, directory: str = "") -> list[PythonObject]:
        """`directory` is that of the file which uses the name."""
        head, *attributes = name.split(".")
        found = [] if head == UNKNOWN_VALUE else self._top_level(head, directory)
        for attribute in attributes:
            found = self._attribute_of_any(found, attribute)
        return found

    def methods_run_by_call(self, record: PythonObject) -> list[PythonObject]:
        """What calling an instance of a class runs, such as `__call__`."""
        return self._aliased_methods(record, CALL_RESULT)

    def _find_top_level(self, name: str, directory: str) -> list[PythonObject]:
        """A script imports the modules beside it, whatever package that directory is in."""
        modules = self._modules(name)
        top_level = [each for each in modules if each.name == name]
        near = [each for each in top_level or modules if _import_directory(each) == directory]
        return [PythonObject(each.name, each) for each in near or top_level] or [PythonObject(name)]

    def _attribute_of_any(self, owners: Iterable[PythonObject], name: str) -> list[PythonObject]:
        return list(
            dict.fromkeys(each for owner in owners for each in self._attribute(owner, name))
        )

    def _attribute(self, owner: PythonObject, name: str) -> list[PythonObject]:
        owner = owner._replace(alias=None)
        if (found := self._attributes.get((owner, name))) is None:
            # While it is being looked up, the name means a submodule, as in `from .f import f`.
            whole = f"{owner.name}.{name}"
            modules = [PythonObject(whole, s) for s in self._bindings(whole) if s.kind == "module"]
            found = modules or [PythonObject(whole, is_bound=False)]
            if self._depth < _MAX_DEPTH:
                self._attributes[owner, name] = found
                self._depth += 1
                found = self._result(owner) if name == CALL_RESULT else self._look_up(owner, name)
                self._depth -= 1
                self._attributes[owner, name] = found
        return found

    def _result(self, called: PythonObject) -> list[PythonObject]:
        if called.name in self._rules.loaders:
            return [PythonObject(LOADED_MODULE)]
        if called.kind in ("function", "method"):
            return self._bound_in(called, CALL_RESULT)  # The annotation of its result.
        is_native_class = not called.definition and called.name.rpartition(".")[2][:1].isupper()
        is_class = (called.kind == "class" or is_native_class) and not called.is_instance
        return [called._replace(is_instance=True)] if is_class else []

    def _look_up(self, owner: PythonObject, name: str) -> list[PythonObject]:
        if owner.kind not in ("module", "class", ""):
            return []
        unbound = PythonObject(f"{owner.name}.{name}", is_bound=False)
        if own := self._bound_in(owner, name):
            return own + [unbound] * (unbound.name in self._rules.attributes_from)
        candidates = [unbound]
        for base in self._bases(owner, name):
            inherited = self._attribute(base, name)
            if bound := [each for each in inherited if each.is_bound]:
                return bound if owner.definition else [unbound, *bound]
            candidates += inherited
        return (owner.kind == "class" and self._aliased_methods(owner, name)) or candidates

    def _aliased_methods(self, record: PythonObject, name: str) -> list[PythonObject]:
        aliases = self._rules.method_aliases.get(name, ())
        return [each for alias in aliases for each in self._attribute(record, alias) if each.kind]

    def _bound_in(self, owner: PythonObject, name: str) -> list[PythonObject]:
        found = []
        for each in self._statements(owner, f"{owner.name}.{name}"):
            if each.kind in ("inherited", "exports"):
                continue
            targets = self.resolve(each.target, os.path.dirname(each.path)) if each.target else []
            alias = each if each.kind == "variable" else None
            found += [
                target._replace(is_bound=True, alias=alias or target.alias) for target in targets
            ]
            if not targets and each.kind != "import":
                found.append(PythonObject(each.name, each))
        return found

    def _bases(self, owner: PythonObject, attribute: str) -> Iterable[PythonObject]:
        """Base classes in order, or the modules of `import *` from the last to the first."""
        statements = [s for s in self._statements(owner, owner.name) if s.kind == "inherited"]
        for each in statements[:: -1 if owner.kind == "module" else 1]:
            bases = self.resolve(each.target, os.path.dirname(each.path))
            yield from (base for base in bases if self._exports(base, attribute))
        for name in self._rules.attributes_from.get(owner.name, ()):
            yield from self.resolve(name)

    def _exports(self, module: PythonObject, name: str) -> bool:
        if module.kind != "module":
            return True
        lists = [s.target for s in self._statements(module, module.name) if s.kind == "exports"]
        return name in lists[0].split() if lists else not name.startswith("_")

    def _statements(self, owner: PythonObject, name: str) -> list[StoredName]:
        """Those in the owner's file, and submodules. Two scripts may have the same module name."""
        path = owner.definition and owner.definition.path
        is_other_module = name != owner.name
        return [
            each
            for each in self._bindings(name)
            if each.path == path or (is_other_module and each.kind == "module")
        ]


def _import_directory(module: StoredName) -> str:
    return os.path.dirname(module.path.removesuffix("/__init__.py"))

"""Finds what a dotted Python name means, through imports, assignments and base classes."""

import os
from collections.abc import Iterable
from functools import cache, partial
from typing import NamedTuple

from cindex.model.operator_rules import OperatorRules
from cindex.model.python_facts import CALL_RESULT, UNKNOWN_VALUE
from cindex.store.database import Store
from cindex.store.python_names import (
    StoredName,
    bindings_of_name,
    has_modules_below,
    names_with_key,
)

LOADED_MODULE = "*"
"""The name of an extension module that a function such as `cpp_extension.load` has returned."""
_PACKAGE_FILE = "/__init__.py"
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
    receiver: StoredName | None = None
    """For a method, the class in which it was looked up. That may be a subclass of its own."""
    directory: str = ""
    """Set for a namespace package, which is a directory without `__init__.py`."""

    @property
    def kind(self) -> str:
        return self.definition.kind if self.definition else ""

    @property
    def is_function(self) -> bool:
        return self.kind in ("function", "method")


class PythonResolver:
    def __init__(self, store: Store, rules: OperatorRules) -> None:
        self._rules, self._root = rules, str(store.workspace.root)
        self._has_modules = cache(partial(has_modules_below, store))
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
        return self.attributes(found, attributes)

    def attributes(self, owners: list[PythonObject], names: Iterable[str]) -> list[PythonObject]:
        """Follows one attribute after the other."""
        for name in names:
            owners = self._attribute_of_any(owners, name)
        return owners

    def run_by_call(self, called: PythonObject) -> list[PythonObject]:
        """For a class its `__init__`, and for an instance a method such as `__call__`."""
        if called.kind != "class":
            return [called]
        if called.is_instance:
            return self._aliased_methods(called, CALL_RESULT)
        return self._attribute(called, "__init__")

    def is_in_checkout(self, top_level_name: str) -> bool:
        found = self._top_level(top_level_name, self._root)
        return any(each.definition or each.directory for each in found)

    def _find_top_level(self, name: str, directory: str) -> list[PythonObject]:
        """A script imports the modules beside it, whatever package that directory is in."""
        modules = self._modules(name)
        top_level = [each for each in modules if each.name == name]
        near = [each for each in top_level or modules if _import_directory(each) == directory]
        found = [PythonObject(each.name, each) for each in near or top_level]
        if near or any(each.path.endswith(_PACKAGE_FILE) for each in top_level):
            return found
        # A script in another directory may not be what is imported. An extension module may be.
        places = (os.path.join(each, name) for each in (directory or self._root, self._root))
        return [*found, PythonObject(name, directory=next(filter(self._has_modules, places), ""))]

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
        if called.is_function:
            return self._bound_in(called, CALL_RESULT)  # The annotation of its result.
        is_native_class = not called.definition and called.name.rpartition(".")[2][:1].isupper()
        is_class = (called.kind == "class" or is_native_class) and not called.is_instance
        return [called._replace(is_instance=True)] if is_class else []

    def _look_up(self, owner: PythonObject, name: str) -> list[PythonObject]:
        unbound = PythonObject(f"{owner.name}.{name}", is_bound=False)
        if owner.directory:
            return self._in_namespace_package(owner.directory, name, unbound)
        if owner.kind == "class":
            return self._in_class(owner, name, unbound)
        if owner.kind not in ("module", ""):
            return []
        if own := self._bound_in(owner, name):
            return own + [unbound] * (unbound.name in self._rules.attributes_from)
        candidates = [unbound]
        for module in self._bases(owner, name):
            imported = self._attribute(module, name)
            if bound := [each for each in imported if each.is_bound]:
                return bound if owner.definition else [unbound, *bound]
            candidates += imported
        return candidates

    def _in_namespace_package(
        self, directory: str, name: str, unbound: PythonObject
    ) -> list[PythonObject]:
        modules = (each for each in self._modules(name) if _import_directory(each) == directory)
        below = os.path.join(directory, name)
        otherwise = unbound._replace(directory=below) if self._has_modules(below) else unbound
        return [PythonObject(each.name, each) for each in modules] or [otherwise]

    def _in_class(
        self, record: PythonObject, name: str, unbound: PythonObject
    ) -> list[PythonObject]:
        candidates = [unbound]
        for each in self._resolution_order(record, ()):
            found = self._bound_in(each, name) if each.definition else self._attribute(each, name)
            if bound := [one for one in found if one.is_bound]:
                return [
                    b._replace(receiver=record.definition) if b.is_function else b for b in bound
                ]
            candidates += found
        return self._aliased_methods(record, name) or candidates

    def _resolution_order(
        self, record: PythonObject, derived: tuple[PythonObject, ...]
    ) -> list[PythonObject]:
        """The class and its bases. A base that several classes share follows them all."""
        order = [record := PythonObject(record.name, record.definition)]
        if record not in derived and len(derived) < _MAX_DEPTH:
            for base in self._bases(record, ""):
                order += self._resolution_order(base, (*derived, record))
        return list(dict.fromkeys(reversed(order)))[::-1]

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
    return os.path.dirname(module.path.removesuffix(_PACKAGE_FILE))

"""Follows a call through templates, to the functions of the checkout that they call in turn.

The index holds no references inside libraries. So what `std::make_unique<T>`, `std::sort` or the
destructor of `std::vector<T>` calls in the checkout counts as called by the code that uses them.
A factory template of the checkout passes on the constructors that it calls in the same way.
"""

from collections.abc import Callable, Iterator
from enum import Enum, auto

from cindex.indexer.cxx.special_members import (
    Special,
    class_of_member,
    is_defaulted,
    is_implicit,
    special_kind,
)
from cindex.indexer.cxx.templates import Patterns
from cindex.indexer.cxx.uses import Use, UseFinder
from cindex.libclang import cursors
from cindex.libclang.api import as_text, clang
from cindex.libclang.binding import Cursor, Type
from cindex.libclang.cursors import raw_location, raw_start, spelling
from cindex.model.symbols import CALL, DYNAMIC, IMPLICIT

_COPY_AND_MOVE = (Special.COPY_CONSTRUCTOR, Special.MOVE_CONSTRUCTOR)

Calls = dict[tuple[int, int], Cursor]
"""The functions that are called, by their AST node and by `DYNAMIC` or 0."""
_Step = tuple[Calls, list[Cursor]]
"""The calls that one function forwards itself, and its callees that may forward more."""


class FunctionOrigin(Enum):
    WRITTEN = auto()
    """It is declared in the checkout, or instantiated from a template there."""
    IMPLICIT = auto()
    """clang declared it for a class of the checkout, and it has something to do."""
    FORWARDING = auto()
    """It has no references in the index, but it may call functions of the checkout."""
    OTHER = auto()


class CallForwarding:
    def __init__(
        self, finder: UseFinder, patterns: Patterns, is_in_project: Callable[[Cursor], bool]
    ) -> None:
        self._finder, self._patterns, self._is_in_project = finder, patterns, is_in_project
        # Caches, by AST node.
        self._origins: dict[int, FunctionOrigin] = {}
        self._forwarded: dict[int, Calls] = {}
        self._steps: dict[int, _Step] = {}
        self._factories: dict[int, bool] = {}
        self._trivial: dict[int, bool] = {}
        self._written_calls: dict[int, set[tuple[int, int]]] = {}

    def origin(self, function: Cursor) -> FunctionOrigin:
        if (origin := self._origins.get(function.node)) is None:
            origin = self._origins[function.node] = self._find_origin(function)
        return origin

    def forwarded_calls(self, function: Cursor) -> Calls:
        """What a call of `function` also counts as a call of."""
        if (calls := self._forwarded.get(function.node)) is None:
            if self.origin(function) is FunctionOrigin.FORWARDING:
                calls = self._calls_through(function, self._library_step)
            else:
                is_factory = self._is_factory(function)
                calls = self._calls_through(function, self._factory_step) if is_factory else {}
            self._forwarded[function.node] = calls
        return calls

    def is_dependent(self, use: Use, instantiation: Cursor) -> bool:
        """Whether only the instantiation tells what a use refers to, and its pattern does not."""
        pattern = self._patterns.of(instantiation)
        if (written := self._written_calls.get(pattern.node)) is None:
            uses = self._finder.in_declaration(pattern).uses
            written = {self._identify(each) for each in uses if not each.role & IMPLICIT}
            self._written_calls[pattern.node] = written
        return self._identify(use) not in written

    def _identify(self, use: Use) -> tuple[int, int]:
        return raw_location(use.node), self._patterns.of(use.target).node

    def _calls_through(self, root: Cursor, step_of: Callable[[Cursor], _Step]) -> Calls:
        calls: Calls = {}
        pending, visited = [root], {root.node}
        while pending:
            function = pending.pop()
            if (known := self._forwarded.get(function.node)) is not None:
                calls |= known
                continue
            if function.node not in self._steps:
                self._steps[function.node] = step_of(function)
            own_calls, forwarders = self._steps[function.node]
            calls |= own_calls
            for each in forwarders:
                if each.node not in visited:
                    visited.add(each.node)
                    pending.append(each)
        if not calls:  # Then nothing on the way forwards a call, which spares walking it again.
            self._forwarded.update(dict.fromkeys(visited, calls))
        return calls

    # Libraries.

    def _library_step(self, function: Cursor) -> _Step:
        """What one function of a library calls in the checkout, and in libraries."""
        into_project: Calls = {}
        within_library = {}
        for target, role in self._functions_used_by(function):
            origin = self.origin(target)
            if origin is FunctionOrigin.FORWARDING:
                within_library[target.node] = target
            elif origin is not FunctionOrigin.OTHER and not _is_builtin(target):
                into_project[target.node, role & DYNAMIC] = target
        return into_project, list(within_library.values())

    def _functions_used_by(self, function: Cursor) -> Iterator[tuple[Cursor, int]]:
        """Includes those that are called later through a pointer, as `std::function` does, or
        through the table of virtual functions, as `std::shared_ptr` does."""
        for use in self._finder.in_declaration(function).uses:
            if use.target.kind in cursors.FUNCTIONS:
                yield use.target, use.role
        if function.kind == cursors.CONSTRUCTOR:
            methods = self._finder.members.methods(class_of_member(function))
            yield from ((each, 0) for each in methods if clang.CXXMethod_isVirtual(each))

    # Factories of the checkout.

    def _factory_step(self, factory: Cursor) -> _Step:
        """The constructors that one factory calls, and the factories that it calls."""
        calls: Calls = {}
        factories = {}
        for use in self._finder.in_declaration(factory).uses:
            target = use.target
            if use.role & (CALL | IMPLICIT) != CALL:
                continue
            origin = self.origin(target)
            if origin is FunctionOrigin.OTHER or not self.is_dependent(use, factory):
                continue
            if origin is FunctionOrigin.FORWARDING:
                calls |= self.forwarded_calls(target)
            else:
                calls[target.node, 0] = target
                if self._is_factory(target):
                    factories[target.node] = target
        constructors = {
            key: target
            for key, target in calls.items()
            if target.kind == cursors.CONSTRUCTOR and special_kind(target) not in _COPY_AND_MOVE
        }
        return constructors, list(factories.values())

    def _is_factory(self, function: Cursor) -> bool:
        if (known := self._factories.get(function.node)) is None:
            known = self._factories[function.node] = self._looks_like_factory(function)
        return known

    def _looks_like_factory(self, function: Cursor) -> bool:
        """Whether a template passes its arguments on, or returns a class that it was given."""
        if self.origin(function) is not FunctionOrigin.WRITTEN:
            return False
        if (pattern := self._patterns.of(function)).node == function.node:
            return False
        parameters = as_text(clang.getCursorDisplayName(pattern)).partition("(")[2]
        result, written_result = map(_result_type, (function, pattern))
        has_given_result = result.node != written_result.node and self._finder.types.involves(
            result
        )
        return "..." in parameters or "&&" in parameters or has_given_result

    # Telling where a function comes from.

    def _find_origin(self, function: Cursor) -> FunctionOrigin:
        if not self._is_in_project(function):
            is_forwarding = self._finder.types.involves_function(function)
            return FunctionOrigin.FORWARDING if is_forwarding else FunctionOrigin.OTHER
        if is_lambda(class_of_member(function)):
            # The calls in its body belong to the enclosing function. Only its captures matter.
            is_forwarding = is_defaulted(function)
            return FunctionOrigin.FORWARDING if is_forwarding else FunctionOrigin.OTHER
        if not is_implicit(function):
            return FunctionOrigin.WRITTEN
        return FunctionOrigin.OTHER if self._is_trivial(function) else FunctionOrigin.IMPLICIT

    def _is_trivial(self, function: Cursor) -> bool:
        if (known := self._trivial.get(function.node)) is None:
            known = self._trivial[function.node] = self._does_nothing(function)
        return known

    def _does_nothing(self, function: Cursor) -> bool:
        if function.kind == cursors.FUNCTION:  # `__builtin_memcpy`, which copies an array.
            return True
        members = self._finder.members
        if not is_defaulted(function) or clang.CXXMethod_isVirtual(function):
            return False
        if function.kind != cursors.DESTRUCTOR:
            methods = members.methods(class_of_member(function))
            if any(map(clang.CXXMethod_isVirtual, methods)):
                return False
        is_default_constructor = special_kind(function) is Special.DEFAULT_CONSTRUCTOR
        if is_default_constructor and members.implied_by(function).field_initializers:
            return False
        uses = self._finder.in_declaration(function).uses
        return all(self._is_trivial(use.target) for use in uses if use.role & CALL)


def _is_builtin(function: Cursor) -> bool:
    """clang declares a builtin where it is first used, so it may seem to be the checkout's.

    Such a declaration starts at its name, while one that is written starts with its return type.
    """
    return function.kind == cursors.FUNCTION and raw_start(function) == raw_location(function)


def is_lambda(record: Cursor) -> bool:
    return record.kind in cursors.CLASSES and spelling(record).startswith("(lambda")


def _result_type(function: Cursor) -> Type:
    result: Type = clang.getCanonicalType(clang.getCursorResultType(function))
    return result

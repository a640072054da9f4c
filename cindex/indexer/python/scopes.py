"""Python's scopes, which turn the expressions of one file into dotted names."""

import ast
import builtins
import sys
from collections import defaultdict
from collections.abc import Container
from typing import Literal

from cindex.model.python_facts import CALL_RESULT, UNKNOWN_VALUE

Value = ast.expr | str | None
"""What a name is bound to: an expression, a dotted name, or something unknown."""

_MAX_MEANINGS, _MAX_DEPTH = 8, 12
_BUILTINS = frozenset(vars(builtins))


class Scope:
    def __init__(
        self, kind: Literal["module", "class", "function"], name: str, parent: "Scope | None"
    ) -> None:
        self.kind, self.parent = kind, parent
        self.name = name
        """Empty inside a function: nothing that it defines can be named from outside."""
        self.container_line: int = parent.container_line if parent else 0
        self.bindings: dict[str, list[Value]] = defaultdict(list)
        self.imports: dict[str, list[str]] = defaultdict(list)
        self.global_names: set[str] = set()
        self.has_star_import = False

    def owner_of(self, name: str) -> "Scope":
        """The scope whose variable a name means. A class's variables are visible only in it."""
        scope = self
        while scope.parent:
            is_visible = scope is self or scope.kind != "class"
            if is_visible and (name in scope.bindings or name in scope.imports):
                break
            scope = scope.parent
        return scope


class NameReader:
    """Must not be asked until every scope of the file has all its bindings."""

    def __init__(self, wrappers: Container[str]) -> None:
        """A call of one of `wrappers` stands for the function that it is given."""
        self._wrappers = wrappers
        self._variables: dict[tuple[Scope, str], list[str]] = {}

    def names(self, value: Value, scope: Scope, depth: int = 0) -> list[str]:
        """What an expression may be. Empty for builtins and the standard library."""
        if isinstance(value, str):
            return [] if value.partition(".")[0] in sys.stdlib_module_names else [value]
        if depth > _MAX_DEPTH:
            return [UNKNOWN_VALUE]
        match value:
            case ast.Name(id=name):
                return self._variable(name, scope.owner_of(name), depth)
            case ast.Attribute(value=operand, attr=name):
                return [f"{each}.{name}" for each in self._operands(operand, scope, depth)]
            case ast.Call(func=function) if _last_name(function) in self._wrappers:
                given = value.args[:1] or [each.value for each in value.keywords]
                return self._any_of(given, scope, depth)
            case ast.Call(func=ast.Name(id="super")):
                return self._base_classes(scope)
            case ast.Call(func=function):
                return [_result_of(each) for each in self._operands(function, scope, depth)]
            case ast.IfExp(body=first, orelse=second):
                return self._any_of([first, second], scope, depth)
            case ast.BoolOp(values=operands):
                return self._any_of(operands, scope, depth)
        return [UNKNOWN_VALUE]

    def _operands(self, operand: ast.expr, scope: Scope, depth: int) -> list[str]:
        names = self.names(operand, scope, depth + 1)
        return [UNKNOWN_VALUE if each.startswith(UNKNOWN_VALUE) else each for each in names]

    def _any_of(self, values: list[ast.expr] | list[Value], scope: Scope, depth: int) -> list[str]:
        names = (name for value in values for name in self.names(value, scope, depth + 1))
        return list(dict.fromkeys(names))[:_MAX_MEANINGS]

    def _variable(self, name: str, owner: Scope, depth: int) -> list[str]:
        if (known := self._variables.get((owner, name))) is None:
            self._variables[owner, name] = [UNKNOWN_VALUE]  # As in `x = x.next`.
            imports: list[Value] = [*owner.imports.get(name, ())]
            if owner.name and name in owner.bindings:
                known = [f"{owner.name}.{name}"]
            elif imports or name in owner.bindings:
                known = self._any_of(imports + owner.bindings.get(name, []), owner, depth)
            else:
                is_imported = owner.has_star_import and name not in _BUILTINS
                known = [f"{owner.name}.{name}"] if is_imported else []
            self._variables[owner, name] = known
        return known

    def _base_classes(self, scope: Scope) -> list[str]:
        record = scope.parent
        return self._any_of(record.bindings.get("super()", []), record, 0) if record else []


def _result_of(function: str) -> str:
    """Following a call of a call's result would seldom find anything, and makes many names."""
    is_known = function != UNKNOWN_VALUE and CALL_RESULT not in function
    return f"{function}.{CALL_RESULT}" if is_known else UNKNOWN_VALUE


def _last_name(function: ast.expr) -> str:
    return getattr(function, "attr", None) or getattr(function, "id", "")

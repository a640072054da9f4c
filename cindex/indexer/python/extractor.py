"""Collects the names that a Python file binds and uses."""

import ast
import warnings
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Container, Iterable
from functools import partial, reduce

from cindex.indexer.python.scopes import NameReader, Scope, Value
from cindex.model.python_facts import (
    CALL_RESULT,
    UNKNOWN_VALUE,
    PythonKind,
    PythonName,
    PythonUse,
)

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Definition = _Function | ast.ClassDef
_Positioned = ast.stmt | ast.expr | ast.alias


class PythonExtractor:
    """Raises `SyntaxError`, or another of the errors of `ast.parse`, for a file with errors."""

    def __init__(
        self, content: bytes, module: str, is_package: bool, wrappers: Container[str]
    ) -> None:
        self._lines = content.removeprefix(BOM_UTF8).splitlines()
        self._package = module.split(".") if is_package else module.split(".")[:-1]
        self._reader = NameReader(wrappers)
        self._module = Scope("module", module, None)
        self._pending: list[tuple[ast.AST, Scope]] = []
        self._exports: list[str] | None = None
        # Expressions become names at the end, when all bindings are known.
        self._used: list[tuple[Value, Scope, int, int, bool]] = []
        self._bound: list[tuple[PythonName, Value, Scope]] = []
        with warnings.catch_warnings(action="ignore"):
            self._visit_all(ast.parse(content).body, self._module)
        while self._pending:  # Generated code can be too deep for recursion.
            self._visit(*self._pending.pop())

    def names(self) -> list[PythonName]:
        last_line = len(self._lines) or 1
        module = PythonName(self._module.name, "module", "", 1, 1, 1, 1, last_line, 1)
        found = [module]
        if self._exports:
            found.append(module._replace(kind="exports", target=" ".join(self._exports)))
        for name, value, scope in self._bound:
            targets = self._reader.names(value, scope) if value else []
            known = [each for each in targets if not each.startswith(UNKNOWN_VALUE)]
            if known or name.kind not in ("import", "inherited"):
                found += [name._replace(target=each) for each in known or [""]]
        return sorted(set(found))

    def uses(self) -> dict[str, list[PythonUse]]:
        found = defaultdict(set)
        for value, scope, line, column, is_call in self._used:
            for name in self._reader.names(value, scope):
                if _is_worth_storing(name, is_call):
                    found[name].add(PythonUse(line, column, int(is_call), scope.container_line))
        return {name: sorted(uses) for name, uses in sorted(found.items())}

    def _visit_all(self, nodes: Iterable[ast.AST | None], scope: Scope) -> None:
        self._pending += reversed([(node, scope) for node in nodes if node])

    def _visit(self, node: ast.AST, scope: Scope) -> None:
        match node:
            case ast.Constant():
                pass
            case ast.Name(ctx=ast.Load()) | ast.Attribute(ctx=ast.Load()):
                self._add_use(node, scope, is_call=False)
            case ast.Name(id=name):
                scope.bindings[name].append(None)
            case ast.Call(func=ast.Name() | ast.Attribute() as function):
                self._add_use(function, scope, is_call=True)
                self._visit_all([*node.args, *(each.value for each in node.keywords)], scope)
            case ast.Assign(targets=targets, value=value):
                self._visit_assignment(node, targets, value, scope)
                self._visit_all([value], scope)
            case ast.AnnAssign(target=target, value=value, annotation=annotation):
                self._visit_assignment(node, [target], value or _instance_of(annotation), scope)
                self._visit_all([value, annotation], scope)
            case ast.AugAssign(target=ast.Name(id="__all__")):
                self._exports = None
            case ast.Global(names=names):
                scope.global_names.update(names)
            case ast.Import() | ast.ImportFrom():
                self._visit_import(node, scope)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                self._visit_function(node, scope)
            case ast.ClassDef():
                self._visit_class(node, scope)
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                self._visit_all(ast.iter_child_nodes(node), Scope("function", "", scope))
            case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
                scope.bindings[name].append(None)
                self._visit_all(ast.iter_child_nodes(node), scope)
            case _:
                self._visit_all(ast.iter_child_nodes(node), scope)

    def _add_use(self, node: ast.Name | ast.Attribute, scope: Scope, is_call: bool) -> None:
        line, end = node.end_lineno or 1, node.end_col_offset or 0
        name = node.id if isinstance(node, ast.Name) else node.attr
        self._used.append((node, scope, line, max(end - len(name.encode()), 0) + 1, is_call))
        if isinstance(node, ast.Attribute):
            self._pending.append((node.value, scope))
            if isinstance(node.value, ast.Name) and node.value.id == "__all__":
                self._exports = None  # As in `__all__.extend(...)`.

    def _visit_assignment(
        self, statement: ast.stmt, targets: list[ast.expr], value: ast.expr | None, scope: Scope
    ) -> None:
        for target in targets:
            match target:
                case ast.Name(id="__all__") if scope is self._module:
                    self._exports = _strings_in(value)
                case ast.Name(id=name):
                    owner = self._module if name in scope.global_names else scope
                    owner.bindings[name].append(value)
                    self._bind(owner.name, name, "variable", target, statement, value, scope)
                case ast.Tuple(elts=names) if isinstance(value, ast.Tuple) and _pair_up(
                    names, value
                ):
                    for each, item in zip(names, value.elts, strict=True):
                        self._visit_assignment(statement, [each], item, scope)
                case ast.Attribute(value=ast.Name(id="self"), attr=name) if scope.parent:
                    record = scope.parent.name if scope.parent.kind == "class" else ""
                    self._bind(record, name, "variable", target, statement, value, scope)
                case _:
                    self._pending.append((target, scope))

    def _visit_import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        source: list[str] = []
        if isinstance(node, ast.ImportFrom):
            kept = max(len(self._package) - node.level + 1, 0) if node.level else 0
            source = [*self._package[:kept], *filter(None, [node.module])]
        for alias in node.names:
            if alias.name == "*":
                scope.has_star_import = True
                self._bind(scope.name, "", "inherited", alias, node, ".".join(source), scope)
                continue
            target = ".".join([*source, alias.name])
            self._used.append((target, scope, alias.lineno, alias.col_offset + 1, False))
            if not alias.asname and "." in alias.name:  # `import a.b` binds `a`.
                target = alias.name.partition(".")[0]
            name = alias.asname or target.rpartition(".")[2]
            scope.imports[name].append(target)
            self._bind(scope.name, name, "import", alias, node, target, scope)

    def _visit_function(self, node: _Function | ast.Lambda, scope: Scope) -> None:
        inner, arguments = Scope("function", "", scope), node.args
        parameters = [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]
        parameters += filter(None, [arguments.vararg, arguments.kwarg])
        for each in parameters:
            inner.bindings[each.arg].append(_instance_of(each.annotation))
        self._visit_all([*arguments.defaults, *arguments.kw_defaults], scope)
        if isinstance(node, ast.Lambda):
            self._pending.append((node.body, inner))
            return
        self._define(node, "method" if scope.kind == "class" else "function", scope, inner)
        if scope.kind == "class" and scope.name and parameters:
            receivers = {"self": f"{scope.name}.{CALL_RESULT}", "cls": scope.name}
            if receiver := receivers.get(parameters[0].arg):
                inner.bindings[parameters[0].arg] = [receiver]
        if result := _instance_of(node.returns):
            name = f"{node.name}.{CALL_RESULT}"
            self._bind(scope.name, name, "import", node, node, result, scope)
        self._visit_all([*(each.annotation for each in parameters), node.returns], scope)

    def _visit_class(self, node: ast.ClassDef, scope: Scope) -> None:
        inner = Scope("class", scope.name and f"{scope.name}.{node.name}", scope)
        self._define(node, "class", scope, inner)
        for base in node.bases:
            inner.bindings["super()"].append(_instance_of(base))
            self._bind(inner.name, "", "inherited", base, base, base, scope)
        self._visit_all(node.bases, scope)

    def _define(self, node: _Definition, kind: PythonKind, scope: Scope, inner: Scope) -> None:
        scope.bindings[node.name].append(None)
        if scope.name:
            inner.container_line = node.lineno
            self._bind(scope.name, node.name, kind, node, node, None, scope)
        self._visit_all(node.decorator_list, scope)
        self._visit_all(node.body, inner)

    def _bind(
        self,
        owner: str,
        name: str,
        kind: PythonKind,
        at: _Positioned,
        statement: _Positioned,
        value: Value,
        scope: Scope,
    ) -> None:
        """Records that the module or class `owner` has the attribute `name`."""
        if not owner:
            return
        start = statement.lineno, statement.col_offset + 1
        end = statement.end_lineno or start[0], (statement.end_col_offset or 0) + 1
        qualified = f"{owner}.{name}" if name else owner
        position = at.lineno, self._column_of(name, at)
        self._bound.append((PythonName(qualified, kind, "", *position, *start, *end), value, scope))

    def _column_of(self, name: str, node: _Positioned) -> int:
        """The AST has the position of `def f` and of `self.f`, but not that of `f`."""
        text = b"".join(self._lines[node.lineno - 1 : node.lineno])
        prefix = b" " if isinstance(node, _Definition) else b"."
        if not isinstance(node, _Definition | ast.Attribute):
            return node.col_offset + 1
        start = node.col_offset + len("async ") * isinstance(node, ast.AsyncFunctionDef)
        found = text.find(prefix + name.encode(), start)
        return found + 2 if found >= 0 else node.col_offset + 1


def _is_worth_storing(name: str, is_call: bool) -> bool:
    """Leaves out local variables, and the attributes of unknown values unless they are called."""
    if name.startswith(UNKNOWN_VALUE):
        return is_call and name != UNKNOWN_VALUE
    return is_call if name.endswith(CALL_RESULT) else "." in name


def _instance_of(annotation: ast.expr | None) -> ast.expr | None:
    match annotation:
        case ast.Name() | ast.Attribute():
            return ast.Call(annotation, [], [])
        case ast.BinOp(left=type, right=ast.Constant(value=None)):
            return _instance_of(type)
        case ast.Subscript(value=ast.Name(id="Optional") | ast.Attribute(attr="Optional")):
            return _instance_of(annotation.slice)
        case ast.Constant(value=str(text)) if all(map(str.isidentifier, text.split("."))):
            head, *attributes = text.split(".")
            start: ast.expr = ast.Name(head, ast.Load())
            return _instance_of(reduce(partial(ast.Attribute, ctx=ast.Load()), attributes, start))
    return None


def _pair_up(targets: list[ast.expr], values: ast.Tuple) -> bool:
    has_star = any(isinstance(each, ast.Starred) for each in (*targets, *values.elts))
    return len(targets) == len(values.elts) and not has_star


def _strings_in(value: ast.expr | None) -> list[str] | None:
    if not isinstance(value, ast.List | ast.Tuple):
        return None
    items = [each.value if isinstance(each, ast.Constant) else None for each in value.elts]
    names = [each for each in items if isinstance(each, str) and each.isidentifier()]
    return names if len(names) == len(items) else None

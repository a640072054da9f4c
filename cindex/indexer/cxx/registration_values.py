"""Reads the values that a rule asks for from a registration: names, functions, types, scopes."""

import re
from collections import defaultdict

from cindex.indexer.cxx.forwarding import is_lambda
from cindex.indexer.cxx.symbols import SymbolTable, enclosing_function
from cindex.indexer.cxx.unit_files import UnitFiles
from cindex.libclang import cursors
from cindex.libclang.api import as_text, clang
from cindex.libclang.binding import Cursor, Type
from cindex.libclang.cursors import canonical_type, children, class_of, subtree
from cindex.model.links import UNKNOWN_SCOPE
from cindex.model.operator_rules import CodeValue, OperatorRules, RegistrationRule, fill

_REGISTERING_NODES = frozenset({cursors.CALL_EXPRESSION, cursors.INITIALIZER_LIST})
_NAMES_AND_CALLS = frozenset({*cursors.NAME_EXPRESSIONS, cursors.CALL_EXPRESSION})
_LITERALS_AND_NAMES = frozenset({cursors.STRING_LITERAL, *cursors.NAME_EXPRESSIONS})
_MAX_VARIABLES_FOLLOWED = 20


class RuleIndex:
    def __init__(self, rules: OperatorRules) -> None:
        self.scope_types = frozenset(rules.scope_types)
        self.by_name: dict[str, list[RegistrationRule]] = defaultdict(list)
        for rule in rules.registrations:
            for name in rule.match:
                self.by_name[name].append(rule)
        # Code that constructs an object may mention only its class.
        classes = {name.rpartition("::")[0] for name in self.by_name if _is_constructor(name)}
        self.names = {*self.by_name, *classes, *self.scope_types}
        """Code that mentions none of these registers nothing."""
        self.unqualified_names = {name.rpartition("::")[2] for name in self.names}


class ValueReader:
    """Serves one declaration: a function with its body, or a variable with its initializer."""

    def __init__(
        self, files: UnitFiles, symbols: SymbolTable, rules: RuleIndex, declaration: Cursor
    ) -> None:
        self.files, self.rules, self._symbols = files, rules, symbols
        self._declaration = declaration
        self._lambdas: dict[str, Cursor] = {}
        self._scopes: dict[int, str] = {}
        nodes = [declaration] if declaration.kind in cursors.VARIABLES else []
        nodes += cursors.descendants(declaration, _REGISTERING_NODES)
        self.nodes = [(node, name) for node in nodes if (name := self._matched_name(node))]
        """The calls and initializers, each with the name by which a rule would match it."""

    def values(self, rule: RegistrationRule, node: Cursor) -> dict[str, str]:
        return {name: self._value(value, node) for name, value in rule.values.items()}

    def name_of_call(self, node: Cursor) -> Cursor:
        """In a chain such as `m.def(...).def(...)`, every call starts at `m`."""
        first = children(node)[:1] if node.kind == cursors.CALL_EXPRESSION else []
        return first[0] if first and first[0].kind == cursors.MEMBER_EXPRESSION else node

    def is_lambda(self, node: str) -> bool:
        return node in self._lambdas

    def functions_called_by_lambda(self, node: str) -> list[str]:
        calls = cursors.descendants(self._lambdas[node], {cursors.CALL_EXPRESSION})
        called = (clang.getCursorReferenced(each) for each in calls)
        return [
            self._symbol_node(each)
            for each in called
            if each.kind in (cursors.FUNCTION, cursors.METHOD)
            and self.files.is_in_project(each)
            and not cursors.spelling(each).startswith("operator")
        ]

    def _matched_name(self, node: Cursor) -> str:
        named: Cursor | None
        if node.kind == cursors.CALL_EXPRESSION:
            named = clang.getCursorReferenced(node)
        elif node.kind == cursors.INITIALIZER_LIST:
            type = canonical_type(node)
            named = class_of(type) if type.kind == cursors.RECORD_TYPE else None
        else:
            named = clang.getCursorSemanticParent(node)
        is_known = named and named.kind in (*cursors.FUNCTIONS, *cursors.CLASSES)
        return self._qualified_name(named) if named and is_known else ""

    def _value(self, value: CodeValue, node: Cursor) -> str:
        calls = [each for each, name in self.nodes if name == value.call] if value.call else [node]
        operands = (
            operand
            for call in calls
            for operand in [self._operand(call, each) for each in value.arguments] or [call]
        )
        texts = (text for each in operands if each for text in self._read(value, each))
        return next(
            (item for text in texts for item in value.items_in(text) if item), value.default
        )

    def _operand(self, node: Cursor, position: int | str) -> Cursor | None:
        return self._declaration if position == "declaration" else _argument(node, position)

    def _read(self, value: CodeValue, node: Cursor) -> list[str]:
        """The candidates, the best first."""
        is_expression = node.kind in cursors.EXPRESSIONS
        match value.read:
            case "text":
                return [_literal_text(node, _MAX_VARIABLES_FOLLOWED)]
            case "name":
                named = _named_declarations(node, with_called=True) if is_expression else [node]
                return list(map(self._qualified_name, reversed(named)))
            case "function":
                return [self._function(node)]
            case "method":
                return [self._method(node, value.methods)]
            case "type":
                type = _template_argument(node, value.template_argument)
                return [as_text(clang.getTypeSpelling(type))] if type else []
            case "scope":
                return [self.scope_of(node) if is_expression else self.scope_name(node)]

    # Functions.

    def _function(self, expression: Cursor, follows_variables: bool = True) -> str:
        """A lambda, or else the last function that is named but not called. That looks through
        casts, and through adapters that take the function as an argument or a template argument."""
        for lambda_ in subtree(expression, {cursors.LAMBDA})[:1]:
            file, line, column = cursors.position(lambda_)
            extent = self.files.unit.extent(file, lambda_, False) or (line, column, line, column)
            node = f"lambda:{':'.join(map(str, extent))}"
            self._lambdas[node] = lambda_
            return node
        if subtree(expression, {cursors.CONDITIONAL_OPERATOR}):
            return ""
        for named in reversed(_named_declarations(expression, with_called=False)):
            if named.kind in cursors.FUNCTIONS:
                return self._symbol_node(named)
            if follows_variables and cursors.has_initializer(named) and _is_constant(named):
                return self._function(clang.Cursor_getVarDeclInitializer(named), False)
        return ""

    def _method(self, expression: Cursor, names: list[str]) -> str:
        """A method of the class that is created with `new`, or else of the template argument."""
        created = subtree(expression, {cursors.NEW_EXPRESSION})
        type = clang.getPointeeType(canonical_type(created[0])) if created else None
        type = type or _template_argument(expression, 0)
        records = list(filter(None, [class_of(type)] if type else []))
        for record in records:  # The list grows during the loop.
            methods = {cursors.spelling(each): each for each in cursors.methods(record)}
            for name in (each for each in names if each in methods):
                return self._symbol_node(methods[name])
            records += [base for base, _ in cursors.bases(record)]
        return ""

    def _symbol_node(self, function: Cursor) -> str:
        return f"symbol:{self._symbols.cursor_id(function)}"

    def _qualified_name(self, declaration: Cursor) -> str:
        _, _, scope, name, *_ = self._symbols.rows[self._symbols.cursor_id(declaration)]
        return scope + name

    # Scopes.

    def has_scope_type(self, expression: Cursor) -> bool:
        type = canonical_type(expression)
        record = class_of(
            clang.getPointeeType(type) if type.kind in cursors.POINTER_TYPES else type
        )
        return bool(record and self._qualified_name(record) in self.rules.scope_types)

    def scope_name(self, declaration: Cursor) -> str:
        return f"@{self._symbols.cursor_id(declaration)}"

    def scope_of(self, expression: Cursor) -> str:
        """The Python module or class, or the library of operators, that an expression is."""
        passed: list[int] = []  # A chain of calls is too long for recursion.
        step: Cursor | str = expression
        while not isinstance(step, str):
            if step.detail not in self._scopes:
                self._scopes[step.detail] = UNKNOWN_SCOPE  # A variable can initialize itself.
                passed.append(step.detail)
                step = self._scope_or_operand(step)
            else:
                step = self._scopes[step.detail]
        self._scopes.update(dict.fromkeys(passed, step))
        return step

    def _scope_or_operand(self, node: Cursor) -> Cursor | str:
        """The scope, or else the expression that has the same scope."""
        target = clang.getCursorReferenced(node)
        if node.kind in cursors.NAME_EXPRESSIONS:
            return self._scope_of_declaration(target)
        if node.kind != cursors.CALL_EXPRESSION:
            operands = [each for each in children(node) if each.kind in cursors.EXPRESSIONS]
            return operands[0] if len(operands) == 1 else UNKNOWN_SCOPE
        for rule in self.rules.by_name.get(self._matched_name(node), ()):
            if scope := rule.scope and fill(rule.scope, self.values(rule, node)):
                return scope
        if target.kind == cursors.METHOD:
            returns_itself = clang.getCursorResultType(target).kind in cursors.POINTER_TYPES
            return (returns_itself and _argument(node, "receiver")) or UNKNOWN_SCOPE
        operands = cursors.arguments(node)  # A copy, a move or a conversion has one.
        return operands[0] if len(operands) == 1 else UNKNOWN_SCOPE

    def _scope_of_declaration(self, declaration: Cursor) -> Cursor | str:
        if declaration.kind == cursors.PARAMETER:
            function = enclosing_function(declaration)
            return self.scope_name(function) if function else UNKNOWN_SCOPE
        is_table = canonical_type(declaration).kind in cursors.ARRAY_TYPES
        if is_table or declaration.kind in cursors.FUNCTIONS:
            return self.scope_name(declaration)
        if cursors.has_initializer(declaration):
            initializer: Cursor = clang.Cursor_getVarDeclInitializer(declaration)
            return initializer
        return UNKNOWN_SCOPE


def _is_constructor(name: str) -> bool:
    scope, _, last = name.rpartition("::")
    return scope.rpartition("::")[2] == last


def _argument(node: Cursor, position: int | str) -> Cursor | None:
    if node.kind == cursors.INITIALIZER_LIST:
        return _field_initializers(node).get(str(position))
    if position == "callee":
        callee: Cursor = clang.getCursorReferenced(node)
        return callee
    if position == "receiver":
        member = (each for each in children(node)[:1] if each.kind == cursors.MEMBER_EXPRESSION)
        operands = (operand for each in member for operand in children(each))
        return next((each for each in operands if each.kind in cursors.EXPRESSIONS), None)
    if node.kind == cursors.CALL_EXPRESSION:
        found = cursors.arguments(node)
    else:
        found = [clang.Cursor_getVarDeclInitializer(node)] if cursors.has_initializer(node) else []
    is_present = isinstance(position, int) and -len(found) <= position < len(found)
    return found[int(position)] if is_present else None


def _field_initializers(initializers: Cursor) -> dict[str, Cursor]:
    record = class_of(canonical_type(initializers))
    names = [cursors.spelling(each) for each in cursors.fields(record)] if record else []
    found, position = {}, 0
    for value in children(initializers):
        parts = children(value) if value.kind == cursors.UNEXPOSED_EXPRESSION else []
        is_designated = parts and parts[0].kind == cursors.MEMBER_REFERENCE
        if is_designated and (name := cursors.spelling(parts[0])) in names:
            position, value = names.index(name), parts[-1]
        found.update(dict.fromkeys(names[position : position + 1], value))
        position += 1
    return found


def _literal_text(expression: Cursor, variables_left: int) -> str:
    """The value of a constant integer, or of the one string in an expression that cannot vary."""
    if canonical_type(expression).kind in cursors.INTEGER_TYPES:
        return cursors.integer_text(expression)
    texts = set()
    for node in subtree(expression, _LITERALS_AND_NAMES):
        if node.kind == cursors.STRING_LITERAL:
            escaped = cursors.spelling(node).partition('"')[2].removesuffix('"')
            texts.add(re.sub(r"\\[nrt]", " ", escaped))
            continue
        target = clang.getCursorReferenced(node)
        if cursors.has_initializer(target) and _is_constant(target) and variables_left:
            value = clang.Cursor_getVarDeclInitializer(target)
            texts.update(filter(None, [_literal_text(value, variables_left - 1)]))
        elif target.kind in (*cursors.VARIABLES, cursors.PARAMETER, cursors.FIELD):
            return ""
    return texts.pop() if len(texts) == 1 else ""


def _is_constant(variable: Cursor) -> bool:
    type = canonical_type(variable)
    is_closure = is_lambda(clang.getTypeDeclaration(type))
    return bool(clang.isConstQualifiedType(type) or type.kind in cursors.ARRAY_TYPES or is_closure)


def _named_declarations(expression: Cursor, with_called: bool) -> list[Cursor]:
    named, called = [], set()
    for node in subtree(expression, _NAMES_AND_CALLS):
        target = clang.getCursorReferenced(node)
        # libclang shows an initializer list as it is written, before templates are resolved.
        if target.kind == cursors.OVERLOAD_SET and clang.getNumOverloadedDecls(target) == 1:
            target = clang.getOverloadedDecl(target, 0)
        if node.kind == cursors.CALL_EXPRESSION:
            called.add(target.node)
        elif target.kind <= cursors.LAST_DECLARATION and (with_called or target.node not in called):
            named.append(target)
    return named


def _template_argument(node: Cursor, position: int) -> Type | None:
    """A type argument of the function or static member that is named, or else of its class."""
    if node.kind in cursors.EXPRESSIONS:
        is_call = node.kind == cursors.CALL_EXPRESSION
        named = [clang.getCursorReferenced(node)] if is_call else _named_declarations(node, True)
        if not named:
            return None
        node = named[0]
    # libclang gives the template arguments of a method only if its cursor says it is a function.
    kind = cursors.FUNCTION if node.kind == cursors.METHOD else node.kind
    declaration = Cursor(kind, node.xdata, node.node, node.detail, node.unit)
    type = clang.Cursor_getTemplateArgumentType(declaration, position)
    if not type.kind:
        record = canonical_type(clang.getCursorSemanticParent(node))
        type = clang.Type_getTemplateArgumentAsType(record, position)
    return clang.getCanonicalType(type) if type.kind else None

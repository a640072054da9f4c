"""Finds what a piece of code uses: the declarations that it names, and all the calls that it makes.

Unlike libclang's indexer, this works in instantiations of templates and in libraries, and it finds
the calls that the language implies, such as those of destructors.
"""

from collections.abc import Iterable

import msgspec

from cindex.indexer.cxx.project_types import ProjectTypes
from cindex.indexer.cxx.special_members import (
    ImplicitMember,
    Special,
    SpecialMembers,
    as_implicit_member,
    is_defaulted,
)
from cindex.libclang import cursors
from cindex.libclang.api import clang
from cindex.libclang.binding import Cursor, Type
from cindex.libclang.cursors import canonical_type, children, class_of, raw_end, spelling
from cindex.model.symbols import CALL, DECLARATION, DYNAMIC, IMPLICIT, REFERENCE

_EXPLICIT_CALL, _IMPLICIT_CALL = REFERENCE | CALL, REFERENCE | CALL | IMPLICIT
_OTHER_NODES = frozenset(
    {
        *cursors.CLASSES,
        *(cursors.TYPE_REFERENCE, cursors.CAPTURE, cursors.OVERLOAD_SET),
        *(cursors.USING_DECLARATION, cursors.UNEXPOSED_ATTRIBUTE, cursors.ALIGNED_ATTRIBUTE),
    }
)
_VISITED_NODES = frozenset(
    {
        *cursors.NAME_EXPRESSIONS,
        *_OTHER_NODES,
        *(cursors.CALL_EXPRESSION, cursors.INITIALIZER_LIST, cursors.VARIABLE, cursors.PARAMETER),
        *(cursors.NEW_EXPRESSION, cursors.DELETE_EXPRESSION),
        *(cursors.RETURN_STATEMENT, cursors.RANGE_FOR),
    }
)
_RANGE_FOR_ITERATORS = ("__begin", "__end")  # The start of the names that clang gives them.


class Use(msgspec.Struct, gc=False):  # Quicker to make than a NamedTuple.
    node: Cursor
    """The cursor whose location the use has."""
    target: Cursor
    role: int


class Code(msgspec.Struct, gc=False):
    uses: list[Use]
    """A local variable or a parameter has a use of itself, with the role `DECLARATION`."""
    other_nodes: list[Cursor]
    """Names of types, captures, overload sets, attributes, and declarations of classes."""


class _Callee(msgspec.Struct, gc=False):
    function: Cursor
    result_destructor: Cursor | None
    """Destroys the object that a call returns or constructs."""
    default_arguments: list[tuple[int, Cursor]]
    """Each default argument, with its parameter's position, counted backwards from 1."""


class UseFinder:
    """Caches its results by AST node, so it serves one parse."""

    def __init__(self, types: ProjectTypes) -> None:
        self.types, self.members = types, SpecialMembers()
        self._code: dict[int, Code] = {}
        self._callees: dict[int, _Callee] = {}

    def in_declaration(self, declaration: Cursor) -> Code:
        """What a declaration uses, with its body or its initializer."""
        if declaration.kind not in cursors.FUNCTIONS:  # Only functions are asked for again.
            self._scan(declaration, fresh := Code([], []), set())
            return fresh
        if (code := self._code.get(declaration.node)) is None:
            code = self._code[declaration.node] = Code([], [])
            is_special = declaration.kind in (cursors.CONSTRUCTOR, cursors.DESTRUCTOR)
            if not isinstance(declaration, ImplicitMember):
                initializers = children(declaration) if is_special else ()
                self._scan(declaration, code, {raw_end(each) for each in initializers})
            if is_special and _is_defined(declaration):
                implied = self.members.implied_by(declaration)
                code.uses.extend(Use(declaration, each, _IMPLICIT_CALL) for each in implied.calls)
                for value in implied.field_initializers:
                    code.uses.extend(self._calls_in(value, declaration, {raw_end(value)}))
        return code

    def _calls_in(self, expression: Cursor, caller: Cursor, elided: set[int]) -> list[Use]:
        """The calls in an expression that is written elsewhere, but is evaluated by `caller`."""
        if (code := self._code.get(expression.detail)) is None:
            code = self._code[expression.detail] = Code([], [])
            self._scan(expression, code, elided)
        return [
            Use(caller, use.target, use.role | IMPLICIT) for use in code.uses if use.role & CALL
        ]

    def _scan(self, root: Cursor, code: Code, elided: set[int]) -> None:
        """Adds the uses in `root` to `code`.

        `elided` has the end of each expression whose value is no temporary, because it initializes
        a variable, a member, a result or a new object. That holds for the outermost call there.
        """
        uses, referenced = code.uses, clang.getCursorReferenced
        called: list[int] = []  # The functions whose calls were seen, but not yet their names.
        has_unknown_callee = False
        for node in (root, *cursors.descendants(root, _VISITED_NODES)):
            kind = node.kind
            if kind in cursors.NAME_EXPRESSIONS:
                if (target := referenced(node)).kind > cursors.LAST_DECLARATION:
                    # A template's parameter may be called. Its argument is below it.
                    if has_unknown_callee and kind == cursors.NAME_EXPRESSION:
                        called += _functions_in(node)
                    continue
                role, has_unknown_callee = REFERENCE, False
                if target.kind in cursors.FUNCTIONS and target.node in called:
                    called.remove(target.node)
                    role = _EXPLICIT_CALL | _dispatch_role(node, target)
                uses.append(Use(node, target, role))
            elif kind == cursors.CALL_EXPRESSION:
                callee = self._callee(node)
                if callee.function.kind == cursors.CONSTRUCTOR:
                    uses.append(Use(node, callee.function, _EXPLICIT_CALL))
                elif callee.function.kind in cursors.FUNCTIONS:
                    called.append(callee.function.node)
                elif not callee.function.node:
                    has_unknown_callee = True
                is_elided = _is_elided(node, elided)
                if callee.result_destructor and not is_elided:
                    uses.append(Use(node, callee.result_destructor, _IMPLICIT_CALL))
                if callee.default_arguments:
                    uses += self._calls_in_default_arguments(node, callee)
            elif kind in _OTHER_NODES:
                code.other_nodes.append(node)
            elif kind == cursors.PARAMETER:
                uses.append(Use(node, node, DECLARATION))
            elif kind in _VISITED_NODES:
                self._scan_statement(node, code, elided)

    def _scan_statement(self, node: Cursor, code: Code, elided: set[int]) -> None:
        destructor, role = None, _IMPLICIT_CALL
        match node.kind:
            case cursors.VARIABLE:
                code.uses.append(Use(node, node, DECLARATION))
                type = canonical_type(node)
                if class_of(type) and cursors.has_initializer(node):
                    destructor = self._destructor(type)
                    elided.add(raw_end(node))
            case cursors.RETURN_STATEMENT | cursors.NEW_EXPRESSION:
                elided.add(raw_end(node))
            case cursors.INITIALIZER_LIST:
                destructor = (
                    None if _is_elided(node, elided) else self._destructor(canonical_type(node))
                )
                code.uses.extend(Use(node, each, role) for each in self._array_filler(node))
            case cursors.DELETE_EXPRESSION:
                for pointer in children(node)[-1:]:
                    destructor = self._destructor(clang.getPointeeType(canonical_type(pointer)))
                role |= DYNAMIC if destructor and clang.CXXMethod_isVirtual(destructor) else 0
            case cursors.RANGE_FOR:
                self._scan_range_for(node, code)
        if destructor:
            code.uses.append(Use(node, destructor, role))

    def _array_filler(self, initializers: Cursor) -> list[Cursor]:
        """The constructor for the elements of an array that its initializer list leaves out."""
        type = canonical_type(initializers)
        element = self.types.class_of(type) if type.kind in cursors.ARRAY_TYPES else None
        if not element or len(children(initializers)) >= clang.getArraySize(type):
            return []
        return list(filter(None, [self.members.find(element, Special.DEFAULT_CONSTRUCTOR)]))

    def _scan_range_for(self, loop: Cursor, code: Code) -> None:
        """Adds the calls of `begin`, of `end`, and of the operators that advance the loop."""
        hidden = Code([], [])
        for part in cursors.hidden_range_for_parts(loop):
            self._scan(part, hidden, set())
        code.other_nodes.extend(hidden.other_nodes)
        for use in hidden.uses:
            node, target, role = use.node, use.target, use.role
            if target.kind in cursors.FUNCTIONS and not role & CALL:  # The call was a part's root.
                code.uses.append(Use(node, target, _IMPLICIT_CALL))
            elif spelling(target).startswith(_RANGE_FOR_ITERATORS):
                start = clang.Cursor_getVarDeclInitializer(target)
                code.uses.extend(self._calls_in(start, node, set()))
            else:
                code.uses.append(use)

    def _callee(self, call: Cursor) -> _Callee:
        target = clang.getCursorReferenced(call)
        if target.kind not in cursors.FUNCTIONS:  # A pointer is called, or the call is dependent.
            return _Callee(target, self._destructor(canonical_type(call)), [])
        if (callee := self._callees.get(target.node)) is None:
            callee = self._callees[target.node] = self._describe(target)
        return callee

    def _destructor(self, type: Type) -> Cursor | None:
        return self.members.destructor(self.types.class_of(type))

    def _calls_in_default_arguments(self, call: Cursor, callee: _Callee) -> Iterable[Use]:
        for position, value in callee.default_arguments:
            argument = clang.Cursor_getArgument(call, clang.Cursor_getNumArguments(call) - position)
            if argument.kind in cursors.EXPRESSIONS and not cursors.raw_location(argument):
                yield from self._calls_in(value, call, set())

    def _describe(self, function: Cursor) -> _Callee:
        if function.kind == cursors.CONSTRUCTOR:
            result = canonical_type(clang.getCursorSemanticParent(function))
        else:
            result = clang.getCanonicalType(clang.getCursorResultType(function))
        defaults, count = [], clang.Cursor_getNumArguments(function)
        for position in range(1, count + 1):
            parameter = clang.Cursor_getArgument(function, count - position)
            value = clang.Cursor_getVarDeclInitializer(parameter)
            if value.kind not in cursors.EXPRESSIONS:
                break
            defaults.append((position, value))
        named = as_implicit_member(function) if function.kind == cursors.CONSTRUCTOR else function
        return _Callee(named, self._destructor(result), defaults)


def _is_elided(expression: Cursor, elided: set[int]) -> bool:
    """Removes the expression's end from `elided`, as an inner call may end there too."""
    if not elided or (end := raw_end(expression)) not in elided:
        return False
    elided.remove(end)
    return True


def _dispatch_role(name: Cursor, function: Cursor) -> int:
    if function.kind == cursors.FUNCTION or not clang.CXXMethod_isVirtual(function):
        return 0
    is_operator = name.kind == cursors.NAME_EXPRESSION  # An operator cannot be qualified.
    return DYNAMIC if is_operator or clang.Cursor_isDynamicCall(name) else 0


def _functions_in(expression: Cursor) -> list[int]:
    targets = map(
        clang.getCursorReferenced, cursors.descendants(expression, cursors.NAME_EXPRESSIONS)
    )
    return [each.node for each in targets if each.kind in cursors.FUNCTIONS]


def _is_defined(function: Cursor) -> bool:
    """Whether this declaration has a body, or gets one from the compiler."""
    return bool(clang.isCursorDefinition(function) or is_defaulted(function))

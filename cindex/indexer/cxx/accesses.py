"""Tells whether an expression reads or writes the variable or field that it names.

libclang's indexer tells only the plainest cases, and nothing in instantiations. A use that gets
neither `READ` nor `WRITE` hands out a non-const pointer or reference, and so may do either.
"""

from cindex.libclang import cursors
from cindex.libclang.api import clang
from cindex.libclang.binding import Cursor, Type
from cindex.libclang.cursors import canonical_type, children, spelling
from cindex.model.symbols import ADDRESS_OF, READ, WRITE

UNKNOWN = 0

# Values of CXUnaryOperatorKind and CXBinaryOperatorKind.
_INCREMENTS, _TAKES_ADDRESS = range(1, 5), 5
_MEMBER_POINTER, _ASSIGNMENT, _COMMA = 1, 22, 33

_ROLE_OF_OPERATOR = {"operator=": WRITE} | {
    f"operator{name}": READ | WRITE
    for name in ("++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=")
}
_TRANSPARENT = frozenset({cursors.PARENTHESES, cursors.CONDITIONAL_OPERATOR, *cursors.CASTS})


class AccessClassifier:
    """Serves the uses in one declaration."""

    def __init__(self, declaration: Cursor) -> None:
        self._declaration = declaration
        self._parents: dict[int, Cursor] | None = None

    def role(self, expression: Cursor) -> int:
        """Follows the value outwards, until something reads it, writes it or may do so."""
        type = canonical_type(expression)
        if clang.isConstQualifiedType(type) or type.kind == cursors.VOID_TYPE:
            return READ
        if not (parent := self._parent(expression)):
            return UNKNOWN
        if parent.kind in _TRANSPARENT:
            return self.role(parent)
        match parent.kind:
            case cursors.UNEXPOSED_EXPRESSION:
                return self._in_conversion(type, parent)
            case cursors.MEMBER_EXPRESSION:
                return self._in_member_access(type, parent)
            case cursors.UNARY_OPERATOR:
                return self._in_unary_operator(parent)
            case cursors.BINARY_OPERATOR | cursors.COMPOUND_ASSIGNMENT:
                return self._in_binary_operator(expression, parent)
            case cursors.CALL_EXPRESSION:
                return _in_call(expression, parent)
            case cursors.SUBSCRIPT:  # In a template, the array is not converted to a pointer.
                return self._in_subscript(type, parent)
            case cursors.RANGE_FOR:
                return _in_initializer(canonical_type(children(parent)[0]))
            case cursors.VARIABLE:
                return _in_initializer(canonical_type(parent))
            case cursors.SIZEOF | cursors.COMPOUND_STATEMENT:
                return READ
        return UNKNOWN

    def _parent(self, expression: Cursor) -> Cursor | None:
        if self._parents is None:
            self._parents = cursors.parents_of_expressions(self._declaration)
        return self._parents.get(expression.detail)

    def _in_conversion(self, operand: Type, conversion: Cursor) -> int:
        """A const method and a const reference both convert the object to a const type."""
        result = canonical_type(conversion)
        if operand.kind in cursors.ARRAY_TYPES and result.kind == cursors.POINTER_TYPE:
            user = self._parent(conversion)
            is_indexed = user and user.kind == cursors.SUBSCRIPT
            return self.role(user) if user and is_indexed else self._through_pointer(conversion)
        if result.node == operand.node and result.kind not in cursors.UNKNOWN_TYPES:
            # The value is loaded, unless this node only destroys temporaries and keeps the lvalue.
            return UNKNOWN if self._is_bound_to_reference(conversion) else READ
        if result.kind == cursors.RECORD_TYPE:
            return self.role(conversion)
        return UNKNOWN if result.kind in cursors.UNKNOWN_TYPES else READ

    def _is_bound_to_reference(self, value: Cursor) -> bool:
        """Whether the value initializes, or is returned as, a non-const reference."""
        parent = self._parent(value)
        if parent and parent.kind == cursors.RETURN_STATEMENT:
            result = clang.getCanonicalType(clang.getCursorResultType(self._declaration))
            return _is_writable_reference(result)
        is_variable = parent and parent.kind in cursors.VARIABLES
        return bool(parent and is_variable and _is_writable_reference(canonical_type(parent)))

    def _in_member_access(self, owner: Type, access: Cursor) -> int:
        if owner.kind == cursors.POINTER_TYPE:
            return READ
        member = clang.getCursorReferenced(access)
        if member.kind == cursors.FIELD:
            is_part = canonical_type(member).kind not in cursors.REFERENCE_TYPES
            return self.role(access) if is_part else READ
        is_static = member.kind == cursors.VARIABLE or clang.CXXMethod_isStatic(member)
        return READ if is_static else UNKNOWN

    def _in_subscript(self, operand: Type, subscript: Cursor) -> int:
        if operand.kind in cursors.ARRAY_TYPES:
            return self.role(subscript)
        return UNKNOWN if operand.kind in (cursors.RECORD_TYPE, *cursors.UNKNOWN_TYPES) else READ

    def _in_unary_operator(self, operator: Cursor) -> int:
        kind = clang.getCursorUnaryOperatorKind(operator)
        if kind == _TAKES_ADDRESS:
            return ADDRESS_OF | self._through_pointer(operator)
        return READ | WRITE if kind in _INCREMENTS else READ if kind else UNKNOWN

    def _in_binary_operator(self, operand: Cursor, operator: Cursor) -> int:
        kind = clang.getCursorBinaryOperatorKind(operator)
        is_left = children(operator)[0].detail == operand.detail
        if kind == (_MEMBER_POINTER if is_left else _COMMA):
            return self.role(operator)
        if is_left and operator.kind == cursors.COMPOUND_ASSIGNMENT:
            return READ | WRITE
        if is_left and kind == _ASSIGNMENT:
            return WRITE
        # In a template, `in >> value` may turn out to be a call.
        is_dependent = canonical_type(operator).kind in cursors.UNKNOWN_TYPES
        return UNKNOWN if is_dependent or not kind else READ

    def _through_pointer(self, pointer: Cursor) -> int:
        """`READ` if the pointer is at once converted to a pointer to const."""
        while not clang.isConstQualifiedType(clang.getPointeeType(canonical_type(pointer))):
            parent = self._parent(pointer)
            if not parent or parent.kind not in (cursors.UNEXPOSED_EXPRESSION, *_TRANSPARENT):
                return UNKNOWN
            pointer = parent
        return READ


def is_designator(reference: Cursor) -> bool:
    """Whether the indexer's cursor for a field's use is the `.x = 1` of an initializer list."""
    is_unexposed = reference.kind == cursors.UNEXPOSED_EXPRESSION
    return bool(is_unexposed and canonical_type(reference).kind == cursors.VOID_TYPE)


def _in_call(argument: Cursor, call: Cursor) -> int:
    """An argument that clang has not converted is bound to a non-const reference."""
    role = _ROLE_OF_OPERATOR.get(spelling(call), UNKNOWN)
    is_first = role and clang.Cursor_getArgument(call, 0).detail == argument.detail
    return role if is_first else UNKNOWN


def _in_initializer(variable: Type) -> int:
    may_be_bound = _is_writable_reference(variable) or variable.kind in cursors.UNKNOWN_TYPES
    return UNKNOWN if may_be_bound else READ


def _is_writable_reference(type: Type) -> bool:
    is_reference = type.kind in cursors.REFERENCE_TYPES
    return is_reference and not clang.isConstQualifiedType(clang.getPointeeType(type))

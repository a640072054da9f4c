"""The kinds of cursors and types, and functions that list the cursors below a cursor or a type."""

from collections.abc import Callable, Container
from ctypes import addressof, c_uint, c_void_p, sizeof

from cindex.libclang import structures
from cindex.libclang.api import as_text, clang
from cindex.libclang.binding import Cursor, Type, binding

# Values of CXCursorKind.
UNEXPOSED_DECLARATION, STRUCT, UNION, CLASS, ENUM, FIELD, ENUMERATOR = range(1, 8)
FUNCTION, VARIABLE, PARAMETER, TYPEDEF = 8, 9, 10, 20
METHOD, NAMESPACE, LINKAGE, CONSTRUCTOR, DESTRUCTOR, CONVERSION = range(21, 27)
FUNCTION_TEMPLATE, CLASS_TEMPLATE, PARTIAL_SPECIALIZATION = 30, 31, 32
NAMESPACE_ALIAS, USING_DIRECTIVE, USING_DECLARATION, TYPE_ALIAS = range(33, 37)
LAST_DECLARATION = 39
TYPE_REFERENCE, BASE_SPECIFIER, TEMPLATE_REFERENCE = 43, 44, 45
MEMBER_REFERENCE, OVERLOAD_SET, CAPTURE = 47, 49, 50
UNEXPOSED_EXPRESSION, NAME_EXPRESSION, MEMBER_EXPRESSION, CALL_EXPRESSION = range(100, 104)
STRING_LITERAL, CONDITIONAL_OPERATOR, LAMBDA = 109, 116, 144
INITIALIZER_LIST, NEW_EXPRESSION, DELETE_EXPRESSION = 119, 134, 135
PARENTHESES, UNARY_OPERATOR, SUBSCRIPT, BINARY_OPERATOR, COMPOUND_ASSIGNMENT = range(111, 116)
SIZEOF = 136
UNEXPOSED_STATEMENT, COMPOUND_STATEMENT, RETURN_STATEMENT, RANGE_FOR = 200, 202, 214, 225
UNEXPOSED_ATTRIBUTE, ALIGNED_ATTRIBUTE, FRIEND = 400, 441, 603

EXPRESSIONS = range(UNEXPOSED_EXPRESSION, UNEXPOSED_STATEMENT)
NAME_EXPRESSIONS = frozenset({NAME_EXPRESSION, MEMBER_EXPRESSION})
CASTS = frozenset({117, *range(124, 129)})
CLASS_TEMPLATES = frozenset({CLASS_TEMPLATE, PARTIAL_SPECIALIZATION})
CLASSES = frozenset({STRUCT, UNION, CLASS, *CLASS_TEMPLATES})
FUNCTIONS = frozenset({FUNCTION, METHOD, CONSTRUCTOR, DESTRUCTOR, CONVERSION, FUNCTION_TEMPLATE})
VARIABLES = frozenset({VARIABLE, UNEXPOSED_DECLARATION})  # With variable templates and bindings.
TEMPLATE_PARAMETERS = frozenset({27, 28, 29})
TRANSPARENT_SCOPES = frozenset({UNEXPOSED_DECLARATION, LINKAGE})

# Values of CXTypeKind.
INTEGER_TYPES = range(8, 20)  # From `unsigned short` to `long long`.
VOID_TYPE, POINTER_TYPE, RECORD_TYPE, ENUM_TYPE, FUNCTION_TYPE = 2, 101, 105, 106, 111
UNKNOWN_TYPES = frozenset({0, 1, 26, 118})  # Invalid, unexposed, dependent, and undeduced `auto`.
REFERENCE_TYPES = frozenset({103, 104})
POINTER_TYPES = frozenset({POINTER_TYPE, *REFERENCE_TYPES, 117})  # With pointers to members.
ARRAY_TYPES = frozenset({112, 114, 115})

# clang::CXXForRangeStmt holds these statements side by side, after at most two other words.
_RANGE_FOR_PARTS = ("init", "range", "begin", "end", "condition", "increment", "variable", "body")

children, parents_of_expressions = binding.children, binding.parents_of_expressions
position = binding.cursor_position


def spelling(cursor: Cursor) -> str:
    return as_text(clang.getCursorSpelling(cursor))


def raw_location(cursor: Cursor) -> int:
    """Identifies the token at which a cursor is, within one parse. 0 if it has no location."""
    raw: int = clang.getCursorLocation(cursor).raw
    return raw


def raw_start(cursor: Cursor) -> int:
    """Identifies a cursor's first token, within one parse."""
    start: int = clang.getRangeStart(clang.getCursorExtent(cursor)).raw
    return start


def raw_end(cursor: Cursor) -> int:
    """Identifies the position after a cursor's last token, within one parse."""
    end: int = clang.getCursorExtent(cursor).end
    return end


def declaration_of_attribute(attribute: Cursor) -> Cursor:
    """An attribute's cursor has the AST node of its declaration, which libclang can look up."""
    statement = Cursor(UNEXPOSED_STATEMENT, 0, attribute.node, None, attribute.unit)
    declaration: Cursor = clang.getCursorSemanticParent(statement)
    return declaration


def overridden_methods(method: Cursor) -> list[Cursor]:
    if not clang.CXXMethod_isVirtual(method):
        return []
    array, count, size = c_void_p(), c_uint(), sizeof(structures.Cursor)
    clang.getOverriddenCursors(method, addressof(array), addressof(count))
    if not (start := array.value):
        return []
    overridden = [Cursor.copy_of(Cursor.from_address(start + n * size)) for n in range(count.value)]
    clang.disposeOverriddenCursors(start)
    return overridden


def canonical_type(cursor: Cursor) -> Type:
    type: Type = clang.getCanonicalType(clang.getCursorType(cursor))
    return type


def has_initializer(variable: Cursor) -> bool:
    """In C++, every variable of a class type has one where it is defined."""
    is_variable = variable.kind in VARIABLES
    return is_variable and clang.Cursor_getVarDeclInitializer(variable).kind in EXPRESSIONS


def class_of(type: Type) -> Cursor | None:
    """The class of a canonical type, or of the elements of an array."""
    while type.kind in ARRAY_TYPES:
        type = clang.getArrayElementType(type)
    return clang.getTypeDeclaration(type) if type.kind == RECORD_TYPE else None


def descendants(cursor: Cursor, kinds: Container[int]) -> list[Cursor]:
    """The cursors of these kinds below one, each before its children. Classes are not entered."""
    return binding.descendants(cursor, kinds, CLASSES)


def subtree(cursor: Cursor, kinds: Container[int]) -> list[Cursor]:
    """Like `descendants`, but with the cursor itself."""
    return ([cursor] if cursor.kind in kinds else []) + descendants(cursor, kinds)


def arguments(call: Cursor) -> list[Cursor]:
    return [clang.Cursor_getArgument(call, n) for n in range(clang.Cursor_getNumArguments(call))]


def integer_text(expression: Cursor) -> str:
    """The value of an expression of an integer type, or "" if it is no constant."""
    if not (result := clang.Cursor_Evaluate(expression)):
        return ""
    value = str(clang.EvalResult_getAsInt(result))
    clang.EvalResult_dispose(result)
    return value


# These three work for instantiations too, and list the members that clang declared implicitly.


def fields(record: Cursor) -> list[Cursor]:
    return _members(clang.Type_visitFields, record)


def methods(record: Cursor) -> list[Cursor]:
    return _members(clang.visitCXXMethods, record)


def bases(record: Cursor) -> list[tuple[Cursor, bool]]:
    """The direct bases, each with whether it is virtual."""
    specifiers = _members(clang.visitCXXBaseClasses, record)
    found = ((class_of(canonical_type(each)), clang.isVirtualBase(each)) for each in specifiers)
    return [(base, bool(is_virtual)) for base, is_virtual in found if base]


def _members(visitor: Callable[[Type], list[Cursor]], record: Cursor) -> list[Cursor]:
    return visitor(clang.getCursorType(record))


def hidden_range_for_parts(loop: Cursor) -> list[Cursor]:
    """The init statement, the condition and the increment of a range-based `for`, if it has them.

    libclang visits none of these, so they are read from the AST node. The loop's body, which
    libclang does visit, shows where in the node they are.
    """
    count, visible = len(_RANGE_FOR_PARTS), children(loop)
    words = list((c_void_p * (count + 2)).from_address(loop.detail))
    if not visible or visible[-1].detail not in words[count - 1 :]:
        return []
    end = words.index(visible[-1].detail, count - 1) + 1
    parts = dict(zip(_RANGE_FOR_PARTS, words[end - count : end], strict=True))
    nodes = (parts[name] for name in ("init", "condition", "increment"))
    return [Cursor(UNEXPOSED_STATEMENT, 0, loop.node, node, loop.unit) for node in nodes if node]

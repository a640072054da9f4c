"""The binding to libclang that needs no compiler. `compiled/` has the same interface."""

from collections.abc import Callable, Container
from ctypes import (
    POINTER,
    PYFUNCTYPE,
    byref,
    c_char_p,
    c_int,
    c_longlong,
    c_uint,
    c_void_p,
    create_string_buffer,
    sizeof,
)
from struct import Struct, calcsize
from types import SimpleNamespace
from typing import Any

from cindex.libclang import structures
from cindex.libclang.callback_errors import propagating_callback_errors
from cindex.libclang.callbacks import Entity, OnDeclaration, OnInclusion, OnReference, Position
from cindex.libclang.structures import Cursor, CursorVisitor, Location, MemberVisitor, Range, Type

__all__ = ["Cursor", "Location", "Type"]

_CONTINUE, _RECURSE = 1, 2  # CXChildVisitResult
_EXPRESSIONS = range(100, 200)  # CXCursorKind
_TYPES_BY_LETTER: dict[str, Any] = {
    "v": None,
    "i": c_int,
    "u": c_uint,
    "q": c_longlong,
    "p": c_void_p,
    "S": structures.String,
    "C": Cursor,
    "T": Type,
    "L": Location,
    "R": Range,
}

# A file, a line and a column in one buffer, which libclang fills and one call reads.
_POSITION = Struct("PII")
_position = create_string_buffer(_POSITION.size)
_POSITION_OUTPUTS = (*(byref(_position, calcsize(before)) for before in ("", "P", "PI")), None)

_clang = SimpleNamespace()


def load(address_of: Callable[[str], int]) -> None:
    """`address_of` finds a function of libclang by its name without `clang_`."""
    results = {
        "getCString": c_char_p,
        "disposeString": None,
        "getCursorLocation": Location,
        "getFileLocation": None,
        "visitChildren": c_uint,
        "indexTranslationUnit": c_int,
        "indexLoc_getFileLocation": None,
        "index_getCXXClassDeclInfo": POINTER(structures.ClassInfo),
    }
    vars(_clang).update({name: _function(address_of(name), each) for name, each in results.items()})


def bind(address: int, signature: str) -> Callable[..., Any]:
    """A function of libclang. `signature` has the letters that `api` describes, as in `T(Cu)`."""
    result, *arguments = (_TYPES_BY_LETTER[each] for each in signature if each.isalpha())
    function = _function(address, result)
    # Setting `argtypes` doubles the cost of a call, and only a pointer given as an int needs it.
    if c_void_p in arguments:
        function.argtypes = arguments
    is_string = result is structures.String
    return (lambda *values: _take_bytes(function(*values))) if is_string else function


def position(location: Location) -> Position:
    """The position of a CXSourceLocation."""
    _clang.getFileLocation(location, *_POSITION_OUTPUTS)
    return _POSITION.unpack(_position)


def cursor_position(cursor: Cursor) -> Position:
    return position(_clang.getCursorLocation(cursor))


def children(cursor: Cursor) -> list[Cursor]:
    """The cursors directly below one. An instantiation of a class has none."""
    found: list[Cursor] = []

    def add(child: Cursor, _parent: Cursor, _: object) -> int:
        found.append(child)
        return _CONTINUE

    _clang.visitChildren(cursor, CursorVisitor(add), None)
    return found


def descendants(cursor: Cursor, kinds: Container[int], not_entered: Container[int]) -> list[Cursor]:
    """The cursors of these kinds below one, each before its children.

    Nothing is listed below a listed cursor whose kind is also in `not_entered`.
    """
    found: list[Cursor] = []

    def add(child: Cursor, _parent: Cursor, _: object) -> int:
        if (kind := child.kind) not in kinds:
            return _RECURSE
        found.append(child)
        return _CONTINUE if kind in not_entered else _RECURSE

    _clang.visitChildren(cursor, CursorVisitor(add), None)
    return found


def parents_of_expressions(cursor: Cursor) -> dict[int, Cursor]:
    """The parent of each expression below a cursor, by the expression's AST node."""
    parents: dict[int, Cursor] = {}

    def add(child: Cursor, parent: Cursor, _: object) -> int:
        if child.kind in _EXPRESSIONS:
            parents[child.detail] = parent
        return _RECURSE

    _clang.visitChildren(cursor, CursorVisitor(add), None)
    return parents


def members(visitor: int, record: Type) -> list[Cursor]:
    """What a function such as `clang_visitCXXMethods`, at the address `visitor`, visits."""
    found: list[Cursor] = []

    def add(member: Cursor, _: object) -> int:
        found.append(member)
        return _CONTINUE

    _function(visitor, c_uint)(record, MemberVisitor(add), None)
    return found


def run_indexer(
    action: int,
    unit: int,
    options: int,
    entity_class: type[Entity],
    on_inclusion: OnInclusion,
    on_declaration: OnDeclaration,
    on_reference: OnReference,
) -> None:
    """Calls `clang_indexTranslationUnit`, and raises the first exception of any callback."""
    entities: dict[int, Entity] = {}
    copy = Cursor.copy_of  # libclang's structures last only as long as the callback.

    def entity(pointer: Any) -> Any:
        if not pointer:
            return None
        info = pointer[0]
        if (node := info.cursor.node) not in entities:
            names = info.name or b"", info.usr or b""
            entities[node] = entity_class(info.kind, info.template_kind, *names, copy(info.cursor))
        return entities[node]

    def inclusion(_: object, pointer: Any) -> None:
        info = pointer[0]
        on_inclusion(_index_position(info.location), info.spelling, info.is_angled, info.file)

    def declaration(_: object, pointer: Any) -> None:
        info, record = pointer[0], _clang.index_getCXXClassDeclInfo(pointer)
        specifiers = [each[0] for each in record[0].bases[: record[0].count]] if record else []
        bases = [(entity(each.entity), copy(each.cursor)) for each in specifiers]
        where, scope = _index_position(info.location), copy(info.semantic_container[0])
        on_declaration(
            where, entity(info.entity), copy(info.cursor), scope, info.is_definition, bases
        )

    def reference(_: object, pointer: Any) -> None:
        info = pointer[0]
        where = _index_position(info.location)
        on_reference(where, entity(info.entity), copy(info.cursor), entity(info.parent), info.role)

    callbacks = structures.IndexerCallbacks(
        inclusion=structures.InclusionCallback(inclusion),
        declaration=structures.DeclarationCallback(declaration),
        reference=structures.ReferenceCallback(reference),
    )
    with propagating_callback_errors():
        _clang.indexTranslationUnit(
            c_void_p(action), None, byref(callbacks), sizeof(callbacks), options, c_void_p(unit)
        )


def _function(address: int, result: Any) -> Any:
    """The function keeps the GIL, because it is short or keeps calling back into Python."""
    function = PYFUNCTYPE(result)(address)
    function.argtypes = None  # type: ignore[assignment]
    return function


def _take_bytes(string: structures.String) -> bytes:
    text = _clang.getCString(string) or b""
    _clang.disposeString(string)
    return text


def _index_position(location: Location) -> Position:
    _clang.indexLoc_getFileLocation(location, None, *_POSITION_OUTPUTS)
    return _POSITION.unpack(_position)

"""Identities and names for the things that libclang reports."""

import re
from collections.abc import Iterator
from ctypes import POINTER, byref, c_uint

from cindex.libclang.api import Base, Cursor, Entity, clang, take_bytes, take_utf8
from cindex.model.facts import symbol_id

SymbolRow = tuple[int, str, str, str, str]
"""The id, USR, scope, name and kind."""

_KINDS = {  # By CXIdxEntityKind.
    1: "typedef",
    2: "function",
    3: "variable",
    4: "field",
    5: "enumerator",
    13: "enum",
    14: "struct",
    15: "union",
    16: "class",
    17: "namespace",
    18: "namespace-alias",
    19: "static-variable",
    20: "static-method",
    21: "method",
    22: "constructor",
    23: "destructor",
    24: "conversion",
    25: "type-alias",
    26: "class",
    27: "concept",
}
CLASS_KINDS = frozenset({14, 16, 26})
METHOD_KINDS = frozenset({21, 23, 24})
_ALIAS_KINDS = frozenset({1, 25})

_STRUCT, _CLASS, _ENUM, _NAMESPACE = 2, 4, 5, 22  # CXCursorKind
_TRANSPARENT = frozenset({1, 23})  # Unexposed declarations, and `extern "C"`.
_OPEN_SCOPES = frozenset({_NAMESPACE, _ENUM, *_TRANSPARENT})
_FUNCTIONS = frozenset({8, 21, 24, 25, 26, 30})  # With methods, structors and templates.
_LAST_DECLARATION = 39
_LOCAL_USR = re.compile(rb"c:[^@]*@\d+@")


def is_class_scope(container: Cursor) -> bool:
    return bool(container.kind <= _LAST_DECLARATION and container.kind not in _OPEN_SCOPES)


def is_local(entity: Entity) -> bool:
    """Whether it is declared in a function."""
    usr = entity.usr or b""
    if _LOCAL_USR.match(usr):
        return True
    # What an inline function declares has no offset in its USR, but does name the function.
    if usr.count(b"@F@") + usr.count(b"@FT@") <= (entity.cursor.kind in _FUNCTIONS):
        return False
    scope = clang.getCursorSemanticParent(entity.cursor)
    while scope.kind <= _LAST_DECLARATION and scope.kind not in _FUNCTIONS:
        scope = clang.getCursorSemanticParent(scope)
    return scope.kind in _FUNCTIONS


class Symbols:
    """The symbols of one unit. Its syntax nodes are the keys, so that each is named once."""

    def __init__(self) -> None:
        self.rows: dict[int, SymbolRow] = {}
        self._ids: dict[int, int] = {}
        self._scopes: dict[int, str] = {}
        self._containers: dict[int, int] = {}

    def of_entity(self, entity: Entity) -> int:
        cursor = entity.cursor
        if (known := self._ids.get(cursor.node)) is not None:
            return known
        kind = _KINDS.get(entity.kind, "unknown")
        name = (entity.name or b"(anonymous)").decode(errors="replace")
        if kind in ("constructor", "destructor"):
            name = name.partition("<")[0]
        scope = self._scope(clang.getCursorSemanticParent(cursor))
        return self._add(cursor, entity.usr or b"", scope, name, kind)

    def of_macro(self, definition: Cursor) -> int:
        if (known := self._ids.get(definition.node)) is not None:
            return known
        usr = _usr(definition)
        name = usr.rpartition(b"@")[2] or take_bytes(clang.getCursorSpelling(definition))
        return self._add(definition, usr, "", name.decode(errors="replace"), "macro")

    def of_container(self, cursor: Cursor) -> int:
        """The symbol that a declaration is a member of, or 0."""
        if cursor.kind > _LAST_DECLARATION:
            return 0
        if (known := self._containers.get(cursor.node)) is None:
            if cursor.kind in _TRANSPARENT:
                known = self.of_container(clang.getCursorSemanticParent(cursor))
            else:
                known = symbol_id(_usr(cursor))
            self._containers[cursor.node] = known
        return known

    def settle_kind(self, symbol: int, definition: Cursor) -> None:
        """libclang goes by the first declaration, which may say `class` for a struct."""
        if kind := {_STRUCT: "struct", _CLASS: "class"}.get(definition.kind):
            self.rows[symbol] = (*self.rows[symbol][:4], kind)

    def of_base(self, base: Base) -> int | None:
        """The class that a base names, through any alias. None for a template's parameter."""
        if base.entity and base.entity[0].kind not in _ALIAS_KINDS:
            return self.of_entity(base.entity[0])
        canonical = clang.getCanonicalType(clang.getCursorType(base.cursor))
        usr = _usr(_pattern(clang.getTypeDeclaration(canonical)))
        return symbol_id(usr) if usr else None

    def overridden_by(self, method: Cursor) -> Iterator[int]:
        if not clang.CXXMethod_isVirtual(method):
            return
        cursors, count = POINTER(Cursor)(), c_uint()
        clang.getOverriddenCursors(method, byref(cursors), byref(count))
        for number in range(count.value):
            yield symbol_id(_usr(_pattern(cursors[number])))
        if count.value:
            clang.disposeOverriddenCursors(cursors)

    def _add(self, cursor: Cursor, usr: bytes, scope: str, name: str, kind: str) -> int:
        symbol = self._ids[cursor.node] = symbol_id(usr)
        self.rows.setdefault(symbol, (symbol, usr.decode(errors="replace"), scope, name, kind))
        return symbol

    def _scope(self, cursor: Cursor) -> str:
        """`a::b::`, without the scopes that people leave out when they write a name."""
        if cursor.kind > _LAST_DECLARATION:
            return ""
        if (scope := self._scopes.get(cursor.node)) is None:
            scope = self._scope(clang.getCursorSemanticParent(cursor))
            if not _is_unwritten(cursor):
                scope += f"{take_utf8(clang.getCursorSpelling(cursor))}::"
            self._scopes[cursor.node] = scope
        return scope


def _is_unwritten(scope: Cursor) -> bool:
    return bool(
        scope.kind in _TRANSPARENT
        or clang.Cursor_isAnonymous(scope)
        or (scope.kind == _NAMESPACE and clang.Cursor_isInlineNamespace(scope))
        or (scope.kind == _ENUM and not clang.EnumDecl_isScoped(scope))
    )


def _pattern(cursor: Cursor) -> Cursor:
    """The template that a declaration was instantiated from, or else itself."""
    template: Cursor = clang.getSpecializedCursorTemplate(cursor)
    return template if template.kind <= _LAST_DECLARATION else cursor


def _usr(cursor: Cursor) -> bytes:
    return take_bytes(clang.getCursorUSR(cursor))

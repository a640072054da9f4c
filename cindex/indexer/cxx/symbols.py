"""Gives IDs, names and kinds to the entities that libclang reports."""

import re
from collections.abc import Callable, Iterator
from ctypes import POINTER, byref, c_uint

from cindex.libclang.api import Base, Cursor, Entity, clang, take_bytes, take_utf8
from cindex.model.facts import SymbolRow, symbol_id
from cindex.model.symbols import CXX, SymbolID

# By CXIdxEntityKind.
_KIND_NAMES = {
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


def entity_kinds(*names: str) -> frozenset[int]:
    return frozenset(kind for kind, name in _KIND_NAMES.items() if name in names)


_ALIAS_KINDS = entity_kinds("typedef", "type-alias")

# Values of CXCursorKind.
_STRUCT, _CLASS, _ENUM, _NAMESPACE, _LAST_DECLARATION = 2, 4, 5, 22, 39
_TRANSPARENT_CURSORS = frozenset({1, 23})  # Unexposed declarations, and `extern "C"`.
_NON_CLASS_SCOPES = frozenset({_NAMESPACE, _ENUM, *_TRANSPARENT_CURSORS})
_FUNCTION_CURSORS = frozenset({8, 21, 24, 25, 26, 30})  # With member functions and templates.

_USR_WITH_OFFSET = re.compile(rb"c:[^@]*@\d+@")  # A local's USR: `c:FILE@OFFSET@...`.


def is_class_scope(container: Cursor) -> bool:
    return bool(container.kind <= _LAST_DECLARATION and container.kind not in _NON_CLASS_SCOPES)


def is_local(entity: Entity) -> bool:
    """Whether the entity is declared inside a function."""
    usr = entity.usr or b""
    if _USR_WITH_OFFSET.match(usr):
        return True
    # In an inline function a USR has no offset, but names that function after `@F@` or `@FT@`.
    own_function_marks = 1 if entity.cursor.kind in _FUNCTION_CURSORS else 0
    if usr.count(b"@F@") + usr.count(b"@FT@") <= own_function_marks:
        return False
    scope = clang.getCursorSemanticParent(entity.cursor)
    while scope.kind <= _LAST_DECLARATION and scope.kind not in _FUNCTION_CURSORS:
        scope = clang.getCursorSemanticParent(scope)
    return scope.kind in _FUNCTION_CURSORS


class SymbolTable:
    """The symbols of one parse. Results are cached by AST node, so that each is named once."""

    def __init__(self, file_of: Callable[[Cursor], bytes]) -> None:
        """`file_of` gives the path of a cursor's file, in a form that is equal in any checkout."""
        self.rows: dict[SymbolID, SymbolRow] = {}
        self._file_of = file_of
        self._ids: dict[int, SymbolID] = {}
        self._scopes: dict[int, str] = {}
        self._containers: dict[int, SymbolID] = {}

    def entity_id(self, entity: Entity) -> SymbolID:
        cursor = entity.cursor
        if (known := self._ids.get(cursor.node)) is not None:
            return known
        kind = _KIND_NAMES.get(entity.kind, "unknown")
        name = (entity.name or b"(anonymous)").decode(errors="replace")
        if kind in ("constructor", "destructor"):
            name = name.partition("<")[0]
        scope = self._scope_name(clang.getCursorSemanticParent(cursor))
        return self._add(cursor, entity.usr or b"", scope, name, kind)

    def macro_id(self, definition: Cursor) -> SymbolID:
        if (known := self._ids.get(definition.node)) is not None:
            return known
        usr = _usr(definition)
        name = usr.rpartition(b"@")[2] or take_bytes(clang.getCursorSpelling(definition))
        return self._add(definition, usr, "", name.decode(errors="replace"), "macro")

    def container_id(self, scope: Cursor) -> SymbolID:
        """The namespace, class or function that a scope stands for, or 0."""
        if scope.kind > _LAST_DECLARATION:
            return 0
        if (known := self._containers.get(scope.node)) is None:
            if scope.kind in _TRANSPARENT_CURSORS:
                known = self.container_id(clang.getCursorSemanticParent(scope))
            else:
                known = self._id(_usr(scope), clang.getCanonicalCursor(scope))
            self._containers[scope.node] = known
        return known

    def base_id(self, base: Base) -> SymbolID | None:
        """The class that a base names, through any alias. None for a template parameter."""
        if base.entity and base.entity[0].kind not in _ALIAS_KINDS:
            return self.entity_id(base.entity[0])
        canonical = clang.getCanonicalType(clang.getCursorType(base.cursor))
        return self._template_id(clang.getTypeDeclaration(canonical))

    def overridden_ids(self, method: Cursor) -> Iterator[SymbolID | None]:
        if not clang.CXXMethod_isVirtual(method):
            return
        cursors, count = POINTER(Cursor)(), c_uint()
        clang.getOverriddenCursors(method, byref(cursors), byref(count))
        for number in range(count.value):
            yield self._template_id(cursors[number])
        if count.value:
            clang.disposeOverriddenCursors(cursors)

    def take_kind_from(self, definition: Cursor, symbol: SymbolID) -> None:
        """Sets `struct` or `class` as the definition says. libclang uses the first declaration."""
        if kind := {_STRUCT: "struct", _CLASS: "class"}.get(definition.kind):
            row = self.rows[symbol]
            self.rows[symbol] = (*row[:4], kind, *row[5:])

    def _id(self, usr: bytes, first_declaration: Cursor) -> SymbolID:
        # A USR starts with `c:` and a file's base name if the symbol is not visible to the linker.
        if usr.startswith(b"c:@") or not usr:
            return symbol_id(usr)
        return symbol_id(usr, self._file_of(first_declaration))

    def _template_id(self, declaration: Cursor) -> SymbolID | None:
        """The ID of the template that a declaration was instantiated from, or else its own."""
        template = clang.getSpecializedCursorTemplate(declaration)
        if template.kind <= _LAST_DECLARATION:
            declaration = template
        usr = _usr(declaration)
        return self._id(usr, clang.getCanonicalCursor(declaration)) if usr else None

    def _add(self, cursor: Cursor, usr: bytes, scope: str, name: str, kind: str) -> SymbolID:
        id = self._ids[cursor.node] = self._id(usr, cursor)
        if id not in self.rows:
            clangd_id = symbol_id(usr)
            text = usr.decode(errors="replace")
            self.rows[id] = id, text, scope, name, kind, CXX, clangd_id if clangd_id != id else None
        return id

    def _scope_name(self, scope: Cursor) -> str:
        """The qualifier, such as `a::b::`, without the scopes that people leave out of a name."""
        if scope.kind > _LAST_DECLARATION:
            return ""
        if (name := self._scopes.get(scope.node)) is None:
            name = self._scope_name(clang.getCursorSemanticParent(scope))
            if not _is_omitted_from_names(scope):
                name += f"{take_utf8(clang.getCursorSpelling(scope))}::"
            self._scopes[scope.node] = name
        return name


def _is_omitted_from_names(scope: Cursor) -> bool:
    return bool(
        scope.kind in _TRANSPARENT_CURSORS
        or clang.Cursor_isAnonymous(scope)
        or (scope.kind == _NAMESPACE and clang.Cursor_isInlineNamespace(scope))
        or (scope.kind == _ENUM and not clang.EnumDecl_isScoped(scope))
    )


def _usr(cursor: Cursor) -> bytes:
    return take_bytes(clang.getCursorUSR(cursor))

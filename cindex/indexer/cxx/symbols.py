"""Gives IDs, names and kinds to the entities that libclang reports."""

import os
import re

from cindex.indexer.cxx.special_members import ImplicitMember
from cindex.indexer.cxx.templates import Patterns
from cindex.indexer.cxx.unit_files import UnitFiles
from cindex.libclang import cursors
from cindex.libclang.api import clang
from cindex.libclang.binding import Cursor
from cindex.libclang.callbacks import Base, Entity
from cindex.libclang.cursors import LAST_DECLARATION, TRANSPARENT_SCOPES, spelling
from cindex.model.facts import SymbolRow, symbol_id
from cindex.model.symbols import CXX, SymbolID
from cindex.scan.suffixes import SOURCE_LANGUAGES

# By CXIdxEntityKind.
_KIND_NAMES = {
    1: "typedef",
    2: "function",
    3: "variable",
    4: "field",
    5: "enumerator",
    6: "class",  # From here to 12, those of Objective-C.
    7: "protocol",
    8: "category",
    9: "method",
    10: "static-method",
    11: "property",
    12: "field",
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

_CURSOR_KIND_NAMES = {
    cursors.STRUCT: "struct",
    cursors.UNION: "union",
    cursors.CLASS: "class",
    cursors.ENUM: "enum",
    cursors.FIELD: "field",
    cursors.ENUMERATOR: "enumerator",
    cursors.FUNCTION: "function",
    cursors.VARIABLE: "variable",
    cursors.UNEXPOSED_DECLARATION: "variable",  # A variable template.
    cursors.TYPEDEF: "typedef",
    cursors.METHOD: "method",
    cursors.CONSTRUCTOR: "constructor",
    cursors.DESTRUCTOR: "destructor",
    cursors.CONVERSION: "conversion",
    cursors.NAMESPACE_ALIAS: "namespace-alias",
    cursors.TYPE_ALIAS: "type-alias",
}
_NON_CLASS_SCOPES = frozenset({cursors.NAMESPACE, cursors.ENUM, *TRANSPARENT_SCOPES})

_SOURCE_SUFFIXES = tuple(SOURCE_LANGUAGES)
_USR_WITH_OFFSET = re.compile(rb"c:[^@]*@\d+@")  # A local's USR: `c:FILE@OFFSET@...`.


def is_class_scope(container: Cursor) -> bool:
    return bool(container.kind <= LAST_DECLARATION and container.kind not in _NON_CLASS_SCOPES)


def is_local(entity: Entity) -> bool:
    """Whether the entity is declared inside a function."""
    usr = entity.usr
    if _USR_WITH_OFFSET.match(usr):
        return True
    # In an inline function a USR has no offset, but names that function after `@F@` or `@FT@`.
    own_function_marks = 1 if entity.cursor.kind in cursors.FUNCTIONS else 0
    if usr.count(b"@F@") + usr.count(b"@FT@") <= own_function_marks:
        return False
    return enclosing_function(entity.cursor) is not None


def enclosing_function(cursor: Cursor) -> Cursor | None:
    scope: Cursor = clang.getCursorSemanticParent(cursor)
    while scope.kind <= LAST_DECLARATION and scope.kind != cursors.NAMESPACE:
        if scope.kind in cursors.FUNCTIONS:
            return scope
        scope = clang.getCursorSemanticParent(scope)
    return None


class SymbolTable:
    """The symbols of one parse. Results are cached by AST node, so that each is named once."""

    def __init__(self, files: UnitFiles) -> None:
        self.rows: dict[SymbolID, SymbolRow] = {}
        self.patterns = Patterns()
        self._files = files
        self._ids: dict[int, SymbolID] = {}
        self._scopes: dict[int, str] = {}
        self._containers: dict[int, SymbolID] = {}

    def entity_id(self, entity: Entity) -> SymbolID:
        cursor = entity.cursor
        if (known := self._ids.get(cursor.node)) is not None:
            return known
        kind = _KIND_NAMES.get(entity.kind, "unknown")
        name = (entity.name or b"(anonymous)").decode(errors="replace")
        return self._add_declared(cursor, entity.usr, name, kind)

    def cursor_id(self, declaration: Cursor) -> SymbolID:
        """As for the indexer's entities, an instantiation stands for its template."""
        if (known := self._ids.get(declaration.node)) is None:
            if isinstance(declaration, ImplicitMember):
                return self._add_implicit(declaration)
            first = clang.getCanonicalCursor(self.patterns.of(declaration))
            if (known := self._ids.get(first.node)) is None:
                known = self._add_declared(first, _usr(first), spelling(first), _kind_name(first))
            self._ids[declaration.node] = known
        return known

    def macro_id(self, definition: Cursor) -> SymbolID:
        if (known := self._ids.get(definition.node)) is not None:
            return known
        usr = _usr(definition)
        name = usr.rpartition(b"@")[2] or clang.getCursorSpelling(definition)
        return self._add(definition, usr, "", name.decode(errors="replace"), "macro")

    def container_id(self, scope: Cursor) -> SymbolID:
        """The namespace, class or function that a scope stands for, or 0."""
        if scope.kind > LAST_DECLARATION:
            return 0
        if (known := self._containers.get(scope.node)) is None:
            if scope.kind in TRANSPARENT_SCOPES:
                known = self.container_id(clang.getCursorSemanticParent(scope))
            else:
                known = self._id(_usr(scope), clang.getCanonicalCursor(scope))
            self._containers[scope.node] = known
        return known

    def base_id(self, base: Base) -> SymbolID | None:
        """The class that a base names, through any alias. None for a template parameter."""
        entity, specifier = base
        if entity and entity.kind not in _ALIAS_KINDS:
            return self.entity_id(entity)
        return self._template_id(clang.getTypeDeclaration(cursors.canonical_type(specifier)))

    def overridden_ids(self, method: Cursor) -> list[SymbolID]:
        return list(map(self.cursor_id, cursors.overridden_methods(method)))

    def take_kind_from(self, definition: Cursor, symbol: SymbolID) -> None:
        """Sets `struct` or `class` as the definition says. libclang uses the first declaration."""
        if kind := {cursors.STRUCT: "struct", cursors.CLASS: "class"}.get(definition.kind):
            row = self.rows[symbol]
            self.rows[symbol] = (*row[:4], kind, *row[5:])

    def _id(self, usr: bytes, first_declaration: Cursor) -> SymbolID:
        path = self._files.portable_path(first_declaration)
        # A USR starts with `c:` and a file's base name if the symbol is not visible to the linker.
        is_external = usr.startswith((b"c:@", b"c:objc(")) or not usr
        if is_external and not _belongs_to_source(first_declaration, path):
            return symbol_id(usr)
        return symbol_id(usr, os.fsencode(path))

    def _template_id(self, declaration: Cursor) -> SymbolID | None:
        """The ID of the template that a declaration was instantiated from, or else its own."""
        template = clang.getSpecializedCursorTemplate(declaration)
        if template.kind <= LAST_DECLARATION:
            declaration = template
        usr = _usr(declaration)
        return self._id(usr, clang.getCanonicalCursor(declaration)) if usr else None

    def _add_implicit(self, member: ImplicitMember) -> SymbolID:
        record, kind = member.record, _CURSOR_KIND_NAMES[member.kind]
        usr, name = _usr(record), spelling(record)
        usr += os.fsencode(member.special.value.format(name=name, usr=os.fsdecode(usr[2:])))
        name = f"~{name}" if kind == "destructor" else name
        id = self._add_row(
            clang.getCanonicalCursor(record), usr, self.scope_name(record), name, kind
        )
        self._ids[member.node] = id
        return id

    def _add_declared(self, cursor: Cursor, usr: bytes, name: str, kind: str) -> SymbolID:
        if kind in ("constructor", "destructor"):
            name = name.partition("<")[0]
        scope = self.scope_name(clang.getCursorSemanticParent(cursor))
        return self._add(cursor, usr, scope, name, kind)

    def _add(self, cursor: Cursor, usr: bytes, scope: str, name: str, kind: str) -> SymbolID:
        id = self._ids[cursor.node] = self._add_row(cursor, usr, scope, name, kind)
        return id

    def _add_row(self, cursor: Cursor, usr: bytes, scope: str, name: str, kind: str) -> SymbolID:
        id = self._id(usr, cursor)
        if id not in self.rows:
            clangd_id = symbol_id(usr)
            text = usr.decode(errors="replace")
            self.rows[id] = id, text, scope, name, kind, CXX, clangd_id if clangd_id != id else None
        return id

    def scope_name(self, scope: Cursor) -> str:
        """The qualifier, such as `a::b::`, without the scopes that people leave out of a name."""
        if scope.kind > LAST_DECLARATION:
            return ""
        if (name := self._scopes.get(scope.node)) is None:
            name = self.scope_name(clang.getCursorSemanticParent(scope))
            if not _is_omitted_from_names(scope):
                name += f"{spelling(scope)}::"
            self._scopes[scope.node] = name
        return name


def _belongs_to_source(first_declaration: Cursor, path: str) -> bool:
    """Whether a source defines something that no header declares, as each program does `main`.

    Another source can only mean the same symbol by declaring it again, which queries allow for.
    """
    if not path.endswith(_SOURCE_SUFFIXES) or first_declaration.kind == cursors.NAMESPACE:
        return False
    is_member = clang.getCursorSemanticParent(first_declaration).kind in cursors.CLASSES
    return is_member or clang.getCursorDefinition(first_declaration).kind <= LAST_DECLARATION


def _kind_name(declaration: Cursor) -> str:
    is_template = declaration.kind in (cursors.FUNCTION_TEMPLATE, *cursors.CLASS_TEMPLATES)
    kind = clang.getTemplateCursorKind(declaration) if is_template else declaration.kind
    name = _CURSOR_KIND_NAMES.get(kind, "unknown")
    is_member = clang.getCursorSemanticParent(declaration).kind in cursors.CLASSES
    is_static = clang.CXXMethod_isStatic(declaration) or (is_member and kind == cursors.VARIABLE)
    return f"static-{name}" if is_static else name


def _is_omitted_from_names(scope: Cursor) -> bool:
    return bool(
        scope.kind in TRANSPARENT_SCOPES
        or clang.Cursor_isAnonymous(scope)
        or (scope.kind == cursors.NAMESPACE and clang.Cursor_isInlineNamespace(scope))
        or (scope.kind == cursors.ENUM and not clang.EnumDecl_isScoped(scope))
    )


def _usr(cursor: Cursor) -> bytes:
    usr: bytes = clang.getCursorUSR(cursor)
    return usr

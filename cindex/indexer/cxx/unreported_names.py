"""Records the written names that libclang's indexer does not report.

Those are locals, the declarations of namespace aliases, types that a `using` declaration brought
into scope, `using` declarations in functions, and the members that `using` takes from a base.
"""

from collections.abc import Iterator
from functools import cache

from cindex.indexer.cxx.accesses import AccessClassifier
from cindex.indexer.cxx.symbols import SymbolTable, enclosing_function
from cindex.indexer.cxx.unit_files import UnitFiles
from cindex.indexer.cxx.uses import Use
from cindex.libclang import cursors
from cindex.libclang.api import clang
from cindex.libclang.binding import Cursor
from cindex.libclang.callbacks import Position
from cindex.libclang.cursors import children, spelling
from cindex.model.symbols import CALL, DECLARATION, DEFINITION, REFERENCE, SymbolID

_TYPES = frozenset({*cursors.CLASSES, cursors.ENUM})
_ALWAYS_LOCAL = frozenset({cursors.PARAMETER, *cursors.TEMPLATE_PARAMETERS})


class UnreportedNames:
    def __init__(self, files: UnitFiles, symbols: SymbolTable) -> None:
        self._files, self._symbols = files, symbols
        self._reported = cache(lambda file: {each[:2] for each in files[file].occurrences})
        """The lines and columns in a file at which the indexer has reported something."""
        self._locals: dict[int, Position | None] = {}
        """By AST node: where a local is declared, or None for any other declaration."""

    def add_variable(self, use: Use, container: SymbolID, accesses: AccessClassifier) -> None:
        """Records a use, or the declaration, of something that is neither a function nor a type."""
        target = use.target
        if declared := self._position_of_local(target):
            self._add_local(use.node, declared)
        elif use.role & REFERENCE and spelling(target):
            access = accesses.role(use.node) if target.kind != cursors.ENUMERATOR else 0
            self._add_reference(use.node, [target], container, access)

    def add(self, node: Cursor, container: SymbolID) -> None:
        """`node` names a type, a capture or an overload set, or is a `using` declaration."""
        if node.kind == cursors.USING_DECLARATION:
            self._add_reference(node, list(self._members_of_base(node)), container)
        elif node.kind == cursors.OVERLOAD_SET:
            self._add_reference(node, list(self._candidates(node)), container)
        elif (target := clang.getCursorReferenced(node)).kind in _TYPES:
            if not self._is_reported(node) and not enclosing_function(target):
                self._add_reference(node, [target], container)
        elif declared := self._position_of_local(target):
            self._add_local(node, declared)

    def add_namespace_alias(self, alias: Cursor) -> None:
        file, line, column = cursors.position(alias)
        symbol = self._symbols.cursor_id(alias)
        scope = self._symbols.container_id(clang.getCursorSemanticParent(alias))
        self._files[file].occurrences[line, column, symbol, DECLARATION | DEFINITION, scope] = None

    def _candidates(self, overloads: Cursor) -> Iterator[Cursor]:
        if self._is_reported(overloads):
            return
        for number in range(clang.getNumOverloadedDecls(overloads)):
            candidate = clang.getOverloadedDecl(overloads, number)
            if candidate.kind == cursors.USING_DECLARATION:
                yield from self._members_of_base(candidate)
            elif candidate.kind <= cursors.LAST_DECLARATION and spelling(candidate).isidentifier():
                yield candidate

    def _members_of_base(self, using: Cursor) -> Iterator[Cursor]:
        """What a `using` in a class names, if clang does not say: the class overrides all of it,
        or the base is dependent. For `Base<T>`, as in clangd, the primary template is taken."""
        parts = children(using)
        sets = (part for part in parts if part.kind == cursors.OVERLOAD_SET)
        if any(map(clang.getNumOverloadedDecls, sets)):
            return
        kinds = (cursors.TEMPLATE_REFERENCE, cursors.TYPE_REFERENCE)
        for qualifier in [part for part in parts if part.kind in kinds][:1]:
            base = clang.getCursorReferenced(qualifier)
            if base.kind in (cursors.TYPEDEF, cursors.TYPE_ALIAS):
                base = clang.getTypeDeclaration(cursors.canonical_type(base))
            if base.kind in cursors.CLASSES:
                yield from self._symbols.patterns.members_named(base, spelling(using))

    def _is_reported(self, node: Cursor) -> bool:
        file, line, column = cursors.position(node)
        return (line, column) in self._reported(file)

    def _add_reference(
        self, node: Cursor, targets: list[Cursor], container: SymbolID, access: int = 0
    ) -> None:
        if not targets or self._is_reported(node):
            return
        file, line, column = cursors.position(node)
        if (facts := self._files[file]).is_project_file:
            is_call = node.kind == cursors.OVERLOAD_SET and facts.has_arguments_at(line, column)
            role = REFERENCE | CALL if is_call else REFERENCE | access
            for symbol in map(self._symbols.cursor_id, targets):
                facts.occurrences[line, column, symbol, role, container] = None

    def _position_of_local(self, declaration: Cursor) -> Position | None:
        if declaration.node not in self._locals:
            is_local = declaration.kind in _ALWAYS_LOCAL or enclosing_function(declaration)
            self._locals[declaration.node] = cursors.position(declaration) if is_local else None
        return self._locals[declaration.node]

    def _add_local(self, node: Cursor, declared: Position) -> None:
        file, line, column = cursors.position(node)
        if declared[0] == file:
            self._files[file].locals[declared[1:]].add((line, column))

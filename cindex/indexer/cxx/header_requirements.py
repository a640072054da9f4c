"""Records what the order of headers matters for, but no reference shows: the classes that a header
needs to be defined, and the names that its `using` makes visible to later headers."""

from collections.abc import Iterator

from cindex.indexer.cxx.project_types import ProjectTypes
from cindex.indexer.cxx.symbols import SymbolTable
from cindex.indexer.cxx.unit_files import UnitFiles
from cindex.indexer.cxx.uses import Use
from cindex.libclang import cursors
from cindex.libclang.api import clang
from cindex.libclang.binding import Cursor
from cindex.libclang.cursors import canonical_type, children, class_of, spelling
from cindex.model.symbols import DECLARATION, SymbolID


class HeaderRequirements:
    def __init__(self, files: UnitFiles, symbols: SymbolTable, types: ProjectTypes) -> None:
        self._files, self._symbols, self._types = files, symbols, types
        self._contained: dict[int, set[SymbolID]] = {}

    def add(self, node: Cursor, uses: list[Use], container: SymbolID) -> None:
        """`node` is a child of a namespace, or of the class `container`."""
        file, line, _ = cursors.position(node)
        if (facts := self._files[file]).path == self._files.source:
            return
        if node.kind in (cursors.USING_DECLARATION, cursors.USING_DIRECTIVE) and not container:
            within = self._symbols.scope_name(clang.getCursorSemanticParent(node))
            facts.usings += [(line, *each, within) for each in self._made_visible(node)]
        variables = (use.node for use in uses if use.role & DECLARATION)
        is_function_definition = node.kind in cursors.FUNCTIONS and clang.isCursorDefinition(node)
        objects = [
            each for each in variables if is_function_definition or cursors.has_initializer(each)
        ]
        objects += [node] if node.kind in (cursors.FIELD, cursors.BASE_SPECIFIER) else []
        for record in filter(None, map(class_of, map(canonical_type, objects))):
            facts.complete_types += [(line, each) for each in self._classes_within(record)]

    def _made_visible(self, using: Cursor) -> Iterator[tuple[str, str]]:
        """A scope and a name. The name is empty for all names of a namespace."""
        if using.kind == cursors.USING_DIRECTIVE:
            for name in children(using)[-1:]:
                yield self._symbols.scope_name(clang.getCursorReferenced(name)), ""
        elif clang.getNumOverloadedDecls(targets := clang.getCursorReferenced(using)):
            scope = clang.getCursorSemanticParent(clang.getOverloadedDecl(targets, 0))
            yield self._symbols.scope_name(scope), spelling(using)

    def _classes_within(self, record: Cursor) -> set[SymbolID]:
        """The class, and those of the checkout that it holds by value if it is an instantiation."""
        if record.node not in self._contained:
            found = self._contained[record.node] = {self._symbols.cursor_id(record)}
            is_instantiation = self._symbols.patterns.is_instantiation(record)
            if is_instantiation and self._types.involves(canonical_type(record)):
                parts = (*(base for base, _ in cursors.bases(record)), *cursors.fields(record))
                for part in filter(None, map(self._types.class_of, map(canonical_type, parts))):
                    found |= self._classes_within(part)
        return self._contained[record.node]

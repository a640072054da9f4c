"""Collecting the facts of a parsed unit, file by file."""

import os
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from ctypes import byref, sizeof
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from cindex.indexer.cxx.file_facts import FileFacts
from cindex.indexer.cxx.symbols import CLASS_KINDS, METHOD_KINDS, Symbols, is_class_scope, is_local
from cindex.indexer.cxx.variant_cache import VariantCache
from cindex.libclang import api
from cindex.libclang.api import Cursor, clang, take_string
from cindex.libclang.unit import File, TranslationUnit
from cindex.model.facts import (
    MAX_ERRORS,
    FileVariant,
    IncludeDirective,
    ParseError,
    ParseResult,
    is_reserved,
)
from cindex.model.roles import DECLARATION, DEFINITION, REFERENCE

_WITH_LOCALS = 0x2
_SPECIALIZATIONS = (2, 3)  # CXIdxEntityCXXTemplateKind
_CLASS_CURSORS = (2, 3, 4)  # CXCursorKind
_MACRO_CURSORS = (api.MACRO_DEFINITION, api.MACRO_EXPANSION)
_TAG_KINDS = frozenset({*CLASS_KINDS, 13, 15})  # With enums and unions.
_MEMBER_FUNCTION_KINDS = frozenset(range(20, 25))
_CLASS_OR_METHOD_KINDS = frozenset({*CLASS_KINDS, 15, *_MEMBER_FUNCTION_KINDS})
_KNOWN = VariantCache()

Callback = Callable[[object, Any], None]


class Extractor:
    """Its callbacks run millions of times in a build, so they do as little as they can."""

    def __init__(self, unit: TranslationUnit, source: str, root: str) -> None:
        self._unit = unit
        self._source = os.path.realpath(source)
        self._inside = os.path.join(root, "")
        self._symbols = Symbols()
        self._files: dict[File, FileFacts] = {0: FileFacts("", bytes, gives_references=False)}
        self._real_directory = lru_cache(maxsize=None)(os.path.realpath)

    def extract(self, is_prefix: bool, batch: object) -> ParseResult:
        self._index(self._on_declaration, self._on_reference)
        entered = self._unit.entered_files()
        self._unit.visit_preprocessing(self._on_preprocessing)
        failures = [message for message in self._unit.messages() if message.is_error]
        errors = [ParseError(self._of(m.file).path, m.line, m.column, m.text) for m in failures]
        files = [f for f in {**entered, **self._files} if f in entered or self._of(f).occurrences]
        views = {view.path: view for view in self._views(filter(None, files), entered, batch)}
        roots = _targets(self._files[0].directives)
        roots += _targets(list(views.pop(self._source).directives)) if is_prefix else [self._source]
        return ParseResult(
            roots,
            list(views.values()),
            list(islice(dict.fromkeys(errors), MAX_ERRORS)),
            {entered.get(m.file, 0) for m in failures},
        )

    def _views(
        self, files: Iterable[File], entered: Container[File], batch: object
    ) -> list[FileVariant]:
        symbols = self._symbols.rows
        drafts = {file: self._of(file).draft(symbols, self._inside) for file in files}
        views = {file: _KNOWN.recall(draft.view, batch) for file, draft in drafts.items()}
        new = [file for file, view in views.items() if not view]
        with_locals = {file for file in new if file in entered and self._has_local_classes(file)}
        self._index_local_classes(with_locals)
        for file in new:
            facts, has_locals = self._of(file), file in with_locals
            draft = facts.draft(symbols, self._inside) if has_locals else drafts[file]
            views[file] = view = facts.view(draft, symbols)
            _KNOWN.keep(drafts[file].view, view, only_in=batch if has_locals else None)
        return [view for view in views.values() if view]

    def _index(self, declaration: Callback, reference: Callback, options: int = 0) -> None:
        callbacks = api.IndexerCallbacks(
            inclusion=api.OnInclusion(self._on_inclusion),
            declaration=api.OnDeclaration(declaration),
            reference=api.OnReference(reference),
        )
        action = clang.IndexAction_create(clang.index)
        clang.indexTranslationUnit(
            action, None, byref(callbacks), sizeof(callbacks), options, self._unit.handle
        )
        clang.IndexAction_dispose(action)

    def _has_local_classes(self, file: File) -> bool:
        facts = self._of(file)
        for line, offset in facts.unreported_classes() if facts.gives_references else ():
            cursor = self._unit.cursor_at(file, offset)
            starts_here = self._unit.place(clang.getCursorLocation(cursor))[1] == line
            if cursor.kind in _MACRO_CURSORS or (cursor.kind in _CLASS_CURSORS and starts_here):
                return True
        return False

    def _index_local_classes(self, files: set[File]) -> None:
        """libclang reports them only together with every local variable, so ask when needed."""
        methods: dict[File, dict[tuple[int, int], int]] = {file: {} for file in files}
        """The local method that each place stands in. It is also reported as the function's."""

        def on_declaration(client: object, pointer: Any) -> None:
            is_wanted = _is_of_a_local_class(pointer[0].entity[0])
            if is_wanted and self._unit.indexed_place(pointer[0].location)[0] in files:
                self._on_declaration(client, pointer)

        def on_reference(client: object, pointer: Any) -> None:
            reference = pointer[0]
            file, line, column = self._unit.indexed_place(reference.location)
            if file not in files or not reference.parent:
                return
            if not is_local(parent := reference.parent[0]):
                if _is_of_a_local_class(reference.entity[0]):
                    self._on_reference(client, pointer)
            elif parent.kind in _MEMBER_FUNCTION_KINDS:
                methods[file][line, column] = self._symbols.of_entity(parent)

        if files:
            self._index(on_declaration, on_reference, _WITH_LOCALS)
        for file, containers in methods.items():
            self._of(file).settle_local_classes(containers)

    def _of(self, file: File) -> FileFacts:
        if facts := self._files.get(file):
            return facts
        directory, name = os.path.split(take_string(clang.getFileName(file)))
        path = os.path.join(self._real_directory(directory), name)
        if os.path.islink(path):
            path = os.path.realpath(path)
        is_ours = path.startswith(self._inside) or path == self._source
        self._files[file] = FileFacts(path, partial(_content, self._unit, file, path), is_ours)
        return self._files[file]

    def _on_inclusion(self, _: object, pointer: Any) -> None:
        inclusion = pointer[0]
        file, line, _column = self._unit.indexed_place(inclusion.location)
        spelling = ("<" if inclusion.is_angled else '"') + os.fsdecode(inclusion.spelling)
        target = self._of(inclusion.file).path if inclusion.file else None
        self._of(file).directives.append(IncludeDirective(line, spelling, target))

    def _on_reference(self, _: object, pointer: Any) -> None:
        reference = pointer[0]
        file, line, column = self._unit.indexed_place(reference.location)
        facts = self._files.get(file) or self._of(file)
        if facts.gives_references:
            of_entity, parent = self._symbols.of_entity, reference.parent
            symbol, container = of_entity(reference.entity[0]), parent and of_entity(parent[0])
            facts.occurrences[line, column, symbol, reference.role, container or 0] = None

    def _on_declaration(self, _: object, pointer: Any) -> None:
        declaration = pointer[0]
        file, line, column = self._unit.indexed_place(declaration.location)
        facts, entity = self._files.get(file) or self._of(file), declaration.entity[0]
        symbol, scope = self._symbols.of_entity(entity), declaration.semantic_container[0]
        container = self._symbols.of_container(scope)
        role = DECLARATION | DEFINITION if declaration.is_definition else DECLARATION
        facts.occurrences[line, column, symbol, role, container] = None
        if entity.kind in METHOD_KINDS:
            facts.relations.update((symbol, b) for b in self._symbols.overridden_by(entity.cursor))
            return
        if entity.template_kind in _SPECIALIZATIONS:
            if entity.kind in CLASS_KINDS:
                facts.specializations[symbol] = Cursor.from_buffer_copy(declaration.cursor)
        elif not is_class_scope(scope):
            self._offer(facts, symbol, declaration.cursor)
        if declaration.is_definition and entity.kind in _TAG_KINDS:
            facts.class_lines.add(line)
        if declaration.is_definition and entity.kind in CLASS_KINDS:
            self._symbols.settle_kind(symbol, declaration.cursor)
            if found := clang.index_getCXXClassDeclInfo(pointer):
                bases = (found[0].bases[number][0] for number in range(found[0].count))
                facts.relations.update((symbol, b) for b in map(self._symbols.of_base, bases) if b)

    def _on_preprocessing(self, cursor: Cursor) -> None:
        file, line, column = self._unit.place(clang.getCursorLocation(cursor))
        facts = self._files.get(file) or self._of(file)
        if cursor.kind == api.MACRO_DEFINITION and file:
            symbol = self._symbols.of_macro(cursor)
            facts.occurrences[line, column, symbol, DECLARATION | DEFINITION, 0] = None
            facts.macro_lines.add(line)
            self._offer(facts, symbol, cursor)
        elif cursor.kind == api.MACRO_EXPANSION and facts.gives_references:
            definition = clang.getCursorReferenced(cursor)
            if definition.kind == api.MACRO_DEFINITION:
                symbol = self._symbols.of_macro(definition)
                facts.occurrences[line, column, symbol, REFERENCE, 0] = None

    def _offer(self, facts: FileFacts, symbol: int, cursor: Cursor) -> None:
        """Note a symbol that other files could use. A library's reserved names are its own."""
        if facts.path == self._source or symbol in facts.offered:
            return
        _, _, scope, name, _ = self._symbols.rows[symbol]
        if facts.gives_references or not is_reserved(scope + name):
            facts.offered[symbol] = Cursor.from_buffer_copy(cursor)


def _is_of_a_local_class(entity: api.Entity) -> bool:
    return entity.kind in _CLASS_OR_METHOD_KINDS and is_local(entity)


def _content(unit: TranslationUnit, file: File, path: str) -> bytes:
    content = unit.content(file)
    if not content and os.path.isfile(path):  # clang keeps none of a file that it rejects.
        with suppress(OSError):
            content = Path(path).read_bytes()
    return content


def _targets(directives: list[IncludeDirective]) -> list[str]:
    return [directive.target for directive in directives if directive.target]

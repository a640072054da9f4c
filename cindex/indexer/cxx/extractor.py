"""Collects the symbols, references and includes ("facts") of a parsed translation unit.

The facts of one file form a `FileVariant`. Macros can give a header another variant in each unit.
"""

import os
from collections.abc import Callable, Container
from contextlib import suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from cindex.base.files import cache_directory
from cindex.indexer.cxx.file_facts import FileFacts
from cindex.indexer.cxx.symbols import SymbolTable, entity_kinds, is_class_scope, is_local
from cindex.indexer.cxx.variant_cache import VariantCache
from cindex.libclang import api
from cindex.libclang.api import Cursor, clang, take_string
from cindex.libclang.unit import FileHandle, TranslationUnit
from cindex.model.facts import (
    MAX_ERRORS,
    FileVariant,
    IncludeDirective,
    ParseError,
    ParseResult,
    is_reserved,
)
from cindex.model.symbols import DECLARATION, DEFINITION, REFERENCE, SymbolID

_COMMAND_LINE = 0  # The file handle of text that comes from flags or from clang itself.
_TEMPLATE, _SPECIALIZATIONS = 1, (2, 3)  # CXIdxEntityCXXTemplateKind
_CLASS_CURSORS = (2, 3, 4)  # CXCursorKind: struct, union and class.
_MACRO_CURSORS = (api.MACRO_DEFINITION, api.MACRO_EXPANSION)
_CLASSES = entity_kinds("class", "struct")
_TAGS = _CLASSES | entity_kinds("union", "enum")
_OVERRIDABLE = entity_kinds("method", "destructor", "conversion")
_MEMBER_FUNCTIONS = _OVERRIDABLE | entity_kinds("static-method", "constructor")
_CLASSES_AND_METHODS = _CLASSES | entity_kinds("union") | _MEMBER_FUNCTIONS

_variant_cache = VariantCache()


class Extractor:
    """Collects the facts of one translation unit through libclang's callbacks.

    The `_on_*` callbacks run millions of times in a build, so they do as little as they can. They
    get libclang's client data and a ctypes pointer, which `[0]` dereferences.
    """

    def __init__(self, unit: TranslationUnit, source: str, root: str, batch: object) -> None:
        """Parses with the same `batch` assume that no file changes, and share cached results."""
        self._unit, self._batch = unit, batch
        self._source = os.path.realpath(source)
        self._root_prefix = os.path.join(root, "")
        self._symbols = SymbolTable(_portable_path_lookup(unit, self._root_prefix, batch))
        self._command_line = FileFacts("", lambda: b"", is_project_file=False)
        self._files: dict[FileHandle, FileFacts] = {_COMMAND_LINE: self._command_line}

    def extract(self, is_pch: bool) -> ParseResult:
        self._unit.index(self._on_inclusion, self._on_declaration, self._on_reference)
        # The files that this parse read itself, as opposed to those in its PCH. Each has the line
        # of the main file's `#include` that led to it, or 0.
        entered = self._unit.entered_files()
        self._unit.visit_preprocessing(self._on_preprocessing)
        failures = [each for each in self._unit.diagnostics() if each.is_error]
        errors = [ParseError(self._facts(f.file).path, f.line, f.column, f.text) for f in failures]
        # A file of the PCH has a variant in this parse only if the parse added occurrences to it.
        extended = (f for f, facts in self._files.items() if facts.occurrences and f not in entered)
        files = [file for file in (*entered, *extended) if file != _COMMAND_LINE]
        variants = {variant.path: variant for variant in self._variants(files, entered)}
        roots = [each.target for each in self._command_line.includes if each.target]
        if is_pch:  # The main file is a temporary list of includes.
            roots += [each.target for each in variants.pop(self._source).includes if each.target]
        else:
            roots.append(self._source)
        includes_with_errors = {entered.get(failure.file, 0) for failure in failures}
        first_errors = list(dict.fromkeys(errors))[:MAX_ERRORS]
        return ParseResult(roots, list(variants.values()), first_errors, includes_with_errors)

    def _variants(
        self, files: list[FileHandle], entered: Container[FileHandle]
    ) -> list[FileVariant]:
        """Computes each file's digests (a draft), and its table rows unless they are cached."""
        symbols = self._symbols.rows
        drafts = {file: self._facts(file).draft(symbols, self._root_prefix) for file in files}
        variants = {file: _variant_cache.get(drafts[file].variant, self._batch) for file in files}
        new = [file for file, variant in variants.items() if not variant]
        with_locals = {file for file in new if file in entered and self._has_local_classes(file)}
        if with_locals:
            self._index_local_classes(with_locals)
        for file in new:
            facts, draft, only_for_batch = self._facts(file), drafts[file], None
            cache_key = draft.variant
            if file in with_locals:  # The key does not cover their facts, so it soon goes stale.
                draft, only_for_batch = facts.draft(symbols, self._root_prefix), self._batch
            variant = facts.complete(draft, symbols, partial(self._unit.extent, file))
            variants[file] = variant
            _variant_cache.put(cache_key, variant, only_for_batch)
        return [variant for variant in variants.values() if variant]

    def _has_local_classes(self, file: FileHandle) -> bool:
        """Checks the class keywords that the first pass missed. A macro may expand to a class."""
        facts = self._facts(file)
        for line, offset in facts.unreported_classes() if facts.is_project_file else ():
            cursor = self._unit.cursor_at(file, offset)
            is_on_line = self._unit.position(clang.getCursorLocation(cursor))[1] == line
            if cursor.kind in _MACRO_CURSORS or (cursor.kind in _CLASS_CURSORS and is_on_line):
                return True
        return False

    def _index_local_classes(self, files: set[FileHandle]) -> None:
        """A second pass. libclang reports local classes only with all locals, which is slow."""
        # The first pass attributed the references in a local class's methods to the outer function.
        containers: dict[FileHandle, dict[tuple[int, int], SymbolID]] = {file: {} for file in files}

        def on_declaration(client: object, pointer: Any) -> None:
            is_wanted = _is_local_class_or_method(pointer[0].entity[0])
            if is_wanted and self._unit.index_position(pointer[0].location)[0] in files:
                self._on_declaration(client, pointer)

        def on_reference(client: object, pointer: Any) -> None:
            reference = pointer[0]
            file, line, column = self._unit.index_position(reference.location)
            if file not in files or not reference.parent:
                return
            if not is_local(parent := reference.parent[0]):
                if _is_local_class_or_method(reference.entity[0]):
                    self._on_reference(client, pointer)
            elif parent.kind in _MEMBER_FUNCTIONS:
                containers[file][line, column] = self._symbols.entity_id(parent)

        self._unit.index(self._on_inclusion, on_declaration, on_reference, with_locals=True)
        for file, methods in containers.items():
            self._facts(file).replace_containers(methods)

    def _facts(self, file: FileHandle) -> FileFacts:
        if facts := self._files.get(file):
            return facts
        path = _real_path(take_string(clang.getFileName(file)), self._batch)
        read = partial(_parsed_content, self._unit, file, path)
        is_project_file = path.startswith(self._root_prefix) or path == self._source
        self._files[file] = FileFacts(path, read, is_project_file)
        return self._files[file]

    def _on_inclusion(self, _: object, pointer: Any) -> None:
        inclusion = pointer[0]
        file, line, _column = self._unit.index_position(inclusion.location)
        spelling = ("<" if inclusion.is_angled else '"') + os.fsdecode(inclusion.spelling)
        target = self._facts(inclusion.file).path if inclusion.file else None
        self._facts(file).includes.append(IncludeDirective(line, spelling, target))

    def _on_reference(self, _: object, pointer: Any) -> None:
        reference = pointer[0]
        file, line, column = self._unit.index_position(reference.location)
        facts = self._files.get(file) or self._facts(file)
        if facts.is_project_file:
            entity_id, parent = self._symbols.entity_id, reference.parent
            symbol = entity_id(reference.entity[0])
            container = entity_id(parent[0]) if parent else 0
            facts.occurrences[line, column, symbol, reference.role, container] = None

    def _on_declaration(self, _: object, pointer: Any) -> None:
        declaration = pointer[0]
        file, line, column = self._unit.index_position(declaration.location)
        facts, entity = self._files.get(file) or self._facts(file), declaration.entity[0]
        symbol, scope = self._symbols.entity_id(entity), declaration.semantic_container[0]
        role = DECLARATION | DEFINITION if declaration.is_definition else DECLARATION
        facts.occurrences[line, column, symbol, role, self._symbols.container_id(scope)] = None
        if facts.is_project_file:
            cursor = Cursor.from_buffer_copy(declaration.cursor)
            facts.declarations[line, column, symbol] = cursor, entity.template_kind == _TEMPLATE
        if entity.kind in _OVERRIDABLE:
            overridden = filter(None, self._symbols.overridden_ids(entity.cursor))
            facts.relations.update((symbol, "override", each) for each in overridden)
            return
        if entity.template_kind in _SPECIALIZATIONS:
            if entity.kind in _CLASSES:
                facts.specializations[symbol] = Cursor.from_buffer_copy(declaration.cursor)
        elif not is_class_scope(scope):
            self._add_completion(facts, symbol, declaration.cursor)
        if declaration.is_definition and entity.kind in _TAGS:
            facts.class_lines.add(line)
        if declaration.is_definition and entity.kind in _CLASSES:
            self._symbols.take_kind_from(declaration.cursor, symbol)
            if info := clang.index_getCXXClassDeclInfo(pointer):
                bases = (self._symbols.base_id(info[0].bases[n][0]) for n in range(info[0].count))
                facts.relations.update((symbol, "base", base) for base in bases if base)

    def _on_preprocessing(self, cursor: Cursor) -> None:
        file, line, column = self._unit.position(clang.getCursorLocation(cursor))
        facts = self._files.get(file) or self._facts(file)
        if cursor.kind == api.MACRO_DEFINITION and file:
            symbol = self._symbols.macro_id(cursor)
            facts.occurrences[line, column, symbol, DECLARATION | DEFINITION, 0] = None
            facts.macro_lines.add(line)
            if facts.is_project_file:
                facts.declarations[line, column, symbol] = Cursor.from_buffer_copy(cursor), False
            self._add_completion(facts, symbol, cursor)
        elif cursor.kind == api.MACRO_EXPANSION and facts.is_project_file:
            definition = clang.getCursorReferenced(cursor)
            if definition.kind == api.MACRO_DEFINITION:
                symbol = self._symbols.macro_id(definition)
                facts.occurrences[line, column, symbol, REFERENCE, 0] = None

    def _add_completion(self, facts: FileFacts, symbol: SymbolID, cursor: Cursor) -> None:
        """Editors complete what headers declare, except for the reserved names of libraries."""
        if facts.path == self._source or symbol in facts.completions:
            return
        scope, name = self._symbols.rows[symbol][2:4]
        if facts.is_project_file or not is_reserved(scope + name):
            facts.completions[symbol] = Cursor.from_buffer_copy(cursor)


def _portable_path_lookup(
    unit: TranslationUnit, root_prefix: str, batch: object
) -> Callable[[Cursor], bytes]:
    """A function that gives a cursor's file without the checkout or the user's cache directory.

    It must not refer to the `Extractor`. With that cycle, the garbage collector would have to free
    each parse's facts, which takes a tenth of the time on C code.
    """
    cache_prefix = _real_path(str(cache_directory()), batch)

    @cache
    def portable_path(file: FileHandle) -> bytes:
        path = _real_path(take_string(clang.getFileName(file)), batch) if file else ""
        return os.fsencode(path.removeprefix(root_prefix).removeprefix(cache_prefix))

    return lambda cursor: portable_path(unit.position(clang.getCursorLocation(cursor))[0])


@lru_cache(maxsize=2**15)
def _real_path(path: str, batch: object) -> str:
    """`batch` is only part of the cache key: between batches, a link may get another target."""
    return os.path.realpath(path)


def _is_local_class_or_method(entity: api.Entity) -> bool:
    return entity.kind in _CLASSES_AND_METHODS and is_local(entity)


def _parsed_content(unit: TranslationUnit, file: FileHandle, path: str) -> bytes:
    content = unit.content(file)
    if not content and os.path.isfile(path):  # clang keeps no content of a file that it rejects.
        with suppress(OSError):
            content = Path(path).read_bytes()
    return content

"""Collects the symbols, references and includes ("facts") of a parsed translation unit.

The facts of one file form a `FileVariant`. Macros can give a header another variant in each unit.
"""

import os
import re
from collections.abc import Container, Iterable
from functools import partial
from typing import Any

from cindex.indexer.cxx.accesses import is_designator
from cindex.indexer.cxx.ast_walk import AstWalk, ReportedUses
from cindex.indexer.cxx.file_facts import FileFacts
from cindex.indexer.cxx.header_names import encode_header_names
from cindex.indexer.cxx.registrations import add_registrations
from cindex.indexer.cxx.symbols import SymbolTable, entity_kinds, is_class_scope, is_local
from cindex.indexer.cxx.unit_files import COMMAND_LINE, UnitFiles
from cindex.indexer.cxx.unresolved_calls import add_unresolved_calls
from cindex.indexer.cxx.variant_cache import variant_cache
from cindex.libclang import api, cursors
from cindex.libclang.api import clang
from cindex.libclang.binding import Cursor
from cindex.libclang.callbacks import Base, Entity, FileHandle, Position
from cindex.libclang.cursors import EXPRESSIONS, OVERLOAD_SET
from cindex.libclang.unit import TranslationUnit
from cindex.model.facts import (
    MAX_ERRORS,
    FileVariant,
    IncludeDirective,
    ParseError,
    ParseResult,
    is_reserved,
)
from cindex.model.symbols import (
    CALL,
    DECLARATION,
    DEFINITION,
    READ,
    REFERENCE,
    VARIABLE_KINDS,
    WRITE,
    SymbolID,
)

_TEMPLATE, _SPECIALIZATIONS = 1, (2, 3)  # CXIdxEntityCXXTemplateKind
_PREPROCESSING = (api.MACRO_DEFINITION, api.MACRO_EXPANSION, api.INCLUSION_DIRECTIVE)
_CLASSES = entity_kinds("class", "struct")
_OVERRIDABLE = entity_kinds("method", "destructor", "conversion")
_MEMBER_FUNCTIONS = _OVERRIDABLE | entity_kinds("static-method", "constructor")
_FUNCTIONS = entity_kinds("function", "static-method", "method")
_VARIABLES = entity_kinds(*VARIABLE_KINDS)
_CLASSES_AND_METHODS = _CLASSES | entity_kinds("union") | _MEMBER_FUNCTIONS
_ALLOCATION_FUNCTIONS = (b"operator new", b"operator delete")
_HOST_CALL_IN_DEVICE_CODE = re.compile(r" to __host__ function .*(?:from|in) __(?:global|device)__")


class Extractor:
    """Collects the facts of one translation unit through libclang's callbacks.

    The `_on_*` callbacks run millions of times in a build, so they do as little as they can.
    """

    def __init__(self, unit: TranslationUnit, source: str, root: str, batch: object) -> None:
        """Parses with the same `batch` assume that no file changes, and share cached results."""
        self._unit, self._batch = unit, batch
        self._files = UnitFiles(unit, source, root, batch)
        self._source, self._root_prefix = self._files.source, self._files.root_prefix
        self._symbols = SymbolTable(self._files)
        self._reported: ReportedUses = {}

    def extract(self, is_pch: bool, tested_names: Iterable[str]) -> ParseResult:
        """`tested_names` are files whose existence the source may test because of its flags."""
        self._unit.index(self._on_inclusion, self._on_declaration, self._on_reference)
        # The files that this parse read itself, as opposed to those in its PCH. Each has the line
        # of the main file's `#include` that led to it, or 0.
        entered = self._unit.entered_files()
        for facts in (self._files[file] for file in entered):
            if facts.path == self._source:
                facts.includes += [IncludeDirective(0, name, None) for name in tested_names]
        walk = AstWalk(self._files, self._symbols, self._reported)
        top_level = self._unit.top_level_cursors()
        declarations = [each for each in top_level if each.kind not in _PREPROCESSING]
        walk.run(declarations)
        add_registrations(self._files, self._symbols, declarations, self._batch)
        for cursor in top_level:
            if cursor.kind in _PREPROCESSING:
                self._on_preprocessing(cursor)
        failures = [each for each in self._unit.diagnostics() if each.is_error]
        add_unresolved_calls(failures, self._files, self._symbols)
        errors = [ParseError(self._files[f.file].path, f.line, f.column, f.text) for f in failures]
        # A file of the PCH has a variant in this parse only if the parse added occurrences to it.
        extended = (f for f, facts in self._files.items() if facts.occurrences and f not in entered)
        files = [file for file in (*entered, *extended) if file != COMMAND_LINE]
        with_local_classes = walk.files_with_local_classes.intersection(entered)
        variants = {variant.path: variant for variant in self._variants(files, with_local_classes)}
        roots = [each.target for each in self._files[COMMAND_LINE].includes if each.target]
        if is_pch:  # The main file is a temporary list of includes.
            roots += [each.target for each in variants.pop(self._source).includes if each.target]
        else:
            roots.append(self._source)
        includes_with_errors = {entered.get(failure.file, 0) for failure in failures}
        first_errors = list(dict.fromkeys(errors))[:MAX_ERRORS]
        implicit = list(map(self._implicit_variant, self._files.implicit.values()))
        messages = (each.text for error in failures for each in (error, *error.notes))
        has_host_call = any(map(_HOST_CALL_IN_DEVICE_CODE.search, messages))
        return ParseResult(
            roots, [*variants.values()], first_errors, includes_with_errors, implicit, has_host_call
        )

    def _implicit_variant(self, facts: FileFacts) -> FileVariant:
        draft = facts.draft(self._symbols.rows, self._root_prefix)
        variant = facts.complete(draft, self._symbols.rows, lambda *_: None)
        return variant._replace(content_digest="", facts_digest=f"implicit {variant.facts_digest}")

    def _variants(
        self, files: list[FileHandle], with_local_classes: Container[FileHandle]
    ) -> list[FileVariant]:
        """Computes each file's digests (a draft), and its table rows unless they are cached."""
        symbols = self._symbols.rows
        drafts = {file: self._files[file].draft(symbols, self._root_prefix) for file in files}
        variants = {file: variant_cache.get(drafts[file].variant, self._batch) for file in files}
        new = [file for file, variant in variants.items() if not variant]
        with_locals = {file for file in new if file in with_local_classes}
        if with_locals:
            self._index_local_classes(with_locals)
        for file in new:
            facts, draft, only_for_batch = self._files[file], drafts[file], None
            cache_key = draft.variant
            if file in with_locals:  # The key does not cover their facts, so it soon goes stale.
                draft, only_for_batch = facts.draft(symbols, self._root_prefix), self._batch
            variant = facts.complete(draft, symbols, partial(self._unit.extent, file))
            if facts.path != self._source:
                variant = variant._replace(header_names=encode_header_names(facts, symbols))
                variant_cache.put(cache_key, variant, only_for_batch)
            variants[file] = variant
        return [variant for variant in variants.values() if variant]

    def _index_local_classes(self, files: set[FileHandle]) -> None:
        """A second pass. libclang reports local classes only with all locals, which is slow."""
        # The first pass attributed the references in a local class's methods to the outer function.
        containers: dict[FileHandle, dict[tuple[int, int], SymbolID]] = {file: {} for file in files}

        def on_declaration(position: Position, entity: Entity, *details: Any) -> None:
            if position[0] in files and _is_local_class_or_method(entity):
                self._on_declaration(position, entity, *details)

        def on_reference(
            position: Position, entity: Entity, cursor: Cursor, parent: Entity | None, role: int
        ) -> None:
            file, line, column = position
            if file not in files or not parent:
                return
            if not is_local(parent):
                if _is_local_class_or_method(entity):
                    self._on_reference(position, entity, cursor, parent, role)
            elif parent.kind in _MEMBER_FUNCTIONS:
                containers[file][line, column] = self._symbols.entity_id(parent)

        self._unit.index(self._on_inclusion, on_declaration, on_reference, with_locals=True)
        for file, methods in containers.items():
            self._files[file].replace_containers(methods)

    def _on_inclusion(
        self, position: Position, name: bytes, is_angled: int, found: FileHandle | None
    ) -> None:
        file, line, _ = position
        spelling = ("<" if is_angled else '"') + os.fsdecode(name)
        target = self._files[found].path if found else None
        self._files[file].includes.append(IncludeDirective(line, spelling, target))

    def _on_reference(
        self, position: Position, entity: Entity, cursor: Cursor, parent: Entity | None, role: int
    ) -> None:
        file, line, column = position
        facts = self._files[file]
        if not facts.is_project_file:
            return
        symbol = self._symbols.entity_id(entity)
        container = self._symbols.entity_id(parent) if parent else 0
        if entity.kind in _FUNCTIONS and entity.name.startswith(b"operator"):
            if _is_mere_candidate(cursor):
                return
            role |= CALL if _is_allocation(entity, cursor, parent) else 0
        is_unclassified = not role & (READ | WRITE) and entity.kind in _VARIABLES
        if is_unclassified and is_designator(cursor):
            role |= WRITE
        occurrence = line, column, symbol, role, container
        facts.occurrences[occurrence] = None
        self._reported[cursor.detail] = (facts, occurrence) if is_unclassified else None

    def _on_declaration(
        self,
        position: Position,
        entity: Entity,
        cursor: Cursor,
        scope: Cursor,
        is_definition: int,
        bases: list[Base],
    ) -> None:
        file, line, column = position
        facts, symbol = self._files[file], self._symbols.entity_id(entity)
        role = DECLARATION | DEFINITION if is_definition else DECLARATION
        facts.occurrences[line, column, symbol, role, self._symbols.container_id(scope)] = None
        if facts.is_project_file:
            facts.declarations[line, column, symbol] = cursor, entity.template_kind == _TEMPLATE
        if entity.kind in _OVERRIDABLE:
            overridden = self._symbols.overridden_ids(entity.cursor)
            facts.relations.update((symbol, "override", each) for each in overridden)
            return
        if entity.template_kind in _SPECIALIZATIONS:
            if entity.kind in _CLASSES:
                facts.specializations[symbol] = cursor
        elif not is_class_scope(scope):
            self._add_completion(facts, symbol, cursor)
        if is_definition and entity.kind in _CLASSES:
            self._symbols.take_kind_from(cursor, symbol)
            base_ids = filter(None, map(self._symbols.base_id, bases))
            facts.relations.update((symbol, "base", base) for base in base_ids)

    def _on_preprocessing(self, cursor: Cursor) -> None:
        file, line, column = cursors.position(cursor)
        facts = self._files[file]
        if cursor.kind == api.MACRO_DEFINITION and file:
            symbol = self._symbols.macro_id(cursor)
            facts.occurrences[line, column, symbol, DECLARATION | DEFINITION, 0] = None
            facts.macro_lines.add(line)
            if facts.is_project_file:
                facts.declarations[line, column, symbol] = cursor, False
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
            facts.completions[symbol] = cursor


def _is_mere_candidate(operator: Cursor) -> bool:
    """For `a << b` in a template, the indexer reports every `operator<<` that is in scope. The
    instantiations of the template tell which ones it really calls."""
    return bool(clang.getCursorReferenced(operator).kind == OVERLOAD_SET)


def _is_allocation(operator: Entity, reference: Cursor, parent: Entity | None) -> bool:
    """The indexer reports the function behind `new` and `delete` without an expression."""
    is_in_code = parent and parent.kind not in _CLASSES
    return bool(
        is_in_code
        and operator.name.startswith(_ALLOCATION_FUNCTIONS)
        and reference.kind not in EXPRESSIONS
    )


def _is_local_class_or_method(entity: Entity) -> bool:
    return entity.kind in _CLASSES_AND_METHODS and is_local(entity)

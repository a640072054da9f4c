"""Collecting the facts of a parsed unit, file by file."""

import marshal
import os
import re
from codecs import BOM_UTF8
from ctypes import byref, sizeof
from functools import lru_cache
from itertools import islice
from typing import Any

from cindex.files import digest
from cindex.index.facts import Directive, Error, Parsed, Role, View
from cindex.index.parsing.symbols import CLASS_KINDS, METHOD_KINDS, Symbols
from cindex.libclang import api
from cindex.libclang.api import Cursor, clang, take
from cindex.libclang.unit import File, TranslationUnit

_MOST_ERRORS = 20
_HAS_INCLUDE = re.compile(rb'__has_include(?:_next)?\s*\(\s*([<"][^>"\n]+)')
_DECLARES, _DEFINES = int(Role.DECLARATION), int(Role.DECLARATION | Role.DEFINITION)
_REFERS = int(Role.REFERENCE)


class _FileFacts:
    def __init__(self, path: str, gives_references: bool) -> None:
        self.path = path
        self.gives_references = gives_references
        self.occurrences: set[tuple[int, int, int, int, int]] = set()
        self.relations: set[tuple[int, int]] = set()
        self.directives: list[Directive] = []
        self.macro_lines: set[int] = set()


class Extractor:
    """Its callbacks run millions of times in a build, so they do as little as they can."""

    def __init__(self, unit: TranslationUnit, source: str, root: str) -> None:
        self._unit = unit
        self._source = os.path.realpath(source)
        self._inside = os.path.join(root, "")
        self._symbols = Symbols()
        self._files: dict[File, _FileFacts] = {0: _FileFacts("", gives_references=False)}
        self._real_folder = lru_cache(maxsize=None)(os.path.realpath)

    def extract(self, is_prefix: bool) -> Parsed:
        self._index_declarations()
        self._unit.visit_preprocessing(self._on_preprocessing)
        entered = self._unit.entered_files()
        failures = [message for message in self._unit.messages() if message.is_error]
        errors = [Error(self._of(m.file).path, m.line, m.column, m.text) for m in failures]
        views = {
            facts.path: self._view(file, facts)
            for file in {*entered, *self._files} - {0}
            if (facts := self._of(file)).occurrences or file in entered
        }
        roots = _targets(self._files[0].directives)
        roots += _targets(list(views.pop(self._source).directives)) if is_prefix else [self._source]
        return Parsed(
            roots,
            list(views.values()),
            list(islice(dict.fromkeys(errors), _MOST_ERRORS)),
            {entered.get(m.file, 0) for m in failures},
        )

    def _index_declarations(self) -> None:
        callbacks = api.IndexerCallbacks(
            inclusion=api.OnInclusion(self._on_inclusion),
            declaration=api.OnDeclaration(self._on_declaration),
            reference=api.OnReference(self._on_reference),
        )
        action = clang.IndexAction_create(clang.index)
        clang.indexTranslationUnit(
            action, None, byref(callbacks), sizeof(callbacks), 0, self._unit.handle
        )
        clang.IndexAction_dispose(action)

    def _of(self, file: File) -> _FileFacts:
        if facts := self._files.get(file):
            return facts
        folder, name = os.path.split(take(clang.getFileName(file)))
        path = os.path.join(self._real_folder(folder), name)
        if os.path.islink(path):
            path = os.path.realpath(path)
        self._files[file] = _FileFacts(path, path.startswith(self._inside) or path == self._source)
        return self._files[file]

    def _on_inclusion(self, _: object, pointer: Any) -> None:
        inclusion = pointer[0]
        file, line, _column = self._unit.indexed_place(inclusion.location)
        spelling = ("<" if inclusion.is_angled else '"') + os.fsdecode(inclusion.spelling)
        target = self._of(inclusion.file).path if inclusion.file else None
        self._of(file).directives.append(Directive(line, spelling, target))

    def _on_reference(self, _: object, pointer: Any) -> None:
        reference = pointer[0]
        file, line, column = self._unit.indexed_place(reference.location)
        facts = self._files.get(file) or self._of(file)
        if facts.gives_references:
            of_entity, parent = self._symbols.of_entity, reference.parent
            symbol, container = of_entity(reference.entity[0]), parent and of_entity(parent[0])
            facts.occurrences.add((line, column, symbol, reference.role, container or 0))

    def _on_declaration(self, _: object, pointer: Any) -> None:
        declaration = pointer[0]
        file, line, column = self._unit.indexed_place(declaration.location)
        facts, entity = self._of(file), declaration.entity[0]
        symbol = self._symbols.of_entity(entity)
        container = self._symbols.of_container(declaration.semantic_container[0])
        role = _DEFINES if declaration.is_definition else _DECLARES
        facts.occurrences.add((line, column, symbol, role, container))
        if entity.kind in METHOD_KINDS:
            facts.relations.update((symbol, b) for b in self._symbols.overridden_by(entity.cursor))
        elif entity.kind in CLASS_KINDS and declaration.is_definition:
            self._symbols.settle_kind(symbol, declaration.cursor)
            if found := clang.index_getCXXClassDeclInfo(pointer):
                bases = (found[0].bases[number][0] for number in range(found[0].count))
                facts.relations.update((symbol, b) for b in map(self._symbols.of_base, bases) if b)

    def _on_preprocessing(self, cursor: Cursor) -> None:
        file, line, column = self._unit.place(clang.getCursorLocation(cursor))
        facts = self._of(file)
        if cursor.kind == api.MACRO_DEFINITION and file:
            facts.occurrences.add((line, column, self._symbols.of_macro(cursor), _DEFINES, 0))
            facts.macro_lines.add(line)
        elif cursor.kind == api.MACRO_EXPANSION and facts.gives_references:
            definition = clang.getCursorReferenced(cursor)
            if definition.kind == api.MACRO_DEFINITION:
                symbol = self._symbols.of_macro(definition)
                facts.occurrences.add((line, column, symbol, _REFERS, 0))

    def _view(self, file: File, facts: _FileFacts) -> View:
        content = self._unit.content(file)
        occurrences, relations = sorted(facts.occurrences), sorted(facts.relations)
        if content.startswith(BOM_UTF8):  # No editor counts it.
            occurrences = [
                (line, column - len(BOM_UTF8) * (line == 1), symbol, role, container)
                for line, column, symbol, role, container in occurrences
            ]
        asked = [Directive(0, os.fsdecode(name), None) for name in _HAS_INCLUDE.findall(content)]
        directives = tuple(dict.fromkeys(facts.directives + asked))
        movable = [(d[:2], d.target and d.target.removeprefix(self._inside)) for d in directives]
        symbols = [self._symbols.rows[symbol] for symbol in {each[2] for each in occurrences}]
        return View(
            facts.path,
            digest(content),
            # Version 2 of the format gives equal bytes for equal values.
            digest(marshal.dumps((occurrences, relations, movable), 2)),
            directives,
            tuple(sorted(facts.macro_lines)),
            marshal.dumps((occurrences, relations, symbols)),
        )


def _targets(directives: list[Directive]) -> list[str]:
    return [directive.target for directive in directives if directive.target]

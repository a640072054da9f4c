"""Adds a file's symbols, references and relations to a shard of clangd's index, as clangd does."""

import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache, partial

import msgspec

from cindex.model.facts import NO_DETAILS, is_reserved, symbol_id
from cindex.model.symbols import (
    DECLARATION,
    DEFINITION,
    FORWARDED,
    FUNCTION_KINDS,
    INSTANTIATED,
    REFERENCE,
    UNRESOLVED,
    SymbolID,
)
from cindex.outputs.clangd import shard
from cindex.outputs.clangd.shard import ShardReference, ShardSymbol, ShardWriter
from cindex.outputs.clangd.source_text import SourceText
from cindex.store import file_facts
from cindex.store.database import FileID, Store, VariantID
from cindex.store.file_facts import StoredOccurrence
from cindex.store.symbols import includers_of

_TAG_TYPES = {"class", "struct", "union", "enum"}
# clangd renames the references that are marked as spelled, and these may mean other symbols too.
_NOT_FOR_RENAMING = INSTANTIATED | FORWARDED | UNRESOLVED
_MAX_PRIVATE_HEADER_DEPTH = 4


class _DeclarationSite(msgspec.Struct, gc=False):
    file: FileID
    line: int
    column: int
    variant: VariantID  # The preprocessed form of the file that contains the declaration.


class _NamedSymbol(msgspec.Struct, gc=False):
    scope: str
    name: str
    kind: str


_SiteOfSymbol = dict[SymbolID, _DeclarationSite]


class SymbolCollector:
    def __init__(self, store: Store, paths: dict[FileID, str], main_files: set[FileID]) -> None:
        """`main_files` are the translation units' sources. No other file sees their symbols."""
        self._store, self._paths, self._main_files = store, paths, main_files
        self._text = lru_cache(maxsize=256)(lambda file: SourceText(paths[file]))
        self._include_header = cache(self._find_include_header)
        self._details = lru_cache(maxsize=256)(partial(file_facts.details_in_variant, store))
        self._symbols: dict[SymbolID, _NamedSymbol] = {}
        self._clangd_ids: dict[SymbolID, SymbolID] = {}
        """clangd's ID for each symbol with internal linkage. cindex's ID for these is different."""
        self._reserved: set[SymbolID] = set()  # The symbols with names such as `__x` and `_X`.
        self._reference_targets: dict[SymbolID, tuple[SymbolID, bytes, int]] = {}
        """clangd's ID, the spelling and the RefKind of each symbol whose references are kept."""

    def add_file(self, file: FileID, writer: ShardWriter) -> set[FileID]:
        """Add a file to `writer`. Return the other files in which its symbols are declared."""
        occurrences = self._read_occurrences(file)
        writer.add_references(self._paths[file], self._references(file, occurrences))
        for declaration in self._using_declarations(file):
            writer.add_symbol(declaration)
        for source, kind, target in file_facts.relations_in_file(self._store, file):
            self._load_symbols({source, target})
            derived, base = (self._clangd_ids.get(each, each) for each in (source, target))
            writer.add_relation(base, derived, is_override=kind == "override")
        return self._add_declared_symbols(file, occurrences, writer) - {file}

    def _read_occurrences(self, file: FileID) -> list[StoredOccurrence]:
        """Return the occurrences in order. Outside the checkout, reserved names are left out."""
        occurrences = file_facts.occurrences_in_file(self._store, file)
        symbols = {each.symbol for each in occurrences}
        self._load_symbols(symbols | {each.container for each in occurrences})
        omitted = symbols.difference(self._symbols)
        if not self._store.workspace.contains(self._paths[file]):
            omitted |= symbols & self._reserved
        if omitted:
            occurrences = [each for each in occurrences if each.symbol not in omitted]
        return sorted(occurrences)

    def _load_symbols(self, symbols: set[SymbolID]) -> None:
        rows = file_facts.symbol_names(self._store, symbols.difference(self._symbols))
        for symbol, scope, name, kind, clangd_id in rows:
            if clangd_id:
                self._clangd_ids[symbol] = clangd_id
            self._symbols[symbol] = _NamedSymbol(scope, name, kind)
            # The first test only saves time: a reserved name has a part that starts with `_`.
            if "::_" in f"::{scope}{name}" and is_reserved(scope + name):
                self._reserved.add(symbol)
                if scope.startswith("std::"):  # References to the library's internals are dropped.
                    continue
            if kind != "namespace":
                ref_kind = shard.CALL if kind in FUNCTION_KINDS else 0
                self._reference_targets[symbol] = clangd_id or symbol, name.encode(), ref_kind

    def _references(
        self, file: FileID, occurrences: list[StoredOccurrence]
    ) -> Iterator[ShardReference]:
        text, targets, clangd_ids = self._text(file), self._reference_targets, self._clangd_ids
        non_ascii_lines = text.non_ascii_lines()
        for occurrence, token in zip(occurrences, text.spellings(occurrences), strict=True):
            if not (target := targets.get(occurrence.symbol)):
                continue
            symbol, spelling, ref_kind = target
            # Role bits equal clangd's RefKind bits, but its definitions are not declarations.
            role = occurrence.role
            ref_kind |= DEFINITION if role & DEFINITION else role & (DECLARATION | REFERENCE)
            if token == spelling and not role & _NOT_FOR_RENAMING:
                ref_kind |= shard.SPELLED
            container = clangd_ids.get(occurrence.container, occurrence.container)
            if occurrence.line in non_ascii_lines:
                (_, _, start, end), _ = text.token_at(occurrence.line, occurrence.column)
            else:
                start = occurrence.column - 1
                end = start + len(token)
            yield symbol, ref_kind, occurrence.line - 1, start, end, container

    def _using_declarations(self, file: FileID) -> list[ShardSymbol]:
        """clangd has a symbol for `using a::b;`, where libclang reports only a reference to `b`."""
        text, symbols = self._text(file), dict[SymbolID, ShardSymbol]()
        flags = 0 if file in self._main_files else shard.VISIBLE_OUTSIDE_FILE
        for line, column in text.using_declarations():
            if found := file_facts.reference_outside_functions(self._store, file, line, column):
                name, scope_usr, scope = found
                usr_prefix = "".join(scope_usr.partition("@")[1:])  # Drops any file name.
                if not scope_usr and text.is_in_anonymous_namespace(line, column):
                    usr_prefix = "@aN"  # How a USR spells an anonymous namespace.
                id = symbol_id(f"c:{usr_prefix}@UD@{name}".encode())
                location, _ = text.token_at(line, column)
                symbols.setdefault(id, ShardSymbol(id, "using", name, scope, location, flags))
        return list(symbols.values())

    def _add_declared_symbols(
        self, file: FileID, occurrences: list[StoredOccurrence], writer: ShardWriter
    ) -> set[FileID]:
        """Return the files that hold the canonical declarations of the added symbols."""
        declarations: _SiteOfSymbol = {}
        definitions: _SiteOfSymbol = {}
        for each in occurrences:
            if each.role & DECLARATION:
                site = _DeclarationSite(file, each.line, each.column, each.variant)
                declarations.setdefault(each.symbol, site)
                kind = self._symbols[each.symbol].kind
                if each.role & DEFINITION and kind not in ("macro", "namespace"):
                    definitions.setdefault(each.symbol, site)
        self._choose_canonical_declarations(file, declarations, definitions)
        declaring_files, include_guard = set(), self._text(file).include_guard
        for symbol, site in declarations.items():
            if self._symbols[symbol].name != include_guard:
                declaring_files.add(site.file)
                writer.add_symbol(self._make_symbol(symbol, site, definitions.get(symbol)))
        return declaring_files

    def _choose_canonical_declarations(
        self, file: FileID, declarations: _SiteOfSymbol, definitions: _SiteOfSymbol
    ) -> None:
        """Set `declarations` to what "go to declaration" should show for each defined symbol.

        When clangd merges shards, it takes the declaration from the shard with the definition. For
        a class or enum defined in a header, that is the definition itself. For other symbols,
        except aliases, a declaration in a header is preferred.
        """
        is_main_file, may_be_in_header = file in self._main_files, []
        for symbol, definition in definitions.items():
            kind = self._symbols[symbol].kind
            is_first_in_file = definition is declarations[symbol]
            if kind in _TAG_TYPES and not is_main_file:
                declarations[symbol] = definition
            elif kind not in ("typedef", "type-alias") and (is_main_file or is_first_in_file):
                may_be_in_header.append(symbol)
        in_headers = defaultdict(list)
        rows = file_facts.non_defining_declarations(self._store, may_be_in_header)
        for symbol, header, line, column, variant in rows:
            if header not in self._main_files:
                in_headers[symbol].append(_DeclarationSite(header, line, column, variant))
        stem = os.path.splitext(self._paths[file])[0]

        def own_header_first(site: _DeclarationSite) -> tuple[object, ...]:
            path = self._paths[site.file]
            return not path.startswith(stem), path, site.line, site.column

        for symbol, sites in in_headers.items():
            declarations[symbol] = min(sites, key=own_header_first)

    def _make_symbol(
        self, symbol: SymbolID, declared: _DeclarationSite, defined: _DeclarationSite | None
    ) -> ShardSymbol:
        scope, name, kind = msgspec.structs.astuple(self._symbols[symbol])
        # Details (signature, comment and so on) exist for what headers declare outside classes,
        # which is offered for completion, and for template specializations, which are not.
        stored_details = self._details(declared.variant).get(symbol)
        details = stored_details or NO_DETAILS
        is_for_completion = stored_details is not None and not details.template_arguments
        declaration, token = self._text(declared.file).token_at(declared.line, declared.column)
        definition = declaration if defined else None
        if defined and defined is not declared:
            definition, _ = self._text(defined.file).token_at(defined.line, defined.column)
        if defined and defined.file != declared.file:
            has_comment = details.comment if is_for_completion else self._comment(declared, kind)
            if not has_comment and (comment := self._comment(defined, kind)):
                details = details._replace(comment=comment)
        is_from_macro = token != name.encode() and name.isidentifier()
        flags = (
            shard.FOR_COMPLETION * is_for_completion
            | shard.DEPRECATED * details.is_deprecated
            | shard.IMPLEMENTATION_DETAIL * is_from_macro
            | shard.VISIBLE_OUTSIDE_FILE * (declared.file not in self._main_files)
        )
        header = None
        if kind == "namespace":
            details = details._replace(comment="")
        elif is_for_completion:
            header = self._include_header(declared.file)
        if name == "(anonymous)":
            name = f"(anonymous {kind})"
        id = self._clangd_ids.get(symbol, symbol)
        return ShardSymbol(id, kind, name, scope, declaration, flags, definition, details, header)

    def _comment(self, site: _DeclarationSite, kind: str) -> str:
        return self._text(site.file).comments.for_declaration(site.line, site.column, kind)

    def _find_include_header(self, file: FileID) -> str | None:
        """Return what to `#include` for the file's symbols: the file, or a public includer."""
        for _ in range(_MAX_PRIVATE_HEADER_DEPTH):
            text, path = self._text(file), self._paths[file]
            if text.public_header:
                return text.public_header
            if "/bits/" not in path and not path.endswith((".inc", ".def")):
                return shard.file_uri(path) if text.include_guard or text.has_pragma_once else None
            headers = {id for id, *_ in includers_of(self._store, file)} - self._main_files
            if not headers:
                break
            name = os.path.basename(path)  # Prefer <stdio.h> for <bits/stdio.h>.
            file = min(headers, key=lambda f: (not self._paths[f].endswith(name), self._paths[f]))
        return None

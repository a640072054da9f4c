"""Predicts, without clang, which `#include` lines the sources that share a command will follow.

Each file is preprocessed once for all those sources, with the macros of every header that was
preprocessed before it. That is fast, and nearly always right.
"""

import os
from collections import ChainMap, defaultdict
from collections.abc import MutableMapping

from cindex.indexer.cxx.pch.conditions import ConditionEvaluator
from cindex.indexer.cxx.pch.include_order import IncludeEdge, IncludeGraph, IncludeOrder
from cindex.indexer.cxx.pch.order_constraints import OrderConstraints
from cindex.indexer.cxx.pch.scanned_file import PUSH_OR_POP_MACRO, ScannedFile
from cindex.indexer.cxx.search_path import Origin, SearchPath
from cindex.scan.directives import IF_KEYWORDS, INCLUDE_KEYWORDS
from cindex.scan.suffixes import HEADER_SUFFIXES

_MAX_INCLUDE_DEPTH = 200  # As in clang.


class ScannedFiles:
    """What the commands of one build share, so that each file is scanned only once."""

    def __init__(self) -> None:
        self.by_path: dict[str, ScannedFile] = {}
        self.constraints: dict[tuple[str, ...], OrderConstraints] = defaultdict(OrderConstraints)
        """The constraints on reordering headers, shared by commands with equal forced includes."""


class PredictedIncludeGraph:
    def __init__(self, search: SearchPath, files: ScannedFiles) -> None:
        self.graph: dict[ScannedFile, tuple[IncludeEdge, ...]] = {}
        self.spellings: dict[ScannedFile, str] = {}
        """The headers that a precompiled header (PCH) may include, as `<name>` or `"path"`."""
        self.constraints = files.constraints[tuple(search.forced)]
        self.macros = self.constraints.macros
        self._search, self._files = search, files.by_path
        self._defined = dict(search.predefined)
        self._pushed: dict[str, list[str | None]] = defaultdict(list)
        self.macros.record_predefined(search.predefined)
        self.forced_includes = [self.file(path) for path in map(search.find, search.forced) if path]
        for file in self.forced_includes:
            self._preprocess(file, self._defined, 0)
        self.macros.record_forced_files(IncludeOrder(self.graph, self.forced_includes).files)

    def file(self, path: str) -> ScannedFile:
        if path not in self._files:
            self._files[path] = ScannedFile(path, self._search.origin(path))
        return self._files[path]

    def add_source(self, path: str) -> ScannedFile:
        source = self.file(os.path.realpath(path))
        if source not in self.graph and not path.endswith(HEADER_SUFFIXES):
            self.macros.sources.add(source)
        # The source's own macros are hidden from its headers, which other units share.
        self._preprocess(source, ChainMap({}, self._defined), 0)
        return source

    def include_order(self, source: ScannedFile, graph: IncludeGraph | None = None) -> IncludeOrder:
        """The order in which a unit's files are read without a PCH. Uses `graph`, if given."""
        graph = self.graph if graph is None else graph
        roots = [*self.forced_includes, source]
        if source.starts_with_conditional_code:
            included = IncludeOrder(graph, roots).files.keys() - {source}
            includes_a_source = not self.macros.sources.isdisjoint(included)
            source.mark_segments_after_code(
                lambda name: includes_a_source or self.macros.may_be_defined(name, source)
            )
        return IncludeOrder(graph, roots, source)

    def _preprocess(self, file: ScannedFile, defined: MutableMapping[str, str], depth: int) -> None:
        if file in self.graph or depth > _MAX_INCLUDE_DEPTH:
            return
        self.graph[file] = ()
        evaluator = ConditionEvaluator(
            defined, lambda spelling: bool(spelling and self._search.find(spelling, file.path))
        )
        edges, define_lines, skipped_lines = [], [], {}
        for (line, keyword, argument), skipped_by in evaluator.classify(file.directives):
            if skipped_by is not None:
                if line in file.undefs or keyword in IF_KEYWORDS:
                    skipped_lines[line] = skipped_by
            elif keyword == "define":
                definition = file.definitions[line]
                defined[definition.name] = definition.body
                define_lines.append(line)
            elif keyword == "undef":
                _undefine(argument, defined)
            elif keyword == "pragma" and (pragma := PUSH_OR_POP_MACRO.match(argument)):
                self._push_or_pop_macro(pragma[1], pragma[2], defined)
            elif keyword in INCLUDE_KEYWORDS:
                name = argument if argument[:1] in '<"' else "".join(evaluator.expand(argument))
                if target := self._resolve(name[:-1], file, keyword == "include_next"):
                    edges.append(IncludeEdge(file.segment_at(line).index, target))
                    self._preprocess(target, self._defined, depth + 1)
        self.graph[file] = tuple(edges)
        self.macros.record_skipped_lines(file, skipped_lines)
        self.macros.record_active_defines(file, define_lines)

    def _push_or_pop_macro(self, verb: str, name: str, defined: MutableMapping[str, str]) -> None:
        if verb == "push":
            self._pushed[name].append(defined.get(name))
        elif self._pushed[name]:
            _undefine(name, defined)
            if (body := self._pushed[name].pop()) is not None:
                defined[name] = body

    def _resolve(self, spelling: str, includer: ScannedFile, is_next: bool) -> ScannedFile | None:
        """Finds `<name` or `"name` (no closing mark). Updates `spellings` for the file found."""
        if len(spelling) < 2 or "\0" in spelling:
            return None
        find = self._search.find_next if is_next else self._search.find
        if not (path := find(spelling, includer.path)):
            return None
        header = self.file(path)
        if path in self._search.file_system.link_targets:
            # Not for a PCH: its includes are searched from a symlink's directory, not from its own.
            self.spellings.pop(header, None)
        elif includer.origin is Origin.PROJECT and header not in self.spellings:
            self._add_spelling(header, spelling[1:])
        return header

    def _add_spelling(self, header: ScannedFile, name: str) -> None:
        if not (header.is_guarded or header.is_toolchain or header.is_umbrella):
            return  # The unit would read the header a second time, after the PCH.
        # Only a header found on the search path is a system header and can use `#include_next`.
        if self._search.find(f"<{name}") == header.path and ">" not in name:
            self.spellings[header] = f"<{name}>"
        elif header.origin is Origin.PROJECT and not set(header.path) & set('"\n\\'):
            self.spellings[header] = f'"{header.path}"'


def _undefine(name: str, defined: MutableMapping[str, str]) -> None:
    """Removes a macro. For a source (a ChainMap), the macros that other units share are kept."""
    (defined.maps[0] if isinstance(defined, ChainMap) else defined).pop(name, None)

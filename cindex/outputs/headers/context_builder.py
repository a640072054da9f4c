"""Decides what to include before each header, so that the header parses on its own.

That is nothing, the files that one chosen translation unit included earlier, or a *preamble*: a
generated copy of the text before the `#include`. A *variant* is one way that a header parsed.
"""

import os
import re
import time

import msgspec

from cindex.base.files import change_time_ns, content_digest, digest, write_if_changed
from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.model.commands import CompileCommand, HeaderContext
from cindex.outputs.headers.include_graph import FileSet, StoredIncludeGraph, file_set
from cindex.outputs.headers.missing_declarations import MissingDeclaration, MissingDeclarationFinder
from cindex.outputs.headers.preamble import SyntheticPreamble
from cindex.outputs.headers.representative_units import (
    CandidateUnit,
    IncludeFrame,
    RepresentativeUnits,
)
from cindex.outputs.headers.required_includes import RequiredIncludes
from cindex.scan.directives import read_source
from cindex.store.database import FileID, Store, VariantID
from cindex.store.files import all_files
from cindex.store.includes import ResolvedInclude
from cindex.workspace.checkout import Workspace

_IN_BUILD_DIRECTORY = re.compile(r"(?:configs/[^/]+/)?build/")
_PREAMBLE_DIRECTORY = "excerpts"


class HeaderAnalysis(msgspec.Struct):
    """The results of one run. The next run reuses those whose inputs have not changed."""

    file_digests: list[tuple[FileID, str]] = []
    requirement_digests: list[tuple[FileID, str]] = []
    missing_by_variant: list[tuple[VariantID, list[MissingDeclaration]]] = []
    contexts: dict[str, HeaderContext] = {}
    """The key is a digest of the header's variant and of the unit that was chosen for it."""
    preamble_digests: dict[str, str] = {}
    matches_disk: bool = True
    """False if the text of a file was not, or may not have been, the text that was indexed."""


def analyze_headers(workspace: Workspace, entries: list[CompileCommand]) -> HeaderAnalysis:
    cache_file = workspace.state / "header-survey"
    previous = read_cache_file(cache_file, HeaderAnalysis) or HeaderAnalysis()
    with Store.reading(workspace) as store:
        started = time.time_ns()
        analysis = HeaderContextBuilder(store, entries, previous).build()
        # The builder read files from disk. A false digest makes the next run redo the edited ones.
        for file in all_files(store):
            if file.digest and (change_time_ns(file.path) >= started or file.differs_from_disk()):
                analysis.file_digests.append((file.id, "edited"))
                analysis.matches_disk = False
    for path in (workspace.state / _PREAMBLE_DIRECTORY).glob("before-*.h"):
        if str(path) not in analysis.preamble_digests:
            path.unlink()
    write_cache_file(cache_file, analysis)
    return analysis


class HeaderContextBuilder:
    def __init__(
        self, store: Store, entries: list[CompileCommand], previous: HeaderAnalysis
    ) -> None:
        self._workspace, self._previous = store.workspace, previous
        self._graph = graph = StoredIncludeGraph(store)
        self._units = RepresentativeUnits(store, graph, entries)
        self._analysis = HeaderAnalysis(graph.digests())
        self._changed = _changed_files(previous.file_digests, self._analysis.file_digests)
        sources = {e.file if e.file in graph.ids else os.path.realpath(e.file) for e in entries}
        paths = sorted(graph.ids.keys() - sources)
        self._headers = [graph.ids[p] for p in paths if is_project_file(self._workspace, p)]
        self._required = self._find_required_includes(MissingDeclarationFinder(store, graph))

    def build(self) -> HeaderAnalysis:
        analysis = self._analysis
        analysis.requirement_digests = digests = self._required.digests()
        changed = self._changed | _changed_files(self._previous.requirement_digests, digests)
        for header in self._headers:
            if chosen := self._units.choose(header, self._required):
                unit, variant = chosen
                key = digest(ascii(chosen).encode())
                changed_inputs: FileSet = self._graph.closure_of([header, *unit.roots]) & changed
                reused = None if changed_inputs else self._reuse_context(key)
                analysis.contexts[key] = reused or self._make_context(header, unit, variant)
        return analysis

    def _find_required_includes(self, finder: MissingDeclarationFinder) -> RequiredIncludes:
        headers, previous = set(self._headers), dict(self._previous.missing_by_variant)
        missing = {}
        for variant, file in self._graph.file_of_variant.items():
            if file in headers:
                is_current = variant in previous and not (self._graph.closure[file] & self._changed)
                missing[variant] = previous[variant] if is_current else finder.find(variant)
        self._analysis.missing_by_variant = list(missing.items())
        return RequiredIncludes(self._graph, finder, missing)

    def _reuse_context(self, key: str) -> HeaderContext | None:
        """Return the previous run's context and keep its preamble. None if the preamble changed."""
        context, preambles = self._previous.contexts.get(key), self._previous.preamble_digests
        if context and context.include_first and (path := context.include_first[0]) in preambles:
            if content_digest(path) != preambles[path]:
                return None
            self._analysis.preamble_digests[path] = preambles[path]
        return context

    def _make_context(
        self, header: FileID, unit: CandidateUnit, variant: VariantID
    ) -> HeaderContext:
        graph, forced = self._graph, unit.roots[:-1]  # The `-include` files, without the source.
        circular = [file for file in forced if graph.reaches(file, header)]
        included = graph.closure_of(file for file in forced if file not in circular)
        before = self._files_to_include_first(header, unit, variant, included)
        circular_paths = [graph.paths[file] for file in circular]
        return HeaderContext(graph.paths[header], unit.path, before, circular_paths)

    def _files_to_include_first(
        self, header: FileID, unit: CandidateUnit, variant: VariantID, included: FileSet
    ) -> list[str]:
        graph = self._graph
        if self._is_in_guarded_cycle(header, unit):
            stack = self._units.include_stack(header, unit)
            return [self._write_preamble(header, stack, with_code=True)]
        if not (unmet := self._required.unmet(variant, included)):
            return []
        stack = self._units.include_stack(header, unit)
        open_files = file_set(frame.file for frame in stack)
        earlier = [include for frame in stack for include in frame.earlier_includes]
        available = open_files | graph.closure_of(include.target for include in earlier)
        # A declaration that comes only later in the unit cannot have been needed.
        if not any(each.providers & available for each in unmet):
            return []
        # An earlier file that itself includes the header cannot be given to `-include`.
        acyclic = {each.target: each for each in earlier if not graph.reaches(each.target, header)}
        only_in_preamble = open_files | (available & ~graph.closure_of(acyclic))
        unmet = self._required.unmet(variant, included, list(acyclic))
        if from_preamble := [each for each in unmet if each.providers & only_in_preamble]:
            with_code = not all(each.is_macro for each in from_preamble)
            return [self._write_preamble(header, stack, with_code)]
        return [self._include_name(include) for include in acyclic.values()]

    def _is_in_guarded_cycle(self, header: FileID, unit: CandidateUnit) -> bool:
        """Whether `header` includes one of its includers, and none of these has `#pragma once`.

        clangd refuses such a header. A preamble defines the includer's guard, which ends the cycle.
        """
        graph = self._graph
        if not any(graph.reaches(target, header) for target in graph.included_files[header]):
            return False
        stack = self._units.include_stack(header, unit)
        cycle = [frame.file for frame in stack if graph.reaches(header, frame.file)]
        texts = (read_source(graph.paths[file]) for file in (header, *cycle))
        return bool(cycle) and not any("pragma once" in text for text in texts)

    def _write_preamble(self, header: FileID, stack: list[IncludeFrame], with_code: bool) -> str:
        """Write the text that precedes `header` in the files of `stack`, and return its path."""
        path = self._graph.paths[header]
        text = "// Written by cindex: what comes before a header in a unit that includes it.\n"
        for file, line, earlier_includes in stack:
            names = {each.line: self._include_name(each) for each in earlier_includes}
            preamble = SyntheticPreamble(read_source(self._graph.paths[file]), line, names)
            text += preamble.text(with_code=with_code)
            text += preamble.empty_macro_definitions(read_source(path))
        suffix = digest(os.fsencode(self._workspace.relative(path)))
        name = f"before-{os.path.basename(path)[:100]}-{suffix}.h"
        output, content = self._workspace.state / _PREAMBLE_DIRECTORY / name, os.fsencode(text)
        write_if_changed(output, content)
        self._analysis.preamble_digests[str(output)] = digest(content)
        return str(output)

    def _include_name(self, include: ResolvedInclude) -> str:
        """The file's path, or a system header's name: opened by path, its `#include_next` fails."""
        path = self._graph.paths[include.target]
        is_system = include.spelling.startswith("<") and not self._workspace.contains(path)
        return include.spelling.removeprefix("<") if is_system else path


def is_project_file(workspace: Workspace, path: str) -> bool:
    """Whether the file is in the checkout. Within `.cindex`, only generated files count."""
    if path.startswith(f"{workspace.state}/"):
        return bool(_IN_BUILD_DIRECTORY.match(path.removeprefix(f"{workspace.state}/")))
    return workspace.contains(path)


def _changed_files(old: list[tuple[FileID, str]], new: list[tuple[FileID, str]]) -> FileSet:
    return file_set(file for file, _ in set(old) ^ set(new))

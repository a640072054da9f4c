"""Giving each header the least context in which it parses."""

import os
from functools import reduce
from operator import or_
from pathlib import Path

from cindex.base.files import decode_text, digest
from cindex.model.commands import CompileCommand, HeaderContext
from cindex.outputs.headers.cache import Memo, differing
from cindex.outputs.headers.include_graph import Directive, Files, Graph, as_set
from cindex.outputs.headers.missing_declarations import MissingDeclarations
from cindex.outputs.headers.preamble import SyntheticPreamble
from cindex.outputs.headers.representative_units import Step, Unit, Units
from cindex.outputs.headers.required_includes import Needs
from cindex.store.database import Store
from cindex.workspace.checkout import Workspace


class HeaderContextBuilder:
    """A header gets nothing, or what its donor included before it, or else an excerpt."""

    def __init__(
        self, store: Store, entries: list[CompileCommand], excerpt_directory: Path, last: Memo
    ) -> None:
        """What the `last` survey found is kept wherever nothing that it rests on has changed."""
        self.new_excerpts: dict[Path, bytes] = {}
        self._workspace, self._excerpt_directory, self._last = (
            store.workspace,
            excerpt_directory,
            last,
        )
        self._graph = graph = Graph(store)
        self._units = Units(store, graph, {entry.file: entry for entry in entries})
        self.memo = Memo(files=graph.digests())
        sources = {e.file if e.file in graph.ids else os.path.realpath(e.file) for e in entries}
        headers = {
            file
            for file, path in graph.paths.items()
            if path not in sources and is_projects_own(store.workspace, path)
        }
        changed = differing(last.files, self.memo.files)
        self._needs = self._needs_of(headers, MissingDeclarations(store, graph), changed)
        self.memo.needs = self._needs.digests()
        changed |= differing(last.needs, self.memo.needs)
        for header in sorted(headers, key=graph.paths.__getitem__):
            if donor := self._units.donor(header, self._needs):
                self._add(header, *donor, changed)

    def _needs_of(self, headers: set[int], lacks: MissingDeclarations, changed: Files) -> Needs:
        for view, file in self._graph.file_of.items():
            if file in headers:
                known = None if self._graph.closure[file] & changed else self._last.lacks.get(view)
                self.memo.lacks[view] = lacks.of(view) if known is None else known
        return Needs(self._graph, lacks, self.memo.lacks)

    def _add(self, header: int, unit: Unit, view: int, changed: Files) -> None:
        key = digest(ascii((view, unit)).encode())
        use = None if self._brought_by([header, *unit.roots]) & changed else self._recall(key)
        self.memo.uses[key] = use or self._use(header, unit, view)

    def _recall(self, key: str) -> HeaderContext | None:
        """Unless its excerpt is no longer as it was written."""
        if (use := self._last.uses.get(key)) and use.before:
            path = use.before[0]
            if written := self._last.excerpts.get(path):
                if not os.path.isfile(path) or digest(Path(path).read_bytes()) != written:
                    return None
                self.memo.excerpts[path] = written
        return use

    def _use(self, header: int, unit: Unit, view: int) -> HeaderContext:
        graph, forced = self._graph, unit.roots[:-1]
        circular = [root for root in forced if graph.reaches(root, header)]
        given = self._brought_by([root for root in forced if root not in circular])
        before = self._context(header, unit, view, given)
        return HeaderContext(
            graph.paths[header], unit.file, before, [graph.paths[f] for f in circular]
        )

    def _context(self, header: int, unit: Unit, view: int, given: Files) -> list[str]:
        if way := self._way_round_a_cycle(header, unit):
            return [self._add_excerpt(header, way, with_code=True)]
        alone = self._needs.unmet(view, given)
        if not alone:
            return []
        way = self._units.way_to(header, unit)
        earlier = {
            directive.target: directive
            for step in way
            for directive in step.before
            if not self._graph.reaches(directive.target, header)
        }
        # What is declared only later in the unit can't have been needed.
        still_open = as_set(step.file for step in way)
        available = still_open | self._brought_by([d.target for step in way for d in step.before])
        if not any(need.providers & available for need in alone):
            return []
        lacking = self._needs.unmet(view, given, list(earlier))
        beyond_includes = available & ~self._brought_by(list(earlier)) | still_open
        if lacking := {need for need in lacking if need.providers & beyond_includes}:
            with_code = not all(need.is_macro for need in lacking)
            return [self._add_excerpt(header, way, with_code)]
        return [self._name(directive) for directive in earlier.values()]

    def _way_round_a_cycle(self, header: int, unit: Unit) -> list[Step]:
        """clangd refuses a header that comes to include itself, unless it says `#pragma once`.

        An excerpt of the other header of the cycle defines that one's guard, and so breaks it.
        """
        graph = self._graph
        if not any(graph.reaches(target, header) for target in graph.targets[header]):
            return []
        way = self._units.way_to(header, unit)
        again = [header, *(step.file for step in way if graph.reaches(header, step.file))]
        is_guarded = not any("pragma once" in _text_of(graph.paths[file]) for file in again)
        return way if is_guarded and len(again) > 1 else []

    def _add_excerpt(self, header: int, way: list[Step], with_code: bool) -> str:
        path = self._graph.paths[header]
        text = "// Written by cindex: what comes before a header in a unit that includes it.\n"
        for step in way:
            targets = {each.line: self._operand(each) for each in step.before}
            excerpt = SyntheticPreamble(_text_of(self._graph.paths[step.file]), step.line, targets)
            text += excerpt.text(with_code=with_code) + excerpt.blanking_macros_of(_text_of(path))
        name = digest(os.fsencode(self._workspace.relative(path)))
        file = self._excerpt_directory / f"before-{os.path.basename(path)[:100]}-{name}.h"
        self.new_excerpts[file] = content = os.fsencode(text)
        self.memo.excerpts[str(file)] = digest(content)
        return str(file)

    def _name(self, directive: Directive) -> str:
        """A system header goes by its name: `#include_next` fails in one opened by its path."""
        path = self._graph.paths[directive.target]
        by_name = directive.spelling.startswith("<") and not self._workspace.contains(path)
        return directive.spelling[1:] if by_name else path

    def _operand(self, directive: Directive) -> str:
        name = self._name(directive)
        return f'"{name}"' if name.startswith("/") else f"<{name}>"

    def _brought_by(self, files: list[int]) -> Files:
        return reduce(or_, (self._graph.closure[file] for file in files), 0)


def is_projects_own(workspace: Workspace, path: str) -> bool:
    """In the checkout or its build directory, and none of our stand-ins or copies of system files."""
    is_ours = path.startswith(f"{workspace.state}/")
    return workspace.contains(path) and (
        not is_ours or path.startswith(f"{workspace.state}/build/")
    )


def _text_of(path: str) -> str:
    try:
        return decode_text(Path(path).read_bytes())
    except (OSError, UnicodeError):
        return ""

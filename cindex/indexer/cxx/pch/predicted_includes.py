"""Which includes a command will probably follow, found without clang.

Each file is evaluated once for all units of the command, under the macros of every header
evaluated before it. That is fast, and nearly always right.
"""

import os
from collections import ChainMap, defaultdict
from collections.abc import Iterator, MutableMapping

from cindex.indexer.cxx.pch.conditions import Conditions
from cindex.indexer.cxx.pch.include_order import Edge, Graph, Walk
from cindex.indexer.cxx.pch.order_constraints import OrderConstraints
from cindex.indexer.cxx.pch.scanned_file import INCLUDES, OPENERS, PUSH_OR_POP, Line, ScannedFile
from cindex.indexer.cxx.search_path import Origin, SearchPath
from cindex.scan.suffixes import HEADER_SUFFIXES

_DEEPEST_INCLUDE = 200  # As in clang.


class ScannedFiles:
    """The files scanned so far, which all commands share, and the order that they need."""

    def __init__(self) -> None:
        self.pairs: dict[tuple[str, ...], OrderConstraints] = defaultdict(OrderConstraints)
        """By the forced includes of the commands that share them."""
        self._by_path: dict[str, ScannedFile] = {}

    def get(self, path: str, search: SearchPath) -> ScannedFile:
        if path not in self._by_path:
            self._by_path[path] = ScannedFile(path, search.origin(path))
        return self._by_path[path]


class PredictedIncludeGraph:
    def __init__(self, search: SearchPath, files: ScannedFiles) -> None:
        self.graph: dict[ScannedFile, tuple[Edge, ...]] = {}
        self.spellings: dict[ScannedFile, str] = {}
        """How a prefix can include each header that may stand in one."""
        self.pairs = files.pairs[tuple(search.forced)]
        self.macros = self.pairs.macros
        self._search, self._files = search, files
        self._defined = dict(search.predefined)
        self._pushed: dict[str, list[str | None]] = defaultdict(list)
        self.macros.learn_predefined(search.predefined)
        self.forced = [self.outline(path) for path in map(search.find, search.forced) if path]
        for file in self.forced:
            self._evaluate(file, self._defined, 0)
        self.macros.learn_forced(Walk(self.graph, self.forced).files)

    def outline(self, path: str) -> ScannedFile:
        return self._files.get(path, self._search)

    def add_source(self, path: str) -> ScannedFile:
        source = self.outline(os.path.realpath(path))
        if source not in self.graph and not path.endswith(HEADER_SUFFIXES):
            self.macros.sources.add(source)
        # Its own macros are hidden from headers, which are forecast as most units see them.
        self._evaluate(source, ChainMap({}, self._defined), 0)
        return source

    def walk(self, source: ScannedFile, graph: Graph | None = None) -> Walk:
        """A unit as forecast, or as `graph` says that it was read."""
        graph = self.graph if graph is None else graph
        if source.has_optional_start:
            others = Walk(graph, [*self.forced, source]).files.keys() - {source}
            is_alone = self.macros.sources.isdisjoint(others)
            source.find_code(lambda name: not is_alone or self.macros.may_be_defined(name, source))
        return Walk(graph, [*self.forced, source], source)

    def _evaluate(self, file: ScannedFile, defined: MutableMapping[str, str], depth: int) -> None:
        if file in self.graph or depth > _DEEPEST_INCLUDE:
            return
        self.graph[file] = ()
        conditions = Conditions(defined, lambda name: bool(name and self._find(name, file)))
        edges, macro_lines = [], []
        skipped: dict[int, str] = {}
        for line, excluded_by in _lines_and_exclusions(file, conditions):
            if excluded_by is not None:
                if line.number in file.undefinitions or line.keyword in OPENERS:
                    skipped[line.number] = excluded_by
            elif line.keyword == "define":
                definition = file.definitions[line.number]
                defined[definition.name] = definition.body
                macro_lines.append(line.number)
            elif line.keyword == "undef":
                _undefine(line.rest, defined)
            elif line.keyword == "pragma" and (pragma := PUSH_OR_POP.match(line.rest)):
                self._push_or_pop(pragma[1], pragma[2], defined)
            elif line.keyword in INCLUDES and (target := self._target(line, file, conditions)):
                edges.append(Edge(file.segment_at(line.number).index, target))
                self._evaluate(target, self._defined, depth + 1)
        self.graph[file] = tuple(edges)
        self.macros.learn_skipped(file, skipped)
        self.macros.learn(file, macro_lines)

    def _push_or_pop(self, verb: str, name: str, defined: MutableMapping[str, str]) -> None:
        if verb == "push":
            self._pushed[name].append(defined.get(name))
        elif self._pushed[name]:
            _undefine(name, defined)
            if (body := self._pushed[name].pop()) is not None:
                defined[name] = body

    def _target(self, line: Line, file: ScannedFile, conditions: Conditions) -> ScannedFile | None:
        written = line.rest if line.rest[:1] in '<"' else "".join(conditions.expand(line.rest))
        spelling = os.fsdecode(written[:-1].encode("latin-1", "replace"))
        if len(spelling) < 2 or "\0" in spelling:
            return None
        if line.keyword == "include_next":
            path = self._search.find_next(spelling, file.path)
        else:
            path = self._find(spelling, file)
        if path is None:
            return None
        target = self.outline(path)
        if path in self._search.file_system.link_targets:
            self.spellings.pop(target, None)  # Its own includes start from the link's directory.
        elif file.origin is Origin.PROJECT and target not in self.spellings:
            self._note_spelling(target, spelling[1:])
        return target

    def _find(self, spelling: str, includer: ScannedFile) -> str | None:
        return self._search.find(spelling, includer.path)

    def _note_spelling(self, header: ScannedFile, name: str) -> None:
        if not (header.is_guarded or header.is_toolchain or header.is_umbrella):
            return
        # Only a search makes it a system header, and lets its `#include_next` work.
        if self._search.find(f"<{name}") == header.path and ">" not in name:
            self.spellings[header] = f"<{name}>"
        elif header.origin is Origin.PROJECT and not set(header.path) & set('"\n\\'):
            self.spellings[header] = f'"{header.path}"'


def _undefine(name: str, defined: MutableMapping[str, str]) -> None:
    (defined.maps[0] if isinstance(defined, ChainMap) else defined).pop(name, None)


def _lines_and_exclusions(
    file: ScannedFile, conditions: Conditions
) -> Iterator[tuple[Line, str | None]]:
    """Each directive, and if it is inactive, the conditions that make it so.

    Lazily, as each may change what the next condition means.
    """
    tested: list[str] = []  # For each open condition, the text of its branches so far.
    taken: list[bool] = []  # For each open condition, whether no later branch can be active.
    inactive_from = 0  # The depth of the outermost inactive branch, or 0.
    for line in file.lines:
        keyword = line.keyword
        if keyword in OPENERS:
            if inactive_from:
                yield line, tested[inactive_from - 1]
            taken.append(bool(inactive_from))
            tested.append("")
        elif not taken or not keyword.startswith(("el", "endif")):
            yield line, tested[inactive_from - 1] if inactive_from else None
            continue
        tested[-1] += f" {line.rest}"
        if inactive_from in (0, len(taken)):
            holds = keyword == "endif" or (not taken[-1] and _holds(line, conditions))
            taken[-1] |= holds
            inactive_from = 0 if holds else len(taken)
        if keyword == "endif":
            taken.pop()
            tested.pop()


def _holds(line: Line, conditions: Conditions) -> bool:
    if line.keyword.endswith("def"):
        return conditions.is_defined(line.rest) != line.keyword.endswith("ndef")
    return line.keyword == "else" or conditions.holds(line.rest)

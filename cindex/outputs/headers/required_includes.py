"""The files that a header needs before it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Reversible, Sequence
from typing import NamedTuple

from cindex.base.files import digest
from cindex.outputs.headers.include_graph import Files, Graph, as_set
from cindex.outputs.headers.missing_declarations import MissingDeclaration, MissingDeclarations


class Need(NamedTuple):
    providers: Files
    """Any one of them will do."""
    is_macro: bool


class Needs:
    def __init__(
        self,
        graph: Graph,
        lacks: MissingDeclarations,
        of_views: Mapping[int, list[MissingDeclaration]],
    ) -> None:
        self._graph = graph
        self.of_view = {view: set(_needs(lacks, each)) for view, each in of_views.items()}
        """What the header's own text uses, and nothing that it has included by then declares."""
        self._of_file: dict[int, set[Need]] = {}
        for view, needs in sorted(self.of_view.items(), key=lambda pair: -len(pair[1])):
            self._of_file[graph.file_of[view]] = needs  # Its most modest view comes last.
        needy = as_set(file for file, needs in self._of_file.items() if needs)
        self._needy_under = {file: closure & needy for file, closure in graph.closure.items()}

    def unmet(self, view: int, given: Files, before: Sequence[int] = ()) -> set[Need]:
        """What is still lacking if the header is parsed after the files `before`."""
        graph, header = self._graph, self._graph.file_of[view]
        lacking: set[Need] = set()
        targets: Reversible[int]
        pending, seen = [header, *reversed(before)], set()
        while pending:
            if (file := pending.pop()) in seen:  # Most are, and a set tells it sooner than a shift.
                continue
            seen.add(file)
            if given >> file & 1:
                continue
            if file == header:
                needs, targets = self.of_view[view], [d.target for d in graph.directives(view)]
            elif (needy := self._needy_under[file]) and needy & given != needy:
                needs, targets = self._of_file.get(file, set()), graph.targets[file]
            else:
                given |= graph.closure[file]
                continue
            if needs:
                lacking.update([need for need in needs if not need.providers & given])
            given |= 1 << file
            pending += reversed(targets)
        return lacking

    def digests(self) -> dict[int, str]:
        """For each header that has any needs."""
        parts = defaultdict(list)
        for view, needs in self.of_view.items():
            for providers, is_macro in sorted(needs):
                parts[self._graph.file_of[view]].append(f"{view} {providers:x} {is_macro}")
        return {file: digest(" ".join(each).encode()) for file, each in parts.items()}


def _needs(lacks: MissingDeclarations, of_view: list[MissingDeclaration]) -> Iterator[Need]:
    for symbols, of_definition, of_declaration, is_macro in of_view:
        if of_definition and (providers := lacks.homes(symbols[0]).defined_in):
            yield Need(providers, is_macro=False)
        elif of_declaration and (providers := lacks.declaring(symbols)):
            yield Need(providers, is_macro)

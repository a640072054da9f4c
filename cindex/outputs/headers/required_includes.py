"""Turns missing declarations into the files that must be included before a header."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Reversible, Sequence
from typing import NamedTuple

from cindex.base.files import digest
from cindex.outputs.headers.include_graph import FileSet, StoredIncludeGraph, file_set
from cindex.outputs.headers.missing_declarations import MissingDeclaration, MissingDeclarationFinder


class IncludeRequirement(NamedTuple):
    providers: FileSet
    """The files that declare a missing symbol. Including any one of them is enough."""
    is_macro: bool


class RequiredIncludes:
    def __init__(
        self,
        graph: StoredIncludeGraph,
        finder: MissingDeclarationFinder,
        missing: Mapping[int, list[MissingDeclaration]],
    ) -> None:
        self._graph = graph
        self.by_variant = {id: set(_requirements(finder, each)) for id, each in missing.items()}
        """The requirements of each variant's own text, without those of the files it includes."""
        self._by_file: dict[int, set[IncludeRequirement]] = {}
        """For each header, the requirements of the variant that has the fewest."""
        for variant in sorted(missing, key=lambda variant: -len(self.by_variant[variant])):
            self._by_file[graph.file_of_variant[variant]] = self.by_variant[variant]
        dependent = file_set(file for file, required in self._by_file.items() if required)
        self._dependent_headers = {file: each & dependent for file, each in graph.closure.items()}
        """For each file, the headers in its closure that are not self-contained."""

    def unmet(
        self, variant: int, included: FileSet, include_first: Sequence[int] = ()
    ) -> set[IncludeRequirement]:
        """Simulate parsing `include_first` and then the header, after the files in `included`."""
        graph, header = self._graph, self._graph.file_of_variant[variant]
        unmet: set[IncludeRequirement] = set()
        targets: Reversible[int]
        pending, visited = [header, *reversed(include_first)], set()
        while pending:
            file = pending.pop()
            if file in visited:  # Most files are, and a set says so faster than the shift below.
                continue
            visited.add(file)
            if included >> file & 1:
                continue
            dependent = self._dependent_headers[file]
            if file == header:
                required = self.by_variant[variant]
                targets = [include.target for include in graph.includes_in_variant(variant)]
            elif dependent and dependent & included != dependent:
                required, targets = self._by_file.get(file, set()), graph.included_files[file]
            else:  # Nothing new in this file's closure has a requirement.
                included |= graph.closure[file]
                continue
            if required:
                unmet.update([each for each in required if not each.providers & included])
            included |= 1 << file
            pending += reversed(targets)
        return unmet

    def digests(self) -> list[tuple[int, str]]:
        """Return the id of each header that has requirements, with a digest of them."""
        parts = defaultdict(list)
        for variant, required in self.by_variant.items():
            file = self._graph.file_of_variant[variant]
            for providers, is_macro in sorted(required):
                parts[file].append(f"{variant} {providers:x} {is_macro}")
        return [(file, digest(" ".join(each).encode())) for file, each in parts.items()]


def _requirements(
    finder: MissingDeclarationFinder, missing: list[MissingDeclaration]
) -> Iterator[IncludeRequirement]:
    for symbols, needs_definition, needs_declaration, is_macro in missing:
        if needs_definition and (providers := finder.declaring_files(symbols[0]).definitions):
            yield IncludeRequirement(providers, is_macro=False)
        elif needs_declaration and (providers := finder.files_declaring_any(symbols)):
            yield IncludeRequirement(providers, is_macro)

"""Turns missing declarations into the files that must be included before a header.

Macros can make a header parse in several ways, called *variants*. Each has its own requirements.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Reversible, Sequence
from typing import NamedTuple

from cindex.base.files import digest
from cindex.outputs.headers.include_graph import FileSet, StoredIncludeGraph, file_set
from cindex.outputs.headers.missing_declarations import MissingDeclaration, MissingDeclarationFinder
from cindex.store.database import FileID, VariantID


class IncludeRequirement(NamedTuple):
    providers: FileSet  # The files that declare a missing symbol. Any one of them is enough.
    is_macro: bool


class RequiredIncludes:
    def __init__(
        self,
        graph: StoredIncludeGraph,
        finder: MissingDeclarationFinder,
        missing: Mapping[VariantID, list[MissingDeclaration]],
    ) -> None:
        self._graph = graph
        self.by_variant = {id: set(_requirements(finder, each)) for id, each in missing.items()}
        """The requirements of each variant's own text, without those of the files it includes."""
        self._by_file: dict[FileID, set[IncludeRequirement]] = {}
        """For each header, the requirements of the variant that has the fewest."""
        for variant, required in self.by_variant.items():
            file = graph.file_of_variant[variant]
            self._by_file[file] = min(required, self._by_file.get(file, required), key=len)
        headers = file_set(file for file, required in self._by_file.items() if required)
        self._not_self_contained = {file: each & headers for file, each in graph.closure.items()}
        """For each file, the headers that have requirements: itself or any that it includes."""

    def unmet(
        self, variant: VariantID, included: FileSet, include_first: Sequence[FileID] = ()
    ) -> set[IncludeRequirement]:
        """Return the requirements that no earlier file meets when a header is parsed on its own.

        The simulated parse reads `included`, then `include_first`, then the header's `variant`.
        """
        graph, header = self._graph, self._graph.file_of_variant[variant]
        unmet: set[IncludeRequirement] = set()
        targets: Reversible[FileID]
        pending, visited = [header, *reversed(include_first)], set()
        while pending:
            file = pending.pop()
            if file in visited:  # `included` has the file too, but a set is faster to test.
                continue
            visited.add(file)
            if (included >> file) & 1:  # A FileSet is a bit mask. This tests the file's bit.
                continue
            to_check = self._not_self_contained[file]
            if file == header:
                required = self.by_variant[variant]
                targets = [include.target for include in graph.includes_in_variant(variant)]
            elif to_check and (to_check & included) != to_check:  # Some are not in `included`.
                required, targets = self._by_file.get(file, set()), graph.included_files[file]
            else:  # The file brings in no new requirement, so add it and all its includes at once.
                included |= graph.closure[file]
                continue
            if required:
                unmet.update([each for each in required if not (each.providers & included)])
            included |= 1 << file
            pending += reversed(targets)
        return unmet

    def digests(self) -> list[tuple[FileID, str]]:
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
        # Only a class needs a definition. It has no overloads, so `symbols` has one item.
        if needs_definition and (providers := finder.declaring_files(symbols[0]).definitions):
            yield IncludeRequirement(providers, is_macro=False)
        elif needs_declaration and (providers := finder.files_declaring_any(symbols)):
            yield IncludeRequirement(providers, is_macro)

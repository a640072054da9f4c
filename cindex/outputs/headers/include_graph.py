"""The include graph of the whole index, with sets of files as bits of an integer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from cindex.base.files import digest
from cindex.store.database import Store
from cindex.store.files import all_files, all_variants
from cindex.store.includes import include_edges, includes_in_variant

Files = int
"""Bit N stands for the file whose id is N."""


class Directive(NamedTuple):
    line: int
    spelling: str
    """With its opening quote or bracket."""
    target: int


def as_set(files: Iterable[int]) -> Files:
    return sum(1 << file for file in set(files))


class Graph:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._files = sorted(all_files(store))
        self._variants = all_variants(store)
        self.paths = {file.id: file.path for file in self._files}
        self.ids = {path: id for id, path in self.paths.items()}
        self.file_of: dict[int, int] = {id: file for id, file, _ in self._variants}
        self.directives = cache(self._directives_of)
        """Those of a view, in order."""
        self.targets: dict[int, dict[int, None]] = defaultdict(dict)
        """By file: what any view of it includes, in order."""
        for file, target in include_edges(store):
            self.targets[file][target] = None
        self.closure = self._closures()
        """By file: itself and all that it includes, however indirectly."""

    def reaches(self, file: int, other: int) -> bool:
        return bool(self.closure[file] >> other & 1)

    def digests(self) -> dict[int, str]:
        """For each file, one that changes with its path, its content or its views."""
        parts = {file.id: [ascii(file[:3])] for file in self._files}
        for id, file, facts in self._variants:
            parts[file].append(f"{id} {facts}")
        return {file: digest(" ".join(each).encode()) for file, each in parts.items()}

    def _directives_of(self, view: int) -> list[Directive]:
        return list(map(Directive._make, includes_in_variant(self._store, view)))

    def _closures(self) -> dict[int, Files]:
        closure = {file: 1 << file for file in self.paths}
        order = list(self._included_first())
        growing = True
        while growing:  # Only cycles need more than one pass.
            growing = False
            for file in order:
                before = closure[file]
                for target in self.targets[file]:
                    closure[file] |= closure[target]
                growing |= closure[file] != before
        return closure

    def _included_first(self) -> Iterator[int]:
        seen: set[int] = set()
        stack: list[tuple[int | None, Iterator[int]]] = [(None, iter(self.paths))]
        while stack:
            file, rest = stack[-1]
            target = next((each for each in rest if each not in seen), None)
            if target is not None:
                seen.add(target)
                stack.append((target, iter(self.targets[target])))
            elif stack.pop() and file is not None:
                yield file

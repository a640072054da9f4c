"""The index's include graph. A file has one *variant* for each way that macros made it parse."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, partial, reduce
from operator import or_

from cindex.base.files import digest
from cindex.store.database import FileID, Store
from cindex.store.files import all_files, all_variants
from cindex.store.includes import include_edges, includes_in_variant

FileSet = int
"""A set of files as a bit mask, in which bit N stands for the file with id N."""


def file_set(files: Iterable[FileID]) -> FileSet:
    return sum(1 << file for file in set(files))


class StoredIncludeGraph:
    def __init__(self, store: Store) -> None:
        self._files = sorted(all_files(store))
        self._variants = all_variants(store, with_implicit=False)
        self.paths = {file.id: file.path for file in self._files}
        self.ids = {path: id for id, path in self.paths.items()}
        self.file_of_variant = {variant: file for variant, file, _ in self._variants}
        self.includes_in_variant = cache(partial(includes_in_variant, store))
        self.included_files: dict[FileID, dict[FileID, None]] = defaultdict(dict)
        """For each file, the ordered set of files that any of its variants includes directly."""
        for file, target in include_edges(store):
            self.included_files[file][target] = None
        self.closure = self._transitive_closures()
        """For each file, the file itself and all that it includes, directly or not."""

    def reaches(self, file: FileID, target: FileID) -> bool:
        return bool((self.closure[file] >> target) & 1)

    def closure_of(self, files: Iterable[FileID]) -> FileSet:
        return reduce(or_, (self.closure[file] for file in files), 0)

    def digests(self) -> list[tuple[FileID, str]]:
        """Hash each file's path, content and variants, and their ids, which cached results hold."""
        parts = {file.id: [ascii((file.id, file.path, file.digest))] for file in self._files}
        for variant, file, facts_digest in self._variants:
            parts[file].append(f"{variant} {facts_digest}")
        return [(file, digest(" ".join(each).encode())) for file, each in parts.items()]

    def _transitive_closures(self) -> dict[FileID, FileSet]:
        closure = {file: 1 << file for file in self.paths}
        order = list(self._postorder())
        has_grown = True
        while has_grown:  # Only include cycles need more than one pass.
            has_grown = False
            for file in order:
                previous = closure[file]
                for target in self.included_files[file]:
                    closure[file] |= closure[target]
                has_grown |= closure[file] != previous
        return closure

    def _postorder(self) -> Iterator[FileID]:
        """Yield each file after the files that it includes, as far as cycles allow."""
        visited: set[FileID] = set()
        stack = [(0, iter(self.paths))]  # Starts at an imaginary file that includes every file.
        while stack:
            file, targets = stack[-1]
            target = next((each for each in targets if each not in visited), None)
            if target is not None:
                visited.add(target)
                stack.append((target, iter(self.included_files[target])))
            else:
                stack.pop()
                if stack:
                    yield file

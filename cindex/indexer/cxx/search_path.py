"""Searches for included files as clang does, and records the paths that the result depends on."""

import os
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from itertools import pairwise

from cindex.libclang.pool import WorkerPool
from cindex.libclang.probes import PreprocessorEnvironment, preprocessor_environment
from cindex.model.facts import Command, FileVariant, IncludeDirective

# A directory with one of these belongs to the toolchain, even if a flag names it.
_TOOLCHAIN_MARKERS = ("stdio.h", "stddef.h", "cstdio", "bits", "cuda_runtime.h")
_CUDA_WRAPPER = "__clang_cuda_runtime_wrapper.h"


class Origin(Enum):
    """Whose header a file is, judged by the search directory that contains it."""

    PROJECT = "project"
    LIBRARY = "library"
    """Found through `-isystem`."""
    TOOLCHAIN = "toolchain"


class FileSystemCache:
    """Asks the file system about each path once.

    `lookups` lists each absent path with None, and each symbolic link with its target. The index
    stores them, as a change to one can redirect an `#include` although no indexed file changed.
    """

    def __init__(self) -> None:
        self.lookups: list[tuple[str, str | None]] = []
        self.link_targets: set[str] = set()
        self._absent: dict[str, bool] = {"": False}  # "" stands for the root, and ends recursion.
        self._files: dict[str, str | None] = {}
        self._real_paths: dict[str, str] = {"": ""}

    def take_lookups(self) -> list[tuple[str, str | None]]:
        lookups, self.lookups = self.lookups, []
        return lookups

    def is_absent(self, path: str) -> bool:
        if path not in self._absent:
            self._absent[path] = self.is_absent(path.rpartition("/")[0])
            if not self._absent[path] and not os.path.exists(path):
                self._absent[path] = True
                self.lookups.append((path, None))  # Only the outermost absent part is recorded.
        return self._absent[path]

    def find_file(self, path: str) -> str | None:
        """The real path, if `path` names a regular file."""
        if self.is_absent(path):
            return None
        if path not in self._files:
            self._files[path] = self.real_path(path) if os.path.isfile(path) else None
        return self._files[path]

    def real_path(self, path: str) -> str:
        if path not in self._real_paths:
            directory, _, name = path.rpartition("/")
            real = link = os.path.normpath(f"{self.real_path(directory).rstrip('/')}/{name}")
            if os.path.islink(link):
                real = os.path.realpath(link)
                self.link_targets.add(real)
                if os.path.exists(real):
                    self.lookups.append((link, real))
            self._real_paths[path] = real
        return self._real_paths[path]


class SearchPath:
    """The include search of one command. A spelling is a name with its opening `"` or `<`."""

    def __init__(
        self, flags: Sequence[str], probed: PreprocessorEnvironment, file_system: FileSystemCache
    ) -> None:
        self.flags, self.predefined, self.file_system = flags, probed.macros, file_system
        real_path = file_system.real_path
        for directory in probed.absent_directories:
            file_system.is_absent(directory)
        self._angled = list(map(real_path, probed.angled_directories))
        self._quoted = [*map(real_path, probed.quoted_directories), *self._angled]
        self._origins = dict.fromkeys(self._quoted, Origin.PROJECT)
        from_i_flags = {real_path(flag[2:]) for flag in flags if flag.startswith("-I")}
        system = {real_path(d) for f, d in pairwise(flags) if f in ("-isystem", "-idirafter")}
        for directory in self._angled:
            if directory in system:
                markers = (os.path.exists(f"{directory}/{name}") for name in _TOOLCHAIN_MARKERS)
                self._origins[directory] = Origin.TOOLCHAIN if any(markers) else Origin.LIBRARY
            elif directory not in from_i_flags or directory == "/usr/include":
                self._origins[directory] = Origin.TOOLCHAIN
        self._found: dict[str, str | None] = {}
        self._earlier_matches: dict[tuple[str | None, ...], list[str]] = {}
        self._searched_variants: set[tuple[str, str]] = set()

    @property
    def forced(self) -> list[str]:
        """The spellings of the forced includes, which clang reads before the source."""
        names = [name for flag, name in pairwise(self.flags) if flag in ("-include", "-imacros")]
        if "__CUDA__" in self.predefined and {"-nocudainc", "-nogpuinc"}.isdisjoint(self.flags):
            names.insert(0, _CUDA_WRAPPER)
        return [f'"{name}' for name in names]

    def candidates(self, spelling: str, includer: str | None) -> Iterator[str]:
        """The paths that clang tries, in order."""
        is_quoted, name = spelling[0] == '"', spelling[1:]
        if name.startswith("/"):
            yield name
            return
        if is_quoted and includer:
            yield f"{os.path.dirname(includer)}/{name}"
        for directory in self._quoted if is_quoted else self._angled:
            yield f"{directory}/{name}"

    def find(self, spelling: str, includer: str | None = None) -> str | None:
        if spelling[0] == '"' and includer:
            beside_includer = next(self.candidates(spelling, includer))
            if found := self.file_system.find_file(beside_includer):
                return found
        if spelling not in self._found:
            self._found[spelling] = self._first_file(self.candidates(spelling, None))
        return self._found[spelling]

    def find_next(self, spelling: str, includer: str) -> str | None:
        """What `#include_next` finds: the search continues after the includer's directory."""
        directories = list(dict.fromkeys(self._quoted))
        if own := self._search_directory_of(includer):
            del directories[: directories.index(own) + 1]
        return self._first_file(f"{directory}/{spelling[1:]}" for directory in directories)

    def repeat_searches(self, variants: Iterable[FileVariant]) -> None:
        """Repeat the searches of a parse, so that the file system cache records its lookups."""
        for spelling in self.forced:
            self.find(spelling)
        for variant in variants:
            if (key := (variant.path, variant.facts_digest)) not in self._searched_variants:
                self._searched_variants.add(key)
                for include in variant.includes:
                    self.earlier_matches(include, variant.path)

    def earlier_matches(self, include: IncludeDirective, includer: str) -> list[str]:
        """The files that a search would now find before `include.target`, which clang found."""
        own_directory = os.path.dirname(includer) if include.spelling[0] == '"' else None
        key = include.spelling, include.target, own_directory
        if key not in self._earlier_matches:
            matches = self._earlier_matches[key] = []
            for candidate in self.candidates(include.spelling, includer):
                if found := self.file_system.find_file(candidate):
                    if found == include.target:
                        break
                    if include.line == 0:  # A `__has_include` reads no file, so record the match.
                        self.file_system.lookups.append((candidate, found))
                    matches.append(candidate)
        return self._earlier_matches[key]

    def origin(self, path: str) -> Origin:
        return self._origins.get(self._search_directory_of(path), Origin.PROJECT)

    def _search_directory_of(self, path: str) -> str:
        """The nearest search directory above a path, or ""."""
        directory = path.rpartition("/")[0]
        while directory and directory not in self._origins:
            directory = directory.rpartition("/")[0]
        return directory

    def _first_file(self, paths: Iterable[str]) -> str | None:
        return next(filter(None, map(self.file_system.find_file, paths)), None)


class SearchPaths:
    """The search path of each command. They share one cache of the file system."""

    def __init__(self, pool: WorkerPool) -> None:
        self.file_system = FileSystemCache()
        self._pool = pool
        self._by_command: dict[Command, SearchPath] = {}

    def of(self, command: Command) -> SearchPath:
        if command not in self._by_command:
            flags = command[1:]
            environment = preprocessor_environment(self._pool, flags)
            self._by_command[command] = SearchPath(flags, environment, self.file_system)
        return self._by_command[command]

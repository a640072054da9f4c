"""Where an `#include` looks, as clang does it."""

import os
from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import pairwise

from cindex.libclang import probes
from cindex.libclang.pool import WorkerPool
from cindex.model.facts import IncludeDirective

# A directory with one of these holds a toolchain's own headers, even if a flag names it.
_SIGNS_OF_TOOLCHAIN = ("stdio.h", "stddef.h", "cstdio", "bits", "cuda_runtime.h")
_CUDA_WRAPPER = "__clang_cuda_runtime_wrapper.h"


class Origin(Enum):
    PROJECT = "project"
    LIBRARY = "library"
    """Found through `-isystem`."""
    TOOLCHAIN = "toolchain"


class FileSystemCache:
    """Which paths exist and where they lead, asked once each."""

    def __init__(self) -> None:
        self.lookups: list[tuple[str, str | None]] = []
        """For the store to take: the absent paths met, and those whose content tells too little."""
        self.link_targets: set[str] = set()
        self._absent: dict[str, bool] = {"": False}
        self._files: dict[str, str | None] = {}
        self._real: dict[str, str] = {"": ""}

    def is_absent(self, path: str) -> bool:
        if path not in self._absent:
            self._absent[path] = self.is_absent(path.rpartition("/")[0])
            if not self._absent[path] and not os.path.exists(path):
                self._absent[path] = True
                self.lookups.append((path, None))  # Just the outermost part that is absent.
        return self._absent[path]

    def file(self, path: str) -> str | None:
        """The real path, if it is a file."""
        if self.is_absent(path):
            return None
        if path not in self._files:
            self._files[path] = self.real(path) if os.path.isfile(path) else None
        return self._files[path]

    def real(self, path: str) -> str:
        if path not in self._real:
            directory, _, name = path.rpartition("/")
            real = inside = os.path.normpath(f"{self.real(directory).rstrip('/')}/{name}")
            if os.path.islink(inside):
                real = os.path.realpath(inside)
                self.link_targets.add(real)
                self.lookups += [(inside, real)] if os.path.exists(real) else []
            self._real[path] = real
        return self._real[path]


class SearchPath:
    def __init__(
        self,
        flags: Sequence[str],
        environment: probes.PreprocessorEnvironment,
        disk: FileSystemCache,
    ) -> None:
        self.flags, self.predefined, self.disk = flags, environment.macros, disk
        for directory in environment.absent_directories:
            disk.is_absent(directory)
        self._angled = [disk.real(directory) for directory in environment.angled_directories]
        self._quoted = [*map(disk.real, environment.quoted_directories), *self._angled]
        self._origins = dict.fromkeys(self._quoted, Origin.PROJECT)
        plain = {disk.real(flag[2:]) for flag in flags if flag.startswith("-I")}
        named = {
            disk.real(directory)
            for flag, directory in pairwise(flags)
            if flag in ("-isystem", "-idirafter")
        }
        for directory in self._angled:
            if directory in named:
                signs = (os.path.exists(f"{directory}/{sign}") for sign in _SIGNS_OF_TOOLCHAIN)
                self._origins[directory] = Origin.TOOLCHAIN if any(signs) else Origin.LIBRARY
            elif directory not in plain or directory == "/usr/include":
                self._origins[directory] = Origin.TOOLCHAIN
        self._found: dict[str, str | None] = {}
        self._passed_over: dict[tuple[str | None, ...], list[str]] = {}

    @property
    def forced(self) -> list[str]:
        """The spellings of what is included before the source."""
        names = [v for flag, v in pairwise(self.flags) if flag in ("-include", "-imacros")]
        if "__CUDA__" in self.predefined and {"-nocudainc", "-nogpuinc"}.isdisjoint(self.flags):
            names.insert(0, _CUDA_WRAPPER)
        return [f'"{name}' for name in names]

    def candidates(self, spelling: str, includer: str | None) -> Iterator[str]:
        """The paths that are tried for `"name` or `<name`, in order."""
        name = spelling[1:]
        if name.startswith("/"):
            yield name
            return
        if spelling[0] == '"' and includer:
            yield f"{os.path.dirname(includer)}/{name}"
        for directory in self._quoted if spelling[0] == '"' else self._angled:
            yield f"{directory}/{name}"

    def find(self, spelling: str, includer: str | None = None) -> str | None:
        beside = spelling[0] == '"' and includer and next(self.candidates(spelling, includer))
        if beside and (found := self.disk.file(beside)):
            return found
        if spelling not in self._found:
            self._found[spelling] = next(self._files(spelling), None)
        return self._found[spelling]

    def find_next(self, spelling: str, includer: str) -> str | None:
        """What `#include_next` finds: the search goes on after the includer's own directory."""
        directories = list(dict.fromkeys(self._quoted))
        if home := self._directory_of(includer):
            del directories[: directories.index(home) + 1]
        files = (self.disk.file(f"{directory}/{spelling[1:]}") for directory in directories)
        return next(filter(None, files), None)

    def passed_over(self, directive: IncludeDirective, includer: str) -> list[str]:
        """Files that now come before the one that clang found. The disk notes what is absent."""
        beside = os.path.dirname(includer) if directive.spelling[0] == '"' else None
        key = directive.spelling, directive.target, beside
        if key not in self._passed_over:
            self._passed_over[key] = []
            for candidate in self.candidates(directive.spelling, includer):
                if found := self.disk.file(candidate):
                    if found == directive.target:
                        break
                    if not directive.line:  # Only asked about, so nothing else shows if it goes.
                        self.disk.lookups.append((candidate, found))
                    self._passed_over[key].append(candidate)
        return self._passed_over[key]

    def origin(self, path: str) -> Origin:
        return self._origins.get(self._directory_of(path), Origin.PROJECT)

    def _directory_of(self, path: str) -> str:
        """The nearest searched one above it, or ""."""
        while (path := path.rpartition("/")[0]) and path not in self._origins:
            pass
        return path

    def _files(self, spelling: str) -> Iterator[str]:
        return filter(None, map(self.disk.file, self.candidates(spelling, None)))


class SearchPaths:
    """The search path of each command, over one look at the disk."""

    def __init__(self, pool: WorkerPool) -> None:
        self.disk = FileSystemCache()
        self._pool = pool
        self._known: dict[tuple[str, ...], SearchPath] = {}

    def of(self, command: tuple[str, ...]) -> SearchPath:
        if command not in self._known:
            flags = command[1:]
            environment = probes.preprocessor_environment(self._pool, flags)
            self._known[command] = SearchPath(flags, environment, self.disk)
        return self._known[command]

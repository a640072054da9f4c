"""Expands response files: `@file`, and nvcc's `--options-file`."""

import os
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from cindex.base.files import decode_text
from cindex.compdb.io.quoting import split_response_file, split_windows
from cindex.compdb.paths.path_map import is_windows_path
from cindex.compdb.paths.resolver import PathResolver

MAX_DEPTH = 32
MAX_BYTES = 16 * 2**20
MAX_ARGUMENTS = 200_000

_NVCC_OPTIONS = ("--options-file", "-optf")


class ResponseFileError(Exception):
    """A response file cannot be expanded, so the command's flags are unknown."""


class ResponseFileExpander:
    """Expands the response files of many commands, and caches the files that it reads."""

    def __init__(self, paths: PathResolver) -> None:
        self.absent: dict[str, None] = {}
        """The response files that did not exist, as an ordered set."""
        self._paths = paths
        self._cached_read = lru_cache(maxsize=256)(_read_arguments)

    def expand(self, arguments: Sequence[str], directory: str) -> Sequence[str]:
        line = " " + " ".join(arguments)  # Searching one string is faster than a loop.
        if " @" not in line and " --options-file" not in line and " -optf" not in line:
            return arguments
        # The limit counts `@file` arguments too, not just the result. Otherwise a chain of files
        # that each name the next one twice would take exponential time.
        count = 0

        def expand_nested(arguments: Sequence[str], parents: tuple[str, ...]) -> Iterator[str]:
            nonlocal count
            count += len(arguments)
            if count > MAX_ARGUMENTS:
                raise ResponseFileError(f"its response files hold over {MAX_ARGUMENTS:,} arguments")
            remaining = iter(arguments)
            for argument in remaining:
                if argument.startswith("@"):
                    names = [argument[1:]]
                elif argument.partition("=")[0] in _NVCC_OPTIONS:
                    names = (argument.partition("=")[2] or next(remaining, "")).split(",")
                else:
                    yield argument
                    continue
                for name in filter(None, names):
                    path = self._locate(name, directory, parents)
                    yield from expand_nested(self._read(path, directory), (*parents, path))

        return list(expand_nested(arguments, ()))

    def _locate(self, name: str, directory: str, parents: tuple[str, ...]) -> str:
        """The path of a response file. `parents` are the files that lead to it, outermost first."""
        path = self._paths.file(directory, name)
        if parents and not os.path.exists(path):
            beside_parent = os.path.join(os.path.dirname(parents[-1]), name)
            path = os.path.normpath(beside_parent) if os.path.exists(beside_parent) else path
        if path in parents:
            raise ResponseFileError(f"the response file {path} includes itself")
        if len(parents) >= MAX_DEPTH:
            raise ResponseFileError(f"response files are nested more than {MAX_DEPTH} deep")
        return path

    def _read(self, path: str, directory: str) -> list[str]:
        # CMake writes module maps during a build, and libclang cannot load the modules they name.
        if path.endswith(".modmap"):
            return []
        arguments = self._cached_read(path, is_windows_path(directory))
        if arguments is None:
            self.absent[path] = None
        return arguments or []


def _read_arguments(path: str, is_from_windows: bool) -> list[str] | None:
    """None if the file is absent."""
    if not os.path.isfile(path):
        return None
    try:
        if os.path.getsize(path) > MAX_BYTES:
            raise ResponseFileError(f"the response file {path} is over {MAX_BYTES // 2**20} MB")
        text = decode_text(Path(path).read_bytes())
    except OSError as error:
        raise ResponseFileError(f"the response file {path}: {error.strerror}") from error
    if "\0" in text:
        raise ResponseFileError(f"the response file {path} is not text")
    return split_windows(text) if is_from_windows else split_response_file(text)

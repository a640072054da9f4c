"""Putting the words of `@file` and of nvcc's `--options-file` into the command itself."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from cindex.base.files import decode_text
from cindex.compdb.io.quoting import split_response_file, split_windows
from cindex.compdb.paths.path_map import is_windows_path
from cindex.compdb.paths.resolver import PathResolver

MAX_DEPTH = 32
MAX_BYTES = 16 * 2**20
MAX_WORDS = 200_000

_OPTIONS_FILE = ("--options-file", "-optf")


class BadResponseFile(Exception):
    """The command can't be known."""


class ResponseFiles:
    def __init__(self, paths: PathResolver) -> None:
        self.absent: dict[str, None] = {}
        self._paths = paths
        self._read = lru_cache(maxsize=256)(_words_of)

    def expand(self, words: Sequence[str], directory: str) -> Sequence[str]:
        line = " " + " ".join(words)
        if " @" not in line and " --options-file" not in line and " -optf" not in line:
            return words
        return _Expansion(self, directory).of(words, ())

    def words(self, name: str, directory: str, within: tuple[str, ...]) -> tuple[str, list[str]]:
        """The path and the words of a file, which the last file of `within` names."""
        path = self._paths.file(directory, name)
        if within and not os.path.exists(path):
            beside = os.path.join(os.path.dirname(within[-1]), name)
            path = os.path.normpath(beside) if os.path.exists(beside) else path
        if path in within:
            raise BadResponseFile(f"the response file {path} includes itself")
        if len(within) >= MAX_DEPTH:
            raise BadResponseFile(f"response files are nested more than {MAX_DEPTH} deep")
        # CMake's module maps are written during a build, and name modules that we can't load.
        if path.endswith(".modmap"):
            return path, []
        words = self._read(path, is_windows_path(directory))
        if words is None:
            self.absent[path] = None
        return path, words or []


class _Expansion:
    """One command's. It counts every word seen: files that each name the next twice add none."""

    def __init__(self, files: ResponseFiles, directory: str) -> None:
        self._files, self._directory, self._seen = files, directory, 0

    def of(self, words: Sequence[str], within: tuple[str, ...]) -> list[str]:
        self._seen += len(words)
        if self._seen > MAX_WORDS:
            raise BadResponseFile(f"its response files hold more than {MAX_WORDS:,} words")
        expanded = []
        rest = iter(words)
        for word in rest:
            if word.startswith("@"):
                names = [word[1:]]
            elif word.startswith(_OPTIONS_FILE) and word.partition("=")[0] in _OPTIONS_FILE:
                names = (word.partition("=")[2] or next(rest, "")).split(",")
            else:
                expanded.append(word)
                continue
            for name in filter(None, names):
                path, inner = self._files.words(name, self._directory, within)
                expanded += self.of(inner, (*within, path))
        return expanded


def _words_of(path: str, is_from_windows: bool) -> list[str] | None:
    if not os.path.isfile(path):
        return None
    try:
        if os.path.getsize(path) > MAX_BYTES:
            raise BadResponseFile(f"the response file {path} is over {MAX_BYTES // 2**20} MB")
        text = decode_text(Path(path).read_bytes())
    except OSError as error:
        raise BadResponseFile(f"the response file {path}: {error.strerror}") from error
    if "\0" in text:
        raise BadResponseFile(f"the response file {path} is not text")
    return split_windows(text) if is_from_windows else split_response_file(text)

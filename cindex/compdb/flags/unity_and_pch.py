"""What build systems generate to speed up compiling: unity sources and precompiled headers."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from cindex.base.files import decode_text
from cindex.compdb.flags.substitute_headers import StandIns
from cindex.compdb.paths.path_map import is_absolute, join_path
from cindex.compdb.paths.resolver import PathResolver
from cindex.model.commands import RawCommand
from cindex.scan.suffixes import SOURCE_LANGUAGES

_MAX_BYTES = 4 * 2**20
_UNITY_NAME = re.compile(r"unity|jumbo|unified", re.IGNORECASE)
_CMAKE_UNITY = re.compile(r"/Unity/unity_[^/]+$")
_CMAKE_PCH = re.compile(r"cmake_pch(?:_\w+)?\.(?:objc(?:xx)?\.)?h(?:xx)?")
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(?:"([^"\n]+)"|<([^>\n]+)>)', re.MULTILINE)
_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_PRECOMPILED = (".gch", ".pch")


def is_pch_source(file: str) -> bool:
    """Whether it is the empty file that CMake compiles in order to precompile a header."""
    return "/cmake_pch" in file and bool(_CMAKE_PCH.match(os.path.basename(file)))


def unity_members(file: str, directory: str, file_there: str, paths: PathResolver) -> list[str]:
    """The sources that a unity file does nothing but include. Empty for any other file."""
    if not _UNITY_NAME.search(file, file.rfind("/")):
        return []
    text = _text_of(file)
    if not _CMAKE_UNITY.search(file) and _COMMENT.sub("", _INCLUDE.sub("", text)).strip():
        return []
    parent = os.path.dirname(join_path(directory, file_there))
    members = [paths.file(parent, quoted or angled) for quoted, angled in _INCLUDE.findall(text)]
    if not all(os.path.splitext(member)[1] in SOURCE_LANGUAGES for member in members):
        return []
    return members if any(map(os.path.exists, members)) else []


class ForcedHeaders:
    """Finds for `-include` a header that clang reads as text, whatever was precompiled from it."""

    def __init__(
        self, commands: Sequence[RawCommand], paths: PathResolver, stand_ins: StandIns
    ) -> None:
        self._commands, self._paths, self._stand_ins = commands, paths, stand_ins
        self._sources: dict[str, str] | None = None

    def readable(self, directory: str, name: str) -> str:
        path = self._paths.file(directory, name)
        if not os.path.isfile(path):
            if not (source := self._source_of(path)):
                return (
                    path if is_absolute(name) else name
                )  # It is sought in the include directories.
            path = source
        if _CMAKE_PCH.fullmatch(os.path.basename(path)):
            return self._copy(path, os.path.dirname(join_path(directory, name)))
        if any(os.path.exists(path + suffix) for suffix in _PRECOMPILED) and '"' not in path:
            # Given the header itself, clang would try to load the file beside it.
            return self._stand_ins.header("forced", "forced.h", f'#include "{path}"\n')
        return path

    def _source_of(self, stem: str) -> str | None:
        """The header that the build precompiles into `stem.gch` or `stem.pch`."""
        if self._sources is None:
            self._sources = {}
            for command in self._commands:
                words = command.arguments[:-1]
                output = command.arguments[words.index("-o") + 1] if "-o" in words else ""
                if match := re.fullmatch(r"(.+)\.[gp]ch(?:/[^/]+)?", output):
                    made = self._paths.file(command.directory, match[1])
                    self._sources[made] = self._paths.file(command.directory, command.file)
        return self._sources.get(stem)

    def _copy(self, path: str, directory_there: str) -> str:
        """With this machine's paths. Targets that precompile the same headers share the copy."""

        def moved(include: re.Match[str]) -> str:
            if not (name := include[1]):
                return include[0]
            header = self._paths.file(directory_there, name)
            return (
                f'#include "{header}"'
                if is_absolute(name) or os.path.exists(header)
                else include[0]
            )

        return self._stand_ins.header(
            "pch", os.path.basename(path), _INCLUDE.sub(moved, _text_of(path))
        )


def _text_of(path: str) -> str:
    try:
        is_plausible = os.path.isfile(path) and os.path.getsize(path) <= _MAX_BYTES
        return decode_text(Path(path).read_bytes()).replace("\0", "") if is_plausible else ""
    except OSError:
        return ""

"""Replaces a unity source by its member sources, and a precompiled header by its text."""

import os
import re
from collections.abc import Sequence
from functools import cached_property

from cindex.compdb.flags.substitute_headers import SubstituteHeaders
from cindex.compdb.paths.path_map import is_absolute, join_path
from cindex.compdb.paths.resolver import PathResolver
from cindex.model.commands import RawCommand
from cindex.scan.directives import find_includes, read_source, split_code
from cindex.scan.suffixes import SOURCE_LANGUAGES

_MAX_BYTES = 4 * 2**20
_UNITY_NAME = re.compile(r"unity|jumbo|unified", re.IGNORECASE)
_CMAKE_UNITY = re.compile(r"/Unity/unity_[^/]+$")
_CMAKE_PCH = re.compile(r"cmake_pch(?:_\w+)?\.(?:objc(?:xx)?\.)?h(?:xx)?")


def is_pch_source(file: str) -> bool:
    """Whether `file` is the empty source that CMake compiles in order to precompile a header."""
    return "/cmake_pch" in file and bool(_CMAKE_PCH.match(os.path.basename(file)))


def unity_members(file: str, command: RawCommand, paths: PathResolver) -> list[str]:
    """The sources that a unity file includes. Empty if `file`, a local path, is no unity file."""
    if not _UNITY_NAME.search(os.path.basename(file)):
        return []
    text = _read_small_file(file)
    includes = find_includes(text)
    if not _CMAKE_UNITY.search(file):
        pieces = list(split_code(text))
        directives = [directive for _, directive, _ in pieces if directive]
        if len(directives) > len(includes) or any(code.strip() for code, _, _ in pieces):
            return []  # The file does more than include other files.
    original_directory = os.path.dirname(join_path(command.directory, command.file))
    members = [paths.file(original_directory, include.name) for include in includes]
    if not all(os.path.splitext(member)[1] in SOURCE_LANGUAGES for member in members):
        return []
    return members if any(map(os.path.exists, members)) else []


class ForcedIncludeResolver:
    """Makes clang read the header of `-include` as text, even if the build precompiles it."""

    def __init__(
        self, commands: Sequence[RawCommand], paths: PathResolver, substitutes: SubstituteHeaders
    ) -> None:
        self._commands, self._paths, self._substitutes = commands, paths, substitutes

    def text_header(self, directory: str, name: str) -> str:
        """The value to give clang in place of the `name` in `-include name`."""
        path = self._paths.file(directory, name)
        if not os.path.isfile(path):
            if path not in self._pch_inputs:
                # clang searches the include directories for a relative name.
                return path if is_absolute(name) else name
            path = self._pch_inputs[path]
        if _CMAKE_PCH.fullmatch(os.path.basename(path)):
            return self._copy_with_local_paths(path, os.path.dirname(join_path(directory, name)))
        if any(os.path.exists(path + suffix) for suffix in (".gch", ".pch")) and '"' not in path:
            # With the header itself in -include, clang would try to load the PCH next to it.
            return self._substitutes.write_header("forced", "forced.h", f'#include "{path}"\n')
        return path

    @cached_property
    def _pch_inputs(self) -> dict[str, str]:
        """Maps each STEM to the header that the build precompiles into STEM.gch or STEM.pch."""
        inputs = {}
        for command in self._commands:
            arguments = command.arguments
            output = arguments[arguments.index("-o") + 1] if "-o" in arguments[:-1] else ""
            if match := re.fullmatch(r"(.+)\.[gp]ch(?:/[^/]+)?", output):
                stem = self._paths.file(command.directory, match[1])
                inputs[stem] = self._paths.file(command.directory, command.file)
        return inputs

    def _copy_with_local_paths(self, path: str, original_directory: str) -> str:
        """Return the path of a copy of cmake_pch.hxx. Targets whose copies are equal share one."""
        text = _read_small_file(path)
        lines = text.split("\n")
        for line, name, is_quoted in find_includes(text):
            if is_quoted:
                header = self._paths.file(original_directory, name)
                if is_absolute(name) or os.path.exists(header):
                    lines[line - 1] = lines[line - 1].replace(f'"{name}"', f'"{header}"', 1)
        return self._substitutes.write_header("pch", os.path.basename(path), "\n".join(lines))


def _read_small_file(path: str) -> str:
    """The text of a file. Empty if it is unreadable, or too large to be a list of includes."""
    is_small = os.path.isfile(path) and os.path.getsize(path) <= _MAX_BYTES
    return read_source(path).replace("\0", "") if is_small else ""

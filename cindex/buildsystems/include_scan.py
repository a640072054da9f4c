"""Finds the files that the translation units may include, without running a preprocessor.

A preprocessor would take minutes on a large project, and would stop at the first missing header.
This scan follows every branch of each `#if` instead, so it may find more headers than are needed.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from cindex.base.files import file_stamp, normalized_join
from cindex.base.snapshots import fingerprint
from cindex.compdb.io.quoting import split_response_file
from cindex.hosts import Host
from cindex.model.commands import RawCommand
from cindex.scan.directives import (
    INCLUDE_KEYWORDS,
    Directive,
    parse_include,
    read_source,
    split_code,
)
from cindex.scan.suffixes import HEADER_SUFFIXES, SOURCE_SUFFIXES

INCLUDED_SUFFIXES = (*HEADER_SUFFIXES, ".def")
"""A .def file is a list of macro calls, which is included like a header and often generated."""

_LINE_THAT_MAY_NAME_A_FILE = re.compile(r'#[ \t]*(?:include|import|embed|define.*\.\w+[">])')
_FILE_NAME_MACRO = re.compile(r'\w+[ \t=]+["<]([\w./-]+)[">]\s*$')
_SINGLE_MACRO_TEST = re.compile(r"(?:defined[ \t(]*)?([A-Za-z_]\w*)[ \t)]*$")
_PREPROCESSOR_FLAG = re.compile(
    r"(-I|-isystem|-iquote|-idirafter|-include|-imacros|-D|--options-file|@)=?(.*)", re.S
)
_UNKNOWN_CONDITION = "?"  # Stands for a condition that is not evaluated. It is never defined.
_MAX_RESPONSE_FILE_DEPTH = 4

ScannedFiles = dict[str, tuple[str | None, str]]
"""For each source and included header, its `file_stamp` and a digest of its includes."""


class ConditionalInclude(NamedTuple):
    name: str
    is_quoted: bool
    required_macros: frozenset[str]
    """The directive is certain to be reached if the compile command defines all these macros."""


class IncludeFlags(NamedTuple):
    """The part of a compile command that decides which files are included."""

    working_directory: str
    include_directories: tuple[str, ...]
    defined_macros: frozenset[str]
    forced_includes: tuple[str, ...]


@dataclass
class IncludeScan:
    """The result of following the includes of some units."""

    files: dict[str, None] = field(default_factory=dict)
    """The sources and headers that were reached, in order, even those not yet generated."""
    unresolved: dict[str, set[str]] = field(default_factory=dict)
    """The names that no include directory has, each with the directories that were searched."""
    missing: dict[str, str] = field(default_factory=dict)
    """The unresolved names, except system headers, each with a unit that *certainly* includes it:
    under no #if, or only under tests for macros that the unit's command defines."""

    def missing_paths(self) -> list[str]:
        """Every path at which a missing header would be found."""
        return [os.path.join(base, name) for name in self.missing for base in self.unresolved[name]]


def is_code_file(path: str) -> bool:
    return path.lower().endswith(SOURCE_SUFFIXES + INCLUDED_SUFFIXES)


def includes_of(path: str) -> list[ConditionalInclude]:
    includes = []
    conditions: list[str] = []  # The macro that each open #if tests, or "" for an include guard.
    # The empty directive at the end makes pairwise() visit the last real directive.
    directives = [*_directives_up_to_last_include(read_source(path)), Directive(0, "", "")]
    for directive, following in pairwise(directives):
        keyword, argument = directive.keyword, directive.argument
        if keyword in INCLUDE_KEYWORDS or keyword == "embed":
            if header := parse_include(directive):
                required = frozenset(filter(None, conditions))
                includes.append(ConditionalInclude(header.name, header.is_quoted, required))
        elif keyword == "define":
            if name := _header_in_macro(argument):
                includes.append(ConditionalInclude(name, True, frozenset([_UNKNOWN_CONDITION])))
        elif keyword == "ifndef":
            names_same_macro = following.argument.split()[:1] == argument.split()[:1]
            is_guard = following.keyword == "define" and names_same_macro
            conditions.append("" if is_guard else _UNKNOWN_CONDITION)
        elif keyword in ("if", "ifdef"):
            test = _SINGLE_MACRO_TEST.match(argument)
            conditions.append(test[1] if test else _UNKNOWN_CONDITION)
        elif keyword.startswith("el"):  # else, elif, elifdef or elifndef
            conditions[-1:] = [_UNKNOWN_CONDITION]
        elif keyword == "endif":
            conditions[-1:] = []
    return includes


def _directives_up_to_last_include(text: str) -> Iterator[Directive]:
    """Stops after the last line that may name a file, which in most files is near the top."""
    last = max((match.start() for match in _LINE_THAT_MAY_NAME_A_FILE.finditer(text)), default=-1)
    for _, directive, end in split_code(text):
        if directive:
            yield directive
        if end > last:
            return


def _header_in_macro(definition: str) -> str | None:
    """The header in `NAME "header.h"` or `NAME="header.h"`, which `#include NAME` may include."""
    match = _FILE_NAME_MACRO.match(definition)
    return match[1] if match and match[1].endswith(INCLUDED_SUFFIXES) else None


def fingerprint_of(includes: list[ConditionalInclude]) -> str:
    return fingerprint([(name, is_quoted, sorted(macros)) for name, is_quoted, macros in includes])


def have_same_includes(files: ScannedFiles) -> bool:
    """Whether no file has other `#include` lines now. Updates the stamps in `files`."""
    for path, (old_stamp, old_fingerprint) in files.items():
        if (stamp := file_stamp(path)) != old_stamp:
            if not stamp or fingerprint_of(includes_of(path)) != old_fingerprint:
                return False
            files[path] = stamp, old_fingerprint
    return True


def group_units(commands: Iterable[RawCommand], host: Host) -> dict[IncludeFlags, list[str]]:
    """Group the source files of compile commands by their include flags."""
    groups: dict[IncludeFlags, list[str]] = {}
    local_copy = cache(host.local_copy)
    for command in commands:
        cwd = host.to_local(command.directory)
        directories, macros, forced = [], [], []
        for flag, value in _preprocessor_flags(cwd, command.arguments, host):
            if flag == "-D":
                if not value.endswith("=0"):  # `-DNAME=0` does not make `#if NAME` true.
                    macros.append(value.partition("=")[0])
                if header := _header_in_macro(value):
                    forced.append(header)
            elif flag in ("-include", "-imacros"):
                forced.append(host.to_local(value))
            else:
                directories.append(local_copy(normalized_join(cwd, value)))
        flags = IncludeFlags(cwd, tuple(directories), frozenset(macros), tuple(forced))
        groups.setdefault(flags, []).append(normalized_join(cwd, host.to_local(command.file)))
    return groups


def _preprocessor_flags(
    cwd: str, arguments: Iterable[str], host: Host, depth: int = 0
) -> Iterator[tuple[str, str]]:
    """Each preprocessor flag with its value, including the flags in response files."""
    remaining = iter(arguments)
    for match in filter(None, map(_PREPROCESSOR_FLAG.match, remaining)):
        flag, value = match[1], match[2] or next(remaining, "")
        if flag not in ("@", "--options-file"):
            yield flag, value
        elif depth < _MAX_RESPONSE_FILE_DEPTH:
            with suppress(OSError):
                text = os.fsdecode(Path(cwd, host.to_local(value)).read_bytes())
                yield from _preprocessor_flags(cwd, split_response_file(text), host, depth + 1)


class IncludeFollower:
    """Follows includes through the project. A file that will be generated counts as found."""

    def __init__(
        self,
        is_in_project: Callable[[str], bool],
        will_be_generated: Callable[[str], bool],
        system_directories: list[str],
        host: Host,
    ) -> None:
        self._is_in_project = is_in_project
        self._will_be_generated = will_be_generated
        self._system_directories = tuple(map(host.local_copy, system_directories))
        self._host = host
        self._stamps: dict[str, str | None] = {}
        self._includes: dict[str, list[ConditionalInclude]] = {}

    def fingerprints(self) -> ScannedFiles:
        stamps = self._stamps.items()
        return {path: (stamp, fingerprint_of(self._includes[path])) for path, stamp in stamps}

    def scan(self, groups: dict[IncludeFlags, list[str]]) -> IncludeScan:
        # The caches last for one scan, because files are generated between scans.
        includes_in = cache(self._current_includes)
        result = IncludeScan()

        @cache
        def find_in(directory: str, name: str) -> str | None:
            path = normalized_join(
                directory, self._host.to_local(name) if name.startswith("/") else name
            )
            return path if os.path.isfile(path) or self._will_be_generated(path) else None

        @cache
        def search(directories: tuple[str, ...], name: str) -> str | None:
            return next(filter(None, (find_in(directory, name) for directory in directories)), None)

        for flags, units in groups.items():
            resolved: dict[str, str | None] = {}  # Faster than search(), which hashes its tuple.
            visited: dict[str, bool] = {}  # The value is whether the file is certainly included.
            # The forced includes are treated as the content of a file in the working directory.
            command_line = f"{flags.working_directory}/<command line>"
            forced = [ConditionalInclude(name, True, frozenset()) for name in flags.forced_includes]
            pending = [*((unit, unit, True) for unit in units), (command_line, units[0], True)]
            while pending:
                path, unit, file_is_certain = pending.pop()
                if path in visited and (visited[path] or not file_is_certain):
                    continue  # A second visit only serves to mark a file as certainly included.
                visited[path] = file_is_certain
                directory = os.path.dirname(path)
                includes = forced if path == command_line else includes_in(path)
                for name, is_quoted, macros in includes:
                    if name not in resolved:
                        resolved[name] = search(flags.include_directories, name)
                    header = (find_in(directory, name) if is_quoted else None) or resolved[name]
                    is_certain = file_is_certain and macros <= flags.defined_macros
                    if header is None:
                        searched = result.unresolved.setdefault(name, set())
                        searched.update(flags.include_directories, [directory])
                        if is_certain and not search(self._system_directories, name):
                            result.missing.setdefault(name, unit)
                    elif not visited.get(header) and self._is_in_project(header):
                        pending.append((header, unit, is_certain))
            result.files |= dict.fromkeys(path for path in visited if path != command_line)
        return result

    def _current_includes(self, path: str) -> list[ConditionalInclude]:
        stamp = file_stamp(path)
        if path not in self._stamps or self._stamps[path] != stamp:
            self._stamps[path], self._includes[path] = stamp, includes_of(path)
        return self._includes[path]

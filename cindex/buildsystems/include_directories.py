"""Finds the include directories that a source needs when no build system supplies them."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

from cindex.context import Context
from cindex.model.commands import CompileCommand, RawCommand
from cindex.scan.directives import Include, find_includes, read_source
from cindex.scan.source_files import common_path_depth, project_files
from cindex.scan.suffixes import HEADER_SUFFIXES

_SYSTEM_SUBDIRECTORIES = ("sys/", "arpa/", "net/", "netinet/", "linux/", "bits/")
_DIRECTORY_OPTIONS = ("-isystem", "-iquote", "-idirafter")


class IncludeDirectoryFinder:
    """Follows a source's `#include` lines, and looks for each header among the checkout's files."""

    def __init__(self, root: str, files: Iterable[str]) -> None:
        self.included_files: set[str] = set()
        """The files of the checkout that the sources passed to `resolve` include."""
        self._root = root
        self._includes_of = cache(lambda file: find_includes(read_source(file)))
        self._is_file = cache(os.path.isfile)
        self._files_by_name = defaultdict(list)
        for file in files:
            self._files_by_name[os.path.basename(file)].append(file)

    def resolve(self, source: str, searched: Sequence[str] = ()) -> tuple[list[str], list[str]]:
        """Return the directories to add to `searched`, and the names that are found nowhere."""
        added: dict[str, None] = {}
        unresolved = []
        pending, seen = [source], {source}
        while pending:
            file = pending.pop()
            for include in self._includes_of(file):
                own_directory = [os.path.dirname(file)] if include.is_quoted else []
                known = (*own_directory, *searched)
                directory = next((d for d in known if self._is_file(f"{d}/{include.name}")), None)
                if not directory:
                    if not (directory := self._nearest_directory_with(include, file)):
                        unresolved.append(include.name)
                        continue
                    added[directory] = None
                header = os.path.normpath(f"{directory}/{include.name}")
                if header not in seen and header.startswith(self._root):
                    seen.add(header)
                    self.included_files.add(header)
                    pending.append(header)
        return list(added), unresolved

    def _nearest_directory_with(self, include: Include, includer: str) -> str | None:
        """Return the `-I` directory that resolves `include` and is closest to `includer`."""
        # A project's compat/string.h must not hide the system's <string.h>.
        if not include.is_quoted and _is_system_header(include.name):
            return None
        suffix = f"/{include.name}"
        files = self._files_by_name.get(os.path.basename(include.name), ())
        directories = [file.removesuffix(suffix) for file in files if file.endswith(suffix)]
        return max(directories, key=lambda each: common_path_depth(each, includer), default=None)


def with_missing_directories(
    context: Context, inferred: list[CompileCommand]
) -> list[CompileCommand]:
    """Add what the flags of unlisted sources lack: directories of the checkout, and of wheels."""
    if not inferred:
        return []
    from cindex.buildsystems.wheels import WheelFlags  # Most builds list every source.

    root = context.workspace.root
    finder = IncludeDirectoryFinder(str(root), project_files(root, HEADER_SUFFIXES))
    wheel_flags = WheelFlags(context, warns=False)
    completed = []
    for entry in inferred:
        directories, unresolved = finder.resolve(entry.file, _searched_directories(entry.flags))
        # After the system's directories, a guess cannot hide a header that was found before.
        added = [flag for directory in directories for flag in ("-idirafter", directory)]
        empty_command = RawCommand(entry.directory, entry.file, (entry.driver,))
        for flag in wheel_flags.add_to(empty_command, unresolved).arguments:
            if flag.startswith("-I"):
                added += ("-isystem", context.host.local_copy(flag[2:]))
            elif flag.startswith("-D"):
                added.append(flag)
        completed.append(replace(entry, flags=(*entry.flags, *added)))
    return completed


def _searched_directories(flags: Sequence[str]) -> list[str]:
    joined = [flag[2:] for flag in flags if flag.startswith("-I")]
    return joined + [path for option, path in pairwise(flags) if option in _DIRECTORY_OPTIONS]


def _is_system_header(name: str) -> bool:
    path = os.path.join("/usr/include", name)
    return name.startswith(_SYSTEM_SUBDIRECTORIES) or os.path.isfile(path)

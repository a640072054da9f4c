"""Guesses compile commands for a directory without a build system, from its `#include` lines."""

import os
import re
from collections import defaultdict
from functools import cache

from cindex.base.errors import CindexError
from cindex.base.report import pluralize
from cindex.buildsystems.protocol import BuildSystem
from cindex.buildsystems.wheels import WheelFlags
from cindex.compdb.paths.globs import source_glob_filter
from cindex.context import Context
from cindex.model.commands import BuildCommands, RawCommand
from cindex.scan.directives import Include, find_includes, read_source
from cindex.scan.source_files import common_path_depth, project_files
from cindex.scan.suffixes import HEADER_SUFFIXES, SOURCE_LANGUAGES, SOURCE_SUFFIXES

# Above this limit, the directory is probably a home directory, or too complex to guess flags for.
_MAX_SOURCES = 2000
_COMPILERS = {"c": ("cc",), "c++": ("c++", "-std=gnu++20"), "cuda": ("nvcc", "-std=c++20")}
_CUDA_HEADER = re.compile(r"cu(da|blas|dnn|fft|rand|solver|sparse|b/)|nv(rtc|ml|tx)|nccl|thrust/")
_SYSTEM_SUBDIRECTORIES = ("sys/", "arpa/", "net/", "netinet/", "linux/", "bits/")
_ADVICE_BY_BUILD_FILE = {
    "configure": "run ./configure and build again",
    "configure.ac": "run `autoreconf -i` and ./configure, and build again",
    "meson.build": "run `meson setup build` and give --from build/compile_commands.json",
    "*/CMakeLists.txt": "name the directory that holds it",
    "*/Makefile": "name the directory that holds it",
}


class BareDirectory(BuildSystem):
    name = "none"

    def read_commands(self, context: Context) -> BuildCommands:
        if commands := guess_commands(context):
            return commands
        raise CindexError(
            f"{context.workspace.root} has no CMakeLists.txt, no Makefile, "
            "and no C, C++ or CUDA sources.",
            "Name the root of the checkout, or give a database or a make log with --from FILE.",
        )


def guess_commands(context: Context) -> BuildCommands | None:
    """Return a command for each source that is not excluded, or None if there are no sources."""
    root = context.workspace.root
    is_excluded = source_glob_filter(root, context.settings.exclude)
    files, sources = [], []
    for file in project_files(root, SOURCE_SUFFIXES + HEADER_SUFFIXES):
        files.append(file)  # An excluded file can still be included.
        if file.endswith(SOURCE_SUFFIXES) and not is_excluded(file):
            sources.append(file)
        if len(sources) > _MAX_SOURCES:
            raise CindexError(
                f"{root} has no CMakeLists.txt or Makefile, and over {_MAX_SOURCES:,} sources.",
                "Name the root of one project, leave sources out with --exclude GLOB, "
                "or give a database or a make log with --from FILE.",
            )
    if not sources:
        if any(file.endswith(SOURCE_SUFFIXES) for file in files):
            raise CindexError("The exclude setting leaves out every source.", "Narrow its globs.")
        return None
    count = pluralize(len(sources), "source")
    context.report.say(f"No build system lists the sources: guessing the flags of {count}")
    _warn_of_unused_build_file(context)
    guesser = _CommandGuesser(context, files)
    commands = [guesser.command_for(source) for source in sources]
    # A source that another file includes is not a translation unit of its own.
    standalone = [command for command in commands if command.file not in guesser.included_files]
    compilers = frozenset(arguments[0] for arguments in _COMPILERS.values())
    return BuildCommands(standalone or commands, trusted_drivers=compilers)


def _warn_of_unused_build_file(context: Context) -> None:
    for pattern, advice in _ADVICE_BY_BUILD_FILE.items():
        if build_file := min(context.workspace.root.glob(pattern), default=None):
            name = context.workspace.relative(str(build_file))
            context.report.warn(f"there is a {name}: for the real flags, {advice}")
            return


class _CommandGuesser:
    """Builds commands whose `-I` options make a source's `#include` lines resolve."""

    def __init__(self, context: Context, files: list[str]) -> None:
        self.included_files: set[str] = set()
        """The files of the checkout that the sources passed to `command_for` include."""
        self._root = str(context.workspace.root)
        self._wheel_flags = WheelFlags(context)
        self._includes_of = cache(lambda file: find_includes(read_source(file)))
        self._files_by_name = defaultdict(list)
        for file in files:
            self._files_by_name[os.path.basename(file)].append(file)

    def command_for(self, source: str) -> RawCommand:
        directories, unresolved = self._resolve_includes(source)
        compiler, *flags = _COMPILERS[SOURCE_LANGUAGES[os.path.splitext(source)[1]]]
        if any(map(_CUDA_HEADER.match, unresolved)):
            compiler = "nvcc"  # Even for host code, because nvcc knows where the toolkit is.
        flags += (f"-I{directory}" for directory in dict.fromkeys(directories))
        command = RawCommand(self._root, source, (compiler, *flags, "-c", source))
        return self._wheel_flags.add_to(command, unresolved)

    def _resolve_includes(self, source: str) -> tuple[list[str], list[str]]:
        """Return the `-I` directories for `source`, and the included names not in the checkout."""
        directories, unresolved = [], []
        pending, seen = [source], {source}
        while pending:
            file = pending.pop()
            for include in self._includes_of(file):
                header = os.path.normpath(os.path.join(os.path.dirname(file), include.name))
                if not (include.is_quoted and os.path.isfile(header)):  # It needs a search path.
                    if not (directory := self._nearest_directory_with(include, file)):
                        unresolved.append(include.name)
                        continue
                    directories.append(directory)
                    header = f"{directory}/{include.name}"
                if header not in seen and header.startswith(self._root):
                    seen.add(header)
                    self.included_files.add(header)
                    pending.append(header)
        return directories, unresolved

    def _nearest_directory_with(self, include: Include, includer: str) -> str | None:
        """Return the `-I` directory that resolves `include` and is closest to `includer`."""
        # A project's compat/string.h must not hide the system's <string.h>.
        if not include.is_quoted and _is_system_header(include.name):
            return None
        suffix = f"/{include.name}"
        files = self._files_by_name.get(os.path.basename(include.name), ())
        directories = [file.removesuffix(suffix) for file in files if file.endswith(suffix)]
        return max(directories, key=lambda each: common_path_depth(each, includer), default=None)


def _is_system_header(name: str) -> bool:
    path = os.path.join("/usr/include", name)
    return name.startswith(_SYSTEM_SUBDIRECTORIES) or os.path.isfile(path)

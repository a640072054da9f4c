"""A directory of sources with no build system: the commands that its owner would type."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator

from cindex.base.errors import CindexError
from cindex.base.report import pluralize
from cindex.buildsystems.wheels import Wheels
from cindex.context import Context
from cindex.model.commands import BuildCommands, RawCommand
from cindex.scan.source_files import project_files, shared_depth, written_includes
from cindex.scan.suffixes import HEADER_SUFFIXES, SOURCE_LANGUAGES, SOURCE_SUFFIXES

MOST_SOURCES = 2000
"""More than this is a home directory or a project whose flags can't be guessed."""

_COMPILERS = {"c": ("cc",), "c++": ("c++", "-std=gnu++20"), "cuda": ("nvcc", "-std=c++20")}
_CUDA_HEADER = re.compile(r"cu(da|blas|dnn|fft|rand|solver|sparse|b/)|nv(rtc|ml|tx)|nccl|thrust/")
_SYSTEM_SUBDIRECTORIES = ("sys/", "arpa/", "net/", "netinet/", "linux/", "bits/")
_FIRST_STEPS = {
    "configure": "run ./configure and build again",
    "configure.ac": "run `autoreconf -i` and ./configure, and build again",
    "meson.build": "run `meson setup build` and give --from build/compile_commands.json",
    "*/CMakeLists.txt": "name the directory that holds it",
    "*/Makefile": "name the directory that holds it",
}


def read_loose(context: Context) -> BuildCommands | None:
    """None if there are no sources."""
    root = context.workspace.root
    files, sources = [], []
    for file in project_files(root, SOURCE_SUFFIXES + HEADER_SUFFIXES):
        files.append(file)
        if file.endswith(SOURCE_SUFFIXES):
            sources.append(file)
        if len(sources) > MOST_SOURCES:
            raise CindexError(
                f"{root} has no CMakeLists.txt or Makefile, and over {MOST_SOURCES:,} sources.",
                "Name the root of one project, or give its database or make log with --from FILE.",
            )
    if not sources:
        return None
    context.report.say(
        f"No build system lists the sources: guessing the flags of {pluralize(len(sources), 'source')}"
    )
    _point_to_real_flags(context)
    tree = _IncludeTree(str(root), Wheels(context), files)
    commands = [tree.command(source) for source in sources]
    commands = [each for each in commands if each.file not in tree.included] or commands
    return BuildCommands(
        commands, trusted_drivers=frozenset(words[0] for words in _COMPILERS.values())
    )


def _point_to_real_flags(context: Context) -> None:
    for pattern, step in _FIRST_STEPS.items():
        if found := min(context.workspace.root.glob(pattern), default=None):
            name = context.workspace.relative(str(found))
            context.report.warn(f"there is a {name}: for the real flags, {step}")
            return


class _IncludeTree:
    """Finds the directories that make a source's `#include` lines resolve."""

    def __init__(self, root: str, wheels: Wheels, files: list[str]) -> None:
        self.included: set[str] = set()
        self._root, self._wheels = root, wheels
        self._includes: dict[str, list[tuple[str, bool]]] = {}
        self._by_name = defaultdict(list)
        for file in files:
            self._by_name[os.path.basename(file)].append(file)

    def command(self, source: str) -> RawCommand:
        directories: dict[str, None] = {}
        unresolved = list(self._follow(source, directories))
        language = SOURCE_LANGUAGES[os.path.splitext(source)[1]]
        compiler = _COMPILERS[language]
        if language != "cuda" and any(map(_CUDA_HEADER.match, unresolved)):
            compiler = ("nvcc", *compiler[1:])  # Host code, but nvcc knows where the toolkit is.
        search = (f"-I{directory}" for directory in directories)
        command = RawCommand(self._root, source, (*compiler, *search, "-c", source))
        return self._wheels.completed(command, unresolved)

    def _follow(self, source: str, directories: dict[str, None]) -> Iterator[str]:
        """Add to `directories` what `source` needs, and yield the names that the checkout lacks."""
        pending, seen = [source], {source}
        while pending:
            file = pending.pop()
            if file not in self._includes:
                self._includes[file] = written_includes(file)
            for name, quoted in self._includes[file]:
                header = os.path.normpath(os.path.join(os.path.dirname(file), name))
                if not (quoted and os.path.isfile(header)):
                    if not (directory := self._directory_holding(name, quoted, file)):
                        yield name
                        continue
                    directories[directory], header = None, f"{directory}/{name}"
                if header not in seen and header.startswith(self._root):
                    seen.add(header)
                    self.included.add(header)
                    pending.append(header)

    def _directory_holding(self, name: str, quoted: bool, includer: str) -> str | None:
        files = self._by_name.get(os.path.basename(name), ())
        directories = [file.removesuffix(f"/{name}") for file in files if file.endswith(f"/{name}")]
        # A project's compat/string.h must not hide the system's <string.h>.
        if not quoted and (name.startswith(_SYSTEM_SUBDIRECTORIES) or _is_system_header(name)):
            return None
        return max(
            directories, key=lambda directory: shared_depth(directory, includer), default=None
        )


def _is_system_header(name: str) -> bool:
    return os.path.isfile(os.path.join("/usr/include", name))

"""Guesses compile commands for a directory without a build system, from its `#include` lines."""

import os
import re
import shlex
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.report import pluralize
from cindex.buildsystems.include_directories import IncludeDirectoryFinder
from cindex.buildsystems.protocol import BuildSystem
from cindex.buildsystems.wheels import WheelFlags
from cindex.compdb.paths.globs import source_glob_filter
from cindex.context import Context
from cindex.model.commands import BuildCommands, RawCommand
from cindex.scan.source_files import project_files
from cindex.scan.suffixes import HEADER_SUFFIXES, SOURCE_LANGUAGES, SOURCE_SUFFIXES

# Above this limit, the directory is probably a home directory, or too complex to guess flags for.
_MAX_SOURCES = 2000
_COMPILERS = {"c": ("cc",), "c++": ("c++", "-std=gnu++20"), "cuda": ("nvcc", "-std=c++20")}
_CUDA_HEADER = re.compile(r"cu(da|blas|dnn|fft|rand|solver|sparse|b/)|nv(rtc|ml|tx)|nccl|thrust/")
_LOG_ADVICE = "save the output of a build that shows its commands, and give it with --from FILE"
_ADVICE_BY_BUILD_FILE = {
    **{f"*/{name}": "give -S {}" for name in ("CMakeLists.txt", "meson.build", "configure.ac")},
    "*/Makefile": "give -S {}",
    **dict.fromkeys(("SConstruct", "wscript", "premake5.lua", "xmake.lua", "*.pro"), _LOG_ADVICE),
}


class BareDirectory(BuildSystem):
    name = "none"

    def read_commands(self, context: Context) -> BuildCommands:
        if commands := _guess_commands(context):
            return commands
        raise CindexError(
            f"{context.workspace.root} has no CMakeLists.txt or other usable build file, "
            "and no C, C++ or CUDA sources.",
            "Name the root of the checkout, or give a database or a make log with --from FILE.",
        )


def _guess_commands(context: Context) -> BuildCommands | None:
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
                f"{root} has no usable build file, and over {_MAX_SOURCES:,} sources.",
                "Name the root of one project, leave sources out with --exclude GLOB, "
                "or give a database or a make log with --from FILE.",
            )
    if not sources:
        if any(file.endswith(SOURCE_SUFFIXES) for file in files):
            raise CindexError("The exclude setting leaves out every source.", "Narrow its globs.")
        return None
    count = pluralize(len(sources), "source")
    context.report.say(f"No build system lists the sources: guessing the flags of {count}")
    if not context.settings.build_system:
        _warn_of_unused_build_file(context)
    finder, wheel_flags = IncludeDirectoryFinder(str(root), files), WheelFlags(context)
    commands = [_guess_command(root, source, finder, wheel_flags) for source in sources]
    # A source that another file includes is not a translation unit of its own.
    standalone = [command for command in commands if command.file not in finder.included_files]
    compilers = frozenset(arguments[0] for arguments in _COMPILERS.values())
    return BuildCommands(standalone or commands, trusted_drivers=compilers)


def _warn_of_unused_build_file(context: Context) -> None:
    workspace = context.workspace
    for pattern, advice in _ADVICE_BY_BUILD_FILE.items():
        if build_file := min(workspace.root.glob(pattern), default=None):
            name = workspace.relative(str(build_file))
            advice = advice.format(shlex.quote(os.path.dirname(name)))
            context.report.warn(f"there is a {name}: for the real flags, {advice}")
            return


def _guess_command(
    root: Path, source: str, finder: IncludeDirectoryFinder, wheel_flags: WheelFlags
) -> RawCommand:
    directories, unresolved = finder.resolve(source)
    compiler, *flags = _COMPILERS[SOURCE_LANGUAGES[os.path.splitext(source)[1]]]
    if any(map(_CUDA_HEADER.match, unresolved)):
        compiler = "nvcc"  # Even for host code, because nvcc knows where the toolkit is.
    flags += (f"-I{directory}" for directory in directories)
    command = RawCommand(str(root), source, (compiler, *flags, "-c", source))
    return wheel_flags.add_to(command, unresolved)

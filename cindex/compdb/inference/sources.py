"""Creates compile commands for sources that the build does not list, such as a new file.

A source gets the flags of its "neighbour", the most similar listed source. If the neighbour is in
another language, the source gets the default compiler's flags and the neighbour's portable ones.
"""

import os
from dataclasses import replace

from cindex.compdb.flags.include_flags import include_variable_options
from cindex.compdb.flags.parsed_command import ParsedCommand
from cindex.compdb.inference.neighbours import NeighbourFinder
from cindex.compdb.inference.unlisted import select_unlisted_sources
from cindex.compdb.paths.path_map import PathMap
from cindex.compdb.paths.resolver import PathResolver
from cindex.compdb.translate import translate
from cindex.context import Context
from cindex.model.commands import BuildCommands, CompileCommand, RawCommand
from cindex.scan.suffixes import SOURCE_LANGUAGES
from cindex.toolchain.cuda import find_toolkit

_DEFAULT_COMPILERS = {"c": "cc", "c++": "c++", "cuda": "nvcc"}
# Portable flags are those that mean the same in every language.
_PORTABLE_PATH_OPTIONS = ("-isystem", "-iquote", "-idirafter", "-imacros", "-isysroot", "-include")
_PORTABLE_PREFIXES = ("-D", "-U", "-I", "--sysroot=", "--target=", "-fopenmp", "-pthread")
_NVCC_MACRO_PREFIXES = ("-D__NVCC", "-D__CUDA")


def infer_entries(
    context: Context, build: BuildCommands, entries: list[CompileCommand]
) -> list[CompileCommand]:
    """New commands for sources of the checkout that have none in `entries`."""
    if context.settings.no_infer or not entries:
        return []
    sources = select_unlisted_sources(context, build, entries)
    if any(source.endswith(".cu") for source in sources) and not _has_cuda(context, entries):
        context.report.say("Leaving out unlisted .cu files, as there is no CUDA toolkit")
        sources = [source for source in sources if not source.endswith(".cu")]
    if not sources:
        return []
    finder = NeighbourFinder(entries)
    default_commands: dict[str, CompileCommand | None] = {}
    inferred = []
    for source in sources:
        language = SOURCE_LANGUAGES[os.path.splitext(source)[1]]
        neighbour = finder.best_unit(source, language)
        driver, flags = neighbour.driver, neighbour.flags
        if neighbour.language != language:
            if language not in default_commands:
                default_commands[language] = _default_command(context, source, language)
            if not (default := default_commands[language]):
                continue
            driver = default.driver
            flags = default.flags + _portable_flags(neighbour, language)
            flags += _language_include_path_flags(context, neighbour, language)
        inferred.append(CompileCommand(neighbour.directory, source, driver, flags, inferred=True))
    return inferred


def _has_cuda(context: Context, entries: list[CompileCommand]) -> bool:
    builds_cuda = any(entry.language == "cuda" for entry in entries)
    return builds_cuda or bool(find_toolkit(context.host, context.settings.python))


def _default_command(context: Context, source: str, language: str) -> CompileCommand | None:
    """The translated command of the default compiler of a language, run without any flags."""
    compiler = _DEFAULT_COMPILERS[language]
    # `env -i` hides CPATH and the like, whose directories must come later, after the neighbour's.
    command = RawCommand(os.path.dirname(source), source, ("env", "-i", compiler, "-c", source))
    unmapped = replace(context, settings=replace(context.settings, path_map={}))
    entries = translate(unmapped, BuildCommands([command], trusted_drivers=frozenset({compiler})))
    return next(iter(entries), None)


def _portable_flags(neighbour: CompileCommand, language: str) -> tuple[str, ...]:
    """The macros and include directories of `neighbour`, for a source in another `language`.

    -std, -stdlib and -include pass only between C++ and CUDA. -imacros always passes, like -D.
    """
    both_cxx = "c" not in (language, neighbour.language)
    prefixes = (*_PORTABLE_PREFIXES, "-std=", "-stdlib=") if both_cxx else _PORTABLE_PREFIXES
    kept: list[str] = []
    remaining = iter(neighbour.flags)
    for flag in remaining:
        if flag in _PORTABLE_PATH_OPTIONS:
            path = next(remaining)
            is_cuda_only = path.endswith("/nvcc_prelude.h")  # It declares nvcc's builtins.
            if not is_cuda_only and (both_cxx or flag != "-include"):
                kept += [flag, path]
        elif flag in ("-Xclang", "-mllvm"):
            next(remaining)
        elif flag.startswith(prefixes) and not flag.startswith(_NVCC_MACRO_PREFIXES):
            kept.append(flag)
    return tuple(kept)


def _language_include_path_flags(
    context: Context, neighbour: CompileCommand, language: str
) -> tuple[str, ...]:
    """-isystem flags for the host's C_INCLUDE_PATH or CPLUS_INCLUDE_PATH, as `language` needs.

    CPATH applies to every language, so its directories are already among the neighbour's -I flags.
    """
    command = ParsedCommand(neighbour.directory, neighbour.driver, language)
    paths = PathResolver(context.workspace, PathMap({}))
    options = include_variable_options(context.host, paths, command, target=None)
    directories = [path for option, path in options if option == "-isystem"]
    return tuple(flag for directory in directories for flag in ("-isystem", directory))

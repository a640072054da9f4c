"""Creates entries for unlisted sources, such as a new file or a custom command's `.cu` file."""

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
# The flags that mean the same in every language.
_PORTABLE_PATH_OPTIONS = ("-isystem", "-iquote", "-idirafter", "-imacros", "-isysroot", "-include")
_PORTABLE_PREFIXES = ("-D", "-U", "-I", "--sysroot=", "--target=", "-fopenmp", "-pthread")
_NVCC_MACRO_PREFIXES = ("-D__NVCC", "-D__CUDA")


def infer_entries(
    context: Context, build: BuildCommands, entries: list[CompileCommand]
) -> list[CompileCommand]:
    """New entries for sources of the checkout that have none in `entries`."""
    if context.settings.no_infer or not entries:
        return []
    sources = select_unlisted_sources(context, build, entries)
    if any(source.endswith(".cu") for source in sources) and not _has_cuda(context, entries):
        context.report.say("Leaving out unlisted .cu files, as there is no CUDA toolkit")
        sources = [source for source in sources if not source.endswith(".cu")]
    if not sources:
        return []
    neighbours = NeighbourFinder(entries)
    default_entries: dict[str, CompileCommand | None] = {}
    inferred = []
    for source in sources:
        language = SOURCE_LANGUAGES[os.path.splitext(source)[1]]
        unit = neighbours.best_unit(source, language)
        driver, flags = unit.driver, unit.flags
        if unit.language != language:
            if language not in default_entries:
                default_entries[language] = _default_entry(context, source, language)
            if not (default := default_entries[language]):
                continue
            driver, flags = default.driver, default.flags + _portable_flags(unit, language)
            flags += _include_variable_flags(context, unit, language)
        inferred.append(CompileCommand(unit.directory, source, driver, flags, inferred=True))
    return inferred


def _has_cuda(context: Context, entries: list[CompileCommand]) -> bool:
    builds_cuda = any(entry.language == "cuda" for entry in entries)
    return builds_cuda or bool(find_toolkit(context.host, context.settings.python))


def _default_entry(context: Context, source: str, language: str) -> CompileCommand | None:
    """The entry for the default compiler of a language, run without any flags."""
    compiler = _DEFAULT_COMPILERS[language]
    # `env -i` leaves out the directories of CPATH, which must follow those of the neighbour.
    command = RawCommand(os.path.dirname(source), source, ("env", "-i", compiler, "-c", source))
    unmapped = replace(context, settings=replace(context.settings, path_map={}))
    entries = translate(unmapped, BuildCommands([command], trusted_drivers=frozenset({compiler})))
    return next(iter(entries), None)


def _portable_flags(unit: CompileCommand, language: str) -> tuple[str, ...]:
    """The macros and include directories of a unit, for a source in another `language`.

    C++ and CUDA also share the language standard and the forced includes.
    """
    both_cxx = "c" not in (language, unit.language)
    prefixes = (*_PORTABLE_PREFIXES, "-std=", "-stdlib=") if both_cxx else _PORTABLE_PREFIXES
    kept: list[str] = []
    remaining = iter(unit.flags)
    for flag in remaining:
        if flag in _PORTABLE_PATH_OPTIONS:
            path = next(remaining)
            if not path.endswith("/nvcc_prelude.h") and (both_cxx or flag != "-include"):
                kept += [flag, path]
        elif flag in ("-Xclang", "-mllvm"):
            next(remaining)
        elif flag.startswith(prefixes) and not flag.startswith(_NVCC_MACRO_PREFIXES):
            kept.append(flag)
    return tuple(kept)


def _include_variable_flags(
    context: Context, unit: CompileCommand, language: str
) -> tuple[str, ...]:
    """Flags for the host's C_INCLUDE_PATH or CPLUS_INCLUDE_PATH. The unit's flags have CPATH."""
    command = ParsedCommand(unit.directory, unit.driver, language)
    paths = PathResolver(context.workspace, PathMap({}))
    options = include_variable_options(context.host, paths, command, target=None)
    return tuple(
        flag for option, path in options if option == "-isystem" for flag in (option, path)
    )

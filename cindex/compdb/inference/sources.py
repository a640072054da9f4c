"""Entries for sources that the build doesn't list: a new file, or a custom command's `.cu`."""

import os
from dataclasses import replace

from cindex.compdb.inference.neighbours import Neighbours
from cindex.compdb.inference.unlisted import wanted_sources
from cindex.compdb.translate import translate
from cindex.context import Context
from cindex.model.commands import BuildCommands, CompileCommand, RawCommand
from cindex.scan.suffixes import SOURCE_LANGUAGES
from cindex.toolchain.cuda import find_toolkit

_BARE_COMPILERS = {"c": "cc", "c++": "c++", "cuda": "nvcc"}
_FOLLOWED_BY_A_PATH = ("-isystem", "-iquote", "-idirafter", "-imacros", "-isysroot", "-include")
_JOINED = ("-D", "-U", "-I", "--sysroot=", "--target=", "-fopenmp", "-pthread")
_NVCC_MACROS = ("-D__NVCC", "-D__CUDA")


def infer_entries(
    context: Context, build: BuildCommands, entries: list[CompileCommand]
) -> list[CompileCommand]:
    """Only the new entries."""
    if context.settings.no_infer or not entries:
        return []
    sources = wanted_sources(context, build, entries)
    if any(source.endswith(".cu") for source in sources) and not _has_cuda(context, entries):
        context.report.say("Leaving out unlisted .cu files, as there is no CUDA toolkit")
        sources = [source for source in sources if not source.endswith(".cu")]
    if not sources:
        return []
    neighbours = Neighbours(entries)
    bare: dict[str, CompileCommand | None] = {}
    inferred = []
    for source in sources:
        language = SOURCE_LANGUAGES[os.path.splitext(source)[1]]
        entry = neighbours.closest(source, language)
        if entry.language != language:
            if language not in bare:
                bare[language] = _bare_entry(context, source, language)
            if not (start := bare[language]):
                continue
            flags = start.flags + _flags_for_another_language(entry, language)
            entry = replace(entry, driver=start.driver, flags=flags)
        inferred.append(
            CompileCommand(entry.directory, source, entry.driver, entry.flags, inferred=True)
        )
    return inferred


def _has_cuda(context: Context, entries: list[CompileCommand]) -> bool:
    is_built = any(entry.language == "cuda" for entry in entries)
    return is_built or bool(find_toolkit(context.host, context.settings.python))


def _bare_entry(context: Context, source: str, language: str) -> CompileCommand | None:
    """What a compiler of this language makes of a source when it is given no flags."""
    compiler = _BARE_COMPILERS[language]
    command = RawCommand(os.path.dirname(source), source, (compiler, "-c", source))
    here = replace(context, settings=replace(context.settings, path_map={}))
    entries = translate(here, BuildCommands([command], trusted_drivers=frozenset({compiler})))
    return next(iter(entries), None)


def _flags_for_another_language(entry: CompileCommand, language: str) -> tuple[str, ...]:
    """Its macros and search directories, and between C++ and CUDA its standard and forced includes."""
    both_cxx = "c" not in (language, entry.language)
    shared = (*_JOINED, "-std=", "-stdlib=") if both_cxx else _JOINED
    kept: list[str] = []
    words = iter(entry.flags)
    for word in words:
        if word in _FOLLOWED_BY_A_PATH:
            path = next(words)
            if not path.endswith("/nvcc_prelude.h") and (both_cxx or word != "-include"):
                kept += [word, path]
        elif word in ("-Xclang", "-mllvm"):
            next(words)
        elif word.startswith(shared) and not word.startswith(_NVCC_MACROS):
            kept.append(word)
    return tuple(kept)

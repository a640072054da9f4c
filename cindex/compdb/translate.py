"""Translates the commands of a build to plain clang commands, which are called entries."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from cindex.base.errors import CindexError
from cindex.base.report import pluralize
from cindex.compdb.flags.clang_command import ClangCommandBuilder
from cindex.compdb.flags.fallbacks import with_fallback
from cindex.compdb.flags.invocation import CompilerInvocation, find_compiler_invocation, is_linter
from cindex.compdb.flags.parsed_command import parse_command, without_file_names
from cindex.compdb.flags.supported_flags import FlagSupportCache
from cindex.compdb.flags.unity_and_pch import is_pch_source, unity_members
from cindex.compdb.io.response_files import ResponseFileError, ResponseFileExpander
from cindex.compdb.paths.globs import source_glob_filter
from cindex.compdb.paths.path_map import PathMap, RemotePathMap, find_original_root
from cindex.compdb.paths.resolver import PathResolver
from cindex.context import Context
from cindex.model.commands import BuildCommands, CompileCommand, RawCommand

_MAX_WARNINGS = 5
_MAX_UNITY_PREDECESSORS = 64
# What the commands for a static and a shared library differ in, apart from their macros.
_IRRELEVANT_TO_PARSING = re.compile(r"-W(?!no-|p,)|-f(?:no-)?(?i:pi[ce])$|-fvisibility")


class _RankedEntry(NamedTuple):
    rank: int
    """The position of the first --prefer text that matches the command. The lowest rank wins."""
    entry: CompileCommand


def translate(context: Context, build: BuildCommands) -> list[CompileCommand]:
    """The entries in the order of the commands. Assembly, Fortran and the like get no entry.

    A source that the build compiles in several ways gets an entry for each.
    """
    settings = context.settings
    translator = _CommandTranslator(context, build)
    is_excluded = source_glob_filter(context.workspace.root, settings.exclude)
    by_file: dict[str, list[_RankedEntry]] = {}
    for command in build.commands:
        rank = _preference_rank(command, settings.prefer)
        for entry in translator.entries(command):
            by_file.setdefault(entry.file, []).append(_RankedEntry(rank, entry))
    translator.finish()
    if build.commands and not by_file:
        raise CindexError(
            "The build has no usable command for a C, C++ or CUDA file.",
            "Check that it is the right build, and that it compiles something.",
        )
    included = (ranked for file, ranked in by_file.items() if not is_excluded(file))
    entries = [with_fallback(entry) for ranked in included for entry in _choose_entries(ranked)]
    if by_file and not entries:
        raise CindexError("The exclude setting leaves out every source.", "Narrow its globs.")
    matches = (rank < len(settings.prefer) for ranked in by_file.values() for rank, _ in ranked)
    if len(entries) > 1 and settings.prefer and not any(matches):
        context.report.warn(f"--prefer {' or '.join(settings.prefer)} matches no command")
    if len(entries) > 1 and not any(os.path.exists(entry.file) for entry in entries):
        context.report.warn(
            f"none of the build's sources exists on this machine, for example {entries[0].file}. "
            "If the commands come from another machine, add --map REMOTE=LOCAL"
        )
    return entries


def create_path_map(context: Context, build: BuildCommands) -> PathMap:
    """The --map setting, plus the checkout's original path if the commands were made elsewhere."""
    root, host = str(context.workspace.root), context.host
    prefixes = {old: os.path.join(root, new) for old, new in context.settings.path_map.items()}
    detected = {}
    is_configured_by_cindex = bool(build.trusted_drivers)  # Only its own configure trusts any.
    commands = [] if is_configured_by_cindex else build.commands  # Those that may be foreign.
    if original_root := find_original_root(commands, root, PathMap(prefixes), host):
        context.report.warn(
            f"the commands were made in {original_root}; mapping that path to {root} (see --map)"
        )
        detected[original_root] = root
    if host.applies_path_map:
        return RemotePathMap(host, detected)
    return PathMap(prefixes | detected)


class _CommandTranslator:
    """Translates single commands. Most differ only in their file names, and so hit the caches."""

    def __init__(self, context: Context, build: BuildCommands) -> None:
        self._report = context.report
        self._paths = PathResolver(context.workspace, create_path_map(context, build))
        self._response_files = ResponseFileExpander(self._paths)
        self._support = FlagSupportCache(context)
        builder = ClangCommandBuilder(context, build, self._paths, self._support)
        self._cached_template = lru_cache(4096)(builder.template_for)
        self._cached_shared_entry = lru_cache(4096)(self._shared_entry)
        self._interned_flags: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._problems: list[str] = []

    def entries(self, command: RawCommand) -> Iterator[CompileCommand]:
        """Usually one entry. A unity file gives entries for the sources that it includes."""
        invocation = find_compiler_invocation(command)
        if not invocation:
            self._problems.append(f"left out {command.file}: its command runs no compiler")
            return
        if is_linter(invocation):
            return
        # With a placeholder for the source's name, sources with equal flags hit the same entry.
        generic_invocation, placeholder_file = without_file_names(invocation, command.file)
        try:
            shared = self._cached_shared_entry(generic_invocation, placeholder_file)
        except ResponseFileError as error:
            self._problems.append(f"left out {command.file}: {error}")
            return
        file = self._paths.file(command.directory, command.file)
        if invocation.directory != command.directory and not os.path.exists(file):  # After a `cd`.
            file = self._paths.file(invocation.directory, command.file)
        if not shared or is_pch_source(file):
            return
        directory, driver, flags = shared.directory, shared.driver, shared.flags
        if (target := self._paths.follow_link(file)) != file:
            # The compiler would search the link's directory for quoted includes.
            flags = (*flags, "-iquote", os.path.dirname(file))
            file = target
        members = unity_members(file, command, self._paths)
        if not members:
            yield CompileCommand(directory, file, driver, flags)
        for position, member in enumerate(members):
            entry = CompileCommand(directory, member, driver, flags)
            if 0 < position <= _MAX_UNITY_PREDECESSORS:
                # A command to fall back on, as a member may depend on the earlier members.
                forced = [flag for earlier in members[:position] for flag in ("-include", earlier)]
                entry = replace(entry, alternatives=(replace(entry, flags=(*flags, *forced)),))
            yield entry

    def _shared_entry(self, invocation: CompilerInvocation, file: str) -> CompileCommand | None:
        """Translates a command whose source is the placeholder `file`. The result has no file."""
        parsed = parse_command(invocation, file, self._response_files.expand)
        if not parsed:
            return None
        command, macros = parsed
        template = self._cached_template(command)
        flags = template.before_macros + macros + template.after_macros
        flags = self._interned_flags.setdefault(flags, flags)
        return CompileCommand(template.directory, "", template.driver, flags)

    def finish(self) -> None:
        """Save what was learned about which flags are supported, and report the problems."""
        self._support.save()
        self._warn(self._problems)
        absent = "the response file {} is absent, so its flags are missing"
        self._warn([absent.format(path) for path in self._response_files.absent])

    def _warn(self, problems: list[str]) -> None:
        for problem in problems[:_MAX_WARNINGS]:
            self._report.warn(problem)
        if remaining := len(problems[_MAX_WARNINGS:]):
            self._report.warn(f"and {pluralize(remaining, 'similar problem')}")


def _preference_rank(command: RawCommand, prefer: tuple[str, ...]) -> int:
    """The position of the first text in `prefer` that the command contains, or `len(prefer)`."""
    if not prefer:
        return 0
    line = " ".join((command.directory, *command.arguments))
    return next((rank for rank, text in enumerate(prefer) if text in line), len(prefer))


def _choose_entries(candidates: list[_RankedEntry]) -> list[CompileCommand]:
    """The entries of the best rank, except those that would parse just as an earlier one does."""
    if len(candidates) == 1:
        return [candidates[0].entry]
    best_rank = min(each.rank for each in candidates)
    by_flags: dict[tuple[str, ...], CompileCommand] = {}
    for rank, entry in candidates:
        if rank == best_rank:
            flags = tuple(flag for flag in entry.flags if not _IRRELEVANT_TO_PARSING.match(flag))
            by_flags.setdefault(flags, entry)
    return list(by_flags.values())

"""From the commands of a build to one plain clang command for each file."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from cindex.base.errors import CindexError
from cindex.base.report import Reporter, pluralize
from cindex.compdb.flags.accepted import Acceptance
from cindex.compdb.flags.assemble import Framer
from cindex.compdb.flags.invocation import CompilerInvocation, find_compiler_invocation
from cindex.compdb.flags.request import anonymous, request_of
from cindex.compdb.flags.unity_and_pch import is_pch_source, unity_members
from cindex.compdb.io.response_files import BadResponseFile, ResponseFiles
from cindex.compdb.paths.globs import exclusion_filter
from cindex.compdb.paths.path_map import FarPathMap, PathMap, foreign_root
from cindex.compdb.paths.resolver import PathResolver
from cindex.context import Context
from cindex.model.commands import BuildCommands, CompileCommand, RawCommand

_PROBLEMS_NAMED = 5
_MAX_UNITY_PREDECESSORS = 64


def translate(context: Context, build: BuildCommands) -> list[CompileCommand]:
    """In the order of the commands. Those for assembly, Fortran and the like give no entry."""
    settings = context.settings
    translator = _Translator(context, build)
    is_excluded = exclusion_filter(context.workspace.root, settings.exclude)
    candidates: dict[str, list[tuple[int, CompileCommand]]] = {}
    for command in build.commands:
        rank = _rank(command, settings.prefer)
        for entry in translator.entries(command):
            candidates.setdefault(entry.file, []).append((rank, entry))
    translator.finish()
    if build.commands and not candidates:
        raise CindexError(
            "The build has no usable command for a C, C++ or CUDA file.",
            "Check that it is the right build, and that it compiles something.",
        )
    entries = [_choice(ranked) for file, ranked in candidates.items() if not is_excluded(file)]
    if candidates and not entries:
        raise CindexError("The exclude setting leaves out every source.", "Narrow its globs.")
    ranks = (rank for ranked in candidates.values() for rank, _ in ranked)
    if len(entries) > 1 and settings.prefer and min(ranks) == len(settings.prefer):
        context.report.warn(f"no command holds {' or '.join(settings.prefer)}, which you prefer")
    if len(entries) > 1 and not any(os.path.exists(entry.file) for entry in entries):
        context.report.warn(
            f"no source of the build is here, {entries[0].file} for one. "
            "If it was made elsewhere, add --map THERE=HERE"
        )
    return entries


def path_map_of(context: Context, build: BuildCommands) -> PathMap:
    """The user's map, and the checkout's former place if the commands were made elsewhere."""
    root, host = str(context.workspace.root), context.host
    pairs = {there: os.path.join(root, here) for there, here in context.settings.path_map.items()}
    commands = [] if build.trusted_drivers else build.commands
    if there := foreign_root(commands, root, PathMap(pairs), host):
        context.report.warn(
            f"the commands were made in {there}; taking that for {root} (see --map)"
        )
        pairs[there] = root
    if host.is_remote:  # It knows the user's map already.
        return FarPathMap(host, {there: root} if there else {})
    return PathMap(pairs)


class _Translator:
    def __init__(self, context: Context, build: BuildCommands) -> None:
        self._report = context.report
        self._paths = PathResolver(context.workspace, path_map_of(context, build))
        self._responses = ResponseFiles(self._paths)
        self._acceptance = Acceptance(context)
        self._frame = lru_cache(4096)(Framer(context, build, self._paths, self._acceptance).frame)
        self._entry_for = lru_cache(4096)(self._nameless_entry)
        self._shared_flags: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._faults: list[str] = []

    def entries(self, command: RawCommand) -> Iterator[CompileCommand]:
        invocation = find_compiler_invocation(command)
        if not invocation:
            self._faults.append(f"left out {command.file}: its command runs no compiler")
            return
        try:
            model = self._entry_for(*anonymous(invocation, command.file))
        except BadResponseFile as fault:
            self._faults.append(f"left out {command.file}: {fault}")
            return
        file = self._paths.file(command.directory, command.file)
        if invocation.directory != command.directory and not os.path.exists(file):
            file = self._paths.file(invocation.directory, command.file)
        if not model or is_pch_source(file):
            return
        directory, driver, flags = model.directory, model.driver, model.flags
        if (real := self._paths.behind_link(file)) != file:
            file, flags = real, (*flags, "-iquote", os.path.dirname(file))
        members = unity_members(file, command.directory, command.file, self._paths)
        if not members:
            yield CompileCommand(directory, file, driver, flags)
        for position, member in enumerate(members):
            yield CompileCommand(directory, member, driver, flags)
            if 0 < position <= _MAX_UNITY_PREDECESSORS:
                # It may lean on those before it, as it is never compiled without them.
                forced = [word for each in members[:position] for word in ("-include", each)]
                yield CompileCommand(directory, member, driver, (*flags, *forced))

    def _nameless_entry(self, invocation: CompilerInvocation, file: str) -> CompileCommand | None:
        parsed = request_of(invocation, file, self._responses.expand)
        if not parsed:
            return None
        request, macros = parsed
        directory, driver, before, after = self._frame(request)
        flags = before + macros + after
        return CompileCommand(directory, "", driver, self._shared_flags.setdefault(flags, flags))

    def finish(self) -> None:
        self._acceptance.save()
        _warn_of(self._faults, self._report)
        absent = self._responses.absent
        _warn_of(
            [f"the response file {path} is absent, and its flags with it" for path in absent],
            self._report,
        )


def _warn_of(problems: list[str], report: Reporter) -> None:
    for problem in problems[:_PROBLEMS_NAMED]:
        report.warn(problem)
    if more := len(problems[_PROBLEMS_NAMED:]):
        report.warn(f"and {pluralize(more, 'more', 'more')} like that")


def _rank(command: RawCommand, prefer: tuple[str, ...]) -> int:
    """The position of the first preferred text that a command holds; one past them all if none."""
    if not prefer:
        return 0
    line = " ".join((command.directory, *command.arguments))
    return next((rank for rank, text in enumerate(prefer) if text in line), len(prefer))


def _choice(ranked: list[tuple[int, CompileCommand]]) -> CompileCommand:
    """The first of the best rank, with the others of that rank to fall back on."""
    if len(ranked) == 1:
        return ranked[0][1]
    best = min(rank for rank, _ in ranked)
    distinct: dict[tuple[str, ...], CompileCommand] = {}
    for rank, entry in ranked:
        if rank == best:
            distinct.setdefault(entry.flags, entry)
    first, *others = distinct.values()
    return replace(first, alternatives=tuple(others))

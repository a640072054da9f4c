"""Selects which of the sources that a build does not list should get a compile command."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from cindex.base.report import pluralize
from cindex.base.state_files import read_state_file, write_state_file
from cindex.compdb.paths.globs import source_glob_filter
from cindex.context import Context
from cindex.model.commands import BuildCommands, CompileCommand
from cindex.scan.directives import find_includes, read_source
from cindex.scan.source_files import project_files, query_git
from cindex.scan.suffixes import HEADER_SUFFIXES, SOURCE_SUFFIXES

MAX_UNLISTED_SOURCES = 20
"""A build that leaves out more sources than this is assumed to do so on purpose."""

# Matches the end of `#include "a.c"`. A file without a match need not be scanned for includes.
_END_OF_SOURCE_NAME = re.compile(f'(?:{"|".join(map(re.escape, SOURCE_SUFFIXES))})[">]'.encode())
_NINJA_CUSTOM_OBJECT = re.compile(rb"\.o: CUSTOM_COMMAND (.*)")
_MAKE_CUSTOM_OBJECT = re.compile(rb"\.o: (.*\.cu)$", re.MULTILINE)


class _FirstBuildSnapshot(msgspec.Struct):
    sources: dict[str, tuple[int, int]]
    """The size and the modification time of each source, by its path in the checkout."""


def select_unlisted_sources(
    context: Context, build: BuildCommands, entries: list[CompileCommand]
) -> list[str]:
    """Select the unlisted sources, but never one that another file includes. If there are many,
    select only those that the user has changed, that match --infer, or that a CMake custom command
    compiles.
    """
    root, settings = context.workspace.root, context.settings
    is_excluded = source_glob_filter(root, settings.exclude)
    is_requested = source_glob_filter(root, settings.infer)
    all_sources = list(project_files(root))
    listed = {entry.file for entry in entries}
    unlisted = [each for each in all_sources if each not in listed and not is_excluded(each)]
    unlisted = [each for each in unlisted if not os.path.islink(each)]
    selected = unlisted
    if len(unlisted) > MAX_UNLISTED_SOURCES:
        in_use = _changed_by_user(context, all_sources) | _custom_command_sources(build, unlisted)
        selected = [each for each in unlisted if each in in_use or is_requested(each)]
        if left_out := len(unlisted) - len(selected):
            context.report.say(
                f"Leaving out {pluralize(left_out, 'source')} that this configuration doesn't "
                "build. Sources that you add or edit are indexed, and --infer GLOB adds others"
            )
    included_endings = _endings_of_included_sources(selected, listed)
    return sorted(each for each in selected if not each.endswith(included_endings))


def _changed_by_user(context: Context, sources: list[str]) -> set[str]:
    root = context.workspace.root
    changed = _changed_in_git(root)
    if changed is None:
        return _changed_since_first_build(context, sources)
    return {os.path.join(root, name) for name in changed}


def _changed_in_git(root: Path) -> list[str] | None:
    """The untracked, uncommitted and unpushed files. None if git does not track `root`."""
    if not query_git(root, "ls-tree", "-z", "--name-only", "HEAD"):
        return None
    diff = ("diff", "-z", "--name-only", "--relative", "--no-renames", "--ignore-submodules")
    for upstream in ("@{upstream}", "origin/HEAD", "HEAD"):
        if (changed := query_git(root, *diff, "--merge-base", upstream, "--")) is not None:
            break
    else:
        changed = query_git(root, *diff, "HEAD", "--") or []  # --merge-base needs git 2.30.
    return changed + (query_git(root, "ls-files", "-z", "--others", "--exclude-standard") or [])


def _changed_since_first_build(context: Context, sources: list[str]) -> set[str]:
    """The new and edited sources. The first build finds none, and saves a snapshot for the next."""
    workspace = context.workspace
    stamps = {}
    for source in sources:
        with suppress(OSError):
            status = os.stat(source)
            stamps[workspace.relative(source)] = (status.st_size, status.st_mtime_ns)
    file = workspace.state / "first-seen.json"
    if first := read_state_file(file, _FirstBuildSnapshot):
        changed = (name for name, stamp in stamps.items() if first.sources.get(name) != stamp)
        return set(map(workspace.absolute, changed))
    write_state_file(file, _FirstBuildSnapshot(stamps))
    return set()


def _custom_command_sources(build: BuildCommands, unlisted: list[str]) -> set[str]:
    """The `.cu` files that CMake compiles in custom commands, as FindCUDA makes it do."""
    if not build.directory or not any(each.endswith(".cu") for each in unlisted):
        return set()
    # Ninja escapes a special character with `$`, and make with a backslash.
    names = (
        os.fsdecode(re.sub(rb"[$\\]([ :$])", rb"\1", name))
        for inputs in _custom_object_inputs(build.directory)
        for name in re.split(rb"(?<![$\\]) ", inputs)
        if name.endswith(b".cu")
    )
    return {os.path.realpath(build.directory / name) for name in names}


def _custom_object_inputs(build_directory: Path) -> Iterator[bytes]:
    """The input lists of the Ninja or make rules that create object files."""
    if ninja := _read_bytes(build_directory / "build.ninja"):
        yield from _NINJA_CUSTOM_OBJECT.findall(ninja)
        return
    for target in _read_bytes(build_directory / "CMakeFiles/TargetDirectories.txt").splitlines():
        yield from _MAKE_CUSTOM_OBJECT.findall(_read_bytes(Path(os.fsdecode(target), "build.make")))


def _endings_of_included_sources(selected: list[str], listed: set[str]) -> tuple[str, ...]:
    """Scan sources and nearby headers for lines like `#include "../b/a.c"`, giving `/b/a.c`."""
    if not selected:
        return ()
    includers = {*listed, *selected}
    directories = set(map(os.path.dirname, selected))
    for directory in directories | set(map(os.path.dirname, directories)):
        with suppress(OSError):
            names = os.listdir(directory)
            includers |= {f"{directory}/{name}" for name in names if name.endswith(HEADER_SUFFIXES)}
    return tuple(
        "/" + re.sub(r"^(?:\.\.?/)+", "", include.name)
        for includer in includers
        if _END_OF_SOURCE_NAME.search(_read_bytes(Path(includer)))
        for include in find_includes(read_source(includer))
        if include.name.endswith(SOURCE_SUFFIXES)
    )


def _read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.is_file() else b""
    except OSError:
        return b""

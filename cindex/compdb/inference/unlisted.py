"""Which of the sources that a build doesn't list deserve an entry."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cindex.base.files import write_if_changed
from cindex.base.report import pluralize
from cindex.compdb.paths.globs import exclusion_filter
from cindex.context import Context
from cindex.model.commands import BuildCommands, CompileCommand
from cindex.scan.source_files import ask_git, project_files
from cindex.scan.suffixes import HEADER_SUFFIXES, SOURCE_SUFFIXES

MANY = 20
"""A build that leaves out more sources than this is taken to do so on purpose."""

_VERSION = 1
_SUFFIX = "|".join(map(re.escape, SOURCE_SUFFIXES)).encode()
_INCLUDED_SOURCE = re.compile(rb'include[ \t]*["<](?:\.\.?/)*([^">\n]+(?:%s))[">]' % _SUFFIX)
_NINJA_CUSTOM_OBJECT = re.compile(rb"\.o: CUSTOM_COMMAND (.*)")
_MAKE_CUSTOM_OBJECT = re.compile(rb"\.o: (.*\.cu)$", re.MULTILINE)


def wanted_sources(
    context: Context, build: BuildCommands, entries: list[CompileCommand]
) -> list[str]:
    root, settings = context.workspace.root, context.settings
    is_excluded, is_asked_for = (
        exclusion_filter(root, settings.exclude),
        exclusion_filter(root, settings.infer),
    )
    everything = list(project_files(root))
    listed = {entry.file for entry in entries}
    unlisted = [each for each in everything if each not in listed and not is_excluded(each)]
    unlisted = [each for each in unlisted if not os.path.islink(each)]
    wanted = unlisted
    if len(unlisted) > MANY:
        chosen = _changed_by_user(context, everything) | _custom_compiled(build, unlisted)
        wanted = [each for each in unlisted if each in chosen or is_asked_for(each)]
        if left := len(unlisted) - len(wanted):
            context.report.say(
                f"Leaving out {pluralize(left, 'source')} that this configuration doesn't build; "
                "those that you add or edit are indexed, and --infer GLOB takes more"
            )
    parts = _included_sources(wanted, listed)
    return sorted(each for each in wanted if not each.endswith(parts))


def _changed_by_user(context: Context, sources: list[str]) -> set[str]:
    root = context.workspace.root
    changed = _changed_in_git(root)
    if changed is None:
        return _changed_since_first_build(context, sources)
    return {os.path.join(root, name) for name in changed}


def _changed_in_git(root: Path) -> list[str] | None:
    """Untracked, uncommitted or not yet pushed. None if git doesn't keep this directory."""
    if not ask_git(root, "ls-tree", "-z", "--name-only", "HEAD"):
        return None
    differ = ("diff", "-z", "--name-only", "--relative", "--no-renames", "--ignore-submodules")
    for upstream in ("@{upstream}", "origin/HEAD", "HEAD"):
        if (changed := ask_git(root, *differ, "--merge-base", upstream, "--")) is not None:
            break
    else:
        changed = ask_git(root, *differ, "HEAD", "--") or []  # Before git 2.30.
    return changed + (ask_git(root, "ls-files", "-z", "--others", "--exclude-standard") or [])


def _changed_since_first_build(context: Context, sources: list[str]) -> set[str]:
    now = {}
    for source in sources:
        with suppress(OSError):
            status = os.stat(source)
            now[context.workspace.relative(source)] = [status.st_size, status.st_mtime_ns]
    record = context.workspace.state / "first-seen.json"
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        stored = json.loads(record.read_bytes())
        if stored["version"] == _VERSION:
            changed = (name for name in now if stored["sources"].get(name) != now[name])
            return set(map(context.workspace.absolute, changed))
    write_if_changed(record, json.dumps({"version": _VERSION, "sources": now}).encode())
    return set()


def _custom_compiled(build: BuildCommands, unlisted: list[str]) -> set[str]:
    """The `.cu` files that CMake's custom commands make objects of, as FindCUDA's do."""
    if not build.directory or not any(each.endswith(".cu") for each in unlisted):
        return set()
    names = (
        os.fsdecode(re.sub(rb"[$\\]([ :$])", rb"\1", name))
        for inputs in _inputs_of_objects(build.directory)
        for name in re.split(rb"(?<![$\\]) ", inputs)
        if name.endswith(b".cu")
    )
    return {os.path.realpath(build.directory / name) for name in names}


def _inputs_of_objects(directory: Path) -> Iterator[bytes]:
    if ninja := _content(directory / "build.ninja"):
        yield from _NINJA_CUSTOM_OBJECT.findall(ninja)
        return
    for target in _content(directory / "CMakeFiles/TargetDirectories.txt").splitlines():
        yield from _MAKE_CUSTOM_OBJECT.findall(_content(Path(os.fsdecode(target), "build.make")))


def _included_sources(wanted: list[str], listed: set[str]) -> tuple[str, ...]:
    """The path endings of sources that other files `#include`. They are treated as headers."""
    if not wanted:
        return ()
    directories = {os.path.dirname(each) for each in wanted}
    includers = set(listed)
    for directory in directories | set(map(os.path.dirname, directories)):
        with suppress(OSError):
            names = os.listdir(directory)
            includers |= {f"{directory}/{name}" for name in names if name.endswith(HEADER_SUFFIXES)}
    matches = (_INCLUDED_SOURCE.findall(_content(Path(each))) for each in includers | set(wanted))
    return tuple({"/" + os.fsdecode(name) for found in matches for name in found})


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.is_file() else b""
    except OSError:
        return b""

"""Runs `make -n` to print every command of a full build, and caches the output."""

import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from cindex.base.files import change_time_ns, content_digest, file_stamp
from cindex.base.snapshots import fingerprint
from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.buildsystems.make.directories import DIRECTORY_MARKER, entered_directories
from cindex.buildsystems.make.hook import DEPFILE_SUFFIXES, MAKEFILES_MARKER, dry_run_option
from cindex.buildsystems.make.runner import MakeRunner
from cindex.buildsystems.make.sub_makes import with_sub_makes
from cindex.scan.source_files import project_files

MAKEFILE_NAMES = ("GNUmakefile", "makefile", "Makefile")
_FILE_CLOCK_LAG_NS = 10_000_000  # The kernel stamps files with the time of its last tick.
_IGNORED_SUFFIXES = (*DEPFILE_SUFFIXES, ".o", ".lo", ".a", ".so", ".log", ".swp", ".tmp", "~")
_IGNORED_NAMES = frozenset({".cindex", ".cache", ".git", "compile_commands.json"})
_IMPLICIT_VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "MAKEFILES", "PATH")


class _DryRunInputs(msgspec.Struct):
    """What the output of a dry run is known to depend on."""

    makefiles: list[str]
    directories: list[str]
    """Where make worked. A new file there may match a `$(wildcard)` or an `-include`."""
    environment_variables: list[str]

    def read_contents(self) -> dict[str, object]:
        listings = {directory: _list_directory(directory) for directory in self.directories}
        return {**listings, **{makefile: content_digest(makefile) for makefile in self.makefiles}}


class _CachedDryRun(msgspec.Struct):
    key: str | None
    """None if an input changed while make ran, so that the output may be stale."""
    inputs: _DryRunInputs
    changed_during_run: list[str]


def dry_run(runner: MakeRunner, log: Path, goals: tuple[str, ...]) -> str:
    """Return the output of `make -Bnkwi`, which is kept in `log` until an input changes."""
    context = runner.context
    arguments = ["-Bn", dry_run_option(may_write=runner.is_in_copy)]
    # The sources are listed before make runs, so that one added meanwhile counts as a change.
    sources = list(project_files(context.workspace.root))

    def cache_key(inputs: _DryRunInputs) -> str:
        return fingerprint(
            context.host.identity,
            [runner.directory, runner.variables, *arguments, *goals],
            sources,
            file_stamp(log),
            [file_stamp(makefile) for makefile in inputs.makefiles],
            [_list_directory(directory) for directory in inputs.directories],
            [context.host.environment.get(name) for name in inputs.environment_variables],
        )

    cache_file = context.workspace.configuration_state / "make" / f"{log.stem}.json"
    cached = read_cache_file(cache_file, _CachedDryRun)
    if cached and cached.key == cache_key(cached.inputs):
        with suppress(OSError):
            return os.fsdecode(log.read_bytes())
    previous = cached or _CachedDryRun(None, _find_inputs(runner, ""), [])
    start_time = time.time_ns() - _FILE_CLOCK_LAG_NS
    contents_before = previous.inputs.read_contents()
    if not runner.is_in_copy or not cached:
        context.report.say(
            f"Asking make for its commands{' in the copy' if runner.is_in_copy else ''}"
        )
    output = with_sub_makes(runner, arguments, runner.run([*arguments, *goals], log), log)
    inputs = _find_inputs(runner, output)
    key = cache_key(inputs)
    changed = [] if runner.is_in_copy else _changed_inputs(inputs, contents_before, start_time)
    # If an input also changed during the previous run, assume that make itself writes it.
    is_current = set(changed) <= set(previous.changed_during_run)
    write_cache_file(cache_file, _CachedDryRun(key if is_current else None, inputs, changed))
    return output


def _find_inputs(runner: MakeRunner, output: str) -> _DryRunInputs:
    """Read the inputs from make's output. Without output, only the top directory is known."""
    directory = str(runner.directory)
    directories, makefiles = {directory}, set()
    for line in output.splitlines():
        if line.startswith(DIRECTORY_MARKER):
            directory = line.removeprefix(DIRECTORY_MARKER)
            directories.add(directory)
        elif line.startswith(MAKEFILES_MARKER):
            names = line.removeprefix(MAKEFILES_MARKER).split()
            makefiles |= {os.path.normpath(os.path.join(directory, name)) for name in names}
    # The hook prints nothing for a make that stops before its first command.
    directories.update(entered_directories(output))
    makefiles |= {os.path.join(each, name) for each in directories for name in MAKEFILE_NAMES}
    to_local = runner.context.host.to_local
    makefiles = {to_local(each) for each in makefiles if not each.endswith(DEPFILE_SUFFIXES)}
    directories = set(map(to_local, directories))
    return _DryRunInputs(sorted(makefiles), sorted(directories), _variables_used_by(makefiles))


def _variables_used_by(makefiles: Iterable[str]) -> list[str]:
    """The names in `$(NAME)`, `${NAME}` and `ifdef NAME`, and those that make uses implicitly."""
    names = set(_IMPLICIT_VARIABLES)
    for makefile in makefiles:
        with suppress(OSError):
            text = Path(makefile).read_text("latin-1")
            names.update(re.findall(r"(?:\$[({]|def\s+)([A-Za-z]\w*)", text))
    return sorted(names - {"PWD", "OLDPWD"})


def _changed_inputs(inputs: _DryRunInputs, before: dict[str, object], start_time: int) -> list[str]:
    """Return the inputs of which make may have read an older version than the current one.

    An input that was known before the run is compared with its content in `before`. Any other is
    returned if its ctime is after `start_time`, which costs one extra run if make itself wrote it.
    """
    return [
        path
        for path, content in inputs.read_contents().items()
        if (content != before[path] if path in before else change_time_ns(path) >= start_time)
    ]


def _list_directory(directory: str) -> list[str]:
    try:
        names = set(os.listdir(directory)) - _IGNORED_NAMES
    except OSError:
        return []
    return sorted(name for name in names if not name.endswith(_IGNORED_SUFFIXES))

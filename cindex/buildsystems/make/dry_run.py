"""Runs `make -n` to print every command of a full build, and caches the output."""

import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from cindex.base.errors import CindexError
from cindex.base.files import change_time_ns, content_digest, file_stamp
from cindex.base.snapshots import fingerprint
from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.buildsystems.detection import BUILD_SYSTEMS
from cindex.buildsystems.make.directories import DIRECTORY_MARKER
from cindex.context import Context
from cindex.hosts.host import TIMED_OUT
from cindex.scan.source_files import project_files

_TIMEOUT_MINUTES = 30
_FILE_CLOCK_LAG_NS = 10_000_000  # The kernel stamps files with the time of its last tick.
_MAKEFILES_MARKER = "cindex: read "
_DEPFILE_SUFFIXES = (".d", ".dep", ".depend", ".deps", ".Po", ".Plo")
_IGNORED_SUFFIXES = (*_DEPFILE_SUFFIXES, ".o", ".lo", ".a", ".so", ".log", ".swp", ".tmp", "~")
_IGNORED_NAMES = frozenset({".cindex", ".cache", ".git", "compile_commands.json"})
_IMPLICIT_VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "MAKEFILES", "PATH")

# make expands .SHELLFLAGS before each command and passes it to sub-makes, so the functions that
# `_HOOK` puts in that variable run before every command. They print the makefiles once, and the
# directory each time, because makefiles often turn off make's own directory messages.
_PRINT_DIRECTORY = f"$(info {DIRECTORY_MARKER}$(CURDIR))"
_PRINT_MAKEFILES = (
    f"$(if $(cindex_said),,$(eval cindex_said:=1)$(info {_MAKEFILES_MARKER}$(MAKEFILE_LIST)))"
)
# Even under -n, make runs the recipes that remake makefiles. -B marks every makefile as stale, so
# Autotools would run again. The hook detects that phase by the lack of `n` in MAKEFLAGS. If the
# target exists or is a depfile, the hook then passes -n to the shell, so that nothing runs.
_CAN_SKIP = f"$(wildcard $@)$(filter {' '.join('%' + each for each in _DEPFILE_SUFFIXES)},$@)"
_SKIP_REMAKING = f"$(if $(findstring n,$(firstword -$(MAKEFLAGS))),,$(if {_CAN_SKIP}, -n))"
_HOOK = f".SHELLFLAGS=-c$(if $@,{_PRINT_DIRECTORY}{_PRINT_MAKEFILES}{_SKIP_REMAKING})"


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


def dry_run(context: Context, log: Path, goals: tuple[str, ...]) -> str:
    """Return the output of `make -Bnkwi`, which is kept in `log` until an input changes."""
    variables = [f"{name}={value}" for name, value in context.settings.define.items()]
    # With -i, a sub-make that cannot find a library does not stop the sub-makes that wait for it.
    arguments = ["-Bnkw", "-i", "-j1", _HOOK, *variables, *goals]
    # The sources are listed before make runs, so that one added meanwhile counts as a change.
    sources = list(project_files(context.workspace.root))

    def cache_key(inputs: _DryRunInputs) -> str:
        return fingerprint(
            context.host.identity,
            arguments,
            sources,
            file_stamp(log),
            [file_stamp(makefile) for makefile in inputs.makefiles],
            [_list_directory(directory) for directory in inputs.directories],
            [context.host.environment.get(name) for name in inputs.environment_variables],
        )

    cache_file = context.workspace.state / "make" / f"{log.stem}.json"
    cached = read_cache_file(cache_file, _CachedDryRun)
    if cached and cached.key == cache_key(cached.inputs):
        with suppress(OSError):
            return os.fsdecode(log.read_bytes())
    previous = cached or _CachedDryRun(None, _find_inputs(context, ""), [])
    start_time = time.time_ns() - _FILE_CLOCK_LAG_NS
    contents_before = previous.inputs.read_contents()
    output = _run_make(context, arguments, log)
    inputs = _find_inputs(context, output)
    key = cache_key(inputs)
    changed = _changed_inputs(inputs, contents_before, start_time)
    # If an input also changed during the previous run, assume that make itself writes it.
    is_current = set(changed) <= set(previous.changed_during_run)
    write_cache_file(cache_file, _CachedDryRun(key if is_current else None, inputs, changed))
    return output


def _run_make(context: Context, arguments: list[str], log: Path) -> str:
    make = context.host.which("gmake") or context.host.which("make")
    if not make:
        raise CindexError(
            f"This is a Make project, but make is not installed {context.host.location_phrase}.",
            "Install GNU make (apt install make), or give a log of a build with --from.",
        )
    context.report.say("Asking make for its commands")
    result = context.host.run(
        [make, *arguments],
        cwd=str(context.workspace.root),
        # Ask for English messages, and drop the options of any make that started cindex.
        environment={"LANGUAGE": "en", "MAKEFLAGS": "", "MAKELEVEL": "0"},
        timeout=_TIMEOUT_MINUTES * 60,
        log=log,
    )
    if result.status == TIMED_OUT:
        raise CindexError(
            f"`make -n` did not end in {_TIMEOUT_MINUTES} minutes. Its output is in {log}.",
            "Save the log of a real build (make -w > make.log), and give it with --from.",
        )
    return result.output


def _find_inputs(context: Context, output: str) -> _DryRunInputs:
    """Read the inputs from make's output. With no output, return the root and its makefiles."""
    directory = str(context.workspace.root)
    directories, makefiles = {directory}, set()
    for line in output.splitlines():
        if line.startswith(DIRECTORY_MARKER):
            directory = line.removeprefix(DIRECTORY_MARKER)
            directories.add(directory)
        elif line.startswith(_MAKEFILES_MARKER):
            names = line.removeprefix(_MAKEFILES_MARKER).split()
            makefiles |= {os.path.normpath(os.path.join(directory, name)) for name in names}
    # The hook prints nothing for a make that stops before its first command.
    directories.update(re.findall(r"make(?:\[\d+\])?: Entering directory '(.*)'", output))
    default_names = BUILD_SYSTEMS["make"].root_files
    makefiles |= {os.path.join(each, name) for each in directories for name in default_names}
    to_local = context.host.to_local
    makefiles = {to_local(each) for each in makefiles if not each.endswith(_DEPFILE_SUFFIXES)}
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

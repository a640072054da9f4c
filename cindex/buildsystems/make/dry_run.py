"""Having make print every command of a full build, and remembering what it printed."""

import json
import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.files import changed_at, content_digest, digest, file_stamp, write_if_changed
from cindex.buildsystems.make.directories import MARK
from cindex.context import Context
from cindex.hosts.host import TIMED_OUT
from cindex.scan.source_files import project_files

MAKEFILE_NAMES = ("GNUmakefile", "makefile", "Makefile")

_VERSION = 1
_SECONDS_ALLOWED = 1800
_READ_MARK = "cindex: read "
_DEPENDENCY_FILES = (".d", ".dep", ".depend", ".deps", ".Po", ".Plo")
_BY_PRODUCTS = (*_DEPENDENCY_FILES, ".o", ".lo", ".a", ".so", ".log", ".swp", ".tmp", "~")
_NO_INPUTS = frozenset({".cindex", ".cache", ".git", "compile_commands.json"})
_BUILT_IN_VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "MAKEFILES", "PATH")

# make expands .SHELLFLAGS before each command, and hands it down to sub-makes, so it is a hook.
_SAY_DIRECTORY = f"$(info {MARK}$(CURDIR))"  # Makefiles often turn make's own messages off.
_SAY_MAKEFILES = f"$(if $(cindex_said),,$(eval cindex_said:=1)$(info {_READ_MARK}$(MAKEFILE_LIST)))"
# Even under -n, make really remakes the makefiles, and under -B all of them: Autotools would run
# again. While it does so MAKEFLAGS lacks the n, and `sh -n` skips all but what is truly missing.
_NOT_NEEDED = f"$(wildcard $@)$(filter {' '.join('%' + each for each in _DEPENDENCY_FILES)},$@)"
_KEEP_MAKEFILES = f"$(if $(findstring n,$(firstword -$(MAKEFLAGS))),,$(if {_NOT_NEEDED}, -n))"
_HOOK = f".SHELLFLAGS=-c$(if $@,{_SAY_DIRECTORY}{_SAY_MAKEFILES}{_KEEP_MAKEFILES})"


@dataclass(frozen=True)
class Inputs:
    """What a dry run's output depends on, as far as can be told."""

    makefiles: list[str]
    directories: list[str]
    """A new file in one may be a source for `$(wildcard)`, or an optional makefile."""
    variables: list[str]

    def contents(self) -> dict[str, object]:
        listings = {directory: _listing(directory) for directory in self.directories}
        return {**listings, **{makefile: content_digest(makefile) for makefile in self.makefiles}}


def dry_run(context: Context, log: Path, goals: tuple[str, ...]) -> str:
    """What `make -Bnkwi` prints. It is kept in `log`, and reused until an input changes."""
    defined = [f"{name}={value}" for name, value in context.settings.define.items()]
    # With -i, a sub-make that misses a library doesn't stop the sub-makes that wait for it.
    arguments = ["-Bnkw", "-i", "-j1", _HOOK, *defined, *goals]
    record = context.workspace.state / "make" / f"{log.stem}.json"
    # Listed first, so that a source that appears while make runs is news next time.
    request = [arguments, list(project_files(context.workspace.root))]
    try:
        stored = json.loads(record.read_bytes())
        inputs, changed_last_time = Inputs(**stored["inputs"]), set(stored["changed"])
        if _key(context, request, inputs, log) == stored["key"]:
            return os.fsdecode(log.read_bytes())
    except (OSError, ValueError, LookupError, TypeError):  # Absent or damaged.
        inputs, changed_last_time = _inputs(context, ""), set()
    started, before = time.time_ns(), inputs.contents()
    output = _run_make(context, arguments, log)
    inputs = _inputs(context, output)
    key = _key(context, request, inputs, log)
    changed = _changed(inputs, before, started)
    is_current = changed_last_time.issuperset(changed)  # What changes in each run is make's doing.
    stored = {"key": key if is_current else None, "inputs": asdict(inputs), "changed": changed}
    write_if_changed(record, json.dumps(stored).encode())
    return output


def _run_make(context: Context, arguments: list[str], log: Path) -> str:
    make = context.host.which("gmake") or context.host.which("make")
    if not make:
        raise CindexError(
            f"This is a Make project, but make is not installed {context.host.description}.",
            "Install GNU make (apt install make), or give a log of a build with --from.",
        )
    context.report.say("Asking make for its commands")
    finished = context.host.run(
        [make, *arguments],
        cwd=str(context.workspace.root),
        # English messages, and none of the options of a make that may have started us.
        environment={"LANGUAGE": "en", "MAKEFLAGS": "", "MAKELEVEL": "0"},
        timeout=_SECONDS_ALLOWED,
        log=log,
    )
    if finished.status == TIMED_OUT:
        raise CindexError(
            f"`make -n` did not end in {_SECONDS_ALLOWED // 60} minutes. Its output is in {log}.",
            "Save the log of a real build (make -w > make.log), and give it with --from.",
        )
    return finished.output


def _inputs(context: Context, output: str) -> Inputs:
    directory = str(context.workspace.root)
    directories, makefiles = {directory}, set()
    for line in output.splitlines():
        if line.startswith(MARK):
            directories.add(directory := line.removeprefix(MARK))
        elif line.startswith(_READ_MARK):
            names = line.removeprefix(_READ_MARK).split()
            makefiles |= {os.path.normpath(os.path.join(directory, name)) for name in names}
    # A make that stopped before its first command has named no makefile.
    directories.update(re.findall(r"make(?:\[\d+\])?: Entering directory '(.*)'", output))
    makefiles |= {os.path.join(each, name) for each in directories for name in MAKEFILE_NAMES}
    here = context.host.to_local
    makefiles = {here(each) for each in makefiles if not each.endswith(_DEPENDENCY_FILES)}
    return Inputs(
        sorted(makefiles), sorted(set(map(here, directories))), _variables_named_in(makefiles)
    )


def _variables_named_in(makefiles: Iterable[str]) -> list[str]:
    names = set(_BUILT_IN_VARIABLES)
    for makefile in makefiles:
        with suppress(OSError):
            text = Path(makefile).read_text("latin-1")
            names.update(re.findall(r"(?:\$[({]|def\s+)([A-Za-z]\w*)", text))
    return sorted(names - {"PWD", "OLDPWD"})


def _changed(inputs: Inputs, before: dict[str, object], started: int) -> list[str]:
    """Those of which make may have read something older than what is there now.

    Only a run names its inputs. A new one has just its time to go by, which can't tell the user's
    edit from make's own writing. That costs one more run, in which its content is compared.
    """
    return [
        path
        for path, content in inputs.contents().items()
        if (content != before[path] if path in before else changed_at(path) >= started)
    ]


def _key(context: Context, request: object, inputs: Inputs, log: Path) -> str:
    state = [
        _VERSION,
        context.host.identity,
        request,
        file_stamp(log),
        [file_stamp(makefile) for makefile in inputs.makefiles],
        [_listing(directory) for directory in inputs.directories],
        [context.host.environment.get(name) for name in inputs.variables],
    ]
    return digest(json.dumps(state).encode())


def _listing(directory: str) -> list[str]:
    try:
        names = set(os.listdir(directory)) - _NO_INPUTS
    except OSError:
        return []
    return sorted(name for name in names if not name.endswith(_BY_PRODUCTS))

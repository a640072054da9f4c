"""Runs a project's `configure` script in the copy of the checkout, when an input has changed."""

import os
import re
from collections.abc import Callable
from pathlib import Path

import msgspec

from cindex.base.errors import CindexError
from cindex.base.files import write_if_changed
from cindex.base.snapshots import FileSnapshot, fingerprint, first_changed, take_snapshot
from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.buildsystems.failure_advice import failure_of
from cindex.buildsystems.make.dry_run import MAKEFILE_NAMES
from cindex.buildsystems.protocol import CONFIGURE_VARIABLES, source_directory
from cindex.buildsystems.source_copy import SourceCopy
from cindex.context import Context
from cindex.deps import redact
from cindex.hosts.host import ProcessResult
from cindex.scan.directives import read_source
from cindex.scan.suffixes import HEADER_SUFFIXES, SOURCE_SUFFIXES

CONFIGURE_INPUTS = ("/configure", ".ac", ".am", ".in", ".m4", ".sh")
"""The path suffixes of the files that a configure script, or autoreconf, is likely to read."""

_TIMEOUT_SECONDS = 3600
_OPTION_VALUES = {"": "", "ON": "", "OFF": "=no"}
_NEXT_STEP = (
    "Install what it asks for, or give it an option such as -D without-NAME= or -D disable-NAME=, "
    "and build again."
)


class _ConfigureRecord(msgspec.Struct):
    settings_fingerprint: str
    inputs: FileSnapshot


def make_variables(context: Context) -> dict[str, str]:
    """The -D settings that are variables. The others are options of `configure`."""
    return {key: value for key, value in context.settings.define.items() if not _is_option(key)}


def update_configured_copy(
    context: Context, copy: SourceCopy, configure: Callable[[], None]
) -> None:
    """Bring the copy up to date. If an input has changed, call `configure` on a fresh copy."""
    copy.update()
    host, record_file = context.host, copy.records / "configured"
    inputs = _likely_inputs(source_directory(context), copy)
    environment = list(map(host.environment.get, CONFIGURE_VARIABLES))
    settings_fingerprint = fingerprint(context.settings.define, environment, sorted(inputs))
    record = read_cache_file(record_file, _ConfigureRecord)
    if (
        not record
        or record.settings_fingerprint != settings_fingerprint
        or first_changed(record.inputs)
    ):
        host.require_reachable()
        record = _ConfigureRecord(settings_fingerprint, take_snapshot(inputs))
        copy.reset()
        configure()
    write_cache_file(record_file, record)


def run_configure(context: Context, copy: SourceCopy, is_autoconf: bool) -> None:
    """Variables go into the environment. Autoconf's scripts take them as arguments, too."""
    variables = make_variables(context)
    arguments = [
        f"--{key.lstrip('-')}{_OPTION_VALUES.get(value, f'={value}')}"
        for key, value in context.settings.define.items()
        if _is_option(key)
    ]
    arguments += [f"{name}={value}" for name, value in variables.items() if is_autoconf]
    directory = copy.path_of(source_directory(context))
    script = directory / "configure"
    script.chmod(script.stat().st_mode | 0o100)
    shell = [] if read_source(script).startswith("#!") else ["sh"]
    context.report.say("Running configure on a copy of the checkout")
    log = context.workspace.logs / "configure.log"
    result = run_logged(context, [*shell, "./configure", *arguments], directory, log, **variables)
    if not result.ok:
        raise failure_of("configure", result.output, log, _NEXT_STEP)
    if not any((directory / name).is_file() for name in MAKEFILE_NAMES):
        raise CindexError(
            f"configure did not write a Makefile. Its output is in {log}.",
            "Build the project once, and give its log or its database with --from FILE; or let "
            "cindex guess the flags with --build-system none.",
        )


def run_logged(
    context: Context, command: list[str], directory: Path, log: Path, /, **environment: str
) -> ProcessResult:
    result = context.host.run(
        command,
        cwd=str(directory),
        environment={"LANGUAGE": "en", "PWD": str(directory), **environment},
        timeout=_TIMEOUT_SECONDS,
    )
    write_if_changed(log, os.fsencode(redact(result.output)))
    return result


def _likely_inputs(directory: Path, copy: SourceCopy) -> list[str]:
    """The files with the usual suffixes, and those that the script names, such as VERSION."""
    script = read_source(directory / "configure.ac") or read_source(directory / "configure")
    named = {f"{directory}/{name}" for name in re.findall(r"[\w.-]+", script)}
    paths = (f"{copy.root}/{name}" for name in copy.copied_files)
    code_suffixes = SOURCE_SUFFIXES + HEADER_SUFFIXES
    return [
        path
        for path in paths
        if path.endswith(CONFIGURE_INPUTS) or (path in named and not path.endswith(code_suffixes))
    ]


def _is_option(key: str) -> bool:
    return bool(re.fullmatch(r"-*[a-z0-9]+-[\w-]+|--\w+|prefix|host|build|target", key))

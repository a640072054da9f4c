"""Make projects, and logs of their builds."""

import os
import re
import shlex
from functools import cache
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.buildsystems.make.compiledb import through_compiledb
from cindex.buildsystems.make.dry_run import MAKEFILE_NAMES, dry_run
from cindex.buildsystems.make.log import LogReader
from cindex.compdb.flags.invocation import find_compiler_invocation
from cindex.compdb.io.quoting import without_colours
from cindex.compdb.translate import path_map_of
from cindex.context import Context
from cindex.model.commands import BuildCommands, RawCommand

_MAKE_ERROR = re.compile(r"^.*: \*\*\* .*", re.MULTILINE)
# One sub-make links what another has only pretended to build. Its sources are listed all the same.
_UNBUILT_LIBRARY = re.compile(r"No rule to make target '[^']*\.(a|la|so|o)', needed by")
_PRINTS_FLAGS = re.compile(r"[\w./+-]*(pkgconf|[-_]config(-[\d.]+)?)( +[\w./+=,:'\"-]+)*")


def has_makefile(root: Path) -> bool:
    return any((root / name).is_file() for name in MAKEFILE_NAMES)


def read_make(context: Context) -> BuildCommands:
    """The commands that the checkout's Makefile would run. Nothing is compiled."""
    log = context.workspace.logs / "make.log"
    log_of_all = log.with_stem("make-all")
    commands, errors = _ask_make(context, log)
    if not commands and not errors:  # The default goal may be `help`.
        commands, errors_of_all = _ask_make(context, log_of_all, "all")
        if commands:  # Otherwise there may be no such goal, which is no error.
            log, errors = log_of_all, errors_of_all
    if not commands and not errors and (loose := _as_python_package(context)):
        return loose
    if not commands:
        for each in filter(Path.exists, (log, log_of_all)):
            each.touch()  # Forgets the run, as the cure may be outside the checkout.
        cause = f"make failed: {errors[0]}" if errors else "make would compile no C, C++ or CUDA."
        raise CindexError(
            f"{cause}\nIts output is in {log}.",
            "Set the Makefile's variables with -D NAME=VALUE. For another goal, run "
            "`make -Bnkw GOAL > make.log` and then `cindex build --from make.log`.",
        )
    if error := next((each for each in errors if not _UNBUILT_LIBRARY.search(each)), None):
        context.report.warn(f"some sources may be missing, as make said: {error} (see {log})")
    compilers = frozenset(step.driver for step in map(find_compiler_invocation, commands) if step)
    return BuildCommands(through_compiledb(context, commands), trusted_drivers=compilers)


def read_log(context: Context, path: Path, text: str) -> BuildCommands:
    """The commands in a saved log. Nothing in it is run."""
    workspace, saved_at = context.workspace, os.path.realpath(path)
    starts = [os.path.dirname(saved_at), str(workspace.root)]
    if not workspace.contains(saved_at):
        starts.reverse()
    path_map = path_map_of(context, BuildCommands([]))
    reader = LogReader(
        path, context.report, starts=starts, exists=lambda file: os.path.exists(path_map.here(file))
    )
    commands = reader.read(text)
    if not commands:
        raise CindexError(
            f"{path} is not a compilation database, and holds no command that compiles a source.",
            "Save a log that shows every command in full: make -Bnkw > make.log",
        )
    return BuildCommands(through_compiledb(context, commands))


def _as_python_package(context: Context) -> BuildCommands | None:
    """Beside a setup.py, a Makefile often only lints and packages."""
    from cindex.buildsystems.loose import read_loose

    names = ("setup.py", "pyproject.toml")
    is_package = any((context.workspace.root / name).is_file() for name in names)
    return read_loose(context) if is_package else None


def _ask_make(context: Context, log: Path, *goals: str) -> tuple[list[RawCommand], list[str]]:
    """The commands of a dry run, and make's errors."""

    @cache
    def substitute(command: str, directory: str) -> str | None:
        """Recipes often ask pkg-config or its like for flags. Anything else might change files."""
        if not _PRINTS_FLAGS.fullmatch(command):
            return None
        try:
            finished = context.host.probe(shlex.split(command), cwd=directory, timeout=60)
        except ValueError:
            return None
        return finished.output.strip() if finished.ok else None

    reader = LogReader(
        log,
        context.report,
        starts=[context.host.to_remote(str(context.workspace.root))],
        exists=context.host.exists,
        variables=context.host.environment,
        substitute=substitute,
    )
    output = dry_run(context, log, goals)
    return reader.read(without_colours(output)), _MAKE_ERROR.findall(output)

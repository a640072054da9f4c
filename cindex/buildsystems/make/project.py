"""The Make build system: reads the commands that a dry run of the Makefile prints."""

import re
import shlex
from functools import cache
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.buildsystems.make.dry_run import dry_run
from cindex.buildsystems.make.log import MakeLogParser
from cindex.buildsystems.protocol import BuildSystem, ExternalProgram
from cindex.compdb.flags.invocation import find_compiler_invocation
from cindex.compdb.io.quoting import strip_colour_codes
from cindex.context import Context
from cindex.model.commands import BuildCommands, RawCommand

_MAKE_ERROR = re.compile(r"^.*: \*\*\* .*", re.MULTILINE)
# In a dry run, a sub-make cannot find a library that another sub-make did not really build. That
# error is harmless, because the sources are listed anyway.
_UNBUILT_LIBRARY = re.compile(r"No rule to make target '[^']*\.(a|la|so|o)', needed by")
_CONFIG_TOOL_CALL = re.compile(r"[\w./+-]*(pkgconf|[-_]config(-[\d.]+)?)( +[\w./+=,:'\"-]+)*")


class MakeBuildSystem(BuildSystem):
    name = "make"
    programs = (ExternalProgram(("make", "gmake"), "Make projects", "apt install make"),)
    build_files = ("/GNUmakefile", "/makefile", "/Makefile", ".mk")

    def read_commands(self, context: Context) -> BuildCommands:
        self.discover_dependencies(context, list_only=False).report_missing()
        log = context.workspace.logs / "make.log"
        log_for_all = log.with_stem("make-all")
        commands, errors = _parse_dry_run(context, log)
        if not commands and not errors:  # The default goal may be `help`.
            commands, errors_for_all = _parse_dry_run(context, log_for_all, "all")
            if commands:  # Otherwise the goal `all` may not exist, which is not an error.
                log, errors = log_for_all, errors_for_all
        if not commands and not errors and (guessed := _guess_for_python_package(context)):
            return guessed
        if not commands:
            # The user's fix may be outside the checkout, so the dry runs must be repeated. The
            # cache holds each log's times, and touching the log invalidates it.
            for cached_log in filter(Path.exists, (log, log_for_all)):
                cached_log.touch()
            cause = f"failed: {errors[0]}" if errors else "would compile no C, C++ or CUDA."
            raise CindexError(
                f"make {cause}\nIts output is in {log}.",
                "Set the Makefile's variables with -D NAME=VALUE. For another goal, run "
                "`make -Bnkw GOAL > make.log` and then `cindex build --from make.log`.",
            )
        if error := next((each for each in errors if not _UNBUILT_LIBRARY.search(each)), None):
            context.report.warn(f"some sources may be missing, as make said: {error} (see {log})")
        invocations = filter(None, map(find_compiler_invocation, commands))
        compilers = frozenset(invocation.driver for invocation in invocations)
        return BuildCommands(commands, trusted_drivers=compilers)


def _guess_for_python_package(context: Context) -> BuildCommands | None:
    """The Makefile of a Python package often only lints and packages, and compiles nothing."""
    from cindex.buildsystems.bare_directory import guess_commands

    names = ("setup.py", "pyproject.toml")
    is_package = any((context.workspace.root / name).is_file() for name in names)
    return guess_commands(context) if is_package else None


def _parse_dry_run(context: Context, log: Path, *goals: str) -> tuple[list[RawCommand], list[str]]:
    """Return the compile commands that make prints for `goals`, and make's error messages."""
    host = context.host

    @cache
    def run_tool(command: str, directory: str) -> str | None:
        """Run a `$(...)` only if it calls a tool like pkg-config. Others might change files."""
        if not _CONFIG_TOOL_CALL.fullmatch(command):
            return None
        try:
            result = host.probe(shlex.split(command), cwd=directory, timeout=60)
        except ValueError:
            return None
        return result.output.strip() if result.ok else None

    root = host.to_remote(str(context.workspace.root))
    parser = MakeLogParser(log, context.report, [root], host.exists, host.environment, run_tool)
    output = dry_run(context, log, goals)
    return parser.parse(strip_colour_codes(output)), _MAKE_ERROR.findall(output)

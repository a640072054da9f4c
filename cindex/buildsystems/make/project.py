"""The Make build system: reads the commands that a dry run of the Makefile prints."""

import os
import re
from functools import partial
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.buildsystems.make.configure_script import (
    make_variables,
    run_configure,
    update_configured_copy,
)
from cindex.buildsystems.make.dry_run import MAKEFILE_NAMES
from cindex.buildsystems.make.makefile import Makefile
from cindex.buildsystems.make.runner import MakeRunner
from cindex.buildsystems.protocol import BuildSystem, ExternalProgram, source_directory
from cindex.buildsystems.source_copy import SourceCopy
from cindex.context import Context
from cindex.model.commands import BuildCommands
from cindex.scan.directives import read_source

MAKE = ExternalProgram(("make", "gmake"), "Make projects", "apt install make")
_CONFIGURE_OUTPUT = re.compile(
    r"[\w/-]*(?:[Cc]onf[\w-]*\.(?:h|mk|mak|make|log|status)|file\.\w+)\b"
)


class MakeBuildSystem(BuildSystem):
    name = "make"
    programs = (MAKE,)
    build_files = ("/GNUmakefile", "/makefile", "/Makefile", ".mk", "/Makefile.in")

    def read_commands(self, context: Context) -> BuildCommands:
        self.discover_dependencies(context, list_only=False).report_missing()
        return _read_commands(context, source_directory(context))


def commands_in_copy(
    context: Context, copy: SourceCopy, variables: dict[str, str], original: Makefile | None = None
) -> BuildCommands:
    """The commands of the Makefile in an up-to-date copy, where its generators may write.

    The commands and targets of the `original`, in the checkout, take precedence.
    """
    known = original.checked_commands() if original else []
    runner = MakeRunner(
        context, copy.path_of(source_directory(context)), variables, is_in_copy=True
    )
    makefile = Makefile.with_default_goal(runner)
    return (original or makefile).with_graph(makefile.generate_in(copy, known), copy)


def _read_commands(context: Context, directory: Path) -> BuildCommands:
    """Works in the checkout if that needs no new file, because a Makefile may refer to `..`."""
    has_script = (directory / "configure").is_file()
    has_makefile = any((directory / name).is_file() for name in MAKEFILE_NAMES)
    if has_script and not has_makefile:
        return _configure_and_read(context)
    runner = MakeRunner(context, directory, context.settings.define)
    if has_script and not _is_configured(directory):
        try:
            return _configure_and_read(context)
        except CindexError as error:
            makefile = Makefile.with_default_goal(runner)
            if not makefile.commands or makefile.errors or makefile.lacks_makefile:
                raise
            context.report.warn(f"using the Makefile without running configure. {error}")
            return makefile.with_graph(makefile.commands)
    makefile = Makefile.with_default_goal(runner)
    if has_script and not makefile.commands:  # The Makefile may only say to run configure.
        return _configure_and_read(context)
    if makefile.lacks_makefile or (makefile.commands and makefile.needs_generated_files()):
        copy = SourceCopy(context, "make")
        copy.update()
        original = None if makefile.lacks_makefile else makefile
        return commands_in_copy(context, copy, context.settings.define, original)
    return makefile.with_graph(makefile.checked_commands())


def _configure_and_read(context: Context) -> BuildCommands:
    copy = SourceCopy(context, "configure")
    update_configured_copy(context, copy, partial(run_configure, context, copy, is_autoconf=False))
    return commands_in_copy(context, copy, make_variables(context))


def _is_configured(directory: Path) -> bool:
    """Whether the user has run the configure script, judging by the files that it names."""
    script = read_source(directory / "configure")
    outputs = {name.lstrip("/") for name in _CONFIGURE_OUTPUT.findall(script)} - {"Makefile.in"}
    has_template = (directory / "Makefile.in").exists()
    return has_template or any(os.path.isfile(directory / name) for name in outputs)

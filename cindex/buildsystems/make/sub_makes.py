"""Follows the calls of make that a dry run only prints, because they are not written as $(MAKE).

Such a call becomes the recipe of an added goal of the calling makefile, so that it gets the
variables which that makefile exports.
"""

import os
import re
import shlex
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from cindex.buildsystems.make.directories import entered_directories
from cindex.buildsystems.make.hook import MAKEFILES_MARKER
from cindex.buildsystems.make.rules import read_rules
from cindex.buildsystems.make.runner import MakeRunner
from cindex.buildsystems.make.shell import is_make, make_directory

_MAX_SUB_MAKES = 1000
# A name that starts with a dot is never a default goal. `+` makes the recipe run under -n.
_GOAL = ".cindex-sub-make"
_RULE = f'{_GOAL}: ; +@eval "$$CINDEX_SUB_MAKE"'
_OPTIONS_WITH_VALUE = ("-C", "-f", "-I", "-o", "-W", "--directory", "--file", "--makefile")


class _SkippedCall(NamedTuple):
    makefile_directory: str
    """Where the calling make ran."""
    directory: str
    arguments: tuple[str, ...]

    def script(self, inner: str | None = None) -> str:
        """The call. With `inner`, the sub-make runs that script instead of its own goals."""
        arguments = list(self.arguments)
        if inner:
            kept = (
                each for before, each in pairwise(["", *arguments]) if not _is_goal(before, each)
            )
            arguments = [f"CINDEX_SUB_MAKE={inner}", *kept, _GOAL]
        return f"cd {shlex.quote(self.directory)} && {shlex.join(['env', *arguments])}"


def with_sub_makes(runner: MakeRunner, arguments: list[str], output: str, log: Path) -> str:
    """The output of a dry run, followed by that of a dry run for each call that it skipped."""
    runs: list[tuple[list[_SkippedCall], str]] = [
        ([], output)
    ]  # Each with the calls that led to it.
    followed: set[_SkippedCall] = set()
    for callers, current in runs:  # The list grows during the loop.
        for call in _skipped_calls(runner.program, current):
            if call in followed or len(followed) >= _MAX_SUB_MAKES:
                continue
            followed.add(call)
            script = call.script()
            for caller in reversed(callers):
                script = caller.script(script)
            directory = (callers[0] if callers else call).makefile_directory
            options = [*arguments, *_makefile_option(output, directory), f"--eval={_RULE}", _GOAL]
            runs.append(
                ([*callers, call], runner.run(options, log, directory, CINDEX_SUB_MAKE=script))
            )
    combined = "".join(each for _, each in runs)
    if followed:
        log.write_bytes(os.fsencode(combined))
    return combined


def _skipped_calls(make: str, output: str) -> Iterator[_SkippedCall]:
    entered = entered_directories(output)
    for rule in read_rules(output):
        for command in rule.sub_makes() if rule.target != _GOAL else ():
            has_run = make in command.arguments and rule.path_of(make_directory(command)) in entered
            if not has_run and not command.unexpanded:
                yield _SkippedCall(rule.directory, rule.path_of(command.cd_path), command.arguments)


def _is_goal(previous: str, argument: str) -> bool:
    is_option = argument.startswith("-") or previous in _OPTIONS_WITH_VALUE or argument.isdigit()
    return not (is_option or "=" in argument or is_make(argument))


def _makefile_option(output: str, directory: str) -> list[str]:
    """`-f` for the first makefile that was read in a directory, which may have any name."""
    match = re.search(rf"{re.escape(directory)}\n{MAKEFILES_MARKER}\s*(\S+)", output)
    return ["-f", match[1]] if match else []

"""Follows the calls of make that a dry run only prints, because they are not written as $(MAKE)."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from cindex.buildsystems.make.hook import MAKEFILES_MARKER
from cindex.buildsystems.make.rules import read_rules
from cindex.buildsystems.make.runner import MakeRunner
from cindex.buildsystems.make.shell import make_directory

_MAX_SUB_MAKES = 1000
# The call becomes the recipe of a new goal, so that it gets the variables that its makefile
# exports. `+` makes it run under -n. A name that starts with a dot is never a default goal.
_GOAL = ".cindex-sub-make"
_RULE = f'{_GOAL}: ; +@eval "$$CINDEX_SUB_MAKE"'


def with_sub_makes(runner: MakeRunner, arguments: list[str], output: str, log: Path) -> str:
    """The output of a dry run, followed by that of a dry run for each call that it skipped."""
    outputs, followed = [output], set[tuple[str, str]]()
    for current in outputs:  # The list grows during the loop.
        for directory, script in _skipped_calls(runner.program, current):
            if (directory, script) not in followed and len(followed) < _MAX_SUB_MAKES:
                followed.add((directory, script))
                call = [*arguments, *_makefile_option(current, directory), f"--eval={_RULE}", _GOAL]
                outputs.append(runner.run(call, log, directory, CINDEX_SUB_MAKE=script))
    if followed:
        log.write_bytes(os.fsencode("".join(outputs)))
    return "".join(outputs)


def _skipped_calls(make: str, output: str) -> Iterator[tuple[str, str]]:
    """For each call, the directory of the calling make, and a script that makes only that call."""
    entered = set(re.findall(r"make(?:\[\d+\])?: Entering directory '(.*)'", output))
    for rule in read_rules(output):
        for command in rule.sub_makes() if rule.target != _GOAL else ():
            has_run = make in command.arguments and rule.path_of(make_directory(command)) in entered
            if not has_run and not command.unexpanded:
                call = shlex.join(["env", *command.arguments])
                yield rule.directory, f"cd {shlex.quote(command.cd_path or '.')} && {call}"


def _makefile_option(output: str, directory: str) -> list[str]:
    """`-f` for the first makefile that was read in a directory, which may have any name."""
    match = re.search(rf"{re.escape(directory)}\n{MAKEFILES_MARKER}\s*(\S+)", output)
    return ["-f", match[1]] if match else []

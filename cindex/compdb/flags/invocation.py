"""Finds the compiler in a command line, after any `cd`, shell, launcher or `VAR=value`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from cindex.compdb.io.quoting import split_shell
from cindex.compdb.paths.path_map import join_path
from cindex.libclang.include_variables import INCLUDE_VARIABLES
from cindex.model.commands import RawCommand
from cindex.toolchain.compilers import is_compiler, program_name

Assignments = tuple[tuple[str, str], ...]
"""The (name, value) of each environment variable that a command sets. Unsetting gives value ""."""

_OPERATORS = frozenset({"&&", "||", ";", "|", "&"})
_SHELLS = frozenset({"sh", "bash", "dash", "zsh"})
_LAUNCHER_NAMES = """
    buildcache cachepot ccache cmake command ctest distcc env exec gomacc icecc icerun ionice
    libtool nice nohup pump python python3 rewrapper sccache stdbuf taskset time timeout xcrun
"""
_LAUNCHERS = _SHELLS.union(_LAUNCHER_NAMES.split())
_LINTER = re.compile(
    r"(?:clang-(?:tidy|format|check|query)|run-clang-tidy|clazy-standalone|cppcheck|cpplint|iwyu\w*"
    r"|include-what-you-use|oclint|pvs-studio|flawfinder|splint|uncrustify|astyle)(?:-[\d.]+|\.py)?"
)
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.S)
_MAX_NESTED_SHELLS = 8


class CompilerInvocation(NamedTuple):
    directory: str
    driver: str
    arguments: Sequence[str]
    """The arguments after the driver."""
    assignments: Assignments = ()


def find_compiler_invocation(command: RawCommand) -> CompilerInvocation | None:
    """The part of a command line that compiles its file. None if the line runs no program."""
    arguments = command.arguments
    # The usual form, `[launcher] compiler -option ...`, needs no shell parsing.
    start = 1 if arguments and program_name(arguments[0]) in _LAUNCHERS else 0
    has_option = len(arguments) > start + 1 and arguments[start + 1][:1] == "-"
    if has_option and is_compiler(arguments[start]) and _OPERATORS.isdisjoint(arguments):
        return CompilerInvocation(command.directory, arguments[start], arguments[start + 1 :])
    candidates = list(_invocations(command.directory, arguments, depth=0))
    if len(candidates) == 1:
        return candidates[0]
    source_name = re.split(r"[\\/]", command.file)[-1]

    def likelihood(candidate: CompilerInvocation) -> tuple[bool, bool]:
        names_source = any(argument.endswith(source_name) for argument in candidate.arguments)
        return is_compiler(candidate.driver), names_source

    return max(candidates, key=likelihood, default=None)


def is_linter(invocation: CompilerInvocation) -> bool:
    """A database that lists a whole build graph also has the steps that only check a source."""
    return _LINTER.fullmatch(program_name(invocation.driver)) is not None


def compilers_of(commands: Iterable[RawCommand]) -> frozenset[str]:
    invocations = filter(None, map(find_compiler_invocation, commands))
    return frozenset(invocation.driver for invocation in invocations)


def _invocations(directory: str, line: Sequence[str], depth: int) -> Iterator[CompilerInvocation]:
    """Every program that a command line runs. `depth` counts the enclosing `sh -c` calls."""
    exported: Assignments = ()
    for command in _simple_commands(line):
        if command[0] == "cd":
            directory = join_path(directory, command[-1])
        elif command[0] == "export":
            exported += tuple(_assignments(command))
        elif depth < _MAX_NESTED_SHELLS and (script := _shell_script(command)):
            yield from _invocations(directory, split_shell(script), depth + 1)
        elif (start := _driver_position(command)) is not None:
            assignments = (*exported, *_assignments(command[:start]))
            yield CompilerInvocation(directory, command[start], command[start + 1 :], assignments)


def _simple_commands(line: Sequence[str]) -> Iterator[Sequence[str]]:
    """Split a command line at shell operators such as `&&`."""
    if line and line[0] != "cd" and _OPERATORS.isdisjoint(line):
        yield line
        return
    command: list[str] = []
    for argument in line:
        # Quotes are gone, so a trailing `;` may be literal. It ends a command only in `cd DIR;`.
        ends_cd = command == ["cd"] and argument.endswith(";")
        if argument not in _OPERATORS:
            command.append(argument[:-1] if ends_cd else argument)
        if command and (ends_cd or argument in _OPERATORS):
            yield command
            command = []
    if command:
        yield command


def _shell_script(command: Sequence[str]) -> str | None:
    """The script of `sh -c SCRIPT`, or None for any other command."""
    is_shell = len(command) > 2 and program_name(command[0]) in _SHELLS
    return command[2] if is_shell and re.fullmatch(r"-[a-z]*c", command[1]) else None


def _driver_position(command: Sequence[str]) -> int | None:
    """The position of a known compiler, or else of the first program that is not a launcher."""
    first_unknown = None
    after_launcher = False
    for position, argument in enumerate(command):
        if argument.startswith("-"):
            if not after_launcher:  # Only a launcher's options can precede the compiler.
                break
        elif _ASSIGNMENT.fullmatch(argument):
            continue
        elif is_compiler(argument):
            wraps_next = position + 1 < len(command) and is_compiler(command[position + 1])
            if not wraps_next:
                return position
        elif program_name(argument) in _LAUNCHERS:
            after_launcher = True
        elif first_unknown is None:
            first_unknown = position
    return first_unknown


def _assignments(prefix: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The variables that the arguments before a program set, or unset through `env`."""
    for previous, argument in pairwise(["", *prefix]):
        if match := _ASSIGNMENT.fullmatch(argument):
            yield match[1], match[2]
        elif previous in ("-u", "--unset") or argument.startswith("--unset="):
            yield argument.removeprefix("--unset="), ""
        elif program_name(previous) == "env" and argument in ("-", "-i", "--ignore-environment"):
            yield from ((variable.name, "") for variable in INCLUDE_VARIABLES)

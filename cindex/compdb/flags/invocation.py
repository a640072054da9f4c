"""Finding the compiler in a command, behind `cd`, shells, launchers and `VAR=value`."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cindex.compdb.io.quoting import split_shell
from cindex.compdb.paths.path_map import join_path
from cindex.model.commands import RawCommand
from cindex.toolchain.compilers import is_compiler, program_name

_OPERATORS = frozenset({"&&", "||", ";", "|", "&"})
_SHELLS = frozenset({"sh", "bash", "dash", "zsh"})
_LAUNCHER_NAMES = """
    buildcache cachepot ccache cmake command ctest distcc env exec gomacc icecc icerun ionice
    libtool nice nohup pump python python3 rewrapper sccache stdbuf taskset time timeout xcrun
"""
_LAUNCHERS = _SHELLS.union(_LAUNCHER_NAMES.split())
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.S)
_MAX_NESTED_SHELLS = 8


class CompilerInvocation(NamedTuple):
    directory: str
    driver: str
    words: Sequence[str]
    """Those after the driver."""
    environment: tuple[tuple[str, str], ...] = ()


def find_compiler_invocation(command: RawCommand) -> CompilerInvocation | None:
    """The step of a command that compiles its file. None if it runs no program at all."""
    words = command.arguments
    at = 1 if words and program_name(words[0]) in _LAUNCHERS else 0
    starts_plainly = len(words) > at + 1 and words[at + 1][:1] == "-" and is_compiler(words[at])
    if starts_plainly and _OPERATORS.isdisjoint(words):
        return CompilerInvocation(command.directory, words[at], words[at + 1 :])
    steps = list(_steps(command.directory, words, 0))
    if len(steps) == 1:
        return steps[0]
    name = re.split(r"[\\/]", command.file)[-1]

    def likelihood(step: CompilerInvocation) -> tuple[bool, bool]:
        return is_compiler(step.driver), any(word.endswith(name) for word in step.words)

    return max(steps, key=likelihood, default=None)


def _steps(directory: str, words: Sequence[str], depth: int) -> Iterator[CompilerInvocation]:
    exported: tuple[tuple[str, str], ...] = ()
    for step in _simple_commands(words):
        if step[0] == "cd":
            directory = join_path(directory, step[-1])
        elif step[0] == "export":
            exported += _assignments(step)
        elif script := depth < _MAX_NESTED_SHELLS and _script(step):
            yield from _steps(directory, split_shell(script), depth + 1)
        elif (at := _driver_position(step)) is not None:
            yield CompilerInvocation(
                directory, step[at], step[at + 1 :], exported + _assignments(step[:at])
            )


def _simple_commands(words: Sequence[str]) -> Iterator[Sequence[str]]:
    if words and words[0] != "cd" and _OPERATORS.isdisjoint(words):
        yield words
        return
    step: list[str] = []
    for word in words:
        # A semicolon at the end of a word may have been quoted, so only a `cd` ends by one.
        ends_cd = step == ["cd"] and word.endswith(";")
        if word not in _OPERATORS:
            step.append(word[:-1] if ends_cd else word)
        if step and (ends_cd or word in _OPERATORS):
            yield step
            step = []
    if step:
        yield step


def _script(step: Sequence[str]) -> str | None:
    is_shell = len(step) > 2 and program_name(step[0]) in _SHELLS
    return step[2] if is_shell and re.fullmatch(r"-[a-z]*c", step[1]) else None


def _driver_position(step: Sequence[str]) -> int | None:
    """A compiler that we know by name, or else the first program that is no launcher."""
    unknown, behind_launcher = None, False
    for at, word in enumerate(step):
        if word.startswith("-"):
            if not behind_launcher:
                break
        elif _ASSIGNMENT.fullmatch(word):
            continue
        elif is_compiler(word):
            is_wrapper = at + 1 < len(step) and is_compiler(step[at + 1])
            if not is_wrapper:
                return at
        elif program_name(word) in _LAUNCHERS:
            behind_launcher = True
        elif unknown is None:
            unknown = at
    return unknown


def _assignments(words: Sequence[str]) -> tuple[tuple[str, str], ...]:
    return tuple((match[1], match[2]) for match in map(_ASSIGNMENT.fullmatch, words) if match)

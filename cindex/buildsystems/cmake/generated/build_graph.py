"""The dependency graph of a configured build, in the same form for Ninja and for Makefiles."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

from cindex.hosts import Host

_REDIRECTION = re.compile(r"^\d?[<>]+")


class UnreadableBuildFile(Exception):
    """A Ninja file or Makefile is absent, or is not in the form that CMake writes."""


class StepKind(Enum):
    CUSTOM = auto()
    COMPILE = auto()
    LINK = auto()
    PHONY = auto()


@dataclass(eq=False)
class BuildStep:
    """A Ninja build statement or a Make rule.

    Its paths are absolute and local. The paths in its commands are those of the toolchain's host.
    """

    kind: StepKind
    outputs: list[str]
    inputs: list[str] = field(default_factory=list)
    order_only_inputs: list[str] = field(default_factory=list)
    """What a full build makes first, though the step may not read it. Often half the project."""
    commands: list[str] = field(default_factory=list)
    """Shell command lines, each run in the build directory."""
    target: str = ""
    """The step's name for `cmake --build --target`."""
    depfile: str | None = None
    ninja_outputs: list[str] = field(default_factory=list)
    """The outputs as .ninja_log spells them. Empty except for a custom command in a Ninja file."""
    is_custom_target: bool = False
    """If true, the first output is not a real file, and the step may write undeclared files."""

    @property
    def name(self) -> str:
        return os.path.basename(self.outputs[0]).removesuffix(".util")  # Ninja's custom targets.

    def outputs_are_current(self) -> bool:
        """The build tool's own rule: every output exists, and no input is newer."""
        if self.is_custom_target or not all(map(os.path.isfile, self.outputs)):
            return False
        oldest = min(map(os.path.getmtime, self.outputs))
        return all(os.path.getmtime(path) <= oldest for path in filter(os.path.isfile, self.inputs))


class BuildGraph:
    def __init__(self, directory: str, steps: Iterable[BuildStep], host: Host) -> None:
        self.host = host
        self.directory = directory
        self.steps = list(steps)
        self.step_by_output = {output: step for step in self.steps for output in step.outputs}
        self._command_paths: dict[BuildStep, list[str]] = {}

    @cached_property
    def compile_steps(self) -> list[BuildStep]:
        return [step for step in self.steps if step.kind is StepKind.COMPILE]

    def direct_dependencies(self, step: BuildStep) -> Iterator[BuildStep]:
        return filter(None, map(self.step_by_output.get, (*step.inputs, *step.order_only_inputs)))

    def with_dependencies(self, steps: Iterable[BuildStep]) -> list[BuildStep]:
        """These steps, and every step that a full build would run before them."""
        found = list(dict.fromkeys(steps))
        seen = set(found)
        for step in found:  # The list grows during the loop.
            for dependency in self.direct_dependencies(step):
                if dependency not in seen:
                    seen.add(dependency)
                    found.append(dependency)
        return found

    def parallel_batches(
        self, steps: Iterable[BuildStep], extra_dependencies: dict[BuildStep, list[BuildStep]]
    ) -> Iterator[list[BuildStep]]:
        """Sort steps topologically, into batches whose members can run at the same time.

        If the graph has a cycle, the steps are yielded one by one, in the reverse of their order.
        """
        wanted = dict.fromkeys(steps)
        sorter = TopologicalSorter[BuildStep]()
        for step in self.with_dependencies(wanted):
            sorter.add(step, *self.direct_dependencies(step), *extra_dependencies.get(step, ()))
        try:
            sorter.prepare()
        except CycleError:
            yield from ([step] for step in reversed(wanted))
            return
        while ready := sorter.get_ready():
            if batch := [step for step in ready if step in wanted]:
                yield batch
            sorter.done(*ready)

    def in_build_order(self, steps: Iterable[BuildStep]) -> Iterator[BuildStep]:
        return (step for batch in self.parallel_batches(steps, {}) for step in batch)

    def command_paths(self, step: BuildStep) -> list[str]:
        """Every argument in a step's commands that could be a path, as an absolute local path."""
        if step not in self._command_paths:
            paths = (path for line in step.commands for path in _paths_in(line, self.directory))
            self._command_paths[step] = list(dict.fromkeys(map(self.host.to_local, paths)))
        return self._command_paths[step]


def read_build_file(path: Path) -> str:
    """The text of a Ninja file or a Makefile, always ending in a line break."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise UnreadableBuildFile(f"{path}: {error.strerror}") from error
    if b"\0" in content:  # A power cut can leave a file filled with zeros.
        raise UnreadableBuildFile(f"{path} is damaged")
    return os.fsdecode(content) + "\n"


def split_shell_line(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        return line.split()


def _paths_in(line: str, directory: str) -> Iterator[str]:
    for previous, argument in pairwise(["", *split_shell_line(line)]):
        if previous == "cd":
            directory = os.path.join(directory, argument)
            continue
        for part in {argument, *re.split("[=,;]", argument)}:
            part = _REDIRECTION.sub("", part)
            if ("/" in part or "." in part) and not part.startswith("-"):
                yield os.path.normpath(os.path.join(directory, part))

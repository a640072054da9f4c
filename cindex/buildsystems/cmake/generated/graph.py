"""The steps of a configured build, whichever generator wrote them down."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from cindex.hosts import Host

_OPERATORS = re.compile(r"^\d?[<>]+")


class UnreadableGraph(Exception):
    """A build file is absent, or not as CMake writes it."""


class Kind(Enum):
    CUSTOM = auto()
    COMPILE = auto()
    LINK = auto()
    GROUP = auto()
    """Runs nothing, and stands for its inputs."""


@dataclass(eq=False)
class Step:
    """Its paths are absolute and this machine's. Its commands are the host's."""

    kind: Kind
    outputs: list[str]
    inputs: list[str] = field(default_factory=list)
    waits_for: list[str] = field(default_factory=list)
    """What the real build makes first. That may be half of the project, none of it read."""
    commands: list[str] = field(default_factory=list)
    """Shell lines, each run from the build directory."""
    target: str = ""
    """The name that `cmake --build --target` knows it by."""
    depfile: str | None = None
    spelled_outputs: list[str] = field(default_factory=list)
    """As Ninja's log names them."""
    is_symbolic: bool = False
    """A custom target's: its first output is no file, and what it writes may be undeclared."""

    @property
    def name(self) -> str:
        return os.path.basename(self.outputs[0]).removesuffix(".util")

    def is_fresh(self) -> bool:
        """By the real build's own rule: every output is there, and no input is newer."""
        if self.is_symbolic or not all(map(os.path.isfile, self.outputs)):
            return False
        made = min(map(os.path.getmtime, self.outputs))
        return all(os.path.getmtime(path) <= made for path in filter(os.path.isfile, self.inputs))


class Graph:
    def __init__(self, directory: str, steps: Iterable[Step], host: Host) -> None:
        self.host = host
        self.directory = directory
        self.steps = list(steps)
        self.maker = {output: step for step in self.steps for output in step.outputs}
        self._mentions: dict[Step, list[str]] = {}

    @cached_property
    def compiler_of(self) -> dict[str, Step]:
        compiles = (step for step in self.steps if step.kind is Kind.COMPILE)
        return {source: step for step in compiles for source in step.inputs}

    @cached_property
    def awaited(self) -> list[Step]:
        """The custom steps that the real build runs before some unit."""
        before = self.closure(step for step in self.steps if step.kind is Kind.COMPILE)
        return [step for step in before if step.kind is Kind.CUSTOM]

    def before(self, step: Step) -> Iterator[Step]:
        return filter(None, map(self.maker.get, (*step.inputs, *step.waits_for)))

    def closure(self, steps: Iterable[Step]) -> list[Step]:
        """These steps and all that the real build would run for them."""
        found = list(dict.fromkeys(steps))
        seen = set(found)
        for step in found:
            for earlier in self.before(step):
                if earlier not in seen:
                    seen.add(earlier)
                    found.append(earlier)
        return found

    def waves(self, steps: Iterable[Step], also: dict[Step, list[Step]]) -> Iterator[list[Step]]:
        """The steps in groups that can run together, in the build's order and that of `also`."""
        wanted = dict.fromkeys(steps)
        earlier = {each: [*self.before(each), *also.get(each, ())] for each in self.closure(wanted)}
        order = TopologicalSorter(earlier)
        try:
            order.prepare()
        except CycleError:
            yield from ([step] for step in reversed(wanted))
            return
        while ready := order.get_ready():
            if wave := [step for step in ready if step in wanted]:
                yield wave
            order.done(*ready)

    def mentions(self, step: Step) -> list[str]:
        """Every word of a step's commands that could be a path, made absolute."""
        if step not in self._mentions:
            paths = (path for line in step.commands for path in _paths_in(line, self.directory))
            self._mentions[step] = list(dict.fromkeys(map(self.host.to_local, paths)))
        return self._mentions[step]


def build_file_text(path: Path) -> str:
    """With a line break at its end."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise UnreadableGraph(f"{path}: {error.strerror}") from error
    if b"\0" in content:  # As a power cut leaves it.
        raise UnreadableGraph(f"{path} is damaged")
    return os.fsdecode(content) + "\n"


def shell_words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        return line.split()


def _paths_in(line: str, directory: str) -> Iterator[str]:
    words = shell_words(line)
    for before, word in zip(["", *words], words, strict=False):
        if before == "cd":
            directory = os.path.join(directory, word)
            continue
        for piece in {word, *re.split("[=,;]", word)}:
            piece = _OPERATORS.sub("", piece)
            if ("/" in piece or "." in piece) and not piece.startswith("-"):
                yield os.path.normpath(os.path.join(directory, piece))

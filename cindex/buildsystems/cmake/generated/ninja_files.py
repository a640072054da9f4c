"""Reading the build.ninja that CMake writes. It uses little of Ninja's language."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from cindex.buildsystems.cmake.generated.graph import (
    Graph,
    Kind,
    Step,
    UnreadableGraph,
    build_file_text,
)
from cindex.hosts import Host

_ESCAPE = re.compile(r"\$(?:([$ :])|\{([\w.-]+)\}|([\w-]+))")
_STATEMENT = re.compile(r"^([^\s#].*)\n((?: +.*\n)*)", re.MULTILINE)
_BINDING = re.compile(r"^ +(COMMAND|depfile) = (.*)$", re.MULTILINE)
# Stand for the escaped characters while a line is split at the plain ones.
_HIDDEN = {"$$": "\0", "$ ": "\1", "$:": "\2"}
_SHOWN = str.maketrans({"\0": "$$", "\1": "$ ", "\2": "$:"})


def read_ninja(directory: Path, host: Host) -> Graph:
    return Graph(str(directory), _Reader(directory, host).steps("build.ninja"), host)


def manifest_of(step: Step, log_directory: str) -> str:
    """A build file with this one step, and none of what it waits for."""

    def path(text: str) -> str:
        return re.sub(r"([$ :])", r"$\1", text)

    return (
        f"builddir = {path(log_directory)}\n"
        f"rule run\n  command = {step.commands[0].replace('$', '$$')}\n  restat = 1\n"
        f"build {' '.join(map(path, step.spelled_outputs))}: run\n"
    )


class _Reader:
    def __init__(self, directory: Path, host: Host) -> None:
        self._directory = directory
        self._variables: dict[str, str] = {}
        self._absolute = cache(
            lambda word: os.path.normpath(os.path.join(directory, host.to_local(self._path(word))))
        )

    def steps(self, name: str, includers: tuple[str, ...] = ()) -> Iterator[Step]:
        if name in includers:
            raise UnreadableGraph(f"{self._directory / name} includes itself")
        text = build_file_text(self._directory / name)
        for head, bindings in _STATEMENT.findall(text):
            keyword, _, rest = head.partition(" ")
            if keyword == "build":
                yield self._step(rest, dict(_BINDING.findall(bindings)))
            elif keyword in ("include", "subninja"):
                yield from self.steps(self._evaluate(rest), (*includers, name))
            elif rest.startswith("= "):
                self._variables[keyword] = self._evaluate(rest[2:])

    def _step(self, line: str, bindings: dict[str, str]) -> Step:
        if "$" in line:
            line = re.sub(r"\$[$ :]", lambda match: _HIDDEN[match[0]], line)
        made, _, needed = line.partition(":")
        needed, _, awaited = needed.partition(" || ")
        outputs = [word for word in made.split(" ") if word not in ("", "|")]
        rule, *inputs = [word for word in needed.split(" ") if word not in ("", "|")] or [""]
        if not outputs or not rule:
            raise UnreadableGraph(f"a Ninja file in {self._directory} has a broken `build` line")
        step = Step(
            _kind(rule),
            list(dict.fromkeys(map(self._absolute, outputs))),
            list(map(self._absolute, inputs)),
            list(map(self._absolute, filter(None, awaited.split(" ")))),
            target=self._path(outputs[0]),
        )
        if step.kind is Kind.CUSTOM:
            step.commands = [self._evaluate(bindings.get("COMMAND", ":"))]
            step.spelled_outputs = list(map(self._path, outputs))
            step.depfile = self._absolute(bindings["depfile"]) if "depfile" in bindings else None
            step.is_symbolic = bool(re.search(r"/CMakeFiles/[^/]+$|\.util$", step.outputs[0]))
        return step

    def _path(self, word: str) -> str:
        return self._evaluate(word.translate(_SHOWN))

    def _evaluate(self, text: str) -> str:
        return _ESCAPE.sub(lambda m: m[1] or self._variables.get(m[2] or m[3], ""), text)


def _kind(rule: str) -> Kind:
    if rule == "CUSTOM_COMMAND":
        return Kind.CUSTOM
    language, _, role = rule.partition("_")
    if role.startswith("COMPILER"):
        return Kind.COMPILE
    is_link = "LINKER" in role or (language == "CMAKE" and role.startswith("SYMLINK"))
    return Kind.LINK if is_link else Kind.GROUP

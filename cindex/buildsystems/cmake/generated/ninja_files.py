"""Reads build.ninja into a build graph. Only the subset of Ninja that CMake writes is supported."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from cindex.buildsystems.cmake.generated.build_graph import (
    BuildGraph,
    BuildStep,
    StepKind,
    UnreadableBuildFile,
    read_build_file,
)
from cindex.hosts import Host

_ESCAPE_OR_VARIABLE = re.compile(r"\$((?P<escaped>[$ :])|\{(?P<braced>[\w.-]+)\}|(?P<bare>[\w-]+))")
_STATEMENT = re.compile(r"^([^\s#].*)\n((?: +.*\n)*)", re.MULTILINE)
_BINDING = re.compile(r"^ +(COMMAND|depfile) = (.*)$", re.MULTILINE)
# The dummy output of a custom target is `CMakeFiles/NAME`, or `NAME.util` if CMake defines it.
_CUSTOM_TARGET_OUTPUT = re.compile(r"/CMakeFiles/[^/]+$|\.util$")
# Placeholders replace the escaped characters while a line is split at spaces and colons.
_PLACEHOLDERS = {"$$": "\0", "$ ": "\1", "$:": "\2"}
_RESTORE_ESCAPES = str.maketrans({"\0": "$$", "\1": "$ ", "\2": "$:"})


def read_ninja(directory: Path, host: Host) -> BuildGraph:
    return BuildGraph(str(directory), _NinjaParser(directory, host).parse("build.ninja"), host)


def single_step_manifest(step: BuildStep, log_directory: str) -> str:
    """The text of a Ninja file that runs one custom step, and none of its dependencies."""

    def escape(path: str) -> str:
        return re.sub(r"([$ :])", r"$\1", path)

    return (
        f"builddir = {escape(log_directory)}\n"
        f"rule run\n  command = {step.commands[0].replace('$', '$$')}\n  restat = 1\n"
        f"build {' '.join(map(escape, step.ninja_outputs))}: run\n"
    )


class _NinjaParser:
    def __init__(self, directory: Path, host: Host) -> None:
        self._directory = directory
        self._variables: dict[str, str] = {}
        self._absolute_path = cache(
            lambda raw: os.path.normpath(os.path.join(directory, host.to_local(self._path(raw))))
        )

    def parse(self, file_name: str, includers: tuple[str, ...] = ()) -> Iterator[BuildStep]:
        if file_name in includers:
            raise UnreadableBuildFile(f"{self._directory / file_name} includes itself")
        for line, bindings in _STATEMENT.findall(read_build_file(self._directory / file_name)):
            keyword, _, rest = line.partition(" ")
            if keyword == "build":
                yield self._parse_build_statement(rest, dict(_BINDING.findall(bindings)))
            elif keyword in ("include", "subninja"):
                yield from self.parse(self._evaluate(rest), (*includers, file_name))
            elif rest.startswith("= "):
                self._variables[keyword] = self._evaluate(rest[2:])

    def _parse_build_statement(self, line: str, bindings: dict[str, str]) -> BuildStep:
        """Parse `outputs | implicit: rule inputs | implicit || order-only`."""
        if "$" in line:
            line = re.sub(r"\$[$ :]", lambda match: _PLACEHOLDERS[match[0]], line)
        left, _, right = line.partition(":")
        right, _, order_only = right.partition(" || ")
        outputs = [token for token in left.split(" ") if token not in ("", "|")]
        rule, *inputs = [token for token in right.split(" ") if token not in ("", "|")] or [""]
        if not outputs or not rule:
            raise UnreadableBuildFile(f"a Ninja file in {self._directory} has a bad `build` line")
        step = BuildStep(
            _kind_of_rule(rule),
            outputs=list(dict.fromkeys(map(self._absolute_path, outputs))),
            inputs=list(map(self._absolute_path, inputs)),
            order_only_inputs=list(map(self._absolute_path, filter(None, order_only.split(" ")))),
            target=self._path(outputs[0]),
        )
        if step.kind is StepKind.CUSTOM:
            step.commands = [self._evaluate(bindings.get("COMMAND", ":"))]
            step.ninja_outputs = list(map(self._path, outputs))
            step.is_custom_target = bool(_CUSTOM_TARGET_OUTPUT.search(step.outputs[0]))
            if "depfile" in bindings:
                step.depfile = self._absolute_path(bindings["depfile"])
        return step

    def _path(self, token: str) -> str:
        return self._evaluate(token.translate(_RESTORE_ESCAPES))

    def _evaluate(self, text: str) -> str:
        return _ESCAPE_OR_VARIABLE.sub(
            lambda m: m["escaped"] or self._variables.get(m["braced"] or m["bare"], ""), text
        )


def _kind_of_rule(rule: str) -> StepKind:
    """CMake names its rules like `CXX_COMPILER__target` and `C_EXECUTABLE_LINKER__target`."""
    if rule == "CUSTOM_COMMAND":
        return StepKind.CUSTOM
    role = rule.partition("__")[0]
    if role.endswith("_COMPILER"):
        return StepKind.COMPILE
    is_link = "LINKER" in role or role.startswith("CMAKE_SYMLINK")
    return StepKind.LINK if is_link else StepKind.PHONY

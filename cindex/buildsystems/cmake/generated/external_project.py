"""Finds the ExternalProject_Add() projects in a build graph, with their directories and steps."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from cindex.buildsystems.cmake.generated.build_graph import (
    BuildGraph,
    BuildStep,
    StepKind,
    split_shell_line,
)
from cindex.buildsystems.include_scan import INCLUDED_SUFFIXES
from cindex.hosts import Host

_HEADER_AND_TEMPLATE_SUFFIXES = tuple(
    suffix + template
    for suffix in INCLUDED_SUFFIXES
    for template in ("", ".in", ".cmake", ".cmakein")
)
_TOUCH_STAMP = re.compile(r' -E touch (?:"[^"]*-|\S*-)(?:configure|build|install)"?(?= |$)')
_NO_OP = " -E echo_append"  # CMake's command for a step that is empty.


@dataclass(eq=False)
class ExternalProject:
    name: str
    stamp_prefix: str
    """Each step marks itself as done by creating the file `{stamp_prefix}-{step name}`."""
    steps: dict[str, BuildStep]
    """The steps by their names, such as "download", "patch" and "configure"."""
    source_dir: str
    binary_dir: str
    install_dir: str
    host: Host

    @property
    def stamp_directories(self) -> Sequence[Path]:
        """The stamps' directory and its parent. Multi-config builds keep scripts in the parent."""
        return Path(self.stamp_prefix).parents[:2]

    def commands_without_stamp(self, step_name: str) -> list[str]:
        """A step's commands without the stamp's `touch`, so the user's build reruns the step."""
        return [_TOUCH_STAMP.sub(_NO_OP, line) for line in self.steps[step_name].commands]

    def script(self, step_name: str) -> str:
        """A step's commands, followed by the text of the CMake scripts that they refer to.

        Such scripts hold the real commands (with LOG_*) or the -D options (with CMAKE_CACHE_ARGS).
        """
        commands = "\n".join(self.steps[step_name].commands)
        pattern = f"{self.name}-{step_name}-*.cmake"
        files = [path for directory in self.stamp_directories for path in directory.glob(pattern)]
        for argument in split_shell_line(commands):
            if argument.startswith("-C/") and argument.endswith(".cmake"):
                files.append(Path(self.host.to_local(argument.removeprefix("-C"))))
        if step_name == "configure":
            files += Path(self.install_dir).glob(f"tmp/{self.name}-cache*.cmake")
        contents = (os.fsdecode(path.read_bytes()) for path in files if path.is_file())
        return "\n".join([commands, *contents])

    @cached_property
    def build_scripts(self) -> str:
        """The scripts of the configure, build and install steps, as one text."""
        return "\n".join(map(self.script, ("configure", "build", "install"))).replace("\\ ", " ")

    def is_no_op(self, step: BuildStep) -> bool:
        return _NO_OP in step.commands[0]

    def may_edit_sources(self, step: BuildStep) -> bool:
        return step not in (self.steps["mkdir"], self.steps["download"]) and not self.is_no_op(step)

    def has_stamp(self, step_name: str) -> bool:
        return os.path.exists(f"{self.stamp_prefix}-{step_name}")

    def owns(self, path: str, roots: tuple[str, ...]) -> bool:
        """Whether a path is in one of the project's directories, or in one that its scripts name.

        `roots` are the checkout and the top build directory. Any project's script may mention them.
        So a root, or a path outside both, counts only if a script gives it as an install prefix.
        """
        ancestor = path
        while ancestor.startswith(tuple(f"{root}/" for root in roots)) and ancestor not in roots:
            is_own_directory = ancestor in (self.source_dir, self.binary_dir, self.install_dir)
            if is_own_directory or re.search(self._path_pattern(ancestor), self.build_scripts):
                return True
            ancestor = os.path.dirname(ancestor)
        prefix_option = rf'(?i)prefix\S*[= ]"?{self._path_pattern(ancestor)}'
        return bool(re.search(prefix_option, self.build_scripts))

    def _path_pattern(self, path: str) -> str:
        """A regular expression that matches this path, but not a path that continues after it."""
        return re.escape(self.host.to_remote(path)) + r"/?(?![\w./+-])"

    def headers(self) -> list[str]:
        """The headers and header templates in the source directory, outside hidden directories."""
        paths: list[str] = []
        for directory, subdirectories, names in os.walk(self.source_dir):
            subdirectories[:] = sorted(name for name in subdirectories if not name.startswith("."))
            paths += (f"{directory}/{name}" for name in sorted(names))
        return [path for path in paths if path.lower().endswith(_HEADER_AND_TEMPLATE_SUFFIXES)]


def find_external_projects(graph: BuildGraph) -> Iterator[ExternalProject]:
    """Recognise each project by its first step, whose stamp file is `NAME-mkdir`."""
    custom_steps = [step for step in graph.steps if step.kind is StepKind.CUSTOM]
    for mkdir_step in (step for step in custom_steps if step.outputs[0].endswith("-mkdir")):
        prefix = mkdir_step.outputs[0].removesuffix("-mkdir")
        steps = {
            output.removeprefix(f"{prefix}-"): step
            for step in custom_steps
            for output in step.outputs
            if output.startswith(f"{prefix}-")
        }
        directories = _created_directories(mkdir_step, graph.host)
        if len(directories) >= 3 and steps.keys() >= {"download", "configure", "build", "install"}:
            source, binary, install = directories[:3]
            name = os.path.basename(prefix)
            yield ExternalProject(name, prefix, steps, source, binary, install, graph.host)


def _created_directories(mkdir_step: BuildStep, host: Host) -> list[str]:
    """The directories in order, beginning with the source, binary and install directories.

    Older CMake creates them in the command itself, and newer CMake in a script.
    """
    pairs = list(pairwise(split_shell_line(" ".join(mkdir_step.commands))))
    directories = [value for option, value in pairs if option == "make_directory"]
    for script in (Path(host.to_local(value)) for option, value in pairs if option == "-P"):
        text = os.fsdecode(script.read_bytes()) if script.is_file() else ""
        directories += re.findall(r'^\s*(?:file\(MAKE_DIRECTORY )?"(/.*)"\)?$', text, re.MULTILINE)
    return [os.path.normpath(host.to_local(directory)) for directory in directories]

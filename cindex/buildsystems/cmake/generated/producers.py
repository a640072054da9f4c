"""Finds the build steps that write a header or a source, even where they do not declare it."""

import os
import re
from collections import defaultdict

from cindex.buildsystems.cmake.generated.build_graph import BuildStep, StepKind
from cindex.buildsystems.cmake.generated.job_runner import JobRunner
from cindex.buildsystems.include_scan import is_code_file

_STAMP_FILE = re.compile(r"/[^/.]+$|stamp|\.done$|\.txt$")  # First: a name with no extension.
_PATHS_PER_GIT_COMMAND = 500


class ProducerIndex:
    """Maps each generated file to the steps that write it, except those of ExternalProjects."""

    def __init__(self, runner: JobRunner, external_steps: set[BuildStep]) -> None:
        self._graph = graph = runner.graph
        self._external_steps = external_steps
        dependencies = graph.with_dependencies(graph.compile_steps)
        pre_compile_steps = list(filter(self.is_own_custom_step, dependencies))
        self.by_path: dict[str, list[BuildStep]] = defaultdict(list)
        for step in graph.steps:
            if self.is_own_custom_step(step):
                real_files = step.outputs[1:] if step.is_custom_target else step.outputs
                for output in real_files:
                    self.by_path[output].append(step)
            elif step.kind is StepKind.LINK:  # A POST_BUILD command may write code.
                for output in filter(is_code_file, step.outputs):
                    self.by_path[output].append(step)
        # A custom target often names the files that it writes only in its command, not as outputs.
        undeclared = [
            (path, step)
            for step in pre_compile_steps
            for path in graph.command_paths(step)
            if is_code_file(path) and runner.is_in_project(path)
            if path not in self.by_path and path not in step.inputs
        ]
        generated = _select_generated(runner, [path for path, _ in undeclared])
        for path, step in undeclared:
            if path in generated:
                self.by_path[path].append(step)
        self._code_producers = {
            step for path in filter(is_code_file, self.by_path) for step in self.by_path[path]
        }
        self.unknown_output_steps = list(filter(self.has_unknown_outputs, pre_compile_steps))
        """The steps that a full build runs before compiling, and that may write any header."""

    def has_unknown_outputs(self, step: BuildStep) -> bool:
        """Whether a step may write headers that neither its outputs nor its command name."""
        only_declares_stamps = all(map(_STAMP_FILE.search, step.outputs))
        return step not in self._code_producers and (step.is_custom_target or only_declares_stamps)

    def is_own_custom_step(self, step: BuildStep) -> bool:
        """Whether a step is a custom command or target that is not part of an external project."""
        return step.kind is StepKind.CUSTOM and step not in self._external_steps

    def prerequisites(self, step: BuildStep) -> list[BuildStep]:
        """The custom steps whose outputs a step reads. Order-only dependencies do not count."""
        paths = [*step.inputs, *self._graph.command_paths(step)]
        found: dict[BuildStep, None] = {}
        for path in paths:  # The list grows during the loop.
            producer = self._graph.step_by_output.get(path)
            if producer and producer is not step and producer not in found:
                found[producer] = None
                if producer.kind is StepKind.PHONY:
                    paths += producer.inputs
        return list(filter(self.is_own_custom_step, found))


def _select_generated(runner: JobRunner, paths: list[str]) -> set[str]:
    """The paths that look generated. Commands, such as a linter's, also name hand-written files.

    A file counts as generated if it is in a separate build directory, is a recorded output or
    undeclared input of a step that ran earlier, is absent or empty, or is ignored by git.
    """
    host, root = runner.context.host, runner.context.workspace.root
    recorded = {path for job in runner.history.records.values() for path in job.other_files}
    generated = {path for path in paths if path in recorded or not _has_content(path)}
    if (build := runner.build_directory.path) != root:
        generated.update(path for path in paths if path.startswith(f"{build}/"))
    undecided = sorted(set(paths) - generated)
    for start in range(0, len(undecided), _PATHS_PER_GIT_COMMAND):
        command = ["git", "-c", "core.quotePath=false", "check-ignore", "--"]
        command += undecided[start : start + _PATHS_PER_GIT_COMMAND]
        generated.update(map(host.to_local, host.probe(command, cwd=str(root)).output.splitlines()))
    return generated


def _has_content(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0

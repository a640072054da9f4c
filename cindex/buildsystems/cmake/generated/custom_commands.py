"""Runs the project's custom commands directly, without their order-only dependencies.

Asking the build tool for a generated file could first compile half of the project. A program that
a command runs is built first, unless it is "expensive", meaning hundreds of compile steps.
"""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from cindex.base.files import file_stamp, is_within
from cindex.base.snapshots import take_snapshot
from cindex.buildsystems.cmake.generated import code_generators
from cindex.buildsystems.cmake.generated.build_graph import BuildStep, StepKind
from cindex.buildsystems.cmake.generated.external_manager import ExternalProjectManager
from cindex.buildsystems.cmake.generated.external_project import ExternalProject
from cindex.buildsystems.cmake.generated.job_runner import JobRunner, StepFailed, StepTooExpensive
from cindex.buildsystems.cmake.generated.makefiles import read_depfile
from cindex.buildsystems.cmake.generated.producers import ProducerIndex
from cindex.buildsystems.include_scan import is_code_file
from cindex.scan.source_files import query_git

_LIBRARY_SUFFIX = re.compile(r"\.(so(\.\d+)*|a|dylib)$")


class CustomCommandRunner:
    def __init__(
        self,
        runner: JobRunner,
        producers: ProducerIndex,
        externals: ExternalProjectManager,
        with_included_files: Callable[[set[str]], set[str]],
    ) -> None:
        self.attempted: set[BuildStep] = set()
        """The steps that update() has dealt with or queued, including the up-to-date steps."""
        self.failures: dict[BuildStep, StepFailed] = {}
        self.speculative: set[BuildStep] = set()
        """The steps that were run only in case a failed step needed them."""
        self.wrapper_scripts = ExitStack()
        """Closing it removes the scripts that replace the programs of external projects."""
        self._runner = runner
        self._graph = runner.graph
        self._producers = producers
        self._externals = externals
        self._with_included_files = with_included_files
        self._program_failures: dict[str, StepFailed | None] = {}  # None means success.
        self._program_sources: dict[str, list[str]] = {}
        self._previous_code_files: dict[BuildStep, list[str]] = {}

    def update(self, wanted: Iterable[BuildStep]) -> None:
        """Run these steps and their prerequisites if they are stale. Each is attempted once."""
        steps = [step for step in dict.fromkeys(wanted) if step not in self.attempted]
        self.attempted.update(steps)
        prerequisites: dict[BuildStep, list[BuildStep]] = {}
        for step in steps:  # The list grows during the loop.
            can_run = step.kind is StepKind.CUSTOM and not self._needs_expensive_program(step)
            prerequisites[step] = self._producers.prerequisites(step) if can_run else []
            steps += (other for other in prerequisites[step] if other not in self.attempted)
            self.attempted.update(prerequisites[step])
        for batch in self._graph.parallel_batches(steps, prerequisites):
            stale = [step for step in batch if not self._check_up_to_date(step)]
            for step in stale:
                if failure := self._prepare(step, prerequisites[step]):
                    self.failures[step] = failure
            ready = [step for step in stale if step not in self.failures]
            if failures := self._runner.run_in_parallel("Generating", ready, self._run):
                tried: set[BuildStep | str] = {*self.attempted, *self._program_failures}
                for step, failure in failures.items():
                    self._retry_with_dependencies(step, failure, tried)

    def _needs_expensive_program(self, step: BuildStep) -> bool:
        graph, projects = self._graph, self._externals.projects
        return any(
            code_generators.is_absent(path)
            and code_generators.is_too_expensive(graph, projects, graph.step_by_output[path])
            for path in self._link_outputs(graph.command_paths(step))
        )

    def _check_up_to_date(self, step: BuildStep) -> bool:
        """Whether a step is up to date. Record one that has run elsewhere; forget a stale one."""
        history, job = self._runner.history, step.outputs[0]
        if job not in history.records and (
            self._is_built_by_user(step) or self._is_committed(step)
        ):
            history.add(job, step.commands, {}, self._files_to_watch(step, {}))
        if history.is_up_to_date(job, step.commands):
            return True
        # The record may be the only list of the step's undeclared outputs, so keep their names.
        if record := history.remove(job):
            self._previous_code_files[step] = list(filter(is_code_file, record.other_files))
        return False

    def _is_built_by_user(self, step: BuildStep) -> bool:
        if self._runner.build_directory.is_managed:
            return False
        # Configure often leaves an empty file in the place of a file that is generated later.
        return step.outputs_are_current() and any(map(os.path.getsize, step.outputs))

    def _is_committed(self, step: BuildStep) -> bool:
        """Whether git tracks a step's outputs, and no file of the step has been edited.

        Such a step may write a date or a path, so running it would show in `git status`.
        """
        workspace = self._runner.context.workspace

        def listed(paths: list[str], subcommand: str, *options: str) -> list[str]:
            command = ["--literal-pathspecs", subcommand, "-z", *options, "--", *paths]
            return query_git(workspace.root, *command) or []

        outputs, inputs = step.outputs, list(filter(workspace.contains, step.inputs))
        return (
            all(os.path.isfile(path) and os.path.getsize(path) for path in outputs)
            and len(listed(outputs, "ls-files")) == len(outputs)
            and not listed(inputs + outputs, "ls-files", "--modified")
            and not listed(inputs + outputs, "diff-index", "--cached", "--name-only", "HEAD")
        )

    def _prepare(self, step: BuildStep, prerequisites: list[BuildStep]) -> StepFailed | None:
        """Provide the programs that a step runs. Return the reason if the step cannot run."""
        # A step that is not custom is a link whose POST_BUILD command writes code: build it.
        is_custom = step.kind is StepKind.CUSTOM
        paths = self._graph.command_paths(step) if is_custom else step.outputs[:1]
        failure = next(filter(None, map(self.failures.get, prerequisites)), None)
        for path in paths:
            failure = failure or self._provide_once(path)
        if isinstance(failure, StepTooExpensive):
            # This record only watches the programs, so that cindex notices if the user builds them.
            job = f"{step.outputs[0]} (waiting)"
            self._runner.history.add(job, None, {}, self._link_outputs(paths))
        return failure

    def _provide_once(self, path: str) -> StepFailed | None:
        """Call _provide_program() at most once for a path. Return its failure, if it failed."""
        if path not in self._program_failures:
            self._program_failures[path] = None
            try:
                self._provide_program(path)
            except StepFailed as failure:
                self._program_failures[path] = failure
        return self._program_failures[path]

    def _provide_program(self, path: str) -> None:
        """If a path from a command is a program that the build makes, make it available."""
        graph, runner, externals = self._graph, self._runner, self._externals
        producer = graph.step_by_output.get(path)
        if producer and producer.kind is StepKind.LINK:
            code_generators.build_step(runner, externals.projects, producer, producer.name)
            steps = graph.with_dependencies([producer])
            sources = {step.inputs[0] for step in steps if step.kind is StepKind.COMPILE}
            self._program_sources[path] = list(self._with_included_files(sources))
        elif code_generators.is_absent(path) and (project := externals.owner_of(path)):
            externals.prepare_sources(project)
            if code_generators.is_absent(path):
                self._provide_external_program(project, path)

    def _provide_external_program(self, project: ExternalProject, path: str) -> None:
        if _LIBRARY_SUFFIX.search(path):
            raise StepTooExpensive(f"it needs a library of {project.name}, which is not built")
        is_declared = self._graph.step_by_output.get(path) in project.steps.values()
        is_in_bin = is_within(path, project.binary_dir) or os.path.dirname(path).endswith("/bin")
        if is_code_file(path) or not (is_declared or is_in_bin):
            return  # The path does not look like a program.
        self._program_sources[path] = project.headers()
        if program := code_generators.find_or_build(self._runner, project, os.path.basename(path)):
            script = code_generators.wrapper_script(path, self._graph.host.to_remote(program))
            self.wrapper_scripts.enter_context(script)
        else:
            self._externals.build_fully(project)

    def _run(self, step: BuildStep) -> None:
        graph, runner = self._graph, self._runner
        sources = [path for path in step.inputs if path not in graph.step_by_output]
        inputs = take_snapshot(path for path in sources if path not in self._program_sources)
        old_stamps = {path: file_stamp(path) for path in step.outputs + graph.command_paths(step)}
        # An output in the checkout may be committed, for users who do not have the generator.
        backups = {
            path: Path(path).read_bytes()
            for path in step.outputs
            if os.path.isfile(path) and not is_within(path, runner.build_directory.path)
        }
        try:
            for path in step.outputs:
                os.makedirs(os.path.dirname(path), exist_ok=True)
            if step.kind is StepKind.CUSTOM:  # _prepare() has already built a link step.
                runner.run_shell(step.name, step.commands)
        except BaseException:
            # Undo the writes, because make would take a half-written file for a finished one.
            for path in (path for path in step.outputs if file_stamp(path) != old_stamps[path]):
                with suppress(OSError):
                    if path in backups:
                        Path(path).write_bytes(backups[path])
                    else:
                        os.unlink(path)
            raise
        files = self._files_to_watch(step, old_stamps)
        runner.history.add(step.outputs[0], step.commands, inputs, files)

    def _retry_with_dependencies(
        self, step: BuildStep, failure: StepFailed, tried: set[BuildStep | str]
    ) -> None:
        """Retry a failed step after all its dependencies: it may use one without naming it.

        `tried` has the steps and programs that had been attempted when the step ran.
        """
        dependencies = self._graph.with_dependencies([step])
        custom_steps = list(filter(self._producers.is_own_custom_step, dependencies))
        untried = [other for other in custom_steps if other not in tried]
        unbuilt = [path for path in self._link_outputs(step.inputs) if path not in tried]
        self.update(untried)
        results = [self._provide_once(path) for path in unbuilt]
        results += map(self.failures.get, custom_steps)
        self.speculative.update(untried)
        if too_expensive := [result for result in results if isinstance(result, StepTooExpensive)]:
            self.failures[step] = too_expensive[0]
        elif untried or unbuilt:
            self.failures |= self._runner.run_in_parallel("Generating", [step], self._run)
        else:
            self.failures[step] = failure

    def _link_outputs(self, paths: Iterable[str]) -> list[str]:
        """The paths that are programs or libraries of the project."""
        steps = self._graph.step_by_output
        return [path for path in paths if path in steps and steps[path].kind is StepKind.LINK]

    def _files_to_watch(self, step: BuildStep, old_stamps: dict[str, str | None]) -> list[str]:
        """The files that a step reads or writes. For a built program, its sources instead."""

        def is_relevant(path: str) -> bool:
            """False for a log or a scratch file that the command wrote."""
            stamp = file_stamp(path)  # `old_stamps` is from before the step ran.
            is_input = stamp is not None and old_stamps.get(path, stamp) == stamp
            return is_input or is_code_file(path) or path in self._program_sources

        graph = self._graph
        in_project = filter(self._runner.is_in_project, graph.command_paths(step))
        named = list(filter(is_relevant, in_project))
        from_depfile = read_depfile(step.depfile, graph.directory)
        files = [*step.outputs, *map(graph.host.to_local, from_depfile)]
        if self._producers.has_unknown_outputs(step):
            files += self._previous_code_files.get(step, ())
        for path in (*step.inputs, *named):
            files += self._program_sources.get(path, [path])
        for path in named:
            if step.is_custom_target and path.endswith(".py"):
                files += map(str, Path(path).parent.glob("*.py"))  # It probably imports these.
        return [path for path in files if not os.path.isdir(path)]

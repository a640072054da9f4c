"""Alternates between scanning includes and generating files, since new headers include others."""

import os
from collections import defaultdict

from cindex.base.snapshots import take_snapshot
from cindex.buildsystems.cmake.generated.build_graph import BuildStep
from cindex.buildsystems.cmake.generated.custom_commands import CustomCommandRunner
from cindex.buildsystems.cmake.generated.external_manager import ExternalProjectManager
from cindex.buildsystems.cmake.generated.job_runner import JobRunner, StepFailed, StepTooExpensive
from cindex.buildsystems.cmake.generated.producers import ProducerIndex
from cindex.buildsystems.include_scan import IncludeFollower, IncludeScan, group_units
from cindex.model.commands import RawCommand

_NAMES_SHOWN = 4


class GenerationLoop:
    """Runs the producers (build steps that write files) that the units (compiled sources) need."""

    def __init__(
        self, runner: JobRunner, commands: list[RawCommand], header_commands: dict[str, list[str]]
    ) -> None:
        self._runner = runner
        self._commands = commands
        self._graph = runner.graph
        self._externals = externals = ExternalProjectManager(runner, header_commands)
        external_steps = {step for project in externals.projects for step in project.steps.values()}
        self._producers = producers = ProducerIndex(runner, external_steps)
        self._custom_commands = CustomCommandRunner(
            runner, producers, externals, self._with_included_files
        )
        system_directories = runner.configuration.record.system_include_directories
        self.include_follower = IncludeFollower(
            runner.is_in_project, self._will_be_generated, system_directories, runner.context.host
        )

    def run(self) -> list[str]:
        """Generate what can be generated. Return the paths at which headers are still missing."""
        runner, custom_commands, producers = self._runner, self._custom_commands, self._producers
        if not (producers.by_path or producers.unknown_output_steps or self._externals.projects):
            return []
        self._unit_groups = group_units(self._commands, runner.context.host)
        include_directories = list(
            dict.fromkeys(path for flags in self._unit_groups for path in flags.include_directories)
        )
        with custom_commands.wrapper_scripts:
            # A scan cannot find the steps with unknown outputs, so update those that ran before.
            steps, records = producers.unknown_output_steps, runner.history.records
            custom_commands.update(step for step in steps if step.outputs[0] in records)
            while True:
                scan = self.include_follower.scan(self._unit_groups)
                count_before = runner.command_count
                self._externals.prepare_used_projects(include_directories, scan)
                if runner.command_count > count_before:
                    continue  # A download or a patch has made the scan out of date.
                self._externals.install_needed_headers(scan)
                needed = [step for path in scan.files for step in producers.by_path.get(path, ())]
                untried = [step for step in needed if step not in custom_commands.attempted]
                custom_commands.update(untried)
                custom_commands.speculative.difference_update(needed)  # Report these if they fail.
                made_progress = untried or runner.command_count > count_before
                if not made_progress and not self._try_fallback(scan):
                    return scan.missing_paths()

    def report_failures(self) -> bool:
        """Warn about what could not be made. Return whether the next build should try again."""
        names_by_failure: dict[StepFailed, list[str]] = defaultdict(list)
        for project, failure in self._externals.failures.items():
            names_by_failure[failure].append(f"the headers of {project.name}")
        for step, failure in self._custom_commands.failures.items():
            if step not in self._custom_commands.speculative:
                names_by_failure[failure].append(step.name)
        for failure, names in names_by_failure.items():
            more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
            shown = ", ".join(names[:_NAMES_SHOWN])
            self._runner.context.report.warn(f"Could not make {shown}{more}: {failure}")
        return any(not isinstance(failure, StepTooExpensive) for failure in names_by_failure)

    def _try_fallback(self, scan: IncludeScan) -> bool:
        """Try a more expensive way to get the missing headers. Return False if none is left."""
        for step in self._custom_commands.failures:  # No fallback can replace a failed step.
            for name in [name for name in scan.missing if self._may_write(step, name)]:
                del scan.missing[name]
        if not scan.missing:
            return False
        return (
            self._externals.copy_missing_headers(scan)
            or self._run_unknown_output_steps(scan)
            or self._externals.build_one_without_headers()
        )

    def _run_unknown_output_steps(self, scan: IncludeScan) -> bool:
        """Run steps that may write a missing header, until one does. False if all were tried."""
        by_source = {source: step for step in self._graph.compile_steps for source in step.inputs}
        compile_steps = filter(None, map(by_source.get, scan.missing.values()))
        candidates = set(self._producers.unknown_output_steps) - self._custom_commands.attempted
        candidates.intersection_update(self._graph.with_dependencies(compile_steps))
        for step in self._graph.in_build_order(candidates):
            self._custom_commands.update([step])
            if new_headers := list(filter(os.path.isfile, scan.missing_paths())):
                if record := self._runner.history.records.get(step.outputs[0]):
                    record.other_files |= take_snapshot(new_headers)
                break
        return bool(candidates)

    def _may_write(self, step: BuildStep, header_name: str) -> bool:
        paths = (*step.outputs, *self._graph.command_paths(step))
        return any(path.endswith(f"/{header_name}") for path in paths)

    def _will_be_generated(self, path: str) -> bool:
        producers = self._producers.by_path.get(path, ())
        return any(step not in self._custom_commands.attempted for step in producers)

    def _with_included_files(self, sources: set[str]) -> set[str]:
        groups = {
            flags: list(sources.intersection(units))
            for flags, units in self._unit_groups.items()
            if not sources.isdisjoint(units)
        }
        return sources.union(self.include_follower.scan(groups).files)

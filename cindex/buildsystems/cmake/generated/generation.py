"""Rounds of finding what the units lack and making it, as a new header may include another."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from cindex.base.snapshots import take_snapshot
from cindex.buildsystems.cmake.generated.dependencies import Dependencies
from cindex.buildsystems.cmake.generated.graph import Graph, Step
from cindex.buildsystems.cmake.generated.includes import Reach, Scanner, group_by_search
from cindex.buildsystems.cmake.generated.jobs import Jobs, OutOfReach, StepFailed
from cindex.buildsystems.cmake.generated.makefiles import read_makefiles
from cindex.buildsystems.cmake.generated.makers import Makers
from cindex.buildsystems.cmake.generated.ninja_files import read_ninja
from cindex.buildsystems.cmake.generated.steps import Steps
from cindex.model.commands import RawCommand

_NAMES_SHOWN = 4


class Generation:
    def __init__(
        self, jobs: Jobs, commands: list[RawCommand], recipes: dict[str, list[str]]
    ) -> None:
        self._jobs = jobs
        self._commands = commands
        self._graph = _read_graph(jobs)
        self._dependencies = Dependencies(jobs, self._graph, recipes)
        of_externals = {s for each in self._dependencies.externals for s in each.steps.values()}
        self._makers = Makers(jobs, self._graph, of_externals)
        self._steps = Steps(jobs, self._graph, self._makers, self._dependencies, self._with_headers)
        system_directories, host = jobs.configuration.system_directories, jobs.context.host
        self.scanner = Scanner(jobs.is_in_project, self._is_promised, system_directories, host)
        self.sought: list[str] = []
        """Where the headers that are still missing would be found."""

    def run(self) -> bool:
        """Tell whether all went as well as it can."""
        opaque = list(filter(self._makers.is_opaque, self._makers.awaited))
        if not self._makers.by_path and not opaque and not self._dependencies.externals:
            return True
        self._groups = group_by_search(self._commands, self._jobs.context.host)
        directories = list(
            dict.fromkeys(each for search in self._groups for each in search.directories)
        )
        with self._steps:
            self._steps.bring_up_to_date(
                s for s in opaque if s.outputs[0] in self._jobs.ledger.entries
            )
            while True:
                reach, runs = self.scanner.scan(self._groups), self._jobs.runs
                self._dependencies.prepare_those_in_use(directories, reach)
                if self._jobs.runs > runs:
                    continue
                self._dependencies.install_those_wanted(reach)
                makers = (
                    step for path in reach.files for step in self._makers.by_path.get(path, ())
                )
                wanted = dict.fromkeys(makers)
                untried = [step for step in wanted if step not in self._steps.attempted]
                self._steps.bring_up_to_date(untried)
                self._steps.unasked.difference_update(wanted)
                if not untried and self._jobs.runs == runs and not self._go_further(reach, opaque):
                    break
        self.sought = [
            os.path.join(at, name) for name in reach.missing for at in reach.unresolved[name]
        ]
        return self._report()

    def _go_further(self, reach: Reach, opaque: list[Step]) -> bool:
        """Try costlier ways to the headers that are still missing. Tell whether one was tried."""
        for step in self._steps.failures:  # These have a known cause.
            for name in [name for name in reach.missing if self._would_make(step, name)]:
                del reach.missing[name]
        if not reach.missing:
            return False
        return (
            self._dependencies.copy_missing(reach)
            or self._run_opaque_steps(reach, opaque)
            or self._dependencies.build_one_as_last_resort()
        )

    def _run_opaque_steps(self, reach: Reach, opaque: list[Step]) -> bool:
        """Those that the real build runs before the units in need, until the headers appear."""
        units = filter(None, map(self._graph.compiler_of.get, reach.missing.values()))
        suspects = set(self._graph.closure(units)).intersection(opaque) - self._steps.attempted
        for step in (step for wave in self._graph.waves(suspects, {}) for step in wave):
            self._steps.bring_up_to_date([step])
            places = (
                os.path.join(at, name) for name in reach.missing for at in reach.unresolved[name]
            )
            if made := list(filter(os.path.isfile, places)):
                if entry := self._jobs.ledger.entries.get(step.outputs[0]):
                    entry["others"] |= take_snapshot(made)
                break
        return bool(suspects)

    def _would_make(self, step: Step, name: str) -> bool:
        paths = (*step.outputs, *self._graph.mentions(step))
        return any(path.endswith(f"/{name}") for path in paths)

    def _is_promised(self, path: str) -> bool:
        return any(step not in self._steps.attempted for step in self._makers.by_path.get(path, ()))

    def _with_headers(self, sources: list[str]) -> Iterable[str]:
        chosen = set(sources)
        groups = {search: [*chosen.intersection(units)] for search, units in self._groups.items()}
        return {
            *sources,
            *self.scanner.scan({key: each for key, each in groups.items() if each}).files,
        }

    def _report(self) -> bool:
        lost: dict[StepFailed, list[str]] = defaultdict(list)
        for external, failure in self._dependencies.failures.items():
            lost[failure].append(f"the headers of {external.name}")
        for step, failure in self._steps.failures.items():
            if step not in self._steps.unasked:
                lost[failure].append(step.name)
        for failure, names in lost.items():
            more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
            shown = ", ".join(names[:_NAMES_SHOWN])
            self._jobs.context.report.warn(f"Could not make {shown}{more}: {failure}")
        return all(isinstance(failure, OutOfReach) for failure in lost)


def _read_graph(jobs: Jobs) -> Graph:
    directory: Path = jobs.directory.path
    if "Ninja" in jobs.cache.get("CMAKE_GENERATOR", ""):
        return read_ninja(directory, jobs.context.host)
    return read_makefiles(
        directory, jobs.cache.get("CMAKE_MAKE_PROGRAM", "make"), jobs.context.host
    )

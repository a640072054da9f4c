"""Running the project's custom commands one by one, and none of what they merely wait for.

Asking the build tool for a generated file would not do: it may first compile half of the project.
"""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from cindex.base.files import file_stamp, is_within
from cindex.base.snapshots import take_snapshot
from cindex.buildsystems.cmake.generated import programs
from cindex.buildsystems.cmake.generated.dependencies import Dependencies
from cindex.buildsystems.cmake.generated.external import External
from cindex.buildsystems.cmake.generated.graph import Graph, Kind, Step
from cindex.buildsystems.cmake.generated.jobs import Jobs, OutOfReach, StepFailed
from cindex.buildsystems.cmake.generated.makefiles import read_depfile
from cindex.buildsystems.cmake.generated.makers import CODE, Makers

_LIBRARY = re.compile(r"\.(so(\.\d+)*|a|dylib)$")


class Steps(ExitStack):
    """Stand-ins for the programs of external projects last as long as this is entered."""

    def __init__(
        self,
        jobs: Jobs,
        graph: Graph,
        makers: Makers,
        dependencies: Dependencies,
        with_headers: Callable[[list[str]], Iterable[str]],
    ) -> None:
        super().__init__()
        self.attempted: set[Step] = set()
        self.failures: dict[Step, StepFailed] = {}
        self.unasked: set[Step] = set()
        """Those that were run only in case another needed them."""
        self._jobs = jobs
        self._graph = graph
        self._makers = makers
        self._dependencies = dependencies
        self._with_headers = with_headers
        self._programs: dict[str, StepFailed | None] = {}
        self._program_sources: dict[str, list[str]] = {}
        self._known_files: dict[Step, list[str]] = {}

    def bring_up_to_date(self, wanted: Iterable[Step]) -> None:
        steps = [step for step in dict.fromkeys(wanted) if step not in self.attempted]
        self.attempted.update(steps)
        reads: dict[Step, list[Step]] = {}
        for step in steps:
            can_run = step.kind is Kind.CUSTOM and not self._lacks_costly_program(step)
            reads[step] = self._makers.prerequisites(step) if can_run else []
            steps += (each for each in reads[step] if each not in self.attempted)
            self.attempted.update(reads[step])
        for wave in self._graph.waves(steps, reads):
            stale = [step for step in wave if self._is_stale(step)]
            ready = [step for step in stale if self._equip(step, reads[step])]
            failed = self._jobs.in_parallel("Generating", ready, self._run)
            for step, failure in failed.items():
                self._try_harder(step, failure)

    def _lacks_costly_program(self, step: Step) -> bool:
        graph, externals = self._graph, self._dependencies.externals
        absent = filter(programs.is_absent, self._built_ones(graph.mentions(step)))
        return any(programs.is_too_much(graph, externals, graph.maker[path]) for path in absent)

    def _is_stale(self, step: Step) -> bool:
        ledger, job = self._jobs.ledger, step.outputs[0]
        is_theirs = job not in ledger.entries and not self._jobs.directory.is_ours
        # An empty file is what configure leaves in the place of one that is yet to be made.
        if is_theirs and step.is_fresh() and any(map(os.path.getsize, step.outputs)):
            ledger.note(job, step.commands, {}, self._files_of(step, {}))
        is_stale = not ledger.is_current(job, step.commands)
        if is_stale:
            # Its undeclared outputs were hard to find, and will be the same ones again.
            self._known_files[step] = list(filter(CODE.search, ledger.files_of(job)))
            ledger.forget(job)
        return is_stale

    def _equip(self, step: Step, reads: list[Step]) -> bool:
        """Get the programs that its command runs, and tell whether it can go ahead."""
        paths = self._graph.mentions(step) if step.kind is Kind.CUSTOM else step.outputs[:1]
        obstacles = [self.failures.get(each) for each in reads]
        obstacle = next(filter(None, obstacles), None) or next(
            filter(None, map(self._provide, paths)), None
        )
        if obstacle:
            self.failures[step] = obstacle
        if isinstance(obstacle, OutOfReach):  # The user may yet build it.
            self._jobs.ledger.note(
                f"{step.outputs[0]} (waiting)", None, {}, self._built_ones(paths)
            )
        return not obstacle

    def _provide(self, path: str) -> StepFailed | None:
        if path not in self._programs:
            self._programs[path] = None
            try:
                self._make_program(path)
            except StepFailed as failure:
                self._programs[path] = failure
        return self._programs[path]

    def _make_program(self, path: str) -> None:
        maker = self._graph.maker.get(path)
        if maker and maker.kind is Kind.LINK:
            programs.build_in_project(
                self._jobs, self._graph, self._dependencies.externals, maker, maker.name
            )
            needed = self._graph.closure([maker])
            sources = [step.inputs[0] for step in needed if step.kind is Kind.COMPILE]
            self._program_sources[path] = list(self._with_headers(sources))
        elif programs.is_absent(path) and (external := self._dependencies.owner_of(path)):
            self._dependencies.prepare(external)
            if programs.is_absent(path) and _LIBRARY.search(path):
                raise OutOfReach(f"it takes a library of {external.name}, which is not built")
            if programs.is_absent(path) and self._is_program_of(external, path):
                self._program_sources[path] = external.headers()
                name = os.path.basename(path)
                if program := programs.program_of_external(self._jobs, external, name):
                    self.enter_context(
                        programs.standing_in(path, self._graph.host.to_remote(program))
                    )
                else:
                    self._dependencies.build_whole(external)

    def _is_program_of(self, external: External, path: str) -> bool:
        is_declared = self._graph.maker.get(path) in external.steps.values()
        is_placed = is_within(path, external.binary) or os.path.dirname(path).endswith("/bin")
        return (is_declared or is_placed) and not CODE.search(path)

    def _run(self, step: Step) -> None:
        sources = [path for path in step.inputs if path not in self._graph.maker]
        inputs = take_snapshot(path for path in sources if path not in self._program_sources)
        before = {path: file_stamp(path) for path in (*step.outputs, *self._graph.mentions(step))}
        # An output in the checkout may be tracked, for those who lack the generator.
        originals = {
            path: Path(path).read_bytes()
            for path in step.outputs
            if os.path.isfile(path) and not is_within(path, self._jobs.directory.path)
        }
        try:
            for path in step.outputs:
                os.makedirs(os.path.dirname(path), exist_ok=True)
            self._jobs.shell(step.name, step.commands if step.kind is Kind.CUSTOM else ())
        except BaseException:
            # make would take a half-written file for a finished one.
            for path in (path for path in step.outputs if file_stamp(path) != before[path]):
                with suppress(OSError):
                    if path in originals:
                        Path(path).write_bytes(originals[path])
                    else:
                        os.unlink(path)
            raise
        self._jobs.ledger.note(step.outputs[0], step.commands, inputs, self._files_of(step, before))

    def _try_harder(self, step: Step, failure: StepFailed) -> None:
        """It may use, without naming it, something that the real build would have made first."""
        earlier = [
            each for each in self._graph.closure([step]) if self._makers.is_projects_own(each)
        ]
        untried = [each for each in earlier if each not in self.attempted]
        unbuilt = [path for path in self._built_ones(step.inputs) if path not in self._programs]
        self.bring_up_to_date(untried)
        obstacles = [*map(self._provide, unbuilt), *map(self.failures.get, earlier)]
        self.unasked.update(untried)
        if too_far := next((each for each in obstacles if isinstance(each, OutOfReach)), None):
            self.failures[step] = too_far
        elif untried or unbuilt:
            self.failures |= self._jobs.in_parallel("Generating", [step], self._run)
        else:
            self.failures[step] = failure

    def _built_ones(self, paths: Iterable[str]) -> list[str]:
        makers = self._graph.maker
        return [path for path in paths if path in makers and makers[path].kind is Kind.LINK]

    def _files_of(self, step: Step, before: dict[str, str | None]) -> list[str]:
        """All that it is known to read or write. A program counts by its sources."""

        def matters(path: str) -> bool:
            """Not so a log or a scratch file, which the command itself wrote."""
            was_read = file_stamp(path) is not None and before.get(
                path, file_stamp(path)
            ) == file_stamp(path)
            return was_read or bool(CODE.search(path)) or path in self._program_sources

        named = list(filter(matters, filter(self._jobs.is_in_project, self._graph.mentions(step))))
        files = [
            *step.outputs,
            *map(self._graph.host.to_local, read_depfile(step.depfile, self._graph.directory)),
        ]
        files += self._known_files.get(step, ()) if self._makers.is_opaque(step) else ()
        for path in (*step.inputs, *named):
            files += self._program_sources.get(path, [path])
        for script in (Path(path) for path in named if path.endswith(".py") and step.is_symbolic):
            files += map(str, script.parent.glob("*.py"))  # What it probably imports.
        return [path for path in files if not os.path.isdir(path)]

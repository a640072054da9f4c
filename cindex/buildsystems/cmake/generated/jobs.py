"""Running the project's commands, and remembering which need not run again."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from threading import Lock
from typing import Any, TypeVar

from cindex.base.files import file_stamp, is_within, write_if_changed
from cindex.base.snapshots import FileSnapshot, fingerprint, first_changed, take_snapshot
from cindex.buildsystems.cmake.build_directory import read_cache
from cindex.buildsystems.cmake.configure import CMakeConfiguration
from cindex.context import Context
from cindex.deps import DependencyManager, redact

Item = TypeVar("Item")

_LINES_SHOWN = 6


class StepFailed(Exception):
    """The next build tries again."""


class OutOfReach(StepFailed):
    """It would take much of the real build. There is no use in trying again."""


class Ledger:
    """For each job that was done, what it ran and the files that it read and wrote."""

    def __init__(self, entries: dict[str, Any]) -> None:
        self.entries = entries
        self._in_use: set[str] = set()

    def is_current(self, job: str, commands: object) -> bool:
        self._in_use.add(job)
        entry = self.entries.get(job)
        if not entry or entry["commands"] != fingerprint(commands):
            return False
        return not first_changed(entry["inputs"]) and not first_changed(entry["others"])

    def note(self, job: str, commands: object, inputs: FileSnapshot, others: Iterable[str]) -> None:
        """`inputs` is from before the job ran, so that an edit made meanwhile is not lost."""
        self._in_use.add(job)
        files = take_snapshot(path for path in others if path not in inputs)
        self.entries[job] = {"commands": fingerprint(commands), "inputs": inputs, "others": files}

    def files_of(self, job: str) -> list[str]:
        return list(self.entries.get(job, {}).get("others", ()))

    def forget(self, job: str) -> None:
        self.entries.pop(job, None)

    def close(self) -> None:
        """Drop the jobs that nothing needs now, and accept what one job wrote over another's."""
        for job in self.entries.keys() - self._in_use:
            self.forget(job)
        for entry in self.entries.values():
            files = entry["others"]
            files |= take_snapshot([path for path in files if file_stamp(path) != files[path][0]])


class Jobs:
    def __init__(
        self,
        context: Context,
        configuration: CMakeConfiguration,
        dependency_manager: DependencyManager,
        ledger: Ledger,
    ) -> None:
        self.context = context
        self.configuration = configuration
        self.dependency_manager = dependency_manager
        self.ledger = ledger
        self.directory = configuration.directory
        self.cache = read_cache(self.directory.path)
        self.runs = 0
        self._is_cancelled = False
        self._lock = Lock()
        self._logged: set[str] = set()

    def is_in_project(self, path: str) -> bool:
        return self.context.workspace.contains(path) or is_within(path, self.directory.path)

    def shell(
        self, title: str, lines: Iterable[str], cwd: str | None = None, **variables: str
    ) -> None:
        for line in lines:
            self.run(title, ["/bin/sh", "-c", line], cwd, **variables)

    def run(
        self, title: str, arguments: Sequence[str], cwd: str | None = None, **variables: str
    ) -> None:
        if self._is_cancelled:
            raise StepFailed("it was interrupted")
        with self._lock:
            environment = self._environment | variables
            self.runs += 1
        finished = self.context.host.run(
            arguments, cwd=cwd or str(self.directory.path), environment=environment
        )
        name = re.sub(r"[^\w.-]", "_", title)[:100]
        log = self.context.workspace.logs / "generate" / f"{name}.log"
        output = redact(finished.output)
        with self._lock:
            earlier = log.read_bytes() if name in self._logged else b""
            self._logged.add(name)
            write_if_changed(
                log, earlier + os.fsencode(f"$ {redact(' '.join(arguments))}\n{output}")
            )
        if not finished.ok:
            last_lines = [line[:200] for line in output.splitlines() if line.strip()][
                -_LINES_SHOWN:
            ]
            shown = "".join(f"\n    {line}" for line in last_lines)
            raise StepFailed(f"its command exited with {finished.status}; the log is {log}{shown}")

    def build(self, title: str, directory: str, target: str) -> None:
        """Have the build tool make one target, with all that it depends on."""
        jobs = str(self.context.pool.jobs)
        self.run(
            title, [self.configuration.cmake, "--build", directory, "--target", target, "-j", jobs]
        )

    def in_parallel(
        self, title: str, items: list[Item], work: Callable[[Item], object]
    ) -> dict[Item, StepFailed]:
        """Work on each item, and return the failures."""
        failures: dict[Item, StepFailed] = {}
        threads = ThreadPoolExecutor(self.context.pool.jobs)
        try:
            with self.context.report.progress(title, len(items), "steps") as advance:
                for item, future in [(item, threads.submit(work, item)) for item in items]:
                    try:
                        future.result()
                    except StepFailed as failure:
                        failures[item] = failure
                    except OSError as error:
                        failures[item] = StepFailed(f"{error.filename}: {error.strerror}")
                    advance()
        except BaseException:
            self._is_cancelled = True
            raise
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        return failures

    @cached_property
    def _environment(self) -> dict[str, str]:
        # Generators would otherwise leave __pycache__ directories in the checkout.
        return self.configuration.environment() | {"PYTHONDONTWRITEBYTECODE": "1"}

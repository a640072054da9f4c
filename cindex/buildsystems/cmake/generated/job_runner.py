"""Runs the project's build commands on the toolchain's host, and logs their output."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from threading import Lock
from typing import TypeVar

from cindex.base.files import is_within, write_if_changed
from cindex.buildsystems.cmake.build_directory import read_cache
from cindex.buildsystems.cmake.configure import CMakeConfiguration
from cindex.buildsystems.cmake.generated.build_graph import BuildGraph
from cindex.buildsystems.cmake.generated.job_history import JobHistory
from cindex.buildsystems.cmake.generated.makefiles import read_makefiles
from cindex.buildsystems.cmake.generated.ninja_files import read_ninja
from cindex.context import Context
from cindex.deps import redact

Item = TypeVar("Item")

_OUTPUT_LINES_SHOWN = 6


class StepFailed(Exception):
    """A build step failed, or could not start. The next build tries it again."""


class StepTooExpensive(StepFailed):
    """A step needs a large part of the real build, so the next build does not try it again."""


class JobRunner:
    """Runs commands, and carries the state that the modules of this package share."""

    def __init__(
        self, context: Context, configuration: CMakeConfiguration, history: JobHistory
    ) -> None:
        self.context = context
        self.configuration = configuration
        self.dependency_manager = configuration.dependency_manager
        self.history = history
        self.build_directory = configuration.directory
        self.cmake = configuration.record.command.cmake
        self.cmake_cache = read_cache(self.build_directory.path)
        self.command_count = 0
        self._is_cancelled = False
        self._lock = Lock()
        self._started_logs: set[str] = set()

    @cached_property
    def graph(self) -> BuildGraph:
        """The steps of the configured build. Raises UnreadableBuildFile."""
        directory, host = self.build_directory.path, self.context.host
        if "Ninja" in self.cmake_cache.get("CMAKE_GENERATOR", ""):
            return read_ninja(directory, host)
        return read_makefiles(directory, self.cmake_cache.get("CMAKE_MAKE_PROGRAM", "make"), host)

    def is_in_project(self, path: str) -> bool:
        """Whether a path is in the checkout or in the build directory."""
        return self.context.workspace.contains(path) or is_within(path, self.build_directory.path)

    def run_shell(
        self, log_name: str, lines: Iterable[str], cwd: str | None = None, **variables: str
    ) -> None:
        for line in lines:
            self.run(log_name, ["/bin/sh", "-c", line], cwd, **variables)

    def run(
        self, log_name: str, arguments: Sequence[str], cwd: str | None = None, **variables: str
    ) -> None:
        """Run a command, by default in the build directory. Raise StepFailed if it fails."""
        if self._is_cancelled:
            raise StepFailed("it was interrupted")
        with self._lock:
            environment = self._environment | variables
            self.command_count += 1
        result = self.context.host.run(
            arguments, cwd=cwd or str(self.build_directory.path), environment=environment
        )
        log_name = re.sub(r"[^\w.-]", "_", log_name)[:100]
        log = self.context.workspace.logs / "generate" / f"{log_name}.log"
        output = redact(result.output)
        entry = os.fsencode(f"$ {redact(' '.join(arguments))}\n{output}")
        with self._lock:
            earlier_entries = log.read_bytes() if log_name in self._started_logs else b""
            self._started_logs.add(log_name)
            write_if_changed(log, earlier_entries + entry)
        if not result.ok:
            lines = [f"\n    {line[:200]}" for line in output.splitlines() if line.strip()]
            tail = "".join(lines[-_OUTPUT_LINES_SHOWN:])
            raise StepFailed(f"its command exited with {result.status}; the log is {log}{tail}")

    def build_target(self, log_name: str, directory: str, target: str) -> None:
        """Have the build tool build a target and everything that it depends on."""
        jobs = str(self.context.pool.jobs)
        self.run(log_name, [self.cmake, "--build", directory, "--target", target, "-j", jobs])

    def run_in_parallel(
        self, title: str, items: list[Item], work: Callable[[Item], object]
    ) -> dict[Item, StepFailed]:
        """Call `work` on each item in a thread, and return the failures."""
        failures: dict[Item, StepFailed] = {}
        threads = ThreadPoolExecutor(self.context.pool.jobs)
        try:
            with self.context.report.progress(title, len(items), "steps") as advance:
                futures = {item: threads.submit(work, item) for item in items}
                for item, future in futures.items():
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
        # Code generators would otherwise leave __pycache__ directories in the checkout.
        return self.configuration.build_environment() | {"PYTHONDONTWRITEBYTECODE": "1"}

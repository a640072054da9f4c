"""Runs programs as a user does, and measures their time and memory."""

import json
import os
import random
import statistics
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from resource import struct_rusage
from typing import Any, NamedTuple

import psutil

from cindex.scan.suffixes import SOURCE_SUFFIXES


class Cost(NamedTuple):
    wall: float
    cpu: float
    """CPU seconds, including those of child processes."""
    memory: float
    """The peak memory of all the processes together, in MB."""
    largest: float
    """The peak memory of the largest process, in MB."""
    parent_cpu: float
    """The CPU seconds of the parent process alone."""

    def __str__(self) -> str:
        times = f"{self.wall:8.2f} s wall {self.cpu:8.2f} s CPU"
        return f"{times} {self.memory:6.0f} MB in all {self.largest:6.0f} MB largest"


class ProcessMonitor:
    """Samples the memory of a process and its descendants."""

    def __init__(self, pid: int) -> None:
        self._process = psutil.Process(pid)
        self._peak_bytes, self._parent_cpu = 0, 0.0
        self._started, self._done = time.monotonic(), threading.Event()

    def __enter__(self) -> "ProcessMonitor":
        threading.Thread(target=self._sample, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._wall = time.monotonic() - self._started
        self._done.set()
        with suppress(psutil.Error):  # Complete if the process has ended, but is not yet reaped.
            self._parent_cpu = sum(self._process.cpu_times()[:2])

    def cost(self, usage: struct_rusage) -> Cost:
        largest = usage.ru_maxrss / 1024
        memory = max(largest, self._peak_bytes / 2**20)
        return Cost(self._wall, usage.ru_utime + usage.ru_stime, memory, largest, self._parent_cpu)

    def _sample(self) -> None:
        while not self._done.wait(0.5):
            with suppress(psutil.Error):
                processes = [self._process, *self._process.children(recursive=True)]
                total = sum(each.memory_info().rss for each in processes)
                self._peak_bytes = max(self._peak_bytes, total)


def cindex_command(root: Path, *arguments: str) -> list[str]:
    return [sys.executable, "-m", "cindex", "-C", str(root), *arguments]


def measure_cindex(root: Path, *arguments: str) -> Cost:
    return measure_program(cindex_command(root, *arguments))


def measure_program(command: list[str], stderr: int = subprocess.PIPE) -> Cost:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=stderr) as process:
        with ProcessMonitor(process.pid) as monitor:
            messages = process.stderr.read() if process.stderr else b""
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed:\n{messages.decode()}")
    return monitor.cost(usage)


def median_cost(root: Path, *arguments: str, runs: int = 9) -> Cost:
    costs = [measure_cindex(root, *arguments) for _ in range(runs)]
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def cindex_json(root: Path, *arguments: str) -> Any:
    command = cindex_command(root, *arguments, "--json")
    return json.loads(subprocess.run(command, capture_output=True).stdout)


def project_sources(root: Path) -> list[Path]:
    """Return the non-empty sources in the compilation database that belong to the checkout."""
    files = (Path(e["file"]) for e in json.loads((root / "compile_commands.json").read_bytes()))
    return [
        file
        for file in files
        if file.suffix in SOURCE_SUFFIXES
        and file.is_relative_to(root)
        and not file.is_relative_to(root / ".cindex")
        and file.is_file()
        and file.stat().st_size
    ]


def random_sources(root: Path, count: int, seed: int) -> list[Path]:
    """Return all the project's sources if it has fewer than `count`."""
    sources = project_sources(root)
    return random.Random(seed).sample(sources, min(count, len(sources)))

"""Running programs as a user does, and measuring them."""

import json
import os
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


class Cost(NamedTuple):
    wall: float
    cpu: float
    """In seconds, with that of its children."""
    memory: float
    """The peak of all its processes together, in MB."""
    largest: float
    """The peak of the largest one."""
    parent: float
    """The CPU seconds of the first process alone."""

    def __str__(self) -> str:
        times = f"{self.wall:8.2f} s wall {self.cpu:8.2f} s CPU"
        return f"{times} {self.memory:6.0f} MB in all {self.largest:6.0f} MB largest"


class Meter:
    """Samples the memory of a process and its descendants."""

    def __init__(self, pid: int) -> None:
        self._process, self._peak, self._own = psutil.Process(pid), 0, 0.0
        self._started, self._done = time.monotonic(), threading.Event()

    def __enter__(self) -> "Meter":
        threading.Thread(target=self._sample, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._wall = time.monotonic() - self._started
        self._done.set()

    def cost(self, usage: struct_rusage) -> Cost:
        largest = usage.ru_maxrss / 1024
        memory = max(largest, self._peak / 2**20)
        return Cost(self._wall, usage.ru_utime + usage.ru_stime, memory, largest, self._own)

    def _sample(self) -> None:
        while not self._done.wait(0.5):
            with suppress(psutil.Error):
                self._own = sum(self._process.cpu_times()[:2])
                family = [self._process, *self._process.children(recursive=True)]
                self._peak = max(self._peak, sum(each.memory_info().rss for each in family))


def command(root: Path, *arguments: str) -> list[str]:
    return [sys.executable, "-m", "cindex", "-C", str(root), *arguments]


def cost_of(root: Path, *arguments: str) -> Cost:
    return cost_of_program(command(root, *arguments))


def cost_of_program(words: list[str], stderr: int = subprocess.PIPE) -> Cost:
    with (
        subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=stderr) as process,
        Meter(process.pid) as meter,
    ):
        said = process.stderr.read() if process.stderr else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(words)} failed:\n{said.decode()}")
    return meter.cost(usage)


def median_cost(root: Path, *arguments: str, runs: int = 9) -> Cost:
    costs = [cost_of(root, *arguments) for _ in range(runs)]
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def answer(root: Path, *arguments: str) -> Any:
    return json.loads(
        subprocess.run(command(root, *arguments, "--json"), capture_output=True).stdout
    )


def sources(root: Path) -> list[Path]:
    """The checkout's own, among those of its database."""
    files = (Path(e["file"]) for e in json.loads((root / "compile_commands.json").read_bytes()))
    return [
        file
        for file in files
        if file.suffix in (".c", ".cc", ".cpp", ".cxx", ".cu")
        and file.is_relative_to(root)
        and not file.is_relative_to(root / ".cindex")
        and file.is_file()
        and file.stat().st_size
    ]

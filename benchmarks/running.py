"""Running cindex as a user does, and timing it."""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from resource import struct_rusage
from typing import Any, NamedTuple


class Cost(NamedTuple):
    wall: float
    cpu: float
    """In seconds, with that of its children."""
    memory: float
    """The peak of its largest process, in MB."""

    @classmethod
    def since(cls, started: float, usage: struct_rusage) -> "Cost":
        return cls(
            time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
        )

    def __str__(self) -> str:
        return f"{self.wall:8.2f} s wall {self.cpu:8.2f} s CPU {self.memory:6.0f} MB"


def command(root: Path, *arguments: str) -> list[str]:
    return [sys.executable, "-m", "cindex", "-C", str(root), *arguments]


def cost_of(root: Path, *arguments: str) -> Cost:
    started = time.monotonic()
    with subprocess.Popen(
        command(root, *arguments), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        said = process.stderr.read() if process.stderr else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"cindex {' '.join(arguments)} failed:\n{said.decode()}")
    return Cost.since(started, usage)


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
    ]

"""Starts a Dask cluster on 127.0.0.1 whose workers see no checkout, headers or compiler."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from cindex.libclang.locate import find_libclang

_DASK = [sys.executable, "-m", "dask"]
_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
_TOOLCHAIN = ("/usr/include", "/usr/lib/gcc", "/usr/local/include", "/usr/local/cuda")
_START_SECONDS = 120


class LoopbackCluster:
    """The workers run under bubblewrap, which puts an empty directory over each of `hidden`."""

    def __init__(self, directory: Path, hidden: Iterable[Path]) -> None:
        self.directory = directory
        builtin_headers = find_libclang().resource_directory / "include"
        self._hidden = {Path(each).resolve() for each in (*hidden, builtin_headers)}
        self._hidden |= {Path(each).resolve() for each in _TOOLCHAIN}
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._start("scheduler", [*_DASK, "scheduler", "--port", "0", *self._common_flags()], {})

    @property
    def address(self) -> str:
        deadline = time.monotonic() + _START_SECONDS
        while time.monotonic() < deadline and self.processes["scheduler"].poll() is None:
            with suppress(OSError, ValueError):
                return str(json.loads((self.directory / "scheduler.json").read_text())["address"])
            time.sleep(0.05)
        raise RuntimeError(self.log("scheduler"))

    def start_worker(self, name: str, environment: Mapping[str, str] = {}) -> None:
        sandbox = ["bwrap", "--dev-bind", "/", "/", "--die-with-parent"]
        for path in sorted(filter(os.path.isdir, self._hidden)):
            sandbox += ["--tmpfs", str(path)]
        flags = ["--name", name, "--nthreads", "1", "--no-nanny", *self._common_flags()]
        flags += ["--local-directory", str(self.directory / name)]
        self._start(name, [*sandbox, *_DASK, "worker", *flags], environment)

    def wait_for_worker(self, name: str) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while "Registered to" not in self.log(name):
            if time.monotonic() > deadline or self.processes[name].poll() is not None:
                raise RuntimeError(self.log(name))
            time.sleep(0.05)

    def log(self, name: str) -> str:
        return (self.directory / f"{name}.log").read_text()

    def process_tree(self, name: str) -> list[psutil.Process]:
        process = psutil.Process(self.processes[name].pid)
        return [process, *process.children(recursive=True)]

    def kill(self, name: str) -> None:
        for process in self.process_tree(name):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.processes.pop(name).wait()

    def close(self) -> None:
        for name in list(self.processes):
            self.kill(name)

    def _common_flags(self) -> list[str]:
        return [*_LOOPBACK, "--scheduler-file", str(self.directory / "scheduler.json")]

    def _start(self, name: str, command: list[str], environment: Mapping[str, str]) -> None:
        with (self.directory / f"{name}.log").open("wb") as log:
            self.processes[name] = subprocess.Popen(
                command,
                cwd=self.directory,
                env={**os.environ, **environment},
                stdout=log,
                stderr=log,
            )

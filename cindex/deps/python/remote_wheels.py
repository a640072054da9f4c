"""Wheels for a Python on the far side, which may have no pip and no network. Ours runs here."""

import os
import shlex
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from cindex.deps.model import Unavailable
from cindex.deps.python.wheels import Wheels
from cindex.hosts import LocalHost, ProcessResult
from cindex.toolchain.python import PythonProbeError, run_python_probe

_DESCRIBE = """
import os, platform, sysconfig
answer = {
    "version": "%d.%d.%d" % sys.version_info[:3],
    "machine": platform.machine(),
    "glibc": os.confstr("CS_GNU_LIBC_VERSION").split()[1],
    "packages": sysconfig.get_path("purelib"),
}
"""
_OLDER_PLATFORM_NAMES = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
_OLDEST_GLIBC = 5


class FarWheels(Wheels):
    def install(self, python: str, requirements: Sequence[str]) -> None:
        host = self._context.host
        packages = Path(host.to_local(self._describe(python)["packages"]))
        self._install(python, requirements, "--target", str(packages))
        for script in packages.glob("bin/*"):
            _move_script(script, Path(python).with_name(script.name), host.to_remote(python))

    def _pip_command(self, python: str, verb: str, options: list[str]) -> list[str]:
        return [sys.executable, "-m", "pip", *options, verb, *self._target]

    def _run(self, command: list[str], variables: dict[str, str]) -> ProcessResult:
        return LocalHost().run(command, cwd=str(self._directory), environment=variables)

    @cached_property
    def _target(self) -> list[str]:
        facts = self._describe(self._interpreter)
        names: list[str] = []
        for minor in range(int(facts["glibc"].split(".")[1]), _OLDEST_GLIBC - 1, -1):
            names += filter(None, (f"manylinux_2_{minor}", _OLDER_PLATFORM_NAMES.get(minor)))
        platforms = (f"--platform={name}_{facts['machine']}" for name in (*names, "linux"))
        return [f"--python-version={facts['version']}", *platforms]

    def _describe(self, python: str) -> dict[str, str]:
        try:
            return dict(run_python_probe(self._context.host, python, _DESCRIBE, isolated=True))
        except PythonProbeError as error:
            raise Unavailable(f"{python} does not say which wheels it takes: {error}") from error


def _move_script(script: Path, destination: Path, python: str) -> None:
    """pip has named our own interpreter in it. The new start reads as shell and as Python."""
    content = script.read_bytes()
    if content.startswith(b"#!") and os.fsencode(sys.executable) in content[:4096]:
        start = f"#!/bin/sh\n'''exec' {shlex.quote(python)} \"$0\" \"$@\"\n' '''\n"
        script.write_bytes(os.fsencode(start) + content.partition(b"\n")[2])
    script.replace(destination)

"""Installs wheels for a Python on a remote host, which may have neither pip nor a network.

pip runs on the local machine, and is told the remote interpreter's version and platform.
"""

import os
import shlex
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from cindex.deps.model import FetchError
from cindex.deps.python.wheels import WheelInstaller
from cindex.hosts import LocalHost, ProcessResult
from cindex.toolchain.python import PythonProbeError, run_python_probe

_PROBE_SCRIPT = """
import os, platform, sysconfig
answer = {
    "version": "%d.%d.%d" % sys.version_info[:3],
    "machine": platform.machine(),
    "glibc": os.confstr("CS_GNU_LIBC_VERSION").split()[1],
    "packages": sysconfig.get_path("purelib"),
}
"""
_LEGACY_TAGS_BY_GLIBC_MINOR = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
_OLDEST_GLIBC_MINOR = 5


class RemoteWheelInstaller(WheelInstaller):
    def install(self, python: str, requirements: Sequence[str], *pip_options: str) -> None:
        host = self._context.host
        packages = Path(host.to_local(self._probe(python)["packages"]))
        super().install(python, requirements, *pip_options, "--target", str(packages))
        for script in packages.glob("bin/*"):
            _move_script(script, Path(python).with_name(script.name), host.to_remote(python))

    def _pip(self, python: str, arguments: list[str], environment: dict[str, str]) -> ProcessResult:
        subcommand, *options = arguments
        command = [sys.executable, "-m", "pip", subcommand, *self._platform_options, *options]
        return LocalHost().run(command, cwd=str(self._wheel_cache), environment=environment)

    @cached_property
    def _platform_options(self) -> list[str]:
        """Gives pip the remote Python's version, and each manylinux tag that its glibc runs."""
        platform = self._probe(self._interpreter)
        tags: list[str] = []
        for minor in range(int(platform["glibc"].split(".")[1]), _OLDEST_GLIBC_MINOR - 1, -1):
            tags += filter(None, (f"manylinux_2_{minor}", _LEGACY_TAGS_BY_GLIBC_MINOR.get(minor)))
        options = (f"--platform={tag}_{platform['machine']}" for tag in (*tags, "linux"))
        return [f"--python-version={platform['version']}", *options]

    def _probe(self, python: str) -> dict[str, str]:
        try:
            return dict(run_python_probe(self._context.host, python, _PROBE_SCRIPT, isolated=True))
        except PythonProbeError as error:
            raise FetchError(f"cannot determine the platform of {python}: {error}") from error


def _move_script(script: Path, destination: Path, python: str) -> None:
    """Moves a script, and makes it run `python` if its `#!` line names cindex's interpreter."""
    content = script.read_bytes()
    if content.startswith(b"#!") and os.fsencode(sys.executable) in content[:4096]:
        # This header is valid both as shell code and as Python.
        header = f"#!/bin/sh\n'''exec' {shlex.quote(python)} \"$0\" \"$@\"\n' '''\n"
        script.write_bytes(os.fsencode(header) + content.partition(b"\n")[2])
    script.replace(destination)

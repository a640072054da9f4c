"""Fetches Python packages into the cache and installs them, using cindex's own pip.

Only wheels are accepted, because installing a source package would run its code.
"""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from cindex.context import Context
from cindex.deps import urls
from cindex.deps.fetcher import DependencyFetcher
from cindex.deps.model import FetchError
from cindex.deps.network import ServerUnreachableError
from cindex.hosts import ProcessResult

WHEEL_NAME = re.compile(r"\w[\w.+!-]*\.whl", re.ASCII)
_COMMON_OPTIONS = ("--no-input", "--disable-pip-version-check", "--only-binary=:all:")
# When pip is to use local wheels only, the user's configuration must not add sources or a target.
_LOCAL_OPTIONS = (*_COMMON_OPTIONS, "--isolated", "--no-index")
_NO_PIP_CONFIG = {"PIP_CONFIG_FILE": os.devnull}
_INSTALL_OPTIONS = (*_LOCAL_OPTIONS, "--ignore-installed", "--no-compile", "--no-warn-conflicts")


class WheelInstaller:
    def __init__(self, context: Context, fetcher: DependencyFetcher, interpreter: str) -> None:
        self._context = context
        self._fetcher = fetcher
        self._interpreter = interpreter
        self._wheel_cache = fetcher.cache.wheels

    def fetch(self, requirements: Sequence[str]) -> tuple[list[Path], dict[str, tuple[str, ...]]]:
        """Returns the cached wheels, and the failure reasons for each requirement without one."""
        with self._fetcher.cache.locked_scratch("wheels") as scratch:
            self._wheel_cache.mkdir(exist_ok=True)
            unmet = self._copy_local_wheels(list(requirements), scratch)
            reasons = ["neither the cache nor a mirror directory has a wheel for this Python"]
            for mirror in (*self._fetcher.mirrors.urls, None):  # None is the package index.
                if not unmet:
                    break
                try:
                    self._download(unmet, scratch, mirror)
                    unmet = []
                except FetchError as error:
                    reasons.append(urls.redact(f"{mirror or 'the package index'}: {error}"))
            wheels = [wheel for wheel in scratch.iterdir() if WHEEL_NAME.fullmatch(wheel.name)]
            cached = sorted(wheel.replace(self._wheel_cache / wheel.name) for wheel in wheels)
        return cached, dict.fromkeys(unmet, tuple(reasons))

    def install(self, python: str, requirements: Sequence[str], *pip_options: str) -> None:
        """Installs cached wheels into the environment of `python`."""
        options = [*pip_options, *_INSTALL_OPTIONS, "-f", str(self._wheel_cache)]
        finished = self._pip(python, ["install", *options, "--", *requirements], _NO_PIP_CONFIG)
        if not finished.ok:
            raise FetchError(_pip_error_message(finished.output))

    def _copy_local_wheels(self, requirements: list[str], scratch: Path) -> list[str]:
        """Searches the cache and the mirror directories. Returns the requirements still unmet."""
        mirrors = (*self._fetcher.mirrors.directories, self._fetcher.mirrors.checkout)
        found = {file.parent for each in mirrors for file in each.files if file.suffix == ".whl"}
        links = [f"--find-links={each}" for each in (self._wheel_cache, *sorted(found))]

        def try_copy(*batch: str) -> bool:
            arguments = ["download", *_LOCAL_OPTIONS, *links, "-d", str(scratch), "--", *batch]
            return self._pip(self._interpreter, arguments, _NO_PIP_CONFIG).ok

        if not requirements or try_copy(*requirements):
            return []
        if len(requirements) == 1:
            return requirements
        # pip stops at the first requirement that it cannot find, so try them one at a time.
        return [each for each in requirements if not try_copy(each)]

    def _download(self, requirements: list[str], scratch: Path, mirror: str | None) -> None:
        """Downloads from a mirror's file listing or, without a mirror, from the user's index."""
        network = self._fetcher.network
        options = [*_COMMON_OPTIONS, "--timeout", f"{network.connect_timeout:g}"]
        options += ["--retries", "0", "--no-index"] if mirror else ["--retries", "1"]
        options += ["-d", str(scratch), "--", *requirements]
        # The URL goes in the environment, so that `ps` does not show a password in it.
        environment = {"PIP_FIND_LINKS": mirror} if mirror else {}

        def run_pip() -> None:
            finished = self._pip(self._interpreter, ["download", *options], environment)
            if finished.ok:
                return
            if re.search("timed out|Failed to establish", finished.output):
                raise ServerUnreachableError(_pip_error_message(finished.output))
            raise FetchError(_pip_error_message(finished.output))

        # Failures are tracked by host name. pip chooses its own index, so this is a placeholder.
        network.run_with_retries(mirror or "pip://the-package-index", run_pip)

    def _pip(self, python: str, arguments: list[str], environment: dict[str, str]) -> ProcessResult:
        """Runs cindex's pip on behalf of `python`, which need not have pip itself."""
        command = [sys.executable, "-m", "pip", "--python", python, *arguments]
        return self._context.host.run(command, cwd=str(self._wheel_cache), environment=environment)


def _pip_error_message(output: str) -> str:
    lines = output.strip().splitlines() or ["pip failed"]
    errors = [line.removeprefix("ERROR: ") for line in lines if line.startswith("ERROR: ")]
    return urls.redact(errors[-1] if errors else lines[-1])

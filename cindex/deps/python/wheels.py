"""Getting Python packages into the cache as wheels, which unlike source packages run no code."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from cindex.context import Context
from cindex.deps import urls
from cindex.deps.fetcher import Fetcher
from cindex.deps.model import Unavailable
from cindex.deps.network import Unreachable
from cindex.hosts import ProcessResult

WHEEL_NAME = re.compile(r"\w[\w.+!-]*\.whl", re.ASCII)


class Wheels:
    def __init__(self, context: Context, fetcher: Fetcher, interpreter: str) -> None:
        self._context = context
        self._fetcher = fetcher
        self._interpreter = interpreter
        self._directory = fetcher.cache.wheels

    def obtain(self, requirements: Sequence[str]) -> tuple[list[Path], dict[str, tuple[str, ...]]]:
        """The wheels that meet the requirements, and for each that none meets, the reasons."""
        with self._fetcher.cache.working_on("wheels") as scratch:
            self._directory.mkdir(exist_ok=True)
            lacking = list(requirements)
            reasons = ["neither the cache nor a mirror directory has a wheel for this Python"]
            # pip gives up at the first that it cannot find, so after all at once it is one by one.
            for batch in (lacking, *([each] for each in lacking if len(lacking) > 1)):
                if lacking and self._download_locally(batch, scratch):
                    lacking = [each for each in lacking if each not in batch]
            for source in (*self._fetcher.mirrors.urls, None) if lacking else ():
                try:
                    self._download(lacking, scratch, source)
                    lacking = []
                    break
                except Unavailable as failure:
                    reasons.append(urls.redact(f"{source or 'the package index'}: {failure}"))
            wheels = [wheel for wheel in scratch.iterdir() if WHEEL_NAME.fullmatch(wheel.name)]
            kept = sorted(wheel.replace(self._directory / wheel.name) for wheel in wheels)
        return kept, dict.fromkeys(lacking, tuple(reasons))

    def install(self, python: str, requirements: Sequence[str]) -> None:
        self._install(python, requirements)

    def _install(self, python: str, requirements: Sequence[str], *place: str) -> None:
        options = [
            *place,
            "--ignore-installed",
            "--no-compile",
            "--no-warn-conflicts",
            "--no-index",
        ]
        finished = self._pip(
            python, "install", *options, "-f", str(self._directory), "--", *requirements, local=True
        )
        if not finished.ok:
            raise Unavailable(_complaint(finished.output))

    def _download_locally(self, requirements: list[str], scratch: Path) -> bool:
        mirrors = (*self._fetcher.mirrors.directories, self._fetcher.mirrors.checkout)
        directories = {
            file.parent for each in mirrors for file in each.files if file.suffix == ".whl"
        }
        links = [
            f"--find-links={directory}" for directory in (self._directory, *sorted(directories))
        ]
        arguments = ["download", "--no-index", *links, "-d", str(scratch), "--", *requirements]
        return self._pip(self._interpreter, *arguments, local=True).ok

    def _download(self, requirements: list[str], scratch: Path, mirror: str | None) -> None:
        """From a mirror's list of files, or from the index that the user's pip is set to."""
        network = self._fetcher.network
        patience = ["--timeout", f"{network.timeout:g}", "--retries", "0" if mirror else "1"]
        arguments = ["download", *patience, "-d", str(scratch), *["--no-index"] * bool(mirror)]

        def run() -> None:
            finished = self._pip(self._interpreter, *arguments, "--", *requirements, links=mirror)
            if not finished.ok:
                is_silent = re.search("timed out|Failed to establish", finished.output)
                raise (Unreachable if is_silent else Unavailable)(_complaint(finished.output))

        network.attempt(mirror or "pip://the-package-index", run)

    def _pip(
        self, python: str, verb: str, *arguments: str, local: bool = False, links: str | None = None
    ) -> ProcessResult:
        """Our own pip, acting for another interpreter, which need have none."""
        options = ["--no-input", "--disable-pip-version-check"]
        variables = {"PIP_FIND_LINKS": links} if links else {}  # Keeps a password out of `ps`.
        if local:  # The user's settings may name more places, or another target.
            options.append("--isolated")
            variables["PIP_CONFIG_FILE"] = os.devnull
        command = self._pip_command(python, verb, options)
        return self._run([*command, "--only-binary=:all:", *arguments], variables)

    def _pip_command(self, python: str, verb: str, options: list[str]) -> list[str]:
        return [sys.executable, "-m", "pip", "--python", python, *options, verb]

    def _run(self, command: list[str], variables: dict[str, str]) -> ProcessResult:
        return self._context.host.run(command, cwd=str(self._directory), environment=variables)


def _complaint(output: str) -> str:
    lines = output.strip().splitlines() or ["pip failed"]
    errors = [line.removeprefix("ERROR: ") for line in lines if line.startswith("ERROR: ")]
    return urls.redact((errors or lines)[-1])

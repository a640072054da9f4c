"""Runs Bazel commands, with the user's own server, output base and `.bazelrc`."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cindex.base.files import write_if_changed
from cindex.base.report import last_line
from cindex.buildsystems.protocol import BuildSystemUnusable, source_directory
from cindex.context import Context
from cindex.deps import redact

OFFLINE_FLAG = "--experimental_repository_disable_download"

_SEPARATOR = "\n-- cindex: messages --\n"
# `Host.run` merges stdout and stderr, which would put Bazel's progress lines inside its results.
# This script holds stderr back, and prints it last.
_STDERR_LAST = f'exec 3>&1; err=$("$@" 2>&1 >&3); s=$?; printf %s "{_SEPARATOR}$err"; exit $s'
_PLAIN_OUTPUT = ("--color=no", "--curses=no", "--noshow_progress")


@dataclass(frozen=True)
class BazelResult:
    ok: bool
    stdout: str
    stderr: str
    log: Path

    @property
    def error_summary(self) -> str:
        errors = re.findall(r"^(?:ERROR|FATAL): (.*)", self.stderr, re.MULTILINE)
        first = errors[0] if errors else last_line(self.stderr)
        if first.endswith(": "):  # A Starlark traceback follows, and ends with the cause.
            first += "".join(re.findall(r"^Error\b.*", self.stderr, re.MULTILINE)[:1])
        return f"{first or 'it gave no reason'} (see {self.log})"


class BazelClient:
    def __init__(self, context: Context, flags: Sequence[str]) -> None:
        self._context = context
        # Bazel fetches its own dependencies, but can honour --mirror directories and --offline.
        mirror_directories = (each for each in context.settings.mirror if each.startswith("/"))
        self.flags = [*flags, *(f"--distdir={directory}" for directory in mirror_directories)]
        if context.settings.offline:
            self.flags.append(OFFLINE_FLAG)

    def run(self, command: str, *arguments: str) -> BazelResult:
        host, workspace = self._context.host, self._context.workspace
        program = host.which("bazel") or host.which("bazelisk")
        if not program:
            raise BuildSystemUnusable(
                "This is a Bazel project, but there is no bazel or bazelisk on PATH.",
                "Install Bazelisk, which runs the release that the project asks for, "
                "or give a compilation database with --from FILE.",
            )
        command_line = [program, command, *_PLAIN_OUTPUT, *self.flags, *arguments]
        directory = str(source_directory(self._context))
        result = host.run(["sh", "-c", _STDERR_LAST, "sh", *command_line], cwd=directory)
        stdout, _, stderr = result.output.rpartition(_SEPARATOR)
        stderr = redact(stderr)
        log = workspace.logs / f"bazel-{command}.log"
        write_if_changed(log, os.fsencode(stderr))
        return BazelResult(result.ok, stdout, stderr, log)


def query_expression(patterns: Sequence[str]) -> str:
    """Combine target patterns into a query. As on the command line, a leading `-` subtracts."""
    expression = "set()"
    for pattern in patterns:
        quote = "'" if '"' in pattern else '"'
        operator = "-" if pattern.startswith("-") else "+"
        expression += f" {operator} {quote}{pattern.removeprefix('-')}{quote}"
    return expression

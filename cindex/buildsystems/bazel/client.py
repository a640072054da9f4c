"""Running Bazel, with the user's own server, output base and `.bazelrc`."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.files import write_if_changed
from cindex.base.report import last_line
from cindex.context import Context
from cindex.deps import redact

_DIVIDER = "\n-- cindex: messages --\n"
# A host gives both streams as one, and Bazel's progress lines would land inside its answer.
_MESSAGES_LAST = f'exec 3>&1; said=$("$@" 2>&1 >&3); s=$?; printf %s "{_DIVIDER}$said"; exit $s'
_PLAIN = ("--color=no", "--curses=no", "--noshow_progress")


@dataclass(frozen=True)
class Reply:
    ok: bool
    answer: str
    messages: str
    log: Path

    @property
    def complaint(self) -> str:
        errors = re.findall(r"^(?:ERROR|FATAL): (.*)", self.messages, re.MULTILINE)
        first = errors[0] if errors else last_line(self.messages)
        return f"{first or 'it gave no reason'} (see {self.log})"


class Bazel:
    def __init__(self, context: Context, flags: Sequence[str]) -> None:
        self._context = context
        self.flags = [*flags, *_supply_flags(context)]

    def run(self, command: str, *arguments: str) -> Reply:
        host, workspace = self._context.host, self._context.workspace
        program = host.which("bazel") or host.which("bazelisk")
        if not program:
            raise CindexError(
                "This is a Bazel project, but there is no bazel or bazelisk on PATH.",
                "Install Bazelisk, which runs the release that the project asks for, "
                "or give a compilation database with --from FILE.",
            )
        words = [program, command, *_PLAIN, *self.flags, *arguments]
        finished = host.run(["sh", "-c", _MESSAGES_LAST, "sh", *words], cwd=str(workspace.root))
        answer, _, messages = finished.output.rpartition(_DIVIDER)
        log = workspace.logs / f"bazel-{command}.log"
        write_if_changed(log, os.fsencode(messages := redact(messages)))
        return Reply(finished.ok, answer, messages, log)


def union_of(patterns: Sequence[str]) -> str:
    """Target patterns as one query expression. As on a command line, `-` takes away."""
    expression = "set()"
    for pattern in patterns:
        quote = "'" if '"' in pattern else '"'
        operator = "-" if pattern.startswith("-") else "+"
        expression += f" {operator} {quote}{pattern.removeprefix('-')}{quote}"
    return expression


def _supply_flags(context: Context) -> list[str]:
    """Bazel fetches its own dependencies, but can honour --mirror directories and --offline."""
    settings = context.settings
    flags = [f"--distdir={mirror}" for mirror in settings.mirror if mirror.startswith("/")]
    return flags + ["--experimental_repository_disable_download"] * settings.offline

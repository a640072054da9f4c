"""The messages that a refresh (a build in a child process) sends to the watcher, as JSON lines.

A watcher that was started before an upgrade reads them too, so the JSON keys must not change.
"""

from msgspec import Struct, field

from cindex.base.report import Reporter
from cindex.base.state_files import dump_json, parse_json


class InfoMessage(Struct, tag="info"):
    text: str = field(name="say")


class WarningMessage(Struct, tag="warning"):
    text: str = field(name="warn")


class SettingsLoaded(Struct, tag="settings"):
    build_dir_and_from_file: tuple[str | None, str | None] = field(name="places")  # -B, --from
    of_other_configurations: list[tuple[str | None, str | None]] = []


class IndexingStarted(Struct, tag="indexing"):
    commands: set[tuple[str, ...]]
    """Each distinct compiler command of the build, without its source file."""


class RefreshEnded(Struct, tag="ended"):
    summary: str | None = None
    """None if the index did not change."""
    error: str | None = None


RefreshMessage = InfoMessage | WarningMessage | SettingsLoaded | IndexingStarted | RefreshEnded


def send(message: RefreshMessage) -> None:
    print(dump_json(message).decode(), flush=True)


def parse_message(line: bytes) -> RefreshMessage:
    return parse_json(line, RefreshMessage)  # type: ignore[arg-type]


class ForwardingReporter(Reporter):
    """Reports through the watcher, which prints a warning once however many refreshes raise it."""

    def say(self, message: str) -> None:
        send(InfoMessage(message))

    def warn(self, message: str) -> None:
        send(WarningMessage(message))

"""Adds settings to a parser as flags, and turns parsed arguments into settings and a context."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from cindex.base.report import Reporter
from cindex.cli.checkout import find_workspace
from cindex.context import Context, open_context
from cindex.hosts.selection import REMOTE_SETTINGS
from cindex.workspace.settings import SETTING_SPECS
from cindex.workspace.settings_sources import SettingsSources

_ARGPARSE_KEYWORDS: dict[str, dict[str, Any]] = {
    "boolean": {"action": "store_true"},
    "number": {"type": int},
    "list": {"action": "append"},
    "table": {"action": "append"},
}


def add_setting_flags(parser: ArgumentParser, *names: str) -> None:
    """Adds the flags of these fields of `Settings`. A flag that is not given sets no attribute."""
    for name in names:
        spec = SETTING_SPECS[name]
        keywords = {"dest": name, "default": SUPPRESS, **_ARGPARSE_KEYWORDS.get(spec.kind, {})}
        if spec.metavar:
            keywords["metavar"] = spec.metavar
        parser.add_argument(*spec.flags, help=spec.help, **keywords)
        if spec.hidden_flags:
            parser.add_argument(*spec.hidden_flags, help=SUPPRESS, **keywords)
        if spec.off_flag:
            keywords["action"] = "store_false"
            parser.add_argument(spec.off_flag, help=f"undo {spec.flags[-1]}", **keywords)


def load_settings_sources(arguments: Namespace, report: Reporter) -> SettingsSources:
    flags = {name: value for name, value in vars(arguments).items() if name in SETTING_SPECS}
    if flags.keys() & REMOTE_SETTINGS:  # A newly named remote host replaces the remembered host.
        flags = dict.fromkeys(REMOTE_SETTINGS, "") | flags
    reset = getattr(arguments, "reset", False)
    return SettingsSources(find_workspace(arguments), flags, report, reset)


def open_command_context(
    arguments: Namespace, report: Reporter | None = None
) -> AbstractContextManager[Context]:
    report = report or Reporter()
    settings = load_settings_sources(arguments, report).settings
    return open_context(find_workspace(arguments), settings, report)


@contextmanager
def open_build_context(arguments: Namespace, report: Reporter) -> Iterator[Context]:
    """Opens a context while holding the writer lock, and saves the flags for later commands."""
    workspace = find_workspace(arguments)
    # Take the lock before reading the settings: the previous writer may save new flags.
    with workspace.writer_lock(report.say):
        sources = load_settings_sources(arguments, report)
        with open_context(workspace, sources.settings, report) as context, sources.remembering():
            yield context

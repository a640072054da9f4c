"""Adds settings to a parser as flags, and turns parsed arguments into settings and a context."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from contextlib import AbstractContextManager
from typing import Any

from cindex.base.report import Reporter
from cindex.cli.checkout import workspace_of
from cindex.context import Context, open_context
from cindex.hosts.selection import REMOTE_SETTINGS
from cindex.workspace.settings import OPTIONS
from cindex.workspace.settings_sources import SettingsSources

__all__ = ["add_settings", "context_of", "sources_of", "workspace_of"]

_ARGPARSE_KEYWORDS: dict[str, dict[str, Any]] = {
    "boolean": {"action": "store_true"},
    "number": {"type": int},
    "list": {"action": "append"},
    "table": {"action": "append"},
}


def add_settings(parser: ArgumentParser, *names: str) -> None:
    """Adds the flags of these fields of `Settings`. A flag that is not given sets no attribute."""
    for name in names:
        spec = OPTIONS[name]
        keywords = {"dest": name, "default": SUPPRESS, **_ARGPARSE_KEYWORDS.get(spec.kind, {})}
        if spec.metavar:
            keywords["metavar"] = spec.metavar
        parser.add_argument(*spec.flags, help=spec.help, **keywords)
        if spec.hidden_flag:
            parser.add_argument(spec.hidden_flag, help=SUPPRESS, **keywords)
        if spec.off_flag:
            keywords["action"] = "store_false"
            parser.add_argument(spec.off_flag, help=f"undo {spec.flags[-1]}", **keywords)


def sources_of(arguments: Namespace, report: Reporter) -> SettingsSources:
    flags = {name: value for name, value in vars(arguments).items() if name in OPTIONS}
    if flags.keys() & REMOTE_SETTINGS:  # A newly named remote host replaces the remembered host.
        flags = dict.fromkeys(REMOTE_SETTINGS, "") | flags
    reset = getattr(arguments, "reset", False)
    return SettingsSources(workspace_of(arguments), flags, report, reset)


def context_of(
    arguments: Namespace, report: Reporter | None = None
) -> AbstractContextManager[Context]:
    report = report or Reporter()
    return open_context(workspace_of(arguments), sources_of(arguments, report).settings, report)

"""Settings as flags, and the context that they give a command."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cindex.base.report import Reporter
from cindex.cli.checkout import workspace_of
from cindex.context import Context
from cindex.hosts.selection import REMOTE_SETTINGS, host_for
from cindex.libclang.locate import find_libclang
from cindex.libclang.pool import WorkerPool
from cindex.workspace.settings import OPTIONS
from cindex.workspace.settings_sources import SettingsSources

__all__ = ["add_settings", "context_of", "sources_of", "workspace_of"]

_BY_SHAPE: dict[str, dict[str, Any]] = {
    "switch": {"action": "store_true"},
    "number": {"type": int},
    "list": {"action": "append"},
    "table": {"action": "append"},
}


def add_settings(parser: ArgumentParser, *names: str) -> None:
    for name in names:
        option = OPTIONS[name]
        form = _BY_SHAPE.get(option.shape, {})
        if option.metavar:
            form = {**form, "metavar": option.metavar}
        parser.add_argument(*option.flags, dest=name, default=SUPPRESS, help=option.help, **form)


def sources_of(arguments: Namespace, report: Reporter) -> SettingsSources:
    given = {name: value for name, value in vars(arguments).items() if name in OPTIONS}
    if given.keys() & REMOTE_SETTINGS:  # One takes the place of whichever was named before.
        given = dict.fromkeys(REMOTE_SETTINGS, "") | given
    reset = getattr(arguments, "reset", False)
    return SettingsSources(workspace_of(arguments), given, report, reset)


@contextmanager
def context_of(arguments: Namespace, report: Reporter | None = None) -> Iterator[Context]:
    """On leaving it, for whatever reason, no process of ours is left."""
    report = report or Reporter()
    settings = sources_of(arguments, report).settings
    workspace = workspace_of(arguments)
    host = host_for(workspace, settings, report)
    libclang = find_libclang(settings.libclang)
    pool = WorkerPool(libclang, settings.jobs, settings.unit_timeout, settings.unit_memory)
    try:
        yield Context(workspace, settings, host, pool, report)
    finally:
        host.stop()
        pool.close()

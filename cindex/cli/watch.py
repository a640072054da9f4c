"""`cindex watch`."""

import os
import signal
from argparse import SUPPRESS, ArgumentParser, Namespace
from contextlib import suppress

from cindex.base.errors import CindexError
from cindex.base.processes import on_parent_exit
from cindex.base.report import Reporter
from cindex.cli.options import add_settings, context_of, sources_of, workspace_of
from cindex.services.watch.control import WatcherLock, running_watcher, stop_watcher
from cindex.services.watch.daemon import log_of, start_daemon
from cindex.services.watch.refresh import RoundReporter, run_round, tell
from cindex.workspace.settings import OPTIONS

_BUILD_SETTINGS = [name for name, option in OPTIONS.items() if option.remembered]


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "It takes the settings of the last build, and remembers new ones as a build does."
    )
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--daemon", action="store_true", help="run in the background")
    modes.add_argument("--stop", action="store_true", help="stop this checkout's watcher")
    modes.add_argument("--round", action="store_true", help=SUPPRESS)
    add_settings(parser, "poll", *_BUILD_SETTINGS)


def run(arguments: Namespace) -> int:
    workspace, report = workspace_of(arguments), Reporter()
    if arguments.round:
        _run_round(arguments)
    elif arguments.stop:
        report.say(
            "The watcher has stopped" if stop_watcher(workspace) else "No watcher is running"
        )
    else:
        _start(arguments, report)
    return 0


def _start(arguments: Namespace, report: Reporter) -> None:
    workspace, sources = workspace_of(arguments), sources_of(arguments, report)
    if vars(arguments).keys() & _BUILD_SETTINGS:
        _try_and_remember(arguments, report)
    if watcher := running_watcher(workspace):
        report.say(f"Watcher {watcher.pid} is watching {workspace.root} already")
    elif arguments.daemon:
        pid = start_daemon(workspace, ["--poll"] if sources.settings.poll else [])
        report.say(f"Watcher {pid} is watching {workspace.root}. Its log is {log_of(workspace)}")
    else:
        from cindex.services.watch.watcher import Watcher  # A round should not pay for watchdog.

        workspace.make_state_directory()
        post = WatcherLock(workspace)
        with post.held() as is_ours, context_of(arguments, report) as context:
            if is_ours:
                with suppress(KeyboardInterrupt):
                    Watcher(context, post).run()


def _try_and_remember(arguments: Namespace, report: Reporter) -> None:
    """New flags have to work before later rounds and builds go by them."""
    from cindex.services.build import read_entries

    with (
        workspace_of(arguments).writing(report.say),
        context_of(arguments, report) as context,
        sources_of(arguments, report).remembering(),
    ):
        read_entries(context)
    WatcherLock(context.workspace).request_round()


def _run_round(arguments: Namespace) -> None:
    on_parent_exit(lambda: os.kill(os.getpid(), signal.SIGTERM))
    try:
        with (
            workspace_of(arguments).writing(lambda _: None),
            context_of(arguments, RoundReporter()) as context,
        ):
            run_round(context)
    except (CindexError, OSError) as error:
        tell(error=str(error))

"""`cindex watch`: starts or stops the watcher, or runs one refresh (a build) as its child."""

import os
import signal
from argparse import SUPPRESS, ArgumentParser, Namespace
from contextlib import suppress

from cindex.base.errors import CindexError
from cindex.base.processes import on_parent_exit
from cindex.base.report import Reporter
from cindex.cli import options
from cindex.cli.checkout import find_workspace
from cindex.services.watch.control import WatcherFiles, running_watcher, stop_watcher
from cindex.services.watch.daemon import log_path, start_daemon
from cindex.services.watch.messages import ForwardingReporter, RefreshEnded, send
from cindex.services.watch.refresh import run_refresh
from cindex.workspace.settings import SETTING_SPECS

_REMEMBERED_SETTINGS = [name for name, spec in SETTING_SPECS.items() if spec.remembered]


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "The watcher uses the flags of the last build. New flags are remembered too."
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--daemon", action="store_true", help="run in the background")
    modes.add_argument("--stop", action="store_true", help="stop this checkout's watcher")
    # A watcher that was started before an upgrade passes this flag too, so its name must stay.
    modes.add_argument("--round", dest="refresh", action="store_true", help=SUPPRESS)
    options.add_setting_flags(parser, "poll", *_REMEMBERED_SETTINGS)


def run(arguments: Namespace) -> int:
    workspace, report = find_workspace(arguments), Reporter()
    if arguments.refresh:
        _refresh(arguments)
    elif arguments.stop:
        was_running = stop_watcher(workspace)
        report.say("The watcher has stopped" if was_running else "No watcher is running")
    else:
        _start(arguments, report)
    return 0


def _start(arguments: Namespace, report: Reporter) -> None:
    workspace = find_workspace(arguments)
    settings = options.load_settings_sources(arguments, report).settings
    if vars(arguments).keys() & _REMEMBERED_SETTINGS:
        _verify_and_remember_flags(arguments, report)
    if watcher := running_watcher(workspace):
        report.say(f"Watcher {watcher.pid} is watching {workspace.root} already")
    elif arguments.daemon:
        pid = start_daemon(workspace, ["--poll"] if settings.poll else [])
        report.say(f"Watcher {pid} is watching {workspace.root}. Its log is {log_path(workspace)}")
    else:
        _watch_in_foreground(arguments, report)


def _watch_in_foreground(arguments: Namespace, report: Reporter) -> None:
    from cindex.services.watch.watcher import Watcher  # A refresh need not import watchdog.

    workspace = find_workspace(arguments)
    workspace.make_state_directory()
    files = WatcherFiles(workspace)
    with files.locked() as is_acquired, options.open_command_context(arguments, report) as context:
        if is_acquired:
            with suppress(KeyboardInterrupt):
                Watcher(context, files).run()


def _verify_and_remember_flags(arguments: Namespace, report: Reporter) -> None:
    """Reads the compile commands with the new flags. The context forgets them if that fails."""
    from cindex.services.build import read_entries

    with options.open_build_context(arguments, report) as context:
        read_entries(context)
    WatcherFiles(context.workspace).request_refresh()


def _refresh(arguments: Namespace) -> None:
    on_parent_exit(lambda: os.kill(os.getpid(), signal.SIGTERM))
    try:
        with (
            find_workspace(arguments).writer_lock(say=lambda _: None),  # Waits silently.
            options.open_command_context(arguments, ForwardingReporter()) as context,
        ):
            run_refresh(context)
    except (CindexError, OSError) as error:
        send(RefreshEnded(error=str(error)))

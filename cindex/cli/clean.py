"""`cindex clean`."""

from argparse import ArgumentParser, Namespace

from cindex.base.report import Reporter
from cindex.cli.checkout import workspace_of
from cindex.services.clean import clean
from cindex.services.watch.control import stop_watcher


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "A build directory named with -B stays, and so does the cache of dependencies."


def run(arguments: Namespace) -> int:
    stop_watcher(workspace_of(arguments))
    clean(workspace_of(arguments), Reporter())
    return 0

"""`cindex clean`."""

from argparse import ArgumentParser, Namespace

from cindex.clean import clean
from cindex.cli.checkout import workspace_of
from cindex.report import Reporter
from cindex.watch.control import stop_watcher


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "A build folder named with -B stays, and so does the cache of dependencies."


def run(arguments: Namespace) -> int:
    stop_watcher(workspace_of(arguments))
    clean(workspace_of(arguments), Reporter())
    return 0

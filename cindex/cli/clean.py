"""`cindex clean`: stops the watcher, and removes what cindex wrote into the checkout."""

from argparse import ArgumentParser, Namespace

from cindex.base.report import Reporter
from cindex.cli.checkout import find_workspace
from cindex.services.clean import clean
from cindex.services.watch.control import stop_watcher


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "A build directory named with -B is kept, and so is the dependency cache."


def run(arguments: Namespace) -> int:
    workspace = find_workspace(arguments)
    stop_watcher(workspace)
    clean(workspace, Reporter())
    return 0

"""`cindex clean`."""

from argparse import ArgumentParser, Namespace

from cindex.clean import clean
from cindex.cli.checkout import workspace_of
from cindex.report import Reporter


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "A build folder named with -B stays, and so does the cache of dependencies."


def run(arguments: Namespace) -> int:
    clean(workspace_of(arguments), Reporter())
    return 0

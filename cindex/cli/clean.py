"""`cindex clean`: stops the watcher, and removes what cindex wrote into the checkout."""

from argparse import ArgumentParser, Namespace

from cindex.base.report import Reporter
from cindex.cli.checkout import find_workspace
from cindex.cli.options import open_command_context
from cindex.services.clean import clean, clean_configuration, has_other_configurations
from cindex.services.watch.control import stop_watcher


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "A build directory named with -B is kept. So are the dependency cache and cindex's "
        "extension for VS Code, which all checkouts share."
    )
    parser.add_argument("--config", metavar="NAME", help="remove only this configuration")


def run(arguments: Namespace) -> int:
    workspace = find_workspace(arguments)
    if arguments.config and has_other_configurations(workspace):
        report = Reporter()
        with workspace.writer_lock(report.say), open_command_context(arguments, report) as context:
            clean_configuration(context)
        return 0
    stop_watcher(workspace)
    clean(workspace, Reporter())
    return 0

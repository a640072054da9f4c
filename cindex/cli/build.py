"""`cindex build`: runs a build with the given and the remembered flags, and prints a summary."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from cindex.base.report import Reporter, pluralize
from cindex.cli.options import add_setting_flags, open_build_context
from cindex.cli.status import format_status
from cindex.context import Context
from cindex.services import build
from cindex.workspace.settings import SETTING_SPECS


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Flags are remembered, so a bare `cindex build` repeats the last one."
    parser.add_argument("source", nargs="?", metavar="SOURCE", help="the root of the checkout")
    add_build_settings(parser)


def add_build_settings(parser: ArgumentParser) -> None:
    add_setting_flags(parser, *(name for name in SETTING_SPECS if name != "poll"))
    parser.add_argument("--reset", action="store_true", help="forget the remembered flags")


def run(arguments: Namespace) -> int:
    return build_and_summarize(arguments, build.build)


def build_and_summarize(arguments: Namespace, work: Callable[[Context], build.BuildResult]) -> int:
    started = time.monotonic()
    with open_build_context(arguments, Reporter()) as context:
        outcome = work(context)
    elapsed = f"{time.monotonic() - started:.1f} s"
    say, status = context.report.say, outcome.status
    say(f"{context.workspace.database}: {pluralize(outcome.entries, 'source')}")
    if status is None:
        say(f"Done in {elapsed}. Omit --no-index to index too.")
        return 0
    say(format_status(status))
    say(f"Parsed {pluralize(status.parsed_last_run, 'unit')} in {elapsed}.")
    has_failures = status.with_errors > 0 or status.missing > 0
    if has_failures:
        say("Next: `cindex check` says what does not parse, and how to fix it.")
    else:
        say("Next: open the directory in an editor with clangd, or try `cindex search NAME`.")
    return 1 if context.settings.strict and has_failures else 0

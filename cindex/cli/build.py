"""`cindex build`: runs a build with the given and the remembered flags, and prints a summary."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from cindex.base.report import Reporter, pluralize
from cindex.cli.checkout import find_workspace
from cindex.cli.options import add_setting_flags, load_settings_sources, open_command_context
from cindex.cli.status import describe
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


def build_and_summarize(arguments: Namespace, build: Callable[[Context], build.BuildResult]) -> int:
    started, report = time.monotonic(), Reporter()
    with (
        # Take the lock before reading the settings: the previous writer may save new flags.
        find_workspace(arguments).writer_lock(report.say),
        open_command_context(arguments, report) as context,
        load_settings_sources(arguments, report).remembering(),
    ):
        outcome = build(context)
    say, status = context.report.say, outcome.status
    say(f"{context.workspace.database}: {pluralize(outcome.entries, 'source')}")
    if status is None:
        say(f"Done in {time.monotonic() - started:.1f} s. Omit --no-index to index too.")
        return 0
    say(describe(status))
    say(
        f"Parsed {pluralize(status.parsed_last_run, 'unit')} in {time.monotonic() - started:.1f} s."
    )
    has_failures = status.with_errors > 0 or status.missing > 0
    if has_failures:
        say("Next: `cindex check` says what does not parse, and how to fix it.")
    else:
        say("Next: open the directory in an editor with clangd, or try `cindex search NAME`.")
    return 1 if context.settings.strict and has_failures else 0

"""`cindex build`: runs a build with the given and the remembered flags, and prints a summary."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from cindex.base.report import Reporter, pluralize
from cindex.cli.options import add_setting_flags, open_build_context
from cindex.context import Context
from cindex.formats.reports import status_lines
from cindex.services import build
from cindex.services.configurations import built_configurations
from cindex.store.status import IndexStatus
from cindex.workspace.checkout import Workspace
from cindex.workspace.settings import SETTING_SPECS


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Flags are remembered, so a bare `cindex build` refreshes every configuration."
    parser.add_argument("source", nargs="?", metavar="SOURCE", help="the root of the checkout")
    add_build_settings(parser)


def add_build_settings(parser: ArgumentParser) -> None:
    add_setting_flags(parser, *(name for name in SETTING_SPECS if name != "poll"))
    summary = "add or refresh only this configuration, which has flags of its own"
    parser.add_argument("--config", metavar="NAME", help=summary)
    parser.add_argument("--reset", action="store_true", help="forget the remembered flags")


def run(arguments: Namespace) -> int:
    return build_and_summarize(arguments)


def build_and_summarize(arguments: Namespace, prepare: Callable[[], None] = lambda: None) -> int:
    """`prepare` runs before indexing, unless reading the build's commands has failed."""
    started = time.monotonic()
    with open_build_context(arguments, Reporter()) as context:
        build.check_cluster(context)
        inputs = build.read_configurations(context, _configurations(arguments, context.workspace))
        own_failure = inputs.failures.get(context.workspace.configuration)
        if own_failure and _has_configuration_flags(arguments):
            raise own_failure  # This also undoes the remembering of those flags.
        prepare()
        outcome = build.index_entries(context, inputs)
    elapsed = f"{time.monotonic() - started:.1f} s"
    say, status = context.report.say, outcome.status
    say(f"{context.workspace.database}: {pluralize(outcome.entries, 'source')}")
    if status is None:
        say(f"Done in {elapsed}. Omit --no-index to index too.")
    else:
        say("\n".join(status_lines(status)))
        say(f"Parsed {pluralize(status.parsed_last_run, 'unit')} in {elapsed}.")
    if error := inputs.error:
        raise error
    return 0 if status is None else _suggest_next_step(context, status, inputs)


def _configurations(arguments: Namespace, workspace: Workspace) -> list[str]:
    """The configurations to refresh. Without --config, flags are for the default one."""
    built = [] if arguments.config else built_configurations(workspace)
    if built and not _has_configuration_flags(arguments):
        return built
    return list(dict.fromkeys([workspace.configuration, *built]))


def _has_configuration_flags(arguments: Namespace) -> bool:
    given = (spec for name, spec in SETTING_SPECS.items() if name in arguments and name != "jobs")
    return any(spec.remembered and not spec.is_shared for spec in given)


def _suggest_next_step(context: Context, status: IndexStatus, inputs: build.BuildInputs) -> int:
    """Returns the exit status."""
    say = context.report.say
    for name in (c.name for c in status.configs if c.pending and c.name not in inputs.fresh):
        command = "cindex build" if name in inputs.saved else f"cindex build --config {name} FLAGS"
        say(f"The configuration {name} is out of date. `{command}` refreshes it.")
    has_failures = status.with_errors > 0 or status.missing > 0
    if has_failures or status.inferred_with_errors:
        say("Next: `cindex check` says what does not parse, and how to fix it.")
    else:
        say("Next: open the directory in an editor with clangd, or try `cindex search NAME`.")
    return 1 if context.settings.strict and has_failures else 0

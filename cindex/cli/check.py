"""`cindex check`: prints the files that do not parse, grouped by cause or in a format for CI."""

import json
from argparse import ArgumentParser, Namespace

from cindex.base.report import Reporter, pluralize
from cindex.cli.checkout import find_workspace
from cindex.cli.options import add_setting_flags, open_command_context
from cindex.model.facts import ParseError
from cindex.services.check import FailureGroup, group_by_cause
from cindex.services.check.diagnostics import find_diagnostics
from cindex.services.check.failures import (
    Failure,
    changed_since_indexed,
    commands_for,
    fresh_failures,
    stored_failures,
)
from cindex.services.check.sarif import sarif_log
from cindex.services.check.workflow_commands import WorkflowReporter, annotation
from cindex.store.database import Store
from cindex.store.status import IndexStatus, read_status
from cindex.workspace.checkout import Workspace

_MAX_FILES_SHOWN = 3
_MAX_GROUPS_SHOWN = 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="sources, headers or directories to parse now (default: what the last build found)",
    )
    parser.add_argument("--all", action="store_true", help="show every cause and name every file")
    parser.add_argument(
        "--format",
        choices=("text", "json", "sarif", "github"),
        default="text",
        help="sarif is for code scanning, and github prints annotations for GitHub Actions",
    )
    parser.add_argument(
        "--json", action="store_const", const="json", dest="format", help="same as --format json"
    )
    add_setting_flags(parser, "jobs")


def run(arguments: Namespace) -> int:
    workspace = find_workspace(arguments)
    report = WorkflowReporter() if arguments.format == "github" else Reporter()
    if arguments.files:
        with open_command_context(arguments, report) as context:
            commands = commands_for(context, arguments.files)
            failures = fresh_failures(context, commands)
        total, clean = len(commands), len(commands) - len(failures)
    else:
        failures, status = _read_last_build(workspace, report)
        total, clean = status.units, status.clean
    noun = "file" if arguments.files else "unit"
    if arguments.format == "sarif":
        print(json.dumps(sarif_log(find_diagnostics(workspace, failures)), indent=2))
    elif arguments.format == "github":
        for diagnostic in find_diagnostics(workspace, failures):
            print(annotation(diagnostic))
    elif arguments.format == "json":
        print(json.dumps(list(map(_as_json, group_by_cause(workspace, failures))), indent=2))
    else:
        groups = group_by_cause(workspace, failures)
        shown = groups if arguments.all else groups[:_MAX_GROUPS_SHOWN]
        for group in shown:
            print(_format_group(group, workspace, noun, arguments.all))
        if hidden := len(groups) - len(shown):
            print(f"and {pluralize(hidden, 'more cause')}, which --all shows")
        if arguments.files and total == 1 and failures and len(failures[0].errors) > 1:
            print("\n".join(_format_error(error, workspace) for error in failures[0].errors))
    summary = f"{clean:,} of {pluralize(total, noun)} clean"
    if inferred := sum(failure.is_inferred for failure in failures):
        summary += f"; {pluralize(inferred, 'inferred source')} with errors"
    report.say(summary)
    return 0 if inferred == len(failures) else 1  # An inferred source is not in the build.


def _read_last_build(workspace: Workspace, report: Reporter) -> tuple[list[Failure], IndexStatus]:
    """The failures and the counts that the index holds. Warns if the index is out of date."""
    with Store.reading(workspace) as store:
        status = read_status(store)
        if status.pending:
            report.warn(f"{pluralize(status.pending, 'unit')} not parsed yet: run `cindex build`")
        elif changed := next(changed_since_indexed(store), None):
            name = workspace.relative(changed)
            report.warn(f"{name} has changed since it was indexed: run `cindex build`")
        return list(stored_failures(store)), status


def _format_group(group: FailureGroup, workspace: Workspace, noun: str, in_full: bool) -> str:
    names = [workspace.relative(file) for file in group.files]
    if not in_full and len(names) > _MAX_FILES_SHOWN:
        names[_MAX_FILES_SHOWN:] = [f"and {len(names) - _MAX_FILES_SHOWN:,} more"]
    how_many = pluralize(len(group.files), "inferred source" if group.is_inferred else noun)
    lines = [f"{how_many}: {group.cause}"]
    lines += [_format_error(group.example, workspace)] if group.example else []
    return "\n  ".join([*lines, f"in: {', '.join(names)}", f"fix: {group.fix}\n"])


def _format_error(error: ParseError, workspace: Workspace) -> str:
    position = f"{workspace.relative(error.path)}:{error.line}:{error.column}"
    return f"{position if error.path else 'command line'}: {error.message}"


def _as_json(group: FailureGroup) -> dict[str, object]:
    keys = ("file", "line", "column", "message")
    return {
        "cause": group.cause,
        "fix": group.fix,
        "count": len(group.files),
        "files": group.files,
        "inferred": group.is_inferred,
        "example": group.example and dict(zip(keys, group.example, strict=True)),
    }

"""`cindex status`: prints what is indexed, and what the watcher is doing."""

import json
from argparse import ArgumentParser, Namespace

from cindex.api import IndexStatus, open_index
from cindex.base.report import pluralize
from cindex.cli.checkout import find_workspace
from cindex.services.watch.control import running_watcher, wait_until_idle


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--wait", action="store_true", help="first let the watcher catch up")


def run(arguments: Namespace) -> int:
    workspace = find_workspace(arguments)
    if arguments.wait:
        wait_until_idle(workspace)
    watcher = running_watcher(workspace)
    if watcher and not workspace.index.exists():
        status = IndexStatus()
    else:
        with open_index(workspace) as index:
            status = index.status()
    if watcher and watcher.is_busy:  # It may not have marked any unit as pending yet.
        status = status._replace(pending=status.pending or 1)
    if arguments.json:
        watching = {
            "watcher": watcher and watcher.pid,
            "watcher_state": watcher and watcher.state,
            "watcher_error": watcher and watcher.error,
        }
        print(json.dumps(status._asdict() | watching, indent=2))
        return 0
    print(describe(status))
    if watcher:
        print(f"Watcher {watcher.pid}: {watcher.state}")
    if watcher and watcher.error:
        print(f"Its last refresh failed: {watcher.error}")
    return 0


def describe(status: IndexStatus) -> str:
    others = {"with errors": status.with_errors, "missing": status.missing}
    parts = [f"{status.clean:,} clean", *(f"{n:,} {what}" for what, n in others.items() if n)]
    line = f"{pluralize(status.units, 'unit')}: {', '.join(parts)}"
    for what, number in (("inferred", status.inferred), ("pending", status.pending)):
        line += f"; {number:,} {what}" if number else ""
    facts = pluralize(status.symbols, "symbol"), pluralize(status.references, "reference")
    return f"{line}\n{', '.join(facts)}"

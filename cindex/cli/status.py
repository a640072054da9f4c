"""`cindex status`: prints what is indexed, and what the watcher (`cindex watch`) is doing."""

import json
from argparse import ArgumentParser, Namespace

from cindex.api import IndexStatus, NoIndex, open_snapshot
from cindex.base.report import pluralize
from cindex.buildsystems.last_choice import last_build_system
from cindex.cli.checkout import find_workspace
from cindex.formats.reports import status_lines
from cindex.services.watch.control import running_watcher, wait_until_idle


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--wait", action="store_true", help="first let the watcher catch up")


def run(arguments: Namespace) -> int:
    workspace = find_workspace(arguments)
    if arguments.wait:
        wait_until_idle(workspace)
    watcher = running_watcher(workspace)
    try:
        with open_snapshot(workspace) as index:
            status, changed = index.status(), [] if watcher else index.changed_files()
    except NoIndex:
        if not watcher:
            raise
        status, changed = IndexStatus(), []
    if watcher and watcher.is_busy:  # The watcher may not have marked any unit as pending yet.
        status = status._replace(pending=max(status.pending, 1))
    if arguments.json:
        extra = {
            "configs": [each._asdict() for each in status.configs],
            "changed_files": len(changed),
            "build_system": last_build_system(workspace),
            "watcher": watcher and watcher.pid,
            "watcher_state": watcher and watcher.state,
            "watcher_error": watcher and watcher.error,
        }
        print(json.dumps(status._asdict() | extra, indent=2))
        return 0
    print(*status_lines(status), sep="\n")
    if changed:
        files, example = pluralize(len(changed), "file"), workspace.relative(changed[0])
        print(f"{files} changed since the last build, such as {example}. Run `cindex build`.")
    if watcher:
        print(f"Watcher {watcher.pid}: {watcher.state}")
    if watcher and watcher.error:
        print(f"Its last refresh failed: {watcher.error}")
    return 0

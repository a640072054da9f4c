"""`cindex status`."""

import json
from argparse import ArgumentParser, Namespace

from cindex.cli.checkout import workspace_of
from cindex.index.status import Status, read_status
from cindex.index.store import Store
from cindex.report import count


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: Namespace) -> int:
    with Store.reading(workspace_of(arguments)) as store:
        status = read_status(store)
    print(json.dumps(status._asdict(), indent=2) if arguments.json else describe(status))
    return 0


def describe(status: Status) -> str:
    others = {"with errors": status.with_errors, "missing": status.missing}
    parts = [f"{status.clean:,} clean", *(f"{n:,} {what}" for what, n in others.items() if n)]
    line = f"{count(status.units, 'unit')}: {', '.join(parts)}"
    for what, number in (("inferred", status.inferred), ("pending", status.pending)):
        line += f"; {number:,} {what}" if number else ""
    return f"{line}\n{count(status.symbols, 'symbol')}, {count(status.references, 'reference')}"

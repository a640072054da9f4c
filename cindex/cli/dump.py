"""`cindex dump`."""

import json
import sys
from argparse import ArgumentParser, Namespace

import orjson

from cindex.cli.checkout import workspace_of
from cindex.query.dump import occurrences
from cindex.store.database import Store


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="accepted: the output is always JSON")


def run(arguments: Namespace) -> int:
    with Store.reading(workspace_of(arguments)) as store:
        sys.stdout.buffer.writelines(map(_line, occurrences(store)))
    return 0


def _line(occurrence: dict[str, object]) -> bytes:
    try:
        return orjson.dumps(occurrence, option=orjson.OPT_APPEND_NEWLINE)
    except TypeError:  # A path that is not UTF-8, which only the slower encoder can escape.
        return f"{json.dumps(occurrence)}\n".encode()

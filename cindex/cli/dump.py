"""`cindex dump`: prints every occurrence as a line of JSON."""

import json
import sys
from argparse import ArgumentParser, Namespace

import orjson

from cindex.api import open_snapshot
from cindex.cli.checkout import find_workspace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="no effect: the output is always JSON")


def run(arguments: Namespace) -> int:
    with open_snapshot(find_workspace(arguments)) as index:
        sys.stdout.buffer.writelines(map(_json_line, index.occurrences()))
    return 0


def _json_line(occurrence: dict[str, object]) -> bytes:
    try:
        return orjson.dumps(occurrence, option=orjson.OPT_APPEND_NEWLINE)
    except TypeError:  # A path that is not UTF-8, which only the slower encoder can escape.
        return f"{json.dumps(occurrence)}\n".encode()

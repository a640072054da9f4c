"""The commands that ask the index about a symbol or a file."""

import json
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import lru_cache

from cindex.api import Index, NothingFound, SymbolLocation, open_index, source_lines
from cindex.cli.checkout import find_workspace

_QUERIES = {
    "def": Index.definitions,
    "decl": Index.declarations,
    "refs": Index.references,
    "callers": Index.callers,
    "callees": Index.callees,
    "derived": Index.derived,
    "outline": Index.outline,
    "includers": Index.includers,
}
_DEFAULT_FORMAT = "{kind} {name}"
_FORMATS = {"refs": "{code}", "includers": "{code}", "callers": "{name}: {code}"}
_MAX_CODE_LENGTH = 200

_cached_lines = lru_cache(maxsize=1)(source_lines)  # Results are sorted by file.


def add_arguments(parser: ArgumentParser) -> None:
    command = parser.get_default("command")
    if command == "search":
        parser.add_argument("subject", metavar="TEXT", help="letters of a name, in order")
        summary = "at most N results (default: 30)"
        parser.add_argument("--limit", type=_limit, default=30, metavar="N", help=summary)
    elif command in ("outline", "includers"):
        parser.add_argument("subject", metavar="FILE", help="a path, or the end of one")
    else:
        forms = "a name, qualified or not; FILE:LINE:COLUMN; or the id of an earlier result"
        parser.add_argument("subject", metavar="NAME", help=forms)
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: Namespace) -> int:
    with open_index(find_workspace(arguments)) as index:
        if warning := index.staleness_warning():
            print(warning, file=sys.stderr)
        results = _query(index, arguments)
    if arguments.json:
        print(json.dumps([_as_json(result) for result in results]))
    else:
        template = _FORMATS.get(arguments.command, _DEFAULT_FORMAT)
        current_directory = os.path.join(os.getcwd(), "")
        sys.stdout.writelines(_as_text(each, template, current_directory) for each in results)
    return 0 if results else 1


def _query(index: Index, arguments: Namespace) -> list[SymbolLocation]:
    try:
        if arguments.command == "search":
            results = index.search(arguments.subject, arguments.limit)
        else:
            results = _QUERIES[arguments.command](index, arguments.subject)
    except NothingFound as reason:
        print(reason, file=sys.stderr)
        return []
    if not results:
        print("Nothing found.", file=sys.stderr)
    return results


def _as_json(result: SymbolLocation) -> dict[str, object]:
    return result._asdict() | {"range": result.range._asdict() if result.range else None}


def _as_text(result: SymbolLocation, template: str, current_directory: str) -> str:
    code = ""
    if "{code}" in template:
        line = b"".join(_cached_lines(result.file)[result.line - 1 : result.line])
        code = line.strip().decode(errors="replace")[:_MAX_CODE_LENGTH]
    text = template.format(name=result.name, kind=result.kind, code=code)
    return f"{result.file.removeprefix(current_directory)}:{result.line}:{result.column}: {text}\n"


def _limit(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) <= 10**6):
        raise ArgumentTypeError("give a number from 1 to 1000000")
    return int(text)

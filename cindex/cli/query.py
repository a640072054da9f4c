"""The commands that ask the index about a symbol or a file."""

import json
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import lru_cache

from cindex.cli.checkout import workspace_of
from cindex.query import locations
from cindex.query.files import NothingFound, SymbolLocation, source_lines
from cindex.query.search import search
from cindex.services.watch.control import running_watcher
from cindex.store.database import Store

_QUERIES = {
    "def": locations.definitions,
    "decl": locations.declarations,
    "refs": locations.references,
    "callers": locations.callers,
    "callees": locations.callees,
    "derived": locations.derived,
    "outline": locations.outline,
    "includers": locations.includers,
}
_FORMS = {"refs": "{code}", "includers": "{code}", "callers": "{name}: {code}"}
_LONGEST_CODE = 200


def add_arguments(parser: ArgumentParser) -> None:
    command = parser.get_default("command")
    if command == "search":
        parser.add_argument("subject", metavar="TEXT", help="letters of a name, in order")
        parser.add_argument(
            "--limit", type=_limit, default=30, metavar="N", help="the most answers (default: 30)"
        )
    elif command in ("outline", "includers"):
        parser.add_argument("subject", metavar="FILE", help="a path, or its end")
    else:
        parser.add_argument(
            "subject", metavar="NAME", help="a name, qualified or not, or FILE:LINE:COLUMN"
        )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: Namespace) -> int:
    with Store.reading(workspace_of(arguments)) as store:
        if pending := store.pending_units:
            print(f"Units still to be parsed: {pending:,}. Answers may be old.", file=sys.stderr)
        elif (watcher := running_watcher(store.workspace)) and watcher.is_busy:
            print("The watcher has work pending. Answers may be old.", file=sys.stderr)
        answers = _ask(store, arguments)
    if arguments.json:
        print(json.dumps([answer._asdict() for answer in answers]))
    else:
        form, here = _FORMS.get(arguments.command, "{kind} {name}"), os.path.join(os.getcwd(), "")
        sys.stdout.writelines(_line(answer, form, here) for answer in answers)
    return 0 if answers else 1


def _ask(store: Store, arguments: Namespace) -> list[SymbolLocation]:
    try:
        if arguments.command == "search":
            answers = search(store, arguments.subject, arguments.limit)
        else:
            answers = _QUERIES[arguments.command](store, arguments.subject)
    except NothingFound as reason:
        print(reason, file=sys.stderr)
        return []
    if not answers:
        print("Nothing found.", file=sys.stderr)
    return answers


def _line(answer: SymbolLocation, form: str, here: str) -> str:
    code = b"".join(_lines(answer.file)[answer.line - 1 : answer.line]) if "code" in form else b""
    shown = code.strip().decode(errors="replace")[:_LONGEST_CODE]
    text = form.format(name=answer.name, kind=answer.kind, code=shown)
    return f"{answer.file.removeprefix(here)}:{answer.line}:{answer.column}: {text}\n"


_lines = lru_cache(maxsize=1)(source_lines)  # Answers come sorted by file.


def _limit(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) <= 10**6):
        raise ArgumentTypeError("give a number from 1 to 1000000")
    return int(text)

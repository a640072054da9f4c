"""The commands that ask the index about a symbol or a file."""

import json
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache

from cindex.api import Index, NothingFound, OperatorStep, SymbolLocation, open_index, source_lines
from cindex.cli.checkout import find_workspace

_QUERIES: dict[str, Callable[..., list[SymbolLocation]]] = {
    "def": Index.definitions,
    "decl": Index.declarations,
    "refs": Index.references,
    "callers": Index.callers,
    "callees": Index.callees,
    "derived": Index.derived,
    "search": Index.search,
    "outline": Index.outline,
    "includers": Index.includers,
}
_QUERY_OPTIONS = ("limit", "direct", "text")  # Each is a flag and a parameter of some queries.
# The answers to these could grow if the code that mentions the name were indexed.
_QUERIES_OF_USES = ("def", "decl", "refs", "callers", "derived")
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
    if command in ("callers", "callees"):
        summary = "leave out the calls that only virtual dispatch may make"
        parser.add_argument("--direct", action="store_true", help=summary)
    elif command == "refs":
        summary = "add the places where the name is written in code that is not indexed"
        parser.add_argument("--text", action="store_true", help=summary)
    parser.add_argument("--config", metavar="NAME", help="only the results of this configuration")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: Namespace) -> int:
    with open_index(find_workspace(arguments), arguments.config) as index:
        results = _query(index, arguments)
        has_configs = not arguments.config and len(index.configurations()) > 1
        if warnings := list(filter(None, _warnings(index, arguments, results))):
            print(*warnings, file=sys.stderr)
    if arguments.json:
        print(json.dumps([as_json(result) for result in results]))
    else:
        template = _FORMATS.get(arguments.command, _DEFAULT_FORMAT)
        current_directory = os.path.join(os.getcwd(), "")
        lines = (_as_text(each, template, current_directory, has_configs) for each in results)
        sys.stdout.writelines(lines)
    return 0 if results else 1


def _query(index: Index, arguments: Namespace) -> list[SymbolLocation]:
    options = {name: value for name, value in vars(arguments).items() if name in _QUERY_OPTIONS}
    try:
        results = _QUERIES[arguments.command](index, arguments.subject, **options)
    except NothingFound as reason:
        print(reason, file=sys.stderr)
        return []
    if not results:
        print("Nothing found.", file=sys.stderr)
    return results


def _warnings(
    index: Index, arguments: Namespace, results: list[SymbolLocation]
) -> Iterator[str | None]:
    """What the answer may lack."""
    yield index.staleness_warning()
    is_about_uses = arguments.command in ("refs", "callers")
    if not results or (is_about_uses and any(each.language == "python" for each in results)):
        yield index.unread_file_warning()
    with suppress(NothingFound):
        if arguments.command == "callers" and not results:
            yield index.pointer_call_warning(arguments.subject)
        if arguments.command in _QUERIES_OF_USES and not getattr(arguments, "text", False):
            yield index.unindexed_code_warning(arguments.subject)
        if arguments.command in _QUERIES_OF_USES:
            yield index.namesake_warning(arguments.subject)


def as_json(result: SymbolLocation | OperatorStep) -> dict[str, object]:
    return result._asdict() | {"range": result.range._asdict() if result.range else None}


def _as_text(
    result: SymbolLocation, template: str, current_directory: str, has_configs: bool
) -> str:
    code = ""
    if "{code}" in template:
        line = b"".join(_cached_lines(result.file)[result.line - 1 : result.line])
        code = line.strip().decode(errors="replace")[:_MAX_CODE_LENGTH]
    text = template.format(name=result.name, kind=result.kind, code=code)
    text += f" [{result.via}]" if result.via else ""
    text += f" ({', '.join(result.configs)})" if has_configs and result.configs else ""
    return f"{result.file.removeprefix(current_directory)}:{result.line}:{result.column}: {text}\n"


def _limit(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) <= 10**6):
        raise ArgumentTypeError("give a number from 1 to 1000000")
    return int(text)

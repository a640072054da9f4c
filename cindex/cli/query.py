"""The commands that ask the index about a symbol or a file."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

from cindex.api import Index, Results
from cindex.api.index import CHAIN_LIMIT, SEARCH_LIMIT, SHOW_LIMIT, TREE_LIMIT
from cindex.cli.query_options import add_query_flags, number, open_filtered_index
from cindex.cli.query_output import print_notes, print_results

_QUERIES: dict[str, Callable[..., Results[Any]]] = {
    "def": Index.definitions,
    "decl": Index.declarations,
    "refs": Index.references,
    "callers": Index.callers,
    "callees": Index.callees,
    "derived": Index.derived,
    "bases": Index.bases,
    "members": Index.members,
    "show": Index.show,
    "path": Index.path,
    "search": Index.search,
    "outline": Index.outline,
    "includers": Index.includers,
    "op": Index.operator,
}
# Each is a flag, and a parameter of the queries that have the flag.
_QUERY_OPTIONS = ("limit", "depth", "direct", "text", "reads", "writes", "all", "backend")
_NAME_FORMS = "a name, with its parameters if needed; FILE:LINE[:COLUMN]; or the id of a result"
_SUBJECTS = {
    "search": [("TEXT", "letters of a name, in order")],
    "outline": [("FILE", "a path, or the end of one")],
    "includers": [("FILE", "a path, or the end of one")],
    "path": [("FROM", _NAME_FORMS), ("TO", "the same for the function that is reached")],
    "op": [("NAME", "a Python name, an operator, a kernel, or a position in Python, YAML or C++")],
}
_LIMITS = {
    "search": f"results (default: {SEARCH_LIMIT})",
    "show": f"definitions (default: {SHOW_LIMIT})",
    "path": f"chains with --all (default: {CHAIN_LIMIT})",
} | dict.fromkeys(
    ("callers", "callees", "includers"), f"results (default with --depth: {TREE_LIMIT})"
)
_SWITCHES = {
    "--direct": (("callers", "callees", "path"), "leave out the calls of virtual dispatch"),
    "--text": (("refs",), "add the places where the name is written in code that is not indexed"),
    "--writes": (("refs",), "only the references that write the variable, or that may"),
    "--reads": (("refs",), "only the references that read the variable, or that may"),
    "--all": (("path",), "also list the other chains, the shortest first"),
}


def add_arguments(parser: ArgumentParser) -> None:
    command = parser.get_default("command")
    for metavar, summary in _SUBJECTS.get(command, [("NAME", _NAME_FORMS)]):
        parser.add_argument("subjects", action="append", metavar=metavar, help=summary)
    if command in ("callers", "callees", "includers"):
        summary = "print a tree with N levels"
        parser.add_argument("--depth", type=number, default=1, metavar="N", help=summary)
    elif command in ("derived", "bases"):
        parser.add_argument("--depth", type=number, metavar="N", help="at most N steps away")
    elif command == "op":
        parser.add_argument("--backend", metavar="NAME", help="only the kernels of this backend")
    for flag, (commands, summary) in _SWITCHES.items():
        if command in commands:
            parser.add_argument(flag, action="store_true", help=summary)
    add_query_flags(parser, _LIMITS.get(command, "results"))


def run(arguments: Namespace) -> int:
    options = {name: value for name, value in vars(arguments).items() if name in _QUERY_OPTIONS}
    index = open_filtered_index(arguments)
    results = _QUERIES[arguments.command](index, *arguments.subjects, **options)
    print_results(arguments, results)
    print_notes(results.notes)
    return 0 if results else 1

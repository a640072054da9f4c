"""Prints the results of a query in the format that `--format` names."""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from cindex.api import Results, SourceText, open_snapshot
from cindex.cli.checkout import find_workspace
from cindex.formats.json_objects import as_json
from cindex.formats.plain import PlainFormat

if TYPE_CHECKING:
    from cindex.formats.pictures import Graph


def print_results(arguments: Namespace, results: Results[Any]) -> None:
    query = arguments.command
    if arguments.format == "json":
        print(json.dumps(list(map(as_json, results))))
    elif arguments.format in ("dot", "mermaid"):
        from cindex.formats.pictures import graph_of, graph_of_steps

        if query == "op":
            print_graph(arguments, graph_of_steps(results))
        else:
            print_graph(arguments, graph_of(query, results, results.roots, results.edges))
    elif query == "show":
        from cindex.formats.reports import description_lines

        print_text(description_lines(text_format(arguments), results))
    elif query == "op":
        print_text(map(text_format(arguments).step, results))
    else:
        print_lines(text_format(arguments).lines(query, results))


def print_graph(arguments: Namespace, graph: "Graph") -> None:
    from cindex.formats.pictures import dot_lines, mermaid_lines

    print_lines(dot_lines(graph) if arguments.format == "dot" else mermaid_lines(graph))


def text_format(arguments: Namespace) -> PlainFormat:
    workspace, is_terminal = find_workspace(arguments), sys.stdout.isatty()
    with open_snapshot(workspace) as snapshot:
        has_configs = not arguments.config and len(snapshot.configurations()) > 1
    shared = SourceText(workspace), os.getcwd(), has_configs
    if arguments.format == "plain" or (arguments.format == "text" and not is_terminal):
        return PlainFormat(*shared)
    from cindex.formats.grouped import GroupedFormat

    has_colour = is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return GroupedFormat(*shared, str(workspace.root), has_colour)


def print_text(lines: Iterable[str]) -> None:
    """For lines without colours. At a terminal, control characters are replaced."""
    if sys.stdout.isatty():
        from cindex.formats.grouped import printable

        lines = map(printable, lines)
    print_lines(lines)


def print_lines(lines: Iterable[str]) -> None:
    sys.stdout.writelines(f"{line}\n" for line in lines)


def print_notes(notes: Iterable[str]) -> None:
    """After the results, where a long list cannot push them off the screen."""
    sys.stdout.flush()
    sys.stderr.writelines(f"{note}\n" for note in notes)

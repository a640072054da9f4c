"""`cindex impact` prints what a change affects, or the arguments that run its tests."""

import json
from argparse import ArgumentParser, Namespace

from cindex.cli.query_options import add_query_flags, open_filtered_index
from cindex.cli.query_output import print_graph, print_lines, print_notes, print_text, text_format
from cindex.formats.json_objects import impact_as_json
from cindex.formats.pictures import graph_of
from cindex.formats.reports import IMPACT_ITEMS_SHOWN, impact_lines


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "--format ctest prints a regular expression for `ctest -R`, gtest a value for"
        " --gtest_filter, and pytest one node ID on each line."
    )
    summary = "a changed file or directory, or a changed symbol"
    parser.add_argument("changed", nargs="*", metavar="FILE|NAME", help=summary)
    summary = "the changes that `git diff REV` shows, and the untracked files"
    parser.add_argument("--diff", metavar="REV", help=summary)
    limited = f"items of each list as text (default: {IMPACT_ITEMS_SHOWN}), or else symbols"
    add_query_flags(parser, limited, "ctest", "gtest", "pytest")


def run(arguments: Namespace) -> int:
    index = open_filtered_index(arguments)
    impact = index.impact(*arguments.changed, diff=arguments.diff, limit=arguments.limit)
    is_found, notes = any((impact.symbols, impact.units, impact.tests)), impact.notes
    if impact.is_cut and arguments.format in ("json", "dot", "mermaid"):
        notes = [f"Only {len(impact.symbols):,} symbols are listed. `--limit` lists more.", *notes]
    if arguments.format == "json":
        print(json.dumps(impact_as_json(impact)))
    elif arguments.format in ("dot", "mermaid"):
        touched = {each.id or "": each.name for each in impact.symbols if not each.depth}
        print_graph(arguments, graph_of("impact", impact.symbols, touched))
    elif arguments.format in ("ctest", "gtest", "pytest"):
        lines = {
            "ctest": [impact.ctest_regex],
            "gtest": [impact.gtest_filter],
            "pytest": impact.python_tests,
        }
        print_lines(lines[arguments.format])
    elif is_found:
        print_text(impact_lines(text_format(arguments), impact, arguments.limit))
    print_notes(notes if is_found else ["Nothing is affected.", *notes])
    return 0 if is_found else 1

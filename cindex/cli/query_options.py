"""The flags that all queries share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from cindex.api import Index
from cindex.api.index import MAX_LIMIT
from cindex.cli.checkout import find_workspace

_FORMATS = ("text", "plain", "grouped", "json", "dot", "mermaid")


def add_query_flags(parser: ArgumentParser, limited: str, *more_formats: str) -> None:
    """`limited` is the plural noun for what `--limit` counts."""
    for flag, name, metavar, summary in (
        ("--in", "include", "GLOB", "only the results in files that match (relative to the root)"),
        ("--exclude", "exclude", "GLOB", "leave out the results in files that match"),
        ("--kind", "kind", "KIND", "only the results of this kind, such as method or field"),
    ):
        parser.add_argument(
            flag, dest=name, action="append", default=[], metavar=metavar, help=summary
        )
    parser.add_argument("--config", metavar="NAME", help="only the results of this configuration")
    parser.add_argument("--limit", type=number, metavar="N", help=f"at most N {limited}")
    parser.add_argument(
        "--format",
        choices=(*_FORMATS, *more_formats),
        default="text",
        help="the default, text, is grouped at a terminal and plain otherwise",
    )
    parser.add_argument(
        "--json", dest="format", action="store_const", const="json", help="--format json"
    )


def open_filtered_index(arguments: Namespace) -> Index:
    index = Index(find_workspace(arguments), arguments.config)
    return index.filtered(include=arguments.include, exclude=arguments.exclude, kind=arguments.kind)


def number(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and 0 < int(text) <= MAX_LIMIT):
        raise ArgumentTypeError(f"give a number from 1 to {MAX_LIMIT}")
    return int(text)

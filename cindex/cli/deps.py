"""`cindex deps list | fetch | pack | unpack`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.report import Reporter, pluralize
from cindex.cli.options import add_settings, context_of, workspace_of
from cindex.deps import missing, redact
from cindex.deps.cache.inventory import CacheInventory, fill_cache
from cindex.deps.cache.pack import read_pack, write_pack
from cindex.deps.cache.store import DependencyCache
from cindex.deps.git import is_commit
from cindex.deps.model import DependencyResult
from cindex.services import build

_TO_CONFIGURE = ("project", "preset", "define", "build_dir", "python")
_TO_FETCH = ("offline", "mirror", "network_timeout")


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    listing = actions.add_parser("list", help="show each dependency's pin, state and origin")
    listing.add_argument("--json", action="store_true", help="print JSON")
    listing.set_defaults(action=_list)

    fetch = actions.add_parser("fetch", help="get them all into the cache")
    fetch.add_argument(
        "--refresh", action="store_true", help="ask anew what tags, branches and plain URLs hold"
    )
    fetch.set_defaults(action=_fetch)

    pack = actions.add_parser("pack", help="fetch them, and write them all to one file")
    pack.add_argument("file", type=Path, metavar="FILE")
    pack.set_defaults(action=_pack)

    unpack = actions.add_parser("unpack", help="add such a file to this machine's cache")
    unpack.add_argument("file", type=Path, metavar="FILE")
    unpack.set_defaults(action=_unpack)

    for each in (listing, fetch, pack):
        add_settings(each, *_TO_CONFIGURE, *_TO_FETCH)


def run(arguments: Namespace) -> int:
    arguments.action(arguments, Reporter())
    return 0


def _list(arguments: Namespace, report: Reporter) -> None:
    with context_of(arguments, report) as context, context.workspace.writing(report.say):
        rows = [_row(each) for each in build.gather_dependencies(context, True).results]
    if arguments.json:
        print(json.dumps(rows, indent=2))
        return
    if not rows:
        report.say("Found no dependencies.")
    lines = [
        [row["name"], row["kind"], row["state"], _short(row["pin"]), row["url"], row["origin"]]
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def _fetch(arguments: Namespace, report: Reporter) -> None:
    stock = _stock(arguments, report, arguments.refresh)
    _require_all(stock, "")
    held = len(stock.commits) + len(stock.files) + len(stock.wheels)
    report.say(f"The cache holds all that this checkout needs: {pluralize(held, 'item')}.")


def _pack(arguments: Namespace, report: Reporter) -> None:
    stock = _stock(arguments, report, refresh=False)
    held = write_pack(arguments.file, stock)
    megabytes = arguments.file.stat().st_size / 1e6
    report.say(f"Wrote {pluralize(held, 'item')} to {arguments.file} ({megabytes:.1f} MB).")
    _require_all(stock, "The pack is not complete. ")


def _unpack(arguments: Namespace, report: Reporter) -> None:
    cache, checkout = DependencyCache(), workspace_of(arguments).root
    added = read_pack(arguments.file, cache, checkout)
    report.say(f"Added {pluralize(added.items, 'item')} to {cache.root}.")
    if added.by_name:
        report.say(
            f"The pack's maker matched {pluralize(added.by_name, 'dependency', 'dependencies')} by name"
            f" alone, which only {checkout} will use. For another checkout, unpack it there too."
        )


def _stock(arguments: Namespace, report: Reporter, refresh: bool) -> CacheInventory:
    with context_of(arguments, report) as context, context.workspace.writing(report.say):
        return fill_cache(build.gather_dependencies(context, False), refresh)


def _require_all(stock: CacheInventory, consequence: str) -> None:
    if stock.missing:
        raise CindexError(
            consequence + missing.listing(stock.missing), missing.remedy(stock.missing)
        )


def _row(result: DependencyResult) -> dict[str, str]:
    each = result.dependency
    facts = {"name": each.name, "kind": each.kind, "url": each.url, "pin": each.pin}
    facts |= {"state": result.state, "origin": result.origin, "version": result.version}
    return {key: redact(value) for key, value in facts.items()}


def _short(pin: str) -> str:
    algorithm, equals, hash = pin.partition("=")
    if equals and algorithm[:1].isalpha():
        return f"{algorithm}={hash[:12]}"
    return pin[:12] if is_commit(pin) else pin

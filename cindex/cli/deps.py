"""`cindex deps`: lists, fetches, packs and unpacks the third-party dependencies of a checkout."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.report import Reporter, pluralize
from cindex.buildsystems.selection import discover_dependencies
from cindex.cli.checkout import find_workspace
from cindex.cli.options import add_setting_flags, open_command_context
from cindex.deps import missing, redact
from cindex.deps.cache.inventory import CacheInventory, fill_cache
from cindex.deps.cache.pack import read_pack, write_pack
from cindex.deps.cache.store import DependencyCache
from cindex.deps.git import is_commit_hash
from cindex.deps.model import DependencyResult

_CONFIGURE_SETTINGS = (
    "project",
    "preset",
    "define",
    "build_dir",
    "python",
    "build_system",
    "source_dir",
)
_FETCH_SETTINGS = ("offline", "mirror", "network_timeout")


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    listing = actions.add_parser("list", help="show each dependency's pin, state and origin")
    listing.add_argument("--json", action="store_true", help="print JSON")
    listing.set_defaults(action=_list)

    fetch = actions.add_parser("fetch", help="download every dependency into the cache")
    fetch.add_argument(
        "--refresh", action="store_true", help="resolve tags, branches and unhashed URLs again"
    )
    fetch.set_defaults(action=_fetch)

    pack = actions.add_parser("pack", help="fetch every dependency, and write all to one file")
    pack.add_argument("file", type=Path, metavar="FILE")
    pack.set_defaults(action=_pack)

    unpack = actions.add_parser("unpack", help="add a file from `deps pack` to the local cache")
    unpack.add_argument("file", type=Path, metavar="FILE")
    unpack.set_defaults(action=_unpack)

    for each in (listing, fetch, pack):
        add_setting_flags(each, *_CONFIGURE_SETTINGS, *_FETCH_SETTINGS)
        each.add_argument("--config", metavar="NAME", help="use this configuration's flags")


def run(arguments: Namespace) -> int:
    arguments.action(arguments, Reporter())
    return 0


def _list(arguments: Namespace, report: Reporter) -> None:
    with (
        open_command_context(arguments, report) as context,
        context.workspace.writer_lock(report.say),
    ):
        results = discover_dependencies(context, list_only=True).results
    rows = [_as_row(result) for result in results]
    if arguments.json:
        print(json.dumps(rows, indent=2))
        return
    if not rows:
        report.say("Found no dependencies.")
    columns = ("name", "kind", "state", "pin", "url", "origin")
    for row in rows:
        row["pin"] = _abbreviate_pin(row["pin"])
    lines = [[row[column] for column in columns] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def _fetch(arguments: Namespace, report: Reporter) -> None:
    inventory = _fetch_into_cache(arguments, report, arguments.refresh)
    _fail_if_incomplete(inventory, "")
    count = len(inventory.commits) + len(inventory.files) + len(inventory.wheels)
    report.say(f"The cache holds all that this checkout needs: {pluralize(count, 'item')}.")


def _pack(arguments: Namespace, report: Reporter) -> None:
    inventory = _fetch_into_cache(arguments, report, refresh=False)
    count = write_pack(arguments.file, inventory)
    megabytes = arguments.file.stat().st_size / 1e6
    report.say(f"Wrote {pluralize(count, 'item')} to {arguments.file} ({megabytes:.1f} MB).")
    _fail_if_incomplete(inventory, "The pack is not complete. ")


def _unpack(arguments: Namespace, report: Reporter) -> None:
    cache, checkout = DependencyCache(), find_workspace(arguments).root
    added = read_pack(arguments.file, cache, checkout)
    report.say(f"Added {pluralize(added.items, 'item')} to {cache.root}.")
    if added.by_name:
        count = pluralize(added.by_name, "dependency", "dependencies")
        report.say(
            f"The pack has {count} identified by name alone, so only {checkout} will use them. "
            "To use them in another checkout, unpack the file in that checkout too."
        )


def _fetch_into_cache(arguments: Namespace, report: Reporter, refresh: bool) -> CacheInventory:
    with (
        open_command_context(arguments, report) as context,
        context.workspace.writer_lock(report.say),
    ):
        return fill_cache(discover_dependencies(context, list_only=False), refresh)


def _fail_if_incomplete(inventory: CacheInventory, message_prefix: str) -> None:
    if inventory.missing:
        cause = message_prefix + missing.format_missing(inventory.missing)
        raise CindexError(cause, missing.format_remedy(inventory.missing))


def _as_row(result: DependencyResult) -> dict[str, str]:
    row = {key: getattr(result.dependency, key) for key in ("name", "kind", "url", "pin")}
    row |= {"state": result.state, "origin": result.origin, "version": result.version}
    return {key: redact(value) for key, value in row.items()}


def _abbreviate_pin(pin: str) -> str:
    """A pin is a tag, a branch, a commit or ALGORITHM=CHECKSUM. Only hashes are shortened."""
    algorithm, equals, checksum = pin.partition("=")
    if equals and algorithm[:1].isalpha():
        return f"{algorithm}={checksum[:12]}"
    return pin[:12] if is_commit_hash(pin) else pin

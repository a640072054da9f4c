"""Looks for a name in the code that the index lacks, to say that it is there or to list it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress

from cindex.base.files import read_regular_file
from cindex.model.symbols import CXX, Occurrence, Symbol
from cindex.query.results import Match, SymbolLocation, to_locations
from cindex.store.database import Store
from cindex.store.files import find_file
from cindex.store.name_references import locals_in_file, references_named
from cindex.store.symbols import positions_of_name
from cindex.store.unindexed_code import UnindexedReason, files_with_unindexed_name

_PLACES: dict[UnindexedReason, tuple[str, str]] = {
    "errors": ("{}, which has errors", "{} files with errors"),
    "file": ("{}, which no configuration compiles", "{} files that no configuration compiles"),
    "branch": ("a skipped `#if` branch of {}", "skipped `#if` branches of {} files"),
}


def describe_unindexed_uses(store: Store, name: str) -> str | None:
    """A phrase that says where a name appears outside the indexed code, if it does."""
    paths = defaultdict(list)
    for path, reason in files_with_unindexed_name(store, name):
        paths[reason].append(store.workspace.relative(path))
    places = [
        one.format(found[0]) if len(found) == 1 else many.format(f"{len(found):,}")
        for reason, (one, many) in _PLACES.items()
        if (found := paths[reason])
    ]
    return f"{name} also appears in {', and in '.join(places)}" if places else None


def text_matches(store: Store, name: str, symbols: Collection[Symbol]) -> list[SymbolLocation]:
    """The places where an identifier is written, but the index knows no symbol for it."""
    positions = [
        Occurrence(path, line, column, 0, 0, 0, 0, None)
        for path, _ in files_with_unindexed_name(store, name)
        for line, column in _unindexed_positions(store, path, name)
    ]
    if not any(symbol.kind == "macro" for symbol in symbols):
        in_macros = (each for each in references_named(store, [name]) if each.place == "macro")
        positions += [each.occurrence._replace(role=0, variant=0) for each in in_macros]
    subject = Symbol(id=0, scope="", name=name, kind="text", language=CXX)
    return to_locations(store, (Match(each, subject, via="text") for each in positions))


def _unindexed_positions(store: Store, path: str, name: str) -> Iterator[tuple[int, int]]:
    from cindex.scan.identifiers import SourceBytes, decode_name  # Most queries need no scanner.

    indexed = set()
    if file := find_file(store, path):
        indexed.update(positions_of_name(store, file.id, name))
        indexed.update(*(local.positions for local in locals_in_file(store, file.id)))
    with suppress(OSError):
        source = SourceBytes(read_regular_file(path))
        found = (each for each in source.identifiers() if decode_name(each[0]) == name)
        yield from {source.position(each.start()) for each in found} - indexed

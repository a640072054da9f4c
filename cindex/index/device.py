"""Choosing the CUDA units that need a second pass, for code that only the device sees.

A pass for each unit would double the work for little. So there is one for each source that tests
`__CUDA_ARCH__`, and for each such header of the checkout, one for a unit that includes it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import orjson

from cindex.commands import Entry
from cindex.files import digest, write_if_changed
from cindex.index.search_path import Origin
from cindex.index.sharing.outline import OPENERS, Outline, words_in
from cindex.index.store import Store
from cindex.index.units import Unit

_DEVICE_MACROS = frozenset(
    {"__CUDA_ARCH__", "NV_IF_TARGET", "NV_IF_ELSE_TARGET", "NV_DISPATCH_TARGET", "CUB_PTX_ARCH"}
)
_VERSION = 1


class _Summary(NamedTuple):
    """All that matters here of a file's text. Scanning them all again would take seconds."""

    names_device_macro: bool
    tested: list[str]
    """The words of its conditions."""
    definitions: list[tuple[str, list[str]]]


def device_units(store: Store, entries: list[Entry]) -> list[Unit]:
    cuda = sorted((e for e in entries if e.language == "cuda"), key=lambda e: (e.inferred, e.file))
    if not cuda:
        return []
    read_by = cache(partial(_read_by, store))
    chains = {entry.file: _parses_of(store, entry.file) for entry in cuda}
    read = set().union(*(read_by(parse) for chain in chains.values() for parse in chain))
    ours = {
        file: (path, content)
        for file, stored, content in store.rows("SELECT id, path, digest FROM files")
        if file in read
        and ((path := store.absolute(stored)) in chains or store.workspace.contains(path))
    }
    uncovered = _that_differ(_summaries(store.workspace.state / "conditions.json", ours))
    units = []
    for entry in cuda:
        if covered := set().union(*(uncovered & read_by(parse) for parse in chains[entry.file])):
            uncovered -= covered
            units.append(Unit(entry, is_device=True))
    return units


def _parses_of(store: Store, source: str) -> list[int]:
    """Its host's pass, and the prefixes under that."""
    return store.column(
        """WITH RECURSIVE chain (id) AS (
               SELECT parse FROM units WHERE path = ? AND NOT is_device
               UNION SELECT parent FROM parses JOIN chain USING (id)
           ) SELECT id FROM chain WHERE id NOT NULL""",
        store.stored(source),
    )


def _read_by(store: Store, parse: int) -> set[int]:
    query = """SELECT json_group_array(file) FROM parse_views JOIN views ON views.id = view
               WHERE parse = ?"""
    return set(orjson.loads(store.row(query, parse)[0]))


def _summaries(record: Path, files: Mapping[int, tuple[str, str]]) -> dict[int, _Summary]:
    """`files` has the path and the digest of each. `record` keeps summaries by the digest."""
    known, kept, summaries = _recall(record), {}, {}
    for file, (path, content) in files.items():
        summaries[file] = known.get(content) or _summarize(path)
        if content in known or _has_content(path, content):
            kept[content] = summaries[file]
    if kept.keys() != known.keys():
        write_if_changed(record, orjson.dumps([_VERSION, kept], default=tuple))
    return summaries


def _recall(record: Path) -> dict[str, _Summary]:
    with suppress(OSError, ValueError, TypeError, AttributeError):  # Absent or damaged.
        version, stored = orjson.loads(record.read_bytes())
        if version == _VERSION:
            return {content: _Summary._make(each) for content, each in stored.items()}
    return {}


def _has_content(path: str, content: str) -> bool:
    """Not so if it was edited after its parse."""
    with suppress(OSError):
        return digest(Path(path).read_bytes()) == content
    return False


def _summarize(path: str) -> _Summary:
    file = Outline(path, Origin.PROJECT)
    return _Summary(
        any(not _DEVICE_MACROS.isdisjoint(segment.words) for segment in file.segments),
        list(words_in(" ".join(line.rest for line in file.lines if _is_test(line.keyword)))),
        [(name, list(words)) for name, words in _definitions(file)],
    )


def _that_differ(summaries: Mapping[int, _Summary]) -> set[int]:
    """The files whose conditions depend on the side, directly or through macros that do."""
    dependents = defaultdict(list)
    for summary in summaries.values():
        for name, words in summary.definitions:
            for word in words:
                dependents[word].append(name)
    macros = new = set(_DEVICE_MACROS)
    while new := set().union(*(dependents[word] for word in new)) - macros:
        macros = macros | new
    return {
        file
        for file, summary in summaries.items()
        if summary.names_device_macro or not macros.isdisjoint(summary.tested)
    }


def _definitions(file: Outline) -> Iterator[tuple[str, set[str]]]:
    """Each macro, with the words of its body and of the conditions around it."""
    tested: list[set[str]] = []  # For each open condition.
    for line in file.lines:
        if line.keyword in OPENERS:
            tested.append(set())
        if tested and _is_test(line.keyword):
            tested[-1] |= words_in(line.rest)
        elif line.keyword == "endif":
            del tested[-1:]
        elif line.keyword == "define":
            yield file.definitions[line.number].name, words_in(line.rest).union(*tested)


def _is_test(keyword: str) -> bool:
    return keyword.startswith(("if", "elif"))

"""Choosing the CUDA units that need a second pass, for code that only the device sees.

A pass for each unit would double the work for little. So there is one for each source that tests
`__CUDA_ARCH__`, and for each such header of the checkout, one for a unit that includes it.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial

from cindex.commands import Entry
from cindex.index.search_path import Origin
from cindex.index.sharing.outline import OPENERS, Outline, words_in
from cindex.index.store import Store
from cindex.index.units import Unit

_DEVICE_MACROS = frozenset(
    {"__CUDA_ARCH__", "NV_IF_TARGET", "NV_IF_ELSE_TARGET", "NV_DISPATCH_TARGET", "CUB_PTX_ARCH"}
)


def device_units(store: Store, entries: list[Entry]) -> list[Unit]:
    cuda = sorted((e for e in entries if e.language == "cuda"), key=lambda e: (e.inferred, e.file))
    read_by = cache(partial(_read_by, store))
    chains = {entry.file: _parses_of(store, entry.file) for entry in cuda}
    paths = {path for chain in chains.values() for parse in chain for path in read_by(parse)}
    ours = (path for path in paths if path in chains or store.workspace.contains(path))
    uncovered = _that_differ([Outline(path, Origin.PROJECT) for path in ours])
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


def _read_by(store: Store, parse: int) -> set[str]:
    query = """SELECT path FROM parse_views JOIN views ON views.id = view
               JOIN files ON files.id = file WHERE parse = ?"""
    return set(map(store.absolute, store.column(query, parse)))


def _that_differ(outlines: list[Outline]) -> set[str]:
    """The files whose conditions depend on the side, directly or through macros that do."""
    dependents = defaultdict(set)
    for file in outlines:
        for name, words in _definitions(file):
            for word in words:
                dependents[word].add(name)
    macros = new = set(_DEVICE_MACROS)
    while new := set().union(*(dependents[word] for word in new)) - macros:
        macros = macros | new
    return {
        file.path
        for file in outlines
        if any(_is_test(line.keyword) and macros & words_in(line.rest) for line in file.lines)
        or any(not _DEVICE_MACROS.isdisjoint(segment.words) for segment in file.segments)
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

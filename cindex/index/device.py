"""Choosing the CUDA units that need a second pass, for code that only the device sees.

A pass for each unit would double the work for little. So there is one for each source that tests
`__CUDA_ARCH__`, and for each such header of the checkout, one for a unit that includes it.
"""

from collections.abc import Iterator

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
    files = {entry.file: _checkout_files(store, entry.file) for entry in cuda}
    outlines = [Outline(path, Origin.PROJECT) for path in set().union(*files.values())]
    uncovered = _that_differ(outlines)
    units = []
    for entry in cuda:
        if uncovered & files[entry.file]:
            uncovered -= files[entry.file]
            units.append(Unit(entry, is_device=True))
    return units


def _checkout_files(store: Store, source: str) -> set[str]:
    paths = store.column(
        """WITH RECURSIVE chain (id) AS (
               SELECT parse FROM units WHERE path = ? AND NOT is_device
               UNION SELECT parent FROM parses JOIN chain USING (id)
           )
           SELECT path FROM chain JOIN parse_views ON parse = chain.id
           JOIN views ON views.id = view JOIN files ON files.id = file""",
        store.stored(source),
    )
    return {
        absolute
        for path in paths
        if (absolute := store.absolute(path)) == source or not path.startswith(b"/")
    }


def _that_differ(outlines: list[Outline]) -> set[str]:
    """The files whose conditions depend on the side, directly or through macros that do."""
    macros = set(_DEVICE_MACROS)
    while derived := {name for file in outlines for name in _derived(file, macros)} - macros:
        macros |= derived
    return {
        file.path
        for file in outlines
        if any(_is_test(line.keyword) and macros & words_in(line.rest) for line in file.lines)
        or any(not _DEVICE_MACROS.isdisjoint(segment.words) for segment in file.segments)
    }


def _derived(file: Outline, macros: set[str]) -> Iterator[str]:
    depends: list[bool] = []  # For each open condition.
    for line in file.lines:
        if line.keyword in OPENERS:
            depends.append(False)
        if depends and _is_test(line.keyword):
            depends[-1] |= bool(macros & words_in(line.rest))
        elif line.keyword == "endif":
            del depends[-1:]
        elif line.keyword == "define" and (any(depends) or macros & words_in(line.rest)):
            yield file.definitions[line.number].name


def _is_test(keyword: str) -> bool:
    return keyword.startswith(("if", "elif"))

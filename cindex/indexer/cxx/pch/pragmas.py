"""Tracks the pragmas that change the meaning of later code, such as `#pragma pack`.

A header must be read with the same such pragmas in effect, whether or not it is in a PCH. Pragmas
that affect only warnings or generated code, such as `GCC visibility`, cannot change the index.
"""

import logging
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from cindex.scan.lexical import identifiers_in

if TYPE_CHECKING:
    from cindex.indexer.cxx.pch.include_order import IncludeOrder
    from cindex.indexer.cxx.pch.scanned_file import ScannedFile, Segment

_log = logging.getLogger(__name__)

_Pragmas = tuple["Segment", ...]  # The segment of each pragma, the latest last.

_PRAGMA = re.compile(
    r"""\b(?: (?P<ends> pack \s*\(\s* (?:pop\b|\)) | (?:options\s+)? align \s*[=(]\s* reset
                      | ms_struct \s+ (?:off|reset) | vtordisp \s*\(\s* (?:pop\b|\))
                      | clang \s+ attribute \s+ (?:\w+\.)? pop
                      | clang \s+ (?:assume_nonnull|force_cuda_host_device|arc_cf_code_audited)
                        \s+ end
                      | omp \s+ end \s+ (?:declare|assumes)
                      | OPENCL \s+ EXTENSION [^:]* : \s* disable )
            | (?P<starts> pack \s*\(\s* (?:push\b[^)]*|\d+) \s*\) | options \s+ align | ^align\b
                      | ms_struct \s+ on | vtordisp \s*\( | pointers_to_members | include_alias
                      | clang \s+ attribute \s+ (?:\w+\.)? push
                      | clang \s+ (?:assume_nonnull|force_cuda_host_device|arc_cf_code_audited)
                        \s+ begin
                      | clang \s+ fp \s+ eval_method | (?:GCC|clang) \s+ poison
                      | omp \s+ (?:begin \s+ (?:declare|assumes) | declare \s+ target \s*$)
                      | OPENCL \s+ EXTENSION ) )""",
    re.VERBOSE,
)


def pragma_change(text: str) -> int:
    """How many pragmas in the text start an effect, less how many end one."""
    return sum(1 if each["starts"] else -1 for each in _PRAGMA.finditer(text))


def poisoned_names(pragma: str) -> frozenset[str]:
    """Empty unless the text after `#pragma` is `GCC poison NAME...`."""
    words = pragma.split()
    return frozenset(identifiers_in(" ".join(words[2:])) if words[1:2] == ["poison"] else ())


def has_same_pragmas(unit: "IncludeOrder", pch_roots: Iterable["ScannedFile"]) -> bool:
    """Whether each file of a unit starts with the same pragmas in effect if a PCH precedes it."""
    # The toolchain's headers end what they start, except those made for it, like `pshpack1.h`.
    files = [file for file in unit.files if not (file.is_toolchain and file.is_guarded)]
    macros = {name: change for file in files for name, change in file.pragma_macros.items()}
    candidates = files if macros else [file for file in files if file.has_open_pragmas]
    stacked = {file: found for file in candidates if (found := _changes_in(file, macros))}
    # Nothing ends a poison, so it is kept apart from the pragmas that a `pop` ends.
    poison = {file: found for file in candidates if (found := _poison_in(file, unit))}
    roots = [*pch_roots, *unit.roots]
    for changes in filter(None, (stacked, poison)):
        if _pragmas_at_start(unit, unit.roots, changes) != _pragmas_at_start(unit, roots, changes):
            _log.debug("the PCH moves the pragmas of %s", " ".join(file.path for file in changes))
            return False
    return True


def _changes_in(file: "ScannedFile", macros: dict[str, int]) -> dict[int, int]:
    """The `pragma_change` of each segment that has one, counting the macros that it expands."""
    changes = {}
    for segment in file.segments:
        used = filter(segment.identifiers.__contains__, macros)
        if change := segment.pragma_change + sum(macros[name] for name in used):
            changes[segment.index] = change
    return changes


def _poison_in(file: "ScannedFile", unit: "IncludeOrder") -> dict[int, int]:
    """A change of 1 for each segment that poisons a name which another file of the unit has.

    CUDA's vector_types.h poisons a name that no other file has. Counting that one would keep all
    of its users from sharing a PCH.
    """
    return {
        segment.index: 1
        for segment in file.segments
        if segment.poisoned
        and any(_mentions(each, segment.poisoned) for each in unit.files if each is not file)
    }


@lru_cache(maxsize=2**14)
def _mentions(file: "ScannedFile", names: frozenset[str]) -> bool:
    return any(
        any(name in each.identifiers or name in each.tested_macros for each in file.segments)
        or any(name in macro.body or name == macro.name for macro in file.definitions.values())
        or name in file.undefs.values()
        for name in names
    )


def _pragmas_at_start(
    unit: "IncludeOrder",
    roots: Iterable["ScannedFile"],
    changes: dict["ScannedFile", dict[int, int]],
) -> dict["ScannedFile", _Pragmas]:
    """For each file, the pragmas that are in effect when it is first read."""
    at_start: dict[ScannedFile, _Pragmas] = {}

    def read(file: "ScannedFile", in_effect: _Pragmas) -> _Pragmas:
        is_first = file not in at_start
        if not is_first and file.is_guarded:
            return in_effect
        at_start.setdefault(file, () if file is unit.source else in_effect)
        steps: Iterable[tuple[int, ScannedFile | int]] = (
            unit.graph.get(file, ()) if is_first else ()
        )
        if file in changes:  # A segment's pragmas precede the `#include` that ends it.
            steps = sorted([*changes[file].items(), *steps], key=lambda step: step[0])
        for index, step in steps:
            if isinstance(step, int):
                kept = in_effect[: max(0, len(in_effect) + step)]
                in_effect = kept + (file.segments[index],) * step
            else:
                in_effect = read(step, in_effect)
        return in_effect

    in_effect: _Pragmas = ()
    for root in dict.fromkeys(roots):
        in_effect = read(root, in_effect)
    return at_start

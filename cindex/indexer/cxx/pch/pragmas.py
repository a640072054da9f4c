"""Tracks the pragmas that change the meaning of later code, such as `#pragma pack`.

A header must be read with the same such pragmas in effect, whether or not it is in a PCH. Pragmas
that affect only warnings or generated code, such as `GCC visibility`, cannot change the index.
"""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cindex.indexer.cxx.pch.include_order import IncludeOrder
    from cindex.indexer.cxx.pch.scanned_file import ScannedFile, Segment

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


def has_same_pragmas(unit: "IncludeOrder", pch_roots: Iterable["ScannedFile"]) -> bool:
    """Whether each file of a unit starts with the same pragmas in effect if a PCH precedes it."""
    macros = {name: change for file in unit.files for name, change in file.pragma_macros.items()}
    if not macros and not any(file.has_open_pragmas for file in unit.files):
        return True
    alone = _pragmas_at_start(unit, unit.roots, macros)
    with_pch = _pragmas_at_start(unit, [*pch_roots, *unit.roots], macros)
    return alone == with_pch


def _pragmas_at_start(
    unit: "IncludeOrder", roots: Iterable["ScannedFile"], macros: dict[str, int]
) -> dict["ScannedFile", list["Segment"]]:
    """For each file, the segments that have the pragmas in effect when it is first read."""
    at_start: dict[ScannedFile, list[Segment]] = {}
    in_effect: list[Segment] = []

    def read(file: "ScannedFile") -> None:
        is_first = file not in at_start
        if not is_first and file.is_guarded:
            return
        at_start.setdefault(file, [] if file is unit.source else list(in_effect))
        includes = unit.graph.get(file, ()) if is_first else ()
        for segment in file.segments:
            from_macros = sum(macros[name] for name in macros.keys() & segment.identifiers)
            change = segment.pragma_change + from_macros
            in_effect[:] = in_effect[: max(0, len(in_effect) + change)] + [segment] * change
            for index, target in includes:
                if index == segment.index:
                    read(target)

    for root in dict.fromkeys(roots):
        read(root)
    return at_start

"""Entries for headers, so that an editor need not guess their flags from their names."""

import os
from collections.abc import Iterable

from cindex.model.commands import CompileCommand, HeaderContext


def header_entries(
    entries: list[CompileCommand], uses: Iterable[HeaderContext]
) -> list[CompileCommand]:
    """Only the new entries."""
    units = {entry.file: entry for entry in entries}
    for_headers: dict[str, tuple[str, ...]] = {}
    made = []
    for header, file, before, not_forced in uses:
        if header in units or not (unit := units.get(file)):
            continue
        if file not in for_headers:
            for_headers[file] = _as_header(unit)
        flags = _without_forced(for_headers[file], not_forced) if not_forced else for_headers[file]
        flags += tuple(word for name in before for word in ("-include", name))
        made.append(CompileCommand(unit.directory, header, unit.driver, flags))
    return made


def _as_header(unit: CompileCommand) -> tuple[str, ...]:
    if unit.language not in ("c", "c++", "objective-c", "objective-c++"):
        # clang has no such language as cuda-header.
        return (*unit.flags, "-Wno-pragma-once-outside-header")
    after = unit.flags.index("-x") + 1
    return (*unit.flags[:after], f"{unit.language}-header", *unit.flags[after + 1 :])


def _without_forced(flags: tuple[str, ...], paths: list[str]) -> tuple[str, ...]:
    kept: list[str] = []
    for word in flags:
        if kept[-1:] == ["-include"] and any(_names(word, path) for path in paths):
            kept.pop()
        else:
            kept.append(word)
    return tuple(kept)


def _names(word: str, path: str) -> bool:
    return os.path.realpath(word) == path if word.startswith("/") else path.endswith(f"/{word}")

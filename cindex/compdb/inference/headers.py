"""Creates compile commands for headers, so that an editor need not guess their flags."""

import os
from collections.abc import Iterable

from cindex.model.commands import CompileCommand, HeaderContext


def header_entries(
    entries: list[CompileCommand], contexts: Iterable[HeaderContext]
) -> list[CompileCommand]:
    """For each header not in `entries`, adapts the command of a source file that includes it."""
    units = {entry.file: entry for entry in entries}
    header_flags_by_unit: dict[str, tuple[str, ...]] = {}
    new_entries = []
    for header, unit_file, include_first, circular_includes in contexts:
        if header in units or not (unit := units.get(unit_file)):
            continue
        if unit_file not in header_flags_by_unit:
            header_flags_by_unit[unit_file] = _header_flags(unit)
        flags = header_flags_by_unit[unit_file]
        if circular_includes:
            flags = _without_forced_includes(flags, circular_includes)
        flags += tuple(flag for name in include_first for flag in ("-include", name))
        new_entries.append(CompileCommand(unit.directory, header, unit.driver, flags))
    return new_entries


def _header_flags(unit: CompileCommand) -> tuple[str, ...]:
    """The unit's flags, with the language changed from `c++` to `c++-header`, for example."""
    if unit.language not in ("c", "c++", "objective-c", "objective-c++"):
        # clang has no language cuda-header, so it takes a CUDA header for a main file.
        return (*unit.flags, "-Wno-pragma-once-outside-header")
    position = unit.flags.index("-x") + 1
    return (*unit.flags[:position], f"{unit.language}-header", *unit.flags[position + 1 :])


def _without_forced_includes(flags: tuple[str, ...], paths: list[str]) -> tuple[str, ...]:
    kept: list[str] = []
    for flag in flags:
        if kept and kept[-1] == "-include" and any(_refers_to(flag, path) for path in paths):
            kept.pop()
        else:
            kept.append(flag)
    return tuple(kept)


def _refers_to(name: str, path: str) -> bool:
    """Whether `-include name` can mean the file at the real path `path`."""
    return os.path.realpath(name) == path if name.startswith("/") else path.endswith(f"/{name}")

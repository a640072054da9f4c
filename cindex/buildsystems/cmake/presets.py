"""Implements part of CMake's presets format: inheritance, variables and macros.

It is used only for profiles, which are the presets files that cindex has for known projects.
"""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from cindex.base.state_files import OsString

_MACRO = re.compile(r"\$(env|penv|)\{([^{}]*)\}")


class _TypedValue(msgspec.Struct):
    """A cache variable in the form `{"type": ..., "value": ...}`."""

    value: OsString | bool | None = None


_PresetValues = dict[OsString, OsString | bool | _TypedValue | None]


class _PresetVariables(msgspec.Struct, rename="camel", kw_only=True):
    cache_variables: _PresetValues = {}
    environment: _PresetValues = {}


class _PresetVendor(msgspec.Struct):
    cindex: _PresetVariables = msgspec.field(default_factory=_PresetVariables)


class PresetEntry(_PresetVariables):
    """An element of `configurePresets`, as it is written in the file."""

    name: OsString
    hidden: object = False  # Format 1 of profiles accepts any true value.
    inherits: OsString | list[OsString] = []
    toolchain_file: OsString | bool | _TypedValue | None = None
    vendor: _PresetVendor = msgspec.field(default_factory=_PresetVendor)


@dataclass(frozen=True)
class Preset:
    """A configure preset with everything that it inherits. Its macros are not yet expanded."""

    name: str
    variables: dict[str, str]
    environment: dict[str, str]


def resolve_presets(entries: list[PresetEntry]) -> list[Preset]:
    """Apply inheritance, and return the presets that are not hidden. Raises ValueError."""
    by_name = {entry.name: entry for entry in entries}
    visible = [name for name, entry in by_name.items() if not entry.hidden]
    if not visible:
        raise ValueError("the file has no configure preset that is not hidden")
    return [_merge(name, _with_ancestors(name, by_name, ())) for name in visible]


def _with_ancestors(
    name: str, by_name: dict[str, PresetEntry], descendants: tuple[str, ...]
) -> list[PresetEntry]:
    """A preset and its ancestors, from the lowest precedence to the highest."""
    if name not in by_name or name in descendants:
        raise ValueError(f"{descendants[-1]} inherits {name}, which is missing or forms a cycle")
    entry = by_name[name]
    parents = [entry.inherits] if isinstance(entry.inherits, str) else entry.inherits
    lineage = [entry]
    for parent in parents:  # An earlier parent takes precedence over a later parent.
        lineage = _with_ancestors(parent, by_name, (*descendants, name)) + lineage
    return lineage


def _merge(name: str, entries: list[PresetEntry]) -> Preset:
    variables: _PresetValues = {}
    environment: _PresetValues = {}
    for entry in entries:
        if entry.toolchain_file is not None:
            variables["CMAKE_TOOLCHAIN_FILE"] = entry.toolchain_file
        variables |= entry.cache_variables | entry.vendor.cindex.cache_variables
        environment |= entry.environment | entry.vendor.cindex.environment
    return Preset(name, _as_strings(variables), _as_strings(environment))


def _as_strings(values: _PresetValues) -> dict[str, str]:
    strings = {}
    for name, written in values.items():
        value = written.value if isinstance(written, _TypedValue) else written
        if isinstance(value, bool):
            strings[name] = "ON" if value else "OFF"
        elif value is not None:  # null unsets an inherited value.
            strings[name] = value
    return strings


def expand_macros(text: str, look_up: Callable[[str], str], environment: Mapping[str, str]) -> str:
    """Expand `${name}` with `look_up`, and `$env{NAME}` and `$penv{NAME}` from the mapping."""

    def replacement(match: re.Match[str]) -> str:
        namespace, name = match.groups()
        return environment.get(name, "") if namespace else look_up(name)

    return _MACRO.sub(replacement, text)


def standard_macros(source_directory: Path, presets_file: Path, preset: Preset) -> dict[str, str]:
    """The macros that CMake itself defines for presets."""
    return {
        "sourceDir": str(source_directory),
        "sourceParentDir": str(source_directory.parent),
        "sourceDirName": source_directory.name,
        "fileDir": str(presets_file.parent),
        "presetName": preset.name,
        "hostSystemName": os.uname().sysname,
        "generator": "Ninja",
        "dollar": "$",
        "pathListSep": ":",
    }

"""A unit is a source with one compile command of one build configuration."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

from cindex.base.files import cache_directory, digest
from cindex.model.commands import CompileCommand
from cindex.model.facts import Command
from cindex.store.database import Store
from cindex.store.units import UnitKey, UnitState, chosen_alternatives, replace_units


@dataclass(frozen=True, slots=True)
class Unit:
    key: UnitKey
    entry: CompileCommand

    @property
    def path(self) -> str:
        return self.key.path

    @property
    def commands(self) -> list[Command]:
        """The entry's command, followed by the alternatives to try if it gives errors."""
        entries = [self.entry] if self.key.is_device else [self.entry, *self.entry.alternatives]
        return [_parse_command(each.driver, each.flags, self.key.is_device) for each in entries]


def units_of(entries: Iterable[CompileCommand], configuration: str) -> list[Unit]:
    """The units of the host pass: one for each entry, even where a source has several."""
    seen: Counter[str] = Counter()
    units = []
    for entry in entries:
        units.append(Unit(UnitKey(entry.file, configuration, seen[entry.file], False), entry))
        seen[entry.file] += 1
    return units


def all_commands(entries: Iterable[CompileCommand]) -> set[Command]:
    """The commands that may be passed to clang. One that is merely stored could load a plug-in."""
    return {
        _parse_command(each.driver, each.flags, is_device)
        for entry in entries
        for each in (entry, *entry.alternatives)
        for is_device in (False, True)
    }


def store_units(store: Store, units: list[Unit], configuration: str, is_device: bool) -> None:
    """Make these the units of one pass of a configuration."""
    root, states = str(store.workspace.root), {}
    for unit in units:
        is_missing = not os.path.isfile(unit.path) or not os.path.getsize(unit.path)
        digests = " ".join(_portable_digest(command, root) for command in unit.commands)
        states[unit.key] = UnitState(unit.entry.inferred, is_missing, digests)
    replace_units(store, configuration, is_device, states)


def with_chosen_commands(store: Store, units: list[Unit]) -> list[Unit]:
    """Replaces the entry of each unit that parsed cleanly only with one of its alternatives."""
    choices, chosen = chosen_alternatives(store), []
    for unit in units:
        choice, alternatives = choices.get(unit.key, 0), unit.entry.alternatives
        is_valid = 0 < choice <= len(alternatives)
        chosen.append(replace(unit, entry=alternatives[choice - 1]) if is_valid else unit)
    return chosen


@lru_cache(maxsize=4096)
def _parse_command(driver: str, flags: tuple[str, ...], is_device: bool) -> Command:
    """Drops the flags that only enable warnings, so that more units have the same command."""
    replacements = {"--cuda-host-only": "--cuda-device-only"} if is_device else {}
    kept = (f for f in flags if not f.startswith("-W") or f.startswith(("-Wno-", "-Wp,")))
    return (driver, *(replacements.get(flag, flag) for flag in kept))


@lru_cache(maxsize=4096)
def _portable_digest(command: Command, root: str) -> str:
    """The same in any checkout and for any user."""
    text = "\0".join(command).replace(root, "").replace(str(cache_directory()), "")
    return digest(os.fsencode(text))

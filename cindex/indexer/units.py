"""A unit is a source with one compile command (its "entry") of one build configuration.

A CUDA source is parsed as host code, and may have a second unit that parses it as device code.
If only its device code parses cleanly, the two units swap sides.
"""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from cindex.base.files import cache_directory, digest
from cindex.model.commands import DEVICE_PASS, HOST_PASS, CompileCommand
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
        return [
            _command_for_indexing(each.driver, each.flags, self.key.is_device) for each in entries
        ]


def units_of(entries: Iterable[CompileCommand], configuration: str) -> list[Unit]:
    """One unit for each entry, even where a source has several. Makes no device units."""
    seen: Counter[str] = Counter()
    units = []
    for entry in entries:
        key = UnitKey(entry.file, configuration, ordinal=seen[entry.file], is_device=False)
        units.append(Unit(key, entry))
        seen[entry.file] += 1
    return units


def allowed_commands(entries: Iterable[CompileCommand]) -> set[Command]:
    """The only commands to give clang. One found in a stored index could load a rogue plug-in."""
    return {
        _command_for_indexing(each.driver, each.flags, is_device)
        for entry in entries
        for each in (entry, *entry.alternatives)
        for is_device in (False, True)
    }


def store_units(store: Store, units: list[Unit], configuration: str, is_device: bool) -> None:
    """Replace the configuration's stored host units, or its device units, with these."""
    root = str(store.workspace.root)
    states = {}
    for unit in units:
        is_absent_or_empty = not os.path.isfile(unit.path) or not os.path.getsize(unit.path)
        digests = " ".join(_portable_digest(command, root) for command in unit.commands)
        states[unit.key] = UnitState(unit.entry.inferred, is_absent_or_empty, digests)
    replace_units(store, configuration, is_device, states)


def with_chosen_commands(store: Store, units: list[Unit]) -> list[Unit]:
    """The same units. A unit that was parsed with an alternative command gets it as its entry."""
    choices = chosen_alternatives(store)
    chosen = []
    for unit in units:
        alternatives = dict(enumerate(unit.entry.alternatives, start=1))
        choice = choices.get(unit.key, 0)  # An index into `unit.commands`: 0 is the entry itself.
        chosen.append(Unit(unit.key, alternatives[choice]) if choice in alternatives else unit)
    return chosen


@lru_cache(maxsize=4096)
def _command_for_indexing(driver: str, flags: tuple[str, ...], is_device: bool) -> Command:
    """Drops the flags that only enable warnings, so that more units have the same command."""
    replacements = {HOST_PASS: DEVICE_PASS, DEVICE_PASS: HOST_PASS} if is_device else {}
    kept = (f for f in flags if not f.startswith("-W") or f.startswith(("-Wno-", "-Wp,")))
    return (driver, *(replacements.get(flag, flag) for flag in kept))


@lru_cache(maxsize=4096)
def _portable_digest(command: Command, root: str) -> str:
    """A digest of the command that is the same in any checkout and for any user."""
    text = "\0".join(command).replace(root, "").replace(str(cache_directory()), "")
    return digest(os.fsencode(text))

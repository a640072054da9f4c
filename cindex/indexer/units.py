"""A unit is a source with one compile command (its "entry") of one build configuration.

A CUDA source is parsed as host code, and may have a second unit that parses it as device code.
If only its device code parses cleanly, the two units swap sides.
"""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from cindex.base.files import cache_directory, digest
from cindex.model.commands import DEVICE_PASS, HOST_PASS, CompileCommand
from cindex.model.facts import Command
from cindex.store.database import Store
from cindex.store.units import UnitKey, UnitState, failed_or_retried_units, replace_units

_MAX_SUBSTITUTES = 4


@dataclass(frozen=True, slots=True)
class Unit:
    key: UnitKey
    entry: CompileCommand
    substitutes: tuple[CompileCommand, ...] = ()
    """The source's other commands. One replaces the entry if that gives errors, as it does for a
    build type whose headers were never generated."""

    @property
    def path(self) -> str:
        return self.key.path

    @property
    def entries(self) -> list[CompileCommand]:
        """The entry, followed by those to try if it gives errors."""
        others = () if self.key.is_device else (*self.entry.alternatives, *self.substitutes)
        return [self.entry, *others]

    @property
    def commands(self) -> list[Command]:
        is_device = self.key.is_device
        return [_command_for_indexing(each.driver, each.flags, is_device) for each in self.entries]


def units_of(entries: Iterable[CompileCommand], configuration: str) -> list[Unit]:
    """One unit for each entry, even where a source has several. Makes no device units."""
    by_source = defaultdict(list)
    for entry in entries:
        by_source[entry.file].append(entry)
    return [
        Unit(
            UnitKey(path, configuration, ordinal, is_device=False),
            entry,
            tuple(other for other in commands[:_MAX_SUBSTITUTES] if other is not entry),
        )
        for path, commands in by_source.items()
        for ordinal, entry in enumerate(commands)
    ]


def allowed_commands(entries: Iterable[CompileCommand]) -> set[Command]:
    """The only commands to give clang. One found in a stored index could load a rogue plug-in."""
    return {
        _command_for_indexing(each.driver, each.flags, is_device)
        for entry in entries
        for each in (entry, *entry.alternatives)
        for is_device in (False, True)
    }


def store_units(
    store: Store, units: list[Unit], configurations: Iterable[str], is_device: bool
) -> None:
    """Replace the stored host units of these configurations, or their device units."""
    root = str(store.workspace.root)
    states: dict[str, dict[UnitKey, UnitState]] = {name: {} for name in configurations}
    for unit in units:
        is_absent_or_empty = not os.path.isfile(unit.path) or not os.path.getsize(unit.path)
        digests = " ".join(_portable_digest(command, root) for command in unit.commands)
        state = UnitState(unit.entry.inferred, is_absent_or_empty, digests)
        states[unit.key.configuration][unit.key] = state
    for configuration, wanted in states.items():
        replace_units(store, configuration, is_device, wanted)


def with_chosen_commands(store: Store, units: list[Unit]) -> list[Unit]:
    """The same units, those without errors first. A unit that was parsed with an alternative
    command gets it as its entry."""
    stored, clean, failed = failed_or_retried_units(store), list[Unit](), list[Unit]()
    for unit in units:
        if (outcome := stored.get(unit.key)) is None:
            clean.append(unit)
            continue
        entries = dict(enumerate(unit.entries))
        chosen = Unit(unit.key, entries.get(outcome.choice, unit.entry))
        (failed if outcome.has_errors else clean).append(chosen)
    return clean + failed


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

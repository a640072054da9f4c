"""The units that the index should hold, and which of them wait to be parsed."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from cindex.base.files import cache_directory, digest
from cindex.model.commands import CompileCommand
from cindex.store.database import Store

Command = tuple[str, ...]
"""A driver and its flags."""


@dataclass(frozen=True, slots=True)
class Unit:
    entry: CompileCommand
    is_device: bool = False
    """CUDA's second pass."""

    @property
    def path(self) -> str:
        return self.entry.file

    @property
    def commands(self) -> list[Command]:
        """The entry's, then those to try if it gives errors."""
        entries = [self.entry] if self.is_device else [self.entry, *self.entry.alternatives]
        return [_command(each.driver, each.flags, self.is_device) for each in entries]


def all_commands(entries: Iterable[CompileCommand]) -> set[Command]:
    """Those that the index may give to clang. One that is merely stored could load a plug-in."""
    return {
        _command(each.driver, each.flags, is_device)
        for entry in entries
        for each in (entry, *entry.alternatives)
        for is_device in (False, True)
    }


def want(store: Store, units: Iterable[Unit], is_device: bool) -> None:
    """Make these the units of that side. New ones, and those with new commands, are pending."""
    query = "SELECT path, is_inferred, is_missing, key FROM units WHERE is_device = ?"
    known = {path: tuple(state) for path, *state in store.rows(query, is_device)}
    root = str(store.workspace.root)
    for unit in units:
        path = store.stored(unit.path)
        key = " ".join(_key(command, root) for command in unit.commands)
        state = unit.entry.inferred, _is_missing(unit.path), key
        if known.pop(path, None) != state:
            store.unsettle()
            store.rows(
                """INSERT INTO units (path, is_device, is_inferred, is_missing, key, is_pending)
                   VALUES (?, ?, ?, ?, ?, NOT ?) ON CONFLICT (path, is_device) DO UPDATE SET
                       is_pending = excluded.is_pending
                           AND (is_pending OR is_missing OR key != excluded.key),
                       parse = CASE WHEN NOT excluded.is_missing THEN parse END,
                       choice = CASE WHEN key = excluded.key THEN choice ELSE 0 END,
                       is_inferred = excluded.is_inferred,
                       is_missing = excluded.is_missing,
                       key = excluded.key""",
                *(path, is_device, *state, state[1]),
            )
    for path in known:
        store.unsettle()
        store.rows("DELETE FROM units WHERE path = ? AND is_device = ?", path, is_device)


def pending(store: Store, units: Iterable[Unit]) -> list[Unit]:
    waiting = set(store.rows("SELECT path, is_device FROM units WHERE is_pending"))
    return [unit for unit in units if (store.stored(unit.path), unit.is_device) in waiting]


def chosen(store: Store, entries: Iterable[CompileCommand]) -> list[CompileCommand]:
    """The entries, with an alternative in the place of each that only parses so."""
    choices = dict(store.rows("SELECT path, choice FROM units WHERE choice AND NOT is_device"))
    return [
        dict(enumerate(entry.alternatives, 1)).get(choices.get(store.stored(entry.file), 0), entry)
        for entry in entries
    ]


@lru_cache(maxsize=4096)
def _command(driver: str, flags: tuple[str, ...], is_device: bool) -> Command:
    """Without the flags that turn warnings on, so that more units have the same one."""
    sides = {"--cuda-host-only": "--cuda-device-only"} if is_device else {}
    kept = (f for f in flags if not f.startswith("-W") or f.startswith(("-Wno-", "-Wp,")))
    return (driver, *(sides.get(flag, flag) for flag in kept))


@lru_cache(maxsize=4096)
def _key(command: Command, root: str) -> str:
    """The same in any checkout, for any user."""
    text = "\0".join(command).replace(root, "").replace(str(cache_directory()), "")
    return digest(os.fsencode(text))


def _is_missing(path: str) -> bool:
    return not os.path.isfile(path) or not os.path.getsize(path)

"""What the far side last answered for one checkout, for when it is out of reach.

It lies in the user's cache and not in the checkout: it holds the far side's environment, and no
archive or commit may put answers in its mouth.
"""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from cindex.base.files import atomic_replacement, cache_directory, digest

_VERSION = 1


def systems_directory() -> Path:
    """Holds a directory of copied headers for each image or machine."""
    return cache_directory().resolve() / "systems"


class Memory:
    def __init__(self, root: Path, far_side: str) -> None:
        name = digest(os.fsencode(f"{root}\0{far_side}"))
        self._file = systems_directory() / "checkouts" / f"{name}.json"
        self._root = root
        self._stored = _read(self._file)
        self.layout: dict[str, Any] = self._stored.get("layout", {})
        self.answers: dict[str, Any] = dict(self._stored.get("answers", {}))

    def start_from(self, layout: dict[str, Any]) -> None:
        """Another system's answers are of no use."""
        if layout["system"] != self.layout.get("system"):
            self.answers = {}
        self.layout = layout
        self.save()

    def save(self) -> None:
        record = {
            "version": _VERSION,
            "root": str(self._root),
            "layout": self.layout,
            "answers": dict(self.answers),
        }
        if record != self._stored:
            with atomic_replacement(self._file) as temporary:
                temporary.touch(0o600)
                temporary.write_text(json.dumps(record))
            self._stored = record


def remove_unused_systems() -> None:
    """One is in use while a checkout last reached it, or has a database that names it."""
    records = []
    for file in (systems_directory() / "checkouts").glob("*.json"):
        if not (record := _read(file)):
            return  # A newer cindex's, which may use any.
        records.append(record)
    reached = {each["layout"]["system"] for each in records if os.path.isdir(each["root"])}
    for system in systems_directory().iterdir():
        if system.name not in {*reached, "checkouts"} and not any(
            _is_named(system, Path(each["root"], "compile_commands.json")) for each in records
        ):
            shutil.rmtree(system, ignore_errors=True)


def _is_named(system: Path, database: Path) -> bool:
    return database.is_file() and system.name.encode() in database.read_bytes()


def _read(file: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        record = dict(json.loads(file.read_bytes()))
        if record["version"] == _VERSION:
            return record
    return {}

"""What the last configure asked for, so that the next run can fetch it all beforehand."""

import json
import os
from collections.abc import Collection, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

from cindex.base.files import atomic_replacement
from cindex.base.shapes import read_shaped
from cindex.deps.model import Dependency, Kind

_VERSION = 1
_ROW = {
    "kind": get_args(Kind),
    **dict.fromkeys(("name", "url", "pin", "section"), str),
    **dict.fromkeys(("is_git", "in_checkout"), bool),
    "places": [str],
    "other_urls": [str],
    "submodules": (None, [str]),
}


def read(path: Path) -> list[Dependency]:
    stored = read_shaped(path, {"version": _VERSION, "dependencies": [_ROW]})
    rows = stored["dependencies"] if stored else []
    return [Dependency(**{key: _frozen(row.get(key)) for key in _ROW}) for row in rows]


def write(path: Path, dependencies: Sequence[Dependency]) -> None:
    stored = {"version": _VERSION, "dependencies": [asdict(each) for each in dependencies]}
    with atomic_replacement(path) as temporary:
        temporary.touch(0o600)  # A project's URL may hold a password.
        temporary.write_text(json.dumps(stored, indent=1))


def merge(
    old: Sequence[Dependency], new: Collection[Dependency], finished: bool
) -> list[Dependency]:
    """A configure that failed has not seen everything. Nor has one whose download stands behind
    `if(NOT EXISTS ...)`, as is usual, or in CPM's own cache."""
    renewed = {(each.kind, each.name) for each in new}

    def still_counts(each: Dependency) -> bool:
        may_be_skipped = each.kind in ("download", "CPM") and any(map(os.path.exists, each.places))
        return (each.kind, each.name) not in renewed and (may_be_skipped or not finished)

    return [*new, *filter(still_counts, old)]


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value

"""What the last configure asked for, so that the next run can fetch it all beforehand."""

import json
import os
from collections.abc import Collection, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cindex.deps.model import Dependency
from cindex.files import replacing

_VERSION = 1


def read(path: Path) -> list[Dependency]:
    try:
        stored = json.loads(path.read_bytes())
        rows = stored["dependencies"] if stored["version"] == _VERSION else []
        return [Dependency(**{key: _frozen(value) for key, value in row.items()}) for row in rows]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []


def write(path: Path, dependencies: Sequence[Dependency]) -> None:
    stored = {"version": _VERSION, "dependencies": [asdict(each) for each in dependencies]}
    with replacing(path) as temporary:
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

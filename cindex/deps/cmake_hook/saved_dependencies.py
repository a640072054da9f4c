"""Remembers the dependencies that CMake declared, so that the next run can fetch them up front."""

import os
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from cindex.base.state_files import dump_json, read_state_file
from cindex.deps.model import Dependency
from cindex.deps.urls import write_private_file


class _SavedDependencies(Struct):
    dependencies: list[Dependency]
    version: int = 1


def read_declared(path: Path) -> list[Dependency]:
    stored = read_state_file(path, _SavedDependencies)
    return stored.dependencies if stored else []


def write_declared(path: Path, dependencies: list[Dependency]) -> None:
    write_private_file(path, dump_json(_SavedDependencies(dependencies), indent=1))


def merge_declared(
    old: list[Dependency], new: Collection[Dependency], succeeded: bool
) -> list[Dependency]:
    """Returns the new dependencies, and the old ones that this configure run may have skipped.

    A failed run stops early. Even a successful run may skip what already exists: projects often
    put a download inside `if(NOT EXISTS ...)`, and CPM skips a package that is in its own cache.
    """
    redeclared = {(each.kind, each.name) for each in new}

    def may_have_been_skipped(each: Dependency) -> bool:
        exists = each.kind in ("download", "CPM") and any(map(os.path.exists, each.destinations))
        return (each.kind, each.name) not in redeclared and (exists or not succeeded)

    return [*new, *filter(may_have_been_skipped, old)]

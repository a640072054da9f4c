"""Fills the cache with every dependency of a checkout, including those already in place."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from cindex.deps.cache.store import CachedFile
from cindex.deps.git import is_commit_hash
from cindex.deps.git.commits import FetchedCommit
from cindex.deps.manager import DependencyManager
from cindex.deps.model import Dependency, DependencyResult, FetchError


@dataclass
class CacheInventory:
    """The cache entries that one checkout needs, and the dependencies that could not be fetched."""

    commits: dict[Dependency, FetchedCommit] = field(default_factory=dict)
    files: list[CachedFile] = field(default_factory=list)
    wheels: list[Path] = field(default_factory=list)
    missing: list[DependencyResult] = field(default_factory=list)


def fill_cache(manager: DependencyManager, refresh: bool = False) -> CacheInventory:
    """Fetches what the cache lacks. `refresh` also refetches tags, branches and unhashed URLs."""
    inventory = CacheInventory()
    for result in manager.results:
        dependency = result.dependency
        pin_is_unknown = dependency.is_project_submodule and not is_commit_hash(dependency.pin)
        try:
            if result.state == "missing":
                inventory.missing.append(result)
            elif result.state == "not needed" or dependency.kind == "wheel" or pin_is_unknown:
                continue  # Wheels are fetched together, below.
            elif dependency.is_git:
                inventory.commits[dependency] = manager.fetcher.commits.fetch(dependency, refresh)
            else:
                inventory.files.append(manager.fetcher.files.fetch(dependency, refresh))
        except FetchError as error:
            failed = DependencyResult(dependency, "missing", problems=error.reasons)
            inventory.missing.append(failed)
    if python := manager.python:
        # Installed packages are fetched too, because another machine may not have them.
        inventory.wheels, problems = python.wheels.fetch(python.requirements)
        for requirement, reasons in problems.items():
            if (result := python.result_for(requirement)) not in inventory.missing:
                inventory.missing.append(replace(result, state="missing", problems=reasons))
    return inventory

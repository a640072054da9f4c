"""Filling the cache with all that a checkout needs, even with what the checkout has already."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from cindex.deps import git
from cindex.deps.cache.store import File
from cindex.deps.git.repositories import Found
from cindex.deps.manager import DependencyManager
from cindex.deps.model import Dependency, DependencyResult, Unavailable


@dataclass
class CacheInventory:
    commits: dict[Dependency, Found] = field(default_factory=dict)
    files: list[File] = field(default_factory=list)
    wheels: list[Path] = field(default_factory=list)
    missing: list[DependencyResult] = field(default_factory=list)


def fill_cache(dependency_manager: DependencyManager, refresh: bool = False) -> CacheInventory:
    """With `refresh`, ask anew what each tag, branch and URL without a hash stands for."""
    stock, fetcher = CacheInventory(), dependency_manager.fetcher
    for result in dependency_manager.results:
        dependency = result.dependency
        is_vendored = dependency.in_checkout and not git.is_commit(dependency.pin)
        try:
            if result.state == "missing":
                stock.missing.append(result)
            elif result.state == "not needed" or dependency.kind == "wheel" or is_vendored:
                continue
            elif dependency.is_git:
                stock.commits[dependency] = fetcher.repositories.obtain(dependency, refresh)
            else:
                stock.files.append(fetcher.downloads.obtain(dependency, refresh)[0])
        except Unavailable as failure:
            stock.missing.append(DependencyResult(dependency, "missing", problems=failure.reasons))
    if python := dependency_manager.python:
        # All of them, as the Python of another machine may have none.
        stock.wheels, problems = python.wheels.obtain(python.requirements)
        for requirement, result in zip(python.requirements, python.results(), strict=True):
            if requirement in problems:
                stock.missing.append(
                    replace(result, state="missing", problems=problems[requirement])
                )
    return stock

"""Fetching many dependencies at once, each at most once in a run."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from cindex.base.files import is_within
from cindex.context import Context
from cindex.deps import git, urls
from cindex.deps.cache.store import DependencyCache, File
from cindex.deps.git import submodules, worktrees
from cindex.deps.git.gitmodules import Link, links_of_work_tree
from cindex.deps.git.repositories import Found, Repositories
from cindex.deps.http.downloads import Downloads
from cindex.deps.mirrors import Mirrors
from cindex.deps.model import Dependency, DependencyResult, Unavailable
from cindex.deps.network import Network

_AT_ONCE = 8
_SECONDS_BETWEEN_SIGNS_OF_LIFE = 15


class Fetcher:
    def __init__(
        self,
        context: Context,
        known_mirrors: Mapping[str, Sequence[str]],
        unneeded: Sequence[str],
        look_only: bool,
    ) -> None:
        settings, self._report = context.settings, context.report
        self._root = context.workspace.root
        self._staging = context.workspace.state / "deps/staging"
        self._unneeded = unneeded
        self._look_only = look_only
        self.cache = DependencyCache()
        self.mirrors = Mirrors(self._root, settings.mirror, known_mirrors)
        self.network = Network(settings.offline or look_only, settings.network_timeout)
        self.repositories = Repositories(self.cache, self.mirrors, self.network, self._report)
        self.downloads = Downloads(self.cache, self.mirrors, self.network, self._report)
        self.commits: dict[Dependency, Found] = {}
        self._files: dict[Dependency, File] = {}
        self._threads = ThreadPoolExecutor(_AT_ONCE)
        self._started: dict[Dependency, Future[list[DependencyResult]]] = {}

    def start(self, dependency: Dependency) -> Future[list[DependencyResult]]:
        """Its result will come first, and then those of its submodules."""
        if dependency not in self._started:
            self._started[dependency] = self._threads.submit(self._fetch, dependency)
        return self._started[dependency]

    def fetch(self, dependencies: Sequence[Dependency]) -> list[DependencyResult]:
        self.mirrors.expect([each.pin for each in dependencies if git.is_commit(each.pin)])
        futures = {self.start(each): each.name for each in dependencies}
        pending = {future for future in futures if not future.done()}
        with (
            self.cancelling(),
            self._report.progress("Fetching", len(pending), "dependencies") as advance,
        ):
            while pending:
                done, pending = wait(pending, _SECONDS_BETWEEN_SIGNS_OF_LIFE, FIRST_COMPLETED)
                for _ in done:
                    advance()
                if not done:
                    names = ", ".join(sorted(futures[each] for each in pending))
                    self._report.say(f"Still fetching {names}")
        return [result for future in futures for result in future.result()]

    def hand_over(self, dependency: Dependency) -> list[DependencyResult]:
        """Fetch one, and put a file where the project wants it."""
        results = self.fetch([dependency])
        if file := self._files.get(dependency):
            try:
                self.downloads.deliver(dependency, file)
            except Unavailable:  # It had rotted in the cache, so its result no longer holds.
                del self._started[dependency], self._files[dependency]
                return self.hand_over(dependency)
        return results

    def fetch_submodules(self) -> list[DependencyResult]:
        """Level by level, as a submodule's own are known only once it is there."""
        results: list[DependencyResult] = []
        # A checkout may be one directory of a larger repository, which then lists its submodules.
        above = (each for each in (self._root, *self._root.parents) if (each / ".git").exists())
        parents = list(dict.fromkeys([next(above, self._root), self._root]))
        while parents:
            level: dict[Dependency, tuple[Path, Link]] = {
                submodules.describe(self._root, parent, link): (parent, link)
                for parent in parents
                for link in self._links_of(parent)
                if self._root in (parent / link.path).parents
            }
            standing = {each: self._as_it_stands(each, *where) for each, where in level.items()}
            brought = self.fetch([each for each, result in standing.items() if not result])
            results += [*filter(None, standing.values()), *brought]
            for parent in parents if not self._look_only else ():
                worktrees.register(parent, [link for p, link in level.values() if p == parent])
            parents = [parent / link.path for parent, link in level.values()]
            parents = [each for each in parents if each.resolve() == each]
        shutil.rmtree(self._staging, ignore_errors=True)
        return sorted(results, key=lambda result: result.dependency.name)

    @contextmanager
    def cancelling(self) -> Iterator[None]:
        """Ctrl-C ends the transfers that other threads are in."""
        try:
            yield
        except (KeyboardInterrupt, SystemExit):
            self.network.cancelled.set()
            raise

    def abandon_the_rest(self) -> None:
        """End the transfers that were begun in case a project came to need them."""
        unused = {each: f for each, f in self._started.items() if not f.done()}
        if unused:
            self.network.cancelled.set()
            wait(unused.values())
            self.network.cancelled.clear()
            self._started = {each: f for each, f in self._started.items() if each not in unused}

    def is_unneeded(self, dependency: Dependency) -> bool:
        names = (dependency.name, dependency.url)
        return any(fnmatchcase(name, pattern) for name in names for pattern in self._unneeded)

    def _links_of(self, directory: Path) -> list[Link]:
        try:
            return links_of_work_tree(directory)
        except Unavailable as failure:
            self._report.warn(f"Cannot list the submodules of {directory}: {failure}")
            return []

    def _as_it_stands(
        self, dependency: Dependency, parent: Path, link: Link
    ) -> DependencyResult | None:
        result = submodules.as_it_stands(dependency, parent)
        is_absent = result is None or result.state == "missing"
        if is_absent and (not link.wanted or self.is_unneeded(dependency)):
            return DependencyResult(dependency, "not needed")
        return result

    def _fetch(self, dependency: Dependency) -> list[DependencyResult]:
        if self.is_unneeded(dependency):
            return [DependencyResult(dependency, "not needed")]
        try:
            self.network.check_cancelled()
            result = self._commit(dependency) if dependency.is_git else self._file(dependency)
        except (Unavailable, OSError) as failure:
            reasons = failure.reasons if isinstance(failure, Unavailable) else (str(failure),)
            if dependency.in_checkout:
                return [submodules.not_brought(dependency, reasons)]
            return [DependencyResult(dependency, "missing", problems=reasons)]
        if result.state != "missing" and not result.origin.startswith("cache"):
            self._report.say(f"Fetched {dependency.name} from {result.origin}")
        if not dependency.is_git or (dependency.in_checkout and not self._look_only):
            return [result]
        return [result, *self._fetch_nested(dependency)]

    def _commit(self, dependency: Dependency) -> DependencyResult:
        get = self.repositories.cached if self._look_only else self.repositories.obtain
        if not (found := get(dependency)):
            raise Unavailable
        self.commits[dependency] = found
        if dependency.in_checkout and self._look_only:
            return DependencyResult(dependency, "cached", found.origin)
        if dependency.in_checkout:
            return submodules.bring(dependency, found, self._staging)
        for directory in map(Path, dependency.places):
            if (store := git.git_directory(directory)) and not worktrees.is_ready(store, found):
                worktrees.add_commit(directory, found)
        return DependencyResult(dependency, "cached", found.origin, found.commit.id)

    def _file(self, dependency: Dependency) -> DependencyResult:
        get = self.downloads.cached if self._look_only else self.downloads.obtain
        if not (found := get(dependency)):
            raise Unavailable
        file, origin = found
        self._files[dependency] = file
        if dependency.kind == "ExternalProject":  # The others are handed over when CMake asks.
            self.downloads.deliver(dependency, file)
        return DependencyResult(dependency, "cached", origin, file.sha256)

    def _fetch_nested(self, parent: Dependency) -> Iterator[DependencyResult]:
        for link in self.commits[parent].commit.links:
            url = urls.resolve(link.url, parent.url)
            name = f"{parent.name}/{link.path}"
            places = tuple(f"{place}/{link.path}" for place in parent.places)
            nested = Dependency(
                "submodule", name, url, link.commit, places=places, section=link.section
            )
            listed = parent.submodules is None or any(
                is_within(link.path, path) for path in parent.submodules
            )
            yield from (
                self._fetch(nested)
                if link.wanted and listed
                else [DependencyResult(nested, "not needed")]
            )

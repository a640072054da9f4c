"""Fetches dependencies in parallel, each at most once per run."""

import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from cindex.base.files import is_within
from cindex.context import Context
from cindex.deps import urls
from cindex.deps.cache.store import CachedFile, DependencyCache
from cindex.deps.git import is_commit_hash, submodules, working_tree
from cindex.deps.git.commits import CommitFetcher, FetchedCommit
from cindex.deps.git.gitmodules import Submodule, submodules_of_working_tree
from cindex.deps.http.downloads import FileFetcher
from cindex.deps.mirrors import MirrorList
from cindex.deps.model import Dependency, DependencyResult, FetchError
from cindex.deps.network import NetworkPolicy

_PARALLEL_FETCHES = 8
_SECONDS_BETWEEN_STATUS_MESSAGES = 15


class DependencyFetcher:
    def __init__(
        self, context: Context, known: urls.KnownMirrors, unneeded: Sequence[str], list_only: bool
    ) -> None:
        settings, self._report = context.settings, context.report
        self._root = context.workspace.root
        self._staging = context.workspace.configuration_state / "deps/staging"
        self._unneeded = unneeded  # Globs for the names and URLs of dependencies to skip.
        self.list_only = list_only
        """Only look in the cache: download nothing, and check nothing out."""
        self.cache = DependencyCache()
        self.mirrors = MirrorList(self._root, settings.mirror, known)
        self.network = NetworkPolicy(settings.offline or list_only, settings.network_timeout)
        self.commits = CommitFetcher(self.cache, self.mirrors, self.network, self._report)
        self.files = FileFetcher(self.cache, self.mirrors, self.network, self._report)
        self.fetched_commits: dict[Dependency, FetchedCommit] = {}
        self._fetched_files: dict[Dependency, CachedFile] = {}
        self._threads = ThreadPoolExecutor(_PARALLEL_FETCHES)
        self._futures: dict[Dependency, Future[list[DependencyResult]]] = {}

    def start(self, dependency: Dependency) -> Future[list[DependencyResult]]:
        """Fetches in the background. Results: the dependency first, then its submodules."""
        if dependency not in self._futures:
            self._futures[dependency] = self._threads.submit(self._fetch_recursively, dependency)
        return self._futures[dependency]

    def fetch(self, dependencies: Sequence[Dependency]) -> list[DependencyResult]:
        for mirror in (*self.mirrors.directories, self.mirrors.checkout):
            mirror.expect_commits([each.pin for each in dependencies if is_commit_hash(each.pin)])
        name_by_future = {self.start(each): each.name for each in dependencies}
        pending = {future for future in name_by_future if not future.done()}
        with (
            self.cancel_on_interrupt(),
            self._report.progress("Fetching", len(pending), "dependencies") as advance,
        ):
            while pending:
                done, pending = wait(pending, _SECONDS_BETWEEN_STATUS_MESSAGES, FIRST_COMPLETED)
                for _ in done:
                    advance()
                if not done:
                    waiting_for = ", ".join(sorted(name_by_future[future] for future in pending))
                    self._report.say(f"Still fetching {waiting_for}")
        return [result for future in name_by_future for result in future.result()]

    def fetch_to_destinations(self, dependency: Dependency) -> list[DependencyResult]:
        """Fetches one dependency and, if it is a file, copies it to its destinations."""
        results = self.fetch([dependency])
        if file := self._fetched_files.get(dependency):
            try:
                self.files.copy_to_destinations(dependency, file)
            except FetchError:  # The cached file was corrupt and has been deleted. Fetch it again.
                del self._futures[dependency], self._fetched_files[dependency]
                return self.fetch_to_destinations(dependency)
        return results

    def fetch_submodules(self) -> list[DependencyResult]:
        """Checks out the project's submodules level by level, as each level reveals the next."""
        results: list[DependencyResult] = []
        # If the checkout is one directory of a larger repository, the submodules are listed there.
        enclosing = (each for each in (self._root, *self._root.parents) if (each / ".git").exists())
        parents = list(dict.fromkeys([next(enclosing, self._root), self._root]))
        while parents:
            level = {parent: self._list_submodules(parent) for parent in parents}
            results += self._fetch_submodule_level(level)
            children = [parent / each.path for parent in level for each in level[parent]]
            parents = [each for each in children if each.resolve() == each]  # No symbolic links.
        shutil.rmtree(self._staging, ignore_errors=True)
        return sorted(results, key=lambda result: result.dependency.name)

    @contextmanager
    def cancel_on_interrupt(self) -> Iterator[None]:
        """Makes Ctrl-C in the block end the transfers of the other threads."""
        try:
            yield
        except (KeyboardInterrupt, SystemExit):
            self.network.cancelled.set()
            raise

    def cancel_prefetches(self) -> None:
        """Ends the fetches that are still running. Call it once all needed ones have finished."""
        running = {each: future for each, future in self._futures.items() if not future.done()}
        if running:
            self.network.cancelled.set()
            wait(running.values())
            self.network.cancelled.clear()
            for dependency in running:
                del self._futures[dependency]

    def _is_unneeded(self, dependency: Dependency) -> bool:
        names = (dependency.name, dependency.url)
        return any(fnmatchcase(name, pattern) for name in names for pattern in self._unneeded)

    def _list_submodules(self, parent: Path) -> list[Submodule]:
        """The direct submodules of a repository that lie inside the checkout."""
        try:
            listed = submodules_of_working_tree(parent)
        except FetchError as error:
            self._report.warn(f"Cannot list the submodules of {parent}: {error}")
            return []
        return [each for each in listed if self._root in (parent / each.path).parents]

    def _fetch_submodule_level(self, level: dict[Path, list[Submodule]]) -> list[DependencyResult]:
        """`level` maps each parent repository to its direct submodules."""
        results: dict[Dependency, DependencyResult | None] = {}  # None means "to be fetched".
        for parent, children in level.items():
            for submodule in children:
                dependency = submodules.to_dependency(self._root, parent, submodule)
                result = submodules.result_if_left_alone(dependency, parent)
                is_absent = result is None or result.state == "missing"
                if is_absent and (not submodule.is_wanted or self._is_unneeded(dependency)):
                    result = DependencyResult(dependency, "not needed")
                results[dependency] = result
        fetched = self.fetch([each for each, result in results.items() if result is None])
        if not self.list_only:
            for parent, children in level.items():
                working_tree.register_submodules(parent, children)
        return [*filter(None, results.values()), *fetched]

    def _fetch_recursively(self, dependency: Dependency) -> list[DependencyResult]:
        if self._is_unneeded(dependency):
            return [DependencyResult(dependency, "not needed")]
        fetch_one = self._fetch_commit if dependency.is_git else self._fetch_file
        try:
            self.network.check_cancelled()
            result = fetch_one(dependency)
        except (FetchError, OSError) as error:
            reasons = error.reasons if isinstance(error, FetchError) else (str(error),)
            if dependency.is_project_submodule:
                return [submodules.result_of_failure(dependency, reasons)]
            return [DependencyResult(dependency, "missing", problems=reasons)]
        if result.state != "missing" and not result.origin.startswith("cache"):
            self._report.say(f"Fetched {dependency.name} from {result.origin}")
        if not dependency.is_git or (dependency.is_project_submodule and not self.list_only):
            return [result]  # `fetch_submodules` descends into a submodule that is checked out.
        return [result, *self._fetch_nested_submodules(dependency)]

    def _fetch_commit(self, dependency: Dependency) -> DependencyResult:
        get_commit = self.commits.find_cached if self.list_only else self.commits.fetch
        if not (fetched := get_commit(dependency)):
            raise FetchError  # Not in the cache.
        self.fetched_commits[dependency] = fetched
        if dependency.is_project_submodule and self.list_only:
            return DependencyResult(dependency, "cached", fetched.origin)
        if dependency.is_project_submodule:
            return submodules.check_out(dependency, fetched, self._staging)
        for directory in dependency.destinations:
            working_tree.update_existing_clone(Path(directory), fetched)
        return DependencyResult(dependency, "cached", fetched.origin, fetched.commit.id)

    def _fetch_file(self, dependency: Dependency) -> DependencyResult:
        get_file = self.files.find_cached if self.list_only else self.files.fetch
        if not (file := get_file(dependency)):
            raise FetchError  # Not in the cache.
        self._fetched_files[dependency] = file
        if dependency.kind == "ExternalProject":  # Other kinds are copied when CMake asks for them.
            self.files.copy_to_destinations(dependency, file)
        return DependencyResult(dependency, "cached", file.origin, file.sha256)

    def _fetch_nested_submodules(self, parent: Dependency) -> Iterator[DependencyResult]:
        for submodule in self.fetched_commits[parent].commit.submodules:
            nested = Dependency(
                "submodule",
                f"{parent.name}/{submodule.path}",
                urls.resolve_relative(submodule.url, parent.url),
                submodule.commit,
                destinations=tuple(f"{each}/{submodule.path}" for each in parent.destinations),
                submodule_name=submodule.name,
            )
            is_selected = parent.submodules is None or any(
                is_within(submodule.path, path) for path in parent.submodules
            )
            if submodule.is_wanted and is_selected:
                yield from self._fetch_recursively(nested)
            else:
                yield DependencyResult(nested, "not needed")

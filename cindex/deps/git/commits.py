"""Resolves a dependency's pin (a hash, tag or branch), and gets that commit into the cache."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from cindex.base.report import Reporter, pluralize
from cindex.deps import urls
from cindex.deps.cache.store import CachedCommit, DependencyCache, ResolvedPin
from cindex.deps.git import is_commit_hash, may_be_commit_hash
from cindex.deps.git.clones import LocalClone
from cindex.deps.git.remote import fetch_from_remote
from cindex.deps.mirrors import DependencySource, MirrorDirectory, MirrorList
from cindex.deps.model import Dependency, FetchError
from cindex.deps.network import NetworkPolicy

# A clone made with a size filter omits a few big files. A clone that omits more is of no use.
_MAX_MISSING_FILES = 20


@dataclass(frozen=True)
class FetchedCommit:
    """The cached commit that a dependency's pin resolved to."""

    commit: CachedCommit
    resolved: ResolvedPin
    origin: str
    owner: Path | None = None
    """If the repository was matched by name only, the one checkout that may use this match."""


@dataclass(frozen=True)
class _CandidateClone:
    """A clone that has the pinned commit."""

    clone: LocalClone
    resolved: ResolvedPin
    origin: str
    by_name_only: bool = False
    """True if only its name suggests that it is a clone of the dependency's repository."""


@dataclass
class CommitFetcher:
    cache: DependencyCache
    mirrors: MirrorList
    network: NetworkPolicy
    report: Reporter

    def find_cached(self, dependency: Dependency) -> FetchedCommit | None:
        for owner in (None, self.mirrors.checkout.path):
            resolved = self.cache.find_pin(dependency.url, dependency.pin, owner)
            if resolved and (commit := self.cache.find_commit(resolved.commit)):
                return FetchedCommit(commit, resolved, f"cache, from {commit.origin}", owner)
        return None

    def fetch(self, dependency: Dependency, refresh: bool = False) -> FetchedCommit:
        """Uses the first source that has the commit. A FetchError says why each source failed."""
        can_move = not is_commit_hash(dependency.pin)
        refresh = refresh and can_move
        # If the URL is a local repository, resolve a tag or branch anew each time: that is cheap.
        upstream = _local_upstream(dependency.url) if can_move else None
        latest = upstream.resolve_ref(dependency.pin, remote="") if upstream else None

        def find_up_to_date() -> FetchedCommit | None:
            cached = None if refresh else self.find_cached(dependency)
            return cached if cached and (latest is None or latest == cached.resolved) else None

        if cached := find_up_to_date():
            return cached
        key = f"{urls.repository_key(dependency.url)} {dependency.pin}"
        with self.cache.locked_scratch(key) as scratch:
            if cached := find_up_to_date():  # Another build may have held the lock to fetch it.
                return cached
            sources = self.mirrors.sources_for(dependency)
            if latest:
                sources = [dependency.url]
            elif not refresh:  # First try the clones that the project has already made.
                sources = [*dependency.destinations, *sources]
            return self._try_sources(dependency, sources, scratch)

    def _try_sources(
        self, dependency: Dependency, sources: list[DependencySource], scratch: Path
    ) -> FetchedCommit:
        reasons: list[str] = []
        first_partial: FetchedCommit | None = None
        for source in sources:
            try:
                for candidate in self._candidates(dependency, source, scratch):
                    fetched = self._add_to_cache(candidate, scratch, reasons)
                    if fetched and not fetched.commit.missing_files:
                        owner = self.mirrors.checkout.path if candidate.by_name_only else None
                        self.cache.add_pin(dependency.url, dependency.pin, fetched.resolved, owner)
                        return replace(fetched, owner=owner)
                    first_partial = first_partial or fetched
            except FetchError as error:
                location = source.path if isinstance(source, MirrorDirectory) else source
                reasons.append(f"{location}: {error}")
        if dependency.is_project_submodule:  # As a last resort, use a partial clone.
            partial = self.cache.find_commit(dependency.pin, partial=True)
            if partial and len(partial.missing_files) <= _MAX_MISSING_FILES:
                origin = f"cache, from {partial.origin}"
                return first_partial or FetchedCommit(partial, ResolvedPin(partial.id), origin)
        raise FetchError(*reasons)

    def _add_to_cache(
        self, candidate: _CandidateClone, scratch: Path, reasons: list[str]
    ) -> FetchedCommit | None:
        """Returns None for a damaged clone. Appends to `reasons` if it is damaged or partial."""
        commit_id, packfile = candidate.resolved.commit, scratch / "objects.pack"
        try:
            commit = self.cache.find_commit(commit_id)
            if not commit:
                tags = candidate.clone.write_packfile(commit_id, packfile)
                commit = self.cache.add_commit(packfile, commit_id, tags, candidate.origin)
        except FetchError as error:
            reasons.append(f"{candidate.origin}: {error}")
            return None
        if commit.missing_files:
            files = pluralize(len(commit.missing_files), "file")
            reasons.append(f"{candidate.origin}: a partial clone, without {files}")
        return FetchedCommit(commit, candidate.resolved, urls.redact(candidate.origin))

    def _candidates(
        self, dependency: Dependency, source: DependencySource, scratch: Path
    ) -> Iterator[_CandidateClone]:
        pin = dependency.pin
        if isinstance(source, MirrorDirectory):
            if not is_commit_hash(pin) and (with_ref := self._clones_with_ref(dependency, source)):
                yield from with_ref
            elif may_be_commit_hash(pin):
                for clone in source.clones_with_commit(pin):
                    yield from _match_by_hash(clone, pin, str(clone.path))
        elif source in dependency.destinations:
            yield from _match_existing_clone(dependency, Path(source))
        elif upstream := _local_upstream(source):
            if not is_commit_hash(pin) and (resolved := upstream.resolve_ref(pin, remote="")):
                yield _CandidateClone(upstream, resolved, source)
            elif by_hash := _match_by_hash(upstream, pin, source):
                yield from by_hash
            else:
                raise FetchError(f"the repository has no {pin}")
        else:
            clone = LocalClone(path=scratch / "remote", git_directory=scratch / "remote")
            shutil.rmtree(clone.path, ignore_errors=True)
            resolved = fetch_from_remote(source, pin, clone, self.network)
            by_name_only = self.mirrors.matches_by_name_only(dependency, source)
            yield _CandidateClone(clone, resolved, source, by_name_only)

    def _clones_with_ref(
        self, dependency: Dependency, mirror: MirrorDirectory
    ) -> list[_CandidateClone]:
        """The clones with the tag or branch, matched by remote URL or, failing that, by name."""
        # The tag alone is not enough, because any repository may have a tag `v1.0`.
        key, pin = urls.repository_key(dependency.url), dependency.pin
        names = {urls.base_name(dependency.url).removesuffix(".git"), dependency.name}
        candidates = [
            _CandidateClone(clone, resolved, str(clone.path))
            for clone in mirror.clones
            if key in clone.remotes and (resolved := clone.resolve_ref(pin, clone.remotes[key]))
        ]
        if not candidates:
            candidates = [
                _CandidateClone(clone, resolved, f"{clone.path} (by its name)", by_name_only=True)
                for clone in mirror.clones
                if clone.name in names and (resolved := clone.resolve_ref(pin))
            ]
        if len({each.resolved.commit for each in candidates}) > 1:
            commits = (f"{each.resolved.commit[:12]} in {each.clone.path}" for each in candidates)
            problem = f"{pin} of {dependency.name} is ambiguous: it is {', '.join(commits)}"
            self.report.warn(f"{problem}. None of them is used; keep only the right clone.")
            raise FetchError(problem)
        return candidates


def _match_by_hash(clone: LocalClone, pin: str, origin: str) -> list[_CandidateClone]:
    commit = clone.find_commit(pin) if may_be_commit_hash(pin) else ""
    return [_CandidateClone(clone, ResolvedPin(commit), origin)] if commit else []


def _match_existing_clone(dependency: Dependency, directory: Path) -> list[_CandidateClone]:
    """Looks for the pin in the clone that the project has already made at its destination."""
    if not (clone := LocalClone.at(directory)):
        return []
    remote = clone.remotes.get(urls.repository_key(dependency.url))
    if remote and (resolved := clone.resolve_ref(dependency.pin, remote)):
        # The remote's URL proves nothing: when the project cloned that URL, cindex may have
        # supplied the commit from a repository that only had the right name.
        return [_CandidateClone(clone, resolved, str(directory), by_name_only=True)]
    return _match_by_hash(clone, dependency.pin, str(directory))


def _local_upstream(url: str) -> LocalClone | None:
    """The repository at a URL that is an absolute path or a file:// URL."""
    path = urls.local_path(url)
    if urls.is_remote(url) or not path.is_absolute():
        return None
    return LocalClone.at(path) or LocalClone.at(Path(f"{path}.git"))

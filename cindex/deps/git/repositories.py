"""Getting the pinned commit of a repository into the cache, from the nearest place that has it."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from cindex.base.report import Reporter, pluralize
from cindex.deps import git, urls
from cindex.deps.cache.store import Commit, DependencyCache, Target
from cindex.deps.git import remote
from cindex.deps.git.clones import Clone
from cindex.deps.mirrors import Directory, Mirrors
from cindex.deps.model import Dependency, Unavailable
from cindex.deps.network import Network

# A clone made with a size filter lacks a few big files. One that lacks more is of no use.
_MOST_ABSENT_FILES = 20


@dataclass(frozen=True)
class Found:
    commit: Commit
    target: Target
    origin: str
    owner: Path | None = None
    """The one checkout for which the pin stands for this, if it was matched by name alone."""


@dataclass(frozen=True)
class _Offer:
    clone: Clone
    target: Target
    origin: str
    is_guess: bool = False
    """Only its name says that it is a clone of the repository."""


class Repositories:
    def __init__(
        self, cache: DependencyCache, mirrors: Mirrors, network: Network, report: Reporter
    ) -> None:
        self._cache = cache
        self._mirrors = mirrors
        self._network = network
        self._report = report

    def cached(self, dependency: Dependency) -> Found | None:
        for owner in (None, self._mirrors.checkout.path):
            target = self._cache.target(dependency.url, dependency.pin, owner)
            if target and (commit := self._cache.commit(target.commit)):
                return Found(commit, target, f"cache, from {commit.origin}", owner)
        return None

    def obtain(self, dependency: Dependency, refresh: bool = False) -> Found:
        """Raises Unavailable with what each source said."""
        moves = not git.is_commit(dependency.pin)
        # A branch of a repository on this machine is followed, as that costs nothing.
        own = _local_clone(dependency.url) if moves else None
        latest = own.target(dependency.pin, remote="") if own else None

        def current() -> Found | None:
            found = None if refresh and moves else self.cached(dependency)
            return found if found and latest in (None, found.target) else None

        if found := current():
            return found
        key = f"{urls.repository_key(dependency.url)} {dependency.pin}"
        with self._cache.working_on(key) as scratch:
            if found := current():
                return found
            sources = self._mirrors.sources(dependency)
            if latest:
                sources = [dependency.url]
            elif not (refresh and moves):
                sources = [*dependency.places, *sources]
            return self._search(dependency, sources, scratch)

    def _search(
        self, dependency: Dependency, sources: list[Directory | str], scratch: Path
    ) -> Found:
        reasons: list[str] = []
        partial: Found | None = None
        for source in sources:
            try:
                for offer in self._offers(dependency, source, scratch):
                    found = self._take(offer, scratch, reasons)
                    if found and not found.commit.absent:
                        owner = self._mirrors.checkout.path if offer.is_guess else None
                        self._cache.add_target(dependency.url, dependency.pin, found.target, owner)
                        return replace(found, owner=owner)
                    partial = partial or found
            except Unavailable as failure:
                place = source.path if isinstance(source, Directory) else source
                reasons.append(f"{place}: {failure}")
        if dependency.in_checkout:
            kept = self._cache.commit(dependency.pin, partial=True)
            if kept and len(kept.absent) <= _MOST_ABSENT_FILES:
                return partial or Found(kept, Target(kept.id), f"cache, from {kept.origin}")
        raise Unavailable(*reasons)

    def _take(self, offer: _Offer, scratch: Path, reasons: list[str]) -> Found | None:
        """A damaged clone is only a reason to try the next."""
        try:
            commit = self._cache.commit(offer.target.commit)
            if not commit:
                pack, tags = offer.clone.write_pack(offer.target.commit, scratch)
                commit = self._cache.add_commit(pack, offer.target.commit, tags, offer.origin)
        except Unavailable as failure:
            reasons.append(f"{offer.origin}: {failure}")
            return None
        if commit.absent:
            absent = pluralize(len(commit.absent), "file")
            reasons.append(f"{offer.origin}: a partial clone, without {absent}")
        return Found(commit, offer.target, urls.redact(offer.origin))

    def _offers(
        self, dependency: Dependency, source: Directory | str, scratch: Path
    ) -> Iterator[_Offer]:
        pin = dependency.pin
        if isinstance(source, Directory):
            named = [] if git.is_commit(pin) else self._by_name(dependency, source.clones)
            yield from named
            for clone in source.holders(pin) if git.may_be_commit(pin) and not named else ():
                yield _Offer(clone, Target(clone.commit(pin)), str(clone.place))
        elif source in dependency.places:
            yield from _in_place(dependency, Path(source))
        elif own := _local_clone(source):
            target = None if git.is_commit(pin) else own.target(pin, remote="")
            commit = target.commit if target else git.may_be_commit(pin) and own.commit(pin)
            if not commit:
                raise Unavailable(f"it has no {pin}")
            yield _Offer(own, target or Target(commit), source)
        else:
            shutil.rmtree(scratch / "remote", ignore_errors=True)
            clone, target = remote.fetch(source, pin, scratch / "remote", self._network)
            yield _Offer(clone, target, source, self._mirrors.goes_by_name(dependency, source))

    def _by_name(self, dependency: Dependency, clones: list[Clone]) -> list[_Offer]:
        """Any repository may have a `v1.0`, so a name counts only in a clone of this one."""
        key, pin = urls.repository_key(dependency.url), dependency.pin
        names = {urls.base_name(dependency.url).removesuffix(".git"), dependency.name}
        by_remote = [(clone, clone.remotes[key], "") for clone in clones if key in clone.remotes]
        by_directory = [
            (clone, "origin", " (by its name)") for clone in clones if clone.name in names
        ]
        for candidates in (by_remote, by_directory):
            offers = [
                _Offer(clone, target, f"{clone.place}{how}", is_guess=bool(how))
                for clone, remote, how in candidates
                if (target := clone.target(pin, remote))
            ]
            if len({offer.target.commit for offer in offers}) > 1:
                views = ", ".join(f"{o.target.commit[:12]} in {o.clone.place}" for o in offers)
                problem = f"{pin} of {dependency.name} is ambiguous: it is {views}"
                self._report.warn(f"{problem}. None of them is used; keep only the right one.")
                raise Unavailable(problem)
            if offers:
                return offers
        return []


def _in_place(dependency: Dependency, directory: Path) -> Iterator[_Offer]:
    """What the work tree that the project has made for it can give."""
    if clone := Clone.at(directory):
        remote = clone.remotes.get(urls.repository_key(dependency.url))
        if remote and (target := clone.target(dependency.pin, remote)):
            # Its remote proves nothing: the project's clone may have been led to a namesake.
            yield _Offer(clone, target, str(directory), is_guess=True)
        elif git.may_be_commit(dependency.pin) and (commit := clone.commit(dependency.pin)):
            yield _Offer(clone, Target(commit), str(directory))


def _local_clone(url: str) -> Clone | None:
    path = urls.local_path(url)
    if urls.is_remote(url) or not path.is_absolute():
        return None
    return Clone.at(path) or Clone.at(Path(f"{path}.git"))

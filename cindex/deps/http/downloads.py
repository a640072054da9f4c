"""Gets a file into the cache from the first source that has it, and copies it to the project.

A file's `pin` is the hash that the project expects, as `algorithm=hex`, or is empty.
"""

import os
import shutil
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from cindex.base.files import atomic_replacement
from cindex.base.report import Reporter
from cindex.deps import urls
from cindex.deps.cache.store import CachedFile, DependencyCache, hash_file
from cindex.deps.mirrors import DependencySource, MirrorDirectory, MirrorList
from cindex.deps.model import Dependency, FetchError
from cindex.deps.network import NetworkPolicy


class BadContentError(FetchError):
    """A source has the file, but its hash is wrong or it is a damaged or unsafe archive."""


class _CandidateFile(NamedTuple):
    location: str
    """A URL or a path."""
    origin: str
    by_name_only: bool = False
    """True if only its name suggests that it is the right file. Other checkouts won't use it."""


@dataclass
class FileFetcher:
    cache: DependencyCache
    mirrors: MirrorList
    network: NetworkPolicy
    report: Reporter
    _copy_lock: threading.Lock = field(default_factory=threading.Lock)

    def find_cached(self, dependency: Dependency) -> CachedFile | None:
        key = _cache_key(dependency)
        file = self.cache.find_file(key) or self.cache.find_file(key, self.mirrors.checkout.path)
        return replace(file, origin=f"cache, from {file.origin}") if file else None

    def fetch(self, dependency: Dependency, refresh: bool = False) -> CachedFile:
        """Returns the cached file. A FetchError says why each source failed."""
        # A local upstream file without a hash is always read again, as that is cheap.
        is_local = not urls.is_remote(dependency.url) and urls.local_path(dependency.url).is_file()
        skip_cache = not dependency.pin and (refresh or is_local)
        if not skip_cache and (cached := self.find_cached(dependency)):
            return cached
        with self.cache.locked_scratch(_cache_key(dependency)) as scratch:
            if not skip_cache and (cached := self.find_cached(dependency)):
                return cached  # Another build fetched it while this one waited for the lock.
            sources = self.mirrors.sources_for(dependency)
            if refresh:  # Try mirror directories last: their files may be as old as the cache's.
                sources.sort(key=lambda source: isinstance(source, MirrorDirectory))
            if dependency.pin:  # Only a hash shows that a destination is not a partial download.
                sources = [*filter(os.path.isfile, dependency.destinations), *sources]
            elif is_local:
                sources = [dependency.url]
            return self._try_sources(dependency, sources, scratch / "content")

    def copy_to_destinations(self, dependency: Dependency, file: CachedFile) -> None:
        """Copies the cached file to where the project expects it. Refetches a corrupt file."""
        for destination in map(Path, dependency.destinations):
            if _same_size_and_mtime(destination, file.path):
                continue
            if hash_file(file.path) != file.sha256:
                file.path.unlink(missing_ok=True)
                file = self.fetch(dependency)
            # Declarations of the same URL share a destination, so only one thread may copy.
            with self._copy_lock, atomic_replacement(destination) as temporary:
                shutil.copy2(file.path, temporary)

    def _try_sources(
        self, dependency: Dependency, sources: list[DependencySource], content: Path
    ) -> CachedFile:
        reasons: list[str] = []
        for location, origin, by_name_only in self._candidates(dependency, sources, reasons):
            try:
                self._download_or_copy(location, content, resume=bool(dependency.pin))
                if not verify_download(content, dependency.pin, urls.base_name(dependency.url)):
                    self.report.warn(f"The paths inside {dependency.name} cannot be checked.")
                owner = self.mirrors.checkout.path if by_name_only else None
                file = self.cache.add_file(content, _cache_key(dependency), origin, owner)
                return replace(file, origin=urls.redact(origin))
            except FetchError as error:
                reasons.append(f"{location}: {error}")
                if isinstance(error, BadContentError) and location not in dependency.destinations:
                    self.report.warn(urls.redact(f"Not using {reasons[-1]}"))
        raise FetchError(*reasons)

    def _candidates(
        self, dependency: Dependency, sources: list[DependencySource], reasons: list[str]
    ) -> Iterator[_CandidateFile]:
        for source in sources:
            if isinstance(source, str):
                by_name_only = self.mirrors.matches_by_name_only(dependency, source)
                yield _CandidateFile(source, source, by_name_only and not dependency.pin)
            elif dependency.pin:
                for path in _find_by_name_or_hash(dependency, source):
                    yield _CandidateFile(str(path), str(path))
            else:
                yield from self._candidates_without_hash(dependency, source, reasons)

    def _candidates_without_hash(
        self, dependency: Dependency, mirror: MirrorDirectory, reasons: list[str]
    ) -> Iterator[_CandidateFile]:
        at_url_path = _find_by_url_path(dependency, mirror)
        paths = at_url_path or _find_by_name(dependency, mirror)
        # A file at a destination may come from a URL that the project used earlier.
        paths = [path for path in paths if str(path) not in dependency.destinations]
        if len({hash_file(path) for path in paths}) > 1:
            files = ", ".join(map(str, paths))
            reasons.append(f"{dependency.name} is ambiguous: it has no hash, and {files} differ")
            self.report.warn(f"{reasons[-1]}. None of them is used; keep only the right file.")
        elif paths:
            # A file inside a checkout is trusted for that checkout only, whatever its path.
            by_name_only = not at_url_path or mirror is self.mirrors.checkout
            yield _CandidateFile(str(paths[0]), f"{paths[0]} (by its name)", by_name_only)

    def _download_or_copy(self, location: str, content: Path, resume: bool) -> None:
        if urls.is_remote(location):
            from cindex.deps.http.client import download  # Slow to import.

            download(location, content, self.network, resume)
            return
        try:
            shutil.copyfile(urls.local_path(location), content)
        except OSError as error:
            raise FetchError(error.strerror or str(error)) from error


def verify_download(path: Path, pin: str, name: str = "") -> bool:
    """Raises BadContentError for a bad file. False if the paths inside it cannot be checked."""
    from cindex.deps.http.archives import check_archive  # Slow to import.

    algorithm, _, expected = pin.partition("=")
    if pin and (actual := hash_file(path, algorithm)) != expected:
        raise BadContentError(f"its {algorithm} hash is {actual}, not {expected}")
    # Without a hash, only this check keeps a proxy's login page out of the cache.
    must_be_archive = not pin and bool(urls.ARCHIVE_SUFFIX.search(name))
    try:
        return check_archive(path, must_be_archive)
    except FetchError as error:
        raise BadContentError(*error.reasons) from error


def _cache_key(dependency: Dependency) -> str:
    """A hash identifies a file wherever it comes from. Without a hash, only the URL does."""
    return dependency.pin or urls.file_key(dependency.url)


def _find_by_url_path(dependency: Dependency, mirror: MirrorDirectory) -> list[Path]:
    """The file at the URL's HOST/PATH or PATH in the mirror, if there is one."""
    for quoted in urls.mirror_paths(dependency.url)[:-1]:  # The last one is the base name.
        for path in (quoted, urls.unquote_path(quoted)):
            if {"", ".."}.isdisjoint(path.split("/")) and os.path.isfile(mirror.path / path):
                return [mirror.path / path]
    return []


def _find_by_name(dependency: Dependency, mirror: MirrorDirectory) -> list[Path]:
    name = urls.unquote_path(urls.mirror_paths(dependency.url)[-1])
    return [path for path in mirror.files if path.name == name]


def _find_by_name_or_hash(dependency: Dependency, mirror: MirrorDirectory) -> Iterator[Path]:
    """Files with the right name, whatever their hash. Then renamed files with the right hash."""
    by_name = _find_by_url_path(dependency, mirror) or _find_by_name(dependency, mirror)
    yield from by_name
    algorithm, _, expected = dependency.pin.partition("=")
    suffixes = (Path(urls.base_name(dependency.url)).suffix, ".gz", ".tgz", ".zip")
    for path in mirror.files:
        is_plausible = path.suffix in suffixes and os.access(path, os.R_OK)
        if is_plausible and path not in by_name and hash_file(path, algorithm) == expected:
            yield path


def _same_size_and_mtime(first: Path, second: Path) -> bool:
    try:
        one, other = first.stat(), second.stat()
    except OSError:
        return False
    return one.st_size == other.st_size and one.st_mtime_ns == other.st_mtime_ns

"""Getting a file into the cache from the nearest place that has it, and handing it over."""

import os
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cindex.base.files import atomic_replacement
from cindex.base.report import Reporter
from cindex.deps import urls
from cindex.deps.cache.store import DependencyCache, File, hash_of
from cindex.deps.mirrors import Directory, Mirrors
from cindex.deps.model import Dependency, Unavailable
from cindex.deps.network import Network


class WrongContent(Unavailable):
    """A source has the file, but not as it should be."""


class _Offer(NamedTuple):
    address: str
    origin: str
    is_guess: bool = False
    """Only its name says that it is the file."""


def _key_of(dependency: Dependency) -> str:
    """A hash names a file wherever it comes from. Without one, only its URL does."""
    return dependency.pin or urls.identity(dependency.url)


class Downloads:
    def __init__(
        self, cache: DependencyCache, mirrors: Mirrors, network: Network, report: Reporter
    ) -> None:
        self._cache = cache
        self._mirrors = mirrors
        self._network = network
        self._report = report
        self._delivering = threading.Lock()  # Declarations of one URL share a place.

    def cached(self, dependency: Dependency) -> tuple[File, str] | None:
        """The file and its origin."""
        key = _key_of(dependency)
        file = self._cache.file(key) or self._cache.file(key, self._mirrors.checkout.path)
        return (file, f"cache, from {file.origin}") if file else None

    def obtain(self, dependency: Dependency, refresh: bool = False) -> tuple[File, str]:
        """The file and its origin. Raises Unavailable with what each source said."""
        # With no hash, a file of this machine is read anew, as that costs little.
        is_own = not urls.is_remote(dependency.url) and urls.local_path(dependency.url).is_file()
        anew = not dependency.pin and (refresh or is_own)
        if not anew and (found := self.cached(dependency)):
            return found
        with self._cache.working_on(_key_of(dependency)) as scratch:
            if not anew and (found := self.cached(dependency)):
                return found
            # Without a hash, what lies in its place may be the rest of a failed download.
            places = [p for p in dependency.places if dependency.pin and os.path.isfile(p)]
            sources: list[Directory | str] = (
                [dependency.url] if anew and is_own else self._mirrors.sources(dependency)
            )
            if refresh:  # A directory's file of that name may be as old as the cache's.
                sources.sort(key=lambda source: isinstance(source, Directory))
            return self._search(dependency, [*places, *sources], scratch / "content")

    def deliver(self, dependency: Dependency, file: File) -> None:
        """Copy the file to where the project wants it. One that rotted in the cache is got anew."""
        for place in map(Path, dependency.places):
            if _same_stamp(place, file.path):
                continue
            if hash_of(file.path, "sha256") != file.sha256:
                file.path.unlink(missing_ok=True)
                file = self.obtain(dependency)[0]
            with self._delivering, atomic_replacement(place) as temporary:
                shutil.copy2(file.path, temporary)

    def _search(
        self, dependency: Dependency, sources: list[Directory | str], content: Path
    ) -> tuple[File, str]:
        reasons: list[str] = []
        for address, origin, is_guess in self._offers(dependency, sources, reasons):
            try:
                self._copy(address, content, resume=bool(dependency.pin))
                if not check(content, dependency.pin, urls.base_name(dependency.url)):
                    self._report.warn(f"The paths inside {dependency.name} cannot be checked.")
                owner = self._mirrors.checkout.path if is_guess else None
                file = self._cache.add_file(content, _key_of(dependency), origin, owner)
                return file, urls.redact(origin)
            except Unavailable as failure:
                reasons.append(f"{address}: {failure}")
                if isinstance(failure, WrongContent) and address not in dependency.places:
                    self._report.warn(urls.redact(f"Not using {reasons[-1]}"))
        raise Unavailable(*reasons)

    def _offers(
        self, dependency: Dependency, sources: list[Directory | str], reasons: list[str]
    ) -> Iterator[_Offer]:
        for source in sources:
            if isinstance(source, str):
                is_guess = not dependency.pin and self._mirrors.goes_by_name(dependency, source)
                yield _Offer(source, source, is_guess)
            elif dependency.pin:
                yield from (_Offer(str(path), str(path)) for path in _by_hash(dependency, source))
            else:
                yield from self._without_hash(dependency, source, reasons)

    def _without_hash(
        self, dependency: Dependency, directory: Directory, reasons: list[str]
    ) -> Iterator[_Offer]:
        laid_out = _by_path(dependency, directory)
        paths = laid_out or _by_name(dependency, directory)
        # What lies in its place may be from the URL that the project had before.
        paths = [path for path in paths if str(path) not in dependency.places]
        if len({hash_of(path, "sha256") for path in paths}) > 1:
            files = ", ".join(map(str, paths))
            reasons.append(f"{dependency.name} is ambiguous: it has no hash, and {files} differ")
            self._report.warn(f"{reasons[-1]}. None of them is used; keep only the right one.")
        elif paths:
            # A checkout's word on what a URL holds is good for that checkout alone.
            is_guess = not laid_out or directory is self._mirrors.checkout
            yield _Offer(str(paths[0]), f"{paths[0]} (by its name)", is_guess)

    def _copy(self, address: str, content: Path, resume: bool) -> None:
        if urls.is_remote(address):
            from cindex.deps.http.client import download  # Slow to import.

            download(address, content, self._network, resume)
            return
        try:
            shutil.copyfile(urls.local_path(address), content)
        except OSError as error:
            raise Unavailable(error.strerror or str(error)) from error


def check(path: Path, pin: str, name: str = "") -> bool:
    """Raises WrongContent. False means an archive whose paths could not be checked."""
    from cindex.deps.http.archives import screen  # Slow to import.

    algorithm, _, expected = pin.partition("=")
    if pin and (actual := hash_of(path, algorithm)) != expected:
        raise WrongContent(f"its {algorithm} hash is {actual}, not {expected}")
    try:
        # With no hash, this is all that keeps a proxy's login page out of the cache.
        return screen(path, must_be_archive=not pin and bool(urls.ARCHIVE_NAME.search(name)))
    except Unavailable as failure:
        raise WrongContent(*failure.reasons) from failure


def _by_path(dependency: Dependency, directory: Directory) -> list[Path]:
    """The file at the URL's path, with or without its host, if there is one."""
    for layout in urls.layouts(dependency.url)[:-1]:
        for name in (layout, urls.unescaped(layout)):
            if {"", ".."}.isdisjoint(name.split("/")) and os.path.isfile(directory.path / name):
                return [directory.path / name]
    return []


def _by_name(dependency: Dependency, directory: Directory) -> list[Path]:
    name = urls.unescaped(urls.layouts(dependency.url)[-1])
    return [path for path in directory.files if path.name == name]


def _by_hash(dependency: Dependency, directory: Directory) -> Iterator[Path]:
    """Those of the right name, even if wrong; then any that a browser or a person has renamed."""
    named = _by_path(dependency, directory) or _by_name(dependency, directory)
    yield from named
    algorithm, _, expected = dependency.pin.partition("=")
    suffix = Path(urls.base_name(dependency.url)).suffix
    for path in directory.files:
        alike = path.suffix in (suffix, ".gz", ".tgz", ".zip") and os.access(path, os.R_OK)
        if alike and path not in named and hash_of(path, algorithm) == expected:
            yield path


def _same_stamp(first: Path, second: Path) -> bool:
    try:
        one, other = first.stat(), second.stat()
    except OSError:
        return False
    return (one.st_size, one.st_mtime_ns) == (other.st_size, other.st_mtime_ns)

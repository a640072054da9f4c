"""A directory on a worker that holds the client's files at the client's paths."""

import os
import shutil
import threading
from collections.abc import Iterable
from pathlib import Path
from weakref import WeakSet

from cindex.indexer.cluster.messages import Bundle, PchFile, unpack

_PCH_DIRECTORY = "/.cindex-pch"
_FILE_TIMES = (1, 1)  # A PCH records the times of its inputs, and must fit every worker's copies.


def pch_path(name: str) -> Path:
    """Where clang sees a PCH. It is the same on all workers, as a PCH names its parent by path."""
    return Path(_PCH_DIRECTORY, name)


class Mirror:
    """Files appear while other parses run. That is harmless, as each is a whole and true copy."""

    def __init__(self, directory: Path) -> None:
        self.root = directory / "root"
        self._unfinished = directory / "unfinished"
        self._lock = threading.Lock()
        self._installed_bundles: set[str] = set()
        self._pending_copies: dict[str, str] = {}
        self._pch_holders: dict[str, WeakSet[PchFile]] = {}
        self._location(_PCH_DIRECTORY).mkdir(parents=True)

    def install_bundles(self, bundles: Iterable[tuple[str, bytes]]) -> None:
        with self._lock:
            for key, packed in bundles:
                if key not in self._installed_bundles:
                    self._install(unpack(packed))
                    self._installed_bundles.add(key)
            self._make_copies()

    def install_pchs(self, chain: Iterable[PchFile]) -> None:
        """Also deletes each PCH that neither Dask nor a running task holds any longer."""
        with self._lock:
            for pch in chain:
                if not self._location(pch_path(pch.name)).exists():
                    self._write(pch_path(pch.name), pch.content)
                self._pch_holders.setdefault(pch.name, WeakSet()).add(pch)
            for name in [name for name, holders in self._pch_holders.items() if not holders]:
                self._location(pch_path(name)).unlink()
                del self._pch_holders[name]

    def take_pch(self, name: str) -> PchFile | None:
        """The PCH that a parse has saved, if it did."""
        if not (location := self._location(pch_path(name))).exists():
            return None
        pch = PchFile(name, location.read_bytes())
        os.utime(location, _FILE_TIMES)
        self.install_pchs([pch])
        return pch

    def _install(self, bundle: Bundle) -> None:
        for path, content in bundle.files.items():
            self._write(path, content)
        self._pending_copies |= bundle.copies
        for path, target in bundle.links.items():
            self._unfinished.symlink_to(self._location(target))
            self._publish(path)

    def _make_copies(self) -> None:
        """Only a parse that needs a copy is sure to bring the bundle that has its original."""
        for path, original in list(self._pending_copies.items()):
            if (location := self._location(original)).exists():
                # A hard link would not do: `#pragma once` would take the two headers for one.
                shutil.copyfile(location, self._unfinished)
                self._publish(path)
                del self._pending_copies[path]

    def _write(self, path: str | Path, content: bytes) -> None:
        self._unfinished.write_bytes(content)
        self._publish(path)

    def _publish(self, path: str | Path) -> None:
        location = self._location(path)
        location.parent.mkdir(parents=True, exist_ok=True)
        os.utime(self._unfinished, _FILE_TIMES, follow_symlinks=False)
        os.replace(self._unfinished, location)

    def _location(self, path: str | Path) -> Path:
        return Path(f"{self.root}{path}")

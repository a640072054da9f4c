"""Files that cindex puts into the checkout itself, and the user's files that they displace."""

import filecmp
import json
import os
import shutil
import subprocess
from contextlib import suppress
from itertools import count
from pathlib import Path

from cindex.base.files import digest, write_if_changed
from cindex.base.report import Reporter
from cindex.workspace.checkout import Workspace

_EXCLUDE_NOTE = b"# written by cindex\n"


class PublishedFiles:
    """Tells our files from the user's by the digests of what we wrote."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._ledger = workspace.state / "outputs.json"
        self._originals = workspace.state / "originals"

    def publish(self, path: Path, content: bytes, report: Reporter) -> bool:
        """Write a file at the root, keeping any of the user's. Tell whether it changed."""
        current = _digest_of(path)
        ledger = self._read_ledger()
        if os.path.lexists(path) and current not in ledger.get(path.name, ()):
            report.say(f"Your own {path.name} is kept as {self._set_aside(path)}")
            current = None
        # Both digests are noted first, so the file is known as ours wherever a run is killed.
        ledger[path.name] = sorted(filter(None, {current, digest(content)}))
        write_if_changed(self._ledger, json.dumps({"version": 1, "files": ledger}).encode())
        self._hide_from_git(path.name, hidden=True)
        if path.is_symlink():
            path.unlink()
        return write_if_changed(path, content)

    def is_ours(self, path: Path) -> bool:
        if path.parent.resolve() != self._workspace.root:
            return False
        return _digest_of(path) in self._read_ledger().get(path.name, ())

    def users_version(self, path: Path) -> Path:
        """Where to read the user's file of this name: the latest copy, once ours stands there."""
        copies = self._copies(path.name) if self.is_ours(path) else []
        if not copies:
            return path
        # A relative link means what it meant where it stood.
        return path.parent / os.readlink(copies[-1]) if copies[-1].is_symlink() else copies[-1]

    def withdraw(self, report: Reporter) -> None:
        """Remove our files, and put back the user's."""
        for name in self._read_ledger():
            if self.is_ours(self._workspace.root / name):
                (self._workspace.root / name).unlink()
            self._hide_from_git(name, hidden=False)
        for name in {copy.name for copy in self._originals.glob("*/*")}:
            for copy in reversed(self._copies(name)):
                names = (f"{name}.{number}" if number else name for number in count())
                places = (self._workspace.root / each for each in names)
                place = next(each for each in places if not os.path.lexists(each))
                copy.rename(place)
                report.say(f"Put back your {place}")

    def _copies(self, name: str) -> list[Path]:
        """The user's versions of a file, oldest first."""
        copies = (directory / name for directory in sorted(self._originals.glob("*")))
        return [copy for copy in copies if os.path.lexists(copy)]

    def _set_aside(self, path: Path) -> Path:
        copies = self._copies(path.name)
        if copies and _same(copies[-1], path):
            return copies[-1]
        copy = self._originals / f"{len(copies) + 1:04}" / path.name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, copy, follow_symlinks=False)
        return copy

    def _read_ledger(self) -> dict[str, list[str]]:
        try:
            files = json.loads(self._ledger.read_bytes())["files"]
            return {name: list(known) for name, known in files.items() if "/" not in name}
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return {}  # Everything then counts as the user's, which loses nothing.

    def _hide_from_git(self, name: str, hidden: bool) -> None:
        ask = ["git", "rev-parse", "--git-path", "info/exclude", "--show-prefix"]
        with suppress(OSError, subprocess.CalledProcessError):  # No git, or no repository.
            answer = subprocess.run(ask, cwd=self._workspace.root, capture_output=True, check=True)
            location, prefix = answer.stdout.split(b"\n")[:2]
            exclude = self._workspace.root / os.fsdecode(location)
            pattern = b"/" + prefix + os.fsencode(name)
            for special in (b"\\", b"[", b"*", b"?"):
                pattern = pattern.replace(special, b"\\" + special)
            rule = _EXCLUDE_NOTE + pattern + b"\n"
            rules = exclude.read_bytes() if exclude.exists() else b""
            if not hidden:
                write_if_changed(exclude, rules.replace(rule, b""))
            elif rule not in rules:
                unfinished = rules and not rules.endswith(b"\n")
                write_if_changed(exclude, rules + (b"\n" if unfinished else b"") + rule)


def _digest_of(path: Path) -> str | None:
    return digest(path.read_bytes()) if path.is_file() and not path.is_symlink() else None


def _same(copy: Path, path: Path) -> bool:
    if copy.is_symlink() or path.is_symlink():
        return copy.is_symlink() and path.is_symlink() and os.readlink(copy) == os.readlink(path)
    return filecmp.cmp(copy, path, shallow=False)

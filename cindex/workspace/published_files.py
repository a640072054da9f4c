"""Writes files such as compile_commands.json to the checkout's root, and backs up the user's."""

import filecmp
import os
import shutil
import subprocess
from contextlib import suppress
from itertools import count
from pathlib import Path

import msgspec

from cindex.base.files import digest, write_if_changed
from cindex.base.report import Reporter
from cindex.base.state_files import OsString, read_state_file, write_state_file
from cindex.workspace.checkout import Workspace

_GIT_EXCLUDE_COMMENT = b"# written by cindex\n"


class _PublishedDigests(msgspec.Struct):
    files: dict[OsString, list[str]]
    """For each file name, the digests of the contents that cindex wrote."""


class PublishedFiles:
    """The files that cindex wrote to the root. A file with any other content is the user's."""

    def __init__(self, workspace: Workspace) -> None:
        self._root = workspace.root
        self._digests_file = workspace.state / "outputs.json"
        self._backup_directory = workspace.state / "originals"

    def publish(self, path: Path, content: bytes, report: Reporter) -> bool:
        """Writes a file at the root, after backing up the user's. Returns whether it changed."""
        digests = self._read_digests()
        current = _file_digest(path)
        if os.path.lexists(path) and current not in digests.get(path.name, ()):
            report.say(f"Your own {path.name} is kept as {self._back_up(path)}")
            current = None
        # Record the old and the new digest before writing, so that after a killed run neither
        # version is mistaken for the user's file.
        digests[path.name] = sorted(filter(None, {current, digest(content)}))
        write_state_file(self._digests_file, _PublishedDigests(digests))
        self._set_git_exclude(path.name, excluded=True)
        if path.is_symlink():
            path.unlink()
        return write_if_changed(path, content)

    def is_published(self, path: Path) -> bool:
        """Whether cindex wrote the file, and nobody has changed it since."""
        if path.parent.resolve() != self._root:
            return False
        return _file_digest(path) in self._read_digests().get(path.name, ())

    def original_path(self, path: Path) -> Path:
        """The newest backup of the user's file if cindex has replaced it, and otherwise `path`."""
        backups = self._backups(path.name) if self.is_published(path) else []
        if not backups:
            return path
        newest = backups[-1]
        # A relative symbolic link is resolved from its original directory.
        return path.parent / os.readlink(newest) if newest.is_symlink() else newest

    def restore_originals(self, report: Reporter) -> None:
        """Removes the published files, and restores every backup of the user's."""
        for name in self._read_digests():
            if self.is_published(self._root / name):
                (self._root / name).unlink()
            self._set_git_exclude(name, excluded=False)
        for name in {backup.name for backup in self._backup_directory.glob("*/*")}:
            for backup in reversed(self._backups(name)):
                destination = self._unused_path(name)
                backup.rename(destination)
                report.say(f"Put back your {destination}")

    def _unused_path(self, name: str) -> Path:
        """The first of NAME, NAME.1, NAME.2 and so on that does not exist at the root."""
        paths = (self._root / (f"{name}.{number}" if number else name) for number in count())
        return next(path for path in paths if not os.path.lexists(path))

    def _backups(self, name: str) -> list[Path]:
        """The user's versions of a file, oldest first."""
        paths = (directory / name for directory in sorted(self._backup_directory.glob("*")))
        return [path for path in paths if os.path.lexists(path)]

    def _back_up(self, path: Path) -> Path:
        backups = self._backups(path.name)
        if backups and _are_identical(backups[-1], path):
            return backups[-1]
        backup = self._backup_directory / f"{len(backups) + 1:04}" / path.name
        backup.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, backup, follow_symlinks=False)
        return backup

    def _read_digests(self) -> dict[str, list[str]]:
        """The digests by file name. Empty if damaged: each file is then the user's, and is kept."""
        record = read_state_file(self._digests_file, _PublishedDigests) or _PublishedDigests({})
        return {name: digests for name, digests in record.files.items() if "/" not in name}

    def _set_git_exclude(self, name: str, excluded: bool) -> None:
        """Adds the file to `.git/info/exclude`, or removes it from there."""
        command = ["git", "rev-parse", "--git-path", "info/exclude", "--show-prefix"]
        with suppress(OSError, subprocess.CalledProcessError):  # No git, or no repository.
            output = subprocess.run(command, cwd=self._root, capture_output=True, check=True).stdout
            exclude_path, subdirectory = output.split(b"\n")[:2]
            exclude_file = self._root / os.fsdecode(exclude_path)
            pattern = b"/" + subdirectory + os.fsencode(name)
            for special in (b"\\", b"[", b"*", b"?"):
                pattern = pattern.replace(special, b"\\" + special)
            rule = _GIT_EXCLUDE_COMMENT + pattern + b"\n"
            rules = exclude_file.read_bytes() if exclude_file.exists() else b""
            if not excluded:
                write_if_changed(exclude_file, rules.replace(rule, b""))
            elif rule not in rules:
                separator = b"\n" if rules and not rules.endswith(b"\n") else b""
                write_if_changed(exclude_file, rules + separator + rule)


def _file_digest(path: Path) -> str | None:
    return digest(path.read_bytes()) if path.is_file() and not path.is_symlink() else None


def _are_identical(first: Path, second: Path) -> bool:
    if first.is_symlink() and second.is_symlink():
        return os.readlink(first) == os.readlink(second)
    if first.is_symlink() or second.is_symlink():
        return False
    return filecmp.cmp(first, second, shallow=False)

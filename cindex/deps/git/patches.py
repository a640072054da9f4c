"""Protects the user's edits to a dependency from ExternalProject's update and patch steps.

Such a step may reset the working tree. So cindex records what the steps change, and runs them
again only if the working tree has no other changes.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct, field

from cindex.base.files import digest
from cindex.base.state_files import read_state_file, write_state_file
from cindex.context import Context
from cindex.deps.git.local import try_git


class _RecordedPatches(Struct):
    """What the project's steps have changed, by the path of the working tree."""

    diff_digests: dict[str, str] = field(default_factory=dict, name="patched")
    added_files: dict[str, list[str]] = field(default_factory=dict, name="added")


@dataclass
class PatchTracker:
    state_file: Path
    context: Context
    differs_from_pin: Callable[[Path], bool]
    """Tells whether the user has checked out another commit in a working tree."""

    @contextmanager
    def guard_user_edits(self, directory: Path, removes_untracked: bool = False) -> Iterator[bool]:
        """Yields whether the block may change the working tree, and records what it changed."""
        if not (directory / ".git").exists():
            yield True
            return
        recorded, key = self._read(), str(directory)
        diff = _diff_digest(directory)
        users_files = _untracked_files(directory) - set(recorded.added_files.get(key, ()))
        if (
            self.differs_from_pin(directory)
            or (diff and diff != recorded.diff_digests.get(key))
            or (removes_untracked and users_files)  # The step runs `git clean`, for example.
        ):
            self.context.report.warn(
                f"{self.context.workspace.relative(key)} has changes that cindex did not make, "
                "so it is left as it is: the project's own steps neither fetch nor patch it again."
            )
            yield False
            return
        try:
            yield True
        finally:
            diff = _diff_digest(directory)
            added_files = _untracked_files(directory) - users_files
            recorded = self._read()  # The block may have patched other working trees.
            recorded.diff_digests[key], recorded.added_files[key] = diff, sorted(added_files)
            write_state_file(self.state_file, recorded)

    def _read(self) -> _RecordedPatches:
        # Without the file, every change counts as the user's, so no edit is lost.
        return read_state_file(self.state_file, _RecordedPatches) or _RecordedPatches()


def _diff_digest(directory: Path) -> str:
    options = ["--no-ext-diff", "--no-textconv", "--binary", "--ignore-submodules"]
    diff = try_git(directory, "diff", *options, "HEAD")
    return digest(os.fsencode(diff)) if diff else ""


def _untracked_files(directory: Path) -> set[str]:
    listing = try_git(directory, "ls-files", "-z", "--others", "--exclude-standard")
    return set(listing.split("\0")) - {""}

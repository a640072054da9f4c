"""Keeps a copy of the checkout for programs that write into the source tree, such as `configure`.

The index must never lead into the copy, where an edit would be lost. So the files that those
programs create are mirrored in `.cindex/generated/`, which holds nothing else, and the commands are
rewritten to read the checkout and that mirror; see `copied_commands.py`.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from cindex.base.files import file_stamp, is_within, write_if_changed
from cindex.base.snapshots import fingerprint
from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.context import Context
from cindex.scan.source_files import query_git
from cindex.workspace.checkout import STATE_DIRECTORY

_MAX_FILE_BYTES = 64 * 2**20
_SKIPPED_NAMES = frozenset(
    {STATE_DIRECTORY, ".git", ".hg", ".svn", ".cache", ".tox", "compile_commands.json"}
    | {"__pycache__", "autom4te.cache", "node_modules", ".deps", ".libs"}
)
# These files mark another build's directory, or a Python environment.
_SKIP_MARKERS = ("CMakeCache.txt", "meson-private", "pyvenv.cfg", "conda-meta")
_COMPILED_SUFFIXES = (".o", ".lo", ".a", ".la", ".so", ".pyc", ".gch")
_UNMIRRORED_SUFFIXES = (
    *_COMPILED_SUFFIXES,
    ".d",
    ".in",
    ".log",
    ".m4",
    "/Makefile",
    "/config.status",
    "/configure",
    "/libtool",
    "~",
)


class _Manifest(msgspec.Struct):
    owner: str
    stamps: dict[str, str | None] = {}
    """For each copied file, by its relative path, the stamp that the original had."""


class SourceCopy:
    def __init__(self, context: Context, build_system: str) -> None:
        workspace = context.workspace
        self.records = workspace.configuration_state / "source"
        """A directory for records about the copy. They are removed together with the copy."""
        self.path = self.records / "tree" / workspace.root.name  # A build may use that name.
        self.mirror = workspace.configuration_state / "generated"
        self.root = workspace.root
        self._host = context.host
        self._manifest_file = self.records / "manifest"
        # Generated files embed paths, and depend on the toolchain.
        owner = fingerprint(
            build_system, self.root, context.settings.source_dir, self._host.identity
        )
        stored = read_cache_file(self._manifest_file, _Manifest)
        self._manifest = stored if stored and stored.owner == owner else _Manifest(owner)

    @property
    def copied_files(self) -> list[str]:
        """The relative paths of the checkout's files, as of the last `update`."""
        return list(self._manifest.stamps)

    def path_of(self, original: Path) -> Path:
        return self.path / original.relative_to(self.root)

    def reset(self) -> None:
        """Start again from the checkout's files alone."""
        self._manifest.stamps = {}
        self.update()

    def update(self) -> None:
        """Copy the files that have changed in the checkout, and delete those that are gone."""
        old_stamps = self._manifest.stamps
        if not old_stamps or not self.path.is_dir():
            old_stamps = {}
            shutil.rmtree(self.records, ignore_errors=True)
            self._create_repository()
        stamps = {name: file_stamp(self.root / name) for name in self._walk(self.root)}
        for name in old_stamps.keys() - stamps.keys():
            _remove(self.path / name)
        for name, stamp in stamps.items():
            if name not in old_stamps or old_stamps[name] != stamp:
                with suppress(FileNotFoundError, PermissionError):  # A build cannot read it either.
                    self._copy_file(name, keeps_time=not old_stamps)
        self._manifest.stamps = stamps
        write_cache_file(self._manifest_file, self._manifest)

    def update_mirror(self) -> None:
        """Make the mirror hold the files that were created in the copy, and no others."""
        created = {
            name
            for name in self._walk(self.path)
            if name not in self._manifest.stamps and not f"/{name}".endswith(_UNMIRRORED_SUFFIXES)
        }
        for name in set(self._walk(self.mirror)) - created:
            _remove(self.mirror / name)
        for name in sorted(created):
            file, mirrored = self.path / name, self.mirror / name
            if file.is_symlink():
                _replace_link(mirrored, self._mirrored_link_target(file))
            elif not (content := file.read_bytes()).startswith(b"\x7fELF"):
                write_if_changed(mirrored, content)

    def _create_repository(self) -> None:
        """Give the copy a repository of its own, which borrows the checkout's commit and tags.

        Otherwise `git rev-parse --show-toplevel` in a build would name the user's checkout.
        """
        git_directory = self.path / ".git"
        (git_directory / "refs").mkdir(parents=True)
        (git_directory / "objects").mkdir()
        write_if_changed(git_directory / "HEAD", b"ref: refs/heads/main\n")
        has_repository = (self.root / ".git").exists()
        found = has_repository and query_git(
            self.root, "rev-parse", "--git-path", "objects", "HEAD"
        )
        if found:
            objects, commit = found[0].splitlines()
            alternate = os.path.relpath(self.root / objects, git_directory / "objects")
            write_if_changed(git_directory / "objects/info/alternates", os.fsencode(alternate))
            write_if_changed(git_directory / "HEAD", f"{commit}\n".encode())
            tags = "".join(query_git(self.root, "show-ref", "--tags") or ())
            write_if_changed(git_directory / "packed-refs", os.fsencode(tags))
            query_git(self.path, "--git-dir=.git", "read-tree", "--index-output=.git/index", "HEAD")

    def _mirrored_link_target(self, link: Path) -> str:
        target = os.path.normpath(link.parent / self._host.to_local(os.readlink(link)))
        if not is_within(target, self.path):
            return target
        relative = os.path.relpath(target, self.path)
        return str((self.root if (self.root / relative).exists() else self.mirror) / relative)

    def _copy_file(self, name: str, keeps_time: bool) -> None:
        original, copy = self.root / name, self.path / name
        _remove(copy)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if original.is_symlink():
            target = os.path.realpath(original)
            if is_within(target, self.root):  # Otherwise a write could reach the user's file.
                target = os.path.relpath(self.path_of(Path(target)), copy.parent)
            copy.symlink_to(target)
        else:
            # An edited file gets the current time, so that make sees it as new in any case.
            (shutil.copy2 if keeps_time else shutil.copy)(original, copy)

    def _walk(self, top: Path, directory: str = "") -> Iterator[str]:
        """The relative paths of the files and symbolic links that a build may read."""
        try:
            entries = list(os.scandir(top / directory))
        except OSError:
            return
        if directory and any(entry.name in _SKIP_MARKERS for entry in entries):
            return
        for entry in entries:
            name = os.path.join(directory, entry.name)
            if entry.name in _SKIPPED_NAMES or entry.name.endswith(_COMPILED_SUFFIXES):
                continue
            if entry.is_dir(follow_symlinks=False):
                if top == self.root:  # A build may expect an empty directory to exist.
                    _ensure_directory(self.path / name)
                yield from self._walk(top, name)
            elif entry.is_symlink() or _is_small_file(entry):
                yield name


def _is_small_file(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_file() and entry.stat().st_size <= _MAX_FILE_BYTES
    except FileNotFoundError:
        return False


def _ensure_directory(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        path.mkdir()


def _replace_link(link: Path, target: str) -> None:
    if not link.is_symlink() or os.readlink(link) != target:
        _remove(link)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()

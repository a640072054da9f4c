"""What we know of the shards that we wrote, so that a build rewrites only those that change."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cindex.base.files import write_if_changed
from cindex.outputs.clangd.shard import is_whole
from cindex.workspace.checkout import Workspace

_VERSION = 1


def shard_directory(workspace: Workspace) -> Path:
    return workspace.root / ".cache/clangd/index"


@dataclass
class Ledger:
    """It may be lost or of another version: every shard is then compared and written again."""

    clangd: str = ""
    """The program's path and stamp, and the checkout's path, which is in every shard."""
    clangd_version: str = ""
    generation: str = ""
    shards: dict[str, str] = field(default_factory=dict)
    """For the name of each, a digest of what it was made from."""
    files: dict[str, str] = field(default_factory=dict)
    """For each path, a digest of its views."""
    borrowed: dict[str, list[str]] = field(default_factory=dict)
    """For the name of a shard, the other files whose declarations it points to."""

    @classmethod
    def read(cls, workspace: Workspace) -> "Ledger":
        with suppress(OSError, ValueError, TypeError, LookupError, AttributeError):
            saved = json.loads(_path(workspace).read_bytes())
            is_known = saved.pop("version") == _VERSION
            has_types = all(type(saved[name]) is type(each) for name, each in vars(cls()).items())
            if is_known and has_types and not any("/" in name for name in saved["shards"]):
                return cls(**saved)
        return cls()

    def write(self, workspace: Workspace) -> None:
        saved = {"version": _VERSION, **vars(self)}
        write_if_changed(_path(workspace), json.dumps(saved).encode())


def sound_shards(workspace: Workspace) -> set[str]:
    """The names in the directory. Those that changed after the ledger must prove to be whole."""
    try:
        noted = _path(workspace).stat().st_mtime_ns
        with os.scandir(shard_directory(workspace)) as entries:
            return {each.name for each in entries if _is_sound(each, noted)}
    except OSError:
        return set()


def _is_sound(shard: os.DirEntry[str], noted: int) -> bool:
    with suppress(OSError):
        status = shard.stat()
        is_ours = status.st_ctime_ns < noted and status.st_size > 0  # A power cut can empty one.
        return shard.is_file() and (is_ours or is_whole(Path(shard).read_bytes()))
    return False


def remove_shards(workspace: Workspace) -> None:
    """Remove ours, and the directories that this leaves empty. Those that clangd added stay."""
    directory, ledger = shard_directory(workspace), Ledger.read(workspace)
    if not ledger.shards or directory.resolve() != directory:
        return
    for path in (
        *(directory / name for name in ledger.shards),
        *directory.glob("cindex-carrier-*"),
    ):
        path.unlink(missing_ok=True)
    _path(workspace).unlink()
    if not any(directory.glob("*.idx")):
        with suppress(OSError):
            (directory / ".gitignore").unlink()
            for emptied in (directory, directory.parent, directory.parent.parent):
                emptied.rmdir()


def _path(workspace: Workspace) -> Path:
    return workspace.state / "shards.json"

"""Records which shards (files of clangd's index) cindex wrote, to update or remove them later."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec

from cindex.base.state_files import read_state_file, write_state_file
from cindex.outputs.clangd.plan import PLACEHOLDER_PREFIX, shard_directory
from cindex.outputs.clangd.shard import is_well_formed
from cindex.workspace.checkout import Workspace

_MANIFEST = "shards.json"
_FileName = Annotated[str, msgspec.Meta(pattern=r"^[^/]*\Z")]  # These files get deleted: no paths.


class ShardManifest(msgspec.Struct):
    """What the last build wrote. If it is lost or damaged, the next build encodes every shard."""

    clangd: str = ""
    """clangd's path, size and times. Also the checkout's path, because every shard contains it."""
    clangd_version: str = ""
    generation: str = ""
    """The state of cindex's index that the shards match. Empty while they are being written."""
    shards: dict[_FileName, str] = {}
    """For each shard's name, a digest of its format and its `PlannedShard`."""
    files: dict[str, str] = {}
    """For each indexed path, a digest of its content and of all that was extracted from it."""
    declaring_files: dict[str, list[str]] = msgspec.field(name="borrowed", default={})
    """For each shard's name, the other files that hold declarations to which the shard points."""

    @classmethod
    def read(cls, workspace: Workspace) -> "ShardManifest":
        return read_state_file(workspace.state / _MANIFEST, cls) or cls()

    def write(self, workspace: Workspace) -> None:
        write_state_file(workspace.state / _MANIFEST, self)


def intact_shards(workspace: Workspace) -> set[str]:
    """Return the names of the undamaged shards. One older than the manifest is trusted unread."""
    try:
        manifest_time = (workspace.state / _MANIFEST).stat().st_mtime_ns
        with os.scandir(shard_directory(workspace)) as entries:
            return {each.name for each in entries if _is_intact(each, manifest_time)}
    except OSError:
        return set()


def _is_intact(shard: os.DirEntry[str], manifest_time: int) -> bool:
    with suppress(OSError):
        status = shard.stat()  # A power cut can leave a file empty, whatever its time.
        is_unchanged = status.st_ctime_ns < manifest_time and status.st_size > 0
        return shard.is_file() and (is_unchanged or is_well_formed(Path(shard).read_bytes()))
    return False


def remove_shards(workspace: Workspace) -> None:
    """Remove cindex's shards and the directories that become empty. clangd's own shards stay."""
    directory, manifest = shard_directory(workspace), ShardManifest.read(workspace)
    if not manifest.shards or directory.resolve() != directory:  # Never delete through a symlink.
        return
    placeholder_headers = [path.name for path in directory.glob(f"{PLACEHOLDER_PREFIX}*")]
    for name in (*manifest.shards, *placeholder_headers):
        (directory / name).unlink(missing_ok=True)
    (workspace.state / _MANIFEST).unlink()
    if not any(directory.glob("*.idx")):
        with suppress(OSError):
            (directory / ".gitignore").unlink()
            for emptied in (directory, directory.parent, directory.parent.parent):
                emptied.rmdir()

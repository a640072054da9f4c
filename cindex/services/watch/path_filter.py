"""Which changes in a checkout can matter."""

import os
import re
from pathlib import Path

from cindex.base.files import is_within
from cindex.workspace.checkout import STATE_DIRECTORY, Workspace

_DIRECTORIES = {
    ".git",
    STATE_DIRECTORY,
    ".cache",
    ".idea",
    ".vscode",
    "__pycache__",
    "node_modules",
}
_SIGNS_OF_OUTPUT = ("CMakeCache.txt", "pyvenv.cfg", "conda-meta")
_NAMES = re.compile(
    r"""
    .*~ | \.\#.* | \#.*\# | \..*\.sw[a-px] | 4913 | .*___jb_\w+___ | \.goutputstream-.*  # Editors'.
    | .*\.(tmp|temp|bak|orig|crswap|kate-swp|log|o|obj|a|so|d|gch|pch|pyc) | \.DS_Store
    """,
    re.VERBOSE,
)


class Relevance:
    def __init__(self, workspace: Workspace, build_directory: str | None, read_from: str | None):
        self._root = str(workspace.root)
        self._database = str(workspace.database)
        self.follow(build_directory, read_from)

    def follow(self, build_directory: str | None, read_from: str | None) -> None:
        """The settings may change while the watcher runs."""
        self._build_directory, self._read_from = build_directory, read_from

    def leads_to_input(self, path: str) -> bool:
        """Whether it is the file of `--from`, or a directory above that."""
        return self._read_from is not None and is_within(self._read_from, path)

    def matters(self, path: str) -> bool:
        if path == self._read_from:
            return True
        if path == self._database or _NAMES.fullmatch(os.path.basename(path)):
            return False
        while len(path) > len(self._root):
            if self.is_output(path):
                return False
            path = os.path.dirname(path)
        return True

    def is_output(self, directory: str) -> bool:
        """Whether a directory below the root holds what programs write, and not sources."""
        return (
            os.path.basename(directory) in _DIRECTORIES
            or directory == self._build_directory
            or any(os.path.exists(f"{directory}/{sign}") for sign in _SIGNS_OF_OUTPUT)
        )


def git_directory(root: Path) -> Path | None:
    for directory in (root, *root.parents):
        if (link := directory / ".git").is_dir():
            return link
        if link.is_file():
            return directory / os.fsdecode(link.read_bytes()).removeprefix("gitdir:").strip()
    return None

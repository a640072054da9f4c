"""Decides which changed paths can affect the build or the index."""

import os
import re
from pathlib import Path

from cindex.base.files import is_within
from cindex.workspace.checkout import STATE_DIRECTORY, Workspace

_IGNORED_DIRECTORIES = {
    ".git",
    STATE_DIRECTORY,
    ".cache",
    ".idea",
    ".vscode",
    "__pycache__",
    "node_modules",
}
# These names mark a build directory, a virtual environment or a conda environment.
_OUTPUT_MARKERS = ("CMakeCache.txt", "pyvenv.cfg", "conda-meta")
_IGNORED_FILES = re.compile(
    r"""
    # The backup, lock and swap files of editors. Vim creates 4913 to test that it can write.
    .*~ | \.\#.* | \#.*\# | \..*\.sw[a-px] | 4913 | .*___jb_\w+___ | \.goutputstream-.*
    # Temporary files, logs and compiler outputs.
    | .*\.(tmp|temp|bak|orig|crswap|kate-swp|log|o|obj|a|so|d|gch|pch|pyc) | \.DS_Store
    """,
    re.VERBOSE,
)


class PathFilter:
    def __init__(self, workspace: Workspace, build_directory: str | None, from_file: str | None):
        self._root = str(workspace.root)
        self._database = str(workspace.database)
        self.update_settings((build_directory, from_file))

    def update_settings(self, *configurations: tuple[str | None, str | None]) -> None:
        """Sets each configuration's `-B` and `--from` (a compilation database or make log)."""
        self._build_directories = {directory for directory, _ in configurations}
        self._from_files = {file for _, file in configurations if file}

    def is_on_path_to_input_file(self, path: str) -> bool:
        """Whether the path is a `--from` file, or a directory that contains such a file."""
        return any(is_within(file, path) for file in self._from_files)

    def is_relevant(self, path: str) -> bool:
        if path in self._from_files:
            return True
        if path == self._database or _IGNORED_FILES.fullmatch(os.path.basename(path)):
            return False
        while len(path) > len(self._root):
            if self.is_ignored_directory(path):
                return False
            path = os.path.dirname(path)
        return True

    def is_ignored_directory(self, directory: str) -> bool:
        """Whether a directory below the root holds the output of tools, and not sources."""
        return (
            os.path.basename(directory) in _IGNORED_DIRECTORIES
            or directory in self._build_directories
            or any(os.path.exists(f"{directory}/{marker}") for marker in _OUTPUT_MARKERS)
        )


def git_directory(root: Path) -> Path | None:
    """The repository's `.git` directory. Follows the `.git` file of a submodule or a worktree."""
    for directory in (root, *root.parents):
        dot_git = directory / ".git"
        if dot_git.is_dir():
            return dot_git
        if dot_git.is_file():
            return directory / os.fsdecode(dot_git.read_bytes()).removeprefix("gitdir:").strip()
    return None

"""Runs git on local repositories, without prompts or network access, and reads their files."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path

from cindex.base.files import write_if_changed
from cindex.deps.git import is_commit_hash
from cindex.deps.model import FetchError

NO_PROMPT_ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
}
# A partial clone and Git LFS would otherwise fetch missing objects on demand.
_NO_NETWORK = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1", "GIT_LFS_SKIP_SMUDGE": "1"}
# git sets these for a hook, which may run cindex. They apply only to the hook's repository.
_HOOK_VARIABLES = {
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
}
_SHA256_LENGTH = 64


def git_environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    return {**inherited, **NO_PROMPT_ENVIRONMENT, "LC_ALL": "C", "GIT_NO_REPLACE_OBJECTS": "1"}


def run_git(directory: Path, *arguments: str, stdin: str = "", output: Path | None = None) -> str:
    """Runs git in a working tree or a git directory. Raises FetchError with git's message."""
    # With an explicit --git-dir, git also reads a repository of another user, as on a shared disk.
    location = ["--git-dir=.", "--work-tree=."] if _is_git_directory(directory) else []
    try:
        with output.open("wb") if output else nullcontext(subprocess.PIPE) as stdout:
            finished = subprocess.run(
                ["git", *location, "-c", "core.fsmonitor=false", *arguments],
                cwd=directory,
                env=git_environment() | _NO_NETWORK,
                input=os.fsencode(stdin),
                stdout=stdout,
                stderr=subprocess.PIPE,
            )
    except OSError as error:
        raise FetchError(f"{error.filename}: {error.strerror}") from error
    if finished.returncode:
        raise FetchError(git_error_message(os.fsdecode(finished.stderr)))
    return os.fsdecode(finished.stdout or b"")


def try_git(directory: Path, *arguments: str, stdin: str = "") -> str:
    """Returns git's output without the final newline, or an empty string if git fails."""
    try:
        return run_git(directory, *arguments, stdin=stdin).rstrip("\n")
    except FetchError:
        return ""


def git_error_message(stderr: str) -> str:
    """The line of git's output that names the cause of a failure."""
    lines = [line.strip() for line in stderr.splitlines() if line.strip()] or ["git failed"]
    causes = (line for line in lines if line.startswith(("fatal:", "error:", "ssh:")))
    return next(causes, lines[-1]).removeprefix("fatal: ").removeprefix("error: ")


def find_git_directory(clone: Path) -> Path | None:
    """The git directory of a bare clone, a working tree or a submodule."""
    directory = clone / ".git"
    if os.path.isfile(directory):
        directory = clone / os.fsdecode(directory.read_bytes()).removeprefix("gitdir:").strip()
    return next((each for each in (directory, clone) if _is_git_directory(each)), None)


def head_commit(git_directory: Path) -> str:
    """The commit that is checked out. A detached HEAD is read without starting git."""
    head = os.fsdecode((git_directory / "HEAD").read_bytes()).strip()
    return head if is_commit_hash(head) else try_git(git_directory, "rev-parse", "--verify", "HEAD")


def init_repository(directory: Path, sample_hash: str, *options: str) -> None:
    """Runs `git init` with the object format (SHA-1 or SHA-256) of `sample_hash`."""
    directory.mkdir(parents=True, exist_ok=True)
    object_format = ["--object-format=sha256"] if len(sample_hash) == _SHA256_LENGTH else []
    run_git(directory, "init", "--quiet", *options, *object_format)


def write_bare_repository(directory: Path, commits: list[str], refs: Mapping[str, str]) -> None:
    """Writes a shallow repository whose history ends at `commits`. The caller adds the objects."""
    (directory / "objects/pack").mkdir(parents=True, exist_ok=True)
    (directory / "refs").mkdir(exist_ok=True)
    config = "[core]\nbare = true\n"
    if len(commits[0]) == _SHA256_LENGTH:
        config += "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
    files = {
        "config": config,
        "shallow": "".join(f"{commit}\n" for commit in commits),
        "packed-refs": "".join(f"{refs[name]} {name}\n" for name in sorted(refs)),
        "HEAD": f"ref: {branch_for_commit(commits[0])}\n",
    }
    for name, text in files.items():
        write_if_changed(directory / name, os.fsencode(text))


def branch_for_commit(commit: str) -> str:
    """A made-up branch name. `git clone` copies only the commits that some ref leads to."""
    return f"refs/heads/cindex/{commit[:12]}"


def _is_git_directory(directory: Path) -> bool:
    has_objects = os.path.isdir(directory / "objects") or os.path.isfile(directory / "commondir")
    return has_objects and os.path.isfile(directory / "HEAD")

"""Running git on repositories of this machine, without a prompt and without a network."""

import os
import re
import subprocess
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path

from cindex.base.files import write_if_changed
from cindex.deps.model import Unavailable

NEVER_PROMPT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
}
# A partial clone would otherwise fetch what it lacks, and so would Git LFS.
_STAY_LOCAL = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1", "GIT_LFS_SKIP_SMUDGE": "1"}
# Set when we run from a git hook, and meant for that repository alone.
_OF_ANOTHER_REPOSITORY = {
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
}


def environment() -> dict[str, str]:
    inherited = {k: v for k, v in os.environ.items() if k not in _OF_ANOTHER_REPOSITORY}
    return {**inherited, **NEVER_PROMPT, "LC_ALL": "C", "GIT_NO_REPLACE_OBJECTS": "1"}


def git(directory: Path, *arguments: str, given: str = "", into: Path | None = None) -> str:
    """Run git in a work tree or a git directory. Raises Unavailable with its complaint."""
    # Naming a git directory outright also reads one that another user owns, as on a shared disk.
    where = ["--git-dir=.", "--work-tree=."] if is_git_directory(directory) else []
    try:
        with into.open("wb") if into else nullcontext(subprocess.PIPE) as output:
            finished = subprocess.run(
                ["git", *where, "-c", "core.fsmonitor=false", *arguments],
                cwd=directory,
                env=environment() | _STAY_LOCAL,
                input=os.fsencode(given),
                stdout=output,
                stderr=subprocess.PIPE,
            )
    except OSError as error:
        raise Unavailable(f"{error.filename}: {error.strerror}") from error
    if finished.returncode:
        raise Unavailable(complaint(os.fsdecode(finished.stderr)))
    return os.fsdecode(finished.stdout or b"")


def ask(directory: Path, *arguments: str, given: str = "") -> str:
    """git's answer, or nothing if it has none."""
    try:
        return git(directory, *arguments, given=given).rstrip("\n")
    except Unavailable:
        return ""


def complaint(stderr: str) -> str:
    """The line of git's output that names the cause."""
    lines = [line.strip() for line in stderr.splitlines() if line.strip()] or ["git failed"]
    causes = [line for line in lines if line.startswith(("fatal:", "error:", "ssh:"))]
    return (causes or lines[-1:])[0].removeprefix("fatal: ").removeprefix("error: ")


def is_commit(pin: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", pin) is not None


def may_be_commit(pin: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{7,64}", pin) is not None


def is_git_directory(directory: Path) -> bool:
    has_store = os.path.isdir(directory / "objects") or os.path.isfile(directory / "commondir")
    return has_store and os.path.isfile(directory / "HEAD")


def git_directory(clone: Path) -> Path | None:
    """Where a bare clone, a work tree or a submodule keeps its history."""
    directory = clone / ".git"
    if os.path.isfile(directory):
        directory = clone / os.fsdecode(directory.read_bytes()).removeprefix("gitdir:").strip()
    return next((each for each in (directory, clone) if is_git_directory(each)), None)


def head(directory: Path) -> str:
    """The commit that is checked out. A detached one costs no process."""
    text = os.fsdecode((directory / "HEAD").read_bytes()).strip()
    return text if is_commit(text) else ask(directory, "rev-parse", "--verify", "HEAD")


def lay_out(directory: Path, commits: list[str], refs: Mapping[str, str]) -> None:
    """Make a bare repository, as yet without objects, whose history stops at these commits."""
    (directory / "objects/pack").mkdir(parents=True, exist_ok=True)
    (directory / "refs").mkdir(exist_ok=True)
    config = "[core]\nbare = true\n"
    if len(commits[0]) == 64:
        config += "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
    files = {
        "config": config,
        "shallow": "".join(f"{commit}\n" for commit in commits),
        "packed-refs": "".join(f"{refs[name]} {name}\n" for name in sorted(refs)),
        "HEAD": f"ref: {branch_for(commits[0])}\n",
    }
    for name, text in files.items():
        write_if_changed(directory / name, os.fsencode(text))


def branch_for(commit: str) -> str:
    """A branch of ours, since a clone takes only what some ref leads to."""
    return f"refs/heads/cindex/{commit[:12]}"


def init(directory: Path, like: str, *options: str) -> None:
    """Start a repository whose hashes are of the kind of the commit `like`."""
    directory.mkdir(parents=True, exist_ok=True)
    git(directory, "init", "--quiet", *options, *(["--object-format=sha256"] * (len(like) == 64)))

"""Asks git which branch a checkout is on, and where the repository's other worktrees are."""

from pathlib import Path

from cindex.scan.source_files import query_git
from cindex.workspace.checkout import STATE_DIRECTORY, Workspace


def current_branch(root: Path) -> str | None:
    """The commit if HEAD is detached. None if the checkout is not in a git repository."""
    branch = _one_line(root, "symbolic-ref", "--quiet", "HEAD")
    return branch or _one_line(root, "rev-parse", "--verify", "HEAD")


def other_worktrees(workspace: Workspace) -> list[Workspace]:
    """The same directory in each other worktree."""
    root = workspace.root
    fields = query_git(root, "worktree", "list", "--porcelain", "-z") or []
    tops = [each.removeprefix("worktree ") for each in fields if each.startswith("worktree ")]
    if len(tops) < 2:
        return []
    below_top = _one_line(root, "rev-parse", "--show-prefix") or ""
    checkouts = (Workspace(Path(top, below_top)) for top in tops)
    return [each for each in checkouts if each.root != root and _has_own_state(each)]


def _has_own_state(workspace: Workspace) -> bool:
    """False if the state came with a commit, as it could in the worktree of a stranger's branch."""
    return query_git(workspace.root, "ls-files", "-z", STATE_DIRECTORY) == []


def _one_line(root: Path, *arguments: str) -> str | None:
    output = query_git(root, *arguments)
    return output[0].removesuffix("\n") if output else None

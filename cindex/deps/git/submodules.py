"""The checkout's own submodules: what state each is in, and bringing it to its pin."""

import os
from dataclasses import replace
from pathlib import Path

from cindex.deps import git
from cindex.deps.git import worktrees
from cindex.deps.git.gitmodules import Link
from cindex.deps.git.repositories import Found
from cindex.deps.model import Dependency, DependencyResult, Unavailable


def describe(root: Path, parent: Path, link: Link) -> Dependency:
    directory = parent / link.path
    name = str(directory.relative_to(root))
    return Dependency(
        "submodule",
        name,
        link.url,
        link.commit,
        places=(str(directory),),
        section=link.section,
        in_checkout=True,
    )


def as_it_stands(dependency: Dependency, parent: Path) -> DependencyResult | None:
    """The state of a submodule that is to be left alone. None for one to fill or to move."""
    directory, pin = Path(dependency.places[0]), dependency.pin
    store = git.git_directory(directory)
    if _is_vacant(directory):
        if not pin:
            problem = "this checkout is not a git repository, so nothing says which commit to take"
            return DependencyResult(dependency, "missing", problems=(problem,))
        if Path(os.path.realpath(directory)) != directory:
            return DependencyResult(
                dependency, "missing", problems=("its directory lies behind a symbolic link",)
            )
        return None
    if not pin:
        return DependencyResult(dependency, "in place", "the checkout", "unpinned")
    if not store:
        problem = f"it is not a git repository, so it cannot be checked against {pin[:12]}"
        return DependencyResult(dependency, "differs", "the checkout", "unknown", (problem,))
    head, note = git.head(store), worktrees.placed(store)
    if head == pin:
        origin = note["origin"] if note.get("commit") == pin else "the checkout"
        return DependencyResult(dependency, "in place", origin, pin)
    if _is_detached(store) and (note.get("commit") == head or _was_pinned(parent, directory, head)):
        return None
    return _differs(dependency, head, "you chose that")


def bring(dependency: Dependency, found: Found, staging: Path) -> DependencyResult:
    directory = Path(dependency.places[0])
    try:
        if not _is_vacant(directory):
            worktrees.move(directory, found)
        elif git.git_directory(directory):
            worktrees.check_out_first(directory, found)
        else:
            (directory / ".git").unlink(missing_ok=True)
            worktrees.create(directory, dependency.url, found, staging)
    except (Unavailable, OSError) as failure:
        return not_brought(dependency, (str(failure),))
    absent = ", ".join(found.commit.absent)
    problems = (f"it comes from a partial clone, without {absent}",) if absent else ()
    return DependencyResult(dependency, "in place", found.origin, dependency.pin, problems)


def not_brought(dependency: Dependency, reasons: tuple[str, ...]) -> DependencyResult:
    directory = Path(dependency.places[0])
    store = git.git_directory(directory)
    if store and not _is_vacant(directory):
        stale = _differs(dependency, git.head(store), "it could not be moved")
        return replace(stale, problems=(*stale.problems, *reasons))
    return DependencyResult(dependency, "missing", problems=reasons)


def _differs(dependency: Dependency, head: str, why: str) -> DependencyResult:
    problem = (
        f"it is at {head[:12]}, not at the pinned {dependency.pin[:12]}, and stays so as {why}"
    )
    return DependencyResult(dependency, "differs", "the checkout", head, (problem,))


def _is_vacant(directory: Path) -> bool:
    """Empty, or as a `git submodule update` that broke off before its checkout leaves it."""
    try:
        names = os.listdir(directory)
    except FileNotFoundError:
        return True
    except OSError:
        return False
    if names != [".git"]:
        return not names
    store = git.git_directory(directory)
    return not (store / "index").exists() if store else (directory / ".git").is_file()


def _is_detached(store: Path) -> bool:
    return not (store / "HEAD").read_bytes().startswith(b"ref:")


def _was_pinned(parent: Path, directory: Path, commit: str) -> bool:
    """Whether a pull or a switch of branch left the submodule behind."""
    search = ["log", "-1", "--all", "--reflog", "--format=%H", f"--find-object={commit}"]
    path = str(directory.relative_to(parent))
    return bool(git.ask(parent, "--literal-pathspecs", *search, "--", path))

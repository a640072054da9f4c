"""The checkout's own submodules: what state each is in, and bringing it to its pin."""

import os
from dataclasses import replace
from pathlib import Path

from cindex.deps import git
from cindex.deps.git import worktrees
from cindex.deps.git.gitmodules import Link
from cindex.deps.git.repositories import Found
from cindex.deps.model import Dependency, Result, Unavailable


def describe(root: Path, parent: Path, link: Link) -> Dependency:
    folder = parent / link.path
    name = str(folder.relative_to(root))
    return Dependency(
        "submodule",
        name,
        link.url,
        link.commit,
        places=(str(folder),),
        section=link.section,
        in_checkout=True,
    )


def as_it_stands(dependency: Dependency, parent: Path) -> Result | None:
    """The state of a submodule that is to be left alone. None for one to fill or to move."""
    folder, pin = Path(dependency.places[0]), dependency.pin
    store = git.git_folder(folder)
    if _is_vacant(folder):
        if not pin:
            problem = "this checkout is not a git repository, so nothing says which commit to take"
            return Result(dependency, "missing", problems=(problem,))
        if Path(os.path.realpath(folder)) != folder:
            return Result(
                dependency, "missing", problems=("its folder lies behind a symbolic link",)
            )
        return None
    if not pin:
        return Result(dependency, "in place", "the checkout", "unpinned")
    if not store:
        problem = f"it is not a git repository, so it cannot be checked against {pin[:12]}"
        return Result(dependency, "differs", "the checkout", "unknown", (problem,))
    head, note = git.head(store), worktrees.placed(store)
    if head == pin:
        origin = note["origin"] if note.get("commit") == pin else "the checkout"
        return Result(dependency, "in place", origin, pin)
    if _is_detached(store) and (note.get("commit") == head or _was_pinned(parent, folder, head)):
        return None
    return _differs(dependency, head, "you chose that")


def bring(dependency: Dependency, found: Found, staging: Path) -> Result:
    folder = Path(dependency.places[0])
    try:
        if not _is_vacant(folder):
            worktrees.move(folder, found)
        elif git.git_folder(folder):
            worktrees.check_out_first(folder, found)
        else:
            (folder / ".git").unlink(missing_ok=True)
            worktrees.create(folder, dependency.url, found, staging)
    except (Unavailable, OSError) as failure:
        return not_brought(dependency, (str(failure),))
    absent = ", ".join(found.commit.absent)
    problems = (f"it comes from a partial clone, without {absent}",) if absent else ()
    return Result(dependency, "in place", found.origin, dependency.pin, problems)


def not_brought(dependency: Dependency, reasons: tuple[str, ...]) -> Result:
    folder = Path(dependency.places[0])
    store = git.git_folder(folder)
    if store and not _is_vacant(folder):
        stale = _differs(dependency, git.head(store), "it could not be moved")
        return replace(stale, problems=(*stale.problems, *reasons))
    return Result(dependency, "missing", problems=reasons)


def _differs(dependency: Dependency, head: str, why: str) -> Result:
    problem = (
        f"it is at {head[:12]}, not at the pinned {dependency.pin[:12]}, and stays so as {why}"
    )
    return Result(dependency, "differs", "the checkout", head, (problem,))


def _is_vacant(folder: Path) -> bool:
    """Empty, or as a `git submodule update` that broke off before its checkout leaves it."""
    try:
        names = os.listdir(folder)
    except FileNotFoundError:
        return True
    except OSError:
        return False
    if names != [".git"]:
        return not names
    store = git.git_folder(folder)
    return not (store / "index").exists() if store else (folder / ".git").is_file()


def _is_detached(store: Path) -> bool:
    return not (store / "HEAD").read_bytes().startswith(b"ref:")


def _was_pinned(parent: Path, folder: Path, commit: str) -> bool:
    """Whether a pull or a switch of branch left the submodule behind."""
    search = ["log", "-1", "--all", "--reflog", "--format=%H", f"--find-object={commit}"]
    path = str(folder.relative_to(parent))
    return bool(git.ask(parent, "--literal-pathspecs", *search, "--", path))

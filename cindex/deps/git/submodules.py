"""Finds the state of the project's submodules, and checks out their pinned commits."""

import os
from pathlib import Path

from cindex.deps.git import working_tree
from cindex.deps.git.commits import FetchedCommit
from cindex.deps.git.gitmodules import Submodule
from cindex.deps.git.local import find_git_directory, head_commit, try_git
from cindex.deps.model import Dependency, DependencyResult, FetchError


def to_dependency(root: Path, parent: Path, submodule: Submodule) -> Dependency:
    directory = parent / submodule.path
    return Dependency(
        "submodule",
        str(directory.relative_to(root)),
        submodule.url,
        submodule.commit,
        destinations=(str(directory),),
        submodule_name=submodule.name,
        is_project_submodule=True,
    )


def result_if_left_alone(dependency: Dependency, parent: Path) -> DependencyResult | None:
    """The submodule's result if it must stay as it is. None if the pin should be checked out."""
    directory, pin = Path(dependency.destinations[0]), dependency.pin
    if _is_unpopulated(directory):
        if not pin:
            problem = "this checkout is not a git repository, so the pinned commit is unknown"
        elif Path(os.path.realpath(directory)) != directory:
            problem = "the submodule's path goes through a symbolic link"
        else:
            return None
        return DependencyResult(dependency, "missing", problems=(problem,))
    if not pin:
        return DependencyResult(dependency, "in place", "the checkout", "unpinned")
    if not (git_directory := find_git_directory(directory)):
        problem = f"it is not a git repository, so it cannot be checked against {pin[:12]}"
        return DependencyResult(dependency, "differs", "the checkout", "unknown", (problem,))
    head, record = head_commit(git_directory), working_tree.read_checkout_record(git_directory)
    if record and record.commit != head:
        record = None  # HEAD has moved since cindex checked the submodule out.
    if head == pin:
        origin = record.origin if record else "the checkout"
        return DependencyResult(dependency, "in place", origin, pin)
    is_on_branch = (git_directory / "HEAD").read_bytes().startswith(b"ref:")
    if not is_on_branch and (record or _was_ever_pinned(parent, directory, head)):
        return None  # cindex or `git submodule update` chose this commit, not the user.
    return _result_at_other_commit(dependency, head, "you checked that commit out")


def check_out(dependency: Dependency, fetched: FetchedCommit, staging: Path) -> DependencyResult:
    directory = Path(dependency.destinations[0])
    try:
        if not _is_unpopulated(directory):
            working_tree.switch_commit(directory, fetched)
        elif find_git_directory(directory):
            working_tree.populate(directory, fetched)
        else:
            (directory / ".git").unlink(missing_ok=True)  # Its git directory was deleted.
            working_tree.create(directory, dependency.url, fetched, staging)
    except (FetchError, OSError) as error:
        return result_of_failure(dependency, (str(error),))
    missing_files = ", ".join(fetched.commit.missing_files)
    problems = (f"it comes from a partial clone, without {missing_files}",) if missing_files else ()
    return DependencyResult(dependency, "in place", fetched.origin, dependency.pin, problems)


def result_of_failure(dependency: Dependency, reasons: tuple[str, ...]) -> DependencyResult:
    """The state of a submodule whose pinned commit could not be fetched or checked out."""
    directory = Path(dependency.destinations[0])
    git_directory = find_git_directory(directory)
    if git_directory and not _is_unpopulated(directory):
        head = head_commit(git_directory)
        return _result_at_other_commit(dependency, head, "the update failed", *reasons)
    return DependencyResult(dependency, "missing", problems=reasons)


def _result_at_other_commit(
    dependency: Dependency, head: str, cause: str, *details: str
) -> DependencyResult:
    problem = f"it is at {head[:12]}, not at the pinned {dependency.pin[:12]}, because {cause}"
    return DependencyResult(dependency, "differs", "the checkout", head, (problem, *details))


def _is_unpopulated(directory: Path) -> bool:
    """Whether the directory is empty, or `git submodule update` stopped before its checkout."""
    try:
        names = os.listdir(directory)
    except FileNotFoundError:
        return True
    except OSError:
        return False
    if names != [".git"]:
        return not names
    if git_directory := find_git_directory(directory):
        return not (git_directory / "index").exists()
    return (directory / ".git").is_file()  # A `.git` file whose git directory was deleted.


def _was_ever_pinned(parent: Path, directory: Path, commit: str) -> bool:
    """Whether any commit of the `parent` repository pins the submodule to `commit`."""
    search = ["log", "-1", "--all", "--reflog", "--format=%H", f"--find-object={commit}"]
    path = str(directory.relative_to(parent))
    return bool(try_git(parent, "--literal-pathspecs", *search, "--", path))

"""Puts a cached commit into a working tree, without overwriting the user's changes."""

import os
import shutil
import tempfile
from pathlib import Path

from msgspec import Struct

from cindex.base.files import atomic_replacement, write_if_changed
from cindex.base.state_files import OsString, read_state_file, write_state_file
from cindex.deps.cache.store import CachedCommit
from cindex.deps.git.clones import LocalClone
from cindex.deps.git.commits import FetchedCommit
from cindex.deps.git.gitmodules import Submodule
from cindex.deps.git.local import find_git_directory, head_commit, init_repository, run_git, try_git

_RECORD = "cindex-placed.json"


class CheckoutRecord(Struct):
    """The commit that cindex last checked out in a submodule. Stored in its git directory."""

    commit: OsString
    origin: OsString
    """Where the commit came from, as `cindex deps list` shows it. Not a git remote."""


def create(directory: Path, url: str, fetched: FetchedCommit, staging: Path) -> None:
    """Fills an empty directory. The tree is built in `staging`, so it never appears half done."""
    staging.mkdir(parents=True, exist_ok=True)
    tree = Path(tempfile.mkdtemp(dir=staging), "tree")
    init_repository(tree, fetched.commit.id)
    run_git(tree, "remote", "add", "--", "origin", url)
    populate(tree, fetched)
    directory.parent.mkdir(parents=True, exist_ok=True)
    if directory.exists():
        directory.rmdir()
    shutil.move(tree, directory)


def populate(tree: Path, fetched: FetchedCommit) -> None:
    """Checks the commit out in a working tree that has a repository but no files yet."""
    commit = fetched.commit
    git_directory = _import_commit(tree, fetched)
    run_git(tree, "update-ref", "--no-deref", "HEAD", commit.id)
    run_git(tree, "read-tree", commit.id)
    if commit.missing_files:  # The cache lacks their content. Do not report them as deleted.
        run_git(tree, "update-index", "--skip-worktree", "--", *commit.missing_files)
    run_git(tree, "checkout-index", "--all", "--index")
    write_state_file(git_directory / _RECORD, CheckoutRecord(commit.id, fetched.origin))


def switch_commit(tree: Path, fetched: FetchedCommit) -> None:
    """Checks out another commit. git refuses if that would overwrite a modified file."""
    git_directory = _import_commit(tree, fetched)
    options = ["--quiet", "--detach", "--no-overwrite-ignore", "--no-recurse-submodules"]
    run_git(tree, "checkout", *options, fetched.commit.id)
    write_state_file(git_directory / _RECORD, CheckoutRecord(fetched.commit.id, fetched.origin))


def update_existing_clone(tree: Path, fetched: FetchedCommit) -> None:
    """If `tree` is already a clone, adds the commit to it, so that CMake's update step finds it."""
    if not (git_directory := find_git_directory(tree)):
        return
    ref = fetched.resolved.ref
    is_tag = ref.startswith("refs/tags/")
    is_tag_missing = is_tag and not try_git(git_directory, "rev-parse", "--verify", ref)
    if is_tag_missing or head_commit(git_directory) != fetched.commit.id:
        _import_commit(tree, fetched)  # Slow, as it starts several processes.


def register_submodules(parent: Path, submodules: list[Submodule]) -> None:
    """Makes the submodules that cindex created look as if `git submodule update --init` had run."""
    created = [each for each in submodules if (parent / each.path / ".git" / _RECORD).is_file()]
    if not created or not (git_directory := find_git_directory(parent)):
        return
    command = ["--literal-pathspecs", "submodule"]
    try_git(parent, *command, "init", "--", *(each.path for each in created))
    # Skip submodules that have a repository in .git/modules: it may hold the user's commits.
    paths = [each.path for each in created if not (git_directory / "modules" / each.name).exists()]
    if paths:
        try_git(parent, *command, "absorbgitdirs", "--", *paths)


def read_checkout_record(git_directory: Path) -> CheckoutRecord | None:
    return read_state_file(git_directory / _RECORD, CheckoutRecord)


def copy_objects(commit: CachedCommit, git_directory: Path) -> None:
    """Hard-links or copies a commit's packfile, so that the repository can outlive the cache."""
    shallow = git_directory / "shallow"
    shallow_commits = shallow.read_bytes() if shallow.exists() else b""
    if commit.id.encode() not in shallow_commits:
        write_if_changed(shallow, shallow_commits + f"{commit.id}\n".encode())
    for suffix in (".pack", ".idx"):  # The index comes last, as it makes the objects visible.
        source = commit.packfile.with_suffix(suffix)
        with atomic_replacement(git_directory / f"objects/pack/pack-{commit.id}{suffix}") as copy:
            try:
                os.link(source, copy)
            except OSError:
                shutil.copyfile(source, copy)


def _import_commit(tree: Path, fetched: FetchedCommit) -> Path:
    """Adds a commit and its refs to a repository, and returns the repository's git directory.

    `git fetch` would refuse, because the commit is shallow and unrelated to the existing history.
    """
    clone, commit, ref = LocalClone.at(tree), fetched.commit, fetched.resolved.ref
    assert clone
    if not clone.find_commit(commit.id):
        copy_objects(commit, clone.git_directory)
    tags = dict(commit.tags)
    if ref.startswith("refs/tags/"):
        tags.setdefault(ref, commit.id)
    existing_tags = try_git(tree, "for-each-ref", "--format=%(refname)", "refs/tags").splitlines()
    for name in tags.keys() - existing_tags:
        # The tag object was not copied if the repository already had the commit.
        has_tag_object = try_git(tree, "cat-file", "-t", tags[name])
        run_git(tree, "update-ref", name, tags[name] if has_tag_object else commit.id)
    if ref.startswith("refs/heads/"):
        _advance_branch(tree, ref.removeprefix("refs/heads/"), commit.id)
    return clone.git_directory


def _advance_branch(tree: Path, branch: str, commit: str) -> None:
    """Moves origin/BRANCH to the commit, and also the checked-out BRANCH if it was at origin's."""
    # Otherwise CMake's update step would fail to rebase, as shallow commits share no history.
    remote_ref = f"refs/remotes/origin/{branch}"
    previous = try_git(tree, "rev-parse", "--verify", remote_ref)
    is_on_branch = try_git(tree, "symbolic-ref", "HEAD") == f"refs/heads/{branch}"
    if is_on_branch and previous != commit and previous == try_git(tree, "rev-parse", "HEAD"):
        run_git(tree, "reset", "--quiet", "--keep", commit)
    run_git(tree, "update-ref", remote_ref, commit)

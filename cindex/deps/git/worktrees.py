"""Putting a cached commit into a work tree, without ever overwriting what a user did there."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from cindex.base.files import atomic_replacement, write_if_changed
from cindex.base.shapes import read_shaped
from cindex.deps import git
from cindex.deps.cache.store import Commit
from cindex.deps.git.clones import Clone
from cindex.deps.git.gitmodules import Link
from cindex.deps.git.repositories import Found

_NOTE = "cindex-placed.json"


def create(directory: Path, url: str, found: Found, staging: Path) -> None:
    """Fill an empty directory. It is checked out elsewhere and moved, so it is never half there."""
    staging.mkdir(parents=True, exist_ok=True)
    tree = Path(tempfile.mkdtemp(dir=staging), "tree")
    git.init(tree, found.commit.id)
    git.git(tree, "remote", "add", "--", "origin", url)
    check_out_first(tree, found)
    directory.parent.mkdir(parents=True, exist_ok=True)
    if directory.exists():
        directory.rmdir()
    shutil.move(tree, directory)


def check_out_first(tree: Path, found: Found) -> None:
    """Fill a work tree that has a repository, and no files yet."""
    commit = found.commit
    add_commit(tree, found)
    git.git(tree, "update-ref", "--no-deref", "HEAD", commit.id)
    git.git(tree, "read-tree", commit.id)
    if commit.absent:
        git.git(tree, "update-index", "--skip-worktree", "--", *commit.absent)
    git.git(tree, "checkout-index", "--all", "--index")
    _note(tree, found)


def move(tree: Path, found: Found) -> None:
    """Change to another commit. git refuses if that would overwrite a changed file."""
    add_commit(tree, found)
    options = ["--quiet", "--detach", "--no-overwrite-ignore", "--no-recurse-submodules"]
    git.git(tree, "checkout", *options, found.commit.id)
    _note(tree, found)


def add_commit(tree: Path, found: Found) -> None:
    """Give a repository a commit and its names. `git fetch` refuses a new shallow history."""
    clone, commit = Clone.at(tree), found.commit
    assert clone
    if not clone.commit(commit.id):
        copy_objects(commit, clone.git_directory)
    refs = {**commit.tags}
    if found.target.ref.startswith("refs/tags/"):
        refs.setdefault(found.target.ref, commit.id)
    present = git.ask(tree, "for-each-ref", "--format=%(refname)", "refs/tags").splitlines()
    for name in refs.keys() - present:
        # The tag's own object is missing where the commit was there already.
        if not git.ask(tree, "cat-file", "-t", refs[name]):
            refs[name] = commit.id
        git.git(tree, "update-ref", name, refs[name])
    if found.target.ref.startswith("refs/heads/"):
        _follow_branch(tree, found.target.ref.removeprefix("refs/heads/"), commit.id)


def is_ready(store: Path, found: Found) -> bool:
    """Whether `add_commit` can be spared. It costs several processes."""
    ref = found.target.ref
    if ref.startswith("refs/tags/") and not git.ask(store, "rev-parse", "--verify", ref):
        return False
    return git.head(store) == found.commit.id


def register(parent: Path, links: list[Link]) -> None:
    """Make the submodules that we created look as `git submodule update --init` leaves them."""
    created = [link for link in links if (parent / link.path / ".git" / _NOTE).is_file()]
    if not created or not (store := git.git_directory(parent)):
        return
    submodule = ["--literal-pathspecs", "submodule"]
    git.ask(parent, *submodule, "init", "--", *(link.path for link in created))
    # A repository that `git submodule deinit` left behind may hold the user's commits.
    if free := [link.path for link in created if not (store / "modules" / link.section).exists()]:
        git.ask(parent, *submodule, "absorbgitdirs", "--", *free)


def placed(git_directory: Path) -> dict[str, str]:
    """The `commit` that we checked out here and its `origin`, if we did."""
    return read_shaped(git_directory / _NOTE, {"commit": str, "origin": str}) or {}


def _note(tree: Path, found: Found) -> None:
    store = git.git_directory(tree)
    assert store
    note = {"version": 1, "commit": found.commit.id, "origin": found.origin}
    write_if_changed(store / _NOTE, json.dumps(note).encode())


def copy_objects(commit: Commit, store: Path) -> None:
    """The checkout outlives the cache. The index comes last, as it makes the objects seen."""
    shallow = store / "shallow"
    roots = shallow.read_bytes() if shallow.exists() else b""
    if commit.id.encode() not in roots:
        write_if_changed(shallow, roots + f"{commit.id}\n".encode())
    for suffix in (".pack", ".idx"):
        with atomic_replacement(store / f"objects/pack/pack-{commit.id}{suffix}") as temporary:
            try:
                os.link(commit.pack.with_suffix(suffix), temporary)
            except OSError:
                shutil.copyfile(commit.pack.with_suffix(suffix), temporary)


def _follow_branch(tree: Path, branch: str, commit: str) -> None:
    """CMake would rebase onto the new commit, which shares no history with the old one here."""
    remote = f"refs/remotes/origin/{branch}"
    before = git.ask(tree, "rev-parse", "--verify", remote)
    on_branch = git.ask(tree, "symbolic-ref", "HEAD") == f"refs/heads/{branch}"
    if on_branch and before != commit and before == git.ask(tree, "rev-parse", "HEAD"):
        git.git(tree, "reset", "--quiet", "--keep", commit)
    git.git(tree, "update-ref", remote, commit)

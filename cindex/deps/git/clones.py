"""Repositories that are already on this machine, and what they hold."""

import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from cindex.deps import git, urls
from cindex.deps.cache.store import Target


class Clone:
    def __init__(self, place: Path, git_directory: Path) -> None:
        self.place = place
        self.git_directory = git_directory

    @classmethod
    def at(cls, place: Path) -> "Clone | None":
        directory = git.git_directory(place)
        return cls(place, directory) if directory else None

    @property
    def name(self) -> str:
        return self.place.name.removesuffix(".git")

    @cached_property
    def remotes(self) -> dict[str, str]:
        """The name of each remote, by the key of its URL."""
        found = git.ask(self.git_directory, "config", "--local", "-z", "--get-regexp", r"^remote\.")
        settings = (entry.partition("\n") for entry in found.split("\0"))
        return {
            urls.repository_key(url): key.removeprefix("remote.").removesuffix(".url")
            for key, _, url in settings
            if key.endswith(".url")
        }

    def commit(self, hash: str) -> str:
        """The commit whose hash is or starts like this, if the clone holds it."""
        return self.commits([hash]).get(hash, "")

    def commits(self, hashes: list[str]) -> dict[str, str]:
        questions = "".join(f"{hash}\n" for hash in hashes)
        answers = git.ask(self.git_directory, "cat-file", "--batch-check", given=questions)
        rows = zip(hashes, map(str.split, answers.splitlines()), strict=False)
        return {
            hash: row[0] for hash, row in rows if row[1] == "commit" and row[0].startswith(hash)
        }

    def target(self, pin: str, remote: str = "origin") -> Target | None:
        """A tag or a branch. What the remote had wins over the user's own branch of that name."""
        lines = git.ask(self.git_directory, "show-ref", "--head", "--dereference").splitlines()
        refs = {
            line.partition(" ")[2].removesuffix("^{}"): line.partition(" ")[0] for line in lines
        }
        prefix = f"refs/remotes/{remote}/"
        for name in [name for name in refs if name.startswith(prefix)]:
            branch = name.removeprefix(prefix)
            refs["HEAD" if branch == "HEAD" else f"refs/heads/{branch}"] = refs[name]
        return find_ref(refs, pin)

    def write_pack(self, commit: str, directory: Path) -> tuple[Path, dict[str, str]]:
        """Pack one commit with the tags that point to it. Files that the clone lacks stay out."""
        form = "--format=%(refname) %(objectname)"
        found = git.git(
            self.git_directory, "for-each-ref", form, "--points-at", commit, "refs/tags"
        )
        tags = dict(line.split(" ") for line in found.splitlines())
        walk = ["rev-list", "--objects", "--no-object-names", "--no-walk", "--missing=allow-any"]
        objects = git.git(self.git_directory, *walk, commit) + "".join(
            f"{t}\n" for t in tags.values()
        )
        pack = directory / "objects.pack"
        # To stdout, as git would otherwise make its temporary file in the clone.
        packing = ["pack-objects", "--quiet", "--stdout", "--window=0"]
        git.git(self.git_directory, *packing, given=objects, into=pack)
        return pack, tags


def find_ref(refs: Mapping[str, str], pin: str) -> Target | None:
    """What `git checkout PIN` would take in a fresh clone of a repository with these refs."""
    branch = pin.removeprefix("origin/")
    for name in (
        pin,
        f"refs/{pin}",
        f"refs/tags/{pin}",
        f"refs/heads/{pin}",
        f"refs/heads/{branch}",
    ):
        if name in refs:
            return Target(refs[name], name)
    return None


def clones_in(directory: Path, depth: int) -> Iterator[Clone]:
    """The repositories up to `depth` levels below a directory, and those of their submodules."""
    for child in subdirectories(directory):
        if clone := Clone.at(child):
            yield clone
            yield from submodule_stores(clone.git_directory)
        elif depth > 1:
            yield from clones_in(child, depth - 1)


def submodule_stores(git_directory: Path) -> Iterator[Clone]:
    return clones_in(git_directory / "modules", depth=6)


def subdirectories(directory: Path) -> list[Path]:
    try:
        with os.scandir(directory) as entries:
            return sorted(Path(e.path) for e in entries if e.is_dir() and e.name != ".git")
    except OSError:
        return []

"""Finds git repositories on the local disk, and looks up commits and refs in them."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cindex.deps import urls
from cindex.deps.cache.store import ResolvedPin
from cindex.deps.git.local import find_git_directory, run_git, try_git


@dataclass(frozen=True)
class LocalClone:
    path: Path
    git_directory: Path

    @classmethod
    def at(cls, path: Path) -> "LocalClone | None":
        git_directory = find_git_directory(path)
        return cls(path, git_directory) if git_directory else None

    @property
    def name(self) -> str:
        return self.path.name.removesuffix(".git")

    @cached_property
    def remotes(self) -> dict[str, str]:
        """Maps the `repository_key` of each remote's URL to the remote's name."""
        options = ["--local", "-z", "--get-regexp", r"^remote\."]
        config = try_git(self.git_directory, "config", *options)
        settings = (entry.partition("\n") for entry in config.split("\0"))
        return {
            urls.repository_key(url): key.removeprefix("remote.").removesuffix(".url")
            for key, _, url in settings
            if key.endswith(".url")
        }

    def submodule_repositories(self) -> Iterator["LocalClone"]:
        return find_clones(self.git_directory / "modules", depth=6)

    def find_commit(self, hash: str) -> str:
        """The full hash, or an empty string if the clone does not have the commit."""
        return self.find_commits([hash]).get(hash, "")

    def find_commits(self, hashes: list[str]) -> dict[str, str]:
        """Maps each hash that names a commit in the clone to that commit's full hash."""
        queries = "".join(f"{hash}\n" for hash in hashes)
        output = try_git(self.git_directory, "cat-file", "--batch-check", stdin=queries)
        rows = zip(hashes, map(str.split, output.splitlines()), strict=False)
        return {
            hash: object_id
            for hash, (object_id, object_type, *_) in rows
            if object_type == "commit" and object_id.startswith(hash)
        }

    def resolve_ref(self, pin: str, remote: str = "origin") -> ResolvedPin | None:
        """Resolves the tag or branch `pin`, preferring a branch of `remote` to a local one."""
        lines = try_git(self.git_directory, "show-ref", "--head", "--dereference").splitlines()
        rows = (line.partition(" ") for line in lines)
        # An annotated tag has a second line, NAME^{}, with its commit. That line wins in the dict.
        refs = {name.removesuffix("^{}"): object_id for object_id, _, name in rows}
        prefix = f"refs/remotes/{remote}/"
        for name in [name for name in refs if name.startswith(prefix)]:
            branch = name.removeprefix(prefix)
            refs["HEAD" if branch == "HEAD" else f"refs/heads/{branch}"] = refs[name]
        return resolve_in_refs(pin, refs)

    def write_packfile(self, commit: str, packfile: Path) -> dict[str, str]:
        """Packs a commit and its tags, and returns the tags. Missing blobs are left out."""
        list_tags = ["for-each-ref", "--format=%(refname) %(objectname)", "--points-at", commit]
        lines = run_git(self.git_directory, *list_tags, "refs/tags").splitlines()
        tags = dict(line.split(" ") for line in lines)
        options = ["--objects", "--no-object-names", "--no-walk", "--missing=allow-any"]
        objects = run_git(self.git_directory, "rev-list", *options, commit)
        objects += "".join(f"{tag_id}\n" for tag_id in tags.values())
        # Without --stdout, git would create its temporary file inside the clone.
        pack_objects = ["pack-objects", "--quiet", "--stdout", "--window=0"]
        run_git(self.git_directory, *pack_objects, stdin=objects, output=packfile)
        return tags


def resolve_in_refs(pin: str, refs: Mapping[str, str]) -> ResolvedPin | None:
    """Resolves `pin` as `git checkout` would in a new clone of a repository with these refs."""
    names = [prefix + pin for prefix in ("", "refs/", "refs/tags/", "refs/heads/")]
    names.append("refs/heads/" + pin.removeprefix("origin/"))
    return next((ResolvedPin(refs[name], name) for name in names if name in refs), None)


def find_clones(directory: Path, depth: int) -> Iterator[LocalClone]:
    """The repositories up to `depth` levels below a directory, and those of their submodules."""
    for child in subdirectories(directory):
        if clone := LocalClone.at(child):
            yield clone
            yield from clone.submodule_repositories()
        elif depth > 1:
            yield from find_clones(child, depth - 1)


def subdirectories(directory: Path) -> list[Path]:
    try:
        with os.scandir(directory) as entries:
            return sorted(Path(each) for each in entries if each.is_dir() and each.name != ".git")
    except OSError:
        return []

"""Writes a git configuration file that makes a project's own `git clone URL` read from the cache.

The project's steps then run unchanged, patches included, and its clones keep the upstream URL as
their remote.
"""

import os
import string
from collections.abc import Mapping, Sequence
from pathlib import Path

from cindex.base.files import digest, write_if_changed
from cindex.deps.git.commits import FetchedCommit
from cindex.deps.git.local import branch_for_commit, write_bare_repository
from cindex.deps.git.working_tree import copy_objects
from cindex.deps.model import Dependency, DependencyResult
from cindex.deps.urls import write_private_file
from cindex.hosts import Host

_NAME_CHARACTERS = string.ascii_letters + string.digits + "-_+"
_CONFIG_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": ""})


class GitRedirects:
    def __init__(self, directory: Path, host: Host) -> None:
        self.config_file = directory / "gitconfig"
        """Each git process reads this file again, so rules can be added while CMake runs."""
        self._host = host
        self._repositories = directory / "git"
        self._results: dict[Dependency, DependencyResult] = {}

    def add(
        self, results: Sequence[DependencyResult], commits: Mapping[Dependency, FetchedCommit]
    ) -> None:
        """Adds the results to those of earlier calls, and rewrites the configuration file."""
        self._results |= {each.dependency: each for each in results if each.dependency.is_git}
        by_url: dict[str, list[Dependency]] = {}
        for dependency, result in self._results.items():
            if not dependency.is_project_submodule and result.state != "not needed":
                by_url.setdefault(dependency.url, []).append(dependency)
        rules = ['[protocol "file"]\nallow = always\n', *self._skip_submodule_rules()]
        # Only a host that fetches for itself has access to the cache, which alternates point to.
        use_alternates = self._host.can_fetch_dependencies
        for url, dependencies in by_url.items():
            # The first entry becomes the bare repository's HEAD, which a plain clone checks out.
            dependencies.sort(key=lambda each: each.pin != "HEAD")
            if fetched := [commits[each] for each in dependencies if each in commits]:
                repository = self._repositories / digest(os.fsencode(url))
                _write_repository(repository, fetched, use_alternates)
            else:
                repository = self._repositories / "missing"  # Absent, so a clone fails at once.
            rules.append(_instead_of(url, Path(self._host.to_remote(str(repository))).as_uri()))
            if not url.endswith((".git", "/")):
                # `insteadOf` matches prefixes, so a rule for `.../foo` would also rewrite
                # `.../foo2`. The longest match wins, so map each longer URL to itself.
                longer_urls = (url + character for character in _NAME_CHARACTERS)
                rules += [_instead_of(each, each) for each in longer_urls if each not in by_url]
        write_private_file(self.config_file, os.fsencode("".join(rules)))

    def _skip_submodule_rules(self) -> list[str]:
        """Makes `git submodule update` skip submodules that are not at their pinned commit."""
        results = self._results.values()
        usable = [each for each in results if each.state in ("cached", "in place")]
        names = {each.dependency.submodule_name for each in results}
        skipped = names - {each.dependency.submodule_name for each in usable} - {""}
        return [f"[submodule {_quote(name)}]\nupdate = none\n" for name in sorted(skipped)]


def _instead_of(prefix: str, replacement: str) -> str:
    return f"[url {_quote(replacement)}]\ninsteadOf = {_quote(prefix)}\n"


def _quote(text: str) -> str:
    return f'"{text.translate(_CONFIG_ESCAPES)}"'


def _write_repository(directory: Path, fetched: list[FetchedCommit], use_alternates: bool) -> None:
    """Writes a bare repository that borrows the cache's objects as alternates, or copies them."""
    commits = {each.commit.id: each.commit for each in fetched}
    refs: dict[str, str] = {}
    for commit in commits.values():
        refs |= {branch_for_commit(commit.id): commit.id, **commit.tags}
    for each in fetched:
        if each.resolved.ref.startswith("refs/"):
            refs[each.resolved.ref] = each.commit.tags.get(each.resolved.ref, each.commit.id)
    write_bare_repository(directory, list(commits), refs)
    alternates = ""
    for commit in commits.values():
        if use_alternates:
            alternates += f"{commit.directory}/objects\n"
        elif not (directory / f"objects/pack/pack-{commit.id}.idx").exists():
            copy_objects(commit, directory)
    write_if_changed(directory / "objects/info/alternates", os.fsencode(alternates))

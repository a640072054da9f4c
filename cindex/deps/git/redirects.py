"""Git settings under which a project's own `git clone URL` reads from the cache.

The project's steps then run as they are written, patches included, and its clones keep the
upstream URL as their remote.
"""

import os
import string
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from cindex.base.files import atomic_replacement, digest, write_if_changed
from cindex.deps import git
from cindex.deps.git import worktrees
from cindex.deps.git.repositories import Found
from cindex.deps.model import Dependency, DependencyResult
from cindex.hosts import Host

_IN_A_NAME = string.ascii_letters + string.digits + "-_+"
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": ""})


class Redirects:
    def __init__(self, directory: Path, host: Host) -> None:
        self._host = host
        self.file = directory / "gitconfig"
        """git reads it anew each time, so it can grow while configure runs."""
        self._views = directory / "git"
        self._results: dict[Dependency, DependencyResult] = {}

    def add(self, results: Sequence[DependencyResult], commits: Mapping[Dependency, Found]) -> None:
        self._results |= {each.dependency: each for each in results if each.dependency.is_git}
        served: dict[str, list[tuple[Dependency, Found]]] = defaultdict(list)
        for dependency, result in self._results.items():
            if not dependency.in_checkout and result.state != "not needed":
                found = commits.get(dependency)
                served[dependency.url] += [(dependency, found)] if found else []
        rules = ['[protocol "file"]\nallow = always\n', *self._skipped_submodules()]
        for url, versions in served.items():
            # One that is missing leads to no repository, and so fails at once.
            view = self._views / digest(os.fsencode(url)) if versions else self._views / "missing"
            if versions:
                _write_view(view, versions, can_borrow=not self._host.is_remote)
            rules.append(_rule(Path(self._host.to_remote(str(view))).as_uri(), url))
            # A rule holds for every URL that starts so, and `dep` is not `dep2`.
            longer = () if url.endswith((".git", "/")) else (url + each for each in _IN_A_NAME)
            rules += [_rule(other, other) for other in longer if other not in served]
        self._write(os.fsencode("".join(rules)))

    def _skipped_submodules(self) -> list[str]:
        """Keeps `git submodule update` from failing on one, or from moving the user's."""
        usable = {d.section for d, r in self._results.items() if r.state in ("cached", "in place")}
        skipped = {dependency.section for dependency in self._results} - usable - {""}
        return [
            f'[submodule "{each.translate(_ESCAPES)}"]\nupdate = none\n' for each in sorted(skipped)
        ]

    def _write(self, content: bytes) -> None:
        if not self.file.exists() or self.file.read_bytes() != content:
            with atomic_replacement(self.file) as temporary:
                temporary.touch(0o600)  # A project's URL may hold a password.
                temporary.write_bytes(content)


def _rule(replacement: str, prefix: str) -> str:
    return (
        f'[url "{replacement.translate(_ESCAPES)}"]\ninsteadOf = "{prefix.translate(_ESCAPES)}"\n'
    )


def _write_view(
    directory: Path, versions: list[tuple[Dependency, Found]], can_borrow: bool
) -> None:
    """A repository of a few text files, which borrows the cache's objects if it can see them."""
    # A plain clone checks out the first.
    found = [each for _, each in sorted(versions, key=lambda pair: pair[0].pin != "HEAD")]
    refs: dict[str, str] = {}
    for each in found:
        refs |= {git.branch_for(each.commit.id): each.commit.id, **each.commit.tags}
    for each in found:
        if each.target.ref.startswith("refs/"):
            refs[each.target.ref] = each.commit.tags.get(each.target.ref, each.commit.id)
    git.lay_out(directory, list(dict.fromkeys(each.commit.id for each in found)), refs)
    for each in found:
        if not can_borrow and not (directory / f"objects/pack/pack-{each.commit.id}.idx").exists():
            worktrees.copy_objects(each.commit, directory)
    stores = dict.fromkeys(f"{each.commit.directory}/objects\n" for each in found if can_borrow)
    write_if_changed(directory / "objects/info/alternates", os.fsencode("".join(stores)))

"""Lists the submodules of a working tree or of a commit."""

from pathlib import Path

from msgspec import Struct, field

from cindex.base.state_files import OsString
from cindex.deps import urls
from cindex.deps.git.local import run_git, try_git

_CONFIG_QUERY = ("--null", "--get-regexp", r"^submodule\.|^remote\..*\.url$")
_GITLINK_MODE = "160000"


class Submodule(Struct, frozen=True):
    """A section of `.gitmodules`, with the pinned commit. Stored in the dependency cache."""

    name: OsString = field(name="section")
    path: OsString
    url: OsString
    commit: OsString
    """Empty if the parent is not a git repository, as in an unpacked release archive."""
    is_wanted: bool = field(name="wanted")
    """False for `update = none`."""


def submodules_of_commit(repository: Path, commit: str) -> list[Submodule]:
    """A commit's submodules. Relative URLs stay relative: a commit has no URL to use as a base."""
    commits = _parse_gitlinks(run_git(repository, "ls-tree", "-r", "-z", commit), hash_column=2)
    if not commits:
        return []
    config = try_git(repository, "config", "--blob", f"{commit}:.gitmodules", *_CONFIG_QUERY)
    return [each for each in _to_submodules(_parse_config(config), commits) if each.commit]


def submodules_of_working_tree(directory: Path) -> list[Submodule]:
    """The submodules, with the commits in git's index. `.git/config` overrides `.gitmodules`."""
    if not (directory / ".gitmodules").is_file():
        return []
    # Use --list: --get-regexp fails if nothing matches, which would look like an unreadable file.
    listed = _parse_config(run_git(directory, "config", "--file=.gitmodules", "--null", "--list"))
    declared = {key: value for key, value in listed.items() if key.startswith("submodule.")}
    if not (directory / ".git").exists():
        return _to_submodules(declared, commits={})
    local_config = _parse_config(try_git(directory, "config", "--local", *_CONFIG_QUERY))
    remote_urls = (url for key, url in local_config.items() if key.startswith("remote."))
    parent_url = local_config.get("remote.origin.url", next(remote_urls, str(directory)))
    for key in declared:
        if key.endswith(".url"):
            declared[key] = urls.resolve_relative(declared[key], parent_url)
    paths = [path for key, path in declared.items() if key.endswith(".path") and _is_safe(path)]
    index = run_git(directory, "--literal-pathspecs", "ls-files", "--stage", "-z", "--", *paths)
    commits = _parse_gitlinks(index, hash_column=1)
    return [each for each in _to_submodules(declared | local_config, commits) if each.commit]


def _to_submodules(config: dict[str, str], commits: dict[str, str]) -> list[Submodule]:
    submodules = []
    for key, value in config.items():
        if key.startswith("submodule.") and key.endswith(".path") and _is_safe(value):
            section, path = key.removesuffix(".path"), value.rstrip("/")
            name, url = section.removeprefix("submodule."), config.get(f"{section}.url", "")
            is_wanted = config.get(f"{section}.update") != "none"
            submodules.append(Submodule(name, path, url, commits.get(path, ""), is_wanted))
    return submodules


def _is_safe(path: str) -> bool:
    """Whether a submodule's path stays inside the working tree and outside `.git`."""
    return {"", ".", "..", ".git"}.isdisjoint(path.rstrip("/").lower().split("/"))


def _parse_config(output: str) -> dict[str, str]:
    entries = (entry.partition("\n") for entry in output.split("\0") if entry)
    return {key: value for key, _, value in entries}


def _parse_gitlinks(output: str, hash_column: int) -> dict[str, str]:
    """Maps each submodule's path to its commit, given the output of ls-tree or ls-files."""
    rows = (row.partition("\t") for row in output.split("\0") if row.startswith(_GITLINK_MODE))
    return {path: columns.split()[hash_column] for columns, _, path in rows}

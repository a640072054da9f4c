"""Reading which submodules a work tree or a commit has."""

from dataclasses import dataclass
from pathlib import Path

from cindex.deps import urls
from cindex.deps.git import ask, git

_SETTINGS = ("--null", "--get-regexp", r"^submodule\.|^remote\..*\.url$")


@dataclass(frozen=True)
class Link:
    section: str
    path: str
    url: str
    commit: str
    """Empty where there is no repository to say, as in an unpacked release."""
    wanted: bool
    """False for `update = none`."""


def links_of_commit(repository: Path, commit: str) -> list[Link]:
    """Relative URLs are left as they are, as a commit has no address of its own."""
    pins = _pins(git(repository, "ls-tree", "-r", "-z", commit), column=2)
    if not pins:
        return []
    declared = _parse(ask(repository, "config", "--blob", f"{commit}:.gitmodules", *_SETTINGS))
    return [link for link in _links(declared, pins) if link.commit]


def links_of_work_tree(directory: Path) -> list[Link]:
    """The pins are the index's, and the user's own settings win, as in `git submodule update`."""
    if not (directory / ".gitmodules").is_file():
        return []
    # A search would fail on finding nothing, just as on a file that git cannot read.
    listed = _parse(git(directory, "config", "--file", ".gitmodules", "--null", "--list"))
    declared = {key: value for key, value in listed.items() if key.startswith("submodule.")}
    if not (directory / ".git").exists():
        return _links(declared, {})
    own = _parse(ask(directory, "config", "--local", *_SETTINGS))
    remotes = [url for key, url in own.items() if key.startswith("remote.")]
    parent = own.get("remote.origin.url", remotes[0] if remotes else str(directory))
    resolved = {k: urls.resolve(v, parent) for k, v in declared.items() if k.endswith(".url")}
    paths = [path for key, path in declared.items() if key.endswith(".path") and _is_inside(path)]
    listing = git(directory, "--literal-pathspecs", "ls-files", "--stage", "-z", "--", *paths)
    links = _links(declared | resolved | own, _pins(listing, column=1))
    return [link for link in links if link.commit]


def _links(settings: dict[str, str], pins: dict[str, str]) -> list[Link]:
    links = []
    for key, written in settings.items():
        if key.startswith("submodule.") and key.endswith(".path") and _is_inside(written):
            prefix, path = key.removesuffix(".path"), written.rstrip("/")
            url = settings.get(f"{prefix}.url", "")
            wanted = settings.get(f"{prefix}.update") != "none"
            section = prefix.removeprefix("submodule.")
            links.append(Link(section, path, url, pins.get(path, ""), wanted))
    return links


def _is_inside(path: str) -> bool:
    return not {"", ".", "..", ".git"} & set(path.rstrip("/").lower().split("/"))


def _parse(config: str) -> dict[str, str]:
    return dict(entry.partition("\n")[::2] for entry in config.split("\0") if entry)


def _pins(listing: str, column: int) -> dict[str, str]:
    rows = (row.partition("\t") for row in listing.split("\0") if row.startswith("160000 "))
    return {path: facts.split()[column] for facts, _, path in rows}

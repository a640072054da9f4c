"""Reading dependencies from the arguments of CMake's commands."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from cindex.deps import git, urls
from cindex.deps.git import worktrees
from cindex.deps.model import Dependency, Kind

_KEYWORD = re.compile(
    r"__\w+|URL|COMMAND|PREFIX|DEPENDS|SYSTEM|TIMEOUT|QUIET|STATUS|LOG"
    r"|(URL|GIT|DOWNLOAD|HTTP|TLS|NETRC|LOG|USES_TERMINAL|UPDATE|PATCH|CONFIGURE|BUILD|INSTALL|TEST"
    r"|SOURCE|BINARY|SUBBUILD|STAMP|TMP|EXCLUDE|STEP|INDEPENDENT|LIST|INACTIVITY|EXPECTED|SHOW"
    r"|RANGE|SVN|HG|CVS|EXTERNALPROJECT)_[A-Z0-9_]+|NETRC|HTTPHEADER|USERPWD"
    r"|CMAKE_(ARGS|COMMAND|GENERATOR\w*|CACHE_\w+)|FIND_PACKAGE_ARGS|OVERRIDE_FIND_PACKAGE"
)
# With these, only CMake knows how to ask the server.
_LEFT_TO_CMAKE = {
    "DOWNLOAD_COMMAND",
    "HTTP_HEADER",
    "HTTP_USERNAME",
    "HTTPHEADER",
    "NETRC_FILE",
    "RANGE_END",
    "RANGE_START",
    "TLS_CAINFO",
    "USERPWD",
}
_ALGORITHM = re.compile(r"(md5|sha1|sha(3_)?(224|256|384|512))=")
_CLONE_OPTIONS_WITH_VALUE = {"-b", "--branch", "--depth", "-o", "--origin", "-c", "-j", "--jobs"}


def _split_list(text: str) -> list[str]:
    return re.split(r"(?<!\\);", text)


class Call:
    """The keyword arguments of ExternalProject_Add, FetchContent or file(DOWNLOAD)."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._words = [word for argument in arguments for word in _split_list(argument)]

    def __contains__(self, keyword: str) -> bool:
        return keyword in self._words

    def values(self, keyword: str) -> list[str]:
        if keyword not in self._words:
            return []
        rest = self._words[self._words.index(keyword) + 1 :]
        return [word for word in takewhile(lambda w: not _KEYWORD.fullmatch(w), rest) if word]

    def value(self, keyword: str) -> str:
        """The word after a keyword, even one that looks like another, as the tag `BUILD_7` does."""
        rest = self._words[self._words.index(keyword) + 1 :] if keyword in self else []
        return rest[0] if rest else ""

    def is_on(self, keyword: str) -> bool:
        return self.value(keyword).upper() not in ("", "0", "OFF", "NO", "FALSE", "N")

    @property
    def is_left_to_cmake(self) -> bool:
        return not _LEFT_TO_CMAKE.isdisjoint(self._words)

    @property
    def hash(self) -> str:
        pin = self.value("URL_HASH") or self.value("EXPECTED_HASH")
        if md5 := self.value("URL_MD5") or self.value("EXPECTED_MD5"):
            pin = pin or f"md5={md5}"
        return pin.lower()

    @property
    def addresses(self) -> list[str]:
        return list(takewhile(lambda word: "://" in word, self.values("URL")))

    def with_url(self, url: str) -> list[str]:
        """The arguments with one URL in place of those given."""
        start = self._words.index("URL") + 1
        return [*self._words[:start], url, *self._words[start + len(self.addresses) :]]

    def git_commands(self) -> Iterator[list[str]]:
        """The arguments of each git that a custom step runs."""
        for index, word in enumerate(self._words):
            if word.rpartition("/")[2] == "git":
                rest = self._words[index + 1 :]
                yield list(
                    takewhile(lambda w: w not in ("&&", "||") and not _KEYWORD.fullmatch(w), rest)
                )


def declared(kind: Kind, name: str, call: Call, source: str, inbox: Path) -> Dependency | None:
    """What a declaration fetches. An archive is to be put in `inbox`, if not where it says."""
    if call.is_left_to_cmake:
        return None
    if _can_be_cloned(url := call.value("GIT_REPOSITORY")):
        # An empty list means none under CMP0097, and whoever writes it means that.
        wanted = tuple(call.values("GIT_SUBMODULES")) if "GIT_SUBMODULES" in call else None
        pin = _pin(call.value("GIT_TAG") or "master")
        return Dependency(kind, name, url, pin, places=(source,) * bool(source), submodules=wanted)
    addresses = call.addresses
    if not addresses or not _can_be_downloaded(addresses[0], call):
        return None
    directory = Path(call.value("DOWNLOAD_DIR") or inbox)
    place = (directory if directory.is_absolute() else inbox) / _archive_name(call, addresses[0])
    return Dependency(
        kind, name, addresses[0], call.hash, False, (str(place),), tuple(addresses[1:])
    )


def downloaded(arguments: Sequence[str], binary_directory: str) -> Dependency | None:
    """What `file(DOWNLOAD URL FILE ...)` fetches."""
    call = Call(arguments[2:])
    if len(arguments) < 3 or call.is_left_to_cmake or _KEYWORD.fullmatch(arguments[2]):
        return None
    url, place = arguments[1], Path(binary_directory, arguments[2])
    if not arguments[2] or not _can_be_downloaded(url, call):
        return None
    return Dependency("download", place.name, url, call.hash, False, (str(place),))


def used_by_steps(name: str, call: Call, source: str) -> Iterator[Dependency]:
    """What a custom step clones, and the version that it checks out in a submodule."""
    commands = [command for command in call.git_commands() if command]
    for index, (verb, *words) in enumerate(commands):
        if verb == "clone" and _can_be_cloned(url := next(iter(_operands(words)), "")):
            pins = [words[i + 1] for i, word in enumerate(words[:-1]) if word in ("-b", "--branch")]
            later = takewhile(lambda command: command[0] != "clone", commands[index + 1 :])
            pin = next(filter(None, [*map(_checked_out, later), *pins]), "HEAD")
            yield Dependency("ExternalProject", urls.base_name(url).removesuffix(".git"), url, pin)
    own = takewhile(lambda command: command[0] != "clone", commands)
    for pin in filter(None, map(_checked_out, own)) if "GIT_REPOSITORY" not in call else ():
        store = git.git_directory(Path(source))
        if store and not _is_own_version(store, pin):
            url = git.ask(store, "config", "--local", "remote.origin.url")
            if _can_be_cloned(url) and not os.path.exists(Path(source, pin)):
                yield Dependency("ExternalProject", name, url, pin, places=(source,), submodules=())


def _is_own_version(store: Path, pin: str) -> bool:
    """Whether a step only checks out the commit that the submodule is pinned to."""
    pinned = worktrees.placed(store).get("commit") or git.head(store)
    return git.ask(store, "rev-parse", "--verify", f"{pin}^{{commit}}") == pinned


def _checked_out(command: list[str]) -> str:
    if command[0] != "checkout" and command[:2] != ["reset", "--hard"]:
        return ""
    operands = _operands(list(takewhile(lambda word: word != "--", command[1:])))
    return _pin(operands[0]) if operands and operands[0] not in (".", "HEAD") else ""


def _operands(words: list[str]) -> list[str]:
    pairs = zip(["", *words], words, strict=False)
    return [w for before, w in pairs if w[:1] != "-" and before not in _CLONE_OPTIONS_WITH_VALUE]


def _pin(written: str) -> str:
    return written.lower() if git.is_commit(written.lower()) else written


def _can_be_cloned(url: str) -> bool:
    return "$<" not in url and (urls.is_remote(url) or url.startswith(("/", "file://")))


def _can_be_downloaded(url: str, call: Call) -> bool:
    if call.hash and not _ALGORITHM.match(call.hash):
        return False
    if url.startswith("file://"):
        return not os.path.isdir(urls.local_path(url))
    return "$<" not in url and url.lower().startswith(("http://", "https://", "ftp://"))


def _archive_name(call: Call, url: str) -> str:
    """CMake tells an archive's kind by its name, and looks along the whole URL for one."""
    if name := call.value("DOWNLOAD_NAME"):
        return name
    parts = [part for part in re.split("[/?#]", urls.redact(url)) if part not in ("", ".", "..")]
    if call.is_on("DOWNLOAD_NO_EXTRACT"):
        return urls.base_name(url).replace("/", "_").strip(".") or "file"
    return next((part for part in reversed(parts) if urls.ARCHIVE_NAME.search(part)), "archive.tar")

"""Parses the arguments of ExternalProject_Add, FetchContent and file(DOWNLOAD) as dependencies.

A "pin" is the version that a call asks for: a commit, a tag, a branch or a file's hash.
"""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from pathlib import Path

from cindex.deps import urls
from cindex.deps.git import is_commit_hash
from cindex.deps.git.local import find_git_directory, head_commit, try_git
from cindex.deps.git.working_tree import read_checkout_record
from cindex.deps.model import Dependency, DependencyKind

_KEYWORD = re.compile(
    r"__\w+|URL|COMMAND|PREFIX|DEPENDS|SYSTEM|TIMEOUT|QUIET|STATUS|LOG"
    r"|(URL|GIT|DOWNLOAD|HTTP|TLS|NETRC|LOG|USES_TERMINAL|UPDATE|PATCH|CONFIGURE|BUILD|INSTALL|TEST"
    r"|SOURCE|BINARY|SUBBUILD|STAMP|TMP|EXCLUDE|STEP|INDEPENDENT|LIST|INACTIVITY|EXPECTED|SHOW"
    r"|RANGE|SVN|HG|CVS|EXTERNALPROJECT)_[A-Z0-9_]+|NETRC|HTTPHEADER|USERPWD"
    r"|CMAKE_(ARGS|COMMAND|GENERATOR\w*|CACHE_\w+)|FIND_PACKAGE_ARGS|OVERRIDE_FIND_PACKAGE"
)
# cindex cannot reproduce a download that uses one of these keywords, so CMake performs it.
_UNSUPPORTED_KEYWORDS = {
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
_HASH_ALGORITHM = re.compile(r"(md5|sha1|sha(3_)?(224|256|384|512))=")
_LIST_SEPARATOR = re.compile(r"(?<!\\);")
_GIT_OPTIONS_WITH_VALUE = {"-b", "--branch", "--depth", "-o", "--origin", "-c", "-j", "--jobs"}


class CMakeCall:
    """The keyword arguments of one call, with CMake lists expanded."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._arguments = [item for each in arguments for item in _LIST_SEPARATOR.split(each)]

    def __contains__(self, keyword: str) -> bool:
        return keyword in self._arguments

    def values(self, keyword: str) -> list[str]:
        """The non-empty arguments between a keyword and the next keyword."""
        return [each for each in _until_keyword(self._after(keyword)) if each]

    def value(self, keyword: str) -> str:
        """The argument after a keyword, even if it looks like a keyword, as `BUILD_7` does."""
        return next(iter(self._after(keyword)), "")

    def is_true(self, keyword: str) -> bool:
        return self.value(keyword).upper() not in ("", "0", "OFF", "NO", "FALSE", "N")

    @property
    def is_supported(self) -> bool:
        return _UNSUPPORTED_KEYWORDS.isdisjoint(self._arguments)

    @property
    def expected_hash(self) -> str:
        """`algorithm=hex` in lower case, or empty."""
        if pin := self.value("URL_HASH") or self.value("EXPECTED_HASH"):
            return pin.lower()
        md5 = self.value("URL_MD5") or self.value("EXPECTED_MD5")
        return f"md5={md5.lower()}" if md5 else ""

    @property
    def urls(self) -> list[str]:
        return list(takewhile(lambda each: "://" in each, self.values("URL")))

    def with_url(self, url: str) -> list[str]:
        """The arguments, with all the URLs replaced by `url`."""
        start = self._arguments.index("URL") + 1
        return [*self._arguments[:start], url, *self._arguments[start + len(self.urls) :]]

    def git_commands(self) -> Iterator[list[str]]:
        """The arguments of each git command in the call's custom steps."""
        for index, argument in enumerate(self._arguments):
            if os.path.basename(argument) == "git":
                step = _until_keyword(self._arguments[index + 1 :])
                if command := list(takewhile(lambda each: each not in ("&&", "||"), step)):
                    yield command

    def _after(self, keyword: str) -> list[str]:
        return self._arguments[self._arguments.index(keyword) + 1 :] if keyword in self else []


def parse_declaration(
    kind: DependencyKind, name: str, call: CMakeCall, source_dir: str, default_download_dir: Path
) -> Dependency | None:
    """What an ExternalProject or FetchContent call fetches. None if CMake must fetch it itself."""
    if not call.is_supported:
        return None
    if _can_be_cloned(url := call.value("GIT_REPOSITORY")):
        # Take an empty GIT_SUBMODULES to mean "none", as authors intend, even without CMP0097.
        submodules = tuple(call.values("GIT_SUBMODULES")) if "GIT_SUBMODULES" in call else None
        pin = _normalize_pin(call.value("GIT_TAG") or "master")
        destinations = (source_dir,) if source_dir else ()
        return Dependency(kind, name, url, pin, destinations=destinations, submodules=submodules)
    if not call.urls or not _can_be_downloaded(call.urls[0], call):
        return None
    url, *other_urls = call.urls
    download_dir = Path(call.value("DOWNLOAD_DIR"))
    if not download_dir.is_absolute():
        download_dir = default_download_dir
    file, pin = str(download_dir / _file_name(call, url)), call.expected_hash
    return Dependency(
        kind, name, url, pin, is_git=False, destinations=(file,), other_urls=tuple(other_urls)
    )


def parse_file_download(arguments: Sequence[str], binary_dir: str) -> Dependency | None:
    """What `file(DOWNLOAD URL FILE ...)` fetches. None if CMake must fetch it itself."""
    if len(arguments) < 3:
        return None
    _, url, file, *options = arguments
    call, path = CMakeCall([file, *options]), Path(binary_dir, file)
    has_file = file and not _KEYWORD.fullmatch(file)
    if has_file and call.is_supported and _can_be_downloaded(url, call):
        name, pin = path.name, call.expected_hash
        return Dependency("download", name, url, pin, is_git=False, destinations=(str(path),))
    return None


def parse_custom_steps(name: str, call: CMakeCall, source_dir: str) -> Iterator[Dependency]:
    """The repositories that custom steps clone, and the versions they check out in a submodule."""
    commands = list(call.git_commands())
    for index, (subcommand, *arguments) in enumerate(commands):
        url = next(iter(_operands(arguments)), "")
        if subcommand == "clone" and _can_be_cloned(url):
            pins = _pins_before_next_clone(commands[index + 1 :])
            pins += [value for option, value in pairwise(arguments) if option in ("-b", "--branch")]
            pin = next(filter(None, pins), "HEAD")
            yield Dependency("ExternalProject", urls.base_name(url).removesuffix(".git"), url, pin)
    if "GIT_REPOSITORY" in call:
        return
    for pin in _pins_before_next_clone(commands):  # These commands run in the source directory.
        git_directory = find_git_directory(Path(source_dir))
        is_path = os.path.exists(Path(source_dir, pin))  # As in `git checkout FILE`.
        if not git_directory or is_path or _is_pinned_commit(git_directory, pin):
            continue
        if _can_be_cloned(url := try_git(git_directory, "config", "--local", "remote.origin.url")):
            yield Dependency(
                "ExternalProject", name, url, pin, destinations=(source_dir,), submodules=()
            )


def _until_keyword(arguments: list[str]) -> Iterator[str]:
    return takewhile(lambda each: not _KEYWORD.fullmatch(each), arguments)


def _is_pinned_commit(git_directory: Path, pin: str) -> bool:
    """Whether `pin` is only another name for the commit that the submodule is pinned to."""
    record = read_checkout_record(git_directory)
    pinned = record.commit if record else head_commit(git_directory)
    return try_git(git_directory, "rev-parse", "--verify", f"{pin}^{{commit}}") == pinned


def _pins_before_next_clone(commands: list[list[str]]) -> list[str]:
    """The versions that `git checkout` and `git reset --hard` select, up to a `git clone`."""
    pins = []
    for command in takewhile(lambda each: each[0] != "clone", commands):
        if command[0] == "checkout" or command[:2] == ["reset", "--hard"]:
            operands = _operands(list(takewhile(lambda each: each != "--", command[1:])))
            if operands and operands[0] not in ("", ".", "HEAD"):
                pins.append(_normalize_pin(operands[0]))
    return pins


def _operands(arguments: list[str]) -> list[str]:
    """The arguments of a git command that are neither options nor the values of options."""
    return [
        argument
        for previous, argument in pairwise(["", *arguments])
        if not argument.startswith("-") and previous not in _GIT_OPTIONS_WITH_VALUE
    ]


def _normalize_pin(pin: str) -> str:
    return pin.lower() if is_commit_hash(pin.lower()) else pin


def _can_be_cloned(url: str) -> bool:
    return "$<" not in url and (urls.is_remote(url) or url.startswith(("/", "file://")))


def _can_be_downloaded(url: str, call: CMakeCall) -> bool:
    if call.expected_hash and not _HASH_ALGORITHM.match(call.expected_hash):
        return False
    if url.startswith("file://"):
        return not os.path.isdir(urls.local_path(url))
    return "$<" not in url and url.lower().startswith(("http://", "https://", "ftp://"))


def _file_name(call: CMakeCall, url: str) -> str:
    """The name for the downloaded file, chosen as in CMake: its suffix selects the format."""
    if name := call.value("DOWNLOAD_NAME"):
        return name
    if call.is_true("DOWNLOAD_NO_EXTRACT"):
        return urls.base_name(url).replace("/", "_").strip(".") or "file"
    parts = reversed(re.split("[/?#]", urls.redact(url)))
    return next(filter(urls.ARCHIVE_SUFFIX.search, parts), "archive.tar")

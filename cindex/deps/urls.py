"""URLs as git and CMake take them, and keeping their secrets out of sight."""

import hashlib
import posixpath
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from cindex.base.files import digest

_WITH_SCHEME = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+.-]*)://(?:[^/]*@)?(?P<host>[^/?#]*)(?P<path>.*)", re.I | re.S
)
_LIKE_SCP = re.compile(r"(?:[^/@]*@)?(?P<host>[^/:]+):(?P<path>.*)", re.S)
# A name alone may be a token, so only ssh's is shown.
_USER_INFO = re.compile(r"(?<=://)(?<!ssh://)[^/\s]*@|(?<=ssh://)[^/\s:]*:[^/\s]*@")
_SECRET_PARAMETER = re.compile(
    r"([?&][\w.-]*(?:token|key|secret|sig|pass|auth|credential)[\w.-]*=)[^&\s'\"]+", re.I
)
_SURELY_SECRET = re.compile(
    r"token|secret|credential|signature|password|\W(sig|auth)=|(api|access).?key", re.I
)
ARCHIVE_NAME = re.compile(r"[.=](7z|tar|tar\.(bz2|gz|xz|zst)|tbz2|tgz|txz|tzst|zip)$")


def redact(text: str) -> str:
    """The text without the credentials of any URL in it."""
    return _SECRET_PARAMETER.sub(r"\1***", _USER_INFO.sub("", text))


def identity(url: str) -> str:
    """Without credentials too, but a parameter that may name the file, as `key` does, counts."""

    def hidden(match: re.Match[str]) -> str:
        value = hashlib.sha256(match[0].encode(errors="surrogateescape")).hexdigest()[:12]
        return match[1] + ("***" if _SURELY_SECRET.search(match[1]) else value)

    return _SECRET_PARAMETER.sub(hidden, _USER_INFO.sub("", url))


def split(url: str) -> tuple[str, str]:
    """The host, which is empty for a place on this machine, and the path with any query."""
    match = _WITH_SCHEME.fullmatch(url) or _LIKE_SCP.fullmatch(url)
    if not match:
        return "", url
    if url.lower().startswith("file:"):
        return "", unescaped(match["path"])
    return match["host"].lower(), match["path"]


def unescaped(text: str) -> str:
    """As a file's name: any byte may be in one, but NUL."""
    return unquote(text.replace("%00", "%2500"), errors="surrogateescape")


def is_remote(url: str) -> bool:
    return bool(split(url)[0])


def local_path(url: str) -> Path:
    return Path(split(url)[1])


def repository_key(url: str) -> str:
    """What is equal for the https and the ssh address of one repository."""
    host, path = split(url)
    path = path.strip("/").removesuffix(".git").rstrip("/")
    return f"{host.removesuffix(':22')}/{path.lower() if host else path}"


def base_name(url: str) -> str:
    return unescaped(posixpath.basename(re.split("[?#]", split(url)[1])[0].rstrip("/")))


def layouts(url: str) -> list[str]:
    """Where a mirror may keep a URL: under host and path, under the path, or by name."""
    host, rest = split(url)
    path, _, query = identity(rest).partition("?")
    parts = [part for part in (host, *path.split("/")) if part not in ("", ".", "..")] or ["file"]
    if query:
        parts[-1] += "@" + digest(query.encode(errors="surrogateescape"))
    choices = [parts, parts[1:] if host else parts, parts[-1:]]
    return list(dict.fromkeys("/".join(choice) for choice in choices if choice))


def under_mirror(mirror: str, url: str) -> list[str]:
    return [f"{mirror.rstrip('/')}/{layout}" for layout in layouts(url)]


def known_copies(url: str, known: Mapping[str, Sequence[str]]) -> list[str]:
    """Other addresses of a URL. A key that ends in a slash stands for all URLs below it."""
    copies: list[str] = []
    for upstream, others in known.items():
        if upstream.endswith("/") and url.startswith(upstream):
            copies += [f"{other.rstrip('/')}/{url.removeprefix(upstream)}" for other in others]
        elif repository_key(upstream) == repository_key(url):
            copies += others
    return copies


def resolve(url: str, parent: str) -> str:
    """A submodule's URL, which may be relative to that of the repository around it."""
    if not url.startswith(("./", "../")):
        return url
    base, separator = parent.rstrip("/"), "/"
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        if step == "..":
            cut = base.rfind("/") if "/" in base else base.rfind(":")
            base, separator = base[:cut], base[cut : cut + 1]
    return base + separator + url

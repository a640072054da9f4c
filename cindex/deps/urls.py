"""Parses the URLs that git and CMake accept, and keeps the credentials in them secret."""

import hashlib
import posixpath
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from cindex.base.files import atomic_replacement, digest

_URL_WITH_SCHEME = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+.-]*)://(?:[^/]*@)?(?P<host>[^/?#]*)(?P<path>.*)", re.I | re.S
)
_SCP_STYLE_URL = re.compile(r"(?:[^/@]*@)?(?P<host>[^/:]+):(?P<path>.*)", re.S)
# Matches `user:password@`. Outside ssh:// URLs, also a bare `user@`, which may be an access token.
_USER_INFO = re.compile(r"(?<=://)(?<!ssh://)[^/\s]*@|(?<=ssh://)[^/\s:]*:[^/\s]*@")
_POSSIBLY_SECRET_PARAMETER = re.compile(
    r"([?&][\w.-]*(?:token|key|secret|sig|pass|auth|credential)[\w.-]*=)[^&\s'\"]+", re.I
)
_CERTAINLY_SECRET_NAME = re.compile(
    r"token|secret|credential|signature|password|\W(sig|auth)=|(api|access).?key", re.I
)
ARCHIVE_SUFFIX = re.compile(r"[.=](7z|tar|tar\.(bz2|gz|xz|zst)|tbz2|tgz|txz|tzst|zip)$")

KnownMirrors = Mapping[str, Sequence[str]]
"""Maps an upstream URL, or a URL prefix that ends in a slash, to the URLs of its mirrors."""


def redact(text: str) -> str:
    """Removes the credentials from every URL in the text."""
    return _POSSIBLY_SECRET_PARAMETER.sub(r"\1***", _USER_INFO.sub("", text))


def write_private_file(path: Path, content: bytes) -> None:
    """Writes a file that only its owner can read, for content with URLs that may hold passwords."""
    if not path.exists() or path.read_bytes() != content:
        with atomic_replacement(path) as temporary:
            temporary.touch(0o600)
            temporary.write_bytes(content)


def file_key(url: str) -> str:
    """Identifies the file at a URL without revealing credentials.

    A sure secret (`token=`) is masked. A possible one (`key=`) may select the file, so is hashed.
    """

    def mask(match: re.Match[str]) -> str:
        hashed = hashlib.sha256(match[0].encode(errors="surrogateescape")).hexdigest()[:12]
        return match[1] + ("***" if _CERTAINLY_SECRET_NAME.search(match[1]) else hashed)

    return _POSSIBLY_SECRET_PARAMETER.sub(mask, _USER_INFO.sub("", url))


def repository_key(url: str) -> str:
    """Identifies a repository. Its https and ssh URLs have the same key."""
    host, path = _split_host_and_path(url)
    path = path.strip("/").removesuffix(".git").rstrip("/")
    return f"{host.removesuffix(':22')}/{path.lower() if host else path}"


def unquote_path(text: str) -> str:
    """Decodes percent escapes, except for NUL, which a file name cannot contain."""
    return unquote(text.replace("%00", "%2500"), errors="surrogateescape")


def host_of(url: str) -> str:
    """The host, with any port. Empty for a local path or a file:// URL."""
    return _split_host_and_path(url)[0]


def is_remote(url: str) -> bool:
    return bool(host_of(url))


def local_path(url: str) -> Path:
    return Path(_split_host_and_path(url)[1])


def base_name(url: str) -> str:
    _, path = _split_host_and_path(url)
    return unquote_path(posixpath.basename(re.split("[?#]", path)[0].rstrip("/")))


def mirror_paths(url: str) -> list[str]:
    """The paths at which a mirror may keep a URL's content: HOST/PATH, PATH and the base name."""
    host, path_and_query = _split_host_and_path(url)
    path, _, query = file_key(path_and_query).partition("?")
    parts = [part for part in (host, *path.split("/")) if part not in ("", ".", "..")] or ["file"]
    if query:
        parts[-1] += "@" + digest(query.encode(errors="surrogateescape"))
    choices = [parts, parts[1:] if host else parts, parts[-1:]]
    return list(dict.fromkeys("/".join(choice) for choice in choices if choice))


def urls_in_mirror(mirror: str, url: str) -> list[str]:
    return [f"{mirror.rstrip('/')}/{path}" for path in mirror_paths(url)]


def known_mirror_urls(url: str, known_mirrors: KnownMirrors) -> list[str]:
    found: list[str] = []
    for upstream, mirrors in known_mirrors.items():
        if upstream.endswith("/") and url.startswith(upstream):
            found += [f"{mirror.rstrip('/')}/{url.removeprefix(upstream)}" for mirror in mirrors]
        elif repository_key(upstream) == repository_key(url):
            found += mirrors
    return found


def resolve_relative(url: str, parent_url: str) -> str:
    """Resolves a submodule's URL, which may be relative to the URL of its parent repository."""
    if not url.startswith(("./", "../")):
        return url
    base, separator = parent_url.rstrip("/"), "/"
    while url.startswith(("./", "../")):
        component, _, url = url.partition("/")
        if component == "..":  # In `git@host:name`, a colon precedes the last component.
            end = base.rfind("/") if "/" in base else base.rfind(":")
            base, separator = base[:end], base[end : end + 1]
    return base + separator + url


def _split_host_and_path(url: str) -> tuple[str, str]:
    """The host is empty for a local URL. The path includes the query."""
    match = _URL_WITH_SCHEME.fullmatch(url) or _SCP_STYLE_URL.fullmatch(url)
    if not match:
        return "", url
    if url.lower().startswith("file:"):
        return "", unquote_path(match["path"])
    return match["host"].lower(), match["path"]

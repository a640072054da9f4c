"""Downloading one file, through the proxies that the environment names."""

import base64
import http.client
import netrc
import ssl
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from cindex import __version__
from cindex.deps.model import Unavailable
from cindex.deps.network import Interrupted, Network, Unreachable

_BUSY = {408, 429, 500, 502, 503, 504}
_DROPPED = (ConnectionResetError, BrokenPipeError, ssl.SSLEOFError, http.client.HTTPException)


def download(url: str, path: Path, network: Network, resume: bool) -> None:
    """Resuming is only safe when a hash will show whether the parts belong together."""
    path.write_bytes(b"")
    network.attempt(url, lambda: _transfer(url, path, network, resume))


def _transfer(url: str, path: Path, network: Network, resume: bool) -> None:
    have = path.stat().st_size if resume else 0
    with _open(url, have, network.timeout) as response:
        network.heard_from(url)
        with suppress(AttributeError):  # urllib offers no way to change it.
            response.fp.raw._sock.settimeout(network.patience)  # type: ignore[attr-defined]
        with path.open("ab" if response.status == 206 else "wb") as file:
            while block := _next_block(response):
                network.check_cancelled()
                file.write(block)
        if getattr(response, "length", None):
            raise Interrupted("the transfer broke off")


def _next_block(response: http.client.HTTPResponse) -> bytes:
    try:
        return response.read1(1 << 18)
    except TimeoutError as error:
        raise Interrupted("the transfer stalled") from error
    except (OSError, http.client.HTTPException) as error:
        raise Interrupted("the transfer broke off") from error


def _open(url: str, start: int, timeout: float) -> http.client.HTTPResponse:
    try:
        # A new opener, as the shared one reads the proxy settings only once.
        opener = urllib.request.build_opener()
        response: http.client.HTTPResponse = opener.open(_request(url, start), timeout=timeout)
        return response
    except urllib.error.HTTPError as error:
        error.close()
        failure = Interrupted if error.code in _BUSY else Unavailable
        raise failure(f"HTTP {error.code}") from error
    except (ValueError, http.client.InvalidURL) as error:
        raise Unavailable("it is not a valid URL") from error
    except (OSError, http.client.HTTPException) as error:
        cause = error.reason if isinstance(error, urllib.error.URLError) else error
        if isinstance(cause, _DROPPED):
            raise Interrupted("the connection was dropped") from error
        if isinstance(cause, TimeoutError):
            raise Unreachable(f"no answer for {timeout:g} s") from error
        if isinstance(cause, OSError) and not isinstance(cause, ssl.SSLError):
            raise Unreachable(cause.strerror or str(cause)) from error
        raise Unavailable(str(cause)) from error


def _request(url: str, start: int) -> urllib.request.Request:
    parts = urlsplit(url)
    if parts.scheme != "ftp":  # There urllib logs in by itself.
        url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    request = urllib.request.Request(quote(url, safe="%/:?#[]@!$&'()*+,;="))
    request.add_header("User-Agent", f"cindex/{__version__}")
    if start:
        request.add_header("Range", f"bytes={start}-")
    if parts.username:
        login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
    else:
        login = _login_from_netrc(parts.hostname or "")
    if login:
        # Unredirected, so that the host which this one sends us to learns nothing.
        secret = base64.b64encode(login.encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {secret}")
    return request


def _login_from_netrc(host: str) -> str:
    with suppress(OSError, ValueError, netrc.NetrcParseError):
        if entry := netrc.netrc().hosts.get(host):
            return f"{entry[0]}:{entry[2]}"
    return ""

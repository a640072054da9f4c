"""Downloads one file over HTTP or FTP, using the proxies that the environment names."""

import base64
import netrc
import ssl
import urllib.error
import urllib.request
from contextlib import suppress
from http.client import HTTPException, HTTPResponse, InvalidURL
from pathlib import Path
from typing import cast
from urllib.parse import quote, unquote, urlsplit

from cindex import __version__
from cindex.deps.model import FetchError
from cindex.deps.network import NetworkPolicy, ServerUnreachableError, TransferInterruptedError

_TRANSIENT_STATUSES = {408, 429, 500, 502, 503, 504}
_CONNECTION_LOST = ConnectionResetError, BrokenPipeError, ssl.SSLEOFError, HTTPException


def download(url: str, path: Path, network: NetworkPolicy, resume: bool) -> None:
    """Pass `resume` only if a hash will be checked, as the file may change between attempts."""
    path.write_bytes(b"")
    network.run_with_retries(url, lambda: _transfer(url, path, network, resume))


def _transfer(url: str, path: Path, network: NetworkPolicy, resume: bool) -> None:
    offset = path.stat().st_size if resume else 0
    with _open(url, offset, network.connect_timeout) as response:
        network.mark_reachable(url)
        with suppress(AttributeError):  # urllib has no public way to change the timeout.
            response.fp.raw._sock.settimeout(network.stall_timeout)  # type: ignore[attr-defined]
        with path.open("ab" if response.status == 206 else "wb") as file:
            while block := _read_block(response):
                network.check_cancelled()
                file.write(block)
        if getattr(response, "length", None):  # Fewer bytes arrived than were announced.
            raise TransferInterruptedError("the transfer broke off")


def _read_block(response: HTTPResponse) -> bytes:
    try:
        return response.read1(1 << 18)
    except TimeoutError as error:
        raise TransferInterruptedError("the transfer stalled") from error
    except (OSError, HTTPException) as error:
        raise TransferInterruptedError("the transfer broke off") from error


def _open(url: str, offset: int, timeout: float) -> HTTPResponse:
    try:
        # Build a new opener, because the global opener reads the proxy settings only once.
        opener = urllib.request.build_opener()
        return cast(HTTPResponse, opener.open(_build_request(url, offset), timeout=timeout))
    except urllib.error.HTTPError as error:
        error.close()
        error_class = TransferInterruptedError if error.code in _TRANSIENT_STATUSES else FetchError
        raise error_class(f"HTTP {error.code}") from error
    except (ValueError, InvalidURL) as error:
        raise FetchError("the URL is not valid") from error
    except (OSError, HTTPException) as error:
        cause = error.reason if isinstance(error, urllib.error.URLError) else error
        if isinstance(cause, _CONNECTION_LOST):
            raise TransferInterruptedError("the connection was dropped") from error
        if isinstance(cause, TimeoutError):
            raise ServerUnreachableError(f"no answer for {timeout:g} s") from error
        if isinstance(cause, OSError) and not isinstance(cause, ssl.SSLError):
            raise ServerUnreachableError(cause.strerror or str(cause)) from error
        raise FetchError(str(cause)) from error


def _build_request(url: str, offset: int) -> urllib.request.Request:
    parts = urlsplit(url)
    if parts.scheme != "ftp":  # For FTP, urllib reads the credentials from the URL.
        url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    request = urllib.request.Request(quote(url, safe="%/:?#[]@!$&'()*+,;="))
    request.add_header("User-Agent", f"cindex/{__version__}")
    if offset:
        request.add_header("Range", f"bytes={offset}-")
    if parts.username:
        login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
    else:
        login = _login_from_netrc(parts.hostname or "")
    if login:
        # An unredirected header is not sent on to the target of a redirect.
        secret = base64.b64encode(login.encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {secret}")
    return request


def _login_from_netrc(host: str) -> str:
    with suppress(OSError, ValueError, netrc.NetrcParseError):
        if entry := netrc.netrc().hosts.get(host):
            user, _account, password = entry
            return f"{user}:{password}"
    return ""

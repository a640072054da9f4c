"""The rules for using the network: offline mode, retries, and skipping unreachable hosts."""

import threading
from collections.abc import Callable
from typing import TypeVar

from cindex.deps import urls
from cindex.deps.model import FetchError

OFFLINE_REASON = "not tried, because of --offline"

_Result = TypeVar("_Result")
_MAX_ATTEMPTS = 3
_FIRST_RETRY_SECONDS = 0.3


class ServerUnreachableError(FetchError):
    """The server did not answer at all."""


class TransferInterruptedError(FetchError):
    """The server answered, but the transfer then broke off or stalled."""


class NetworkPolicy:
    """Shared by all fetching threads, so that an unreachable host costs only one timeout."""

    def __init__(self, offline: bool, timeout: float) -> None:
        self.connect_timeout = timeout
        """Seconds to wait for a host's first answer."""
        self.stall_timeout = 3 * timeout
        """Seconds to wait for more data once a transfer has started."""
        self.cancelled = threading.Event()
        self._offline = offline
        self._hosts_changed = threading.Condition()
        self._being_probed: set[str] = set()
        self._reachable: set[str] = set()
        self._unreachable: set[str] = set()

    def run_with_retries(self, url: str, request: Callable[[], _Result]) -> _Result:
        """Calls `request`, which contacts the URL's host, and retries after transient errors."""
        host = urls.host_of(url)  # Empty for a local path, which needs no network.
        if host and self._offline:
            raise FetchError(OFFLINE_REASON)
        attempt = 0
        while True:
            attempt += 1
            self._wait_for_probe(host)
            try:
                result = request()
                self.mark_reachable(url)
                return result
            except ServerUnreachableError:
                # A host that has answered before gets a second chance.
                if host not in self._reachable or attempt > 1:
                    self._unreachable.add(host)
                    raise
            except TransferInterruptedError:
                if attempt == _MAX_ATTEMPTS:
                    raise
            finally:
                with self._hosts_changed:
                    self._being_probed.discard(host)
                    self._hosts_changed.notify_all()
            self.cancelled.wait(_FIRST_RETRY_SECONDS * 2 ** (attempt - 1))

    def mark_reachable(self, url: str) -> None:
        """Lets other threads contact the host without waiting for a long transfer to end."""
        with self._hosts_changed:
            self._reachable.add(urls.host_of(url))
            self._hosts_changed.notify_all()

    def check_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise FetchError("cancelled")

    def _wait_for_probe(self, host: str) -> None:
        """The first thread to contact a host finds out whether it answers. The others wait."""
        with self._hosts_changed:
            self._hosts_changed.wait_for(
                lambda: host in self._reachable or host not in self._being_probed
            )
            self.check_cancelled()
            if host and host in self._unreachable:
                raise FetchError(f"not tried, because {host} did not answer earlier")
            self._being_probed.add(host)

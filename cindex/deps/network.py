"""Who may use the network, how often to try, and which hosts are not worth another wait."""

import threading
from collections.abc import Callable
from typing import TypeVar

from cindex.deps import urls
from cindex.deps.model import Unavailable

OFFLINE = "not tried, because of --offline"

Answer = TypeVar("Answer")

_ATTEMPTS = 3
_FIRST_PAUSE = 0.3


class Unreachable(Unavailable):
    """The host gave no answer at all."""


class Interrupted(Unavailable):
    """The host answered, and the transfer then broke off or stalled."""


class Network:
    def __init__(self, offline: bool, timeout: float) -> None:
        self.timeout = timeout
        """Seconds to wait for a host's first answer."""
        self.patience = 3 * timeout
        """Seconds of silence to bear once a transfer is under way."""
        self.cancelled = threading.Event()
        self._offline = offline
        self._change = threading.Condition()
        self._probing: set[str] = set()
        self._alive: set[str] = set()
        self._dead: set[str] = set()

    def attempt(self, url: str, action: Callable[[], Answer]) -> Answer:
        """Run an action that talks to the URL's host, again if that may help."""
        host = urls.split(url)[0]
        if host and self._offline:
            raise Unavailable(OFFLINE)
        attempt = 0
        while True:
            attempt += 1
            self._wait_for_turn(host)
            try:
                answer = action()
                self.heard_from(url)
                return answer
            except Unreachable:
                # A host that has answered before gets a second chance.
                if host not in self._alive or attempt > 1:
                    self._dead.add(host)
                    raise
            except Interrupted:
                if attempt == _ATTEMPTS:
                    raise
            finally:
                with self._change:
                    self._probing.discard(host)
                    self._change.notify_all()
            self.cancelled.wait(_FIRST_PAUSE * 2 ** (attempt - 1))

    def heard_from(self, url: str) -> None:
        """Let others at the host, without waiting for the end of a long transfer."""
        with self._change:
            self._alive.add(urls.split(url)[0])
            self._change.notify_all()

    def check_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise Unavailable("cancelled")

    def _wait_for_turn(self, host: str) -> None:
        """One caller finds out whether a host answers, and the others learn it from that one."""
        with self._change:
            self._change.wait_for(lambda: host in self._alive or host not in self._probing)
            self.check_cancelled()
            if host and host in self._dead:
                raise Unavailable(f"not tried, as {host} gave no answer")
            self._probing.add(host)

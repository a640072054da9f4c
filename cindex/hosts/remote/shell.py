"""One `sh` on the far side, which is sent scripts through its input.

So words need no quoting but the shell's own whatever lies between, secrets stay out of `ps`, and a
question costs no new connection. And as that input closes when we end, however we end, no program
of ours outlives us over there.
"""

import os
import select
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from cindex.base.report import last_line
from cindex.hosts.host import TIMED_OUT

Sink = Callable[[bytes], object]

_SECONDS_TO_END = 5
_SECONDS_BETWEEN_LOOKS = 0.25
# The braces make the shell read it all first, which leaves the rest of the input to the watcher.
_FRAME = """{{ printf '{mark}<'
( {script}
) </dev/null 3<&- &
job=$!
{{ read -r _ <&3; kill -s KILL -- -$job || kill -s KILL $job; }} >/dev/null 2>&1 &
wait $job 2>/dev/null; status=$?
{{ kill -s KILL $!; wait $!; }} 2>/dev/null
printf '{mark}>%03d' $status; }} 3<&0
"""


class Hangup(Exception):
    """The shell is gone, or was never there. The text is what its launcher last said."""


class Shell:
    def __init__(self, command: Sequence[str], patience: float, may_prompt: bool = False) -> None:
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115
        self._busy = threading.Lock()
        try:
            self._process = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._complaints,
                start_new_session=not may_prompt,
            )
        except OSError as error:
            self._complaints.close()
            raise Hangup(f"{command[0]}: {error.strerror}") from error
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        try:
            self._exchange(":", len, time.monotonic() + patience, grace=0)
        except BaseException:
            self.close()
            raise

    def run(self, script: str, sink: Sink, timeout: float | None = None) -> int:
        """Hand what the script prints to `sink`, and return its exit status."""
        with self._busy:
            deadline = None if timeout is None else time.monotonic() + timeout
            return self._exchange(script, sink, deadline, _SECONDS_TO_END)

    def close(self) -> None:
        """Any thread may call it. A script that is running is killed."""
        self._input.close()
        try:
            self._process.wait(_SECONDS_TO_END)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        with self._busy:
            self._output.close()
            self._complaints.close()

    def _exchange(self, script: str, sink: Sink, deadline: float | None, grace: float) -> int:
        mark = os.urandom(16).hex()
        start, end = f"{mark}<".encode(), f"{mark}>".encode()
        self._send(_FRAME.format(mark=mark, script=script))
        pending, has_started, is_late = b"", False, False
        while True:
            if deadline is not None and time.monotonic() > deadline:
                if is_late or not grace:
                    self._process.kill()
                    raise Hangup(self._last_words() or "it gave no answer")
                self._send("\n")  # Wakes the watcher.
                deadline, is_late = time.monotonic() + grace, True
            pending += self._receive()
            if not has_started:  # A login may print a greeting first.
                _, found, rest = pending.partition(start)
                if not found:
                    continue
                pending, has_started = rest, True
            printed, found, status = pending.partition(end)
            if found and len(status) >= 3:
                sink(printed)
                return TIMED_OUT if is_late else int(status[:3])
            held_back = len(end) + 3
            sink(pending[:-held_back])
            pending = pending[-held_back:]

    def _send(self, text: str) -> None:
        rest = memoryview(os.fsencode(text))
        with suppress(BrokenPipeError, ValueError):  # Reading then finds that it has ended.
            while rest:
                rest = rest[self._input.write(rest) :]

    def _receive(self) -> bytes:
        if self._output.closed:
            raise Hangup("it was closed")
        if select.select([self._output], [], [], _SECONDS_BETWEEN_LOOKS)[0]:
            if chunk := self._output.read(2**16):
                return chunk
        elif self._process.poll() is None:
            return b""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_TO_END)
        raise Hangup(self._last_words())

    def _last_words(self) -> str:
        self._complaints.seek(0)
        return last_line(os.fsdecode(self._complaints.read()))

"""A long-lived `sh` on the remote host, which reads scripts from its stdin.

Sending scripts through stdin means that they need no extra quoting for the transport, that secrets
stay out of `ps`, and that a probe needs no new connection. No matter how cindex exits, stdin then
closes, which kills the running script, so no remote program outlives cindex.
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

OutputHandler = Callable[[bytes], object]

_EXIT_TIMEOUT_SECONDS = 5
_POLL_SECONDS = 0.25
_STATUS_DIGITS = 3
# Prints a script's output between two markers, and then its exit status. A background `read` kills
# the script as soon as stdin delivers a line or closes. The outer braces make the shell parse the
# whole text before it runs any, so that this `read` consumes none of the text.
_SCRIPT_WRAPPER = """{{ printf '{marker}<'
( {script}
) </dev/null 3<&- &
job=$!
{{ read -r _ <&3; kill -s KILL -- -$job || kill -s KILL $job; }} >/dev/null 2>&1 &
wait $job 2>/dev/null; status=$?
{{ kill -s KILL $!; wait $!; }} 2>/dev/null
printf '{marker}>%03d' $status; }} 3<&0
"""


class ShellClosed(Exception):
    """The shell has exited or never started. The message is the transport's last line of stderr."""


class RemoteShell:
    def __init__(self, command: Sequence[str], start_timeout: float, may_prompt: bool) -> None:
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self._run_lock = threading.Lock()
        try:
            self._process = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._stderr,
                start_new_session=not may_prompt,  # Without a terminal, ssh cannot prompt.
            )
        except OSError as error:
            self._stderr.close()
            raise ShellClosed(f"{command[0]}: {error.strerror}") from error
        assert self._process.stdin and self._process.stdout
        self._stdin, self._stdout = self._process.stdin, self._process.stdout
        try:  # An empty script shows that the shell is ready.
            self._execute(":", lambda _: None, start_timeout, kill_timeout=0)
        except BaseException:
            self.close()
            raise

    def run(self, script: str, on_output: OutputHandler, timeout: float | None = None) -> int:
        """Pass the script's stdout to `on_output` as it arrives, and return the exit status."""
        with self._run_lock:
            return self._execute(script, on_output, timeout, _EXIT_TIMEOUT_SECONDS)

    def close(self) -> None:
        """Kill any running script and end the shell. Any thread may call this."""
        self._stdin.close()
        try:
            self._process.wait(_EXIT_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        with self._run_lock:
            self._stdout.close()
            self._stderr.close()

    def _execute(
        self, script: str, on_output: OutputHandler, timeout: float | None, kill_timeout: float
    ) -> int:
        """Run a script. Kill it after `timeout`, and kill the shell `kill_timeout` after that."""
        deadline = None if timeout is None else time.monotonic() + timeout
        marker = os.urandom(16).hex()
        start_marker, end_marker = f"{marker}<".encode(), f"{marker}>".encode()
        trailer_size = len(end_marker) + _STATUS_DIGITS
        self._send(_SCRIPT_WRAPPER.format(marker=marker, script=script))
        buffer, has_started, has_timed_out = b"", False, False
        while True:
            if deadline is not None and time.monotonic() > deadline:
                if has_timed_out or not kill_timeout:
                    self._process.kill()
                    raise ShellClosed(self._last_error_line() or "the shell did not respond")
                self._send("\n")  # This makes the wrapper kill the script.
                deadline = time.monotonic() + kill_timeout
                has_timed_out = True
            buffer += self._receive()
            if not has_started:  # A login may print a greeting first.
                if start_marker not in buffer:
                    continue
                buffer = buffer.partition(start_marker)[2]
                has_started = True
            output, found, status = buffer.partition(end_marker)
            if found and len(status) >= _STATUS_DIGITS:
                on_output(output)
                return TIMED_OUT if has_timed_out else int(status[:_STATUS_DIGITS])
            on_output(buffer[:-trailer_size])  # The held-back bytes may begin the end marker.
            buffer = buffer[-trailer_size:]

    def _send(self, text: str) -> None:
        unsent = memoryview(os.fsencode(text))
        with suppress(BrokenPipeError, ValueError):  # `_receive` reports that the shell has exited.
            while unsent:
                unsent = unsent[self._stdin.write(unsent) :]

    def _receive(self) -> bytes:
        """Return the next output, or b"" if none arrives within the polling interval."""
        if self._stdout.closed:
            raise ShellClosed("it was closed")
        if select.select([self._stdout], [], [], _POLL_SECONDS)[0]:
            if chunk := self._stdout.read(2**16):
                return chunk
        elif self._process.poll() is None:
            return b""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_TIMEOUT_SECONDS)
        raise ShellClosed(self._last_error_line())

    def _last_error_line(self) -> str:
        self._stderr.seek(0)
        return last_line(os.fsdecode(self._stderr.read()))

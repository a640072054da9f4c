"""Messages and progress, on stderr: bars on a terminal, plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_PLAIN_LINES = 10


class Reporter:
    def __init__(self) -> None:
        self._warned: set[str] = set()
        self._print: Callable[[str], None] = _print_line

    def say(self, message: str) -> None:
        self._print(message)

    def warn(self, message: str) -> None:
        """Print a warning, once however often it comes up."""
        if message not in self._warned:
            self._warned.add(message)
            self._print(f"warning: {message}")

    @contextmanager
    def progress(self, title: str, total: int, unit: str) -> Iterator[Callable[[], object]]:
        """Yield a function to call after each of `total` steps."""
        if not total or not sys.stderr.isatty():
            yield self._plain_progress(title, total, unit)
            return
        from tqdm import tqdm  # Slow to import, and most commands draw no bar.

        bar = tqdm(desc=title, total=total, unit=f" {unit}", leave=False, smoothing=0.05)
        before, self._print = self._print, lambda line: bar.write(line, file=sys.stderr)
        try:
            yield bar.update
        finally:
            self._print = before
            bar.close()

    def _plain_progress(self, title: str, total: int, unit: str) -> Callable[[], None]:
        done, last_line = 0, time.monotonic()

        def advance() -> None:
            nonlocal done, last_line
            done += 1
            if time.monotonic() - last_line >= _SECONDS_BETWEEN_PLAIN_LINES:
                last_line = time.monotonic()
                self.say(f"{title}: {done}/{total} {unit}")

        return advance


def pluralize(number: int, noun: str, plural: str = "") -> str:
    """'1 unit', '1,200 units'."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def last_line(output: str) -> str:
    """A program's last words, fit to stand inside a sentence of ours."""
    return "".join(output.strip().splitlines()[-1:]).strip().rstrip(".")[:300]


def _print_line(line: str) -> None:
    print(line, file=sys.stderr, flush=True)

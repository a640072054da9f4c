"""Prints messages and progress to stderr: a bar on a terminal, and plain lines otherwise."""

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
        """Prints a warning, unless the same warning has been printed before."""
        if message not in self._warned:
            self._warned.add(message)
            self._print(f"warning: {message}")

    @contextmanager
    def progress(self, title: str, total: int, unit: str) -> Iterator[Callable[[], object]]:
        """Yields a function to call after each of `total` steps."""
        if not total or not sys.stderr.isatty():
            yield self._plain_progress(title, total, unit)
            return
        from tqdm import tqdm  # Slow to import, and most commands draw no bar.

        bar = tqdm(desc=title, total=total, unit=f" {unit}", leave=False, smoothing=0.05)
        print_without_bar = self._print
        self._print = lambda line: bar.write(line, file=sys.stderr)
        try:
            yield bar.update
        finally:
            self._print = print_without_bar
            bar.close()

    def _plain_progress(self, title: str, total: int, unit: str) -> Callable[[], None]:
        done = 0
        printed_at = time.monotonic()

        def advance() -> None:
            nonlocal done, printed_at
            done += 1
            if time.monotonic() - printed_at >= _SECONDS_BETWEEN_PLAIN_LINES:
                printed_at = time.monotonic()
                self.say(f"{title}: {done}/{total} {unit}")

        return advance


def pluralize(number: int, noun: str, plural: str = "") -> str:
    """Formats a count with its noun, as in '1 unit' or '1,200 units'."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def last_line(output: str) -> str:
    """The last line of a program's output, trimmed so that it can be quoted in a message."""
    return "".join(output.strip().splitlines()[-1:]).strip().rstrip(".")[:300]


def _print_line(line: str) -> None:
    print(line, file=sys.stderr, flush=True)

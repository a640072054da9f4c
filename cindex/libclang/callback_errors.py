"""Lets an exception leave a ctypes callback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def propagating_callback_errors() -> Iterator[None]:
    """Raises the first exception of any ctypes callback in the block, once the block has ended.

    An exception cannot pass through C, so ctypes reports it to `sys.unraisablehook` and goes on.
    """
    errors: list[BaseException] = []

    def keep_first(report: "sys.UnraisableHookArgs") -> None:
        if not errors and report.exc_value:
            errors.append(report.exc_value)

    original_hook = sys.unraisablehook
    sys.unraisablehook = keep_first
    try:
        yield
    finally:
        sys.unraisablehook = original_hook
    if errors:
        raise errors[0]

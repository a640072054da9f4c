"""Reading JSON that may be damaged, so that what uses it need check nothing."""

import json
import re
from pathlib import Path
from typing import Any

# JSON can spell these, but no path, argument or environment variable can hold them.
_UNUSABLE = re.compile(r"[\0\ud800-\udc7f\udd00-\udfff]")


def is_text(value: object) -> bool:
    return isinstance(value, str) and not _UNUSABLE.search(value)


def fits(value: object, shape: object) -> bool:
    """Whether a value has a shape.

    A shape is a type, a value that must be there as it is, a tuple of choices, `[shape]` for a
    list, `{str: shape}` for a table, or an object of shapes, whose other keys are ignored.
    """
    if shape is str:
        return is_text(value)
    if isinstance(shape, type):
        return isinstance(value, shape)
    if isinstance(shape, tuple):
        return any(fits(value, choice) for choice in shape)
    if shape == [str] and isinstance(value, list):  # Bazel's commands have millions of words.
        return set(map(type, value)) <= {str} and is_text("".join(value))
    if isinstance(shape, list):
        return isinstance(value, list) and all(fits(each, shape[0]) for each in value)
    if not isinstance(shape, dict):
        return value == shape
    if not isinstance(value, dict):
        return False
    if str in shape:
        return all(is_text(key) and fits(each, shape[str]) for key, each in value.items())
    return all(fits(value.get(key), each) for key, each in shape.items())


def read_shaped(path: Path, shape: object) -> Any:
    """None for a file that is absent, damaged or of another shape."""
    try:
        value = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    return value if fits(value, shape) else None

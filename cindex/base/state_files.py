"""Reads and writes JSON as typed values: msgspec structs, dataclasses, lists and dictionaries.

A cache file holds results that can be computed again, so any other release of cindex ignores it.
A state file holds what must survive an upgrade, and has a format version of its own.

The standard library does the encoding, because msgspec rejects file names that are not UTF-8.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from cindex import __version__
from cindex.base.errors import CindexError
from cindex.base.files import digest, write_if_changed

Value = TypeVar("Value")

OsString = Annotated[str, msgspec.Meta(pattern=r"^[^\x00\ud800-\udc7f\udd00-\udfff]*\Z")]
"""A string that the OS accepts as a path or argument: no NUL, and no surrogate it cannot encode."""


def parse_json(content: str | bytes, schema: type[Value]) -> Value:
    """Raises ValueError, with the place and the cause, if the content does not fit the schema."""
    try:
        return msgspec.convert(json.loads(content), schema, str_keys=True)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def dump_json(value: object, indent: int | None = None) -> bytes:
    return json.dumps(msgspec.to_builtins(value), indent=indent).encode()


def read_json(path: Path, schema: type[Value]) -> Value | None:
    """None if the file is absent, damaged, or does not fit the schema."""
    try:
        return parse_json(path.read_bytes(), schema)
    except (OSError, ValueError):
        return None


def read_cache_file(path: Path, schema: type[Value]) -> Value | None:
    """None if the file is absent, damaged or from another release."""
    with suppress(OSError, ValueError):
        header, _, body = path.read_bytes().partition(b"\n")
        if header == _cache_header(body):
            return parse_json(body, schema)
    return None


def write_cache_file(path: Path, value: object) -> None:
    body = dump_json(value)
    write_if_changed(path, _cache_header(body) + b"\n" + body)


class _Versioned(msgspec.Struct):
    version: int


def read_state_file(path: Path, schema: type[Value], version: int = 1) -> Value | None:
    """None if the file is absent or damaged. Refuses a file with a later format version."""
    try:
        stored = parse_json(path.read_bytes(), dict[str, object])
        if msgspec.convert(stored, _Versioned).version > version:
            next_step = "Upgrade cindex, or remove the file."
            raise CindexError(f"{path} is from a newer cindex.", next_step)
        return msgspec.convert(stored, schema, str_keys=True)
    except (OSError, ValueError):
        return None


def write_state_file(path: Path, value: object, version: int = 1) -> None:
    """`value` must encode as a JSON object. The key `version` is added to it."""
    write_if_changed(path, dump_json({"version": version, **msgspec.to_builtins(value)}))


def _cache_header(body: bytes) -> bytes:
    return f"{__version__} {digest(body)}".encode()

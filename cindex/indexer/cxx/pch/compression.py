"""Compresses precompiled headers (PCHs). They shrink to a third, and unpack at 500 MB/s."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from zstandard import ZstdCompressor, ZstdDecompressor, ZstdError, frame_content_size

from cindex.base.files import atomic_replacement

_MAX_HEADER_BYTES = 18


def compress(source: Path, target: Path) -> bool:
    """False if it failed, as on a full disk."""
    compressor = ZstdCompressor(write_checksum=True)
    return _convert(partial(compressor.copy_stream, size=source.stat().st_size), source, target)


def decompress(source: Path, target: Path) -> bool:
    return _convert(ZstdDecompressor().copy_stream, source, target)


def unpacked_size(compressed: Path) -> int:
    with suppress(OSError, ZstdError), compressed.open("rb") as file:
        return frame_content_size(file.read(_MAX_HEADER_BYTES))
    return 0


def _convert(copy: Callable[[BinaryIO, BinaryIO], object], source: Path, target: Path) -> bool:
    try:
        with atomic_replacement(target) as temporary:
            with source.open("rb") as input, temporary.open("wb") as output:
                copy(input, output)
            shutil.copystat(source, temporary)  # A PCH records the modification time of its parent.
    except (OSError, ZstdError):
        return False
    return True

"""The archives that the user's own CMake has unpacked. Given another URL, it would do so anew."""

import os
from pathlib import Path

from cindex.deps import urls
from cindex.deps.cmake_hook.declarations import Call
from cindex.deps.cmake_hook.requests import Request


def has_external_project(request: Request, name: str, call: Call) -> bool:
    prefix = Path(request.binary_directory, call.value("PREFIX") or f"{name}-prefix")
    directory = Path(
        request.binary_directory, call.value("STAMP_DIR") or prefix / f"src/{name}-stamp"
    )
    return _was_downloaded(directory / name, call)


def has_content(request: Request, name: str, call: Call) -> bool:
    step = f"{name.lower()}-populate"
    build = Path(request.fetch_content_directory, f"{name.lower()}-subbuild")
    return _was_downloaded(build / f"{step}-prefix/src/{step}-stamp/{step}", call)


def _was_downloaded(stamps: Path, call: Call) -> bool:
    try:
        record = os.fsdecode(Path(f"{stamps}-urlinfo.txt").read_bytes())
    except OSError:
        return False
    url, (_, _, hash) = call.value("URL"), call.hash.partition("=")
    is_same = urls.is_remote(url) and url in record and hash.lower() in record.lower()
    return is_same and os.path.exists(f"{stamps}-download")

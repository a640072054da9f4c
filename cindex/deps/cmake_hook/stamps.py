"""Reads CMake's stamp files to recognise archives that the user's own build has extracted.

The URL of such an archive must not be replaced by the path of a cached copy, because CMake would
then extract the archive again.
"""

import os
from pathlib import Path

from cindex.deps import urls
from cindex.deps.cmake_hook.declarations import CMakeCall
from cindex.deps.cmake_hook.exchange import HookRequest


def is_external_project_downloaded(request: HookRequest, name: str, call: CMakeCall) -> bool:
    prefix = Path(request.current_binary_dir, call.value("PREFIX") or f"{name}-prefix")
    stamp_directory = call.value("STAMP_DIR") or prefix / f"src/{name}-stamp"
    return _is_downloaded(Path(request.current_binary_dir, stamp_directory) / name, call)


def is_fetch_content_downloaded(request: HookRequest, name: str, call: CMakeCall) -> bool:
    target = f"{name.lower()}-populate"
    subbuild = Path(request.fetchcontent_base_dir, f"{name.lower()}-subbuild")
    return _is_downloaded(subbuild / f"{target}-prefix/src/{target}-stamp/{target}", call)


def _is_downloaded(stamp_prefix: Path, call: CMakeCall) -> bool:
    try:
        url_info = os.fsdecode(Path(f"{stamp_prefix}-urlinfo.txt").read_bytes())
    except OSError:
        return False
    url, hex_digest = call.value("URL"), call.expected_hash.partition("=")[2]
    is_same_file = urls.is_remote(url) and url in url_info and hex_digest in url_info.lower()
    return is_same_file and os.path.exists(f"{stamp_prefix}-download")

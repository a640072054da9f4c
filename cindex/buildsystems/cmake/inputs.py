"""Records what a configure read, so that it need not run again until one of those inputs changes.

CMake's File API lists only the CMake files. CMake's JSON trace shows the rest: file(READ), globs,
if(EXISTS), and the scripts and data that are passed to execute_process().
"""

import glob
import json
import mmap
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import msgspec

from cindex.base.files import decode_text
from cindex.base.snapshots import FileSnapshot, fingerprint, first_changed, take_snapshot
from cindex.base.state_files import OsString, parse_json
from cindex.buildsystems.protocol import source_directory
from cindex.context import Context

_FileAccess = tuple[Literal["read", "write", "exists", "glob"], str]
"""The kind of access that a CMake command made, and its path or glob pattern."""

_HASH_MODES = {"MD5", "SHA1", "SHA224", "SHA256", "SHA384", "SHA512"}
_READ_MODES = {"READ", "STRINGS", "SIZE", "COPY_FILE", *_HASH_MODES}
_FILE_ACCESSING_COMMAND = re.compile(rb'"cmd":"(?:file|execute_process|if|elseif|include)"')
# These variables differ between a terminal and an editor, so they do not count as inputs.
_VOLATILE_VARIABLES = {"PATH", "PWD", "OLDPWD", "SHLVL", "TERM", "LD_LIBRARY_PATH", "_"}


class _TracedCall(msgspec.Struct):
    """One line of CMake's `--trace-format=json-v1` output."""

    cmd: OsString
    args: list[OsString]
    file: OsString
    frame: int
    """The depth of the call stack within the current CMakeLists.txt, starting at 1."""
    global_frame: int | None = None
    """The depth counted from the top CMakeLists.txt, across add_subdirectory()."""
    time: float | None = None


class ConfigureInputs(msgspec.Struct):
    files: FileSnapshot = {}
    existence_tests: dict[str, bool] = {}
    """The result for each path in the checkout that was only tested for existence."""
    globs: dict[str, str] = {}
    """The hash of each pattern's matches."""
    environment: dict[str, str] = {}
    """The hash of each variable's value. The value itself may be a secret."""

    def first_change(
        self, environment: Mapping[str, str], build: Path, ignore_edits: Sequence[str]
    ) -> str | None:
        """Name a changed input. Files that match an `ignore_edits` glob only have to exist."""
        for name, recorded in self.environment.items():
            if fingerprint(environment.get(name)) != recorded:
                return f"${name}"
        watched = {
            path: recorded
            for path, recorded in self.files.items()
            if not (any(fnmatchcase(path, each) for each in ignore_edits) and os.path.exists(path))
        }
        if path := first_changed(watched):
            return path
        for path, existed in self.existence_tests.items():
            if os.path.exists(path) != existed:
                return path
        for pattern, recorded in self.globs.items():
            if _glob_fingerprint(pattern, build) != recorded:
                return pattern
        return None

    def accept_new_files(self, build: Path) -> None:
        """Evaluate every existence test and glob, and record the current results."""
        self.existence_tests = {path: os.path.exists(path) for path in self.existence_tests}
        self.globs = {pattern: _glob_fingerprint(pattern, build) for pattern in self.globs}


def read_file_api_reply(build: Path, query: str) -> dict[str, Any]:
    """The File API's reply to a query of cindex. It is empty if CMake is too old to answer."""
    replies = build / ".cmake/api/v1/reply"
    with suppress(OSError, ValueError, KeyError):
        index = parse_json(max(replies.glob("index-*.json")).read_bytes(), dict[str, Any])
        reply_file = replies / index["reply"]["client-cindex"][query]["jsonFile"]
        return parse_json(os.fsdecode(reply_file.read_bytes()), dict[str, Any])
    return {}


def collect_inputs(
    context: Context, build: Path, trace_file: Path, started_ns: int
) -> ConfigureInputs:
    """Gather the inputs of the configure that began at `started_ns` and has just finished."""
    workspace, host, source = context.workspace, context.host, source_directory(context)
    cmake_output = build / "CMakeFiles" if build == source else build
    output_directories = (f"{workspace.state}/", f"{cmake_output}/")

    def is_source(path: str) -> bool:
        return workspace.contains(path) and not path.startswith(output_directories)

    scripts, written = {str(source / "CMakeLists.txt")}, set()
    for listed in read_file_api_reply(build, "cmakeFiles-v1").get("inputs", []):
        path = os.path.join(source, host.to_local(listed["path"]))
        is_part_of_cmake = listed.get("isCMake")
        if not is_part_of_cmake and not path.startswith(output_directories):
            scripts.add(path)
        if listed.get("isGenerated"):
            written.add(path)
    files = scripts | {str(build / "CMakeCache.txt")}
    inputs = ConfigureInputs()
    for access, host_path in _traced_accesses(trace_file, source):
        path = host.to_local(host_path)
        if is_source(path) and path != str(workspace.database):
            if access == "glob":
                inputs.globs[path] = ""
            elif access == "exists":
                inputs.existence_tests[path] = False
            elif access == "write":
                written.add(path)
            elif os.path.isfile(path):
                files.add(path)
    inputs.accept_new_files(build)  # This replaces the dummy results from the loop.
    inputs.files = take_snapshot(sorted(files - written))
    for path in scripts - written:
        if _was_saved_after_reading(path, host.to_remote(path), trace_file, started_ns):
            inputs.files[path] = "", ""  # No file has this stamp and digest: forces a configure.
    names = {name for path in filter(is_source, scripts) for name in _env_variables_in(path)}
    for name in sorted(names - _VOLATILE_VARIABLES):
        inputs.environment[name] = fingerprint(host.environment.get(name))
    return inputs


def _was_saved_after_reading(path: str, host_path: str, trace_file: Path, started_ns: int) -> bool:
    """Whether a script was saved during this configure, and after CMake began to run it."""
    with suppress(OSError, ValueError):
        saved_ns = os.stat(path).st_mtime_ns
        if started_ns < saved_ns <= time.time_ns():
            trace = _map_file(trace_file)
            first_call = _call_at(trace, trace.find(b'"file":' + json.dumps(host_path).encode()))
            return bool(first_call and first_call.time and first_call.time * 1e9 < saved_ns)
    return False


def _env_variables_in(script: str) -> list[str]:
    with suppress(OSError):
        return re.findall(r"\bENV\{(\w+)\}", decode_text(Path(script).read_bytes()))
    return []


def _glob_fingerprint(pattern: str, build: Path) -> str:
    """Hash a pattern's matches, except the files that cindex and the build keep writing."""
    ignored = ("/compile_commands.json", "/cindex.toml", "/__pycache__", ".pyc", str(build))
    matches = [path for path in glob.iglob(pattern, recursive=True) if not path.endswith(ignored)]
    inside_build = f"{build}/"
    if not pattern.startswith(inside_build):
        matches = [path for path in matches if not path.startswith(inside_build)]
    return fingerprint(sorted(matches))


def _traced_accesses(trace_file: Path, root: Path) -> Iterator[_FileAccess]:
    """The file accesses in a trace, with absolute paths. For speed, other lines are not parsed."""
    with suppress(OSError, ValueError):  # The trace may be absent or empty.
        trace = _map_file(trace_file)
        for match in _FILE_ACCESSING_COMMAND.finditer(trace):
            position = match.start()
            is_condition = match[0].endswith((b'"if"', b'"elseif"'))
            if is_condition and b'"EXISTS"' not in _line_at(trace, position):
                continue
            if not (call := _call_at(trace, position)):
                continue
            for access, path in _accesses_of(call):
                if not path.startswith("/"):
                    path = os.path.join(_current_source_dir(trace, position, call) or root, path)
                yield access, os.path.normpath(path)


def _accesses_of(call: _TracedCall) -> Iterator[_FileAccess]:
    arguments = [item for argument in call.args for item in argument.split(";") if item]
    first, *rest = arguments or [""]
    if call.cmd == "execute_process":  # Anything with a dot in it may be a file that is read.
        for argument in arguments:
            yield from (("read", part) for part in re.split("[=,]", argument) if "." in part)
    elif call.cmd == "include" and "OPTIONAL" in rest:
        yield "exists", first
    elif call.cmd in ("if", "elseif"):
        yield from (("exists", path) for test, path in pairwise(arguments) if test == "EXISTS")
    elif call.cmd == "file" and first in _READ_MODES and rest:
        yield "read", rest[0]
    elif call.cmd == "file" and first in ("WRITE", "TOUCH") and rest:
        yield "write", rest[0]
    elif call.cmd == "file" and first == "COPY" and "DESTINATION" in rest:
        yield from (("read", path) for path in rest[: rest.index("DESTINATION")])
    elif call.cmd == "file" and first in ("GLOB", "GLOB_RECURSE"):
        for previous, pattern in pairwise(rest):  # Skips rest[0], the result variable.
            is_keyword = pattern in ("RELATIVE", "LIST_DIRECTORIES", "CONFIGURE_DEPENDS")
            if not is_keyword and previous not in ("RELATIVE", "LIST_DIRECTORIES"):
                directory, name = os.path.split(pattern)
                yield "glob", pattern if first == "GLOB" else os.path.join(directory, "**", name)


def _current_source_dir(trace: mmap.mmap, position: int, call: _TracedCall) -> str | None:
    """CMAKE_CURRENT_SOURCE_DIR at a call: the directory of the outermost call that led to it."""
    marker = '"frame":1,'
    if call.global_frame:
        marker += f'"global_frame":{call.global_frame - call.frame + 1},'
    outermost = _call_at(trace, trace.rfind(marker.encode(), 0, trace.find(b"\n", position)))
    return os.path.dirname(outermost.file) if outermost else None


def _call_at(trace: mmap.mmap, position: int) -> _TracedCall | None:
    """Parse the line at a byte offset. None if the line is damaged, or the offset is -1."""
    if position >= 0:
        with suppress(ValueError):
            return parse_json(os.fsdecode(_line_at(trace, position)), _TracedCall)
    return None


def _line_at(trace: mmap.mmap, position: int) -> bytes:
    return trace[trace.rfind(b"\n", 0, position) + 1 : trace.find(b"\n", position)]


def _map_file(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

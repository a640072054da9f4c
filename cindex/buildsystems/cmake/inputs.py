"""Everything that a configure read, so that the next can be skipped while none of it changes.

CMake's File API lists the CMake files. Only its trace shows file(READ), plain globs, and the
scripts and data that execute_process() is given.
"""

import glob
import json
import mmap
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path
from typing import Any

from cindex.base.files import decode_text
from cindex.base.shapes import fits
from cindex.base.snapshots import FileSnapshot, fingerprint, first_changed, take_snapshot
from cindex.hosts import Host
from cindex.workspace.checkout import Workspace

_HASHES = {"MD5", "SHA1", "SHA224", "SHA256", "SHA384", "SHA512"}
_READERS = {"READ", "STRINGS", "SIZE", "COPY_FILE", *_HASHES}
_TRACED = re.compile(rb'"cmd":"(?:file|execute_process|if|elseif|include)"')
_CALL = {"cmd": str, "args": [str], "file": str, "frame": int, "global_frame": (None, int)}
# These differ between a terminal and an editor, and would cost a configure at every switch.
_VOLATILE_VARIABLES = {"PATH", "PWD", "OLDPWD", "SHLVL", "TERM", "LD_LIBRARY_PATH", "_"}


@dataclass
class Inputs:
    files: FileSnapshot = field(default_factory=dict)
    present: dict[str, bool] = field(default_factory=dict)
    """Paths in the checkout that were only tested for."""
    globs: dict[str, str] = field(default_factory=dict)
    """The fingerprint of each pattern's matches."""
    variables: dict[str, str] = field(default_factory=dict)
    """Fingerprints again, as an environment variable may hold a secret."""

    def first_change(
        self, environment: Mapping[str, str], build: Path, skimmed: Sequence[str]
    ) -> str | None:
        """The name of an input that differs now. Of `skimmed` files, only being there counts."""
        watched = {
            path: known
            for path, known in self.files.items()
            if not (any(fnmatchcase(path, glob) for glob in skimmed) and os.path.exists(path))
        }
        for name, known in self.variables.items():
            if fingerprint(environment.get(name)) != known:
                return f"${name}"
        if path := first_changed(watched):
            return path
        for path, was_present in self.present.items():
            if os.path.exists(path) != was_present:
                return path
        return next((p for p, known in self.globs.items() if _matches(p, build) != known), None)

    def settle(self, build: Path) -> None:
        """Accept the files that have appeared, as generators may write where configure looks."""
        self.present = {path: os.path.exists(path) for path in self.present}
        self.globs = {pattern: _matches(pattern, build) for pattern in self.globs}


def read_file_api_reply(build: Path, query: str) -> dict[str, Any]:
    """The File API's answer to one of our queries; empty from a CMake too old to give it."""
    replies = build / ".cmake/api/v1/reply"
    with suppress(OSError, ValueError, KeyError):
        index = json.loads(max(replies.glob("index-*.json")).read_bytes())
        answer = replies / index["reply"]["client-cindex"][query]["jsonFile"]
        return dict(json.loads(decode_text(answer.read_bytes())))
    return {}


def collect_inputs(
    workspace: Workspace, build: Path, trace: Path, host: Host, started: int
) -> Inputs:
    made = (
        f"{workspace.state}/",
        f"{build}/CMakeFiles/" if build == workspace.root else f"{build}/",
    )

    def is_source(path: str) -> bool:
        return workspace.contains(path) and not path.startswith(made)

    listed = read_file_api_reply(build, "cmakeFiles-v1").get("inputs", [])
    scripts = {
        workspace.absolute(host.to_local(each["path"]))
        for each in listed
        if not each.get("isCMake")
    }
    scripts = {path for path in scripts if not path.startswith(made)}
    scripts.add(str(workspace.root / "CMakeLists.txt"))
    files = scripts | {str(build / "CMakeCache.txt")}
    written = {
        workspace.absolute(host.to_local(each["path"]))
        for each in listed
        if each.get("isGenerated")
    }
    inputs = Inputs()
    for kind, traced in _traced_paths(trace, workspace.root):
        path = host.to_local(traced)
        if is_source(path) and path != str(workspace.database):
            if kind == "glob":
                inputs.globs[path] = ""
            elif kind == "test":
                inputs.present[path] = False
            elif kind == "write":
                written.add(path)
            elif os.path.isfile(path):
                files.add(path)
    inputs.files = take_snapshot(sorted(files - written))
    for path in scripts - written:
        if _was_saved_after_reading(path, host.to_remote(path), trace, started):
            inputs.files[path] = "", ""
    inputs.settle(build)
    names = {name for path in scripts if is_source(path) for name in _variables_in(path)}
    for name in sorted(names - _VOLATILE_VARIABLES):
        inputs.variables[name] = fingerprint(host.environment.get(name))
    return inputs


def _was_saved_after_reading(path: str, traced_as: str, trace: Path, started: int) -> bool:
    """Whether CMake ran an older text. A file that configure writes and then reads is no such."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        saved = os.stat(path).st_mtime_ns
        if started < saved <= time.time_ns():
            with trace.open("rb") as file:
                text = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            first = text.find(b'"file":' + json.dumps(traced_as).encode())
            return first >= 0 and bool(json.loads(_line_at(text, first))["time"] * 1e9 < saved)
    return False


def _variables_in(script: str) -> list[str]:
    with suppress(OSError):
        return re.findall(r"\bENV\{(\w+)\}", decode_text(Path(script).read_bytes()))
    return []


def _matches(pattern: str, build: Path) -> str:
    ours = ("/compile_commands.json", "/cindex.toml", "/__pycache__", ".pyc", str(build))
    found = glob.iglob(pattern, recursive=True)
    inside = f"{build}/" if not pattern.startswith(f"{build}/") else "\0"
    return fingerprint(
        sorted(p for p in found if not p.endswith(ours) and not p.startswith(inside))
    )


def _traced_paths(trace: Path, root: Path) -> Iterator[tuple[str, str]]:
    """Each path that was read, written, tested for or globbed, with which of these it was."""
    with suppress(OSError, ValueError), trace.open("rb") as file:  # It may be absent or empty.
        text = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        for match in _TRACED.finditer(text):
            line = _line_at(text, match.start())
            if match[0].endswith(b'if"') and b'"EXISTS"' not in line:
                continue
            if not (call := _call_in(line)):
                continue
            for kind, path in _paths_of(call["cmd"], call["args"]):
                if not path.startswith("/"):
                    path = os.path.join(_current_directory(text, match.start(), call) or root, path)
                yield kind, os.path.normpath(path)


def _paths_of(command: str, arguments: list[str]) -> Iterator[tuple[str, str]]:
    words = [word for argument in arguments for word in argument.split(";") if word]
    mode, rest = "".join(words[:1]), words[1:]
    if command == "execute_process":
        for word in words:
            yield from (("read", each) for each in re.split("[=,]", word) if "." in each)
    elif command == "include" and "OPTIONAL" in rest:
        yield "test", mode
    elif command in ("if", "elseif"):
        yield from (("test", b) for a, b in pairwise(words) if a == "EXISTS")
    elif command == "file" and mode in _READERS and rest:
        yield "read", rest[0]
    elif command == "file" and mode in ("WRITE", "TOUCH") and rest:
        yield "write", rest[0]
    elif command == "file" and mode == "COPY" and "DESTINATION" in rest:
        yield from (("read", each) for each in rest[: rest.index("DESTINATION")])
    elif command == "file" and mode in ("GLOB", "GLOB_RECURSE"):
        for before, word in pairwise(rest):
            is_option = word in ("RELATIVE", "LIST_DIRECTORIES", "CONFIGURE_DEPENDS")
            if not is_option and before not in ("RELATIVE", "LIST_DIRECTORIES"):
                directory, name = os.path.split(word)
                yield "glob", os.path.join(directory, "**", name) if mode != "GLOB" else word


def _current_directory(text: mmap.mmap, position: int, call: dict[str, Any]) -> str | None:
    """CMAKE_CURRENT_SOURCE_DIR at a call: the directory of the outermost call that led to it."""
    marker = '"frame":1,'
    if call.get("global_frame"):
        marker += f'"global_frame":{call["global_frame"] - call["frame"] + 1},'
    found = text.rfind(marker.encode(), 0, text.find(b"\n", position))
    outermost = _call_in(_line_at(text, found)) if found >= 0 else None
    return os.path.dirname(outermost["file"]) if outermost else None


def _call_in(line: bytes) -> dict[str, Any] | None:
    """None for a line that can't be read, which must not cost those after it."""
    with suppress(ValueError):
        if fits(call := json.loads(decode_text(line)), _CALL):
            return dict(call)
    return None


def _line_at(text: mmap.mmap, position: int) -> bytes:
    return text[text.rfind(b"\n", 0, position) + 1 : text.find(b"\n", position)]

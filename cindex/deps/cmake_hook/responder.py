"""Generates CMake code that replaces downloads and clones with copies from the cache.

`hook.cmake` wraps CMake's commands, and sends each call here as a request. In the reply, `__NAME`
or `_NAME` is the original command, and `_cindex_request` sends a further request.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from cindex.base.files import digest, write_if_changed
from cindex.deps import urls
from cindex.deps.cmake_hook import declarations, stamps
from cindex.deps.cmake_hook.declarations import CMakeCall, parse_declaration
from cindex.deps.cmake_hook.exchange import HookRequest
from cindex.deps.fetcher import DependencyFetcher
from cindex.deps.git.redirects import GitRedirects
from cindex.deps.model import Dependency, DependencyKind, DependencyState
from cindex.hosts import Host

_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "$": r"\$", "\n": r"\n", "\r": r"\r"})
_UNESCAPES = {"n": "\n", "r": "\r"}
_QUOTED_ARGUMENT = re.compile(r'"((?:[^"\\]|\\.)*)"')
_DEFER_PLACEHOLDER_TARGETS = (
    'cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" '
    'CALL _cindex_add_placeholder_targets "${CMAKE_SOURCE_DIR}")\n'
)


@dataclass
class HookResponder:
    """Answers the requests of one configure run, and collects the dependencies that it uses."""

    fetcher: DependencyFetcher
    redirects: GitRedirects
    state_directory: Path
    host: Host
    declared: dict[Dependency, None] = field(default_factory=dict)
    """Used as an ordered set."""
    _content_names: set[str] = field(default_factory=set)

    def respond(self, request: HookRequest) -> str:
        """Returns the CMake code to run in place of the intercepted call."""
        handlers = {
            "ExternalProject_Add": self._add_external_project,
            "external_project_added": self._start_external_project,
            "FetchContent_Declare": self._declare_content,
            "prefetch_content": self._prefetch_content,
            "FetchContent_Populate": self._populate_directly,
            "populate_declared": self._populate_declared,
            "file": self._download_file,
        }
        return _QUOTED_ARGUMENT.sub(self._to_remote_paths, handlers[request.kind](request))

    def _to_remote_paths(self, quoted: re.Match[str]) -> str:
        local = re.sub(r"\\(.)", lambda escape: _UNESCAPES.get(escape[1], escape[1]), quoted[1])
        remote = self.host.to_remote(local)
        return quoted[0] if remote == local else _quote([remote])

    def _add_external_project(self, request: HookRequest) -> str:
        """The reply adds the project, and then sends its directories in a further request."""
        name, *options = request.arguments
        call = CMakeCall(options)
        if stamps.is_external_project_downloaded(request, name, call):
            return _command("__ExternalProject_Add", *request.arguments)
        dependency = parse_declaration("ExternalProject", name, call, "", self._archive_dir(call))
        arguments = '"${source_dir}" "${download_dir}" ' + _quote(request.arguments)
        return (
            _command("__ExternalProject_Add", name, *_use_local_copy(options, dependency))
            + _command("ExternalProject_Get_Property", name, "source_dir", "download_dir")
            + f"_cindex_request(external_project_added {arguments})\n"
            + 'cmake_language(EVAL CODE "${_cindex_reply}")\n'
        )

    def _start_external_project(self, request: HookRequest) -> str:
        """Fetches in the background, because the sources are not needed until the build."""
        source_dir, download_dir, name, *options = request.arguments
        call = CMakeCall(options)
        main = parse_declaration("ExternalProject", name, call, source_dir, self._archive_dir(call))
        if main and not main.is_git and call.is_true("DOWNLOAD_NO_EXTRACT"):
            # The project's later steps expect the unextracted file in <DOWNLOAD_DIR>.
            copy = os.path.join(download_dir, os.path.basename(main.destinations[0]))
            main = replace(main, destinations=tuple(dict.fromkeys([*main.destinations, copy])))
        from_steps = declarations.parse_custom_steps(name, call, source_dir)
        for dependency in filter(None, [main, *from_steps]):
            self.declared[dependency] = None
            self.fetcher.start(dependency)
        return ""

    def _declare_content(self, request: HookRequest) -> str:
        """Passes the call on. Also prefetches a name's first declaration, the one CMake uses."""
        name, *options = request.arguments
        code = _command("__FetchContent_Declare", *request.arguments)
        is_first = name.lower() not in self._content_names
        self._content_names.add(name.lower())
        if is_first and "FIND_PACKAGE_ARGS" not in CMakeCall(options):
            code += f"if(NOT FETCHCONTENT_SOURCE_DIR_{name.upper()})\n"
            code += _command("_cindex_request", "prefetch_content", name, *options) + "endif()\n"
        return code

    def _prefetch_content(self, request: HookRequest) -> str:
        if dependency := self._parse_content(request, request.fetchcontent_base_dir):
            self.fetcher.start(dependency)
        return ""

    def _populate_declared(self, request: HookRequest) -> str:
        """Fetches just before FetchContent would. The reply sets FetchContent's local variables."""
        name, details = request.arguments
        dependency = self._parse_content(request, request.fetchcontent_base_dir)
        is_downloaded = stamps.is_fetch_content_downloaded(request, name, CMakeCall([details]))
        if not dependency or is_downloaded:
            return ""
        if self._fetch_now(dependency) == "cached":
            local_details = ";".join(_use_local_copy([details], dependency))
            return _set_in_parent("contentDetails", local_details)
        return (
            _set_in_parent("FETCHCONTENT_FULLY_DISCONNECTED", "TRUE")
            + _set_in_parent("contentDetails", f"SOURCE_DIR;{self._placeholder_project(name)}")
            + _DEFER_PLACEHOLDER_TARGETS
        )

    def _populate_directly(self, request: HookRequest) -> str:
        name, *options = request.arguments
        prefix, binary_dir = name.lower(), request.current_binary_dir
        dependency = self._parse_content(request, binary_dir)
        if dependency and self._fetch_now(dependency) != "cached":
            return (
                _set_in_parent(f"{prefix}_SOURCE_DIR", self._placeholder_project(name))
                + _set_in_parent(f"{prefix}_BINARY_DIR", f"{binary_dir}/{prefix}-build")
                + _DEFER_PLACEHOLDER_TARGETS
            )
        results = [f"{prefix}_SOURCE_DIR", f"{prefix}_BINARY_DIR", f"{prefix}_POPULATED"]
        return _command("_FetchContent_Populate", name, *_use_local_copy(options, dependency)) + (
            f"foreach(_cindex_result {_quote(results)})\n"
            "if(DEFINED ${_cindex_result})\n"
            'set(${_cindex_result} "${${_cindex_result}}" PARENT_SCOPE)\n'
            "endif()\nendforeach()\n"
        )

    def _download_file(self, request: HookRequest) -> str:
        dependency = declarations.parse_file_download(request.arguments, request.current_binary_dir)
        if not dependency:
            return _command("__file", *request.arguments)
        failed = self._fetch_now(dependency) == "missing"
        status = '7;"cindex could not get it"' if failed else '0;"No error"'  # curl's codes.
        call = CMakeCall(request.arguments[3:])  # The options after `DOWNLOAD URL FILE`.
        variables = {call.value("STATUS"): status, call.value("LOG"): ""}
        return "".join(_command("set", name, value) for name, value in variables.items() if name)

    def _parse_content(self, request: HookRequest, base_dir: str) -> Dependency | None:
        """Parses a FetchContent call. By default its sources go into `base_dir`."""
        name, call = request.arguments[0].lower(), CMakeCall(request.arguments[1:])
        kind: DependencyKind = "CPM" if request.cpm_args_name.lower() == name else "FetchContent"
        source_dir = call.value("SOURCE_DIR") or f"{base_dir}/{name}-src"
        source_dir = str(Path(request.current_binary_dir, source_dir))
        return parse_declaration(kind, name, call, source_dir, self._archive_dir(call))

    def _fetch_now(self, dependency: Dependency) -> DependencyState:
        self.declared[dependency] = None
        results = self.fetcher.fetch_to_destinations(dependency)
        self.redirects.add(results, self.fetcher.fetched_commits)
        return results[0].state

    def _archive_dir(self, call: CMakeCall) -> Path:
        """Where the copy of a downloaded file goes, unless the call sets DOWNLOAD_DIR."""
        key = urls.file_key(call.value("URL")) + call.expected_hash
        return self.state_directory / "files" / digest(os.fsencode(key))

    def _placeholder_project(self, name: str) -> str:
        """Writes an empty CMake project to replace a missing dependency. Returns its directory."""
        directory = self.state_directory / "missing" / digest(os.fsencode(name.lower()))
        write_if_changed(directory / "CMakeLists.txt", b"# Stands in for a missing dependency.\n")
        return str(directory)


def _use_local_copy(options: list[str], dependency: Dependency | None) -> list[str]:
    """Replaces a download's URL with the path of its copy. `GitRedirects` handles git URLs."""
    if dependency is None or dependency.is_git:
        return options
    return CMakeCall(options).with_url(dependency.destinations[0])


def _set_in_parent(variable: str, value: str) -> str:
    return _command("set", variable, value, "PARENT_SCOPE")


def _command(name: str, *arguments: str) -> str:
    return f"{name}({_quote(arguments)})\n"


def _quote(arguments: Sequence[str]) -> str:
    return " ".join(f'"{argument.translate(_ESCAPES)}"' for argument in arguments)

"""What CMake runs in place of each call that would have used the network."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cindex.base.files import digest, write_if_changed
from cindex.deps import urls
from cindex.deps.cmake_hook import declarations, stamps
from cindex.deps.cmake_hook.declarations import Call
from cindex.deps.cmake_hook.requests import Request
from cindex.deps.fetcher import Fetcher
from cindex.deps.git.redirects import Redirects
from cindex.deps.model import Dependency, Kind, State
from cindex.hosts import Host

_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "$": r"\$", "\n": r"\n", "\r": r"\r"})
_UNESCAPED = {"n": "\n", "r": "\r"}
_ARGUMENT = re.compile(r'"((?:[^"\\]|\\.)*)"')
_STAND_IN_FOR_TARGETS = (
    'cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" '
    'CALL _cindex_stand_in_for_targets "${CMAKE_SOURCE_DIR}")\n'
)


class Answers:
    """Serves one run of configure, and notes what it needs."""

    def __init__(self, fetcher: Fetcher, redirects: Redirects, directory: Path, host: Host) -> None:
        self.discovered: dict[Dependency, None] = {}
        self._fetcher = fetcher
        self._redirects = redirects
        self._directory = directory
        self._host = host
        self._declared: set[str] = set()

    def __call__(self, request: Request) -> str:
        code = {
            "ExternalProject_Add": self._add_external_project,
            "added": self._fetch_external_project,
            "FetchContent_Declare": self._declare,
            "expected": self._expect,
            "FetchContent_Populate": self._populate_directly,
            "population": self._populate_declared,
            "file": self._download,
        }[request.verb](request)
        return _ARGUMENT.sub(self._with_hosts_paths, code)

    def _with_hosts_paths(self, quoted: re.Match[str]) -> str:
        text = re.sub(r"\\(.)", lambda escape: _UNESCAPED.get(escape[1], escape[1]), quoted[1])
        there = self._host.to_remote(text)
        return quoted[0] if there == text else _quoted([there])

    def _add_external_project(self, request: Request) -> str:
        """Its directories are known only once it is added, so the hook then asks again."""
        name, *given = request.arguments
        call = Call(given)
        dependency = declarations.declared("ExternalProject", name, call, "", self._inbox(call))
        if stamps.has_external_project(request, name, call):
            return _command("__ExternalProject_Add", *request.arguments)
        directories = '"${source_dir}" "${download_dir}"'
        return (
            _command("__ExternalProject_Add", name, *_redirected(given, dependency))
            + _command("ExternalProject_Get_Property", name, "source_dir", "download_dir")
            + f"_cindex_tell(added {directories} {_quoted(request.arguments)})\n"
            + 'cmake_language(EVAL CODE "${_cindex_answer}")\n'
        )

    def _fetch_external_project(self, request: Request) -> str:
        """Nothing waits for it: its sources are not needed before configure is over."""
        source, downloads, name, *given = request.arguments
        call = Call(given)
        main = declarations.declared("ExternalProject", name, call, source, self._inbox(call))
        if main and not main.is_git and call.is_on("DOWNLOAD_NO_EXTRACT"):
            copy = os.path.join(downloads, os.path.basename(main.places[0]))
            main = replace(main, places=tuple(dict.fromkeys([*main.places, copy])))
        for dependency in filter(None, [main, *declarations.used_by_steps(name, call, source)]):
            self.discovered[dependency] = None
            self._fetcher.start(dependency)
        return ""

    def _declare(self, request: Request) -> str:
        """Gives the fetch a head start. The first declaration of a name is the one that counts."""
        name, *given = request.arguments
        code = _command("__FetchContent_Declare", *request.arguments)
        is_first = name.lower() not in self._declared
        self._declared.add(name.lower())
        if is_first and "FIND_PACKAGE_ARGS" not in Call(given):
            code += f"if(NOT FETCHCONTENT_SOURCE_DIR_{name.upper()})\n"
            code += _command("_cindex_tell", "expected", name, *given) + "endif()\n"
        return code

    def _expect(self, request: Request) -> str:
        name, *given = request.arguments
        if dependency := self._content(request, name, given, request.fetch_content_directory):
            self._fetcher.start(dependency)
        return ""

    def _populate_declared(self, request: Request) -> str:
        name, details = request.arguments
        dependency = self._content(request, name, [details], request.fetch_content_directory)
        if not dependency or stamps.has_content(request, name, Call([details])):
            return ""
        if self._wait_for(dependency) == "cached":
            return _hand_back("contentDetails", ";".join(_redirected([details], dependency)))
        return (
            _hand_back("FETCHCONTENT_FULLY_DISCONNECTED", "TRUE")
            + _hand_back("contentDetails", f"SOURCE_DIR;{self._empty_project(name)}")
            + _STAND_IN_FOR_TARGETS
        )

    def _populate_directly(self, request: Request) -> str:
        name, *given = request.arguments
        source, binary, populated = (
            f"{name.lower()}_{each}" for each in ("SOURCE_DIR", "BINARY_DIR", "POPULATED")
        )
        dependency = self._content(request, name, given, request.binary_directory)
        if dependency and self._wait_for(dependency) != "cached":
            return (
                _hand_back(source, self._empty_project(name))
                + _hand_back(binary, f"{request.binary_directory}/{name.lower()}-build")
                + _STAND_IN_FOR_TARGETS
            )
        return _command("_FetchContent_Populate", name, *_redirected(given, dependency)) + (
            f"foreach(_cindex_result {_quoted([source, binary, populated])})\n"
            "if(DEFINED ${_cindex_result})\n"
            'set(${_cindex_result} "${${_cindex_result}}" PARENT_SCOPE)\n'
            "endif()\nendforeach()\n"
        )

    def _download(self, request: Request) -> str:
        dependency = declarations.downloaded(request.arguments, request.binary_directory)
        if not dependency:
            return _command("__file", *request.arguments)
        failed = self._wait_for(dependency) == "missing"
        status = '7;"cindex could not get it"' if failed else '0;"No error"'
        call = Call(request.arguments[3:])
        results = {call.value("STATUS"): status, call.value("LOG"): ""}
        return "".join(_command("set", name, value) for name, value in results.items() if name)

    def _content(
        self, request: Request, name: str, given: list[str], base: str
    ) -> Dependency | None:
        call = Call(given)
        kind: Kind = "CPM" if request.cpm_package.lower() == name.lower() else "FetchContent"
        source = Path(
            request.binary_directory, call.value("SOURCE_DIR") or f"{base}/{name.lower()}-src"
        )
        return declarations.declared(kind, name.lower(), call, str(source), self._inbox(call))

    def _wait_for(self, dependency: Dependency) -> State:
        self.discovered[dependency] = None
        results = self._fetcher.hand_over(dependency)
        self._redirects.add(results, self._fetcher.commits)
        return results[0].state

    def _inbox(self, call: Call) -> Path:
        return (
            self._directory
            / "files"
            / digest(os.fsencode(urls.identity(call.value("URL")) + call.hash))
        )

    def _empty_project(self, name: str) -> str:
        directory = self._directory / "missing" / digest(os.fsencode(name.lower()))
        write_if_changed(directory / "CMakeLists.txt", b"# Stands in for a missing dependency.\n")
        return str(directory)


def _redirected(arguments: list[str], dependency: Dependency | None) -> list[str]:
    """git is redirected by its settings, and a download by naming our copy."""
    if dependency is None or dependency.is_git:
        return arguments
    return Call(arguments).with_url(dependency.places[0])


def _hand_back(variable: str, value: str) -> str:
    return _command("set", variable, value, "PARENT_SCOPE")


def _command(name: str, *arguments: str) -> str:
    return f"{name}({_quoted(arguments)})\n"


def _quoted(arguments: Sequence[str]) -> str:
    return " ".join(f'"{argument.translate(_ESCAPES)}"' for argument in arguments)

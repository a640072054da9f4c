"""Runs inside gdb. Sets breakpoints, finds moved sources, and explains missing debug info."""

from __future__ import annotations

import os
from importlib import import_module

gdb = import_module("gdb")

_GENERAL_BUILD_ADVICE = (
    "Build it with `-g -O0`: CMAKE_BUILD_TYPE=Debug for CMake, `-c dbg` for Bazel, "
    "`python setup.py build_ext --debug --inplace --force` for setuptools."
)


class PltSkippingBreakpoint(gdb.Breakpoint):  # type: ignore[misc, name-defined]
    def stop(self) -> bool:
        """Stop in the function itself, and not in the PLT stub of each library that calls it."""
        return not str(gdb.newest_frame().name()).endswith("@plt")


class GdbHooks:
    """Handles gdb's events from the moment that it is constructed.

    `definitions` maps each name to break at to its FILE:LINE definitions in the index, if any.
    `build_advice` maps a Python package to the way to build it with debug information.
    """

    def __init__(self, root: str, definitions: dict[str, list[str]], build_advice: dict[str, str]):
        self._root, self._build_advice = root, build_advice
        self._breakpoints = {name: PltSkippingBreakpoint(name) for name in definitions}
        self._unresolved = {name: lines for name, lines in definitions.items() if lines}
        self._reported_paths: set[str] = set()
        gdb.events.new_objfile.connect(self._break_at_definitions)
        gdb.events.stop.connect(self._check_for_source)
        gdb.events.exited.connect(self._report_pending_breakpoints)

    def _break_at_definitions(self, _event: object) -> None:
        """Break at FILE:LINE if gdb cannot find a name, say one that omits an inline namespace."""
        for name in list(self._unresolved):
            if _is_known_location(name):
                del self._unresolved[name]
            elif any(map(_is_known_location, self._unresolved[name])):
                del self._breakpoints[name]
                for line in self._unresolved.pop(name):
                    PltSkippingBreakpoint(line)

    def _check_for_source(self, _event: object) -> None:
        frame = gdb.selected_frame()
        symtab = frame.find_sal().symtab
        if symtab is None:
            library = gdb.solib_name(frame.pc()) or gdb.current_progspace().filename
            self._report_missing_debug_info(library)
        elif not os.path.exists(symtab.fullname()):
            self._map_source_to_checkout(symtab.fullname())

    def _report_missing_debug_info(self, library: str) -> None:
        if library not in self._reported_paths:
            self._reported_paths.add(library)
            directories = reversed(os.path.dirname(library).split("/"))
            advice = next(filter(None, map(self._build_advice.get, directories)), None)
            _say(
                f"{library} has no debug information: `bt` works, but there are no source lines"
                f" or variables.\n{advice or _GENERAL_BUILD_ADVICE}"
            )

    def _map_source_to_checkout(self, source: str) -> None:
        """Point gdb at the checkout's file whose path is the longest suffix of a missing source."""
        slashes = (i for i in range(1, len(source)) if source[i] == "/")
        prefix = next((source[:i] for i in slashes if os.path.isfile(self._root + source[i:])), "")
        if prefix and source not in self._reported_paths:
            self._reported_paths.add(source)
            gdb.execute(f"set substitute-path {_quote(prefix)} {_quote(self._root)}")
            _say(f"Reading the sources of {prefix} from {self._root}")
            gdb.execute("frame")

    def _report_pending_breakpoints(self, event: object) -> None:
        status = getattr(event, "exit_code", None)  # There is none after a signal.
        for name, breakpoint in self._breakpoints.items():
            if not (breakpoint.is_valid() and breakpoint.pending):
                continue
            if status == 0:
                _say(
                    f"No library that was loaded has {name}. It may be misspelled,"
                    f" inlined, or in a library without debug information.\n{_GENERAL_BUILD_ADVICE}"
                )
            else:
                _say(
                    f"The program failed before it loaded a library that has {name}."
                    " Correct the error above first."
                )


def _is_known_location(location: str) -> bool:
    try:
        return bool(gdb.decode_line(location)[1])
    except gdb.error:
        return False


def _quote(path: str) -> str:
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _say(message: str) -> None:
    gdb.write(f"cindex: {message}\n", gdb.STDERR)

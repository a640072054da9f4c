"""Runs inside gdb: sets breakpoints, finds moved sources, and says why a stop shows little."""

from __future__ import annotations

import os
from importlib import import_module
from typing import Any

gdb = import_module("gdb")


class Breakpoint(gdb.Breakpoint):  # type: ignore[misc, name-defined]
    def stop(self) -> bool:
        """A plain one also stops in the linkage table of each library that calls the function."""
        return not str(gdb.newest_frame().name()).endswith("@plt")


class Guide:
    def __init__(self, root: str, points: dict[str, list[str]], advice: dict[str, str]) -> None:
        """`points`: each with its definitions. `advice`: by package, and for "" in general."""
        self._root, self._advice = root, advice
        self._points = {name: Breakpoint(name) for name in points}
        self._places = {name: places for name, places in points.items() if places}
        self._explained: set[str] = set()
        gdb.events.new_objfile.connect(self._try_places)
        gdb.events.stop.connect(self._explain_stop)
        gdb.events.exited.connect(self._explain_exit)

    def _try_places(self, _: object) -> None:
        """The index leaves out inline and unnamed namespaces, which gdb wants spelled."""
        for name in list(self._places):
            if _exists(name):
                del self._places[name]
            elif any(map(_exists, self._places[name])):
                del self._points[name]
                for place in self._places.pop(name):
                    Breakpoint(place)

    def _explain_stop(self, _: object) -> None:
        frame = gdb.selected_frame()
        table = frame.find_sal().symtab
        if table is None:
            self._explain_library(gdb.solib_name(frame.pc()) or gdb.current_progspace().filename)
        elif not os.path.exists(table.fullname()):
            self._find_source(table.fullname())

    def _explain_library(self, library: str) -> None:
        if library not in self._explained:
            self._explained.add(library)
            directories = reversed(os.path.dirname(library).split("/")[1:])
            package = next((each for each in directories if each in self._advice), "")
            _say(
                f"{library} has no debug information: `bt` works, but there are no source lines"
                f" or variables.\n{self._advice[package]}"
            )

    def _find_source(self, built_from: str) -> None:
        """The library was built in another directory: the longest end of its path that is here."""
        cuts = (at for at, character in enumerate(built_from) if character == "/" and at)
        cut = next((at for at in cuts if os.path.isfile(self._root + built_from[at:])), 0)
        if cut and built_from not in self._explained:
            self._explained.add(built_from)
            gdb.execute(f"set substitute-path {_quoted(built_from[:cut])} {_quoted(self._root)}")
            _say(f"Reading the sources of {built_from[:cut]} from {self._root}")
            gdb.execute("frame")

    def _explain_exit(self, _: object) -> None:
        for name, point in self._points.items():
            if point.is_valid() and point.pending:
                _say(
                    f"No library that was loaded has {name}. It may be misspelled,"
                    f" inlined, or in a library without debug information.\n{self._advice['']}"
                )


def _exists(location: str) -> bool:
    try:
        found: Any = gdb.decode_line(location)[1]
    except gdb.error:
        return False
    return bool(found)


def _quoted(path: str) -> str:
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _say(message: str) -> None:
    gdb.write(f"cindex: {message}\n", gdb.STDERR)

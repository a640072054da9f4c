"""Which files the units may include, found without a preprocessor.

A real one would take minutes on a large project, and stop at the first missing header. This follows
every branch instead, and so may ask for a header too many.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cindex.base.files import file_stamp
from cindex.base.snapshots import fingerprint
from cindex.compdb.io.quoting import split_response_file
from cindex.hosts import Host
from cindex.model.commands import RawCommand

_DIRECTIVE = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*(\w+)[ \t]*(.*)", re.MULTILINE)
_NAME = re.compile(rb'["<]([^">\0]+)[">]')
_HEADER_MACRO = re.compile(r'\w+[ \t=]+["<]([\w./-]+\.(?:h\w*|inc|inl|def|cuh))[">]\s*$')
_TESTED_MACRO = re.compile(rb"(?:defined[ \t(]*)?([A-Za-z_]\w*)[ \t)]*(?:/[/*].*)?\s*$")
_OPTION = re.compile(
    r"(-I|-isystem|-iquote|-idirafter|-include|-imacros|-D|--options-file|@)=?(.*)", re.S
)
_UNKNOWN = "?"


class Include(NamedTuple):
    name: str
    is_quoted: bool
    conditions: frozenset[str]
    """The macros that must be defined for it to be reached. One that nobody defines, if unclear."""


class Search(NamedTuple):
    """The part of a command that decides what gets included."""

    directory: str
    directories: tuple[str, ...]
    macros: frozenset[str]
    forced: tuple[str, ...]


@dataclass
class Reach:
    files: dict[str, None] = field(default_factory=dict)
    """Sources and headers in the order met, with those that a step has yet to make."""
    unresolved: dict[str, set[str]] = field(default_factory=dict)
    """Each name that the project's directories lack, with those directories."""
    missing: dict[str, str] = field(default_factory=dict)
    """Those that are certainly included and that the system lacks too, each with a unit."""


def includes_of(path: str) -> list[Include]:
    try:
        directives = _DIRECTIVE.findall(Path(path).read_bytes())
    except OSError:
        return []
    found, conditions = [], list[str]()
    for (keyword, rest), following in zip(directives, [*directives[1:], (b"", b"")], strict=False):
        if keyword in (b"include", b"include_next", b"import", b"embed"):
            if name := _NAME.match(rest):
                needed = frozenset(filter(None, conditions))
                found.append(Include(os.fsdecode(name[1]), rest.startswith(b'"'), needed))
        elif keyword == b"define":
            if header := _HEADER_MACRO.match(os.fsdecode(rest)):  # For an `#include MACRO`.
                found.append(Include(header[1], True, frozenset([_UNKNOWN])))
        elif keyword == b"ifndef":
            is_guard = following[0] == b"define" and following[1].split()[:1] == rest.split()[:1]
            conditions.append("" if is_guard else _UNKNOWN)
        elif keyword in (b"if", b"ifdef"):
            macro = _TESTED_MACRO.match(rest)
            conditions.append(macro[1].decode() if macro else _UNKNOWN)
        elif keyword.startswith(b"el"):
            conditions[-1:] = [_UNKNOWN]
        elif keyword == b"endif":
            conditions[-1:] = []
    return found


def includes_fingerprint(includes: list[Include]) -> str:
    return fingerprint([(name, quoted, sorted(macros)) for name, quoted, macros in includes])


def group_by_search(commands: Iterable[RawCommand], host: Host) -> dict[Search, list[str]]:
    groups: dict[Search, list[str]] = {}
    fetch = cache(host.local_copy)
    for command in commands:
        directory = host.to_local(command.directory)
        directories, macros, forced = [], [], []
        for option, value in _options(directory, command.arguments, host):
            if option == "-D":
                macros += [] if value.endswith("=0") else [value.partition("=")[0]]
                forced += _HEADER_MACRO.findall(value)
            elif option in ("-include", "-imacros"):
                forced.append(host.to_local(value))
            else:
                directories.append(fetch(_joined(directory, value)))
        search = Search(directory, tuple(directories), frozenset(macros), tuple(forced))
        groups.setdefault(search, []).append(_joined(directory, host.to_local(command.file)))
    return groups


def _options(
    directory: str, arguments: Iterable[str], host: Host, depth: int = 0
) -> Iterator[tuple[str, str]]:
    words = iter(arguments)
    for match in filter(None, map(_OPTION.match, words)):
        value = match[2] or next(words, "")
        if match[1] not in ("@", "--options-file"):
            yield match[1], value
        elif depth < 4:
            with suppress(OSError):
                text = os.fsdecode(Path(directory, host.to_local(value)).read_bytes())
                yield from _options(directory, split_response_file(text), host, depth + 1)


def _joined(directory: str, name: str) -> str:
    return os.path.normpath(os.path.join(directory, name))


class Scanner:
    def __init__(
        self,
        is_in_project: Callable[[str], bool],
        is_promised: Callable[[str], bool],
        system_directories: list[str],
        host: Host,
    ) -> None:
        self.read: dict[str, tuple[str | None, list[Include]]] = {}
        """The stamp and the includes of each file that was read."""
        self._is_in_project = is_in_project
        self._is_promised = is_promised
        self._system_directories = list(map(host.local_copy, system_directories))
        self._host = host

    def scan(self, groups: dict[Search, list[str]]) -> Reach:
        reach = Reach()
        includes = cache(self._includes)

        @cache
        def at(directory: str, name: str) -> str | None:
            path = _joined(directory, self._host.to_local(name) if name.startswith("/") else name)
            return path if os.path.isfile(path) or self._is_promised(path) else None

        @cache
        def among(directories: tuple[str, ...], name: str) -> str | None:
            return next(filter(None, (at(directory, name) for directory in directories)), None)

        for search, units in groups.items():
            resolved: dict[str, str | None] = {}
            seen: dict[str, bool] = {}
            forced = [Include(name, True, frozenset()) for name in search.forced]
            pending = [(unit, unit, True) for unit in units]
            pending.append((f"{search.directory}/", units[0], True))
            while pending:
                path, unit, is_certain = pending.pop()
                if seen.get(path) in (True, is_certain):
                    continue
                seen[path] = is_certain
                directory = os.path.dirname(path)
                for name, is_quoted, conditions in forced if path.endswith("/") else includes(path):
                    if name not in resolved:
                        resolved[name] = among(search.directories, name)
                    target = (is_quoted and at(directory, name)) or resolved[name]
                    is_sure = is_certain and conditions <= search.macros
                    if target is None:
                        reach.unresolved.setdefault(name, set()).update(
                            search.directories, [directory]
                        )
                        if is_sure and not among(tuple(self._system_directories), name):
                            reach.missing.setdefault(name, unit)
                    elif not seen.get(target) and self._is_in_project(target):
                        pending.append((target, unit, is_sure))
            reach.files |= dict.fromkeys(path for path in seen if not path.endswith("/"))
        return reach

    def _includes(self, path: str) -> list[Include]:
        now = file_stamp(path)
        if path not in self.read or self.read[path][0] != now:
            self.read[path] = now, includes_of(path)
        return self.read[path][1]

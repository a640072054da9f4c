"""What a compiler adds to every command unasked: its target, and its system directories."""

import os
import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from glob import escape, glob
from posixpath import dirname, normpath

from cindex.compdb.paths.globs import driver_permission
from cindex.compdb.paths.path_map import PathMap, is_windows_path, join_path
from cindex.context import Context
from cindex.toolchain import compilers

_USUAL_DIRECTORY = re.compile(r"/usr/local/include|/usr/include(?:/[^/]+-linux-[^/]+)?")
# These choose among a compiler's sets of headers, and can't make it run anything.
_FOR_THE_QUERY = re.compile(
    r"-m(?:16|32|64|x32|thumb|arm|(?:arch|cpu|mcu|abi|fpu|float-abi)=[\w.+-]+)"
    r"|(?:-stdlib|--target)=[\w.+-]+|-specs=[\w.-]+\.specs|--sysroot=/.*"
)


@dataclass(frozen=True)
class System:
    """Directories are this machine's. Where none are given, clang finds its own."""

    target: str | None = None
    """None for this machine's."""
    standard: str | None = None
    cxx_directories: tuple[str, ...] = ()
    """The C++ library, in place of clang's choice."""
    c_directories: tuple[str, ...] = ()
    """The C library, in place of clang's choice."""
    extra_directories: tuple[str, ...] = ()
    gcc_installation: str | None = None
    """Where clang is to look for the C++ library, when the compiler could not be asked."""
    builtin_directory: str | None = None
    """GCC's own headers."""


class Drivers:
    def __init__(self, context: Context, trusted: frozenset[str], path_map: PathMap) -> None:
        self._host, self._report, self._map = context.host, context.report, path_map
        self._is_allowed = driver_permission(context.settings.query_driver)
        self._trusted = trusted
        self._which = cache(self._host.which)
        self._located = cache(self._locate)
        self._system = cache(self._find_system)
        self._installation = cache(self._find_installation)

    def path_of(self, driver: str, directory: str) -> str:
        """Where a driver is. One that isn't here keeps a name from which no more can be told."""
        if "/" in driver or "\\" in driver:
            return self._located(join_path(directory, driver))
        return self._which(driver) or driver

    def is_trusted(self, path: str) -> bool:
        # In a fixed order: a host that is out of reach can only repeat what it was asked before.
        others = (self.path_of(driver, "/") for driver in sorted(self._trusted))
        return path in self._trusted or path in others

    def may_run(self, path: str) -> bool:
        is_here = path.startswith("/") and self._host.exists(path)
        return is_here and (self.is_trusted(path) or self._is_allowed(path))

    def system(self, path: str, is_cxx: bool, flags: Sequence[str], vouched: bool) -> System:
        """`vouched`: a compiler that our own configure chose would run this one."""
        return self._system(path, is_cxx, tuple(filter(_FOR_THE_QUERY.fullmatch, flags)), vouched)

    def _locate(self, path: str) -> str:
        if not is_windows_path(path) and self._host.exists(normpath(path)):
            return normpath(path)
        return normpath(self._map.here(path))

    def _find_installation(self, path: str) -> str | None:
        found = compilers.gcc_installation(self._host, path)
        return found and self._host.local_copy(found)

    def _find_system(
        self, path: str, is_cxx: bool, flags: tuple[str, ...], vouched: bool
    ) -> System:
        name = compilers.name_of(path)
        system = None
        if name.family != "msvc" and (vouched or self.may_run(path)):
            if answer := compilers.ask(self._host, path, "c++" if is_cxx else "c", flags):
                system = self._as_answered(answer, is_cxx)
            else:
                self._report.warn(
                    f"{path} did not list its system directories, so they are guessed"
                )
        elif (_foreign(name.target) or name.is_wrapper) and not self._map.rewritten("/usr/include"):
            self._report.warn(
                f"{path} was not run, so its own headers may not be found. "
                f"If you trust it, add --query-driver '{path}'"
                if self._host.exists(path)
                else f"{path} is not {self._host.description}, so its own headers will not be found"
            )
        system = system or self._as_guessed(path, is_cxx, flags)
        if not system.builtin_directory and not _foreign(system.target):
            installation = self._installation(self._which("gcc") or "/usr/bin/gcc")
            system = replace(system, builtin_directory=installation and f"{installation}/include")
        return system

    def _as_answered(self, answer: compilers.Answer, is_cxx: bool) -> System:
        builtin = [
            directory
            for directory in answer.directories
            if compilers.is_builtin_directory(directory)
        ]
        others = [directory for directory in answer.directories if directory not in builtin]
        cxx = [directory for directory in others if is_cxx and "/c++/" in f"{directory}/"]
        # What comes before the C++ library is a wrapper's or the environment's, such as MPI's.
        first = next((at for at, each in enumerate(answer.directories) if each in cxx + builtin), 0)
        extra, c = (
            others[:first],
            [directory for directory in others[first:] if directory not in cxx],
        )
        extra, cxx, c = (
            [self._map.here(directory) for directory in each] for each in (extra, cxx, c)
        )
        target = answer.target if self._host.is_remote else _foreign(answer.target)
        if not target and all(map(_USUAL_DIRECTORY.fullmatch, c)):
            c = []
        elif not any(os.path.exists(f"{directory}/stdio.h") for directory in c):
            extra, c = extra + c, []  # With no C library in reach, clang's choice beats none.
        return System(
            target=target,
            standard=answer.standard,
            cxx_directories=tuple(filter(os.path.isdir, cxx)),
            c_directories=tuple(c),
            extra_directories=tuple(extra),
            builtin_directory=next(
                (self._map.here(each) for each in builtin if "/gcc" in each), None
            ),
        )

    def _as_guessed(self, path: str, is_cxx: bool, flags: Sequence[str]) -> System:
        name = compilers.name_of(path)
        is_gcc_here = name.family == "gcc" and path.startswith("/") and self._host.exists(path)
        installation = self._installation(path) if is_gcc_here else None
        system = System(
            _foreign(name.target), builtin_directory=installation and f"{installation}/include"
        )
        if any(flag.startswith(("--sysroot", "--target", "-stdlib")) for flag in flags):
            return system
        if installation and is_cxx and "linux" in installation:
            system = replace(system, gcc_installation=installation)
        return self._with_mapped_directories(system, is_cxx)

    def _with_mapped_directories(self, system: System, is_cxx: bool) -> System:
        """No flag names the other machine's default directories, yet the map may say where they are."""
        local, usr = (self._map.rewritten(each) for each in ("/usr/local/include", "/usr/include"))
        machine = (system.target or platform.machine()).partition("-")[0]
        multiarch = sorted(glob(f"{escape(usr)}/{machine}*-linux-*")) if usr else []
        directories = tuple(
            each for each in (local, *multiarch, usr) if each and os.path.isdir(each)
        )
        if not usr or not os.path.exists(f"{usr}/stdio.h"):
            return replace(system, extra_directories=directories)
        vectors = glob(f"{escape(usr)}/c++/*/vector") if is_cxx else []
        if not vectors:
            return replace(system, c_directories=directories)
        library = dirname(max(vectors, key=lambda path: [int(n) for n in re.findall(r"\d+", path)]))
        places = (*(each + library[len(usr) :] for each in multiarch), f"{library}/backward")
        cxx = (library, *glob(f"{escape(library)}/*-linux*"), *filter(os.path.isdir, places))
        return replace(
            system, c_directories=directories, cxx_directories=cxx, gcc_installation=None
        )


def _foreign(target: str | None) -> str | None:
    """The target, unless clang's default is as good."""
    if not target:
        return None
    machine = {"arm64": "aarch64"}.get(platform.machine(), platform.machine())
    same_machine = target.replace("arm64", "aarch64").startswith(f"{machine}-")
    same_system = platform.system().lower() in target and not re.search("android|x32", target)
    return None if same_machine and same_system else target

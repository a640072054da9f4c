"""Finds what a compiler adds to every command: its target, standard and system directories."""

import os
import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from glob import escape, glob
from posixpath import dirname, normpath

from cindex.compdb.paths.globs import query_driver_filter
from cindex.compdb.paths.path_map import PathMap, is_windows_path, join_path
from cindex.context import Context
from cindex.toolchain import compilers

_CLANG_DEFAULT_DIRECTORY = re.compile(r"/usr/local/include|/usr/include(?:/[^/]+-linux-[^/]+)?")
# These flags select among a compiler's sets of headers, and cannot make it run another program.
_SAFE_PROBE_FLAG = re.compile(
    r"-m(?:16|32|64|x32|thumb|arm|(?:arch|cpu|mcu|abi|fpu|float-abi)=[\w.+-]+)"
    r"|(?:-stdlib|--target)=[\w.+-]+|-specs=[\w.-]+\.specs|--sysroot=/.*|-fsycl"
)
# With these flags, the driver defines macros that clang would not.
_DEFINES_MACROS = ("-specs=", "-fsycl")
_DEVICE_PASS_MACRO = re.compile(r"__(?:SYCL_DEVICE_ONLY|SPIR|spir)")


@dataclass(frozen=True)
class CompilerDefaults:
    """A compiler's implicit settings, with local paths. An empty field leaves clang's default."""

    target: str | None = None
    standard: str | None = None
    cxx_directories: tuple[str, ...] = ()
    """The directories of the C++ standard library."""
    c_directories: tuple[str, ...] = ()
    """The directories of the C library."""
    extra_directories: tuple[str, ...] = ()
    """Directories that are searched in addition to the standard libraries."""
    gcc_installation: str | None = None
    """Where clang should look for the C++ library, if the compiler could not be run."""
    builtin_directory: str | None = None
    """The directory of GCC's builtin headers."""
    macros: tuple[str, ...] = ()
    """The `-D` flags that a specs file or `-fsycl` adds."""


class CompilerInspector:
    """Locates compilers and finds their defaults.

    A compiler is run only if cindex's own configure step chose it (it is "trusted"), or if
    --query-driver allows it. The defaults of any other compiler are guessed from its path.
    """

    def __init__(self, context: Context, trusted: frozenset[str], path_map: PathMap) -> None:
        self._host, self._report, self._map = context.host, context.report, path_map
        self._matches_query_driver = query_driver_filter(context.settings.query_driver)
        self._trusted = trusted
        self._cached_which = cache(self._host.which)
        self._cached_normalize = cache(self._normalize)
        self._cached_defaults = cache(self._find_defaults)
        self._cached_gcc_installation = cache(self._find_gcc_installation)

    def locate(self, driver: str, directory: str) -> str:
        """The path of a driver. A bare name that is not on PATH is returned unchanged."""
        if "/" in driver or "\\" in driver:
            return self._cached_normalize(join_path(directory, driver))
        return self._cached_which(driver) or driver

    def is_trusted(self, path: str) -> bool:
        # The search stops at the first match. A fixed order repeats the same lookups in every
        # build, so their cached results are enough when the remote host is unreachable.
        trusted_paths = (self.locate(driver, "/") for driver in sorted(self._trusted))
        return path in self._trusted or path in trusted_paths

    def may_run(self, path: str) -> bool:
        return self._exists(path) and (self.is_trusted(path) or self._matches_query_driver(path))

    def defaults(
        self, path: str, is_cxx: bool, flags: Sequence[str], run_by_trusted_nvcc: bool
    ) -> CompilerDefaults:
        # A specs file can name a program, so one with a path is read only for a trusted command.
        probe_flags = tuple(
            flag
            for flag in flags
            if _SAFE_PROBE_FLAG.fullmatch(flag)
            or (flag.startswith("-specs=/") and self.is_trusted(path))
        )
        needs_directories = "-nostdinc" not in flags
        return self._cached_defaults(
            path, is_cxx, probe_flags, run_by_trusted_nvcc, needs_directories
        )

    def _exists(self, path: str) -> bool:
        return path.startswith("/") and self._host.exists(path)

    def _normalize(self, path: str) -> str:
        """A driver's path as it is, if that exists on the host, and otherwise after --map."""
        if not is_windows_path(path) and self._host.exists(normpath(path)):
            return normpath(path)
        return normpath(self._map.to_local(path))

    def _find_gcc_installation(self, path: str) -> str | None:
        installation = compilers.gcc_installation(self._host, path)
        return self._host.local_copy(installation) if installation else None

    def _find_defaults(
        self,
        path: str,
        is_cxx: bool,
        flags: tuple[str, ...],
        run_by_trusted_nvcc: bool,
        needs_directories: bool,
    ) -> CompilerDefaults:
        name = compilers.parse_driver_name(path)
        adds_macros = any(flag.startswith(_DEFINES_MACROS) for flag in flags)
        needs_own_headers = _cross_target(name.target) or name.is_wrapper or "-fsycl" in flags
        probe = None
        if name.family != "msvc" and (run_by_trusted_nvcc or self.may_run(path)):
            probe = compilers.probe_compiler(self._host, path, "c++" if is_cxx else "c", flags)
            if not probe and needs_directories:
                self._report.warn(f"{path} did not list its system directories; guessing them")
        elif needs_own_headers and not self._map.apply("/usr/include"):  # No --map supplies them.
            self._report.warn(
                f"{path} was not run, so its own headers may not be found. "
                f"If you trust it, add --query-driver '{path}'"
                if self._host.exists(path)
                else f"{path} was not found {self._host.location_phrase}, nor were its headers"
            )
        defaults = self._from_probe(probe, is_cxx) if probe else self._guess(path, is_cxx, flags)
        if probe and adds_macros:
            defaults = replace(defaults, macros=self._added_macros(path, is_cxx, flags, probe))
        elif "-fsycl" in flags:
            defaults = self._with_usual_sycl_defaults(defaults, path)
        if defaults.builtin_directory or _cross_target(defaults.target):
            return defaults
        # A native compiler without GCC's builtin headers, such as omp.h, borrows the host's.
        installation = self._cached_gcc_installation(self._cached_which("gcc") or "/usr/bin/gcc")
        return replace(defaults, builtin_directory=_builtin_directory(installation))

    def _added_macros(
        self, path: str, is_cxx: bool, flags: Sequence[str], probe: compilers.CompilerProbe
    ) -> tuple[str, ...]:
        """The macros of `probe` that the compiler defines only because of `_DEFINES_MACROS`."""
        others = [flag for flag in flags if not flag.startswith(_DEFINES_MACROS)]
        plain = compilers.probe_compiler(self._host, path, "c++" if is_cxx else "c", others)
        added = sorted(probe.macros - plain.macros) if plain else []
        return tuple(f"-D{macro}" for macro in added if not _DEVICE_PASS_MACRO.match(macro))

    def _with_usual_sycl_defaults(self, defaults: CompilerDefaults, path: str) -> CompilerDefaults:
        """What `icpx -fsycl` adds, for a compiler that may not be run."""
        include = f"{dirname(dirname(path))}/include"
        directories = [f"{include}/sycl", include] if self._exists(f"{include}/sycl") else []
        extra = (*defaults.extra_directories, *map(self._host.local_copy, directories))
        return replace(
            defaults, extra_directories=extra, macros=("-DSYCL_LANGUAGE_VERSION=202001",)
        )

    def _from_probe(self, probe: compilers.CompilerProbe, is_cxx: bool) -> CompilerDefaults:
        builtin_dirs: list[str] = []
        cxx_dirs: list[str] = []
        extra_dirs: list[str] = []
        c_dirs: list[str] = []
        for directory in probe.directories:
            if compilers.is_builtin_directory(directory):
                builtin_dirs.append(directory)
            elif is_cxx and "/c++/" in f"{directory}/":
                cxx_dirs.append(self._map.to_local(directory))
            elif builtin_dirs or cxx_dirs:
                c_dirs.append(self._map.to_local(directory))
            else:  # A wrapper such as mpicc puts its directories before the compiler's own.
                extra_dirs.append(self._map.to_local(directory))
        if not builtin_dirs and not cxx_dirs:  # Then all of them count as the C library's.
            extra_dirs, c_dirs = [], extra_dirs
        target = probe.target
        if self._host.uses_local_system_headers:
            target = _cross_target(target)
        if not target and all(map(_CLANG_DEFAULT_DIRECTORY.fullmatch, c_dirs)):
            c_dirs = []  # clang searches these directories anyway.
        elif not any(os.path.exists(f"{directory}/stdio.h") for directory in c_dirs):
            # The C library is unreadable, so clang's default must stay.
            extra_dirs, c_dirs = extra_dirs + c_dirs, []
        gcc_builtin = (self._map.to_local(each) for each in builtin_dirs if "/gcc" in each)
        return CompilerDefaults(
            target=target,
            standard=probe.standard,
            cxx_directories=tuple(filter(os.path.isdir, cxx_dirs)),
            c_directories=tuple(c_dirs),
            extra_directories=tuple(extra_dirs),
            builtin_directory=next(gcc_builtin, None),
        )

    def _guess(self, path: str, is_cxx: bool, flags: Sequence[str]) -> CompilerDefaults:
        name = compilers.parse_driver_name(path)
        is_installed_gcc = name.family == "gcc" and self._exists(path)
        installation = self._cached_gcc_installation(path) if is_installed_gcc else None
        defaults = CompilerDefaults(
            _cross_target(name.target), builtin_directory=_builtin_directory(installation)
        )
        if any(flag.startswith(("--sysroot", "--target", "-stdlib")) for flag in flags):
            return defaults
        if installation and is_cxx and "linux" in installation:
            defaults = replace(defaults, gcc_installation=installation)
        return self._with_mapped_headers(defaults, is_cxx)

    def _with_mapped_headers(self, defaults: CompilerDefaults, is_cxx: bool) -> CompilerDefaults:
        """Add the build machine's system directories, which no flag names, if --map covers them."""
        usr_local, usr = self._map.apply("/usr/local/include"), self._map.apply("/usr/include")
        machine = (defaults.target or platform.machine()).partition("-")[0]
        multiarch = sorted(glob(f"{escape(usr)}/{machine}*-linux-*")) if usr else []
        mapped = tuple(filter(os.path.isdir, filter(None, (usr_local, *multiarch, usr))))
        if not usr or not os.path.exists(f"{usr}/stdio.h"):
            return replace(defaults, extra_directories=mapped)
        vector_headers = glob(f"{escape(usr)}/c++/*/vector") if is_cxx else []
        if not vector_headers:
            return replace(defaults, c_directories=mapped)
        library = dirname(max(vector_headers, key=compilers.version_key))  # The newest libstdc++.
        # Such as /usr/include/x86_64-linux-gnu/c++/13, and the `backward` subdirectory.
        optional = [each + library.removeprefix(usr) for each in multiarch]
        optional.append(f"{library}/backward")
        cxx = (library, *glob(f"{escape(library)}/*-linux*"), *filter(os.path.isdir, optional))
        return replace(defaults, c_directories=mapped, cxx_directories=cxx, gcc_installation=None)


def _builtin_directory(gcc_installation: str | None) -> str | None:
    return f"{gcc_installation}/include" if gcc_installation else None


def _cross_target(target: str | None) -> str | None:
    """The target triple, or None if it is equivalent to clang's default on this machine."""
    if not target:
        return None
    machine = platform.machine().replace("arm64", "aarch64")
    same_machine = target.replace("arm64", "aarch64").startswith(f"{machine}-")
    same_system = platform.system().lower() in target and not re.search("android|x32", target)
    return None if same_machine and same_system else target

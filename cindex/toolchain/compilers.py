"""Identifies a compiler from its name, from the files around it, or by running it."""

import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from glob import escape
from posixpath import basename, dirname, normpath
from typing import Literal, NamedTuple

from cindex.hosts import Host
from cindex.libclang.include_variables import INCLUDE_VARIABLES

CompilerFamily = Literal["gcc", "clang", "nvcc", "msvc"]

PROBE_TIMEOUT = 30  # Seconds.
_DRIVER_NAME = re.compile(
    r"""(?:(?P<prefix>[\w.+-]+)-)??
    (?P<tool>gcc|g\+\+|cc|c\+\+|c89|c99|clang-cl|clang\+\+|clang|cl|nvcc|nvcc_wrapper|nvc|nvc\+\+
      |icc|icpc|icx|icpx|dpcpp|emcc|em\+\+|armclang|amdclang(?:\+\+)?|hipcc|xgcc|xg\+\+
      |mpii?(?:cc|cxx|c\+\+|cpc|cx|cpx)|h5p?cc|h5c\+\+)
    (?:-?(?P<version>\d+(?:\.\d+)*))?(?:[-.](?:posix|win32|real|mpich|openmpi|sh|py|bat))?""",
    re.VERBOSE,
)
_CXX_ENDINGS = ("++", "cxx", "cpc", "cpx", "cpp", "hipcc")
_TRIPLE = re.compile(
    r"avr|msp430|\w[\w.]*(?:-\w+)*?-(?:linux|none|elf|eabi|w64|apple|unknown|wasi|\w*bsd|rtems).*"
)
_BUILTIN_DIRECTORY = re.compile(
    r".*/(?:lib\w*/gcc(?:-cross)?/[^/]+/[^/]+|lib\w*/clang/[\d.]+)/include(?:-fixed(?:/[^/]+)?)?"
)
_SEARCH_LIST = re.compile(r"#include <\.\.\.> search starts here:(.*?)End of search list", re.S)
_MACRO_DEFINITION = re.compile(r"^#define (\w+(?:\([^)]*\))?) ?(.*)$", re.MULTILINE)
# Maps the year in a macro's value to the X of `-std=gnuX`. 2017, clang's default, needs no flag.
_STANDARDS = {
    "__cplusplus": {1997: "++98", 2011: "++11", 2014: "++14", 2020: "++20", 2023: "++23"},
    "__STDC_VERSION__": {1999: "99", 2011: "11", 2023: "23"},
}


class DriverName(NamedTuple):
    """The facts that a name such as `arm-none-eabi-g++-12` gives about a compiler driver."""

    family: CompilerFamily = "gcc"
    is_cxx: bool = False
    """True if the driver compiles a `.c` file as C++."""
    target: str | None = None
    version: str | None = None
    is_wrapper: bool = False
    """True if the driver adds include directories of its own, as `mpicc` does."""
    is_hip: bool = False
    """True if the driver compiles C++ and CUDA files as HIP."""


@dataclass(frozen=True)
class CompilerProbe:
    """The defaults that a compiler reports for one language."""

    target: str | None
    directories: tuple[str, ...]
    """The search path for `#include <...>`."""
    standard: str | None
    """The default for `-std`, or None if clang has the same default."""
    macros: frozenset[str] = frozenset()
    """Each predefined macro as `NAME=VALUE`."""


@lru_cache(maxsize=1024)
def program_name(path: str) -> str:
    return basename(path.replace("\\", "/")).lower().removesuffix(".exe")


@lru_cache(maxsize=1024)
def is_compiler(argument: str) -> bool:
    if argument.startswith("-") or "=" in argument.partition("/")[0]:
        return False  # An option, or an assignment such as CC=/usr/bin/gcc.
    return _DRIVER_NAME.fullmatch(program_name(argument)) is not None


@lru_cache(maxsize=1024)
def parse_driver_name(driver: str) -> DriverName:
    """Parse the name of a driver. An unknown driver is assumed to behave like GCC."""
    match = _DRIVER_NAME.fullmatch(program_name(driver))
    if not match:
        return DriverName(is_cxx="++" in program_name(driver))
    tool, prefix = match["tool"], match["prefix"] or ""
    target = prefix if _TRIPLE.fullmatch(prefix) else None
    return DriverName(
        family=_family(tool),
        is_cxx=tool.endswith(_CXX_ENDINGS) or basename(driver) in ("CC", "mpiCC"),
        target="wasm32-unknown-emscripten" if tool.startswith("em") else target,
        version=match["version"],
        is_wrapper=tool.startswith(("mpi", "h5", "em")),
        is_hip=tool == "hipcc",
    )


def is_builtin_directory(path: str) -> bool:
    """Whether `path` holds a compiler's `stddef.h` and intrinsics, which others cannot parse."""
    return _BUILTIN_DIRECTORY.fullmatch(path) is not None


def gcc_installation(host: Host, driver: str) -> str | None:
    """GCC's `lib/gcc/TRIPLE/VERSION` directory, found from the driver's location."""
    real = host.real_path(driver)
    name = parse_driver_name(real)
    prefix = escape(dirname(dirname(real)).rstrip("/"))
    triple, version = name.target or f"{platform.machine()}-*", name.version or ""
    headers = host.glob(f"{prefix}/lib*/gcc*/{triple}/{version}*/include/stddef.h")
    newest = max(headers, key=version_key, default=None)
    return dirname(dirname(newest)) if newest else None


def version_key(path: str) -> list[int]:
    """A key that sorts paths by the versions in them."""
    return [int(number) for number in re.findall(r"\d+", path)]


def probe_compiler(
    host: Host, driver: str, language: str, flags: Sequence[str]
) -> CompilerProbe | None:
    """Run a compiler, which the caller must trust. None if it prints no search path."""
    # The directories of CPATH and the like are not defaults, because a command can override them.
    names = [variable.name for variable in INCLUDE_VARIABLES if variable.option != "-isysroot"]
    cleared = {name: "" for name in names if host.environment.get(name)}
    result = host.probe(
        [driver, *flags, "-E", "-dM", "-v", "-x", language, "/dev/null"],
        cwd="/",  # GCC would take a specs file from the current directory.
        environment={"LC_ALL": "C", **cleared},
        timeout=PROBE_TIMEOUT,
    )
    search_list = _SEARCH_LIST.search(result.output)
    if not search_list:
        return None
    lines = [line.strip() for line in search_list[1].splitlines() if line.startswith(" ")]
    target = re.search(r"^Target: (\S+)", result.output, re.MULTILINE)
    # macOS compilers also list "PATH (framework directory)".
    directories = [line for line in lines if not line.endswith("directory)")]
    return CompilerProbe(
        target=target[1] if target else parse_driver_name(driver).target,
        directories=tuple(_normalize(host, directory) for directory in directories),
        standard=_default_standard(result.output),
        macros=frozenset(map("=".join, _MACRO_DEFINITION.findall(result.output))),
    )


def _family(tool: str) -> CompilerFamily:
    if tool in ("cl", "clang-cl"):
        return "msvc"
    if tool.startswith("nvcc"):
        return "nvcc"
    return "clang" if "clang" in tool or tool.startswith("em") else "gcc"


def _normalize(host: Host, directory: str) -> str:
    """The path without `..`. Resolves links only if dropping `x/..` leads to another directory."""
    short = normpath(directory)
    real = host.real_path(directory) if ".." in directory else None
    return real if real and host.real_path(short) != real else short


def _default_standard(macros: str) -> str | None:
    for macro, standards in _STANDARDS.items():
        if match := re.search(rf"^#define {macro} (\d{{4}})", macros, re.MULTILINE):
            standard = standards.get(int(match[1]))
            return f"gnu{standard}" if standard else None
    return None

"""What a compiler is: by its name, by the files around it, and by asking it."""

import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from glob import escape
from posixpath import basename, dirname, normpath
from typing import Literal, NamedTuple

from cindex.hosts import Host

Family = Literal["gcc", "clang", "nvcc", "msvc"]

_SECONDS_TO_ANSWER = 30
_NAME = re.compile(
    r"""(?:(?P<prefix>[\w.+-]+)-)??
    (?P<tool>gcc|g\+\+|cc|c\+\+|c89|c99|clang-cl|clang\+\+|clang|cl|nvcc|nvcc_wrapper|nvc|nvc\+\+
      |icc|icpc|icx|icpx|emcc|em\+\+|armclang|amdclang(?:\+\+)?|hipcc|xgcc|xg\+\+
      |mpii?(?:cc|cxx|c\+\+|cpc|cx|cpx)|h5p?cc|h5c\+\+)
    (?:-?(?P<version>\d+(?:\.\d+)*))?(?:[-.](?:posix|win32|real|mpich|openmpi|sh|py|bat))?""",
    re.VERBOSE,
)
_CXX_ENDINGS = ("++", "cxx", "cpc", "cpx", "hipcc")
_TRIPLE = re.compile(
    r"avr|msp430|\w[\w.]*(?:-\w+)*?-(?:linux|none|elf|eabi|w64|apple|unknown|wasi|\w*bsd|rtems).*"
)
_BUILTIN_DIRECTORY = re.compile(
    r".*/(?:lib\w*/gcc(?:-cross)?/[^/]+/[^/]+|lib\w*/clang/[\d.]+)/include(?:-fixed(?:/[^/]+)?)?"
)
_SEARCH_LIST = re.compile(r"#include <\.\.\.> search starts here:(.*?)End of search list", re.S)
_STANDARDS = {
    "__cplusplus": {1997: "++98", 2011: "++11", 2014: "++14", 2020: "++20", 2023: "++23"},
    "__STDC_VERSION__": {1999: "99", 2011: "11", 2023: "23"},
}


class Name(NamedTuple):
    family: Family = "gcc"
    is_cxx: bool = False
    """It takes a `.c` file for C++."""
    target: str | None = None
    version: str | None = None
    is_wrapper: bool = False
    """It adds directories of its own, as `mpicc` does."""


@dataclass(frozen=True)
class Answer:
    """What a compiler says of itself, for one language."""

    target: str | None
    directories: tuple[str, ...]
    """Its search list for `#include <...>`."""
    standard: str | None
    """Its default for `-std`, unless that is also clang's."""


@lru_cache(maxsize=1024)
def program_name(path: str) -> str:
    return basename(path.replace("\\", "/")).lower().removesuffix(".exe")


@lru_cache(maxsize=1024)
def is_compiler(word: str) -> bool:
    return (
        not word.startswith("-")
        and "=" not in word.partition("/")[0]
        and _NAME.fullmatch(program_name(word)) is not None
    )


@lru_cache(maxsize=1024)
def name_of(driver: str) -> Name:
    """What a driver's name implies. One that we don't know is taken for a kind of GCC."""
    match = _NAME.fullmatch(program_name(driver))
    if not match:
        return Name(is_cxx="++" in program_name(driver))
    tool, prefix = match["tool"], match["prefix"] or ""
    target = prefix if _TRIPLE.fullmatch(prefix) else None
    return Name(
        family=_family(tool),
        is_cxx=tool.endswith(_CXX_ENDINGS) or basename(driver) in ("CC", "mpiCC"),
        target="wasm32-unknown-emscripten" if tool.startswith("em") else target,
        version=match["version"],
        is_wrapper=tool.startswith(("mpi", "h5", "em")),
    )


def is_builtin_directory(path: str) -> bool:
    """Whether it holds one compiler's own `stddef.h` and intrinsics, which no other can read."""
    return _BUILTIN_DIRECTORY.fullmatch(path) is not None


def gcc_installation(host: Host, driver: str) -> str | None:
    """GCC's `lib/gcc/TRIPLE/VERSION` directory, judged by where the driver lies."""
    real = host.real_path(driver)
    name = name_of(real)
    prefix = escape(dirname(dirname(real)).rstrip("/"))
    triple, version = name.target or f"{platform.machine()}-*", name.version or ""
    headers = host.glob(f"{prefix}/lib*/gcc*/{triple}/{version}*/include/stddef.h")
    newest = max(headers, key=numbers_in, default=None)
    return newest and dirname(dirname(newest))


def numbers_in(path: str) -> list[int]:
    """A key that sorts paths by the versions in them."""
    return [int(number) for number in re.findall(r"\d+", path)]


def ask(host: Host, driver: str, language: str, flags: Sequence[str]) -> Answer | None:
    """Run a compiler, which the caller must be allowed to. None if it lists no directories."""
    finished = host.probe(
        [driver, *flags, "-E", "-dM", "-v", "-x", language, "/dev/null"],
        cwd="/",  # GCC would take a specs file from the current directory.
        environment={"LC_ALL": "C"},
        timeout=_SECONDS_TO_ANSWER,
    )
    listed = _SEARCH_LIST.search(finished.output)
    if not listed:
        return None
    lines = [line.strip() for line in listed[1].splitlines() if line.startswith(" ")]
    target = re.search(r"^Target: (\S+)", finished.output, re.MULTILINE)
    return Answer(
        target=target[1] if target else name_of(driver).target,
        directories=tuple(_tidy(host, line) for line in lines if not line.endswith("directory)")),
        standard=_default_standard(finished.output),
    )


def _family(tool: str) -> Family:
    if tool in ("cl", "clang-cl"):
        return "msvc"
    if tool.startswith("nvcc"):
        return "nvcc"
    return "clang" if "clang" in tool or tool.startswith("em") else "gcc"


def _tidy(host: Host, directory: str) -> str:
    """GCC's `lib/gcc/x/12/../../../../include` may pass through links."""
    short, real = normpath(directory), host.real_path(directory) if ".." in directory else None
    return real if real and host.real_path(short) != real else short


def _default_standard(macros: str) -> str | None:
    for macro, standards in _STANDARDS.items():
        if match := re.search(rf"^#define {macro} (\d{{4}})", macros, re.MULTILINE):
            standard = standards.get(int(match[1]))
            return standard and f"gnu{standard}"
    return None

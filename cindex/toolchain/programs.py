"""Finds cmake, meson and ninja on PATH, or else in the wheels that were installed with cindex."""

import re
from collections.abc import Callable, Iterator

from cindex.base.errors import CindexError
from cindex.hosts import Host
from cindex.toolchain.compilers import PROBE_TIMEOUT

_ALTERNATIVE_NAMES = {"cmake": ("cmake3",), "ninja": ("ninja-build",)}


def find_program(host: Host, name: str, oldest: tuple[int, ...] = (0,)) -> str:
    """The path of the first such program that runs and is new enough."""
    if path := find_allowed_version(host, name, lambda version: version >= oldest):
        return path
    version = f" {'.'.join(map(str, oldest))} or later" if any(oldest) else ""
    raise CindexError(
        f"There is no {name}{version} on PATH {host.location_phrase}.",
        f"Install {name}{version} {host.location_phrase}.",
    )


def find_allowed_version(
    host: Host, name: str, is_allowed: Callable[[tuple[int, ...]], bool]
) -> str | None:
    """The path of the first such program that runs and has an allowed version."""
    tried = set()
    for path in _candidates(host, name):
        if path not in tried and (version := probe_version(host, path)) and is_allowed(version):
            return path
        tried.add(path)
    return None


def probe_version(host: Host, program: str) -> tuple[int, ...]:
    """The first version that `--version` prints. Empty if the program doesn't run."""
    result = host.probe([program, "--version"], timeout=PROBE_TIMEOUT)
    version = re.search(r"\d+(\.\d+)+", result.output) if result.ok else None
    return tuple(map(int, version[0].split("."))) if version else ()


def _candidates(host: Host, name: str) -> Iterator[str]:
    """The program that a shell would run, then cindex's bundled copy, then the others on PATH."""
    yield from filter(None, map(host.which, (name, *_ALTERNATIVE_NAMES.get(name, ()))))
    yield from host.bundled_program_paths(name)
    directories = filter(None, host.environment.get("PATH", "").split(":"))
    yield from filter(None, (host.which(f"{directory}/{name}") for directory in directories))

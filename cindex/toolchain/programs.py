"""Finds cmake and ninja on PATH, or else in the wheels that were installed with cindex."""

import re
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.hosts import Host
from cindex.toolchain.compilers import PROBE_TIMEOUT

_ALTERNATIVE_NAMES = {"cmake": "cmake3", "ninja": "ninja-build"}


def find_program(host: Host, name: str, oldest: tuple[int, ...] = (0,)) -> str:
    """The path of the first `cmake` or `ninja` that runs and is new enough."""
    if path := find_release(host, name, lambda version: version >= oldest):
        return path
    version = f" {'.'.join(map(str, oldest))} or later" if any(oldest) else ""
    if host.is_remote:
        raise CindexError(
            f"There is no {name}{version} on PATH {host.description}.",
            f"Install {name}{version} {host.description}, where the project is configured.",
        )
    raise CindexError(
        f"There is no {name}{version} on PATH, nor among cindex's own programs.",
        f"Install {name}{version}.",
    )


def find_release(
    host: Host, name: str, is_allowed: Callable[[tuple[int, ...]], bool]
) -> str | None:
    """The path of the first `cmake` or `ninja` that runs and has an allowed version."""
    tried = set()
    for path in _candidates(host, name):
        if path not in tried and (version := version_of(host, path)) and is_allowed(version):
            return path
        tried.add(path)
    return None


def version_of(host: Host, program: str) -> tuple[int, ...]:
    """The first version that `--version` prints. Empty if the program doesn't run."""
    result = host.probe([program, "--version"], timeout=PROBE_TIMEOUT)
    version = re.search(r"\d+(\.\d+)+", result.output) if result.ok else None
    return tuple(map(int, version[0].split("."))) if version else ()


def _candidates(host: Host, name: str) -> Iterator[str]:
    """The program that a shell would run, then cindex's bundled copy, then the others on PATH."""
    yield from filter(None, map(host.which, (name, _ALTERNATIVE_NAMES[name])))
    if not host.is_remote:
        yield from _bundled_candidates(name)
    directories = filter(None, host.environment.get("PATH", "").split(":"))
    yield from filter(None, (host.which(f"{directory}/{name}") for directory in directories))


def _bundled_candidates(name: str) -> Iterator[str]:
    import sysconfig  # Slow to import, and most users have their own programs.

    package = find_spec(name)
    locations = package.submodule_search_locations if package else None
    directories = [Path(each, "data/bin") for each in locations or ()]
    directories.append(Path(sysconfig.get_path("scripts")))
    directories.append(Path(sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))))
    yield from (str(directory / name) for directory in directories)

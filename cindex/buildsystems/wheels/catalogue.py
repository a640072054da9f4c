"""What is known of each Python package that native code is written against. It is all data."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.files import decode_text
from cindex.base.shapes import fits
from cindex.buildsystems.cmake.profiles import DIRECTORY_NAME, shipped_directory

_FORMAT = 1
_TEXTS = ("module", "requirement", "debugBuild")
_LISTS = ("includes", "cudaIncludes", "cmakePackages", "ownTree", "ask")


@dataclass(frozen=True)
class Wheel:
    module: str
    """The name that it is imported by."""
    requirement: str
    """The name that pip knows it by."""
    includes: tuple[str, ...]
    """How the names of its headers start."""
    ask: str
    """Python code that sets `flags`, and may set `nvcc_flags` and `cmake_prefix`."""
    cuda_includes: tuple[str, ...] = ()
    """Those of its headers that need a CUDA toolkit, even in a C++ file."""
    cmake_packages: tuple[str, ...] = ()
    own_tree: tuple[str, ...] = ()
    """Paths that all exist in a checkout of the package itself."""
    debug_build: str = ""
    """How to build it with debug information."""

    def is_built_from(self, root: Path) -> bool:
        return bool(self.own_tree) and all(os.path.exists(root / name) for name in self.own_tree)


def known_wheels(root: Path) -> list[Wheel]:
    """A file in the checkout takes the place of a shipped one of the same name."""
    directories = (shipped_directory(), root / DIRECTORY_NAME)
    files = {path.name: path for each in directories for path in sorted(each.glob("wheels/*.json"))}
    return [_read(path) for path in files.values()]


def _read(path: Path) -> Wheel:
    try:
        given = json.loads(decode_text(path.read_bytes()))
        _check(given)
    except (ValueError, RecursionError) as error:
        raise CindexError(
            f"{path} cannot be used: {error}.",
            "Correct it; docs/bazel-and-operators.md describes the format.",
        ) from error
    return Wheel(
        module=given["module"],
        requirement=given.get("requirement", given["module"]),
        includes=tuple(given["includes"]),
        ask="\n".join(given["ask"]),
        cuda_includes=tuple(given.get("cudaIncludes", ())),
        cmake_packages=tuple(given.get("cmakePackages", ())),
        own_tree=tuple(given.get("ownTree", ())),
        debug_build=given.get("debugBuild", ""),
    )


def _check(given: object) -> None:
    if not isinstance(given, dict) or given.get("version") != _FORMAT:
        raise ValueError(f'it must be an object with "version": {_FORMAT}')
    if absent := {"module", "includes", "ask"} - given.keys():
        raise ValueError(f"it lacks {', '.join(sorted(absent))}")
    for key, value in given.items():
        if key not in ("version", *_TEXTS, *_LISTS):
            raise ValueError(f"there is no key `{key}`, only {', '.join(_TEXTS + _LISTS)}")
        if key in _TEXTS and not fits(value, str):
            raise ValueError(f"{key} must be a string")
        if key in _LISTS and not fits(value, [str]):
            raise ValueError(f"{key} must be a list of strings")
    if not all(part.isidentifier() for part in given["module"].split(".")):
        raise ValueError("module must be a name that Python can import")  # It names a file too.

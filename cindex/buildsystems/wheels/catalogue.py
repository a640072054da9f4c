"""Reads `cmake_presets/wheels/*.json`, which describe Python packages that ship C++ headers."""

import os
from pathlib import Path

import msgspec

from cindex.base.errors import CindexError
from cindex.base.files import decode_text
from cindex.base.state_files import OsString, parse_json
from cindex.workspace.profile_files import description_files


class WheelDescription(msgspec.Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    version: object
    module: OsString
    includes: tuple[OsString, ...]
    """The prefixes of the package's header names, such as "torch/"."""
    query_code: tuple[OsString, ...] = msgspec.field(name="ask")
    """Lines of Python that set `flags`, and may set `nvcc_flags` and `cmake_prefix`."""
    requirement: OsString = ""
    """The package's name for pip, if that differs from `module`."""
    cuda_includes: tuple[OsString, ...] = ()
    """The prefixes of the headers that need a CUDA toolkit, even in a C++ file."""
    cmake_packages: tuple[OsString, ...] = ()
    """The names, as given to `find_package`, of the CMake packages that the wheel contains."""
    source_tree_paths: tuple[OsString, ...] = msgspec.field(name="ownTree", default=())
    """Paths that all exist in a checkout of the package's own source."""
    before_setup: tuple[OsString, ...] = ()
    """Lines of Python to run before a setup.py. They may read `cuda_home` and `cuda_capability`."""
    debug_build: OsString = ""
    """Instructions for building the package with debug information."""

    def __post_init__(self) -> None:
        if self.version != 1:  # Compared by value, so that 1.0 is accepted too.
            raise ValueError(f"it has version {self.version!r}, and cindex reads version 1")
        # `module` also names a cache file, so it must not be a path.
        if not all(part.isidentifier() for part in self.module.split(".")):
            raise ValueError("module must be a name that Python can import")

    def is_source_tree(self, root: Path) -> bool:
        paths = [root / name for name in self.source_tree_paths]
        return bool(paths) and all(map(os.path.exists, paths))


def known_wheels(root: Path) -> list[WheelDescription]:
    return [_read_description(path) for path in description_files(root, "wheels")]


def _read_description(path: Path) -> WheelDescription:
    try:
        return parse_json(decode_text(path.read_bytes()), WheelDescription)
    except ValueError as error:
        raise CindexError(
            f"{path} cannot be used: {error}.",
            "Correct the file; docs/python-extensions.md describes the format.",
        ) from error

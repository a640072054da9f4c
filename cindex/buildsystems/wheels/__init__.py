"""Supplies the flags for sources that include the headers of a wheel (a Python package).

`catalogue` reads the descriptions of known packages, `interpreters` finds a Python that has a
package, and `installed` asks the package for its flags.
"""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from cindex.base.errors import CindexError
from cindex.base.files import decode_text
from cindex.buildsystems.protocol import source_directory
from cindex.buildsystems.wheels.catalogue import WheelDescription, known_wheels
from cindex.buildsystems.wheels.installed import InstalledWheel, query_wheel
from cindex.context import Context
from cindex.model.commands import RawCommand


class WheelFlags:
    """Adds wheels' flags to the commands of sources that no build system lists."""

    def __init__(self, context: Context, warns: bool = True) -> None:
        self._context = context
        self._warns = warns  # Of a wheel that a source needs, and that is not installed.
        self._wheels = known_wheels(context.workspace.root)
        self._query_once = cache(self._installation_or_error)

    def add_to(self, command: RawCommand, headers: Sequence[str]) -> RawCommand:
        """Return the command with the flags of each wheel that provides one of `headers`."""
        flags, nvcc_flags, errors = [], [], []
        for wheel in self._wheels:
            if header := next((each for each in headers if each.startswith(wheel.includes)), None):
                result = self._query_once(wheel)
                if isinstance(result, CindexError):
                    errors.append((header, result))
                else:
                    flags += result.flags
                    nvcc_flags += result.nvcc_flags
        for header, error in errors:
            # Another wheel may provide the header: the frameworks bundle pybind11, for example.
            if self._warns and not self._is_on_search_path(header, flags):
                self._context.report.warn(f"{error.cause} {error.next_step}")
        driver, *arguments = command.arguments
        cuda_prefixes = tuple(prefix for wheel in self._wheels for prefix in wheel.cuda_includes)
        if command.file.endswith(".cu"):
            flags += nvcc_flags
        elif command.file.endswith(".c"):
            flags = [flag for flag in flags if not flag.startswith("-std=")]
        elif any(header.startswith(cuda_prefixes) for header in headers):
            driver = "nvcc"  # This is host code, but nvcc knows where the toolkit is.
        return replace(command, arguments=(driver, *arguments, *dict.fromkeys(flags)))

    def _installation_or_error(self, wheel: WheelDescription) -> InstalledWheel | CindexError:
        try:
            return query_wheel(self._context, wheel)
        except CindexError as error:
            return error

    def _is_on_search_path(self, header: str, flags: list[str]) -> bool:
        directories = ["/usr/include", *(flag[2:] for flag in flags if flag.startswith("-I"))]
        return any(self._context.host.exists(f"{directory}/{header}") for directory in directories)


def cmake_environment(context: Context) -> dict[str, str]:
    """Return the environment that lets `find_package` in the top CMakeLists.txt search wheels."""
    root = context.workspace.root
    script = decode_text((source_directory(context) / "CMakeLists.txt").read_bytes())
    packages = set(re.findall(r"(?im)^[ \t]*find_package\s*\(\s*(\w+)", script))
    prefixes = []
    for wheel in known_wheels(root) if packages else ():
        if packages.intersection(wheel.cmake_packages) and not wheel.is_source_tree(root):
            with suppress(CindexError):  # CMake finds the package elsewhere, or reports it missing.
                prefixes.append(query_wheel(context, wheel).cmake_prefix)
    if not prefixes:
        return {}
    inherited = context.host.environment.get("CMAKE_PREFIX_PATH")
    return {"CMAKE_PREFIX_PATH": os.pathsep.join(filter(None, [inherited, *prefixes]))}

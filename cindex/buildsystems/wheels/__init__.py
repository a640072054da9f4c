"""Operators and extensions that are compiled against the headers of an installed wheel."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property

from cindex.base.errors import CindexError
from cindex.base.files import decode_text
from cindex.buildsystems.wheels.catalogue import Wheel, known_wheels
from cindex.buildsystems.wheels.installed import Installed, installed
from cindex.context import Context
from cindex.model.commands import RawCommand


class Wheels:
    """Serves one run."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._installed = cache(self._ask)

    def completed(self, command: RawCommand, unresolved: Sequence[str]) -> RawCommand:
        """A command with the flags of the wheels whose headers are among the `unresolved` names."""
        driver, *words = command.arguments
        wanted = {wheel: _headers_of(wheel, unresolved) for wheel in self._known}
        answers = {wheel: self._installed(wheel) for wheel, names in wanted.items() if names}
        found = [answer for answer in answers.values() if isinstance(answer, Installed)]
        flags = [flag for answer in found for flag in answer.flags]
        for wheel, fault in answers.items():
            # One wheel may carry the headers of another, as frameworks do pybind11's.
            if isinstance(fault, CindexError) and not self._finds(flags, wanted[wheel][0]):
                self._context.report.warn(f"{fault.cause} {fault.next_step}")
        if command.file.endswith(".cu"):
            flags += (flag for answer in found for flag in answer.nvcc_flags)
        elif command.file.endswith(".c"):
            flags = [flag for flag in flags if not flag.startswith("-std=")]
        elif any(name.startswith(wheel.cuda_includes) for wheel in wanted for name in unresolved):
            driver = "nvcc"  # Host code, but nvcc knows where the toolkit is.
        return replace(command, arguments=(driver, *words, *dict.fromkeys(flags)))

    @cached_property
    def _known(self) -> list[Wheel]:
        return known_wheels(self._context.workspace.root)

    def _ask(self, wheel: Wheel) -> Installed | CindexError:
        try:
            return installed(self._context, wheel)
        except CindexError as fault:
            return fault

    def _finds(self, flags: list[str], header: str) -> bool:
        directories = ["/usr/include", *(flag[2:] for flag in flags if flag.startswith("-I"))]
        return any(self._context.host.exists(f"{directory}/{header}") for directory in directories)


def cmake_environment(context: Context) -> dict[str, str]:
    """What lets `find_package` in the top CMakeLists.txt find the packages that wheels carry."""
    root = context.workspace.root
    listing = decode_text((root / "CMakeLists.txt").read_bytes())
    sought = set(re.findall(r"(?im)^[ \t]*find_package\s*\(\s*(\w+)", listing))
    prefixes = []
    for wheel in known_wheels(root) if sought else ():
        if sought.intersection(wheel.cmake_packages) and not wheel.is_built_from(root):
            try:
                prefixes.append(installed(context, wheel).cmake_prefix)
            except CindexError:
                continue  # CMake may find the package elsewhere, and says so if it doesn't.
    if not prefixes:
        return {}
    given = context.host.environment.get("CMAKE_PREFIX_PATH")
    return {"CMAKE_PREFIX_PATH": os.pathsep.join(filter(None, [given, *prefixes]))}


def _headers_of(wheel: Wheel, names: Sequence[str]) -> list[str]:
    return [name for name in names if name.startswith(wheel.includes)]

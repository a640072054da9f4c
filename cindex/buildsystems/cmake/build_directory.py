"""Prepares a CMake build directory and reads its CMakeCache.txt."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.buildsystems.cmake.codemodel import read_codemodel
from cindex.buildsystems.cmake.ctest_files import TEST_FILE
from cindex.context import Context

_CACHE_ENTRY = re.compile(r'^(?!//|#)"?([^:="\n\0]+)"?:(\w+)=([^\n\0]*?)\r?$', re.MULTILINE)
_FALSE_CONSTANTS = {"", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND"}


@dataclass(frozen=True)
class BuildDirectory:
    path: Path
    is_managed: bool
    """True if cindex manages the directory, and false if the user named it with -B."""

    @classmethod
    def of(cls, context: Context) -> "BuildDirectory":
        default = context.workspace.configuration_state / "build"
        path = Path(context.settings.build_dir or default).resolve()
        return cls(path, path == default)

    @property
    def cache_file(self) -> Path:
        return self.path / "CMakeCache.txt"

    def existing_cache(self) -> dict[str, str]:
        """The cache variables that the next configure keeps: none in a managed directory."""
        return {} if self.is_managed else read_cache(self.path)

    def prepare(self) -> None:
        """Create the directory, and ask CMake's File API for the inputs and the compilers."""
        is_mesons = (self.path / "meson-private").exists()
        if is_mesons and not self.is_managed:
            raise CindexError(
                f"{self.path} is a build directory of Meson, which CMake would overwrite.",
                "Give --build-system meson, or name another directory with -B.",
            )
        try:
            if is_mesons:
                shutil.rmtree(self.path)  # Meson's generated headers could hide CMake's.
            if not self.path.exists():
                self.path.mkdir(parents=True)
                (self.path / ".gitignore").write_text("*\n")
            # An old cache would keep dropped -D options, outdated defaults and failed searches.
            if self.is_managed:
                self.cache_file.unlink(missing_ok=True)
                (self.path / "compile_commands.json").unlink(missing_ok=True)
                self._remove_test_files()
            queries = self.path / ".cmake/api/v1/query/client-cindex"
            queries.mkdir(parents=True, exist_ok=True)
            for query in ("cmakeFiles-v1", "codemodel-v2", "toolchains-v1"):
                (queries / query).touch()
        except OSError as error:
            raise CindexError(
                f"Cannot use {self.path} as a build directory: {error.strerror}.",
                "Name a writable directory with -B, or clear the option with --reset.",
            ) from error

    def _remove_test_files(self) -> None:
        """CMake leaves the old list of tests in place when a project stops enabling tests."""
        for subdirectory in read_codemodel(self.path).build_subdirectories:
            if (directory := (self.path / subdirectory).resolve()).is_relative_to(self.path):
                (directory / TEST_FILE).unlink(missing_ok=True)


def cache_entries(directory: Path) -> list[tuple[str, str, str]]:
    """The name, type and value of each variable in a directory's CMakeCache.txt."""
    try:
        return _CACHE_ENTRY.findall(os.fsdecode((directory / "CMakeCache.txt").read_bytes()))
    except OSError:
        return []


def read_cache(directory: Path) -> dict[str, str]:
    return {name: value for name, _, value in cache_entries(directory)}


def is_true(value: str) -> bool:
    """Whether CMake's if() treats a variable with this value as true."""
    return value.upper() not in _FALSE_CONSTANTS and not value.endswith("-NOTFOUND")


def without_cache_types(definitions: dict[str, str]) -> dict[str, str]:
    """Strip `:TYPE` from the keys of `-D NAME:TYPE=VALUE` options."""
    return {key.partition(":")[0]: value for key, value in definitions.items()}

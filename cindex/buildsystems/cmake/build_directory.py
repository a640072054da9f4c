"""A CMake build directory: ours, or one that -B names."""

import re
from dataclasses import dataclass
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.files import decode_text
from cindex.context import Context

_ENTRY = re.compile(r'^(?!//|#)"?([^:="\n\0]+)"?:(\w+)=([^\n\0]*?)\r?$', re.MULTILINE)
_FALSE = {"", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND"}


@dataclass(frozen=True)
class BuildDirectory:
    path: Path
    is_ours: bool

    @classmethod
    def of(cls, context: Context) -> "BuildDirectory":
        ours = context.workspace.state / "build"
        path = Path(context.settings.build_dir or ours).resolve()
        return cls(path, path == ours)

    @property
    def cache_file(self) -> Path:
        return self.path / "CMakeCache.txt"

    def kept_options(self) -> dict[str, str]:
        """What an existing directory of the user's was configured with."""
        return {} if self.is_ours else read_cache(self.path)

    def prepare(self) -> None:
        """Make it ready for a configure that reports its inputs and its compilers."""
        try:
            if not self.path.exists():
                self.path.mkdir(parents=True)
                (self.path / ".gitignore").write_text("*\n")
            # A cache would keep dropped -D options, edited defaults and failed searches.
            if self.is_ours:
                self.cache_file.unlink(missing_ok=True)
                (self.path / "compile_commands.json").unlink(missing_ok=True)
            queries = self.path / ".cmake/api/v1/query/client-cindex"
            queries.mkdir(parents=True, exist_ok=True)
            for query in ("cmakeFiles-v1", "codemodel-v2", "toolchains-v1"):
                (queries / query).touch()
        except OSError as error:
            raise CindexError(
                f"Cannot use {self.path} as a build directory: {error.strerror}.",
                "Name a writable directory with -B, or forget -B with --reset.",
            ) from error


def cache_entries(directory: Path) -> list[tuple[str, str, str]]:
    """The name, type and value of each variable in a directory's CMakeCache.txt."""
    try:
        return _ENTRY.findall(decode_text((directory / "CMakeCache.txt").read_bytes()))
    except OSError:
        return []


def read_cache(directory: Path) -> dict[str, str]:
    return {name: value for name, _, value in cache_entries(directory)}


def is_true(value: str) -> bool:
    """As CMake's if() reads a variable."""
    return value.upper() not in _FALSE and not value.endswith("-NOTFOUND")


def without_cache_types(definitions: dict[str, str]) -> dict[str, str]:
    """`-D NAME:TYPE=VALUE` options by name alone."""
    return {key.partition(":")[0]: value for key, value in definitions.items()}

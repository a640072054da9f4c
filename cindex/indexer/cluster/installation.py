"""Identifies the code that decides the result of a parse, so that two machines can compare it."""

import sys
from dataclasses import dataclass
from pathlib import Path

import xxhash

import cindex
from cindex.workspace.profile_files import shipped_directory

_CHUNK_BYTES = 2**20


@dataclass(frozen=True)
class Installation:
    cindex: str
    libclang: str
    python: str
    """Results hold rows in marshal's format, which may change with Python's minor version."""

    @classmethod
    def with_library(cls, library: Path) -> "Installation":
        # Two commits can have one version number, so the code itself is compared too.
        code = sorted(Path(cindex.__file__).parent.rglob("*.py"))
        rules = sorted(shipped_directory().glob("operators/*.json"))
        return cls(
            f"cindex {cindex.__version__} ({_digest_of_files(code + rules)})",
            f"libclang ({_digest_of_files([library])})",
            f"Python {sys.version_info.major}.{sys.version_info.minor}",
        )

    def difference_from(self, client: "Installation") -> str:
        """A phrase such as "has Python 3.12 instead of Python 3.11", or "" if they are equal."""
        pairs = zip(vars(self).values(), vars(client).values(), strict=True)
        return ", and ".join(
            f"has {own} instead of {other}" for own, other in pairs if own != other
        )


def _digest_of_files(paths: list[Path]) -> str:
    digest = xxhash.xxh3_64()
    for path in paths:
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                digest.update(chunk)
    return digest.hexdigest()

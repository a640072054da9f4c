"""The data that passes between the client and the workers of a cluster."""

import pickle
import zlib
from dataclasses import dataclass, field
from typing import Any

from cindex.indexer.cluster.installation import Installation
from cindex.indexer.cluster.portable_command import PortableCommand
from cindex.libclang.locate import LibclangInstallation


@dataclass(frozen=True)
class Build:
    """What all tasks of one build have in common. Its paths are the client's."""

    id: str
    root: str
    cache_directory: str
    libclang: LibclangInstallation
    installation: Installation
    unit_timeout: float
    unit_megabytes: float


@dataclass(frozen=True)
class ParseRequest:
    build: Build
    source: str
    command: PortableCommand
    bundles: tuple[str, ...]
    """The keys of the bundles that the parse needs, oldest first."""
    saves_pch: bool
    save_despite_errors: bool
    is_repeated: bool
    """Whether an earlier attempt lacked a file."""


@dataclass
class Bundle:
    """Entries of the client's file system. No directory in these paths is a symbolic link."""

    files: dict[str, bytes] = field(default_factory=dict)
    copies: dict[str, str] = field(default_factory=dict)
    """For a file whose content has been sent already, the path that it was sent for."""
    links: dict[str, str] = field(default_factory=dict)
    """The real path of each symbolic link."""


@dataclass(frozen=True, eq=False)
class PchFile:
    name: str
    """Unique to one run of clang. A PCH that is built again need not have the same bytes."""
    content: bytes = field(repr=False)


@dataclass(frozen=True)
class ParseReply:
    outcome: bytes = field(repr=False)
    """A packed `ParseOutcome`."""
    pch_chain: tuple[PchFile, ...] = ()
    """A new PCH, after its ancestors. It fits only these very files, so they move together."""
    pch_worker: str | None = None
    """The address of the worker that has built the PCH."""

    def __sizeof__(self) -> int:
        """Dask weighs this when it moves a task to another worker, or spills data to disk."""
        return len(self.outcome) + sum(len(each.content) for each in self.pch_chain)


def pack(value: object) -> bytes:
    return zlib.compress(pickle.dumps(value), level=1)


def unpack(packed: bytes) -> Any:
    return pickle.loads(zlib.decompress(packed))

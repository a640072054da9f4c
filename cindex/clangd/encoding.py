"""Making the bytes of many shards, across the workers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from cindex.clangd.contents import Contents
from cindex.clangd.layout import Layout, Planned
from cindex.clangd.locate import Dialect
from cindex.clangd.shard import Shard
from cindex.context import Context
from cindex.errors import CindexError
from cindex.index.store import Store
from cindex.libclang.pool import Lost
from cindex.workspace.folder import Workspace

_SHARDS_PER_TASK = 64


class Encoded(NamedTuple):
    path: str
    content: bytes
    borrowed: set[int]
    """The other files whose declarations it points to."""


@dataclass(frozen=True)
class _Task:
    workspace: Workspace
    dialect: Dialect
    paths: dict[int, str]
    sources: set[int]
    shards: dict[str, Planned]

    def __call__(self) -> list[Encoded]:
        with Store.reading(self.workspace) as store:
            contents = Contents(store, self.paths, self.sources)
            return [self._encoded(contents, *each) for each in self.shards.items()]

    def _encoded(self, contents: Contents, path: str, planned: Planned) -> Encoded:
        shard = Shard(self.dialect)
        borrowed = {other for file in planned.files for other in contents.add(shard, file)}
        content = shard.finish(path, planned.digest, planned.flags, sorted(planned.includes))
        return Encoded(path, content, borrowed)


def encode_shards(
    context: Context,
    layout: Layout,
    dialect: Dialect,
    paths: list[str],
    then: Callable[[Encoded], None],
) -> None:
    """The caller holds the workspace's lock, so each task reads the same index."""

    def task(part: list[str]) -> _Task:
        shards = {path: layout.shards[path] for path in part}
        return _Task(context.workspace, dialect, layout.paths, layout.sources, shards)

    def take(result: list[Encoded] | Lost) -> None:
        if isinstance(result, Lost):
            raise CindexError(
                f"Making clangd's index {result.reason}.",
                "Build again, or do without it: --clangd none.",
            )
        for encoded in result:
            then(encoded)

    if len(paths) <= _SHARDS_PER_TASK:  # Quicker than starting a worker.
        take(task(paths)())
        return
    starts = range(0, len(paths), _SHARDS_PER_TASK)
    context.pool.run_all((task(paths[at : at + _SHARDS_PER_TASK]), take) for at in starts)

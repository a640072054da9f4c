"""Making the bytes of many shards, across the workers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from cindex.base.errors import CindexError
from cindex.context import Context
from cindex.libclang.pool import WorkerFailure
from cindex.outputs.clangd.locate import Dialect
from cindex.outputs.clangd.plan import Layout, Planned
from cindex.outputs.clangd.shard import Shard
from cindex.outputs.clangd.symbol_collector import Contents
from cindex.store.database import Store
from cindex.workspace.checkout import Workspace

_FEWEST_FILES, _MOST_FILES = 64, 1024  # Of a task. Those of one share what they read.
_TASKS_PER_WORKER = 6
_CACHE_MEGABYTES = 32  # Symbols are looked up all over their tables.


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
        with Store.reading(self.workspace, _CACHE_MEGABYTES) as store:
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

    def take(result: list[Encoded] | WorkerFailure) -> None:
        if isinstance(result, WorkerFailure):
            raise CindexError(
                f"Making clangd's index {result.reason}.",
                "Build again, or do without it: --clangd none.",
            )
        for encoded in result:
            then(encoded)

    sizes = {path: len(layout.shards[path].files) for path in paths}
    total = sum(sizes.values())
    if total <= _FEWEST_FILES or context.pool.jobs == 1:  # A worker would only add its own cost.
        for part in _parts(sizes, _MOST_FILES):
            take(task(part)())
        return
    share = total // (_TASKS_PER_WORKER * context.pool.jobs)
    parts = _parts(sizes, min(max(share, _FEWEST_FILES), _MOST_FILES))
    context.pool.run_all((task(part), take) for part in parts)


def _parts(sizes: dict[str, int], limit: int) -> Iterator[list[str]]:
    part, filled = [], 0
    for path, size in sizes.items():
        part.append(path)
        if (filled := filled + size) >= limit:
            yield part
            part, filled = [], 0
    if part:
        yield part

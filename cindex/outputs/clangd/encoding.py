"""Encodes shards (the files of clangd's index), in worker processes if there are many."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from cindex.base.errors import CindexError
from cindex.context import Context
from cindex.libclang.pool import WorkerFailure
from cindex.outputs.clangd.locate import ShardFormat
from cindex.outputs.clangd.plan import PlannedShard, ShardPlan
from cindex.outputs.clangd.shard import ShardWriter
from cindex.outputs.clangd.symbol_collector import SymbolCollector
from cindex.store.database import FileID, Store
from cindex.workspace.checkout import Workspace

_MIN_BATCH_FILES, _MAX_BATCH_FILES = 64, 1024  # The files of a batch share one collector's caches.
_BATCHES_PER_WORKER = 6


class EncodedShard(NamedTuple):
    path: str
    content: bytes
    declaring_files: set[FileID]  # Other files that hold declarations to which the shard points.


def encode_shards(
    context: Context,
    plan: ShardPlan,
    shards: list[PlannedShard],
    on_encoded: Callable[[EncodedShard], None],
) -> None:
    """Encodes in batches, which must read the same index: the caller holds the workspace's lock."""

    def on_result(result: list[EncodedShard] | WorkerFailure) -> None:
        if isinstance(result, WorkerFailure):
            raise CindexError(
                f"Writing clangd's index {result.reason}.",
                "Build again, or skip clangd's index with --clangd none.",
            )
        for encoded in result:
            on_encoded(encoded)

    encode = partial(_encode_batch, context.workspace, plan.format, plan.paths, plan.main_files)
    file_count = sum(len(shard.files) for shard in shards)
    if file_count <= _MIN_BATCH_FILES:  # Starting a worker would take longer.
        on_result(encode(shards))
    else:
        size = file_count // (_BATCHES_PER_WORKER * context.pool.jobs)
        batches = _split_into_batches(shards, min(max(size, _MIN_BATCH_FILES), _MAX_BATCH_FILES))
        context.pool.run_all((partial(encode, batch), on_result) for batch in batches)


def _encode_batch(
    workspace: Workspace,
    format: ShardFormat,
    paths: dict[FileID, str],
    main_files: set[FileID],
    batch: list[PlannedShard],
) -> list[EncodedShard]:
    encoded = []
    with Store.reading(workspace) as store:
        collector = SymbolCollector(store, paths, main_files)
        for shard in batch:
            writer = ShardWriter(format)
            declaring = set()
            for file in shard.files:
                declaring |= collector.add_file(file, writer)
            content = writer.finish(shard.path, shard.digest, shard.flags, sorted(shard.includes))
            encoded.append(EncodedShard(shard.path, content, declaring))
    return encoded


def _split_into_batches(shards: list[PlannedShard], size: int) -> Iterator[list[PlannedShard]]:
    batch, file_count = [], 0
    for shard in shards:
        batch.append(shard)
        file_count += len(shard.files)
        if file_count >= size:
            yield batch
            batch, file_count = [], 0
    if batch:
        yield batch

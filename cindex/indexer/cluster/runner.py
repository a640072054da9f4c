"""Gives the parses of a build to Dask, and passes on each result that is shown to be right.

Files and PCHs are the results of Dask tasks that the parses depend on. So Dask places them, moves
them, and computes them again when a worker is lost.
"""

import logging
import time
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from distributed import KilledWorker, as_completed

from cindex.base.errors import CindexError
from cindex.base.files import digest, is_within
from cindex.base.report import pluralize
from cindex.context import Context
from cindex.indexer.cluster import worker
from cindex.indexer.cluster.connection import ClusterConnection
from cindex.indexer.cluster.inputs import InputSet, InputTracker
from cindex.indexer.cluster.local_parses import LocalParses, OnResult
from cindex.indexer.cluster.messages import ParseReply, ParseRequest, unpack
from cindex.indexer.cluster.portable_command import InspectedCommand, inspect_command
from cindex.indexer.cluster.snapshot import CannotMirror, Snapshot
from cindex.indexer.cxx.parse_task import ParseOutcome, ParseTask, failure_message
from cindex.libclang.pool import WorkerFailure
from cindex.model.facts import Command
from cindex.workspace.profile_files import description_files

_log = logging.getLogger(__name__)

_MAX_SUBMITTED = 2048  # Bounds the results that wait in the client's memory.
_MAX_ROUNDS = 8  # Each round reveals one more level of computed includes.
_POLL_SECONDS, _SECONDS_BETWEEN_WORKER_CHECKS = 0.02, 2
_URGENT = 2**40  # The priority of the short tasks that a parse or the client waits for.

Future = Any


@dataclass
class _RemoteParse:
    task: ParseTask
    command: InspectedCommand
    inputs: InputSet
    pch: "_RemoteParse | None"
    rounds: int = 0
    future: Future | None = None
    """For a PCH, the cluster keeps the file for as long as this exists."""
    worker: str | None = None
    """The address of the worker that built the PCH."""


class ClusterRunner:
    """A `ParseRunner` for one batch of parses, during which no file is expected to change."""

    has_free_worker = True  # Dask can place tasks well only if it knows many of them.

    def __init__(self, context: Context) -> None:
        self._context = context
        self._cluster = ClusterConnection(context)
        self._bundles: list[Future] = []
        snapshot = Snapshot(self._send_bundle)
        self._inputs = InputTracker(snapshot)
        self._commands: dict[Command, InspectedCommand | WorkerFailure | None] = {}
        self._pchs: dict[Path, _RemoteParse] = {}
        self._pch_tasks: dict[Path, ParseTask] = {}
        self._pch_users: Counter[Path] = Counter()
        self._unused_pchs: set[Path] = set()
        self._local = LocalParses(context.pool, self._pch_tasks)
        self._waiting: list[tuple[ParseTask, OnResult]] = []
        self._submitted: dict[Future, tuple[_RemoteParse, OnResult]] = {}
        self._replies = as_completed(
            loop=self._cluster.client.loop, with_results=True, raise_errors=False
        )
        self._finished: deque[tuple[ParseTask, OnResult, ParseOutcome]] = deque()
        self._task_numbers = count()
        self._next_worker_check = 0.0
        self._remote_parses = self._repeated_parses = self._sent = self._received = 0
        self._reasons_for_local: Counter[str] = Counter()
        root = context.workspace.root
        rules = map(str, description_files(root, "operators"))
        self._rule_bundles = snapshot.bundles_for(path for path in rules if is_within(path, root))

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting or self._submitted or self._finished) or self._local.is_busy

    def start(self, task: ParseTask, on_result: OnResult) -> None:
        self._pch_users.update(self._pch_chain(task))
        self._waiting.append((task, on_result))
        self._submit_waiting()

    def collect(self) -> None:
        """Waits briefly for a parse to end, and then passes on its result."""
        self._release_unused_pchs()
        self._submit_waiting()
        self._local.start_waiting()
        if self._replies.has_ready():
            self._on_reply(*next(self._replies))
        elif self._context.pool.is_busy:
            self._context.pool.collect()
        elif not self._finished:
            self._wait()
        while self._finished:
            task, on_result, outcome = self._finished.popleft()
            self._pch_users.subtract(self._pch_chain(task))
            self._unused_pchs.update(self._pch_chain(task))
            on_result(outcome)

    def close(self) -> None:
        self._cluster.end_build(self._bundles)  # Every parse depends on a bundle.
        self._cluster.close()
        self._local.delete_rebuilt_pchs()

    def summary(self) -> str:
        lines = [
            f"The cluster ran {pluralize(self._remote_parses, 'parse')}, and repeated"
            f" {self._repeated_parses:,} with more files. Sent {self._sent / 1e6:.2f} MB of files,"
            f" and received {self._received / 1e6:.2f} MB."
        ]
        for reason, parses in self._reasons_for_local.most_common():
            lines.append(f"{pluralize(parses, 'parse')} ran on this machine, because {reason}.")
        return "\n".join(lines)

    # Submitting.

    def _submit_waiting(self) -> None:
        # The task added last goes first. That keeps few PCHs in use at a time.
        while self._waiting and len(self._submitted) < _MAX_SUBMITTED:
            task, on_result = self._waiting.pop()
            try:
                self._submit_parse(self._prepare(task), on_result)
            except CannotMirror as reason:
                self._run_locally(task, on_result, str(reason))

    def _prepare(self, task: ParseTask) -> _RemoteParse:
        if task.command not in self._commands:
            inspect = partial(inspect_command, task.command)
            self._commands[task.command] = self._context.pool.call(inspect)
        if not isinstance(command := self._commands[task.command], InspectedCommand):
            raise CannotMirror("the command has inputs that cannot be sent, such as modules")
        pch = self._pchs.get(task.pch) if task.pch else None
        if task.pch and not pch:
            raise CannotMirror("the PCH was built here")
        inputs = self._inputs.predict(task, command, pch.inputs if pch else None)
        return _RemoteParse(task, command, inputs, pch)

    def _submit_parse(self, parse: _RemoteParse, on_result: OnResult) -> None:
        parse.rounds += 1
        future = self._parse_future(parse)
        if parse.task.save_as:
            parse.future = future
            future = self._submit("outcome", worker.outcome_of, future, priority=_URGENT)
        self._submitted[future] = parse, on_result
        self._replies.add(future)

    def _parse_future(self, parse: _RemoteParse) -> Future:
        task, pch, placement = parse.task, parse.pch, {}
        if pch and not pch.future:  # It was released too early, so it is built again.
            pch.future = self._parse_future(pch)
        if pch and pch.worker:  # Dask deviates only if that worker is lost, or another is idle.
            placement = {"workers": [pch.worker], "allow_other_workers": True}
        bundles = [self._bundles[n] for n in sorted(parse.inputs.bundles | self._rule_bundles)]
        request = ParseRequest(
            self._cluster.build,
            task.source,
            parse.command.portable,
            tuple(bundle.key for bundle in bundles),
            bool(task.save_as),
            task.save_despite_errors,
            is_repeated=parse.rounds > 1,
        )
        arguments = (request, pch.future if pch else None, *bundles)
        return self._submit(
            "pch" if task.save_as else "unit", worker.parse, *arguments, **placement
        )

    def _send_bundle(self, packed: bytes) -> None:
        # Data from `Client.scatter` would be lost with its worker. The scheduler keeps a task.
        key = f"cindex_files-{digest(packed)}{self._cluster.build.id}"
        self._bundles.append(self._submit("files", bytes, packed, key=key, priority=_URGENT))
        self._sent += len(packed)

    def _submit(self, kind: str, function: object, *arguments: object, **options: Any) -> Future:
        number = next(self._task_numbers)
        options = {
            "key": f"cindex_{kind}-{number}{self._cluster.build.id}",
            "priority": number,
        } | options
        if self._cluster.client.status != "running":
            raise self._cluster.lost()
        return self._cluster.client.submit(function, *arguments, **options)

    def _run_locally(self, task: ParseTask, on_result: OnResult, reason: str) -> None:
        _log.info("parsed on this machine: %s: %s", task.source, reason)
        self._reasons_for_local[reason] += 1
        self._local.add(task, lambda outcome: self._finished.append((task, on_result, outcome)))

    # Receiving.

    def _wait(self) -> None:
        time.sleep(_POLL_SECONDS)
        if time.monotonic() >= self._next_worker_check:
            self._cluster.require_workers()
            self._next_worker_check = time.monotonic() + _SECONDS_BETWEEN_WORKER_CHECKS

    def _on_reply(self, future: Future, reply: object) -> None:
        parse, on_result = self._submitted.pop(future)
        task, outcome = parse.task, self._outcome_in(reply)
        try:
            if isinstance(outcome, WorkerFailure):  # The worker may have lacked a file.
                raise CannotMirror(f"on the cluster {failure_message(outcome)}")
            if self._inputs.add_missing(parse.inputs, parse.command, outcome):
                if parse.rounds == _MAX_ROUNDS:
                    raise CannotMirror("computed includes are nested too deeply")
                self._repeated_parses += 1
                self._submit_parse(parse, on_result)
                return
        except CannotMirror as reason:
            self._run_locally(task, on_result, str(reason))
            return
        self._remote_parses += 1
        if task.save_as and isinstance(reply, ParseReply):
            parse.worker = reply.pch_worker
            self._pchs[task.save_as], self._pch_tasks[task.save_as] = parse, task
            self._unused_pchs.add(task.save_as)
        self._finished.append((task, on_result, outcome))

    def _outcome_in(self, reply: object) -> ParseOutcome:
        """`as_completed` gives an exception's type, value and traceback, or a `CancelledError`."""
        if isinstance(reply, ParseReply):
            self._received += len(reply.outcome)
            outcome: ParseOutcome = unpack(reply.outcome)
            return outcome
        if not isinstance(reply, tuple):
            raise self._cluster.lost()
        if isinstance(error := reply[1], CindexError):
            raise error
        if isinstance(error, KilledWorker):
            return WorkerFailure("lost its worker too often")
        return WorkerFailure(f"failed with {error!r}")

    # Releasing PCHs.

    def _pch_chain(self, task: ParseTask) -> Iterator[Path]:
        """The PCHs on the cluster that a task needs, or that its unit may be tried on next."""
        while task.pch and task.pch in self._pch_tasks:
            yield task.pch
            task = self._pch_tasks[task.pch]

    def _release_unused_pchs(self) -> None:
        """The scheduler calls `collect` only after it has started every task that it knows."""
        for path in self._unused_pchs:
            if not self._pch_users[path]:
                self._pchs[path].future = None
        self._unused_pchs.clear()

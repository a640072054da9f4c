"""Connects to a Dask scheduler, and checks that its workers would parse as the client does."""

import logging
import os
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from threading import Thread
from typing import Any
from uuid import uuid4

import dask
from distributed import Client

from cindex.base.errors import CindexError
from cindex.base.files import cache_directory
from cindex.base.report import last_line
from cindex.context import Context
from cindex.indexer.cluster import worker
from cindex.indexer.cluster.installation import Installation
from cindex.indexer.cluster.messages import Build

_LOCAL_ADVICE = "`--cluster ''` parses on this machine."


class _Client(Client):
    def __del__(self) -> None:
        """After a bad address, Dask's own would block the exit and then print a traceback."""


class ClusterConnection:
    def __init__(self, context: Context) -> None:
        self.address, self._timeout = context.settings.cluster, context.settings.network_timeout
        pool = context.pool
        self.build = Build(
            uuid4().hex,
            str(context.workspace.root),
            os.path.realpath(cache_directory()),
            pool.libclang,
            Installation.with_library(pool.libclang.library),
            pool.timeout,
            pool.megabytes,
        )
        self.client = self._with_deadline(self._connect)
        try:
            self.require_workers()
            self._with_deadline(self._check_installations)
        except BaseException:
            self.close()
            raise

    def require_workers(self) -> None:
        try:
            self._with_deadline(partial(self.client.wait_for_workers, 1, timeout=self._timeout))
        except TimeoutError as error:
            raise CindexError(
                f"The Dask cluster at {self.address} has had no workers for {self._timeout} s.",
                f"Start one with `dask worker {self.address}`, or wait longer with"
                f" --network-timeout. {_LOCAL_ADVICE}",
            ) from error
        except (OSError, RuntimeError, AttributeError) as error:
            raise self.lost() from error

    def lost(self) -> CindexError:
        return CindexError(
            f"The Dask scheduler at {self.address} has gone, or has cancelled the build.",
            f"See its log, and run the command again to resume. {_LOCAL_ADVICE}",
        )

    def end_build(self, futures: list[Any]) -> None:
        """Cancels these futures with all that depend on them, and has the workers clean up."""
        client, timeout = self.client, self._timeout
        with suppress(Exception):  # A worker that misses this cleans up once it is idle.
            client.sync(client.cancel, futures, callback_timeout=timeout)
            end = partial(client.run, worker.end_build, self.build.id, on_error="ignore")
            client.sync(end, callback_timeout=timeout)

    def close(self) -> None:
        """The scheduler then cancels the tasks of this client, and drops their data."""
        with suppress(OSError):
            self.client.close(timeout=self._timeout)

    def _with_deadline(self, function: Callable[[], Any]) -> Any:
        """Dask's own timeouts expire first, but they miss a peer that is connected and silent."""
        result: Future[Any] = Future()

        def call() -> None:
            try:
                result.set_result(function())
            except BaseException as error:
                result.set_exception(error)

        Thread(target=call, daemon=True).start()  # An executor's thread would block the exit.
        if wait([result], seconds := 2 * self._timeout).not_done:
            raise CindexError(
                f"Cannot connect to the Dask cluster at {self.address}: no answer in {seconds} s.",
                "Check that this is the scheduler's port and not its dashboard's, and that the"
                " scheduler and its workers are running. --network-timeout waits longer."
                f" {_LOCAL_ADVICE}",
            )
        return result.result()

    def _connect(self) -> Any:
        for name in ("distributed", "distributed.client"):  # These log what they also raise.
            logging.getLogger(name).setLevel(logging.CRITICAL)
        # A bundle is part of its task, so that Dask can make it again when a worker is lost.
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"})
        try:
            return _Client(self.address, timeout=self._timeout, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise CindexError(
                f"Cannot connect to a Dask scheduler at {self.address}: {_describe(error)}.",
                "Give the address that `dask scheduler` prints. For a tls:// address, set the"
                f" certificates as docs/cluster.md shows. {_LOCAL_ADVICE}",
            ) from error

    def _check_installations(self) -> None:
        try:  # The scheduler unpickles each task, so it has to import cindex too.
            self.client.run_on_scheduler(worker.end_build, self.build.id)
        except Exception as error:
            raise CindexError(
                f"The Dask scheduler at {self.address} cannot load cindex: {_describe(error)}.",
                "Install the client's `cindex[cluster]` there, and restart the scheduler.",
            ) from error
        answers = self.client.run(worker.installation_difference, self.build, on_error="return")
        workers = self.client.scheduler_info(n_workers=-1)["workers"]
        refusals = [
            f"The worker {workers[address]['name']} {_as_difference(answer)}."
            for address, answer in answers.items()
            # A worker that did not answer has been lost, which is for Dask to handle.
            if answer and address in workers and not isinstance(answer, OSError)
        ]
        if refusals:
            raise CindexError("\n".join(sorted(refusals)), worker.REFUSAL_ADVICE)


def _as_difference(answer: object) -> object:
    return (
        f"cannot load this cindex: {_describe(answer)}" if isinstance(answer, Exception) else answer
    )


def _describe(error: BaseException) -> str:
    cause = error.cause if isinstance(error, CindexError) else error.__cause__ or error
    return last_line(str(cause)) or type(error).__name__

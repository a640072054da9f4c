"""Finds the names in code that the index lacks, so that a query can say what it may have missed.

That code is in files with errors, in files that no unit reads, and in `#if` branches that no unit
takes. A branch counts as taken if any parse found a symbol or an `#include` in it.
"""

import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from cindex.base.files import digest, file_stamp
from cindex.context import Context
from cindex.libclang.pool import WorkerFailure
from cindex.scan.directives import IF_KEYWORDS, read_source, split_code
from cindex.scan.lexical import identifiers_in
from cindex.store import unindexed_code
from cindex.store.database import FileID, Store
from cindex.store.files import all_files, all_variants
from cindex.store.parses import errors_by_parse
from cindex.store.unindexed_code import UnindexedReason
from cindex.store.units import failed_or_retried_units
from cindex.workspace.checkout import Workspace

_FILES_PER_TASK = 200
_MAX_FILE_BYTES = 2**24  # Larger files hold generated tables.


class _Job(NamedTuple):
    path: str
    state: str
    reason: UnindexedReason
    file: FileID | None
    """Given if only the file's skipped branches are wanted."""


def update_unindexed_code(
    context: Context, store: Store, sources_and_headers: Iterable[str]
) -> None:
    """Workers read the index too, so the caller must have committed its parses."""
    old_states = unindexed_code.unindexed_states(store)
    every = _all_jobs(store, sources_and_headers)
    jobs = [job for job in every if old_states.pop(job.path, None) != job.state]
    for path in old_states:
        unindexed_code.remove_unindexed_names(store, path)

    def record(batch: list[_Job], results: list[str] | WorkerFailure) -> None:
        if isinstance(results, WorkerFailure):  # Without these rows, queries would omit warnings.
            results = [_names_in(store, job) for job in batch]
        for job, names in zip(batch, results, strict=True):
            unindexed_code.set_unindexed_names(store, job.path, job.state, job.reason, names)

    if len(jobs) <= _FILES_PER_TASK:  # Starting a worker would take longer.
        record(jobs, [_names_in(store, job) for job in jobs])
    else:
        batches = [jobs[n : n + _FILES_PER_TASK] for n in range(0, len(jobs), _FILES_PER_TASK)]
        scan = partial(_scan_all, store.workspace)
        context.pool.run_all((partial(scan, each), partial(record, each)) for each in batches)


def _all_jobs(store: Store, sources_and_headers: Iterable[str]) -> Iterator[_Job]:
    workspace = store.workspace
    indexed = {f.path: f for f in all_files(store) if f.digest and workspace.contains(f.path)}
    variants = defaultdict(list)
    for _, file, facts_digest in all_variants(store, with_implicit=False):
        variants[file].append(facts_digest)
    with_errors = _files_with_errors(store)
    for path in {*indexed, *sources_and_headers}:
        stored = indexed.get(path)
        reason: UnindexedReason = (
            "errors" if path in with_errors else "branch" if stored else "file"
        )
        content = (stored.digest, variants[stored.id]) if stored else file_stamp(path)
        state = digest(ascii((reason, content)).encode())
        yield _Job(path, state, reason, stored.id if stored and reason == "branch" else None)


def _scan_all(workspace: Workspace, jobs: list[_Job]) -> list[str]:
    with Store.reading(workspace) as store:
        return [_names_in(store, job) for job in jobs]


def _names_in(store: Store, job: _Job) -> str:
    """The names in a file's unindexed code, sorted and joined by spaces."""
    # A link's target is scanned under its own name.
    is_scanned = not os.path.islink(job.path) and _size(job.path) <= _MAX_FILE_BYTES
    text = read_source(job.path) if is_scanned else ""
    if job.file:
        pieces = _skipped_code(text, unindexed_code.lines_with_facts(store, job.file))
    else:
        pieces = (piece for piece, _, _ in _code_with_directives(text))
    return " ".join(sorted(filter(str.isidentifier, identifiers_in(" ".join(pieces)))))


def _files_with_errors(store: Store) -> set[str]:
    """The sources of the units with errors, and the headers in which the errors are."""
    errors, paths = errors_by_parse(store), set[str]()
    for unit in failed_or_retried_units(store).values():
        if unit.parse in errors and not unit.key.is_device:
            paths.update([unit.key.path], (error.path for error in errors[unit.parse]))
    return paths


def _code_with_directives(text: str) -> Iterator[tuple[str, str, int]]:
    """The pieces of code and the bodies of macros, each with the keyword and line of the directive
    that follows it, if one does."""
    for code, directive, _ in split_code(text):
        if directive is None:
            yield code, "", 0
        else:
            body = directive.argument if directive.keyword == "define" else ""
            yield f"{code} {body}", directive.keyword, directive.line


def _skipped_code(text: str, lines_with_facts: Sequence[int]) -> Iterator[str]:
    branches: list[tuple[int, list[str]]] = [(0, [])]  # The first line and the code of each.
    for piece, keyword, line in _code_with_directives(text):
        branches[-1][1].append(piece)
        if keyword.startswith(("el", "endif")) and len(branches) > 1:
            start, pieces = branches.pop()
            if bisect_right(lines_with_facts, start) == bisect_right(lines_with_facts, line - 1):
                yield from pieces
        if keyword in IF_KEYWORDS or keyword.startswith("el"):
            branches.append((line, []))


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else _MAX_FILE_BYTES + 1

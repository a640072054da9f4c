"""Lists what the last build could not parse, without running anything."""

from collections import defaultdict
from typing import NamedTuple

from cindex.api.snapshot import Snapshot
from cindex.model.facts import ParseError
from cindex.services.check.failures import stored_failures


class FailureCause(NamedTuple):
    cause: str
    files: list[str]
    example: ParseError | None


def failure_causes(snapshot: Snapshot) -> list[FailureCause]:
    """The most common cause first. Unlike `cindex check`, this asks git for no fixes."""
    by_cause = defaultdict(list)
    for failure in stored_failures(snapshot.store):
        by_cause[failure.cause(failure.root_error)].append(failure)
    causes = (
        FailureCause(cause, [each.file for each in failures], failures[0].root_error)
        for cause, failures in by_cause.items()
    )
    return sorted(causes, key=lambda each: (-len(each.files), each.cause))

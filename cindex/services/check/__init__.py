"""`cindex check`: finds the files that do not parse (`failures`), groups them by cause, and
suggests a fix for each group (`fixes`)."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from cindex.model.facts import ParseError
from cindex.services.check.failures import Failure
from cindex.services.check.fixes import FixAdviser
from cindex.workspace.checkout import Workspace

# The parts of a message that differ between units with the same fault.
_VARYING_PARTS = re.compile(r" \(aka '[^']*'\)|; did you mean .*| with <angled> include.*")


@dataclass(frozen=True)
class FailureGroup:
    cause: str
    fix: str
    files: list[str]
    example: ParseError | None
    is_inferred: bool
    """The build does not list these sources, so their errors do not affect the exit status."""


def group_by_cause(workspace: Workspace, failures: Iterable[Failure]) -> list[FailureGroup]:
    """The groups of sources that the build lists come first. Larger groups precede smaller."""
    members: dict[tuple[bool, str], list[Failure]] = defaultdict(list)
    for failure in failures:
        members[failure.is_inferred, _cause(failure)].append(failure)
    adviser = FixAdviser(workspace)
    groups = []
    for (is_inferred, cause), similar in members.items():
        example = _root_error(similar[0])
        files = [failure.file for failure in similar]
        fix = adviser.suggest(similar[0], example)
        groups.append(FailureGroup(cause, fix, files, example, is_inferred))
    return sorted(groups, key=lambda group: (group.is_inferred, -len(group.files), group.cause))


def _root_error(failure: Failure) -> ParseError | None:
    """The first missing header, which tends to cause the other errors, or else the first error."""
    missing = (error for error in failure.errors if error.is_missing_file)
    return next(missing, next(iter(failure.errors), None))


def _cause(failure: Failure) -> str:
    error = _root_error(failure)
    if error is None:
        return f"the source is {'empty' if os.path.exists(failure.file) else 'absent'}"
    message = _VARYING_PARTS.sub("", error.message)
    return re.sub(r"^'(.*)' file not found$", r"`\1` not found", message)

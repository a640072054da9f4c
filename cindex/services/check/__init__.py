"""What doesn't parse, grouped by cause, with what to do about each."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from cindex.model.facts import ParseError
from cindex.services.check.failures import Failure
from cindex.services.check.fixes import Adviser
from cindex.workspace.checkout import Workspace

# The same fault is reported with other details from unit to unit.
_DETAILS = re.compile(r" \(aka '[^']*'\)|; did you mean .*| with <angled> include.*")


@dataclass(frozen=True)
class FailureGroup:
    cause: str
    fix: str
    files: list[str]
    example: ParseError | None
    is_inferred: bool
    """The build doesn't list these sources, so their errors fail nothing."""


def group_by_cause(workspace: Workspace, failures: Iterable[Failure]) -> list[FailureGroup]:
    """The build's own units first, and of those the largest group first."""
    members: dict[tuple[bool, str], list[Failure]] = defaultdict(list)
    for failure in failures:
        members[failure.is_inferred, _cause(failure)].append(failure)
    adviser = Adviser(workspace)
    groups = []
    for (is_inferred, cause), alike in members.items():
        example = _root_error(alike[0])
        files = [failure.file for failure in alike]
        groups.append(
            FailureGroup(cause, adviser.fix(alike[0], example), files, example, is_inferred)
        )
    return sorted(groups, key=lambda group: (group.is_inferred, -len(group.files), group.cause))


def _root_error(failure: Failure) -> ParseError | None:
    """Parsing goes on past a missing header, and most other errors then follow from it."""
    missing = (error for error in failure.errors if error.is_missing_file)
    return next(missing, next(iter(failure.errors), None))


def _cause(failure: Failure) -> str:
    error = _root_error(failure)
    if error is None:
        return f"the source is {'empty' if os.path.exists(failure.file) else 'absent'}"
    return re.sub(r"^'(.*)' file not found$", r"`\1` not found", _DETAILS.sub("", error.message))

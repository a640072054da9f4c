"""`cindex check`: finds the files that do not parse (`failures`), groups them by cause, and
suggests a fix for each group (`fixes`). For CI, `diagnostics` places each error in the repository,
and `sarif` and `workflow_commands` format the result."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from cindex.model.facts import ParseError
from cindex.services.check.failures import Failure
from cindex.services.check.fixes import FixAdviser
from cindex.workspace.checkout import Workspace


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
        members[failure.is_inferred, failure.cause(failure.root_error)].append(failure)
    adviser = FixAdviser(workspace)
    groups = []
    for (is_inferred, cause), similar in members.items():
        example = similar[0].root_error
        files = [failure.file for failure in similar]
        fix = adviser.suggest(similar[0], example)
        groups.append(FailureGroup(cause, fix, files, example, is_inferred))
    return sorted(groups, key=lambda group: (group.is_inferred, -len(group.files), group.cause))

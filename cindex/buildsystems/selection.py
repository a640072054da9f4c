"""Tries the checkout's build systems in turn, and says which one supplied the commands."""

import shlex

from cindex.base.errors import CindexError
from cindex.buildsystems.detection import (
    Candidate,
    candidates_in,
    find_candidates,
    first_candidate,
    load_build_system,
)
from cindex.buildsystems.last_choice import BuildSystemChoice, read_choice, save_choice
from cindex.buildsystems.protocol import BuildSystemUnusable, NothingToCompile
from cindex.context import Context
from cindex.deps import DependencyManager
from cindex.model.commands import BuildCommands
from cindex.workspace.checkout import Workspace

# If the first has never worked in a checkout, the second is tried. Projects that offer both are
# often moving from one to the other.
_REPLACEMENTS = {"meson": "autotools"}


def read_build(context: Context) -> BuildCommands:
    """The commands of the first build system that is installed and compiles something."""
    root, settings = context.workspace.root, context.settings
    previous = read_choice(context.workspace)
    failures: dict[Candidate, CindexError] = {}
    for candidate in find_candidates(root, settings):
        replacement = _replacement_for(context, candidate)
        if replacement and previous == _choice_of(context.workspace, replacement):
            continue  # It has failed before.
        try:
            return _read_commands(context, candidate, failures)
        except CindexError as failure:
            has_worked = previous == _choice_of(context.workspace, candidate)
            if not isinstance(failure, BuildSystemUnusable) and (has_worked or not replacement):
                _warn_of_failures(context, failures, includes_idle=False)
                raise
            failures[candidate] = failure
    # A Python package often keeps sources that it compiles at run time, or with its own scripts.
    is_package = any(candidate.name == "python" for candidate in failures)
    if not failures or (is_package and not settings.build_system):
        return _read_commands(context, Candidate("none", root), failures)
    raise min(failures.values(), key=lambda failure: isinstance(failure, NothingToCompile))


def discover_dependencies(context: Context, list_only: bool) -> DependencyManager:
    candidate = first_candidate(context.workspace.root, context.settings)
    build_system = load_build_system(candidate.name)
    return build_system.discover_dependencies(candidate.apply_to(context), list_only)


def _read_commands(
    context: Context, candidate: Candidate, failures: dict[Candidate, CindexError]
) -> BuildCommands:
    workspace, report = context.workspace, context.report
    choice = _choice_of(workspace, candidate)
    others = [each for each in _alternatives(context, candidate) if each not in failures]
    advice = _advice_on_alternatives(workspace, others)
    try:
        commands = load_build_system(candidate.name).read_commands(candidate.apply_to(context))
    except CindexError as error:
        if not isinstance(error, BuildSystemUnusable) and not _replacement_for(context, candidate):
            error.next_step = f"{error.next_step}\n{advice}".strip()
        raise
    _warn_of_failures(context, failures, includes_idle=candidate.name == "none")
    is_obvious = not (others or failures) and candidate.directory == workspace.root
    is_new = choice != read_choice(workspace)
    if is_new and candidate.build_file and not is_obvious:
        report.say(f"The commands come from {choice.build_file}. {advice}".strip())
    save_choice(workspace, choice)
    return commands


def _warn_of_failures(
    context: Context, failures: dict[Candidate, CindexError], includes_idle: bool
) -> None:
    """A build file that merely compiles nothing is named only with `includes_idle`."""
    for candidate, failure in failures.items():
        if includes_idle or not isinstance(failure, NothingToCompile):
            name = _build_file(context.workspace, candidate)
            context.report.warn(f"{name} was not used. {failure}")


def _alternatives(context: Context, chosen: Candidate) -> list[Candidate]:
    """The other build systems beside the chosen one, unless the user has made the choice."""
    if context.settings.build_system or not chosen.build_file:
        return []
    others = [each for each in candidates_in(chosen.directory) if each != chosen]
    return [each for each in others if each.build_file != "pyproject.toml"]  # Often for linters.


def _replacement_for(context: Context, candidate: Candidate) -> Candidate | None:
    name = _REPLACEMENTS.get(candidate.name)
    return next((each for each in _alternatives(context, candidate) if each.name == name), None)


def _choice_of(workspace: Workspace, candidate: Candidate) -> BuildSystemChoice:
    return BuildSystemChoice(candidate.name, _build_file(workspace, candidate))


def _advice_on_alternatives(workspace: Workspace, others: list[Candidate]) -> str:
    uses = [f"{_build_file(workspace, each)}, give --build-system {each.name}" for each in others]
    return f"To use {'; for '.join(uses)}." if uses else ""


def _build_file(workspace: Workspace, candidate: Candidate) -> str:
    return shlex.quote(workspace.relative(str(candidate.directory / candidate.build_file)))

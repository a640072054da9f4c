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


def read_build(context: Context) -> BuildCommands:
    """The commands of the first build system that is installed and compiles something."""
    root, settings = context.workspace.root, context.settings
    failures: dict[Candidate, BuildSystemUnusable] = {}
    for candidate in find_candidates(root, settings):
        try:
            return _read_commands(context, candidate, failures)
        except BuildSystemUnusable as failure:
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
    context: Context, candidate: Candidate, failures: dict[Candidate, BuildSystemUnusable]
) -> BuildCommands:
    workspace, report = context.workspace, context.report
    choice = BuildSystemChoice(candidate.name, _build_file(workspace, candidate))
    others = [each for each in _alternatives(context, candidate) if each not in failures]
    advice = _advice_on_alternatives(workspace, others)
    try:
        commands = load_build_system(candidate.name).read_commands(candidate.apply_to(context))
    except CindexError as error:
        if not isinstance(error, BuildSystemUnusable):
            error.next_step = f"{error.next_step}\n{advice}".strip()
        raise
    for failed, failure in failures.items():
        if candidate.name == "none" or not isinstance(failure, NothingToCompile):
            report.warn(f"{_build_file(workspace, failed)} was not used. {failure}")
    is_obvious = not (others or failures) and candidate.directory == workspace.root
    is_new = choice != read_choice(workspace)
    if is_new and candidate.build_file and not is_obvious:
        report.say(f"The commands come from {choice.build_file}. {advice}".strip())
    save_choice(workspace, choice)
    return commands


def _alternatives(context: Context, chosen: Candidate) -> list[Candidate]:
    """The other build systems beside the chosen one, unless the user has made the choice."""
    if context.settings.build_system or not chosen.build_file:
        return []
    others = [each for each in candidates_in(chosen.directory) if each != chosen]
    return [each for each in others if each.build_file != "pyproject.toml"]  # Often for linters.


def _advice_on_alternatives(workspace: Workspace, others: list[Candidate]) -> str:
    uses = [f"{_build_file(workspace, each)}, give --build-system {each.name}" for each in others]
    return f"To use {'; for '.join(uses)}." if uses else ""


def _build_file(workspace: Workspace, candidate: Candidate) -> str:
    return shlex.quote(workspace.relative(str(candidate.directory / candidate.build_file)))

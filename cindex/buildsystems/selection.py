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

# A project that offers both Meson and Autotools is often moving from one to the other. So if Meson
# has never worked in a checkout, Autotools is tried.
_FALLBACKS = {"meson": "autotools"}
_GUESS_INSTEAD = "To let cindex guess the flags instead, give --build-system none."


def read_build(context: Context) -> BuildCommands:
    """The commands of the first build system that is installed and compiles something."""
    root, settings = context.workspace.root, context.settings
    previous = read_choice(context.workspace)
    failures: dict[Candidate, CindexError] = {}
    for candidate in find_candidates(root, settings):
        fallback = _fallback_for(context, candidate)
        if fallback and previous == _choice_of(context.workspace, fallback):
            continue  # It has failed before.
        try:
            return _read_commands(context, candidate, failures)
        except CindexError as failure:
            has_worked = previous == _choice_of(context.workspace, candidate)
            may_go_on = fallback or _is_own_guess(context, candidate)
            if not isinstance(failure, BuildSystemUnusable) and (has_worked or not may_go_on):
                _warn_of_failures(context, failures, is_guessing=False)
                raise
            failures[candidate] = failure
    # A Python package often keeps sources that it compiles at run time, or with its own scripts.
    is_package = any(candidate.name == "python" for candidate in failures)
    has_root_file = not all(_is_own_guess(context, candidate) for candidate in failures)
    if not has_root_file or (is_package and not settings.build_system):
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
        if not isinstance(error, BuildSystemUnusable) and not _fallback_for(context, candidate):
            if candidate.name in ("meson", "autotools") or candidate.build_file == "configure":
                advice = f"{advice} {_GUESS_INSTEAD}".strip()
            error.next_step = f"{error.next_step}\n{advice}".strip()
        raise
    _warn_of_failures(context, failures, is_guessing=candidate.name == "none")
    is_obvious = not (others or failures) and candidate.directory == workspace.root
    is_new = choice != read_choice(workspace)
    if is_new and candidate.build_file and not is_obvious:
        report.say(f"The commands come from {choice.build_file}. {advice}".strip())
    save_choice(workspace, choice)
    return commands


def _warn_of_failures(
    context: Context, failures: dict[Candidate, CindexError], is_guessing: bool
) -> None:
    """A build file that merely compiles nothing is named only if the flags are then guessed."""
    for candidate, failure in failures.items():
        if is_guessing or not isinstance(failure, NothingToCompile):
            name = _build_file(context.workspace, candidate)
            context.report.warn(f"{name} was not used. {failure}")


def _is_own_guess(context: Context, candidate: Candidate) -> bool:
    """Whether cindex, and not the user, took a subdirectory for the checkout's build."""
    settings = context.settings
    is_given = settings.source_dir or settings.build_system
    return candidate.directory != context.workspace.root and not is_given


def _alternatives(context: Context, chosen: Candidate) -> list[Candidate]:
    """The other build systems beside the chosen one, unless the user has made the choice."""
    if context.settings.build_system or not chosen.build_file:
        return []
    others = [each for each in candidates_in(chosen.directory) if each != chosen]
    return [each for each in others if each.build_file != "pyproject.toml"]  # It runs the others.


def _fallback_for(context: Context, candidate: Candidate) -> Candidate | None:
    name = _FALLBACKS.get(candidate.name)
    return next((each for each in _alternatives(context, candidate) if each.name == name), None)


def _choice_of(workspace: Workspace, candidate: Candidate) -> BuildSystemChoice:
    return BuildSystemChoice(candidate.name, _build_file(workspace, candidate))


def _advice_on_alternatives(workspace: Workspace, others: list[Candidate]) -> str:
    uses = [f"{_build_file(workspace, each)}, give --build-system {each.name}" for each in others]
    return f"To use {'; for '.join(uses)}." if uses else ""


def _build_file(workspace: Workspace, candidate: Candidate) -> str:
    return shlex.quote(workspace.relative(str(candidate.directory / candidate.build_file)))

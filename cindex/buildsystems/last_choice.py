"""Records which build system the last build used, for the commands that only read."""

import msgspec

from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.workspace.checkout import Workspace

_FILE_NAME = "build-system"


class BuildSystemChoice(msgspec.Struct):
    name: str
    build_file: str


def read_choice(workspace: Workspace) -> BuildSystemChoice | None:
    return read_cache_file(workspace.configuration_state / _FILE_NAME, BuildSystemChoice)


def save_choice(workspace: Workspace, choice: BuildSystemChoice) -> None:
    write_cache_file(workspace.configuration_state / _FILE_NAME, choice)


def forget_choice(workspace: Workspace) -> None:
    (workspace.configuration_state / _FILE_NAME).unlink(missing_ok=True)


def last_build_system(workspace: Workspace) -> str | None:
    """The build system's name. "none" means that cindex guessed the flags."""
    choice = read_choice(workspace)
    return choice.name if choice else None

"""The user's cmake and ninja, or else the wheels that were installed with cindex."""

from importlib.util import find_spec
from pathlib import Path

from cindex.errors import CindexError
from cindex.hosts import Host

_OTHER_NAMES = {"cmake": "cmake3", "ninja": "ninja-build"}


def find_program(host: Host, name: str) -> str:
    """The path of `cmake` or `ninja`."""
    found = host.which(name) or host.which(_OTHER_NAMES[name])
    found = found or next(filter(host.exists, _in_wheels(name)), None)
    if not found:
        raise CindexError(
            f"There is no {name} on PATH, and cindex's own copy is missing.",
            f"Install {name}, or install cindex again.",
        )
    return found


def _in_wheels(name: str) -> list[str]:
    import sysconfig  # Slow to import, and most users have their own programs.

    package = find_spec(name)
    packages = (package and package.submodule_search_locations) or ()
    folders = [Path(each, "data/bin") for each in packages]
    folders.append(Path(sysconfig.get_path("scripts")))
    folders.append(Path(sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))))
    return [str(folder / name) for folder in folders]

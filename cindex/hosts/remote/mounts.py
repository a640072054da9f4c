"""Finding a directory of ours on the far side, and the user whose files there are ours here.

Nothing is taken on trust: a mount's source may name a directory of another machine, and a rootless
engine shifts user ids. So a file is made on one side, and looked at from the other.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from posixpath import basename, normpath
from shlex import join, quote

from cindex.base.errors import CindexError
from cindex.base.files import is_within
from cindex.base.report import Reporter
from cindex.hosts.remote.connection import Connection

# A line of mountinfo: the directory that is mounted, where, and its file system.
_MOUNT = re.compile(r"^(?:[^ \n]+ ){3}([^ \n]+) ([^ \n]+) .*? - (.*)", re.MULTILINE)
# File systems that show another machine's directory, and don't say which.
_LENT = re.compile(r"virtiofs|9p|vboxsf|fakeowner|fuse\.(sshfs|grpcfuse)")


def names_for(directory: str, directories: Mapping[str, str | None]) -> list[str]:
    """What a map says that a directory of ours is called over there, the closest match first."""
    holding = [
        (here, there) for there, here in directories.items() if here and is_within(directory, here)
    ]
    holding.sort(key=lambda pair: -len(pair[0]))
    return [normpath(f"{there}/{os.path.relpath(directory, here)}") for here, there in holding]


def likely_names(connection: Connection, directory: str) -> list[str]:
    """From the engine's list of mounts, then the kernel's, and last the directory's own name."""
    names = names_for(directory, connection.transport.mounts)
    ancestors = [str(each) for each in (Path(directory), *Path(directory).parents)]
    for *paths, kind in _MOUNT.findall(connection.run("cat /proc/self/mountinfo").output):
        source, point = map(_unescaped, paths)
        for each in ancestors:
            if _LENT.match(kind) or basename(each) == basename(source) != "":
                names += names_for(directory, {point: each})
    return list(dict.fromkeys([*names, directory]))


def find(connection: Connection, directory: Path, inside: Path, names: Sequence[str]) -> str | None:
    """The real path of the first of `names` that is `directory`; a writable one if there is any."""
    with _token_in(inside) as token:
        seen = quote(str(token.relative_to(directory)))
        script = f"""for test in -w -d; do for name in {join(names)}; do
            [ -e "$name"/{seen} ] && [ $test "$name" ] && cd "$name" && pwd -P && exit
        done; done"""
        return connection.run(script).output.removesuffix("\n") or None


def act_as_user(connection: Connection, here: Path, there: str, report: Reporter) -> None:
    """Have what the far side makes in a shared directory belong to whoever runs us."""
    with _token_in(here) as token:
        far_token, made = quote(f"{there}/{token.name}"), token.with_suffix(".made")

        def owner_of_new_files() -> int | None:
            connection.run(f": > {far_token}.made")
            owner = made.stat().st_uid if made.exists() else None
            made.unlink(missing_ok=True)
            return owner

        user, owner = token.stat().st_uid, owner_of_new_files()
        if owner != user and connection.become(
            connection.run(f"stat -c %u:%g {far_token}").output.strip()
        ):
            owner = owner_of_new_files()
    place = connection.transport.place
    if owner is None:
        raise CindexError(
            f"The checkout cannot be written to {place}.",
            "Mount it without `ro`, and for a user who may write to it.",
        )
    if owner != user:
        report.warn(f"files made {place} will belong to user {owner}, and not to you")


@contextmanager
def _token_in(directory: Path) -> Iterator[Path]:
    directory.mkdir(parents=True, exist_ok=True)
    token = directory / f"token-{os.urandom(8).hex()}"
    token.touch()
    try:
        yield token
    finally:
        token.unlink()


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)

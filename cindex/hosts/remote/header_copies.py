"""Copies of the headers that only the far side has, laid out as they are over there.

Checkouts that use one image share them. A file's size and time tell whether its copy is current.
"""

import json
import os
import shutil
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path
from posixpath import basename, dirname
from shlex import quote

from cindex.base.errors import CindexError
from cindex.base.files import atomic_replacement, digest, is_within, write_if_changed
from cindex.base.report import Reporter, pluralize
from cindex.hosts.remote.connection import Connection
from cindex.hosts.remote.listing import PRINT_FILES, File, file_at, parse_files, printing

MOST_FILES = 200_000
MOST_BYTES = 4 * 2**30

_SECONDS_TO_LIST = 120
_NO_HEADERS = ("/proc", "/sys", "/dev")
_SUFFIXES = "h|hh|hp|hpp|hxx|h[+][+]|cuh|inc|inl|ipp|tcc|tpp|txx|def|c|cc|cpp|cxx|cu|bc"
# An include directory holds little else. Elsewhere a name without a suffix may be <Eigen/Dense>.
_IS_HEADER = (
    rf"\( -iregex '.*\.({_SUFFIXES})' -o ! -name '*.*' ! -perm /111 -perm -004"
    r" -o -path '*/include/*' ! -regex '.*\.(a|o|so|so\.[0-9.]*|gch|pch|pyc)' \) -size -32M"
)


class Copies:
    def __init__(self, connection: Connection, system: Path, owner: str, report: Reporter) -> None:
        self._connection = connection
        self._report = report
        self._root = f"{system}/root"
        # Containers of one image differ in what was installed since, so each removes only its own.
        self._lists = system / "lists" / digest(os.fsencode(owner))
        self._whole_directories: list[str] = []
        self._looked_into: set[tuple[str, str]] = set()

    def resolve(self, path: str) -> tuple[str, str]:
        """What is at a path (d, f or nothing), and the path with no links among its directories."""
        script = f"""path={quote(path)}
        if [ -f "$path" ]; then printf f; path={quote(dirname(path))}
        elif [ -d "$path" ]; then printf d; else printf -; fi
        readlink -m -- "$path" """
        answer = self._connection.run(script).output
        kind, real = answer[:1].strip("-"), os.path.normpath(answer[1:-1] or path)
        return kind, os.path.join(real, basename(path)) if kind == "f" else real

    def place_of(self, real: str) -> str:
        return os.path.normpath(self._root + real)

    def refresh(self, kind: str, real: str) -> None:
        """A file comes with the headers beside it, which it may include."""
        directory, name = os.path.split(real) if kind == "f" else (real, "")
        is_done = any(is_within(directory, each) for each in self._whole_directories)
        if (is_done and not name) or (directory, name) in self._looked_into:
            return
        self._looked_into.add((directory, name))
        if real == "/" or any(is_within(directory, each) for each in _NO_HEADERS):
            return
        files = self._list(directory, name) if kind else {}
        if files is None:
            return
        # First, as a name may have turned from a header's into a directory's.
        self._remove_all_but(real, kind, [self.place_of(f"{directory}/{path}") for path in files])
        if kind:
            os.makedirs(self.place_of(directory), exist_ok=True)
        stale = {
            path: file
            for path, file in files.items()
            if not file.is_like(file_at(self.place_of(f"{directory}/{path}")))
        }
        if stale:
            source = f"{directory} {self._connection.transport.place}"
            self._report.say(f"Copying {pluralize(len(stale), 'header')} from {source}")
            self._copy(directory, stale)
        if kind == "d":
            self._whole_directories.append(directory)

    def _list(self, directory: str, name: str) -> dict[str, File] | None:
        """None for a directory that is too large."""
        start = f"find -L {quote(directory)} -mindepth 1 {'-maxdepth 1' * bool(name)}"
        named = f"-samefile {quote(f'{directory}/{name}')} -o" if name else ""
        tests = rf"-type d -name '.*' -prune -o -type f -readable \( {named} {_IS_HEADER} \)"
        script = f"exec {start} -regextype posix-extended {tests} {PRINT_FILES} 2>/dev/null"
        listed = self._connection.run(script, _SECONDS_TO_LIST)
        files = parse_files(listed.output)
        size = sum(each.size for each in files.values())
        if listed.status <= 1 and len(files) <= MOST_FILES and size <= MOST_BYTES:
            return files  # find exits with 1 after a loop of links, or a directory it may not read.
        self._report.warn(
            f"{directory} {self._connection.transport.place} holds too much to copy. "
            "Mount it, or copy it yourself and add --map THERE=HERE"
        )
        return None

    def _copy(self, directory: str, files: dict[str, File]) -> None:
        pack = "tar -c -f - --dereference --hard-dereference --ignore-failed-read --null -T -"
        with tempfile.TemporaryFile(dir=self._root) as archive:
            script = f"cd {quote(directory)} && {printing(files)} | {pack}"
            status = self._connection.stream(script, archive.write)
            if status > 1:  # 1 is for a file that changed meanwhile, which the next build sees.
                raise CindexError(
                    f"Cannot copy {directory}: tar exited with {status}.",
                    f"Install GNU tar {self._connection.transport.place}.",
                )
            archive.seek(0)
            with tarfile.open(fileobj=archive) as members:
                for member in members:
                    path = member.name.removeprefix("./")
                    if path in files and member.isfile():
                        content = members.extractfile(member)
                        assert content
                        self._store(f"{directory}/{path}", content.read(), files[path].modified)

    def _store(self, path: str, content: bytes, modified: int) -> None:
        copy = Path(self.place_of(path))
        if copy.is_dir():
            shutil.rmtree(copy)
        with atomic_replacement(copy) as temporary:
            temporary.write_bytes(content)
            temporary.chmod(0o444)  # An edit here would change nothing over there.
            os.utime(temporary, ns=(modified, modified))

    def _remove_all_but(self, real: str, kind: str, copies: list[str]) -> None:
        # Of a file that is gone, the headers beside it were not listed, and may well be there.
        listed = self.place_of(dirname(real) if kind == "f" else real)
        record = self._lists / f"1-{digest(os.fsencode(real))}.json"
        with suppress(OSError, ValueError):
            for gone in set(json.loads(record.read_bytes())) - set(copies):
                if is_within(gone, listed) and os.path.isfile(gone):
                    os.unlink(gone)
        write_if_changed(record, json.dumps(sorted(copies)).encode())

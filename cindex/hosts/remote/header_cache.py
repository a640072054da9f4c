"""Keeps local copies of the headers that only the remote host has, in the remote directory layout.

Checkouts that use the same image or machine share the copies. A copy is current if its size and
modification time match those of the remote file.
"""

import os
import re
import shutil
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path
from posixpath import basename, dirname
from shlex import quote
from typing import NamedTuple

from cindex.base.errors import CindexError
from cindex.base.files import atomic_replacement, digest, is_within, write_if_changed
from cindex.base.report import Reporter, pluralize
from cindex.base.state_files import dump_json, read_json
from cindex.hosts.remote.connection import RemoteConnection
from cindex.hosts.remote.file_listing import (
    FIND_PRINTF,
    ListedFile,
    parse_listing,
    print0_command,
    stat_local_file,
)
from cindex.scan.suffixes import HEADER_SUFFIXES, SOURCE_SUFFIXES

MAX_FILES = 200_000
MAX_BYTES = 4 * 2**30

_LIST_TIMEOUT_SECONDS = 120
_MANIFEST_VERSION = 1
_VIRTUAL_DIRECTORIES = ("/proc", "/sys", "/dev")
# Headers also include sources and .def tables, and clang needs CUDA's libdevice, a .bc file.
_SUFFIX_PATTERN = "|".join(map(re.escape, (*HEADER_SUFFIXES, *SOURCE_SUFFIXES, ".def", ".bc")))
# The `find` test for a header. It accepts a known suffix; a public, non-executable file without a
# suffix, such as <Eigen/Dense>; and any file in an include directory that is not compiler output.
_FIND_HEADER = (
    rf"\( -iregex '.*({_SUFFIX_PATTERN})' -o ! -name '*.*' ! -perm /111 -perm -004"
    r" -o -path '*/include/*' ! -regex '.*\.(a|o|so|so\.[0-9.]*|gch|pch|pyc)' \) -size -32M"
)


class RemotePath(NamedTuple):
    path: str
    """The path with the symbolic links in its directories resolved."""
    kind: str
    """The letter "f" for a file, "d" for a directory, or "" if the path is absent."""


class HeaderCache:
    def __init__(
        self, connection: RemoteConnection, directory: Path, host_key: str, report: Reporter
    ) -> None:
        self._connection = connection
        self._where = connection.transport.location_phrase
        self._report = report
        self._root = f"{directory}/root"
        # Containers of one image share the copies, but can have different packages installed. So
        # each host has manifests of the files it supplied, and deletes only files listed in them.
        self._manifests = directory / "lists" / digest(os.fsencode(host_key))
        self._refreshed_trees: list[str] = []
        self._refreshed_paths: set[str] = set()

    def resolve(self, path: str) -> RemotePath:
        script = f"""path={quote(path)}
        if [ -f "$path" ]; then printf f; path={quote(dirname(path))}
        elif [ -d "$path" ]; then printf d; else printf -; fi
        readlink -m -- "$path" """
        output = self._connection.run(script).output  # One letter, a path, and a newline.
        kind = output[:1].strip("-")
        real = os.path.normpath(output[1:-1] or path)
        return RemotePath(os.path.join(real, basename(path)) if kind == "f" else real, kind)

    def local_path(self, remote_path: str) -> str:
        return os.path.normpath(self._root + remote_path)

    def refresh(self, remote: RemotePath) -> None:
        """Update the copy of a directory tree, or of a file and the siblings it may include."""
        directory, name = os.path.split(remote.path) if remote.kind == "f" else (remote.path, "")
        is_covered = not name and any(is_within(directory, tree) for tree in self._refreshed_trees)
        if is_covered or remote.path in self._refreshed_paths:
            return
        self._refreshed_paths.add(remote.path)
        if remote.path == "/" or any(is_within(directory, each) for each in _VIRTUAL_DIRECTORIES):
            return
        headers = self._list_headers(directory, name) if remote.kind else {}
        if headers is None:
            return
        copies = {path: self.local_path(f"{directory}/{path}") for path in headers}
        # Delete first, because a header may have been replaced by a directory of the same name.
        self._delete_obsolete(remote.path, directory, set(copies.values()))
        if remote.kind:
            os.makedirs(self.local_path(directory), exist_ok=True)
        stale = {p: f for p, f in headers.items() if not f.matches(stat_local_file(copies[p]))}
        if stale:
            count = pluralize(len(stale), "header")
            self._report.say(f"Copying {count} from {directory} {self._where}")
            self._download(directory, stale)
        if remote.kind == "d":
            self._refreshed_trees.append(directory)

    def _list_headers(self, directory: str, name: str) -> dict[str, ListedFile] | None:
        """List the whole tree, or the file `name` and its siblings. None if there is too much."""
        depth = "-maxdepth 1" if name else ""
        named = f"-samefile {quote(f'{directory}/{name}')} -o" if name else ""
        find = f"find -L {quote(directory)} -mindepth 1 {depth} -regextype posix-extended"
        tests = rf"-type d -name '.*' -prune -o -type f -readable \( {named} {_FIND_HEADER} \)"
        script = f"exec {find} {tests} {FIND_PRINTF} 2>/dev/null"
        result = self._connection.run(script, _LIST_TIMEOUT_SECONDS)
        files = parse_listing(result.output)
        size = sum(file.size for file in files.values())
        # find exits with 1 after a loop of links or an unreadable directory.
        if result.status <= 1 and len(files) <= MAX_FILES and size <= MAX_BYTES:
            return files
        self._report.warn(
            f"{directory} {self._where} holds too much to copy. "
            "Mount it, or copy it yourself and add --map REMOTE=LOCAL"
        )
        return None

    def _download(self, directory: str, files: dict[str, ListedFile]) -> None:
        tar = "tar -c -f - --dereference --hard-dereference --ignore-failed-read --null -T -"
        with tempfile.TemporaryFile(dir=self._root) as buffer:
            script = f"cd {quote(directory)} && {print0_command(files)} | {tar}"
            status = self._connection.stream(script, buffer.write)
            if status > 1:  # 1 means that a file changed meanwhile, which the next build notices.
                raise CindexError(
                    f"Cannot copy {directory}: tar exited with {status}.",
                    f"Install GNU tar {self._where}.",
                )
            buffer.seek(0)
            with tarfile.open(fileobj=buffer) as archive:
                for member in archive:
                    path = member.name.removeprefix("./")
                    if path in files and member.isfile():
                        content = archive.extractfile(member)
                        assert content
                        self._store(f"{directory}/{path}", content.read(), files[path].mtime_ns)

    def _store(self, remote_path: str, content: bytes, mtime_ns: int) -> None:
        copy = Path(self.local_path(remote_path))
        if copy.is_dir():
            shutil.rmtree(copy)
        with atomic_replacement(copy) as temporary:
            temporary.write_bytes(content)
            temporary.chmod(0o444)  # Editing the copy would not change the remote header.
            os.utime(temporary, ns=(mtime_ns, mtime_ns))

    def _delete_obsolete(self, remote_path: str, scanned_path: str, current: set[str]) -> None:
        """Delete the copies in the manifest of `remote_path` that are not `current`, and update it.

        Only copies within `scanned_path` are deleted. When a file has vanished, `scanned_path` is
        that file and not its directory, so the copies of its siblings are kept.
        """
        manifest = self._manifests / f"{_MANIFEST_VERSION}-{digest(os.fsencode(remote_path))}.json"
        with suppress(OSError):
            for copy in set(read_json(manifest, list[str]) or ()) - current:
                if is_within(copy, self.local_path(scanned_path)) and os.path.isfile(copy):
                    os.unlink(copy)
        write_if_changed(manifest, dump_json(sorted(current)))

"""Parsers refuse damaged input with a clear error, and never crash."""

import hashlib
import io
import json
import os
import tarfile
from contextlib import suppress
from types import SimpleNamespace
from unittest import mock

import msgspec
import pytest
from fuzzing import assert_usable, copy_to, fuzz

from cindex.deps import missing, urls
from cindex.deps.cache.pack import read_pack
from cindex.deps.cache.store import DependencyCache
from cindex.deps.cmake_hook import declarations, saved_dependencies
from cindex.deps.git.gitmodules import submodules_of_working_tree
from cindex.deps.git.patches import PatchTracker
from cindex.deps.http.archives import check_archive
from cindex.deps.model import Dependency, FetchError
from cindex.workspace.checkout import Workspace

GITMODULES = """[submodule "a b"]
\tpath = ext/a/
\turl = ../a.git # Note.
[submodule "c"]
\tpath = "ext/c"
\turl = git@host.invalid:c
\tupdate = none
"""
DECLARATIONS = """GIT_REPOSITORY https://host.invalid/a.git GIT_TAG v1 GIT_SUBMODULES x;y
URL https://host.invalid/a%00.tgz?v=1 ftp://b/c URL_HASH SHA256=AB DOWNLOAD_NO_EXTRACT ON
URL file:///a%20b/c.zip URL_MD5 ab DOWNLOAD_DIR /d DOWNLOAD_NAME n.zip
PATCH_COMMAND git clone -b v1 git@host.invalid:b && git reset --hard v2 COMMAND git checkout --
DOWNLOAD https://host.invalid/f%20g f EXPECTED_HASH MD5=ab STATUS s"""
DEPENDENCY = Dependency("CPM", "a", "https://host.invalid/a", "v1", destinations=("/p",))
DISCOVERED = {"version": 1, "dependencies": [msgspec.to_builtins(DEPENDENCY)]}
PATCHES = {"version": 1, "patched": {"@ROOT@": "0"}, "added": {"@ROOT@": ["a"]}}
EMPTY = hashlib.sha256().hexdigest()
PIN = {"url": "https://host.invalid/a", "pin": "v1", "ref": "refs/tags/v1"}
PACKED = [
    {"kind": "file", "key": f"sha256={EMPTY}"},
    {"kind": "wheel", "name": "a-1-py3-none-any.whl"},
    {"kind": "commit", "id": "1" * 40, "tags": {"refs/tags/v1": "2" * 40}, "names": [PIN]},
]
MANIFEST = {"version": 1, "items": [{**item, "sha256": EMPTY} for item in PACKED]}


def as_tar(members, mode="w"):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode=mode) as archive:
        for name, content in members.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def as_pack(manifest, mode="w"):
    return as_tar({"cindex-deps.json": os.fsencode(manifest), "0": b"", "1": b"", "2": b""}, mode)


def read_url(text, file):
    for function in (urls.redact, urls.repository_key, urls.base_name, urls.mirror_paths):
        function(text)
    urls.resolve_relative("../other.git", text)


def read_gitmodules(text, file):
    copy_to(file, ".gitmodules")
    with suppress(FetchError):
        for submodule in submodules_of_working_tree(file.parent):
            assert file.parent in (file.parent / submodule.path).resolve().parents
            assert_usable(
                submodule.name, urls.resolve_relative(submodule.url, "https://host.invalid/r")
            )


def read_declarations(text, file):
    for line in text.replace("\0", "").split("\n"):  # CMake's strings hold no NUL.
        arguments = line.split(" ")
        call = declarations.CMakeCall(arguments)
        source = str(file.parent / "source")
        declared = declarations.parse_declaration("ExternalProject", "a", call, source, file.parent)
        downloaded = declarations.parse_file_download(arguments, source)
        found = [*filter(None, [declared, downloaded])]
        found += declarations.parse_custom_steps("a", call, source)
        for dependency in found:
            assert_usable(*missing.mirror_commands(dependency), *dependency.destinations)
        if declared and not declared.is_git:
            call.with_url(declared.destinations[0])


def read_discovered_file(text, file):
    stored = saved_dependencies.read_declared(file)
    for dependency in {*stored, *saved_dependencies.merge_declared(stored, [], succeeded=True)}:
        assert_usable(*missing.mirror_commands(dependency))


def read_patches(text, file):
    (file.parent / ".git").mkdir(exist_ok=True)
    file.write_bytes(os.fsencode(text.replace("@ROOT@", str(file.parent))))
    context = SimpleNamespace(workspace=Workspace(file.parent), report=mock.Mock())
    tracker = PatchTracker(file, context, lambda directory: False)
    with (
        mock.patch("cindex.deps.git.patches.try_git", return_value="edited"),
        tracker.guard_user_edits(file.parent) as is_allowed,
    ):
        assert not is_allowed


def read_manifest(text, file):
    file.write_bytes(as_pack(text))
    with mock.patch.object(DependencyCache, "add_commit"):
        read_pack(file, DependencyCache(), file.parent)


def read_compressed_pack(text, file):
    with suppress(FetchError):
        check_archive(file)
    with mock.patch.object(DependencyCache, "add_commit"):
        read_pack(file, DependencyCache(), file.parent)


PARSERS = {
    "url": (read_url, "https://me:secret@[::1]:8443/a%20b/c.git?d=e#f"),
    "gitmodules": (read_gitmodules, GITMODULES),
    "declarations": (read_declarations, DECLARATIONS),
    "discovered": (read_discovered_file, json.dumps(DISCOVERED)),
    "patches": (read_patches, json.dumps(PATCHES)),
    "manifest": (read_manifest, json.dumps(MANIFEST)),
    "pack": (read_compressed_pack, os.fsdecode(as_pack(json.dumps(MANIFEST), "w:xz"))),
}


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input_never_crashes_a_parser(name, tmp_path):
    fuzz(*PARSERS[name], tmp_path)

"""Packs, the cache and state files that cindex wrote in format 1 stay readable.

The first release wrote `released/pack.tar` with `cindex deps pack`, and the cache in
`released/cache.tar.gz` with `cindex deps unpack`. Never regenerate these files with a later cindex.
"""

import json
import os
import subprocess
import tarfile
from pathlib import Path

import pytest
from deps.scenario import git, link, states

from cindex.deps.cache.inventory import fill_cache
from cindex.deps.cache.pack import read_pack, write_pack
from cindex.deps.cache.store import DependencyCache
from cindex.deps.cmake_hook.saved_dependencies import read_declared, write_declared
from cindex.deps.model import Dependency

RELEASED = Path(__file__).parent / "released"
URL = "https://example.invalid"
FMT_COMMIT = "3ab29a13f5fb17f2c1b2dc5b14f6ed8680a39cc6"
ARCHIVE_HASH = "sha256=6a45d1bd5992f56623ad63f104e4ea77923614c56a19e89bfdde8cc6fa7d4799"
SHARED = [
    Dependency("FetchContent", "json", f"{URL}/json.git", "v1"),
    Dependency("FetchContent", "packed", f"{URL}/packed.tar.gz", ARCHIVE_HASH, is_git=False),
]
MATCHED_BY_NAME = [
    Dependency("FetchContent", "zlib", f"{URL}/zlib.git", "v1"),
    Dependency("download", "plain.h", f"{URL}/plain.h", "", is_git=False),
]


def git_and_file_items(pack):
    with tarfile.open(pack) as archive:
        items = json.load(archive.extractfile("cindex-deps.json"))["items"]
    return {item["sha256"]: item for item in items if item["kind"] != "wheel"}


@pytest.mark.parametrize(("source", "by_name"), [("pack", "cached"), ("cache", "missing")])
def test_every_released_entry_is_used(scenario, source, by_name):
    """In the released cache, the matches by name belong to another checkout."""
    if source == "pack":
        assert read_pack(RELEASED / "pack.tar", DependencyCache(), scenario.root) == (7, 2)
    else:
        (cache_home := Path(os.environ["XDG_CACHE_HOME"])).mkdir(exist_ok=True)
        subprocess.run(["tar", "-xzf", RELEASED / "cache.tar.gz", "-C", cache_home], check=True)
    link(scenario.root, "fmt", f"{URL}/fmt.git", FMT_COMMIT)
    write_declared(scenario.root / ".cindex/deps/discovered.json", SHARED + MATCHED_BY_NAME)
    assert states(scenario.fetch(offline=True)) == {
        "fmt": "in place",
        **dict.fromkeys(["json", "json/inner", "packed"], "cached"),
        **dict.fromkeys(["zlib", "plain.h"], by_name),
    }
    assert (scenario.root / "fmt/fmt.h").read_text() == "int fmt;\n"
    assert (DependencyCache().wheels / "gadget-1.0-py3-none-any.whl").is_file()


def test_a_new_pack_has_the_released_manifest_format(scenario, tmp_path):
    read_pack(RELEASED / "pack.tar", DependencyCache(), scenario.root)
    link(scenario.root, "fmt", f"{URL}/fmt.git", FMT_COMMIT)
    write_declared(scenario.root / ".cindex/deps/discovered.json", SHARED + MATCHED_BY_NAME)
    write_pack(tmp_path / "new.tar", fill_cache(scenario.fetch(offline=True)))
    assert git_and_file_items(tmp_path / "new.tar") == git_and_file_items(RELEASED / "pack.tar")


def test_the_discovered_file_keeps_its_keys_and_is_private(tmp_path):
    row = {"kind": "CPM", "name": "a", "url": URL, "pin": "v1", "is_git": True, "places": ["/a"]}
    row |= {"other_urls": [], "submodules": None, "section": "", "in_checkout": False}
    stored = {"version": 1, "dependencies": [row]}
    (tmp_path / "old.json").write_text(json.dumps(stored))
    write_declared(tmp_path / "new.json", read_declared(tmp_path / "old.json"))
    assert json.loads((tmp_path / "new.json").read_text()) == stored
    assert (tmp_path / "new.json").stat().st_mode & 0o077 == 0


def test_the_records_of_checkouts_and_patches_keep_their_keys(scenario):
    pin, directory = scenario.add_submodule("a"), scenario.root / "ext/a"
    with scenario.fetch().guard_user_edits(directory):
        (directory / "new.h").touch()
    record = Path(git(directory, "rev-parse", "--absolute-git-dir"), "cindex-placed.json")
    origin = f"{scenario.server.url}/a"
    assert json.loads(record.read_text()) == {"version": 1, "commit": pin, "origin": origin}
    assert json.loads((scenario.root / ".cindex/deps/patched.json").read_text()) == {
        "version": 1,
        "patched": {str(directory): ""},
        "added": {str(directory): ["new.h"]},
    }

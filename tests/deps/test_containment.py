"""Archives and packs stay in their directories, and credentials are never shown or stored."""

import io
import json
import os
import stat
import tarfile
import zipfile
import zlib
from pathlib import Path

import pytest
from deps.scenario import link, states

from cindex.base.errors import CindexError
from cindex.deps import redact
from cindex.deps.cache.pack import read_pack
from cindex.deps.cache.store import DependencyCache
from cindex.deps.http.archives import check_archive
from cindex.deps.model import FetchError

EMPTY = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"


def write_tar(path, members):
    """`a -> b` is a symbolic link, `a => b` a hard link, and a pair is a file with content."""
    with tarfile.open(path, "w") as archive:
        for each in members:
            name, content = (each, b"") if isinstance(each, str) else each
            member = tarfile.TarInfo(name)
            member.size = len(content)
            for arrow, kind in ((" -> ", tarfile.SYMTYPE), (" => ", tarfile.LNKTYPE)):
                if arrow in name:
                    member.type, (member.name, member.linkname) = kind, name.split(arrow)
            archive.addfile(member, io.BytesIO(content))
    return path


@pytest.mark.parametrize(
    "members",
    [
        ["../out"],
        ["top/../../out"],
        ["/out"],
        ["..\\out"],
        ["top/l -> ../..", "top/l/out"],
        ["./l -> ..", "L/out"],
        ["l -> ../out", "l"],
        ["h => ../out"],
        ["l -> ..", "h => l/out"],
    ],
)
def test_an_archive_that_leaves_its_directory_is_refused(tmp_path, members):
    with pytest.raises(FetchError, match="outside its directory"):
        check_archive(write_tar(tmp_path / "a.tar", members))


def test_a_zip_file_that_leaves_its_directory_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        link = zipfile.ZipInfo("l")
        link.external_attr = stat.S_IFLNK << 16
        archive.writestr(link, "..")
        archive.writestr("l/out", "")
    with pytest.raises(FetchError, match="outside its directory"):
        check_archive(tmp_path / "a.zip")


def test_links_are_accepted_if_nothing_is_written_through_them(tmp_path):
    assert check_archive(
        write_tar(tmp_path / "a.tar", ["a/f", "b/l -> ../a/f", "h => a/f", "e -> /etc"])
    )


@pytest.mark.usefixtures("with_each_cmake")
def test_cmake_never_receives_an_unsafe_archive(scenario, tmp_path):
    write_tar(scenario.server.root / "a.tar", ["top/a.h", "../../out", str(tmp_path / "out")])
    scenario.write_cmakelists(f"""
        FetchContent_Populate(a URL {scenario.server.url}/a.tar)
        ExternalProject_Add(b URL {scenario.server.url}/a.tar)""")
    manager = scenario.configure()
    assert states(manager) == {"a": "missing", "b": "missing"}
    scenario.run_steps(manager, succeeds=False)
    assert list(tmp_path.rglob("out")) == []


@pytest.mark.parametrize(
    ("item", "members"),
    [
        ({"kind": "wheel", "name": "../../../out.whl"}, ["0"]),
        ({"kind": "wheel", "name": "out.whl"}, ["0", "../out"]),
        ({"kind": "wheel", "name": "out.whl"}, ["0 -> cindex-deps.json"]),
        ({"kind": "wheel", "name": "out.whl"}, [("0", b"other bytes")]),
        ({"kind": "wheel", "name": "out.whl"}, []),
        ({"kind": "commit", "id": "../../out", "tags": {}, "names": []}, ["0"]),
        ({"kind": "commit", "id": "1" * 40, "tags": {}, "names": []}, ["0"]),
        ({"kind": "file", "key": "sha256=" + "1" * 64}, ["0"]),
        ({"kind": "file", "key": 7}, ["0"]),
    ],
)
def test_a_forged_pack_adds_nothing(tmp_path, item, members):
    manifest = json.dumps({"version": 1, "items": [{**item, "sha256": EMPTY}]}).encode()
    pack = write_tar(tmp_path / "pack", [("cindex-deps.json", manifest), *members])
    with pytest.raises(CindexError, match="not a whole pack"):
        read_pack(pack, DependencyCache(), tmp_path)
    home = Path(os.environ["XDG_CACHE_HOME"]).parent
    assert [each for each in home.rglob("*") if each.is_file() and each.suffix != ".lock"] == []


def test_a_pack_that_was_compressed_and_damaged_is_refused(tmp_path):
    manifest = json.dumps({"version": 1, "items": []}).encode()
    pack = write_tar(tmp_path / "pack", [("cindex-deps.json", manifest), ("0", bytes(1 << 20))])
    gzip = zlib.compressobj(wbits=31)
    start = gzip.compress(pack.read_bytes()[: 1 << 19]) + gzip.flush(zlib.Z_FULL_FLUSH)
    pack.write_bytes(start + b"\xff" * 99)
    with pytest.raises(CindexError, match="not a whole pack"):
        read_pack(pack, DependencyCache(), tmp_path)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("from 'https://me:p@ss@host/a@b': no", "from 'https://host/a@b': no"),
        ("https://token@host/a", "https://host/a"),
        ("ssh://git@host/a git@host:a", "ssh://git@host/a git@host:a"),
        ("ssh://git:pass@host/a", "ssh://host/a"),
        ("http://h/a?v=1&private_token=abc&X-Sig=d", "http://h/a?v=1&private_token=***&X-Sig=***"),
    ],
)
def test_credentials_are_removed_from_urls(text, shown):
    assert redact(text) == shown


def test_credentials_are_used_and_reach_no_log_output_cache_or_pack(scenario, tmp_path):
    scenario.server.login = "me:hunter 2"
    private = scenario.server.url.replace("://", "://me:hunter%202@")
    link(scenario.root, "ext/a", f"{private}/a", scenario.add_repository("a")[1])
    scenario.add_repository("b")
    scenario.add_archive("c")
    scenario.write_cmakelists(f"""
        message(STATUS "The project names {private}/b")
        FetchContent_Populate(b GIT_REPOSITORY {private}/b GIT_TAG v1)
        file(DOWNLOAD {private}/c.tar.gz?token=hunter3 c)
        file(DOWNLOAD {private}/lost lost)
        ExternalProject_Add(gone GIT_REPOSITORY {private}/gone)""")
    commands = [
        ["build", "--no-index", "--mirror", f"{private}/mirror"],
        ["deps", "pack", tmp_path / "pack"],
        ["deps", "list"],
        ["deps", "list", "--json"],
    ]
    runs = [scenario.project.run(*command, status=None) for command in commands]
    seen = "".join(run.stdout + run.stderr for run in runs).encode()
    assert b"Missing 2 dependencies" in seen and (scenario.build / "c").exists()
    kept = [
        tmp_path / "pack",
        *DependencyCache().root.rglob("*"),
        *(scenario.root / ".cindex/logs").rglob("*"),
    ]
    seen += b"".join(path.read_bytes() for path in kept if path.is_file())
    assert b"The project names" in seen and b"hunter" not in seen

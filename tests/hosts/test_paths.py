"""Translating the paths of shared directories, and copying headers from the other directories."""

import os
import shutil
from pathlib import Path

import pytest

from cindex.base.errors import CindexError
from cindex.hosts.remote import header_cache
from cindex.hosts.remote.relative_paths import make_paths_relative
from cindex.hosts.remote.shared_directories import SharedDirectories

SHARED = SharedDirectories(
    {"/data": "/opt", "/paddle/deps": "/mnt/deps", "/paddle/volume": None}, {"/my src": "/paddle"}
)


@pytest.mark.parametrize(
    ("remote", "local"),
    [
        ("/paddle", "/my src"),
        ("-I/paddle/a", "-I/my src/a"),
        ("-DA=/paddle;/paddle/b:/paddle", "-DA=/my src;/my src/b:/my src"),
        ("file:///paddle/a", "file:///my src/a"),
        *((same, same) for same in ("/paddle2", "/paddle.h", "/x/paddle/a", "http://paddle/a")),
    ],
)
def test_whole_path_components_are_mapped_both_ways(remote, local):
    assert SHARED.to_local(remote) == SHARED.to_local(local) == local
    assert SHARED.to_remote(local) == SHARED.to_remote(remote) == remote


def test_the_longest_directory_wins():
    assert SHARED.local_path("/paddle/deps/a") == SHARED.to_local("/paddle/deps/a") == "/mnt/deps/a"
    assert SHARED.local_path("/paddle/volume/a") is None
    assert SHARED.local_path("/paddle/../usr/include") is None
    assert SHARED.to_remote("/opt/conda") == "/opt/conda"


def test_paths_are_mapped_when_the_checkout_is_mounted_at_its_own_parent(tmp_path):
    root = tmp_path / "lib"
    for directory in ("lib/core", "docs"):
        (root / directory).mkdir(parents=True)
    shared = SharedDirectories({}, {str(root): str(tmp_path)})
    assert shared.to_local(f"{tmp_path}/lib/core") == f"{root}/lib/core"
    assert shared.to_local(f"{tmp_path}/docs") == shared.to_local(f"{root}/docs") == f"{root}/docs"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("#include </src/a.h> // \udcff\r\n", '#include "../a.h" // \udcff\r\n'),
        ('# include /* why */ "/src/a.h"', '# include /* why */ "../a.h"'),
        ('#include "/src2/a.h"\n#define A "/src/a.h"\n', None),
        ('auto text = R"(\n#include "/src/a.h"\n)";\n', None),
    ],
)
def test_only_includes_of_the_checkout_are_made_relative(written, expected, tmp_path):
    header = tmp_path / "build/generated.h"
    header.parent.mkdir()
    header.write_bytes(os.fsencode(written))
    make_paths_relative(header.parent, tmp_path, "/src", since=0)
    assert os.fsdecode(header.read_bytes()) == (expected or written)


def names_in(directory):
    return sorted(str(p.relative_to(directory)) for p in Path(directory).rglob("*") if p.is_file())


@pytest.fixture
def local_copy(project, sandbox, connect):
    """Calls `Host.local_copy` on a new connection each time, as separate builds would."""

    def local_copy(*arguments):
        host = connect(exec_prefix=sandbox.prefix((project.root, "/src")))
        try:
            return Path(host.local_copy(*arguments))
        finally:
            host.stop()

    return local_copy


def test_only_headers_are_copied(local_copy, sandbox):
    wanted = ["-dash.h", "Eigen/Dense", "include/table.txt", 'it\'s "$x"\n\udcff.hpp']
    for name in (*wanted, "lib/x.so", "include/x.a", "notes.pdf", ".git/HEAD"):
        sandbox.write(f"/opt/kit/{name}", ascii(name))
    sandbox.write("/opt/kit/bin/tool", "", 0o755)
    sandbox.write("/opt/kit/secret", "", 0o600)
    sandbox.path("/opt/kit/loop").symlink_to(".")
    sandbox.path("/opt/kit/linked.h").symlink_to("/opt/sdk/include/sdk.h")
    copy = local_copy("/opt/kit")
    assert names_in(copy) == [*wanted, "linked.h"]
    assert [(copy / name).read_text() for name in wanted] == list(map(ascii, wanted))
    assert (copy / "linked.h").read_text() == "int sdk_open(void);\n"


def test_every_known_source_suffix_is_copied(local_copy, sandbox):
    names = ["a.c++", "b.cp", "c.def", "d.h++", "libdevice.bc"]
    for name in (*names, "e.c+"):
        sandbox.write(f"/opt/kit/{name}", "")
    assert names_in(local_copy("/opt/kit")) == names


def test_copies_follow_remote_changes(local_copy, sandbox, capsys):
    for name in ("same", "edited", "removed"):
        sandbox.write(f"/opt/kit/{name}.h", "one")
    copy = local_copy("/opt/kit")
    untouched = (copy / "same.h").stat()
    assert "Copying 3 headers" in capsys.readouterr().err
    assert local_copy("/opt/kit") == copy
    assert capsys.readouterr().err == ""
    sandbox.write("/opt/kit/edited.h", "two")
    sandbox.write("/opt/kit/new.h", "")
    sandbox.path("/opt/kit/removed.h").unlink()
    assert names_in(local_copy("/opt/kit")) == ["edited.h", "new.h", "same.h"]
    assert (copy / "edited.h").read_text() == "two"
    assert (copy / "same.h").stat().st_ctime_ns == untouched.st_ctime_ns
    shutil.rmtree(sandbox.path("/opt/kit"))
    assert names_in(local_copy("/opt/kit")) == []


def test_a_header_becomes_a_directory_and_back(local_copy, sandbox):
    sandbox.write("/opt/kit/Core", "")
    local_copy("/opt/kit")
    sandbox.path("/opt/kit/Core").unlink()
    sandbox.write("/opt/kit/Core/a.h", "")
    assert names_in(local_copy("/opt/kit")) == ["Core/a.h"]
    shutil.rmtree(sandbox.path("/opt/kit/Core"))
    sandbox.write("/opt/kit/Core", "")
    assert names_in(local_copy("/opt/kit")) == ["Core"]


def test_a_removed_file_does_not_remove_its_siblings(local_copy, sandbox):
    sandbox.write("/opt/sdk/include/forced.h", "")
    directory = local_copy("/opt/sdk/include/forced.h").parent
    sandbox.path("/opt/sdk/include/forced.h").unlink()
    local_copy("/opt/sdk/include/forced.h")
    assert names_in(directory) == ["sdk.h"]


def test_a_directory_that_exists_only_locally_is_not_used(local_copy):
    local_only = os.path.dirname(__file__)
    assert not local_copy(local_only).exists()


def test_copied_subdirectories_keep_their_links(local_copy, sandbox):
    for name in ("targets/x/include/cuda.h", "samples/big.h"):
        sandbox.write(f"/opt/cuda-1/{name}", "")
    sandbox.path("/opt/cuda-1/include").symlink_to("targets/x/include")
    sandbox.path("/opt/cuda").symlink_to("/opt/cuda-1")
    root = local_copy("/opt/cuda", ("include", "absent"))
    assert sorted(os.listdir(root)) == ["include", "targets"]
    assert (root / "include/cuda.h").samefile(local_copy("/opt/cuda/include") / "cuda.h")


def test_a_directory_over_the_limit_is_not_copied(local_copy, sandbox, monkeypatch, capsys):
    monkeypatch.setattr(header_cache, "MAX_FILES", 1)
    sandbox.write("/opt/sdk/include/second.h", "")
    assert not local_copy("/opt/sdk/include").exists()
    assert "too much to copy" in capsys.readouterr().err


def test_an_emptied_cache_needs_a_reachable_host(local_copy, sandbox):
    copy = local_copy("/opt/sdk/include")
    shutil.rmtree(sandbox.directory)
    assert local_copy("/opt/sdk/include") == copy
    shutil.rmtree(copy)
    with pytest.raises(CindexError, match="did not start a shell"):
        local_copy("/opt/sdk/include")

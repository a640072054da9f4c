"""Naming shared directories, and copying the others."""

import os
import shutil
from pathlib import Path

import pytest

from cindex.base.errors import CindexError
from cindex.hosts.remote import header_copies
from cindex.hosts.remote.shared_directories import SharedDirectories

SHARED = SharedDirectories(
    {"/data": "/opt", "/paddle/deps": "/mnt/deps", "/paddle/volume": None}, {"/my src": "/paddle"}
)


@pytest.mark.parametrize(
    ("there", "here"),
    [
        ("/paddle", "/my src"),
        ("-I/paddle/a", "-I/my src/a"),
        ("-DA=/paddle;/paddle/b:/paddle", "-DA=/my src;/my src/b:/my src"),
        ("file:///paddle/a", "file:///my src/a"),
        *((same, same) for same in ("/paddle2", "/paddle.h", "/x/paddle/a", "http://paddle/a")),
    ],
)
def test_whole_names_are_mapped_both_ways(there, here):
    assert SHARED.here(there) == SHARED.here(here) == here
    assert SHARED.there(here) == SHARED.there(there) == there


def test_the_longest_directory_wins():
    assert SHARED.path_here("/paddle/deps/a") == SHARED.here("/paddle/deps/a") == "/mnt/deps/a"
    assert SHARED.path_here("/paddle/volume/a") is None
    assert SHARED.path_here("/paddle/../usr/include") is None
    assert SHARED.there("/opt/conda") == "/opt/conda"


def test_a_checkout_mounted_at_its_own_parent(tmp_path):
    root = tmp_path / "lib"
    for directory in ("lib/core", "docs"):
        (root / directory).mkdir(parents=True)
    shared = SharedDirectories({}, {str(root): str(tmp_path)})
    assert shared.here(f"{tmp_path}/lib/core") == f"{root}/lib/core"
    assert shared.here(f"{tmp_path}/docs") == shared.here(f"{root}/docs") == f"{root}/docs"


def names_in(directory):
    return sorted(str(p.relative_to(directory)) for p in Path(directory).rglob("*") if p.is_file())


@pytest.fixture
def fetch(project, sandbox, connect):
    """Each call is a build of its own."""

    def fetch(*arguments):
        host = connect(exec_prefix=sandbox.prefix((project.root, "/src")))
        try:
            return Path(host.local_copy(*arguments))
        finally:
            host.stop()

    return fetch


def test_only_headers_are_copied(fetch, sandbox):
    wanted = ["-dash.h", "Eigen/Dense", "include/table.txt", 'it\'s "$x"\n\udcff.hpp']
    for name in (*wanted, "lib/x.so", "include/x.a", "notes.pdf", ".git/HEAD"):
        sandbox.write(f"/opt/kit/{name}", ascii(name))
    sandbox.write("/opt/kit/bin/tool", "", 0o755)
    sandbox.write("/opt/kit/secret", "", 0o600)
    sandbox.path("/opt/kit/loop").symlink_to(".")
    sandbox.path("/opt/kit/linked.h").symlink_to("/opt/sdk/include/sdk.h")
    copy = fetch("/opt/kit")
    assert names_in(copy) == [*wanted, "linked.h"]
    assert [(copy / name).read_text() for name in wanted] == list(map(ascii, wanted))
    assert (copy / "linked.h").read_text() == "int sdk_open(void);\n"


def test_copies_follow_the_far_side(fetch, sandbox, capsys):
    for name in ("same", "edited", "removed"):
        sandbox.write(f"/opt/kit/{name}.h", "one")
    copy = fetch("/opt/kit")
    untouched = (copy / "same.h").stat()
    assert "Copying 3 headers" in capsys.readouterr().err
    assert fetch("/opt/kit") == copy
    assert capsys.readouterr().err == ""
    sandbox.write("/opt/kit/edited.h", "two")
    sandbox.write("/opt/kit/new.h", "")
    sandbox.path("/opt/kit/removed.h").unlink()
    assert names_in(fetch("/opt/kit")) == ["edited.h", "new.h", "same.h"]
    assert (copy / "edited.h").read_text() == "two"
    assert (copy / "same.h").stat().st_ctime_ns == untouched.st_ctime_ns
    shutil.rmtree(sandbox.path("/opt/kit"))
    assert names_in(fetch("/opt/kit")) == []


def test_a_header_becomes_a_directory_and_back(fetch, sandbox):
    sandbox.write("/opt/kit/Core", "")
    fetch("/opt/kit")
    sandbox.path("/opt/kit/Core").unlink()
    sandbox.write("/opt/kit/Core/a.h", "")
    assert names_in(fetch("/opt/kit")) == ["Core/a.h"]
    shutil.rmtree(sandbox.path("/opt/kit/Core"))
    sandbox.write("/opt/kit/Core", "")
    assert names_in(fetch("/opt/kit")) == ["Core"]


def test_a_removed_file_leaves_the_headers_beside_it(fetch, sandbox):
    sandbox.write("/opt/sdk/include/forced.h", "")
    directory = fetch("/opt/sdk/include/forced.h").parent
    sandbox.path("/opt/sdk/include/forced.h").unlink()
    fetch("/opt/sdk/include/forced.h")
    assert names_in(directory) == ["sdk.h"]


def test_a_directory_that_only_we_have_is_not_used(fetch):
    ours = os.path.dirname(__file__)
    assert not fetch(ours).exists()


def test_parts_of_a_directory_keep_their_links(fetch, sandbox):
    for name in ("targets/x/include/cuda.h", "samples/big.h"):
        sandbox.write(f"/opt/cuda-1/{name}", "")
    sandbox.path("/opt/cuda-1/include").symlink_to("targets/x/include")
    sandbox.path("/opt/cuda").symlink_to("/opt/cuda-1")
    root = fetch("/opt/cuda", ("include", "absent"))
    assert sorted(os.listdir(root)) == ["include", "targets"]
    assert (root / "include/cuda.h").samefile(fetch("/opt/cuda/include") / "cuda.h")


def test_a_directory_past_the_limit_is_left(fetch, sandbox, monkeypatch, capsys):
    monkeypatch.setattr(header_copies, "MOST_FILES", 1)
    sandbox.write("/opt/sdk/include/second.h", "")
    assert not fetch("/opt/sdk/include").exists()
    assert "too much to copy" in capsys.readouterr().err


def test_an_emptied_cache_needs_the_far_side(fetch, sandbox):
    copy = fetch("/opt/sdk/include")
    shutil.rmtree(sandbox.directory)
    assert fetch("/opt/sdk/include") == copy
    shutil.rmtree(copy)
    with pytest.raises(CindexError, match="started no shell"):
        fetch("/opt/sdk/include")

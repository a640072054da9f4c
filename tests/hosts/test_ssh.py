"""The copy of the checkout on a machine that shares no directory with this one."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import until

from cindex.base.errors import CindexError
from cindex.hosts.transports.ssh import Ssh


@pytest.fixture
def far(project, start_sshd, connect):
    """A host, and a function that runs a line in the copy."""
    server = start_sshd()
    host = connect(ssh="far", path_map={"/home/copy": str(project.root)})

    def run(line):
        finished = host.run(["sh", "-c", line], cwd=str(project.root))
        assert finished.ok, finished.output
        return finished.output

    run.host, run.server = host, server
    return run


def test_changes_go_both_ways(far, project, sandbox):
    project.write("""
        //- kept.c
        //- removed.c
        //- becomes-a-directory
        //- .git/HEAD
        //- .cindex/index.sqlite
        //- .cache/clangd/x
        //- other-build/CMakeCache.txt
    """)
    far("mkdir -p .cindex/build/empty; cd .cindex/build; echo 1 > a.h; ln -s /home/copy/kept.c b")
    build = project.root / ".cindex/build"
    assert (build / "a.h").read_text() == "1\n" and (build / "empty").is_dir()
    assert (build / "b").samefile(project.root / "kept.c")
    for name in ("removed.c", "becomes-a-directory"):
        (project.root / name).unlink()
    project.write("//- becomes-a-directory/new.c\n")
    assert sorted(far("find . -type f").split()) == [
        "./.cindex/build/a.h",
        "./.cindex/copy-of",
        "./.git/HEAD",
        "./becomes-a-directory/new.c",
        "./kept.c",
    ]
    far("rm .cindex/build/a.h kept.c; echo changed > .git/HEAD")
    assert not (build / "a.h").exists()
    assert (project.root / "kept.c").exists() and (project.root / ".git/HEAD").read_text() == ""

    far("true")
    stamps = {path: path.lstat().st_ctime_ns for path in sandbox.path("/home/copy").rglob("*.c")}
    far.host.stop()
    far("true")
    assert len(stamps) == 2 and stamps == {path: path.lstat().st_ctime_ns for path in stamps}


def test_what_the_user_saves_meanwhile_is_kept(far, project, sandbox):
    project.write("//- edited.c\nold\n//- deleted.c\n//- both.c\nold\n")
    line = "echo theirs > both.c; touch ../started; until [ -e ../go ]; do sleep 0.02; done"
    thread = threading.Thread(target=far, args=[line])
    thread.start()
    until(sandbox.path("/home/started").exists)
    project.write("//- edited.c\nnew\n//- both.c\nours\n")
    (project.root / "deleted.c").unlink()
    sandbox.write("/home/go", "")
    thread.join()
    assert sorted(os.listdir(project.root)) == [".cindex", "both.c", "edited.c"]
    assert far("cat *.c") == "ours\nnew\n"


def test_what_another_cindex_sent_is_not_taken_for_a_programs_output(far, project, connect):
    far("true")
    project.write("//- brief.c\n")
    connect(ssh="far", path_map={"/home/copy": str(project.root)}).run(["true"])
    (project.root / "brief.c").unlink()
    assert far("ls") == ""
    assert not (project.root / "brief.c").exists()


def test_a_directory_with_other_files_is_not_taken(far, sandbox):
    sandbox.write("/home/copy/thesis.tex", "years of work")
    with pytest.raises(CindexError, match="holds other files"):
        far("true")
    assert os.listdir(sandbox.path("/home/copy")) == ["thesis.tex"]


def test_many_programs_share_one_connection(far, project):
    with ThreadPoolExecutor(12) as threads:
        list(threads.map(far, (f"echo {n} > {n}.h" for n in range(12))))
    assert [(project.root / f"{n}.h").read_text() for n in range(12)] == [
        f"{n}\n" for n in range(12)
    ]
    assert far.server.log.read_text().count("Accepted publickey") == 1


def test_no_connection_and_no_rsync(sandbox, start_sshd, connect):
    sandbox.hidden.append("rsync")
    server = start_sshd()
    with pytest.raises(CindexError, match="no rsync on far"):
        connect(ssh="far").run(["true"])
    with pytest.raises(CindexError, match=r"Cannot connect to stranger@far: .*Permission denied"):
        connect(ssh="stranger@far").require()
    server.stop()
    with pytest.raises(CindexError, match=r"Connection refused.\nCheck that `ssh 127"):
        connect(ssh=f"127.0.0.1 -p {server.port}").require()


@pytest.mark.parametrize("build", [".cache/build", ".cindex/builds/debug"])
def test_what_programs_need_is_copied_from_directories_that_stay(
    build, project, start_sshd, connect
):
    start_sshd()
    project.write(f"//- {build}/in\n//- .cindex/bazel/targets\n//- .cache/clangd/x\n")
    host = connect(ssh="far", build_dir=str(project.root / build))
    line = f"test ! -e .cache/clangd && cat .cindex/bazel/targets {build}/in > {build}/out"
    assert host.run(["sh", "-c", line], cwd=str(project.root)).ok
    assert (project.root / build / "out").exists()


@pytest.mark.parametrize("target", ["me@far:2222 -C", "-C me@far:2222"])
def test_a_port_and_options_together(target):
    assert "ssh://me@far:2222" in Ssh(target, timeout=1).shell_command(None)

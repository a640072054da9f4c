"""`--ssh` to a host that shares no directory, and so needs a synchronized copy of the checkout."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import wait_until

from cindex.base.errors import CindexError
from cindex.hosts.transports.ssh import SshTransport


@pytest.fixture
def run_remotely(project, start_sshd, connect):
    """A function that runs a script in the copy. It has the attributes `host` and `server`."""
    server = start_sshd()
    host = connect(ssh="devbox", path_map={"/home/copy": str(project.root)})

    def run(script):
        finished = host.run(["sh", "-c", script], cwd=str(project.root))
        assert finished.ok, finished.output
        return finished.output

    run.host, run.server = host, server
    return run


def test_changes_go_both_ways(run_remotely, project, sandbox):
    project.write("""
        //- kept.c
        //- removed.c
        //- becomes-a-directory
        //- .git/HEAD
        //- .cindex/index.sqlite
        //- .cache/clangd/x
        //- other-build/CMakeCache.txt
    """)
    run_remotely(
        "mkdir -p .cindex/build/empty; cd .cindex/build; echo 1 > a.h; ln -s /home/copy/kept.c b"
    )
    build = project.root / ".cindex/build"
    assert (build / "a.h").read_text() == "1\n" and (build / "empty").is_dir()
    assert (build / "b").samefile(project.root / "kept.c")
    for name in ("removed.c", "becomes-a-directory"):
        (project.root / name).unlink()
    project.write("//- becomes-a-directory/new.c\n")
    assert sorted(run_remotely("find . -type f").split()) == [
        "./.cindex/build/a.h",
        "./.cindex/copy-of",
        "./.git/HEAD",
        "./becomes-a-directory/new.c",
        "./kept.c",
    ]
    run_remotely("rm .cindex/build/a.h kept.c; echo changed > .git/HEAD")
    assert not (build / "a.h").exists()
    assert (project.root / "kept.c").exists() and (project.root / ".git/HEAD").read_text() == ""

    run_remotely("true")
    stamps = {path: path.lstat().st_ctime_ns for path in sandbox.path("/home/copy").rglob("*.c")}
    run_remotely.host.stop()
    run_remotely("true")
    assert len(stamps) == 2 and stamps == {path: path.lstat().st_ctime_ns for path in stamps}


def test_local_edits_during_a_remote_program_are_kept(run_remotely, project, sandbox):
    project.write("//- edited.c\nold\n//- deleted.c\n//- both.c\nold\n")
    script = "echo remote > both.c; touch ../started; until [ -e ../go ]; do sleep 0.02; done"
    thread = threading.Thread(target=run_remotely, args=[script])
    thread.start()
    wait_until(sandbox.path("/home/started").exists)
    project.write("//- edited.c\nnew\n//- both.c\nlocal\n")
    (project.root / "deleted.c").unlink()
    sandbox.write("/home/go", "")
    thread.join()
    assert sorted(os.listdir(project.root)) == [".cindex", "both.c", "edited.c"]
    assert run_remotely("cat *.c") == "local\nnew\n"


def test_files_pushed_by_another_cindex_are_not_pulled_as_output(run_remotely, project, connect):
    run_remotely("true")
    project.write("//- brief.c\n")
    connect(ssh="devbox", path_map={"/home/copy": str(project.root)}).run(["true"])
    (project.root / "brief.c").unlink()
    assert run_remotely("ls") == ""
    assert not (project.root / "brief.c").exists()


def test_a_directory_with_other_files_is_refused(run_remotely, sandbox):
    sandbox.write("/home/copy/thesis.tex", "years of work")
    with pytest.raises(CindexError, match="holds other files"):
        run_remotely("true")
    assert os.listdir(sandbox.path("/home/copy")) == ["thesis.tex"]


def test_many_programs_share_one_connection(run_remotely, project):
    with ThreadPoolExecutor(12) as threads:
        list(threads.map(run_remotely, (f"echo {n} > {n}.h" for n in range(12))))
    assert [(project.root / f"{n}.h").read_text() for n in range(12)] == [
        f"{n}\n" for n in range(12)
    ]
    assert run_remotely.server.log.read_text().count("Accepted publickey") == 1


def test_connection_failures_and_missing_rsync_are_reported(sandbox, start_sshd, connect):
    sandbox.hidden_programs.append("rsync")
    server = start_sshd()
    with pytest.raises(CindexError, match="no rsync on devbox"):
        connect(ssh="devbox").run(["true"])
    with pytest.raises(
        CindexError, match=r"Cannot connect to stranger@devbox: .*Permission denied"
    ):
        connect(ssh="stranger@devbox").require_reachable()
    server.stop()
    with pytest.raises(CindexError, match=r"Connection refused.\nCheck that `ssh 127"):
        connect(ssh=f"127.0.0.1 -p {server.port}").require_reachable()


@pytest.mark.parametrize("build", [".cache/build", ".cindex/builds/debug"])
def test_needed_files_are_copied_from_otherwise_excluded_directories(
    build, project, start_sshd, connect
):
    start_sshd()
    project.write(f"//- {build}/in\n//- .cindex/bazel/targets\n//- .cache/clangd/x\n")
    host = connect(ssh="devbox", build_dir=str(project.root / build))
    script = f"test ! -e .cache/clangd && cat .cindex/bazel/targets {build}/in > {build}/out"
    assert host.run(["sh", "-c", script], cwd=str(project.root)).ok
    assert (project.root / build / "out").exists()


@pytest.mark.parametrize("target", ["me@devbox:2222 -C", "-C me@devbox:2222"])
def test_a_target_may_have_both_a_port_and_options(target):
    assert "ssh://me@devbox:2222" in SshTransport(target, timeout=1).shell_command(None)

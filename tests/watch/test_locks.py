"""The locks that builds, `clean` and the watcher share, on a local disk and under NFS's rules."""

import errno
import fcntl
import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import wait_until

from cindex.cli import main
from cindex.workspace.checkout import Workspace


@pytest.fixture(params=["local", "nfs"])
def workspace(request, project, monkeypatch):
    real_flock = fcntl.flock

    def nfs_flock(file, mode):
        """NFS refuses an exclusive lock on a descriptor that is not open for writing."""
        if mode & fcntl.LOCK_EX and fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
            raise OSError(errno.EBADF, os.strerror(errno.EBADF))
        real_flock(file, mode)

    if request.param == "nfs":
        monkeypatch.setattr(fcntl, "flock", nfs_flock)
    return Workspace(project.root)


def write(workspace):
    with workspace.writer_lock(print):
        pass


def test_commands_work(workspace, project):
    project.write("//- a.cc\nint a;\n")
    for command in (["build"], ["status", "--wait"], ["watch", "--stop"], ["clean"]):
        assert main(["-C", str(project.root), *command]) == 0
    assert os.listdir(project.root) == ["a.cc"]


def test_each_lock_has_one_holder(workspace):
    with workspace.writer_lock(None), workspace.index_lock(wait=False):
        with pytest.raises(BlockingIOError), workspace.writer_lock(None):
            pass
        with pytest.raises(BlockingIOError), workspace.index_lock(wait=False):
            pass


def test_a_waiting_writer_is_visible(workspace):
    with ThreadPoolExecutor(1) as thread, workspace.writer_lock(None):
        assert not workspace.has_waiting_writer()
        waiter = thread.submit(write, workspace)
        wait_until(workspace.has_waiting_writer)
    waiter.result()
    assert not workspace.has_waiting_writer()


def test_writers_exclude_each_other_after_the_state_is_removed(workspace):
    inside = threading.Lock()

    def write_alone():
        with workspace.writer_lock(print):
            assert inside.acquire(blocking=False)
            time.sleep(0.2)
            inside.release()

    with ThreadPoolExecutor(4) as threads:
        with workspace.removing_state(print):
            writers = [threads.submit(write_alone) for _ in range(2)]
            wait_until(workspace.has_waiting_writer)
        writers += [threads.submit(write_alone) for _ in range(2)]
    assert [writer.exception() for writer in writers] == [None] * 4


@pytest.mark.parametrize("step", ["os.mkdir", "os.access"])
def test_the_state_may_be_removed_while_a_writer_prepares_it(project, monkeypatch, step):
    workspace, real_step = Workspace(project.root), getattr(os, step.removeprefix("os."))
    workspace.make_state_directory()

    def racing_step(*arguments):
        monkeypatch.setattr(step, real_step)
        shutil.rmtree(workspace.state)
        if step == "os.mkdir":  # The directory was still there during the system call.
            raise FileExistsError
        return real_step(*arguments)

    monkeypatch.setattr(step, racing_step)
    write(workspace)
    assert (workspace.state / ".gitignore").exists()


def test_removing_the_state_follows_no_link(workspace, project):
    project.write("//- kept/a.cc\n//- .cindex/logs/watch.log\n")
    (workspace.state / "link").symlink_to(project.root / "kept")
    with workspace.removing_state(print):
        pass
    assert (os.listdir(project.root), os.listdir(project.root / "kept")) == (["kept"], ["a.cc"])


def test_a_writer_waits_for_a_watcher_of_release_0_1(project):
    """That release locks the root to write, and probes the state directory for waiters."""
    workspace = Workspace(project.root)
    workspace.make_state_directory()
    root, state = os.open(workspace.root, os.O_RDONLY), os.open(workspace.state, os.O_RDONLY)

    def sees_waiting_writer():
        try:
            fcntl.flock(state, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        fcntl.flock(state, fcntl.LOCK_UN)
        return False

    fcntl.flock(root, fcntl.LOCK_EX)
    with ThreadPoolExecutor(1) as thread:
        waiter = thread.submit(write, workspace)
        try:
            wait_until(sees_waiting_writer)
            assert not waiter.done()
        finally:
            os.close(root)
            os.close(state)
    waiter.result()

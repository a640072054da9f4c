"""Running programs and looking up files works the same on every kind of remote host."""

import os
import random
import subprocess
import threading
from contextlib import suppress

import psutil
import pytest
from support import wait_until

from cindex.base.errors import CindexError
from cindex.hosts import LocalHost
from cindex.hosts.host import NOT_STARTED, TIMED_OUT

REMOTE_ROOT = '/home/it\'s "a" $dir [1]'


@pytest.fixture(params=["exec", "container", "ssh shared", "ssh copied"])
def host(request, project, sandbox, connect):
    mount = (project.root, REMOTE_ROOT)
    if request.param == "exec":
        return connect(exec_prefix=sandbox.prefix(mount))
    if request.param == "container":
        request.getfixturevalue("engine").add_container("dev", mount)
        return connect(container="dev")
    start_sshd = request.getfixturevalue("start_sshd")
    if request.param == "ssh shared":
        server = start_sshd(mount)
        return connect(ssh=f"{server.user}@127.0.0.1:{server.port}")
    start_sshd()
    return connect(ssh="devbox", path_map={REMOTE_ROOT: str(project.root)})


def is_running(argument):
    return any(
        argument in (each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"])
    )


def test_arguments_and_files_arrive_unchanged(host, project):
    generator = random.Random(5)
    alphabet = [*" \t\n'\"\\$`*?;&|<>(){}#!~é-", "$(pwd)", "\udcff"]
    arguments = ["", *("".join(generator.choices(alphabet, k=9)) for _ in range(200))]
    assert host.run(["printf", r"%s\0", *arguments]).output.split("\0")[:-1] == arguments
    variables = {"PLAIN": arguments[1], "not-a-name": arguments[2]}
    assert host.run(["printenv", "-0", *variables], environment=variables).output == (
        f"{arguments[1]}\0{arguments[2]}\0"
    )

    (project.root / "in put").write_text("text")
    assert host.run(["cp", f"{project.root}/in put", "out'put"], cwd=str(project.root)).ok
    assert (project.root / "out'put").read_text() == "text"
    assert host.run(["pwd"], cwd=str(project.root)).output == f"{REMOTE_ROOT}\n"
    assert host.to_local(f"-I{REMOTE_ROOT}/a") == f"-I{project.root}/a"

    failed = host.run(["sh", "-c", "echo out; echo error >&2; cat; exit 3"])
    assert (failed.status, failed.output) == (3, "out\nerror\n")
    assert host.run(["no-such-program"]).status == NOT_STARTED
    assert host.run(["true"], cwd="/no/such/directory").status == NOT_STARTED
    assert host.run(["seq", "200000"]).output.split() == [str(n) for n in range(1, 200001)]

    interactive = host.interactive_command(
        ["cat", "in put", "-"], str(project.root), {}, terminal=False
    )
    assert subprocess.check_output(interactive, input=b" and input") == b"text and input"
    assert subprocess.check_output([*host.remote_launch().shell, "ls /opt"]) == b"sdk\n"


def test_file_lookups_see_the_remote_file_system(project, sandbox, connect):
    sandbox.write("/opt/sdk/bin/tool", "#!/bin/sh\n", 0o755)
    sandbox.write("/opt/a [b] $c/x.h", "")
    sandbox.path("/opt/link").symlink_to("/opt/sdk")
    host = connect(exec_prefix=sandbox.prefix((project.root, "/src")))
    assert host.which("tool") == "/opt/sdk/bin/tool"
    assert host.which("test") == "/usr/bin/test"
    assert host.which("cindex") is None
    assert host.glob("/opt/*/*/sd[j-k].h") == ["/opt/link/include/sdk.h", "/opt/sdk/include/sdk.h"]
    assert host.glob("/opt/a [[]b] $c/?.h") == ["/opt/a [b] $c/x.h"]
    assert host.glob("/opt/none*") == []
    assert host.real_path("/opt/link/bin/../include") == "/opt/sdk/include"
    assert host.exists("/opt/sdk") and host.exists("/src") and not host.exists(__file__)
    assert host.environment["HOME"] == "/home"
    before = host.file_stamp("/opt/sdk/bin/tool")
    sandbox.write("/opt/sdk/bin/tool", "#!/bin/dash\n", 0o755)
    assert host.file_stamp("/opt/sdk/bin/tool") not in (None, before)
    assert host.file_stamp("/opt/none") is None


def test_only_the_local_host_runs_the_bundled_cmake(connect):
    local = LocalHost()
    assert any(local.run([path, "--version"]).ok for path in local.bundled_program_paths("cmake"))
    assert connect(exec_prefix="never-started").bundled_program_paths("cmake") == []


def test_a_remote_host_can_access_only_the_checkout(project, connect):
    remote, sibling = connect(exec_prefix="never-started"), f"{project.root}2"
    assert remote.can_access(project.root) and remote.can_access(f"{project.root}/src")
    assert not remote.can_access(sibling)
    assert LocalHost().can_access(sibling)


def test_a_timeout_or_stop_kills_the_program_and_its_children(host):
    seconds = f"1000.{os.getpid()}"
    with_child = ["sh", "-c", f"sleep {seconds} & wait"]
    assert host.run(with_child, timeout=0.3).status == TIMED_OUT
    wait_until(lambda: not is_running(seconds))

    def run():
        with suppress(CindexError):
            host.run(with_child)

    thread = threading.Thread(target=run)
    thread.start()
    wait_until(lambda: is_running(seconds))
    assert host.run(["echo", "meanwhile"]).output == "meanwhile\n"
    host.stop()
    thread.join()
    wait_until(lambda: not is_running(seconds))


@pytest.mark.skipif(os.getuid() != 0, reason="only root can act as two users")
@pytest.mark.parametrize("kind", ["exec", "container"])
def test_files_created_by_a_root_container_belong_to_the_local_user(
    kind, request, project, sandbox, connect, monkeypatch
):
    def touch_as_user(path, *_):
        path.write_text("")
        os.chown(path, 1234, 567)

    # Root must start the sandbox, so the test fakes a user by changing the owner of its files.
    monkeypatch.setattr("pathlib.Path.touch", touch_as_user)
    (project.root / ".cindex").mkdir()
    for directory in (project.root, project.root / ".cindex"):
        os.chown(directory, 1234, 567)
    if kind == "exec":
        host = connect(exec_prefix=sandbox.prefix((project.root, "/src")))
    else:
        request.getfixturevalue("engine").add_container("dev", (project.root, "/src"))
        host = connect(container="dev")
    assert host.run(["sh", "-c", 'touch made "$HOME/.cache"'], cwd=str(project.root)).ok
    made = (project.root / "made").stat()
    assert (made.st_uid, made.st_gid) == (1234, 567)

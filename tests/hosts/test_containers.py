"""`--container`, with the real docker client and a fake engine, and with real `podman inspect`."""

import os
import socket
import subprocess
import tarfile
import tempfile

import pytest
from support import need

from cindex.base.errors import CindexError
from cindex.hosts.transports.container import ContainerTransport


def connection_error(host):
    with pytest.raises(CindexError) as failure:
        host.require_reachable()
    return str(failure.value)


def test_the_containers_mounts_become_the_path_map(project, engine, connect, tmp_path):
    (tmp_path / "kit").mkdir()
    engine.add_container("dev", (project.root.parent, "/work"), (tmp_path / "kit", "/kit"))
    host = connect(container="dev")
    assert host.to_remote(str(project.root)) == "/work/check out"
    assert host.local_copy("/kit/include") == f"{tmp_path}/kit/include"
    assert (host.remote_launch().engine, host.remote_launch().image) == ("docker", "builder:1")
    assert [(each["Cmd"], each["Tty"]) for each in engine.execs] == [(["sh"], False)]


def test_checkouts_of_one_image_share_its_headers(project, engine, connect, tmp_path, capsys):
    def copy_headers(name, image):
        """Return the directory of the local copies, and whether any header was copied."""
        (tmp_path / name).mkdir(exist_ok=True)
        engine.add_container(name, (tmp_path / name, "/src"), image=image)
        host = connect(tmp_path / name, container=name)
        directory = host.local_copy("/opt/sdk/include")
        host.stop()
        return directory, "Copying" in capsys.readouterr().err

    old, _ = copy_headers("first", "1")
    assert copy_headers("second", "1") == (old, False)
    new, was_copied = copy_headers("first", "2")
    assert new != old and was_copied
    (tmp_path / "second/compile_commands.json").write_text(old)
    assert copy_headers("second", "2") == (new, False)
    assert os.path.exists(old)
    (tmp_path / "second/compile_commands.json").write_text(new)
    copy_headers("second", "2")
    assert not os.path.exists(old)


def test_each_container_problem_has_its_own_message(project, engine, connect, tmp_path):
    assert "No container is named dev in docker" in connection_error(connect(container="dev"))
    state = engine.add_container("dev", (tmp_path / "bin", "/other"))
    not_mounted = connection_error(connect(container="dev"))
    assert f"{project.root} is not mounted" in not_mounted and "docker run -v" in not_mounted
    state["Paused"] = True
    assert "`docker unpause dev`" in connection_error(connect(container="dev"))
    state.update(Paused=False, Running=False)
    assert "is stopped.\nRun `docker start dev`" in connection_error(connect(container="dev"))
    with pytest.raises(CindexError, match="not the name of a container"):
        connect(container="--privileged")


def test_a_missing_or_silent_engine_is_reported(connect, monkeypatch, bin_directory):
    (bin_directory / "docker").symlink_to(need("docker"))
    monkeypatch.setenv("PATH", str(bin_directory))
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as directory,
        socket.socket(socket.AF_UNIX) as silent_engine,
    ):
        monkeypatch.setenv("DOCKER_HOST", f"unix://{directory}/socket")
        assert "The docker engine does not answer" in connection_error(connect(container="dev"))
        silent_engine.bind(f"{directory}/socket")
        silent_engine.listen()
        assert "silent for 1 sec" in connection_error(connect(container="dev", network_timeout=1))
    (bin_directory / "docker").unlink()
    assert "Neither docker nor podman" in connection_error(connect(container="dev"))


def test_inspect_is_read_from_podman(project, connect, tmp_path):
    podman = need("podman")
    with tarfile.open(tmp_path / "image.tar", "w") as image:
        image.add(__file__, "file")
    subprocess.run([podman, "import", "-q", tmp_path / "image.tar", "localhost/empty"], check=True)
    mounts = ["-v", f"{project.root}:/pad dle", "-v", "built:/pad dle/build"]
    create = [podman, "create", "--pull=never", "--name", "dev", *mounts, "localhost/empty", "sh"]
    subprocess.run(create, check=True)
    try:
        _, info = ContainerTransport("dev", timeout=60).find_container()
        assert info.local_directories() == {"/pad dle": str(project.root), "/pad dle/build": None}
        listed = subprocess.check_output([podman, "images", "-q", "--no-trunc"], text=True)
        assert listed.strip() == f"sha256:{info.image}"
        assert "`podman start dev`" in connection_error(
            connect(container="dev", network_timeout=60)
        )
        assert "named other in podman" in connection_error(
            connect(container="other", network_timeout=60)
        )
    finally:
        subprocess.run([podman, "rm", "--volumes", "dev"], check=True)

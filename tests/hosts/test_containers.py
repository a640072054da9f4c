"""The real docker client against a stand-in engine, and real podman as far as `inspect`."""

import os
import socket
import subprocess
import tarfile
import tempfile

import pytest
from support import need

from cindex.base.errors import CindexError
from cindex.hosts.transports.container import Container, mounts_of


def reason(host):
    with pytest.raises(CindexError) as failure:
        host.require_reachable()
    return str(failure.value)


def test_mounts_make_the_map(project, engine, connect, tmp_path):
    (tmp_path / "kit").mkdir()
    engine.run("dev", (project.root.parent, "/work"), (tmp_path / "kit", "/kit"))
    host = connect(container="dev")
    assert host.to_remote(str(project.root)) == "/work/check out"
    assert host.local_copy("/kit/include") == f"{tmp_path}/kit/include"
    assert (host.remote_launch().engine, host.remote_launch().image) == ("docker", "builder:1")
    assert [(each["Cmd"], each["Tty"]) for each in engine.execs] == [(["sh"], False)]


def test_checkouts_of_one_image_share_its_headers(project, engine, connect, tmp_path, capsys):
    def headers_for(name, image):
        (tmp_path / name).mkdir(exist_ok=True)
        engine.run(name, (tmp_path / name, "/src"), image=image)
        host = connect(tmp_path / name, container=name)
        directory = host.local_copy("/opt/sdk/include")
        host.stop()
        return directory, "Copying" in capsys.readouterr().err

    old, _ = headers_for("first", "1")
    assert headers_for("second", "1") == (old, False)
    new, was_copied = headers_for("first", "2")
    assert new != old and was_copied
    (tmp_path / "second/compile_commands.json").write_text(old)
    assert headers_for("second", "2") == (new, False)
    assert os.path.exists(old)
    (tmp_path / "second/compile_commands.json").write_text(new)
    headers_for("second", "2")
    assert not os.path.exists(old)


def test_each_obstacle_has_its_message(project, engine, connect, tmp_path):
    assert "No container is named dev in docker" in reason(connect(container="dev"))
    state = engine.run("dev", (tmp_path / "bin", "/other"))
    not_mounted = reason(connect(container="dev"))
    assert f"{project.root} is not mounted" in not_mounted and "docker run -v" in not_mounted
    state["Paused"] = True
    assert "`docker unpause dev`" in reason(connect(container="dev"))
    state.update(Paused=False, Running=False)
    assert "is stopped.\nRun `docker start dev`" in reason(connect(container="dev"))
    with pytest.raises(CindexError, match="not the name of a container"):
        connect(container="--privileged")


def test_an_engine_that_is_absent_or_silent(connect, monkeypatch, programs):
    (programs / "docker").symlink_to(need("docker"))
    monkeypatch.setenv("PATH", str(programs))
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as directory,
        socket.socket(socket.AF_UNIX) as mute,
    ):
        monkeypatch.setenv("DOCKER_HOST", f"unix://{directory}/socket")
        assert "The docker engine does not answer" in reason(connect(container="dev"))
        mute.bind(f"{directory}/socket")
        mute.listen()
        assert "silent for 1 sec" in reason(connect(container="dev", network_timeout=1))
    (programs / "docker").unlink()
    assert "Neither docker nor podman" in reason(connect(container="dev"))


def test_inspect_is_read_from_podman(project, connect, tmp_path):
    podman = need("podman")
    with tarfile.open(tmp_path / "image.tar", "w") as image:
        image.add(__file__, "file")
    subprocess.run([podman, "import", "-q", tmp_path / "image.tar", "localhost/empty"], check=True)
    mounts = ["-v", f"{project.root}:/pad dle", "-v", "built:/pad dle/build"]
    create = [podman, "create", "--pull=never", "--name", "dev", *mounts, "localhost/empty", "sh"]
    subprocess.run(create, check=True)
    try:
        facts = Container("dev", timeout=60).inspect()
        assert mounts_of(facts) == {"/pad dle": str(project.root), "/pad dle/build": None}
        listed = subprocess.check_output([podman, "images", "-q", "--no-trunc"], text=True)
        assert listed.strip() == f"sha256:{facts['Image']}"
        assert "`podman start dev`" in reason(connect(container="dev", network_timeout=60))
        assert "named other in podman" in reason(connect(container="other", network_timeout=60))
    finally:
        subprocess.run([podman, "rm", "--volumes", "dev"], check=True)

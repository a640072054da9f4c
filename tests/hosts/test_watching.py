"""The watcher, with the toolchain on a remote host."""

import os
import shutil
from functools import partial

import psutil
import pytest
from support import wait_until

PROJECT = """
    //- CMakeLists.txt
    cmake_minimum_required(VERSION 3.20)
    project(app C)
    file(GLOB sources *.c)
    add_library(app ${sources})
    target_include_directories(app PRIVATE /opt/sdk/include)
    //- a.c
    int a;
"""


@pytest.mark.parametrize("kind", ["exec", "ssh"])
def test_the_watcher_follows_changes_and_survives_losing_the_host(kind, request, project, sandbox):
    if kind == "exec":
        flags = ["--exec", sandbox.prefix((project.root, "/src"))]
        stop = partial(shutil.rmtree, sandbox.directory)
    else:
        flags, stop = ["--ssh", "devbox"], request.getfixturevalue("start_sshd")().stop

    def status_when_idle():
        wait_until(lambda: not project.json("status", "--wait")["pending"])
        return project.json("status")

    request.addfinalizer(lambda: project.run("watch", "--stop"))
    project.write(PROJECT).run("watch", "--daemon", "-j1", *flags)
    project.write("//- b.c\n#include <sdk.h>\nint b(void) { return sdk_open(); }\n")
    status = status_when_idle()
    assert status["clean"] == 2

    # A refresh can be killed while it is indexing, so it must have disconnected by then.
    os.mkfifo(project.root / "silent")
    project.write('//- endless.c\n#include "silent"\n')
    wait_until(lambda: project.json("status")["units"] == 3)
    names = {each.name() for each in psutil.Process(status["watcher"]).children(recursive=True)}
    assert not names & {"ssh", "bwrap", "sh"}
    (project.root / "endless.c").unlink()
    project.write("//- a.c\nint edited;\n")
    assert status_when_idle()["units"] == 2

    stop()
    project.write("//- a.c\n#include <sdk.h>\nint alone(void) { return sdk_open(); }\n")
    assert (status_when_idle()["watcher_error"], len(project.json("callers", "sdk_open"))) == (
        None,
        2,
    )
    project.write("//- needs_a_configure.c\n")
    assert "Check that" in status_when_idle()["watcher_error"]

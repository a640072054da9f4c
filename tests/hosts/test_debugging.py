"""`cindex debug` on an SSH host that shares no directory with the local machine."""

import os
import subprocess

from support import CINDEX, need, wait_until

from cindex.hosts import LocalHost
from cindex.toolchain.cuda import probe_toolkit


def test_a_cmake_executable_is_built_and_debugged_remotely(project, start_sshd):
    need("gdb")
    start_sshd()
    project.write("""
        //- CMakeLists.txt
        cmake_minimum_required(VERSION 3.20)
        project(app C)
        add_executable(tool tool.c)
        //- tool.c
        int main(void) { return 0; }
    """)
    project.run("build", "--no-index", "--ssh", "devbox")
    output = project.run("debug", "target", "tool", "--batch").stdout
    assert "int main(void) { return 0; }" in output
    assert "no work to do" in project.run("debug", "target", "tool", "--build-only").stdout
    assert not list(project.root.rglob("tool.c.o"))


def test_a_cuda_file_builds_with_a_remote_include_directory(project, sandbox, start_sshd):
    toolkit = os.path.dirname(os.path.dirname(probe_toolkit(LocalHost(), need("nvcc")).nvcc))
    sandbox.path("/opt/cuda").mkdir()
    start_sshd((toolkit, "/opt/cuda", "ro"))
    project.write("""
        //- Makefile
        all:
        \tcd src && /opt/cuda/bin/nvcc -arch=sm_80 -I/opt/sdk/include -I../include -c k.cu
        //- include/k.h
        //- src/k.cu
        #include <k.h>
        #include <sdk.h>
        int main() {}
    """)
    project.run("build", "--no-index", "--ssh", "devbox", "--map", "/home/copy=.")
    project.run("debug", "cuda", "src/k.cu", "--build-only")
    assert sandbox.path("/home/copy/.cindex/debug/k").is_file()


def test_debug_waits_for_the_watchers_program_and_keeps_its_output(
    project, sandbox, start_sshd, request
):
    need("gdb")
    start_sshd()
    project.write("//- Makefile\nall: a.o\n//- a.c\n//- script.py\nprint('ran', 6 * 7)\n")
    project.run("build", "--no-index", "--ssh", "devbox", "--map", "/home/copy=.")
    project.write("""
        //- Makefile
        $(shell touch made.h; until [ -e ../go ]; do sleep 0.02; done)
        all: a.o
    """)
    request.addfinalizer(lambda: project.run("watch", "--stop"))
    project.run("watch", "--daemon")
    wait_until(sandbox.path("/home/copy/made.h").exists)
    command = [*CINDEX, "debug", "python", "script.py", "--batch"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=project.root, **pipes) as debug:
        has_waited = any("Waiting for another cindex" in line for line in debug.stderr)
        sandbox.write("/home/go", "")
        assert "ran 42" in debug.communicate()[0]
    project.run("status", "--wait")
    assert ((project.root / "made.h").exists(), has_waited) == (True, True)

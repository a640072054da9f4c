"""Building for a debugger on a machine that shares no folder with this one."""

import os

from support import need

from cindex.hosts import LocalHost
from cindex.toolchain.cuda import toolkit_of


def test_a_cmake_executable(project, start_sshd):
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
    project.run("build", "--no-index", "--ssh", "far")
    said = project.run("debug", "target", "tool", "--batch").stdout
    assert "int main(void) { return 0; }" in said
    assert "no work to do" in project.run("debug", "target", "tool", "--build-only").stdout
    assert not list(project.root.rglob("tool.c.o"))


def test_a_cuda_file_with_a_far_include_folder(project, sandbox, start_sshd):
    toolkit = os.path.dirname(os.path.dirname(toolkit_of(LocalHost(), need("nvcc")).nvcc))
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
    project.run("build", "--no-index", "--ssh", "far", "--map", "/home/copy=.")
    project.run("debug", "cuda", "src/k.cu", "--build-only")
    assert sandbox.path("/home/copy/.cindex/debug/k").is_file()

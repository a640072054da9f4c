"""Debugging CUDA programs. The tests stop only in host code, so they need no GPU."""

import json
import os

import pytest
from editors import samples
from support import Project, need, write_script

OBSOLETE_ARCHITECTURE = """
    //- CMakeLists.txt
    cmake_minimum_required(VERSION 3.24)
    set(CMAKE_CUDA_ARCHITECTURES 20)
    project(p CUDA)
    add_executable(app app.cu)
    //- app.cu
    static_assert(__CUDA_ARCH_LIST__ == 860);
    int main() {}
"""


def test_a_file_is_linked_with_others_and_stops_in_main(tmp_path):
    samples.need_cuda()
    project = Project(tmp_path.resolve() / samples.NAME_WITH_QUOTES).write("""
        //- Makefile
        all:
        \tcd src && nvcc -dc -O3 -I../lib -DSTEP=3 -Xcompiler -fPIC -o step.o "the step.cu"
        //- lib/step.h
        int step();
        //- src/the step.cu
        #include "step.h"
        int step() { return STEP; }
        //- main.cpp
        #include "step.h"
        int main() { return step(); }
    """)
    command = ("debug", "cuda", "src/the step.cu", "--batch")
    assert "is not a whole program" in project.run(*command, status=2).stderr
    output = project.run(*command, "--with", "main.cpp", "--ex", "continue").stdout
    assert "int main() { return step(); }" in output
    assert "exited with code 03" in output


@pytest.fixture
def obsolete_project(project, tmp_path_factory, monkeypatch):
    """A project whose architecture nvcc rejects, on a machine that reports an sm_86 GPU."""
    need("nvcc", "/usr/local/cuda/bin/nvcc")
    programs = tmp_path_factory.mktemp("programs")
    write_script(programs / "nvidia-smi", "echo 8.6")
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    return project.write(OBSOLETE_ARCHITECTURE)


def test_a_target_with_an_unusable_architecture_is_built_for_the_gpu(obsolete_project):
    command = ("debug", "target", "app", "--build-only")
    assert "using sm_86" in obsolete_project.run(*command).stderr
    assert "Configuring" not in obsolete_project.run(*command).stderr


def test_the_debug_preset_keeps_the_architecture_that_the_build_forced(obsolete_project):
    obsolete_project.run("build", "--no-index")
    obsolete_project.run("ide", "clion")
    obsolete_project.call("cmake", "--preset", "cindex-debug")
    database = obsolete_project.root / "cmake-build-cindex-debug/compile_commands.json"
    assert "compute_86" in json.loads(database.read_text())[0]["command"]

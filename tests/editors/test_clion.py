"""The presets for CLion, given to CMake itself."""

import json
import os
import subprocess

from editors import samples
from support import need

from cindex.buildsystems.cmake.build_directory import read_cache

PROJECT = """
    //- CMakeLists.txt
    cmake_minimum_required(VERSION 3.20)
    project(demo C)
    add_executable(demo main.c)
    //- main.c
    int main(void) {}
"""


def configured(project, **options):
    subprocess.run(["cmake", "--preset", "cindex-debug"], cwd=project.root, check=True, **options)
    return read_cache(project.root / "cmake-build-cindex-debug")


def test_presets_carry_the_options_and_leave_the_users_own(project):
    project.write(PROJECT).write("""
        //- CMakePresets.json
        {"version": 3, "configurePresets": [
          {"name": "team", "cacheVariables": {"TEAM": "on", "CMAKE_BUILD_TYPE": "Release"}}]}
        //- CMakeUserPresets.json
        {"version": 2, "configurePresets": [{"name": "me", "generator": "Ninja", "binaryDir": "b"}]}
    """)
    text = 'a "b" ${c} $env{HOME}'
    project.run("build", "--no-index", "--preset", "team", f"-DTEXT:STRING={text}")
    project.run("ide", "clion")
    cache = configured(project)
    assert (cache["TEXT"], cache["TEAM"], cache["CMAKE_BUILD_TYPE"]) == (text, "on", "Debug")
    subprocess.run(["cmake", "--build", "--preset", "cindex-debug"], cwd=project.root, check=True)
    presets = json.loads((project.root / "CMakeUserPresets.json").read_text())
    assert (presets["version"], presets["configurePresets"][0]["name"]) == (2, "me")
    assert project.run("ide", "clion", "--dry-run").stdout == ""


def test_cuda_is_found_without_the_terminals_path(project):
    need("nvcc", "/usr/local/cuda/bin/nvcc")
    project.write(samples.CUDA_PROJECT).run("ide", "clion")
    directories = [each for each in os.get_exec_path() if not os.path.exists(f"{each}/nvcc")]
    configured(project, env={"PATH": ":".join([*directories, "/usr/bin"])})
    database = project.root / "cmake-build-cindex-debug/compile_commands.json"
    assert " -G " in json.loads(database.read_text())[0]["command"]


def test_a_far_side_gets_its_toolchain_values(project):
    prefix = samples.sandbox(project.write(PROJECT).root, "/tmp/src")
    project.run("build", "--no-index", "--exec", prefix, "--map", "/tmp/src=.")
    said = project.run("ide", "clion").stdout
    assert f"{project.root} -> /tmp/src" in said
    assert configured(project)["CMAKE_C_COMPILER"] in said


def test_another_build_system_is_pointed_to_the_database(project):
    assert "compile_commands.json" in project.write("//- a.c\n").run("ide", "clion").stdout
    assert not (project.root / "CMakeUserPresets.json").exists()

"""`cindex ide clion`. CMake itself configures and builds the preset."""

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


def configure_preset(project, **options):
    subprocess.run(["cmake", "--preset", "cindex-debug"], cwd=project.root, check=True, **options)
    return read_cache(project.root / "cmake-build-cindex-debug")


def test_the_preset_has_the_build_options_and_user_presets_are_kept(project):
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
    cache = configure_preset(project)
    assert (cache["TEXT"], cache["TEAM"], cache["CMAKE_BUILD_TYPE"]) == (text, "on", "Debug")
    subprocess.run(["cmake", "--build", "--preset", "cindex-debug"], cwd=project.root, check=True)
    presets = json.loads((project.root / "CMakeUserPresets.json").read_text())
    assert (presets["version"], presets["configurePresets"][0]["name"]) == (2, "me")
    assert project.run("ide", "clion", "--dry-run").stdout == ""


def test_the_preset_finds_cuda_without_nvcc_on_path(project):
    need("nvcc", "/usr/local/cuda/bin/nvcc")
    project.write(samples.CUDA_PROJECT).run("ide", "clion")
    directories = [each for each in os.get_exec_path() if not os.path.exists(f"{each}/nvcc")]
    configure_preset(project, env={"PATH": ":".join([*directories, "/usr/bin"])})
    database = project.root / "cmake-build-cindex-debug/compile_commands.json"
    assert " -G " in json.loads(database.read_text())[0]["command"]


def test_toolchain_values_are_printed_for_a_remote_host(project):
    prefix = samples.sandbox_prefix(project.write(PROJECT).root, "/tmp/src")
    project.run("build", "--no-index", "--exec", prefix, "--map", "/tmp/src=.")
    output = project.run("ide", "clion").stdout
    assert f"{project.root} -> /tmp/src" in output
    assert configure_preset(project)["CMAKE_C_COMPILER"] in output


def test_a_project_without_cmake_is_told_to_open_the_compilation_database(project):
    assert "compile_commands.json" in project.write("//- a.c\n").run("ide", "clion").stdout
    assert not (project.root / "CMakeUserPresets.json").exists()

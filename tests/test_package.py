"""What is shipped."""

import os
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]


def test_a_wheel_builds_a_project_with_a_shipped_profile(project, tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    installed = tmp_path / "installed"
    local = ["--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "install", *local, "--target", installed, REPOSITORY], check=True)
    project.write("""
        //- CMakeLists.txt
        cmake_minimum_required(VERSION 3.18)
        project(small CXX)
        add_library(small a.cc)
        target_compile_definitions(small PRIVATE TESTS_ARE=tests_${WITH_TESTS})
        //- a.cc
        int TESTS_ARE;
        """)
    environment = {**os.environ, "PYTHONPATH": str(installed)}
    where = [sys.executable, "-c", "import cindex; print(cindex.__file__)"]
    found = subprocess.run(where, env=environment, cwd=project.root, capture_output=True, text=True)
    assert found.stdout.startswith(str(installed))
    project.run("build", "--project", "rocksdb", env=environment)
    assert project.places("def", "tests_OFF") == ["a.cc:1"]

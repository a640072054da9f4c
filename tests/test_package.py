"""What is shipped, and how its parts may depend on each other."""

import ast
import os
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]
# A part may import only those before it.
ORDER = [
    *("errors", "files", "records", "report", "processes", "commands", "sources", "libclang"),
    *("workspace", "hosts", "context", "toolchain", "deps", "compdb", "buildsystems", "index"),
    *("clangd", "pipeline", "checkup", "debugging", "editors", "watch", "clean", "cli", "__main__"),
]


def test_imports_go_one_way():
    backwards = []
    for path in (REPOSITORY / "cindex").rglob("*.py"):
        part = path.relative_to(REPOSITORY / "cindex").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "cindex":
                names = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                later = [n for n in names if n in ORDER[ORDER.index(part) + 1 :]]
                backwards += [f"{path} imports {name}" for name in later]
    assert backwards == []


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

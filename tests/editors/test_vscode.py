"""Merging into `.vscode/`."""

import json
import subprocess

import pytest
from editors.stage import Stage

USERS_LAUNCH = """\
// Mine.
{
\t"version": "0.2.0",
\t"configurations": [
\t\t{"name": "my // own", "type": "node", /* odd */ "request": "launch",}, // Last.
\t],
}
"""
EXTENSION = "//- ext.c\n#include <Python.h>\n"


def files_of(project):
    return {path.name: path.read_bytes() for path in project.root.glob(".vscode/*")}


def put(project, name, content):
    path = project.root / ".vscode" / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def test_only_what_fits_is_written(project):
    project.write("//- main.c\n//- tools/lint.py\nimport numpy\n").run("ide", "vscode")
    assert set(files_of(project)) == {"settings.json", "tasks.json", "extensions.json"}
    stage = Stage(project)
    assert stage.read("extensions.json") == {
        "recommendations": ["llvm-vs-code-extensions.vscode-clangd"]
    }
    assert "files.associations" not in stage.read("settings.json")
    project.write("//- train.py\nimport tensorflow as tf\n//- k.cuh\n")
    assert "does not have tensorflow" in project.run("ide", "vscode").stderr
    assert stage.launch("under tfdbg")["justMyCode"] is False
    assert stage.read("settings.json")["files.associations"]["*.cuh"] == "cuda-cpp"


def test_the_directories_task_starts_the_watcher(project):
    project.write("//- main.c\nint main;\n").run("ide", "vscode")
    with Stage(project) as stage:
        (task,) = stage.read("tasks.json")["tasks"]
        assert task["runOptions"] == {"runOn": "folderOpen"}
        watcher = stage.start(stage.words_of(task["label"]), stderr=subprocess.PIPE)
        stage.callback(watcher.terminate)
        assert watcher.stderr.readline()
        assert project.json("status")["watcher"] == watcher.pid


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_the_users_text_stays_and_clean_gives_it_back(project, encoding, newline):
    original = USERS_LAUNCH.replace("\n", newline).encode(encoding)
    path = put(project.write(EXTENSION), "launch.json", original)
    project.run("ide", "vscode")
    lines = path.read_bytes().decode(encoding).split(newline)
    assert [line for line in USERS_LAUNCH.splitlines() if line not in lines] == []
    assert '\t\t\t"type": "debugpy",' in lines
    first = files_of(project)
    assert "Nothing to change" in project.run("ide", "vscode").stderr
    assert files_of(project) == first
    project.run("clean")
    assert files_of(project) == {"launch.json": original}


def test_a_big_endian_file_stays_so(project):
    original = f"\ufeff{USERS_LAUNCH}".encode("utf-16-be")
    path = put(project.write(EXTENSION), "launch.json", original)
    project.run("ide", "vscode")
    project.run("clean")
    assert path.read_bytes() == original


def test_a_dry_run_shows_the_very_change_and_makes_none(project):
    put(project.write(EXTENSION), "launch.json", USERS_LAUNCH.rstrip().replace("Last", "La\fst"))
    before = files_of(project)
    patch = project.run("ide", "vscode", "--dry-run").stdout
    assert files_of(project) == before
    assert not (project.root / ".cindex").exists()
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=project.root, check=True)
    assert project.run("ide", "vscode", "--dry-run").stdout == ""


def test_our_values_follow_the_project_until_the_user_edits_them(project):
    project.write(EXTENSION).run("ide", "vscode", "--map", "/old=.")
    path = project.root / ".vscode/launch.json"
    document = json.loads(path.read_text())
    document["configurations"][0] |= {"args": ["--epochs", "2"], "console": "internalConsole"}
    path.write_text(json.dumps(document, indent=2))
    assert "kept your value" in project.run("ide", "vscode", "--map", "/new=.").stderr
    stage = Stage(project)
    assert stage.launch("Python file")["args"] == ["--epochs", "2"]
    assert stage.launch("Python file")["console"] == "internalConsole"
    assert stage.launch("attach gdb to Python")["sourceFileMap"] == {"/new": str(project.root)}
    (project.root / "ext.c").unlink()
    project.run("ide", "vscode")
    assert stage.read("launch.json")["configurations"] == document["configurations"][:1]


def test_the_users_settings_win_and_outlive_clean(project):
    theirs = {
        "clangd.arguments": ["--header-insertion=iwyu", "--background-index"],
        "C_Cpp.intelliSenseEngine": "default",
    }
    path = put(project, "settings.json", json.dumps(theirs))
    project.run("ide", "vscode")
    merged = json.loads(path.read_text())
    assert merged["clangd.arguments"][:-1] == theirs["clangd.arguments"]
    assert merged["C_Cpp.intelliSenseEngine"] == "default"
    project.run("clean")
    assert json.loads(path.read_text()) == theirs


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('{\n"configurations": [\n{"name": "a"}\n{"name": "b"}]}', 4),
        ('{\n\n"configurations": {}}', 3),
        ('{\n"version": "0.2.0" /* open\n}', 2),
        ("{\n<<<<<<< HEAD\n}", 2),
        ("[" * 500, 1),
    ],
)
def test_a_launch_file_that_does_not_parse_is_left_alone(project, text, line):
    path = put(project.write(EXTENSION), "launch.json", text)
    assert f"{path}:{line}: " in project.run("ide", "vscode", status=2).stderr
    assert files_of(project) == {"launch.json": text.encode()}


def test_nothing_is_written_through_a_link_out_of_the_checkout(project, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (project.root / ".vscode").symlink_to(outside)
    assert "only inside the checkout" in project.run("ide", "vscode", status=2).stderr
    assert not list(outside.iterdir())

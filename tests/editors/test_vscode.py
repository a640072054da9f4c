"""How `cindex ide vscode` merges into `.vscode/`, and how `cindex clean` undoes the merge."""

import json
import subprocess

import pytest
from editors.fake_vscode import FakeVsCode
from support import need

USER_LAUNCH_FILE = """\
// Mine.
{
\t"version": "0.2.0",
\t"configurations": [
\t\t{"name": "my // own", "type": "node", /* odd */ "request": "launch",}, // Last.
\t],
}
"""
EXTENSION = "//- ext.c\n#include <Python.h>\n"


def vscode_files(project):
    return {path.name: path.read_bytes() for path in project.root.glob(".vscode/*")}


def write_vscode_file(project, name, content):
    path = project.root / ".vscode" / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def test_only_the_entries_that_suit_the_project_are_written(project):
    project.write("//- main.c\n//- tools/lint.py\nimport numpy\n").run("ide", "vscode")
    assert set(vscode_files(project)) == {"settings.json", "tasks.json", "extensions.json"}
    editor = FakeVsCode(project)
    assert editor.read_json("extensions.json") == {
        "recommendations": ["llvm-vs-code-extensions.vscode-clangd"]
    }
    assert "files.associations" not in editor.read_json("settings.json")
    project.write("//- train.py\nimport tensorflow as tf\n//- k.cuh\n")
    assert "does not have" not in project.run("ide", "vscode").stderr
    project.write("//- op.cc\n#include <tensorflow/core/framework/op.h>\n")
    assert "does not have tensorflow" in project.run("ide", "vscode").stderr
    assert editor.find_launch("under tfdbg")["justMyCode"] is False
    assert editor.read_json("settings.json")["files.associations"]["*.cuh"] == "cuda-cpp"


def test_the_task_that_runs_on_opening_starts_the_watcher(project):
    project.write("//- main.c\nint main;\n").run("ide", "vscode")
    with FakeVsCode(project) as editor:
        (task,) = editor.read_json("tasks.json")["tasks"]
        assert task["runOptions"] == {"runOn": "folderOpen"}
        watcher = editor.start_process(editor.task_command(task["label"]), stderr=subprocess.PIPE)
        editor.callback(watcher.terminate)
        assert watcher.stderr.readline()
        assert project.json("status")["watcher"] == watcher.pid


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_the_users_text_is_kept_and_clean_restores_the_file(project, encoding, newline):
    original = USER_LAUNCH_FILE.replace("\n", newline).encode(encoding)
    path = write_vscode_file(project.write(EXTENSION), "launch.json", original)
    project.run("ide", "vscode")
    lines = path.read_bytes().decode(encoding).split(newline)
    assert [line for line in USER_LAUNCH_FILE.splitlines() if line not in lines] == []
    assert '\t\t\t"type": "debugpy",' in lines
    first = vscode_files(project)
    assert "Nothing to change" in project.run("ide", "vscode").stderr
    assert vscode_files(project) == first
    project.run("clean")
    assert vscode_files(project) == {"launch.json": original}


def test_a_big_endian_file_keeps_its_byte_order(project):
    original = f"\ufeff{USER_LAUNCH_FILE}".encode("utf-16-be")
    path = write_vscode_file(project.write(EXTENSION), "launch.json", original)
    project.run("ide", "vscode")
    project.run("clean")
    assert path.read_bytes() == original


def test_a_dry_run_prints_a_patch_that_applies_and_writes_nothing(project):
    write_vscode_file(
        project.write(EXTENSION), "launch.json", USER_LAUNCH_FILE.rstrip().replace("Last", "La\fst")
    )
    before = vscode_files(project)
    patch = project.run("ide", "vscode", "--dry-run").stdout
    assert vscode_files(project) == before
    assert not (project.root / ".cindex").exists()
    subprocess.run([need("git"), "apply"], input=patch, text=True, cwd=project.root, check=True)
    assert project.run("ide", "vscode", "--dry-run").stdout == ""


def test_generated_values_are_updated_until_the_user_edits_them(project):
    project.write(EXTENSION).run("ide", "vscode", "--map", "/old=.")
    path = project.root / ".vscode/launch.json"
    document = json.loads(path.read_text())
    document["configurations"][0] |= {"args": ["--epochs", "2"], "console": "internalConsole"}
    path.write_text(json.dumps(document, indent=2))
    assert "kept your value" in project.run("ide", "vscode", "--map", "/new=.").stderr
    editor = FakeVsCode(project)
    assert editor.find_launch("Python file")["args"] == ["--epochs", "2"]
    assert editor.find_launch("Python file")["console"] == "internalConsole"
    assert editor.find_launch("attach gdb to Python")["sourceFileMap"] == {
        "/new": str(project.root)
    }
    (project.root / "ext.c").unlink()
    project.run("ide", "vscode")
    assert editor.read_json("launch.json")["configurations"] == document["configurations"][:1]


def test_the_users_settings_take_precedence_and_survive_clean(project):
    user_settings = {
        "clangd.arguments": ["--header-insertion=iwyu", "--background-index"],
        "C_Cpp.intelliSenseEngine": "default",
    }
    path = write_vscode_file(project, "settings.json", json.dumps(user_settings))
    project.run("ide", "vscode")
    merged = json.loads(path.read_text())
    assert merged["clangd.arguments"][:-1] == user_settings["clangd.arguments"]
    assert merged["C_Cpp.intelliSenseEngine"] == "default"
    project.run("clean")
    assert json.loads(path.read_text()) == user_settings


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
    path = write_vscode_file(project.write(EXTENSION), "launch.json", text)
    assert f"{path}:{line}: " in project.run("ide", "vscode", status=2).stderr
    assert vscode_files(project) == {"launch.json": text.encode()}


def test_nothing_is_written_through_a_link_out_of_the_checkout(project, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (project.root / ".vscode").symlink_to(outside)
    assert "only inside the checkout" in project.run("ide", "vscode", status=2).stderr
    assert not list(outside.iterdir())


def test_the_state_file_of_release_0_1_still_tells_which_values_are_generated(project):
    generated = {"C_Cpp.intelliSenseEngine": "disabled"}
    write_vscode_file(project, "settings.json", json.dumps({**generated, "editor.tabSize": 2}))
    write_vscode_file(project, "extensions.json", '{"recommendations": ["a.b"]}')
    project.write("""
        //- .nvim.lua
        -- cindex: begin. This block is rewritten; add your own outside.
        do end
        -- cindex: end
        //- .cindex/editors.json
        {"version": 1, "files": {
          ".vscode/settings.json":
            {"ours": {"C_Cpp.intelliSenseEngine": "disabled"}, "is_new": false},
          ".vscode/extensions.json": {"ours": {"recommendations": ["a.b"]}, "is_new": true},
          ".nvim.lua": {}}}
    """)
    project.run("clean")
    assert list(vscode_files(project)) == ["settings.json"]
    assert FakeVsCode(project).read_json("settings.json") == {"editor.tabSize": 2}
    assert not (project.root / ".nvim.lua").exists()


def test_an_include_in_a_comment_does_not_make_a_python_project(project):
    project.write("//- main.c\n/* Embedding needs\n#include <Python.h>\n*/\n").run("ide", "vscode")
    assert "launch.json" not in vscode_files(project)

"""The command line as a whole: `main`, completion, and how commands end on a failure."""

import gc
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from support import CINDEX, need, wait_until

from cindex.cli import main
from cindex.workspace.checkout import Workspace

EXAMPLE = Path(__file__).parents[1] / "docs/example"
SMALL = "//- a.cc\nint a() { return 1; }\n//- b.cc\nint a();\nint b = a();\n"


def start(project, *arguments):
    return subprocess.Popen(
        [*CINDEX, *arguments],
        cwd=project.root,
        stderr=subprocess.PIPE,
        text=True,
        # A shell that runs the tests in the background would make cindex ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_the_example_builds_and_cleans_without_a_trace(project):
    need("nvcc", "/usr/local/cuda/bin/nvcc")
    for file in EXAMPLE.glob("*.*"):
        if file.suffix in (".txt", ".h", ".cpp", ".cu"):
            shutil.copy(file, project.root)
    before = {"compile_commands.json", ".git", *os.listdir(project.root)}
    project.git("init")
    project.git("add", ".")
    project.git("commit", "-m", "Example")
    (project.root / "compile_commands.json").write_text("[] // mine")

    assert "3 units: 3 clean" in project.run("build", "--strict").stderr
    assert project.git("status", "--porcelain") == b""
    assert project.places("derived", "Backend::scale") == [
        "cpu_backend.cpp:3",
        "cuda_backend.cu:12",
    ]
    assert project.run("-C", project.root, "callers", "scale_kernel", cwd="/").stdout
    written = (project.root / "compile_commands.json").stat()
    assert "Parsed 0 units" in project.run("build").stderr
    assert (project.root / "compile_commands.json").stat().st_mtime_ns == written.st_mtime_ns

    project.run("clean")
    assert set(os.listdir(project.root)) == before
    assert (project.root / "compile_commands.json").read_text() == "[] // mine"


def test_the_nearest_checkout_is_found(project):
    project.write("//- cindex.toml\n//- deep/er/a.cc\n")
    assert Workspace.nearest(project.root / "deep/er").root == project.root


def test_an_empty_or_absent_directory_is_explained(project):
    assert "no CMakeLists.txt" in project.run("build", status=2).stderr
    assert "cindex build" in project.run("def", "a", status=2).stderr
    assert "not a directory" in project.run("-C", "absent", "status", status=2).stderr


def test_a_unit_with_errors_is_indexed_but_fails_a_strict_build(project):
    project.write(SMALL + "//- c.cc\nint before;\nint c = ;\nint after;\n")
    assert "2 clean, 1 with errors" in project.run("build").stderr
    assert project.places("outline", "c.cc") == ["c.cc:1", "c.cc:2", "c.cc:3"]
    project.run("build", "--strict", status=1)


def test_a_read_only_checkout_answers_but_does_not_build(project):
    project.write(SMALL).run("build")
    read_only = [need("bwrap"), "--dev-bind", "/", "/", "--ro-bind", project.root, project.root]
    command = [*read_only, *CINDEX, "-C", project.root]
    build = subprocess.run([*command, "build"], capture_output=True, text=True)
    assert (build.returncode, "Make the checkout writable" in build.stderr) == (2, True)
    assert b"a.cc:1:5" in subprocess.run([*command, "def", "a"], capture_output=True).stdout
    assert b"2 clean" in subprocess.check_output([*command, "status", "--wait"])


def overwrite(index):
    index.write_bytes(b"not a database" * 1000)


def truncate(index):
    os.truncate(index, index.stat().st_size // 2)


def corrupt_one_table(index):
    with closing(sqlite3.connect(index)) as database:
        query = "SELECT rootpage FROM sqlite_master WHERE name = 'symbols_by_name'"
        [(page,)] = database.execute(query)
    with index.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


@pytest.mark.parametrize("damage", [overwrite, truncate, corrupt_one_table])
def test_a_damaged_index_is_rebuilt(project, damage):
    project.write(SMALL).run("build")
    damage(project.root / ".cindex/index.sqlite")
    assert "`cindex build` rebuilds it" in project.run("def", "a", status=2).stderr
    assert "built again" in project.run("build").stderr
    assert project.places("def", "a") == ["a.cc:1"]


def test_a_newer_index_is_left_alone(project):
    project.write(SMALL).run("build")
    with closing(sqlite3.connect(project.root / ".cindex/index.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    assert "Upgrade cindex" in project.run("build", status=2).stderr


def test_another_libclang_can_be_named(project):
    library = Path(os.path.realpath(need("clang-22"))).parents[1] / "lib/libclang-22.so.1"
    project.write("//- a.cc\n#include <stddef.h>\nsize_t a;\n")
    assert "no libclang" in project.run("build", "--libclang", "/absent.so", status=2).stderr
    project.run("build", "--strict", "--libclang", library)
    assert "llvm-22" in project.json("def", "size_t")[0]["file"]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_a_killed_build_leaves_no_process_and_resumes(project, signal_number):
    """Meanwhile queries answer, and a second build waits."""
    project.write(SMALL).run("build")
    os.mkfifo(project.root / "fifo")
    project.write('//- b.cc\n#include "fifo"\n')
    with start(project, "build") as first:
        wait_until(
            lambda: project.json("status")["pending"] and psutil.Process(first.pid).children()
        )
        children = psutil.Process(first.pid).children(recursive=True)
        answer = project.run("callers", "a")
        assert ("b.cc:2" in answer.stdout, "still to be parsed" in answer.stderr) == (True, True)
        with start(project, "build") as second:
            assert "Waiting for another cindex" in second.stderr.readline()
            project.write("//- b.cc\nint resumed;\n")
            first.send_signal(signal_number)
            assert "Traceback" not in first.stderr.read()
            assert second.wait() == 0
    wait_until(lambda: not any(c.is_running() and c.status() != "zombie" for c in children))
    assert project.places("def", "resumed") == ["b.cc:1"]


def test_a_terminal_gets_a_progress_bar(project):
    project.write(SMALL)
    controller, terminal = os.openpty()
    subprocess.run(["stty", "cols", "100", "rows", "20"], stdin=terminal, check=True)
    subprocess.run([*CINDEX, "build"], cwd=project.root, stderr=terminal, check=True)
    assert b"Indexing:   0%|" in os.read(controller, 65536)
    os.close(controller)
    os.close(terminal)


@pytest.mark.parametrize(
    ("words", "status"),
    [([], 0), (["--help"], 0), (["--version"], 0), (["def"], 2), (["build", "--typo"], 2)],
)
def test_main_returns_the_status_where_argparse_would_exit(words, status):
    assert main(words=words) == status


def test_main_works_off_the_main_thread(project, capsys):
    project.write(SMALL)
    with ThreadPoolExecutor(1) as thread:
        for command in (["build"], ["def", "a"]):
            assert thread.submit(main, ["-C", str(project.root), *command]).result() == 0
    assert "a.cc:1:5" in capsys.readouterr().out


def test_debug_returns_the_debuggers_status_off_the_main_thread(project):
    need("gdb")
    script = project.write("//- script.py\n").root / "script.py"
    command = ["-C", str(project.root), "debug", "python", str(script), "--python", sys.executable]
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(main, [*command, "--batch", "--ex", "quit 7"]).result() == 7


def test_main_restores_the_signal_handler_and_the_gc_threshold(project):
    before = signal.getsignal(signal.SIGTERM), gc.get_threshold()
    assert main(["-C", str(project.root), "status"]) == 2
    assert (signal.getsignal(signal.SIGTERM), gc.get_threshold()) == before


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("call", ["callees", "callers"]),
        ("build --pc", ["--pch-budget"]),
        ("build --prefi", []),
        ("build --from ma", ["make.log"]),
        ("deps un", ["unpack"]),
    ],
)
def test_bash_completes_commands_flags_and_files(project, typed, expected):
    project.write("//- make.log\n")
    script = f"""{project.run("completion", "bash").stdout}
        COMP_WORDS=(cindex {typed})
        COMP_CWORD={len(typed.split())}
        $(complete -p cindex | sed 's/.*-F //')
        echo "${{COMPREPLY[@]}}"
        """
    output = subprocess.check_output([need("bash")], input=script, text=True, cwd=project.root)
    assert sorted(output.split()) == expected


def test_a_query_imports_no_slow_module(project):
    project.write(SMALL).run("build")
    script = "import sys, cindex.cli; cindex.cli.main(['def', 'a']); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=project.root)
    assert "a.cc:1:5" in output
    assert not {"msgspec", "shtab", "watchdog", "cindex.cli.build"} & set(output.split())

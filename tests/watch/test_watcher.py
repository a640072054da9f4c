"""The watcher as a whole, and the parts that collect and filter file system events."""

import fcntl
import json
import os
import random
import shutil
import signal
import subprocess

import psutil
import pytest
from buildsystems import samples
from lsp import Clangd
from support import CINDEX, need, wait_until
from watchdog.events import EventsLostEvent

from cindex.base.report import Reporter
from cindex.services.watch.daemon import log_path, trim_log
from cindex.services.watch.events import ChangeMonitor
from cindex.services.watch.path_filter import PathFilter
from cindex.services.watch.refresh import RefreshProcess
from cindex.workspace.checkout import Workspace

MAKEFILE = "all:\n\tg++ {} -c $(wildcard *.cc)\n"
PROJECT = f"""//- Makefile
{MAKEFILE.format("")}//- common.h
#pragma once
int common();
//- a.cc
#include "common.h"
int a() {{ return common(); }}
//- b.cc
#include "common.h"
#ifdef FLAG
int flagged() {{ return common(); }}
#endif
"""


@pytest.fixture
def watched(project):
    yield project.write(PROJECT)
    project.run("watch", "--stop")


def wait_until_idle(project):
    while (status := project.json("status", "--wait"))["pending"]:
        assert status["watcher_state"] == "refreshing"  # Events may come late, and start a refresh.
    return status


def start_an_endless_refresh(watched):
    watched.run("watch", "--daemon", "-j1")
    wait_until_idle(watched)
    os.mkfifo(watched.root / "fifo")
    watched.write('//- 0.cc\n#include "fifo"\n')  # Reading the FIFO blocks the parse forever.
    wait_until(lambda: watched.json("status")["units"] == 3)


def read_log(project):
    return log_path(Workspace(project.root)).read_text()


@pytest.mark.parametrize("flags", [[], ["--poll"]])
def test_events_alone_bring_the_index_up_to_date(watched, flags):
    watched.run("watch", "--daemon", *flags)
    pid = wait_until_idle(watched)["watcher"]
    assert "already" in watched.run("watch", "--daemon").stderr
    watched.write("//- a.cc.tmp\nint saved;\n")
    os.replace(watched.root / "a.cc.tmp", watched.root / "a.cc")
    wait_until(lambda: "a.cc: parsed 1 unit; 2 of 2 clean" in read_log(watched))
    assert watched.places("def", "saved") == ["a.cc:1"]
    assert wait_until_idle(watched)["parsed_last_run"] == 1
    processes = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    assert all(process.nice() > 0 for process in processes)
    watched.run("watch", "--stop")
    assert watched.json("status")["watcher"] is None
    wait_until(lambda: not any(p.is_running() and p.status() != "zombie" for p in processes))


def test_status_knows_the_watcher_before_its_first_message(watched):
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))  # The message will block.
    command = [*CINDEX, "watch", "--poll"]  # Otherwise a message about inotify could come first.
    with subprocess.Popen(command, cwd=watched.root, stderr=writer) as watcher:
        try:
            wait_until(lambda: watched.run("status", status=None).returncode == 0)
            assert watched.json("status")["watcher"] == watcher.pid
            Workspace(watched.root).index.touch()  # SQLite creates the file before its tables.
            status = watched.json("status")
            assert (status["units"], status["watcher_state"]) == (0, "refreshing")
        finally:
            watcher.kill()
            os.close(reader)
            os.close(writer)
    assert "has no index yet" in watched.run("status", status=2).stderr


def test_a_save_and_a_build_both_interrupt_a_refresh(watched):
    start_an_endless_refresh(watched)
    watched.write("//- common.h\nint common();\nint in_header();\n")
    wait_until(lambda: watched.json("decl", "in_header"))
    assert watched.places("callers", "common") == ["a.cc:2"], "old facts answer meanwhile"
    watched.write("//- b.cc\nint in_source;\n")
    wait_until(lambda: watched.json("def", "in_source"))
    assert "still to be parsed" in watched.run("def", "a").stderr
    watched.run("build", "--exclude", "0.cc")
    assert wait_until_idle(watched)["clean"] == 2


def test_broken_inputs_keep_the_last_good_state(project):
    good = "cmake_minimum_required(VERSION 3.18)\nproject(p C)\nadd_library(p a.c b.c)\n"
    project.write(f"//- CMakeLists.txt\n{good}//- a.c\nint a;\n//- b.c\nint b;\n")
    project.run("watch", "--daemon")
    try:
        wait_until_idle(project)
        for name, cause in (("CMakeLists.txt", "CMake Error"), ("cindex.toml", "not valid TOML")):
            project.write(f"//- {name}\noops(\n")
            assert cause in wait_until_idle(project)["watcher_error"]
            assert project.places("def", "b") == ["b.c:1"]
        flag = "set_source_files_properties(b.c PROPERTIES COMPILE_DEFINITIONS b=${NAME})\n"
        project.write(f'//- CMakeLists.txt\n{good}{flag}//- cindex.toml\ndefine.NAME = "renamed"\n')
        status = wait_until_idle(project)
        assert (status["watcher_error"], status["parsed_last_run"]) == (None, 1)
        assert project.places("def", "renamed") == ["b.c:1"]
    finally:
        project.run("watch", "--stop")


def test_a_running_clangd_sees_edits_and_new_flags(watched):
    watched.run("watch", "--daemon", "--clangd", need("clangd-22"))
    wait_until_idle(watched)
    opened = watched.root / "a.cc"
    with Clangd("clangd-22", watched.root) as clangd:

        def knows(name):
            clangd.notify("textDocument/didSave", textDocument={"uri": opened.as_uri()})
            clangd.close(opened)
            clangd.open(opened)
            return any(s["name"] == name for s in clangd.request("workspace/symbol", query=name))

        clangd.open(opened)
        clangd.wait_until_indexed()
        with (watched.root / "b.cc").open("a") as unopened:
            unopened.write("int appended;\n")
        wait_until_idle(watched)
        wait_until(lambda: knows("appended"), pause=0.5)
        (watched.root / "Makefile").write_text(MAKEFILE.format("-DFLAG"))
        wait_until_idle(watched)
        wait_until(lambda: knows("flagged"), pause=0.5)
        assert clangd.indexed_units() == []


def test_ten_thousand_changes_cause_one_refresh(watched):
    watched.run("watch", "--daemon")
    watched.git("init")
    wait_until_idle(watched)
    before = read_log(watched).count("parsed")
    (lock := watched.root / ".git/index.lock").touch()
    for number in range(10_000):
        (watched.root / f"{number}.txt").touch()
        if number % 1000 == 0:
            watched.write(f"//- new{number}.cc\nint new{number};\n")
    lock.unlink()
    assert wait_until_idle(watched)["parsed_last_run"] == 10
    assert read_log(watched).count("parsed") == before + 1


@pytest.mark.parametrize("seed", range(2))
def test_random_changes_and_kills_end_like_a_fresh_build(watched, seed):
    generator, root = random.Random(seed), watched.root

    def edit(step):
        path = generator.choice(sorted(root.glob("[!.]*.[hc]*")))
        path.write_text(f"int step{step}();\n{path.read_text()}")

    def add(step):
        watched.write(f'//- n{step}.cc\n#include "common.h"\nint n{step} = common();\n')

    def rename(step):
        path = generator.choice(sorted(root.glob("*.cc")))
        path.rename(root / f"r{step}.cc")

    def delete(step):
        add(step)
        generator.choice(sorted(root.glob("*.cc"))).unlink()

    def change_flags(step):
        (root / "Makefile").write_text(MAKEFILE.format(f"-DFLAG -Dflagged=flagged{step}"))

    def switch_branch(step):
        watched.git("add", "-A")
        watched.git("commit", "--allow-empty", "-m", "Step")
        watched.git("checkout", "-b", f"branch{step}", "HEAD~")

    def kill(step):
        os.kill(watched.json("status")["watcher"], signal.SIGKILL)
        edit(step)
        wait_until(lambda: "already" not in watched.run("watch", "--daemon").stderr)

    watched.git("init")
    watched.git("add", ".")
    watched.git("commit", "-m", "Start")
    watched.run("watch", "--daemon")
    wait_until_idle(watched)
    actions = [edit, edit, add, rename, delete, change_flags, switch_branch, kill] * 2
    for step, action in enumerate(generator.sample(actions, len(actions))):
        action(step)
        if generator.random() < 0.3:
            wait_until_idle(watched)
    wait_until_idle(watched)
    incremental = watched.run("dump").stdout, watched.database()
    watched.run("clean")
    watched.run("build")
    assert incremental == (watched.run("dump").stdout, watched.database())


def test_outputs_and_editor_files_are_ignored(project):
    project.write("//- out/CMakeCache.txt\n//- CMakeCache.txt\n")
    path_filter = PathFilter(Workspace(project.root), None, str(project.root / "out/make.log"))
    ignored = (
        "compile_commands.json .cindex/a.h .cache/x .git/HEAD out/a/b.h .a.cc.swp a.cc~ .#a 4913"
    )
    relevant = "a.cc src/CMakeLists.txt cindex.toml .gitmodules a.proto out/make.log"
    names = f"{ignored} {relevant}".split()
    assert [n for n in names if path_filter.is_relevant(str(project.root / n))] == relevant.split()


def test_a_full_inotify_table_leads_to_polling(project, monkeypatch, capsys):
    def refuse(*_):
        raise OSError(28, "inotify watch limit reached")

    monkeypatch.setattr("watchdog.observers.inotify.InotifyObserver.start", refuse)
    monitor = ChangeMonitor(
        project.root, PathFilter(Workspace(project.root), None, None), Reporter()
    )
    monitor.start(poll=False)
    project.write("//- a.cc\n")
    wait_until(lambda: str(project.root / "a.cc") in monitor.take_changes(1))
    monitor.stop()
    assert "max_user_watches" in capsys.readouterr().err


def test_lost_events_report_the_whole_checkout_as_changed(project):
    monitor = ChangeMonitor(
        project.root, PathFilter(Workspace(project.root), None, None), Reporter()
    )
    monitor.dispatch(EventsLostEvent(str(project.root), is_directory=True))
    assert monitor.take_changes(0) == {str(project.root)}


def test_a_constantly_changing_file_does_not_block_a_refresh(watched):
    watched.run("watch", "--daemon")
    append_forever = ["sh", "-c", "while sleep 0.1; do echo line >> training.txt; done"]
    with subprocess.Popen(append_forever, cwd=watched.root) as writer:
        try:
            watched.write("//- c.cc\nint c;\n")
            assert watched.json("status", "--wait")["clean"] == 3
        finally:
            writer.kill()


def test_flags_that_fail_are_not_remembered(watched):
    watched.run("watch", "--daemon", "--from", "absent.json", status=2)
    watched.run("build")


def test_the_log_is_bounded(project):
    workspace = Workspace(project.root)
    workspace.logs.mkdir(parents=True)
    log_path(workspace).write_text("old line\n" * 200_000 + "newest\n")
    trim_log(workspace)
    assert len(read_log(project)) <= 2**19
    assert set(read_log(project).splitlines()) == {"old line", "newest"}


def test_the_watcher_exits_when_the_state_directory_is_removed(watched):
    watched.run("watch", "--daemon")
    watcher = psutil.Process(wait_until_idle(watched)["watcher"])
    shutil.rmtree(watched.root / ".cindex")
    wait_until(lambda: not watcher.is_running() or watcher.status() == "zombie")


def test_the_watcher_exits_instead_of_recreating_a_deleted_status_file(watched):
    watched.run("watch", "--daemon")
    watcher = psutil.Process(wait_until_idle(watched)["watcher"])
    (status_file := watched.root / ".cindex/watcher.json").unlink()
    wait_until(
        lambda: status_file.exists() or not watcher.is_running() or watcher.status() == "zombie"
    )
    assert not status_file.exists()


def test_a_new_source_restarts_a_refresh(watched):
    start_an_endless_refresh(watched)
    watched.write("//- new.cc\nint in_new;\n")
    wait_until(lambda: watched.json("def", "in_new"))


def test_polling_follows_a_database_in_a_build_directory_that_was_named_later(watched):
    def write_database(flag):
        entry = {"directory": str(watched.root), "file": "b.cc", "command": f"g++ {flag} -c b.cc"}
        watched.write(f"//- build/CMakeCache.txt\n//- build/db.json\n{json.dumps([entry])}\n")

    watched.run("watch", "--daemon", "--poll")
    write_database("")
    watched.run("build", "--from", "build/db.json")
    wait_until_idle(watched)
    write_database("-DFLAG")
    wait_until(lambda: watched.json("def", "flagged"))


def test_a_save_is_reindexed_while_cmake_runs(project):
    lists = "//- CMakeLists.txt\ncmake_minimum_required(VERSION 3.20)\n"
    lists += "project(p CXX)\nadd_library(a a.cc)\n"
    project.write(f"{lists}//- a.cc\nint a;\n").run("watch", "--daemon")
    try:
        wait_until_idle(project)
        wait = "touch .cindex/started; until test -e .cindex/go; do sleep 0.1; done"
        directory = "WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}"
        project.write(f'{lists}execute_process(COMMAND sh -c "{wait}" {directory})\n')
        wait_until((project.root / ".cindex/started").exists)
        project.write("//- a.cc\nint meanwhile;\n")
        wait_until(lambda: project.json("def", "meanwhile"))
        (project.root / ".cindex/go").touch()
        assert wait_until_idle(project)["clean"] == 1
        assert project.places("def", "meanwhile") == ["a.cc:1"]
    finally:
        project.run("watch", "--stop")


def test_a_refresh_may_end_just_as_it_is_cancelled(project, monkeypatch):
    refresh = RefreshProcess(Workspace(project.root), set(), set(), set())
    wait_until(lambda: psutil.Process(refresh._process.pid).status() == "zombie")
    # `cancel` gets the answer that it would have got just before the process exited.
    monkeypatch.setattr(refresh, "is_cheap_to_cancel", lambda: False)
    refresh.cancel()


def in_namespaces(*options):
    """A command prefix that runs a program in a new user namespace, and in the given others."""
    prefix = [need("unshare"), "--user", "--map-root-user", *options]
    if subprocess.run([*prefix, "true"]).returncode:
        pytest.skip("user namespaces are not available")
    return prefix


def test_running_out_of_inotify_watches_after_the_start_leads_to_polling(watched):
    # This limit belongs to the new user namespace, so other processes are not affected.
    limit = 'echo 30 > /proc/sys/user/max_inotify_watches && exec "$@"'
    command = [*in_namespaces(), "sh", "-c", limit, "sh", *CINDEX, "watch", "--daemon"]
    subprocess.run(command, cwd=watched.root, check=True)
    wait_until_idle(watched)
    assert "Polling" not in read_log(watched)
    for number in range(40):
        (watched.root / f"directory{number}").mkdir()
    watched.write('//- directory39/late.h\n//- a.cc\n#include "directory39/late.h"\n')
    wait_until_idle(watched)
    watched.write("//- directory39/late.h\nint late;\n")
    wait_until(lambda: watched.json("def", "late"))
    assert read_log(watched).count("max_user_watches") == 1


def test_stop_signals_no_process_that_shares_the_watchers_pid(watched):
    """The watcher has pid 1 in its namespace. So has the bystander, in the namespace of --stop."""
    isolated = in_namespaces("--pid", "--fork", "--mount-proc", "--kill-child")
    with subprocess.Popen([*isolated, *CINDEX, "watch"], cwd=watched.root) as watcher:
        try:
            wait_until((watched.root / ".cindex/watcher.json").exists)
            assert wait_until_idle(watched)["watcher"] == 1
            bystander = 'trap "echo signalled" TERM; timeout 60 "$@"; echo "status $?"'
            command = [*isolated, "sh", "-c", bystander, "sh", *CINDEX, "watch", "--stop"]
            assert subprocess.check_output(command, cwd=watched.root) == b"status 0\n"
            assert watcher.wait() == 0
        finally:
            watcher.kill()


def test_stop_interrupts_the_parse_of_a_saved_file(watched):
    watched.run("watch", "--daemon")
    wait_until_idle(watched)
    os.mkfifo(watched.root / "fifo")
    watched.write('//- a.cc\n#include "fifo"\n')
    wait_until(lambda: "still to be parsed" in watched.run("def", "a", status=None).stderr)
    watched.run("watch", "--stop", timeout=60)
    assert watched.json("status")["watcher"] is None


def test_a_refresh_sends_the_keys_that_a_watcher_of_release_0_1_reads(watched):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*CINDEX, "watch", "--round"], cwd=watched.root, **pipes) as refresh:
        received = {
            key: value for line in refresh.stdout for key, value in json.loads(line).items()
        }
    assert (received["places"], received["error"]) == ([None, None], None)
    assert received["summary"] == "parsed 2 units; 2 of 2 clean"
    assert isinstance(received["commands"][0], list)


def test_an_edit_to_a_generators_input_is_followed(project):
    project.write(samples.MAKE).run("watch", "--daemon")
    try:
        wait_until_idle(project)
        project.write("//- made.txt\nint made(void), added;\n")
        wait_until(lambda: project.json("def", "added"))
    finally:
        project.run("watch", "--stop")

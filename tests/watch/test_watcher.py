import json
import os
import random
import shutil
import signal
import subprocess

import psutil
import pytest
from lsp import Clangd
from support import need, until
from watchdog.events import EventsLostEvent

from cindex.base.report import Reporter
from cindex.services.watch.daemon import log_of, trim_log
from cindex.services.watch.events import Changes
from cindex.services.watch.path_filter import Relevance
from cindex.services.watch.refresh import Round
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


def settle(project):
    while (status := project.json("status", "--wait"))["pending"]:
        assert status["watcher_state"] == "refreshing"  # Events may come late, and start a round.
    return status


def start_an_endless_round(watched):
    watched.run("watch", "--daemon", "-j1")
    settle(watched)
    os.mkfifo(watched.root / "silent")
    watched.write('//- 0.cc\n#include "silent"\n')  # Its parse never ends.
    until(lambda: watched.json("status")["units"] == 3)


def log(project):
    return log_of(Workspace(project.root)).read_text()


@pytest.mark.parametrize("flags", [[], ["--poll"]])
def test_events_alone_bring_the_index_up_to_date(watched, flags):
    watched.run("watch", "--daemon", *flags)
    pid = settle(watched)["watcher"]
    assert "already" in watched.run("watch", "--daemon").stderr
    watched.write("//- a.cc.tmp\nint saved;\n")
    os.replace(watched.root / "a.cc.tmp", watched.root / "a.cc")
    until(lambda: "a.cc: parsed 1 unit; 2 of 2 clean" in log(watched))
    assert watched.places("def", "saved") == ["a.cc:1"]
    assert settle(watched)["parsed_last_run"] == 1
    processes = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    assert all(process.nice() > 0 for process in processes)
    watched.run("watch", "--stop")
    assert watched.json("status")["watcher"] is None
    until(lambda: not any(p.is_running() and p.status() != "zombie" for p in processes))


def test_a_save_goes_ahead_of_a_queue_and_a_build_goes_ahead_of_the_watcher(watched):
    start_an_endless_round(watched)
    watched.write("//- common.h\nint common();\nint in_header();\n")
    until(lambda: watched.json("decl", "in_header"))
    assert watched.places("callers", "common") == ["a.cc:2"], "old facts answer meanwhile"
    watched.write("//- b.cc\nint in_source;\n")
    until(lambda: watched.json("def", "in_source"))
    assert "still to be parsed" in watched.run("def", "a").stderr
    watched.run("build", "--exclude", "0.cc")
    assert settle(watched)["clean"] == 2


def test_broken_inputs_keep_the_last_good_state(project):
    good = "cmake_minimum_required(VERSION 3.18)\nproject(p C)\nadd_library(p a.c b.c)\n"
    project.write(f"//- CMakeLists.txt\n{good}//- a.c\nint a;\n//- b.c\nint b;\n")
    project.run("watch", "--daemon")
    try:
        settle(project)
        for name, cause in (("CMakeLists.txt", "CMake Error"), ("cindex.toml", "not valid TOML")):
            project.write(f"//- {name}\noops(\n")
            assert cause in settle(project)["watcher_error"]
            assert project.places("def", "b") == ["b.c:1"]
        flag = "set_source_files_properties(b.c PROPERTIES COMPILE_DEFINITIONS b=${NAME})\n"
        project.write(f'//- CMakeLists.txt\n{good}{flag}//- cindex.toml\ndefine.NAME = "renamed"\n')
        status = settle(project)
        assert (status["watcher_error"], status["parsed_last_run"]) == (None, 1)
        assert project.places("def", "renamed") == ["b.c:1"]
    finally:
        project.run("watch", "--stop")


def test_a_running_clangd_follows(watched):
    watched.run("watch", "--daemon", "--clangd", need("clangd-22"))
    settle(watched)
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
        settle(watched)
        until(lambda: knows("appended"), pause=0.5)
        (watched.root / "Makefile").write_text(MAKEFILE.format("-DFLAG"))
        settle(watched)
        until(lambda: knows("flagged"), pause=0.5)
        assert clangd.indexed_units() == []


def test_ten_thousand_changes_are_one_batch(watched):
    watched.run("watch", "--daemon")
    watched.git("init")
    settle(watched)
    before = log(watched).count("parsed")
    (lock := watched.root / ".git/index.lock").touch()
    for number in range(10_000):
        (watched.root / f"{number}.txt").touch()
        if number % 1000 == 0:
            watched.write(f"//- new{number}.cc\nint new{number};\n")
    lock.unlink()
    assert settle(watched)["parsed_last_run"] == 10
    assert log(watched).count("parsed") == before + 1


@pytest.mark.parametrize("seed", range(2))
def test_random_changes_and_kills_end_like_a_fresh_build(watched, seed):
    chance, root = random.Random(seed), watched.root

    def edit(step):
        path = chance.choice(sorted(root.glob("[!.]*.[hc]*")))
        path.write_text(f"int step{step}();\n{path.read_text()}")

    def add(step):
        watched.write(f'//- n{step}.cc\n#include "common.h"\nint n{step} = common();\n')

    def rename(step):
        path = chance.choice(sorted(root.glob("*.cc")))
        path.rename(root / f"r{step}.cc")

    def delete(step):
        add(step)
        chance.choice(sorted(root.glob("*.cc"))).unlink()

    def change_flags(step):
        (root / "Makefile").write_text(MAKEFILE.format(f"-DFLAG -Dflagged=flagged{step}"))

    def switch_branch(step):
        watched.git("add", "-A")
        watched.git("commit", "--allow-empty", "-m", "Step")
        watched.git("checkout", "-b", f"branch{step}", "HEAD~")

    def kill(step):
        os.kill(watched.json("status")["watcher"], signal.SIGKILL)
        edit(step)
        until(lambda: "already" not in watched.run("watch", "--daemon").stderr)

    watched.git("init")
    watched.git("add", ".")
    watched.git("commit", "-m", "Start")
    watched.run("watch", "--daemon")
    settle(watched)
    actions = [edit, edit, add, rename, delete, change_flags, switch_branch, kill] * 2
    for step, action in enumerate(chance.sample(actions, len(actions))):
        action(step)
        if chance.random() < 0.3:
            settle(watched)
    settle(watched)
    followed = watched.run("dump").stdout, watched.database()
    watched.run("clean")
    watched.run("build")
    assert followed == (watched.run("dump").stdout, watched.database())


def test_what_never_triggers_it(project):
    project.write("//- out/CMakeCache.txt\n//- CMakeCache.txt\n")
    relevance = Relevance(Workspace(project.root), None, str(project.root / "out/make.log"))
    ignored = (
        "compile_commands.json .cindex/a.h .cache/x .git/HEAD out/a/b.h .a.cc.swp a.cc~ .#a 4913"
    )
    followed = "a.cc src/CMakeLists.txt cindex.toml .gitmodules a.proto out/make.log"
    names = f"{ignored} {followed}".split()
    assert [n for n in names if relevance.matters(str(project.root / n))] == followed.split()


def test_a_full_inotify_table_leads_to_polling(project, monkeypatch, capsys):
    def refuse(*_):
        raise OSError(28, "inotify watch limit reached")

    monkeypatch.setattr("watchdog.observers.inotify.InotifyObserver.start", refuse)
    changes = Changes(project.root, Relevance(Workspace(project.root), None, None), Reporter())
    changes.start(poll=False)
    project.write("//- a.cc\n")
    until(lambda: str(project.root / "a.cc") in changes.take(1))
    changes.stop()
    assert "max_user_watches" in capsys.readouterr().err


def test_lost_events_make_everything_suspect(project):
    changes = Changes(project.root, Relevance(Workspace(project.root), None, None), Reporter())
    changes.dispatch(EventsLostEvent(str(project.root), is_directory=True))
    assert changes.take(0) == {str(project.root)}


def test_a_file_that_never_rests_holds_nothing_up(watched):
    watched.run("watch", "--daemon")
    chatter = ["sh", "-c", "while sleep 0.1; do echo line >> training.txt; done"]
    with subprocess.Popen(chatter, cwd=watched.root) as writer:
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
    log_of(workspace).write_text("old line\n" * 200_000 + "newest\n")
    trim_log(workspace)
    assert len(log(project)) <= 2**19
    assert set(log(project).splitlines()) == {"old line", "newest"}


def test_it_ends_when_its_state_is_removed(watched):
    watched.run("watch", "--daemon")
    watcher = psutil.Process(settle(watched)["watcher"])
    shutil.rmtree(watched.root / ".cindex")
    until(lambda: not watcher.is_running() or watcher.status() == "zombie")


def test_a_new_source_goes_ahead_of_a_queue(watched):
    start_an_endless_round(watched)
    watched.write("//- new.cc\nint in_new;\n")
    until(lambda: watched.json("def", "in_new"))


def test_polling_follows_a_database_in_a_build_directory_that_was_named_later(watched):
    def write_database(flag):
        entry = {"directory": str(watched.root), "file": "b.cc", "command": f"g++ {flag} -c b.cc"}
        watched.write(f"//- build/CMakeCache.txt\n//- build/db.json\n{json.dumps([entry])}\n")

    watched.run("watch", "--daemon", "--poll")
    write_database("")
    watched.run("build", "--from", "build/db.json")
    settle(watched)
    write_database("-DFLAG")
    until(lambda: watched.json("def", "flagged"))


def test_a_save_is_answered_while_cmake_runs(project):
    lists = "//- CMakeLists.txt\ncmake_minimum_required(VERSION 3.20)\n"
    lists += "project(p CXX)\nadd_library(a a.cc)\n"
    project.write(f"{lists}//- a.cc\nint a;\n").run("watch", "--daemon")
    try:
        settle(project)
        wait = "touch .cindex/started; until test -e .cindex/go; do sleep 0.1; done"
        directory = "WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}"
        project.write(f'{lists}execute_process(COMMAND sh -c "{wait}" {directory})\n')
        until((project.root / ".cindex/started").exists)
        project.write("//- a.cc\nint meanwhile;\n")
        until(lambda: project.json("def", "meanwhile"))
        (project.root / ".cindex/go").touch()
        assert settle(project)["clean"] == 1
        assert project.places("def", "meanwhile") == ["a.cc:1"]
    finally:
        project.run("watch", "--stop")


def test_a_round_may_end_just_as_it_is_cancelled(project, monkeypatch):
    ended = Round(Workspace(project.root), set(), set(), set())
    until(lambda: psutil.Process(ended._process.pid).status() == "zombie")
    monkeypatch.setattr(ended, "is_cheap_to_cancel", lambda: False)  # As it was an instant ago.
    ended.cancel()

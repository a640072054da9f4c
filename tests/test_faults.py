"""Whatever ends or hinders a build, the outputs stay whole and the next build is right."""

import os
import random
import shlex
import subprocess
import time

import pytest
from indexing import Indexer
from support import CINDEX, Project, need

from cindex.indexer.recorder import ResultRecorder
from cindex.services.build import index_entries, read_configurations


def sources(version):
    header = f"//- common.h\n#pragma once\nint common(int = {version});\n@BALLAST@\n"
    users = (
        f'//- u{n}.cc\n#include "common.h"\nint u{n}_{version} = common();\n' for n in range(6)
    )
    return header + "".join(users)


def shards(project):
    """The files of clangd's background index, by name."""
    return {path.name: path.read_bytes() for path in project.root.glob(".cache/clangd/index/*.idx")}


def outputs(project):
    return project.run("dump").stdout, project.database(), shards(project)


def assert_next_build_is_right(project):
    project.run("build")
    resumed = outputs(project)
    project.run("clean")
    project.run("build")
    assert resumed == outputs(project)


def assert_outputs_are_whole(project):
    """Each output may be from the last good build or from the new build, but is never partial."""
    assert len(project.database()) >= 7
    assert len(project.json("callers", "common")) == 6
    for shard in shards(project).values():
        assert (shard[:4], int.from_bytes(shard[4:8], "little")) == (b"RIFF", len(shard) - 8)


def write_cmake_project(project, version):
    """Each version has a dependency to fetch, a configure to run and a header to generate."""
    upstream = Project(project.root.parent / "upstream")
    upstream.write(f"//- dep.h\nint dep_{version}();\n")
    for command in ("init", "add .", "commit -m next", f"tag v{version}"):
        upstream.git(*command.split())
    project.write(f"""
        //- CMakeLists.txt
        cmake_minimum_required(VERSION 3.18)
        project(app CXX)
        include(FetchContent)
        FetchContent_Declare(dep GIT_REPOSITORY {upstream.root} GIT_TAG v{version})
        FetchContent_MakeAvailable(dep)
        add_custom_command(OUTPUT made.h DEPENDS made.txt
            COMMAND cp ${{CMAKE_SOURCE_DIR}}/made.txt made.h)
        file(GLOB sources *.cc)
        add_library(app ${{sources}} made.h)
        target_include_directories(app PRIVATE ${{dep_SOURCE_DIR}} ${{CMAKE_BINARY_DIR}})
        //- made.txt
        int made_{version}();
        //- user.cc
        #include "dep.h"
        #include "made.h"
        int user = dep_{version}() + made_{version}();
    """)


@pytest.mark.parametrize("has_cmake", [False, True])
def test_kills_at_random_moments(project, has_cmake):
    rng = random.Random(0)
    indexer = Indexer(project)
    kills = 8

    def edit(version):
        indexer.write(sources(version))
        if has_cmake:
            write_cmake_project(project, version)

    for version in range(2):  # Time the second build, which is like those to be killed.
        edit(version)
        started = time.monotonic()
        project.run("build", "--clangd", need("clangd-22"))
    duration = time.monotonic() - started
    for part in range(kills):
        edit(2 + part)
        with subprocess.Popen([*CINDEX, "build"], cwd=project.root) as build:
            time.sleep((part + rng.random()) / kills * duration)
            build.kill()
        assert_outputs_are_whole(project)
        if has_cmake:  # Check now: the next edit would redo a step wrongly recorded as done.
            project.run("build", "--strict")
    assert_next_build_is_right(project)


DOUBLINGS = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40))
TROUBLES = {
    "crash": ("#pragma clang __debug crash", [], "signal"),
    "hang": ('#include "silent"', ["--unit-timeout", 10], "took over 10 s"),
    "memory": (f"#define M0 1,\n{DOUBLINGS}int all[] = {{M40}};", ["--unit-memory", 300], "300 MB"),
}


@pytest.mark.parametrize("trouble", TROUBLES)
def test_a_worker_that_fails(project, trouble):
    source, flags, cause = TROUBLES[trouble]
    os.mkfifo(project.root / "silent")
    Indexer(project).write(sources(0) + "//- bad.cc\nint before;\n")
    project.run("build", *flags)
    stderr = project.write(f"//- bad.cc\n{source}\n").run("build").stderr
    assert "6 clean, 1 with errors" in stderr and "cindex check" in stderr
    report = project.run("check", status=1).stdout
    assert cause in report and "bad.cc" in report
    assert_outputs_are_whole(project)
    project.write("//- bad.cc\nint fixed;\n").run("build", "--strict", "--reset")
    assert_next_build_is_right(project)


def test_a_full_disk(project, tmp_path):
    Indexer(project).write(sources(0))
    cindex, small = shlex.join(CINDEX), tmp_path / "small"
    script = f"""
        cp {project.root}/* . && {cindex} build -j1 || exit 1
        state() {{ {cindex} dump; cat compile_commands.json .cache/clangd/index/*.idx; }}
        state > {tmp_path}/before
        sed -i s/u0_0/edited/ u0.cc
        cat /dev/zero > ../filler
        {cindex} build 2> {tmp_path}/stderr; echo $?
        state > {tmp_path}/after
        rm ../filler
        {cindex} build && {cindex} def edited
    """
    checkout = small / "c"
    mount = ["--size", str(8 * 2**20), "--tmpfs", small, "--dir", checkout, "--chdir", checkout]
    command = [need("bwrap"), "--dev-bind", "/", "/", *mount, "sh", "-c", script]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.stdout == "2\nu0.cc:2:5: variable edited\n", finished.stderr
    stderr = (tmp_path / "stderr").read_text()
    assert "the free space" in stderr and "Traceback" not in stderr
    before = (tmp_path / "before").read_bytes()
    assert b"u0_0" in before and before == (tmp_path / "after").read_bytes()


def test_damaged_state_files_and_shards(project):
    Indexer(project).write(sources(0))
    project.run("build", "--clangd", need("clangd-22"))
    for path in (*project.root.glob(".cindex/*.json"), *project.root.glob(".cache/*/*/u0*")):
        path.write_bytes(path.read_bytes()[:20])
    assert_next_build_is_right(project)


@pytest.mark.parametrize("damage", [lambda old: old[:20], lambda old: old[:16] + old[:15:-1], None])
def test_a_damaged_shard_alone(project, damage):
    Indexer(project).write(sources(0))
    project.run("build", "--clangd", need("clangd-22"))
    good = shards(project)
    shard = next(project.root.glob(".cache/clangd/index/u0*"))
    shard.write_bytes(damage(shard.read_bytes()) if damage else b"")
    if not damage:  # As after a power cut, the empty shard is older than cindex's record.
        os.utime(project.root / ".cindex/shards.json", (time.time() + 1,) * 2)
    project.run("build")
    assert shards(project) == good


def cut_short(content):
    return content[: len(content) // 2]


def scrambled(content):
    return content[:4096] + random.Random(0).randbytes(len(content) - 4096)


@pytest.mark.parametrize("damage", [cut_short, scrambled])
@pytest.mark.parametrize("pattern", ["index.sqlite", "pch/*.pch"])
def test_a_damaged_index_or_pch(project, pattern, damage):
    Indexer(project).write(sources(0))
    project.run("build")
    good = project.database()
    damaged = list(project.root.glob(f".cindex/{pattern}"))
    for path in damaged:
        path.write_bytes(damage(path.read_bytes()))
    project.write('//- u0.cc\n#include "common.h"\nint edited = common();\n')
    stderr = project.run("build", "--strict").stderr
    assert damaged and ("built again" in stderr) == (pattern == "index.sqlite")
    assert project.database() == good
    assert_next_build_is_right(project)


CHANGES = {
    "a header is edited": lambda root: (root / "common.h").write_text("\n\nint common(long = 1);"),
    "a header is deleted": lambda root: (root / "common.h").unlink(),
    "sources are deleted": lambda root: [(root / f"u{n}.cc").unlink() for n in (0, 2, 5)],
    "a source appears": lambda root: (root / "new.cc").write_text("int appeared;"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_files_that_change_during_a_build(project, monkeypatch, change):
    Indexer(project).write(sources(0))
    with monkeypatch.context() as patch:

        def change_and_add(*arguments):
            patch.undo()
            CHANGES[change](project.root)
            ResultRecorder.add_unit(*arguments)

        patch.setattr(ResultRecorder, "add_unit", change_and_add)
        context = project.context(jobs=1)
        index_entries(context, read_configurations(context, ["default"]))
    assert {"u1.cc", "u3.cc", "u4.cc"} <= project.database().keys()
    assert project.places("def", "u1_0") == ["u1.cc:2"]
    assert_next_build_is_right(project)


def test_a_moved_checkout(project, tmp_path):
    Indexer(project).write(sources(0))
    write_cmake_project(project, 0)
    project.run("build")
    project.root = project.root.rename(tmp_path.resolve() / "moved")
    assert project.places("decl", "common") == ["common.h:2"]
    project.run("build", "--strict")
    assert f"{tmp_path.resolve()}/project" not in str(project.database())
    assert_next_build_is_right(project)


def test_loops_of_links_and_of_includes(project):
    Indexer(project).write(sources(0))
    (project.root / "loop").symlink_to(".")
    (project.root / "self.h").symlink_to("self.h")
    project.write('//- u0.cc\n#include "loop/loop/common.h"\n#include "self.h"\n')
    project.write('//- u1.cc\n#include "again.h"\n//- again.h\n#include "again.h"\n')
    assert "4 clean, 2 with errors" in project.run("build").stderr
    assert "Parsed 0 units" in project.run("build").stderr
    assert project.places("decl", "common") == ["common.h:2"]
    report = project.run("check", status=1).stdout
    assert "self.h" in report and "nested too deeply" in report
    (project.root / "self.h").unlink()
    project.write("//- self.h\n//- again.h\n").run("build", "--strict")
    assert_next_build_is_right(project)


def test_names_that_are_not_utf8(project):
    name = os.fsdecode(b"caf\xe9 $x")
    for number in range(2):
        source = b'#include "caf\xe9 $x.h"\nint a%d = odd();' % number
        (project.root / f"{name}{number}.cc").write_bytes(source)
    (project.root / f"{name}.h").write_text("#pragma once\nint odd();\n")
    project.run("build", "--strict", "--clangd", need("clangd-22"))
    assert project.places("decl", "odd") == [f"{name}.h:2"]
    assert len(project.json("includers", f"{name}.h")) == 2
    assert project.run("dump").stdout.count("odd") > 2


def test_a_generated_source_of_50_megabytes(project):
    row = '"' + "\\x5a" * 250 + '"\n'
    blob = f'#include "a.h"\nconst char blob[] =\n{row * 52_500};\nint after() {{ return a(); }}\n'
    project.write('//- a.h\n#pragma once\nint a();\n//- a.cc\n#include "a.h"\n')
    (project.root / "blob.cc").write_text(blob)
    assert (project.root / "blob.cc").stat().st_size > 50 * 2**20
    assert "2 clean" in project.run("build").stderr
    assert project.places("callers", "a") == ["blob.cc:52504"]
    assert "Parsed 0 units" in project.run("build").stderr


def test_two_builds_and_a_reader_at_once(project):
    indexer = Indexer(project).write(sources(0))
    project.run("build")
    indexer.write(sources(1))
    start = {"cwd": project.root, "stderr": subprocess.PIPE, "text": True}
    builds = [subprocess.Popen([*CINDEX, "build"], **start) for _ in range(2)]
    while any(build.poll() is None for build in builds):
        assert_outputs_are_whole(project)
    stderr = [build.communicate()[1] for build in builds]
    assert sorted("Parsed 6 units" in each for each in stderr) == [False, True]
    assert_next_build_is_right(project)

"""Whatever ends or hinders a build, the outputs stay whole and the next build is right."""

import json
import os
import random
import shlex
import subprocess
import time

from indexing import Indexer
from support import CINDEX, need


def sources(version):
    header = f"//- common.h\n#pragma once\nint common(int = {version});\n@BALLAST@\n"
    users = (
        f'//- u{n}.cc\n#include "common.h"\nint u{n}_{version} = common();\n' for n in range(6)
    )
    return header + "".join(users)


def outputs(project):
    shards = {
        path.name: path.read_bytes() for path in project.root.glob(".cache/clangd/index/*.idx")
    }
    return project.run("dump").stdout, project.database(), shards


def assert_next_build_is_right(project):
    project.run("build")
    resumed = outputs(project)
    project.run("clean")
    project.run("build")
    assert resumed == outputs(project)


def test_kills_at_random_moments(project):
    chance, indexer = random.Random(0), Indexer(project)
    indexer.write(sources(0))
    started = time.monotonic()
    project.run("build")
    whole = time.monotonic() - started
    for version in range(1, 9):
        indexer.write(sources(version))
        with subprocess.Popen(
            [*CINDEX, "build"], cwd=project.root, stderr=subprocess.PIPE
        ) as build:
            time.sleep(chance.uniform(0.2, 1) * whole)
            build.kill()
        assert len(project.database()) == 7
        assert len(project.json("callers", "common")) == 6
    assert_next_build_is_right(project)


def test_a_full_disk(project, tmp_path):
    Indexer(project).write(sources(0))
    cindex, small = shlex.join(CINDEX), tmp_path / "small"
    script = f"""
        cp {project.root}/* . && {cindex} build -j1 || exit 1
        sed -i s/u0_0/edited/ u0.cc
        cat /dev/zero > ../filler
        {cindex} build 2> {tmp_path}/said; echo $?
        cp compile_commands.json {tmp_path}
        rm ../filler
        {cindex} build && {cindex} def edited
    """
    mount = [
        "--size",
        str(8 * 2**20),
        "--tmpfs",
        small,
        "--dir",
        small / "c",
        "--chdir",
        small / "c",
    ]
    command = [need("bwrap"), "--dev-bind", "/", "/", *mount, "sh", "-c", script]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.stdout == "2\nu0.cc:2:5: variable edited\n", finished.stderr
    said = (tmp_path / "said").read_text()
    assert ("the free space" in said, "Traceback" in said) == (True, False)
    assert len(json.loads((tmp_path / "compile_commands.json").read_bytes())) == 7


def test_damaged_state_files_and_shards(project):
    Indexer(project).write(sources(0))
    project.run("build", "--clangd", need("clangd-22"))
    for path in (*project.root.glob(".cindex/*.json"), *project.root.glob(".cache/*/*/u0*")):
        path.write_bytes(path.read_bytes()[:20])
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


def test_two_builds_and_a_reader_at_once(project):
    indexer = Indexer(project).write(sources(0))
    project.run("build")
    indexer.write(sources(1))
    start = {"cwd": project.root, "stderr": subprocess.PIPE, "text": True}
    builds = [subprocess.Popen([*CINDEX, "build"], **start) for _ in range(2)]
    while any(build.poll() is None for build in builds):
        assert len(project.json("callers", "common")) == 6
    said = [build.communicate()[1] for build in builds]
    assert sorted("Parsed 6 units" in each for each in said) == [False, True]
    assert_next_build_is_right(project)

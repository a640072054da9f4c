"""Databases that were made elsewhere."""

import random

import pytest

from cindex.compdb.paths.path_map import PathMap


def test_the_longest_whole_prefix_is_rewritten_once():
    rng = random.Random(6)

    def names(most):
        return tuple(rng.choices(["a", "ab", "a b", "é"], k=rng.randrange(most)))

    def path(parts):
        return "/" + "/".join(parts)

    for _ in range(3000):
        rules, original = {names(3): names(3) for _ in range(3)}, names(5)
        path_map = PathMap({path(a) + rng.choice(["", "/."]): path(b) for a, b in rules.items()})
        there = max((a for a in rules if original[: len(a)] == a), key=len, default=None)
        expected = original if there is None else rules[there] + original[len(there) :]
        assert path_map.here(path(original)) == path(expected)


@pytest.mark.parametrize(
    ("there", "here"),
    [
        (r"d:\Code\App\Src\a.c", "/p/Src/a.c"),
        ("D:/code/app/x/../a.c", "/p/a.c"),
        (r"D:\code\apple", "/mnt/d/code/apple"),
        (r"\\wsl.localhost\Debian\home\a.c", "/home/a.c"),
        (r"\\wsl$\Debian\home\a.c", "/home/a.c"),
        (r"/odd\name", r"/odd\name"),
    ],
)
def test_windows_paths(there, here):
    assert PathMap({"D:\\code\\app\\": "/p"}).here(there) == here


def test_paths_are_mapped_and_macros_are_not(translation):
    root = translation.project.write("""
        //- app/a.cpp
        #include <dep.h>
        #include <in_image.h>
        static_assert(sizeof(DATA) == sizeof("/ctr/app/data") && sizeof(Common));
        //- app/common.h
        struct Common {};
        //- app/build/flags.rsp
        -isystem ../../app-deps
        //- app/build/cmake_pch.hxx
        #include "/ctr/app/common.h"
        //- app/build/Unity/unity_0_cxx.cxx
        #include "/ctr/app/a.cpp"
        //- deps/dep.h
        //- image/usr/local/include/in_image.h
    """).root
    entry = translation.check(
        """g++ '-DDATA="/ctr/app/data"' @/ctr/app/build/flags.rsp -include cmake_pch.hxx"""
        " -c Unity/unity_0_cxx.cxx",
        directory="/ctr/app/build",
        path_map={"/ctr/app": f"{root}/app", "/ctr/app-deps": "deps", "/usr": f"{root}/image/usr"},
    )
    assert (entry.directory, entry.file) == (f"{root}/app/build", f"{root}/app/a.cpp")


def test_a_mapped_system_replaces_this_machines(translation):
    translation.project.write("""
        //- image/stdio.h
        #define ITS_LIBC 1
        //- image/c++/9/vector
        #error "too old"
        //- image/c++/14/vector
        #include <stdio.h>
        //- a.cpp
        #include <vector>
        #if !ITS_LIBC || __has_include(<unistd.h>)
        #error "this machine's headers"
        #endif
    """)
    translation.check("g++ -c a.cpp", path_map={"/usr/include": "image"})


@pytest.mark.parametrize(
    "command",
    [
        r'C:\mingw\g++.exe -DA=\"x\" "-I..\my inc" -o CMakeFiles\a.obj -c D:\app\a.cpp',
        r'"C:\Program Files\VC\cl.exe" /TP /DA=\"x\" /I "..\my inc" /Foa.obj /c D:\app\a.cpp',
    ],
)
def test_a_database_from_windows_needs_no_map(translation, command):
    project = translation.project.write("//- my inc/a.h\n//- a.cpp\n")
    path = translation.save(
        [{"directory": "D:/app/build", "file": "D:\\app\\a.cpp", "command": command}]
    )
    assert "made in D:/app" in project.run("build", "--from", path, "--no-index").stderr
    assert {'-DA="x"', f"-I{project.root}/my inc"} <= set(project.database()["a.cpp"])


def test_no_root_is_inferred_when_sources_lie_in_the_checkout(translation):
    translation.project.write("//- a.c\n//- b.c\n")
    outside, _ = translation.entries("gcc -c /elsewhere/a.c", "gcc -c b.c")
    assert outside.file == "/elsewhere/a.c"


def test_a_map_is_suggested_when_no_source_is_here(translation, capsys):
    translation.entries("gcc -c a.c", "gcc -c b.c", directory="/elsewhere")
    assert "--map THERE=HERE" in capsys.readouterr().err

"""Tests path mapping for databases that were made on another machine."""

import random

import pytest

from cindex.compdb.paths.path_map import PathMap


def test_the_longest_whole_prefix_is_rewritten_once():
    rng = random.Random(6)

    def names(limit):
        return tuple(rng.choices(["a", "ab", "a b", "é"], k=rng.randrange(limit)))

    def path(parts):
        return "/" + "/".join(parts)

    for _ in range(3000):
        rules, original = {names(3): names(3) for _ in range(3)}, names(5)
        path_map = PathMap({path(a) + rng.choice(["", "/."]): path(b) for a, b in rules.items()})
        prefix = max((a for a in rules if original[: len(a)] == a), key=len, default=None)
        expected = original if prefix is None else rules[prefix] + original[len(prefix) :]
        assert path_map.to_local(path(original)) == path(expected)


@pytest.mark.parametrize(
    ("original", "local"),
    [
        (r"d:\Code\App\Src\a.c", "/p/Src/a.c"),
        ("D:/code/app/x/../a.c", "/p/a.c"),
        (r"D:\code\apple", "/mnt/d/code/apple"),
        (r"\\wsl.localhost\Debian\home\a.c", "/home/a.c"),
        (r"\\wsl$\Debian\home\a.c", "/home/a.c"),
        (r"/odd\name", r"/odd\name"),
    ],
)
def test_windows_paths_become_local_paths(original, local):
    assert PathMap({"D:\\code\\app\\": "/p"}).to_local(original) == local


def test_paths_are_mapped_and_macros_are_not(translator):
    root = translator.project.write("""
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
    entry = translator.assert_parses(
        """g++ '-DDATA="/ctr/app/data"' @/ctr/app/build/flags.rsp -include cmake_pch.hxx"""
        " -c Unity/unity_0_cxx.cxx",
        directory="/ctr/app/build",
        path_map={"/ctr/app": f"{root}/app", "/ctr/app-deps": "deps", "/usr": f"{root}/image/usr"},
    )
    assert (entry.directory, entry.file) == (f"{root}/app/build", f"{root}/app/a.cpp")


def test_mapped_system_headers_replace_the_local_ones(translator):
    translator.project.write("""
        //- image/stdio.h
        #define ITS_LIBC 1
        //- image/c++/9/vector
        #error "too old"
        //- image/c++/14/vector
        #include <stdio.h>
        //- a.cpp
        #include <vector>
        #if !ITS_LIBC || __has_include(<unistd.h>)
        #error "the local headers"
        #endif
    """)
    translator.assert_parses("g++ -c a.cpp", path_map={"/usr/include": "image"})


@pytest.mark.parametrize(
    "command",
    [
        r'C:\mingw\g++.exe -DA=\"x\" "-I..\my inc" -o CMakeFiles\a.obj -c D:\app\a.cpp',
        r'"C:\Program Files\VC\cl.exe" /TP /DA=\"x\" /I "..\my inc" /Foa.obj /c D:\app\a.cpp',
    ],
)
def test_a_database_from_windows_needs_no_map(translator, command):
    project = translator.project.write("//- my inc/a.h\n//- a.cpp\n")
    path = translator.write_raw_database(
        [{"directory": "D:/app/build", "file": "D:\\app\\a.cpp", "command": command}]
    )
    assert "made in D:/app" in project.run("build", "--from", path, "--no-index").stderr
    assert {'-DA="x"', f"-I{project.root}/my inc"} <= set(project.database()["a.cpp"])


def test_no_root_is_inferred_when_sources_lie_in_the_checkout(translator):
    translator.project.write("//- a.c\n//- b.c\n")
    outside, _ = translator.entries("gcc -c /elsewhere/a.c", "gcc -c b.c")
    assert outside.file == "/elsewhere/a.c"


def test_a_map_is_suggested_when_no_source_exists(translator, capsys):
    translator.entries("gcc -c a.c", "gcc -c b.c", directory="/elsewhere")
    assert "--map REMOTE=LOCAL" in capsys.readouterr().err

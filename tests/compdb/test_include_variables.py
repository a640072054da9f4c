"""Tests that CPATH and similar environment variables become flags, and have no other effect."""

import json
import os
import re
import shlex
import subprocess
from dataclasses import replace
from itertools import pairwise

import pytest
from support import need

from cindex.compdb.translate import translate
from cindex.hosts import LocalHost
from cindex.libclang.include_variables import INCLUDE_VARIABLES
from cindex.libclang.probes import preprocessor_environment
from cindex.model.commands import BuildCommands, RawCommand


@pytest.fixture
def root(project, monkeypatch):
    """A checkout in which each variable is set to two directories that are named after it."""
    for variable in INCLUDE_VARIABLES:
        if variable.option != "-isysroot":
            directories = [project.root / f"{variable.name}.{number}" for number in (1, 2)]
            for directory in directories:
                directory.mkdir()
            monkeypatch.setenv(variable.name, variable.separator.join(map(str, directories)))
    return project.write("//- user/a.h\n//- system/a.h\n//- own/a.h\n").root


def search_path(root, command, **options):
    """The directories in `root` that a compiler searches for `#include <...>`, in order."""
    command = [need(command[0]), *command[1:], "-E", "-v", os.devnull]
    printed = subprocess.run(command, cwd=root, capture_output=True, text=True, **options).stderr
    listed = re.findall(r"^ (\S+)$", printed.partition("#include <...>")[2], re.MULTILINE)
    relative = [os.path.relpath(root / each, root) for each in listed]
    return [each for each in relative if not each.startswith(("..", ".cindex"))]


def translated_search_path(root, flags):
    return search_path(root, ["clang-22", *flags], env={})


@pytest.mark.parametrize(
    "command",
    [
        "gcc -x c",
        "g++ -x c++",
        "gcc -x c -nostdinc",
        "clang-22 -x c++-header",
        "clang-22 -x objective-c",
        "clang-22 -x objective-c++",
        "clang-22 -x c --target=x86_64-pc-windows-msvc",
        "clang-22 -x c++ --target=xcore",
        "clang-22 -x c++ --target=ve-unknown-linux-gnu",
    ],
)
@pytest.mark.parametrize("is_probed", [False, True])
def test_the_flags_give_the_search_path_of_the_real_compiler(translator, root, command, is_probed):
    arguments = shlex.split(f"{command} -isystem system -Iuser")
    trusted = arguments[:1] if is_probed else []
    flags = translator.flags(f"{shlex.join(arguments)} -c a.c", trusted=trusted)
    assert translated_search_path(root, flags) == search_path(root, arguments)


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("CPATH=own", "own C_INCLUDE_PATH.1 C_INCLUDE_PATH.2"),
        ("CPATH= C_INCLUDE_PATH=own", "own"),
        ("C_INCLUDE_PATH= CPATH=own:$CPATH", "own CPATH.1 CPATH.2"),
        ("env -u CPATH --unset=C_INCLUDE_PATH", ""),
        ("env -i CPATH=own", "own"),
    ],
)
def test_an_assignment_in_the_command_wins(translator, root, prefix, expected):
    flags = translator.flags(f"{prefix} gcc -c a.c", trusted=["gcc"])
    assert translated_search_path(root, flags) == expected.split()


def test_host_values_are_not_mapped_and_start_at_the_commands_directory(translator, monkeypatch):
    monkeypatch.setenv("CPATH", "/opt/x:inc:")
    flags = translator.flags(
        "gcc -c a.c", directory="/ctr/sub", path_map={"/ctr": ".", "/opt": "y"}
    )
    expected = ["-I/opt/x", f"-I{translator.root}/sub/inc", f"-I{translator.root}/sub"]
    assert [flag for flag in flags if flag.startswith("-I")] == expected


def test_nvcc_searches_its_toolkit_before_cplus_include_path(translator, root):
    flags = translator.flags(f"{need('nvcc', '/usr/local/cuda/bin/nvcc')} -c a.cu")
    system = [path for option, path in pairwise(flags) if option == "-isystem"]
    assert system[-2:] == [f"{root}/CPLUS_INCLUDE_PATH.1", f"{root}/CPLUS_INCLUDE_PATH.2"]
    assert os.path.exists(f"{system[0]}/cuda_runtime.h")


def test_sdkroot_is_the_default_sysroot_of_apple_targets_only(translator, monkeypatch):
    monkeypatch.setenv("SDKROOT", "/sdk")
    assert "/sdk" in translator.flags("clang --target=arm64-apple-macos -c a.c")
    assert "/sdk" not in translator.flags("clang --target=arm64-apple-macos -isysroot /x -c a.c")
    assert "/sdk" not in translator.flags("clang --target=aarch64-linux-gnu -c a.c")


def test_the_environment_is_that_of_the_toolchain_host(project, root):
    class OtherHost(LocalHost):
        @property
        def environment(self):
            return {"CPATH": "/opt/include"}

        def local_copy(self, path, parts=()):
            return f"/copy{path}"

    context = replace(project.context(), host=OtherHost())
    [entry] = translate(context, BuildCommands([RawCommand(str(root), "a.c", ("cc", "-c", "a.c"))]))
    assert "-I/copy/opt/include" in entry.flags
    assert translated_search_path(root, entry.flags) == []


def test_workers_do_not_inherit_the_variables(project, root):
    environment = preprocessor_environment(project.context().pool, ["-x", "objective-c++"])
    assert environment.angled_directories
    assert not [each for each in environment.angled_directories if each.startswith(str(root))]


def test_an_unlisted_source_gets_the_variables_of_its_own_language(project, root):
    raw = [{"file": "a.cc", "command": "g++ -Iuser -c a.cc"}]
    project.write(f"//- a.cc\n//- new.c\n//- raw.json\n{json.dumps(raw)}")
    project.run("build", "--no-index", "--from", "raw.json")
    searched = translated_search_path(root, project.database()["new.c"][1:-2])
    assert searched[:3] == ["user", "CPATH.1", "CPATH.2"]
    assert "C_INCLUDE_PATH.1" in searched


def test_a_changed_value_parses_the_units_again(project, monkeypatch):
    project.write("""
        //- old/name.h
        #define NAME old_name
        //- new/name.h
        #define NAME new_name
        //- a.c
        #include <name.h>
        int NAME;
        //- raw.json
        [{"file": "a.c", "command": "gcc -c a.c"}]
    """)
    for version in ("old", "new"):
        monkeypatch.setenv("CPATH", f"{project.root}/{version}")
        project.run("build", "--from", "raw.json")
        assert project.places("def", f"{version}_name") == ["a.c:2"]
        assert f"-I{project.root}/{version}" in project.database()["a.c"]

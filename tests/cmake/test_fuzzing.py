"""Parsers refuse damaged input with a clear error, and never crash."""

import json
import os
from contextlib import closing, suppress

import pytest
from fuzzing import assert_usable, copy_to, fuzz
from support import Project

from cindex.base.snapshots import take_snapshot
from cindex.buildsystems.cmake.build_directory import read_cache
from cindex.buildsystems.cmake.failures import ConfigureError
from cindex.buildsystems.cmake.generated import makefiles
from cindex.buildsystems.cmake.generated.build_graph import StepKind, UnreadableBuildFile
from cindex.buildsystems.cmake.generated.external_project import find_external_projects
from cindex.buildsystems.cmake.generated.ninja_files import read_ninja, single_step_manifest
from cindex.buildsystems.cmake.inputs import collect_inputs
from cindex.buildsystems.cmake.presets import expand_macros
from cindex.buildsystems.cmake.profiles import read_profile, shipped_directory
from cindex.hosts import LocalHost

NINJA = """cmake_ninja_workdir = /b/
include rules.ninja
build a$ b.h | ${cmake_ninja_workdir}a$ b.h: CUSTOM_COMMAND in$:put tool || first
  COMMAND = cd /b && ./tool --out='a b.h' > $$HOME/log
  depfile = a.d
build a.o: C_COMPILER__a_ a.c || a$ b.h
build tool: C_EXECUTABLE_LINKER__tool_ a.o | lib.a
build first: phony s/e-install
build s/e-mkdir: CUSTOM_COMMAND
  COMMAND = cmake -E make_directory /s make_directory /t make_directory /p -P /made.cmake
build s/e-download s/e-configure s/e-build s/e-install: CUSTOM_COMMAND s/e-mkdir
  COMMAND = cmake -C/cache.cmake && cmake -E touch s/e-build
"""
MAKEFILE = """CMAKE_COMMAND = /usr/bin/cmake
a\\ b.h: in$(EQUALS)put tool
\t@$(CMAKE_COMMAND) -E cmake_echo_color "Generating"
\tcd /b && ./tool > $$HOME/${NAME}
c.h: a\\ b.h
\t@$(CMAKE_COMMAND) -E touch_nocreate c.h
a.dir/a.o: a.dir/flags.make
a.dir/a.o: a.c
\tcc -c a.c
tool: a.dir/a.o
\t$(CMAKE_COMMAND) -E cmake_link_script link.txt
a.dir/depend: c.h
.PHONY : a.dir/depend
a.dir/all: b.dir/all
"""
TRACE = "".join(
    json.dumps(
        {"args": given, "cmd": name, "file": "/r/CMakeLists.txt", "frame": 1, "global_frame": 1},
        separators=(",", ":"),
    )
    + "\n"
    for name, *given in [
        ("file", "READ", "in.txt", "text"),
        ("file", "GLOB", "all", "RELATIVE", "@ROOT@", "@ROOT@/*.c;@ROOT@/[a-z].h"),
        ("if", "EXISTS", "@ROOT@/local"),
        ("execute_process", "COMMAND", "gen", "--in=@ROOT@/a.txt"),
    ]
)
FAILURE = """CMake Error at CMakeLists.txt:3 (find_package):
  Could NOT find Foo (missing: FOO_DIR). CMake 3.30 or higher is required.
Call Stack (most recent call first):
ModuleNotFoundError: No module named 'yaml'
"""
PRESETS = {
    "vendor": {"cindex": {"recognise": {"sample": "^a+"}, "neededWith": {"A": ["a"]}}},
    "configurePresets": [
        {"name": "a", "hidden": True, "toolchainFile": "${fileDir}/t", "environment": {"E": "e"}},
        {"name": "b", "inherits": "a", "cacheVariables": {"A": {"value": "$env{E}"}, "B": True}},
        {"name": "c", "inherits": ["b", "a"], "vendor": {"cindex": {"environment": {"E": None}}}},
    ],
}


def exercise_graph(graph):
    list(graph.parallel_batches(graph.steps, {}))
    for step in graph.steps:
        assert_usable(
            step.name, *step.outputs, *step.inputs, *step.commands, *graph.command_paths(step)
        )
        if step.kind is StepKind.CUSTOM:
            single_step_manifest(step, "/log")
    for project in find_external_projects(graph):
        project.owns("/r/include", ("/r",))


def read_ninja_file(text, file):
    copy_to(file, "build.ninja")
    (file.parent / "rules.ninja").touch()
    with suppress(UnreadableBuildFile):
        exercise_graph(read_ninja(file.parent, LocalHost()))


def read_makefile(text, file):
    copy_to(file, "a.dir/build.make")
    copy_to(file, "CMakeFiles/Makefile2")
    (file.parent / "CMakeFiles/TargetDirectories.txt").write_text(f"{file.parent}/a.dir\n")
    with suppress(UnreadableBuildFile):
        exercise_graph(makefiles.read_makefiles(file.parent, "make", LocalHost()))


def read_depfile(text, file):
    take_snapshot(makefiles.read_depfile(str(file), str(file.parent)))


def read_cmake_cache(text, file):
    copy_to(file, "CMakeCache.txt")
    assert_usable(*read_cache(file.parent).values())


def read_trace(text, file):
    file.write_bytes(os.fsencode(text.replace("@ROOT@", str(file.parent))))
    with closing(Project(file.parent)) as project:
        collect_inputs(project.context(), file.parent / "build", file, 0)


def read_presets(text, file):
    profile = read_profile(file)
    profile.unmatched_paths(file.parent)
    profile.unneeded_dependencies({"A": "ON"})
    for preset in profile.presets:
        for name, value in (preset.variables | preset.environment).items():
            assert_usable(name, expand_macros(value, str, {}))


PARSERS = {
    "profile": (
        lambda text, file: read_profile(file),
        json.dumps(json.loads((shipped_directory() / "paddle.json").read_text())),
    ),
    "presets": (read_presets, json.dumps(PRESETS)),
    "ninja": (read_ninja_file, NINJA),
    "makefile": (read_makefile, MAKEFILE),
    "depfile": (read_depfile, "a\\ b.h: in.txt \\\n /r/\\#c.txt\n"),
    "cache": (read_cmake_cache, '//Note.\nA:BOOL=ON\n"b c":STRING=d=e\r\n#F:PATH=/g\n'),
    "trace": (read_trace, TRACE),
    "failure": (lambda text, file: ConfigureError(text, file), FAILURE),
}


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input_does_not_crash_the_parser(name, tmp_path):
    fuzz(*PARSERS[name], tmp_path)

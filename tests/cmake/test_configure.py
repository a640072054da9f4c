"""Configuring: the options that reach CMake, when it runs again, and how failures are shown."""

import json
import os
import sys

import pytest

from cindex.base.errors import CindexError
from cindex.buildsystems.cmake.build_directory import read_cache
from cindex.hosts import LocalHost
from cindex.toolchain.programs import find_program

PREAMBLE = "//- CMakeLists.txt\ncmake_minimum_required(VERSION 3.16)\n"
C_LIBRARY = PREAMBLE + "project(p C)\nadd_library(a a.c)\n//- a.c\nint a;\n"


def project_reporting(value, before=""):
    """A project without a compiler that runs `before`, then writes `value` to its report."""
    return (
        f'{PREAMBLE}project(p NONE)\n{before}\nfile(WRITE ${{CMAKE_BINARY_DIR}}/report "{value}")\n'
    )


def test_build_writes_a_compilation_database(project):
    project.write(C_LIBRARY).run("build", "--no-index", "-D", "CMAKE_C_FLAGS=-DA_B=1 -DC")
    assert {"-DA_B=1", "-DC"} <= set(project.database()["a.c"])


def test_a_touch_or_a_source_edit_does_not_reconfigure(checkout):
    checkout.write(C_LIBRARY)
    assert checkout.configures()
    os.utime(checkout.root / "CMakeLists.txt")
    checkout.write("//- a.c\nint b;\n//- notes.txt\n")
    assert not checkout.configures()
    assert list(checkout.commands) == ["a.c"]


@pytest.mark.parametrize(
    ("code", "changed"),
    [
        ("include(in.cmake)", "sub/in.cmake"),
        ("include(${CMAKE_CURRENT_SOURCE_DIR}/new.cmake OPTIONAL)", "sub/new.cmake"),
        ("configure_file(in.cmake out)", "sub/in.cmake"),
        ("file(READ in.cmake text)", "sub/in.cmake"),
        ("file(STRINGS ${CMAKE_CURRENT_SOURCE_DIR}/in.cmake text)", "sub/in.cmake"),
        ("glob_here()", "sub/new.c"),
        ("file(GLOB_RECURSE all RELATIVE ${CMAKE_SOURCE_DIR} *.c)", "sub/deep/er/new.c"),
        ("if(EXISTS ${CMAKE_SOURCE_DIR}/local)\nendif()", "local"),
        ("execute_process(COMMAND echo --in=${CMAKE_CURRENT_SOURCE_DIR}/in.cmake)", "sub/in.cmake"),
    ],
)
def test_a_change_to_each_kind_of_input_reconfigures_once(checkout, code, changed):
    function = "function(glob_here)\nfile(GLOB all *.c)\nendfunction()"
    checkout.write(project_reporting("", f"{function}\nadd_subdirectory(sub)"))
    checkout.write(f"//- sub/CMakeLists.txt\n{code}\n//- sub/in.cmake\n").build()
    checkout.write("//- elsewhere.c\n")
    assert not checkout.configures()
    checkout.write(f"//- {changed}\n# changed\n")
    assert checkout.configures()
    assert not checkout.configures()


def test_a_script_saved_during_configure_reconfigures_unless_cmake_read_it_later(checkout):
    write = "execute_process(COMMAND cp template made/CMakeLists.txt WORKING_DIRECTORY @ROOT@)"
    edit = 'execute_process(COMMAND sh @ROOT@/editor.sh WORKING_DIRECTORY "@ROOT@")'
    checkout.write(project_reporting("", f"{write}\nadd_subdirectory(made)\n{edit}"))
    checkout.write(
        "//- template\nset(A 1)\n//- made/.keep\n//- editor.sh\n"
        "grep -q edited CMakeLists.txt || { sleep 0.05; echo '# edited' >> CMakeLists.txt; }\n"
    ).build()
    assert checkout.configures()
    assert not checkout.configures()


def test_a_glob_of_the_root_ignores_the_database_that_cindex_writes(project):
    project.write(project_reporting("", "file(GLOB_RECURSE all *)")).run("build", "--no-index")
    assert "Configuring" not in project.run("build", "--no-index").stderr


def test_an_environment_variable_that_the_project_reads_is_an_input(checkout, monkeypatch):
    checkout.write(project_reporting("$ENV{FLAVOUR}")).build()
    monkeypatch.setenv("UNRELATED", "1")
    assert not checkout.configures()
    monkeypatch.setenv("FLAVOUR", "mint")
    checkout.build()
    assert checkout.reported() == "mint"


def test_the_managed_directory_keeps_no_dropped_option_or_outdated_default(checkout):
    checkout.write(project_reporting("${A} ${B}", "option(A a OFF)\noption(B b OFF)"))
    checkout.build(define={"A:BOOL": "ON"})
    assert checkout.reported() == "ON OFF"
    checkout.write(project_reporting("${A} ${B}", "option(A a OFF)\noption(B b ON)")).build()
    assert checkout.reported() == "OFF ON"


def test_a_value_reaches_cmake_unchanged_and_an_unused_variable_is_reported(checkout):
    value = "a b;$(c) `d` 'é'"
    stderr = checkout.write(project_reporting("${A}")).build(define={"A": value, "TYPO": "1"})
    assert checkout.reported() == value
    assert "no use of -D TYPO" in stderr
    assert "no use of -D A" not in stderr


@pytest.mark.parametrize("damage", [b"", b"{}", b"\xff\n[1"])
def test_a_damaged_record_reconfigures_once(checkout, damage):
    checkout.write(project_reporting("")).build()
    for name in ("configure", "generated"):
        (checkout.root / ".cindex/cmake" / name).write_bytes(damage)
    assert checkout.configures()
    assert not checkout.configures()


def test_a_project_preset_is_used_and_its_edits_reconfigure(checkout):
    def presets(value):
        preset = {"name": "dev", "generator": "Unix Makefiles", "binaryDir": "out"}
        preset["cacheVariables"] = {"A": value, "B": "preset"}
        return f"//- CMakePresets.json\n{json.dumps({'version': 3, 'configurePresets': [preset]})}"

    checkout.settings = {"preset": "dev", "define": {"B": "flag"}}
    checkout.write(project_reporting("${A} ${B} ${CMAKE_GENERATOR}") + presets("one")).build()
    assert checkout.reported() == "one flag Unix Makefiles"
    assert not (checkout.root / "out").exists()
    assert not checkout.configures()
    checkout.write(presets("two")).build()
    assert checkout.reported() == "two flag Unix Makefiles"
    with pytest.raises(CindexError, match="--list-presets"):
        checkout.build(preset="absent")


def test_an_existing_directory_keeps_its_generator_and_options(checkout, generator):
    checkout.write(C_LIBRARY)
    checkout.use_user_directory(generator, "-DCMAKE_C_FLAGS=-DFROM_USER")
    before = read_cache(checkout.directory)
    checkout.build()
    assert "-DFROM_USER" in checkout.commands["a.c"].arguments
    after = read_cache(checkout.directory)
    assert {key for key in after if before.get(key) != after[key]} == {
        "CMAKE_EXPORT_COMPILE_COMMANDS"
    }
    assert not checkout.configures()
    checkout.cmake("-DCMAKE_C_FLAGS=-DLATER", checkout.directory)
    checkout.build()
    assert "-DLATER" in checkout.commands["a.c"].arguments


def test_an_in_source_build_configures_only_once(project):
    project.write(C_LIBRARY).run("build", "--no-index", "-B", ".")
    assert "Configuring" not in project.run("build", "--no-index").stderr
    assert project.database()["a.c"][0] == "clang"


def test_cmake_and_ninja_come_from_wheels_when_not_on_path(checkout, only_on_path):
    only_on_path("git")
    checkout.write("//- CMakeLists.txt\ncmake_minimum_required(VERSION 2.8)\nproject(p NONE)\n")
    checkout.build()
    cache = read_cache(checkout.directory)
    assert cache["CMAKE_COMMAND"].startswith(sys.prefix)
    assert cache["CMAKE_MAKE_PROGRAM"].startswith(sys.prefix)


def test_a_project_that_needs_a_newer_cmake_gets_the_bundled_cmake(checkout):
    checkout.write("//- CMakeLists.txt\ncmake_minimum_required(VERSION 3.30)\nproject(p NONE)\n")
    checkout.build()
    cache = read_cache(checkout.directory)
    version = int(cache["CMAKE_CACHE_MAJOR_VERSION"]), int(cache["CMAKE_CACHE_MINOR_VERSION"])
    assert version >= (3, 30)


def test_a_new_enough_cmake_is_found_later_on_path(tmp_path, monkeypatch):
    for version in ("3.1", "99.1"):
        (program := tmp_path / version / "cmake").parent.mkdir()
        program.write_text(f"#!/bin/sh\necho cmake version {version}\n")
        program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/3.1:{tmp_path}/99.1")
    assert find_program(LocalHost(), "cmake", (99,)) == str(program)


def test_a_failure_shows_cmakes_error_and_keeps_the_last_database(project):
    project.write(C_LIBRARY).run("build", "--no-index")
    good = (project.root / "compile_commands.json").read_bytes()
    project.write(
        project_reporting("", 'message(FATAL_ERROR "no https://me:hunter2@example.invalid/x")')
    )
    stderr = project.run("build", "--no-index", status=2).stderr
    log = project.root / ".cindex/logs/configure.log"
    assert "CMake Error at CMakeLists.txt:3" in stderr
    assert str(log) in stderr
    assert "example.invalid" in log.read_text()
    assert "hunter2" not in stderr + log.read_text()
    assert (project.root / "compile_commands.json").read_bytes() == good
    project.run("build", "--no-index", status=2)
    project.write(C_LIBRARY).run("build", "--no-index")


@pytest.mark.parametrize(
    ("code", "settings", "fix"),
    [
        ("find_package(Frobnicator REQUIRED)", {}, "development package of Frobnicator"),
        ("cmake_minimum_required(VERSION 99.1)", {}, "CMake 99.1 or later"),
        ("enable_language(C)", {"define": {"CMAKE_C_COMPILER": "nocc"}}, "-D CMAKE_C_COMPILER="),
        ("message(FATAL_ERROR \"No module named 'a.b'\")", {}, "Python module a.b,"),
        ("add_subdirectory(empty)", {}, "cindex deps list"),
        ("", {"python": "/absent/python"}, "--python"),
        ("", {"build_dir": "/dev/null/build"}, "writable directory"),
        ("", {"project": "padle"}, "Did you mean paddle"),
    ],
)
def test_a_known_error_comes_with_advice(checkout, code, settings, fix):
    checkout.write(project_reporting("", code) + "//- empty/.keep\n")
    with pytest.raises(CindexError, match=fix):
        checkout.build(**settings)


def test_a_directory_of_another_checkout_is_refused(checkout):
    checkout.write(project_reporting("") + "//- other/CMakeLists.txt\nproject(o NONE)\n")
    checkout.cmake("-S", "other", "-B", "users")
    with pytest.raises(CindexError, match="another checkout"):
        checkout.build(build_dir=str(checkout.root / "users"))


def test_a_moved_checkout_configures_again(project):
    project.write(C_LIBRARY).run("build", "--no-index")
    project.root = project.root.rename(project.root.with_name("moved"))
    project.run("build", "--no-index")
    assert list(project.database()) == ["a.c"]


def test_a_directory_with_nothing_to_build_says_what_to_do(project):
    stderr = project.write("//- README\n").run("build", status=2).stderr
    assert "no CMakeLists.txt" in stderr
    assert "--from" in stderr


def test_tests_that_do_not_configure_are_turned_off_unless_the_user_wants_them(checkout):
    checkout.write("""
        //- CMakeLists.txt
        cmake_minimum_required(VERSION 3.20)
        project(a NONE)
        option(A_BUILD_TESTS "" ON)
        if(A_BUILD_TESTS)
          add_subdirectory(test)
        endif()
        //- test/CMakeLists.txt
        find_package(AbsentTestLibrary REQUIRED)
    """)
    assert "fails for test, so cindex turns off A_BUILD_TESTS" in checkout.build()
    with pytest.raises(CindexError, match="AbsentTestLibrary"):
        checkout.build(define={"A_BUILD_TESTS": "ON"})
    checkout.build()
    assert checkout.write("//- test/CMakeLists.txt\n").configures()

import json
import os
import sys

import pytest

from cindex.base.errors import CindexError
from cindex.buildsystems.cmake.build_directory import read_cache
from cindex.hosts import LocalHost
from cindex.toolchain.programs import find_program

HEAD = "//- CMakeLists.txt\ncmake_minimum_required(VERSION 3.16)\n"
PLAIN = HEAD + "project(p C)\nadd_library(a a.c)\n//- a.c\nint a;\n"


def noting(value, before=""):
    """A project with no compiler, which notes a value."""
    return f'{HEAD}project(p NONE)\n{before}\nfile(WRITE ${{CMAKE_BINARY_DIR}}/seen "{value}")\n'


def test_the_command_writes_a_database(project):
    project.write(PLAIN).run("build", "--no-index", "-D", "CMAKE_C_FLAGS=-DA_B=1 -DC")
    assert {"-DA_B=1", "-DC"} <= set(project.database()["a.c"])


def test_a_touch_or_a_source_edit_configures_nothing(checkout):
    checkout.write(PLAIN)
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
def test_each_kind_of_input_brings_one_configure(checkout, code, changed):
    function = "function(glob_here)\nfile(GLOB all *.c)\nendfunction()"
    checkout.write(noting("", f"{function}\nadd_subdirectory(sub)"))
    checkout.write(f"//- sub/CMakeLists.txt\n{code}\n//- sub/in.cmake\n").build()
    checkout.write("//- elsewhere.c\n")
    assert not checkout.configures()
    checkout.write(f"//- {changed}\n# changed\n")
    assert checkout.configures()
    assert not checkout.configures()


def test_a_file_saved_during_configure_counts_unless_it_was_read_afterwards(checkout):
    write = "execute_process(COMMAND cp template made/CMakeLists.txt WORKING_DIRECTORY @ROOT@)"
    edit = 'execute_process(COMMAND sh @ROOT@/editor.sh WORKING_DIRECTORY "@ROOT@")'
    checkout.write(noting("", f"{write}\nadd_subdirectory(made)\n{edit}"))
    checkout.write(
        "//- template\nset(A 1)\n//- made/.keep\n//- editor.sh\n"
        "grep -q edited CMakeLists.txt || { sleep 0.05; echo '# edited' >> CMakeLists.txt; }\n"
    ).build()
    assert checkout.configures()
    assert not checkout.configures()


def test_a_glob_of_the_root_does_not_see_our_database(project):
    project.write(noting("", "file(GLOB_RECURSE all *)")).run("build", "--no-index")
    assert "Configuring" not in project.run("build", "--no-index").stderr


def test_an_environment_variable_that_the_project_reads_is_an_input(checkout, monkeypatch):
    checkout.write(noting("$ENV{FLAVOUR}")).build()
    monkeypatch.setenv("UNRELATED", "1")
    assert not checkout.configures()
    monkeypatch.setenv("FLAVOUR", "mint")
    checkout.build()
    assert checkout.seen() == "mint"


def test_our_directory_forgets_a_dropped_option_and_an_edited_default(checkout):
    checkout.write(noting("${A} ${B}", "option(A a OFF)\noption(B b OFF)"))
    checkout.build(define={"A:BOOL": "ON"})
    assert checkout.seen() == "ON OFF"
    checkout.write(noting("${A} ${B}", "option(A a OFF)\noption(B b ON)")).build()
    assert checkout.seen() == "OFF ON"


def test_a_value_reaches_cmake_as_typed_and_a_typo_is_pointed_out(checkout):
    value = "a b;$(c) `d` 'é'"
    said = checkout.write(noting("${A}")).build(define={"A": value, "TYPO": "1"})
    assert checkout.seen() == value
    assert "no use of -D TYPO" in said
    assert "no use of -D A" not in said


@pytest.mark.parametrize("damage", [b"", b"{}", b"\xff\n[1"])
def test_a_damaged_record_costs_one_configure(checkout, damage):
    checkout.write(noting("")).build()
    for name in ("configure", "generated"):
        (checkout.root / ".cindex/cmake" / name).write_bytes(damage)
    assert checkout.configures()
    assert not checkout.configures()


def test_a_preset_of_the_project_is_used_and_watched(checkout):
    def presets(value):
        preset = {"name": "dev", "generator": "Unix Makefiles", "binaryDir": "out"}
        preset["cacheVariables"] = {"A": value, "B": "preset"}
        return f"//- CMakePresets.json\n{json.dumps({'version': 3, 'configurePresets': [preset]})}"

    checkout.settings = {"preset": "dev", "define": {"B": "flag"}}
    checkout.write(noting("${A} ${B} ${CMAKE_GENERATOR}") + presets("one")).build()
    assert checkout.seen() == "one flag Unix Makefiles"
    assert not (checkout.root / "out").exists()
    assert not checkout.configures()
    checkout.write(presets("two")).build()
    assert checkout.seen() == "two flag Unix Makefiles"
    with pytest.raises(CindexError, match="--list-presets"):
        checkout.build(preset="absent")


def test_an_existing_directory_keeps_its_generator_and_options(checkout, generator):
    checkout.write(PLAIN)
    checkout.use_directory(generator, "-DCMAKE_C_FLAGS=-DTHEIRS")
    before = read_cache(checkout.directory)
    checkout.build()
    assert "-DTHEIRS" in checkout.commands["a.c"].arguments
    after = read_cache(checkout.directory)
    assert {key for key in after if before.get(key) != after[key]} == {
        "CMAKE_EXPORT_COMPILE_COMMANDS"
    }
    assert not checkout.configures()
    checkout.cmake("-DCMAKE_C_FLAGS=-DLATER", checkout.directory)
    checkout.build()
    assert "-DLATER" in checkout.commands["a.c"].arguments


def test_a_build_in_the_source_directory_settles(project):
    project.write(PLAIN).run("build", "--no-index", "-B", ".")
    assert "Configuring" not in project.run("build", "--no-index").stderr
    assert project.database()["a.c"][0] == "clang"


def test_the_wheels_stand_in_for_cmake_and_ninja(checkout, only_on_path):
    only_on_path("git")
    checkout.write("//- CMakeLists.txt\ncmake_minimum_required(VERSION 2.8)\nproject(p NONE)\n")
    checkout.build()
    cache = read_cache(checkout.directory)
    assert cache["CMAKE_COMMAND"].startswith(sys.prefix)
    assert cache["CMAKE_MAKE_PROGRAM"].startswith(sys.prefix)


def test_a_project_too_new_for_the_users_cmake_gets_ours(checkout):
    checkout.write("//- CMakeLists.txt\ncmake_minimum_required(VERSION 3.30)\nproject(p NONE)\n")
    checkout.build()
    cache = read_cache(checkout.directory)
    assert (int(cache["CMAKE_CACHE_MAJOR_VERSION"]), int(cache["CMAKE_CACHE_MINOR_VERSION"])) >= (
        3,
        30,
    )


def test_a_new_enough_cmake_is_found_behind_an_old_one(tmp_path, monkeypatch):
    for version in ("3.1", "99.1"):
        (program := tmp_path / version / "cmake").parent.mkdir()
        program.write_text(f"#!/bin/sh\necho cmake version {version}\n")
        program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/3.1:{tmp_path}/99.1")
    assert find_program(LocalHost(), "cmake", (99,)) == str(program)


def test_a_failure_shows_cmakes_error_and_keeps_the_last_database(project):
    project.write(PLAIN).run("build", "--no-index")
    good = (project.root / "compile_commands.json").read_bytes()
    project.write(noting("", 'message(FATAL_ERROR "no https://me:hunter2@example.invalid/x")'))
    said = project.run("build", "--no-index", status=2).stderr
    log = project.root / ".cindex/logs/configure.log"
    assert "CMake Error at CMakeLists.txt:3" in said
    assert str(log) in said
    assert "example.invalid" in log.read_text()
    assert "hunter2" not in said + log.read_text()
    assert (project.root / "compile_commands.json").read_bytes() == good
    project.run("build", "--no-index", status=2)
    project.write(PLAIN).run("build", "--no-index")


@pytest.mark.parametrize(
    ("code", "settings", "fix"),
    [
        ("find_package(Frobnicator REQUIRED)", {}, "development package of Frobnicator"),
        ("cmake_minimum_required(VERSION 99.1)", {}, "CMake 99.1 or later"),
        ("enable_language(C)", {"define": {"CMAKE_C_COMPILER": "nocc"}}, "-D CMAKE_C_COMPILER="),
        ("add_subdirectory(empty)", {}, "cindex deps list"),
        ("", {"python": "/absent/python"}, "--python"),
        ("", {"build_dir": "/dev/null/build"}, "writable directory"),
        ("", {"project": "padle"}, "Did you mean paddle"),
    ],
)
def test_a_known_cause_comes_with_its_fix(checkout, code, settings, fix):
    checkout.write(noting("", code) + "//- empty/.keep\n")
    with pytest.raises(CindexError, match=fix):
        checkout.build(**settings)


def test_a_directory_of_another_checkout_is_refused(checkout):
    checkout.write(noting("") + "//- other/CMakeLists.txt\nproject(o NONE)\n")
    checkout.cmake("-S", "other", "-B", "theirs")
    with pytest.raises(CindexError, match="another checkout"):
        checkout.build(build_dir=str(checkout.root / "theirs"))


def test_a_moved_checkout_configures_again(project):
    project.write(PLAIN).run("build", "--no-index")
    project.root = project.root.rename(project.root.with_name("moved"))
    project.run("build", "--no-index")
    assert list(project.database()) == ["a.c"]


def test_a_directory_with_nothing_to_build_says_what_to_do(project):
    said = project.write("//- README\n").run("build", status=2).stderr
    assert "no CMakeLists.txt" in said
    assert "--from" in said

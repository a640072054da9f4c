"""Custom commands and targets. The commands under test append their names to the file `runs`."""

import shutil
import subprocess

import pytest

from cindex.buildsystems.cmake.generated import code_generators
from cindex.buildsystems.cmake.generated.ninja_files import read_ninja
from cindex.hosts import LocalHost

PREAMBLE = """
//- CMakeLists.txt
cmake_minimum_required(VERSION 3.20)
project(p C)
set(S ${CMAKE_SOURCE_DIR})
set(B ${CMAKE_BINARY_DIR})
include_directories(${B})
file(MAKE_DIRECTORY ${B}/gen)
function(copy name from to)
  add_custom_command(OUTPUT ${to} COMMAND echo ${name} >> ${S}/runs COMMAND cp ${from} ${to}
    DEPENDS ${from} ${ARGN} VERBATIM)
endfunction()
"""
CHAINED_COMMANDS = (
    PREAMBLE
    + """
copy(middle ${S}/schema.txt ${B}/middle.txt)
copy(outer ${B}/middle.txt "${B}/gen/outer one.h")
copy(inner ${S}/inner.txt ${B}/inner.h)
copy(source ${S}/source.txt ${B}/made.c)
copy(unused ${S}/inner.txt ${B}/unused.h)
copy(data ${S}/inner.txt ${B}/data.bin)
add_library(slow slow.c)
add_library(a a.c ${B}/made.c "${B}/gen/outer one.h" ${B}/inner.h ${B}/unused.h ${B}/data.bin)
add_dependencies(a slow)
//- schema.txt
#include "inner.h"
//- inner.txt
enum { FIELDS = 4 };
//- source.txt
int made;
//- slow.c
int slow;
//- a.c
#include "gen/outer one.h"
int a = FIELDS;
"""
)
BUILT_GENERATOR = (
    PREAMBLE
    + """
add_executable(tool tool.c)
add_custom_command(OUTPUT by_tool.h COMMAND tool > by_tool.h DEPENDS tool)
add_library(a a.c by_tool.h)
//- tool.h
#define TEXT "enum { ONE };"
//- tool.c
#include <stdio.h>
#include "tool.h"
int main(void) { puts(TEXT); return 0; }
//- a.c
#include "by_tool.h"
"""
)


def test_only_needed_commands_run_and_only_stale_commands_rerun(checkout, generator):
    checkout.write(CHAINED_COMMANDS).use_user_directory(generator)
    checkout.build()
    assert checkout.take_run_log() == ["inner", "middle", "outer", "source"]
    assert checkout.compiles("a.c")
    assert not list(checkout.directory.rglob("*.c.o"))
    checkout.write("//- inner.txt\nenum { FIELDS = 4 };\n").build()
    assert checkout.take_run_log() == []
    checkout.write('//- schema.txt\n#include "inner.h"\n// more\n').build()
    assert checkout.take_run_log() == ["middle", "outer"]
    (checkout.directory / "inner.h").unlink()
    checkout.build()
    assert checkout.take_run_log() == ["inner"]
    checkout.write("//- slow.c\n#include <unused.h>\n").build()
    assert checkout.take_run_log() == ["unused"]
    checkout.cmake("--build", checkout.directory)


def test_a_committed_output_is_generated_only_after_its_input_is_edited(checkout, project):
    checkout.write(
        PREAMBLE
        + """
copy(table ${S}/table.txt ${S}/table.h)
add_library(a a.c table.h)
//- table.txt
enum { ROWS };
//- table.h
enum { ROWS }; // Generated on another day.
//- a.c
#include "table.h"
"""
    )
    project.commit()
    checkout.build()
    assert (
        checkout.take_run_log() == [] and "another day" in (checkout.root / "table.h").read_text()
    )
    checkout.write("//- table.txt\nenum { ROWS, COLUMNS };\n").build()
    assert checkout.take_run_log() == ["table"]
    project.git("restore", "table.h")
    project.git("add", "table.txt")
    shutil.rmtree(checkout.root / ".cindex")  # The edit is now staged before the first build.
    checkout.build()
    assert checkout.take_run_log() == ["table"]


def test_files_from_the_users_build_are_not_generated_again(checkout, generator):
    checkout.write(CHAINED_COMMANDS).use_user_directory(generator)
    checkout.cmake("--build", checkout.directory)
    checkout.take_run_log()
    checkout.build()
    assert checkout.take_run_log() == []


def test_a_failed_command_affects_only_its_units_and_is_retried(checkout, generator):
    checkout.write(CHAINED_COMMANDS).write("//- slow.c\n#include <broken.h>\n")
    with (checkout.root / "CMakeLists.txt").open("a") as file:
        file.write("add_custom_command(OUTPUT broken.h COMMAND my-generator > broken.h)\n")
        file.write("target_sources(slow PRIVATE broken.h)\n")
    checkout.use_user_directory(generator)
    stderr = checkout.build()
    assert "Could not make broken.h" in stderr
    assert "my-generator" in stderr
    assert checkout.compiles("a.c")
    assert not (checkout.directory / "broken.h").exists()
    checkout.take_run_log()
    assert "Could not make broken.h" in checkout.build()
    assert checkout.take_run_log() == []


def test_a_custom_target_is_run_for_a_file_that_its_command_names(checkout, generator):
    checkout.write(
        PREAMBLE
        + """
if(NOT EXISTS ${S}/empty.c)
  file(TOUCH ${S}/empty.c)
endif()
file(GLOB sources *.c *.h)
add_custom_target(gen COMMAND cp ${S}/in.txt ${S}/named.h COMMAND echo gen >> ${S}/runs)
add_custom_target(fill COMMAND cp ${S}/in.txt ${S}/empty.c COMMAND echo fill >> ${S}/runs)
add_custom_target(lint COMMAND echo lint >> ${S}/runs COMMAND cat ${S}/a.c)
add_custom_target(docs ALL COMMAND echo docs >> ${S}/runs COMMAND cat ${S}/named.h)
add_library(a a.c empty.c)
add_dependencies(a gen fill lint)
//- in.txt
int in;
//- a.c
#ifdef _WIN32
#include <windows.h>
#endif
#include <stdio.h>
#include "named.h"
"""
    ).use_user_directory(generator)
    checkout.build()
    assert checkout.take_run_log() == ["fill", "gen"]
    assert not checkout.configures()
    assert checkout.take_run_log() == []
    checkout.write("//- in.txt\nint changed;\n").build()
    assert checkout.take_run_log() == ["fill", "gen"]
    assert (checkout.root / "empty.c").read_text() == "int changed;\n"


def test_an_undeclared_header_is_made_by_running_the_units_dependencies(checkout, generator):
    checkout.write(
        PREAMBLE
        + """
add_custom_command(OUTPUT gen.stamp COMMAND sh ${S}/gen.sh COMMAND touch gen.stamp DEPENDS gen.sh)
add_custom_target(gen DEPENDS gen.stamp)
add_custom_target(other COMMAND echo other >> ${S}/runs)
add_library(a a.c)
add_library(b b.c)
target_compile_definitions(a PRIVATE WITH_HIDDEN)
add_dependencies(a gen)
add_dependencies(b other)
//- gen.sh
echo 'int one;' > hidden.h
//- b.c
//- a.c
#if defined(WITH_HIDDEN)
#  include <hidden.h>
#endif
"""
    ).use_user_directory(generator)
    checkout.build()
    assert checkout.compiles("a.c")
    checkout.write("//- gen.sh\necho 'int two;' > hidden.h\n").build()
    assert (checkout.directory / "hidden.h").read_text() == "int two;\n"
    (checkout.directory / "hidden.h").unlink()
    checkout.build()
    assert checkout.compiles("a.c")
    assert checkout.take_run_log() == []


def test_failed_commands_are_retried_after_their_order_only_dependencies(checkout):
    checkout.write(
        PREAMBLE
        + """
add_custom_target(first COMMAND sh -c "echo > table" VERBATIM)
add_custom_command(OUTPUT x.h COMMAND cp table x.h)
add_custom_command(OUTPUT y.h COMMAND cp table y.h)
add_library(a a.c x.h y.h)
add_dependencies(a first)
//- a.c
#include <x.h>
#include <y.h>
"""
    )
    assert "warning" not in checkout.build()
    assert checkout.compiles("a.c")


def test_a_damaged_build_file_affects_only_the_generated_files(checkout):
    checkout.write(CHAINED_COMMANDS).build()
    (checkout.directory / "inner.h").unlink()
    (checkout.directory / "build.ninja").write_text("build inner.h")
    assert "Could not make the generated files" in checkout.build()
    assert checkout.compiles("slow.c")
    shutil.rmtree(checkout.directory)
    checkout.build()
    assert checkout.compiles("a.c")


def test_a_language_with_an_underscore_has_compile_steps(tmp_path):
    (tmp_path / "build.ninja").write_text("build a.o: ASM_NASM_COMPILER__a_ a.asm\n")
    assert [step.name for step in read_ninja(tmp_path, LocalHost()).compile_steps] == ["a.o"]


def test_a_depfile_names_more_inputs(checkout):
    checkout.write(
        PREAMBLE
        + """
add_custom_command(OUTPUT x.h COMMAND sh ${S}/gen.sh DEPFILE x.d)
add_library(a a.c x.h)
//- gen.sh
cp @ROOT@/part.txt x.h && echo "x.h: @ROOT@/part.txt" > x.d
//- part.txt
//- a.c
#include <x.h>
"""
    ).build()
    checkout.write("//- part.txt\nint new;\n").build()
    assert (checkout.directory / "x.h").read_text() == "int new;\n"


def test_a_project_generator_is_built_and_rebuilt_when_its_header_changes(checkout, generator):
    checkout.write(BUILT_GENERATOR).use_user_directory(generator)
    checkout.build()
    assert [path.name for path in checkout.directory.rglob("*.c.o")] == ["tool.c.o"]
    assert "Building" not in checkout.build()
    checkout.write('//- tool.h\n#define TEXT "enum { TWO };"\n').build()
    assert "TWO" in (checkout.directory / "by_tool.h").read_text()


def test_an_expensive_generator_is_left_for_the_user_to_build(checkout, monkeypatch):
    monkeypatch.setattr(code_generators, "MAX_COMPILE_STEPS", 0)
    fixture = BUILT_GENERATOR.replace(
        "DEPENDS tool)", "DEPENDS tool data)\ncopy(data ${S}/a.c ${B}/data)"
    )
    stderr = checkout.write(fixture).build()
    assert checkout.take_run_log() == []
    assert not list(checkout.directory.rglob("*.c.o"))
    assert checkout.build() == ""
    subprocess.run(stderr.split("`")[1], shell=True, check=True)
    checkout.build()
    assert checkout.compiles("a.c")


def test_commands_that_need_an_expensive_generator_are_not_retried(checkout, monkeypatch):
    monkeypatch.setattr(code_generators, "MAX_COMPILE_STEPS", 0)
    checkout.write(BUILT_GENERATOR).write("//- a.c\n#include <one.h>\n#include <two.h>\n")
    with (checkout.root / "CMakeLists.txt").open("a") as file:
        file.write("add_custom_target(both COMMAND tool > table)\n")
        for name in ("one", "two"):
            file.write(f"add_custom_target({name} COMMAND cp table {name}.h)\n")
            file.write(f"add_dependencies({name} both)\nadd_dependencies(a {name})\n")
    assert checkout.build().count("Could not make") == 1
    assert checkout.build() == ""


@pytest.mark.parametrize(
    ("option", "source"),
    [("-include inner.h", ""), ("", '#define NAME "inner.h"\n#include NAME')],
)
def test_a_forced_or_macro_include_is_generated(checkout, option, source):
    checkout.write(CHAINED_COMMANDS).write(f"//- a.c\n{source}\nint a = FIELDS;\n")
    with (checkout.root / "CMakeLists.txt").open("a") as file:
        file.write(f"target_compile_options(a PRIVATE {option})\n")
    checkout.build()
    assert checkout.take_run_log() == ["inner", "source"]
    assert checkout.compiles("a.c")


def test_an_include_in_a_comment_generates_nothing(checkout):
    slow = "//- slow.c\n/*\n#include <unused.h>\n*/\nint slow;\n"
    checkout.write(CHAINED_COMMANDS).write(slow).build()
    assert "unused" not in checkout.take_run_log()


def test_an_include_after_code_or_a_comment_is_followed(checkout):
    slow = "//- slow.c\nint slow; // A comment.\n/* Another. */ #include <unused.h>\nint last;\n"
    checkout.write(CHAINED_COMMANDS).write(slow).build()
    assert checkout.compiles("slow.c")

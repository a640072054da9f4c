"""Getting the headers and code generators of ExternalProject_Add() projects without a build."""

import os
import shutil

import pytest

DEPENDENCY = """
//- dep/CMakeLists.txt
cmake_minimum_required(VERSION 3.20)
project(dep VERSION 2.7.1 LANGUAGES C)
configure_file(version.h.in version.h)
add_library(dep dep.c)
add_executable(depc depc.c)
install(TARGETS dep depc)
install(DIRECTORY include/ DESTINATION include)
install(FILES ${CMAKE_BINARY_DIR}/version.h DESTINATION include/dep)
install(FILES version.h.in DESTINATION lib/cmake/dep RENAME dep-config.cmake)
//- dep/version.h.in
#define DEP_MAJOR @PROJECT_VERSION_MAJOR@
//- dep/include/dep/dep.h
#include "version.h"
//- dep/dep.c
int dep;
//- dep/depc.c
#include <stdio.h>
int main(void) { puts("enum { BUILT };"); return 0; }
"""
CMAKE_OPTIONS = "CMAKE_ARGS -DCMAKE_INSTALL_PREFIX=${I} LOG_CONFIGURE ON LOG_INSTALL ON"
RUN_DEPC = """
add_custom_command(OUTPUT x.h COMMAND ${I}/bin/depc > x.h DEPENDS dep)
target_sources(a PRIVATE x.h)
"""


def project_using(options, source="#include <dep/dep.h>\nint a = DEP_MAJOR;", more=""):
    """A project whose a.c needs the external project `dep`, which is declared with `options`."""
    return f"""
//- CMakeLists.txt
cmake_minimum_required(VERSION 3.20)
project(p C)
include(ExternalProject)
set(S ${{CMAKE_SOURCE_DIR}})
set(I ${{CMAKE_BINARY_DIR}}/installed)
ExternalProject_Add(dep {options})
ExternalProject_Add(unused DOWNLOAD_COMMAND echo unused >> ${{S}}/runs
  CONFIGURE_COMMAND "" BUILD_COMMAND "" INSTALL_COMMAND "")
add_library(a a.c)
add_dependencies(a dep unused)
target_include_directories(a PRIVATE ${{I}}/include ${{CMAKE_BINARY_DIR}})
{more}
//- a.c
{source}
"""


def object_files(directory):
    return sorted(path.name for path in directory.rglob("*.c.o"))


def test_patched_headers_are_installed_and_the_real_build_still_works(checkout, generator):
    checkout.write(DEPENDENCY).write(
        "//- fix.patch\n--- a/version.h.in\n+++ b/version.h.in\n@@ -1 +1,2 @@\n"
        " #define DEP_MAJOR @PROJECT_VERSION_MAJOR@\n+#define PATCHED 1\n"
    )
    shutil.make_archive(checkout.root / "dep", "gztar", checkout.root, "dep")
    options = (
        f"URL ${{S}}/dep.tar.gz PATCH_COMMAND patch -N -p1 -i ${{S}}/fix.patch {CMAKE_OPTIONS}"
    )
    checkout.write(
        project_using(options, "#include <dep/dep.h>\nint a = PATCHED;")
    ).use_user_directory(generator)
    checkout.build()
    assert checkout.compiles("a.c")
    assert checkout.take_run_log() == object_files(checkout.directory) == []
    assert not (checkout.directory / "installed/lib").exists()
    stamps = {path.name for path in checkout.directory.glob("dep-prefix/src/dep-stamp/*")}
    assert stamps.isdisjoint({"dep-configure", "dep-build", "dep-install", "dep-done"})
    assert checkout.build() == ""
    checkout.cmake("--build", checkout.directory)
    assert list(checkout.directory.glob("installed/lib*/libdep.a"))


def test_a_patch_in_place_is_not_applied_again_by_the_real_build(checkout, generator):
    options = f"SOURCE_DIR ${{S}}/dep PATCH_COMMAND echo patch >> ${{S}}/runs {CMAKE_OPTIONS}"
    checkout.write(DEPENDENCY + project_using(options)).use_user_directory(generator)
    checkout.build()
    checkout.cmake("--build", checkout.directory)
    assert checkout.take_run_log() == ["patch", "unused"]


def test_a_patch_is_not_applied_again_after_a_kill(checkout):
    options = f"SOURCE_DIR ${{S}}/dep PATCH_COMMAND echo patch >> ${{S}}/runs {CMAKE_OPTIONS}"
    checkout.write(DEPENDENCY + project_using(options)).build()
    (checkout.root / ".cindex/cmake/generated").unlink()
    checkout.build()
    assert checkout.take_run_log() == ["patch"]


def test_a_multi_config_directory_is_supported(checkout):
    fixture = project_using(f"SOURCE_DIR ${{S}}/dep {CMAKE_OPTIONS}", "#include <x.h>", RUN_DEPC)
    checkout.write(DEPENDENCY + fixture).use_user_directory("Ninja Multi-Config")
    checkout.build()
    assert checkout.compiles("a.c")


def test_headers_are_reinstalled_when_edited_or_removed(checkout):
    checkout.write(DEPENDENCY + project_using(f"SOURCE_DIR ${{S}}/dep {CMAKE_OPTIONS}")).build()
    installed = checkout.directory / "installed/include/dep"
    checkout.write('//- dep/include/dep/dep.h\n#include "version.h"\nint more;\n').build()
    assert "more" in (installed / "dep.h").read_text()
    shutil.rmtree(installed)
    checkout.build()
    assert checkout.compiles("a.c")


def test_nothing_is_installed_outside_the_checkout(checkout, tmp_path):
    options = f"SOURCE_DIR ${{S}}/dep CMAKE_ARGS -DCMAKE_INSTALL_PREFIX={tmp_path}/outside"
    built = "${CMAKE_BINARY_DIR}/dep-prefix/src/dep-build"
    more = f"target_include_directories(a PRIVATE ${{S}}/dep/include {built})"
    checkout.write(DEPENDENCY + project_using(options, more=more)).build()
    assert checkout.compiles("a.c")
    assert not (tmp_path / "outside").exists()


@pytest.mark.parametrize(
    "steps",
    [
        "BUILD_COMMAND make INSTALL_COMMAND make install PREFIX=${I}",
        'BUILD_COMMAND "" INSTALL_COMMAND ${CMAKE_COMMAND} -E copy_directory src ${I}/include',
    ],
)
def test_headers_are_installed_from_a_project_without_cmake(checkout, steps):
    options = f'SOURCE_DIR ${{S}}/dep BUILD_IN_SOURCE ON CONFIGURE_COMMAND "" {steps}'
    checkout.write(
        project_using(options, "#include <stdint.h>\n#include <dep.h>\nint8_t a = DEEP;")
    )
    checkout.write(
        '//- dep/src/dep.h\n#include "detail/deep.h"\n//- dep/src/detail/deep.h\nenum { DEEP };\n'
        "//- dep/windows/stdint.h\n#error\n//- dep/Makefile\nall:\n\techo make >> ../runs\n"
    ).build()
    assert checkout.compiles("a.c")
    assert checkout.take_run_log() == []


@pytest.mark.parametrize(
    "install", ["make install PREFIX=${I}", "${CMAKE_COMMAND} -E copy_directory . ${I}/include"]
)
def test_a_header_is_refreshed_after_a_cindex_upgrade(checkout, monkeypatch, install):
    steps = f'BUILD_IN_SOURCE ON CONFIGURE_COMMAND "" BUILD_COMMAND make INSTALL_COMMAND {install}'
    checkout.write(
        project_using(f"SOURCE_DIR ${{S}}/dep {steps}", "#include <dep.h>\nint a = NEW;")
    )
    checkout.write("//- dep/dep.h\nenum { OLD };\n").build()
    monkeypatch.setattr("cindex.base.state_files.__version__", "later")
    checkout.write("//- dep/dep.h\nenum { NEW };\n").build()
    assert checkout.compiles("a.c")


def test_a_project_is_built_if_only_its_build_writes_the_header(checkout):
    options = 'SOURCE_DIR ${S}/dep CONFIGURE_COMMAND "" BUILD_COMMAND sh ${S}/dep/build.sh ${I}'
    checkout.write(project_using(f'{options} INSTALL_COMMAND ""', "#include <late.h>"))
    checkout.write(
        '//- dep/build.sh\nmkdir -p "$1/include" && echo > "$1/include/late.h"\n'
    ).build()
    assert checkout.compiles("a.c")


@pytest.mark.parametrize(("version", "used"), [("2.7.1", "FOUND"), ("2.7.0", "BUILT")])
def test_a_generator_is_built_only_if_its_version_is_not_on_path(
    checkout, generator, monkeypatch, version, used
):
    checkout.write(
        DEPENDENCY
        + project_using(f"SOURCE_DIR ${{S}}/dep {CMAKE_OPTIONS}", "#include <x.h>", RUN_DEPC)
    )
    checkout.write(
        f'//- bin/depc\n#!/bin/sh\n[ "$1" ] && echo depc {version} || echo "enum {{ FOUND }};"\n'
    )
    (checkout.root / "bin/depc").chmod(0o755)
    monkeypatch.setenv("PATH", f"{checkout.root}/bin:{os.environ['PATH']}")
    checkout.use_user_directory(generator)
    checkout.build()
    assert used in (checkout.directory / "x.h").read_text()
    assert object_files(checkout.root) == (["depc.c.o"] if used == "BUILT" else [])
    assert not (checkout.directory / "installed/bin/depc").exists()
    assert checkout.build() == ""


def test_a_generator_that_fails_as_cxx17_is_built_as_cxx14(checkout):
    old = DEPENDENCY.replace("LANGUAGES C)", "LANGUAGES C CXX)").replace("depc.c", "depc.cc")
    old = old.replace("int main(void)", "int main(void) throw(int)")
    checkout.write(
        old + project_using(f"SOURCE_DIR ${{S}}/dep {CMAKE_OPTIONS}", "#include <x.h>", RUN_DEPC)
    )
    checkout.build()
    assert checkout.compiles("a.c")


def test_a_library_is_not_mistaken_for_a_generator(checkout):
    options = f"SOURCE_DIR ${{S}}/dep {CMAKE_OPTIONS} BUILD_BYPRODUCTS ${{I}}/lib/libdep.a"
    more = RUN_DEPC.replace("${I}/bin/depc", "nm ${I}/lib/libdep.a")
    stderr = checkout.write(DEPENDENCY + project_using(options, "#include <x.h>", more)).build()
    assert "a library of dep" in stderr
    assert object_files(checkout.root) == []


def test_a_failed_download_affects_only_the_units_that_need_it(checkout):
    options = f"DOWNLOAD_COMMAND test -e ${{S}}/online COMMAND cp -r ${{S}}/dep . {CMAKE_OPTIONS}"
    checkout.write(DEPENDENCY + project_using(options, more="add_library(b b.c)") + "//- b.c\n")
    assert "Could not make the headers of dep" in checkout.build()
    assert checkout.compiles("b.c")
    checkout.write("//- online\n").build()
    assert checkout.compiles("a.c")

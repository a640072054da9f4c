"""Fetching and generating never destroy the user's files, and never leave outdated files."""

import shutil
import subprocess

import pytest
from deps.scenario import commit, git, link, write_archive
from deps.server import Server

NO_STEPS = 'CONFIGURE_COMMAND "" BUILD_COMMAND "" INSTALL_COMMAND ""'


@pytest.fixture(autouse=True)
def git_identity(monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")


@pytest.fixture
def upstream(tmp_path):
    commit(tmp_path / "dep", {"dep.h": "int one;"}, tag="v1")
    commit(tmp_path / "dep", {"dep.h": "int two;"}, tag="v2")
    return tmp_path / "dep"


@pytest.fixture
def server(tmp_path):
    (tmp_path / "served").mkdir()
    server = Server(tmp_path / "served")
    yield server
    server.close()


def project_using(declaration, directory="${CMAKE_BINARY_DIR}"):
    return f"""
//- CMakeLists.txt
cmake_minimum_required(VERSION 3.20)
project(p C)
include(ExternalProject)
include(FetchContent)
add_library(a a.c)
target_include_directories(a PRIVATE {directory})
{declaration}
//- a.c
#include <dep.h>
"""


def add_external_submodule(checkout, upstream, options):
    link(checkout.root, "dep", upstream, git(upstream, "rev-parse", "v1^{}"))
    git(checkout.root, "-c", "protocol.file.allow=always", "submodule", "update", "--init")
    directory = "${CMAKE_SOURCE_DIR}/dep"
    declaration = f"ExternalProject_Add(dep SOURCE_DIR {directory} {options} {NO_STEPS})"
    checkout.write(project_using(declaration, directory))
    return checkout.root / "dep"


def test_a_download_step_does_not_delete_a_submodule(checkout, upstream):
    directory = add_external_submodule(checkout, upstream, f"GIT_REPOSITORY {upstream} GIT_TAG v2")
    (directory / "dep.h").write_text("int edited;")
    (directory / "notes.txt").write_text("mine")
    for _ in range(2):
        checkout.build()
        assert (directory / "dep.h").read_text() == "int edited;"
        assert (directory / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_patch_step_does_not_discard_a_new_file_or_commit(checkout, upstream, is_committed):
    directory = add_external_submodule(
        checkout, upstream, "PATCH_COMMAND git clean -fd && git checkout v2"
    )
    (directory / "new.h").write_text("mine")
    if is_committed:
        commit(directory, {"new.h": "mine"})
    assert "left as it is" in checkout.build()
    assert (directory / "new.h").read_text() == "mine"


@pytest.mark.parametrize("update", ["", 'UPDATE_COMMAND ""'])
def test_a_new_tag_reaches_the_clone_and_the_copied_headers(checkout, upstream, update):
    installed = "${CMAKE_BINARY_DIR}/installed"
    for tag, text in (("v1", "int one;"), ("v2", "int two;")):
        declaration = f"""ExternalProject_Add(dep GIT_REPOSITORY {upstream} GIT_TAG {tag} {update}
            CONFIGURE_COMMAND "" BUILD_COMMAND make
            INSTALL_COMMAND make install PREFIX={installed})"""
        checkout.write(project_using(declaration, f"{installed}/include")).build()
        assert (checkout.directory / "installed/include/dep.h").read_text() == text


@pytest.mark.parametrize("address", ["{}/dep.h", "dep.h?key={}"])
def test_a_download_without_a_hash_is_repeated_when_its_url_changes(checkout, server, address):
    for version in ("v1", "v2"):
        path = server.root / address.format(version).partition("?")[0]
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"int {version};")
        url = f"{server.url}/{address.format(version)}"
        checkout.write(project_using(f'file(DOWNLOAD "{url}" ${{CMAKE_SOURCE_DIR}}/dep.h)')).build()
        assert (checkout.root / "dep.h").read_text() == f"int {version};"


def test_an_archive_that_the_users_cmake_unpacked_is_not_replaced(checkout, server):
    digest = write_archive(server.root / "dep.tar.gz", {"top/dep.h": b"int packed;"})
    declaration = f"FetchContent_Declare(dep URL {server.url}/dep.tar.gz URL_HASH SHA256={digest})"
    checkout.write(
        project_using(f"{declaration}\nFetchContent_MakeAvailable(dep)")
    ).use_user_directory("Ninja")
    (header := checkout.directory / "_deps/dep-src/dep.h").write_text("int edited;")
    assert "Missing" not in checkout.build()
    assert header.read_text() == "int edited;"


def test_the_users_own_project_include_stays_in_the_cache(checkout):
    checkout.write(project_using("") + "//- mine.cmake\nadd_compile_definitions(MINE)\n")
    checkout.use_user_directory(
        "Ninja", f"-DCMAKE_PROJECT_INCLUDE_BEFORE={checkout.root}/mine.cmake"
    )
    checkout.build()
    assert "-DMINE" in checkout.commands["a.c"].arguments
    assert "mine.cmake" in (checkout.directory / "CMakeCache.txt").read_text()


def test_a_failed_generator_restores_the_file_that_came_with_the_checkout(checkout):
    header = "${CMAKE_SOURCE_DIR}/dep.h"
    declaration = f"""add_custom_command(OUTPUT {header} COMMAND no-such-generator > {header})
        target_sources(a PRIVATE {header})"""
    checkout.write(project_using(declaration, "${CMAKE_SOURCE_DIR}") + "//- dep.h\nint shipped;\n")
    assert "no-such-generator" in checkout.build()
    assert (checkout.root / "dep.h").read_text() == "int shipped;\n"


def test_a_git_without_git_config_count_also_uses_the_mirror(
    checkout, upstream, tmp_path, monkeypatch
):
    (old := tmp_path / "old/git").parent.mkdir()
    old.write_text(f'#!/bin/sh\nunset GIT_CONFIG_COUNT\nexec {shutil.which("git")} "$@"\n')
    old.chmod(0o755)
    subprocess.run(["git", "clone", "-q", upstream, tmp_path / "mirror/dep"], check=True)
    declaration = f"""FetchContent_Declare(dep GIT_REPOSITORY https://example.invalid/dep.git
        GIT_TAG {git(upstream, "rev-parse", "v1^{}")})\nFetchContent_MakeAvailable(dep)"""
    checkout.write(project_using(declaration))
    checkout.build(
        offline=True, mirror=(str(tmp_path / "mirror"),), define={"GIT_EXECUTABLE": str(old)}
    )
    assert (checkout.directory / "_deps/dep-src/dep.h").read_text() == "int one;"

"""Whole builds, with the toolchain on a remote host."""

import json
import os
import platform
import shutil
import subprocess
import zipfile

import pytest
from buildsystems import samples
from deps.scenario import commit, write_archive
from deps.server import Server
from support import CINDEX, need, wait_until, write_script

from cindex.base.files import cache_directory

CMAKE_PROJECT = """
    //- CMakeLists.txt
    cmake_minimum_required(VERSION 3.20)
    project(app CXX)
    file(GLOB sources src/*.cc)
    add_custom_command(OUTPUT made.h DEPENDS made.in
        COMMAND generator ${CMAKE_SOURCE_DIR}/made.in made.h VERBATIM)
    file(CREATE_LINK ${CMAKE_SOURCE_DIR}/include ${CMAKE_BINARY_DIR}/linked SYMBOLIC)
    file(WRITE ${CMAKE_BINARY_DIR}/forward.h "#include <${CMAKE_SOURCE_DIR}/include/inner.h>\\n")
    add_library(app ${sources} made.h)
    target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR} /opt/sdk/include)
    target_precompile_headers(app PRIVATE include/common.h)
    set_target_properties(app PROPERTIES UNITY_BUILD ON)
    //- made.in
    int made();
    //- include/common.h
    int common();
    //- include/own.h
    int own();
    //- include/inner.h
    #include <cstddef>
    //- src/a.cc
    #include <forward.h>
    #include <remote_only.h>
    #include <sdk.h>
    #include "linked/own.h"
    #include "made.h"
    std::size_t a() { return remote_only() + sdk_open() + made() + common() + own(); }
"""


@pytest.fixture
def cmake_project(project, sandbox):
    sandbox.write("/opt/sdk/bin/generator", '#!/bin/sh\ncp "$@"\n', 0o755)
    return project.write(CMAKE_PROJECT)


def assert_clean_with_local_paths(project, units):
    """Every unit is clean, and every path is in the checkout or in the header cache."""
    status = project.json("status")
    assert (status["units"], status["clean"]) == (units, units), project.run("check").stdout
    allowed = (str(project.root), str(cache_directory() / "systems"))
    for entry in json.loads((project.root / "compile_commands.json").read_text()):
        arguments = [entry["directory"], entry["file"], *entry["arguments"]]
        paths = [argument[argument.index("/") :] for argument in arguments if "/" in argument]
        assert [path for path in paths if not path.startswith(allowed)] == []
        assert "-nostdlibinc" in arguments
        assert any(argument.startswith(f"--target={platform.machine()}-") for argument in arguments)
    files = {json.loads(line)["file"] for line in project.run("dump").stdout.splitlines()}
    outside = {file for file in files if not str(project.root / file).startswith(allowed)}
    assert all("/resource/include/" in file for file in outside)  # clang's builtin headers.


def assert_clangd_accepts(project, file):
    check = [need("clangd-22"), f"--check={project.root / file}", "--check-locations=false"]
    finished = subprocess.run(check, capture_output=True, text=True)
    assert "All checks completed, 0 errors" in finished.stderr, finished.stderr


@pytest.mark.parametrize("kind", ["container", "ssh"])
def test_a_cmake_project_still_builds_when_the_host_is_unreachable(
    kind, request, cmake_project, sandbox
):
    project = cmake_project
    if kind == "container":
        state = request.getfixturevalue("engine").add_container("dev", (project.root, "/pad dle"))
        flags, stop = ["--container", "dev"], lambda: state.update(Running=False)
    else:
        flags, stop = ["--ssh", "devbox"], request.getfixturevalue("start_sshd")().stop
    assert "warning" not in project.run("build", *flags).stderr
    assert_clean_with_local_paths(project, units=1)
    database = (project.root / "compile_commands.json").read_bytes()

    again = project.run("build").stderr
    assert "Parsed 0 units" in again and "Copying" not in again and "Configuring" not in again

    project.write("//- made.in\nint made(); int made_later();\n")
    sandbox.write("/opt/sdk/include/sdk.h", "int sdk_open(void); int sdk_close(void);\n")
    assert "Copying 1 header from /opt/sdk/include" in project.run("build").stderr

    stop()
    with (project.root / "src/a.cc").open("a") as source:
        source.write("int b() { return sdk_close() + made_later(); }\n")
    assert "Using cached headers and results" in project.run("build").stderr
    assert_clean_with_local_paths(project, units=1)
    assert project.places("refs", "made_later")[-1] == "src/a.cc:7"
    assert_clangd_accepts(project, "src/a.cc")

    project.write("//- src/new.cc\n")
    project.run("build", status=2)
    assert (project.root / "compile_commands.json").read_bytes() == database
    (project.root / "src/new.cc").unlink()
    project.run("build")


@pytest.mark.parametrize(
    ("kind", "name"),
    [("container", "MESON"), ("container", "SETUPTOOLS"), ("ssh", "AUTOTOOLS"), ("ssh", "MAKE")],
)
def test_other_build_systems_generate_files_on_the_host(kind, name, request, project):
    need("meson"), need("autoreconf")
    project.write(getattr(samples, name)).commit()
    if kind == "container":
        request.getfixturevalue("engine").add_container("dev", (project.root, "/src"))
    else:
        request.getfixturevalue("start_sshd")()
    flags = ["--container", "dev"] if kind == "container" else ["--ssh", "devbox"]
    project.assert_builds_cleanly(*flags, "--offline", units=1)
    assert_clean_with_local_paths(project, units=1)
    project.write("//- made.txt\nint made(void), added;\n").run("build")
    assert project.places("def", "added")[0].endswith("/made.h:1")


def test_a_cuda_project_needs_no_local_toolchain(project, sandbox, bin_directory):
    dry_run = [need("nvcc"), "--dryrun", "-E", "-x", "cu", "/dev/null"]
    printed = subprocess.run(dry_run, capture_output=True, text=True).stderr
    toolkit = os.path.dirname(printed.partition("_HERE_=")[2].partition("\n")[0])
    project.write("""
        //- Makefile
        k.o: k.cu
        \t/opt/cuda/bin/nvcc -arch=sm_80 -I$(CURDIR)/include -c k.cu
        //- include/k.h
        __global__ void kernel(float*);
        //- k.cu
        #include <k.h>
        void launch() { kernel<<<1, 1>>>(nullptr); cudaDeviceSynchronize(); }
    """)
    prefix = sandbox.prefix((project.root, "/src"), (toolkit, "/opt/cuda", "ro"))
    project.run("build", "--exec", prefix, env={**os.environ, "PATH": str(bin_directory)})
    shutil.rmtree(sandbox.directory)
    assert_clean_with_local_paths(project, units=1)
    assert_clangd_accepts(project, "k.cu")


@pytest.mark.parametrize("made_in", ["/src", "/another/clone"])
def test_a_database_with_remote_paths_is_translated(made_in, project, sandbox):
    sandbox.write("/opt/build/flags.rsp", "-I/opt/sdk/include -include /opt/build/config.h")
    sandbox.write("/opt/build/config.h", "#define CONFIGURED 1\n")
    source = f"{made_in}/a.c"
    command = {"directory": "/opt/build", "file": source, "command": f"cc @flags.rsp {source}"}
    project.write(f"""
        //- remote.json
        {json.dumps([command])}
        //- a.c
        #include <remote_only.h>
        #include <sdk.h>
        #include <stdio.h>
        int a(void) {{ return CONFIGURED + sdk_open() + remote_only() + EOF; }}
    """)
    prefix = sandbox.prefix((project.root, "/src"))
    stderr = project.run("build", "--from", "remote.json", "--exec", prefix).stderr
    assert ("were made in /another/clone" in stderr) == (made_in != "/src")
    assert project.json("status")["clean"] == 1
    assert not [
        argument
        for argument in project.database()["a.c"]
        if argument.lstrip("-I").startswith("/opt")
    ]


@pytest.mark.parametrize("kind", ["exec", "ssh"])
def test_dependencies_are_fetched_locally(kind, request, project, sandbox, tmp_path, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
    monkeypatch.setenv("no_proxy", "*")
    upstream = tmp_path / "upstream"
    installs = "project(b NONE)\ninstall(FILES b.h DESTINATION include)\n"
    commit(upstream / "a", {"a.h": "int a(void);\n"}, tag="v1")
    commit(upstream / "b", {"b.h": "int b(void);\n", "CMakeLists.txt": installs}, tag="v1")
    write_archive(upstream / "c.tar.gz", {"top/c.h": b"int c(void);\n"})
    server = Server(upstream)
    request.addfinalizer(server.close)
    project.write(f"""
        //- CMakeLists.txt
        cmake_minimum_required(VERSION 3.24)
        project(app C)
        include(ExternalProject)
        include(FetchContent)
        FetchContent_Declare(a GIT_REPOSITORY {server.url}/a GIT_TAG v1)
        FetchContent_Declare(c URL {server.url}/c.tar.gz)
        FetchContent_MakeAvailable(a c)
        ExternalProject_Add(b GIT_REPOSITORY {server.url}/b GIT_TAG v1
            CMAKE_ARGS -DCMAKE_INSTALL_PREFIX=${{CMAKE_BINARY_DIR}}/installed)
        add_library(app main.c)
        add_dependencies(app b)
        target_include_directories(app PRIVATE
            ${{a_SOURCE_DIR}} ${{c_SOURCE_DIR}} ${{CMAKE_BINARY_DIR}}/installed/include)
        //- main.c
        #include <a.h>
        #include <b.h>
        #include <c.h>
        int main(void) {{ return a() + b() + c(); }}
    """)
    # The host cannot fetch: the --exec sandbox has no network, and the SSH host's git bans HTTP.
    if kind == "exec":
        sandbox.hidden_programs.append("ninja")
        flags = ["--exec", sandbox.prefix((project.root, "/src"))]
    else:
        sandbox.write("/home/.gitconfig", '[protocol "http"]\nallow = never\n')
        request.getfixturevalue("start_sshd")()
        flags = ["--ssh", "devbox"]
    assert "warning" not in project.run("build", *flags).stderr
    assert_clean_with_local_paths(project, units=1)


def test_wheels_are_installed_for_the_remote_python(project, sandbox, tmp_path):
    (tmp_path / "wheels").mkdir()
    with zipfile.ZipFile(tmp_path / "wheels/maker-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("maker.py", "import sys\ndef main(): print('int made;//', sys.prefix)\n")
        metadata = {
            "METADATA": "Metadata-Version: 2.1\nName: maker\nVersion: 1\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "entry_points.txt": "[console_scripts]\nmaker = maker:main\n",
            "RECORD": "",
        }
        for name, text in metadata.items():
            wheel.writestr(f"maker-1.dist-info/{name}", text)
    vendor = {"version": 1, "programs": {"maker": "maker"}}
    preset = {"name": "all", "cacheVariables": {"EXTRA": "${fileDir}/extra.cmake"}}
    profile = {"version": 4, "vendor": {"cindex": vendor}, "configurePresets": [preset]}
    (tmp_path / "profile.json").write_text(json.dumps(profile))
    (tmp_path / "extra.cmake").write_text("execute_process(COMMAND maker OUTPUT_FILE made.h)\n")
    project.write("""
        //- CMakeLists.txt
        cmake_minimum_required(VERSION 3.20)
        project(app C CXX)
        include(${EXTRA})
        add_library(app a.c)
        //- a.c
    """)
    flags = ["--project", tmp_path / "profile.json", "--offline", "--mirror", tmp_path / "wheels"]
    flags += ["--exec", sandbox.prefix((project.root, "/s rc"))]
    # These seeds put a set of the two compilers in different orders.
    project.run("build", "--no-index", *flags, env={**os.environ, "PYTHONHASHSEED": "5"})
    assert (project.root / "made.h").read_text() == "int made;// /s rc/.cindex/deps/python\n"
    shutil.rmtree(sandbox.directory)
    project.run("build", "--no-index", env={**os.environ, "PYTHONHASHSEED": "6"})


def test_a_lost_connection_leaves_the_outputs_intact(cmake_project, sandbox, start_sshd):
    project, server = cmake_project, start_sshd()
    project.run("build", "--no-index", "--ssh", "devbox")
    database = (project.root / "compile_commands.json").read_bytes()
    with (project.root / "CMakeLists.txt").open("a") as lists:
        lists.write("file(TOUCH /home/started)\nexecute_process(COMMAND sleep 1000)\n")
    build = subprocess.Popen(
        [*CINDEX, "build"], cwd=project.root, stderr=subprocess.PIPE, text=True
    )
    wait_until(sandbox.path("/home/started").exists)
    server.stop()
    message = build.communicate()[1]
    assert build.returncode == 2 and "error: The connection to devbox was lost" in message, message
    assert (project.root / "compile_commands.json").read_bytes() == database


def test_each_exec_problem_has_its_own_message(cmake_project, sandbox, bin_directory):
    project, mount = cmake_project, (cmake_project.root, "/src")

    def error(*flags):
        return project.run("build", *flags, status=2).stderr

    assert f"{project.root} is not mounted" in error("--exec", sandbox.prefix())
    assert "not mounted at /usr" in error("--exec", sandbox.prefix(mount), "--map", "/usr=.")
    assert "is not writable" in error("--exec", sandbox.prefix((*mount, "ro")))
    assert "/remote is not mounted" in error(
        "--exec", sandbox.prefix(mount), "-B", sandbox.directory
    )
    write_script(bin_directory / "drops-stdin", 'exec "$@" </dev/null')
    assert "must forward stdin" in error("--exec", "drops-stdin")
    assert "No such file" in error("--exec", "no-such-program")
    assert "Quote its value" in error("--exec", "it's")
    assert "Give only one." in error("--exec", "env", "--container", "dev")
    sandbox.hidden_programs.append("cmake")
    assert "no cmake 3.20 or later on PATH in the `" in error("--exec", sandbox.prefix(mount))
    assert not (project.root / "compile_commands.json").exists()


def test_switching_hosts_reconfigures_and_ignores_the_checkouts_exec_setting(
    project, sandbox, bin_directory, tmp_path
):
    write_script(bin_directory / "untrusted", f"touch {tmp_path}/was-run")
    project.write("""
        //- CMakeLists.txt
        cmake_minimum_required(VERSION 3.20)
        project(app C)
        add_library(app a.c)
        //- a.c
        //- cindex.toml
        exec = "untrusted"
    """)

    def builds_with_remote_headers(*flags):
        project.run("build", "--no-index", *flags)
        return "-nostdlibinc" in project.database()["a.c"]

    assert not builds_with_remote_headers()
    assert builds_with_remote_headers("--exec", sandbox.prefix((project.root, "/one")))
    assert "The toolchain is in the `" in project.run("doctor").stderr
    assert builds_with_remote_headers("--exec", sandbox.prefix((project.root, "/two")))
    assert not builds_with_remote_headers("--container", "")
    assert not (tmp_path / "was-run").exists()

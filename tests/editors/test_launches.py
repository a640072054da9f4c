"""Runs the tasks and launches that `cindex ide vscode` writes, with the real debuggers."""

import os
import re
import sysconfig
from pathlib import Path

import pytest
from editors import samples
from editors.fake_vscode import DebugpyClient, FakeVsCode, GdbMiClient
from support import Project, need


@pytest.fixture(scope="module")
def extension(tmp_path_factory):
    """A checkout whose extension only the second Python on PATH has."""
    need("gdb")
    home = tmp_path_factory.mktemp("extension").resolve()
    project = Project(home / samples.NAME_WITH_QUOTES).write(samples.EXTENSION)
    python_without_extension, _ = samples.make_environment(home / "python_without_extension")
    python, packages = samples.make_environment(home / "it's mine")
    samples.install_extension(project, packages, "-g")
    (packages / "debugpy").symlink_to(Path(sysconfig.get_paths()["purelib"], "debugpy"))
    active = ("VIRTUAL_ENV", "CONDA_PREFIX")
    environment = {name: value for name, value in os.environ.items() if name not in active}
    environment["PATH"] = f"{python_without_extension.parent}:{python.parent}:{environment['PATH']}"
    project.run("ide", "vscode", env=environment)
    project.packages = packages
    return project


def test_the_python_launch_stops_inside_library_code(extension):
    with FakeVsCode(extension, samples.SCRIPT) as editor:
        debugpy = DebugpyClient(editor, editor.find_launch("Python file"))
        debugpy.configure(extension.root / samples.SCRIPT, 2)
        debugpy.wait_for_stop()
        debugpy.resume("stepIn")
        assert debugpy.wait_for_stop() == (
            "double",
            str(extension.packages / "mylib/__init__.py"),
            3,
        )


def test_gdb_attaches_and_stops_on_a_source_line(extension):
    with FakeVsCode(extension) as editor:
        launch = editor.find_launch("attach gdb to Python")
        # Under Yama only a parent may attach, unless the program allows it: PR_SET_PTRACER.
        allow = "import ctypes; ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)"
        script = f"{allow}; import mylib; print(flush=True); input(); mylib.double(4)"
        program = editor.start_process([launch["program"], "-c", script], bufsize=0)
        assert program.stdout.readline() == b"\n"
        gdb = GdbMiClient(editor, launch)
        gdb.request(f"-target-attach {program.pid}")
        gdb.request("-break-insert fast.cpp:5")
        gdb.request("-exec-continue")
        program.stdin.write(b"\n")
        assert gdb.wait_for_stop()[1:] == (str(extension.root / "csrc/fast.cpp"), "5")
        assert 'displayhint="array"' in gdb.request("-var-create terms * terms")  # Pretty-printed.


def test_one_launch_stops_in_python_and_then_in_cxx(extension):
    with FakeVsCode(extension, samples.SCRIPT) as editor:
        (compound,) = editor.read_json("launch.json")["compounds"]
        python_half, cxx_half = map(editor.find_launch, compound["configurations"])
        gdb = GdbMiClient(editor, cxx_half)
        gdb.run("fast.cpp:9")
        debugpy = DebugpyClient(editor, python_half)
        debugpy.configure(extension.packages / "mylib/__init__.py", 3)
        assert debugpy.wait_for_stop()[0] == "double"
        debugpy.resume()
        assert gdb.wait_for_stop() == ("calc::twice", str(extension.root / "csrc/fast.cpp"), "9")


def test_the_nvcc_task_builds_and_cuda_gdb_stops_in_main(tmp_path):
    samples.need_cuda()
    project = Project(tmp_path.resolve() / samples.NAME_WITH_SPACES).write(samples.CUDA_PROJECT)
    project.run("build", "--no-index")
    project.run("ide", "vscode")
    with FakeVsCode(project, "src/fill.cu") as editor:
        launches = [editor.find_launch("CUDA file"), editor.find_launch("CUDA file, with Nsight")]
        assert len({launch["preLaunchTask"] for launch in launches}) == 1
        editor.run_pre_launch_task(launches[0])
        for launch in launches:
            gdb = GdbMiClient(editor, launch)
            gdb.run("main")
            assert gdb.wait_for_stop() == ("main", str(project.root / "src/fill.cu"), "5")
            assert "two words" in gdb.request("-data-evaluate-expression greeting")
            assert '"1"' in gdb.request("-data-evaluate-expression has_device_debug")
        project.write("//- src/fill.cu\n\nint broken = nothing;\n")
        failed = editor.run_task(launches[0]["preLaunchTask"])
    problem_match = re.search(r"^(.*)\((\d+)\):\s+error:", failed.stderr, re.MULTILINE)
    assert failed.returncode == 2
    assert problem_match.groups() == ("src/fill.cu", "2")


def test_a_cmake_executable_is_built_with_debug_information_and_run(tmp_path):
    need("gdb")
    project = Project(tmp_path.resolve() / samples.NAME_WITH_SPACES).write("""
        //- CMakeLists.txt
        cmake_minimum_required(VERSION 3.20)
        project(tools C)
        add_library(base base.c)
        add_executable(tool tool.c)
        target_link_libraries(tool base)
        target_compile_definitions(tool PRIVATE STEP=${STEP})
        set_target_properties(tool PROPERTIES DEBUG_POSTFIX _d RUNTIME_OUTPUT_DIRECTORY $<CONFIG>)
        //- base.c
        int step(int by) { return by; }
        //- tool.c
        int step(int);
        int main(void) { return step(STEP); }
    """)
    project.run("build", "--no-index", "-DSTEP=7", "-DCMAKE_BUILD_TYPE=Release")
    project.run("ide", "vscode")
    with FakeVsCode(project) as editor:
        assert len(editor.read_json("launch.json")["configurations"]) == 1
        editor.run_pre_launch_task(launch := editor.find_launch("run tool"))
        assert "Configuring" not in editor.run_pre_launch_task(launch).stderr
        gdb = GdbMiClient(editor, launch)
        gdb.run("step")
        assert gdb.wait_for_stop() == ("step", str(project.root / "base.c"), "1")
        assert '"7"' in gdb.request("-data-evaluate-expression by")
    assert "such as tool" in project.run("ide", "vscode", "--target", "tol", status=2).stderr


def test_a_remote_build_is_debugged_through_pipe_transport(tmp_path):
    need("gdb")
    remote_root = "/tmp/remote root"
    project = Project(tmp_path.resolve() / samples.NAME_WITH_SPACES).write(samples.EXTENSION)
    samples.install_extension(
        project, project.root, "-g", f"-ffile-prefix-map={project.root}={remote_root}"
    )
    prefix = samples.sandbox_prefix(project.root, remote_root)
    project.run("build", "--no-index", "--exec", prefix, "--map", f"{remote_root}={project.root}")
    project.run("ide", "vscode")
    with FakeVsCode(project, samples.SCRIPT) as editor:
        launch = editor.find_launch("Python file's C++")
        gdb = GdbMiClient(editor, launch)
        gdb.run("fast.cpp:9")
        assert gdb.wait_for_stop()[1] == f"{remote_root}/csrc/fast.cpp"
        assert launch["sourceFileMap"][remote_root] == str(project.root)
    session = ("debug", "python", samples.SCRIPT, "--break", "calc::twice", "--batch")
    assert "return total({value, value});" in project.run(*session).stdout

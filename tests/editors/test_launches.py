"""What `cindex ide vscode` writes is run, under the real debuggers."""

import os
import re
import sysconfig
from pathlib import Path

import pytest
from editors import samples
from editors.stage import Debugpy, Gdb, Stage
from support import Project, need


@pytest.fixture(scope="module")
def extension(tmp_path_factory):
    """A checkout whose extension only the second Python on PATH has."""
    need("gdb")
    home = tmp_path_factory.mktemp("extension").resolve()
    project = Project(home / samples.AWKWARD).write(samples.EXTENSION)
    bare, _ = samples.make_environment(home / "bare")
    python, packages = samples.make_environment(home / "it's mine")
    samples.install_extension(project, packages, "-g")
    (packages / "debugpy").symlink_to(Path(sysconfig.get_paths()["purelib"], "debugpy"))
    active = ("VIRTUAL_ENV", "CONDA_PREFIX")
    environment = {name: value for name, value in os.environ.items() if name not in active}
    environment["PATH"] = f"{bare.parent}:{python.parent}:{environment['PATH']}"
    project.run("ide", "vscode", env=environment)
    project.packages = packages
    return project


def test_the_python_launch_stops_inside_library_code(extension):
    with Stage(extension, samples.SCRIPT) as stage:
        debugpy = Debugpy(stage, stage.launch("Python file"))
        debugpy.begin(extension.root / samples.SCRIPT, 2)
        debugpy.stop()
        debugpy.resume("stepIn")
        assert debugpy.stop() == ("double", str(extension.packages / "mylib/__init__.py"), 3)


def test_gdb_attaches_and_stops_on_a_source_line(extension):
    with Stage(extension) as stage:
        launch = stage.launch("attach gdb to Python")
        # Under Yama only a parent may attach, unless the program allows it: PR_SET_PTRACER.
        allow = "import ctypes; ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)"
        script = f"{allow}; import mylib; print(flush=True); input(); mylib.double(4)"
        program = stage.start([launch["program"], "-c", script], bufsize=0)
        assert program.stdout.readline() == b"\n"
        gdb = Gdb(stage, launch)
        gdb.ask(f"-target-attach {program.pid}")
        gdb.ask("-break-insert fast.cpp:5")
        gdb.ask("-exec-continue")
        program.stdin.write(b"\n")
        assert gdb.stop()[1:] == (str(extension.root / "csrc/fast.cpp"), "5")
        assert 'displayhint="array"' in gdb.ask("-var-create terms * terms")  # Pretty-printed.


def test_one_launch_stops_in_python_and_then_in_cxx(extension):
    with Stage(extension, samples.SCRIPT) as stage:
        (compound,) = stage.read("launch.json")["compounds"]
        python_half, cxx_half = map(stage.launch, compound["configurations"])
        gdb = Gdb(stage, cxx_half)
        gdb.run("fast.cpp:9")
        debugpy = Debugpy(stage, python_half)
        debugpy.begin(extension.packages / "mylib/__init__.py", 3)
        assert debugpy.stop()[0] == "double"
        debugpy.resume()
        assert gdb.stop() == ("calc::twice", str(extension.root / "csrc/fast.cpp"), "9")


def test_the_nvcc_task_builds_and_cuda_gdb_stops_in_main(tmp_path):
    samples.need_cuda()
    project = Project(tmp_path.resolve() / samples.SPACED).write(samples.CUDA_PROJECT)
    project.run("build", "--no-index")
    project.run("ide", "vscode")
    with Stage(project, "src/fill.cu") as stage:
        launches = [stage.launch("CUDA file"), stage.launch("CUDA file, with Nsight")]
        assert len({launch["preLaunchTask"] for launch in launches}) == 1
        stage.build_for(launches[0])
        for launch in launches:
            gdb = Gdb(stage, launch)
            gdb.run("main")
            assert gdb.stop() == ("main", str(project.root / "src/fill.cu"), "5")
            assert "two words" in gdb.ask("-data-evaluate-expression greeting")
            assert '"1"' in gdb.ask("-data-evaluate-expression has_device_debug")
        project.write("//- src/fill.cu\n\nint broken = nothing;\n")
        failed = stage.run_task(launches[0]["preLaunchTask"])
    seen_by_the_matcher = re.search(r"^(.*)\((\d+)\):\s+error:", failed.stderr, re.MULTILINE)
    assert failed.returncode == 2
    assert seen_by_the_matcher.groups() == ("src/fill.cu", "2")


def test_a_cmake_executable_is_built_with_debug_information_and_run(tmp_path):
    need("gdb")
    project = Project(tmp_path.resolve() / samples.SPACED).write("""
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
    with Stage(project) as stage:
        assert len(stage.read("launch.json")["configurations"]) == 1
        stage.build_for(launch := stage.launch("run tool"))
        assert "Configuring" not in stage.build_for(launch).stderr
        gdb = Gdb(stage, launch)
        gdb.run("step")
        assert gdb.stop() == ("step", str(project.root / "base.c"), "1")
        assert '"7"' in gdb.ask("-data-evaluate-expression by")
    assert "such as tool" in project.run("ide", "vscode", "--target", "tol", status=2).stderr


def test_a_far_side_build_is_debugged_through_its_transport(tmp_path):
    need("gdb")
    there = "/tmp/far side"
    project = Project(tmp_path.resolve() / samples.SPACED).write(samples.EXTENSION)
    samples.install_extension(
        project, project.root, "-g", f"-ffile-prefix-map={project.root}={there}"
    )
    prefix = samples.sandbox(project.root, there)
    project.run("build", "--no-index", "--exec", prefix, "--map", f"{there}={project.root}")
    project.run("ide", "vscode")
    with Stage(project, samples.SCRIPT) as stage:
        launch = stage.launch("Python file's C++")
        gdb = Gdb(stage, launch)
        gdb.run("fast.cpp:9")
        assert gdb.stop()[1] == f"{there}/csrc/fast.cpp"
        assert launch["sourceFileMap"][there] == str(project.root)
    session = ("debug", "python", samples.SCRIPT, "--break", "calc::twice", "--batch")
    assert "return total({value, value});" in project.run(*session).stdout

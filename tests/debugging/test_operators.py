"""`--break-op` and its launches, from a Python script to a stop in an extension's kernel.

No test stops in device code, because that needs a GPU.
"""

import sys

import pytest
from editors import samples
from editors.fake_vscode import FakeVsCode, GdbMiClient
from support import need

BREAKS_ON_LAUNCH = "Break on every kernel launch is set to 'application'"


@pytest.fixture(scope="module")
def extension(tmp_path_factory):
    need("gdb")
    root = tmp_path_factory.mktemp("operators").resolve() / samples.NAME_WITH_QUOTES
    project = samples.indexed_operators(root)
    project.write("//- unused.cuh\n")  # Only a project with CUDA gets the launch for device code.
    project.run("ide", "vscode", "--python", sys.executable, "--code", "none")
    return project


def debug_script(project, *arguments, **options):
    finished = project.run("debug", "python", "use.py", "--batch", *arguments, **options)
    return finished.stdout + finished.stderr


def test_gdb_stops_in_the_kernels_of_a_library_without_line_information(extension):
    samples.compile_operators(extension)
    operators = ("--break-op", "_ops.negate", "--break-op", "use.py:2:36")
    output = debug_script(extension, *operators, "--ex", "continue")
    first, second = (line for line in output.splitlines() if " in " in line and ", 0x" in line)
    assert "ops::Twice(" in first
    assert "ops::(anonymous namespace)::Negate<long>(" in second


def test_the_launch_asks_for_an_operator_and_stops_in_its_kernel(extension):
    samples.compile_operators(extension, "-g")
    with FakeVsCode(extension, "use.py") as editor:
        editor.answer_prompts("_ops.negate")
        launch = editor.find_launch("stopping in an operator's kernels")
        editor.run_pre_launch_task(launch)
        gdb = GdbMiClient(editor, launch)
        gdb.run()
        assert gdb.wait_for_stop()[1:] == (str(extension.root / "csrc/ops.cpp"), "4")


def test_cuda_gdb_breaks_on_launches_only_once_it_is_in_the_kernel(extension):
    need("cuda-gdb", "/usr/local/cuda/bin/cuda-gdb")
    samples.compile_operators(extension, "-g")
    show = ("--ex", "show cuda break_on_launch")
    output = debug_script(extension, "--break-op", "_ops.twice", "--device", *show)
    assert output.index("2 * PyLong_AsLong(value)") < output.index(BREAKS_ON_LAUNCH)
    with FakeVsCode(extension, "use.py") as editor:
        editor.answer_prompts("_ops.twice")
        launch = editor.find_launch("stopping in an operator's device code")
        editor.run_pre_launch_task(launch)
        gdb = GdbMiClient(editor, launch)
        assert '"none"' in gdb.request("-gdb-show cuda break_on_launch")
        gdb.run()
        assert gdb.wait_for_stop()[0] == "ops::Twice"
        assert '"application"' in gdb.request("-gdb-show cuda break_on_launch")


def test_bad_input_is_reported_before_a_debugger_starts(extension, project):
    unknown = debug_script(extension, "--break-op", "_ops.thrice", status=2)
    assert "_ops.thrice" in unknown and "--break FUNCTION" in unknown
    assert "Add --break-op NAME" in debug_script(extension, "--device", status=2)
    assert "cindex build" in project.run("debug", "breakpoints", "add", status=2).stderr

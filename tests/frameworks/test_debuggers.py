"""gdb on the torch wheel, and tfdbg on unmodified scripts."""

import subprocess

import pytest
from editors.fake_vscode import DebugpyClient, FakeVsCode

GRAPH = """
    //- graph.py
    import tensorflow.compat.v1 as tf
    tf.disable_eager_execution()
    weights = tf.Variable([3.0, 4.0], name="weights")
    squares = tf.square(weights, name="squares")
    total = tf.reduce_sum(squares, name="total")
"""
SESSION_CODE = {
    "plain": "with tf.Session() as s:\n  s.run(weights.initializer)\n  print('is', total.eval())\n",
    "monitored": "with tf.train.MonitoredTrainingSession() as s:\n  print('is', s.run(total))\n",
}
TFDBG_OUTPUTS = {
    "run": "dumped tensor(s)",
    "lt -n squares": "squares:0",
    "pt squares": "[ 9., 16.]",
    "ni squares": "Op: Square",
    "li total": 'Inputs to node "total"',
    "lo squares": 'Recipients of node "squares"',
    "eval 'np.max(`squares:0`) + 100'": "116.",
}


def test_a_cxx_breakpoint_is_hit_for_an_addition_in_torch(project, python_with):
    project.write(
        "//- add.py\nimport torch\na = torch.ones(2)\nprint('ready', flush=True)\na + a\n"
    )
    options = ("--python", python_with("torch"), "--batch", "--ex", "bt 30")
    finished = project.run(
        "debug", "python", "add.py", "--break", "at::_ops::add_Tensor::call", *options
    )
    after_import = finished.stdout.partition("ready")[2]
    assert "Breakpoint 1" in after_import
    assert "THPVariable_add" in after_import
    assert "libtorch_cpu.so has no debug information" in finished.stderr
    assert "DEBUG=1" in finished.stderr


@pytest.mark.parametrize("session_kind", SESSION_CODE)
def test_all_seven_tfdbg_commands_answer(project, python_with, session_kind):
    script = project.write(GRAPH).root / "graph.py"
    script.write_text(script.read_text() + SESSION_CODE[session_kind])
    skipped = ["run -n"] if session_kind == "plain" else []  # The initializer.
    typed = "\n".join([*skipped, *TFDBG_OUTPUTS, "run", ""])
    finished = project.run(
        "debug", "tf", script, "--python", python_with("tensorflow"), input=typed
    )
    *answers, rest = finished.stdout.split("tfdbg> ")[1 + len(skipped) :]
    for (command, expected), answer in zip(TFDBG_OUTPUTS.items(), answers, strict=True):
        assert expected in answer, command
    assert "is 25.0" in rest


def test_an_eager_script_gets_a_dump(project, python_with):
    python = python_with("tensorflow")
    project.write("""
        //- eager.py
        import sys
        assert "tensorflow" not in sys.modules and sys.argv[1:] == ["a b"]
        import tensorflow as tf
        tf.square(tf.constant([2.0]))
    """)
    project.run("debug", "tf", "eager.py", "--python", python, "--", "a b")
    (dump,) = project.root.glob(".cindex/debug/tfdbg.dumps/*")
    read = """if 1:
        import sys
        from tensorflow.python.debug.lib.debug_events_reader import DebugDataReader
        with DebugDataReader(sys.argv[1]) as reader:
            reader.update()
            print([each.op_type for each in reader.executions()])"""
    assert "Square" in subprocess.check_output([python, "-c", read, dump], text=True)


def test_the_tfdbg_launch_prompts_in_the_terminal(project, python_with):
    script = project.write(GRAPH).root / "graph.py"
    script.write_text(script.read_text() + SESSION_CODE["monitored"])
    project.run("ide", "vscode", "--code", "none", "--python", python_with("tensorflow"))
    with FakeVsCode(project, "graph.py") as editor:
        debugpy = DebugpyClient(editor, editor.find_launch("under tfdbg"))
        debugpy.configure()
        output, _ = debugpy.terminal.communicate(b"run\npt squares\nrun\n", timeout=600)
    assert b"[ 9., 16.]" in output
    assert b"is 25.0" in output

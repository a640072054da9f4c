"""Scripts that run in other interpreters: the user's Python, or the Python inside gdb.

They import nothing from cindex, and must work on Python 3.7. Users' launch.json files hold the
paths of join_debugpy.py and under_tfdbg.py, so those two must keep their names and arguments.
"""

from pathlib import Path


def script_path(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.py")


def gdb_python_command(name: str, function: str, *arguments: object) -> str:
    """A gdb command that calls a script's function. It holds the script, as a remote host has none.

    The arguments must be made of strings, lists and dicts, which are passed as Python literals.
    """
    program = f"{script_path(name).read_text()}\n{function}(*{arguments!a})"
    return f"python exec({program!a}, {{}})"

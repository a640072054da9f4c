"""Runs `setup.py build_ext`, and prints each compile command instead of running it.

The project's own Python runs this script, so it must not import cindex. Commands are caught where
they start, in `subprocess`, because setuptools and the frameworks each have their own compiler
classes. A feature test, whose source is a temporary file, really runs, as it decides the flags.
"""

import json
import os
import runpy
import subprocess
import sys
import traceback
from typing import Any

COMMAND_MARKER = "cindex: command "
INPUT_MARKER = "cindex: input "
STOP_MARKER = "cindex: stopped at "
_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".cu", ".hip", ".m", ".mm")
_BUILD_TOOLS = ("cmake", "bazel", "cargo", "meson")


def main(tree: str, preparation: str, variables: str) -> None:
    _replace_compile_commands(tree)
    if hasattr(sys, "addaudithook"):
        _report_opened_files(tree)
    sys.path[0] = os.getcwd()
    exec(preparation, json.loads(variables))
    sys.argv = ["setup.py", "build_ext", "--force"]
    try:
        if os.path.exists("setup.py"):
            runpy.run_path(os.path.abspath("setup.py"), run_name="__main__")
        else:
            __import__("setuptools").setup()
    except Exception as error:
        traceback.print_exc(file=sys.stdout)
        sys.stdout.flush()
        sys.exit(f"error: {type(error).__name__}: {error}")  # cindex quotes from this line on.


def _replace_compile_commands(tree: str) -> None:
    start_process = subprocess.Popen.__init__
    skipped_outputs: set[str] = set()

    def start_or_skip(process: Any, args: Any, *rest: Any, **options: Any) -> None:
        command = list(map(os.fsdecode, args)) if isinstance(args, (list, tuple)) else [""]
        directory = os.path.abspath(options.get("cwd") or ".")
        program = os.path.basename(command[0])
        sources = [each for each in command[1:] if each.endswith(_SOURCE_SUFFIXES)]
        if program == "ninja":  # Without Ninja, frameworks start each compiler themselves.
            args = ["false"]
        elif program in _BUILD_TOOLS and "--version" not in command:
            _print(STOP_MARKER, program)
            os._exit(0)
        elif "-c" in command and any(_is_in_tree(tree, directory, each) for each in sources):
            _print(
                COMMAND_MARKER, {"directory": directory, "file": sources[-1], "arguments": command}
            )
            args = skip(command)
        elif skipped_outputs.intersection(command):  # It links or archives.
            args = skip(command)
        start_process(process, args, *rest, **options)

    def skip(command: "list[str]") -> "list[str]":
        """A command that creates empty outputs, which later steps may copy."""
        archives = [each for each in command if each.endswith(".a")]
        outputs = [command[command.index("-o") + 1]] if "-o" in command[:-1] else archives[:1]
        skipped_outputs.update(outputs)
        return ["touch", "--", *outputs] if outputs else ["true"]

    subprocess.Popen.__init__ = start_or_skip  # type: ignore[assignment,method-assign]


def _is_in_tree(tree: str, directory: str, source: str) -> bool:
    """Whether the source is the project's, rather than a feature test that setup.py just wrote."""
    path = os.path.realpath(os.path.join(directory, source))
    name = os.path.relpath(path, tree).lower()
    return path.startswith(tree + "/") and not name.startswith(("tmp", "conftest", "flagcheck"))


def _report_opened_files(tree: str) -> None:
    def on_event(event: str, arguments: "tuple[Any, ...]") -> None:
        if event == "open" and isinstance(arguments[0], (str, os.PathLike)):
            path = os.path.abspath(arguments[0])
            if path.startswith(tree + "/"):
                _print(INPUT_MARKER, path[len(tree) + 1 :])

    sys.addaudithook(on_event)


def _print(marker: str, value: object) -> None:
    os.write(_STDOUT, f"\n{marker}{json.dumps(value)}\n".encode())


if __name__ == "__main__":
    _STDOUT = os.dup(1)  # setup.py may redirect the descriptor 1 while it tests the compiler.
    main(os.path.realpath(sys.argv[1]), *sys.argv[2:])

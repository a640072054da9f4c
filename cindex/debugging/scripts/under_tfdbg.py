"""Usage: under_tfdbg.py DUMP_DIRECTORY SCRIPT [ARGUMENT...]

Runs an unmodified TensorFlow script so that each `Session.run` stops at tfdbg's prompt. For a
script that uses eager execution, it dumps the operations to DUMP_DIRECTORY instead.
"""

from __future__ import annotations

import ast
import os
import runpy
import sys
import threading
import time
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from typing import Any

_GRAPH_MODE_NAMES = {
    *("Session", "InteractiveSession", "MonitoredSession", "MonitoredTrainingSession"),
    *("SingularMonitoredSession", "disable_eager_execution", "disable_v2_behavior"),
}


class PostImportHook:
    """A `sys.meta_path` finder that calls `action` once the script has imported a module."""

    def __init__(self, name: str, action: Callable[[], None]) -> None:
        self._name, self._action = name, action

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != self._name:
            return None
        finders: list[Any] = sys.meta_path
        finders.remove(self)  # Let the other finders locate the module.
        spec: Any = find_spec(name)
        finders.insert(0, self)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_then_act(module: object) -> None:
                finders.remove(self)
                execute(module)
                self._action()

            spec.loader.exec_module = execute_then_act
        return spec  # type: ignore[no-any-return]


class TfdbgPatcher:
    """Patches `BaseSession.run`, which also catches subclasses of Session and `Tensor.eval`."""

    def __init__(self, dump_directory: str | None) -> None:
        self._dump_directory = dump_directory
        self._is_prompt_suppressed = False

    def install(self) -> None:
        session = import_module("tensorflow.python.client.session").BaseSession
        session.run = self._with_prompt(session.run)
        # Do not stop in the runs that a monitored session makes to initialise, save or restore.
        monitored = import_module("tensorflow.python.training.monitored_session")
        creator = monitored._MonitoredSession._CoordinatedSessionCreator
        saver = import_module("tensorflow.python.training.saver").Saver
        for owner, name in ((creator, "create_session"), (saver, "save"), (saver, "restore")):
            setattr(owner, name, self._without_prompt(getattr(owner, name)))
        if self._dump_directory:
            # FULL_HEALTH counts the NaNs and infinities in each tensor. -1 keeps every event.
            _dumping_callback().enable_dump_debug_info(self._dump_directory, "FULL_HEALTH", -1)
            _say(f"the script has no session, so operations are dumped to {self._dump_directory}")
            _say("to see them, give that directory to `tensorboard --logdir` and open Debugger V2")

    def _with_prompt(self, original_run: Any) -> Any:
        @wraps(original_run)
        def run(session: Any, *arguments: Any, **keywords: Any) -> Any:
            is_main_thread = threading.current_thread() is threading.main_thread()
            if self._is_prompt_suppressed or not is_main_thread:
                return original_run(session, *arguments, **keywords)
            try:
                # The wrapper calls the patched `run` in turn, which must not prompt again.
                return self._without_prompt(self._cli_wrapper(session).run)(*arguments, **keywords)
            except EOFError:
                sys.exit("\ncindex: tfdbg's input has ended.")

        return run

    def _without_prompt(self, function: Any) -> Any:
        @wraps(function)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            was_suppressed, self._is_prompt_suppressed = self._is_prompt_suppressed, True
            try:
                return function(*arguments, **keywords)
            finally:
                self._is_prompt_suppressed = was_suppressed

        return wrapper

    def _cli_wrapper(self, session: Any) -> Any:
        if self._dump_directory:  # The script names no session, but an imported module made one.
            _dumping_callback().disable_dump_debug_info()
            self._dump_directory = None
        if not hasattr(session, "_tfdbg"):
            wrappers = import_module("tensorflow.python.debug.wrappers.local_cli_wrapper")
            session._tfdbg = wrappers.LocalCLIDebugWrapperSession(session, ui_type="readline")
        return session._tfdbg


def uses_sessions(script: str) -> bool:
    with open(script, "rb") as file:
        nodes = ast.walk(ast.parse(file.read(), script))
    names = (getattr(node, "attr", getattr(node, "id", "")) for node in nodes)
    return not _GRAPH_MODE_NAMES.isdisjoint(names)


def _dumping_callback() -> Any:
    return import_module("tensorflow.python.debug.lib.dumping_callback")


def _say(message: str) -> None:
    print(f"cindex: {message}", file=sys.stderr, flush=True)


def main() -> None:
    dumps, script = sys.argv[1:3]
    del sys.argv[:2]
    sys.path[0] = os.path.dirname(os.path.realpath(script))
    directory = os.path.join(dumps, f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}")
    patcher = TfdbgPatcher(None if uses_sessions(script) else directory)
    finders: list[Any] = sys.meta_path
    # Importing TensorFlow now would be too early: the script may first set TF_* variables.
    finders.insert(0, PostImportHook("tensorflow", patcher.install))
    runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    main()

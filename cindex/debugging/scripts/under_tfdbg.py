"""Usage: under_tfdbg.py DUMP_DIRECTORY SCRIPT [ARGUMENT...]

Runs an unmodified TensorFlow script. Its sessions get tfdbg's prompt; eager code gets a dump.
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

_GRAPH_MODE = {
    *("Session", "InteractiveSession", "MonitoredSession", "MonitoredTrainingSession"),
    *("SingularMonitoredSession", "disable_eager_execution", "disable_v2_behavior"),
}


class AfterImport:
    """Waits for the script's own import, which may follow its setting of TF_* variables."""

    def __init__(self, name: str, action: Callable[[], None]) -> None:
        self._name, self._action = name, action

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != self._name:
            return None
        finders: list[Any] = sys.meta_path
        finders.remove(self)
        spec: Any = find_spec(name)
        finders.insert(0, self)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_act(module: object) -> None:
                finders.remove(self)
                execute(module)
                self._action()

            spec.loader.exec_module = execute_and_act
        return spec  # type: ignore[no-any-return]


class Debugger:
    """Replaces `run` and not the classes, so that subclasses and `Tensor.eval` are caught too."""

    def __init__(self, dump_directory: str | None) -> None:
        self._dump_directory = dump_directory
        self._is_muted = False

    def install(self) -> None:
        session = import_module("tensorflow.python.client.session").BaseSession
        session.run = self._prompting(session.run)
        # What a monitored session runs for itself, to initialise or to save, is of no interest.
        monitored = import_module("tensorflow.python.training.monitored_session")
        creator = monitored._MonitoredSession._CoordinatedSessionCreator
        saver = import_module("tensorflow.python.training.saver").Saver
        for owner, name in ((creator, "create_session"), (saver, "save"), (saver, "restore")):
            setattr(owner, name, self._muted(getattr(owner, name)))
        if self._dump_directory:
            _dumping().enable_dump_debug_info(self._dump_directory, "FULL_HEALTH", -1)
            _say(f"the script makes no session, so its operations go to {self._dump_directory}")
            _say("to see them, give that directory to `tensorboard --logdir` and open Debugger V2")

    def _prompting(self, plain_run: Any) -> Any:
        @wraps(plain_run)
        def run(session: Any, *arguments: Any, **named: Any) -> Any:
            if self._is_muted or threading.current_thread() is not threading.main_thread():
                return plain_run(session, *arguments, **named)
            try:
                return self._muted(self._wrapper_of(session).run)(*arguments, **named)
            except EOFError:
                sys.exit("\ncindex: tfdbg's input has ended.")

        return run

    def _muted(self, function: Any) -> Any:
        @wraps(function)
        def muted(*arguments: Any, **named: Any) -> Any:
            before, self._is_muted = self._is_muted, True
            try:
                return function(*arguments, **named)
            finally:
                self._is_muted = before

        return muted

    def _wrapper_of(self, session: Any) -> Any:
        if self._dump_directory:  # A module that the script imports has made a session after all.
            _dumping().disable_dump_debug_info()
            self._dump_directory = None
        if not hasattr(session, "_tfdbg"):
            wrappers = import_module("tensorflow.python.debug.wrappers.local_cli_wrapper")
            session._tfdbg = wrappers.LocalCLIDebugWrapperSession(session, ui_type="readline")
        return session._tfdbg


def uses_sessions(script: str) -> bool:
    with open(script, "rb") as file:
        nodes = ast.walk(ast.parse(file.read(), script))
    return any(getattr(node, "attr", getattr(node, "id", "")) in _GRAPH_MODE for node in nodes)


def _dumping() -> Any:
    return import_module("tensorflow.python.debug.lib.dumping_callback")


def _say(message: str) -> None:
    print(f"cindex: {message}", file=sys.stderr, flush=True)


def main() -> None:
    dumps, script = sys.argv[1:3]
    del sys.argv[:2]
    sys.path[0] = os.path.dirname(os.path.realpath(script))
    directory = os.path.join(dumps, f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}")
    debugger = Debugger(None if uses_sessions(script) else directory)
    finders: list[Any] = sys.meta_path
    finders.insert(0, AfterImport("tensorflow", debugger.install))
    runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    main()

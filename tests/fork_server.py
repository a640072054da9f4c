"""Runs each command of a test in a fork of a process that has already imported cindex.

Importing takes a third of the time of a small build, and the tests run over a thousand commands.
"""

import atexit
import json
import os
import subprocess
import sys
import tempfile
import traceback
from collections import defaultdict
from importlib import import_module
from pathlib import Path

_PRELOADED = (
    *("cli.build", "cli.check", "cli.query", "cli.status", "indexer.update", "query.linked"),
    *("buildsystems.bare_directory", "buildsystems.cmake.project", "buildsystems.make.project"),
    *("compdb.inference.headers", "outputs.clangd.update", "outputs.headers.context_builder"),
)
_idle_servers = defaultdict(list)


def run_forked(arguments, directory):
    """Like `subprocess.run` for `python -m cindex`, with the output captured as text."""
    # Python reads these variables only when it starts.
    at_start = frozenset(
        e for e in os.environ.items() if e[0].startswith(("PYTHON", "LC_", "LANG"))
    )
    try:
        server = _idle_servers[at_start].pop()
    except IndexError:
        server = _start_server()
    with tempfile.TemporaryDirectory() as outputs:
        request = arguments, os.path.abspath(directory), dict(os.environ), outputs
        print(json.dumps(request), file=server.stdin, flush=True)
        status = int(server.stdout.readline())
        texts = [Path(outputs, name).read_text(errors="surrogateescape") for name in ("1", "2")]
    _idle_servers[at_start].append(server)
    return subprocess.CompletedProcess(arguments, status, *texts)


def _start_server():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    server = subprocess.Popen([sys.executable, "-P", __file__], cwd="/", text=True, **pipes)
    atexit.register(server.stdin.close)
    return server


def _serve():
    for name in _PRELOADED:
        import_module(f"cindex.{name}")
    for line in sys.stdin:
        if not (child := os.fork()):
            _run_command(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _run_command(arguments, directory, environment, outputs):
    status = 1
    try:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for number in (1, 2):
            os.dup2(os.open(f"{outputs}/{number}", os.O_WRONLY | os.O_CREAT | os.O_APPEND), number)
        os.chdir(directory)
        os.environ.clear()
        os.environ.update(environment)
        status = sys.modules["cindex.cli"].main(arguments)
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


if __name__ == "__main__":
    _serve()

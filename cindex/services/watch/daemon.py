"""Starts a watcher in the background, and limits the size of its log."""

import subprocess
import time
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.processes import python_command
from cindex.services.watch.control import POLL_SECONDS, WatcherFiles, running_watcher
from cindex.workspace.checkout import Workspace

_MAX_LOG_BYTES = 2**20


def log_path(workspace: Workspace) -> Path:
    return workspace.logs / "watch.log"


def start_daemon(workspace: Workspace, flags: list[str]) -> int:
    """Returns the watcher's process ID once it has begun to receive changes."""
    workspace.make_state_directory()
    workspace.logs.mkdir(exist_ok=True)
    with log_path(workspace).open("ab") as log:
        daemon = subprocess.Popen(
            python_command("cindex.cli", "main", "-C", str(workspace.root), "watch", *flags),
            cwd=workspace.root,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    while not (watcher := running_watcher(workspace)):
        if daemon.poll() is not None and not WatcherFiles(workspace).has_watcher():
            raise CindexError("The watcher could not start.", f"{log_path(workspace)} says why.")
        time.sleep(POLL_SECONDS)
    return watcher.pid


def trim_log(workspace: Workspace) -> None:
    """Drops the older half of a full log. Writes in place, because the daemon has the file open."""
    log = log_path(workspace)
    if log.is_file() and log.stat().st_size > _MAX_LOG_BYTES:
        log.write_bytes(log.read_bytes()[-_MAX_LOG_BYTES // 2 :].partition(b"\n")[2])

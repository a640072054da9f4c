"""A watcher in the background, and its log."""

import subprocess
import time
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.processes import python_command
from cindex.services.watch.control import WatcherLock, running_watcher
from cindex.workspace.checkout import Workspace

_LONGEST_LOG = 2**20


def log_of(workspace: Workspace) -> Path:
    return workspace.logs / "watch.log"


def start_daemon(workspace: Workspace, flags: list[str]) -> int:
    """Gives its pid once it sees every change."""
    workspace.make_state_directory()
    workspace.logs.mkdir(exist_ok=True)
    with log_of(workspace).open("ab") as log:
        daemon = subprocess.Popen(
            python_command("cindex.cli", "main", "-C", str(workspace.root), "watch", *flags),
            cwd=workspace.root,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    while not (watcher := running_watcher(workspace)):
        if daemon.poll() is not None and not WatcherLock(workspace).is_taken():
            raise CindexError("The watcher could not start.", f"{log_of(workspace)} says why.")
        time.sleep(0.02)
    return watcher.pid


def trim_log(workspace: Workspace) -> None:
    """Keep its newer half, in place, as the daemon has it open."""
    log = log_of(workspace)
    if log.is_file() and log.stat().st_size > _LONGEST_LOG:
        log.write_bytes(log.read_bytes()[-_LONGEST_LOG // 2 :].partition(b"\n")[2])

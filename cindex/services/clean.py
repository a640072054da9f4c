"""Removes every file that cindex created in a checkout."""

import shutil

from cindex.base.report import Reporter
from cindex.editors.files import remove_editor_settings
from cindex.outputs.clangd.manifest import remove_shards
from cindex.workspace.checkout import Workspace
from cindex.workspace.outputs import PublishedFiles


def clean(workspace: Workspace, report: Reporter) -> None:
    """The user's own build directory is kept, and so are the caches that all checkouts share."""
    if not workspace.state.exists():
        report.say(f"cindex has no files in {workspace.root}")
        return
    with workspace.writing(report.say):
        PublishedFiles(workspace).withdraw(report)
        remove_editor_settings(workspace, report)
        remove_shards(workspace)
        shutil.rmtree(workspace.state)
    report.say(f"Removed the files that cindex created in {workspace.root}")

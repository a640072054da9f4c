"""Removes every file that cindex created in a checkout."""

from cindex.base.report import Reporter
from cindex.editors.changes import remove_editor_settings
from cindex.outputs.clangd.manifest import remove_shards
from cindex.workspace.checkout import Workspace
from cindex.workspace.published_files import PublishedFiles


def clean(workspace: Workspace, report: Reporter) -> None:
    """The user's own build directory is kept, and so are the caches that all checkouts share."""
    if not workspace.state.exists():
        report.say(f"cindex has no files in {workspace.root}")
        return
    with workspace.removing_state(report.say):
        PublishedFiles(workspace).restore_originals(report)
        remove_editor_settings(workspace, report)
        remove_shards(workspace)
    report.say(f"Removed the files that cindex created in {workspace.root}")

"""Removes every file that cindex created in a checkout, or those of one configuration."""

import shutil

from cindex.base.errors import CindexError
from cindex.base.report import Reporter
from cindex.buildsystems.last_choice import forget_choice
from cindex.compdb.io.write import notify_clangd, write_database
from cindex.context import Context
from cindex.editors.changes import remove_editor_settings
from cindex.indexer.update import remove_from_index
from cindex.outputs.clangd.manifest import remove_shards
from cindex.services import configurations
from cindex.services.build import write_outputs
from cindex.workspace.build_graph import remove_build_graph
from cindex.workspace.checkout import DEFAULT_CONFIGURATION, Workspace
from cindex.workspace.published_files import PublishedFiles
from cindex.workspace.settings_sources import SettingsSources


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


def has_other_configurations(workspace: Workspace) -> bool:
    """Raises if the workspace's own configuration does not exist."""
    names = {
        *configurations.built_configurations(workspace),
        *configurations.indexed_configurations(workspace),
    }
    is_named = workspace.configuration != DEFAULT_CONFIGURATION
    if workspace.configuration not in names and not (
        is_named and workspace.configuration_state.is_dir()
    ):
        raise CindexError(
            f"{workspace.root} has no configuration {workspace.configuration}.",
            "`cindex status` lists the configurations.",
        )
    return names != {workspace.configuration}


def clean_configuration(context: Context) -> None:
    """Removes the context's configuration. The caller must hold the workspace's lock."""
    workspace, name = context.workspace, context.workspace.configuration
    generation = remove_from_index(context, name) if workspace.index.exists() else None
    if name == DEFAULT_CONFIGURATION:  # Its directory also holds what all configurations share.
        SettingsSources(workspace, {}, context.report).forget_own_flags()
        forget_choice(workspace)
        remove_build_graph(workspace)
        configurations.forget_entries(workspace, name)
        shutil.rmtree(workspace.configuration_state / "build", ignore_errors=True)
    else:
        shutil.rmtree(workspace.configuration_state, ignore_errors=True)
    others = configurations.built_configurations(workspace)
    saved = {each: configurations.saved_entries(workspace, each) or [] for each in others}
    entries = configurations.editor_entries(saved, context.settings.editor_config)
    if generation is None:
        write_database(context, entries)
    else:
        write_outputs(context, entries, generation)
        notify_clangd(context, generation)
    context.report.say(f"Removed the configuration {name}")
    if not all(saved.values()):
        context.report.warn("compile_commands.json lacks some sources. Run `cindex build`")

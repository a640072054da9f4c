"""Downloads and patches an external project's sources by running the project's own steps."""

import os
import re
import shutil
from contextlib import nullcontext
from pathlib import Path

from cindex.base.files import is_within
from cindex.base.snapshots import take_snapshot
from cindex.buildsystems.cmake.generated.build_graph import BuildStep
from cindex.buildsystems.cmake.generated.external_project import ExternalProject
from cindex.buildsystems.cmake.generated.job_runner import JobRunner
from cindex.buildsystems.cmake.generated.ninja_files import single_step_manifest


def download_and_patch(runner: JobRunner, project: ExternalProject) -> None:
    """Run the stale steps before the configure step, and create their stamp files as usual."""
    graph, history, build = runner.graph, runner.history, runner.build_directory
    source = project.source_dir
    if not build.is_managed and project.has_stamp("configure"):
        return  # The user's own build has prepared the sources.
    configure = project.steps["configure"]
    other_steps = set(project.steps.values()) - {configure}
    steps = [step for step in graph.with_dependencies([configure]) if step in other_steps]
    sources_changed = False
    for step in graph.in_build_order(steps):
        stamp_file, commands = step.outputs[0], step.commands
        is_download = step is project.steps["download"] and not project.is_no_op(step)
        is_recorded = stamp_file in history.records  # cindex has seen this step done.
        inputs = take_snapshot(path for path in step.inputs if path not in graph.step_by_output)
        if is_download:  # A clone's command does not show the tag, so record the version too.
            commands = [*commands, runner.dependency_manager.version_of(project.name)]
        if is_recorded:
            is_done = history.is_up_to_date(stamp_file, commands)
        else:  # The user's build may have run the step, or cindex, if killed before recording it.
            is_done = step.outputs_are_current()
        if sources_changed or not is_done:
            history.remove(stamp_file)
            Path(stamp_file).unlink(missing_ok=True)
            if is_download:
                sources_changed |= _download(runner, project, downloaded_before=is_recorded)
            else:
                sources_changed |= _run_source_step(runner, project, step)
        elif is_recorded:
            continue
        if is_download and not os.path.exists(stamp_file):
            continue  # The download was skipped, so the directory remains the user's.
        watched = [path for path in graph.command_paths(step) if path.endswith((".patch", ".diff"))]
        is_submodule = not is_within(source, build.path) and Path(source, ".git").exists()
        if is_submodule and project.may_edit_sources(step):
            watched += project.headers()  # Checking out another commit undoes the patches.
        history.add(stamp_file, commands, inputs, [*watched, *step.outputs])


def _download(runner: JobRunner, project: ExternalProject, downloaded_before: bool) -> bool:
    """Return whether the download ran. It is skipped where it would delete the user's files."""
    source = Path(project.source_dir)
    is_in_build = source.is_relative_to(runner.build_directory.path)
    may_hold_user_files = not is_in_build and any(source.glob("*"))
    if may_hold_user_files and not downloaded_before:
        runner.context.report.warn(
            f"{source} is used as it is for {project.name}, since fetching would delete it. To"
            " get the version that the project names, move it away and build again."
        )
        return False
    guard = runner.dependency_manager.guard_user_edits(source, removes_untracked=True)
    with guard if may_hold_user_files else nullcontext(True) as is_allowed:
        if is_allowed:
            for directory in project.stamp_directories:  # Else CMake may skip the clone as done.
                (directory / f"{project.name}-gitclone-lastrun.txt").unlink(missing_ok=True)
            _run_and_mark_done(runner, project, project.steps["download"])
    return is_allowed


def _run_source_step(runner: JobRunner, project: ExternalProject, step: BuildStep) -> bool:
    """Run a step such as update or patch. Return whether the later steps must run again."""
    if not project.may_edit_sources(step):
        _run_and_mark_done(runner, project, step)
        return False
    runs_git_clean = bool(re.search(r"\bgit\b.*\bclean\b", " ".join(step.commands)))
    guard_user_edits = runner.dependency_manager.guard_user_edits
    with guard_user_edits(Path(project.source_dir), removes_untracked=runs_git_clean) as is_allowed:
        if is_allowed:
            _run_and_mark_done(runner, project, step)
    return True


def _run_and_mark_done(runner: JobRunner, project: ExternalProject, step: BuildStep) -> None:
    """Run a step in such a way that the user's own build does not run it again."""
    if not step.ninja_outputs:
        runner.run_shell(project.name, step.commands)
        return
    # Ninja reruns a step that is not in its log even if the stamp exists, and a patch seldom
    # applies twice. So Ninja runs the step, and its log entry is added to the main .ninja_log.
    scratch = runner.configuration.state / "ninja"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    manifest = scratch / "step.ninja"
    text = single_step_manifest(step, project.host.to_remote(str(scratch)))
    manifest.write_bytes(os.fsencode(text))
    try:
        runner.run(project.name, [runner.cmake_cache["CMAKE_MAKE_PROGRAM"], "-f", str(manifest)])
        header, *entries = (scratch / ".ninja_log").read_bytes().splitlines(keepends=True)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    with (runner.build_directory.path / ".ninja_log").open("ab") as log:
        log.write(b"".join(entries if log.tell() > 0 else [header, *entries]))

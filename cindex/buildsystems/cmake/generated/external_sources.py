"""Getting an external project's sources ready, by its own steps."""

import os
import re
import shutil
from contextlib import nullcontext
from pathlib import Path

from cindex.base.files import is_within
from cindex.base.snapshots import take_snapshot
from cindex.buildsystems.cmake.generated.external import External
from cindex.buildsystems.cmake.generated.graph import Graph, Step
from cindex.buildsystems.cmake.generated.jobs import Jobs
from cindex.buildsystems.cmake.generated.ninja_files import manifest_of


def prepare_sources(jobs: Jobs, graph: Graph, external: External) -> None:
    """Run the project's own download and patch steps. Their stamps are true, and stay."""
    if not jobs.directory.is_ours and external.has_done("configure"):
        return  # The user's build has been here.
    own = set(external.steps.values()) - {external.steps["configure"]}
    steps = [step for step in graph.closure([external.steps["configure"]]) if step in own]
    has_changed = False
    for step in (step for wave in graph.waves(steps, {}) for step in wave):
        job = step.outputs[0]
        inputs = take_snapshot(path for path in step.inputs if path not in graph.maker)
        # With no record, it was the user's build that did it, or one of ours that was killed.
        is_known = job in jobs.ledger.entries
        commands = step.commands
        if external.fetches(step):  # CMake's own record of a clone leaves out the tag.
            commands = [*commands, jobs.dependency_manager.version_of(external.name)]
        is_done = jobs.ledger.is_current(job, commands) if is_known else step.is_fresh()
        if has_changed or not is_done:
            jobs.ledger.forget(job)
            Path(job).unlink(missing_ok=True)
            if external.fetches(step):
                has_changed |= _fetch_sources(jobs, external, is_again=is_known)
            else:
                has_changed |= _run_on_sources(jobs, external, step)
        elif is_known:
            continue
        watched = [path for path in graph.mentions(step) if path.endswith((".patch", ".diff"))]
        is_in_checkout = not is_within(external.source, jobs.directory.path)
        if (
            external.edits_sources(step)
            and is_in_checkout
            and Path(external.source, ".git").exists()
        ):
            watched += external.headers()  # Moving a submodule undoes its patches.
        if external.fetches(step) and not os.path.exists(job):
            continue  # It was declined, and what is there stays the user's.
        jobs.ledger.note(job, commands, inputs, [*watched, *step.outputs])


def _fetch_sources(jobs: Jobs, external: External, is_again: bool) -> bool:
    """CMake first deletes whatever is there. Tell whether the step ran."""
    source = Path(external.source)
    is_exposed = not source.is_relative_to(jobs.directory.path) and any(source.glob("*"))
    if is_exposed and not is_again:
        jobs.context.report.warn(
            f"{source} is used as it is for {external.name}, since fetching would delete it. To"
            " get the version that the project names, move it away and build again."
        )
        return False
    guard = jobs.dependency_manager.patching(source, removes_untracked=True)
    with guard if is_exposed else nullcontext(True) as is_allowed:
        if is_allowed:
            for directory in Path(external.stamps).parents[:2]:
                (directory / f"{external.name}-gitclone-lastrun.txt").unlink(missing_ok=True)
            _run_for_real(jobs, external, external.steps["download"])
    return is_allowed


def _run_on_sources(jobs: Jobs, external: External, step: Step) -> bool:
    """Tell whether the steps after it must run again."""
    if not external.edits_sources(step):
        _run_for_real(jobs, external, step)
        return False
    cleans = bool(re.search(r"\bgit\b.*\bclean\b", " ".join(step.commands)))
    with jobs.dependency_manager.patching(
        Path(external.source), removes_untracked=cleans
    ) as is_allowed:
        if is_allowed:
            _run_for_real(jobs, external, step)
    return True


def _run_for_real(jobs: Jobs, external: External, step: Step) -> None:
    if not step.spelled_outputs:
        jobs.shell(external.name, step.commands)
        return
    # Ninja runs again what its log doesn't hold, stamp or no stamp, and a patch seldom applies
    # twice. So Ninja itself runs the step, and its record of that joins the directory's log.
    scratch = jobs.configuration.state / "ninja"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    manifest = manifest_of(step, external.host.to_remote(str(scratch)))
    (scratch / "step.ninja").write_bytes(os.fsencode(manifest))
    try:
        jobs.run(
            external.name, [jobs.cache["CMAKE_MAKE_PROGRAM"], "-f", str(scratch / "step.ninja")]
        )
        header, *records = (scratch / ".ninja_log").read_bytes().splitlines(keepends=True)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    with (jobs.directory.path / ".ninja_log").open("ab") as log:
        log.write(b"".join(records if log.tell() else [header, *records]))

"""Creates the generated files and dependency headers that the sources include, without a build.

`ninja_files` and `makefiles` read CMake's output into a `build_graph`. `generation` then loops:
it scans for the files that are included, `producers` finds the build steps that write them, and
`custom_commands` runs those steps, with the programs that `code_generators` provides. The
`external_*` modules do the same for ExternalProject_Add(). Every command goes through `job_runner`,
and `job_history` records which commands need not run again.
"""

import msgspec

from cindex.base.snapshots import FileSnapshot, fingerprint, first_changed, take_snapshot
from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.buildsystems.cmake.configure import CMakeConfiguration
from cindex.buildsystems.cmake.generated.job_history import JobHistory, JobRecord
from cindex.buildsystems.include_scan import ScannedFiles, have_same_includes
from cindex.compdb.paths.globs import source_glob_filter
from cindex.context import Context
from cindex.model.commands import RawCommand


class _GenerationRecord(msgspec.Struct):
    jobs: dict[str, JobRecord] = {}
    settings_fingerprint: str | None = None
    """None if the last run left work that the next build must try again."""
    scanned_files: ScannedFiles = {}
    missing_headers: FileSnapshot = {}
    """The paths at which the headers that are still missing would be found."""


def generate(
    context: Context,
    configuration: CMakeConfiguration,
    commands: list[RawCommand],
    header_commands: dict[str, list[str]],
) -> None:
    """Bring the generated files up to date. A command that fails only causes a warning.

    `header_commands` has the shell commands that install an ExternalProject's headers, by its name.
    """
    host, excluded = context.host, context.settings.exclude
    record_file = configuration.state / "generated"
    previous = read_cache_file(record_file, _GenerationRecord) or _GenerationRecord()
    configured_ns = configuration.record.started_ns
    dependencies_key = configuration.dependency_manager.key_for_generation
    settings_fingerprint = fingerprint(configured_ns, dependencies_key, excluded, header_commands)
    if previous.settings_fingerprint == settings_fingerprint and _is_up_to_date(previous):
        write_cache_file(record_file, previous)  # _is_up_to_date() has refreshed its stamps.
        return
    if not host.is_reachable:
        context.report.warn(
            f"generated files may be stale: cannot run commands {host.location_phrase}"
        )
        return
    # These modules are slow to import, and most builds return above.
    from cindex.buildsystems.cmake.generated.build_graph import UnreadableBuildFile
    from cindex.buildsystems.cmake.generated.generation import GenerationLoop
    from cindex.buildsystems.cmake.generated.job_runner import JobRunner

    record = _GenerationRecord()
    runner = JobRunner(context, configuration, JobHistory(previous.jobs))
    is_excluded = source_glob_filter(context.workspace.root, excluded)
    commands = [command for command in commands if not is_excluded(host.to_local(command.file))]
    try:
        loop = GenerationLoop(runner, commands, header_commands)
        missing_paths = loop.run()
        needs_retry = loop.report_failures()
        runner.history.finish()
        if not needs_retry:
            record.scanned_files = loop.include_follower.fingerprints()
            record.missing_headers = take_snapshot(missing_paths)
            record.settings_fingerprint = settings_fingerprint
    except UnreadableBuildFile as error:
        fix = "Remove" if configuration.directory.is_managed else "Run CMake in"
        context.report.warn(
            f"Could not make the generated files: {error}. "
            f"{fix} {configuration.directory.path}, and build again."
        )
    finally:
        record.jobs = dict(runner.history.records)  # After Ctrl-C, threads may still add records.
        write_cache_file(record_file, record)
        if runner.command_count:
            configuration.accept_generated_files()  # So that they do not cause a reconfigure.


def _is_up_to_date(record: _GenerationRecord) -> bool:
    """Updates the stamps in `record`."""
    if not have_same_includes(record.scanned_files) or first_changed(record.missing_headers):
        return False
    return not any(job.has_changed_files() for job in record.jobs.values())

"""The generated files and dependency headers that units need, made without the build."""

from typing import Any

from cindex.base.files import file_stamp
from cindex.base.snapshots import fingerprint, first_changed, take_snapshot
from cindex.base.state_files import read_record, write_record
from cindex.buildsystems.cmake.configure import CMakeConfiguration
from cindex.buildsystems.cmake.generated.includes import includes_fingerprint, includes_of
from cindex.compdb.paths.globs import exclusion_filter
from cindex.context import Context
from cindex.deps import DependencyManager
from cindex.model.commands import RawCommand


def generate(
    context: Context,
    configuration: CMakeConfiguration,
    dependency_manager: DependencyManager,
    commands: list[RawCommand],
    recipes: dict[str, list[str]],
) -> None:
    """A failure is a warning, and costs only the units that needed what failed."""
    record_file = configuration.state / "generated"
    record = read_record(record_file)
    request = fingerprint(
        configuration.identity, dependency_manager.generate_key, context.settings.exclude, recipes
    )
    if record.get("request") == request and _nothing_changed(record):
        write_record(record_file, record)  # With the stamps of files that were only touched.
        return
    if not context.host.is_reachable:
        context.report.warn(
            f"generated files may be stale, as nothing can run {context.host.description}"
        )
        return
    # Slow to import, and most builds end above.
    from cindex.buildsystems.cmake.generated.generation import Generation
    from cindex.buildsystems.cmake.generated.graph import UnreadableGraph
    from cindex.buildsystems.cmake.generated.jobs import Jobs, Ledger

    ledger = Ledger(record.get("ledger", {}))
    jobs = Jobs(context, configuration, dependency_manager, ledger)
    is_excluded = exclusion_filter(context.workspace.root, context.settings.exclude)
    record = {"ledger": ledger.entries}
    try:
        generation = Generation(
            jobs, [c for c in commands if not is_excluded(context.host.to_local(c.file))], recipes
        )
        is_complete = generation.run()
        ledger.close()
        if is_complete:
            read = generation.scanner.read.items()
            record["scanned"] = {
                p: [known, includes_fingerprint(found)] for p, (known, found) in read
            }
            record["sought"] = take_snapshot(generation.sought)
            record["request"] = request
    except UnreadableGraph as fault:
        directory = configuration.directory
        cure = f"Remove {directory.path}" if directory.is_ours else f"Run CMake in {directory.path}"
        context.report.warn(
            f"Could not make the generated files: {fault}. {cure}, and build again."
        )
    finally:
        write_record(record_file, {**record, "ledger": dict(ledger.entries)})
        if jobs.runs:
            configuration.settle()


def _nothing_changed(record: dict[str, Any]) -> bool:
    """An edit that leaves a file's includes as they were is no change here."""
    for path, known in record["scanned"].items():
        if (now := file_stamp(path)) != known[0]:
            if now is None or includes_fingerprint(includes_of(path)) != known[1]:
                return False
            known[0] = now
    snapshots = (each[part] for each in record["ledger"].values() for part in ("inputs", "others"))
    return not first_changed(record["sought"]) and not any(map(first_changed, snapshots))

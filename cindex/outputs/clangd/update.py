"""Updates the files of clangd's index (shards) from cindex's index, where they may be stale."""

from collections import defaultdict
from pathlib import Path

from cindex.base.files import digest, file_stamp, write_if_changed
from cindex.context import Context
from cindex.outputs.clangd import locate
from cindex.outputs.clangd.encoding import EncodedShard, encode_shards
from cindex.outputs.clangd.manifest import ShardManifest, intact_shards, remove_shards
from cindex.outputs.clangd.plan import PlannedShard, ShardPlan, shard_directory
from cindex.outputs.clangd.shard import shard_name
from cindex.store.database import Store
from cindex.store.file_facts import files_with_definitions_for
from cindex.store.files import all_variants


def update_shards(context: Context, generation: str) -> None:
    """Rewrites stale shards. `generation` is a token that changes whenever cindex's index does."""
    workspace, report = context.workspace, context.report
    directory, manifest = shard_directory(workspace), ShardManifest.read(workspace)
    if context.settings.clangd == "none":
        remove_shards(workspace)
        return
    if not (clangd := locate.find_clangd(context.settings.clangd)):
        report.warn("no clangd was found. Install it and build again, and cindex writes its index.")
        return
    identity = f"{clangd} {file_stamp(clangd)} {workspace.root}"
    if manifest.clangd != identity:
        manifest.clangd, manifest.generation = identity, ""
        manifest.clangd_version = locate.read_version(clangd)
    if not (format := locate.shard_format_of(manifest.clangd_version)):
        remove_shards(workspace)
        report.warn(
            f"{clangd} ({manifest.clangd_version or 'no version'}) gets no index: cindex"
            f" supports releases {locate.SUPPORTED_RELEASES}. Choose another with --clangd."
        )
        return
    if directory.resolve() != directory:
        report.warn(f"{directory} is behind a symbolic link, so clangd must build its own index")
        return
    intact = intact_shards(workspace)
    if manifest.generation != generation or not intact.issuperset(manifest.shards):
        for unfinished in directory.glob(".*.tmp"):
            unfinished.unlink()
        write_if_changed(directory / ".gitignore", b"*\n")
        with Store.reading(workspace) as store:
            _write_outdated_shards(context, store, ShardPlan(store, format), manifest, intact)
        manifest.generation = generation
        manifest.write(workspace)


def _write_outdated_shards(
    context: Context, store: Store, plan: ShardPlan, manifest: ShardManifest, intact: set[str]
) -> None:
    directory = shard_directory(context.workspace)
    for placeholder in plan.placeholders:  # Empty headers, whose shards hold libraries' symbols.
        write_if_changed(Path(placeholder), b"")
    file_digests = _file_digests(store, plan)
    # The files that were added, removed or modified since the last run.
    changed_paths = {path for path, _ in file_digests.items() ^ manifest.files.items()}
    affected_ids = {file for file, path in plan.paths.items() if path in changed_paths}
    # A definition's shard says where the symbol is declared, so it depends on the declaring file.
    if manifest.files:  # On the first run, every shard is written anyway.
        affected_ids |= {
            each for file in affected_ids for each in files_with_definitions_for(store, file)
        }
    shards = {shard_name(path, plan.format): shard for path, shard in plan.shards.items()}
    shard_digests = {name: _shard_digest(plan, shard) for name, shard in shards.items()}
    outdated = {
        name: shard
        for name, shard in shards.items()
        if name not in intact
        or shard_digests[name] != manifest.shards.get(name)
        or not affected_ids.isdisjoint(shard.files)
        or not changed_paths.isdisjoint(manifest.declaring_files.get(name, ()))
    }
    for name in manifest.shards.keys() - shards.keys():
        (directory / name).unlink(missing_ok=True)
        manifest.declaring_files.pop(name, None)
    # In case this run is killed, an empty digest records that a shard is cindex's and is stale.
    manifest.shards = shard_digests | dict.fromkeys(outdated, "")
    manifest.generation, manifest.files = "", file_digests
    manifest.write(context.workspace)

    def write(shard: EncodedShard) -> None:
        name = shard_name(shard.path, plan.format)
        manifest.declaring_files[name] = sorted(plan.paths[file] for file in shard.declaring_files)
        write_if_changed(directory / name, shard.content)
        advance()

    with context.report.progress("Writing clangd's index", len(outdated), "files") as advance:
        encode_shards(context, plan, list(outdated.values()), write)
    manifest.shards = shard_digests


def _shard_digest(plan: ShardPlan, shard: PlannedShard) -> str:
    paths = [plan.paths[file] for file in shard.files]
    inputs = plan.format, shard.digest, shard.flags, sorted(shard.includes), paths
    return digest(ascii(inputs).encode())


def _file_digests(store: Store, plan: ShardPlan) -> dict[str, str]:
    """For each path, a digest of its content and of its indexed facts."""
    parts: dict[str, list[str]] = defaultdict(list)
    for _, file, facts_digest in all_variants(store, with_implicit=True):
        parts[plan.paths[file]] += plan.digests[file], facts_digest
    return {path: digest("".join(each).encode()) for path, each in parts.items()}

"""Index a checkout locally and on a loopback Dask cluster, and compare the dumps and the costs.

    cindex -C CHECKOUT build --no-index FLAGS
    unshare -rn sh -c 'ip link set lo up && python benchmarks/cluster.py CHECKOUT [--workers N]'

Both builds use the remembered flags, and start without an index. The count of loopback bytes is
right only in a network namespace of its own. All times are CPU times.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import psutil
from loopback_cluster import LoopbackCluster
from measure import cindex_command

from cindex.store.database import Store
from cindex.workspace.checkout import Workspace

_WORKER_COUNTS = (64, 256)


class CpuTime(NamedTuple):
    own: float
    children: float

    @classmethod
    def of(cls, process: psutil.Process) -> "CpuTime":
        """`children` covers only the child processes that have ended."""
        times = process.cpu_times()
        return cls(times.user + times.system, times.children_user + times.children_system)


class BuildRun(NamedTuple):
    cpu: CpuTime
    messages: str
    dump: list[bytes]


def build_from_scratch(root: Path, *flags: str) -> BuildRun:
    workspace = Workspace(root)
    Store.discard(workspace)
    for directory in (workspace.state / "pch", root / ".cache/clangd/index"):
        shutil.rmtree(directory, ignore_errors=True)
    command = cindex_command(root, "build", *flags)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        messages = process.stderr.read()
        cpu = CpuTime.of(psutil.Process(process.pid))  # It has not been waited for yet.
    if process.returncode:
        sys.exit(messages)
    dump = subprocess.run(cindex_command(root, "dump"), capture_output=True, check=True).stdout
    return BuildRun(cpu, messages, dump.splitlines())


def cluster_cpu(cluster: LoopbackCluster) -> tuple[float, float, float]:
    """The seconds of the scheduler, of the Dask workers, and of the workers' libclang processes."""
    scheduler = sum(CpuTime.of(each).own for each in cluster.process_tree("scheduler"))
    names = cluster.processes.keys() - {"scheduler"}
    workers = [CpuTime.of(each) for name in names for each in cluster.process_tree(name)]
    return scheduler, sum(each.own for each in workers), sum(each.children for each in workers)


def loopback_bytes() -> int:
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    root = arguments.checkout.resolve()
    local = build_from_scratch(root, "--cluster", "")
    with (
        tempfile.TemporaryDirectory() as directory,
        closing(LoopbackCluster(Path(directory), [root])) as cluster,
    ):
        names = [f"worker{number}" for number in range(arguments.workers)]
        for name in names:
            cluster.start_worker(name)
        for name in names:
            cluster.wait_for_worker(name)
        cpu_before, bytes_before = cluster_cpu(cluster), loopback_bytes()
        remote = build_from_scratch(root, "--cluster", cluster.address)
        traffic = loopback_bytes() - bytes_before
        used = (now - before for now, before in zip(cluster_cpu(cluster), cpu_before, strict=True))
        scheduler, workers, parses = used
    print(remote.messages)
    differences = len(set(local.dump) ^ set(remote.dump))
    print(f"dump:     {len(local.dump):,} occurrences, {differences:,} differ")
    print(f"traffic:  {traffic / 1e6:.1f} MB between all processes, with PCHs that moved")
    print(f"local:    {sum(local.cpu):.1f} s, of which {local.cpu.own:.1f} s in the main process")
    total = sum(remote.cpu) + scheduler + workers + parses
    print(
        f"cluster:  {total:.1f} s: client {remote.cpu.own:.1f}, its child processes"
        f" {remote.cpu.children:.1f}, scheduler {scheduler:.1f}, Dask workers {workers:.1f},"
        f" libclang {parses:.1f}"
    )
    print(f"overhead: {total / sum(local.cpu) - 1:+.0%} CPU time")
    # More workers speed up neither the client nor the scheduler, but these two run side by side.
    serial, parallel = max(sum(remote.cpu), scheduler), workers + parses
    print(f"serial:   {serial:.1f} s, {serial / (serial + parallel):.1%} of the work")
    for count in _WORKER_COUNTS:
        speedup = sum(local.cpu) / (serial + parallel / count)
        print(f"Amdahl's law for {count} workers: {speedup:.1f} times a local build on one core")
    sys.exit(local.dump != remote.dump)


if __name__ == "__main__":
    main()

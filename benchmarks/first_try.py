"""Runs a bare `cindex build` on each checkout in a directory, and prints a table of the results.

A checkout passes if the flags came from its build system, and at least 98% of its units are clean.
cindex's files are removed from each checkout before its build.
"""

import subprocess
import time
from argparse import ArgumentParser
from pathlib import Path
from typing import NamedTuple

from measure import cindex_command, cindex_json

_MIN_CLEAN_SHARE = 0.98
_OWN_FILES = ("compile_commands.json", ".cindex/", ".cache/")


class FirstTry(NamedTuple):
    name: str
    seconds: float
    build_system: str = "-"
    clean: int = 0
    units: int = 0
    remark: str = ""

    @property
    def passes(self) -> bool:
        has_real_flags = self.build_system not in ("-", "none")
        return has_real_flags and self.clean >= _MIN_CLEAN_SHARE * self.units > 0

    def __str__(self) -> str:
        result = "pass" if self.passes else "FAIL"
        counts = f"{self.clean} of {self.units}"
        cells = (self.name, self.build_system, counts, f"{self.seconds:.0f}", result, self.remark)
        return f"| {' | '.join(cells)} |"


def try_checkout(root: Path, logs: Path | None) -> FirstTry:
    subprocess.run(cindex_command(root, "clean"), capture_output=True)
    changed_before, started = changed_files(root), time.monotonic()
    build = subprocess.run(cindex_command(root, "build"), capture_output=True)
    seconds, messages = time.monotonic() - started, build.stderr.decode(errors="replace")
    if logs:
        (logs / f"{root.name}.log").write_text(messages)
    if build.returncode:
        error = messages.partition("error: ")[2].strip().splitlines() or [""]
        return FirstTry(root.name, seconds, remark=f"{error[0]} {error[-1]}")
    status = cindex_json(root, "status")
    causes = [group["cause"] for group in cindex_json(root, "check") if not group["inferred"]]
    remarks = causes[:1]
    if written := sorted(changed_files(root) - changed_before):
        remarks.append(f"changed {', '.join(written[:3])}")
    counts = status["clean"], status["units"]
    return FirstTry(root.name, seconds, status["build_system"], *counts, "; ".join(remarks))


def changed_files(root: Path) -> set[str]:
    """What `git status` shows, including ignored files. Empty if the checkout is no repository."""
    command = ["git", "status", "--porcelain", "--ignored"]
    lines = subprocess.run(command, cwd=root, capture_output=True, text=True).stdout.splitlines()
    return {line[3:] for line in lines if line[3:] not in _OWN_FILES}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="a directory of checkouts")
    parser.add_argument("names", nargs="*", help="try only these checkouts")
    parser.add_argument("--logs", type=Path, help="a directory for each build's messages")
    arguments = parser.parse_args()
    checkouts = [path for path in sorted(arguments.directory.resolve().iterdir()) if path.is_dir()]
    print("| project | build system | clean units | seconds | result | remark |")
    print("|---|---|---|---|---|---|")
    results = []
    for checkout in checkouts:
        if not arguments.names or checkout.name in arguments.names:
            results.append(try_checkout(checkout, arguments.logs))
            print(results[-1], flush=True)
    print(f"\n{sum(result.passes for result in results)} of {len(results)} pass.")


if __name__ == "__main__":
    main()

"""Copying headers from an external project's sources, where its own steps install none."""

import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from cindex.base.files import is_within, write_if_changed
from cindex.base.shapes import read_shaped
from cindex.buildsystems.cmake.generated.external import External
from cindex.buildsystems.cmake.generated.includes import includes_of
from cindex.buildsystems.cmake.generated.jobs import Jobs


def copy_from_sources(
    jobs: Jobs, external: External, directories: list[str], wanted: Iterable[str]
) -> bool:
    """Copy each wanted header to where units look for it, and after it those that it includes."""
    if not directories:
        return False
    built = (str(path) for path in Path(external.binary).rglob("*.h"))
    headers = sorted({*external.headers(), *built}, key=lambda path: (path.count("/"), path))
    pending, copies = list(wanted), {}
    for name in pending:
        copy = os.path.normpath(os.path.join(directories[0], name))
        if os.path.exists(copy) or not is_within(copy, directories[0]):
            continue
        endings = [f"/{name}"]
        # Many projects install `x.h` as `project/x.h`.
        if name.count("/") == 1 and name.partition("/")[0].lower() in external.name.lower():
            endings.append(f"/{os.path.basename(name)}")
        if original := next((p for end in endings for p in headers if p.endswith(end)), None):
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            shutil.copy2(original, copy)
            copies[copy] = name
            for each in includes_of(original):
                is_beside = each.is_quoted and Path(original).parent.joinpath(each.name).is_file()
                pending.append(
                    os.path.normpath(f"{name}/../{each.name}") if is_beside else each.name
                )
    if copies:
        record = json.dumps(_read(jobs, external) | copies)
        write_if_changed(_record_file(jobs, external), record.encode())
    return bool(copies)


def remove_copies(jobs: Jobs, external: External) -> list[str]:
    """Begin an install, and return the names that the copies were included by."""
    copies = _read(jobs, external)
    for copy in filter(jobs.is_in_project, copies):
        Path(copy).unlink(missing_ok=True)
    write_if_changed(_record_file(jobs, external), b"{}")
    return list(copies.values())


def was_installed(jobs: Jobs, external: External) -> bool:
    """By us, in any way. This outlasts the ledger, which a kill or a new release loses."""
    return _record_file(jobs, external).exists()


def _read(jobs: Jobs, external: External) -> dict[str, str]:
    """The paths that its headers were copied to, each with the name that it is included by."""
    return read_shaped(_record_file(jobs, external), {str: str}) or {}


def _record_file(jobs: Jobs, external: External) -> Path:
    """Not one of `records`, which each release drops: a forgotten copy is never renewed."""
    return jobs.configuration.state / f"copies-{external.name}.json"

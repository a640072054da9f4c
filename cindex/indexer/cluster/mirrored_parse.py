"""A parse in which clang sees only the mirror. It runs in a child process of a Dask worker."""

import json
import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from uuid import UUID

from cindex.indexer.cluster.messages import ParseRequest, pack
from cindex.indexer.cluster.mirror import pch_path
from cindex.indexer.cluster.portable_command import PortableCommand
from cindex.indexer.cxx.file_system import file_system
from cindex.indexer.cxx.parse_task import ParseOutcome, ParseTask
from cindex.indexer.cxx.variant_cache import variant_cache
from cindex.libclang.pool import WorkerFailure
from cindex.model.facts import Command


@dataclass(frozen=True)
class MirroredParse:
    request: ParseRequest
    mirror: Path
    pch_name: str | None
    new_pch_name: str

    def __call__(self) -> bytes | WorkerFailure:
        """The packed outcome, which spares the Dask worker from unpickling it."""
        request, build = self.request, self.request.build
        file_system.use_mirror(str(self.mirror), build.cache_directory)
        if not (command := _own_command(request.command, self.mirror.with_name("toolkits"))):
            return WorkerFailure("would get other flags from the worker's clang driver")
        new_pch = Path(file_system.location(str(pch_path(self.new_pch_name))))
        task = ParseTask(
            request.source,
            (*command, "-ivfsoverlay", str(self._write_overlay())),
            build.root,
            pch_path(self.pch_name) if self.pch_name else None,
            new_pch if request.saves_pch else None,  # libclang saves without the overlay.
            request.save_despite_errors,
            batch=UUID(build.id),
        )
        # The client discards a parse that lacked a file. Its variants may have wrong deduced types
        # under the right cache key, so later parses must not reuse them.
        if request.is_repeated:
            variant_cache.clear()
        if _has_unresolved_include(outcome := task()):
            variant_cache.clear()
        return pack(outcome)

    def _write_overlay(self) -> Path:
        # clang cannot remap `/` itself, so each entry of the root is listed.
        roots = [
            {
                "name": f"/{entry.name}",
                "type": "file" if entry.is_file() else "directory-remap",
                "external-contents": entry.path,
            }
            for entry in os.scandir(self.mirror)
        ]
        overlay = {
            "version": 0,
            "use-external-names": False,
            "redirecting-with": "redirect-only",  # Never the worker's own files.
            "roots": roots,
        }
        path = self.mirror.with_name(f"overlay-{os.getpid()}.yaml")
        path.write_bytes(os.fsencode(json.dumps(overlay, ensure_ascii=False)))
        return path


def _has_unresolved_include(outcome: ParseOutcome) -> bool:
    variants = () if isinstance(outcome, WorkerFailure) else outcome.variants
    return any(each.line and not each.target for variant in variants for each in variant.includes)


@lru_cache(maxsize=256)
def _own_command(command: PortableCommand, toolkits: Path) -> Command | None:
    return command.for_worker(toolkits)
